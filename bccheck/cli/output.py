"""Standard output, standard error and files: colour, progress, and pipes that close."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from bccheck.common.errors import BccheckError
from bccheck.reports.escapes import printable

_QUIET_SECONDS = 0.5


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # With PYTHONUNBUFFERED, Python drops the rest of a write that the disk took only in part.
    if sys.stdout is not None and isinstance(sys.stdout.buffer, io.RawIOBase):
        buffered = io.BufferedWriter(io.FileIO(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffered, "utf-8", "backslashreplace", "\n")


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour() -> bool:
    return _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def write(text: str) -> None:
    """A reader that has gone away is no failure: the exit code still carries the verdict."""
    if sys.stdout is None:
        raise BccheckError("standard output is closed")
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            raise BccheckError(f"standard output cannot be written: {error.strerror}") from None


def write_lines(lines: Iterable[str]) -> None:
    write("".join(f"{printable(line)}\n" for line in lines))


def say(kind: str, message: str) -> None:
    """A diagnostic. Further lines are marked, so that none can pass for a CI command."""
    first, *others = map(printable, message.split("\n"))
    rest = (line if line.startswith("  | ") else f"  | {line.strip()}" for line in others)
    with contextlib.suppress(OSError, AttributeError):
        sys.stderr.write("\n".join([f"{kind}: {first}", *rest]) + "\n")
        sys.stderr.flush()


def progress(paths: Sequence[str]) -> Iterator[str]:
    """Shows a bar on a terminal once a scan has taken long enough to notice."""
    started = time.monotonic()
    is_watched = _is_terminal(sys.stderr)
    for index, path in enumerate(paths):
        if is_watched and time.monotonic() - started > _QUIET_SECONDS:
            from rich.console import Console
            from rich.progress import track

            yield from track(paths[index:], "Reading", console=Console(stderr=True), transient=True)
            return
        yield path
