"""What lint's rules look at."""

from collections.abc import Sequence

from bccheck.compare.pairing import Entry
from bccheck.rules import Problem
from bccheck.schema.parser import parse
from bccheck.snapshot import Snapshot


class Side:
    """The facts of all the inputs together, with every schema parsed."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self.entries = [
            Entry(declaration, parse(declaration.text))
            for snapshot in snapshots
            for declaration in snapshot.declarations
        ]
        self.malformed = [each for snapshot in snapshots for each in snapshot.malformed]
        self.unknowns = [each for snapshot in snapshots for each in snapshot.unknowns]


def problem_with(entry: Entry, message: str, argument: str = "") -> Problem:
    """A problem at a declaration, or at the line of one of its arguments."""
    declaration = entry.declaration
    return Problem(declaration.name, message, declaration.locate(argument), declaration.text)


def example(*schemas: str) -> str:
    """A rule's example: a C++ file that declares these schemas."""
    calls = [f'  m.def("{schema}");' for schema in schemas]
    return "\n".join(["// ops.cpp", "TORCH_LIBRARY(demo, m) {", *calls, "}"])
