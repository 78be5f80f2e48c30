"""Globs, and grouping, cancelling and lining up."""

import pytest

from bccheck.common.matching import group, left_over, matches, spans_any, without


@pytest.mark.parametrize(
    ("pattern", "name", "is_match"),
    [
        ("a::f", "a::f", True),
        ("a::f", "a::f.out", False),
        ("a::f*", "a::f.out", True),
        ("A::*", "a::f", False),
        ("*[ab]", "x[ab]", True),
        ("*[ab]", "xa", False),
        ("*?", "x?", True),
        ("*?", "xy", False),
    ],
)
def test_only_a_star_is_special_in_a_glob(pattern, name, is_match):
    assert matches(pattern, name) is is_match


def test_groups_keep_their_order():
    assert list(group(["cc", "a", "bb"], len).items()) == [(2, ["cc", "bb"]), (1, ["a"])]


def test_each_other_item_cancels_the_first_with_its_key():
    assert without(["a", "B", "b", "b", "c"], ["A", "b", "A", "d"], str.lower) == ["b", "b", "c"]


@pytest.mark.parametrize(
    ("first", "last", "spans"),
    [(1, 2, False), (1, 3, True), (3, 4, True), (4, 6, False), (7, 7, True), (8, 9, False)],
)
def test_both_ends_of_a_span_count(first, last, spans):
    assert spans_any([3, 7], first, last) is spans


@pytest.mark.parametrize(
    ("longer", "shorter", "left"),
    [
        ("a b c", "a c", "b"),
        ("a b c", "b", "a c"),
        ("a b c d", "a x d", "c"),
        ("a b c", "_a _c", "b"),
        ("_a b _c", "a c", "b"),
        ("a X b Xb", "a b", "X Xb"),
        ("a Xb b", "a b", "Xb"),
        ("a b c", "c a", "b"),
        ("a b c d", "x y a", "b"),
        ("a a b", "a b", "a"),
        ("a b", "a b", ""),
    ],
)
def test_the_names_that_have_no_partner(longer, shorter, left):
    assert left_over(longer.split(), shorter.split()) == left.split()
