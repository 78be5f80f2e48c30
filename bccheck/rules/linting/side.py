"""What lint's rules look at."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from bccheck.common.matching import group
from bccheck.model.facts import Declaration, Use
from bccheck.model.snapshot import Snapshot
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.registry import Problem
from bccheck.schema.names import OperatorName
from bccheck.schema.parser import parse


class Side:
    """The facts of all the inputs together, with every schema parsed.

    `references` have the schemas of operators that the inputs use but that others declare. With
    `only`, operators of any other bare name are left out, as a change cannot have touched them.
    """

    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        references: Sequence[Snapshot] = (),
        only: set[str] | None = None,
    ) -> None:
        declared = (each for snapshot in snapshots for each in snapshot.declarations)
        self.entries = [
            Entry(each, parse(each.text))
            for each in declared
            if only is None or each.name.name in only
        ]
        self.malformed = [each for snapshot in snapshots for each in snapshot.malformed]
        self.unknowns = [each for snapshot in snapshots for each in snapshot.unknowns]
        self.libraries = [each for snapshot in snapshots for each in snapshot.libraries]
        self.devices = {name for snapshot in (*snapshots, *references) for name in snapshot.devices}
        uses = (use for snapshot in snapshots for use in snapshot.uses)
        self.uses = [use for use in uses if use.name and (only is None or use.name in only)]
        self._meant: dict[tuple[str, str, str | None], list[Entry]] = {}
        self._own = {entry.declaration for entry in self.entries}
        self._referred = [each for snapshot in references for each in snapshot.declarations]
        self.owned = {each.namespace for each in self.libraries} | {
            each.name.namespace for each in self._referred
        }
        """The namespaces whose operators should all be known."""

    @cached_property
    def _by_name(self) -> dict[str, list[Declaration]]:
        declarations = [*(entry.declaration for entry in self.entries), *self._referred]
        return group(declarations, lambda declaration: declaration.name.name)

    @cached_property
    def _unread(self) -> dict[str, list[OperatorName]]:
        names = [each.name for each in self.unknowns if each.op and not each.is_partial]
        names += (each.declaration.name for each in self.malformed)
        return group(names, lambda name: name.name)

    def is_unread(self, use: Use) -> bool:
        """Whether a declaration that could not be read may be the one that the use means."""
        return any(_may_mean(use, name) for name in self._unread.get(use.name, ()))

    def meant_by(self, use: Use) -> list[Entry]:
        """Every declaration that a use may mean, in any build."""
        key = use.namespace, use.name, use.overload
        if key not in self._meant:
            self._meant[key] = [
                Entry(each, parse(each.text))
                for each in self._by_name.get(use.name, ())
                if _may_mean(use, each.name.unqualified if each.has_unset_namespace else each.name)
                and not each.name.owner
            ]
        return self._meant[key]

    def judged(self) -> list[tuple[Use, list[Entry]]]:
        """Each use that can be held to the tree's schemas, with those that it may mean."""
        return self._judged

    @cached_property
    def _judged(self) -> list[tuple[Use, list[Entry]]]:
        return list(self._each_judged())

    def _each_judged(self) -> Iterator[tuple[Use, list[Entry]]]:
        for use in self.uses:
            entries = self.meant_by(use)
            # Another package may supply the default overload, and others beside it.
            is_declared = any(is_named_by(use, entry) for entry in entries)
            is_own = any(entry.declaration in self._own for entry in entries)
            if is_declared and not self.is_unread(use) and (is_own or not use.is_versioned):
                yield use, entries


def is_named_by(use: Use, entry: Entry) -> bool:
    """Whether it is the very overload that the use names, or else the default one."""
    return (entry.schema.namespace, entry.schema.overload) == (use.namespace, use.overload or "")


def _may_mean(use: Use, name: OperatorName) -> bool:
    return name.namespace in ("", use.namespace) and use.overload in (None, name.overload)


def problem_with(entry: Entry, message: str, argument: str = "") -> Problem:
    """A problem at a declaration, or at the line of one of its arguments."""
    declaration = entry.declaration
    place = declaration.locate(argument)
    return Problem(declaration.name, message, place, declaration.text, argument=argument)


def problem_of(use: Use, entry: Entry, message: str) -> Problem:
    """A problem at the line to mend, with the schema's line beside it."""
    declaration = entry.declaration
    placed = f"{message} (the schema is at {declaration.location})"
    problem = Problem(declaration.name, placed, use.location, declaration.text)
    return problem._replace(subject=use.source, complaint=message)


def describe_foreign_device(name: str) -> str:
    return f"`{name}` is no device, unless a backend that is loaded has taken that name"


def example(*schemas: str, cpp: str = "", python: str = "") -> str:
    """A rule's example: a C++ file that declares these schemas, and perhaps a user of them."""
    calls = [f'  m.def("{schema}");' for schema in schemas]
    lines = ["// ops.cpp", "TORCH_LIBRARY(demo, m) {", *calls, "}", *cpp.splitlines()]
    if python:
        lines += ["# ops.py", "import torch", *python.splitlines()]
    return "\n".join(lines)
