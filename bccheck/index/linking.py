"""Joins the readings of a tree's files: helpers get their namespace from whoever calls them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.model.conditions import Condition, all_of, any_of
from bccheck.model.facts import (
    UNLINKED_CLASS,
    ClassName,
    Declaration,
    Handover,
    Reading,
    Requirement,
    Unknown,
    Use,
    names_starting,
)
from bccheck.schema.model import CLASS_PREFIX
from bccheck.schema.names import name_of

# Classes of PyTorch's own that other projects' operators take.
_OF_PYTORCH = {name: f"c10d.{name}" for name in ("ProcessGroup", "Work", "ReduceOp")}
Handovers = dict[str, list[Handover]]
"""The libraries that each function is handed, by its name."""


class Linked(NamedTuple):
    declarations: list[Declaration]
    unknowns: list[Unknown]
    feeders: list[Unknown]
    uses: list[Use]
    requirements: list[Requirement]
    handovers: Handovers
    called_helpers: set[tuple[str, str]]
    """What would have been unknown but for a helper's callers, as its file and its source."""


def link(readings: Sequence[Reading]) -> Linked:
    linked = Linked([], [], [], [], [], {}, set())
    followed = {location for reading in readings for location in reading.followed}
    # What feeds a helper still counts where its callers do not make all of it known.
    unread = {location for each in readings if _has_unread(each) for location in each.followed}
    parts = list(readings)
    for reading in readings:
        for location, found in reading.helpers:
            if location not in followed:
                parts.append(found)
                continue
            if location in unread:
                parts.append(Reading(feeders=found.feeders))
                found = found._replace(feeders=())
            sources = [unknown.source for unknown in (*found.unknowns, *found.feeders)]
            sources += (declaration.placeholder_namespace for declaration in found.declarations)
            linked.called_helpers.update((location.path, source) for source in sources if source)

    handovers = (each for part in parts for each in part.handovers)
    linked.handovers.update(group(handovers, lambda each: each.receiver))
    for part in parts:
        linked.unknowns.extend(part.unknowns)
        linked.requirements.extend(part.requirements)
        linked.uses.extend(link_uses((*part.kernels, *part.calls), linked.handovers))
    linked.feeders.extend(dict.fromkeys(each for part in parts for each in part.feeders))
    _add_declarations(linked, parts)
    linked.unknowns.extend(_handed_to_nothing(readings, linked.handovers))
    linked.unknowns.extend(_quoted_but_undeclared(readings, linked))
    return linked


def _has_unread(reading: Reading) -> bool:
    if not reading.followed:
        return False
    return bool(reading.unknowns) or any(e.is_function_signature for e in reading.declarations)


def _add_declarations(linked: Linked, parts: list[Reading]) -> None:
    classes = group((each for part in parts for each in part.classes), lambda each: each.cpp_name)
    declarations: dict[object, Declaration] = {}
    for part in parts:
        for declaration in part.declarations:
            if declaration.unknown_parts:
                declaration = _with_classes_named(declaration, part.classes, classes)
            copies = []
            if declaration.placeholder_namespace:
                copies = list(_in_each_namespace(declaration, linked.handovers))
            if copies:
                linked.called_helpers.add((declaration.path, declaration.placeholder_namespace))
            for each in copies or [declaration]:
                declarations.setdefault((each.text, each.location, each.site, each.static_of), each)
    misnaming = _wrappers_that_misname(declarations.values())
    for declaration in declarations.values():
        if declaration.named_by_wrapper and declaration.named_by_wrapper[0] in misnaming:
            linked.unknowns.append(_misnamed(declaration))
        else:
            linked.declarations.append(declaration)


def _handed_to_nothing(readings: Sequence[Reading], handovers: Handovers) -> Iterator[Unknown]:
    receivers = {receiver for reading in readings for receiver in reading.receivers}
    for receiver in sorted(handovers.keys() - receivers):
        reason = f"the library is handed to `{receiver}`, which is not found"
        for handover in handovers[receiver]:
            if handover.may_declare:
                location, could_be = handover.location, names_starting(handover.namespace)
                yield Unknown(location, reason, "", location.path, receiver, could_be=could_be)


def _quoted_but_undeclared(readings: Sequence[Reading], linked: Linked) -> list[Unknown]:
    """A literal that looks like a schema counts only if some declaration is computed."""
    quoted = [each for reading in readings for each in reading.quoted_schemas]
    if not quoted or all(unknown.op or unknown.is_whole_file for unknown in linked.unknowns):
        return []
    wanted = {name_of(each.source).name for each in quoted}
    declared = (name_of(each.text) for each in linked.declarations)
    names = {name.unqualified for name in declared if name.name in wanted}
    names |= {unknown.name.unqualified for unknown in linked.unknowns}
    return [each for each in quoted if name_of(each.source).unqualified not in names]


def link_uses(uses: Iterable[Use], handovers: Handovers) -> Iterator[Use]:
    """A kernel in a function that is handed libraries is one in each of their namespaces."""
    for use in uses:
        helper = use.placeholder_namespace
        namespaces = _namespaces(helper, use.location.path, handovers) if helper else ()
        yield from [use._replace(namespace=name) for name in namespaces] or [use]


def _in_each_namespace(found: Declaration, handovers: Handovers) -> Iterator[Declaration]:
    for name, condition in _namespaces(found.placeholder_namespace, found.path, handovers).items():
        site = found.site and found.site._replace(
            condition=all_of([found.site.condition, condition])
        )
        yield found.in_namespace(name)._replace(site=site, placeholder_namespace="")


def _namespaces(helper: str, path: str, handovers: Handovers) -> dict[str, Condition]:
    """The namespaces whose libraries reach a helper, each with the builds in which it does."""
    namespaces: dict[str, Condition] = {}
    waiting: list[tuple[str, str, Condition]] = [(helper, path, True)]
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


def _wrappers_that_misname(declarations: Iterable[Declaration]) -> set[str]:
    """If several functions share a wrapper's first string, that string is no operator's name."""
    wrapped = (each for each in declarations if each.named_by_wrapper)
    namesakes = group(wrapped, lambda each: (each.named_by_wrapper[0], each.name))
    return {
        wrapper
        for (wrapper, _), same in namesakes.items()
        if len({each.named_by_wrapper for each in same}) > 1
    }


def _misnamed(declaration: Declaration) -> Unknown:
    wrapper, function = declaration.named_by_wrapper
    reason = (
        f"several functions give `{wrapper}` the same first string, so that is no name;"
        " if the function's is, say `named_by: function` in the config"
    )
    op = str(declaration.name._replace(name=function))
    signature = declaration.text[declaration.text.index("(") :]
    return Unknown(declaration.location, reason, op, declaration.path, function + signature)


def _with_classes_named(
    found: Declaration, in_its_file: Sequence[ClassName], anywhere: dict[str, list[ClassName]]
) -> Declaration:
    """Gives each C++ class in an inferred schema the name under which it is registered."""
    text, left = found.text, []
    for part in found.unknown_parts:
        name = part.source.removeprefix(UNLINKED_CLASS)
        nearest = [each for each in in_its_file if each.cpp_name == name] or anywhere.get(name, [])
        owners = {each.owner for each in nearest} or {_OF_PYTORCH.get(name, "")}
        if part.source.startswith(UNLINKED_CLASS) and len(owners) == 1 and all(owners):
            text = text.replace(f"<{part.source}>", CLASS_PREFIX + owners.pop())
        else:
            left.append(part)
    return found._replace(text=text, unknown_parts=tuple(left))
