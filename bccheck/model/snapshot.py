"""One side of a comparison."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from bccheck.model.facts import Declaration, Owner, Requirement, Unknown, Use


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
    """Its kernels and calls. They are all here only if the input was read for them."""
    names: Sequence[Use] = ()
    """The strings in it that may name operators, if it was read for those."""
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
    unfollowed_call: Callable[[str, str], Unknown | None] = lambda file, source: None
    """Asks whether a file has a call whose callee cannot be followed. Few runs need to know."""

    def has_skipped(self, file: str) -> bool:
        """Whether it passed over this file of another tree, whose top may be another folder."""
        return any(
            f"/{file}".endswith(f"/{own}") or own.endswith(f"/{file}") for own in self.skipped_files
        )
