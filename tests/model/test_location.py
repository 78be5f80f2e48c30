"""Locations, and where the parts of a schema stand in source."""

import pytest

from bccheck.model.location import Edit, Location, Piece, argument_in, span_between, span_in

START = Location("a.cpp", 10)
# As in `m.def("f(int a, "`, and two lines below `"int bb) -> ()")`.
LITERALS = [Piece(0, 8, "f(int a, "), Piece(2, 4, "int bb) -> ()")]
FUNCTION = [Piece(1, 5, "scan", ""), Piece(1, 10, "x: int", "x")]


def span(location):
    return *location, location.column, location.end_line, location.end_column


def test_a_span_is_no_part_of_the_tuple_and_moves_with_it():
    spanned = START.spanning(3, 11, 5)
    assert (spanned, str(spanned)) == (START, "a.cpp:10")
    assert span(spanned.moved_to("b.cpp")) == ("b.cpp", 10, 3, 11, 5)
    assert span(spanned.spanning(0, 11, 5)) == ("a.cpp", 10, None, None, None)


@pytest.mark.parametrize(
    ("location", "start", "end"),
    [(START.spanning(3, 11, 5), (10, 3), (11, 5)), (START, (10, 1), (10, 1))],
)
def test_an_edit_without_a_span_inserts_before_its_line(location, start, end):
    edit = Edit(location, "x")
    assert (edit.start, edit.end) == (start, end)


@pytest.mark.parametrize(
    ("schema", "name", "found"),
    [
        ("f(int ab, int a, int b) -> ()", "a", "int a"),
        ("f(int a,  int b = 1 ) -> ()", "b", "int b = 1"),
        ("f(int x=a, int a=b=c) -> ()", "a", "int a=b=c"),
        ("f(Tensor(a!) x, *, Tensor(b!)[]a) -> ()", "a", "Tensor(b!)[]a"),
        ("f(int[2] a=[1, 2], int b) -> ()", "a", "int[2] a=[1, 2]"),
        ("f(int[2] a=[1, 2], int b) -> ()", "b", "int b"),
        ("f(Dict(str, int) a, int b) -> ()", "a", "Dict(str, int) a"),
        ("f(Tensor{x, y} a, int b) -> ()", "a", "Tensor{x, y} a"),
        ("f(Tensor{x, y} a, int b) -> ()", "b", "int b"),
        ("f(str s='x, int a)', int a) -> ()", "a", "int a"),
        (r"f(str s=\",\", int a) -> ()", "s", r"str s=\",\""),
        ("f(\\n\\tint a\\\n, int b) -> ()", "a", "int a"),
        ("f() -> (Tensor a, Tensor b)", "a", "Tensor a"),
        ("f(Tensor x) -> Tensor y", "y", None),
        ("f(Tensor x) -> (Tensor)", "Tensor", None),
        ("a(int b) -> ()", "a", None),
        ("f(int a) -> ()", "", None),
    ],
)
def test_an_argument_is_found_with_its_type_and_default(schema, name, found):
    offsets = argument_in(schema, name)
    assert (offsets and schema[slice(*offsets)]) == found


@pytest.mark.parametrize(
    ("pieces", "argument", "place"),
    [
        (LITERALS, "", (10, 8, 12, 17)),
        (LITERALS, "a", (10, 10, 10, 15)),
        (LITERALS, "bb", (12, 4, 12, 10)),
        ([Piece(0, 3, "f(int "), Piece(1, 2, "a"), Piece(2, 2, ")")], "a", (10, 5, 11, 3)),
        ([Piece(0, 9, "f(\n  int a,\n  int b\n)")], "a", (11, 3, 11, 8)),
        ([Piece(0, 9, "f(\n  int a,\n  int b\n)")], "b", (12, 3, 12, 8)),
        ([Piece(0, 9, "\nf(int a)")], "a", (11, 3, 11, 8)),
        (FUNCTION, "", (11, 5, 11, 9)),
        (FUNCTION, "x", (11, 10, 11, 16)),
    ],
)
def test_the_span_of_an_argument_or_of_the_schema(pieces, argument, place):
    assert span(span_in(pieces, START, argument)) == ("a.cpp", *place)


@pytest.mark.parametrize(
    ("pieces", "argument"),
    [
        ([], ""),
        (LITERALS, "absent"),
        ([Piece(1, 4, "f(int a)")], ""),
        ([Piece(0, 4, "x: f(int a)", "x")], "a"),
    ],
)
def test_what_is_not_found_there_keeps_the_declarations_line(pieces, argument):
    assert span_in(pieces, START, argument) is START


def test_a_span_has_at_least_one_character():
    assert span(span_between(LITERALS, START, 9, 0)) == ("a.cpp", 12, 4, 12, 5)
