"""Which bundled releases have every operator that a project uses, in a form that fits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bccheck.compare.calls import why_refused
from bccheck.compare.engine import compare
from bccheck.facts import Declaration, Role, Use
from bccheck.location import Location
from bccheck.releases.store import Releases
from bccheck.rules import Severity
from bccheck.schema.names import packet_of
from bccheck.snapshot import Order, Snapshot
from bccheck.usage.catalogue import Catalogue
from bccheck.usage.relevance import UsedOperators


class Problem(NamedTuple):
    op: str
    text: str
    location: Location


class Row(NamedTuple):
    release: str
    problems: list[Problem]
    changes: list[Problem]
    """With no release to go by: what would break a project written for the one before."""


class Support(NamedTuple):
    rows: list[Row]
    foreign: list[str]
    """Operators in use that no release has."""


def support(uses: Sequence[Use], releases: Releases, built_for: str | None) -> Support:
    distinct = list({(use.op, use.role, repr(use.call)): use for use in reversed(uses)}.values())
    anywhere = Catalogue(row.text for row in releases.rows)
    # A custom operator is no release's affair, but a missing ATen one is every release's.
    ours = [use for use in distinct if anywhere.named(use) or _is_surely_torchs(use)]
    wanted = {schema.packet for use in ours for schema in anywhere.named(use)}
    sides = {release: _side(release, releases, wanted) for release in releases.builds}
    rows, previous = [], None
    for release, side in sides.items():
        catalogue = Catalogue(declaration.text for declaration in side.declarations)
        problems = {use.op: p for use in ours if (p := _misfit(use, catalogue))}
        reference = sides[built_for] if built_for else previous
        breaks = _breaks(ours, reference, side) if reference else ()
        others = {problem.op: problem for problem in breaks if problem.op not in problems}
        if built_for:
            problems, others = problems | others, {}
        rows.append(Row(release, sorted(problems.values()), sorted(others.values())))
        previous = side
    foreign = {use.op for use in distinct} - {use.op for use in ours}
    return Support(rows if ours else [], sorted(foreign))


def _is_surely_torchs(use: Use) -> bool:
    # TorchScript prints some of its own constructs, which are no operators, as `torch.name`.
    return use.namespace == "aten" and use.role is not Role.SCRIPTED


def _side(release: str, releases: Releases, wanted: set[str]) -> Snapshot:
    texts = (t for t in releases.schemas(release) if packet_of(t) in wanted)
    return Snapshot(release, [Declaration(text, release, 1) for text in texts], order=Order.LOST)


def _breaks(uses: Sequence[Use], old: Snapshot, new: Snapshot) -> Iterator[Problem]:
    detections = compare(old, new)
    used = UsedOperators(uses, old, new, detections) if detections else None
    for found in detections:
        relevance = used.relevance(found) if used else None
        is_error = found.rule.severity in (Severity.REJECTED, Severity.MISSED)
        if relevance and relevance.uses and found.breaks and (is_error or relevance.is_fatal):
            yield Problem(found.schema.op, found.hit.message, relevance.uses[0])


def _misfit(use: Use, catalogue: Catalogue) -> Problem | None:
    schemas = catalogue.named(use)
    if not schemas:
        return Problem(use.op, "missing", use.location)
    faults = [why_refused(use.call, schema) for schema in schemas] if use.call else [""]
    if not all(faults):
        return None
    return Problem(
        use.op, faults[0] if len(faults) == 1 else "no overload fits the call", use.location
    )
