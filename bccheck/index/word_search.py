"""Finds the files that have a marker or a given word, without reading any content twice."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial
from typing import NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.index.cache import FactCache
from bccheck.index.workers import Work
from bccheck.readers.markers import (
    Language,
    likely_offers_an_alias,
    may_declare,
    may_name,
    may_use,
    words_of,
)
from bccheck.readers.text import decode
from bccheck.trees.tree import Tree

DECLARES, USES, NAMES, OFFERS = "<declares>", "<uses>", "<names>", "<offers>"
"""Found, as if they were words, in a file that has a marker of that kind."""
_MARKERS = {DECLARES: may_declare, USES: may_use, NAMES: may_name, OFFERS: likely_offers_an_alias}


class _Result(NamedTuple):
    searched: int
    """How many words of the vocabulary, from its start, the file has been searched for."""
    found: list[str]


class WordSearch:
    def __init__(self, cache: FactCache, language: Language, work: Work) -> None:
        self._table = cache.searches
        self._vocabulary = cache.vocabularies.setdefault(language, [])
        self._language = language
        self._work = work
        self._markers: dict[str, list[str]] = {}
        self._distinct_words: dict[str, bytes] = {}

    @property
    def size(self) -> int:
        return len(self._vocabulary)

    def learn(self, words: Iterable[str]) -> bool:
        """Adds words to search for.

        Returns whether any is new, so that files must be asked again.
        """
        fresh = sorted(set(words).difference(self._vocabulary))
        self._vocabulary += fresh
        return bool(fresh)

    def search(self, tree: Tree, paths: Collection[str]) -> dict[str, frozenset[str]]:
        """The markers and the words of the vocabulary in each file that has any."""
        found, outdated = {}, {}
        for path in paths:
            content_id = tree.content_id(path)
            if content_id is None:
                continue
            key = f"{self._language[0]}{content_id}"
            stored = self._table.get(key)
            if stored is None or stored[0] < len(self._vocabulary):
                outdated[path] = key
            elif stored[1]:
                found[path] = frozenset(stored[1])
        unread = [path for path, key in outdated.items() if key not in self._distinct_words]
        tree.prefetch(unread)
        read = partial(self._markers_and_words, tree)
        for path, (markers, words) in self._work.over(tree, unread, read, worth_sharing=1000):
            self._markers[outdated[path]], self._distinct_words[outdated[path]] = markers, words
        unsearched: dict[int, set[bytes]] = {}
        for path, key in outdated.items():
            result = _Result(*(self._table.get(key) or (0, [])))
            if result.searched not in unsearched:
                unsearched[result.searched] = set(
                    map(str.encode, self._vocabulary[result.searched :])
                )
            present = unsearched[result.searched].intersection(self._distinct_words[key].split())
            words_found = sorted({*result.found, *self._markers[key], *map(bytes.decode, present)})
            self._table.put(key, _Result(len(self._vocabulary), words_found))
            if words_found:
                found[path] = frozenset(words_found)
        return found

    def _markers_and_words(self, tree: Tree, path: str) -> tuple[list[str], bytes]:
        """The words are kept for the searches to come, joined so that they take little room."""
        data = tree.read(path) or b""
        try:
            text = decode(data, path)
        except BccheckError:  # Reading it in full will say why it cannot be read.
            return [DECLARES], b""
        markers = [marker for marker, has in _MARKERS.items() if has(text, self._language)]
        return markers, b" ".join(words_of(text))
