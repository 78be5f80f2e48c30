"""Reads a tree. A directory, a revision and each side of a change in git all go this way.

A scan takes over the readings of an earlier one that still hold, and reads in two phases:

1. The files that may declare an operator, or take a helper that another file exports. Reading
   them may find more helpers, so this goes on until the exports have settled. A run that needs
   uses also reads the files that may register a kernel or offer an alias.
2. The files that may call one of the operators that a question names.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import chain, count

from bccheck.index.native_kernels import native_kernels
from bccheck.index.search import Search
from bccheck.index.selection import EXCLUDED, Sorted
from bccheck.index.states import UNSTAMPED, Inheritance, State, is_header, keep_headers
from bccheck.index.store import Store
from bccheck.index.tree_files import (
    ANY_NAME,
    ANY_NAMESPACE,
    Exported,
    RecordingProject,
    TreeFiles,
    Visible,
    words_of,
)
from bccheck.index.workers import Work, Workers
from bccheck.model.facts import NATIVE_FUNCTIONS, Export, Reading, Unknown, Use
from bccheck.model.snapshot import Answer, Packet, Question
from bccheck.readers import search_terms as terms
from bccheck.readers.markers import (
    DECLARING_FUNCTIONS,
    LANGUAGES,
    OPERATOR_WORDS,
    can_be_imported,
    language_of,
)
from bccheck.readers.options import VLLM_WRAPPER, SourceOptions
from bccheck.readers.project import Unparsable
from bccheck.trees.tree import Tree

_WORTH_SHARING = 8
_ROUNDS_TO_SETTLE = 50


class Scan:
    """The facts of one tree."""

    def __init__(
        self,
        tree: Tree,
        files: Sorted,
        options: SourceOptions,
        store: Store,
        work: Work,
        with_uses: bool,
    ) -> None:
        self.tree = tree
        self.files = files
        self.chosen = {path for paths in files.chosen.values() for path in paths}
        """The files whose facts count. Others are read only for the helpers that they offer."""
        self._using = self.chosen if files.using is None else set(files.using)
        """The files whose uses count."""
        self.state = State(
            dict.fromkeys(files.every, UNSTAMPED),
            files.every,
            tree.links(),
            {
                "cpp": ascii((options.macros, options.reads_names)),
                "python": ascii((options.wrappers, options.converters, options.reads_names)),
            },
            entries={},
            offering=[],
            headers=set(),
        )
        self._options = options
        self._store = store
        self._with_uses = with_uses
        self._files = TreeFiles(tree, options, files.every)
        self.workers = Workers(work, self._files)
        self._search = Search(store, self._files, self.workers)
        self._tests = {path for paths in files.named_as_tests.values() for path in paths}
        self._tests -= self._using
        self._declaring: set[str] = set()
        """The files of the first phase."""
        self._visible = Visible({}, {})

    def read_declarations(self, of_this_run: list[State], stored: Iterable[State]) -> None:
        self._of_this_run = of_this_run
        stamps = self._files.stamps
        stamps.update(self.tree.content_ids(self.files.every))
        files = self.files
        searched = {
            language: files.chosen[language]
            + files.named_as_tests[language]
            + files.beside[language]
            for language in LANGUAGES
        }
        self._search.add(searched)
        self.state.stamps.update(stamps)
        inheritance = Inheritance(self.state, self._files, self._store)
        if self._with_uses:
            inheritance.take_over(chain(reversed(of_this_run), stored))
        else:  # Readings that saw the aliases of another side's uses would not hold here.
            inheritance.take_over(chain(stored, reversed(of_this_run)))
        self._take_in_imported()
        self._settle(inheritance.offered)

    def _take_in_imported(self) -> None:
        """A file that is skipped for its name still counts if other code imports it."""
        search, marked = self._search, self._marked() | self._search.having([terms.CALLS])
        for path in sorted(self._tests & marked):
            if not self.chosen.isdisjoint(search.importing(path)):
                self.chosen.add(path)
                self._using.add(path)
                self._tests.remove(path)
        skipped, folders = self.files.skipped_modules, self.files.skipped_names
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
            search.add({"python": list(importers - self._tests)})

    def _marked(self) -> set[str]:
        markers = [terms.DECLARES]
        if self._with_uses:
            markers += [terms.REGISTERS, *(terms.BOUND + word for word in OPERATOR_WORDS)]
        return self._search.having(markers).union(self.files.named)

    def _settle(self, offered: Exported) -> None:
        """Reads until each file of the first phase has been read with the exports that it sees."""
        marked, entries = self._marked(), self.state.entries
        if self._with_uses:
            unseen = marked - entries.keys() - self._tests
            offered = {p: e for p in unseen if (e := self._search.likely_exports(p))} | {**offered}
        for rounds in count():
            self._visible = Visible(
                self._search.seen({**offered, **self._configured_exports()}), offered
            )
            self._declaring = (marked | self._takers_of_exports()) - self._tests
            unread = {path for path in self._declaring if not self._is_read(path)}
            self._read(*self._in_turn(unread))
            offered = {}
            for path in self._declaring:
                exports = (
                    self._exports_of(path) if path in entries else self._visible.offered.get(path)
                )
                if rounds > _ROUNDS_TO_SETTLE:  # Exports that only grow cannot go in a circle.
                    exports = self._visible.offered.get(path, frozenset()).union(exports or ())
                if exports:
                    offered[path] = exports
            if not unread and offered == self._visible.offered:
                break
        self.state.offering.extend(offered)

    def _configured_exports(self) -> Exported:
        """Under paths that no file has, the helpers that the options name."""
        macros = (each.name for each in self._options.macros if "LIBRARY" in each.value)
        wrappers = (each.function for each in (VLLM_WRAPPER, *self._options.wrappers))
        return {"/.h": frozenset(map(Export, macros)), "/.py": frozenset(map(Export, wrappers))}

    def _exports_of(self, path: str) -> frozenset[Export]:
        exports = self.state.entries[path].exports
        return exports if self._with_uses else frozenset(e for e in exports if e.is_helper)

    def _takers_of_exports(self) -> set[str]:
        """The files that may register through a helper, or give an alias yet another name."""
        return {
            path
            for path, seen in self._visible.seen.items()
            if any(e.is_helper or self._search.has(path, terms.BOUND + e.name) for e in seen)
        }

    def _in_turn(self, unread: set[str]) -> tuple[list[str], list[str]]:
        """The files to read in this round, and further ones for a worker that has time.

        A file that imports another waits for that one's exports, or it might be read twice.
        """
        modules = set(filter(can_be_imported, unread))
        python = {path for path in modules if language_of(path) == "python"}
        importers = {path: self._search.importing(path) for path in modules}
        free = unread - python.intersection(chain.from_iterable(importers.values()))
        # Most exports come from the files that call `define` or its like, so the rest wait.
        declaring = self._search.having([terms.DECLARES], ["define", *DECLARING_FUNCTIONS])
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
            self._visible.named_in(asked, path)[1] == answer
            for asked, answer in entry.asked.items()
        )

    def _read(self, paths: list[str], spare: Sequence[str] = ()) -> None:
        state, missed, has_read = self.state, set(), False
        results = self.workers.map(
            TreeFiles.read, paths, self._visible, worth_sharing=_WORTH_SHARING, spare=spare
        )
        for path, read in results:
            has_read = True
            state.entries[path] = read.entry
            self._store.put(read.blobs)
            self._store.keep_loaded(self._files.last_definitions)
            found = {each: stamp for each, stamp in read.probed.items() if stamp}
            state.stamps.update(found)
            self._files.stamps.confirm(found)
            state.headers.update(filter(is_header, found))
            missed.update(read.probed.keys() - found.keys())
        if not has_read:
            return
        self._store.add_probes(missed)
        if self._store.is_kept:
            keep_headers(state, self._files, self._store)

    def _ensure_read(self, paths: Iterable[str]) -> None:
        unread = [path for path in paths if not self._is_read(path)]
        if unread:  # The other side may have read them by now.
            for path in unread:
                self.state.entries.pop(path, None)
            others = (state for state in self._of_this_run if state is not self.state)
            Inheritance(self.state, self._files, self._store).take_over(others)
        self._read(sorted(path for path in unread if not self._is_read(path)))

    @property
    def skipped(self) -> Counter[str]:
        reasons = (why for path, why in self.files.skipped.items() if path not in self._using)
        return Counter(reasons) + Counter(test=len(self._tests))

    @property
    def skipped_files(self) -> list[str]:
        return [*(p for p, why in self.files.skipped.items() if why != EXCLUDED), *self._tests]

    def definitions(self, *, chosen: bool = True) -> dict[str, str]:
        """The keys of what each file defines, by path: of the chosen files, or of the others."""
        paths = self._declaring & self.chosen if chosen else self._declaring - self.chosen
        keys = ((path, self.state.entries[path].definitions) for path in sorted(paths))
        return {path: key for path, key in keys if key}

    def readings(self, *, chosen: bool = True) -> list[Reading]:
        return list(map(self._store.value, self.definitions(chosen=chosen).values()))

    def readings_for_uses(self) -> list[Reading]:
        """Those of the files that are read for their uses alone."""
        keys = self.definitions(chosen=False).items()
        return [self._store.value(key) for path, key in keys if path in self._using]

    def has_same_facts(self, other: Scan) -> bool:
        """Whether the two trees declare the same, and make the same uses of it."""
        for chosen in True, False:
            own, theirs = self.definitions(chosen=chosen), other.definitions(chosen=chosen)
            if own.keys() != theirs.keys():
                return False
            keys = ((key, theirs[path]) for path, key in own.items() if key != theirs[path])
            # Equal facts need not be stored as equal bytes.
            if any(self._store.value(one) != self._store.value(two) for one, two in keys):
                return False
        files = {path for path, _ in self.versions().items() ^ other.versions().items()}
        question = Question(frozenset(), files, self.own_packets())
        return not files or self.uses(question) == other.uses(question)

    def own_packets(self) -> set[Packet]:
        entries = (self.state.entries[path] for path in self._declaring & self.chosen)
        parts = (each.partition(":") for entry in entries for each in entry.declared.split())
        return {(namespace, name) for namespace, _, name in parts}

    def versions(self) -> dict[str, Hashable]:
        """For each file that may use an operator, a value that changes if its uses may."""
        entries, stamps = self.state.entries, self._files.stamps
        versions: dict[str, Hashable] = {
            path: (stamps[path], self._visible.seen.get(path)) for path in self._callers
        }
        read = self._declaring & (self.chosen | self._using)
        versions.update((path, entries[path].uses) for path in read)
        versions.update((path, (stamps[path], versions.get(path))) for path in self._native_files)
        return versions

    @cached_property
    def _callers(self) -> set[str]:
        markers = [terms.CALLS, terms.NAMES] if self._options.reads_names else [terms.CALLS]
        return self._search.having(markers).union(self._visible.seen) & self._using

    @cached_property
    def _native_lists(self) -> list[str]:
        listed = (path for path in self.files.chosen["yaml"] if path.endswith(NATIVE_FUNCTIONS))
        return [self.state.entries[path].definitions for path in listed if path in self._declaring]

    @cached_property
    def _native_files(self) -> set[str]:
        """The files that may define a kernel which `dispatch:` names."""
        paths = self._search.having([terms.NATIVE]) if self._native_lists else set()
        return paths & self._using

    def _native_kernels(self, question: Question | None) -> Iterator[Use]:
        readings = (self._store.value(key) for key in self._native_lists if key)
        declarations = [d for reading in readings for d in reading.declarations if d.dispatch]
        if question and not question.has_registrations:
            names, functions = {name for _, name in question.packets}, set()
            for path in self._native_files & question.files:
                functions.update(self._files.terms_in(path)[0].split())
            names.update(
                each.name.name
                for each in (declarations if functions else ())
                if any(function in functions for _, function in each.dispatch)
            )
            declarations = [each for each in declarations if each.name.name in names]
        return native_kernels(declarations, self._native_files, self._search, self.workers)

    def _files_using(self, packets: Set[Packet] | None) -> set[str]:
        """The files that may use one of these, or with None any operator."""
        paths = self._callers
        if packets is not None:
            paths = paths & self._search.calling(packets, self._visible.seen)
        return (self._declaring & self._using) | paths

    def uses(self, question: Question | None) -> Answer:
        if question is None:
            whole, paths = self._files_using(None), set()
        else:
            whole = self._files_using(question.known) & question.files if question.files else set()
            paths = self._files_using(question.packets) if question.packets else set()
        has_registrations = question is not None and question.has_registrations
        if has_registrations:
            paths |= (self._search.having([terms.IMPLEMENTS]) | self._declaring) & self._using
        self._ensure_read(paths | whole)
        answer = Answer(list(self._native_kernels(question)), [])
        # Uses are matched by their bare names, as the namespace may be another on each side.
        words = {name or namespace for namespace, name in question.packets} if question else set()
        if question and any(not name for _, name in question.packets):
            words.add(ANY_NAMESPACE)
        if words:
            words.add(ANY_NAME)
        for path in sorted(paths | whole):
            entry = self.state.entries[path]
            if entry.definitions and (path not in self._declaring or path in self._callers):
                unknowns = self._store.value(entry.definitions).unknowns
                answer.unreadable.extend(each for each in unknowns if each.is_whole_file)
            if entry.uses and path in whole:
                answer.uses.extend(self._store.value(entry.uses))
            elif entry.uses and (has_registrations or not words.isdisjoint(entry.used.split())):
                answer.uses.extend(
                    use
                    for use in self._store.value(entry.uses)
                    if not words.isdisjoint(words_of(use))
                    or (has_registrations and use.kind not in ("call", "lookup"))
                )
        return answer

    def names(self) -> Iterator[Use]:
        """The strings that may name operators."""
        wanted = [terms.NAMES, *(each.function for each in self._options.converters)]
        paths = sorted((self._search.having(wanted) | self._declaring) & self._using)
        self._ensure_read(paths)
        for key in filter(None, (self.state.entries[path].names for path in paths)):
            yield from self._store.value(key)

    def naming(self, word: str) -> set[str]:
        return self._search.having([word]) & (self.chosen | self._using)

    def text_of(self, path: str) -> str:
        """It is empty for a file that cannot be read."""
        with contextlib.suppress(Unparsable):
            return self._files.text_of(path) if self._files.stamps[path] else ""
        return ""

    def declared_in(self, path: str) -> list[str]:
        """The schemas and the unknowns' source in a file, even one that was not chosen."""
        if language_of(path) is None or not self._files.stamps[path]:
            return []
        found = set(self._files.terms_in(path)[0].split())
        helpers = frozenset(
            export
            for exports in (*self._visible.offered.values(), *self._configured_exports().values())
            for export in exports
            if export.is_helper and export.name in found
        )
        if terms.DECLARES not in found and not helpers:
            return []
        reading = self._files.read_aside(
            path, Visible({**self._visible.seen, path: helpers}, self._visible.offered)
        )
        parts = [reading, *(helper.reading for helper in reading.helpers)]
        schemas = [declaration.text for part in parts for declaration in part.declarations]
        return sorted(schemas + [unknown.source for unknown in reading.unknowns])

    def unfollowed_call(self, path: str, source: str) -> Unknown | None:
        from bccheck.readers.python.reader import unfollowed_call

        project = RecordingProject(self._files, path, self._visible)
        with contextlib.suppress(Unparsable):
            if file := project.open(path):
                return unfollowed_call(file, source, project)
        return None
