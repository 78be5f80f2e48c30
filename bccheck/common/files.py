"""Finds and reads files, with errors that name the file and the cause."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import IO

from bccheck.common import limits
from bccheck.common.errors import BccheckError, did_you_mean

CONFIG_NAME = "bccheck.yaml"
ALLOWLIST_NAME = "bccheck-allow.yaml"


def too_large(name: str, limit: int) -> BccheckError:
    return BccheckError(f"{name}: larger than the limit of {limit >> 20} MiB")


def read_stream(stream: IO[bytes], name: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(2**20):
        chunks.append(chunk)
        size += len(chunk)
        if size > limits.INPUT_BYTES:
            raise too_large(name, limits.INPUT_BYTES)
    return b"".join(chunks)


def read_file(path: str) -> bytes:
    # A buffer would only cost time, and a scan reads thousands of files.
    with opened(path, buffering=0) as file:
        # A pipe has no size, and is read in pieces up to the limit.
        is_small = 0 < os.fstat(file.fileno()).st_size <= limits.INPUT_BYTES
        return file.read() if is_small else read_stream(file, path)


@contextlib.contextmanager
def opened(path: str, buffering: int = -1) -> Iterator[IO[bytes]]:
    try:
        with open(path, "rb", buffering) as file:
            yield file
    except FileNotFoundError:
        raise not_found(path) from None
    except OSError as error:
        raise BccheckError(f"{path}: cannot be read: {error.strerror}") from None


def not_found(path: str) -> BccheckError:
    if os.path.islink(path):
        return BccheckError(f"{path}: is a link to {os.readlink(path)}, which does not exist")
    folder, name = os.path.split(path)
    hint = ""
    with contextlib.suppress(OSError):
        hint = did_you_mean(name, os.listdir(folder or "."))
    return BccheckError(f"{path}: no such file or directory{hint}")


def find_upward(name: str, start: str) -> str | None:
    """The nearest file called `name`, looking no higher than the top of the repository."""
    folder = os.path.abspath(start)
    while not os.path.lexists(os.path.join(folder, name)):
        if os.path.exists(os.path.join(folder, ".git")) or os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)
    return as_typed(os.path.join(folder, name))


def repository_top() -> str | None:
    """The top of the checkout around the working directory, found without running git."""
    git_folder = find_upward(".git", ".")
    if git_folder is None:
        return None
    return os.path.dirname(git_folder) or "."


def as_typed(path: str) -> str:
    """A path from the working directory, or in full if it is on another drive."""
    try:
        return os.path.relpath(path)
    except ValueError:
        return os.path.abspath(path)


def path_inside(path: str, folder: str) -> str | None:
    """The path from `folder`, with `/` between its parts, or None if it lies outside."""
    try:
        relative = os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:  # On Windows there is no path from one drive to another.
        return None
    if relative.split("/")[0] == "..":
        return None
    return "" if relative == "." else relative
