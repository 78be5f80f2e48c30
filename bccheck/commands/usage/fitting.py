"""Whether a project or model runs on each bundled release, or on some inputs taken together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from bccheck.commands.usage.call_hits import fault_of_kernel
from bccheck.commands.usage.catalogue import catalogue_of, every_release
from bccheck.commands.usage.relevance import UsedOperators
from bccheck.commands.usage.runtimes import RUNTIMES, why_unfit
from bccheck.common.errors import counted
from bccheck.model.facts import Requirement, Role, Use, one_a_line
from bccheck.model.findings import Fit, Obstacle
from bccheck.model.signatures import NOTHING
from bccheck.model.snapshot import Order, Snapshot
from bccheck.releases.store import bundled
from bccheck.rules.compare.calls import passed, why_not_unpacked, why_refused
from bccheck.rules.compare.engine import compare
from bccheck.rules.registry import Severity
from bccheck.schema.model import TENSOR, Schema
from bccheck.schema.names import packet_of


def fit_of_each_release(
    uses: Sequence[Use], requirements: Sequence[Requirement], built_for: str | None
) -> Iterator[Fit]:
    packets = packets_of(uses)
    reference = side_of(built_for, packets) if built_for else None
    previous = None
    for release in bundled().builds:
        side = side_of(release, packets)
        fit = fit_of(uses, requirements, side, reference)
        if previous and not reference:
            unfit = {each.op for each in fit.problems}
            changes = {e.op: e for e in _breaks(uses, previous, side) if e.op not in unfit}
            fit = fit._replace(changes=tuple(sorted(changes.values())))
        yield fit
        previous = side


def packets_of(uses: Sequence[Use]) -> set[str]:
    """The names of PyTorch's operators that the uses may mean."""
    return {schema.packet for use in uses for schema in every_release().named(use)}


def side_of(release: str, packets: set[str]) -> Snapshot:
    """A release, with only the operators of these names."""
    texts = [text for text in bundled().schemas(release) if packet_of(text) in packets]
    return Snapshot(release, one_a_line(texts, release), order=Order.LOST, torch_version=release)


def fit_of(
    uses: Sequence[Use],
    requirements: Sequence[Requirement],
    side: Snapshot,
    built_for: Snapshot | None = None,
) -> Fit:
    """`built_for` is a side that the project is known to work with."""
    catalogue = catalogue_of(side.declarations)
    by_op: dict[str, Obstacle] = {}
    for use in uses:
        if message := misfit(use, catalogue.named(use)):
            by_op.setdefault(use.op, Obstacle(use.op, message, use.location))
    for obstacle in _breaks(uses, built_for, side) if built_for else ():
        by_op.setdefault(obstacle.op, obstacle)
    unmet = _unmet(requirements, side.torch_version) if side.torch_version else []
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
    if not detections:
        return
    used = UsedOperators(uses, old, new, detections)
    for found in detections:
        relevance = used.relevance(found)
        if not relevance.uses or relevance.is_doubtful:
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
    releases = first if first == last else f"{first} to {last}"
    return f"{what} needs PyTorch {releases}"
