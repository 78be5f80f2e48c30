"""One operator's signatures across the bundled releases."""

import re
from itertools import groupby
from typing import NamedTuple

from bccheck.common.errors import BccheckError, did_you_mean
from bccheck.common.matching import group
from bccheck.model.facts import Declaration
from bccheck.model.snapshot import Snapshot
from bccheck.releases.store import Releases, Row
from bccheck.rules.compare.engine import Detection, compare
from bccheck.schema.names import name_of


class Span(NamedTuple):
    """Releases with the same schemas, which are none while it is absent."""

    releases: list[str]
    schemas: tuple[str, ...]
    step: list[Detection]
    """What changed since the span before."""


def history(spelling: str, releases: Releases) -> dict[str, list[Span]]:
    """For each overload that `spelling` names, its spans from the first release that has it."""
    by_op = group(releases.rows, lambda row: str(name_of(row.text)))
    name = re.sub(r"^(?:torch\.ops\.(\w+)|(aten))\.", r"\1\2::", spelling)
    for wanted in (name, f"aten::{name}"):
        ops = [op for op in by_op if wanted in (op, op.partition(".")[0], f"{op}.default")]
        if ops:
            return {op: _spans(by_op[op], list(releases.builds)) for op in ops}
    known = {*by_op, *(op.partition(".")[0] for op in by_op)}
    elsewhere = [op for op in sorted(known) if op.endswith(f"::{name.rpartition('::')[2]}")]
    hint = did_you_mean(name if "::" in name else f"aten::{name}", known)
    hint = f"; did you mean `{elsewhere[0]}`?" if elsewhere else hint
    raise BccheckError(f"no bundled release has `{spelling}`{hint}")


def _spans(rows: list[Row], releases: list[str]) -> list[Span]:
    def schemas_in(release: str) -> tuple[str, ...]:
        return tuple(row.text for row in rows if row.releases >> releases.index(release) & 1)

    spans: list[Span] = []
    for schemas, run in groupby(releases, schemas_in):
        if spans or schemas:
            step = compare(_side(spans[-1].schemas), _side(schemas)) if spans else []
            spans.append(Span(list(run), schemas, step))
    return spans


def _side(texts: tuple[str, ...]) -> Snapshot:
    return Snapshot("", [Declaration(text, "", 1) for text in texts])
