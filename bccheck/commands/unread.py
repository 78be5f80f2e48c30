"""Decides what becomes of declarations that could not be read on one side or on both.

This is the one place that says whether an operator which vanished was removed, or is only unknown.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

from bccheck.commands.partial import with_unknown_parts_matched
from bccheck.common.errors import BccheckError
from bccheck.common.matching import group, unmatched
from bccheck.model.facts import Declaration, Site, Unknown
from bccheck.model.findings import ListedUnknown
from bccheck.model.location import Location
from bccheck.model.snapshot import Snapshot
from bccheck.readers.languages import language_of
from bccheck.rules.registry import Problem
from bccheck.schema.model import CLASS_PREFIX
from bccheck.schema.names import OperatorName


class Accounted(NamedTuple):
    old: Snapshot
    new: Snapshot
    """The sides to compare. An operator that only the old one has was removed."""
    edits: list[Problem]
    """The unknown declarations that the change touched."""
    unknowns: list[ListedUnknown]


def listed_once(unknowns: Iterable[Unknown]) -> list[ListedUnknown]:
    """Those that differ only in what a report does not show are one."""
    listed = (ListedUnknown(each.location, each.op or None, each.reason) for each in unknowns)
    return list(dict.fromkeys(listed))


def account_for_unread(old: Snapshot, new: Snapshot, *, lists_all: bool) -> Accounted:
    """Without `lists_all`, only the unknowns that the change affects are listed."""
    _refuse_newly_unreadable_files(old, new)
    has_unread = old.unknowns or new.unknowns or old.feeders
    if not (has_unread or any(each.through for each in old.declarations)):
        return Accounted(old, new, [], [])
    gone, fresh = _unmatched(old.unknowns, new.unknowns)
    # A helper that has lost its last caller reads as unknown, but declares nothing new.
    fresh = [each for each in fresh if (each.file, each.source) not in old.called_helpers]
    gone = [each for each in gone if (each.file, each.source) not in new.called_helpers]
    old, new, edits = _with_namespaces_matched(old, new, fresh)
    old, new, partial_edits = with_unknown_parts_matched(old, new)
    edits += partial_edits
    covers = _Covers(new, gone, fresh)
    listed = listed_once(new.unknowns if lists_all else fresh)

    compared = []
    declared = {declaration.name for declaration in new.declarations}
    for declaration in old.declarations:
        cover = None
        if declaration.name not in declared:
            file = declaration.site.file if declaration.site else None
            cover = covers.find(declaration.name, file) or _unfollowed(declaration, new)
        if cover is None:
            compared.append(declaration)
            continue
        if not cover.op or not (lists_all or cover in fresh):
            reason = f"it is no longer found, but may be the declaration at {cover.location}"
            listed.append(ListedUnknown(declaration.location, str(declaration.name), reason))
        edits.append(_no_longer_known(declaration, cover))

    still_declared = declared | {name.unqualified for name in declared}
    for unknown in gone:
        if unknown.is_partial:
            continue  # Its declaration is compared.
        name = unknown.name
        if unknown.op and name not in still_declared and not covers.find(name, unknown.file):
            compared.append(_declaration_of(unknown))
        else:
            edits += _edit_of(unknown, new, fresh)
    edits += _edits_of_feeders(old, new, {each.old_location for each in edits})
    has_two_sources = old.is_source and new.is_source
    return Accounted(
        old._replace(declarations=compared), new, edits if has_two_sources else [], listed
    )


def _edits_of_feeders(
    old: Snapshot, new: Snapshot, reported: set[Location | None]
) -> Iterator[Problem]:
    """A statement that is only added breaks nothing. A file that is reported is not so again."""
    lost, added = _unmatched(old.feeders, new.feeders)
    paths = {location.path for location in reported if location}
    lost = [each for each in lost if (each.file, each.source) not in new.called_helpers]
    # When a call goes, so does all that it passed. The call is what names the operator.
    naming = {each.file for each in lost if '"' in each.source}
    for feeder in lost:
        if feeder.location.path in paths or (feeder.file in naming and '"' not in feeder.source):
            continue
        for problem in _edit_of(feeder, new._replace(declarations=()), added):
            event = "was edited" if problem.location else "is gone"
            yield problem._replace(message=f"it {event}, and {feeder.reason}")


def _unfollowed(declaration: Declaration, new: Snapshot) -> Unknown | None:
    """A call that led to the declaration, and that the new side has but cannot follow."""
    if new.tree is None:
        return None
    return next(filter(None, starmap(new.tree.unfollowed_call, declaration.through)), None)


def _refuse_newly_unreadable_files(old: Snapshot, new: Snapshot) -> None:
    """Otherwise a slip in a file would take all of its operators out of the gate."""
    before = (*old.unknowns, *old.unreadable_imports)
    unreadable_before = {unknown.file for unknown in before if unknown.is_whole_file}
    for unknown in (*new.unknowns, *new.unreadable_imports):
        is_new = unknown.is_whole_file and unknown.file not in unreadable_before
        if is_new and unknown.file in old.declaring_files:
            raise BccheckError(
                f"{unknown.location}: {unknown.reason}\n"
                "the old side's operators depend on this file, so they cannot be compared"
            )


def _unmatched(
    old: Sequence[Unknown], new: Sequence[Unknown]
) -> tuple[list[Unknown], list[Unknown]]:
    """The unknowns of each side that the other does not have, in the same file or moved."""
    return unmatched(
        old,
        new,
        lambda unknown: (unknown.op, unknown.source, unknown.file),
        lambda unknown: (unknown.op, unknown.source),
    )


class _Covers:
    """Finds the unknown on the new side that may be what became of an old operator."""

    def __init__(self, new: Snapshot, gone: list[Unknown], fresh: list[Unknown]) -> None:
        self._by_name = {
            unknown.name: unknown
            for unknown in new.unknowns
            if unknown.op and not unknown.is_partial
        }
        # A nameless unknown that was only edited is not one more, and stands for no other.
        lost = Counter(unknown.file for unknown in gone if not unknown.op)
        nameless = group((unknown for unknown in fresh if not unknown.op), lambda each: each.file)
        self._by_file = {
            file: unknowns[-1] for file, unknowns in nameless.items() if len(unknowns) > lost[file]
        }
        self._compiled = next((unknown for unknown in fresh if unknown.is_compiled), None)
        self._declaring = new.declaring_files

    def find(self, name: OperatorName, file: str | None) -> Unknown | None:
        named = self._by_name.get(name) or self._by_name.get(name.unqualified)
        if named or file is None:
            return named
        # A wheel has a compiled library where its source archive has C++.
        if self._compiled and language_of(file) == "cpp" and file not in self._declaring:
            return self._compiled
        return self._by_file.get(file)


def _with_namespaces_matched(
    old: Snapshot, new: Snapshot, fresh: list[Unknown]
) -> tuple[Snapshot, Snapshot, list[Problem]]:
    """Where one side's namespace is only a placeholder, the bare name decides which is which."""
    if not any(each.placeholder_namespace for side in (old, new) for each in side.declarations):
        return old, new, []
    old_names, new_names = ({each.name for each in side.declarations} for side in (old, new))
    vanished = {
        each.name.unqualified: each for each in old.declarations if each.name not in new_names
    }
    may_be_called_unseen = any(not unknown.op for unknown in fresh)
    renamed: dict[OperatorName, str] = {}
    declarations, edits = [], []
    for declaration in new.declarations:
        namesake = vanished.get(declaration.name.unqualified)
        placeholder = declaration.placeholder_namespace
        if namesake is None or declaration.name in old_names:
            declarations.append(declaration)
        elif placeholder:
            helper = (declaration.file, placeholder)
            if helper in old.called_helpers and not may_be_called_unseen:
                continue  # Nothing hands this helper a library any more.
            declarations.append(declaration.in_namespace(namesake.name.library))
            if not namesake.placeholder_namespace:
                cover = Unknown(declaration.location, declaration.incomplete_reason)
                edits.append(_no_longer_known(namesake, cover._replace(source=declaration.text)))
        else:
            declarations.append(declaration)
            if namesake.placeholder_namespace:
                renamed[namesake.name] = declaration.name.library
    earlier = [
        each.in_namespace(renamed[each.name]) if each.name in renamed else each
        for each in old.declarations
    ]
    return old._replace(declarations=earlier), new._replace(declarations=declarations), edits


def _declaration_of(unknown: Unknown) -> Declaration:
    """A schema that says nothing but the name, so that its removal is reported as any other."""
    text = f"{unknown.op}(...) -> ..."
    if unknown.owner:
        text = f"{unknown.name.name}({CLASS_PREFIX}{unknown.owner} _0, ...) -> ..."
    return Declaration(text, *unknown.location, Site(unknown.file))


def _no_longer_known(declaration: Declaration, cover: Unknown) -> Problem:
    message = f"it can no longer be compared, as {cover.reason}"
    return Problem(
        declaration.name,
        message,
        cover.location,
        cover.source,
        declaration.location,
        declaration.text,
    )


def _edit_of(unknown: Unknown, new: Snapshot, fresh: list[Unknown]) -> Iterator[Problem]:
    name = unknown.name if unknown.op else None
    old_text = None if unknown.is_whole_file else unknown.source
    before = Problem(name, "", None, None, unknown.location, old_text)
    namesakes = [each for each in fresh if each.op == unknown.op and not each.is_partial]
    neighbours = [each for each in namesakes if name or each.file == unknown.file]
    if neighbours:
        after = min(neighbours, key=lambda each: abs(each.location.line - unknown.location.line))
        message = f"it was edited, and cannot be compared, as {after.reason}"
        text = None if after.is_whole_file else after.source
        yield before._replace(message=message, location=after.location, text=text)
        return
    for declaration in new.declarations:
        is_successor = name in (declaration.name, declaration.name.unqualified)
        is_in_file = declaration.site is not None and declaration.site.file == unknown.file
        if (is_successor and unknown.is_refused) or (is_in_file and unknown.is_whole_file):
            return  # It was repaired.
        if is_successor:
            message = f"it cannot be compared with the old declaration, where {unknown.reason}"
            yield before._replace(
                message=message, location=declaration.location, text=declaration.text
            )
            return
    yield before._replace(message=f"it is gone, and could not be read, as {unknown.reason}")
