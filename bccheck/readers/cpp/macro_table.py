"""Every definition that a macro has had, since each build may see another."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from bccheck.model.conditions import Condition, all_of, any_of, implies, negated
from bccheck.readers.cpp.macros import Macro


class _Entry(NamedTuple):
    position: int
    """How many tokens of the file come before the directive, or before its `#include`."""
    condition: Condition
    macro: Macro | None
    """None for an `#undef`."""


class MacroTable:
    def __init__(self) -> None:
        self._history: dict[str, list[_Entry]] = defaultdict(list)
        self._answers: dict[tuple[str, int, Condition], list[Macro]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._history

    def note(self, name: str, position: int, condition: Condition, macro: Macro | None) -> None:
        self._history[name].append(_Entry(position, condition, macro))

    def sure(self, name: str, condition: Condition) -> Macro | None:
        """The latest definition, if every build that meets `condition` has it."""
        if name not in self._history:
            return None
        latest = self._history[name][-1]
        return latest.macro if implies(condition, latest.condition) else None

    def every_definition(self, name: str) -> list[Macro]:
        return [entry.macro for entry in self._history.get(name, ()) if entry.macro]

    def alternatives(self, name: str, position: int, condition: Condition) -> list[Macro]:
        """The definitions that some build has at a place, in the order of the source."""
        entries = [entry for entry in self._history.get(name, ()) if entry.position <= position]
        key = name, len(entries), condition
        if key not in self._answers:
            self._answers[key] = _not_replaced(entries, condition)
        return self._answers[key]


def _not_replaced(entries: list[_Entry], condition: Condition) -> list[Macro]:
    builds: dict[Macro, Condition] = {}
    replaced: Condition = False
    for entry in reversed(entries):
        if entry.macro and not implies(all_of([condition, entry.condition]), replaced):
            is_overridden = not implies(entry.condition, negated(replaced))
            own = all_of([entry.condition, negated(replaced)]) if is_overridden else entry.condition
            builds[entry.macro] = any_of([own, builds.get(entry.macro, False)])
        replaced = any_of([replaced, entry.condition])
        if replaced is True:
            break
    if len(builds) < 2:
        return list(builds)
    return [macro._replace(needs=needs) for macro, needs in reversed(builds.items())]
