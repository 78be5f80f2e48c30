"""Entries that excuse findings, and how one is matched."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from bccheck import globs
from bccheck.findings import UNNAMED
from bccheck.location import Location
from bccheck.rules import RULES, Scope
from bccheck.schema.model import Schema
from bccheck.schema.names import OperatorName
from bccheck.schema.parser import parse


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
    location: Location | None = None
    """None for an entry that is in no allowlist file, and so is never noted as unused."""

    def as_written(self) -> dict[str, str | bool]:
        fields = ((key, getattr(self, key)) for key in KEYS)
        return {key: value if value is True else str(value) for key, value in fields if value}

    def has_expired(self, today: date) -> bool:
        return self.until is not None and self.until < today

    @property
    def is_for_lint(self) -> bool:
        """Whether it names one of lint's rules, which were imported when it was checked."""
        return self.rule in RULES and RULES[self.rule].scope in (Scope.LINT, Scope.USERS)

    def covers(self, change: Excusable) -> bool:
        # Accepting a break does not accept what is wrong with the new side alone.
        rules = (change.rule,) if change.is_lint else ("", change.rule)
        return (
            (not self.op or names_operator(self.op, change.name))
            and self.rule in rules
            and (not self.regex or re.search(self.regex, change.old_text) is not None)
            and (not self.old or parse(self.old) == change.old)
            and (not self.new or parse(self.new) == change.new)
        )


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

    def __init__(self, entries: Sequence[AllowEntry], today: date) -> None:
        self._entries = entries
        self._today = today
        self._matched: set[AllowEntry] = set()
        self._by_name: dict[str, list[AllowEntry]] = defaultdict(list)
        for entry in entries:
            self._by_name["" if "*" in entry.op else entry.op].append(entry)

    def excuse(self, change: Excusable) -> tuple[AllowEntry | None, str]:
        """The entry that applies, or else why one that matches does not."""
        names = (*sorted(_spellings(change.name)), "")
        named = [entry for name in names for entry in self._by_name.get(name, ())]
        covering = [entry for entry in named if entry.covers(change)]
        if not covering and (steps := self._steps_that_make(change, named)):
            self._matched.update(steps)
            return steps[-1], ""
        self._matched.update(covering)
        obstacle = ""
        for entry in covering:
            where = f"the entry at {entry.location}" if entry.location else f"`{entry.op}`"
            if entry.has_expired(self._today):
                obstacle = f"{where} expired on {entry.until}"
            elif change.is_core and not entry.core:
                obstacle = f"it is tagged `core`, and {where} does not say `core: true`"
            else:
                return entry, ""
        return None, obstacle

    def _steps_that_make(self, change: Excusable, named: list[AllowEntry]) -> list[AllowEntry]:
        """Pinned entries, each accepted in a commit of its own, that add up to the change."""
        if change.old is None or change.is_lint:
            return []
        steps = defaultdict(list)
        for entry in named:
            is_step = entry.old and (entry.new or entry.rule == change.rule)
            applies = not entry.has_expired(self._today) and (entry.core or not change.is_core)
            if is_step and applies and entry.rule in ("", change.rule):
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
        return [entry for entry in current if entry not in self._matched]
