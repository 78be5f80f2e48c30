"""One side of a comparison."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bccheck.sources.declaration import Declaration, Unknown


class Build(NamedTuple):
    """What an installed PyTorch says of itself, beside its schemas."""

    version: str
    lacks: tuple[str, ...]
    """Optional parts that it was built without, such as `cuda`."""
    core: frozenset[str]
    upgraded: tuple[str, ...]
    """Old schemas that a TorchScript upgrader stands in for."""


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
    is_sorted: bool = False
    """Whether sorting has lost the order in which overloads were registered."""
    is_bundled: bool = False
    build: Build | None = None
