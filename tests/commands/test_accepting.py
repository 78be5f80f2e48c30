"""Which entries `bccheck allow` makes, and which it prunes."""

from pathlib import Path

import pytest
import yaml

from tests.helpers import commit, library, write

A, B = "d::f(int a) -> ()", "d::f(int b) -> ()"
GONE = "d::gone() -> ()"
NO_HINT = "; give the inputs or --base that the check had, or --old SCHEMA"
CORE = "- func: f(int {}) -> ()\n  tags: core"


def block(statement):
    return library("kept() -> int").replace("}", f"{statement} }}")


@pytest.fixture(autouse=True)
def sides():
    write({"a.txt": [A, GONE, "d::g(int a) -> ()"], "b.txt": [B, "d::g(int a, int n=1) -> ()"]})
    write({"a.yaml": CORE.format("a"), "b.yaml": CORE.format("b")})
    for side in "ab":
        write({f"{side}.cpp": block(f'm.def("f", &{side}); m.def({side}());')})
    write({"c.cpp": f"#if A\n{library('kept() -> int')}#endif", "d.cpp": library("kept() -> int")})


def entries():
    written = yaml.safe_load(Path("bccheck-allow.yaml").read_text())["allow"] or []
    return [{key: str(value) for key, value in each.items() if key != "reason"} for each in written]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("d::* a.txt b.txt",
         [{"op": "d::f", "old": A, "new": B},
          {"op": "d::gone", "old": GONE, "rule": "operator-removed"}]),
        ("d::* a.txt b.txt --rule argument-renamed",
         [{"op": "d::f", "old": A, "new": B, "rule": "argument-renamed"}]),
        ("d::gone b.txt a.txt --level operator-added=error", [{"op": "d::gone", "new": GONE}]),
        ("d::f a.txt b.txt --core", [{"op": "d::f", "old": A, "new": B}]),
        ("aten::f a.yaml b.yaml --core",
         [{"op": "aten::f", "old": f"aten{A[1:]}", "new": f"aten{B[1:]}", "core": "True"}]),
        ("demo::kept d.cpp c.cpp",
         [{"op": "demo::kept", "old": "demo::kept() -> int", "new": "demo::kept() -> int",
           "rule": "build-condition-added"}]),
        ("d::x --keep", [{"op": "d::x", "keep": "True"}]),
        ("d::x --rule call-mismatch", [{"op": "d::x", "rule": "call-mismatch"}]),
        ("d::x --old d::x()->()", [{"op": "d::x", "old": "d::x()->()"}]),
        ("d::x --new d::x()->()", [{"op": "d::x", "new": "d::x()->()"}]),
        ("d::x --after 2999-01-01", [{"op": "d::x", "after": "2999-01-01"}]),
        ("demo::f a.cpp --after 2999-01-01", [{"op": "demo::f", "after": "2999-01-01"}]),
        ("aten::f a.yaml --after 2999-01-01 --core",
         [{"op": "aten::f", "after": "2999-01-01", "core": "True"}]),
        ("d::f a.yaml a.txt --after 2999-01-01", [{"op": "d::f", "after": "2999-01-01"}]),
    ],
)  # fmt: skip
def test_the_entries_that_are_added(cli, words, expected):
    assert cli("allow", *words.split(), "--reason", "r").code == 0
    assert entries() == expected


def test_an_edited_unknown_is_pinned_to_what_was_written(cli, report):
    olds = {each["op"]: each["old"] for each in report("a.cpp", "b.cpp").json["findings"]}
    cli("allow", "*", "a.cpp", "b.cpp", "--reason", "r")
    assert [(each["op"], each["rule"]) for each in entries()] == [
        ("*", "unknown-edited"),
        ("demo::f", "unknown-edited"),
    ]
    patterns = [each["regex"].replace("\\", "") for each in entries()]
    assert patterns == [f"^{olds['(unnamed)']}$", f"^{olds['demo::f']}$"]


def test_an_edit_of_a_file_that_does_not_parse_has_no_pattern(cli):
    for side in "ab":
        write({f"{side}/k.cpp": library("kept() -> int")})
        write({f"{side}/o.py": f"import torch\ntorch.library.define({side}"})
    cli("allow", "*", "a", "b", "--reason", "r")
    assert entries() == [{"op": "*", "rule": "unknown-edited"}]


def test_what_is_allowed_already_gets_no_second_entry(cli):
    write({"bccheck-allow.yaml": "allow:\n- {op: aten::f, core: true, reason: r}"})
    assert cli("allow", "aten::f", "a.yaml", "b.yaml", "--reason", "r").out.startswith("added 0 ")


def test_the_allowlist_that_is_named_need_not_exist(cli):
    cli("allow", "d::f", "a.txt", "b.txt", "--reason", "r", "--allowlist", "bccheck-allow.yaml")
    assert len(entries()) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("d::x --old d::y()->()", "--old must be a schema of `d::x`"),
        ("d::x --new d::y()->()", "--new must be a schema of `d::x`"),
        ("demo::kep d.cpp --after 2999-01-01",
         "there is no operator `demo::kep` to deprecate; did you mean `demo::kept`?"),
        ("aten::f a.yaml --after 2999-01-01",
         "`aten::f` is tagged core; add --core to deprecate it"),
        ("aten::* a.yaml b.yaml", "`aten::f` is tagged core; add --core to accept a break of it"),
        ("demo::kep d.cpp c.cpp",
         "the comparison finds no such break of `demo::kep`; did you mean `demo::kept`?"),
        ("d::gone a.txt b.txt --rule default-changed",
         f"the comparison finds no such break of `d::gone`{NO_HINT}"),
        ("d::g a.txt b.txt --level argument-renamed=off --level operator-removed=off",
         f"the comparison finds no such break of `d::g`{NO_HINT}"),
    ],
)  # fmt: skip
def test_an_entry_that_would_be_wrong_is_refused(cli, words, message):
    assert cli("allow", *words.split(), "--reason", "r") == (2, "", f"error: {message}\n")


def test_a_deprecation_is_sought_in_the_sources_of_the_config(cli):
    write({"bccheck.yaml": "sources: [b.txt]"})
    codes = [
        cli("allow", op, "--after", "2999-01-01", "--reason", "r").code
        for op in ("d::gone", "d::f")
    ]
    assert codes == [2, 0]


def test_with_no_change_there_is_nothing_to_accept(cli, repository):
    commit({})
    result = cli("allow", "d::f", "--base", "HEAD", "--reason", "r")
    assert result.err == f"error: the comparison finds no such break of `d::f`{NO_HINT}\n"


NARROWED = "the comparison is narrowed"


@pytest.mark.parametrize(
    ("words", "obstacle"),
    [
        ("", "there is neither a repository nor OLD and NEW to compare"),
        ("--path a.txt", NARROWED),
        ("a.txt b.txt --namespace d", NARROWED),
        ("a.txt b.txt --used-by a.txt", NARROWED),
    ],
)
def test_without_a_whole_comparison_only_what_has_expired_is_pruned(cli, words, obstacle):
    keys = (
        "op: d::unused",
        "op: d::old, until: 2020-01-01",
        "op: d::k, until: 2020-01-01, keep: true",
    )
    write({"bccheck-allow.yaml": ["allow:", *(f"- {{{each}, reason: r}}" for each in keys)]})
    assert cli("allow", "--prune", *words.split(), "--released", "a.txt").err == (
        f"error: cannot tell which entries the release still needs, as {obstacle}\n"
    )
    result = cli("allow", "--prune", *words.split())
    assert result.err == f"note: only expired entries are dropped, as {obstacle}\n"
    assert [each["op"] for each in entries()] == ["d::unused", "d::k"]
