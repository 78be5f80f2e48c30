"""Values that cannot be known: where they came from, and how they stand in a string."""

from __future__ import annotations

import ast
from itertools import islice
from typing import Any

from bccheck.readers.holes import Hole, has_holes, holes_in, shown
from bccheck.readers.markers import DECLARING_FUNCTIONS
from bccheck.readers.python.values import (
    Class,
    Function,
    Generic,
    Instance,
    Lazy,
    Opaque,
    Partial,
    Ref,
    is_constant,
)

_DEEPEST = 4
_MOST_INPUTS = 16


def derived(node: ast.AST | None, *inputs: Any) -> Opaque:
    """The result of an operation that could have been carried out, had `inputs` been known."""
    may_declare = any(map(declares, inputs))
    return Opaque(node, inputs, any(map(is_argument, inputs)), may_declare=may_declare)


def declares(value: Any) -> bool:
    """Whether it is one of PyTorch's declaring functions, or a value that holds one."""
    if isinstance(value, Opaque):
        return value.may_declare
    if isinstance(value, tuple | dict):
        items = islice(value.values() if isinstance(value, dict) else value, _MOST_INPUTS)
        return any(declares(item) for item in items if not isinstance(item, tuple | dict))
    if isinstance(value, Partial):
        return declares(value.callee)
    if not isinstance(value, Ref) or not value.dotted.startswith("torch.library."):
        return False
    return value.last in ("define", *DECLARING_FUNCTIONS)


def is_argument(value: Any, depth: int = 0) -> bool:
    if isinstance(value, Opaque | Instance):
        return value.is_argument
    if isinstance(value, str):
        return has_holes(value) and any(hole.is_argument for hole in holes_in(value))
    if isinstance(value, tuple) and depth < 2:
        return any(is_argument(item, depth + 1) for item in value[:_MOST_INPUTS])
    return False


def as_text(value: Any) -> str:
    """What `str(value)` gives, with a hole for what is not known."""
    if isinstance(value, str):
        return value
    if is_constant(value) and not isinstance(value, tuple):
        return str(value)
    return str(Hole(source_of(value), is_argument=is_argument(value)))


def source_of(value: Any, depth: int = 0) -> str:
    """Describes a value so that the description changes if what it is made of is edited."""
    if depth > _DEEPEST:
        return "..."
    if isinstance(value, str):
        return f'"{shown(value)}"'
    if isinstance(value, Ref):
        return value.dotted.removeprefix("builtins.")
    if isinstance(value, Lazy):
        return source_of(value.value, depth)
    if isinstance(value, Function):
        return signature_source(value)
    if isinstance(value, Class):
        return value.node.name
    if isinstance(value, Generic):
        return f"{source_of(value.base, depth + 1)}[{_listed(value.arguments, depth)}]"
    if isinstance(value, tuple):
        return f"({_listed(value, depth)})"
    if not isinstance(value, Opaque):
        return str(value) if is_constant(value) else type(value).__name__.lower()
    written = ast.unparse(value.node) if value.node else ""
    # What the expression spells out itself need not be said again.
    inputs = [source_of(each, depth + 1) for each in value.inputs[:_MOST_INPUTS]]
    more = ", ".join(each for each in inputs if each.replace('"', "'") not in written)
    if written and more:
        return f"{written} with {more}"
    return written or more or "?"


def _listed(values: tuple[Any, ...], depth: int) -> str:
    # Only the outer levels are given in full, or the work would grow exponentially.
    listed = values if depth < 2 else values[:_MOST_INPUTS]
    return ", ".join(source_of(value, depth + 1) for value in listed)


def signature_source(function: Function) -> str:
    node = function.node
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{node.name}({ast.unparse(node.args)}){returns}"
