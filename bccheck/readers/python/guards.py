"""Tells whether the code at hand is ready for something of PyTorch's to be missing."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

from bccheck.model.facts import MEANT_TO_FAIL, Use
from bccheck.readers.python.values import Arm, Ref, Scope

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_HANDLES_A_MISSING_NAME = re.compile(r"\b(?:AttributeError|RuntimeError|(?:Base)?Exception)\b")

_HANDLES_A_FAILED_CALL = re.compile(r"\b(?:TypeError|RuntimeError|(?:Base)?Exception)\b")
# As in `torch.__version__`, `VERSION <`, `TORCH_VERSION`, `is_torch_equal_or_newer` and
# `IS_TORCH_24`.
_NAMES_TORCHS_VERSION = re.compile(
    r"(?<![\w.])version\s*[<>]|torch\.(?:version\.)?__version__|(?:torch|\bpt)_?(?:is_)?"
    r"(?:ver|at_least|at_most|gte?|lte?|ge_|le_|equal|newer|older|greater|less|\d)",
    re.IGNORECASE,
)
_NAMES_SOME_VERSION = re.compile(r"(?i)(?<![a-z])(?:version|ver|major|minor)(?![a-z])")

_ASKING_WORDS = frozenset({"hasattr", "getattr", "dir", "in"})
# Each use under a test asks about it again.
_written = lru_cache(maxsize=256)(ast.unparse)


class Guards:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._may_tell = cache(_may_tell)

    def _telling_arms(self) -> list[Arm]:
        """Those that may be guards. After many early returns, a use stands in all their arms."""
        return [
            arm
            for arm in self._evaluator.branches.taken
            if arm.catches or arm.is_handler or (arm.test and self._may_tell(arm.test, arm.scope))
        ]

    def applied_to(self, use: Use, dotted: str) -> Use:
        """The use of the operator `dotted`, with what the tests and handlers around it mean."""
        taken = self._telling_arms()
        if not taken:
            return use
        reason = use.reason
        if any(arm.expects_error for arm in taken):
            reason = MEANT_TO_FAIL
        elif any(arm.test and "._schema" in _written(arm.test) for arm in taken):
            reason = "it stands under a test of a schema"
        is_handled = any(_HANDLES_A_FAILED_CALL.search(arm.catches) for arm in taken)
        is_optional = use.is_optional or self.allows_missing(dotted)
        return use._replace(
            is_guarded=is_optional or reason != use.reason or any(map(self._is_guard, taken)),
            is_optional=is_optional,
            is_versioned=self.is_versioned(),
            reason=reason,
            doubt="but a `try` handles the error" if is_handled else "",
        )

    def _is_guard(self, arm: Arm) -> bool:
        """Whether it handles an error, or asks whether PyTorch has something."""
        for node in ast.walk(arm.test) if arm.test else ():
            match node:
                case ast.Call(ast.Name("hasattr" | "getattr" | "dir"), [owner, *_]):
                    if self._asks(owner, ast.Constant(None), arm.scope, _is_pytorchs):
                        return True
                # `HAS_SCAN = hasattr(...)` makes the name a guard too.
                case ast.Name(name) if name in arm.scope.module.outline.guards:
                    return True
        return bool(arm.catches)

    def is_versioned(self) -> bool:
        """Whether it stands under a test of PyTorch's version."""
        for arm in self._telling_arms():
            test, outline = _written(arm.test) if arm.test else "", arm.scope.module.outline
            if _NAMES_TORCHS_VERSION.search(test):
                return True
            if outline.versions and not outline.versions.isdisjoint(re.findall(r"\w+", test)):
                return True
            # A local variable may hold it, as in `major, minor = parse(torch.__version__)`.
            is_local = arm.scope.function and outline.asks_for_the_version(arm.scope.function.node)
            if is_local and _NAMES_SOME_VERSION.search(test):
                return True
        return False

    def allows_missing(self, dotted: str) -> bool:
        """Whether it runs only once this name, such as `torch.ops.aten.qr`, has been found."""
        return self.has_asked(lambda asked: f"{dotted}.".startswith(f"{asked}."))

    def is_fallback(self) -> bool:
        """Whether it runs only once an operator has been found missing, or after an error."""
        for scope, test, holds, _, is_handler, _ in self._telling_arms():
            if is_handler:
                return True
            if test and self._implies(test, holds, scope, _is_operator, exists=False):
                return True
        return False

    def has_asked(self, is_wanted: Callable[[str], bool]) -> bool:
        for arm in self._telling_arms():
            if _HANDLES_A_MISSING_NAME.search(arm.catches):
                return True
            if arm.test and self._implies(arm.test, arm.holds, arm.scope, is_wanted):
                return True
        return False

    def _implies(
        self,
        test: ast.expr,
        holds: bool,
        scope: Scope,
        is_wanted: Callable[[str], bool],
        exists: bool = True,
    ) -> bool:
        """Whether this outcome of a test means that a wanted name exists, or that it does not."""
        implies = partial(self._implies, scope=scope, is_wanted=is_wanted, exists=exists)
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return implies(operand, not holds)
            case ast.BoolOp(operator, parts):
                is_each_known = isinstance(operator, ast.And) == holds
                answers = (implies(part, holds) for part in parts)
                return any(answers) if is_each_known else all(answers)
            case ast.Compare(subject, [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
                return implies(subject, holds == isinstance(operator, ast.IsNot))
            case ast.Call(ast.Name("hasattr" | "getattr"), [owner, name, *_]):
                return holds == exists and self._asks(owner, name, scope, is_wanted)
            case ast.Compare(name, [ast.In() | ast.NotIn() as operator], [ast.Call() as listing]):
                # `"qr" in dir(aten)`, or `"out" in aten.qr.overloads()`.
                owner = listing.args[0] if listing.args else getattr(listing.func, "value", listing)
                is_in = holds == isinstance(operator, ast.In)
                return is_in == exists and self._asks(owner, name, scope, is_wanted)
        # What a variable or a function such as `HAS_SCAN` has asked for is not known.
        guards = scope.module.outline.guards
        return any(getattr(node, "id", "") in guards for node in ast.walk(test))

    def _asks(
        self, owner: ast.expr, name: ast.expr, scope: Scope, is_wanted: Callable[[str], bool]
    ) -> bool:
        evaluator = self._evaluator
        with evaluator.muted():
            found = evaluator.uses.resolved(evaluator.expressions.reference(owner, scope))
            attribute = evaluator.known(name, scope) if isinstance(found, Ref) else None
        if not isinstance(found, Ref):
            return False
        dotted = evaluator.uses.plain_path(found)
        # A name that is not known may be any of the owner's.
        return is_wanted(f"{dotted}.{attribute}" if isinstance(attribute, str) else dotted)


def _may_tell(test: ast.expr, scope: Scope) -> bool:
    text, outline = _written(test), scope.module.outline
    words = set(re.findall(r"\w+", text))
    if words & _ASKING_WORDS or words & outline.guards or words & outline.versions:
        return True
    names_a_version = _NAMES_TORCHS_VERSION.search(text) or _NAMES_SOME_VERSION.search(text)
    return "._schema" in text or bool(names_a_version)


def _is_operator(dotted: str) -> bool:
    return f"{dotted}.".startswith("torch.ops.")


def _is_pytorchs(dotted: str) -> bool:
    return f"{dotted}.".startswith("torch.")
