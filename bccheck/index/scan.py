"""Reads a whole tree. A directory, a revision and each side of a change in git all go this way.

A file is read if it has a marker, or the name of a helper that another file exports. Reading it
may find further helpers, so the search goes on until it finds no new name. A file with neither
cannot register an operator, however many helpers stand between it and PyTorch.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.index.cache import FactCache
from bccheck.index.selection import EXCLUDED, Selection, Sorted, without_torchs_headers
from bccheck.index.tree_files import FileFacts, RecordingProject, TreeFiles
from bccheck.index.word_search import DECLARES, NAMES, OFFERS, USES, WordSearch
from bccheck.index.workers import Work
from bccheck.model.facts import Exports, Reading, Unknown
from bccheck.readers.markers import LANGUAGES, OPERATOR_WORDS, Language, language_of
from bccheck.readers.options import VLLM_WRAPPER, SourceOptions
from bccheck.readers.project import Unparsable, stem_of
from bccheck.trees.tree import Tree

_NO_WORDS: frozenset[str] = frozenset()


class Scanner:
    """What the scans of one run share, so that a file which both sides have is read once."""

    def __init__(
        self,
        work: Work | None = None,
        *,
        keeps_cache: bool = False,
    ) -> None:
        self._work = work or Work()
        self._keeps_cache = keeps_cache
        self._cache: FactCache | None = None
        self._searches: dict[Language, WordSearch] = {}

    def scan(
        self, tree: Tree, selection: Selection, options: SourceOptions, *, with_uses: bool = False
    ) -> Scan:
        if self._cache is None:
            self._cache = FactCache(tree.top if self._keeps_cache else None)
            self._searches = {each: WordSearch(self._cache, each, self._work) for each in LANGUAGES}
        files = selection.sort(without_torchs_headers(tree.listing()))
        return Scan(
            tree, files, options, _Shared(self._cache, self._searches, self._work), with_uses
        )

    def save(self) -> None:
        if self._cache is not None:
            self._cache.save()


class _Shared(NamedTuple):
    cache: FactCache
    searches: dict[Language, WordSearch]
    work: Work


class Scan:
    """The facts of one tree."""

    def __init__(
        self, tree: Tree, files: Sorted, options: SourceOptions, shared: _Shared, with_uses: bool
    ) -> None:
        self.tree = tree
        self.files = files
        self.facts: dict[str, FileFacts] = {}
        """Those of the chosen files that were read."""
        self.beside: dict[str, FileFacts] = {}
        """Those of the files that were read only for the helpers that they offer."""
        self.skipped: Counter[str] = Counter(files.skipped.values())
        self.skipped_files = [path for path, why in files.skipped.items() if why != EXCLUDED]
        self._shared = shared
        self._with_uses = with_uses
        self._with_names = options.reads_names
        self._words: dict[str, frozenset[str]] = {}
        self._test_stems: set[str] = set()
        self._searched: dict[Language, int] = {}
        """How large each vocabulary was when `_words` was filled."""
        self._tree_files = TreeFiles(tree, options, shared.cache, self._exports_named_in)
        self._exports = dict.fromkeys(LANGUAGES, Exports())
        self._exports |= {
            "cpp": Exports(
                frozenset(each.name for each in options.macros if "LIBRARY" in each.value)
            ),
            "python": Exports(
                frozenset(each.function for each in (VLLM_WRAPPER, *options.wrappers))
            ),
        }
        for language in LANGUAGES:
            if files.chosen[language] or files.named_as_tests[language]:
                self._read_language(language)

    def readings(self) -> list[Reading]:
        return [
            facts.reading(with_uses=self._with_uses, with_names=self._with_names)
            for _, facts in sorted(self.facts.items())
        ]

    def has_same_facts(self, other: Scan) -> bool:
        """Whether the two trees are sure to declare and use the same, in the same places."""

        def facts_of(files: dict[str, FileFacts]) -> dict[str, tuple[str, str]]:
            pairs = ((path, (facts.definitions, facts.uses)) for path, facts in files.items())
            return {path: pair for path, pair in pairs if any(pair)}

        return facts_of(self.beside) == facts_of(other.beside) and facts_of(self.facts) == facts_of(
            other.facts
        )

    def watched(self) -> tuple[set[str], set[str], set[str]]:
        """The paths, helpers and operator names that a `WatchList` watches."""
        paths: set[str] = set()
        names: set[str] = set()
        for path, facts in (*self.facts.items(), *self.beside.items()):
            # A file that only uses operators matters only while it names one of the tree's.
            is_needed = facts.definitions or facts.helpers or facts.aliases or facts.imports
            paths.update(each for each in facts.opened.split("\0") if is_needed or each != path)
            reading = facts.reading(with_uses=False)
            for part in (reading, *(helper.reading for helper in reading.helpers)):
                names.update(each.name.name for each in part.declarations)
                names.update(each.name.name for each in part.unknowns)
            names.update(library.namespace for library in reading.libraries)
        words = {
            name for exports in self._exports.values() for name in exports.helpers | exports.aliases
        }
        return paths, (words | self._test_stems) - set(OPERATOR_WORDS), names

    def declared_in(self, path: str) -> list[str]:
        """The schemas and the unknowns' source in a file, even one that was not chosen."""
        language = language_of(path)
        if language is None or self._words_in(path).isdisjoint(
            {DECLARES, *self._exports[language].helpers}
        ):
            return []
        reading = self._tree_files.facts_of([path], language, Work())[path].reading(with_uses=False)
        parts = [reading, *(helper.reading for helper in reading.helpers)]
        schemas = [declaration.text for part in parts for declaration in part.declarations]
        return sorted(schemas + [unknown.source for unknown in reading.unknowns])

    def unfollowed_call(self, path: str, source: str) -> Unknown | None:
        from bccheck.readers.python.reader import unfollowed_call

        project = RecordingProject(self._tree_files)
        with contextlib.suppress(Unparsable):
            if file := project.open(path):
                return unfollowed_call(file, source, project)
        return None

    def _read_language(self, language: Language) -> None:
        chosen = set(self.files.chosen[language])
        tests = set(self.files.named_as_tests[language])
        searched = sorted({*chosen, *tests, *self.files.beside[language]})
        searched += self._imported_from_skipped_folders(language, sorted(chosen))
        read: dict[str, FileFacts] = {}
        outdated: set[str] = set()
        self._search(language, searched)
        while True:
            exports = self._exports[language]
            telling = {DECLARES, *exports.helpers}
            if self._with_uses:
                telling |= {USES, *exports.aliases}
            if self._with_names:
                telling.add(NAMES)
            wanted = [path for path in searched if not telling.isdisjoint(self._words[path])]
            wanted += (path for path in self.files.named if language_of(path) == language)
            # Whoever names a test file that has something to read may be importing it.
            stems = {stem_of(path) for path in wanted if path in tests}
            self._test_stems |= stems
            if self._shared.searches[language].learn(stems):
                self._search(language, searched)
            if stems:
                wanted += (path for path in chosen if not stems.isdisjoint(self._words[path]))
            unread = sorted(
                {path for path in wanted if path not in read and path not in tests} | outdated
            )
            # A file that only uses what others offer would have to be read again with each
            # new name.
            offering = {DECLARES, OFFERS, *exports.helpers}
            now = [path for path in unread if not offering.isdisjoint(self._words[path])] or unread
            read |= self._tree_files.facts_of(now, language, self._shared.work)

            imported = {name for path in chosen & read.keys() for name in read[path].imports}
            taken_in = {path for path in tests if stem_of(path) in imported}
            chosen |= taken_in
            tests -= taken_in
            fresh = self._take_exports(language, read.values())
            if not fresh and not taken_in and now == unread:
                break
            self._search(language, searched)
            outdated.difference_update(now)
            if fresh:
                outdated.update(
                    p for p, facts in read.items() if self._names_any(facts.asked, fresh)
                )
        self.skipped += Counter(test=len(tests))
        self.skipped_files += tests
        for path, facts in read.items():
            (self.facts if path in chosen else self.beside)[path] = facts

    def _imported_from_skipped_folders(self, language: Language, chosen: list[str]) -> list[str]:
        """The modules in folders such as `tests` that a chosen file names, with their folder."""
        spellings = {
            path: {stem_of(path), path.split("/")[-2]} - {"__init__"}
            for path in self.files.skipped_modules[language]
        }
        if not spellings:
            return []
        search = self._shared.searches[language]
        search.learn(word for words in spellings.values() for word in words)
        self._search(language, chosen)
        naming = group(
            ((word, path) for path in chosen for word in self._words[path]), lambda pair: pair[0]
        )
        return [
            path
            for path, words in spellings.items()
            if any(words <= self._words[each] for _, each in naming.get(max(words), ()))
        ]

    def _take_exports(self, language: Language, readings: Iterable[FileFacts]) -> set[str]:
        """Adds what these files export to what is known, and returns the names that are new."""
        known = self._exports[language]
        helpers, aliases = set(known.helpers), set(known.aliases)
        for facts in readings:
            helpers.update(facts.helpers)
            if self._with_uses:
                aliases.update(facts.aliases)
        self._exports[language] = Exports(frozenset(helpers), frozenset(aliases))
        return (helpers - known.helpers) | (aliases - known.aliases)

    def _search(self, language: Language, paths: Sequence[str]) -> None:
        search, exports = self._shared.searches[language], self._exports[language]
        search.learn(exports.helpers | exports.aliases)
        if search.size != self._searched.get(language):
            self._searched[language] = search.size
            self._words = {
                p: words for p, words in self._words.items() if language_of(p) != language
            }
        if unsearched := [path for path in paths if path not in self._words]:
            self._words |= dict.fromkeys(unsearched, _NO_WORDS)
            self._words |= search.search(self.tree, unsearched)

    def _names_any(self, paths: list[str], names: set[str]) -> bool:
        return any(not names.isdisjoint(self._words_in(path)) for path in paths)

    def _words_in(self, path: str) -> frozenset[str]:
        if path not in self._words:  # A reader has come to a file that no selection names.
            self._search(language_of(path) or "python", [path])
        return self._words[path]

    def _exports_named_in(self, path: str) -> Exports:
        words, exports = self._words_in(path), self._exports[language_of(path) or "python"]
        return Exports(words & exports.helpers, words & exports.aliases)
