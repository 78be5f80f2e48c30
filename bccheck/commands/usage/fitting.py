"""Whether a project or model runs on each bundled release, or on some inputs taken together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bccheck.commands.usage.call_hits import fault_of_kernel
from bccheck.commands.usage.catalogue import Catalogue
from bccheck.commands.usage.relevance import UsedOperators
from bccheck.commands.usage.runtimes import RUNTIMES, why_unfit
from bccheck.common.errors import counted
from bccheck.model.facts import Declaration, Requirement, Role, Use
from bccheck.model.findings import Fit, Obstacle
from bccheck.model.signatures import NOTHING
from bccheck.model.snapshot import Order, Snapshot
from bccheck.releases.store import Releases
from bccheck.rules.compare.calls import passed, why_not_unpacked, why_refused
from bccheck.rules.compare.engine import compare
from bccheck.rules.registry import Severity
from bccheck.schema.model import TENSOR, Schema
from bccheck.schema.names import packet_of


class Needs(NamedTuple):
    """What a project or model asks of the place where it runs."""

    uses: Sequence[Use]
    requirements: Sequence[Requirement]


def fit_of_each_release(needs: Needs, releases: Releases, built_for: str | None) -> list[Fit]:
    anywhere = Catalogue(row.text for row in releases.rows)
    wanted = {schema.packet for use in needs.uses for schema in anywhere.named(use)}
    sides = {release: side_of(release, releases, wanted) for release in releases.builds}
    fits, previous = [], None
    for side in sides.values():
        fit = fit_of(needs, side, sides[built_for] if built_for else None)
        if previous and not built_for:
            unfit = {each.op for each in fit.problems}
            changes = {e.op: e for e in _breaks(needs.uses, previous, side) if e.op not in unfit}
            fit = fit._replace(changes=tuple(sorted(changes.values())))
        fits.append(fit)
        previous = side
    return fits


def side_of(release: str, releases: Releases, packets: set[str]) -> Snapshot:
    """A release, with only the operators of these names."""
    texts = (text for text in releases.schemas(release) if packet_of(text) in packets)
    declarations = [Declaration(text, release, 1) for text in texts]
    return Snapshot(release, declarations, order=Order.LOST, torch_version=release)


def fit_of(needs: Needs, side: Snapshot, built_for: Snapshot | None) -> Fit:
    """`built_for` is a side that the project is known to work with."""
    catalogue = Catalogue(declaration.text for declaration in side.declarations)
    by_op: dict[str, Obstacle] = {}
    for use in needs.uses:
        if message := misfit(use, catalogue.named(use)):
            by_op.setdefault(use.op, Obstacle(use.op, message, use.location))
    for obstacle in _breaks(needs.uses, built_for, side) if built_for else ():
        by_op.setdefault(obstacle.op, obstacle)
    unmet = _unmet(needs.requirements, side.torch_version) if side.torch_version else []
    return Fit(side.name, (*unmet, *sorted(by_op.values())))


def misfit(use: Use, schemas: list[Schema]) -> str:
    if use.is_optional or use.is_versioned:
        return ""
    if not schemas:
        return "missing"
    faults = [_fault(use, schema) for schema in schemas]
    if not all(faults):
        return ""
    return faults[0] if len(faults) == 1 or use.kernel else "no overload fits the call"


def _fault(use: Use, schema: Schema) -> str:
    if use.kernel is not None:
        return "" if use.doubt else fault_of_kernel(use.kernel, schema)
    if use.call is None or use.is_guarded or use.reason:
        return ""
    fault = why_unfit(use, schema) if use.role in RUNTIMES else why_refused(use.call, schema)
    # TorchScript's own operators take more than their schemas say.
    if fault or use.is_tentative:
        return fault
    if use.role is Role.CALLER:  # A lone tensor may have as many rows as are unpacked.
        return why_not_unpacked(use.results, schema) if len(schema.returns) != 1 else ""
    for index, value in (passed(use.call, schema) or {}).items():
        argument = schema.arguments[index]
        if use.role is Role.SCRIPTED and value == NOTHING and argument.type == TENSOR:
            return f"does not take None as `{argument.name}`"
    return _fault_of_results(use.results, schema)


def _fault_of_results(taken: int | None, schema: Schema) -> str:
    returns = schema.returns
    if taken is None or schema.is_varret or max(taken, 1) == max(len(returns), 1):
        return ""
    if len(returns) == 1 and returns[0].type != TENSOR:  # A list or a tuple may be unpacked.
        return ""
    return f"returns {counted(len(returns), 'value')}, but the model takes {taken}"


def _breaks(uses: Sequence[Use], old: Snapshot, new: Snapshot) -> Iterator[Obstacle]:
    detections = compare(old, new)
    used = UsedOperators(uses, old, new, detections) if detections else None
    for found in detections:
        relevance = used.relevance(found) if used else None
        if relevance is None or not relevance.uses or relevance.is_doubtful:
            continue
        is_error = found.breaks and found.rule.severity in (Severity.REJECTED, Severity.MISSED)
        if is_error or relevance.is_fatal:
            yield Obstacle(found.schema.op, found.hit.message, relevance.uses[0])


def _unmet(requirements: Sequence[Requirement], version: str) -> list[Obstacle]:
    """One for each operator or model: the requirement that asks for the most."""
    worst: dict[object, Requirement] = {}
    for each in sorted(requirements, key=lambda each: (not each.first, _numbers(each.first))):
        is_too_old = not each.first or _numbers(version) < _numbers(each.first)
        if is_too_old or (each.last and _numbers(version) > _numbers(each.last)):
            worst[each.op or each.location] = each
    return sorted(Obstacle(each.op, _wording(each), each.location) for each in worst.values())


def _numbers(version: str) -> list[int]:
    """A nightly counts as the release that it leads to."""
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def _wording(requirement: Requirement) -> str:
    _, what, _, first, last = requirement
    if not first:
        return f"no known release takes it: {what}"
    if not last:
        return f"{what} needs PyTorch {first} or later"
    return f"{what} needs PyTorch {first if first == last else f'{first} to {last}'}"
