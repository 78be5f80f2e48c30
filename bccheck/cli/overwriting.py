"""Refuses an output that would replace something which the same command reads."""

from __future__ import annotations

import os
from collections.abc import Iterable

from bccheck.common.errors import BccheckError
from bccheck.common.files import path_inside, repository_top
from bccheck.readers.markers import MODEL_SUFFIXES, language_of
from bccheck.settings import Settings


def require_no_input(outputs: Iterable[str], inputs: Iterable[str], settings: Settings) -> None:
    """With no `inputs`, the command reads the config's sources or the repository."""
    existing = [path for path in outputs if os.path.isfile(path)]
    if not existing:
        return
    options = settings.options
    top = repository_top() or "."
    named = ["/dev/stdin" if each == "-" else each for each in inputs]
    read = [
        *(named or [top, *settings.config.sources]),
        *(*options.paths, *options.used_by, *options.libraries),
        *(options.existing_schemas, settings.released, settings.config_path),
        settings.allowlist_path,
    ]
    for output in existing:
        if any(_is_read_through(output, path) for path in read if path and os.path.exists(path)):
            raise BccheckError(f"{output}: is read by this command, so it is not overwritten")


def _is_read_through(output: str, path: str) -> bool:
    if os.path.samefile(output, path):
        return True
    # A file of source may include or import its neighbours.
    folder = os.path.dirname(path) if language_of(path) and os.path.isfile(path) else path
    is_inside = path_inside(os.path.realpath(output), os.path.realpath(folder)) is not None
    is_source = language_of(os.path.realpath(output)) or output.endswith(MODEL_SUFFIXES)
    return is_inside and bool(is_source)
