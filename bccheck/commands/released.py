"""Finds what users have been given: the release, and for a hook on a branch its merge base."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from bccheck.commands.sides import own_options
from bccheck.common.errors import BccheckError

if TYPE_CHECKING:
    from bccheck.model.snapshot import Snapshot
    from bccheck.workspace import Workspace

Earlier = Callable[[], "Snapshot | None"]
"""Reads an earlier state of the library. Few runs need one, so it is read only when it is asked."""


def find_release(workspace: Workspace, *, may_be_empty: bool) -> Earlier | None:
    """A spelling that names nothing is refused at once, and not with the first break."""
    if not workspace.released:
        return None
    spelling = workspace.resolved(workspace.released)
    is_input = ":" in spelling or spelling == "-" or spelling.startswith("torch@")
    is_input = is_input or (spelling == workspace.released and os.path.exists(spelling))
    commit = None if is_input else _commit(workspace.released, workspace)

    @cache
    def read() -> Snapshot:
        from bccheck.inputs.snapshots import require_schemas, require_well_formed

        if commit is None:
            options = own_options(spelling, workspace)._replace(lists_compiled=True)
            snapshot = workspace.loader.load(spelling, options)
        else:
            snapshot = _snapshot_at(commit, spelling, workspace)
        if commit and workspace.released == "@latest":
            _warn_of_another_line(spelling, workspace)
        if not snapshot.is_source:
            require_well_formed(snapshot)
        is_empty_by_right = (commit and may_be_empty) or snapshot.unknowns
        return snapshot if is_empty_by_right else require_schemas(snapshot)

    return read


def find_fork(commit: str, workspace: Workspace) -> Earlier:
    """Where the branch that `commit` is on left the default one."""

    @cache
    def read() -> Snapshot | None:
        from bccheck.trees.baseline import fork_of_branch
        from bccheck.trees.git import Repository

        fork = fork_of_branch(Repository(), commit)
        return _snapshot_at(fork, "the merge base", workspace) if fork else None

    return read


def _warn_of_another_line(latest: str, workspace: Workspace) -> None:
    from bccheck.trees.git import Repository
    from bccheck.trees.tags import release_between

    if own := release_between(Repository(), f"tags/{latest}", "HEAD"):
        workspace.say(
            "warning",
            f"this branch has a release of its own, {own}, that {latest} does not take in;"
            f" to guard it, give `--released {own}`",
        )


def _commit(spelling: str, workspace: Workspace) -> str:
    from bccheck.trees.git import Repository

    revision = workspace.revision(spelling)
    try:
        return Repository().commit(revision)
    except BccheckError as error:
        raise BccheckError(f"the release `{spelling}` is no file or directory: {error}") from None


def _snapshot_at(commit: str, name: str, workspace: Workspace) -> Snapshot:
    from bccheck.commands.git_trees import GitProject
    from bccheck.trees.git import Repository

    return GitProject(workspace.keep_open(Repository()), workspace).snapshot_at(commit, name)
