"""How a reader reaches the other files of the project. Whatever it asks for is recorded."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Hashable
from typing import NamedTuple, Protocol, TypeVar

from bccheck.model.facts import Exports

_LEVELS_ABOVE_THE_TREE = 3
_Found = TypeVar("_Found")


class SourceFile(NamedTuple):
    path: str
    text: str


class Unparsable(Exception):
    """Nothing of a file can be read."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


class Project(Protocol):
    def open(self, path: str) -> SourceFile | None:
        """The source file at `path`, if there is one. Raises Unparsable if it is too large."""

    def files_named(self, name: str) -> list[str]:
        """The paths in the tree whose last part is `name`, for what no usual place has."""

    def remembered(self, key: Hashable, find: Callable[[], _Found]) -> _Found:
        """What `find` gives, which may open files. For all readers of a tree, it runs once."""

    def piece(self, text: str, read: Callable[[str], _Found]) -> _Found:
        """What `read` makes of a text by itself. It is kept for the file's next version."""

    def exports_named_in(self, path: str) -> Exports:
        """The project's helpers and aliases whose names occur in that file."""


def stem_of(path: str) -> str:
    """A file's name without its folder and suffixes, as an import or an `#include` has it."""
    return posixpath.basename(path).partition(".")[0]


def folders_above(path: str) -> list[str]:
    """Where to look for what `path` imports or includes, nearest first."""
    folders = [posixpath.dirname(path)]
    while folders[-1].strip("/") and not folders[-1].endswith(".."):
        folders.append(posixpath.dirname(folders[-1]))
    for _ in range(_LEVELS_ABOVE_THE_TREE):
        folders.append(posixpath.join(folders[-1], ".."))
    return folders
