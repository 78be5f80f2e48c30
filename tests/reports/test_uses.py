"""The answer of `uses`, whole."""

import json

from bccheck.model.findings import ListedOperator, ListedUse, Uses
from bccheck.reports.uses import lines_of, render_json
from tests.reports.samples import UNKNOWN, at


def operator(op, line=1):
    return ListedOperator(op, f"{op}() -> ()", at("o.cpp", line))


def use(op, kind, line, source="", reason=None):
    return ListedUse(op, kind, at("u.py", line), not reason, reason, source)


def test_each_operator_has_a_paragraph_and_computed_names_come_last():
    uses = (
        use(None, "call", 1, "op(x)", "no name"),
        use("d::g", "call", 2, "g(x,\n  y)"),
        use("d::g", "kernel", 3, "word " * 20),
        use("d::f", "lookup", 4, reason="undeclared"),
    )
    assert list(lines_of(Uses((operator("d::g"), operator("d::g", 2)), uses, (UNKNOWN,)))) == [
        "d::f",
        "  lookup         u.py:4",
        "                 not checked: undeclared",
        "",
        "d::g() -> ()",
        "  declared       o.cpp:1",
        "d::g() -> ()",
        "  declared       o.cpp:2",
        "  kernel         u.py:3  " + "word " * 11 + "...",
        "  call           u.py:2  g(x, y)",
        "",
        "(operators whose names are computed)",
        "  call           u.py:1  op(x)",
        "                 not checked: no name",
        "",
        "unknown o.cpp:7: d::odd: it is `computed`",
        "1 schema; 2 uses checked, 2 not",
    ]


def test_a_use_stands_under_the_overload_that_it_names():
    uses = use("d::f", "call", 1), use("d::f.out", "call", 2), use("d::f", "fake", 3)
    assert list(lines_of(Uses((operator("d::f"), operator("d::f.out")), uses))) == [
        "d::f() -> ()",
        "  declared       o.cpp:1",
        "  fake           u.py:3",
        "d::f.out() -> ()",
        "  declared       o.cpp:1",
        "  call           u.py:2",
        "d::f (the use chooses the overload)",
        "  call           u.py:1",
        "",
        "2 schemas; 3 uses checked",
    ]


def test_a_call_of_default_stands_under_the_default_overload():
    call = use("d::f", "call", 1, "f.default(x)")
    lines = list(lines_of(Uses((operator("d::f"), operator("d::f.out")), (call,))))
    assert lines[2:4] == ["  call           u.py:1  f.default(x)", "d::f.out() -> ()"]


def test_nothing():
    assert list(lines_of(Uses((), ()))) == ["0 schemas; no uses"]


def test_json():
    def place(path):
        return {"path": path, "line": 1, "column": None, "end_line": None, "end_column": None}

    found = Uses((operator("d::f"),), (use("d::f", "call", 1, "f()", "why"),))
    call = {"op": "d::f", "kind": "call", "checked": False, "reason": "why", "source": "f()"}
    assert json.loads(render_json(found)) == {
        "version": 1,
        "operators": [{"op": "d::f", "schema": "d::f() -> ()", "location": place("o.cpp")}],
        "uses": [call | {"location": place("u.py")}],
        "unknowns": [],
    }
