"""Matches names against globs, and groups or cancels items by a key."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar


def matches(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))


_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def group(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """Keys and items stay in the order in which they came."""
    groups: dict[_Key, list[_Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def without(
    items: Iterable[_Item], others: Iterable[_Item], key: Callable[[_Item], Hashable]
) -> list[_Item]:
    """The items that are left when each of `others` has cancelled one with the same key."""
    available = Counter(map(key, others))
    left = []
    for item in items:
        available[key(item)] -= 1
        if available[key(item)] < 0:
            left.append(item)
    return left


def unmatched(
    old: Sequence[_Item], new: Sequence[_Item], *keys: Callable[[_Item], Hashable]
) -> tuple[list[_Item], list[_Item]]:
    """What is left of each side once they have cancelled each other by each key in turn."""
    for key in keys:
        old, new = without(old, new, key), without(new, old, key)
    return list(old), list(new)


def spans_any(lines: list[int], first: int, last: int) -> bool:
    """Whether any of these sorted numbers lies between `first` and `last`."""
    index = bisect_left(lines, first)
    return index < len(lines) and lines[index] <= last


def left_over(longer: list[str], shorter: list[str]) -> list[str]:
    """The names in `longer` that have no partner, once the names that both have are lined up."""
    from difflib import SequenceMatcher

    left: list[str] = []
    one, other = ([name.lstrip("_") for name in names] for names in (longer, shorter))
    runs = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    for _, start, end, other_start, other_end in runs:
        # A function may call its parameters anything, so the first of a run are taken as renamed.
        left += longer[start + other_end - other_start : end]
    absent = [name for name in left if name not in shorter] or left
    return absent[: len(longer) - len(shorter)]
