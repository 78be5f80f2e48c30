"""Deprecations, standing entries, and the notes of a release."""

import shlex
from pathlib import Path

import pytest

from tests.helpers import commit, git, library, write

SCAN, KEPT = "scan(Tensor x) -> Tensor", "kept() -> int"
ENTRY = "allow: [{op: demo::scan, after: 2027-03-01, reason: use sweep}]"
CALL = "import torch\ndef f(x): return torch.ops.demo.scan(x)"
WARNED = [("deprecated-use", "demo::scan")]


@pytest.fixture
def deprecated(repository):
    commit({"ops.cpp": library(KEPT, SCAN), "bccheck-allow.yaml": ENTRY})


@pytest.mark.parametrize(("today", "code"), [("2027-02-28", 1), ("2027-03-01", 0)])
def test_a_deprecation_applies_from_its_day_on(deprecated, report, today, code):
    write({"ops.cpp": library(KEPT)})
    result = report("--base", "HEAD", "--today", today)
    assert (result.code, "only from 2027-03-01" in result.out) == (code, bool(code))


def test_it_is_kept_and_listed_until_its_operator_is_gone(deprecated, cli):
    (listed,) = cli("diff", "--base", "HEAD", "--format", "json").json["deprecated"]
    assert (listed["op"], listed["after"], listed["reason"]) == (
        "demo::scan",
        "2027-03-01",
        "use sweep",
    )
    assert cli("allow", "--prune", "--today", "2030-01-01").out == "0 dropped, 1 kept\n"
    commit({"ops.cpp": library(KEPT)})
    assert cli("allow", "--prune").out.endswith("1 dropped, 0 kept\n")


def test_its_calls_are_warnings_but_its_kernels_are_not(deprecated, cli, report):
    write({"use.py": CALL, "fake.py": 'import torch\ntorch.library.register_fake("demo::scan")(f)'})
    results = [report("--base", "HEAD"), cli("lint", ".", "--format", "json")]
    results.append(report("ops.cpp", "ops.cpp", "--used-by", "use.py"))
    assert [(each.code, each.found) for each in results] == [(0, WARNED)] * 3
    commit({})
    write({"ops.cpp": library(KEPT, SCAN, "new() -> int")})
    assert report("--base", "HEAD").found == []


@pytest.mark.parametrize(
    ("edit", "places"),
    [
        ({"added.py": CALL}, [("added.py", 2)]),
        ({"use.py": CALL.replace("\n", "\ndef g(y): torch.ops.demo.scan(y)\n")}, [("use.py", 2)]),
        ({"use.py": None, "moved.py": CALL}, []),
        ({"use.py": CALL.replace("(x)", "(y)")}, []),
    ],
)
def test_the_call_that_a_change_adds_is_the_one_that_is_named(deprecated, report, edit, places):
    commit({"use.py": CALL})
    write(edit)
    findings = report("--base", "HEAD").json["findings"]
    assert [tuple(each["new_location"].values())[:2] for each in findings] == places


def test_a_call_that_another_overload_serves_is_no_use(cli):
    write({"ops.cpp": library(SCAN, "scan.old(Tensor x, int n) -> Tensor"), "use.py": CALL})
    write({"bccheck-allow.yaml": ENTRY.replace("scan", "scan.old")})
    assert cli("lint", ".", "--format", "json").found == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["demo::scna"], "did you mean `demo::scan`"),
        (["demo::scan", "--until", "2999-01-01"], "before"),
    ],
)
def test_a_deprecation_that_could_never_apply_is_refused(deprecated, cli, arguments, message):
    result = cli("allow", *arguments, "--after", "3000-01-01", "--reason", "r")
    assert (result.code, message in result.err) == (2, True)


def test_standing_entries_are_never_unused_or_pruned(cli):
    write(
        {"a.txt": "d::f() -> ()", "script.py": 'ALLOW_LIST = [("x::", datetime.date(9999, 1, 1))]'}
    )
    write({"bccheck-allow.yaml": "allow:\n  - {op: 'y::*', until: 9999-12-31, reason: r}"})
    cli("allow", "--import", "script.py")
    cli("allow", "z::*", "--keep", "--reason", "r")
    assert Path("bccheck-allow.yaml").read_text().count("keep: true") == 2
    assert "unused" not in cli("check", "a.txt", "a.txt").out
    assert cli("allow", "--prune", "a.txt", "a.txt").out == "0 dropped, 3 kept\n"


def test_a_list_that_was_imported_before_entries_could_stand_is_not_imported_twice(cli):
    entry = "{regex: 'x::', reason: imported from ALLOW_LIST, until: 9999-01-01}"
    write({"bccheck-allow.yaml": f"allow:\n  - {entry}"})
    write({"script.py": 'ALLOW_LIST = [("x::", datetime.date(9999, 1, 1))]'})
    assert "added 0 entries" in cli("allow", "--import", "script.py").out


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, "patch"),
        ({"ops.cpp": library(KEPT, SCAN, "new() -> int")}, "minor"),
        ({"bccheck-allow.yaml": ENTRY.replace("scan", "kept")}, "minor"),
        ({"ops.cpp": library(KEPT)}, "major"),
        ({"ops.cpp": library(SCAN), "bccheck.yaml": "internal: [kept]"}, "patch"),
        ({"ops.cpp": library(SCAN), "bccheck.yaml": "ignore: [kept]"}, "patch"),
    ],
)
def test_the_notes_say_which_version_is_next(deprecated, cli, files, version):
    git("tag", "v1.0")
    write(files)
    notes = cli("diff", "@latest:", ".", "--format", "markdown", "--today", "2028-01-01").out
    assert f"a **{version}** version" in notes
    assert ("demo::kept" in notes) == ("bccheck-allow.yaml" in files)


def test_the_notes_hold_no_housekeeping(cli):
    computed = "TORCH_LIBRARY_FRAGMENT(demo, m) { m.def(pick()); }"
    write({"old/a.cpp": library(KEPT, SCAN) + computed, "new/a.cpp": library(KEPT) + computed})
    write({"new/use.py": CALL, "bccheck-allow.yaml": "allow: [{op: d::gone, reason: r}]"})
    result = cli("diff", "old", "new", "--format", "markdown")
    assert result.out.endswith("#### Breaking\n\n- `demo::scan`: the operator was removed.\n")
    assert all(said in result.err for said in ("is unused", "1 unknown", "new/use.py:2"))


def test_one_command_accepts_every_break_but_no_mismatch(repository, cli, report):
    commit({"ops.cpp": library(KEPT, SCAN, "other(int a) -> int"), "use.py": CALL})
    write({"ops.cpp": library(KEPT, "other(int b) -> int")})
    (line,) = [each for each in cli("check", "--base", "HEAD").out.splitlines() if "all of" in each]
    assert cli(*shlex.split(line.partition(" bccheck ")[2])).out.startswith("added 2 entries")
    findings = report("--base", "HEAD").json["findings"]
    assert [each["rule"] for each in findings if not each["allowed"]] == ["user-left-behind"]


def test_it_is_not_pruned_while_its_operator_may_be_unseen(deprecated, cli):
    assert cli("allow", "--prune", "torch@2.13", "torch@2.14").out == "0 dropped, 1 kept\n"
    commit({"ops.cpp": library(KEPT).replace("}", "m.def(computed()); }")})
    assert cli("allow", "--prune").out == "0 dropped, 1 kept\n"
