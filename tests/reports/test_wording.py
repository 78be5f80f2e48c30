"""The phrases, commands and escapes that the formats share."""

from hashlib import sha256

import pytest

from bccheck.model.findings import Summary
from bccheck.reports import escapes, wording
from tests.reports.samples import (
    ADDED,
    ALLOWED,
    DEPRECATED,
    FIXABLE,
    MISMATCH,
    NAMELESS,
    REMOVED,
    RENAMED,
    SILENT,
    UNKNOWN,
    at,
    report_of,
)


@pytest.mark.parametrize(
    ("report", "summary", "expected"),
    [
        (report_of(), Summary(old=1), "0 broken, 0 allowed, 0 added; 1 schema compared"),
        (
            report_of(deprecated=[DEPRECATED], remarks=("a", "b")),
            Summary(1000, 0, 2000, 3000, 4000, 5000, 1, 0),
            "2,000 broken, 3,000 allowed, 4,000 added, 5,000 unknown, 1 deprecated;"
            " 1,000 schemas compared; 1 use checked; a; b",
        ),
        (
            report_of(is_lint=True),
            Summary(new=1, uses_checked=0, uses_unchecked=0),
            "0 errors, 0 warnings, 0 unknown; 1 schema read",
        ),
        (
            report_of(
                MISMATCH,
                MISMATCH._replace(allowed={}),
                ADDED,
                is_lint=True,
                uses_options=("--on", "a b"),
            ),
            Summary(0, 2, 3, 4, 0, 5, 0, 1000),
            "3 errors, 1 warning, 4 allowed, 5 unknown; 2 schemas read;"
            " 0 uses checked, 1,000 not (see `bccheck uses --on 'a b'`)",
        ),
    ],
)
def test_the_summary_line(report, summary, expected):
    assert wording.summary_line(report._replace(summary=summary)) == expected


UNSAFE = FIXABLE._replace(edits_are_safe=False)


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        ([MISMATCH], ""),
        ([UNSAFE], "--fix --unsafe-fixes can mend 1 finding"),
        (
            [FIXABLE, FIXABLE, UNSAFE, MISMATCH],
            "--fix can mend 2 findings; --fix --unsafe-fixes can mend 1 finding",
        ),
    ],
)
def test_what_can_be_fixed(findings, expected):
    assert wording.fixable(report_of(*findings)) == expected


STREAM = {"is_repeatable": False}


@pytest.mark.parametrize(
    ("finding", "presentation", "words"),
    [
        (RENAMED, {"allow_options": ("a b", "c")}, "d::f 'a b' c"),
        (RENAMED, {"overloaded": {"d::f"}}, "d::f.default"),
        (RENAMED._replace(is_core=True), {"allow_options": ("a",)}, "d::f --core a"),
        (RENAMED._replace(op="(unnamed)"), STREAM, "'*' --rule argument-renamed"),
        (MISMATCH, STREAM, "d::h --rule call-mismatch"),
        (RENAMED, STREAM, "d::f --old 'd::f(int a) -> ()' --new 'd::f(int b) -> ()'"),
        (REMOVED, STREAM, "d::gone --old 'd::gone() -> ()' --rule operator-removed"),
        (ADDED, STREAM, "d::new --new 'd::new() -> ()'"),
    ],
)
def test_the_command_that_accepts_a_finding(finding, presentation, words):
    command = wording.allow_command(report_of(**presentation), finding)
    assert command == f'bccheck allow {words} --reason "..."'


@pytest.mark.parametrize(
    ("report", "words"),
    [
        (report_of(RENAMED, REMOVED), "'*'"),
        (report_of(RENAMED, REMOVED._replace(is_core=True), allow_options=("a",)), "'*' --core a"),
        (report_of(RENAMED, REMOVED, ALLOWED._replace(is_core=True)), "'*'"),
        (report_of(RENAMED, RENAMED), ""),
        (report_of(RENAMED, ALLOWED), ""),
        (report_of(RENAMED, MISMATCH._replace(level="error")), ""),
        (report_of(RENAMED, REMOVED, **STREAM), ""),
    ],
)
def test_the_command_that_accepts_every_break(report, words):
    assert wording.command_for_all(report) == (words and f'bccheck allow {words} --reason "..."')


def test_details_are_one_printable_line_each():
    details = wording.details(report_of(), SILENT._replace(message="a\nb", level="info"))
    assert details.split("\n") == [
        "d::g: a\\nb (silent: wrong results with no error)",
        "- d::g(int n=1) -> ()",
        "+ d::g(int n=2) -> ()",
    ]


def test_a_fingerprint_is_what_earlier_releases_made():
    """Otherwise every alert that was dismissed would come back."""
    keys = [
        "('a.txt', ('operator-removed', 'd::gone', 'backward', 'd::gone() -> ()', 'at o.h', None))",
        "('o.cpp', (None, 'no name'))",
    ]
    report = report_of(REMOVED._replace(cause="at o.h:12"), ALLOWED, unknowns=[NAMELESS])
    expected = [sha256(f"{key} 1".encode()).hexdigest()[:32] for key in keys]
    assert wording.fingerprints(report) == expected


def test_like_findings_are_numbered_in_the_order_of_their_lines():
    def prints(*lines):
        unknowns = [UNKNOWN._replace(location=at("o.cpp", line)) for line in lines]
        return wording.fingerprints(report_of(unknowns=unknowns))

    first, second = prints(1, 2)
    assert first != second
    assert (prints(9, 5), prints(7)) == ([second, first], [first])


@pytest.mark.parametrize(
    ("escape", "text", "expected"),
    [
        (escapes.printable, "é \\ #[", "é \\ #["),
        (escapes.printable, "é\n\x1b\u202e", "é\\n\\x1b\\u202e"),
        (escapes.printable, "\udcc3\udca9", "é"),
        (escapes.printable, "a\udce9", "a\\udce9"),
        (escapes.printable, "##[error]", "#\\x23[error]"),
        (escapes.printable_in_patch, "\ufeff\ta\x1b\t\r\n", "\ufeff\ta\\x1b\t\r\n"),
        (escapes.printable_in_patch, "\x1ba\rb\nc\n", "\\x1ba\\rb\\nc\n"),
        (escapes.as_json, {"a": ["##["]}, '{\n  "a": [\n    "#\\u0023["\n  ]\n}\n'),
        (escapes.code, "a_\n", "`a_\\n`"),
        (escapes.code, "`a``", "``` `a`` ```"),
        (escapes.plain, "\\`*_[]<>&|~$#!", "\\\\\\`\\*\\_\\[\\]\\<\\>\\&\\|\\~\\$\\#\\!"),
        (escapes.plain, "_ @a_b _ x://y www.z_ WWW", "\\_ `@a_b` \\_ `x://y` `www.z_` WWW"),
        (escapes.prose, "_ `a_b` _ `*` `", "\\_ `a_b` \\_ `*` \\`"),
    ],
)
def test_escapes(escape, text, expected):
    assert escape(text) == expected
