"""`lint`, `uses` and `dump`: what they read, and all that they answer."""

import os

import pytest

import bccheck
from tests.commands.helpers import refusal, verdict
from tests.helpers import commit, library, write

F, G = "f(int a) -> int", "g(int a) -> int"
NO_PROJECT = "name an input, such as `.` or torch@live; there is no bccheck.yaml or repository here"


def python(*lines):
    return ["import torch", *lines]


def with_unknowns(*statements):
    return library(F, G).replace("}", "\n".join([*statements, "}"]))


def test_the_whole_of_a_lint(cli):
    calls = ["f()  # bccheck: ignore[call-mismatch]", "g(1, 2)", "g(*x)", "f(1)", "f(1, 2)"]
    write({"p/u.py": python(*(f"torch.ops.demo.{each}" for each in calls))})
    write({"p/a.cpp": with_unknowns('m.def("log(Tensor x) -> ()");', "m.def(one());")})
    write(
        {
            "p/z.cpp": library("cut(int"),
            "c.yaml": "version: 1",
            "l.yaml": "allow: []",
            "d.txt": "d::f() -> ()",
        }
    )
    report = bccheck.lint("p", on="d.txt", config="c.yaml", allowlist="l.yaml", profile="standard")
    assert [(each.rule, str(each.location)) for each in report.findings] == [
        ("call-mismatch", "p/u.py:3"),
        ("call-mismatch", "p/u.py:6"),
        ("malformed", "p/z.cpp:2"),
        ("no-effect", "p/a.cpp:4"),
        ("call-mismatch", "p/u.py:2"),
    ]
    assert (report.ok, report.summary) == (False, (0, 4, 3, 1, 0, 1, 4, 1))
    assert [each.location for each in report.unknowns] == [("p/a.cpp", 5)]
    shown = report.presentation
    assert shown.allow_options == ("--config", "c.yaml", "--allowlist", "l.yaml")
    assert (shown.uses_options, shown.is_lint) == (("--on", "d.txt"), True)
    assert cli("lint", "p", "--level", "call-mismatch=info", "--format", "json").found == [
        ("malformed", "demo::cut"),
        ("no-effect", "demo::log"),
    ]


@pytest.mark.parametrize(("statement", "codes"), [("", [0, 0]), ("m.def(one());", [0, 1])])
def test_an_unknown_fails_only_if_that_is_asked_for(cli, statement, codes):
    write({"o.cpp": with_unknowns(statement)})
    assert [cli("lint", "o.cpp", *more).code for more in ([], ["--fail-on-unknown"])] == codes


def test_what_pytorch_would_refuse_is_a_finding_and_no_unknown():
    source = '@torch.library.custom_op("d::f", mutates_args=())\ndef f(x) -> None: ...'
    write({"o.py": python(source)})
    report = bccheck.lint("o.py")
    assert (verdict(report), report.unknowns) == ("error refused", ())


def test_a_call_of_what_a_reference_deprecates_is_warned_of():
    write({"d.txt": f"d::{F}", "u.py": python("torch.ops.d.f(1)")})
    write({"l.yaml": "allow: [{op: d::f, after: 2999-01-01, reason: r}]"})
    assert verdict(bccheck.lint("u.py", on="d.txt", allowlist="l.yaml")) == "warning deprecated-use"


@pytest.mark.parametrize(
    ("inputs", "on", "expected"),
    [
        (["o.cpp", "user"], [], 1),
        (["user", "o.cpp"], [], 1),
        (["user"], ["o.cpp"], 1),
        (["user"], [], "user"),
        (["idle", "o.cpp"], [], "idle"),
        (["idle"], ["o.cpp"], "idle"),
        (["o.cpp"], ["user"], "user"),
    ],
)
def test_an_input_with_no_schemas_must_use_those_of_another(inputs, on, expected):
    write({"o.cpp": library(F), "user/u.py": python("torch.ops.demo.f()"), "idle/u.py": python()})
    if isinstance(expected, str):
        assert refusal(bccheck.lint, *inputs, on=on) == f"{expected}: holds no schemas"
    else:
        assert bccheck.lint(*inputs, on=on).summary.broken == expected


def test_a_string_is_a_use_only_of_what_a_reference_has():
    write({"d.txt": f"d::{F}", "p/o.cpp": library(G)})
    write({"p/u.py": python("TABLE = {'d::f': 1, 'd::word': 2, 'demo::g': 3}")})
    assert [each.op for each in bccheck.uses("p", on="d.txt").uses] == ["d::f"]
    assert bccheck.uses("p").uses == ()


@pytest.mark.parametrize(
    ("sources", "count"),
    [("[., d.txt]", 2), ("[./src/, d.txt]", 2), ("[src/o.cpp]", 1), ("[d.txt]", 1)],
)
def test_each_source_of_a_project_is_read_once(cli, sources, count):
    write({"bccheck.yaml": f"sources: {sources}", "src/o.cpp": library(F), "d.txt": f"d::{G}"})
    os.chdir("src")
    report = bccheck.lint(config=True)
    assert (report.findings, report.summary.new, len(bccheck.dump(config=True))) == (
        (),
        count,
        count,
    )


def test_a_project_is_the_folder_of_its_config_or_its_repository(cli, request):
    write({"o.cpp": library(F), "sub/p.cpp": library(G)})
    assert cli("lint").err == cli("dump").err == f"error: {NO_PROJECT}\n"
    request.getfixturevalue("repository")
    os.chdir("sub")
    assert cli("dump").out == f"demo::{F}\ndemo::{G}\n"
    commit({"bccheck.yaml": "version: 1"})
    assert cli("dump").out == f"demo::{G}\n"


def test_a_project_that_neither_declares_nor_uses_is_refused():
    write({"bccheck.yaml": "version: 1", "u.py": python(), "../d.txt": f"d::{F}"})
    assert refusal(bccheck.lint, on="../d.txt", config=True) == ".: holds no schemas"


def test_all_that_a_dump_says(cli):
    write(
        {"p/o.cpp": with_unknowns('m.def("h", &k);', "m.def(one());"), "p/tests/t.cpp": library(F)}
    )
    write({"d.txt": ["the start", f"d::{F}"]})
    named, nameless = bccheck.dump("p").unknowns
    assert (named.op, nameless.op) == ("demo::h", None)
    result = cli("dump", "p", "d.txt")
    assert result.out == f"d::{F}\ndemo::{F}\ndemo::{G}\n"
    assert result.err.splitlines() == [
        "note: p: skipped 1 path (1 test)",
        "warning: d.txt: skipped 1 line that is not a schema, first line 1: the start",
        f"unknown: p/o.cpp:4: demo::h: {named.reason}",
        f"unknown: p/o.cpp:5: {nameless.reason}",
        "note: 3 schemas written, 2 unknown",
    ]


@pytest.fixture
def project():
    calls = "demo.f(1)", "demo.g(*x)", "moe.h(1)"
    computed = (f"getattr(torch.ops.{name}, n)()" for name in ("demo", "moe"))
    write({"o.cpp": with_unknowns('m.def("vague(" + one());', "m.def(one());")})
    write({"p.cpp": library("h(int a) -> int", namespace="TORCH_EXTENSION_NAME")})
    write({"u.py": python(*(f"torch.ops.{each}" for each in calls), *computed)})


def test_the_whole_of_a_list_of_uses(project):
    found = bccheck.uses(".")
    assert found.operators == (
        ("TORCH_EXTENSION_NAME::h", "TORCH_EXTENSION_NAME::h(int a) -> int", ("p.cpp", 2)),
        ("demo::f", f"demo::{F}", ("o.cpp", 2)),
        ("demo::g", f"demo::{G}", ("o.cpp", 3)),
    )
    starred = "it passes arguments with `*` or `**`"
    assert found.uses[:3] == (
        ("demo::f", "call", ("u.py", 2), True, None, "torch.ops.demo.f(1)"),
        ("demo::g", "call", ("u.py", 3), False, starred, "torch.ops.demo.g(*x)"),
        ("TORCH_EXTENSION_NAME::h", "call", ("u.py", 4), True, None, "torch.ops.moe.h(1)"),
    )
    assert [each.op for each in found.uses[3:]] == [None, None]


@pytest.mark.parametrize(
    ("options", "operators", "lines", "unknowns"),
    [
        ({"op": "f"}, "f", [2, 5], [None]),
        ({"op": ["vague", "g"]}, "g", [3, 5], ["demo::vague", None]),
        ({"op": "moe::h"}, "h", [4], [None]),
        ({"op": "TORCH_EXTENSION_NAME::h"}, "h", [4], [None]),
        ({"unchecked": True}, "g", [3, 5, 6], ["demo::vague", None]),
    ],
)
def test_which_uses_are_asked_for(project, options, operators, lines, unknowns):
    found = bccheck.uses(".", **options)
    assert "".join(each.op[-1] for each in found.operators) == operators
    assert [each.location.line for each in found.uses] == lines
    assert [each.op for each in found.unknowns] == unknowns


def test_an_operator_may_have_no_use_but_must_be_there():
    write({"o.cpp": library("scan() -> int")})
    assert [each.op for each in bccheck.uses("o.cpp", op="scan").operators] == ["demo::scan"]
    assert refusal(bccheck.uses, "o.cpp", op=["demo::scna", "x"]) == (
        "--op demo::scna: no such operator is declared or used; did you mean `demo::scan`?"
    )
