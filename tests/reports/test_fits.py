"""The answers of `support` and `doctor`, whole."""

import json

import pytest

from bccheck.model.findings import Diagnosis, Fit, Obstacle, PackageFit, Support
from bccheck.reports import fits
from tests.reports.samples import at

MISSING = Obstacle("d::f", "missing", at("u.py", 1))
CHANGED = Obstacle("d::g", "renamed", at("u.py", 2))
LIBRARY = Obstacle("", "unread: too big", at("site/p/a.so", 1))
PIN = Obstacle("", "needs torch<2", at("site/p/METADATA", 3), "install p 2")
NOTE = "note: libraries and symbols that are not PyTorch's, such as FFmpeg's, are not checked"


def data(obstacle):
    path, line = obstacle.location
    location = {"path": path, "line": line, "column": None, "end_line": None, "end_column": None}
    return [obstacle._asdict() | {"location": location}]


def test_the_table_of_releases():
    releases = (
        Fit("2.0", (MISSING, PIN), (CHANGED,), (LIBRARY,)),
        Fit("2.1", (), (CHANGED,), (LIBRARY,)),
        Fit("2.10", ()),
    )
    assert list(fits.table(Support(True, releases, ("a::x", "a::y")), None)) == [
        "release     fits  what is wrong",
        "torch@2.0   no    d::f: missing (u.py:1)",
        "                  needs torch<2 (site/p/METADATA:3)",
        "                  changed: d::g: renamed (u.py:2)",
        "torch@2.1   yes   but its compiled code is not checked",
        "                  changed: d::g: renamed (u.py:2)",
        "torch@2.10  yes",
        "note: what is `changed` fits only before or after that release; see --built-for",
        "note: in no release, so left out: a::x, a::y",
    ]


@pytest.mark.parametrize(
    ("count", "rest"), [(1, []), (2, ["and 1 other; see --all"]), (4, ["and 3 others; see --all"])]
)
def test_a_row_counts_what_it_leaves_out(count, rest):
    lines = list(fits.table(Support(False, (Fit("2.0", (MISSING,) * count),)), 1))
    assert [line[18:] for line in lines[1:]] == ["d::f: missing (u.py:1)", *rest]


@pytest.mark.parametrize(
    ("support", "lines"),
    [
        (Support(True, (Fit("x", ()),)), ["yes: it fits x"]),
        (
            Support(True, (Fit("x", (), unread=(LIBRARY,)),), unchecked=(CHANGED,)),
            [
                "not checked: d::g: renamed (u.py:2)",
                "not checked: unread: too big (site/p/a.so)",
                "yes: it fits x, if its compiled code loads there; 2 not checked",
            ],
        ),
        (
            Support(False, (Fit("x", ()),), unchecked=(CHANGED,)),
            [
                "not checked: d::g: renamed (u.py:2)",
                "unknown: what could be checked fits x; 1 not checked; see --fail-on-unknown",
            ],
        ),
        (
            Support(False, (Fit("x", (MISSING, PIN, PIN)),), has_symbols=True),
            [
                "d::f: missing (u.py:1)",
                "needs torch<2 (site/p/METADATA and 1 more)",
                "fix: install p 2",
                NOTE,
                "no: 3 problems on x",
            ],
        ),
    ],
)
def test_one_verdict(support, lines):
    assert list(fits.verdict(support)) == lines


def test_problems_with_one_operator_and_one_cause_are_said_once():
    messages = "lacks: a: b", "lacks: c", "other: a: b"
    problems = [LIBRARY._replace(message=message) for message in messages]
    problems.append(problems[0]._replace(op="d::f"))
    assert list(fits.verdict(Support(False, (Fit("x", tuple(problems)),))))[:-1] == [
        "lacks: a: b (site/p/a.so and 1 more)",
        "other: a: b (site/p/a.so)",
        "d::f: lacks: a: b (site/p/a.so)",
    ]


def test_support_as_json():
    fit = Fit("2.0", (MISSING,), (CHANGED,), (LIBRARY,))
    lists = {"problems": data(MISSING), "changes": data(CHANGED), "unread": data(LIBRARY)}
    assert json.loads(fits.render_json(Support(False, (fit,), ("a::x",), (PIN,), ("w",)))) == {
        "version": 1,
        "ok": False,
        "releases": [{"release": "2.0", "fits": False, **lists}],
        "in_no_release": ["a::x"],
        "unchecked": data(PIN),
        "warnings": ["w"],
    }


BROKEN = PackageFit("p", "1.0", False, (PIN,), (MISSING,), (LIBRARY,))


def test_the_table_of_packages():
    packages = (
        BROKEN,
        PackageFit("longer", "22.0", True, (), is_ignored=True),
        PackageFit("q", "1", None, ()),
        PackageFit("r", "1", True, (MISSING,), is_ignored=True),
        PackageFit("s", "1", True, (MISSING,)),
    )
    assert list(fits.diagnosis_as_table(Diagnosis(False, "2.8", "site", packages))) == [
        "PyTorch 2.8, in site",
        "package      loads    what is wrong",
        "p 1.0        no       needs torch<2 (p/METADATA)",
        "                      fix: install p 2",
        "                      not checked: unread: too big (p/a.so)",
        "                      warning: d::f: missing (u.py:1)",
        "longer 22.0  yes",
        "q 1          unknown",
        "r 1          yes      d::f: missing (u.py:1)",
        "s 1          yes      d::f: missing (u.py:1)",
        NOTE,
        "5 packages on PyTorch, 2 with problems, 1 ignored, 1 unknown",
    ]


def test_a_table_of_no_packages():
    lines = list(fits.diagnosis_as_table(Diagnosis(True, "2.8", "site", ())))
    assert lines[1:] == ["package  loads    what is wrong", NOTE, "0 packages on PyTorch"]


def test_a_diagnosis_as_json():
    diagnosis = Diagnosis(False, "2.8", "site", (BROKEN,), ("w",))
    lists = {"problems": data(PIN), "warnings": data(MISSING), "unread": data(LIBRARY)}
    assert json.loads(fits.diagnosis_as_json(diagnosis)) == {
        "version": 1,
        "ok": False,
        "torch": "2.8",
        "folder": "site",
        "packages": [{"name": "p", "version": "1.0", "loads": False, "ignored": False, **lists}],
        "warnings": ["w"],
    }
