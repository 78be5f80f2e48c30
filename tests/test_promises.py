"""What the first release wrote, ran and offered still works. See docs/compatibility.md."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from bccheck.cli.main import bccheck
from bccheck.policy.catalogue import RULES
from tests.helpers import DATA

STORED = DATA / "first-release"
SURFACE = json.loads((STORED / "surface.json").read_text())


@pytest.fixture(autouse=True)
def project(isolated):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", SURFACE["commands"])
def test_each_command_has_its_flags_and_their_choices(name):
    parameters = bccheck.get_command(click.Context(bccheck), name).params
    flags = {flag: getattr(each.type, "choices", ()) for each in parameters for flag in each.opts}
    for flag, choices in SURFACE["commands"][name].items():
        assert set(choices) <= set(flags[flag])


def test_each_rule_has_its_id():
    assert set(SURFACE["rules"]) <= set(RULES)


def fields_in(data, prefix=""):
    if isinstance(data, list):
        return {field for item in data for field in fields_in(item, prefix)}
    items = data.items() if isinstance(data, dict) else ()
    return {f for key, value in items for f in {prefix + key, *fields_in(value, f"{prefix}{key}.")}}


@pytest.mark.parametrize("command", SURFACE["runs"])
def test_each_report_has_its_exit_code_and_its_fields(cli, command):
    """They run under the stored config and allowlist."""
    result, expected = cli(*command.split(), "--format", "json"), SURFACE["runs"][command]
    assert result.code == expected["exit"]
    assert set(expected["fields"]) - fields_in(result.json) == set()
    assert expected.get("summary", {}).items() <= result.json.get("summary", {}).items()


def test_the_stored_dump_opens_whole(cli):
    assert cli("dump", "schemas.txt").out == Path("schemas.txt").read_text()


def test_the_stored_allowlist_can_be_added_to(cli):
    assert cli("allow", "a::f", "--old", "a::f() -> ()", "--reason", "r").code == 0
    assert Path("accepted.yaml").read_bytes().startswith((STORED / "accepted.yaml").read_bytes())


def test_the_stored_program_prints_what_it_did():
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "program.py"])
    assert printed.decode() == Path("program.out").read_text(encoding="utf-8")
