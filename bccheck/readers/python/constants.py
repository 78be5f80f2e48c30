"""Operations on constants. Only these few are ever carried out, and only on small values.

Each function gives OPAQUE where the result is not known.
"""

from __future__ import annotations

import ast
import operator
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from bccheck.common import limits
from bccheck.readers.holes import has_holes
from bccheck.readers.python.places import origin_of, text_from
from bccheck.readers.python.values import (
    OPAQUE,
    Arguments,
    Class,
    Function,
    Generic,
    Library,
    Opaque,
    Ref,
    as_text,
    is_constant,
    is_pending,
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
    ast.Is: lambda left, right: type(left) is type(right) and left == right,
    ast.IsNot: lambda left, right: type(left) is not type(right) or left != right,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
}
_STRING_METHODS = frozenset(
    "endswith format join lower lstrip partition removeprefix removesuffix replace rpartition"  # noqa: SIM905
    " rsplit rstrip split splitlines startswith strip upper".split()
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("builtins.tuple", "builtins.list"), tuple),
    **dict.fromkeys(("builtins.set", "builtins.frozenset"), lambda items=(): distinct(items)),
    **{f"builtins.{kind.__name__}": kind for kind in (int, float, bool, len)},
    "builtins.range": lambda *bounds: range(*bounds)[: LONGEST_SEQUENCE + 1],
    "builtins.sorted": sorted,
    "builtins.enumerate": enumerate,
    "builtins.zip": zip,
    "textwrap.dedent": textwrap.dedent,
}
FUNCTIONS = frozenset(
    {*_FUNCTIONS, *(f"builtins.{name}" for name in ("str", "dict", "isinstance", "callable"))}
)
# A width could ask for any amount of memory, and a dot reaches into an object.
_FANCY_FIELD = re.compile(r"%[-+ #.]*[\d*]|%\(|\{\w*[:.\[!]")
_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def _attempt(function: Callable[..., Any], *operands: Any, **keywords: Any) -> Any:
    try:
        result = function(*operands, **keywords)
    except _ERRORS:
        return OPAQUE
    if isinstance(result, list | range | enumerate | zip):
        result = tuple(result)
    if isinstance(result, str):
        is_small = len(result) <= limits.LINE_LENGTH
        return text_from(result, origin_of(*operands)) if is_small else OPAQUE
    if isinstance(result, tuple):
        if len(result) > LONGEST_SEQUENCE:
            return OPAQUE
        origin = origin_of(*operands)
        return tuple(text_from(each, origin) if type(each) is str else each for each in result)
    is_large = isinstance(result, int) and result.bit_length() > 128
    return OPAQUE if is_large or isinstance(result, complex) else result


def distinct(items: Iterable[Any]) -> tuple[Any, ...]:
    """A set is kept as a tuple, in the order in which it was written."""
    items = tuple(items)
    return tuple(dict.fromkeys(items)) if is_constant(items) else items


def operate(operation: type, *operands: Any) -> Any:
    left, right = operands[0], operands[-1]
    if operation is ast.BitOr and any(isinstance(each, Ref | Generic | Class) for each in operands):
        return Generic(UNION, operands)
    if operation is ast.BitOr and right is None:  # A type that is not known, made optional.
        return Generic(UNION, operands)
    if operation in (ast.Is, ast.IsNot) and right is None and not isinstance(left, Opaque | Ref):
        return (left is None) == (operation is ast.Is)
    if operation in (ast.In, ast.NotIn):
        found = _contains(right, left)
        return found if found is OPAQUE else found == (operation is ast.In)
    if operation is ast.Subscript:
        is_known = isinstance(right, slice) or is_constant(right)
        if is_known and isinstance(left, tuple | dict | str):
            return _attempt(operator.getitem, left, right)
        return OPAQUE
    if operation is ast.Add and isinstance(left, tuple) and isinstance(right, tuple):
        return _attempt(operator.add, left, right)
    if operation is ast.Add and (isinstance(left, str) or isinstance(right, str)):
        return _attempt(operator.add, as_text(left), as_text(right))
    if operation is ast.Mod and isinstance(left, str) and not _FANCY_FIELD.search(left):
        values = right if isinstance(right, tuple) else (right,)
        return _attempt(operator.mod, left, tuple(map(_formattable, values)))
    if operation not in _OPERATORS or not is_constant(operands):
        return OPAQUE
    if _could_be_huge(operation, left, right):
        return OPAQUE
    return _attempt(_OPERATORS[operation], *operands)


def _contains(container: Any, item: Any) -> Any:
    if not is_constant(item) or not isinstance(container, str | tuple | dict):
        return OPAQUE
    found = _attempt(operator.contains, container, item)
    members = tuple(container) if isinstance(container, dict) else container
    # An empty table is waiting to be filled, perhaps by code that was not followed.
    is_complete = is_constant(members) and (isinstance(members, str) or members)
    return found if found is True or is_complete else OPAQUE


def _formattable(value: Any) -> Any:
    return value if is_constant(value) else as_text(value)


def _could_be_huge(operation: type, left: Any, right: Any) -> bool:
    if operation in (ast.Pow, ast.LShift):
        return isinstance(right, int | float) and abs(right) > 128
    if operation is ast.Mult and any(isinstance(each, str | tuple) for each in (left, right)):
        return any(isinstance(each, int) and each > 64 for each in (left, right))
    return operation is ast.Mod and isinstance(left, str)


def call_method(receiver: str | dict[Any, Any], name: str, arguments: Arguments) -> Any:
    if isinstance(receiver, dict):
        if name == "get" and arguments.positional:
            found = _contains(receiver, arguments.get(0))
            return receiver[arguments.get(0)] if found is True else found or arguments.get(1)
        is_view = name in ("items", "keys", "values") and not arguments.values
        return tuple(getattr(receiver, name)()) if is_view else OPAQUE
    positional, keywords = arguments
    if name == "format" and not _FANCY_FIELD.search(receiver):
        positional = tuple(map(_formattable, positional))
        keywords = {key: _formattable(value) for key, value in keywords.items()}
    elif name == "join" and isinstance(arguments.get(0), tuple):
        positional = (tuple(map(as_text, positional[0])),)
    elif name not in _STRING_METHODS - {"format"} or not is_constant(arguments.values):
        return OPAQUE
    if name.endswith("with") and has_holes(receiver):
        return OPAQUE
    if len(receiver) * len(str(positional)) + len(receiver) * len(str(keywords)) > 2**26:
        return OPAQUE
    return _attempt(getattr(str, name), receiver, *positional, **keywords)


def call_function(dotted: str, arguments: Arguments) -> Any:
    """Carries out one of FUNCTIONS."""
    first = arguments.get(0)
    if dotted == "builtins.dict":
        return OPAQUE if arguments.positional else dict(arguments.keywords)
    if dotted == "builtins.str":
        return as_text(first) if arguments.positional else ""
    if dotted in ("builtins.isinstance", "builtins.callable"):
        return _is_of_kind(dotted, first, arguments.get(1))
    operands = tuple(tuple(v) if isinstance(v, dict) else v for v in arguments.positional)
    is_known = all(is_constant(operand) or isinstance(operand, tuple) for operand in operands)
    if dotted == "textwrap.dedent" and isinstance(first, str):
        is_known = True
    if dotted in ("builtins.len", "builtins.bool") and isinstance(first, tuple | dict):
        is_known = not any(isinstance(item, Opaque) for item in first)
    if arguments.keywords or not is_known:
        return OPAQUE
    return _attempt(_FUNCTIONS[dotted], *operands)


def _is_of_kind(dotted: str, value: Any, kind: Any) -> Any:
    """The tests by which a helper tells a name from a function or a library."""
    if isinstance(value, Opaque) or is_pending(value):
        return OPAQUE
    is_plain = value is None or isinstance(value, str | int | float | tuple | dict | Library)
    if dotted == "builtins.callable":
        return False if is_plain else isinstance(value, Function) or OPAQUE
    if kind == Ref("builtins.str"):
        return isinstance(value, str)
    if isinstance(kind, Ref) and kind.last == "Library" and is_plain:
        return isinstance(value, Library)
    return OPAQUE
