import json
from datetime import datetime
from pathlib import Path

import pytest

import bccheck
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
