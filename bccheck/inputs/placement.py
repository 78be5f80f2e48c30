"""Turns a tree's paths into those that the user would write, and those that both sides share."""

from __future__ import annotations

import posixpath
from functools import lru_cache
from typing import NamedTuple, TypeVar

from bccheck.model.facts import Declaration, Owner, Requirement, Site, Unknown, Use

_Located = TypeVar("_Located", Owner, Requirement, Unknown, Use)


class Placement(NamedTuple):
    root: str = ""
    """The input's path in its tree."""
    spelling: str = ""
    """The input's path as the user wrote it."""
    is_file: bool = False

    @property
    def _is_as_spelled(self) -> bool:
        return self.spelling in (self.root, self.root or ".")

    @property
    def _folder(self) -> str:
        return posixpath.dirname(self.root) if self.is_file else self.root

    @property
    def _shown_folder(self) -> str:
        return posixpath.dirname(self.spelling) if self.is_file else self.spelling

    def shared(self, path: str) -> str:
        """A lone file is the successor of the other side's, whatever each is called."""
        return "" if self.is_file and path == self.root else self._from_root(path)

    def in_tree(self, shared: str) -> str:
        """The inverse of `shared`."""
        return posixpath.normpath(posixpath.join(self._folder, shared)) if shared else self.root

    def shown(self, path: str) -> str:
        if self._is_as_spelled:
            return path
        if self.is_file and path == self.root:
            return posixpath.normpath(self.spelling)
        return posixpath.normpath(posixpath.join(self._shown_folder, self._from_root(path)))

    def unshown(self, path: str) -> str:
        """The inverse of `shown`."""
        if self._is_as_spelled:
            return path
        if self.is_file and path == posixpath.normpath(self.spelling):
            return self.root
        return self.in_tree(posixpath.relpath(path, self._shown_folder or "."))

    def _from_root(self, path: str) -> str:
        folder = self._folder
        if not folder or path.startswith(f"{folder}/"):
            return path[len(folder) :].lstrip("/")
        shared = posixpath.commonpath([folder, path])
        ups = [".."] * len(folder[len(shared) :].strip("/").split("/"))
        return posixpath.join(*ups, path[len(shared) :].lstrip("/"))

    def declaration(self, found: Declaration) -> Declaration:
        if found.site is None or (not self.root and self._is_as_spelled and not self.is_file):
            return found
        path, site = _placed(self, found.path, found.site)
        through = tuple((self.shared(file), source) for file, source in found.through)
        return found._replace(path=path, site=site, through=through)

    def unknown(self, found: Unknown) -> Unknown:
        return self.located(found)._replace(file=self.shared(found.file))

    def located(self, fact: _Located) -> _Located:
        if self._is_as_spelled:
            return fact
        return fact._replace(location=fact.location.moved_to(self.shown(fact.location.path)))


@lru_cache(maxsize=16)  # The declarations of a file follow each other, and most share one site.
def _placed(placement: Placement, path: str, site: Site) -> tuple[str, Site]:
    return placement.shown(path), site._replace(file=placement.shared(site.file))
