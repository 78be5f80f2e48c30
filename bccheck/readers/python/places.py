"""Where in a module an expression or a function stands, and so where a schema was written."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from bccheck.model.location import Location, Piece
from bccheck.readers.markers import COMMENT_OR_STRING
from bccheck.readers.python.outline import Outline
from bccheck.readers.python.syntax import FunctionNode, Placed, last_line, with_defaults

_DEFINED_NAME = re.compile(r"(?:async\s+)?(?:def\s+|(?=lambda))(\w+)")


@dataclass(eq=False)
class Module:
    path: str
    lines: list[str]
    outline: Outline
    star_imports: list[str] = field(default_factory=list)

    def span(self, first: Placed, last: Placed | None = None) -> Location:
        """From the start of one node to the end of another."""
        last = last or first
        end = self._column(last_line(last), last.end_col_offset or 0)
        start = self._column(first.lineno, first.col_offset)
        return Location(self.path, first.lineno).spanning(start, last_line(last), end)

    def span_of_name(self, function: FunctionNode) -> Location:
        start = self._column(function.lineno, function.col_offset) - 1
        name = _DEFINED_NAME.match(self.lines[function.lineno - 1], start)
        location = Location(self.path, function.lineno)
        if name is None:
            return location
        return location.spanning(name.start(1) + 1, location.line, name.end(1) + 1)

    def text_at(self, span: Location) -> str:
        *first, last = self.lines[span.line - 1 : span.end_line or span.line]
        return "\n".join([*first, last[: (span.end_column or 1) - 1]])[(span.column or 1) - 1 :]

    def _column(self, line: int, offset: int) -> int:
        """`ast` counts columns in bytes."""
        text = self.lines[line - 1] if line <= len(self.lines) else ""
        if text.isascii():
            return offset + 1
        return len(text.encode(errors="replace")[:offset].decode(errors="replace")) + 1


class Origin(NamedTuple):
    """An expression or a function of a module, such as the one that a schema was written in."""

    module: Module
    node: ast.stmt | ast.expr

    @property
    def location(self) -> Location:
        if isinstance(self.node, FunctionNode):
            return self.module.span_of_name(self.node)
        return self.module.span(self.node)

    def pieces(self) -> tuple[Piece, ...]:
        """A function's name and parameters, or the insides of an expression's string literals."""
        module, node, first = self.module, self.node, self.node.lineno
        if isinstance(node, FunctionNode):
            spans = {"": self.location} | {
                each.arg: module.span(each, default) for each, default in with_defaults(node)
            }
            placed = ((name, span) for name, span in spans.items() if span.column)
            return tuple(
                Piece(s.line - first, s.column or 0, module.text_at(s), n) for n, s in placed
            )
        span = self.location
        source = " " * ((span.column or 1) - 1) + module.text_at(span)
        pieces = []
        for literal in COMMENT_OR_STRING.finditer(source):
            quotes = 3 if literal[0][:3] in ('"""', "'''") else 1
            start = literal.start() + quotes
            if literal[0][0] != "#":
                line, column = source.count("\n", 0, start), start - source.rfind("\n", 0, start)
                pieces.append(Piece(line, column, literal[0][quotes:-quotes]))
        return tuple(pieces)


class Text(str):
    """A string that remembers where its argument list was written."""

    origin: Origin | None = None


def text_from(value: str, origin: Origin | None) -> str:
    if origin is None or "(" not in value:
        return value
    text = Text(value)
    text.origin = origin
    return text


def origin_of(*values: object) -> Origin | None:
    return next((value.origin for value in values if isinstance(value, Text)), None)
