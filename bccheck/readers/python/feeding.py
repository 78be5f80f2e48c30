"""What each statement of a module sets and reads, for `readers/feeding.py` to trace.

The evaluator follows a helper's calls by itself. Here a call counts only if its function stores
something in a table, and a statement is kept only if it spells out a string or a definition.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from bccheck.common.matching import spans_any
from bccheck.model.facts import Declaration, Export, Unknown
from bccheck.model.location import Location
from bccheck.readers.feeding import ARGUMENTS, RESULT, Feeders, Statement, is_computed, trace
from bccheck.readers.python.modules import parsed
from bccheck.readers.python.outline import MUTATORS
from bccheck.readers.python.syntax import (
    DEFINITIONS,
    FunctionNode,
    bound_names,
    last_line,
    own_statements,
    parameter_names,
    statements_in,
)
from bccheck.readers.python.values import Ref, Scope

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_NAMED = re.compile(r"(?:'(?:\w+::)?|\bdef )(\w+)['(.]")
_CHANGED = re.compile(rf"\b(\w+)(?:\[|\.(?:{'|'.join(MUTATORS)})\(| ?[+|]?=(?!=)|: \S+ = )")
_LOCAL = "@"
"""Joins a local name and the line of its function."""


class Tracer:
    def __init__(self, evaluator: Evaluator, scope: Scope, known: Iterable[Declaration]) -> None:
        self._evaluator = evaluator
        self._scope = scope
        self._known = known

    @cached_property
    def _own(self) -> _Module:
        return _Module(self._scope)

    def feeders(self, unknowns: Iterable[Unknown], imported: Collection[str] = ()) -> Feeders:
        computed = list(filter(is_computed, unknowns))
        if not computed and not imported:
            return Feeders()
        own = self._own
        own.open_around(sorted(each.location.line for each in computed))
        for key in imported:
            own.open_for(key)
        # A file that only feeds others leaves the modules that it imports to their own readings.
        scopes = (each for each in self._evaluator.owners if computed and isinstance(each, Scope))
        unread = [each for each in scopes if each.parent is None and each is not self._scope]
        others: list[_Module] = []

        def further(key: str) -> Iterator[Statement]:
            if _LOCAL in key:
                return
            yield from own.open_for(key)
            name, found = key.partition("(")[0], []
            if name in own.imported_names:
                yield from self._members_of(key)
                for scope in [each for each in unread if name in each.names]:
                    unread.remove(scope)
                    others.append(_Module(scope))
                    found += others[-1].statements
            # Attributes of one name in two modules have seldom to do with each other.
            for module in others if key[0] != "." else ():
                found += module.open_for(key)
            for each in found:
                yield each._replace(sets=[key for key in each.sets if key[0] != "."])

        found = trace(list(own.statements), computed, imported, further)
        # A table may be known in part. What names an operator that was read is compared as that.
        names = {each.name.name for each in self._known}
        unread_ones = (e for e in found.statements if names.isdisjoint(_NAMED.findall(e.source)))
        return found._replace(statements=tuple(unread_ones))

    def tables(self) -> frozenset[Export]:
        """Other modules may add rows to a table that a loop declares, even if it looks whole."""
        nowhere = Location(self._evaluator.path, 0)
        names = sorted(self._scope.module.outline.looped_over.intersection(self._scope.names))
        return self.feeders(Unknown(nowhere, "", source=f"{{{name}}}") for name in names).exports

    def _members_of(self, name: str) -> list[Statement]:
        """Code that has a whole module may take any of its functions, as `getmembers` does."""
        value = self._scope.names.get(name)
        scope = self._evaluator.modules.scope_of(value) if isinstance(value, Ref) else None
        statements = _Module(scope).statements if scope else []
        return [each._replace(sets=[name]) for each in statements if each.offers]


class _Place(NamedTuple):
    keys: Mapping[str, str]
    """For the names that are local or renamed, what stands for them in the trace."""
    function: str = ""
    callers: tuple[str, ...] = ()
    """The arguments of the functions around it."""
    of_class: str = ""
    """Set directly in the body of a class."""
    is_enumeration: bool = False


class _Module:
    """Most functions have nothing to do with a declaration, so a body is opened only on demand."""

    def __init__(self, scope: Scope) -> None:
        self._path, self._lines = scope.module.path, scope.module.lines
        self._renamed: dict[str, str] = {}
        self.imported_names: set[str] = set()
        """With the attributes that it takes from imported modules."""
        self._closed: dict[FunctionNode, tuple[set[str], _Place]] = {}
        """For each function that is not yet opened, what its text may set."""
        tree = parsed("\n".join(self._lines))
        self._note_imports(tree)
        self.statements = list(self._block(tree.body, _Place(self._renamed)))

    def open_around(self, lines: list[int]) -> None:
        self._open([f for f in self._closed if spans_any(lines, f.lineno, last_line(f))])

    def open_for(self, key: str) -> list[Statement]:
        """The further statements that may set it."""
        name, parenthesis, rest = key.lstrip(".").partition("(")
        spellings = [name, *(new for new, old in self._renamed.items() if old == name)]
        keys = {each + parenthesis + rest for each in spellings}
        return self._open([node for node, (its, _) in self._closed.items() if its & keys])

    def _open(self, functions: list[FunctionNode]) -> list[Statement]:
        found = [each for node in functions for each in self._body(node, self._closed.pop(node)[1])]
        self.statements += found
        return found

    def _note_imports(self, owner: ast.Module | FunctionNode) -> None:
        imports = (e for e in own_statements(owner) if isinstance(e, (ast.Import, ast.ImportFrom)))
        for alias in (alias for each in imports for alias in each.names):
            self.imported_names.add(alias.name)
            if alias.asname:
                self._renamed[alias.asname] = alias.name

    def _body(self, node: FunctionNode, place: _Place) -> Iterator[Statement]:
        self._note_imports(node)
        local = {name: f"{name}{_LOCAL}{node.lineno}" for name in _local_names(node)}
        return self._block(node.body, place._replace(keys={**self._renamed, **place.keys, **local}))

    def _block(self, body: Sequence[ast.AST], place: _Place) -> Iterator[Statement]:
        waiting = list(body)
        while waiting:
            node = waiting.pop()
            if isinstance(node, DEFINITIONS):
                yield from self._definition(node, place)
                continue
            inner = statements_in(node)
            waiting += inner
            if isinstance(node, ast.stmt):
                left_out = {*inner, getattr(node, "annotation", None)}
                parts = [each for each in ast.iter_child_nodes(node) if each not in left_out]
                found = self._statement(node, parts, place)
                if isinstance(node, ast.For):  # Its tests choose among the items.
                    tests: list[ast.AST] = [each.test for each in inner if isinstance(each, ast.If)]
                    found = found._replace(reads=self._statement(node, parts + tests, place).reads)
                yield found

    def _key(self, node: ast.AST, place: _Place) -> str:
        """An attribute goes by its name, whatever has it. A dot marks one that is no module's."""
        if isinstance(node, ast.Name):
            return place.keys.get(node.id, node.id)
        if isinstance(node, ast.Subscript):
            return self._key(node.value, place)
        if not isinstance(node, ast.Attribute):
            return "?"
        owner = self._key(node.value, place)
        if owner in self.imported_names and owner[:1].islower():
            self.imported_names.add(node.attr)
            return node.attr
        return f".{node.attr}"

    def _statement(self, node: ast.stmt, parts: list[ast.AST], place: _Place) -> Statement:
        """`parts` are the statement without its blocks."""
        sets: set[str] = set()
        reads: set[str] = set()
        stored: set[str] = set()
        passed_over: set[ast.AST] = set()
        has_string = False
        for each in (inner for part in parts for inner in ast.walk(part)):
            match each:
                case ast.Constant(str()):
                    has_string = True
                case ast.Call(ast.Attribute(base, "__subclasses__")):
                    reads.add(self._key(base, place) + ARGUMENTS)
                case ast.Call(ast.Attribute(table, method)) if method in MUTATORS:
                    stored.add(self._key(table, place))
                case ast.Subscript(table, ctx=ast.Store()):
                    stored.add(self._key(table, place))
                case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                    sets.add(self._key(each, place))
                case ast.Name() | ast.Attribute() if each not in passed_over:
                    reads.add(self._key(each, place))
                case ast.Yield() | ast.YieldFrom():
                    sets.add(place.function + RESULT)
            if isinstance(each, ast.Attribute) and self._key(each, place)[0] != ".":
                passed_over.add(each.value)  # Only that attribute is taken from the module.
            if isinstance(each, ast.Call):
                passed_over.add(each.func)
                sets.add(self._key(each.func, place) + ARGUMENTS)
                reads.add(self._key(each.func, place) + RESULT)
        if isinstance(node, ast.Return):
            sets.add(place.function + RESULT)
        if any(_LOCAL not in table for table in stored):
            reads.update(place.callers)
        names = sorted(key for key in sets if key.isidentifier())
        is_member = bool(place.of_class and names)
        if is_member:
            sets = sets.difference(names) | {place.of_class, *(f".{name}" for name in names)}
        is_table = _is_table(getattr(node, "value", None))
        offers = names[0] if names and is_table and not place.function and not is_member else ""
        last = max((getattr(part, "end_lineno", 0) for part in parts), default=0)
        source = partial(_first_line, node) if has_string or is_member else None
        extended = stored | sets if isinstance(node, ast.AugAssign) else stored
        part_of = min((key for key in extended if _LOCAL in key), default="")
        if is_member and not place.is_enumeration:
            part_of = f"{self._path} {place.of_class}"
        return Statement(self._at(node), last, sets | stored, reads, source, offers, part_of)

    def _definition(self, node: FunctionNode | ast.ClassDef, place: _Place) -> Iterator[Statement]:
        key = f".{node.name}" if place.of_class else place.keys.get(node.name, node.name)
        # To derive from a class or to be decorated is to be passed to it, as in a call.
        takers = [*node.decorator_list, *getattr(node, "bases", ())]
        sets = {self._key(getattr(each, "func", each), place) + ARGUMENTS for each in takers}
        sets.update([key, place.of_class] if place.of_class else [key])
        offers = key + ARGUMENTS if key.isidentifier() else ""
        source = partial(_first_line, node)
        members = [key] if isinstance(node, ast.ClassDef) else []
        yield Statement(self._at(node), node.lineno, sets, members, source, offers)
        if isinstance(node, ast.ClassDef):
            is_enumeration = any(ast.unparse(base).endswith("Enum") for base in node.bases)
            inner = place._replace(of_class=key, is_enumeration=is_enumeration)
            yield from self._block(node.body, inner)
            return
        is_constructor = place.of_class and node.name.startswith("__")
        callers = (*place.callers, (place.of_class if is_constructor else key) + ARGUMENTS)
        inner = _Place(place.keys, key, callers)
        if place.function:
            yield from self._body(node, inner)
        else:
            text = " ".join(self._lines[node.lineno - 1 : last_line(node)])
            passed = (word + ARGUMENTS for word in set(re.findall(r"\w+", text)))
            self._closed[node] = {node.name + RESULT, *_CHANGED.findall(text), *passed}, inner

    def _at(self, node: ast.stmt) -> Location:
        return Location(self._path, node.lineno)


def _is_table(value: ast.AST | None) -> bool:
    if isinstance(value, ast.Call):
        return ast.unparse(value.func).lower().endswith(("list", "dict", "set"))
    return isinstance(value, (ast.List, ast.Dict, ast.Set))


def _local_names(function: FunctionNode) -> set[str]:
    names, shared = set(parameter_names(function)), set()
    for node in own_statements(function):
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            shared.update(node.names)
        elif isinstance(node, DEFINITIONS):
            names.add(node.name)
    return names.union(each.id for each in bound_names(function)) - shared


def _first_line(node: ast.stmt) -> str:
    """A statement without its blocks, and with its decorators."""
    lines = ast.unparse(node).split("\n")
    return " ".join(lines[: 1 + len(getattr(node, "decorator_list", ()))])
