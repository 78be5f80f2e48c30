"""Finds calls that name no overload and now reach another one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bccheck import limits
from bccheck.compare.calls import Call, bind, sample_call, show_call
from bccheck.compare.pairing import Entry, Packet
from bccheck.compare.values import usual_values
from bccheck.schema.model import Schema


class Capture(NamedTuple):
    victim: Entry
    captor: Entry
    call: str | None
    is_certain: bool
    """False when the order of registration, on which it depends, is not known."""


def captures(packet: Packet, is_ordered: bool) -> Iterator[Capture]:
    old = {entry.schema.overload: entry for entry in packet.old}
    new = {entry.schema.overload: entry for entry in packet.new}
    names_repeat = any(
        entry.declaration.site is None and by_name[entry.schema.overload] is not entry
        for side, by_name in ((packet.old, old), (packet.new, new))
        for entry in side
    )
    if len(new) < 2 or max(len(old), len(new)) > limits.RIVAL_OVERLOADS or names_repeat:
        return
    is_ordered = is_ordered and len({entry.declaration.path for entry in packet.new}) == 1
    # Where the order is unknown, a new overload is taken to be registered last.
    suspects = [
        entry
        for name, entry in new.items()
        if (_takes(old[name].schema) != _takes(entry.schema) if name in old else is_ordered)
    ]
    was_reordered = is_ordered and [n for n in old if n in new] != [n for n in new if n in old]
    if not suspects and not was_reordered:
        return
    for name, victim in old.items():
        for call in _calls(victim.schema) if name in new else ():
            if bind(call, new[name].schema) is None:
                continue  # It breaks outright, which another rule reports.
            if is_ordered:
                captor = _resolve(call, list(new.values()))
                was_reached = _resolve(call, list(old.values())) is victim
            else:
                captor = _resolve(call, [e for e in suspects if e.schema.overload != name])
                was_reached = captor is not None and [victim] == [
                    e for e in old.values() if bind(call, e.schema) is not None
                ]
            if was_reached and captor is not None and captor.schema.overload != name:
                code = show_call(call, victim.schema, name_overload=False)
                yield Capture(victim, captor, code, is_ordered)
                break


def _takes(schema: Schema) -> list[object]:
    return [
        (a.name, a.compared_type, a.size, a.keyword_only, not a.default) for a in schema.arguments
    ]


def _resolve(call: Call, overloads: list[Entry]) -> Entry | None:
    return next((entry for entry in overloads if bind(call, entry.schema) is not None), None)


def _calls(schema: Schema) -> Iterator[Call]:
    choices = [
        {index: value}
        for index, argument in enumerate(schema.arguments)
        for value in usual_values(argument.type, argument.size, index)[argument.default is None :]
        if value.data != ()  # An empty list is as much one kind of list as another.
    ]
    return filter(None, (sample_call(schema, chosen) for chosen in [{}, *choices]))
