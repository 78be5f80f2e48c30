"""Refuses snapshots that cannot be judged, since they must not pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from bccheck.common.errors import BccheckError, counted, did_you_mean
from bccheck.model.snapshot import Snapshot

_MOST_UNKNOWNS_QUOTED = 5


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
