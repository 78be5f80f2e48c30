"""Turns a tree's paths into those that the user would write, and those that both sides share."""

from __future__ import annotations

import posixpath
from functools import lru_cache
from typing import NamedTuple

from bccheck.model.facts import Declaration, Owner, Requirement, Site, Unknown, Use
from bccheck.model.location import Location


class Placement(NamedTuple):
    root: str = ""
    """The input's path in its tree."""
    spelling: str = ""
    """The input's path as the user wrote it."""
    is_file: bool = False

    @property
    def _is_as_spelled(self) -> bool:
        return self.spelling in (self.root, self.root or ".")

    def shared(self, path: str) -> str:
        """A lone file is the successor of the other side's, whatever each is called."""
        return "" if self.is_file and path == self.root else self._from_root(path)

    def in_tree(self, shared: str) -> str:
        """The inverse of `shared`."""
        folder = posixpath.dirname(self.root) if self.is_file else self.root
        return posixpath.normpath(posixpath.join(folder, shared)) if shared else self.root

    def shown(self, path: str) -> str:
        if self._is_as_spelled:
            return path
        if self.is_file and path == self.root:
            return posixpath.normpath(self.spelling)
        folder = posixpath.dirname(self.spelling) if self.is_file else self.spelling
        return posixpath.normpath(posixpath.join(folder, self._from_root(path)))

    def unshown(self, path: str) -> str:
        """The inverse of `shown`."""
        if self.spelling == self.root:
            return path
        folder = posixpath.dirname(self.spelling) if self.is_file else self.spelling
        return self.in_tree(posixpath.relpath(path, folder or "."))

    def _from_root(self, path: str) -> str:
        folder = posixpath.dirname(self.root) if self.is_file else self.root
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
        return found._replace(location=self._location(found.location), file=self.shared(found.file))

    def use(self, found: Use) -> Use:
        if self._is_as_spelled:
            return found
        return found._replace(location=self._location(found.location))

    def owner(self, found: Owner) -> Owner:
        return found._replace(location=self._location(found.location))

    def requirement(self, found: Requirement) -> Requirement:
        return found._replace(location=self._location(found.location))

    def _location(self, location: Location) -> Location:
        return location.moved_to(self.shown(location.path))


@lru_cache(maxsize=16)  # The declarations of a file follow each other, and most share one site.
def _placed(placement: Placement, path: str, site: Site) -> tuple[str, Site]:
    return placement.shown(path), site._replace(file=placement.shared(site.file))
