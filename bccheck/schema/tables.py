"""The LALR tables, built from the grammar or loaded from the user's private cache."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import zlib
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lark import Lark

_cache_directory: str | None = None


def cache_in(directory: str | None) -> None:
    """Keep the tables in `directory` between runs. Without this they are built each time."""
    global _cache_directory
    _cache_directory = directory


@cache
def grammar() -> Lark:
    import lark

    with open(os.path.join(os.path.dirname(__file__), "grammar.lark"), "rb") as file:
        source = file.read()
    name = f"grammar-{zlib.crc32(source):08x}-lark{lark.__version__}-{sys.implementation.cache_tag}"
    path = _private_path(name)
    saved = _load(path) if path else None
    if saved is not None:
        with contextlib.suppress(Exception):  # Whatever is wrong with it, a rebuild mends it.
            return lark.Lark.load(io.BytesIO(saved))
    # The contextual lexer would compile a pattern for each parser state, on every run.
    starts = ["schema", "type", "default"]
    built = lark.Lark(source.decode(), parser="lalr", lexer="basic", start=starts)
    if path:
        buffer = io.BytesIO()
        built.save(buffer)
        _store(path, buffer.getvalue())
    return built


def _is_private(status: os.stat_result) -> bool:
    """The tables are a pickle, so nobody else may have been able to write them."""
    if not hasattr(os, "geteuid"):
        return True  # On Windows the directory is inside the user's profile.
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def _private_path(name: str) -> str | None:
    if _cache_directory is None:
        return None
    with contextlib.suppress(OSError):
        os.makedirs(_cache_directory, mode=0o700, exist_ok=True)
        if _is_private(os.stat(_cache_directory)):
            return os.path.join(_cache_directory, name)
    return None


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(4, "big")


def _load(path: str) -> bytes | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        if _is_private(os.fstat(file.fileno())):
            checksum, payload = file.read(4), file.read()
            if checksum == _checksum(payload):
                return payload
    return None


def _store(path: str, payload: bytes) -> None:
    scratch = f"{path}.{os.getpid()}"
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(_checksum(payload) + payload)
        os.replace(scratch, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(scratch)
