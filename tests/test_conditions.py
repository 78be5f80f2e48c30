import pytest

from bccheck.model.conditions import all_of, any_of, describe, implies, negated


@pytest.mark.parametrize(
    ("premise", "conclusion", "holds"),
    [
        (True, "A", False),
        ("A", True, True),
        ("A", any_of("AB"), True),
        (any_of("AB"), "A", False),
        (all_of("AB"), "B", True),
        (True, any_of(["A", all_of([negated("A"), "B"]), negated(any_of("AB"))]), True),
        (True, any_of(["A", all_of([negated("A"), "B"])]), False),
    ],
)
def test_implication(premise, conclusion, holds):
    assert implies(premise, conclusion) is holds


def test_what_is_decided_is_simplified_away():
    assert all_of([True, "A", negated(negated("A"))]) == "A"
    assert all_of(["A", negated("A")]) is all_of(["A", False]) is False
    assert describe(all_of([negated("A"), any_of("BC")])) == "not A and (B or C)"
