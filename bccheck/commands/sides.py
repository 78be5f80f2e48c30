"""Chooses and reads the two sides of a comparison: two inputs, or the change at hand in git."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.common.files import CONFIG_NAME, repository_top
from bccheck.policy.config import parse_config

if TYPE_CHECKING:
    from bccheck.model.snapshot import Snapshot
    from bccheck.readers.options import SourceOptions
    from bccheck.workspace import Workspace


class Sides(NamedTuple):
    snapshots: tuple[Snapshot, Snapshot] | None
    """None when both trees of a change in git declare the same, in the same places."""
    folder: str
    """What the paths in them are relative to."""
    spelling: tuple[str, ...] | None
    """How to name the same two again, if they can be read again."""
    warnings: tuple[str, ...]
    old_name: str
    """What release notes call the old side, if it is a revision or a release."""
    old_revision: str
    is_in_git: bool = False
    is_staged: bool = False
    hook_base: str = ""
    """For a hook, the commit that it compares with, which may be one of a branch's own."""
    is_work_tree: bool = True


def find_sides(
    inputs: Sequence[str], workspace: Workspace, *, needs_snapshots: bool = False
) -> Sides:
    """With `needs_snapshots`, a change in git is read even if it touches no operator."""
    options = workspace.options
    names_git = options.base or options.head or options.staged or options.paths
    if options.existing_schemas and (inputs or names_git):
        raise BccheckError(
            "--existing-schemas is compared with torch@live, and takes no other input"
        )
    if inputs and names_git:
        raise BccheckError("give OLD and NEW, or --base, --head, --staged and --path; not both")
    if len(inputs) not in (0, 2):
        raise BccheckError(
            f"expected two inputs, OLD and NEW, or none in a git repository; got {len(inputs)}"
        )
    if not inputs and not options.existing_schemas:
        from bccheck.commands.git_sides import sides_in_git

        return sides_in_git(workspace, needs_snapshots)
    return _two_inputs(inputs, workspace)


def _two_inputs(inputs: Sequence[str], workspace: Workspace) -> Sides:
    from bccheck.inputs.loader import LIVE, is_stream, revision_of
    from bccheck.inputs.snapshots import require_namespaces, require_schemas

    options, load = workspace.options, workspace.loader.load
    old, new = map(workspace.resolved, inputs or (options.existing_schemas or "", LIVE))
    new_options = old_options = own_options(new, workspace)
    with contextlib.suppress(BccheckError):  # The repair of a config must be able to land.
        old_options = own_options(old, workspace, otherwise=new_options).completed_by(new_options)
    # Kernels and calls are compared only between two sources, and take long to find.
    may_be_source = not new.startswith("torch@") and not new.endswith((".txt", ".txt.gz"))
    before = require_schemas(load(old, old_options, with_uses=may_be_source))
    after = require_schemas(load(new, new_options, with_uses=before.is_source))
    require_namespaces(options.namespaces, (before, after))
    spelling = tuple(f"./{each}" if each.startswith("-") else each for each in inputs)
    return Sides(
        (before, after),
        ".",
        None if is_stream(old) or is_stream(new) else spelling,
        warnings=_other_tops(old, new),
        old_name=old if before.release else revision_of(old),
        old_revision=revision_of(old),
    )


def _other_tops(old: str, new: str) -> tuple[str, ...]:
    if old.endswith(":") and new == "." and repository_top() not in (None, "."):
        return (
            f"`{old}` is the whole repository, and `.` only this folder; `{old}./` is the same one",
        )
    return ()


def load_input(spelling: str, workspace: Workspace) -> Snapshot:
    spelling = workspace.resolved(spelling)
    return workspace.loader.load(spelling, own_options(spelling, workspace))


def own_options(
    spelling: str, workspace: Workspace, otherwise: SourceOptions | None = None
) -> SourceOptions:
    """An input is read with the macros and wrappers of its own config, unless one was named."""
    from bccheck.inputs.loader import nearest_file

    is_sought = workspace.options.finds_files and not workspace.options.config
    found = nearest_file(CONFIG_NAME, spelling) if is_sought else None
    if found is None:
        return otherwise or workspace.source_options
    path, data = found
    own = workspace.source_options_under(parse_config(data, path))
    return own.completed_by(workspace.source_options)
