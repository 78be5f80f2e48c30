"""Makes edits of a file's text, and applies edits to its bytes."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.model.location import Edit, Location
from bccheck.readers.languages import language_of
from bccheck.readers.project import Unparsable
from bccheck.readers.text import python_encoding

Span = tuple[int, int]
"""Two offsets into a text."""
_LINE_END = re.compile(r"\r\r\n|\r\n|\r|\n")
_REST_OF_LINE = re.compile(r"(,?)([ \t]*(?:(?:#|//).*)?)$", re.MULTILINE)


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self._starts = [0, *(match.end() for match in _LINE_END.finditer(text))]

    def offset(self, line: int, column: int) -> int:
        return self._starts[min(line, len(self._starts)) - 1] + column - 1

    def span(self, location: Location) -> Span:
        """A location with no columns stands for its whole line."""
        if location.column and location.end_line and location.end_column:
            start = self.offset(location.line, location.column)
            return start, self.offset(location.end_line, location.end_column)
        start = self.offset(location.line, 1)
        return start, start + len(self.text[start:].partition("\n")[0])

    def edit(self, start: int, end: int, text: str) -> Edit:
        line, end_line = (bisect_right(self._starts, each) for each in (start, end))
        column, end_column = start - self._starts[line - 1], end - self._starts[end_line - 1]
        return Edit(Location(self.path, line).spanning(column + 1, end_line, end_column + 1), text)

    def respelled(self, pattern: str, text: str, span: Span | None = None) -> list[Edit]:
        """Replaces the first group of each match."""
        matches = re.compile(pattern).finditer(self.text, *(span or ()))
        return [self.edit(*match.span(1), text) for match in matches]

    def inserted(self, items: Sequence[Span], index: int, new: Sequence[str]) -> Edit:
        """Puts more items into a list that has some, each on a line of its own if those are."""
        start, end = items[min(index, len(items) - 1)]
        indent = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        lines = {bisect_right(self._starts, first) for first, _ in items}
        is_stacked = indent.isspace() and len(lines) == len(items)
        gap = f"\n{indent}" if is_stacked else " "
        joined = f",{gap}".join(new)
        if index < len(items):
            return self.edit(start, start, f"{joined},{gap}")
        if is_stacked and (rest := _REST_OF_LINE.match(self.text, end)):
            return self.edit(end, rest.end(), f",{rest[2]}{gap}{joined}{rest[1]}")
        return self.edit(end, end, f",{gap}{joined}")


class Patches(NamedTuple):
    files: dict[str, bytes]
    fixes: int
    """How many were applied."""
    refusals: dict[str, str]
    """For each file that is left alone, the reason."""


def patch_together(fixes: Sequence[Sequence[Edit]], files: Mapping[str, bytes]) -> Patches:
    """Each fix is applied whole or not at all. One that overlaps an earlier one has to wait."""
    refusals: dict[str, str] = {}
    while True:
        usable = [fix for fix in fixes if not any(e.location.path in refusals for e in fix)]
        by_path, count = _without_overlaps(usable)
        patched = {}
        for path, edits in by_path.items():
            try:
                if path not in files:
                    raise BccheckError("it has unstaged changes, or changed since it was read")
                patched[path] = _patched(files[path], path, edits)
            except BccheckError as error:
                refusals[path] = str(error)
        if len(patched) == len(by_path):
            return Patches(patched, count, refusals)


def _without_overlaps(fixes: Sequence[Sequence[Edit]]) -> tuple[dict[str, list[Edit]], int]:
    taken: dict[str, list[Edit]] = {}
    count = 0
    for fix in fixes:
        fresh = [e for e in fix if not any(_are_same(e, o) for o in taken.get(e.location.path, ()))]
        if not any(_overlap(e, other) for e in fresh for other in taken.get(e.location.path, ())):
            count += 1
            for edit in fresh:
                taken.setdefault(edit.location.path, []).append(edit)
    return taken, count


def _are_same(one: Edit, other: Edit) -> bool:
    return (one.start, one.end, one.text) == (other.start, other.end, other.text)


def _overlap(one: Edit, other: Edit) -> bool:
    """Two that touch count too, since their order would be a guess."""
    return one.start <= other.end and other.start <= one.end


def _patched(data: bytes, path: str, edits: Iterable[Edit]) -> bytes:
    """Keeps the file's encoding and line endings. Raises BccheckError if it cannot."""
    try:
        encoding = encoding_of(data, path)
        text = data.decode(encoding, "surrogateescape")
        if text.encode(encoding, "surrogateescape") != data:
            raise BccheckError("its bytes would not be kept")
        source = Source(path, text)
        # Of two insertions at one place in one fix, the first stays first.
        for edit in sorted(edits, key=lambda each: (each.start, each.end))[::-1]:
            start, end = source.offset(*edit.start), source.offset(*edit.end)
            ending = _LINE_END.search(source.text, start) or _LINE_END.search(source.text)
            text = (
                text[:start] + edit.text.replace("\n", ending[0] if ending else "\n") + text[end:]
            )
        if not parses(text, path):
            raise BccheckError("it would no longer parse")
        return text.encode(encoding, "surrogateescape")
    except UnicodeError:
        raise BccheckError("its encoding cannot hold the fix") from None


def encoding_of(data: bytes, path: str) -> str:
    return python_encoding(data) if path.endswith(".py") else json.detect_encoding(data)


def parses(text: str, path: str) -> bool:
    """Any C++ does, since its reader takes any text."""
    import yaml

    from bccheck.readers.python.modules import parsed

    readable = text.encode(errors="replace").decode()
    try:
        if path.endswith(".py"):
            parsed(readable)
        elif language_of(path) == "yaml":
            list(yaml.parse(readable, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except (Unparsable, yaml.YAMLError):
        return False
    return True
