"""Loads the inputs of the commands that take one side."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence

from bccheck.commands.sides import load_input, own_options
from bccheck.commands.unread import listed_once
from bccheck.common.errors import BccheckError
from bccheck.common.files import CONFIG_NAME, repository_top
from bccheck.inputs.snapshots import canonical_lines, describe_skipped, require_schemas
from bccheck.model.facts import Use
from bccheck.model.findings import Dump
from bccheck.model.snapshot import Question, Snapshot
from bccheck.trees.tree import is_under
from bccheck.workspace import Workspace


def load_own(inputs: Sequence[str], workspace: Workspace, *, reads_names: bool) -> list[Snapshot]:
    """The inputs, or with none the project, ready to be asked for their uses."""

    def load(spelling: str, *, is_project: bool = False) -> Snapshot:
        options = own_options(spelling, workspace)
        options = options._replace(reads_names=reads_names, is_project=is_project)
        return workspace.loader.load(spelling, options, with_uses=True)

    if inputs or not workspace.config.sources:
        spellings = inputs or [_project(workspace)]
        return [load(workspace.resolved(each), is_project=not inputs) for each in spellings]
    project = load(_project(workspace), is_project=True)
    return [project, *map(load, _sources_outside(project, workspace))]


def load_with_uses(
    inputs: Sequence[str], on: Sequence[str], workspace: Workspace
) -> tuple[list[Snapshot], list[Snapshot]]:
    """The inputs with their kernels, fakes and calls, and the inputs of `on`."""
    snapshots = load_own(inputs, workspace, reads_names=bool(on))
    references = _load(on, workspace)
    packets = {packet for snapshot in snapshots for packet in snapshot.own_packets()}
    own = Question(packets, has_registrations=True)
    # An input with no schemas must be seen to use some operator, or it would pass unread.
    snapshots = [each.with_uses(None if on or not each.declarations else own) for each in snapshots]
    if on:
        from bccheck.commands.usage.collect import uses_of_pytorch

        known = {each.name.packet for side in references for each in side.declarations}

        def all_uses(snapshot: Snapshot) -> list[Use]:
            converters = (use for use in snapshot.converters() if use.operator.packet in known)
            return [*uses_of_pytorch(snapshot), *converters]

        snapshots = [each._replace(uses=all_uses(each)) for each in snapshots]
    # One input may have the kernels for the schemas of another.
    may_only_use = on or any(each.declarations for each in snapshots)
    for snapshot in snapshots:
        is_a_part = snapshot.uses or (not inputs and snapshot is snapshots[0] and not on)
        _announce(snapshot, workspace, needs_schemas=not (may_only_use and is_a_part))
    return snapshots, references


def _project(workspace: Workspace) -> str:
    if workspace.config_path:
        return os.path.dirname(workspace.config_path) or "."
    if top := repository_top():
        return top
    raise BccheckError(
        f"name an input, such as `.` or torch@live; there is no {CONFIG_NAME} or repository here"
    )


def _sources_outside(project: Snapshot, workspace: Workspace) -> Iterator[str]:
    """Those that a walk of the project does not read, such as a dump or what git ignores."""
    read = project.tree.versions() if project.tree else {}
    config = workspace.config
    for source, written in zip(config.sources, config.written_sources, strict=True):
        root = posixpath.normpath(written)
        if not any(root == "." or is_under(path, root) for path in read):
            yield workspace.resolved(source)


def _load(inputs: Sequence[str], workspace: Workspace) -> list[Snapshot]:
    snapshots = [load_input(each, workspace) for each in inputs]
    for snapshot in snapshots:
        _announce(snapshot, workspace, needs_schemas=True)
    return snapshots


def _announce(snapshot: Snapshot, workspace: Workspace, *, needs_schemas: bool) -> None:
    if needs_schemas and not any(unknown.is_refused for unknown in snapshot.unknowns):
        require_schemas(snapshot)
    for warning in snapshot.warnings:
        workspace.say("warning", warning)
    for remark in describe_skipped(snapshot):
        workspace.say("note", f"{snapshot.name}: {remark}")


def run_dump(inputs: Sequence[str], workspace: Workspace) -> Dump:
    snapshots = _load(inputs or workspace.config.sources or [_project(workspace)], workspace)
    dump = Dump(canonical_lines(map(require_schemas, snapshots)))
    dump.unknowns = tuple(listed_once(each for snapshot in snapshots for each in snapshot.unknowns))
    for location, op, reason in dump.unknowns:
        workspace.say("unknown", f"{location}: {op}: {reason}" if op else f"{location}: {reason}")
    return dump
