"""Makes snapshots of dumps, and refuses those that cannot be judged."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from bccheck.common.errors import BccheckError, counted, did_you_mean
from bccheck.common.matching import group
from bccheck.model.facts import Declaration
from bccheck.model.snapshot import Malformed, Order, Snapshot
from bccheck.readers.dump import is_from_old_printer, read_dump
from bccheck.schema.dialect import SchemaError
from bccheck.schema.names import name_of
from bccheck.schema.parser import parse, surely_parses
from bccheck.schema.printer import show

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
    for declaration, error in faults_in(dump.declarations):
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
        for _, error in faults_in(declarations):
            raise BccheckError(f"the {side} schema: {error.problem}\n{error.pointer(text)}")
        snapshots.append(Snapshot(side, declarations))
    return snapshots


def _order_of(texts: list[str]) -> Order:
    if texts != sorted(texts):
        return Order.KEPT
    return Order.LOST if len(texts) >= _SURELY_SORTED else Order.DOUBTFUL


def faults_in(declarations: Sequence[Declaration]) -> list[tuple[Declaration, SchemaError]]:
    faults: list[tuple[Declaration, SchemaError]] = []
    for declaration in declarations:
        if not surely_parses(declaration.text) and len(faults) < _MOST_MALFORMED:
            try:
                parse(declaration.text)
            except SchemaError as error:
                faults.append((declaration, error))
    return faults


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
