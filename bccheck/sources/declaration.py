"""What every reader returns: schema texts with their places, and what it could not read."""

import posixpath
import re
from collections.abc import Callable, Iterable
from itertools import count, repeat
from typing import NamedTuple

from bccheck.location import Location

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
COMPUTED_DEFAULT = "<computed>"
"""Stands for a default that text cannot tell, so that the rest of the schema is compared."""


class Site(NamedTuple):
    """Where in a source tree a declaration lives, in terms that are the same on both sides."""

    file: str
    branch: str = ""


class Declaration(NamedTuple):
    """One schema, on one line and with its namespace. A line of a dump has no site."""

    text: str
    path: str
    line: int
    site: Site | None = None
    tags: frozenset[str] = frozenset()
    excerpt: str = ""
    """The source from `line` on, to find the line of one argument."""
    refusal: str = ""
    """Why PyTorch would not register it, where the text alone does not show that."""
    stand_in: str = ""
    """Set when the namespace is unknown: the helper or object whose name stands in for it."""

    @property
    def location(self) -> Location:
        return Location(self.path, self.line)

    @property
    def gap(self) -> str:
        """Why the text is not the whole truth, or nothing. Such a schema is never dumped."""
        if self.stand_in:
            return f"its namespace is not known, so `{self.stand_in}` stands in for it"
        name, found, _ = self.text.partition(f'="{COMPUTED_DEFAULT}"')
        return f"the default of `{name.rpartition(' ')[2]}` is computed" if found else ""

    def locate(self, argument: str) -> Location:
        """The line that declares `argument`, or else the first line."""
        if argument and "\n" in self.excerpt:
            declared = rf"""(?<![\w(]){argument}\s*(?:[=,):"']|$)|\({argument}\s*:"""
            if match := re.search(declared, self.excerpt, re.MULTILINE):
                return Location(self.path, self.line + self.excerpt.count("\n", 0, match.start()))
        return self.location


def one_a_line(texts: Iterable[str], path: str) -> list[Declaration]:
    """Thousands are made at once, which tuple's own constructor does in half the time."""
    defaults = map(repeat, Declaration._field_defaults.values())
    rows = zip(texts, repeat(path), count(1), *defaults)
    return list(map(tuple.__new__, repeat(Declaration), rows))


class Unknown(NamedTuple):
    """A declaration whose schema cannot be known from text. `op` is empty if its name can't."""

    location: Location
    reason: str
    op: str = ""
    file: str = ""
    is_refused: bool = False
    """Whether the reason is one for which PyTorch would refuse it too."""
    idle_call: str = ""
    """The source of its call, in a function that its file was not seen to run."""


class Handover(NamedTuple):
    """A C++ library passed to a function, or a file included in its block."""

    receiver: str
    namespace: str
    stand_in: str
    """Set when the giver is itself a helper, whose namespace is not yet known."""
    location: Location


class Reading(NamedTuple):
    """What one file declares. The fields from `handovers` on tie it to other files."""

    declarations: tuple[Declaration, ...] = ()
    unknowns: tuple[Unknown, ...] = ()
    handovers: tuple[Handover, ...] = ()
    helpers: frozenset[str] = frozenset()
    settles: frozenset[Location] = frozenset()
    """Places in other files whose arguments this file supplied."""
    helper_calls: frozenset[str] = frozenset()
    """The source of each call, here or there, that was reached with a schema that is known."""


ReadNeighbour = Callable[[str], "str | None"]
"""The text of another file of the same tree, if there is one at that path."""


def folders_above(path: str) -> list[str]:
    """Where to look for what `path` imports or includes, nearest first."""
    folders = [posixpath.dirname(path)]
    while folders[-1] and not folders[-1].endswith(".."):
        folders.append(posixpath.dirname(folders[-1]))
    return [*folders, *(posixpath.join(folders[-1], *[".."] * up) for up in (1, 2, 3))]


def looks_like_schema(text: str) -> bool:
    return re.match(r"\s*[\w:.]+\s*\(", text) is not None and "->" in text


def declare(
    written: str, namespace: str, location: Location, branch: str, excerpt: str, stand_in: str = ""
) -> Declaration:
    """The declaration that a library of `namespace`, or an unknown one, makes of a string."""
    text = _on_one_line(written)
    refusal = "a line break may stand only inside brackets" if _breaks_outside(written) else ""
    own_namespace = re.match(r"(\w+) ?: ?:", text)
    if own_namespace is None:
        text = f"{namespace or stand_in}::{text}"
    elif namespace and own_namespace[1] != namespace:
        refusal = f"it names the namespace `{own_namespace[1]}` in a library for `{namespace}`"
    stand_in = "" if namespace or own_namespace else stand_in
    site = Site(location.path, branch)
    return Declaration(text, *location, site, frozenset(), excerpt, refusal, stand_in)


def name_in(written: str, namespace: str) -> str:
    """The operator that the start of a partly known schema names, or nothing."""
    match = re.match(r"\s*(?:(\w+)::)?(\w+(?:\.\w+)?)\s*(?:\(|\Z)", written)
    if match is None:
        return ""
    owner = match[1] or namespace
    return f"{owner}::{match[2]}" if owner else match[2]


def _on_one_line(written: str) -> str:
    if "\n" not in written and "#" not in written:
        return written.strip()
    gaps = rf"({_STRING})|(?:\s|\\\n|#(?! type:)[^\n]*)+"

    def closed_up(match: re.Match[str]) -> str:
        is_inside = written.endswith("(", 0, match.start()) or written.startswith(")", match.end())
        return match[1] or ("" if is_inside else " ")

    return re.sub(gaps, closed_up, written).strip()


def _breaks_outside(written: str) -> bool:
    if "\n" not in written:
        return False
    depth = 0
    for character in re.sub(rf"{_STRING}|\\\n|#[^\n]*", "", written).strip():
        depth += (character in "([") - (character in ")]")
        if character == "\n" and depth == 0:
            return True
    return False
