"""Works out which entries `bccheck allow` adds, and which it prunes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from bccheck.commands.comparison import judge_sides
from bccheck.commands.sides import find_sides, load_input
from bccheck.common.errors import BccheckError, did_you_mean
from bccheck.common.files import repository_top
from bccheck.model.findings import INFO, UNNAMED, Finding
from bccheck.policy.allowlist import Allowlist
from bccheck.policy.entries import AllowEntry
from bccheck.policy.entry_index import names_operator
from bccheck.rules.changes.operators import UNKNOWN_EDITED
from bccheck.schema.names import name_of
from bccheck.trees.git import NoRepository
from bccheck.workspace import Workspace


def entries_for(
    wanted: AllowEntry, inputs: Sequence[str], workspace: Workspace
) -> list[AllowEntry]:
    if wanted.old or wanted.new:
        if not names_operator(wanted.op, name_of(wanted.old or wanted.new)):
            flag = "--old" if wanted.old else "--new"
            raise BccheckError(f"{flag} must be a schema of `{wanted.op}`")
        return [wanted]
    if wanted.after:
        return [_deprecation(wanted, inputs, workspace)]
    if wanted.keep or wanted.is_for_lint:  # There is no change to pin it to.
        return [wanted]
    return _pinned(wanted, inputs, workspace)


def _deprecation(wanted: AllowEntry, inputs: Sequence[str], workspace: Workspace) -> AllowEntry:
    """A misspelt name would deprecate nothing, so it is sought where the sources are known."""
    top = repository_top()
    spellings = inputs or workspace.config.sources or ([top] if top else [])
    sides = [load_input(each, workspace) for each in spellings]
    declarations = [each for side in sides for each in side.declarations]
    names = {each.name for each in declarations}
    names.update(each.name for side in sides for each in side.unknowns if each.op)
    if names and not any(names_operator(wanted.op, name) for name in names):
        hint = did_you_mean(wanted.op, map(str, names))
        raise BccheckError(f"there is no operator `{wanted.op}` to deprecate{hint}")
    for each in declarations:
        if "core" in each.tags and not wanted.core and names_operator(wanted.op, each.name):
            raise BccheckError(f"`{each.name}` is tagged core; add --core to deprecate it")
    return wanted


def _pinned(wanted: AllowEntry, inputs: Sequence[str], workspace: Workspace) -> list[AllowEntry]:
    sides = find_sides(inputs, workspace)
    entries = workspace.read_allowlist(must_exist=False)
    judged = judge_sides(sides, workspace, entries).judged if sides.snapshots else []
    # A mismatch is accepted only by naming its rule.
    changes = [each for each in judged if each.finding.level != INFO and not each.finding.is_lint]
    named = [
        finding
        for finding, name, _ in changes
        if names_operator(wanted.op, name) and wanted.rule in ("", finding.rule)
    ]
    if not named:
        hint = did_you_mean(wanted.op, {each.finding.op for each in changes} - {wanted.op})
        hint = hint or "; give the inputs or --base that the check had, or --old SCHEMA"
        raise BccheckError(f"the comparison finds no such break of `{wanted.op}`{hint}")
    standing = [finding for finding in named if finding.allowed is None]
    if core := [finding.op for finding in standing if finding.is_core and not wanted.core]:
        raise BccheckError(f"`{core[0]}` is tagged core; add --core to accept a break of it")
    return [_pinned_to(finding, wanted) for finding in standing]


def _pinned_to(finding: Finding, wanted: AllowEntry) -> AllowEntry:
    if finding.rule == UNKNOWN_EDITED.id:
        # What was written is no schema, so only a pattern can pin it.
        written = finding.old or finding.new
        regex = f"^{re.escape(written)}$" if written else ""
        op = "*" if finding.op == UNNAMED else finding.op
        return wanted._replace(op=op, regex=regex, rule=finding.rule)
    is_same_schema = finding.new in (None, finding.old)
    return wanted._replace(
        op=finding.op,
        old=finding.old or "",
        new=finding.new or "",
        rule=finding.rule if is_same_schema else wanted.rule,
        core=finding.is_core,
    )


def stale_entries(
    entries: list[AllowEntry], inputs: Sequence[str], workspace: Workspace
) -> list[AllowEntry]:
    options = workspace.options
    obstacle = "the comparison is narrowed"
    if not (options.paths or options.namespaces or options.used_by):
        try:
            sides = find_sides(inputs, workspace, needs_snapshots=True)
            return judge_sides(sides, workspace, entries).stale
        except NoRepository:
            obstacle = "there is neither a repository nor OLD and NEW to compare"
    if workspace.released:
        raise BccheckError(f"cannot tell which entries the release still needs, as {obstacle}")
    workspace.say("note", f"only expired entries are dropped, as {obstacle}")
    expired = Allowlist(entries, workspace.today).expired()
    return [entry for entry in expired if not entry.is_standing]
