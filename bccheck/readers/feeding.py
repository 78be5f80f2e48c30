"""Finds the statements that feed a computed declaration, so that an edit to one is noticed.

`m.def(name, f)` in a helper reads the same whichever operators it declares. Their names stand
elsewhere: in the helper's calls, or in the rows of a table. So the names that it reads are traced
back to the statements that set them. No value is worked out, and the trace errs towards too much.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from bccheck.model.facts import Export, Unknown
from bccheck.model.location import Location

RESULT = "()"
"""Follows a function's name, for what it returns."""
ARGUMENTS = "(...)"
"""Follows a function's name, for what it is passed. Each call of it sets them."""


class Statement(NamedTuple):
    location: Location
    last_line: int
    sets: Collection[str]
    reads: Collection[str]
    source: Callable[[], str] | None = None
    """None for one that only passes values on, so that an edit to it is not worth a warning."""
    offers: str = ""
    """What other files can set, if it defines a function or a table."""


class Feeders(NamedTuple):
    statements: tuple[Unknown, ...] = ()
    exports: frozenset[Export] = frozenset()


def is_computed(unknown: Unknown) -> bool:
    """Whether its text comes from other code. That of a template comes from outside the source."""
    is_template = "{{" in unknown.source or "{%" in unknown.source
    return ("{" in unknown.source or not unknown.op) and not (is_template or unknown.is_whole_file)


def trace(
    statements: list[Statement],
    unknowns: Iterable[Unknown],
    imported: Iterable[str],
    defined_elsewhere: Callable[[str], Iterable[Statement]],
) -> Feeders:
    """`imported` is what this file may set to feed the declarations of others."""
    own = {each.offers.removesuffix(ARGUMENTS) for each in statements}
    waiting = [key for key in imported if key.removesuffix(ARGUMENTS) not in own]
    taken = set(waiting)
    for unknown in unknowns:
        keys = list(_read_by(unknown, statements))
        waiting += keys
        taken.difference_update(keys)

    setters: dict[str, list[Statement]] = defaultdict(list)
    offering: dict[str, str] = {}

    def add(more: Iterable[Statement]) -> None:
        for statement in more:
            offering.setdefault(statement.offers, statement.location.path)
            for key in statement.sets:
                setters[key].append(statement)
                if key in wanted:
                    reach(statement)

    def reach(statement: Statement) -> None:
        if id(statement) not in reached:
            reached[id(statement)] = statement
            waiting.extend(statement.reads)

    wanted: set[str] = set()
    reached: dict[int, Statement] = {}
    add(statements)
    while waiting:
        if (key := waiting.pop()) not in wanted:
            wanted.add(key)
            for statement in setters[key]:
                reach(statement)
            if key not in taken:
                add(defined_elsewhere(key))

    reason = "a declaration that is computed may be made from it"
    found = {
        Unknown(each.location, reason, "", each.location.path, each.source())
        for each in reached.values()
        if each.source
    }
    offered = wanted.intersection(offering) - taken - {""}
    exports = (Export(key.removesuffix(ARGUMENTS), feeds=offering[key]) for key in offered)
    return Feeders(tuple(sorted(found)), frozenset(exports))


def _read_by(unknown: Unknown, statements: list[Statement]) -> Iterator[str]:
    for statement in statements:
        if statement.location.line <= unknown.location.line <= statement.last_line:
            yield from statement.reads
    # What it is computed from may stand in a macro or a helper, and not in the statement itself.
    for holes in re.findall(r"\{.*\}", unknown.source):
        code = re.sub(r"""'[^']*'|"[^"]*\"""", "", holes)
        for name, parenthesis in re.findall(r"(\.?[A-Za-z_]\w*)(\(?)", code):
            yield name + RESULT if parenthesis else name
