"""The first phase of a scan, which reads the files that may declare an operator.

It takes over the readings of an earlier scan that still hold. Reading a file may find helpers that
other files take, so it goes on until the exports have settled. A run that needs uses also reads the
files that may register a kernel or offer an alias.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, count

from bccheck.index.search import Search
from bccheck.index.selection import Sorted
from bccheck.index.states import Inheritance, State, is_header, keep_headers
from bccheck.index.store import Store
from bccheck.index.tree_files import Exported, TreeFiles, Visible
from bccheck.index.workers import Work, Workers
from bccheck.model.facts import Export
from bccheck.readers import search_terms as terms
from bccheck.readers.languages import LANGUAGES, can_be_imported, language_of
from bccheck.readers.markers import DECLARING_FUNCTIONS, OPERATOR_WORDS
from bccheck.readers.options import VLLM_WRAPPER, SourceOptions
from bccheck.trees.tree import Tree

_WORTH_SHARING = 8
_ROUNDS_TO_SETTLE = 50


class TreeReader:
    """Keeps a reading of each file in its `state`, made with the exports that the file sees."""

    def __init__(
        self,
        tree: Tree,
        selected: Sorted,
        options: SourceOptions,
        store: Store,
        work: Work,
        with_uses: bool,
    ) -> None:
        self.selected = selected
        self.store = store
        self.files = TreeFiles(tree, options, selected.every)
        self.workers = Workers(work, self.files)
        self.search = Search(store, self.files, self.workers)
        self.state = State.before_reading(selected.every, tree.links(), options)
        self.chosen = {path for paths in selected.chosen.values() for path in paths}
        """The files whose facts count. Others are read only for the helpers that they offer."""
        self.using = self.chosen if selected.using is None else set(selected.using)
        """The files whose uses count."""
        self.tests = {path for paths in selected.named_as_tests.values() for path in paths}
        self.tests -= self.using
        self.declaring: set[str] = set()
        """The files of the first phase."""
        self.visible = Visible({}, {})
        self._with_uses = with_uses

    def read_declarations(self, of_this_run: list[State], stored: Iterable[State]) -> None:
        self._of_this_run = of_this_run
        stamps = self.files.stamps
        stamps.update(self.files.tree.content_ids(self.selected.every))
        self.search.add({language: self.selected.searched(language) for language in LANGUAGES})
        self.state.stamps.update(stamps)
        inheritance = Inheritance(self.state, self.files, self.store)
        if self._with_uses:
            inheritance.take_over(chain(reversed(of_this_run), stored))
        else:  # Readings that saw the aliases of another side's uses would not hold here.
            inheritance.take_over(chain(stored, reversed(of_this_run)))
        self._choose(self._imported_tests(self._marked() | self.search.having([terms.CALLS])))
        self._search_imported_modules()
        self._settle(inheritance.offered)

    def _imported_tests(self, among: set[str]) -> set[str]:
        """A file that is skipped for its name still counts if other code imports it."""
        importers = {path: self.search.importing(path) for path in self.tests & among}
        imported = {path for path, its in importers.items() if its & self.chosen}
        while more := {path for path, its in importers.items() if its & imported} - imported:
            imported |= more
        return imported

    def _choose(self, tests: set[str]) -> None:
        self.chosen |= tests
        self.using |= tests
        self.tests -= tests

    def _search_imported_modules(self) -> None:
        """A module of a skipped folder offers its helpers if other code imports it."""
        search = self.search
        skipped, folders = self.selected.skipped_modules, self.selected.skipped_names
        on_the_path = search.having(folders, [terms.IMPORTED + "sys"], ["path"]) & self.chosen
        importers = search.having([terms.IMPORTED + terms.as_word(name) for name in folders])
        importers = (importers & self.chosen) | on_the_path
        taken = set(self.chosen)
        while importers:
            found: set[str] = set()
            for importer in importers:
                words = search.imports_of(importer)
                for word in skipped.keys() & words:
                    found.update(
                        path
                        for path, folder, package in skipped[word]
                        if package in words
                        or not folder
                        or importer in on_the_path
                        or importer.startswith(folder)
                    )
            importers = found - taken
            taken |= found
            search.add({"python": list(importers - self.tests)})

    def _marked(self) -> set[str]:
        markers = [terms.DECLARES]
        if self._with_uses:
            markers += [terms.REGISTERS, *(terms.BOUND + word for word in OPERATOR_WORDS)]
        return self.search.having(markers).union(self.selected.named)

    def _settle(self, offered: Exported) -> None:
        """Reads until each file of the first phase has been read with the exports that it sees."""
        marked, entries = self._marked(), self.state.entries
        if self._with_uses:
            unseen = marked - entries.keys() - self.tests
            offered = {p: e for p in unseen if (e := self.search.likely_exports(p))} | {**offered}
        for rounds in count():
            self.visible = Visible(
                self.search.seen({**offered, **self.configured_exports()}), offered
            )
            takers = self._takers_of_exports()
            imported = self._imported_tests(takers)
            self.declaring = ((marked | takers) - self.tests) | imported
            unread = {path for path in self.declaring if not self._is_read(path)}
            self._read(*self._in_turn(unread))
            offered = {}
            for path in self.declaring:
                exports = (
                    self._exports_of(path) if path in entries else self.visible.offered.get(path)
                )
                if rounds > _ROUNDS_TO_SETTLE:  # Exports that only grow cannot go in a circle.
                    exports = self.visible.offered.get(path, frozenset()).union(exports or ())
                if exports:
                    offered[path] = exports
            if not unread and offered == self.visible.offered:
                break
        self._choose(imported)
        self.state.offering.extend(offered)

    def configured_exports(self) -> Exported:
        """Under paths that no file has, the helpers that the options name."""
        macros = (each.name for each in self.files.options.macros if "LIBRARY" in each.value)
        wrappers = (each.function for each in (VLLM_WRAPPER, *self.files.options.wrappers))
        return {"/.h": frozenset(map(Export, macros)), "/.py": frozenset(map(Export, wrappers))}

    def _exports_of(self, path: str) -> frozenset[Export]:
        exports = self.state.entries[path].exports
        return exports if self._with_uses else frozenset(e for e in exports if e.is_helper)

    def _takers_of_exports(self) -> set[str]:
        """The files that may register through a helper, or give an alias yet another name."""
        return {
            path
            for path, seen in self.visible.seen.items()
            if any(e.is_helper or self.search.has(path, terms.BOUND + e.name) for e in seen)
        }

    def _in_turn(self, unread: set[str]) -> tuple[list[str], list[str]]:
        """The files to read in this round, and further ones for a worker that has time.

        A file that imports another waits for that one's exports, or it might be read twice.
        """
        modules = set(filter(can_be_imported, unread))
        python = {path for path in modules if language_of(path) == "python"}
        importers = {path: self.search.importing(path) for path in modules}
        free = unread - python.intersection(chain.from_iterable(importers.values()))
        # Most exports come from the files that call `define` or its like, so the rest wait.
        declaring = self.search.having([terms.DECLARES], ["define", *DECLARING_FUNCTIONS])
        if not python.isdisjoint(declaring):
            modules -= python - declaring
        waiting = {importer for path in modules for importer in importers[path]}
        # In a circle of imports, a package more likely takes from its modules than they from it.
        packages = {path for path in modules if path.endswith("__init__.py")}
        first = modules - waiting or modules - packages or modules or unread
        return sorted(first), sorted(free - first)

    def _is_read(self, path: str) -> bool:
        entry = self.state.entries.get(path)
        return entry is not None and all(
            self.visible.named_in(asked, path)[1] == answer for asked, answer in entry.asked.items()
        )

    def _read(self, paths: list[str], spare: Sequence[str] = ()) -> None:
        state, missed, has_read = self.state, set(), False
        results = self.workers.map(
            TreeFiles.read, paths, self.visible, worth_sharing=_WORTH_SHARING, spare=spare
        )
        for path, read in results:
            has_read = True
            state.entries[path] = read.entry
            self.store.put(read.blobs)
            self.store.keep_loaded(self.files.last_definitions)
            found = {each: stamp for each, stamp in read.probed.items() if stamp}
            state.stamps.update(found)
            self.files.stamps.confirm(found)
            state.headers.update(filter(is_header, found))
            missed.update(read.probed.keys() - found.keys())
        if not has_read:
            return
        self.store.add_probes(missed)
        if self.store.is_kept:
            keep_headers(state, self.files, self.store)

    def ensure_read(self, paths: Iterable[str]) -> None:
        unread = [path for path in paths if not self._is_read(path)]
        if unread:  # The other side may have read them by now.
            for path in unread:
                self.state.entries.pop(path, None)
            others = (state for state in self._of_this_run if state is not self.state)
            Inheritance(self.state, self.files, self.store).take_over(others)
        self._read(sorted(path for path in unread if not self._is_read(path)))
