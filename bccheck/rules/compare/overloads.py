"""Finds calls that name no overload and now reach another one."""

from collections.abc import Iterator
from typing import NamedTuple

from bccheck.common import limits
from bccheck.model.signatures import Call
from bccheck.model.snapshot import Order
from bccheck.rules.compare.calls import bind, sample_call, show_call
from bccheck.rules.compare.pairing import Entry, Packet
from bccheck.rules.compare.values import usual_values
from bccheck.schema.model import Schema


class Capture(NamedTuple):
    victim: Entry
    captor: Entry
    call: str | None
    is_certain: bool
    """False when the order of registration, on which it depends, is not known."""


def captures(packet: Packet, order: Order) -> Iterator[Capture]:
    if len(packet.new) < 2 or not packet.old:
        return
    old = {entry.schema.overload: entry for entry in packet.old}
    new = {entry.schema.overload: entry for entry in packet.new}
    names_repeat = any(
        entry.declaration.site is None and by_name[entry.schema.overload] is not entry
        for side, by_name in ((packet.old, old), (packet.new, new))
        for entry in side
    )
    if len(new) < 2 or max(len(old), len(new)) > limits.RIVAL_OVERLOADS or names_repeat:
        return
    files = {entry.declaration.path for entry in packet.new}
    is_ordered = order is not Order.LOST and len(files) == 1
    # Where the order is unknown, a new overload is taken to be registered last.
    altered = {
        name
        for name, entry in new.items()
        if (_takes_other_calls(old[name].schema, entry.schema) if name in old else is_ordered)
    }
    old_order, new_order = list(old), list(new)
    if not altered and (not is_ordered or old_order == new_order):
        return
    for place, (name, victim) in enumerate(old.items()):
        if name not in new:
            continue
        earlier = new_order[: new_order.index(name)] if is_ordered else new_order
        suspects = [
            new[other]
            for other in earlier
            if other in altered or (is_ordered and other not in old_order[:place])
            if other != name and _may_overlap(victim.schema, new[other].schema)
        ]
        # Only a call that no other overload took before can have been meant for this one.
        others = [old[n] for n in (old_order[:place] if is_ordered else old_order) if n != name]
        for call in _calls(victim.schema) if suspects else ():
            captor = _resolve(call, suspects)
            was_meant = captor and _resolve(call, [*others, victim]) is victim
            # A call that no longer binds to its own overload is another rule's to report.
            if captor and was_meant and _resolve(call, [new[name]]):
                code = show_call(call, victim.schema, name_overload=False)
                is_placed = order is Order.KEPT or captor.schema.overload in old
                yield Capture(victim, captor, code, is_ordered and is_placed)
                break


def _takes_other_calls(old: Schema, new: Schema) -> bool:
    return old.arguments != new.arguments and _takes(old) != _takes(new)


def _takes(schema: Schema) -> list[object]:
    return [(a.name, a.type, a.size, a.keyword_only, not a.default) for a in schema.arguments]


def _may_overlap(victim: Schema, captor: Schema) -> bool:
    """Rules out most pairs, such as an operator and its out variant, without trying a call."""
    return _can_supply(victim, captor) and (captor.is_vararg or _can_supply(captor, victim))


def _can_supply(giver: Schema, taker: Schema) -> bool:
    """Whether `giver` has enough arguments, and the right keywords, for what `taker` requires."""
    needed = [argument for argument in taker.arguments if argument.default is None]
    names = {argument.name for argument in giver.arguments}
    return len(needed) <= len(giver.arguments) and all(
        argument.name in names for argument in needed if argument.keyword_only
    )


def _resolve(call: Call, overloads: list[Entry]) -> Entry | None:
    return next((entry for entry in overloads if bind(call, entry.schema) is not None), None)


def _calls(schema: Schema) -> Iterator[Call]:
    choices = []
    for index, argument in enumerate(schema.arguments):
        values = usual_values(argument.type, argument.size, index)
        if argument.default is None:
            values = values[1:]  # Every call passes the first.
        # An empty list is as much one kind of list as another.
        choices += [{index: value} for value in values if value.data != ()]
    return filter(None, (sample_call(schema, chosen) for chosen in [{}, *choices]))
