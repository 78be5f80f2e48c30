"""Makes two snapshots comparable, and narrows them to what is asked."""

from __future__ import annotations

from collections.abc import Sequence

from bccheck.errors import counted
from bccheck.facts import Declaration, Unknown
from bccheck.inputs.requirements import require_well_formed
from bccheck.snapshot import Snapshot
from bccheck.sources.schema_text import name_in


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
    unknowns = list(side.unknowns)
    for declaration, problem, _ in side.malformed:
        if declaration.site:
            text, file = declaration.text, declaration.site.file
            reason = f"it is malformed: {problem}"
            unknowns.append(Unknown(declaration.location, reason, name_in(text, ""), file, text))
    return side._replace(unknowns=unknowns)


def _without_other_builds_operators(old: Snapshot, new: Snapshot) -> tuple[Snapshot, list[str]]:
    build = new.build if old.is_bundled else old.build if new.is_bundled else None
    if build is None:
        return old, []
    from bccheck.releases.builds import build_dependent

    optional = build_dependent(build.lacks if old.is_bundled else ())
    present = {declaration.name for declaration in new.declarations}

    def is_left_out(declaration: Declaration) -> bool:
        return bool(optional.match(declaration.text)) and declaration.name not in present

    kept = [declaration for declaration in old.declarations if not is_left_out(declaration)]
    count = len(old.declarations) - len(kept)
    if not count:
        return old, []
    without = f", without {' or '.join(build.lacks)}" if build.lacks else ""
    note = (
        f"builds differ: torch@live is {build.version}{without}, and the bundled release is the"
        f" official Linux x86-64 wheel; {counted(count, 'schema')} that depend on the build"
        " (such as `cuda::`) are not counted as removed"
    )
    return old._replace(declarations=kept), [note]


def _narrowed(side: Snapshot, namespaces: Sequence[str]) -> Snapshot:
    return side._replace(
        uses=[each for each in side.uses if each.namespace in namespaces],
        libraries=[each for each in side.libraries if each.namespace in namespaces],
        declarations=[each for each in side.declarations if each.name.library in namespaces],
        unknowns=[each for each in side.unknowns if each.name.library in ("", *namespaces)],
    )
