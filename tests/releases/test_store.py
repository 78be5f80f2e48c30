"""The file of releases, and the commands that read and add to it, on a store of a few schemas."""

import gzip
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from bccheck import BccheckError
from bccheck.cli import history
from bccheck.cli.add_release import add_release
from bccheck.index.selection import PACKAGED_YAML
from bccheck.readers import live
from bccheck.releases import store
from tests.helpers import write

A, B, WIDER = "aten::f(int a) -> ()", "aten::f(int b) -> ()", "aten::f(int b, int n=1) -> ()"
OUT, SCAN = "aten::f.out() -> ()", "d::scan(str s='é') -> ()"


@pytest.fixture
def releases(tmp_path):
    path = str(tmp_path / "store.gz")
    store.add_release("2.10", "replaced", {A: "yaml"}, path)
    store.add_release("2.9", "b", {A: "python", OUT: "cpp", SCAN: "python"}, path)
    store.add_release("2.8", "a", {A: "yaml", SCAN: "cpp"}, path)
    store.add_release("2.11", "d", {WIDER: "cpp"}, path)
    store.add_release("2.10", "c", {B: "yaml"}, path)
    return store.bundled(path)


def test_the_file(releases, tmp_path):
    data = (tmp_path / "store.gz").read_bytes()
    header, *rows = gzip.decompress(data).decode().split("\n")
    assert rows == [f"3 1 2 {A}", f"4 4 0 {B}", f"8 0 0 {WIDER}", f"2 0 0 {OUT}", f"3 0 2 {SCAN}"]
    assert "PyTorch" in json.loads(header)["credit"] and data[4:8] == bytes(4)
    assert list(releases.builds.items()) == [
        ("2.8", "a"),
        ("2.9", "b"),
        ("2.10", "c"),
        ("2.11", "d"),
    ]


def test_masks_are_hexadecimal():
    write({"s.gz": gzip.compress(b'{"builds": {}}\n1f 1a 1b f() -> ()')})
    assert store.bundled(str(Path("s.gz").absolute())).rows == [("f() -> ()", 31, 26, 27)]


def test_the_schemas_of_a_release_and_where_they_are_declared(releases):
    assert releases.schemas("2.9") == [A, OUT, SCAN]
    assert releases.languages(releases.bit("2.8")) == {A: "yaml", SCAN: "cpp"}
    assert releases.languages(releases.bit("2.9")) == {A: "python", OUT: "cpp", SCAN: "python"}


@pytest.mark.parametrize("spelling", ["2.10", "v2.10.1", "2.10.0+cu12.8"])
def test_the_spellings_of_a_release(releases, spelling):
    assert releases.name(spelling) == "2.10"


NOT_FINAL = "only final releases are bundled. Give the path of that build's wheel"
UNKNOWN = (
    "unknown release; the known ones are torch@2.8, torch@2.9, torch@2.10, torch@2.11, torch@live"
)


@pytest.mark.parametrize(
    ("spelling", "problem"),
    [
        *((each, NOT_FINAL) for each in ("nightly", "main", "2.9.0.dev1", "v2.9.0-rc1", "2.9a0")),
        *((each, UNKNOWN) for each in ("2.7", "2", "2.9.x")),
    ],
)
def test_what_is_no_bundled_release(releases, spelling, problem):
    with pytest.raises(BccheckError) as raised:
        releases.name(spelling)
    assert str(raised.value).startswith(f"torch@{spelling}: {problem}")


def test_what_depends_on_the_build():
    texts = ["_native::f", "cuda::f", "mkl::f", "c10d::f", "aten::f"]
    assert list(filter(store.build_dependent(["cuda", "mkl"]).match, texts)) == texts[:3]


@pytest.fixture
def past(cli, releases, monkeypatch):
    monkeypatch.setattr(history, "bundled", lambda: releases)
    return lambda *words: cli("history", *words)


def test_a_history(past):
    renamed, appended, removed = (
        change
        for operator in past("f", "--format", "json").json["operators"]
        for span in operator["spans"]
        for change in span["changes"]
    )
    assert past("f").out.split("\n") == [
        "aten::f",
        f"  2.8 to 2.9    {A}",
        f"  2.10          {B}",
        f"                ^ BREAKING in 2.10 [argument-renamed]: {renamed['message']}"
        " (breaks callers, saved)",
        f"  2.11          {WIDER}",
        f"                ^ info in 2.11 [defaulted-argument-added]: {appended['message']}"
        " (breaks kernels)",
        "",
        "aten::f.out",
        f"  2.9           {OUT}",
        "  2.10 to 2.11  (absent)",
        "                ^ BREAKING in 2.10 [operator-removed]: the overload was removed"
        f" (breaks {', '.join(removed['breaks'])})",
        "",
    ]
    assert "^ BREAKING in 2.11" in past("f", "--profile", "strict").out


def test_a_history_as_json(past):
    breaks = ["callers", "saved", "kernels"]
    gone = {"rule": "operator-removed", "level": "error", "message": "the overload was removed"}
    spans = [
        {"releases": ["2.9"], "schemas": [OUT], "changes": []},
        {"releases": ["2.10", "2.11"], "schemas": [], "changes": [gone | {"breaks": breaks}]},
    ]
    expected = {"version": 1, "operators": [{"op": "aten::f.out", "spans": spans}]}
    assert past("f.out", "--format", "json").json == expected


def test_an_operator_that_comes_back_breaks_nobody(past, releases):
    releases.rows.append(store.Row("d::back() -> ()", 0b1001, 0, 0))
    assert past("d::back").out.endswith("  ^ info in 2.11 [operator-added]: it was added\n")


@pytest.mark.parametrize(
    ("spelling", "ops"),
    [
        ("aten::f", ["aten::f", "aten::f.out"]),
        ("aten.f.default", ["aten::f"]),
        ("torch.ops.d.scan", ["d::scan"]),
    ],
)
def test_the_spellings_of_an_operator(past, spelling, ops):
    assert [each["op"] for each in past(spelling, "--format=json").json["operators"]] == ops


@pytest.mark.parametrize(
    ("spelling", "hint"),
    [
        ("scan", "; did you mean `d::scan`?"),
        ("x::y::scan", "; did you mean `d::scan`?"),
        ("d::scam", "; did you mean `d::scan`?"),
        ("longer", "; did you mean `e::longer`?"),
        ("f.outt", "; did you mean `aten::f.out` or `aten::f`?"),
        ("zzz::zzz", ""),
    ],
)
def test_an_operator_that_no_release_has(past, releases, spelling, hint):
    releases.rows.append(store.Row("e::longer.x() -> ()", 1, 0, 0))
    assert past(spelling) == (2, "", f"error: no bundled release has `{spelling}`{hint}\n")


@pytest.fixture
def adding(monkeypatch):
    def add(version, lacks=()):
        answer = {"version": version, "lacks": lacks, "core": [], "upgraded": []}
        answer |= {"schemas": [A, "d::g() -> ()", "d::h() -> ()"], "folder": "site/torch"}
        monkeypatch.setattr(live, "ask_torch", lambda options: {"py": answer}[options.python])
        return CliRunner().invoke(add_release, ["--python", "py", "--store", "s.gz"])

    return add


def test_adding_a_release_records_where_each_operator_is_declared(adding):
    define = 'import torch\ntorch.library.define("d::{}", "() -> ()")'
    write({"site/torch/ops.py": define.format("g"), "site/torch/include/x.py": define.format("h")})
    write({f"site/{PACKAGED_YAML}": "- func: f(int a) -> ()"})
    assert adding("3.10.1+cu1").output == "added torch@3.10: 3 schemas\n"
    added = store.bundled(str(Path("s.gz").absolute()))
    assert added.builds == {"3.10": "official Linux x86-64 wheel, 3.10.1+cu1"}
    assert added.languages(1) == {A: "yaml", "d::g() -> ()": "python", "d::h() -> ()": "cpp"}


@pytest.mark.parametrize(
    ("version", "lacks", "described"),
    [("main", [], "`main`"), ("3.0", ["cuda", "mkl"], "`3.0`, built without cuda or mkl")],
)
def test_only_a_whole_release_is_added(adding, version, lacks, described):
    result = adding(version, lacks)
    expected = f"Error: this is PyTorch {described}; install the official Linux x86-64 wheel\n"
    assert (result.exit_code, result.output.endswith(expected)) == (2, True)
    assert not Path("s.gz").exists()
