"""Loads the inputs of the commands that take one side."""

from __future__ import annotations

from collections.abc import Sequence

from bccheck.commands.sides import own_options
from bccheck.commands.unread import listed_once
from bccheck.common.errors import BccheckError
from bccheck.inputs.snapshots import canonical_lines, describe_skipped, require_schemas
from bccheck.model.findings import Dump
from bccheck.model.snapshot import Question, Snapshot
from bccheck.workspace import Workspace


def load_inputs(
    inputs: Sequence[str],
    workspace: Workspace,
    *,
    with_uses: bool = False,
    has_references: bool = False,
) -> list[Snapshot]:
    spellings = [workspace.resolved(each) for each in inputs or workspace.config.sources]
    if not spellings:
        raise BccheckError(
            "name an input, such as `.` or torch@live, or list `sources` in the config"
        )
    snapshots = [
        workspace.loader.load(spelling, own_options(spelling, workspace), with_uses=with_uses)
        for spelling in spellings
    ]
    if with_uses:
        own = Question({packet for snapshot in snapshots for packet in snapshot.own_packets()})
        # An input with no schemas must be seen to use some operator, or it would pass unread.
        snapshots = [
            each.with_uses(None if has_references or not each.declarations else own)
            for each in snapshots
        ]
    # One input may have the kernels for the schemas of another.
    may_only_use = with_uses and (has_references or any(each.declarations for each in snapshots))
    for snapshot in snapshots:
        has_refusals = any(unknown.is_refused for unknown in snapshot.unknowns)
        if not has_refusals and not (may_only_use and snapshot.uses):
            require_schemas(snapshot)
        for warning in snapshot.warnings:
            workspace.say("warning", warning)
        for remark in describe_skipped(snapshot):
            workspace.say("note", f"{snapshot.name}: {remark}")
    return snapshots


def run_dump(inputs: Sequence[str], workspace: Workspace) -> Dump:
    snapshots = load_inputs(inputs, workspace)
    dump = Dump(canonical_lines(map(require_schemas, snapshots)))
    dump.unknowns = tuple(listed_once(each for snapshot in snapshots for each in snapshot.unknowns))
    for location, op, reason in dump.unknowns:
        workspace.say("unknown", f"{location}: {op}: {reason}" if op else f"{location}: {reason}")
    return dump
