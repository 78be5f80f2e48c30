"""What a scan saw of a tree, and which of its readings still hold in another tree."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from bccheck.index.store import Store, packed
from bccheck.index.tree_files import Entry, Exported, TreeFiles, mark_of, name_key
from bccheck.readers.languages import can_be_imported, language_of
from bccheck.readers.options import SourceOptions
from bccheck.readers.project import Unparsable

UNSTAMPED = "?"
"""The stamp of a file that is listed, but that nothing has opened."""
_TEXT = "text-"


class State(NamedTuple):
    stamps: dict[str, str]
    """The source files that are listed, and any others that a reader has found."""
    listed: list[str]
    links: dict[str, str] | None
    """None for a tree that has more files than it lists, as a directory does."""
    settings: dict[str, str]
    """For each language, the options that its reader was given."""
    entries: dict[str, Entry]
    offering: list[str]
    """The files whose exports counted."""
    headers: set[str]
    """The headers that readers have opened. The store keeps their text."""

    @staticmethod
    def before_reading(
        listed: list[str], links: dict[str, str] | None, options: SourceOptions
    ) -> State:
        settings = {
            "cpp": ascii((options.macros, options.reads_names)),
            "python": ascii((options.wrappers, options.converters, options.reads_names)),
        }
        return State(dict.fromkeys(listed, UNSTAMPED), listed, links, settings, {}, [], set())

    def blobs(self) -> set[str]:
        keys = {key for entry in self.entries.values() for key in entry[:5]}
        return keys | {_TEXT + self.stamps[path] for path in self.headers if path in self.stamps}


def is_header(path: str) -> bool:
    return language_of(path) == "cpp" and can_be_imported(path)


def keep_headers(state: State, files: TreeFiles, store: Store) -> None:
    """With a header's old text, a later run can tell which names an edit to it touched."""
    paths = {_TEXT + state.stamps[path]: path for path in state.headers if path in state.stamps}
    for key in store.lacking(set(paths)):
        try:
            text = files.text_of(paths[key]).encode(errors="surrogatepass")
        except Unparsable:
            continue
        store.put([(key, packed(zlib.compress(text, 1))[1])])


class Inheritance:
    """Takes over the readings of the earlier state that is most like a tree."""

    def __init__(self, now: State, files: TreeFiles, store: Store) -> None:
        self._now = now
        self._files = files
        self._store = store
        self._has_probed = False
        self.offered: Exported = {}
        """What files exported then, which is a first guess at what they export now."""

    def take_over(self, earlier_states: Iterable[State]) -> None:
        nearest: tuple[State, set[str]] | None = None
        for state in earlier_states:
            changed = self._differences(state)
            if len(changed) < 2 and state.settings == self._now.settings:
                nearest = state, changed
                break
            if nearest is None or len(changed) < len(nearest[1]):
                nearest = state, changed
        if nearest is not None:
            self._inherit(*nearest)

    def _differences(self, earlier: State) -> set[str]:
        now, stamps = self._now, self._files.stamps
        if now.links is None or now.links != earlier.links:
            self._find_unlisted()
        pairs = _unlike(earlier.stamps, now.stamps)
        changed = {path for path, stamp in pairs if stamp != UNSTAMPED and stamp != stamps[path]}
        changed.update(filterfalse(earlier.stamps.__contains__, now.stamps))
        return changed | _relisted(earlier, now)

    def _find_unlisted(self) -> None:
        """A file may appear where no listing shows it: ignored, behind a link, or outside."""
        if not self._has_probed:
            self._has_probed = True
            stamps = self._files.stamps
            self._now.stamps.update((p, stamps[p]) for p in self._store.probes() if p and stamps[p])

    def _inherit(self, earlier: State, changed: set[str]) -> None:
        now, stamps = self._now, self._files.stamps
        # What is unchanged was opened as before, also if no reader opens it in this run.
        for path, stamp in _unlike(earlier.stamps, now.stamps):
            if stamp != UNSTAMPED and stamps[path]:
                now.stamps[path] = stamps[path]
        relisted = _relisted(earlier, now)
        edited = {path for path in changed - relisted if earlier.stamps.get(path) and stamps[path]}
        moved = changed - edited
        keys = {*moved, *map(name_key, moved), *(f"*/{path.rpartition('/')[2]}" for path in moved)}
        keys.update(path for path in edited if not is_header(path))
        marks = list(map(mark_of, keys))
        headers = {mark_of(path): path for path in edited if is_header(path)}
        touched_in = cache(lambda path: self._touched_names(path, earlier.stamps[path]))

        def holds(path: str, entry: Entry) -> bool:
            language = language_of(path) or ""
            if path in changed or earlier.settings.get(language) != now.settings.get(language):
                return False
            if any(mark in entry.depends for mark in marks):
                return False
            for mark, header in headers.items():
                if mark in entry.depends:
                    touched = touched_in(header) if entry.looked_up else None
                    if touched is None or not touched.isdisjoint(
                        self._store.value(entry.looked_up).split(" ")
                    ):
                        return False
            return True

        for path, entry in earlier.entries.items():
            if path not in now.entries and holds(path, entry):
                now.entries[path] = entry
        now.headers.update(earlier.headers)
        entries, value = earlier.entries, self._store.value
        self._files.pieces_of = lambda path: (
            value(entries[path].pieces) if path in entries else None
        )
        self.offered = {path: earlier.entries[path].exports for path in earlier.offering}

    def _touched_names(self, header: str, old_stamp: str) -> set[str] | None:
        from bccheck.readers.cpp.header_edits import touched_names

        stored = self._store.value(_TEXT + old_stamp)
        if stored is None:
            return None
        old = zlib.decompress(stored).decode(errors="surrogatepass")
        try:
            return touched_names(old, self._files.text_of(header))
        except Unparsable:
            return None


def _unlike(earlier: dict[str, str], now: dict[str, str]) -> list[tuple[str, str]]:
    return list(filterfalse(now.items().__contains__, earlier.items()))


def _relisted(earlier: State, now: State) -> set[str]:
    return set() if now.listed == earlier.listed else set(now.listed) ^ set(earlier.listed)
