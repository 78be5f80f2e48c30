"""Runs `uses`: each operator with its kernels, fakes and calls, and whether they are checked."""

from __future__ import annotations

from collections.abc import Sequence

from bccheck.commands.one_side import load_with_uses
from bccheck.commands.unread import listed_once
from bccheck.common.errors import BccheckError, did_you_mean
from bccheck.model.facts import Use
from bccheck.model.findings import ListedOperator, ListedUse, Uses
from bccheck.policy.config import with_namespace
from bccheck.policy.entry_index import names_operator
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.linting.side import Side
from bccheck.schema.names import OperatorName
from bccheck.workspace import Workspace


def run_uses(
    inputs: Sequence[str],
    on: Sequence[str],
    workspace: Workspace,
    *,
    globs: Sequence[str] = (),
    only_unchecked: bool = False,
) -> Uses:
    snapshots, references = load_with_uses(inputs, on, workspace)
    side = Side(snapshots, references)
    patterns = list(map(with_namespace, globs))

    def is_wanted(*names: OperatorName) -> bool:
        return not globs or any(names_operator(glob, name) for glob in patterns for name in names)

    entries = [each for each in side.entries if is_wanted(each.declaration.name)]
    found = []
    for use in side.listed():
        meant = side.meant_by(use) if use.name else []
        if use.name:
            is_listed = is_wanted(use.operator, *(each.declaration.name for each in meant))
        else:  # It may be a use of any operator of its namespace.
            is_listed = not globs or any(use.namespace in ("", e.schema.namespace) for e in entries)
        if is_listed:
            found.append((use, meant, side.why_unchecked(use)))
    if globs and not entries and not found:
        hint = did_you_mean(globs[0], {str(each.declaration.name) for each in side.entries})
        raise BccheckError(f"--op {globs[0]}: no such operator is declared or used{hint}")
    if only_unchecked:
        found, entries = [each for each in found if each[2]], []
    entries += (entry for _, meant, _ in found for entry in meant)
    operators = {ListedOperator(str(each.name), each.text, each.locate()) for each, _ in entries}
    uses = tuple(
        ListedUse(_op_of(use, meant), use.kind, use.location, not why, why or None, use.source)
        for use, meant, why in found
    )
    unknowns = listed_once(each for each in side.unknowns if not each.op or is_wanted(each.name))
    return Uses(tuple(sorted(operators)), uses, tuple(unknowns))


def _op_of(use: Use, meant: list[Entry]) -> str | None:
    """The operator under its declared name, which differs where a macro is unset."""
    if not use.name:
        return None
    namespace = meant[0].schema.namespace if meant else use.namespace
    return str(use.operator._replace(namespace=namespace))
