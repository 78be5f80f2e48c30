"""The two sides of a change in git, reading no more of the repository than it can affect."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from bccheck.errors import BccheckError
from bccheck.inputs.scanner import Scanner, read_text
from bccheck.inputs.selection import Selection
from bccheck.sources.exports import changed_exports, passed_on
from bccheck.sources.markers import SUFFIXES, language_of
from bccheck.trees.changes import Changes, Side
from bccheck.trees.tree import is_under

if TYPE_CHECKING:
    from bccheck.snapshot import Snapshot
    from bccheck.sources.declaration import Reading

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
                self._refuse_submodule(root)
                raise BccheckError(f"{root}: no such file or folder in git, on either side")

    def _refuse_submodule(self, root: str) -> None:
        from bccheck.inputs.loader import refuse_submodule

        refuse_submodule(root, self._changes.new.listing())

    def affected(self) -> tuple[Snapshot, Snapshot] | None:
        """None if the change touches no operator source."""
        paths = self._touched()
        if not paths:
            return None
        from bccheck.inputs.linking import reaches_other_files

        old, new = self._readings(paths)
        if any(map(reaches_other_files, old + new)) or _declared(old) - _declared(new):
            # What vanished may live on in a file that did not change.
            return self.whole()
        snapshots = self._snapshots(paths, old, new, Counter())
        return (
            snapshots
            if any(s.declarations or s.unknowns or s.malformed for s in snapshots)
            else None
        )

    def whole(self) -> tuple[Snapshot, Snapshot]:
        listings = self._changes.old.listing(), self._changes.new.listing()
        for root in filter(None, self._selection.roots):
            self._refuse_submodule(root)
        files = sorted({path for listing in listings for path in listing.files})
        paths, skipped = self._selection.choose(filter(self._is_source, files))
        return self._snapshots(paths, *self._readings(paths), skipped)

    def _is_source(self, path: str) -> bool:
        return language_of(path) is not None or path in self._selection.roots

    def _touched(self) -> list[str]:
        changes = self._changes
        sources = list(filter(self._is_source, changes.paths))
        chosen = set(self._selection.choose(sources)[0])
        # A module or header that is no named source can still feed one.
        feeders = set(Selection(exclude=self._scanner.options.exclude).choose(sources)[0]) | chosen
        touched, names = [], set()
        for path in sorted(feeders):
            old, new = read_text(changes.old, path), read_text(changes.new, path)
            language = language_of(path)
            if old == new:
                continue
            declares = not language or any(self._scanner.may_declare(path, t) for t in (old, new))
            touched += [path] * (declares and path in chosen)
            if old and language and not path.endswith((".c", ".cc", ".cpp", ".cu")):
                names |= changed_exports(old, new or "", language)
        return sorted({*touched, *self._users_of(names)})

    def _users_of(self, names: set[str]) -> list[str]:
        """The declaring files that mention any of `names`, or a name derived from one."""
        users: list[str] = []
        seen: set[str] = set()
        for _ in range(_MOST_HOPS):
            if not names:
                break
            seen |= names
            derived: set[str] = set()
            found = self._changes.base.files_with(
                names, [s for s in SUFFIXES if SUFFIXES[s] != "yaml"]
            )
            for path in found:
                text = read_text(self._changes.new, path) or ""
                users += [path] * self._scanner.may_declare(path, text)
                derived |= passed_on(text, names)
            names = derived - seen
        return self._selection.choose(users)[0]

    def _readings(self, paths: list[str]) -> tuple[list[Reading], list[Reading]]:
        sources = list(filter(language_of, paths))
        old = self._scanner.scan(self._changes.old, sources)
        return old, self._scanner.scan(self._changes.new, sources)

    def _snapshots(
        self, paths: list[str], old: list[Reading], new: list[Reading], skipped: Counter[str]
    ) -> tuple[Snapshot, Snapshot]:
        dumps = [path for path in paths if not language_of(path)]
        return (
            _snapshot(self._changes.old, "the old side", old, dumps, skipped),
            _snapshot(self._changes.new, "the new side", new, dumps, skipped),
        )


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
