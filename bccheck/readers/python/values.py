"""What an expression can evaluate to, and how a value that is not known stands in a string."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

from bccheck.model.location import Location
from bccheck.readers.holes import Hole, has_holes, holes_in, shown
from bccheck.readers.markers import DECLARING_FUNCTIONS
from bccheck.readers.python.places import Module
from bccheck.readers.python.syntax import FunctionNode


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

    def holder_of(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            if scope.define and scope.define(name):
                break
            scope = scope.parent
        return scope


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

    @property
    def helpers_in_sight(self) -> frozenset[str]:
        """The project's helpers that its importer names."""
        return self.importer.outline.exports.helpers if self.importer else frozenset()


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
