"""Makes two snapshots comparable, and narrows them to what is asked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bccheck.common.errors import counted
from bccheck.common.matching import without
from bccheck.inputs.snapshots import require_well_formed
from bccheck.model.facts import Declaration, Unknown
from bccheck.model.snapshot import Snapshot


class Comparable(NamedTuple):
    old: Snapshot
    new: Snapshot
    notes: list[str]
    """What was done to them."""
    left_out: list[Declaration]
    """The old schemas that the new side could not have had."""


def comparable(old: Snapshot, new: Snapshot, namespaces: Sequence[str]) -> Comparable:
    old, new = _with_old_faults_excused(old, new)
    if old.is_source != new.is_source:
        old, new = as_pytorch_lists(old), as_pytorch_lists(new)
    notes = []
    if old.has_old_printer != new.has_old_printer:
        name = old.name if old.has_old_printer else new.name
        notes.append(
            f"{name} is from PyTorch's printer before 1.13, which shows enum types as `int` and"
            " no annotations on list elements; only the torch profile reports such differences"
        )
    left_out: list[Declaration] = []
    if old.release or new.release or old.build or new.build:
        from bccheck.commands.out_of_reach import out_of_reach

        left_out, note = out_of_reach(old, new)
        if left_out:
            notes.append(note)
            old = old._replace(declarations=without(old.declarations, left_out, id))
    if old.is_wheel and (shipped := _skipped_by(new, old)):
        notes.append(
            f"not compared: {counted(len(shipped), 'schema')} that {old.name} ships in files which"
            f" {new.name} skips, as at {shipped[0].location}; name their folders in `sources`"
        )
        old = old._replace(declarations=without(old.declarations, shipped, id))
    if namespaces:
        old, new = (_narrowed(side, namespaces) for side in (old, new))
    return Comparable(old, new, notes, left_out)


def _skipped_by(new: Snapshot, wheel: Snapshot) -> list[Declaration]:
    """All of a wheel is read, so it has operators in folders that a checkout passes over."""
    present = {each.name for each in new.declarations}
    absent = (each for each in wheel.declarations if each.name not in present)
    return [each for each in absent if each.site and new.has_skipped(each.site.file)]


def as_pytorch_lists(side: Snapshot) -> Snapshot:
    """A dump does not say which class a static method is of, so against one neither does source."""
    if not side.is_source:
        return side
    return side._replace(
        declarations=[e._replace(static_of="") if e.static_of else e for e in side.declarations]
    )


def _with_old_faults_excused(old: Snapshot, new: Snapshot) -> tuple[Snapshot, Snapshot]:
    """In source, a declaration that was malformed already must not block its own repair."""
    in_dumps = [each for each in old.malformed if not each.declaration.site]
    require_well_formed(old._replace(malformed=in_dumps))
    inherited = {each.declaration.text for each in old.malformed}
    fresh = [
        each
        for each in new.malformed
        if each.declaration.text not in inherited or not each.declaration.site
    ]
    require_well_formed(new._replace(malformed=fresh))
    warnings = tuple(
        f"the old declaration at {each.declaration.location} is malformed: {each.problem}"
        for each in old.malformed
    )
    remaining = {each.declaration.text for each in new.malformed}
    old = old._replace(
        warnings=old.warnings + warnings,
        malformed=[each for each in old.malformed if each.declaration.text in remaining],
    )
    return _with_faults_unknown(old), _with_faults_unknown(new)


def _with_faults_unknown(side: Snapshot) -> Snapshot:
    from bccheck.readers.schema_text import name_in

    unknowns = list(side.unknowns)
    for declaration, problem, _ in side.malformed:
        text, file = declaration.text, declaration.file
        reason = f"it is malformed: {problem}"
        unknowns.append(Unknown(declaration.location, reason, name_in(text, ""), file, text))
    return side._replace(unknowns=unknowns)


def _narrowed(side: Snapshot, namespaces: Sequence[str]) -> Snapshot:
    return side._replace(
        uses=[each for each in side.uses if each.namespace in namespaces],
        libraries=[each for each in side.libraries if each.namespace in namespaces],
        declarations=[each for each in side.declarations if each.name.library in namespaces],
        unknowns=[each for each in side.unknowns if each.name.library in ("", *namespaces)],
    )
