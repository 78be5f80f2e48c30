"""What rests on the allowlist as git has it: entries that are not staged, and the next version."""

from __future__ import annotations

import os
import shlex

from bccheck.commands.git_trees import GitProject
from bccheck.commands.sides import Sides
from bccheck.common.errors import BccheckError
from bccheck.model.findings import ERROR, Report
from bccheck.policy.allowlist_file import allowlist_in
from bccheck.policy.entries import AllowEntry
from bccheck.policy.entry_index import EntryIndex
from bccheck.schema.names import name_of
from bccheck.trees.git import Repository
from bccheck.workspace import Workspace

_INDEX = ":0"


def _stored_entries(revision: str, workspace: Workspace) -> list[AllowEntry] | None:
    """None means that the file is not the repository's."""
    with Repository() as repository:
        path = GitProject(repository, workspace).relative(workspace.allowlist_path)
        if path is None:
            return None
        try:
            return allowlist_in(repository.run("cat-file", "blob", f"{revision}:{path}"), path)
        except BccheckError:  # What is missing or spoilt allows nothing.
            return []


def describe_unstaged(report: Report, workspace: Workspace) -> list[str]:
    command = shlex.join(["git", "add", workspace.allowlist_path])
    if not report.ok and "PRE_COMMIT" in os.environ:
        return [
            f"pre-commit hides edits that are not staged; after `bccheck allow`, run `{command}`"
        ]
    on_disk = [entry.as_written() for entry in workspace.read_allowlist()]
    allowed = [each for each in report.findings if each.level == ERROR and each.allowed in on_disk]
    entries = _stored_entries(_INDEX, workspace) if allowed else None
    if entries is None:
        return []
    staged = [entry.as_written() for entry in entries]
    ops = ", ".join(sorted({each.op for each in allowed if each.allowed not in staged}))
    if not ops:
        return []
    return [f"only an entry that is not staged allows the break of {ops}; run `{command}`"]


def next_version(report: Report, sides: Sides, workspace: Workspace) -> str:
    """A break is one whether or not it was allowed. Internal and ignored operators do not count."""
    public = [finding for finding in report.findings if finding.is_public_change]
    if any(finding.level == ERROR for finding in public):
        return "major"
    return "minor" if public or _has_new_deprecation(report, sides, workspace) else "patch"


def _has_new_deprecation(report: Report, sides: Sides, workspace: Workspace) -> bool:
    if not report.deprecated or not sides.old_revision:
        return bool(report.deprecated)
    earlier = _stored_entries(sides.old_revision, workspace) or ()
    index = EntryIndex([entry for entry in earlier if entry.after])
    return not all(index.about(name_of(each.schema), each.schema) for each in report.deprecated)
