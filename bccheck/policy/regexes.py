"""The regular expressions that users write, which may backtrack without end."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.policy.entries import AllowEntry

# Only the parser of `re` itself can say for sure what a pattern means.
_PARSER = "re._parser" if sys.version_info >= (3, 11) else "sre_parse"
_SECONDS_A_SEARCH = 0.0002


def required_texts(regex: str) -> list[str]:
    """Stretches of plain text that a schema must have for the regex to be found in it."""
    if not regex:
        return []
    parsed = import_module(_PARSER).parse(regex)
    return [] if parsed.state.flags & re.IGNORECASE else _required(parsed)


def _required(nodes: Any) -> list[str]:
    texts = [""]
    for kind, value in nodes:
        if kind.name == "LITERAL":
            texts[-1] += chr(value)
            continue
        is_plain_group = kind.name == "SUBPATTERN" and not value[1] & re.IGNORECASE
        if is_plain_group or kind.name == "ASSERT":
            texts += _required(value[-1])
        texts.append("")
    return texts


class _TimeIsUp(Exception):
    pass


class TimedRegexes:
    """Each search earns far more time than a sound regex needs, so only a runaway uses it up."""

    def __init__(self) -> None:
        self._compiled = cache(re.compile)  # The cache of `re` is too small for a long allowlist.
        self._seconds_left: float = limits.REGEX_SECONDS

    def found_in(self, text: str, entries: list[AllowEntry]) -> list[AllowEntry]:
        """Those of the entries that have no regex, or one that is found in the text."""
        if not any(entry.regex for entry in entries):
            return entries
        self._seconds_left = min(self._seconds_left, limits.REGEX_SECONDS)
        self._seconds_left += _SECONDS_A_SEARCH * len(entries)
        patterns = [self._compiled(entry.regex) for entry in entries]
        found, started = [], time.process_time()
        try:
            with _interrupted_after(self._seconds_left):
                for entry, pattern in zip(entries, patterns, strict=True):
                    if pattern.search(text):
                        found.append(entry)
        except _TimeIsUp:
            where = f"{entry.location}: " if entry.location else ""
            raise BccheckError(
                f"{where}the regex `{entry.regex}` takes too long; a repeat inside a repeat, as in"
                " `(\\w+)+`, makes it backtrack"
            ) from None
        self._seconds_left -= time.process_time() - started
        return found


@contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """Only a signal can stop a search. Windows has no such timer, and threads get no signals."""
    import signal

    def interrupt(*_: object) -> None:
        raise _TimeIsUp

    earlier = None
    with suppress(AttributeError, ValueError):
        earlier = signal.signal(signal.SIGVTALRM, interrupt)
        signal.setitimer(signal.ITIMER_VIRTUAL, max(seconds, _SECONDS_A_SEARCH))
    try:
        yield
    finally:
        if earlier is not None:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, earlier)
