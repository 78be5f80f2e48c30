import json
import os
from pathlib import Path

import jsonschema
import pytest
import yaml

from bccheck.policy.config import Config
from tests.helpers import ROOT, commit, fences, library, write

SCHEMA = json.loads((ROOT / "schemas" / "config.schema.json").read_text())


@pytest.mark.parametrize(
    ("config", "options", "code"),
    [
        ("", [], 0),
        ("version: 1\nsources:\nrules:\nmacros: {}\nignore: []", [], 0),
        ("profile: strict", [], 1),
        ("profile: strict", ["--profile", "standard"], 0),
        ("profile: strict\nignore: _*", [], 0),
        ("profile: strict\nrules: {defaulted-argument-added: off}", [], 0),
        ("profile: strict\nallowlist: allow/list.yaml", [], 0),
        ("rules: {defaulted-argument-added: error}", [], 1),
        ("", ["--level", "defaulted-argument-added=error"], 1),
        ("forward: error", [], 1),
        ("rules: {forward-incompatible: error}", [], 1),
    ],
)
def test_the_config_is_found_upward_and_options_win(cli, config, options, code):
    write({"bccheck.yaml": config, "allow/list.yaml": "allow: [{op: d::_f, reason: r}]"})
    write({"in/a.txt": "d::_f() -> ()", "in/b.txt": "d::_f(int[] n=[1]) -> ()"})
    os.chdir("in")
    assert cli("check", "a.txt", "b.txt", *options).code == code


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("source: [a]", ":1: unknown key `source`; did you mean `sources`"),
        ("profile: strikt", "did you mean `strict`"),
        ("rules:\n  argument-rename: off", ":2: unknown rule"),
        ("rules: {argument-renamed: loud}", "unknown level `loud`"),
        ("profile: torch\nprofile: strict", ":2: the key `profile` is repeated"),
        ("macros: {1X: a}", "not the name of a macro"),
        ("- a", "expected keys"),
    ],
)
def test_faults_are_exit_2(cli, config, message):
    write({"bccheck.yaml": config})
    result = cli("check", "torch@2.8", "torch@2.8")
    assert result.code == 2
    assert message in result.err


def test_init_writes_a_config_that_finds_the_same_operators(cli, repository):
    commit({"csrc/a/o.cpp": library("f() -> int"), "tests/o.cpp": library("g() -> int")})
    os.chdir("csrc")
    assert cli("init").code == 0
    written = yaml.safe_load(Path("../bccheck.yaml").read_text())
    jsonschema.validate(written, SCHEMA)
    assert "sources" not in written  # An operator that a new folder declares is guarded too.
    assert cli("dump").out == "demo::f() -> int\n"
    assert "exists already" in cli("init").err


def test_the_json_schema_and_the_manual_have_every_key():
    example = yaml.safe_load(dict(fences(ROOT / "docs" / "config.md"))["yaml title=bccheck.yaml"])
    jsonschema.validate(example, SCHEMA)
    assert set(SCHEMA["properties"]) == set(example) == {"version", *Config._fields[:-2]}


def test_macros_for_a_path_hold_when_a_folder_below_the_config_is_the_input(cli):
    source = 'TORCH_LIBRARY(NS, m) { m.def("k() -> int"); }'
    config = "version: 1\nmacros: {NS: acme, csrc/rocm: {NS: rocm}}"
    write({"p/bccheck.yaml": config, "p/csrc/a.cpp": source, "p/csrc/rocm/a.cpp": source})
    assert cli("dump", "p/csrc").out == "acme::k() -> int\nrocm::k() -> int\n"
