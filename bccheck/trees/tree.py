"""What every tree offers."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple, Protocol

from bccheck.common.errors import BccheckError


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
