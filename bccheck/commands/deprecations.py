"""The operators that the allowlist deprecates, and their uses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from operator import attrgetter

from bccheck.common.matching import group, unmatched
from bccheck.model.facts import Role, Use
from bccheck.model.findings import Deprecation
from bccheck.model.snapshot import Snapshot
from bccheck.policy.entries import AllowEntry
from bccheck.policy.entry_index import EntryIndex
from bccheck.rules.linting.callers import DEPRECATED_USE
from bccheck.rules.registry import Problem, Rule
from bccheck.schema.names import OperatorName

_SAME_CALL = (
    attrgetter("op", "source", "location.path"),
    attrgetter("op", "source"),
    attrgetter("op", "location.path"),
    attrgetter("op"),
)


class Deprecations:
    def __init__(
        self, entries: Sequence[AllowEntry], sides: Iterable[Snapshot], today: date
    ) -> None:
        current = [entry for entry in entries if entry.after and not entry.has_expired(today)]
        self._by_name: dict[OperatorName, tuple[AllowEntry, Deprecation]] = {}
        self.entries: set[AllowEntry] = set()
        """Those whose operator is still there."""
        sides = list(sides) if current else []
        known = [(each.name, each.text, each.location) for s in sides for each in s.declarations]
        known += ((e.name, e.op, e.location) for side in sides for e in side.unknowns if e.op)
        index = EntryIndex(current)
        for name, text, location in known:
            for entry in index.about(name, text):
                listed = Deprecation(
                    str(name), str(entry.after), entry.reason, location, text, name.library
                )
                self._by_name.setdefault(name, (entry, listed))
                self.entries.add(entry)
        self._overloads = group((name for name, _, _ in known), lambda name: name.name)

    def listed(self) -> tuple[Deprecation, ...]:
        return tuple(sorted(listed for _, listed in self._by_name.values()))

    def problems(self, uses: Iterable[Use]) -> Iterator[tuple[Rule, Problem]]:
        for use in uses if self._by_name else ():
            meant = [name for name in self._overloads.get(use.name, ()) if _may_mean(use, name)]
            # A call that names no overload is safe while one of them stays.
            if meant and not use.is_optional and all(name in self._by_name for name in meant):
                _, listed = self._by_name[meant[0]]
                message = f"it is deprecated, and may go from {listed.after} on: {listed.reason}"
                yield DEPRECATED_USE, Problem(meant[0], message, use.location, subject=use.source)


def calls_in(side: Snapshot) -> list[Use]:
    """An operator's own kernels and fakes stay for as long as it does."""
    return [use for use in side.uses if use.role is Role.CALLER]


def added_calls(old: Snapshot, new: Snapshot) -> list[Use]:
    """A call that was only moved or edited is no new one. The closest matches cancel first."""
    return unmatched(calls_in(old), calls_in(new), *_SAME_CALL)[1]


def _may_mean(use: Use, name: OperatorName) -> bool:
    is_in_place = (use.namespace, use.owner) == (name.namespace, name.owner)
    return is_in_place and use.overload in (None, name.overload)
