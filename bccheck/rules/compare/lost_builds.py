"""Finds operators that are still declared, but that some builds or callers have lost."""

from collections.abc import Iterator
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.model.conditions import any_of, describe, implies
from bccheck.rules.changes.operators import BINDING_REMOVED, CONDITION_ADDED, TWIN_REMOVED
from bccheck.rules.compare.pairing import Entry, Packet
from bccheck.rules.registry import Rule


class Loss(NamedTuple):
    rule: Rule
    message: str
    old: Entry
    new: Entry


def losses(packet: Packet) -> Iterator[Loss]:
    """Only source says which builds have an operator, so a dump on either side gives none."""
    old, new = (
        group((entry for entry in side if entry.declaration.site), lambda entry: entry.schema.op)
        for side in packet
    )
    for op, before in old.items():
        if after := new.get(op):
            yield from _left_a_file(before, after)
            yield from _gained_a_condition(before, after)
            yield from _lost_a_binding(before, after)


def _left_a_file(before: list[Entry], after: list[Entry]) -> Iterator[Loss]:
    files = {_file(entry) for entry in after}
    # An operator that only moves is in as many files as it was.
    if len(files) < len({_file(entry) for entry in before}):
        gone = next(entry for entry in before if _file(entry) not in files)
        message = f"it is no longer declared at {gone.declaration.location}, only in other files"
        yield Loss(TWIN_REMOVED, message, gone, after[0])


def _gained_a_condition(before: list[Entry], after: list[Entry]) -> Iterator[Loss]:
    # A file may be one build's alone, so a twin in another file does not make up for it.
    files_before, files_after = group(before, _file), group(after, _file)
    for file, old in files_before.items():
        moved_in = [entry for entry in after if _file(entry) not in files_before]
        new = files_after.get(file, []) + moved_in
        was, now = (any_of(entry.condition for entry in side) for side in (old, new))
        if new and not implies(was, now):
            message = f"it is now declared only if `{describe(now)}`"
            if was is not True:
                message += f", and was declared if `{describe(was)}`"
            yield Loss(CONDITION_ADDED, message, old[0], new[0])


def _lost_a_binding(before: list[Entry], after: list[Entry]) -> Iterator[Loss]:
    was, now = ({b for e in side for b in e.declaration.bindings} for side in (before, after))
    if now and (lost := sorted(was - now)):
        spellings = " or ".join(f"`{owner}.{before[0].schema.name}`" for owner in lost)
        message = f"it can no longer be called as {spellings}"
        yield Loss(BINDING_REMOVED, message, before[0], after[0])


def _file(entry: Entry) -> str:
    site = entry.declaration.site
    return site.file if site else ""
