"""The result of a comparison, from which every report format is made."""

from collections.abc import Mapping
from typing import NamedTuple

from bccheck.model.location import Edit, Location

ERROR, WARNING, INFO = "error", "warning", "info"
UNNAMED = "(unnamed)"
"""A finding's `op` where the operator's name is not known."""


class Finding(NamedTuple):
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
    is_lint: bool = False
    """Whether it is about one side alone, rather than about a change."""
    is_unguarded: bool = False
    """Whether its operator is internal, or changed only in what users have not been given."""
    is_ignored: bool = False
    """Whether the config's `ignore` allows it."""
    reasons: tuple[str, ...] = ()
    """Those of the entries that allow it, or that did until they expired."""
    cause: str = ""
    """The start of the message: what changed."""
    remarks: tuple[str, ...] = ()
    """The next clauses of the message, such as where a removed operator probably went."""
    obstacle: str = ""
    """The last clause, if the message says why an entry does not apply."""
    argument: str = ""
    """The argument that it is about, of the new schema if that has it."""
    edits: tuple[Edit, ...] = ()
    edits_are_safe: bool = False

    @property
    def is_public_change(self) -> bool:
        """Whether it belongs in release notes."""
        is_ours_alone = self.is_lint or self.is_unguarded or self.is_ignored or self.op == UNNAMED
        return not is_ours_alone and self.direction == "backward"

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


class ListedUnknown(NamedTuple):
    """An unknown declaration, as a report lists it."""

    location: Location
    op: str | None
    reason: str


class Deprecation(NamedTuple):
    """An operator that may go from the day `after` on."""

    op: str
    after: str
    reason: str
    location: Location
    schema: str
    namespace: str


class Dump(list[str]):
    """The lines of a dump."""

    unknowns: tuple[ListedUnknown, ...] = ()
    """The declarations that it lacks."""


class ListedUse(NamedTuple):
    """A kernel, fake or call. `op` is None if its operator cannot be told."""

    op: str | None
    kind: str
    location: Location
    checked: bool
    reason: str | None
    """Why it is not checked."""
    source: str = ""
    """The call as it is written, or the function's name."""


class ListedOperator(NamedTuple):
    op: str
    schema: str
    location: Location


class Uses(NamedTuple):
    """The operators of a project, and their uses."""

    operators: tuple[ListedOperator, ...]
    uses: tuple[ListedUse, ...]
    unknowns: tuple[ListedUnknown, ...] = ()


class Summary(NamedTuple):
    """Counts of schemas, each counted once."""

    old: int = 0
    new: int = 0
    broken: int = 0
    allowed: int = 0
    added: int = 0
    unknown: int = 0
    uses_checked: int | None = None
    uses_unchecked: int | None = None
    """These two count uses. They are None where a side is no source."""


class Presentation(NamedTuple):
    """What the formats need beside the result. Not public."""

    is_changelog: bool = False
    remarks: tuple[str, ...] = ()
    """Short clauses for the summary line."""
    allow_options: tuple[str, ...] = ()
    """What `bccheck allow` needs to repeat this comparison and to find the allowlist."""
    uses_options: tuple[str, ...] = ()
    """What `bccheck uses` needs to list the same uses."""
    overloaded: frozenset[str] = frozenset()
    """The names under which a named overload has a finding, so that the bare name means more."""
    is_repeatable: bool = True
    """False when an input was a stream, so that `bccheck allow` must be given the schemas."""
    is_lint: bool = False
    folder: str = "."
    """What the paths are relative to."""
    since: str = ""
    """The old side's name, if that is a release's or a revision's."""
    files: Mapping[str, bytes] = {}
    """The files that findings have edits for, if the work tree has them as they were read."""
    is_work_tree: bool = True
    """Whether the new side is. A fix of the work tree changes neither the index nor a commit."""


class Report(NamedTuple):
    """`findings` has silent breaks first. Only a changelog holds those of level `info`."""

    ok: bool
    summary: Summary
    findings: tuple[Finding, ...] = ()
    unknowns: tuple[ListedUnknown, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """About the inputs, such as skipped lines. The command writes them to standard error."""
    presentation: Presentation = Presentation()
    deprecated: tuple[Deprecation, ...] = ()
    next_version: str | None = None
    """For a changelog: `major`, `minor` or `patch`."""


class Obstacle(NamedTuple):
    """Why a project or model does not run somewhere. `op` is empty if the cause is its format."""

    op: str
    message: str
    location: Location
    fix: str = ""
    """What to install instead, where the facts show it."""


class Fit(NamedTuple):
    """How a project or model fares on one release, or on some inputs together."""

    release: str
    problems: tuple[Obstacle, ...]
    changes: tuple[Obstacle, ...] = ()
    """With no release to go by: what would break a project written for the one before."""
    unread: tuple[Obstacle, ...] = ()
    """The compiled libraries that the answer does not cover."""

    @property
    def fits(self) -> bool:
        return not self.problems


class Support(NamedTuple):
    """Where a project or model runs."""

    ok: bool
    releases: tuple[Fit, ...]
    in_no_release: tuple[str, ...] = ()
    """The operators that are left out, since PyTorch has never had them."""
    unchecked: tuple[Obstacle, ...] = ()
    """The uses of operators whose schemas the inputs do not show."""
    warnings: tuple[str, ...] = ()
    has_symbols: bool = False
    """Whether compiled libraries were held to a PyTorch's."""


class PackageFit(NamedTuple):
    """How a built package fares beside a PyTorch."""

    name: str
    version: str
    loads: bool | None
    """Whether its libraries find what they need of PyTorch, or None if that cannot be told."""
    problems: tuple[Obstacle, ...]
    """Each pin that is not met, and why each library cannot load."""
    warnings: tuple[Obstacle, ...] = ()
    unread: tuple[Obstacle, ...] = ()
    is_ignored: bool = False
    libraries: int = 0
    """How many were held to PyTorch's."""


class Diagnosis(NamedTuple):
    """How the packages of an environment fare beside its PyTorch, whose version is `torch`."""

    ok: bool
    torch: str
    folder: str
    packages: tuple[PackageFit, ...]
    warnings: tuple[str, ...] = ()
