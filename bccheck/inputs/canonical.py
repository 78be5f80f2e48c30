"""A snapshot's schemas, with differences of spelling taken out."""

from __future__ import annotations

from collections.abc import Iterable

from bccheck.common.grouping import group
from bccheck.inputs.requirements import require_well_formed
from bccheck.model.snapshot import Snapshot
from bccheck.schema.names import name_of
from bccheck.schema.parser import parse
from bccheck.schema.printer import show


def canonical_lines(snapshots: Iterable[Snapshot]) -> list[str]:
    """The lines of a dump: sorted, and the same for the same operators however they are written."""
    return sorted(
        {
            # The parentheses are how a dump from the old printer is known for one.
            show(parse(declaration.text), bracket_lone_return=snapshot.has_old_printer)
            for snapshot in snapshots
            for declaration in require_well_formed(snapshot).declarations
            if not declaration.incomplete_reason
        }
    )


def size_of(snapshot: Snapshot) -> int:
    """How many distinct schemas it has. Twins in source may be spelled differently."""
    texts = {declaration.text for declaration in snapshot.declarations}
    if not snapshot.is_source:
        return len(texts)
    namesakes = group(texts, name_of).values()
    return sum(len(set(map(parse, same))) if len(same) > 1 else 1 for same in namesakes)
