"""Follows statements in order, taking both arms of a condition that it cannot decide."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from bccheck.sources.python.expressions import Expressions, merged
from bccheck.sources.python.values import OPAQUE, Arguments, Function, Module, Object, Ref, Scope

Condition = tuple[Module, ast.expr | None, bool]
"""A test, or None for an `except`, and which way it went."""

_RESULT = "<return>"


class Statements(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.conditions: list[Condition] = []
        self.functions: list[Function] = []

    @abstractmethod
    def may_declare(self, node: ast.stmt, scope: Scope) -> bool: ...

    @abstractmethod
    def trusts_flags(self) -> bool:
        """Whether a known condition may skip a declaration. A module's flags can change later."""

    def run(self, body: Sequence[ast.stmt], scope: Scope) -> bool:
        """Returns whether the block is sure to have left its function or loop."""
        return any(self._statement(statement, scope) for statement in body)

    def run_function(self, function: Function, arguments: Arguments | None) -> Any:
        """With no arguments, every parameter is unknown."""
        scope = Scope(function.scope.module, function.scope)
        parameters = function.node.args
        names = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
        everything = (node.arg for node in ast.walk(parameters) if isinstance(node, ast.arg))
        scope.names = dict.fromkeys(everything, OPAQUE)
        if arguments is not None:
            named = {*names, *(parameter.arg for parameter in parameters.kwonlyargs)}
            scope.names |= {} if "**" in arguments.keywords else function.defaults
            scope.names |= zip(names, arguments.positional, strict=False)
            scope.names |= {key: value for key, value in arguments.keywords.items() if key in named}
            if parameters.vararg:
                scope.names[parameters.vararg.arg] = arguments.positional[len(names) :]
            if parameters.kwarg:
                others = {k: value for k, value in arguments.keywords.items() if k not in named}
                scope.names[parameters.kwarg.arg] = others
        self.run(function.node.body, scope)
        return scope.names.get(_RESULT, OPAQUE)

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        match node:
            case ast.Assign(targets=targets, value=assigned):
                value = self.evaluate(assigned, scope)
                for target in targets:
                    self.assign(target, value, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as assigned):
                self.assign(target, self.evaluate(assigned, scope), scope)
            case ast.AugAssign(target=target, op=op, value=assigned):
                operands = self.evaluate(target, scope), self.evaluate(assigned, scope)
                self.assign(target, self.later(type(op), *operands), scope)
            case ast.Import() | ast.ImportFrom():
                _import(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define_function(node, scope)
            case ast.ClassDef(name=name, body=body):
                inner = Scope(scope.module, scope)
                self.run(body, inner)
                scope.names[name] = Object(inner.names)
            case ast.Return(value=returned):
                earlier = [scope.names[_RESULT]] if _RESULT in scope.names else []
                scope.names[_RESULT] = merged([*earlier, self.evaluate(returned, scope)])
                return self.trusts_flags()
            case ast.Continue():
                return True
            case _:
                return self._compound(node, scope)
        return False

    def _compound(self, node: ast.stmt, scope: Scope) -> bool:
        match node:
            case ast.If(test=test, body=body, orelse=orelse):
                truth = self.truth(test, scope)
                is_fixed = isinstance(test, ast.Constant) or self.trusts_flags()
                if truth is not None and (is_fixed or not self.may_declare(node, scope)):
                    return self.run(body if truth else orelse, scope)
                self._either([(test, True, body), (test, False, orelse)], scope)
            case ast.Try(body=body, handlers=handlers, orelse=orelse, finalbody=finalbody):
                failures = [(None, False, handler.body) for handler in handlers]
                self._either([(None, True, body + orelse), *failures], scope)
                return self.run(finalbody, scope)
            case ast.Match(subject=subject, cases=cases):
                self._either([(subject, True, case.body) for case in cases], scope)
            case ast.For(target=target, iter=iterable, body=body):
                for is_known in self.rounds(target, iterable, scope):
                    self._either([(None, True, body)] + [(None, True, [])] * (not is_known), scope)
            case ast.With(items=items, body=body):
                for item in items:
                    value = self.evaluate(item.context_expr, scope)
                    if item.optional_vars:
                        self.assign(item.optional_vars, value, scope)
                return self.run(body, scope)
            case ast.Expr(value=value):
                self.evaluate(value, scope)
            case _ if isinstance(getattr(node, "body", None), list):
                self._either([(None, True, getattr(node, "body", [])), (None, True, [])], scope)
        return False

    def _either(
        self, arms: Sequence[tuple[ast.expr | None, bool, Sequence[ast.stmt]]], scope: Scope
    ) -> None:
        before, outcomes = scope.names, []
        for test, holds, body in arms:
            scope.names = dict(before) if len(arms) > 1 and body else before
            self.conditions.append((scope.module, test, holds))
            self.run(body, scope)
            self.conditions.pop()
            outcomes.append(scope.names)
        if len(arms) > 1:
            bound = {
                n for names in outcomes for n, v in names.items() if before.get(n, self) is not v
            }
            before |= {n: merged(names[n] for names in outcomes if n in names) for n in bound}
        scope.names = before

    def _define_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
        parameters = node.args
        positional = [*parameters.posonlyargs, *parameters.args]
        defaults = [
            *zip(reversed(positional), reversed(parameters.defaults), strict=False),
            *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
        ]
        values = {each.arg: self.evaluate(default, scope) for each, default in defaults if default}
        function = Function(node, scope, values)
        self.functions.append(function)
        # Each decorator is taken to keep the signature, as `functools.wraps` does.
        for decorator in reversed(node.decorator_list):
            self.call(self.evaluate(decorator, scope), Arguments((function,), {}), decorator, scope)
        scope.names[node.name] = function


def _import(node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    path = scope.module.path
    for alias in node.names:
        if isinstance(node, ast.Import):
            top = alias.name.partition(".")[0]
            scope.names[alias.asname or top] = Ref(alias.name if alias.asname else top, path)
            continue
        package = "." * node.level + (f"{node.module}." if node.module else "")
        if alias.name == "*":
            scope.module.star_imports.append(package)
        else:
            scope.names[alias.asname or alias.name] = Ref(package + alias.name, path)
