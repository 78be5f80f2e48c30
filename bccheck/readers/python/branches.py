"""Decides which arms of a branch can run, and joins the values that they leave."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from bccheck.model.conditions import Condition, all_of, any_of, implies, negated
from bccheck.readers.holes import known_start
from bccheck.readers.python.places import origin_of, text_from
from bccheck.readers.python.values import (
    Arm,
    Class,
    Function,
    Generic,
    Lazy,
    Library,
    Opaque,
    Ref,
    Scope,
    as_text,
    derived,
    is_constant,
)

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator


class Branches:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self.taken: list[Arm] = []
        """The undecided arms around the statement at hand."""
        # After many early returns, each statement stands in all the arms before it.
        self._written = cache(ast.unparse)
        self._needed = cache(self._needed_by)

    def truth(self, test: ast.expr, scope: Scope, *, is_needed: bool = True) -> bool | None:
        """Whether the test holds, or None if that may differ from one run to another."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            inner = self.truth(test.operand, scope, is_needed=is_needed)
            return None if inner is None else not inner
        if isinstance(test, ast.BoolOp):
            decisive = isinstance(test.op, ast.Or)
            is_known = True
            for part in test.values:
                outcome = self.truth(part, scope, is_needed=is_needed)
                if outcome is decisive:
                    return decisive
                is_known &= outcome is not None
            return not decisive if is_known else None
        if is_type_checking(test):
            return False
        value = self._evaluator.expressions.evaluate(test, scope)
        if _is_flag(test, scope):
            return None
        # Only on the way to a registration is a test worth an import, and a call is seldom known.
        frames = self._evaluator.frames
        is_at_import = not (frames.is_reading_alone or self._evaluator.is_muted)
        if is_needed and (frames.running or is_at_import) and not _has_call(test):
            value = self._evaluator.force(value)
        has_text = isinstance(value, str) and known_start(value)
        if has_text or isinstance(value, (Function, Library, Class)):
            return True
        return bool(value) if is_constant(value) or value == {} else None

    def merged(
        self, values: Sequence[Any], ways: Sequence[Sequence[Arm]] = (), are_fallbacks: bool = False
    ) -> Any:
        """One value for a name that several arms bind.

        `ways` has the tests that lead to each value. With `are_fallbacks`, the later arms handle
        an error, such as that of a missing import.
        """
        first = values[0]
        if all(each is first or (type(each) is type(first) and each == first) for each in values):
            # A library that is of the kind `IMPL` in only one arm may well take schemas.
            return next((each for each in values if getattr(each, "takes_schemas", False)), first)
        real = [value for value in values if value is not None]
        if either := self._evaluator.uses.one_of(values, ways):
            return either
        if any(isinstance(value, Opaque) and value.is_argument for value in real):
            return derived(None, *values)  # Only a caller can tell which it is.
        if registering := [each for each in real if self._evaluator.calls.is_registering(each)]:
            # The others stand in for it where PyTorch is older or missing.
            chosen = next((each for each in registering if isinstance(each, Ref)), registering[0])
            return replace(chosen, is_optional=True) if isinstance(chosen, Ref) else chosen
        if all(isinstance(value, str) for value in values):
            alike = takewhile(lambda column: len(set(column)) == 1, zip(*values, strict=False))
            start = known_start("".join(column[0] for column in alike))
            return text_from(start + as_text(derived(None, *values)), origin_of(*values))
        if any(is_constant(value) or isinstance(value, (tuple, dict)) for value in real):
            return derived(None, *values)
        libraries = list(dict.fromkeys(value for value in real if isinstance(value, Library)))
        if libraries:
            return libraries[0] if len(libraries) == 1 else derived(None, *libraries)
        are_definitions = all(isinstance(each, (Function, Class)) for each in real)
        if are_fallbacks or are_definitions or len(real) == 1:
            return real[0]
        if any(isinstance(value, (Lazy, Ref)) for value in real):
            return Lazy(lambda: self._once_known(real))
        return derived(None, *values)

    def _once_known(self, values: list[Any]) -> Any:
        known = [self._evaluator.force(value) for value in values]
        if any(isinstance(value, (Ref, Generic, Opaque)) for value in known):
            libraries = {value for value in known if isinstance(value, Library)}
            if len(libraries) == 1:
                return libraries.pop()
            is_one = all(value == known[0] for value in known)
            return known[0] if is_one else derived(None, *known)
        return self.merged(known)

    def label(self) -> str:
        """The arms around the statement at hand in the file that is read, as they are written."""
        return ", ".join(
            f"{'if' if holds else 'unless'} {self._written(test) if test else 'no error'}"
            for scope, test, holds, *_ in self.taken
            if scope.module.path == self._evaluator.path and (test or not holds)
        )

    def condition(self) -> Condition:
        """What a build must meet to run the statement at hand."""
        return all_of(
            self._needed(scope, test, holds)
            for scope, test, holds, *_ in self.taken
            if test and scope.module.path == self._evaluator.path
        )

    def _needed_by(self, scope: Scope, test: ast.expr, holds: bool) -> Condition:
        if not _depends_on_the_build(test, scope):
            return True
        needed = _formula(test) if holds else negated(_formula(test))
        # A flag may be changed at run time, but what its default allows is in every build.
        return True if implies(self._default_flags(test, scope), needed) else needed

    def _default_flags(self, test: ast.expr, scope: Scope) -> Condition:
        if isinstance(test, ast.UnaryOp):
            return self._default_flags(test.operand, scope)
        if isinstance(test, ast.BoolOp):
            return all_of(self._default_flags(part, scope) for part in test.values)
        if not _is_flag(test, scope) and not isinstance(test, ast.Name):
            return True
        with self._evaluator.muted():
            value = self._evaluator.known(test, scope)
        if not is_constant(value):
            return True
        return _formula(test) if value else negated(_formula(test))


def is_type_checking(test: ast.expr) -> bool:
    return "TYPE_CHECKING" in (getattr(test, "id", ""), getattr(test, "attr", ""))


def import_test(body: list[ast.stmt]) -> ast.expr | None:
    """A test that stands for the success of a `try` which imports an optional package."""
    for node in body:
        if isinstance(node, (ast.Import, ast.ImportFrom)) and not getattr(node, "level", 0):
            package = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
            if package != "torch":
                return ast.Name(f"import {package}")
    return None


@lru_cache(maxsize=256)  # A helper's tests are met again with each of its callers.
def _has_call(test: ast.expr) -> bool:
    return any(isinstance(node, ast.Call) for node in ast.walk(test))


def _is_flag(test: ast.expr, scope: Scope) -> bool:
    """Whether it tests state that code which was not followed may have changed."""
    match test:
        case ast.Compare(subject, [ast.Is() | ast.IsNot()], [ast.Constant()]):
            return _is_flag(subject, scope)
        case ast.Attribute():
            return True
        case ast.Name(name):
            holder = scope.holder_of(name)
            is_global = holder is not None and holder.parent is None and scope.function is not None
            is_imported = holder is not None and isinstance(holder.names[name], Ref)
            return is_global or is_imported or name in scope.module.outline.rebound
    return False


def _depends_on_the_build(test: ast.expr, scope: Scope) -> bool:
    """A guard against registering twice, or a test of a helper's argument, does not."""
    for node in ast.walk(test):
        if isinstance(node, (ast.In, ast.NotIn)) or getattr(node, "attr", "") == "ops":
            return False
        if isinstance(node, ast.Name):
            holder = scope.holder_of(node.id)
            if holder and holder.parent and not isinstance(holder.names[node.id], Ref):
                return False
            if node.id in scope.module.outline.rebound:
                return False
    return True


def _formula(test: ast.expr) -> Condition:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return negated(_formula(test.operand))
    if isinstance(test, ast.BoolOp):
        join = any_of if isinstance(test.op, ast.Or) else all_of
        return join(map(_formula, test.values))
    return ast.unparse(test)
