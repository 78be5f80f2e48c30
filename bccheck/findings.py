"""The result of a comparison, from which every report format is made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from bccheck.location import Location

if TYPE_CHECKING:
    from collections.abc import Mapping

ERROR, WARNING, INFO = "error", "warning", "info"


@dataclass(frozen=True)
class Finding:
    """One cause, on one schema. docs/reports.md describes the fields."""

    rule: str
    level: str
    direction: str
    op: str
    old: str | None
    new: str | None
    message: str
    breaks: tuple[str, ...]
    silent: bool
    witness: str | None
    old_location: Location | None
    new_location: Location | None
    allowed: Mapping[str, str | bool] | None
    namespace: str
    impact: str
    witness_fails: bool
    is_core: bool
    fix: str
    used_at: tuple[Location, ...]

    @property
    def fails(self) -> bool:
        """Whether it is an error that no entry allows."""
        return self.level == ERROR and self.allowed is None

    @property
    def location(self) -> Location:
        """The edited line, or for a removal the line that was."""
        location = self.new_location or self.old_location
        assert location is not None
        return location


@dataclass(frozen=True)
class Unreadable:
    """A declaration whose schema cannot be known from text."""

    location: Location
    op: str | None
    reason: str


@dataclass(frozen=True)
class Summary:
    """Counts of schemas, each counted once."""

    old: int = 0
    new: int = 0
    broken: int = 0
    allowed: int = 0
    added: int = 0
    unknown: int = 0


class Presentation(NamedTuple):
    """What the formats need beside the result. Not public."""

    is_changelog: bool = False
    remarks: tuple[str, ...] = ()
    """Short clauses for the summary line."""
    allow_options: tuple[str, ...] = ()
    """What `bccheck allow` needs to repeat this comparison and to find the allowlist."""
    overloaded: frozenset[str] = frozenset()
    """The names under which a named overload has a finding, so that the bare name means more."""
    is_repeatable: bool = True
    """False when an input was a stream, so that `bccheck allow` must be given the schemas."""


@dataclass(frozen=True)
class Report:
    """`findings` has silent breaks first. Only a changelog holds those of level `info`."""

    ok: bool
    summary: Summary
    findings: tuple[Finding, ...] = ()
    unknowns: tuple[Unreadable, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """About the inputs, such as skipped lines. The command writes them to standard error."""
    presentation: Presentation = Presentation()  # noqa: RUF009 (it is immutable)
