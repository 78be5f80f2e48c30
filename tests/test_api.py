import json
import logging
from datetime import date, datetime
from pathlib import Path

import pytest

import bccheck
from bccheck.workspace import Options
from tests.helpers import commit, git, library, write


def test_check_gives_what_the_command_gives(report):
    write({"list.yaml": "allow: [{op: aten::qr, reason: r, until: 2020-01-02}]"})
    sides = "torch@2.13", "torch@2.14"
    result = bccheck.check(*sides, allowlist=Path("list.yaml"), today=datetime(2020, 1, 1, 12))
    assert (result.ok, result.summary.broken, result.summary.allowed) == (False, 6, 2)
    expected = report(*sides, "--allowlist", "list.yaml", "--today", "2020-01-01").json
    assert json.loads(bccheck.render(result, "json")) == expected


def test_filters_and_the_changelog():
    write({"a.txt": ["a::f() -> ()", "b::f() -> ()"], "b.txt": ["a::f() -> ()", "a::g() -> ()"]})
    result = bccheck.check("a.txt", "b.txt", namespaces=["a"], changelog=True)
    assert (result.ok, [finding.op for finding in result.findings]) == (True, ["a::g"])
    write({"uses.txt": "a::f"})
    assert bccheck.check("a.txt", "b.txt", used_by=["uses.txt"]).ok


@pytest.mark.parametrize("options", [{"profile": "lax"}, {"forward": True}, {"allowlist": "no"}])
def test_bad_arguments_raise_the_one_error(options):
    with pytest.raises(bccheck.BccheckError, match=f"{next(iter(options.values()))}"):
        bccheck.check("torch@2.8", "torch@2.8", **options)


def test_a_config_counts_only_if_it_is_asked_for(repository):
    commit({"ops.cpp": library("f(int a) -> int", namespace="NS")})
    write({"ops.cpp": library("f(int b) -> int", namespace="NS")})
    write({"bccheck.yaml": "sources: [ops.cpp]\nmacros: {NS: d}", "other.yaml": "internal: [f]"})
    write({"bccheck-allow.yaml": "allow: [{op: d::f, reason: r}]"})
    reports = [
        bccheck.check(base="HEAD", config=each) for each in (False, True, Path("other.yaml"))
    ]
    assert [(each.ok, each.summary.allowed) for each in reports] == [
        (False, 0),
        (True, 1),
        (True, 0),
    ]
    assert (bccheck.dump("."), bccheck.dump(config=True)) == (
        ["NS::f(int b) -> int"],
        ["d::f(int b) -> int"],
    )


def test_a_check_in_git_gives_what_the_command_gives(repository, report):
    commit({"ops.cpp": library("f(int a) -> int")})
    git("tag", "v1.0")
    commit({"ops.cpp": library("f(int a) -> int", "g(int a) -> int")})
    write({"ops.cpp": library("f(int b) -> int", "g(int b) -> int")})
    result = bccheck.check(base="HEAD", released="@latest")
    assert [finding.op for finding in result.findings] == ["demo::f"]
    assert (
        json.loads(bccheck.render(result, "json"))
        == report("--base", "HEAD", "--released", "@latest").json
    )


def test_lint_and_support():
    write({"u.py": "import torch\ndef f(x): return torch.ops.aten.qr(x, mode=1)"})
    assert [each.rule for each in bccheck.lint("u.py", on=["torch@2.13"]).findings] == [
        "call-mismatch"
    ]
    (fit,) = bccheck.support(Path("u.py"), on="torch@2.14").releases
    assert (fit.fits, fit.problems[0].op, fit.problems[0].message) == (False, "aten::qr", "missing")


def test_two_schema_strings():
    result = bccheck.compare_schemas("d::f(int a,\n int n=1) -> int", "f(int a, int n=2) -> int")
    assert (result.ok, [(each.op, each.silent) for each in result.findings]) == (
        False,
        [("d::f", True)],
    )
    with pytest.raises(bccheck.BccheckError, match="the new schema: "):
        bccheck.compare_schemas("f() -> ()", "f(")


def test_a_dump_keeps_a_trace_of_what_it_lacks(caplog):
    write({"ops.cpp": library("f() -> int").replace("}", 'm.def("g", &elsewhere); }')})
    lines = bccheck.dump("ops.cpp")
    assert (lines, [each.op for each in lines.unknowns]) == (["demo::f() -> int"], ["demo::g"])
    assert "demo::g" in caplog.text


@pytest.fixture
def calls(monkeypatch):
    """What each function hands to its command, with the options in place of the workspace."""

    def record(*arguments, **keywords):
        return [getattr(each, "options", each) for each in arguments], keywords

    names = ["comparison.run_check", "lint.run_lint", "uses.run_uses", "one_side.run_dump"]
    for name in (*names, "support.find_support", "doctor.run_doctor"):
        monkeypatch.setattr(f"bccheck.commands.{name}", record)
    write({"config": ""})


BARE = Options(finds_files=False)
SOURCE = {"macros": {"A": "b"}, "config": Path("config")}
OF_SOURCE = Options(config="config", defines=("A=b",))
LEVELS = {"profile": "strict", "allowlist": Path("l"), "today": date(2030, 1, 2), "compile": True}
OF_LEVELS = OF_SOURCE._replace(profile="strict", allowlist="l", today="2030-01-02", compile=True)


def test_the_defaults_are_those_of_the_commands_but_look_for_no_files(calls):
    assert bccheck.check() == ([[], BARE], {"is_changelog": False})
    assert bccheck.lint() == ([(), (), BARE], {})
    assert bccheck.uses() == ([(), (), BARE], {"globs": (), "only_unchecked": False})
    assert bccheck.support("p") == ([("p",), (), None, BARE], {})
    assert bccheck.doctor() == ([None, (), BARE], {})
    assert bccheck.dump("p") == ([("p",), BARE], {})
    assert (bccheck.dump(), bccheck.dump(config=True)) == ([], ([(), Options()], {}))


def test_each_keyword_of_check_is_an_option(calls):
    plain = {"forward": "warn", "base": "b", "head": "h", "staged": True}
    lists = {"namespaces": "n", "used_by": Path("u"), "internal": ["i", "j"]}
    given = bccheck.check(
        Path("old"), "new", changelog=True, released=Path("r"), **SOURCE, **LEVELS, **plain, **lists
    )
    options = OF_LEVELS._replace(namespaces=("n",), used_by=("u",), internal=("i", "j"), **plain)
    assert given == ([["old", "new"], options._replace(released="r")], {"is_changelog": True})


def test_each_keyword_of_the_other_functions_is_passed_on(calls):
    path, on = Path("p"), [Path("o")]
    assert bccheck.lint(path, on=on, **SOURCE, **LEVELS)[0] == [("p",), ("o",), OF_LEVELS]
    assert bccheck.uses(path, on=on, op="f*", unchecked=True, **SOURCE) == (
        [("p",), ("o",), OF_SOURCE],
        {"globs": ("f*",), "only_unchecked": True},
    )
    given, _ = bccheck.support(path, on=on, built_for="2.8", **SOURCE)
    assert given == [("p",), ("o",), "2.8", OF_SOURCE]
    given, _ = bccheck.doctor(path, python=Path("py"), ignore=["i"])
    assert given == ["p", ("i",), BARE._replace(python="py")]
    assert bccheck.dump(path, **SOURCE)[0] == [("p",), OF_SOURCE]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (bccheck.support, "name a project or a saved model"),
        (
            lambda: bccheck.lint(profile="strikt"),
            "unknown profile `strikt`; did you mean `strict`?",
        ),
        (lambda: bccheck.check(forward="warm"), "unknown forward `warm`; did you mean `warn`?"),
        (lambda: bccheck.render(None, "jsno"), "unknown format `jsno`; did you mean `json`?"),
    ],
)
def test_the_message_of_a_bad_argument(call, message):
    with pytest.raises(bccheck.BccheckError) as raised:
        call()
    assert str(raised.value) == message


def test_two_schemas_are_compared_under_a_profile_and_no_config():
    write({"bccheck.yaml": "zzz: 1"})
    schemas = "f() -> int", "f(int n=1) -> int"
    reports = bccheck.compare_schemas(*schemas), bccheck.compare_schemas(*schemas, profile="strict")
    assert [[each.level for each in report.findings] for report in reports] == [["info"], ["error"]]


def test_what_a_command_says_is_logged(monkeypatch, caplog):
    def say_all(inputs, workspace):
        for kind in workspace.progress(["warning", "unknown", "note"]):
            workspace.say(kind, "it")

    monkeypatch.setattr("bccheck.commands.one_side.run_dump", say_all)
    with caplog.at_level(logging.INFO):
        bccheck.dump("p")
    assert caplog.record_tuples == [
        ("bccheck", logging.WARNING, "warning: it"),
        ("bccheck", logging.WARNING, "unknown: it"),
        ("bccheck", logging.INFO, "note: it"),
    ]
