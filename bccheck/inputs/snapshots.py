"""Makes a snapshot of a dump's text or of readings, once every schema is known to parse."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from bccheck.errors import counted
from bccheck.facts import Declaration, Reading, Unknown
from bccheck.inputs.linking import link
from bccheck.location import Location
from bccheck.schema.errors import SchemaError
from bccheck.schema.parser import parse, surely_parses
from bccheck.snapshot import Malformed, Order, Snapshot
from bccheck.sources.dump import is_from_old_printer, read_dump

_MOST_MALFORMED = 200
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


def _order_of(texts: list[str]) -> Order:
    if texts != sorted(texts):
        return Order.KEPT
    return Order.LOST if len(texts) >= _SURELY_SORTED else Order.DOUBTFUL


def of_readings(
    readings: Sequence[Reading], name: str, folder: str = "", skipped: Mapping[str, int] = {}
) -> Snapshot:
    """`folder` goes before each path that is shown. Sites stay relative to the tree."""
    declarations, unknowns = link(readings)

    def shown(path: str) -> str:
        return posixpath.normpath(posixpath.join(folder, path))

    if folder:
        declarations = [each._replace(path=shown(each.path)) for each in declarations]
        unknowns = [
            u._replace(location=Location(shown(u.location.path), u.location.line)) for u in unknowns
        ]
    malformed = [_malformed_source(*fault) for fault in _faults(declarations)]
    refused = {each.declaration for each in malformed}
    declarations = (
        [each for each in declarations if each not in refused] if refused else declarations
    )
    for each in declarations:
        if each.incomplete_reason and each.site:
            op = each.text.partition("(")[0]
            unknowns.append(Unknown(each.location, each.incomplete_reason, op, each.site.file))
    unknowns.sort(key=lambda unknown: unknown.location)
    calls = frozenset(call for reading in readings for call in reading.helper_calls)
    return Snapshot(name, declarations, unknowns, malformed, skipped=skipped, helper_calls=calls)


def _faults(declarations: Sequence[Declaration]) -> Iterator[tuple[Declaration, SchemaError]]:
    def each_fault() -> Iterator[tuple[Declaration, SchemaError]]:
        for declaration in declarations:
            try:
                _ = surely_parses(declaration.text) or parse(declaration.text)
            except SchemaError as error:
                yield declaration, error

    return islice(each_fault(), _MOST_MALFORMED)


def _malformed_source(declaration: Declaration, error: SchemaError) -> Malformed:
    line, column = _place_in_source(declaration, error.offset)
    message = f"{declaration.path}:{line}:{column}: {error.problem}"
    return Malformed(declaration, error.problem, f"{message}\n{error.pointer(declaration.text)}")


def _place_in_source(declaration: Declaration, offset: int) -> tuple[int, int]:
    """Finds the text before the fault in the source, as long a stretch of it as is there."""
    excerpt = declaration.excerpt
    for length in range(min(offset, 40), 0, -1):
        for ahead in (8, 1, 0):
            start = excerpt.find(declaration.text[offset - length : offset + ahead])
            if start >= 0:
                at = start + length
                return declaration.line + excerpt.count("\n", 0, at), at - excerpt.rfind(
                    "\n", 0, at
                )
    return declaration.line, 1
