"""Makes snapshots of what the readers found in source."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from bccheck.index.linking import Linked, link, link_uses
from bccheck.inputs.placement import Placement
from bccheck.inputs.snapshots import faults_in
from bccheck.model.facts import Declaration, Reading, Unknown, Use
from bccheck.model.location import span_between
from bccheck.model.snapshot import Answer, Malformed, Packet, Question, Snapshot
from bccheck.readers.languages import language_of
from bccheck.schema.dialect import SchemaError

if TYPE_CHECKING:
    from bccheck.index.scan import Scan


def of_scan(scan: Scan, name: str, placement: Placement) -> Snapshot:
    readings = scan.readings()
    linked = link(readings)
    snapshot = _of_linked(linked, readings, name, placement)
    # A module that only offers helpers can be unreadable too, and its users' operators with it.
    beside = (unknown for each in scan.readings(chosen=False) for unknown in each.unknowns)
    unreadable = [placement.unknown(each) for each in beside if each.is_whole_file]
    elsewhere = None
    if others := scan.readings_for_uses():
        elsewhere = of_readings(others, name, placement)
        # Either kind of file may hand a library to a function of the other.
        linked = link([*(each._replace(declarations=()) for each in readings), *others])
    return snapshot._replace(
        uses=(),
        elsewhere=elsewhere,
        text_of=lambda path: scan.text_of(placement.unshown(path)),
        tree=_ScannedTree(scan, linked, placement),
        skipped_files=scan.skipped_files,
        skipped=scan.skipped,
        unreadable_imports=(*snapshot.unreadable_imports, *unreadable),
    )


class _ScannedTree(NamedTuple):
    """A scan in the terms of its input."""

    scan: Scan
    linked: Linked
    placement: Placement

    def own_packets(self) -> set[Packet]:
        return self.scan.own_packets()

    def versions(self) -> dict[str, Hashable]:
        # Who hands a library to whom decides the namespace of a kernel in a C++ function.
        handovers = (each for same in self.linked.handovers.values() for each in same)
        giving = hash(
            frozenset(each._replace(location=each.location._replace(line=0)) for each in handovers)
        )
        return {
            self.placement.shared(path): (version, giving if language_of(path) == "cpp" else 0)
            for path, version in self.scan.versions().items()
        }

    def uses(self, question: Question | None) -> Answer:
        placement = self.placement
        if question:
            question = question._replace(files=set(map(placement.in_tree, question.files)))
        found, unreadable = self.scan.uses(question)
        # Those that linking gave are in functions that no caller was seen to follow.
        uses = chain(link_uses(found, self.linked.handovers), self.linked.uses)
        return Answer(list(map(placement.located, uses)), list(map(placement.unknown, unreadable)))

    def names(self) -> list[Use]:
        return list(map(self.placement.located, self.scan.names()))

    def files(self) -> list[str]:
        return list(map(self.placement.shown, self.scan.files.every))

    def naming(self, word: str) -> list[str]:
        return list(map(self.placement.shown, self.scan.naming(word)))

    def unfollowed_call(self, file: str, source: str) -> Unknown | None:
        found = self.scan.unfollowed_call(self.placement.in_tree(file), source)
        return found and self.placement.unknown(found)


def of_readings(readings: Sequence[Reading], name: str, placement: Placement) -> Snapshot:
    return _of_linked(link(readings), readings, name, placement)


def _of_linked(
    linked: Linked, readings: Sequence[Reading], name: str, placement: Placement
) -> Snapshot:
    declarations = list(map(placement.declaration, linked.declarations))
    unknowns = list(map(placement.unknown, linked.unknowns))
    malformed = [_malformed_source(*fault) for fault in faults_in(declarations)]
    if malformed:
        refused = {each.declaration for each in malformed}
        declarations = [each for each in declarations if each not in refused]
        # Where a part is unknown, the fault may lie in what was put in its place.
        unknowns += (_as_unknown(each) for each in refused if each.unknown_parts)
        malformed = [each for each in malformed if not each.declaration.unknown_parts]
    for each in declarations:
        if each.site and (reason := each.incomplete_reason):
            source = each.placeholder_namespace or repr(each.unknown_parts)
            unknowns.append(
                _as_unknown(each)._replace(reason=reason, source=source, is_partial=True)
            )
    unknowns.sort(key=lambda unknown: unknown.location)

    declaring = {each.path for each in linked.declarations}
    declaring |= {unknown.file for unknown in linked.unknowns if unknown.op}
    declaring.update(path for reading in readings for path in reading.files_read)
    imports = (unknown for reading in readings for unknown in reading.unreadable_imports)
    return Snapshot(
        name,
        declarations,
        unknowns,
        malformed,
        is_source=True,
        feeders=list(map(placement.unknown, linked.feeders)),
        uses=list(map(placement.located, linked.uses)),
        names=[placement.located(use) for reading in readings for use in reading.names],
        requirements=list(map(placement.located, linked.requirements)),
        libraries=[placement.located(each) for reading in readings for each in reading.libraries],
        devices=frozenset(name for reading in readings for name in reading.devices),
        declaring_files=frozenset(map(placement.shared, declaring)),
        unreadable_imports=tuple(map(placement.unknown, imports)),
        called_helpers=frozenset(
            (placement.shared(file), text) for file, text in linked.called_helpers
        ),
    )


def _as_unknown(declaration: Declaration) -> Unknown:
    name, file = declaration.name, declaration.file
    source = " with ".join([declaration.text, *(part.source for part in declaration.unknown_parts)])
    return Unknown(
        declaration.location, "its schema is computed", str(name), file, source, owner=name.owner
    )


def _malformed_source(declaration: Declaration, error: SchemaError) -> Malformed:
    line, column = _place_in_source(declaration, error.offset)
    message = f"{declaration.path}:{line}:{column}: {error.problem}"
    return Malformed(declaration, error.problem, f"{message}\n{error.pointer(declaration.text)}")


def _place_in_source(declaration: Declaration, offset: int) -> tuple[int, int]:
    """Finds the text before the fault in the source, as long a stretch of it as is there."""
    written = "".join(piece.text for piece in declaration.pieces)
    for length in range(min(offset, 40), 0, -1):
        for ahead in (8, 1, 0):
            start = written.find(declaration.text[offset - length : offset + ahead])
            if start >= 0:
                at = span_between(declaration.pieces, declaration.location, start + length, 0)
                return at.line, at.column or 1
    return declaration.line, 1
