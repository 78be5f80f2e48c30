"""Finds the files that have a marker or a given word, without reading any content twice."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from bccheck.errors import BccheckError
from bccheck.inputs.cache import FactCache
from bccheck.sources.markers import Language, may_declare, may_name, may_use, words_of
from bccheck.sources.text import decode
from bccheck.trees.tree import Tree

Progress = Callable[[Sequence[str]], Iterable[str]]
"""Hands out the paths of a scan, and may show how far it has come."""

DECLARES, USES, NAMES = "<declares>", "<uses>", "<names>"
"""Found, as if they were words, in a file that has a marker of that kind."""
_MARKERS = {DECLARES: may_declare, USES: may_use, NAMES: may_name}


class _Result(NamedTuple):
    searched: int
    """How many words of the vocabulary, from its start, the file has been searched for."""
    found: list[str]


class WordSearch:
    def __init__(self, cache: FactCache, language: Language, progress: Progress) -> None:
        self._table = cache.searches
        self._vocabulary = cache.vocabularies.setdefault(language, [])
        self._language = language
        self._progress = progress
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
        tree.prefetch([path for path, key in outdated.items() if key not in self._distinct_words])
        encoded = [word.encode() for word in self._vocabulary]
        for path in self._progress(list(outdated)):
            if words := self._search_again(tree, path, outdated[path], encoded):
                found[path] = frozenset(words)
        return found

    def _search_again(self, tree: Tree, path: str, key: str, vocabulary: list[bytes]) -> list[str]:
        result = _Result(*(self._table.get(key) or (0, [])))
        markers = [word for word in result.found if word in _MARKERS]
        if key not in self._distinct_words:
            markers = self._read(tree, path, key)
        present = set(vocabulary[result.searched :]).intersection(self._distinct_words[key].split())
        found = sorted({*result.found, *markers, *(word.decode() for word in present)})
        self._table.put(key, _Result(len(vocabulary), found))
        return found

    def _read(self, tree: Tree, path: str, key: str) -> list[str]:
        """Keeps the file's words for the searches to come, and returns its markers."""
        data = tree.read(path) or b""
        try:
            text = decode(data, path)
        except BccheckError:  # Reading it in full will say why it cannot be read.
            self._distinct_words[key] = b""
            return [DECLARES]
        self._distinct_words[key] = b" ".join(words_of(text))
        return [marker for marker, has in _MARKERS.items() if has(text, self._language)]
