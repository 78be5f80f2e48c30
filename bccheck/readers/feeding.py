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

from bccheck.common.matching import group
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
    """What other files can set, if it declares a function or a table."""
    part_of: str = ""
    """The text that it adds to. Those of one text are compared as one, as a new one changes it."""


class Feeders(NamedTuple):
    statements: tuple[Unknown, ...] = ()
    exports: frozenset[Export] = frozenset()


def is_computed(unknown: Unknown) -> bool:
    """Whether its text comes from other code. That of a template comes from outside the source."""
    is_template = "{{" in unknown.source or "{%" in unknown.source
    return not (is_template or unknown.is_whole_file or unknown.is_refused)


def trace(
    statements: list[Statement],
    unknowns: Iterable[Unknown],
    imported: Iterable[str],
    defined_elsewhere: Callable[[str], Iterable[Statement]],
) -> Feeders:
    """`imported` is what this file may set to feed the declarations of others."""
    waiting = sorted(set(imported).difference(each.offers for each in statements))
    taken = set(waiting)
    for unknown in unknowns:
        keys = sorted(_read_by(unknown, statements))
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
            waiting.extend(sorted(statement.reads))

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

    offered = wanted.intersection(offering) - taken - {""}
    exports = (Export(key.partition("(")[0], None, key, offering[key]) for key in offered)
    return Feeders(tuple(dict.fromkeys(_as_unknowns(reached.values()))), frozenset(exports))


def _as_unknowns(statements: Iterable[Statement]) -> Iterator[Unknown]:
    in_order = sorted(statements, key=lambda each: each.location)
    for parts in group(in_order, lambda each: each.part_of or id(each)).values():
        location, reason = parts[0].location, "a computed schema is made from it"
        if source := "; ".join(each.source() for each in parts if each.source):
            yield Unknown(location, reason, "", location.path, source)


def _read_by(unknown: Unknown, statements: list[Statement]) -> Iterator[str]:
    for statement in statements:
        if statement.location.line <= unknown.location.line <= statement.last_line:
            yield from statement.reads
    # What it is computed from may stand in a macro or a helper, and not in the statement itself.
    for holes in re.findall(r"\{.*\}", unknown.source):
        code = re.sub(r"""'[^']*'|"[^"]*\"""", "", holes)
        for name, parenthesis in re.findall(r"(\.?[A-Za-z_]\w*)(\(?)", code):
            yield name + RESULT if parenthesis else name
