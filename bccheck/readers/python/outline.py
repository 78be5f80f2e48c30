"""Which parts of a module can register or use an operator, so that the rest need not be followed.

The test is by words, and errs on the side of following. A statement counts if it has a word of
PyTorch's, the name of a helper, or a name that this module binds in a statement which counts.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate

from bccheck.common.matching import spans_any
from bccheck.model.facts import Exports
from bccheck.readers.markers import (
    DECLARING_CALLS,
    KERNEL_WORDS,
    OPERATOR_MENTIONS,
    REGISTERING_CALLS,
    python_code,
)
from bccheck.readers.python.syntax import DEFINITIONS, Placed, last_line, statements_in

MUTATORS = ("append", "extend", "insert", "update", "add", "pop", "remove", "setdefault")
_WORD = re.compile(r"\w+")
_ASKS_FOR_AN_OPERATOR = re.compile(r"hasattr\(\s*[\w.]*(?:ops|aten)\b")
_TORCHS_VERSION = re.compile(r"torch\.__version__")
_LONGEST_GUARD = 12
_MOST_SEARCHES = 100

_Binding = tuple[str, int, int]
"""A name, with the first and the last line of the statement that binds it."""


class Outline:
    def __init__(self, tree: ast.Module, text: str, exports: Exports) -> None:
        self.exports = exports
        """The project's helpers and aliases that the module names."""
        self.rebound: set[str] = set()
        """The names under `global` or `nonlocal`, which any call may change."""
        self.filled_later: set[str] = set()
        """The names of lists and dicts that some function adds to."""
        self.imported: set[str] = set()
        """Every part of every name that it imports, anywhere."""
        self._variables: list[_Binding] = []
        self._loops: list[ast.For] = []
        self._definitions: list[_Binding] = []
        self._decorated: list[_Binding] = []
        """Functions with the lines of their decorators, one of which may make an operator."""
        self._own_tables: set[str] = set()
        """The lists and dicts that the function at hand has made itself."""
        self._walk(tree.body, is_in_function=False)

        self._text = python_code(text)
        lengths = (len(line) + 1 for line in self._text.split("\n"))
        self._line_starts = list(accumulate(lengths, initial=0))
        declaring = self._lines_matching(*DECLARING_CALLS)
        seeds = declaring + self._lines_matching(*REGISTERING_CALLS)
        seeds += self.lines_naming(exports.helpers)
        self.looped_over = {
            each.id
            for loop in self._loops
            if _has_any(loop, declaring)
            for each in ast.walk(loop.iter)
            if isinstance(each, ast.Name)
        }
        """The names in the heads of the loops that declare."""
        self.registries = self.looped_over & self.filled_later
        """The lists and dicts that functions fill, and whose items a loop then declares."""
        seeds.sort()
        loops = (loop for loop in self._loops if _has_any(loop, seeds))
        self.kernel_tables = set(map(_table_registered_by, loops)) & self.filled_later
        """The dicts that functions fill, and whose values a loop registers for their keys."""
        seeds += self.lines_naming(self.registries | self.kernel_tables)
        self._registering = self._lines_reached(seeds, self._variables)
        bindings = self._variables + self._definitions
        self._leading_there = self._lines_reached(self._registering, bindings)
        operators = _bound_on(self._leading_there, self._decorated)
        seeds = self._lines_matching(*OPERATOR_MENTIONS)
        seeds += self.lines_naming({*exports.aliases, *operators})
        self._using = self._lines_reached(seeds, self._variables)
        short = [each for each in self._definitions if each[2] - each[1] < _LONGEST_GUARD]
        self.guards = _bound_on(
            self._lines_matching(_ASKS_FOR_AN_OPERATOR), self._variables + short
        )
        """The variables and functions that hold the answer of a `hasattr` on `torch.ops`."""
        self._versioning = self._lines_matching(_TORCHS_VERSION)
        self.versions = _bound_on(self._versioning, self._variables + short)
        """The variables and functions that are made from `torch.__version__`."""

    def asks_for_the_version(self, node: Placed) -> bool:
        return _has_any(node, self._versioning)

    def registers(self, node: Placed) -> bool:
        """Whether it names one of PyTorch's registering functions, or a helper."""
        return _has_any(node, self._registering)

    def may_register(self, node: Placed) -> bool:
        """Whether it does so itself, or names a function of this module that may."""
        return _has_any(node, self._leading_there)

    def may_use(self, node: Placed) -> bool:
        return _has_any(node, self._using)

    def _lines_matching(self, *patterns: re.Pattern[str]) -> list[int]:
        matches = (match for pattern in patterns for match in pattern.finditer(self._text))
        return sorted(self._line_at(match.start()) for match in matches)

    def lines_naming(self, names: Collection[str]) -> list[int]:
        if len(names) > _MOST_SEARCHES:
            words = (match for match in _WORD.finditer(self._text) if match[0] in names)
            return sorted({self._line_at(match.start()) for match in words})
        lines, text = set(), self._text
        for name in names:
            # To find a text is many times as fast as to cut each line into words.
            start = text.find(name) if name else -1
            while start >= 0:
                end = start + len(name)
                if not _WORD.search(text[start - 1 : start] + text[end : end + 1]):
                    lines.add(self._line_at(start))
                start = text.find(name, end)
        return sorted(lines)

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def _lines_reached(self, lines: list[int], bindings: list[_Binding]) -> list[int]:
        """These lines, and those that name what is bound on one of them, and so on."""
        reached: set[str] = set()
        while True:
            lines = sorted(set(lines))
            names = _bound_on(lines, bindings)
            if names <= reached:
                return lines
            lines += self.lines_naming(names - reached)
            reached |= names

    def _walk(self, body: Iterable[ast.AST], is_in_function: bool) -> None:
        waiting = list(body)[::-1]  # A chain of `elif`s nests too deeply for recursion.
        while waiting:
            node = waiting.pop()
            if isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
                self._note_assignment(node, is_in_function)
            elif isinstance(node, ast.Expr):
                method = getattr(node.value, "func", None)
                if is_in_function and isinstance(method, ast.Attribute) and method.attr in MUTATORS:
                    self._note_filled(getattr(method.value, "id", ""))
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                self._note(node)
                outer, self._own_tables = self._own_tables, set()
                self._walk(node.body, is_in_function=True)
                self._own_tables = outer
            elif isinstance(node, ast.If):
                waiting += reversed(node.body + node.orelse)
            elif not isinstance(node, ast.Return):
                self._note(node)
                waiting += reversed(statements_in(node))

    def _note(self, node: ast.AST) -> None:
        if isinstance(node, DEFINITIONS):
            # Every class has these, so their names say nothing of who calls this one.
            if not node.name.startswith("__"):
                self._definitions.append((node.name, node.lineno, last_line(node)))
            if node.decorator_list and node.name != "_":
                self._decorated.append((node.name, node.decorator_list[0].lineno, node.lineno))
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            self._note_import(node)
        elif isinstance(node, ast.For):
            self._loops.append(node)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            self.rebound.update(node.names)

    def _note_assignment(
        self, node: ast.Assign | ast.AnnAssign | ast.AugAssign, is_in_function: bool
    ) -> None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        span = node.lineno, last_line(node)
        for target in _single_targets(targets):
            if isinstance(target, ast.Name):
                # A local variable is of no use outside its function, which counts already.
                if not is_in_function or target.id in self.rebound:
                    self._variables.append((target.id, *span))
                if isinstance(node.value, (ast.List, ast.Dict)):
                    self._own_tables.add(target.id)
            elif isinstance(target, ast.Attribute):
                self._variables.append((target.attr, *span))
            elif is_in_function and isinstance(target, ast.Subscript):
                self._note_filled(getattr(target.value, "id", ""))

    def _note_filled(self, name: str) -> None:
        """A function's own table has nothing to do with one of that name elsewhere."""
        if name and (name not in self._own_tables or name in self.rebound):
            self.filled_later.add(name)

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        module = getattr(node, "module", None) or ""
        for alias in node.names:
            parts = f"{module}.{alias.name}".split(".")
            self.imported.update(parts)
            if alias.asname:
                first = node.lineno if alias.name == "ops" else alias.lineno
                self._variables.append((alias.asname, first, alias.lineno))
            elif module.startswith("torch.ops") or alias.name == "ops":
                self._variables.append((alias.name, node.lineno, node.lineno))


def _has_any(node: Placed, lines: list[int]) -> bool:
    return spans_any(lines, node.lineno, last_line(node))


def _bound_on(lines: list[int], bindings: list[_Binding]) -> set[str]:
    return {name for name, first, last in bindings if spans_any(lines, first, last)}


def _table_registered_by(loop: ast.For) -> str:
    """The `TABLE` in `for op, fn in TABLE.items(): lib.impl(op, fn)`, or an empty string."""
    match loop.target, loop.iter:
        case ast.Tuple([ast.Name(key), ast.Name(value)]), ast.Call(
            ast.Attribute(ast.Name(table), "items")
        ):
            registering = rf"\b(?:{'|'.join(KERNEL_WORDS)})\({key}(?:, |\)\(){value}[,)]"
            return table if re.search(registering, ast.unparse(loop)) else ""
    return ""


def _single_targets(targets: Iterable[ast.expr]) -> Iterator[ast.expr]:
    for target in targets:
        if isinstance(target, (ast.Tuple, ast.List)):
            yield from _single_targets(target.elts)
        else:
            yield target
