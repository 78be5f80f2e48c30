"""One side of a comparison: whose operators it has, and what it asks of its tree."""

from types import SimpleNamespace

import pytest

from bccheck.model.facts import Declaration, Owner, Role, Unknown, Use
from bccheck.model.location import Location
from bccheck.model.snapshot import Answer, Question, Snapshot, is_pytorchs, packet_of_fact

HERE = Location("a", 1)
USE = Use("d", "f", "", Role.CALLER, HERE)


def declared(name, **fields):
    return Declaration(f"{name}() -> ()", "a", 1, **fields)


def test_pytorchs_namespaces():
    names = ["aten", "_c10d_functional", "quantized", "quantized_mine", "acme", ""]
    assert [is_pytorchs(name) for name in names] == [True, True, True, False, False, False]


@pytest.mark.parametrize(
    ("fact", "namespace"),
    [
        (declared("d::f.x"), "d"),
        (declared("d::f", placeholder_namespace="d"), ""),
        (Unknown(HERE, "", "d::f.x"), "d"),
        (Unknown(HERE, "", "MY_NAME::f"), ""),
    ],
)
def test_a_namespace_that_is_not_known_stands_for_any(fact, namespace):
    assert packet_of_fact(fact) == (namespace, "f")


def test_a_side_owns_whole_namespaces_but_only_single_names_of_pytorchs():
    declarations = [declared("d::f"), declared("aten::g"), declared("MY_NAME::h")]
    unknowns = [Unknown(HERE, "", "e::f"), Unknown(HERE, "")]
    side = Snapshot("a", declarations, unknowns, libraries=[Owner("lib", HERE)])
    assert side.own_packets() == {("d", ""), ("e", ""), ("lib", ""), ("aten", "g"), ("", "h")}


def test_a_lone_file_answers_from_its_own_facts():
    side = Snapshot("a", [], uses=[USE], names=[USE, USE])
    assert side.with_uses(None) is side
    assert (side.converters(), side.text_of("a")) == ([USE, USE], "")


def test_a_tree_answers_for_its_side():
    question = Question({("d", "")})
    declaration, known, new = (Unknown(HERE, reason) for reason in "abc")
    tree = SimpleNamespace(
        uses=lambda asked: Answer([USE], [known, new]) if asked is question else None,
        names=lambda: [USE],
        own_packets=lambda: {("e", "")},
    )
    side = Snapshot("a", [], [declaration, known], tree=tree)
    answered = side._replace(
        uses=[USE], unknowns=[declaration, known, new], unsearched=[known, new]
    )
    assert side.with_uses(question) == answered
    assert (side.converters(), side.own_packets()) == ([USE], {("e", "")})


@pytest.mark.parametrize(
    ("file", "is_skipped"),
    [
        ("tests/a.py", True),
        ("top/tests/a.py", True),
        ("a.py", True),
        ("unittests/a.py", False),
        ("s/a.py", False),
    ],
)
def test_a_skipped_file_is_known_from_another_top(file, is_skipped):
    assert Snapshot("a", [], skipped_files=["b.py", "tests/a.py"]).has_skipped(file) is is_skipped
