"""The parts of the text report that only a terminal or a long report shows."""

import re
from xml.etree import ElementTree

import bccheck
from bccheck.reports.text import render_in_colour
from tests.helpers import write


def test_colour_adds_nothing_to_the_text_and_marks_what_changed():
    write({"old.txt": "d::f(int step) -> ()", "new.txt": "d::f(int stride) -> ()"})
    report = bccheck.check("old.txt", "new.txt")
    coloured = render_in_colour(report)
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == bccheck.render(report)
    assert re.findall(r"\x1b\[1;7;(3[12])m(\w+)", coloured) == [("31", "step"), ("32", "stride")]


def test_many_warnings_of_one_kind_get_a_line_each(cli):
    write({"ops.txt": [f"d::f{n}(Tensor x) -> ()" for n in range(3)]})
    lines = cli("lint", "ops.txt").out.splitlines()
    assert lines[0] == "warning[no-effect] 3 schemas"
    assert [line.partition(":  ")[0][:7] for line in lines[1:4]] == [f"  d::f{n}" for n in range(3)]


def test_junit_names_each_case_once(cli):
    write({"ops.txt": "d::f(int a, int a, int b, int b) -> int"})
    cases = ElementTree.fromstring(cli("lint", "ops.txt", "--format", "junit").out).iter("testcase")
    first, second = (case.get("name") for case in cases)
    assert second == f"{first} (2)"


def test_a_row_of_support_counts_what_it_leaves_out(cli):
    write({"ops.txt": [f"aten::gone{n}" for n in range(7)]})
    assert "and 2 others; see --all" in cli("support", "ops.txt").out


def test_the_help_groups_every_command(cli):
    jobs = cli("--help").out.partition("Compare two sides:")[2]
    assert len(re.findall(r"(?m)^  \w+  ", jobs)) == 12 and "Ask what runs where:" in jobs
