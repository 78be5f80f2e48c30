"""Runs the project's own functions, and keeps the stack of those that are running."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any, NamedTuple

from bccheck.readers.python.syntax import parameter_names, positional_parameters
from bccheck.readers.python.values import OPAQUE, Arguments, Function, Opaque, Scope, derived

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_DEEPEST_CALL = 24


class _Frame(NamedTuple):
    function: Function
    depth: int
    """How many undecided arms were around its call."""


class Frames:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self.running: list[_Frame] = []
        """The functions that are being followed from a caller, outermost first."""
        self.is_reading_alone = False
        """Set once the module has run, and its functions are read without a caller."""
        self.watched: dict[ast.Call, list[Any]] = {}
        """For each call that `callees_at` asks about, what it has been seen to call."""

    def callees_at(
        self, calls: list[ast.Call], function: Function, arguments: Arguments
    ) -> list[Any]:
        """What these calls in a function's body would call, for those that can be reached."""
        watched: dict[ast.Call, list[Any]] = {call: [] for call in calls}
        self.watched = watched
        try:
            with self._evaluator.muted():
                self.enter(function, arguments)
        finally:
            self.watched = {}
        return [callee for callees in watched.values() for callee in callees]

    def enter(self, function: Function, arguments: Arguments, node: ast.expr | None = None) -> Any:
        earlier = [each.depth for each in self.running if each.function.node is function.node]
        depth = len(self._evaluator.branches.taken)
        is_registering = (
            self._evaluator.calls.is_registering(function) and not self._evaluator.is_muted
        )
        # A recursion whose tests are all decided comes to its end as it would in Python.
        is_decided = is_registering and earlier[:1] == [depth]
        if len(self.running) >= _DEEPEST_CALL:
            if is_registering:
                self._evaluator.recorder.declare(Opaque(node, arguments.values), "")
            return Opaque(node, arguments.values)
        if len(earlier) > 1 and not is_decided:
            if not is_registering or len(earlier) > 2:
                return Opaque(node, arguments.values)
            arguments = _for_any_round(arguments, node)
        self.running.append(_Frame(function, depth))
        try:
            with self._evaluator.recorder.following(function):
                return self.run(function, _bound(function, arguments))
        finally:
            self.running.pop()

    def run(
        self, function: Function, parameters: dict[str, Any], *, is_skimmed: bool = False
    ) -> Any:
        scope = Scope(function.scope.module, function.scope, parameters, function)
        scope.is_skimmed = is_skimmed
        self._evaluator.owners.append(scope)
        self._evaluator.statements.run(function.node.body, scope)
        if not scope.results:
            return OPAQUE
        results, ways = zip(*scope.results, strict=True)
        return self._evaluator.branches.merged(results, ways)


def _for_any_round(arguments: Arguments, node: ast.expr | None) -> Arguments:
    """The arguments of all the deeper calls of a recursion, whose counters are not known."""

    def forgotten(value: Any) -> Any:
        return derived(node, value) if isinstance(value, (int, str, tuple)) else value

    keywords = {name: forgotten(value) for name, value in arguments.keywords.items()}
    return Arguments(tuple(map(forgotten, arguments.positional)), keywords)


def _bound(function: Function, arguments: Arguments) -> dict[str, Any]:
    parameters = function.node.args
    positional = [each.arg for each in positional_parameters(function.node)]
    named = {*positional, *(each.arg for each in parameters.kwonlyargs)}
    unseen = arguments.keywords.get("**")
    values: dict[str, Any] = dict.fromkeys(parameter_names(function.node), unseen or OPAQUE)
    if unseen is None:
        values |= function.defaults
    values |= zip(positional, arguments.positional, strict=False)
    values |= {key: value for key, value in arguments.keywords.items() if key in named}
    if parameters.vararg:
        values[parameters.vararg.arg] = arguments.positional[len(positional) :]
    if parameters.kwarg:
        others = {key: value for key, value in arguments.keywords.items() if key not in named}
        values[parameters.kwarg.arg] = others
    return values
