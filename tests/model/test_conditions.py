"""Build conditions: how they are joined, what they imply and how they read."""

import pytest

from bccheck.model.conditions import all_of, any_of, describe, implies, negated


@pytest.fixture(autouse=True)
def nothing_remembered():
    implies.cache_clear()


@pytest.mark.parametrize(
    ("made", "condition"),
    [
        (negated(True), False),
        (negated("not"), ("not", "not")),
        (negated(negated("A")), "A"),
        (negated(all_of("AB")), ("not", ("and", "A", "B"))),
        (all_of([]), True),
        (any_of([]), False),
        (all_of([True, "A", "A"]), "A"),
        (any_of([False, "A"]), "A"),
        (all_of(["A", False]), False),
        (any_of(["A", True]), True),
        (all_of(["B", "A", negated("A")]), False),
        (any_of(["A", negated("A")]), True),
        (all_of(["C", all_of("ABC")]), ("and", "C", "A", "B")),
        (any_of([any_of("AB"), all_of("AC")]), ("or", "A", "B", ("and", "A", "C"))),
    ],
)
def test_what_is_decided_is_simplified_away(made, condition):
    assert made == condition


@pytest.mark.parametrize(
    ("premise", "conclusion", "holds"),
    [
        (True, "A", False),
        (True, False, False),
        (False, "A", True),
        ("A", True, True),
        ("A", any_of("AB"), True),
        (any_of("AB"), "A", False),
        (all_of("AB"), "B", True),
        (negated(any_of("AB")), negated("B"), True),
        (negated(all_of("AB")), negated("B"), False),
        (True, any_of(["A", all_of([negated("A"), "B"]), negated(any_of("AB"))]), True),
        (True, any_of(["A", all_of([negated("A"), "B"])]), False),
        ("V >= 12", "V >= 11", True),
        ("V >= 11", "V >= 12", False),
        ("V >= 10", "V >= 9", True),
        ("V >= 9", "V >= 10", False),
        ("V >= 12", "W >= 11", False),
        ("V >= 12", "V", False),
        ("V >= 12", "W", False),
    ],
)
def test_implication(premise, conclusion, holds):
    assert implies(premise, conclusion) is holds


def test_past_twelve_tests_only_the_obvious_is_implied():
    assert implies(all_of("ABCDEFGHIJKL"), "A") is True
    many = all_of("ABCDEFGHIJKLM")
    assert implies(many, "A") is False
    assert implies(many, many) is implies(many, True) is implies(False, many) is True


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        (True, "True"),
        (all_of([negated("A"), any_of("BC")]), "not A and (B or C)"),
        (negated(all_of(["A", "not_b"])), "not (A and not_b)"),
    ],
)
def test_only_and_and_or_get_brackets(condition, text):
    assert describe(condition) == text
