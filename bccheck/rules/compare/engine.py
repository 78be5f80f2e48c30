"""Runs the rules over two snapshots."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from bccheck.common import limits
from bccheck.model.snapshot import Order, Snapshot
from bccheck.rules.changes import operators
from bccheck.rules.compare import printers, torch_verdict
from bccheck.rules.compare.change import Change, Hit, Trigger
from bccheck.rules.compare.lost_builds import losses
from bccheck.rules.compare.overloads import captures
from bccheck.rules.compare.pairing import Entry, Packet, Pair, changed_packets, pair_up
from bccheck.rules.compare.replacements import Replacements
from bccheck.rules.compare.witness import Witness, find_witness, witness_of_removal
from bccheck.rules.registry import CALLERS, Rule, Scope, Severity, detectors
from bccheck.schema.model import Schema

_REJECTIONS = (Severity.REJECTED, Severity.RELABELLED, Severity.NAMED)


class Detection(NamedTuple):
    """A rule's hit on a pair, before any policy has given it a level."""

    rule: Rule
    hit: Hit
    old: Entry | None
    new: Entry | None
    breaks: tuple[str, ...] = ()
    silent: bool = False
    witness: Witness | None = None
    direction: str = "backward"

    @property
    def subject(self) -> Entry:
        """The old declaration, or for an addition the new one."""
        entry = self.old or self.new
        assert entry is not None
        return entry

    @property
    def schema(self) -> Schema:
        return self.subject.schema


def compare(old: Snapshot, new: Snapshot, *, forward: bool = False) -> list[Detection]:
    detections: list[Detection] = []
    removed: list[Entry] = []
    added: list[Entry] = []
    order = Order.LOST if old.order is Order.LOST else new.order
    for packet in changed_packets(old.declarations, new.declarations):
        pairs, fresh = pair_up(packet)
        added += fresh
        for pair in pairs:
            if pair.new is None:
                removed.append(pair.old)
                continue
            detections += _backward(pair.old, pair.new, old, new, is_unique=not pair.rivals)
            if forward:
                detections += _forward(pair, pair.new, old, new)
        detections += _captures(packet, order)
        for rule, message, before, after in losses(packet):
            detections.append(Detection(rule, Hit(message), before, after, rule.breaks))
    replacements = Replacements([e.schema for e in added if removed], [e.schema for e in removed])
    for entry in removed:
        detections.append(_removal(entry, replacements))
        if forward:
            hit = Hit("it was removed, which PyTorch's forward rule rejects too")
            detections.append(Detection(operators.FORWARD, hit, entry, None, direction="forward"))
    detections += (Detection(operators.ADDED, Hit("it was added"), None, e) for e in added)
    return _without_twins(detections)


def _as_printed_alike(
    before: Schema, after: Schema, old: Snapshot, new: Snapshot
) -> tuple[Schema, Schema]:
    if old.has_old_printer and not new.has_old_printer:
        after = printers.as_old_printer_shows(after)
    elif new.has_old_printer and not old.has_old_printer:
        before = printers.as_old_printer_shows(before)
    before = printers.with_losses_restored(before, after)
    return before, printers.with_losses_restored(after, before)


def _backward(
    before: Entry, after: Entry, old: Snapshot, new: Snapshot, is_unique: bool
) -> list[Detection]:
    alike = _as_printed_alike(before.schema, after.schema, old, new)
    found = []
    if alike[0] != alike[1]:
        change = Change(*alike)
        # Each finding spells out a whole call, so one for each argument would be quadratic.
        is_huge = any(len(schema.arguments) > limits.ITEMIZED_ARGUMENTS for schema in alike)
        for rule, detect in detectors(Scope.SCHEMAS):
            for hit in islice(detect(change), 1 if is_huge else None):
                found.append(_with_evidence(Detection(rule, hit, before, after), change, is_unique))
    is_explained = any(detection.rule.severity in _REJECTIONS for detection in found)
    if not is_explained and not torch_verdict.is_backward_compatible(before.schema, after.schema):
        # Passing here would hide a break, so a gap in the rules is a crash instead.
        assert torch_verdict.is_backward_compatible(*alike), f"no rule explains {before}, {after}"
        hit = Hit("one side was printed with less detail than the other")
        found.append(Detection(operators.REPRINTED, hit, before, after))
    return found


def _with_evidence(detection: Detection, change: Change, is_unique: bool) -> Detection:
    rule, hit = detection.rule, detection.hit
    breaks = rule.breaks if hit.breaks is None else hit.breaks
    has_call = hit.trigger is not Trigger.VALUE or hit.value is not None
    witness = find_witness(change, hit) if CALLERS in breaks and has_call else None
    silent = hit.silent
    if silent is None:
        silent = rule.silent if witness is None else not witness.fails
    # Where a name repeats, torch.ops cannot say which schema a call is for.
    witness = witness if is_unique else None
    return Detection(rule, hit, detection.old, detection.new, breaks, silent, witness)


def _forward(pair: Pair, after: Entry, old: Snapshot, new: Snapshot) -> Iterator[Detection]:
    before = pair.old
    candidates = [after.schema, *(rival.schema for rival in pair.rivals)]
    obstacles = [torch_verdict.forward_obstacle(before.schema, schema) for schema in candidates]
    if all(obstacles):
        alike = (_as_printed_alike(before.schema, schema, old, new) for schema in candidates)
        real = [torch_verdict.forward_obstacle(*schemas) for schemas in alike]
        rule, message = (
            (operators.FORWARD, real[0]) if all(real) else (operators.REPRINTED, obstacles[0])
        )
        yield Detection(rule, Hit(message), before, after, rule.breaks, direction="forward")


def _captures(packet: Packet, order: Order) -> Iterator[Detection]:
    rule = operators.CAPTURED
    for victim, captor, call, is_certain in captures(packet, order):
        calls = "some calls that name no overload" if is_certain or not call else f"`{call}`"
        message = f"`{captor.schema.op}` now takes {calls}"
        message += "" if is_certain else ", if it is registered first"
        witness = Witness(call, fails=False) if is_certain else None
        yield Detection(rule, Hit(message), victim, captor, rule.breaks, True, witness)


def _removal(entry: Entry, replacements: Replacements) -> Detection:
    rule, schema = operators.REMOVED, entry.schema
    what = "overload" if schema.overload else "operator"
    if entry.owner:
        what = "method"
    hit = Hit(f"the {what} was removed", hint=replacements.hint(schema))
    return Detection(rule, hit, entry, None, rule.breaks, witness=witness_of_removal(schema))


def _without_twins(detections: list[Detection]) -> list[Detection]:
    """The same edit to both declarations of an operator is one cause."""
    first: dict[object, Detection] = {}
    for found in detections:
        schemas = (entry and (entry.owner, entry.schema) for entry in (found.old, found.new))
        first.setdefault((found.rule.id, found.direction, found.hit.message, *schemas), found)
    return list(first.values())
