"""The user's private cache. Whatever goes wrong with it costs time, and never changes a result."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache

from bccheck.common import limits
from bccheck.version import __version__

_directory: str | None = None
_pending: dict[str, Callable[[], bytes | None]] = {}


# The names that this and earlier versions give their files. No other file is ever deleted.
_OWN_FILE = (
    r"(?:(?:facts|watched|index)-[0-9a-f]{24}(?:\.sqlite)?|pieces-[0-9a-f]{16}"
    r"|grammar-[0-9a-f]{8}-lark[\w.]+-[\w-]+)(?:\.\d+)?"
)


def keep_in(directory: str | None) -> None:
    """Says where the grammar's files are kept. Without a directory, they last for one run."""
    global _directory
    _directory = directory


@cache
def stamp_of(folder: str) -> str:
    """A text that changes with the code in a folder, since installs from git share a version."""
    parts = [__version__, sys.version]
    for inner, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for name in sorted(names):
            status = os.stat(os.path.join(inner, name))
            parts.append(f"{name} {status.st_size} {status.st_mtime_ns}")
    described = " ".join(parts).encode(errors="backslashreplace")
    return f"{zlib.crc32(described):08x}{zlib.adler32(described):08x}"


def read_private(path: str) -> bytes | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if is_private(status) and status.st_size <= limits.CACHE_BYTES:
            return file.read()
    return None


def load(name: str) -> bytes | None:
    folder = private_folder(_directory)
    data = read_private(os.path.join(folder, name)) if folder else None
    return data[4:] if data and data[:4] == _checksum(data[4:]) else None


def store(name: str, payload: bytes) -> None:
    """Replaces the file in one step, so that runs which overlap each see a whole one."""
    if (folder := private_folder(_directory)) is None or len(payload) > limits.CACHE_BYTES // 2:
        return
    scratch = os.path.join(folder, f"{name}.{os.getpid()}")
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(_checksum(payload) + payload)
        os.replace(scratch, os.path.join(folder, name))
        drop_oldest(folder)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(scratch)


def store_later(name: str, payload: Callable[[], bytes | None]) -> None:
    """For what grows during a run. `payload` gives None if there is nothing new."""
    _pending[name] = payload


def save_pending() -> None:
    while _pending:
        name, payload = _pending.popitem()
        if data := payload():
            store(name, data)


def drop_oldest(folder: str) -> None:
    own = (entry for entry in os.scandir(folder) if re.fullmatch(_OWN_FILE, entry.name))
    files = sorted(own, key=lambda entry: entry.stat().st_mtime_ns, reverse=True)
    total = 0
    for count, entry in enumerate(files, 1):
        total += entry.stat().st_size
        if total > limits.CACHE_BYTES or count > limits.CACHE_FILES:
            os.unlink(entry.path)


def is_private(status: os.stat_result) -> bool:
    """Some of the files are pickles, and facts decide verdicts, so nobody else may write here."""
    if not hasattr(os, "geteuid"):
        return True  # On Windows the directory is inside the user's profile.
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def private_folder(directory: str | None) -> str | None:
    """The directory, made if need be, or None if it cannot be used or trusted."""
    if directory is not None:
        with contextlib.suppress(OSError):
            os.makedirs(directory, mode=0o700, exist_ok=True)
            if is_private(os.stat(directory)):
                return directory
    return None


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(4, "big")
