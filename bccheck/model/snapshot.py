"""One side of a comparison."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Set
from enum import Enum, auto
from typing import NamedTuple, Protocol

from bccheck.model.facts import Declaration, Owner, Requirement, Unknown, Use
from bccheck.schema.names import is_unset_macro


class Order(Enum):
    """Whether overloads stand in the order in which they are registered."""

    KEPT = auto()
    DOUBTFUL = auto()
    """A few lines, which may be in alphabetical order by chance."""
    LOST = auto()


class Build(NamedTuple):
    """What an installed PyTorch says of itself, beside its schemas."""

    version: str
    lacks: tuple[str, ...]
    """Optional parts that it was built without, such as `cuda`."""
    core: frozenset[str]
    upgraded: tuple[str, ...]
    """Old schemas that a TorchScript upgrader stands in for."""
    folder: str
    """Where the `torch` package is."""


class Malformed(NamedTuple):
    declaration: Declaration
    problem: str
    message: str
    """The problem with its file, line and column, and a caret under it."""


Packet = tuple[str, str]
"""A namespace and a name, either of which stands for any if it is empty."""
# A tree may add operators to these, but what it calls there is mostly PyTorch's.
PYTORCHS_NAMESPACES = frozenset({"aten", "prim", "prims"})
_ALSO_PYTORCHS = re.compile(
    r"_?(?:c10d\w*|quantized)|\w+prims|mkl\w*|onednn|cuda|fsdp|inductor|onnx|prepacked|profiler"
    r"|quantization|sparse|static_runtime|symm_mem"
)


def is_pytorchs(namespace: str) -> bool:
    return namespace in PYTORCHS_NAMESPACES or _ALSO_PYTORCHS.fullmatch(namespace) is not None


class Question(NamedTuple):
    """Which uses a run needs."""

    packets: Set[Packet]
    """All uses of these."""
    files: Set[str] = frozenset()
    """All uses in these files, in the terms of a `Site`, unless they can name nothing `known`."""
    known: Set[Packet] = frozenset()
    has_registrations: bool = False
    """Whether it asks for every kernel and fake too, whichever operator that is for."""


class Answer(NamedTuple):
    uses: list[Use]
    unreadable: list[Unknown]
    """The files that may have more of them, but cannot be read."""


def packet_of_fact(fact: Declaration | Unknown) -> Packet:
    name = fact.name
    is_unset = (
        fact.has_unset_namespace
        if isinstance(fact, Declaration)
        else is_unset_macro(name.namespace)
    )
    return "" if is_unset else name.namespace, name.name


def own_packets(facts: Iterable[Declaration | Unknown], namespaces: Iterable[str]) -> set[Packet]:
    """All that a tree's uses are held to. `namespaces` are those of its libraries."""
    packets = {(namespace, "") for namespace in namespaces}
    for namespace, name in map(packet_of_fact, facts):
        is_own = namespace and namespace not in PYTORCHS_NAMESPACES
        packets.add((namespace, "" if is_own else name))
    return packets - {("", "")}


class SourceTree(Protocol):
    """The tree behind a snapshot of source, for what is read only if a run asks."""

    def own_packets(self) -> set[Packet]: ...

    def versions(self) -> Mapping[str, Hashable]:
        """For each file that may use an operator, a value that changes if its uses may."""

    def uses(self, question: Question | None) -> Answer:
        """The kernels and calls that a question asks for, or with none all of them."""

    def names(self) -> list[Use]:
        """The strings that may name operators."""

    def files(self) -> list[str]:
        """The paths of all its source files."""

    def naming(self, word: str) -> list[str]:
        """The paths of the files that have this word."""

    def unfollowed_call(self, file: str, source: str) -> Unknown | None:
        """The unknown that a call is, if the file has it and its callee cannot be followed."""


class Snapshot(NamedTuple):
    """Declarations that are known to parse, and what was met on the way to them."""

    name: str
    declarations: Sequence[Declaration]
    unknowns: Sequence[Unknown] = ()
    malformed: Sequence[Malformed] = ()
    warnings: tuple[str, ...] = ()
    skipped: Mapping[str, int] = {}
    """How many source files were passed over, by reason."""
    has_old_printer: bool = False
    order: Order = Order.KEPT
    release: str = ""
    """Which bundled release it is, if it is one."""
    torch_version: str = ""
    """If it is a PyTorch that says which: a release, an installation or a wheel."""
    build: Build | None = None
    is_source: bool = False
    is_wheel: bool = False
    uses: Sequence[Use] = ()
    """The kernels and calls that have been asked for."""
    unsearched: Sequence[Unknown] = ()
    """The files that may have more of them, but cannot be read."""
    names: Sequence[Use] = ()
    """For a lone file, the strings in it that may name operators."""
    requirements: Sequence[Requirement] = ()
    libraries: Sequence[Owner] = ()
    devices: frozenset[str] = frozenset()
    """The names that it gives to the device PrivateUse1."""
    skipped_files: Collection[str] = ()
    """The source files that were passed over for their names or their folders'."""
    unreadable_imports: Sequence[Unknown] = ()
    """Files that could not be parsed, and that the files which were read may depend on."""
    declaring_files: frozenset[str] = frozenset()
    """The files that declare operators, and those that they import or include to do so."""
    called_helpers: frozenset[tuple[str, str]] = frozenset()
    """What would have been unknown but for a helper's callers, as its `file` and `source`."""
    feeders: Sequence[Unknown] = ()
    """The statements from which a computed declaration may be made."""
    tree: SourceTree | None = None
    """None for a dump, and for a lone file, whose facts are all here."""
    text_of: Callable[[str], str] = lambda path: ""
    """Gives the text of one of its source files, by the path that its facts have."""
    elsewhere: "Snapshot | None" = None
    """What the files that are read for their uses alone declare."""

    def with_uses(self, question: Question | None) -> "Snapshot":
        if self.tree is None:
            return self
        uses, unreadable = self.tree.uses(question)
        unknowns = [*self.unknowns, *(each for each in unreadable if each not in self.unknowns)]
        return self._replace(uses=uses, unknowns=unknowns, unsearched=unreadable)

    def converters(self) -> Sequence[Use]:
        """The strings and the functions' names that may be those of operators."""
        return self.tree.names() if self.tree else self.names

    def own_packets(self) -> set[Packet]:
        if self.tree:
            return self.tree.own_packets()
        facts: list[Declaration | Unknown] = [*self.declarations, *self.unknowns]
        return own_packets(facts, (each.namespace for each in self.libraries))

    def has_skipped(self, file: str) -> bool:
        """Whether it passed over this file of another tree, whose top may be another folder."""
        return any(
            f"/{file}".endswith(f"/{own}") or own.endswith(f"/{file}") for own in self.skipped_files
        )
