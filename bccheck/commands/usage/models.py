"""Finds and reads the saved models in a folder or an archive."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.common.files import opened, path_inside
from bccheck.index.selection import Selection
from bccheck.inputs.loader import ARCHIVE_SUFFIXES, archive_at
from bccheck.readers.markers import MODEL_SUFFIXES
from bccheck.readers.models.reader import SavedModel, read_model

_NEVER_SEARCHED = (".git", "site-packages", "node_modules")


class Found(NamedTuple):
    models: dict[str, SavedModel]
    skipped: list[str]
    """Those in folders that are passed over, such as tests and examples."""
    archives: list[str]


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

    seen = set()
    for folder, subfolders, names in os.walk(top, onerror=refuse, followlinks=True):
        real = os.path.realpath(folder)
        is_searched = os.path.basename(folder) not in _NEVER_SEARCHED or folder == top
        # A link to a folder that the walk covers anyway may go round in a circle.
        is_covered = (
            os.path.islink(folder)
            and folder != top
            and (
                path_inside(real, os.path.realpath(top)) is not None
                or path_inside(os.path.realpath(top), real) is not None
            )
        )
        if real in seen or is_covered or not is_searched:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("bazel-"))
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
    found, faults = Found({}, [], []), []
    selection, present = Selection(exclude=exclude), set(paths)
    for path in paths:
        is_model = path.lower().endswith(MODEL_SUFFIXES)
        if not (is_model or path.lower().endswith(ARCHIVE_SUFFIXES)) or selection.is_excluded(
            path, ""
        ):
            continue
        name = posixpath.normpath(posixpath.join(spelling.replace(os.sep, "/"), path))
        if posixpath.basename(path).startswith("._"):
            continue  # macOS keeps a file's attributes under such a name.
        if selection.reason_to_skip(posixpath.dirname(path), present):
            found.skipped.extend([name] if is_model else [])
            continue
        if not is_model:
            found.archives.append(name)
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
