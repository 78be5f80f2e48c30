"""Lists, sets and dicts that are changed in place. The name of each is bound to a changed copy."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from bccheck.readers.python import constants
from bccheck.readers.python.outline import MUTATORS
from bccheck.readers.python.values import Arguments, Opaque, Scope, derived, is_constant

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

CHANGING_METHODS = frozenset({*MUTATORS, "clear", "discard", "popitem", "reverse", "sort"})


class Tables:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._evaluate = evaluator.expressions.evaluate

    def call_method(self, table: Any, node: ast.Call, arguments: Arguments, scope: Scope) -> None:
        assert isinstance(node.func, ast.Attribute)
        changed = self._changed(table, node.func.attr, arguments, node)
        self._replace(node.func.value, changed, scope)
        self._note_stored(node.func.value, arguments.values, scope)

    def _changed(self, table: Any, method: str, arguments: Arguments, node: ast.Call) -> Any:
        expressions, added = self._evaluator.expressions, arguments.get(0)
        match table, method:
            case _, "clear":
                return type(table)()
            case dict(), "setdefault" if is_constant(added):
                return table | {added: table.get(added, arguments.get(1))}
            case dict(), "update" if isinstance(added, dict):
                return table | added | arguments.keywords
            case tuple(), "append" | "add":
                # Only the new item is measured, or filling a table would take quadratic steps.
                return constants.operate(ast.Add, table, expressions.bounded((added,)))
            case tuple(), "extend":
                return expressions.operate(node, ast.Add, table, added)
            case tuple(), "reverse":
                return table[::-1]
            case tuple(), "sort" if not arguments.values and all(type(e) is str for e in table):
                return tuple(sorted(table))
        return derived(node, table, *arguments.values)

    def set_item(self, target: ast.Subscript, value: Any, scope: Scope) -> None:
        owner = target.value
        table, key = self._evaluate(owner, scope), self._evaluate(target.slice, scope)
        if getattr(owner, "id", "") in scope.module.outline.kernel_tables:
            with self._evaluator.recorder.at(target, scope, Arguments((key, value), {})):
                self._evaluator.recorder.kernel(key, "", value)
        elif isinstance(table, dict):
            key = key if is_constant(key) else Opaque(target.slice)
            self._replace(owner, table | {key: value}, scope)
        elif isinstance(table, tuple):
            self._replace(owner, derived(target, table, value), scope)
        self._note_stored(owner, (value,), scope)

    def delete_item(self, target: ast.Subscript, scope: Scope) -> None:
        table, key = self._evaluate(target.value, scope), self._evaluate(target.slice, scope)
        if isinstance(table, dict) and is_constant(key):
            self._replace(target.value, {k: v for k, v in table.items() if k != key}, scope)
        elif isinstance(table, (tuple, dict)):
            self._replace(target.value, derived(target, table), scope)

    def _replace(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name) and (holder := scope.holder_of(target.id)):
            _change_aliases(holder.names[target.id], value, target, scope)
            holder.names[target.id] = value
        elif isinstance(target, ast.Attribute):
            owner = self._evaluator.expressions.reference(target.value, scope)
            if hasattr(owner, "attributes"):
                owner.attributes[target.attr] = value

    def _note_stored(self, table: ast.expr, values: tuple[Any, ...], scope: Scope) -> None:
        """A function that is put in a registry is declared later, by code that is not followed."""
        is_registry = getattr(table, "id", "") in scope.module.outline.registries
        if is_registry and scope.function is not None:
            flat = [each for v in values for each in (v if isinstance(v, tuple) else (v,))]
            self._evaluator.recorder.declare_stored(flat)


def _change_aliases(table: Any, changed: Any, target: ast.Name, scope: Scope | None) -> None:
    """Other names for a table see its change. A list's copy is the same tuple, and may not."""
    while table and scope is not None:
        for name in [name for name, held in scope.names.items() if held is table]:
            is_sure = isinstance(table, dict) or name == target.id
            scope.names[name] = changed if is_sure else (*table, derived(target, changed))
        scope = scope.parent
