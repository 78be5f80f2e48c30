"""The mismatches and lint errors that a change made.

Those that were there before are not its fault.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable

from bccheck.common.matching import without
from bccheck.model.snapshot import Snapshot
from bccheck.rules.linting import find_problems
from bccheck.rules.linting.changes import ChangedTree
from bccheck.rules.linting.side import Side
from bccheck.rules.registry import Problem, Rule, Scope, Severity

_Found = tuple[Rule, Problem]


def new_problems(old: Snapshot, new: Snapshot, internal: frozenset[str]) -> list[_Found]:
    """Both sides must be source: a dump has no kernels or calls, so against one nothing is new."""
    touched = _touched(old, new)
    before, after = Side([old], only=touched), Side([new], only=touched)
    left_behind = find_problems(ChangedTree(before, after, internal), Scope.USERS)
    places = {problem.location for _, problem in left_behind}
    earlier, fresh = _reportable(before), _reportable(after)
    # First the very same users go, then edited ones that were wrong for the same schema already,
    # and last those that a changed schema has left wrong in the same way.
    keys: tuple[Callable[[_Found], Hashable], ...] = (
        lambda found: (*_kind(*found), found[1].text, found[1].subject),
        lambda found: (*_kind(*found), found[1].text),
        lambda found: (*_kind(*found), _complaint(*found)),
    )
    for key in keys:
        earlier, fresh = without(earlier, fresh, key), without(fresh, earlier, key)
    fresh = [
        (rule, p) for rule, p in fresh if rule.id != "operator-missing" or p.location not in places
    ]
    # Under the `torch` profile, only PyTorch's own rule makes an error.
    return left_behind + [
        (
            rule,
            problem._replace(severity=Severity.MISMATCH)
            if _severity(rule, problem) is Severity.INVALID
            else problem,
        )
        for rule, problem in fresh
    ]


def _touched(old: Snapshot, new: Snapshot) -> set[str]:
    """The bare names of the operators whose declarations or users differ between the sides."""

    # The uses in a file that has not changed are the same objects, and most files have not.
    shared = set(map(id, old.uses)) & set(map(id, new.uses))

    def facts(side: Snapshot) -> Counter[tuple[str, Hashable]]:
        counts: Counter[tuple[str, Hashable]] = Counter()
        counts.update(
            (each.name.name, (each.text, each.site, each.refusal)) for each in side.declarations
        )
        counts.update((each.name.name, each.source) for each in side.unknowns)
        counts.update(
            (
                use.name,
                (
                    use.op,
                    use.source,
                    use.kernel,
                    use.is_guarded,
                    use.is_versioned,
                    use.is_at_import,
                ),
            )
            for use in side.uses
            if id(use) not in shared
        )
        return counts

    return {name for (name, _), _count in facts(old).items() ^ facts(new).items()}


def _kind(rule: Rule, problem: Problem) -> tuple[Hashable, ...]:
    return rule.id, problem.severity, problem.name


def _complaint(rule: Rule, problem: Problem) -> str:
    """A mismatch's complaint without its counts, which any edit may move."""
    if rule.severity is not Severity.MISMATCH:
        return ""
    return re.sub(r"\d+ \w+|\d+|, `\w+`", "", problem.complaint)


def _severity(rule: Rule, problem: Problem) -> Severity:
    return problem.severity or rule.severity


def _reportable(side: Side) -> list[_Found]:
    # A malformed schema stops the run before this, and a mere suspicion is for `lint` alone.
    return [
        (rule, problem)
        for rule, problem in find_problems(side)
        if _severity(rule, problem) is not Severity.SUSPECT and rule.id != "malformed"
    ]
