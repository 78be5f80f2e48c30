"""The two sides of a change in a repository, and the paths at which they differ."""

from __future__ import annotations

import os
from enum import Enum, auto

from bccheck.common.errors import BccheckError
from bccheck.trees.git import Repository, split_records
from bccheck.trees.revision import FILE, LINK, ON_DISK, SUBMODULE, GitTree
from bccheck.trees.tree import unreadable_folders


class Uncommitted(Enum):
    INDEX = auto()
    WORK_TREE = auto()


class Changes:
    def __init__(self, repository: Repository, base: str | None, head: str | Uncommitted) -> None:
        self.moved_submodules: list[str] = []
        self.has_changed_link = False
        self.unreadable_folders: list[str] = []
        before: dict[str, tuple[str, str]] = {}
        after: dict[str, tuple[str, str]] = {}
        records = _differences(repository, base, head)
        for summary, path in zip(records[::2], records[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = summary[1:].split()
            if status == "U":
                raise BccheckError(f"{path}: has a merge conflict; resolve it and `git add` it")
            before[path] = old_mode, old_id
            after[path] = new_mode, new_id if new_id.strip("0") else ON_DISK
            self.has_changed_link |= LINK in (old_mode, new_mode)
            if old_mode == new_mode == SUBMODULE:
                self.moved_submodules.append(path)
        if head is Uncommitted.WORK_TREE:
            untracked, passed_over = repository.untracked()
            for path in untracked:
                mode = SUBMODULE if path.endswith("/") else FILE
                if os.path.islink(os.path.join(repository.top, path)):
                    mode, self.has_changed_link = LINK, True
                after[path.removesuffix("/")] = mode, ON_DISK
            self.unreadable_folders = unreadable_folders(repository.top, after, passed_over)
        self.paths = sorted(after)
        # The old entries change nothing, but with them a changed file is read without a listing.
        tree = GitTree(repository, base)
        self.old = tree.with_changes(before, base)
        self.new = tree.with_changes(after, head if isinstance(head, str) else None)


def _differences(repository: Repository, base: str | None, head: str | Uncommitted) -> list[str]:
    # Plumbing, because `git diff` obeys the user's settings and may rewrite the index.
    if isinstance(head, Uncommitted) and not repository.has_work_tree:
        raise BccheckError("this repository has no working tree; name the new side with --head")
    base = base or repository.run("hash-object", "-t", "tree", "--stdin").decode().strip()
    flags = ["--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=dirty"]
    if isinstance(head, str):
        return split_records(repository.run("diff-tree", "-r", *flags, base, head, "--"))
    if head is Uncommitted.INDEX:
        flags.append("--cached")
    return split_records(repository.run("diff-index", *flags, base, "--"))
