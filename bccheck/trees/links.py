"""Follows the symbolic links of a tree that is not on disk."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Container

_MOST_LINKS = 8


class Links:
    def __init__(
        self, paths: Container[str], links: Collection[str], text_of: Callable[[str], str]
    ) -> None:
        """`paths` are the tree's files and links, and `text_of` says what a link points at."""
        self._paths = paths
        self._links = links
        self._text_of = text_of
        self._folders = tuple(f"{link}/" for link in sorted(links))
        self._texts: dict[str, str] = {}

    def real_path(self, path: str) -> str:
        """The path with the links among its folders followed."""
        for _ in range(_MOST_LINKS):
            if path in self._paths or not path.startswith(self._folders):
                break
            link = next(folder for folder in self._folders if path.startswith(folder))
            path = posixpath.normpath(f"{self._followed(link[:-1])}/{path[len(link) :]}")
        return path

    def target_of(self, path: str) -> str:
        """Where `path` leads. That is nowhere, or an empty string, for a circle of links."""
        for _ in range(_MOST_LINKS):
            path = self.real_path(path)
            if path not in self._links:
                return path
            path = self._followed(path)
        return ""

    def _followed(self, link: str) -> str:
        if link not in self._texts:
            self._texts[link] = self._text_of(link)
        return posixpath.normpath(posixpath.join(posixpath.dirname(link), self._texts[link]))
