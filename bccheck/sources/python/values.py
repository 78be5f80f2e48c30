"""What an expression can evaluate to, beside Python's own constants, tuples and dicts."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bccheck.location import Location


@dataclass(eq=False)
class Module:
    path: str
    lines: list[str]
    star_imports: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Scope:
    module: Module
    parent: Scope | None = None
    names: dict[str, Any] = field(default_factory=dict)

    def origin_at(self, node: ast.stmt | ast.expr) -> Origin:
        return Origin(self.module, node.lineno, node.end_lineno or node.lineno)


class Origin(NamedTuple):
    """The source lines that a schema's text was written on."""

    module: Module
    first: int
    last: int

    @property
    def location(self) -> Location:
        return Location(self.module.path, self.first)

    @property
    def excerpt(self) -> str:
        return "\n".join(self.module.lines[self.first - 1 : self.last])


class Text(str):
    """A string that remembers where its argument list was written."""

    origin: Origin | None = None


def text_from(value: str, origin: Origin | None) -> str:
    if origin is None or "(" not in value:
        return value
    text = Text(value)
    text.origin = origin
    return text


def origin_of(*values: object) -> Origin | None:
    return next((value.origin for value in values if isinstance(value, Text)), None)


@dataclass(frozen=True)
class Opaque:
    """A value that text cannot tell."""

    start: str = ""
    """For a string, as much of its start as is known."""
    label: str = ""
    """For an object, the first string that it was made with, which may be a namespace."""
    problem: str = ""
    is_refused: bool = False


OPAQUE = Opaque()


@dataclass(frozen=True)
class Ref:
    """A dotted name from another module, which is looked into only if it comes to matter."""

    dotted: str
    importer: str = field(default="", compare=False)


@dataclass(eq=False)
class Lazy:
    """The result of a call that is followed only if the result comes to matter."""

    compute: Callable[[], Any] | None
    value: Any = OPAQUE


@dataclass(frozen=True)
class Library:
    namespace: str


@dataclass(frozen=True)
class Generic:
    """A subscripted type, or a union."""

    base: Any
    arguments: tuple[Any, ...]


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    scope: Scope
    defaults: dict[str, Any]


@dataclass(eq=False)
class Object:
    """A class of the project's, or an instance of one."""

    attributes: dict[str, Any]
    of_class: Object | None = None
    label: str = ""


class Arguments(NamedTuple):
    positional: tuple[Any, ...]
    keywords: dict[str, Any]

    def get(self, index: int | None, *names: str, default: Any = None) -> Any:
        if index is not None and index < len(self.positional):
            return self.positional[index]
        return next((self.keywords[name] for name in names if name in self.keywords), default)

    @property
    def values(self) -> tuple[Any, ...]:
        return (*self.positional, *self.keywords.values())


@dataclass(eq=False)
class Partial:
    """A callable with its first arguments given: a bound method, or `functools.partial`."""

    callee: Any
    arguments: Arguments


@dataclass(eq=False)
class Decorator:
    """One of PyTorch's, waiting for the function that it will turn into an operator."""

    apply: Callable[[Any], None]


def is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return value is None or isinstance(value, str | int | float)
