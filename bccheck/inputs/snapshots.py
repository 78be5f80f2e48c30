"""Makes snapshots of dumps and of readings, and refuses those that cannot be judged."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from bccheck.common.errors import BccheckError, counted, did_you_mean
from bccheck.common.matching import group
from bccheck.index.linking import Linked, link, link_uses
from bccheck.inputs.placement import Placement
from bccheck.model.facts import Declaration, Reading, Unknown, Use
from bccheck.model.location import span_between
from bccheck.model.snapshot import Answer, Malformed, Order, Packet, Question, Snapshot
from bccheck.readers.dump import is_from_old_printer, read_dump
from bccheck.readers.languages import language_of
from bccheck.schema.dialect import SchemaError
from bccheck.schema.names import name_of
from bccheck.schema.parser import parse, surely_parses
from bccheck.schema.printer import show

if TYPE_CHECKING:
    from bccheck.index.scan import Scan

_MOST_MALFORMED = 200
_MOST_UNKNOWNS_QUOTED = 5
_SURELY_SORTED = 20


def of_dump(text: str, name: str, path: str) -> Snapshot:
    dump = read_dump(text, path)
    texts = [declaration.text for declaration in dump.declarations]
    warnings: tuple[str, ...] = ()
    if dump.skipped:
        count = counted(
            len(dump.skipped), "line that is not a schema", "lines that are not schemas"
        )
        first = dump.skipped[0]
        warnings = (
            f"{name}: skipped {count}, first line {first}: {dump.lines[first - 1].strip()[:60]}",
        )
    malformed = []
    for declaration, error in _faults(dump.declarations):
        line = dump.lines[declaration.line - 1]
        column = line.find(declaration.text) + error.offset + 1
        pointer = error.pointer(declaration.text)
        message = f"{name}:{declaration.line}:{column}: {error.problem}\n{pointer}"
        malformed.append(Malformed(declaration, error.problem, message))
    return Snapshot(
        name,
        dump.declarations,
        malformed=malformed,
        warnings=warnings,
        has_old_printer=is_from_old_printer(texts),
        order=_order_of(texts),
    )


def of_schemas(old: str, new: str) -> list[Snapshot]:
    """A snapshot for each of two schemas. One that has no namespace is given the other's."""
    namespace = name_of(old).namespace or name_of(new).namespace or "_"
    snapshots = []
    for side, written in ("old", old), ("new", new):
        text = " ".join(line.strip() for line in written.strip().splitlines())
        if not name_of(text).library:
            text = f"{namespace}::{text}"
        declarations = [Declaration(text, side, 1)]
        for _, error in _faults(declarations):
            raise BccheckError(f"the {side} schema: {error.problem}\n{error.pointer(text)}")
        snapshots.append(Snapshot(side, declarations))
    return snapshots


def _order_of(texts: list[str]) -> Order:
    if texts != sorted(texts):
        return Order.KEPT
    return Order.LOST if len(texts) >= _SURELY_SORTED else Order.DOUBTFUL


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
    malformed = [_malformed_source(*fault) for fault in _faults(declarations)]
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


def _faults(declarations: Sequence[Declaration]) -> list[tuple[Declaration, SchemaError]]:
    faults: list[tuple[Declaration, SchemaError]] = []
    for declaration in declarations:
        if not surely_parses(declaration.text) and len(faults) < _MOST_MALFORMED:
            try:
                parse(declaration.text)
            except SchemaError as error:
                faults.append((declaration, error))
    return faults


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


def require_schemas(snapshot: Snapshot) -> Snapshot:
    if snapshot.declarations or snapshot.malformed:
        return snapshot
    details = [*snapshot.warnings, *describe_skipped(snapshot)]
    for unknown in snapshot.unknowns[:_MOST_UNKNOWNS_QUOTED]:
        details.append(f"{unknown.location}: {unknown.reason}")
    raise BccheckError("\n  ".join([f"{snapshot.name}: holds no schemas", *details]))


def require_well_formed(snapshot: Snapshot) -> Snapshot:
    if snapshot.malformed:
        more = len(snapshot.malformed) - 1
        rest = f"\n{more} more do not parse; `bccheck lint` lists them" if more else ""
        raise BccheckError(snapshot.malformed[0].message + rest)
    return snapshot


def require_namespaces(namespaces: Sequence[str], sides: Iterable[Snapshot]) -> None:
    """A misspelt filter would leave nothing to compare, and so pass."""
    if not namespaces:
        return
    known = {declaration.name.library for side in sides for declaration in side.declarations}
    for namespace in namespaces:
        if namespace not in known:
            listed = ", ".join(sorted(known - {""}))
            hint = did_you_mean(namespace, known) or f"; there are {listed}"
            raise BccheckError(f"--namespace {namespace}: no schemas are in that namespace{hint}")


def describe_skipped(snapshot: Snapshot) -> list[str]:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(snapshot.skipped.items()))
    return [f"skipped {counted(sum(snapshot.skipped.values()), 'path')} ({kinds})"] if kinds else []
