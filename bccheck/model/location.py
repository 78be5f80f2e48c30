"""A place in an input, and where in its source each part of a schema stands."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class _Line(NamedTuple):
    path: str
    line: int


class Location(_Line):
    """A file as the user would name it, a line, and if it is known the span that starts there.

    Lines and columns count characters from 1, and the end is exclusive. As a tuple it is the path
    and the line alone, which programs may unpack and compare.
    """

    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"

    def spanning(
        self, column: int | None, end_line: int | None, end_column: int | None
    ) -> "Location":
        spanned = Location(self.path, self.line)
        if column:
            spanned.column, spanned.end_line, spanned.end_column = column, end_line, end_column
        return spanned

    def moved_to(self, path: str) -> "Location":
        return Location(path, self.line).spanning(self.column, self.end_line, self.end_column)


class Edit(NamedTuple):
    """New text for a span. An empty span is an insertion."""

    location: Location
    text: str

    @property
    def start(self) -> tuple[int, int]:
        return self.location.line, self.location.column or 1

    @property
    def end(self) -> tuple[int, int]:
        return self.location.end_line or self.location.line, self.location.end_column or 1


class Piece(NamedTuple):
    """A stretch of source that a schema is made of, such as the inside of one string literal."""

    line: int
    """Counted from the declaration's own line, which is 0."""
    column: int
    text: str
    parameter: str | None = None
    """In a function that the schema is inferred from, the parameter that it is, or "" its name."""


# A quoted default, whose quotes the source may have escaped; an escape; words; or a character.
_TOKEN = re.compile(r"""\w(?:[\w ?=.]*[\w?])?|(\\?["'])(?:(?!\1)[^\n])*\1|\\[\s\S]|\S""")
_ESCAPED_BLANKS = ("\\n", "\\t", "\\\n")
_LAST_WORD = re.compile(r"[\s)\]?!}](\w+)\s*$")


def span_in(pieces: Sequence[Piece], start: Location, argument: str) -> Location:
    """Where an argument stands, with its type and default, or with no name the whole schema."""
    for piece in pieces:
        if piece.parameter == argument:
            return span_between([piece], start, 0, len(piece.text))
    text = "".join(piece.text for piece in pieces if piece.parameter is None)
    if not argument and text and pieces[0].line == 0:
        return span_between(pieces, start, 0, len(text))
    found = argument_in(text, argument)
    return span_between(pieces, start, *found) if found else start


def argument_in(schema: str, name: str) -> tuple[int, int] | None:
    """The offsets of the argument or the return of this name."""
    for start, end in _items(schema) if name and name in schema else ():
        declared = schema[start:end].partition("=")[0]
        if name in declared and (word := _LAST_WORD.search(declared)) and word[1] == name:
            return start, end
    return None


def _items(schema: str) -> Iterator[tuple[int, int]]:
    depth, start, end = 0, None, 0
    for token in _TOKEN.finditer(schema):
        if token[0] in (",", ")") and depth == 1:
            if start is not None:
                yield start, end
            start = None
        elif depth and token[0] not in _ESCAPED_BLANKS:
            start, end = token.start() if start is None else start, token.end()
        if token[0] in ("(", "[", "{"):
            depth += 1
        elif token[0] in (")", "]", "}"):
            depth -= 1


def span_between(pieces: Sequence[Piece], start: Location, first: int, end: int) -> Location:
    """The source between two offsets into the pieces' text."""
    line, column = _position(pieces, first)
    end_line, last_column = _position(pieces, max(first, end - 1))
    place = Location(start.path, start.line + line)
    return place.spanning(column, start.line + end_line, last_column + 1)


def _position(pieces: Sequence[Piece], offset: int) -> tuple[int, int]:
    piece = pieces[-1]
    for each in pieces[:-1]:
        if offset < len(each.text):
            piece = each
            break
        offset -= len(each.text)
    if breaks := piece.text.count("\n", 0, offset):
        return piece.line + breaks, offset - piece.text.rfind("\n", 0, offset)
    return piece.line, piece.column + offset
