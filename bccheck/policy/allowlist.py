"""Entries that excuse findings, and how one is matched."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from bccheck import globs
from bccheck.compare.engine import compare
from bccheck.compare.rules.operators import REMOVED
from bccheck.facts import Declaration
from bccheck.findings import UNNAMED
from bccheck.location import Location
from bccheck.rules import RULES, Scope
from bccheck.schema.model import Schema
from bccheck.schema.names import OperatorName
from bccheck.schema.parser import parse
from bccheck.snapshot import Snapshot


class AllowEntry(NamedTuple):
    """The fields before `location` are the allowlist's keys, in the order they are written."""

    op: str = ""
    regex: str = ""
    reason: str = ""
    until: date | None = None
    rule: str = ""
    old: str = ""
    new: str = ""
    core: bool = False
    after: date | None = None
    keep: bool = False
    location: Location | None = None
    """None for an entry that is in no allowlist file, and so is never noted as unused."""

    def as_written(self) -> dict[str, str | bool]:
        fields = ((key, getattr(self, key)) for key in KEYS)
        return {key: value if value is True else str(value) for key, value in fields if value}

    def has_expired(self, today: date) -> bool:
        return self.until is not None and self.until < today

    @property
    def is_standing(self) -> bool:
        """Whether it is meant for good. PyTorch's list says so with the last year there is."""
        return self.keep or (self.until is not None and self.until.year == date.max.year)

    def is_about(self, name: OperatorName | None, text: str) -> bool:
        """Whether its `op` and `regex` fit an operator with this schema."""
        if self.op and not names_operator(self.op, name):
            return False
        return not self.regex or re.search(self.regex, text) is not None

    @property
    def is_for_lint(self) -> bool:
        """Whether it names one of lint's rules, which were imported when it was checked."""
        return self.rule in RULES and RULES[self.rule].scope in (Scope.LINT, Scope.USERS)

    def covers(self, change: Excusable) -> bool:
        # Accepting a break does not accept what is wrong with the new side alone.
        rules = (change.rule,) if change.is_lint else ("", change.rule)
        return (
            self.rule in rules
            and self.is_about(change.name, change.old_text)
            and (not self.old or parse(self.old) == change.old)
            and (not self.new or parse(self.new) == change.new)
        )

    def accepted_the_same(self, change: Excusable) -> bool:
        """Whether the change that it is pinned to had this very break, amid other edits."""
        if not self.old or change.is_lint or self.rule not in ("", change.rule):
            return False
        if not self.is_about(change.name, change.old_text):
            return False
        if not self.new:
            return self.rule == change.rule == REMOVED.id
        return (change.rule, change.message) in _breaks_between(self.old, self.new)


@lru_cache(maxsize=4096)
def _breaks_between(old: str, new: str) -> set[tuple[str, str]]:
    sides = (Snapshot("", [Declaration(text, "", 1)]) for text in (old, new))
    return {(found.rule.id, found.hit.message) for found in compare(*sides)}


KEYS = AllowEntry._fields[:-1]


class Excusable(NamedTuple):
    """A finding, as far as entries look at it."""

    rule: str
    name: OperatorName | None
    old_text: str
    old: Schema | None
    new: Schema | None
    is_core: bool = False
    is_lint: bool = False
    message: str = ""


class Excuse(NamedTuple):
    entry: AllowEntry | None = None
    """The one that applies."""
    obstacle: str = ""
    """If none does, why one that matches does not."""
    reasons: tuple[str, ...] = ()


def _spellings(name: OperatorName | None) -> set[str]:
    if name is None:
        return {UNNAMED}
    if name.owner:
        qualified = f"{name.owner}.{name.name}"
        return {str(name), qualified, qualified.replace(".", "::", 1)}
    return {name.packet, f"{name.packet}.{name.overload or 'default'}"}


def names_operator(pattern: str, name: OperatorName | None) -> bool:
    return any(globs.matches(pattern, spelling) for spelling in _spellings(name))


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
        entries = [*entries, *(AllowEntry(op, reason="ignored by the config") for op in ignore)]
        self._entries = entries
        self._ignore = ignore
        self._today = today
        self._spans_commits = spans_commits
        self.matched: set[AllowEntry] = set()
        self._by_name: dict[str, list[AllowEntry]] = defaultdict(list)
        for entry in entries:
            self._by_name["" if "*" in entry.op else entry.op].append(entry)

    def ignores(self, name: OperatorName) -> bool:
        """Whether the config's `ignore` names the operator."""
        return any(names_operator(pattern, name) for pattern in self._ignore)

    def note_used(self, entries: Iterable[AllowEntry]) -> None:
        self.matched.update(entries)

    def excuse(self, change: Excusable) -> Excuse:
        names = (*sorted(_spellings(change.name)), "")
        named = [entry for name in names for entry in self._by_name.get(name, ())]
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
        steps = defaultdict(list)
        for entry in named:
            is_step = entry.old and (entry.new or entry.rule == change.rule)
            if is_step and self._applies(entry, change) and entry.rule in ("", change.rule):
                steps[parse(entry.old)].append(entry)
        waiting: list[tuple[Schema, list[AllowEntry]]] = [(change.old, [])]
        for schema, taken in waiting:
            for entry in steps.pop(schema, ()):
                so_far = change._replace(old=schema)
                if entry.covers(so_far):
                    return [*taken, entry]
                if entry.new and entry.covers(so_far._replace(new=parse(entry.new))):
                    waiting.append((parse(entry.new), [*taken, entry]))
        return []

    def expired(self) -> list[AllowEntry]:
        return [entry for entry in self._entries if entry.has_expired(self._today)]

    def unused(self) -> list[AllowEntry]:
        current = (e for e in self._entries if e.location and not e.has_expired(self._today))
        return [entry for entry in current if entry not in self.matched and not entry.is_standing]
