"""Joins the readings of a tree's files: helpers get their namespace from whoever calls them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bccheck.conditions import Condition, all_of, any_of
from bccheck.facts import Declaration, Handover, Reading, Unknown, Use
from bccheck.grouping import group


class Linked(NamedTuple):
    declarations: list[Declaration]
    unknowns: list[Unknown]
    uses: list[Use]
    called_helpers: set[tuple[str, str]]
    """What would have been unknown but for a helper's callers, as its file and its source."""


def link(readings: Sequence[Reading]) -> Linked:
    linked = Linked([], [], [], set())
    followed = {location for reading in readings for location in reading.followed}
    parts = list(readings)
    for reading in readings:
        for location, found in reading.helpers:
            if location not in followed:
                parts.append(found)
                continue
            sources = [unknown.source for unknown in found.unknowns]
            sources += (declaration.placeholder_namespace for declaration in found.declarations)
            linked.called_helpers.update((location.path, source) for source in sources if source)

    handovers = group(
        (each for part in parts for each in part.handovers), lambda each: each.receiver
    )
    declarations: dict[object, Declaration] = {}
    for part in parts:
        for declaration in part.declarations:
            copies = list(_in_each_namespace(declaration, handovers))
            if copies:
                linked.called_helpers.add((declaration.path, declaration.placeholder_namespace))
            for each in copies or [declaration]:
                declarations.setdefault((each.text, each.location, each.site), each)
        linked.unknowns.extend(part.unknowns)
        for use in (*part.kernels, *part.calls):
            namespaces = _namespaces(use.placeholder_namespace, use.location.path, handovers)
            linked.uses.extend([use._replace(namespace=name) for name in namespaces] or [use])
    linked.declarations.extend(declarations.values())

    receivers = {receiver for reading in readings for receiver in reading.receivers}
    for receiver in sorted(handovers.keys() - receivers):
        reason = f"the library is handed to `{receiver}`, which is not found"
        for handover in handovers[receiver]:
            if handover.may_declare:
                location = handover.location
                linked.unknowns.append(Unknown(location, reason, "", location.path, receiver))
    return linked


def _in_each_namespace(
    found: Declaration, handovers: dict[str, list[Handover]]
) -> Iterator[Declaration]:
    bare = found.text.partition("::")[2]
    for name, condition in _namespaces(found.placeholder_namespace, found.path, handovers).items():
        site = found.site and found.site._replace(
            condition=all_of([found.site.condition, condition])
        )
        yield found._replace(text=f"{name}::{bare}", site=site, placeholder_namespace="")


def _namespaces(
    helper: str, path: str, handovers: dict[str, list[Handover]]
) -> dict[str, Condition]:
    """The namespaces whose libraries reach a helper, each with the builds in which it does."""
    namespaces: dict[str, Condition] = {}
    waiting: list[tuple[str, str, Condition]] = [(helper, path, True)] if helper else []
    seen: set[Handover] = set()
    while waiting:
        helper, path, needs = waiting.pop()
        givers = handovers.get(helper, [])
        # Static helpers of one name are common, so a caller in the same file wins.
        for giver in [each for each in givers if each.location.path == path] or givers:
            condition = all_of([needs, giver.condition])
            if giver.namespace:
                earlier = namespaces.get(giver.namespace, False)
                namespaces[giver.namespace] = any_of([earlier, condition])
            elif giver not in seen:
                seen.add(giver)
                waiting.append((giver.placeholder_namespace, giver.location.path, condition))
    return dict(sorted(namespaces.items()))
