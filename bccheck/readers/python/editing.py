"""Edits of Python's functions and calls. Where the text is not as expected, there is no edit."""

from __future__ import annotations

import ast
import keyword
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from bccheck.model.location import Edit, Location
from bccheck.readers.editing import Source, Span
from bccheck.readers.markers import python_code
from bccheck.readers.python.syntax import (
    FunctionNode,
    Placed,
    last_line,
    own_statements,
    parameter_names,
    positional_parameters,
    with_defaults,
)
from bccheck.readers.python.visible_calls import dotted_name

# The fields by which an import, a handler, a pattern or a definition binds a name.
_BINDING = ("name", "asname", "rest")


class NoEdit(Exception):
    """The code has a form that cannot be edited with certainty."""


class PythonSource(Source):
    @cached_property
    def _part_starts(self) -> list[int]:
        """The lines at which the module can be cut into parts that parse by themselves."""
        starts, is_decorated = [1], False
        for number, line in enumerate(python_code(self.text).split("\n"), 1):
            if line.startswith(("@", "def ", "class ", "async def ")):
                starts += [] if is_decorated or number == 1 else [number]
                is_decorated = line.startswith("@")
        return starts

    def _around(self, *lines: int) -> Iterator[ast.AST]:
        """The nodes of the parts that have these lines. A large module is slow to parse whole."""
        starts = self._part_starts
        for index in sorted({bisect_right(starts, line) for line in lines}):
            start = self.offset(starts[index - 1], 1)
            end = self.offset(starts[index], 1) if index < len(starts) else None
            try:
                part = ast.parse("\n" * (starts[index - 1] - 1) + self.text[start:end])
            except (SyntaxError, ValueError, RecursionError):
                raise NoEdit from None
            yield from ast.walk(part)

    def _near(self, name: str) -> Iterator[ast.AST]:
        """The nodes of the parts that have this word."""
        found = re.finditer(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})", self.text)
        return self._around(*(bisect_right(self._starts, each.start()) for each in found))

    def span_of(self, node: Placed) -> Span:
        """`ast` counts columns in bytes."""

        def offset(line: int, column: int) -> int:
            start = self.offset(line, 1)
            return start + len(self.text[start : start + column].encode()[:column].decode())

        end = offset(last_line(node), node.end_col_offset or 0)
        return offset(node.lineno, node.col_offset), end

    def renamed(self, node: Placed, old: str, new: str) -> Edit:
        start, _ = self.span_of(node)
        # Before Python 3.12, a place inside an f-string may be wrong.
        if not self.text.startswith(old, start) or keyword.iskeyword(new):
            raise NoEdit
        return self.edit(start, start + len(old), new)

    def call_at(self, location: Location) -> ast.Call:
        for node in self._around(location.line):
            if isinstance(node, ast.Call) and self.span_of(node) == self.span(location):
                return node
        raise NoEdit

    def is_fallback(self, call: ast.Call) -> bool:
        handlers = (e for e in self._around(call.lineno) if isinstance(e, ast.ExceptHandler))
        return any(each.lineno <= call.lineno <= (each.end_lineno or 0) for each in handlers)

    def bindings_of(self, name: str) -> int:
        """How often a variable or an attribute of this name is given a value, imports aside."""
        count = 0
        for node in self._near(name):
            match node:
                case ast.Name(bound, ast.Store()) | ast.Attribute(_, bound, ast.Store()):
                    count += bound == name
                case ast.FunctionDef(bound) | ast.arg(bound):
                    count += bound == name
                case ast.Assign([ast.Name(bound)], ast.IfExp() | ast.BoolOp()):
                    count += bound == name  # It has two values.
        return count

    def takers_of(self, function: str) -> int:
        """How often something is done with a function: it is decorated, passed on or called."""
        count = 0
        for node in self._near(function):
            match node:
                case ast.FunctionDef(name, decorator_list=decorators) if name == function:
                    count += len(decorators)
                case ast.Name(name) | ast.alias(name, str()) if name == function:
                    count += 1
                case ast.Attribute(owner, name) if name == function:
                    count += "ops" not in dotted_name(owner)
        return count

    def function_at(self, location: Location) -> EditedFunction:
        for node in self._around(location.line):
            if isinstance(node, FunctionNode) and node.lineno == location.line:
                return EditedFunction(self, node)
        raise NoEdit


class EditedFunction:
    def __init__(self, source: PythonSource, node: FunctionNode) -> None:
        self._source = source
        self._node = node
        self._positional = positional_parameters(node)
        self._defaults = dict(with_defaults(node))
        self._by_name = {each.arg: each for each in self._defaults}
        self._body = [each for statement in node.body for each in ast.walk(statement)]

    def _extent(self, parameter: ast.arg) -> Span:
        start, end = self._source.span_of(parameter)
        if (default := self._defaults.get(parameter)) is None:
            return start, end
        first, last = self._source.span_of(default)
        brackets = self._source.text.count("(", end, first)  # `ast` leaves out those around it.
        closing = re.compile(rf"(?:\s*\)){{{brackets}}}").match(self._source.text, last)
        if closing is None:  # A comment stands before a bracket.
            raise NoEdit
        return start, closing.end()

    def _require_unused(self, name: str) -> None:
        names = (getattr(each, field, None) for each in self._body for field in ("id", *_BINDING))
        parameters = (each.arg for each in self._body if isinstance(each, ast.arg))
        if name in (*names, *parameters, *parameter_names(self._node)):
            raise NoEdit

    def with_name(self, old: str, new: str) -> list[Edit]:
        """Renames a parameter, and each mention of it."""
        self._require_unused(new)
        for node in self._body:
            bound = [getattr(node, field, None) for field in _BINDING]
            is_inner = isinstance(node, ast.ClassDef) or (
                isinstance(node, ast.arg) and node.arg == old
            )
            is_declared = isinstance(node, ast.Global | ast.Nonlocal) and old in node.names
            sees_names = isinstance(node, ast.Name) and node.id in ("locals", "vars", "eval")
            if old in bound or is_inner or is_declared or sees_names:
                raise NoEdit
        mentions = [each for each in self._body if isinstance(each, ast.Name) and each.id == old]
        placed: list[Placed] = [self._by_name[old], *mentions]
        return [self._source.renamed(each, old, new) for each in placed]

    def with_default(self, name: str, code: str) -> Edit:
        parameter = self._by_name[name]
        start, end = self._source.span_of(parameter)[1], self._extent(parameter)[1]
        return self._source.edit(start, end, f" = {code}" if parameter.annotation else f"={code}")

    def parameter(self, name: str, annotation: str, default: str | None) -> str:
        """A new parameter, which has an annotation if the others do."""
        if name in parameter_names(self._node) or keyword.iskeyword(name):
            raise NoEdit
        if annotation and any(each.annotation for each in self._by_name.values()):
            return f"{name}: {annotation}" + (f" = {default}" if default else "")
        return f"{name}={default}" if default else name

    def with_parameters(self, before: Mapping[str, list[str]], named: Sequence[str]) -> list[Edit]:
        """`before` has the new ones that go before each parameter, and under "" after the last."""
        written, source = self._node.args, self._source
        spans = list(map(self._extent, self._positional))
        places = {each.arg: index for index, each in enumerate(self._positional)}
        new = {places.get(name, len(spans)): list(texts) for name, texts in before.items()}
        rest = [each for each in (written.vararg, *written.kwonlyargs) if each]
        if named and not rest:
            new[len(spans)] = [*new.get(len(spans), ()), "*", *named]
        if new and not spans:
            raise NoEdit
        edits = [source.inserted(spans, index, texts) for index, texts in new.items()]
        if named and rest:
            edits.append(source.inserted(list(map(self._extent, rest)), len(rest), named))
        return edits

    def unpacking_more(self, name: str, count: int, new: Mapping[int, list[str]]) -> list[Edit]:
        """For each statement that unpacks the parameter into `count` parts."""
        edits = []
        for node in self._body:
            match node:
                case ast.Assign([ast.Tuple(parts) | ast.List(parts)], ast.Name(unpacked)):
                    if unpacked == name and len(parts) == count:
                        edits += self._longer(parts, new)
        return edits

    def returning_more(self, count: int, new: Mapping[int, list[str]]) -> list[Edit]:
        """For each `return` of `count` values."""
        edits = []
        for node in own_statements(self._node):
            if isinstance(node, ast.Return) and node.value:
                parts = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
                if len(parts) == count and not any(isinstance(p, ast.Starred) for p in parts):
                    edits += self._longer(parts, new)
        return edits

    def _longer(self, parts: Sequence[ast.expr], new: Mapping[int, list[str]]) -> list[Edit]:
        spans = list(map(self._source.span_of, parts))
        text = self._source.text
        if len(spans) > 1 and text.count("(", spans[-2][1], spans[-1][0]):
            raise NoEdit  # The last part has brackets of its own.
        return [self._source.inserted(spans, index, texts) for index, texts in new.items()]

    def mutating(self, name: str) -> Edit:
        """Adds a name to the `mutates_args` of its decorator."""
        given = (k for each in self._node.decorator_list for k in getattr(each, "keywords", ()))
        listed = next((each.value for each in given if each.arg == "mutates_args"), None)
        is_empty_dict = isinstance(listed, ast.Dict) and not listed.keys
        if not (listed and (is_empty_dict or isinstance(listed, ast.Tuple | ast.List | ast.Set))):
            raise NoEdit
        if spans := list(map(self._source.span_of, getattr(listed, "elts", ()))):
            return self._source.inserted(spans, len(spans), [f'"{name}"'])
        inside = self._source.span_of(listed)[0] + 1
        return self._source.edit(inside, inside, f'"{name}"' + "," * isinstance(listed, ast.Tuple))
