"""The two sides of a change in git, reading no more of the repository than it can affect."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from bccheck.errors import BccheckError
from bccheck.inputs.scanner import Scanner, read_text
from bccheck.inputs.selection import Selection
from bccheck.sources.exports import (
    changed_exports,
    import_handles,
    may_import,
    mentioned,
    passed_on,
)
from bccheck.sources.markers import SUFFIXES, language_of
from bccheck.trees.changes import Changes, Side
from bccheck.trees.tree import is_under

if TYPE_CHECKING:
    from bccheck.facts import Reading
    from bccheck.snapshot import Snapshot

_MOST_HOPS = 3


class ChangedSources:
    def __init__(self, changes: Changes, selection: Selection, scanner: Scanner) -> None:
        self._changes, self._selection, self._scanner = changes, selection, scanner

    def require_roots(self) -> None:
        """A path that neither side has is a typo, and must not pass as unchanged."""
        changes = self._changes
        for root in self._selection.roots:
            is_changed = any(is_under(path, root) for path in changes.paths)
            if root and (
                root in changes.moved_submodules or not (is_changed or changes.base.has(root))
            ):
                changes.new.listing().refuse_submodule(root)
                raise BccheckError(f"{root}: no such file or folder in git, on either side")

    def affected(self) -> tuple[Snapshot, Snapshot] | None:
        """None if the change touches no operator source."""
        paths, providers = self._touched()
        readings = self._readings(paths)
        if paths and _needs_whole_tree(*readings):
            return self.whole()
        if users := set(self._users_of(providers)).difference(paths):
            paths = sorted(users.union(paths))
            readings = self._readings(paths)
            if _needs_whole_tree(*readings):
                return self.whole()
        sides = self._snapshots(paths, readings, Counter()) if paths else None
        return (
            sides
            if sides and any(s.declarations or s.unknowns or s.malformed for s in sides)
            else None
        )

    def whole(self) -> tuple[Snapshot, Snapshot]:
        old, new = self._changes.old.listing(), self._changes.new.listing()
        for root in filter(None, self._selection.roots):
            new.refuse_submodule(root)
        files = sorted({*old.files, *new.files})
        paths, skipped = self._selection.choose(filter(self._is_source, files))
        return self._snapshots(paths, self._readings(paths), skipped)

    def _is_source(self, path: str) -> bool:
        return language_of(path) is not None or path in self._selection.roots

    def _touched(self) -> tuple[list[str], dict[str, set[str]]]:
        """The changed files that declare, and those whose exports changed, with the names."""
        changes = self._changes
        sources = list(filter(self._is_source, changes.paths))
        chosen = set(self._selection.choose(sources)[0])
        if any(self._may_declare_on_a_side(path) for path in set(sources) - chosen):
            # A link among the chosen files may lead to it.
            chosen.update(self._selection.choose(filter(self._is_source, changes.base.links()))[0])
        # A module or header that is no named source can still feed one.
        feeders = set(Selection(exclude=self._scanner.options.exclude).choose(sources)[0]) | chosen
        touched, providers = [], {}
        for path in sorted(feeders):
            old, new = read_text(changes.old, path), read_text(changes.new, path)
            language = language_of(path)
            if old == new:
                continue
            if path in chosen and (not language or self._may_declare(path, old, new)):
                touched.append(path)
            if names := changed_exports(old or "", new or "", path):
                providers[path] = names
        return touched, providers

    def _may_declare(self, path: str, old: str | None, new: str | None) -> bool:
        sides = (self._changes.old, old), (self._changes.new, new)
        return any(self._scanner.may_declare(side, path, text) for side, text in sides)

    def _may_declare_on_a_side(self, path: str) -> bool:
        changes = self._changes
        return self._may_declare(path, read_text(changes.old, path), read_text(changes.new, path))

    def passed_over(self) -> list[str]:
        """The changed files that may declare operators, but are in a folder that is skipped."""
        return [
            path
            for path in filter(language_of, self._changes.paths)
            if self._selection.choose([path])[1].keys() - {"excluded"}
            if self._may_declare_on_a_side(path)
        ]

    def _users_of(self, providers: dict[str, set[str]]) -> list[str]:
        """The declaring files that take a changed name from a provider, directly or not."""
        users: list[str] = []
        seen = set(providers)
        for _ in range(_MOST_HOPS):
            if not providers:
                break
            handles = {handle for path in providers for handle in import_handles(path)}
            suffixes = [s for s in SUFFIXES if SUFFIXES[s] in map(language_of, providers)]
            earlier, providers = providers, {}
            for path in self._changes.base.files_with(handles, suffixes):
                text = read_text(self._changes.new, path) or ""
                names = {name for p in earlier if may_import(text, path, p) for name in earlier[p]}
                used = mentioned(text, names)
                if used and self._scanner.may_declare(self._changes.new, path, text):
                    users.append(path)
                if path not in seen and (onward := passed_on(text, path, names, used)):
                    providers[path] = onward
            seen |= providers.keys()
        return self._selection.choose(users)[0]

    def _readings(self, paths: list[str]) -> tuple[list[Reading], list[Reading]]:
        sources = list(filter(language_of, paths))
        old = self._scanner.scan(self._changes.old, sources)
        return old, self._scanner.scan(self._changes.new, sources)

    def _snapshots(
        self, paths: list[str], readings: tuple[list[Reading], list[Reading]], skipped: Counter[str]
    ) -> tuple[Snapshot, Snapshot]:
        old, new = readings
        dumps = [path for path in paths if not language_of(path)]
        return (
            _snapshot(self._changes.old, "the old side", old, dumps, skipped),
            _snapshot(self._changes.new, "the new side", new, dumps, skipped),
        )


def _needs_whole_tree(old: list[Reading], new: list[Reading]) -> bool:
    """What vanished from these files may live on in one that did not change."""
    from bccheck.inputs.linking import reaches_other_files

    return any(map(reaches_other_files, old + new)) or bool(_declared(old) - _declared(new))


def _declared(readings: list[Reading]) -> Counter[str]:
    return Counter(d.text.partition("(")[0] for reading in readings for d in reading.declarations)


def _snapshot(
    side: Side, name: str, readings: list[Reading], dumps: list[str], skipped: Counter[str]
) -> Snapshot:
    from bccheck.inputs import snapshots
    from bccheck.inputs.sides import require_schemas

    whole = snapshots.of_readings(readings, name, skipped=skipped)
    for path in dumps:
        if (text := read_text(side, path)) is not None:
            dump = require_schemas(snapshots.of_dump(text, path, path))
            whole = dump._replace(
                declarations=[*whole.declarations, *dump.declarations],
                unknowns=whole.unknowns,
                malformed=[*whole.malformed, *dump.malformed],
                warnings=whole.warnings + dump.warnings,
                skipped=skipped,
            )
    return whole
