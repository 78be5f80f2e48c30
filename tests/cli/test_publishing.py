"""Where a report goes, and with which paths."""

import json
import os
from pathlib import Path

import pytest

from bccheck.cli import check
from bccheck.reports import junit
from tests.helpers import library, write
from tests.reports.samples import (
    ADDED,
    ALLOWED,
    FIXABLE,
    MISMATCH,
    REMOVED,
    RENAMED,
    UNKNOWN,
    at,
    report_of,
)

CHECK = "check", "a.txt", "b.txt"


@pytest.fixture(autouse=True)
def sides():
    write({"a.txt": "d::f() -> int", "b.txt": "d::g() -> int"})


@pytest.fixture
def publishing(cli, monkeypatch):
    def publish(report, *words):
        monkeypatch.setattr(check, "run_check", lambda *_, is_changelog: report)
        return cli("check", *words)

    return publish


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o json", "--output json: expected FORMAT=FILE"),
        ("-o jsno=r", "--output jsno=r: unknown format `jsno`; did you mean `json`?"),
        ("-o json=r -o text=./r", "--output text=./r: another format is written to that file"),
        ("-o json=old -o text=old", "--output text=old: another format is written to that file"),
        ("--diff --format json", "--diff takes the place of the report; write that with --output"),
        ("-o json=a.txt", "a.txt: is read by this command, so it is not overwritten"),
    ],
)
def test_outputs_that_are_refused(cli, words, message):
    write({"old": ""})
    assert cli(*CHECK, *words.split()) == (2, "", f"error: {message}\n")


def test_outputs_that_may_share_a_place(cli):
    outputs = ["json=r=1", "json=r=1", "text=/dev/null", "json=/dev/null", "gitlab=-", "text=-"]
    text, issues, data = (cli(*CHECK, "--format", each).out for each in ("text", "gitlab", "json"))
    assert cli(*CHECK, *(f"-o{each}" for each in outputs)) == (1, text + issues + text, "")
    assert Path("r=1").read_text() == data


@pytest.mark.parametrize(
    ("words", "target", "is_read"),
    [
        ("dump p -f", "p/sub/o.py", True),
        ("dump p -f", "p/model.pt2", True),
        ("dump p -f", "p/notes.txt", False),
        ("dump p -f", "q/o.py", False),
        ("dump p/o.cpp -f", "p/sub/o.py", True),
        ("dump p/o.cpp -f", "q/o.py", False),
        ("dump a.txt -f", "q/o.py", False),
        ("dump -f", "q/o.py", True),
        ("dump -f", "a.txt", True),
        ("dump p --load-library a.txt -f", "a.txt", True),
        ("check --existing-schemas b.txt -o", "json=b.txt", True),
        ("check p p --released b.txt -o", "json=b.txt", True),
        ("check --path b.txt -o", "json=b.txt", True),
        ("lint -o", "json=q/o.py", True),
        ("lint p --on b.txt -o", "json=b.txt", True),
    ],
)
def test_which_outputs_are_inputs(cli, words, target, is_read):
    write({"p/o.cpp": library("f() -> int")})
    if words == "dump -f":
        write({"bccheck.yaml": "sources: [a.txt]"})
    write({target.removeprefix("json="): "d::f() -> int"})
    assert ("is read by this command" in cli(*words.split(), target).err) == is_read


@pytest.mark.parametrize("words", ["dump -f", "lint -o"])
def test_with_no_input_the_whole_repository_is_read(cli, words):
    write({".git/HEAD": "", "o.py": "", "sub/notes": ""})
    os.chdir("sub")
    target = "json=../o.py" if "-o" in words else "../o.py"
    assert "../o.py: is read by this command" in cli(*words.split(), target).err


@pytest.mark.parametrize(
    ("words", "code"), [("", 1), ("--format lintrunner", 0), ("-o lintrunner=r", 1)]
)
def test_only_lintrunner_is_told_of_a_break_by_the_report_alone(cli, words, code):
    assert cli(*CHECK, *words.split()).code == code


def test_a_stray_byte_is_escaped_in_a_file_and_warnings_go_to_standard_error(publishing):
    report = report_of(REMOVED._replace(impact="\udce9"))._replace(warnings=("w",))
    assert publishing(report, "-o", "markdown=r").err == "warning: w\n"
    assert "Breaks \\udce9." in Path("r").read_text()


@pytest.mark.parametrize("config", ["", "zzz: 1"])
def test_junit_is_told_of_an_error_unless_its_file_may_be_an_input(cli, config):
    write({"bccheck.yaml": config, "old.xml": "old", "other": "old"})
    outputs = "-ojunit=old.xml", "-ojunit=new", "-ojunit=other", "-ojson=none"
    result = cli("check", "no", "no", "--format=junit", *outputs)
    expected = junit.render_error(result.err.removeprefix("error: ").strip())
    written = [result.out, *(Path(name).read_text() for name in ("old.xml", "new", "other"))]
    assert written == [expected, expected, expected, "old" if config else expected]
    assert (result.code, os.path.exists("none")) == (2, False)


def test_what_release_notes_leave_out_is_said_on_standard_error(publishing):
    stopped = REMOVED._replace(obstacle="expired")
    hidden = ALLOWED._replace(is_lint=True), ADDED._replace(is_unguarded=True)
    report = report_of(RENAMED, stopped, MISMATCH, *hidden, notes=["n"], is_changelog=True)
    assert publishing(report, "--format=markdown").err.splitlines() == [
        "error: a.txt:1: d::gone: it was removed",
        "warning: u.py:1: d::h: too many",
        "note: n",
        "note: 2 broken, 1 allowed, 0 added; 9 schemas compared",
    ]
    assert publishing(report).err == publishing(report_of(), "--format=markdown").err == ""


def test_the_step_summary_is_added_to_as_far_as_there_is_room(publishing, monkeypatch):
    report = report_of(REMOVED)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    write({"summary": "x" * (2**20 - 100)})
    publishing(report)
    publishing(report, "--format=github")
    assert Path("summary").read_text().lstrip("x").startswith("\n\nThe rest is in the log.")
    assert os.path.getsize("summary") > 2**20 - 100
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", ".")
    expected = "error: .: the step summary cannot be written: Is a directory\n"
    assert publishing(report, "--format=github").err == expected


def test_ci_gets_paths_from_the_top_of_the_repository(publishing):
    write({".git/HEAD": "", "p/q/a.txt": "", "p/q/u.py": "", "p/q/o.cpp": "", "p/v.py": ""})
    write({"../outside": ""})
    os.chdir("p")
    used = REMOVED._replace(used_at=(at("v.py", 1),))
    outside = MISMATCH._replace(new_location=at("../../../outside", 1))
    report = report_of(REMOVED, RENAMED._replace(used_at=()), FIXABLE, outside, folder="q")

    def paths(format):
        return publishing(report._replace(unknowns=(UNKNOWN,)), "--format", format).json

    expected = ["p/q/a.txt", "b.txt", "p/q/u.py", "../../../outside", "p/q/o.cpp"]
    assert [each["location"]["path"] for each in paths("gitlab")] == expected
    (fix,) = paths("sarif")["runs"][0]["results"][2]["fixes"]
    assert fix["artifactChanges"][0]["artifactLocation"] == {"uri": "p/q/u.py"}
    assert paths("json")["unknowns"][0]["location"]["path"] == "o.cpp"
    assert "file=p/v.py," in publishing(report_of(used, folder="q"), "--format=github").out


@pytest.mark.parametrize("format", ["lintrunner", "gitlab"])
def test_lintrunner_and_a_folder_outside_git_get_paths_from_here(publishing, format):
    write({"p/q/u.py": "x = 1\n", **({".git/HEAD": ""} if format == "lintrunner" else {})})
    os.chdir("p")
    out = publishing(
        report_of(FIXABLE, folder="q", files={"u.py": b"x = 1\n"}), "--format", format
    ).out
    assert '"path": "q/u.py"' in out
    assert format == "gitlab" or json.loads(out)["replacement"] == "x = 2\n"


FAKE = 'import torch\n@torch.library.register_fake("demo::f")\ndef f({}): ...\n'


@pytest.fixture
def project():
    write({"p/o.cpp": library("f(int a, int n=1) -> int"), "p/f.py": FAKE.format("a, n")})


def test_a_diff_takes_the_place_of_the_report_and_writes_nothing(cli, project):
    assert cli("lint", "p", "--diff", "--fix", "-o", "json=r") == (
        1,
        "--- a/p/f.py\n+++ b/p/f.py\n@@ -1,3 +1,3 @@\n import torch\n"
        ' @torch.library.register_fake("demo::f")\n-def f(a, n): ...\n+def f(a, n=1): ...\n',
        "note: 1 error, 0 warnings, 0 unknown; 1 schema read; 1 use checked\n",
    )
    assert json.loads(Path("r").read_text())["ok"] is False
    assert Path("p/f.py").read_text() == FAKE.format("a, n")


def test_unsafe_fixes_are_named_until_they_are_asked_for(cli, project):
    write({"p/f.py": FAKE.format("a")})
    assert cli("lint", "p", "--diff").err.endswith("; --fix --unsafe-fixes can mend 1 finding\n")
    assert [cli("lint", "p", "--fix", *more).code for more in ([], ["--unsafe-fixes"])] == [1, 0]
    assert Path("p/f.py").read_text() == FAKE.format("a, n=1")


@pytest.mark.parametrize(
    ("words", "other"),
    [
        ("lint a.txt torch@2.8", "torch@2.8"),
        ("lint p.zip", "p.zip"),
        ("check no /dev/null", "/dev/null"),
        ("check --head v1", "v1"),
        ("check --existing-schemas a.txt", "torch@live"),
    ],
)
def test_only_the_work_tree_is_fixed(cli, words, other):
    write({"p.zip": ""})
    expected = f"error: --fix changes the work tree, and `{other}` is not that\n"
    assert cli(*words.split(), "--fix") == (2, "", expected)


def test_the_old_side_of_a_fix_and_either_side_of_a_diff_may_be_anything(cli):
    assert cli("check", "-", "a.txt", "--fix", stdin=b"d::f() -> int").code == 0
    assert cli("check", "a.txt", "-", "--fix", "--diff", stdin=b"d::f() -> int").code == 0
