"""The files of a commit, or of the index or the working tree, as git has them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.common.files import read_file
from bccheck.trees.git import Repository, split_records
from bccheck.trees.tree import DiskFiles, Links, Listing, blob_id

FILE, LINK, SUBMODULE, ABSENT = "100644", "120000", "160000", "000000"
ON_DISK = "on disk"
"""Stands for the id of a file in the working tree that git has not stored."""
_FOLDER = "040000"


class _Entries(NamedTuple):
    ids: dict[str, str]
    """Each file and link, with the id of its object."""
    links: set[str]
    submodules: set[str]


class GitTree:
    """The files of a commit. With no commit it is empty, as before a first one."""

    def __init__(self, repository: Repository, commit: str | None) -> None:
        self.top = repository.top
        self._repository = repository
        self._commit = commit
        self._base: GitTree | None = None
        self._changes: Mapping[str, tuple[str, str]] = {}
        self._disk = DiskFiles(repository.top)

    def with_changes(self, changes: Mapping[str, tuple[str, str]], commit: str | None) -> GitTree:
        """This tree, with some paths given another mode and id.

        `commit` is the result, if it is one.
        """
        changed = GitTree(self._repository, commit or self._commit)
        changed._base, changed._changes = self, changes
        return changed

    @cached_property
    def _entries(self) -> _Entries:
        if self._base is None:
            return self._listed()
        ids, links, submodules = self._base._entries
        changed = self._changes.keys()
        entries = _Entries(dict(ids), links - changed, submodules - changed)
        for path, (mode, object_id) in self._changes.items():
            entries.ids.pop(path, None)
            _enter(entries, path, mode, object_id)
        return entries

    def _listed(self) -> _Entries:
        entries = _Entries({}, set(), set())
        if self._commit is None:
            return entries
        output = self._repository.run("ls-tree", "-r", "-z", "--full-tree", self._commit)
        for record in split_records(output):
            summary, _, path = record.partition("\t")
            if summary.startswith("100"):  # Nearly all of some ten thousand are plain files.
                entries.ids[path] = summary[len("100644 blob ") :]
            else:
                mode, _, object_id = summary.split(" ")
                _enter(entries, path, mode, object_id)
        return entries

    def listing(self) -> Listing:
        return Listing(sorted(self._entries.ids), sorted(self._entries.submodules))

    def links(self) -> dict[str, str]:
        ids, links, _ = self._entries
        return {
            each: self._text_of_link(each) if ids[each] == ON_DISK else ids[each] for each in links
        }

    def content_ids(self, paths: Iterable[str]) -> dict[str, str]:
        ids, links, _ = self._entries
        return {path: ids[path] for path in paths if path not in links and ids[path] != ON_DISK}

    def content_id(self, path: str) -> str | None:
        ids, links, _ = self._entries
        target = path if path in ids and path not in links else self.target_of(path)
        object_id = ids.get(target)
        return self._disk.content_id(target) if object_id == ON_DISK else object_id

    def read(self, path: str) -> bytes | None:
        target = self.target_of(path)
        object_id = self._entries.ids.get(target)
        if object_id == ON_DISK:
            return self._disk.read(target)
        if object_id is None:
            return None
        return self._checked_out(target, object_id) or self._repository.blob(object_id, path)

    def _checked_out(self, path: str, object_id: str) -> bytes | None:
        """Most files are on disk as git has them, and to hash one is quicker than to ask git."""
        on_disk = os.path.join(self.top, path)
        with contextlib.suppress(BccheckError):
            if os.path.isfile(on_disk) and blob_id(data := read_file(on_disk)) == object_id:
                return data
        return None

    def peek(self, path: str) -> bytes | None:
        """As `read`, but for a plain file it spares the listing of the whole tree."""
        mode, object_id = self._changes.get(path) or (self._base or self)._entry(path)
        if mode == LINK:
            return self.read(path)
        if mode in (ABSENT, SUBMODULE, _FOLDER):
            return None
        if object_id == ON_DISK:
            return self._disk.read(path)
        return self._repository.blob(object_id, path)

    def _entry(self, path: str) -> tuple[str, str]:
        if self._commit is None:
            return ABSENT, ""
        listed = self._repository.run(
            "ls-tree", "--full-tree", self._commit, "--", f":(literal){path}"
        )
        mode, _, object_id = (listed.decode(errors="replace") or f"{ABSENT} - -").split()[:3]
        return mode, object_id

    def prefetch(self, paths: Collection[str]) -> None:
        if self._commit is not None and len(paths) > 1:
            ids = self._entries.ids
            self._repository.prefetch(self._commit, [ids[path] for path in paths if path in ids])

    def reopen(self) -> None:
        self._repository.forget_reader()

    def real_path(self, path: str) -> str:
        return self._links.real_path(path)

    def target_of(self, path: str) -> str:
        return self._links.target_of(path)

    @cached_property
    def _links(self) -> Links:
        return Links(self._entries.ids, self._entries.links, self._text_of_link)

    def _text_of_link(self, link: str) -> str:
        object_id = self._entries.ids[link]
        if object_id == ON_DISK:
            return _read_link(os.path.join(self.top, link))
        return os.fsdecode(self._repository.blob(object_id, link))


def _enter(entries: _Entries, path: str, mode: str, object_id: str) -> None:
    if mode == SUBMODULE:
        entries.submodules.add(path)
    elif mode != ABSENT:
        entries.ids[path] = object_id
        if mode == LINK:
            entries.links.add(path)


def _read_link(on_disk: str) -> str:
    if os.path.islink(on_disk):
        return os.readlink(on_disk)
    with open(on_disk, "rb") as file:  # Where links are switched off, git writes a plain file.
        return os.fsdecode(file.read())
