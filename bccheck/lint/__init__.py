"""Rules on one side alone. Importing a module registers its rules."""

from collections.abc import Sequence

from bccheck.lint import schemas, twins
from bccheck.lint.side import Side
from bccheck.rules import Problem, Rule, Scope, detectors
from bccheck.snapshot import Snapshot

__all__ = ["find_problems", "schemas", "twins"]


def find_problems(snapshots: Sequence[Snapshot]) -> list[tuple[Rule, Problem]]:
    side = Side(snapshots)
    return [(rule, problem) for rule, detect in detectors(Scope.LINT) for problem in detect(side)]
