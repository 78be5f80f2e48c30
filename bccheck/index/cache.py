"""What earlier runs learnt of a project's files, under the content that they learnt it from."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from typing import Any

from bccheck.common import cache_files, limits

ANYWHERE = "*/"
"""Before a name, it records that a reading depends on which files of the tree have that name."""
_SPARE_ENTRIES = 500


def digest(parts: Iterable[str]) -> str:
    text = "\0".join(parts).encode(errors="backslashreplace")
    return hashlib.blake2b(text, digest_size=12).hexdigest()


class Table:
    """A mapping that keeps what was used last, and about as much as the largest run needed."""

    def __init__(self, entries: dict[str, Any], most_used: int) -> None:
        self._earlier = entries
        self._used: dict[str, Any] = {}
        self._most_used = most_used
        self.has_changed = False

    def get(self, key: str) -> Any:
        if key not in self._used and key in self._earlier:
            self._used[key] = self._earlier.pop(key)
        return self._used.get(key)

    def put(self, key: str, value: Any) -> None:
        self._earlier.pop(key, None)
        self._used[key] = value
        self.has_changed = True

    def as_data(self) -> list[Any]:
        most_used = max(self._most_used, len(self._used))
        entries = [*self._earlier.items(), *self._used.items()]
        return [dict(entries[-(most_used + most_used // 4 + _SPARE_ENTRIES) :]), most_used]


class FactCache:
    """The facts and searches of one project. With no project, they last for one run."""

    def __init__(self, project: str | None) -> None:
        self._name = cache_name("facts", project) if project else None
        payload = cache_files.load(self._name) if self._name else None
        stored = json.loads(payload) if payload else {}
        if sum(map(len, stored.get("vocabularies", {}).values())) > limits.CACHED_WORDS:
            stored = {}
        self.vocabularies: dict[str, list[str]] = stored.get("vocabularies", {})
        """For each language, the words that files have been searched for, in that order."""
        self.searches = Table(*stored.get("searches", ({}, 0)))
        self.readings = Table(*stored.get("readings", ({}, 0)))

    def save(self) -> None:
        if self._name and (self.searches.has_changed or self.readings.has_changed):
            stored = {
                "vocabularies": self.vocabularies,
                "searches": self.searches.as_data(),
                "readings": self.readings.as_data(),
            }
            cache_files.store(self._name, json.dumps(stored, separators=(",", ":")).encode())
            self.searches.has_changed = self.readings.has_changed = False


def cache_name(kind: str, key: str) -> str:
    """The name of a file in the cache, which no other version of bccheck shares."""
    package = os.path.dirname(os.path.dirname(__file__))
    return f"{kind}-{digest([key, cache_files.stamp_of(package)])}"
