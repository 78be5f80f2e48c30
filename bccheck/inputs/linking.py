"""Joins the readings of a tree's files, giving helpers the namespace of whoever calls them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from bccheck.facts import Declaration, Handover, Reading, Unknown


def reaches_other_files(reading: Reading) -> bool:
    """Whether its declarations can be known only together with files that it does not name."""
    receivers = {handover.receiver for handover in reading.handovers}
    stand_ins = {declaration.placeholder_namespace for declaration in reading.declarations} - {""}
    return bool(receivers - reading.receivers or stand_ins - receivers)


def link(readings: Sequence[Reading]) -> tuple[list[Declaration], list[Unknown]]:
    settled = {location for reading in readings for location in reading.followed}
    helpers = {helper for reading in readings for helper in reading.receivers}
    handovers = defaultdict(list)
    unknowns: list[Unknown] = []
    for reading in readings:
        unknowns += (unknown for unknown in reading.unknowns if unknown.location not in settled)
        for handover in reading.handovers:
            handovers[handover.receiver].append(handover)
            if handover.receiver not in helpers:
                reason = f"the library is handed to `{handover.receiver}`, which is not found"
                unknowns.append(Unknown(handover.location, reason, file=handover.location.path))
    declarations: dict[object, Declaration] = {}
    for reading in readings:
        for found in reading.declarations:
            if not (found.placeholder_namespace and found.location in settled):
                for linked in _in_each_namespace(found, handovers):
                    declarations.setdefault((linked.text, linked.location, linked.site), linked)
    return list(declarations.values()), unknowns


def _in_each_namespace(
    found: Declaration, handovers: dict[str, list[Handover]]
) -> list[Declaration]:
    if not found.placeholder_namespace:
        return [found]
    namespaces = set()
    waiting, seen = [(found.placeholder_namespace, found.path)], set()
    while waiting:
        helper, path = step = waiting.pop()
        if step not in seen:
            seen.add(step)
            givers = handovers.get(helper, [])
            # Static helpers of one name are common, so a caller in the same file wins.
            for giver in [g for g in givers if g.location.path == path] or givers:
                namespaces.add(giver.namespace)
                waiting += [(giver.placeholder_namespace, giver.location.path)] * bool(
                    giver.placeholder_namespace
                )
    bare = found.text.partition("::")[2]
    named = sorted(namespaces - {""})
    return [found._replace(text=f"{name}::{bare}", placeholder_namespace="") for name in named] or [
        found
    ]
