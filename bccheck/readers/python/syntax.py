"""What the syntax tree says of a function or a block, with no value worked out."""

from __future__ import annotations

import ast
from collections.abc import Iterator

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
Placed = ast.stmt | ast.expr | ast.arg | ast.keyword

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SIMPLE_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.Expr, ast.Return, ast.ImportFrom, ast.Raise)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def last_line(node: Placed) -> int:
    return node.end_lineno or node.lineno


def positional_parameters(function: FunctionNode) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def with_defaults(function: FunctionNode) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each parameter but for `*args` and `**kwargs`, with its default if it has one."""
    parameters, positional = function.args, positional_parameters(function)
    defaults = [None] * (len(positional) - len(parameters.defaults)) + parameters.defaults
    named = zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
    return [*zip(positional, defaults, strict=True), *named]


def parameter_names(function: FunctionNode) -> list[str]:
    parameters = function.args
    rest = [*parameters.kwonlyargs, parameters.vararg, parameters.kwarg]
    return [each.arg for each in (*positional_parameters(function), *rest) if each]


def bound_names(*statements: ast.stmt) -> Iterator[ast.Name]:
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                yield node


def statements_in(node: ast.AST) -> list[ast.AST]:
    """Those of its blocks. The handlers of a `try` and the cases of a `match` count as such."""
    return [each for block in _BLOCKS for each in getattr(node, block, ())]


def own_statements(owner: ast.Module | FunctionNode) -> Iterator[ast.AST]:
    """The statements of a module or a function in order, less those of the definitions in it."""
    waiting: list[ast.AST] = list(reversed(owner.body))
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, DEFINITIONS + _SIMPLE_STATEMENTS):
            waiting += reversed(statements_in(node))
