"""Writes files so that nothing is lost: not by a crash, by another run, or by a slip in a path."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import stat
import sys
import time
from collections.abc import Iterator

from bccheck.common.errors import BccheckError

_NAMES_A_STREAM = r"/dev/std(?:out|err)|/dev/fd/\d+|/proc/\w+/fd/\d+"


def replace_file(path: str, data: bytes) -> None:
    """Writes all of `data` or nothing: a crash or a full disk leaves the old file whole."""
    try:
        if (descriptor := _standard_stream_at(path)) is not None:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(data)
        elif re.fullmatch(_NAMES_A_STREAM, path) or _is_special(path):
            with open(path, "ab") as stream:
                stream.write(data)
        else:
            _write_and_rename(os.path.realpath(path), data)
    except OSError as error:
        raise BccheckError(f"{path}: cannot be written: {error.strerror}") from None


def _standard_stream_at(path: str) -> int | None:
    """The file that standard output is redirected to may be a log, which must not be replaced."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


def _is_special(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def _write_and_rename(target: str, data: bytes) -> None:
    # Renaming needs no permission on the file, but a file that is read-only is so on purpose.
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    scratch = f"{target}.{os.urandom(4).hex()}.tmp"
    try:
        with open(scratch, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(target):
            _copy_permissions(os.stat(target), scratch)
        os.replace(scratch, target)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(scratch)


def _copy_permissions(original: os.stat_result, path: str) -> None:
    if sys.platform != "win32":
        # Anybody may keep a group that they are in, but only root may keep another owner.
        with contextlib.suppress(OSError):
            os.chown(path, -1, original.st_gid)
            os.chown(path, original.st_uid, -1)
    os.chmod(path, stat.S_IMODE(original.st_mode))


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Lets one run at a time read and replace the file. A run that dies leaves no lock behind."""
    try:
        descriptor = _lock(os.path.realpath(path))
    except OSError as error:
        raise BccheckError(f"{path}: cannot be written: {error.strerror}") from None
    try:
        yield
    finally:
        os.close(descriptor)


def _lock(path: str) -> int:
    if sys.platform == "win32":
        while True:
            with contextlib.suppress(FileExistsError):
                return os.open(f"{path}.lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
            time.sleep(0.05)
    else:
        import fcntl

        # The file is replaced by another, so the lock is on its folder.
        descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
        with contextlib.suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor
