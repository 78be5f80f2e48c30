"""The allowlist as git has it, which may differ from the one on disk that a run obeys."""

from __future__ import annotations

import contextlib

from bccheck.commands.git_trees import GitProject
from bccheck.common.errors import BccheckError
from bccheck.policy.allowlist_file import allowlist_in
from bccheck.policy.entries import AllowEntry
from bccheck.settings import Settings
from bccheck.trees.git import Repository


def stored_entries(revision: str, settings: Settings) -> list[AllowEntry] | None:
    """An empty `revision` is the index. None means that the file is not the repository's."""
    with Repository() as repository:
        path = GitProject(repository, settings).relative(settings.allowlist_path)
        if path is None:
            return None
        with contextlib.suppress(BccheckError):  # What is missing or spoilt allows nothing.
            return allowlist_in(
                repository.run("cat-file", "blob", f"{revision or ':0'}:{path}"), path
            )
    return []
