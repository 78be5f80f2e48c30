"""Every field of the formats that programs read."""

import json

import pytest

import bccheck
from bccheck import render
from bccheck.model.location import Edit
from bccheck.reports import github, junit, wording
from bccheck.rules.catalogue import RULES
from tests.reports.samples import (
    ADDED,
    ADDED_IN_DETAIL,
    ALLOWED,
    DEPRECATED,
    FIXABLE,
    MISMATCH,
    MISMATCH_IN_DETAIL,
    NAMELESS,
    REMOVED,
    RENAMED,
    RENAMED_IN_DETAIL,
    SILENT,
    UNKNOWN,
    at,
    report_of,
)

MIXED = report_of(RENAMED, FIXABLE, ADDED, ALLOWED, unknowns=[UNKNOWN])
UNREAD = report_of(unknowns=[NAMELESS], ok=False)
UNSAFE = FIXABLE._replace(edits_are_safe=False)


def data(report, format):
    return json.loads(render(report, format))


def place(path, line, column=None, end_line=None, end_column=None):
    span = {"column": column, "end_line": end_line, "end_column": end_column}
    return {"path": path, "line": line, **span}


def test_json():
    finding = RENAMED._replace(edits=FIXABLE.edits, edits_are_safe=True, allowed={"reason": "r"})
    report = report_of(
        finding,
        unknowns=[UNKNOWN],
        notes=["note"],
        deprecated=[DEPRECATED],
        remarks=("remark",),
        is_changelog=True,
    )
    assert data(report._replace(warnings=("warning",)), "json") == {
        "version": 1,
        "ok": True,
        "summary": {"old": 9, "new": 8, "broken": 0, "allowed": 1, "added": 0, "unknown": 1},
        "findings": [
            {
                "rule": "argument-renamed",
                "level": "error",
                "direction": "backward",
                "op": "d::f",
                "old": "d::f(int a) -> ()",
                "new": "d::f(int b) -> ()",
                "message": "`a` is now `b`",
                "breaks": ["callers", "saved"],
                "silent": False,
                "witness": "f(a=1)",
                "old_location": place("a.txt", 1),
                "new_location": place("b.txt", 2, 6, 2, 11),
                "allowed": {"reason": "r"},
                "fix": "undo it",
                "used_at": [place("u.py", 3), place("u.py", 4)],
                "edits": [{"location": place("u.py", 1, 5, 1, 6), "text": "2"}],
                "edits_are_safe": True,
            }
        ],
        "unknowns": [{"location": place("o.cpp", 7), "op": "d::odd", "reason": "it is `computed`"}],
        "notes": ["note", "remark"],
        "warnings": ["warning"],
        "deprecated": [
            {
                "op": "d::dated",
                "after": "2030-01-01",
                "reason": "use\n  d::f",
                "location": place("list.yaml", 3),
            }
        ],
        "next_version": "major",
    }


def test_what_lint_adds_to_json():
    findings = MISMATCH, MISMATCH, REMOVED
    check, lint = (data(report_of(*findings, is_lint=each), "json") for each in (False, True))
    assert lint["summary"] == check["summary"] | {"schemas": 8, "errors": 1, "warnings": 2}
    more = {"location": place("u.py", 1, 2, 3, 4), "schema": "d::h() -> ()"}
    assert lint["findings"][0] == check["findings"][0] | more
    assert lint["findings"][0]["old_location"] is None


def annotations(report):
    return render(report, "github").removesuffix(render(report)).splitlines()


def test_github():
    renamed, mismatch = (e.replace("\n", "%0A") for e in (RENAMED_IN_DETAIL, MISMATCH_IN_DETAIL))
    assert annotations(MIXED) == [
        f"::error file=u.py,line=3,title=argument-renamed%3A d%3A%3Af::{renamed}",
        f"::warning file=u.py,line=1,endLine=3,title=call-mismatch%3A d%3A%3Ah::{mismatch}",
        "::warning file=o.cpp,line=7,title=unknown::d::odd: it is `computed`",
    ]
    assert annotations(UNREAD) == ["::error file=o.cpp,line=8,title=unknown::no name"]


def test_githubs_escapes_and_longest_message():
    unknown = NAMELESS._replace(location=at("a,b:%\n\x1b", 1, 2, 1, 3), reason="%" + "x" * 5000)
    assert annotations(report_of(unknowns=[unknown])) == [
        "::warning file=a%2Cb%3A%25%0A\\x1b,line=1,col=2,endColumn=3,title=unknown::%25"
        + "x" * 4095
    ]


@pytest.mark.parametrize(
    ("errors", "warnings", "more"),
    [(10, 10, None), (11, 10, "1 more finding is"), (11, 12, "3 more findings are")],
)
def test_github_takes_ten_of_a_level(errors, warnings, more):
    lines = annotations(report_of(*[REMOVED] * errors, *[MISMATCH] * warnings))
    notice = [f"::notice title=bccheck::{more} in the summary and the log"] if more else []
    assert (len(lines[:20]), lines[20:]) == (20, notice)


def test_a_step_summary_is_cut_between_findings_to_fit_a_mebibyte():
    report = report_of(SILENT, RENAMED)
    whole = render(report, "markdown").encode()
    ending = b"\n\nThe rest is in the log. 2 broken, 0 allowed, 0 added; 9 schemas compared.\n"
    first, second = (whole.index(b"\n- **`d::" + name) for name in (b"g", b"f"))

    def with_room(size):
        return github.step_summary(report, 2**20 - size)

    assert with_room(len(whole)) == whole
    assert with_room(len(whole) - 1) == whole[:second] + ending
    assert with_room(second + 3 + len(ending)) == whole[:second] + ending
    assert with_room(second + 2 + len(ending)) == whole[:first] + ending
    assert with_room(0) == ending


def test_gitlab():
    issues = [
        ("argument-renamed", "critical", "d::f: `a` is now `b` (breaks callers)", "b.txt", 2),
        ("call-mismatch", "minor", "d::h: too many", "u.py", 1),
        ("operator-added", "info", "d::new: it was added", "b.txt", 2),
        ("unknown-declaration", "info", "d::odd: it is `computed`", "o.cpp", 7),
    ]
    assert data(MIXED, "gitlab") == [
        {
            "description": text,
            "check_name": rule,
            "fingerprint": fingerprint,
            "severity": severity,
            "location": {"path": path, "lines": {"begin": line}},
        }
        for (rule, severity, text, path, line), fingerprint in zip(
            issues, wording.fingerprints(MIXED), strict=True
        )
    ]


@pytest.mark.parametrize(
    ("report", "severity"),
    [
        (report_of(SILENT), "blocker"),
        (report_of(SILENT._replace(level="warning")), "minor"),
        (UNREAD, "critical"),
    ],
)
def test_gitlabs_severities(report, severity):
    assert [issue["severity"] for issue in data(report, "gitlab")] == [severity]


def sarif_results(report):
    return data(report, "sarif")["runs"][0]["results"]


def region(*numbers):
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), numbers, strict=False))


def test_sarif_results():
    results = [
        ("argument-renamed", "error", RENAMED_IN_DETAIL, "b.txt", region(2, 6, 2, 11)),
        ("call-mismatch", "warning", MISMATCH_IN_DETAIL, "u.py", region(1, 2, 3, 4)),
        ("operator-added", "note", ADDED_IN_DETAIL, "b.txt", region(2)),
        ("unknown-declaration", "note", "d::odd: it is `computed`", "o.cpp", region(7)),
    ]
    expected = [
        {
            "ruleId": rule,
            "level": level,
            "message": {"text": text},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": span}}],
            "partialFingerprints": {"bccheckFinding/v1": fingerprint},
        }
        for (rule, level, text, uri, span), fingerprint in zip(
            results, wording.fingerprints(MIXED), strict=True
        )
    ]
    replacement = {"deletedRegion": region(1, 5, 1, 6), "insertedContent": {"text": "2"}}
    change = {"artifactLocation": {"uri": "u.py"}, "replacements": [replacement]}
    expected[1]["fixes"] = [{"description": {"text": "undo it"}, "artifactChanges": [change]}]
    assert sarif_results(MIXED) == expected
    assert "fixes" not in sarif_results(report_of(UNSAFE))[0]


def test_sarifs_escapes():
    unknown = NAMELESS._replace(location=at("a b\udce9", 1), reason="[a](b) {0}")
    (result,) = sarif_results(report_of(unknowns=[unknown], ok=False))
    assert (result["level"], result["message"]["text"]) == ("error", "[a\\](b) {{0}}")
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a%20b%E9"}


def test_sarif_describes_the_tool_and_every_rule():
    unreadable = "A declaration cannot be read from source."
    rules = [(r.id, r.summary, r.explanation, f"Fix: {r.fix}.") for r in RULES.values()]
    rules += [
        ("unknown-declaration", unreadable, unreadable, "Write its schema as a string literal.")
    ]
    described = [
        {
            "id": rule,
            "shortDescription": {"text": summary},
            "fullDescription": {"text": explanation},
            "help": {"text": f"{explanation} {fix}"},
        }
        for rule, summary, explanation, fix in rules
    ]
    driver = {"name": "bccheck", "version": bccheck.__version__, "rules": described}
    assert data(report_of(), "sarif") == {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": []}],
    }


def test_junit():
    brief = RENAMED._replace(old=None, new=None, impact="", witness=None, used_at=())
    allowed = brief._replace(allowed={"reason": "a\nreason"}, level="info")
    report = report_of(brief, allowed, brief._replace(level="info"), unknowns=[NAMELESS])
    case = '<testcase classname="bccheck" name="d::f [argument-renamed]{}" time="0"'
    expected = f"""\
<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="1" errors="0">
  <testsuite name="bccheck" tests="4" failures="1" errors="0" skipped="2">
    {case.format("")} file="b.txt" line="2">
      <failure message="`a` is now `b`">d::f: `a` is now `b`
fix: undo it, or accept it: bccheck allow d::f --reason "..."</failure>
    </testcase>
    {case.format(" (2)")} file="b.txt" line="2">
      <skipped message="a\\nreason">d::f: `a` is now `b`</skipped>
    </testcase>
    {case.format(" (3)")} file="b.txt" line="2">
      <system-out>d::f: `a` is now `b`</system-out>
    </testcase>
    <testcase classname="bccheck" name="o.cpp:8 [unknown]" time="0" file="o.cpp" line="8">
      <skipped message="no name">no name</skipped>
    </testcase>
  </testsuite>
</testsuites>
"""
    assert render(report, "junit") == expected
    assert '<failure message="no name">' in render(UNREAD, "junit")


def test_junit_has_a_case_for_a_pass_and_for_bad_input():
    assert render(report_of(), "junit").split("\n")[1:5] == [
        '<testsuites tests="1" failures="0" errors="0">',
        '  <testsuite name="bccheck" tests="1" failures="0" errors="0" skipped="0">',
        '    <testcase classname="bccheck" name="schemas are compatible" time="0">',
        "      <system-out>0 broken, 0 allowed, 0 added; 9 schemas compared</system-out>",
    ]
    assert junit.render_error("a b\n\x1b").split("\n")[1:6] == [
        '<testsuites tests="1" failures="0" errors="1">',
        '  <testsuite name="bccheck" tests="1" failures="0" errors="1" skipped="0">',
        '    <testcase classname="bccheck" name="inputs are readable" time="0">',
        '      <error message="a b">a b',
        "\\x1b</error>",
    ]


def lintrunner(report):
    return list(map(json.loads, render(report, "lintrunner").splitlines()))


def message(severity, name, description, where=(None, None, None), patch=(None, None)):
    fields = dict(zip(("path", "line", "char"), where, strict=True))
    fields |= dict(zip(("original", "replacement"), patch, strict=True))
    return fields | {
        "code": "BCCHECK",
        "severity": severity,
        "name": name,
        "description": description,
    }


def test_lintrunner():
    gone = "d::gone: it was removed\n- d::gone() -> ()\nit was declared at a.txt:1"
    report = report_of(RENAMED, MISMATCH, REMOVED._replace(level="info"), ALLOWED)
    assert lintrunner(report._replace(unknowns=(UNKNOWN,))) == [
        message("error", "argument-renamed", RENAMED_IN_DETAIL, ("u.py", 3, None)),
        message("warning", "call-mismatch", MISMATCH_IN_DETAIL, ("u.py", 1, 2)),
        message("advice", "operator-removed", gone),
    ]
    unknown = message("error", "unknown-declaration", "no name", ("o.cpp", 8, None))
    assert lintrunner(UNREAD) == [unknown]


def test_lintrunner_gets_one_patch_a_file_with_the_safe_fixes():
    files = {"u.py": b"x = 1\ny = 1\nz = 1\n", "v.py": b"x = 1\n"}
    files["w.py"] = b"x = 1  # coding: latin-1 \xe9\n"
    edits = [Edit(at(path, line, 5, line, 6), "3") for path, line in (("u.py", 2), ("v.py", 1))]
    unsafe = UNSAFE._replace(edits=(Edit(at("u.py", 3, 5, 3, 6), "4"),))
    latin = FIXABLE._replace(edits=(Edit(at("w.py", 1, 5, 1, 6), "4"),))
    report = report_of(unsafe, FIXABLE, FIXABLE._replace(edits=tuple(edits)), latin, files=files)
    mismatch = "warning", "call-mismatch", MISMATCH_IN_DETAIL, ("u.py", 1, 2)
    other = "advice", "fix", "a fix for a finding in another file", ("v.py", 1, None)
    assert lintrunner(report) == [
        message(*mismatch),
        message(*mismatch, ("x = 1\ny = 1\nz = 1\n", "x = 2\ny = 3\nz = 1\n")),
        message(*mismatch),
        message(*mismatch),
        message(*other, ("x = 1\n", "x = 3\n")),
    ]
