"""Readies snapshots for use: refuses what cannot be judged, and narrows them to what is asked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from bccheck.errors import BccheckError, counted, did_you_mean
from bccheck.facts import Unknown
from bccheck.grouping import group
from bccheck.schema.model import CLASS_PREFIX
from bccheck.schema.parser import parse
from bccheck.schema.printer import show
from bccheck.snapshot import Snapshot
from bccheck.sources.schema_text import name_in


def require_schemas(snapshot: Snapshot) -> Snapshot:
    """An input with nothing in it must not pass."""
    if snapshot.declarations or snapshot.malformed:
        return snapshot
    details = [*snapshot.warnings, *describe_skipped(snapshot)]
    details += (f"{unknown.location}: {unknown.reason}" for unknown in snapshot.unknowns[:5])
    raise BccheckError("\n  ".join([f"{snapshot.name}: holds no schemas", *details]))


def require_well_formed(snapshot: Snapshot) -> Snapshot:
    if snapshot.malformed:
        more = len(snapshot.malformed) - 1
        rest = f"\n{more} more do not parse; `bccheck lint` lists them" if more else ""
        raise BccheckError(snapshot.malformed[0].message + rest)
    return snapshot


def canonical_lines(snapshots: Iterable[Snapshot]) -> list[str]:
    """Sorted, and the same for the same operators however they were written."""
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
    if not snapshot.declarations or snapshot.declarations[0].site is None:
        return len(texts)
    by_name = group(texts, lambda text: text.partition("(")[0])
    return sum(len(set(map(parse, same))) if len(same) > 1 else 1 for same in by_name.values())


def describe_skipped(snapshot: Snapshot) -> list[str]:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(snapshot.skipped.items()))
    return [f"skipped {counted(sum(snapshot.skipped.values()), 'path')} ({kinds})"] if kinds else []


def comparable(
    old: Snapshot, new: Snapshot, namespaces: Sequence[str]
) -> tuple[Snapshot, Snapshot, list[str]]:
    """The two sides as they are compared, and notes on what was done to them."""
    old, new = _with_old_faults_excused(old, new)
    notes = []
    if old.has_old_printer != new.has_old_printer:
        name = old.name if old.has_old_printer else new.name
        notes.append(
            f"{name} is from PyTorch's printer before 1.13, which shows enum types as `int` and"
            " no annotations on list elements; only the torch profile reports such differences"
        )
    old, left_out = _without_other_builds_operators(old, new)
    if namespaces:
        old, new = (_narrowed(side, namespaces) for side in (old, new))
    return old, new, notes + left_out


def _with_old_faults_excused(old: Snapshot, new: Snapshot) -> tuple[Snapshot, Snapshot]:
    """In source, a declaration that was malformed already must not block its own repair."""
    require_well_formed(
        old._replace(malformed=[m for m in old.malformed if not m.declaration.site])
    )
    inherited = {malformed.declaration.text for malformed in old.malformed}
    fresh = [
        m for m in new.malformed if m.declaration.text not in inherited or not m.declaration.site
    ]
    require_well_formed(new._replace(malformed=fresh))
    warnings = tuple(
        f"the old declaration at {m.declaration.location} is malformed: {m.problem}"
        for m in old.malformed
    )
    old = old._replace(warnings=old.warnings + warnings)
    return _with_faults_unknown(old), _with_faults_unknown(new)


def _with_faults_unknown(side: Snapshot) -> Snapshot:
    faults = [
        Unknown(
            each.location, f"it is malformed: {problem}", name_in(each.text, ""), each.site.file
        )
        for each, problem, _ in side.malformed
        if each.site
    ]
    return side._replace(unknowns=[*side.unknowns, *faults])


def _without_other_builds_operators(old: Snapshot, new: Snapshot) -> tuple[Snapshot, list[str]]:
    build = new.build if old.is_bundled else old.build if new.is_bundled else None
    if build is None:
        return old, []
    from bccheck.releases.builds import build_dependent

    optional = build_dependent(build.lacks if old.is_bundled else ())
    present = {declaration.text.partition("(")[0] for declaration in new.declarations}
    texts = {declaration.text for declaration in new.declarations}

    def is_absent(text: str) -> bool:
        name = text.partition("(")[0]
        return name not in present if "::" in name else text not in texts

    kept = [d for d in old.declarations if not (optional.match(d.text) and is_absent(d.text))]
    count = len(old.declarations) - len(kept)
    without = f", without {' or '.join(build.lacks)}" if build.lacks else ""
    note = (
        f"builds differ: torch@live is {build.version}{without}, and the bundled release is the"
        f" official Linux x86-64 wheel; {counted(count, 'schema')} that depend on the build"
        " (such as `cuda::`) are not counted as removed"
    )
    return old._replace(declarations=kept), [note] * bool(count)


def _namespace(text: str) -> str:
    head, _, rest = text.partition("(")
    if ":" in head:
        return head.partition(":")[0].strip()
    return (
        rest.removeprefix(CLASS_PREFIX).partition(".")[0] if rest.startswith(CLASS_PREFIX) else ""
    )


def _narrowed(side: Snapshot, namespaces: Sequence[str]) -> Snapshot:
    return side._replace(
        declarations=[d for d in side.declarations if _namespace(d.text) in namespaces],
        unknowns=[u for u in side.unknowns if _namespace(u.op) in ("", *namespaces)],
    )


def require_namespaces(namespaces: Sequence[str], sides: Iterable[Snapshot]) -> None:
    """A misspelt filter would leave nothing to compare, and so pass."""
    known = (
        {_namespace(d.text) for side in sides for d in side.declarations} if namespaces else set()
    )
    for namespace in namespaces:
        if namespace not in known:
            hint = (
                did_you_mean(namespace, known) or f"; there are {', '.join(sorted(known - {''}))}"
            )
            raise BccheckError(f"--namespace {namespace}: no schemas are in that namespace{hint}")
