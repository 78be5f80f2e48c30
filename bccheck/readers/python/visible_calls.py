"""As much of a call as its source shows."""

from __future__ import annotations

import ast
from itertools import takewhile

from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from bccheck.schema.dialect import DTYPES


def visible_call(node: ast.Call) -> Call:
    """The arguments of a call, as far as no `*` hides their places."""
    placed = list(takewhile(lambda each: not isinstance(each, ast.Starred), node.args))
    keywords = {keyword.arg: _value(keyword.value) for keyword in node.keywords if keyword.arg}
    is_open = len(placed) + len(keywords) < len(node.args) + len(node.keywords)
    return Call(tuple(map(_value, placed)), keywords, is_open)


def _value(node: ast.expr) -> Value:
    match node:
        case ast.Constant(value):
            return literal(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() | complex() as number)):
            return literal(-number)
        case ast.Attribute(ast.Name("torch"), name) if name in DTYPES:
            return Value("ScalarType", DTYPES[name])
        case ast.List(elts=items) | ast.Tuple(elts=items):
            if not any(isinstance(item, ast.Starred) for item in items):
                kind = "list" if isinstance(node, ast.List) else "tuple"
                return Value(kind, tuple(map(_value, items)))
    return UNSEEN


def literal(value: object) -> Value:
    if isinstance(value, (bool, int, float, complex, str)):
        return Value(type(value).__name__, value)
    return NOTHING if value is None else UNSEEN


def last_name(node: ast.expr) -> str:
    """The `c` of `a.b.c` and of `a.b.c(...)`. Empty for anything else."""
    return "".join(dotted_name(getattr(node, "func", node))[-1:])


def dotted_name(node: ast.expr) -> list[str]:
    """`a.b.c` as its parts, with `getattr(a, "b")` for `a.b`. Empty for anything else."""
    parts: list[str] = []
    while not isinstance(node, ast.Name):
        match node:
            case ast.Attribute(value=node, attr=name):
                parts.append(name)
            case ast.Call(ast.Name("getattr"), [node, ast.Constant(value=str(name)), *_]):
                parts.append(name)
            case _:
                return []
    return [node.id, *reversed(parts)]
