"""What an expression can evaluate to, and how a value that is not known stands in a string."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from bccheck.model.location import Location, Piece
from bccheck.readers.holes import Hole, has_holes, holes_in, shown
from bccheck.readers.markers import COMMENT_OR_STRING, DECLARING_FUNCTIONS
from bccheck.readers.python.syntax import FunctionNode, Placed, with_defaults

if TYPE_CHECKING:
    from bccheck.readers.python.outline import Outline

_DEFINED_NAME = re.compile(r"(?:async\s+)?(?:def\s+|(?=lambda))(\w+)")


@dataclass(eq=False)
class Module:
    path: str
    lines: list[str]
    outline: Outline
    star_imports: list[str] = field(default_factory=list)

    def span(self, first: Placed, last: Placed | None = None) -> Location:
        """From the start of one node to the end of another. `ast` counts columns in bytes."""
        end_line = (last or first).end_lineno or first.lineno
        end = self._column(end_line, (last or first).end_col_offset or 0)
        start = self._column(first.lineno, first.col_offset)
        return Location(self.path, first.lineno).spanning(start, end_line, end)

    def span_of_name(self, function: FunctionNode) -> Location:
        start = self._column(function.lineno, function.col_offset) - 1
        name = _DEFINED_NAME.match(self.lines[function.lineno - 1], start)
        location = Location(self.path, function.lineno)
        return (
            location.spanning(name.start(1) + 1, location.line, name.end(1) + 1)
            if name
            else location
        )

    def text_at(self, span: Location) -> str:
        *first, last = self.lines[span.line - 1 : span.end_line or span.line]
        return "\n".join([*first, last[: (span.end_column or 1) - 1]])[(span.column or 1) - 1 :]

    def _column(self, line: int, offset: int) -> int:
        text = self.lines[line - 1] if line <= len(self.lines) else ""
        if text.isascii():
            return offset + 1
        return len(text.encode(errors="replace")[:offset].decode(errors="replace")) + 1


@dataclass(eq=False)
class Scope:
    """The names of a module, of a class body, or of one run of a function."""

    module: Module
    parent: Scope | None = None
    names: dict[str, Any] = field(default_factory=dict)
    function: Function | None = None
    of_class: Class | None = None
    is_skimmed: bool = False
    """Set where only uses of operators can be found, so that no value is worth following."""
    outer_names: frozenset[str] = frozenset()
    """The names under `global` or `nonlocal`."""
    results: list[tuple[Any, list[Arm]]] = field(default_factory=list)
    """What each `return` gives, with the tests that lead to it."""
    may_have_jumped: bool = False
    """Whether the loop at hand has passed a `break` or a `continue` that may have been taken."""
    define: Callable[[str], bool] | None = None
    """In an imported module, runs the definition of a name that was put off, if there is one."""

    def origin_at(self, node: ast.stmt | ast.expr) -> Origin:
        return Origin(self.module, node)

    def holder_of(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            if scope.define and scope.define(name):
                break
            scope = scope.parent
        return scope

    def inner(self) -> Scope:
        """A scope for a comprehension or a lambda."""
        return Scope(self.module, self, function=self.function, is_skimmed=self.is_skimmed)


class Arm(NamedTuple):
    """One way through a branch that text cannot decide. A `try` and a loop have no test."""

    scope: Scope
    test: ast.expr | None
    holds: bool
    catches: str = ""
    """The errors in it that are handled, as they are written."""
    is_handler: bool = False
    expects_error: bool = False
    """Whether it is the block of a `pytest.raises`."""


class Origin(NamedTuple):
    """An expression or a function of a module, such as the one that a schema was written in."""

    module: Module
    node: ast.stmt | ast.expr

    @property
    def location(self) -> Location:
        if isinstance(self.node, FunctionNode):
            return self.module.span_of_name(self.node)
        return self.module.span(self.node)

    def pieces(self) -> tuple[Piece, ...]:
        """A function's name and parameters, or the insides of an expression's string literals."""
        module, node, first = self.module, self.node, self.node.lineno
        if isinstance(node, FunctionNode):
            spans = {"": self.location} | {
                each.arg: module.span(each, default) for each, default in with_defaults(node)
            }
            placed = ((name, span) for name, span in spans.items() if span.column)
            return tuple(
                Piece(s.line - first, s.column or 0, module.text_at(s), n) for n, s in placed
            )
        span = self.location
        source = " " * ((span.column or 1) - 1) + module.text_at(span)
        pieces = []
        for literal in COMMENT_OR_STRING.finditer(source):
            quotes = 3 if literal[0][:3] in ('"""', "'''") else 1
            start = literal.start() + quotes
            if literal[0][0] != "#":
                line, column = source.count("\n", 0, start), start - source.rfind("\n", 0, start)
                pieces.append(Piece(line, column, literal[0][quotes:-quotes]))
        return tuple(pieces)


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


@dataclass(eq=False, slots=True)
class Opaque:
    """A value that text cannot tell."""

    node: ast.AST | None = None
    inputs: tuple[Any, ...] = ()
    """The expression and the values that it came from, by which an edit to it is noticed."""
    is_argument: bool = False
    """Whether it comes from a parameter, so that a caller of the function may make it known."""
    label: str = ""
    """For an object, the first string that it was made with, which may be a namespace."""
    may_declare: bool = False
    """Whether it was made of a function that declares operators, so that a call of it may."""


OPAQUE = Opaque()


@dataclass(unsafe_hash=True, slots=True)  # None is changed, but a frozen one is slow to make.
class Ref:
    """A dotted name from another module, which is looked into only if it comes to matter."""

    dotted: str
    importer: Module | None = field(default=None, compare=False)
    is_optional: bool = field(default=False, compare=False)
    """Whether the code has a fallback for where it does not exist."""
    arms: tuple[Arm, ...] = field(default=(), compare=False)
    """For an operator that one arm of a branch chose, the tests that led there."""
    others: tuple[Ref, ...] = field(default=(), compare=False)
    """The operators that the other arms chose."""

    def child(self, name: str) -> Ref:
        others = self.others and tuple(each.child(name) for each in self.others)
        return Ref(f"{self.dotted}.{name}", self.importer, self.is_optional, self.arms, others)

    def parent(self) -> Ref:
        others = tuple(each.parent() for each in self.others)
        return replace(self, dotted=self.dotted.rpartition(".")[0], others=others)

    @property
    def last(self) -> str:
        return self.dotted.rpartition(".")[2]


@dataclass(eq=False, slots=True)
class Lazy:
    """A value that is worked out only if it comes to matter."""

    compute: Callable[[], Any] | None
    value: Any = OPAQUE


@dataclass(frozen=True)
class Library:
    namespace: str
    takes_schemas: bool = field(default=True, compare=False)
    """False for one of the kind `IMPL`."""
    dispatch_key: str = field(default="", compare=False)


@dataclass(frozen=True)
class CustomOp:
    """What `custom_op` returns. Kernels are registered on it."""

    name: Any


@dataclass(frozen=True)
class Generic:
    """A subscripted type, or a union."""

    base: Any
    arguments: tuple[Any, ...]


@dataclass(eq=False)
class Function:
    node: FunctionNode
    scope: Scope
    defaults: dict[str, Any]
    of_class: Class | None = None
    wrapped: Any = None
    """The function whose name and signature it shows, after `functools.wraps`."""
    decorated: Any = None
    """What its outermost decorator returns, if it has one."""
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def location(self) -> Location:
        return self.scope.module.span_of_name(self.node)

    def is_decorated_with(self, name: str) -> bool:
        return any(getattr(each, "id", "") == name for each in self.node.decorator_list)


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    scope: Scope
    bases: tuple[Any, ...]
    attributes: dict[str, Any] = field(default_factory=dict)
    is_opaque_type: bool = False
    """Whether it has been registered with PyTorch, so that operators may take it."""


@dataclass(eq=False)
class Instance:
    of_class: Class
    label: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    is_argument: bool = False
    """Set for the `self` of a method that is read without a caller."""


@dataclass(eq=False)
class Super:
    """What `super()` gives in a method of `of_class`."""

    receiver: Any
    of_class: Class


class Arguments(NamedTuple):
    """What `**` passes unseen stands under the keyword `**`."""

    positional: tuple[Any, ...]
    keywords: dict[str, Any]

    def get(self, index: int | None, *names: str, default: Any = None) -> Any:
        if index is not None and index < len(self.positional):
            return self.positional[index]
        return next((self.keywords[name] for name in names if name in self.keywords), default)

    @property
    def values(self) -> tuple[Any, ...]:
        return (*self.positional, *self.keywords.values())

    def after(self, *first: Any) -> Arguments:
        return Arguments((*first, *self.positional), self.keywords)


@dataclass(eq=False)
class Partial:
    """A callable with its first arguments given: a bound method, or `functools.partial`."""

    callee: Any
    arguments: Arguments


@dataclass(eq=False)
class Decorator:
    """A decorator whose work bccheck knows, waiting for its function."""

    apply: Callable[[Any], Any]
    registers: bool = True


def is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    if isinstance(value, str):
        return not has_holes(value)
    return value is None or isinstance(value, (int, float))


def is_pending(value: object) -> bool:
    """Whether more may be learnt of it by following an import or a call."""
    return isinstance(value, (Ref, Lazy))


def name_in_module(definition: Function | Class) -> str:
    """The name by which other modules reach it: that of the outermost class or function."""
    while True:
        scope = definition.scope
        outer = getattr(definition, "of_class", None) or scope.function or scope.of_class
        if outer is None:
            return definition.node.name
        definition = outer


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
    if isinstance(value, (tuple, dict)):
        items = islice(value.values() if isinstance(value, dict) else value, _MOST_INPUTS)
        return any(declares(item) for item in items if not isinstance(item, (tuple, dict)))
    if isinstance(value, Partial):
        return declares(value.callee)
    if not isinstance(value, Ref) or not value.dotted.startswith("torch.library."):
        return False
    return value.last in ("define", *DECLARING_FUNCTIONS)


def is_argument(value: Any, depth: int = 0) -> bool:
    if isinstance(value, (Opaque, Instance)):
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
