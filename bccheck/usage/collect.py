"""Gathers the uses in a file or a directory."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from bccheck.errors import BccheckError, counted
from bccheck.facts import Use
from bccheck.files import not_found, read_file
from bccheck.inputs.loader import Loader
from bccheck.inputs.selection import Selection
from bccheck.sources import name_lists, saved_models
from bccheck.sources.markers import language_of
from bccheck.sources.options import SourceOptions
from bccheck.sources.text import decode
from bccheck.trees.directory import DirectoryTree


class Usage(NamedTuple):
    uses: list[Use]
    warnings: list[str]


def collect_uses(paths: Sequence[str], loader: Loader, options: SourceOptions) -> Usage:
    usage = Usage([], [])
    for path in paths:
        found = sorted(
            _uses_in(path, loader, options, usage.warnings), key=lambda use: use.location
        )
        if not any(use.name for use in found):
            raise BccheckError(f"{path}: uses no operators that bccheck can see")
        usage.uses.extend(use for use in found if use.name)
        if computed := sorted({use.location for use in found if not use.name}):
            count = counted(len(computed), "registration")
            usage.warnings.append(
                f"not checked, as the operator's name is computed: {count}, first at {computed[0]}"
            )
    return usage


def _uses_in(path: str, loader: Loader, options: SourceOptions, warnings: list[str]) -> list[Use]:
    if not os.path.exists(path):
        raise not_found(path)
    is_folder = os.path.isdir(path)
    if not is_folder and not language_of(path):
        if path.endswith(saved_models.SUFFIXES) or _is_zip(path):
            return list(saved_models.uses_in_archive(path))
        return list(name_lists.uses_in_list(decode(read_file(path), path), path))
    snapshot = loader.load(path, options, with_uses=True)
    for unknown in snapshot.unknowns:
        if unknown.is_whole_file and not is_folder:
            raise BccheckError(f"{unknown.location}: {unknown.reason}")
        if unknown.is_whole_file:
            warnings.append(f"not searched for uses: {unknown.location}: {unknown.reason}")
    uses = list(snapshot.uses)
    for model in _models_in(path, options) if is_folder else ():
        try:
            uses += saved_models.uses_in_archive(model)
        except BccheckError as error:
            warnings.append(f"not searched for uses: {error}")
    return uses


def _models_in(folder: str, options: SourceOptions) -> list[str]:
    files = DirectoryTree(folder).listing().files
    selection = Selection(exclude=options.exclude)
    present = set(files)
    paths = (
        posixpath.normpath(posixpath.join(folder, file))
        for file in files
        if file.endswith(saved_models.SUFFIXES) and not selection.is_excluded(file, "")
        if not selection.reason_to_skip(posixpath.dirname(file), present)
    )
    return [path for path in paths if _is_zip(path)]


def _is_zip(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"PK\x03\x04"
    except OSError as error:
        raise BccheckError(f"{path}: cannot be read: {error.strerror}") from None
