"""The files of a commit, read from git's objects."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from bccheck.trees.git import Repository, split_records
from bccheck.trees.tree import Listing

LINK, SUBMODULE, ABSENT = "120000", "160000", "000000"
_MOST_LINKS = 8


class Stored(NamedTuple):
    """A file's bytes, or a link's target."""

    data: bytes
    is_link: bool = False


def through_links(look_up: Callable[[str], Stored | None], path: str) -> bytes | None:
    for _ in range(_MOST_LINKS):
        stored = look_up(path)
        if stored is None or not stored.is_link:
            return stored.data if stored else None
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(stored.data)))
    return None


class RevisionTree:
    """With no commit it is empty: the side before a first commit."""

    def __init__(self, repository: Repository, commit: str | None) -> None:
        self.repository = repository
        self.commit = commit

    @cached_property
    def _entries(self) -> dict[str, str]:
        """Each path with its `mode type id`."""
        if self.commit is None:
            return {}
        records = split_records(
            self.repository.run("ls-tree", "-r", "-z", "--full-tree", self.commit)
        )
        return {path: entry for entry, _, path in (record.partition("\t") for record in records)}

    def listing(self) -> Listing:
        entries = self._entries.items()
        files = [path for path, entry in entries if not entry.startswith(SUBMODULE)]
        return Listing(files, [path for path, entry in entries if entry.startswith(SUBMODULE)])

    def links(self) -> list[str]:
        return [path for path, entry in self._entries.items() if entry.startswith(LINK)]

    def has(self, path: str) -> bool:
        """Whether there is a file or a folder at `path`, without listing the whole tree."""
        if self.commit is None or not path:
            return self.commit is not None
        return bool(
            self.repository.run("ls-tree", "--full-tree", self.commit, "--", f":(literal){path}")
        )

    def read(self, path: str) -> bytes | None:
        return through_links(self.stored, path)

    def stored(self, path: str) -> Stored | None:
        entry = self._entries.get(path, SUBMODULE)
        if entry.startswith(SUBMODULE):
            return None
        return Stored(self.repository.blob(entry.rpartition(" ")[2], path), entry.startswith(LINK))

    def files_with(self, words: set[str], suffixes: list[str]) -> list[str]:
        if self.commit is None:
            return []
        patterns = "".join(f"{word}\n" for word in words).encode()
        globs = (f"*{suffix}" for suffix in suffixes)
        flags = ("-l", "-z", "-w", "-F", "--no-color", "--full-name", "--no-recurse-submodules")
        found = self.repository.run(
            "grep", *flags, "-f", "-", self.commit, "--", *globs, stdin=patterns, tolerate=1
        )
        return [record.partition(":")[2] for record in split_records(found)]
