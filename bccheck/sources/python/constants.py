"""Operations on constants. Only these few are ever carried out, and only on small values."""

from __future__ import annotations

import ast
import operator
import re
import textwrap
from collections.abc import Callable
from typing import Any

from bccheck import limits
from bccheck.sources.python.values import (
    OPAQUE,
    Arguments,
    Generic,
    Opaque,
    Ref,
    is_constant,
    origin_of,
    text_from,
)

LONGEST_SEQUENCE = 4096
UNION = Ref("typing.Union")

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
    ast.Subscript: operator.getitem,
}
_STRING_METHODS = frozenset(
    "endswith format join lower lstrip partition removeprefix removesuffix replace rpartition"  # noqa: SIM905
    " rsplit rstrip split splitlines startswith strip upper".split()
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"builtins.{name}": tuple for name in ("tuple", "list", "set", "frozenset")},
    **{f"builtins.{kind.__name__}": kind for kind in (str, int, float, bool, len)},
    "builtins.range": lambda *bounds: range(*bounds)[: LONGEST_SEQUENCE + 1],
    "builtins.sorted": sorted,
    "builtins.enumerate": enumerate,
    "builtins.zip": zip,
    "textwrap.dedent": textwrap.dedent,
}
# A width could ask for any amount of memory, and a dot reaches into an object.
_FANCY_FIELD = re.compile(r"%[-+ #.]*[\d*]|%\(|\{\w*[:.\[!]")
_PERILS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def _attempt(function: Callable[..., Any], *operands: Any, **keywords: Any) -> Any:
    try:
        result = function(*operands, **keywords)
    except _PERILS:
        return OPAQUE
    if isinstance(result, list | range | enumerate | zip):
        result = tuple(result)
    if isinstance(result, str):
        is_small = len(result) <= limits.LINE_LENGTH
        return text_from(result, origin_of(*operands)) if is_small else OPAQUE
    is_large = (isinstance(result, tuple) and len(result) > LONGEST_SEQUENCE) or (
        isinstance(result, int) and result.bit_length() > 128
    )
    return OPAQUE if is_large or isinstance(result, complex) else result


def operate(operation: type, *operands: Any) -> Any:
    left, right = operands[0], operands[-1]
    if operation is ast.BitOr and any(isinstance(each, Ref | Generic) for each in operands):
        return Generic(UNION, operands)
    if operation in (ast.Is, ast.IsNot) and right is None and not isinstance(left, Opaque | Ref):
        return (left is None) == (operation is ast.Is)
    if operation is ast.Add and isinstance(left, str) and isinstance(right, Opaque):
        return Opaque(left + right.start, problem=right.problem, is_refused=right.is_refused)
    if operation is ast.Add and isinstance(left, Opaque):
        return left
    holds_anything = operation is ast.Subscript and isinstance(left, tuple | dict)
    joins = operation is ast.Add and isinstance(left, tuple) and isinstance(right, tuple)
    known = all(is_constant(each) or isinstance(each, slice) for each in operands[holds_anything:])
    if (
        operation not in _OPERATORS
        or not (known or joins)
        or _could_be_huge(operation, left, right)
    ):
        return OPAQUE
    return _attempt(_OPERATORS[operation], *operands)


def _could_be_huge(operation: type, left: Any, right: Any) -> bool:
    if operation in (ast.Pow, ast.LShift):
        return isinstance(right, int | float) and abs(right) > 128
    if operation is ast.Mult and any(isinstance(each, str | tuple) for each in (left, right)):
        return any(isinstance(each, int) and each > 64 for each in (left, right))
    return operation is ast.Mod and isinstance(left, str) and bool(_FANCY_FIELD.search(left))


def call_method(receiver: str | dict[Any, Any], name: str, arguments: Arguments) -> Any:
    if isinstance(receiver, dict):
        is_view = name in ("items", "keys", "values") and not arguments.values
        return tuple(getattr(receiver, name)()) if is_view else OPAQUE
    if name not in _STRING_METHODS or not is_constant(arguments.values):
        return Opaque(receiver.partition("{")[0]) if name == "format" else OPAQUE
    if name == "format" and _FANCY_FIELD.search(receiver):
        return OPAQUE
    if len(receiver) * len(str(arguments.values)) > 2**26:
        return OPAQUE
    return _attempt(getattr(str, name), receiver, *arguments.positional, **arguments.keywords)


def call_function(dotted: str, arguments: Arguments) -> Any:
    """The result, or OPAQUE for any function that is not one of the few."""
    if dotted == "builtins.dict" and not arguments.positional:
        return dict(arguments.keywords)
    operands = tuple(tuple(v) if isinstance(v, dict) else v for v in arguments.positional)
    is_known = all(is_constant(operand) or isinstance(operand, tuple) for operand in operands)
    if dotted not in _FUNCTIONS or arguments.keywords or not is_known:
        return OPAQUE
    if dotted == "builtins.str" and not is_constant(operands):
        return OPAQUE
    return _attempt(_FUNCTIONS[dotted], *operands)
