"""Reads files on disk, each with the id of its content."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable

from bccheck.common.errors import BccheckError
from bccheck.common.files import read_file
from bccheck.trees.tree import blob_id


def unreadable_folders(top: str, files: Iterable[str], suspects: Iterable[str]) -> list[str]:
    """Those among the suspects and the files' folders that the user may not list and enter."""
    folders = {*map(posixpath.dirname, files), *suspects}
    on_disk = ((folder, os.path.join(top, folder)) for folder in folders)
    return sorted(
        folder
        for folder, path in on_disk
        if not os.access(path, os.R_OK | os.X_OK) and os.path.isdir(path)
    )


class DiskFiles:
    def __init__(self, top: str) -> None:
        self._top = top
        self._ids: dict[str, str | None] = {}

    def content_id(self, path: str) -> str | None:
        if path not in self._ids:
            self.read(path)
        return self._ids[path]

    def read(self, path: str) -> bytes | None:
        on_disk = os.path.join(self._top, path)
        data = read_file(on_disk) if os.path.isfile(on_disk) else None
        found = None if data is None else blob_id(data)
        # Facts are cached under the id, so they must be those of the bytes that gave it.
        if self._ids.setdefault(path, found) != found:
            raise BccheckError(f"{os.path.normpath(on_disk)}: changed while it was read; run again")
        return data
