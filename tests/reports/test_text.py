"""The text report, whole. An expected text has its colours as tags, which a pipe does not get."""

import re

import pytest

from bccheck import render
from bccheck.reports.text import render_in_colour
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
    finding,
    removal,
    report_of,
)

TAGS = {"1": "b", "2": "dim", "31": "red", "32": "green", "34": "blue", "1;4": "title"}
TAGS |= {"1;31": "error", "1;33": "warning", "1;36": "info", "1;32": "good", "1;35": "silent"}
TAGS |= {"1;7;31": "RED", "1;7;32": "GREEN"}


def assert_shows(report, expected):
    tagged = re.sub(
        r"\x1b\[([\d;]+)m(.*?)\x1b\[0m",
        lambda match: f"{{{TAGS[match[1]]}|{match[2]}}}",
        render_in_colour(report),
    )
    assert tagged == expected
    assert render(report) == re.sub(r"\{\w+\|(.*?)\}", r"\1", expected)


def lines_of(report, start):
    return [line for line in render(report).split("\n") if line.startswith(start)]


def test_breaks():
    report = report_of(SILENT, RENAMED, REMOVED, ALLOWED, unknowns=[UNKNOWN], notes=["mind it"])
    assert_shows(
        report,
        """\
{error|error[default-changed]}{b| d::g}{silent| (silent: wrong results with no error)}
{blue|  --> }b.txt:2
{red|  - }{red|d::g(int n=}{RED|1}{red|) -> ()}
{green|  + }{green|d::g(int n=}{GREEN|2}{green|) -> ()}
  it is now 2
{b|  changes meaning:} g()
{b|  fix:} undo it, or accept it: bccheck allow d::g --reason "..."

{error|error[argument-renamed]}{b| d::f}
{blue|  --> }b.txt:2
{red|  - }{red|d::f(int }{RED|a}{red|) -> ()}
{green|  + }{green|d::f(int }{GREEN|b}{green|) -> ()}
         {error|^^^^^}
  `a` is now `b`
{b|  breaks:} callers
{b|  stops working:} f(a=1)
{b|  used at:} u.py:3, u.py:4
{b|  fix:} undo it, or accept it: bccheck allow d::f --reason "..."

{error|error[operator-removed]}{b| d::gone}
{blue|  --> }a.txt:1 (old side)
{red|  - }{red|d::gone() -> ()}
  it was removed
{b|  fix:} undo it, or accept it: bccheck allow d::gone --reason "..."

{good|allowed} d::old: un_used
{b|to accept all of these breaks:} bccheck allow '*' --reason "..."
{warning|unknown} o.cpp:7: d::odd: it is `computed`
{info|note:} mind it
Broken ops: [
\td::g(int n=1) -> ()
\td::f(int a) -> ()
\td::gone() -> ()
]
{error|3 broken, 1 allowed, 0 added, 1 unknown; 9 schemas compared}
""",
    )


def test_lint_has_no_diff_and_no_list_of_broken_operators():
    nameless = MISMATCH._replace(level="error", new=None, op="d::i")
    assert_shows(
        report_of(nameless, FIXABLE, is_lint=True),
        """\
{error|error[call-mismatch]}{b| d::i}
{blue|  --> }u.py:1
  too many
{b|  fix:} undo it, or accept it: bccheck allow d::i --rule call-mismatch --reason "..."

{warning|warning[call-mismatch]}{b| d::h}
{blue|  --> }u.py:1
{blue|  | }d::h() -> ()
  too many
{b|  fix:} undo it, or accept it: bccheck allow d::h --rule call-mismatch --reason "..."

{info|note:} --fix can mend 1 finding
{error|1 error, 1 warning, 0 unknown; 8 schemas read}
""",
    )


def test_a_pass_and_unknowns_that_fail():
    assert_shows(report_of(), "{good|0 broken, 0 allowed, 0 added; 9 schemas compared}\n")
    assert_shows(
        report_of(unknowns=[NAMELESS], ok=False),
        """\
{warning|unknown} o.cpp:8: no name
{error|error:} unknown declarations are set to fail the run
{error|0 broken, 0 allowed, 0 added, 1 unknown; 9 schemas compared}
""",
    )


def test_many_removals_get_a_line_for_each_operator():
    removals = [
        removal("d::a", impact="callers", witness="a()"),
        removal("d::a.out"),
        removal("d::a.x.y"),
        removal("d::a.moved", remarks=("see b", "or c"), obstacle="expired"),
        removal("d::a.late", obstacle="expired"),
        removal("d::a.near", remarks=("see b",)),
        removal("d::a.used", used_at=(at("u.py", 1),)),
    ]
    broken = "".join(f"\t{each.old}\n" for each in removals)
    assert_shows(
        report_of(*removals),
        """\
{error|error[operator-removed]}{b| 7 schemas in d}
{red|  - d::a, d::a.out, d::a.x.y}{dim| (a.txt:1)}
{red|  - d::a.moved}: see b; or c; expired{dim| (a.txt:1)}
{red|  - d::a.late}: expired{dim| (a.txt:1)}
{red|  - d::a.near}: see b{dim| (a.txt:1)}
{red|  - d::a.used}{dim| (a.txt:1)}
  {b|  used at:} u.py:1
{b|  breaks:} callers
{b|  stops working, for one:} a()
{b|  fix:} undo it, or accept them: bccheck allow 'd::*' --rule operator-removed --reason "..."

{b|to accept all of these breaks:} bccheck allow '*' --reason "..."
Broken ops: [
"""
        + broken
        + "]\n{error|7 broken, 0 allowed, 0 added; 9 schemas compared}\n",
    )


def test_many_warnings_of_one_kind_get_a_line_each():
    used = MISMATCH._replace(op="d::i", used_at=(at("v.py", 1),))
    elsewhere = MISMATCH._replace(new_location=at("u.py", 9))
    assert_shows(
        report_of(MISMATCH, used, elsewhere),
        """\
{warning|warning[call-mismatch]}{b| 2 schemas}
{b|  d::h}: too many{dim| (u.py:1)}
{b|  d::i}: too many{dim| (u.py:1)}
  {b|  used at:} v.py:1
{b|  d::h}: too many{dim| (u.py:9)}
{b|  fix:} undo it

{good|0 broken, 0 allowed, 0 added; 9 schemas compared}
""",
    )


def removals(count, namespace="d::", **fields):
    return [removal(f"{namespace}f{number}", **fields) for number in range(count)]


@pytest.mark.parametrize(
    ("report", "headings"),
    [
        (report_of(*removals(5)), 5),
        (report_of(*removals(6)), 1),
        (report_of(*removals(6), is_repeatable=False), 6),
        (report_of(*removals(3), *removals(3, "e::")), 6),
        (report_of(*removals(3), *removals(3, is_core=True)), 6),
        (report_of(*(each._replace(rule="other") for each in removals(6))), 6),
        (report_of(*removals(2, level="warning")), 2),
        (report_of(*removals(3, level="warning")), 1),
        (report_of(*removals(2, level="warning"), *removals(2, "e::", level="warning")), 1),
        (report_of(*removals(2, level="warning"), MISMATCH), 3),
        (report_of(*removals(2, level="warning"), *removals(1, level="warning", silent=True)), 3),
    ],
)
def test_which_findings_share_a_heading(report, headings):
    assert len(lines_of(report, ("error[", "warning["))) == headings


def test_removals_with_no_namespace():
    assert lines_of(report_of(*removals(6, "")), ("error[", "  fix")) == [
        "error[operator-removed] 6 schemas",
        "  fix: undo it, or accept them: bccheck allow '*' --rule operator-removed"
        ' --reason "..."',
    ]


@pytest.mark.parametrize(("count", "more"), [(3, ""), (4, " and 1 more")])
def test_allowed_operators_are_listed_by_reason(count, more):
    dated = removal("d::g", allowed={"reason": "r", "until": "2030-01-01"})
    report = report_of(*removals(count, allowed={"reason": "r"}), dated, dated)
    assert lines_of(report, "allowed") == [
        f"allowed d::f0, d::f1, d::f2{more}: r",
        "allowed d::g: r (until 2030-01-01)",
    ]


@pytest.mark.parametrize(("count", "more"), [(5, ""), (7, " and 2 more")])
def test_only_the_first_uses_are_listed(count, more):
    used = REMOVED._replace(used_at=tuple(at("u", line) for line in range(count)))
    assert lines_of(report_of(used), "  used") == [f"  used at: u:0, u:1, u:2, u:3, u:4{more}"]


OLD, NEW = "f(int a, int n=1) -> ()", "f(int n=2) -> ()"


@pytest.mark.parametrize(
    ("old", "new", "argument", "expected"),
    [
        (OLD, NEW, "n", [f"  - {OLD}", f"  + {NEW}", "      ^^^^^^^"]),
        (OLD, NEW, "a", [f"  - {OLD}", "      ^^^^^", f"  + {NEW}"]),
        (OLD, NEW, "z", [f"  - {OLD}", f"  + {NEW}"]),
        (OLD, None, "a", [f"  - {OLD}", "      ^^^^^"]),
        (None, "\tf(int n)", "n", ["  + \\tf(int n)", "        ^^^^^"]),
    ],
)
def test_the_argument_is_underlined_once(old, new, argument, expected):
    report = report_of(finding("r", "f", old, new, "m", argument=argument))
    assert render(report).partition("\n  m\n")[0].split("\n")[2:] == expected


def test_a_broken_operator_is_listed_once_by_what_is_known_of_it():
    nameless = REMOVED._replace(op="(unnamed)", old=None)
    report = report_of(REMOVED, REMOVED, ADDED._replace(level="error"), nameless, MISMATCH)
    assert lines_of(report, "\t") == ["\td::gone() -> ()", "\td::new() -> ()", "\t(unnamed)"]


def test_a_number_is_marked_whole_and_a_workflow_command_is_escaped_in_colour_too():
    changed = finding("r", "f", "f(float e=1.5, str s='#[')", "f(float e=1.25, str s='##[')", "m")
    coloured = render_in_colour(report_of(changed))
    assert re.findall(r"\[1;7;3\dm([\d.]+)", coloured) == ["1.5", "1.25"]
    assert "##[" not in re.sub(r"\x1b\[[\d;]*m", "", coloured)


def test_a_changelog():
    second = RENAMED._replace(rule="other", silent=True, breaks=(), used_at=())
    report = report_of(
        RENAMED, second, ALLOWED, ADDED, deprecated=[DEPRECATED], is_changelog=True, ok=True
    )
    assert_shows(
        report,
        """\
{title|d: breaking (2)}
{red|  - }{red|d::f(int }{RED|a}{red|) -> ()}
{green|  + }{green|d::f(int }{GREEN|b}{green|) -> ()}
{error|    error[argument-renamed]} `a` is now `b`; breaks callers, saved{dim| (b.txt:2)}
  {b|  used at:} u.py:3, u.py:4
{error|    error[other]} `a` is now `b`; silent: wrong results with no error{dim| (b.txt:2)}
{red|  - }{red|d::old() -> ()}
{error|    error[operator-removed]} it was removed; allowed: un_used{dim| (a.txt:1)}

{title|d: deprecated (1)}
{b|  d::dated}: may go from 2030-01-01 on: use\\n  d::f

{title|d: added (1)}
{green|  + }{green|d::new() -> ()}

{b|next version:} major
Broken ops: [
\td::f(int a) -> ()
]
{good|2 broken, 1 allowed, 0 added, 1 deprecated; 9 schemas compared}
""",
    )


def test_the_sections_of_a_changelog_go_from_the_worst_to_the_additions():
    harmless = SILENT._replace(level="info")
    findings = [
        ADDED._replace(namespace="e"),
        ADDED,
        harmless,
        harmless._replace(is_unguarded=True, breaks=("callers",)),
        harmless._replace(breaks=("kernels",)),
        harmless._replace(breaks=("saved", "kernels")),
        harmless._replace(level="warning", new="d::g() -> ()"),
        REMOVED,
        ADDED._replace(namespace=""),
    ]
    report = report_of(*findings, deprecated=[DEPRECATED], is_changelog=True)
    assert lines_of(report, ("(", "d:", "e:")) == [
        "(no namespace): added (1)",
        "d: breaking (1)",
        "d: may break (2)",
        "d: breaking for kernels only (1)",
        "d: deprecated (1)",
        "d: internal or unreleased (1)",
        "d: harmless (1)",
        "d: added (1)",
        "e: added (1)",
    ]
