"""The immutable model of a schema, in PyTorch's vocabulary."""

from typing import Literal, NamedTuple

OPTIONAL, LIST, TUPLE = "?", "[]", "()"
ENUMS = frozenset({"ScalarType", "Layout", "MemoryFormat"})
CLASS_PREFIX = "__torch__.torch.classes."
_LOWER_CASE_TYPES = frozenset({"int", "float", "complex", "bool", "str"})


class Type(NamedTuple):
    """A name, or a constructor (`?`, `[]`, `()`, `Dict`, ...) applied to members."""

    name: str
    members: "tuple[Type, ...]" = ()

    @property
    def is_variable(self) -> bool:
        return self.name[0].islower() and self.name not in _LOWER_CASE_TYPES

    @property
    def is_unknown(self) -> bool:
        """Whether it stands for a type that source cannot tell, as `<Tag>` does."""
        return self.name[0] == "<"

    @property
    def is_class(self) -> bool:
        return self.name.startswith(CLASS_PREFIX)

    @property
    def required(self) -> "Type":
        """This type without its outermost `?`."""
        return self.members[0] if self.name == OPTIONAL else self

    @property
    def core(self) -> "Type":
        """What is left under every `?` and `[]`."""
        core = self
        while core.members and core.name in (OPTIONAL, LIST):
            core = core.members[0]
        return core

    @property
    def parts(self) -> "tuple[Type, ...]":
        """This type and every type inside it."""
        return (self, *[part for member in self.members for part in member.parts])

    def with_core(self, core: "Type") -> "Type":
        if self.name in (OPTIONAL, LIST):
            return Type(self.name, (self.members[0].with_core(core),))
        return core


INT, NONE, TENSOR = Type("int"), Type("NoneType"), Type("Tensor")


class Alias(NamedTuple):
    """An alias annotation. On a list, `element` is the annotation of its elements."""

    before: frozenset[str] = frozenset()
    after: frozenset[str] = frozenset()
    is_write: bool = False
    element: "Alias | None" = None

    @property
    def writes(self) -> bool:
        """Whether the value or anything in it is written to."""
        return self.is_write or (self.element is not None and self.element.writes)

    @property
    def labels(self) -> frozenset[str]:
        own = (self.before | self.after) - {"*"}
        return own | self.element.labels if self.element else own


# `verbatim` is a class method's default as PyTorch printed it, where that is no schema syntax.
# `repeated` is a list of unknown length: the printer writes `int[] x=[3, 3]` as `int[] x=3`.
DefaultKind = Literal[
    "none", "bool", "int", "float", "complex", "str", "device", "list", "repeated", "verbatim"
]


class Default(NamedTuple):
    """A default value. The kind keeps 1, 1.0 and True apart, as PyTorch does."""

    kind: DefaultKind
    value: bool | int | float | complex | str | None = None
    items: "tuple[Default, ...]" = ()


class Argument(NamedTuple):
    """An argument or a return. A return may have an empty name."""

    name: str
    type: Type
    compared_type: Type
    size: int | None = None
    alias: Alias | None = None
    default: Default | None = None
    keyword_only: bool = False

    @property
    def is_out(self) -> bool:
        return self.keyword_only and self.alias is not None and self.alias.is_write

    @property
    def is_mutated(self) -> bool:
        return self.alias is not None and self.alias.writes


class Schema(NamedTuple):
    namespace: str
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: tuple[Argument, ...]
    is_vararg: bool = False
    is_varret: bool = False

    @property
    def packet(self) -> str:
        """The name that all overloads share."""
        return f"{self.namespace}::{self.name}" if self.namespace else self.name

    @property
    def owner(self) -> str:
        """For a class method its class, as `namespace.Class`; otherwise empty."""
        if self.namespace or not self.arguments or not self.arguments[0].type.is_class:
            return ""
        return self.arguments[0].type.name.removeprefix(CLASS_PREFIX)

    @property
    def op(self) -> str:
        """The name that reports and allowlists use."""
        name = f"{self.packet}.{self.overload}" if self.overload else self.packet
        owner = self.owner
        return f"{owner.rpartition('.')[2]}.{name}" if owner else name

    @property
    def first_out(self) -> int:
        """The index of the first out argument, or the number of arguments."""
        for index, argument in enumerate(self.arguments):
            if argument.is_out:
                return index
        return len(self.arguments)
