"""Finds and reads the saved models in a folder or an archive."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, NamedTuple

from bccheck.common.errors import BccheckError, counted
from bccheck.common.files import opened, path_inside
from bccheck.index.selection import Selection
from bccheck.inputs.loader import ARCHIVE_SUFFIXES, archive_at
from bccheck.readers.languages import MODEL_SUFFIXES
from bccheck.readers.models.reader import SavedModel, read_model

_NEVER_SEARCHED = (".git", "site-packages", "node_modules")


class Found(NamedTuple):
    models: dict[str, SavedModel]
    warnings: list[str]
    """What was passed over."""


def models_in_folder(folder: str, exclude: Sequence[str]) -> Found:
    """Git ignores most models, and they are shipped all the same, so it is not asked."""
    paths = list(_walk(folder))
    return _read_all(folder, paths, exclude, lambda path: opened(os.path.join(folder, path)))


def models_in_archive(spelling: str, exclude: Sequence[str]) -> Found:
    with archive_at(spelling, lambda path: False) as archive:
        return _read_all(spelling, archive.paths, exclude, archive.open)


def _walk(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise BccheckError(f"{error.filename}: cannot be read: {error.strerror}")

    seen, real_top = set(), os.path.realpath(top)

    def is_searched(folder: str, real: str) -> bool:
        if os.path.basename(folder) in _NEVER_SEARCHED or real in seen:
            return False
        # A link to a folder that the walk covers anyway may go round in a circle.
        is_apart = path_inside(real, real_top) is None and path_inside(real_top, real) is None
        return is_apart or not os.path.islink(folder)

    for folder, subfolders, names in os.walk(top, onerror=refuse, followlinks=True):
        real = os.path.realpath(folder)
        if folder != top and not is_searched(folder, real):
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
    models, skipped, archives, faults = {}, [], [], []
    selection, present = Selection(exclude=exclude), set(paths)
    for path in paths:
        is_model = path.lower().endswith(MODEL_SUFFIXES)
        if not is_model and not path.lower().endswith(ARCHIVE_SUFFIXES):
            continue
        # macOS keeps a file's attributes under a name that starts with `._`.
        if selection.is_excluded(path, "") or posixpath.basename(path).startswith("._"):
            continue
        name = posixpath.normpath(posixpath.join(spelling.replace(os.sep, "/"), path))
        if selection.reason_to_skip(posixpath.dirname(path), present):
            skipped += [name] if is_model else []
        elif not is_model:
            archives.append(name)
        else:
            try:
                with open_file(path) as file:
                    if model := read_model(file, name):
                        models[name] = model
            except BccheckError as error:
                faults.append(str(error))
    if faults:
        raise BccheckError("\n".join([*faults, "to pass a file over, add it to `exclude`"]))
    warnings = []
    if skipped:
        files = f"{counted(len(skipped), 'file')}, first {skipped[0]}"
        warnings.append(f"not read as models, as their folders are skipped: {files}")
    if archives:
        files = f"{counted(len(archives), 'archive')}, first {archives[0]}"
        warnings.append(f"not searched unless named: {files}")
    return Found(models, warnings)
