"""Turns a string that source code registers into a declaration."""

import posixpath
import re
from collections.abc import Callable

from bccheck.facts import Declaration, Site
from bccheck.location import Location

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""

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
    written: str,
    namespace: str,
    location: Location,
    branch: str,
    excerpt: str,
    placeholder_namespace: str = "",
) -> Declaration:
    """The declaration that a library of `namespace`, or an unknown one, makes of a string."""
    text = _on_one_line(written)
    refusal = "a line break may stand only inside brackets" if _breaks_outside(written) else ""
    own_namespace = re.match(r"(\w+) ?: ?:", text)
    if own_namespace is None:
        text = f"{namespace or placeholder_namespace}::{text}"
    elif namespace and own_namespace[1] != namespace:
        refusal = f"it names the namespace `{own_namespace[1]}` in a library for `{namespace}`"
    placeholder_namespace = "" if namespace or own_namespace else placeholder_namespace
    site = Site(location.path, branch)
    return Declaration(text, *location, site, frozenset(), excerpt, refusal, placeholder_namespace)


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
