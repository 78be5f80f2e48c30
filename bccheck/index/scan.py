"""The facts of one tree, whether it is a directory, a revision or a side of a change in git.

Its declarations have been read by `tree_reader.py`. This is the second phase: uses are read when a
question asks for them, and only in the files that may name its operators.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Hashable, Iterator, Set
from functools import cached_property

from bccheck.index.native_kernels import native_kernels
from bccheck.index.selection import EXCLUDED
from bccheck.index.tree_files import ANY_NAME, ANY_NAMESPACE, RecordingProject, Visible, words_of
from bccheck.index.tree_reader import TreeReader
from bccheck.model.facts import NATIVE_FUNCTIONS, Reading, Unknown, Use
from bccheck.model.snapshot import Answer, Packet, Question
from bccheck.readers import search_terms as terms
from bccheck.readers.languages import language_of
from bccheck.readers.project import Unparsable


class Scan:
    def __init__(self, reader: TreeReader) -> None:
        self.tree, self.files, self.chosen = reader.files.tree, reader.selected, reader.chosen
        self._reader = reader
        self._files, self._search, self._store = reader.files, reader.search, reader.store
        self._declaring, self._using = reader.declaring, reader.using
        self._visible, self._entries = reader.visible, reader.state.entries

    @property
    def skipped(self) -> Counter[str]:
        reasons = (why for path, why in self.files.skipped.items() if path not in self._using)
        return Counter(reasons) + Counter(test=len(self._reader.tests))

    @property
    def skipped_files(self) -> list[str]:
        by_folder = [path for path, why in self.files.skipped.items() if why != EXCLUDED]
        return [*by_folder, *self._reader.tests]

    def _definitions(self, *, chosen: bool) -> dict[str, str]:
        """The keys of what each file defines, by path: of the chosen files, or of the others."""
        paths = self._declaring & self.chosen if chosen else self._declaring - self.chosen
        keys = ((path, self._entries[path].definitions) for path in sorted(paths))
        return {path: key for path, key in keys if key}

    def readings(self, *, chosen: bool = True) -> list[Reading]:
        return list(map(self._store.value, self._definitions(chosen=chosen).values()))

    def readings_for_uses(self) -> list[Reading]:
        """Those of the files that are read for their uses alone."""
        keys = self._definitions(chosen=False).items()
        return [self._store.value(key) for path, key in keys if path in self._using]

    def has_same_facts(self, other: Scan) -> bool:
        """Whether the two trees declare the same, and make the same uses of it."""
        for chosen in True, False:
            own, theirs = self._definitions(chosen=chosen), other._definitions(chosen=chosen)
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
        entries = (self._entries[path] for path in self._declaring & self.chosen)
        parts = (each.partition(":") for entry in entries for each in entry.declared.split())
        return {(namespace, name) for namespace, _, name in parts}

    def versions(self) -> dict[str, Hashable]:
        """For each file that may use an operator, a value that changes if its uses may."""
        entries, stamps = self._entries, self._files.stamps
        versions: dict[str, Hashable] = {
            path: (stamps[path], self._visible.seen.get(path)) for path in self._callers
        }
        read = self._declaring & (self.chosen | self._using)
        versions.update((path, entries[path].uses) for path in read)
        versions.update((path, (stamps[path], versions.get(path))) for path in self._native_files)
        return versions

    @cached_property
    def _callers(self) -> set[str]:
        markers = [terms.CALLS, terms.NAMES] if self._files.options.reads_names else [terms.CALLS]
        return self._search.having(markers).union(self._visible.seen) & self._using

    @cached_property
    def _native_lists(self) -> list[str]:
        listed = (path for path in self.files.chosen["yaml"] if path.endswith(NATIVE_FUNCTIONS))
        return [self._entries[path].definitions for path in listed if path in self._declaring]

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
        return native_kernels(declarations, self._native_files, self._search, self._reader.workers)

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
        self._reader.ensure_read(paths | whole)
        answer = Answer(list(self._native_kernels(question)), [])
        words = _words_for(question.packets) if question else set()
        for path in sorted(paths | whole):
            entry = self._entries[path]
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
        wanted = [terms.NAMES, *(each.function for each in self._files.options.converters)]
        paths = sorted((self._search.having(wanted) | self._declaring) & self._using)
        self._reader.ensure_read(paths)
        for key in filter(None, (self._entries[path].names for path in paths)):
            yield from self._store.value(key)

    def naming(self, word: str) -> set[str]:
        return self._search.having([word]) & (self.chosen | self._using)

    def text_of(self, path: str) -> str:
        """It is empty for a file that cannot be read."""
        with contextlib.suppress(Unparsable):
            return self._files.text_of(path)
        return ""

    def declared_in(self, path: str) -> list[str]:
        """The schemas and the unknowns' source in a file, even one that was not chosen."""
        if language_of(path) is None or not self._files.stamps[path]:
            return []
        found = set(self._files.terms_in(path)[0].split())
        offered = {**self._visible.offered, **self._reader.configured_exports()}
        exports = (export for each in offered.values() for export in each)
        helpers = frozenset(each for each in exports if each.is_helper and each.name in found)
        if terms.DECLARES not in found and not helpers:
            return []
        reading = self._files.read_aside(
            path, Visible({**self._visible.seen, path: helpers}, self._visible.offered)
        )
        parts = reading.parts
        schemas = [declaration.text for part in parts for declaration in part.declarations]
        return sorted(
            schemas + [unknown.source for unknown in (*reading.unknowns, *reading.feeders)]
        )

    def unfollowed_call(self, path: str, source: str) -> Unknown | None:
        from bccheck.readers.python.reader import unfollowed_call

        project = RecordingProject(self._files, path, self._visible)
        with contextlib.suppress(Unparsable):
            if file := project.open(path):
                return unfollowed_call(file, source, project)
        return None


def _words_for(packets: Set[Packet]) -> set[str]:
    """Uses are matched by their bare names, as the namespace may be another on each side."""
    words = {name or namespace for namespace, name in packets}
    if any(not name for _, name in packets):
        words.add(ANY_NAMESPACE)
    return words | {ANY_NAME} if words else words
