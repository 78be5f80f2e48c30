"""As much of a call as its source shows."""

from __future__ import annotations

import ast
from itertools import takewhile

from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value

# The common dtypes, with their numbers in `c10::ScalarType`.
_DTYPES = {
    "uint8": 0,
    "int8": 1,
    "int16": 2,
    "int32": 3,
    "int64": 4,
    "float16": 5,
    "float32": 6,
    "float64": 7,
    "bool": 11,
    "bfloat16": 15,
}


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
        case ast.Attribute(ast.Name("torch"), name) if name in _DTYPES:
            return Value("ScalarType", _DTYPES[name])
        case ast.List(elts=items) | ast.Tuple(elts=items):
            if not any(isinstance(item, ast.Starred) for item in items):
                return Value(
                    "list" if isinstance(node, ast.List) else "tuple", tuple(map(_value, items))
                )
    return UNSEEN


def literal(value: object) -> Value:
    if isinstance(value, (bool, int, float, complex, str)):
        return Value(type(value).__name__, value)
    return NOTHING if value is None else UNSEEN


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
