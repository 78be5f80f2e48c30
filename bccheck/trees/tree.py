"""What every tree offers, and the parts that they share: files on disk, and links."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from typing import NamedTuple, Protocol

from bccheck.common.errors import BccheckError
from bccheck.common.files import path_inside, read_file


class Listing(NamedTuple):
    files: list[str]
    submodules: list[str]
    ignored: list[str] = []  # noqa: RUF012
    unreadable: list[str] = []  # noqa: RUF012
    """The folders that the user may not open, and whose files are therefore missing."""

    def refuse_submodule(self, path: str) -> None:
        for submodule in self.submodules:
            if is_under(path, submodule):
                raise BccheckError(
                    f"{path}: is in the submodule `{submodule}`; run bccheck inside that"
                )


class Tree(Protocol):
    """Paths are `/`-separated, from the tree's top. Links are followed."""

    top: str
    """The folder on disk that it belongs to."""

    def listing(self) -> Listing: ...

    def read(self, path: str) -> bytes | None: ...

    def content_id(self, path: str) -> str | None:
        """An id that is the same for the same bytes, or None if there is no such file."""

    def content_ids(self, paths: Iterable[str]) -> dict[str, str]:
        """The ids of those among the listed paths that are known without reading their files."""

    def links(self) -> dict[str, str] | None:
        """For each link a text that changes with it, or None if not all files are listed."""

    def real_path(self, path: str) -> str:
        """The path with the links among its folders followed."""

    def prefetch(self, paths: Collection[str]) -> None:
        """Says that these files are about to be read."""

    def reopen(self) -> None:
        """Called in a forked process, which must not share an open file or pipe with others."""


def is_under(path: str, folder: str) -> bool:
    return folder in ("", path) or path.startswith(f"{folder}/")


def blob_id(data: bytes) -> str:
    """Git's id for these bytes, so that a file on disk and in a commit share their facts."""
    import hashlib

    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def unreadable_folders(top: str, files: Iterable[str], suspects: Iterable[str]) -> list[str]:
    """Those among the suspects and the files' folders that the user may not list and enter."""
    folders = {*map(posixpath.dirname, files), *suspects}
    on_disk = ((folder, os.path.join(top, folder)) for folder in folders)
    return sorted(
        folder
        for folder, path in on_disk
        if not os.access(path, os.R_OK | os.X_OK) and os.path.isdir(path)
    )


def changed_meanwhile(path: str) -> BccheckError:
    return BccheckError(f"{os.path.normpath(path)}: changed while it was read; run again")


class DiskFiles:
    def __init__(self, top: str) -> None:
        self._top = top
        self.ids: dict[str, str | None] = {}

    def content_id(self, path: str) -> str | None:
        if path not in self.ids:
            self.read(path)
        return self.ids[path]

    def read(self, path: str) -> bytes | None:
        on_disk = os.path.join(self._top, path)
        data = read_file(on_disk) if os.path.isfile(on_disk) else None
        found = None if data is None else blob_id(data)
        # Facts are cached under the id, so they must be those of the bytes that gave it.
        if self.ids.setdefault(path, found) != found:
            raise changed_meanwhile(on_disk)
        return data


class BufferedTree:
    """A tree in which some files have other bytes: those of an editor, or of a fix."""

    def __init__(self, tree: Tree, buffers: Mapping[str, bytes]) -> None:
        """`buffers` are by their real paths."""
        self.top = tree.top
        self._tree = tree
        self._buffers = {path_inside(path, tree.top): data for path, data in buffers.items()}
        self.links, self.real_path = tree.links, tree.real_path
        self.prefetch, self.reopen = tree.prefetch, tree.reopen

    def listing(self) -> Listing:
        """An editor may have a file that was never saved."""
        listing = self._tree.listing()
        inside = filter(None, self._buffers)
        unsaved = [path for path in inside if not os.path.lexists(os.path.join(self.top, path))]
        return listing._replace(files=sorted({*listing.files, *unsaved})) if unsaved else listing

    def read(self, path: str) -> bytes | None:
        return self._buffers[path] if path in self._buffers else self._tree.read(path)

    def content_id(self, path: str) -> str | None:
        return (
            blob_id(self._buffers[path]) if path in self._buffers else self._tree.content_id(path)
        )

    def content_ids(self, paths: Iterable[str]) -> dict[str, str]:
        return self._tree.content_ids([path for path in paths if path not in self._buffers])


def buffered(tree: Tree, buffers: Mapping[str, bytes]) -> Tree:
    return BufferedTree(tree, buffers) if buffers else tree


_MOST_LINKS = 40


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

    def targets(self) -> dict[str, str]:
        return {link: self._followed(link) for link in self._links}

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
