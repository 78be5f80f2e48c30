"""Sorts items into lists by a key."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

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
