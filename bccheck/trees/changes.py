"""Two sides of a repository, held as the old one and what differs from it."""

import os
from enum import Enum
from typing import NamedTuple

from bccheck.errors import BccheckError
from bccheck.files import read_file
from bccheck.trees.git import Repository, split_records
from bccheck.trees.revision import ABSENT, LINK, SUBMODULE, RevisionTree, Stored, through_links
from bccheck.trees.tree import Listing

_NO_FILE = (ABSENT, SUBMODULE)


class Uncommitted(Enum):
    INDEX = "the index"
    WORK_TREE = "the working tree"


class _Version(NamedTuple):
    """A mode, and an object's id or, for a file on disk, None."""

    mode: str
    object_id: str | None


class Side:
    """The base commit with some files laid over it. Those are read without listing the rest."""

    def __init__(self, base: RevisionTree, versions: dict[str, _Version]) -> None:
        self._base, self._versions = base, versions

    def read(self, path: str) -> bytes | None:
        return through_links(self._stored, path)

    def _stored(self, path: str) -> Stored | None:
        if path not in self._versions:
            return self._base.stored(path)
        mode, object_id = self._versions[path]
        if mode in _NO_FILE:
            return None
        if object_id is not None:
            return Stored(self._base.repository.blob(object_id, path), mode == LINK)
        on_disk = os.path.join(self._base.repository.top, path)
        if os.path.islink(on_disk):
            return Stored(os.fsencode(os.readlink(on_disk)), is_link=True)
        return Stored(read_file(on_disk)) if os.path.isfile(on_disk) else None

    def listing(self) -> Listing:
        files, submodules, _ = self._base.listing()
        own = self._versions.items()
        return Listing(
            sorted({*files, *self._versions} - {p for p, v in own if v.mode in _NO_FILE}),
            sorted({*submodules, *(p for p, v in own if v.mode == SUBMODULE)}),
        )


class Changes:
    def __init__(self, repository: Repository, base: str | None, head: str | Uncommitted) -> None:
        self.base = RevisionTree(repository, base)
        before: dict[str, _Version] = {}
        after: dict[str, _Version] = {}
        records = _differences(repository, base, head)
        for summary, path in zip(records[::2], records[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = summary[1:].split()
            if status == "U":
                raise BccheckError(f"{path}: has a merge conflict; resolve it and `git add` it")
            before[path] = _Version(old_mode, old_id)
            after[path] = _Version(new_mode, new_id if new_id.strip("0") else None)
        if head is Uncommitted.WORK_TREE:
            for path in split_records(
                repository.run("ls-files", "-z", "--others", "--exclude-standard")
            ):
                before.setdefault(path, _Version(ABSENT, None))
                after[path] = _Version(SUBMODULE if path.endswith("/") else "100644", None)
        self.paths = sorted(after)
        self.moved_submodules = [
            path for path in self.paths if before[path].mode == after[path].mode == SUBMODULE
        ]
        self.old, self.new = Side(self.base, before), Side(self.base, after)


def _differences(repository: Repository, base: str | None, head: str | Uncommitted) -> list[str]:
    # Plumbing, because `git diff` obeys the user's settings and may rewrite the index.
    if isinstance(head, Uncommitted) and not repository.has_work_tree:
        raise BccheckError("this repository has no working tree; name the new side with --head")
    base = base or repository.run("hash-object", "-t", "tree", "--stdin").decode().strip()
    flags = ("--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=dirty")
    if isinstance(head, str):
        return split_records(repository.run("diff-tree", "-r", *flags, base, head, "--"))
    cached = ["--cached"] * (head is Uncommitted.INDEX)
    return split_records(repository.run("diff-index", *cached, *flags, base, "--"))
