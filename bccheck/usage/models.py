"""Finds and reads the saved models in a folder or an archive."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, NamedTuple

from bccheck.errors import BccheckError
from bccheck.files import opened
from bccheck.inputs.loader import archive_at
from bccheck.inputs.selection import Selection
from bccheck.sources.markers import MODEL_SUFFIXES
from bccheck.sources.models.reader import SavedModel, read_model

_NEVER_SEARCHED = (".git", "site-packages", "node_modules")


class Found(NamedTuple):
    models: dict[str, SavedModel]
    skipped: list[str]
    """Those in folders that are passed over, such as tests and examples."""


def models_in_folder(folder: str, exclude: Sequence[str]) -> Found:
    """Git ignores most models, and they are shipped all the same, so it is not asked."""
    return _read_all(
        folder, list(_walk(folder)), exclude, lambda path: opened(os.path.join(folder, path))
    )


def models_in_archive(spelling: str, exclude: Sequence[str]) -> Found:
    with archive_at(spelling, lambda path: False) as archive:
        return _read_all(spelling, archive.paths, exclude, archive.open)


def _walk(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise BccheckError(f"{error.filename}: cannot be read: {error.strerror}")

    for folder, subfolders, names in os.walk(top, onerror=refuse):
        subfolders[:] = sorted(set(subfolders).difference(_NEVER_SEARCHED))
        inside = os.path.relpath(folder, top).replace(os.sep, "/")
        for name in sorted(names):
            # A link that leads nowhere is kept, to be named. Opening a pipe would never end.
            path = os.path.join(folder, name)
            if os.path.isfile(path) or not os.path.exists(path):
                yield posixpath.normpath(f"{inside}/{name}")


def _read_all(
    spelling: str,
    paths: Sequence[str],
    exclude: Sequence[str],
    open_file: Callable[[str], AbstractContextManager[IO[bytes]]],
) -> Found:
    found, faults = Found({}, []), []
    selection, present = Selection(exclude=exclude), set(paths)
    for path in paths:
        if not path.lower().endswith(MODEL_SUFFIXES) or selection.is_excluded(path, ""):
            continue
        name = posixpath.normpath(posixpath.join(spelling.replace(os.sep, "/"), path))
        if posixpath.basename(path).startswith("._"):
            continue  # macOS keeps a file's attributes under such a name.
        if selection.reason_to_skip(posixpath.dirname(path), present):
            found.skipped.append(name)
            continue
        try:
            with open_file(path) as file:
                if model := read_model(file, name):
                    found.models[name] = model
        except BccheckError as error:
            faults.append(str(error))
    if faults:
        raise BccheckError("\n".join([*faults, "to pass a file over, add it to `exclude`"]))
    return found
