"""Decides which entry, if any, excuses a finding."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from bccheck.common.errors import counted
from bccheck.policy.entries import AllowEntry, Excusable, findings_between, is_harmless
from bccheck.policy.entry_index import EntryIndex, names_operator
from bccheck.schema.model import Schema
from bccheck.schema.names import OperatorName
from bccheck.schema.parser import parse

_MOST_NAMED = 5
_UNUSED = "is unused: it matches nothing"


class Excuse(NamedTuple):
    entry: AllowEntry | None = None
    """The one that applies."""
    obstacle: str = ""
    """If none does, why one that matches does not."""
    reasons: tuple[str, ...] = ()


class Allowlist:
    """Remembers which entries have matched, for the notes and for pruning."""

    def __init__(
        self,
        entries: Sequence[AllowEntry],
        today: date,
        ignore: Sequence[str] = (),
        *,
        spans_commits: bool = False,
    ) -> None:
        """With `spans_commits`, a schema may have had other edits than the one that is pinned."""
        ignoring = (AllowEntry(op, reason="ignored by the config") for op in ignore)
        self._entries = [*entries, *ignoring]
        self._ignore = ignore
        self._today = today
        self._spans_commits = spans_commits
        self.matched: set[AllowEntry] = set()
        self._index = EntryIndex(self._entries)

    def ignores(self, name: OperatorName) -> bool:
        """Whether the config's `ignore` names the operator."""
        return any(names_operator(pattern, name) for pattern in self._ignore)

    def note_used(self, entries: Iterable[AllowEntry]) -> None:
        self.matched.update(entries)

    def excuse(self, change: Excusable) -> Excuse:
        named = self._index.about(change.name, change.old_text)
        covering = [entry for entry in named if entry.covers(change)]
        if not any(self._applies(e, change) for e in covering):
            if steps := self._steps_that_make(change, named):
                self.matched.update(steps)
                return Excuse(steps[-1], "", tuple(step.reason for step in steps))
            if self._spans_commits:
                covering += (entry for entry in named if entry.accepted_the_same(change))
        self.matched.update(covering)
        for entry in covering:
            if self._applies(entry, change):
                return Excuse(entry, "", (entry.reason,))
        if not covering:
            return Excuse()
        return Excuse(None, self._obstacle(covering[-1], change), (covering[-1].reason,))

    def _applies(self, entry: AllowEntry, change: Excusable) -> bool:
        return not self._obstacle(entry, change)

    def _obstacle(self, entry: AllowEntry, change: Excusable) -> str:
        where = f"the entry at {entry.location}" if entry.location else f"`{entry.op}`"
        if entry.has_expired(self._today):
            return f"{where} expired on {entry.until}"
        if entry.after and self._today < entry.after:
            return f"{where} allows this only from {entry.after} on"
        if change.is_core and not entry.core:
            return f"it is tagged `core`, and {where} does not say `core: true`"
        return ""

    def _steps_that_make(self, change: Excusable, named: list[AllowEntry]) -> list[AllowEntry]:
        """Pinned entries, each accepted in a commit of its own, that add up to the change."""
        if change.old is None or change.is_lint:
            return []
        steps = [
            entry
            for entry in named
            if entry.old and (entry.new or entry.rule == change.rule)
            if self._applies(entry, change) and entry.rule in ("", change.rule)
        ]
        waiting: list[tuple[Schema, list[AllowEntry]]] = [(change.old, [])]
        for schema, taken in waiting:
            for entry in [each for each in steps if self._leads(schema, parse(each.old))]:
                steps.remove(entry)
                path = [*taken, entry]
                if not entry.new or self._arrives(path, change):
                    return path
                waiting.append((parse(entry.new), path))
        return []

    def _leads(self, schema: Schema, pinned: Schema) -> bool:
        return schema == pinned or (self._spans_commits and is_harmless(schema, pinned))

    def _arrives(self, path: list[AllowEntry], change: Excusable) -> bool:
        if change.new is None or not self._leads(parse(path[-1].new), change.new):
            return False
        # An edit between the entries is not accepted by them, in a profile where it needs to be.
        edits = [findings_between(parse(entry.old), parse(entry.new)) for entry in path]
        starts = [*(parse(entry.old) for entry in path), change.new]
        is_exact = starts == [change.old, *(parse(entry.new) for entry in path)]
        return is_exact or any(found.rule.id == change.rule for edit in edits for found in edit)

    def expired(self) -> list[AllowEntry]:
        return [entry for entry in self._entries if entry.has_expired(self._today)]

    def unused(self) -> list[AllowEntry]:
        current = (e for e in self._entries if e.location and not e.has_expired(self._today))
        return [entry for entry in current if entry not in self.matched and not entry.is_standing]


def describe_stale(expired: list[AllowEntry], unused: list[AllowEntry]) -> list[str]:
    notes = []
    for state, entries in ("expired", expired), ("unused", unused):
        for entry in entries[:_MOST_NAMED]:
            why = f"expired on {entry.until}" if state == "expired" else _UNUSED
            notes.append(f"the entry for `{entry.op or entry.regex}` at {entry.location} {why}")
        if rest := len(entries[_MOST_NAMED:]):
            more = counted(rest, "more entry is", "more entries are")
            notes.append(f"{more} {state}; `bccheck allow --prune` drops them")
    return notes
