"""Gathers the uses in a file or a directory."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bccheck import limits
from bccheck.errors import BccheckError, counted
from bccheck.files import not_found, read_file, too_large
from bccheck.inputs.scanner import Progress, read_text
from bccheck.inputs.selection import Selection
from bccheck.sources.markers import language_of
from bccheck.sources.options import SourceOptions
from bccheck.sources.text import decode
from bccheck.trees.directory import DirectoryTree
from bccheck.usage import archives, cpp, lists, python
from bccheck.usage.use import Use


class Usage(NamedTuple):
    uses: list[Use]
    warnings: list[str]


def collect_uses(paths: Sequence[str], options: SourceOptions, progress: Progress = iter) -> Usage:
    usage = Usage([], [])
    for path in paths:
        if not os.path.exists(path):
            raise not_found(path)
        if os.path.isdir(path):
            found = list(_in_directory(path, options, progress, usage.warnings))
        else:
            found = list(_in_file(path, options, is_named=True))
        found.sort(key=lambda use: use.location)
        if not any(use.name for use in found):
            raise BccheckError(f"{path}: uses no operators that bccheck can see")
        usage.uses.extend(use for use in found if use.name)
        if computed := sorted({use.location for use in found if not use.name}):
            count = counted(len(computed), "registration")
            usage.warnings.append(
                f"not checked, as the operator's name is computed: {count}, first at {computed[0]}"
            )
    return usage


def _in_directory(
    top: str, options: SourceOptions, progress: Progress, warnings: list[str]
) -> Iterator[Use]:
    files = DirectoryTree(top).listing().files
    readable = (file for file in files if language_of(file) or file.endswith(archives.SUFFIXES))
    for file in progress(Selection(exclude=options.exclude).choose(readable)[0]):
        path = posixpath.normpath(posixpath.join(top, file))
        try:
            yield from _in_file(path, options, is_named=False) if os.path.isfile(path) else ()
        except BccheckError as error:
            warnings.append(f"not searched for uses: {error}")


def _is_zip(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"PK\x03\x04"
    except OSError as error:
        raise BccheckError(f"{path}: cannot be read: {error.strerror}") from None


def _in_file(path: str, options: SourceOptions, *, is_named: bool) -> Iterator[Use]:
    language = language_of(path)
    if path.endswith(archives.SUFFIXES) or (
        not language and os.path.isfile(path) and _is_zip(path)
    ):
        return archives.uses_in_archive(path) if is_named or _is_zip(path) else iter(())
    text = decode(read_file(path), path)
    if language is None:
        return lists.uses_in_list(text, path)
    marker = {"yaml": lists.MARKER, "cpp": cpp.MARKER, "python": python.MARKER}[language]
    if not is_named and not re.search(marker, text):
        return iter(())
    if language == "yaml":
        return lists.uses_in_yaml(text, path, is_named=is_named)
    if len(text) > limits.CODE_BYTES:
        raise too_large(path, limits.CODE_BYTES)
    if language == "python":
        return python.uses_in_python(text, path)
    return cpp.uses_in_cpp(
        text, path, options.macros, lambda other: read_text(DirectoryTree("."), other)
    )
