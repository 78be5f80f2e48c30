"""The mismatches and lint errors that a change made.

Those that were there before are not its fault.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple

from bccheck.common.matching import unmatched
from bccheck.model.facts import Declaration, Unknown, Use
from bccheck.model.location import Location
from bccheck.model.snapshot import Question, Snapshot, packet_of_fact
from bccheck.rules.catalogue import RULES
from bccheck.rules.compare.engine import Detection
from bccheck.rules.linting import find_problems
from bccheck.rules.linting.changes import ChangedTree
from bccheck.rules.linting.cpp_kernels import definitions_left_behind
from bccheck.rules.linting.python_kernels import fits_lost
from bccheck.rules.linting.side import Side
from bccheck.rules.mending.sources import Sources
from bccheck.rules.registry import Problem, Rule, Scope, Severity
from bccheck.schema.names import name_of

_NOWHERE = Location("", 0)
_ESSENCE = attrgetter(
    "text", *sorted(set(Declaration._fields) - {"text", "path", "line", "pieces"})
)
_Found = tuple[Rule, Problem]


def with_changed_uses(old: Snapshot, new: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Reads the uses of the operators that differ, and those in the files that differ."""
    if old.tree is None or new.tree is None:
        return old.with_uses(None), new.with_uses(None)
    files = {path for path, _ in old.tree.versions().items() ^ new.tree.versions().items()}
    known = old.own_packets() | new.own_packets()

    def with_uses_of(names: set[str]) -> tuple[Snapshot, Snapshot]:
        facts: list[Declaration | Unknown] = [*old.declarations, *old.unknowns]
        facts += (*new.declarations, *new.unknowns)
        wanted = (each for each in facts if each.name.name in names and each.name.name)
        question = Question(set(map(packet_of_fact, wanted)), files, known)
        return old.with_uses(question), new.with_uses(question)

    redeclared = _touched(old, new)
    sides = with_uses_of(redeclared)
    # Some rules look at all of an operator's kernels, so one that comes or goes needs the others.
    before, after = ({(u.name, u.kind, u.dispatch_key) for u in side.uses} for side in sides)
    registered = {name for name, kind, _ in before ^ after if kind in ("kernel", "fake")}
    return sides if registered <= redeclared else with_uses_of(redeclared | registered)


class Mismatches(NamedTuple):
    problems: list[_Found]
    uses_checked: int
    uses_unchecked: int
    """These two count the uses of the operators that changed."""


def find_mismatches(
    old: Snapshot, new: Snapshot, detections: Sequence[Detection], internal: frozenset[str]
) -> Mismatches:
    """Both sides must be source: a dump has no kernels or calls, so against one nothing is new."""
    touched = _touched(old, new)
    before, after = Side([old], only=touched), Side([new], only=touched)
    # What was missing from a fragment already cancels out, so only a new use is reported.
    before.owned = after.owned = before.namespaces | after.namespaces
    breaks: dict[str, set[str]] = defaultdict(set)
    for found in detections:
        if found.old is not None and found.direction == "backward":
            breaks[found.schema.op].update(found.breaks)

    def is_changed(use: Use) -> bool:
        if not use.name:
            return any(op.startswith(f"{use.namespace}::") or not use.namespace for op in breaks)
        return any(entry.schema.op in breaks for entry in after.meant_by(use))

    reasons = [after.why_unchecked(use) for use in after.listed() if is_changed(use)]
    problems = _new_problems(ChangedTree(before, after, internal, breaks))
    unlinked = definitions_left_behind(before, after, Sources([new]))
    problems += ((RULES["cpp-kernel-mismatch"], problem) for problem in unlinked)
    return Mismatches(problems, reasons.count(""), len(reasons) - reasons.count(""))


def _new_problems(tree: ChangedTree) -> list[_Found]:
    left_behind = find_problems(tree, Scope.USES)
    places = {problem.location for _, problem in left_behind}
    # First the very same uses go, then edited ones that were wrong for the same schema already,
    # and last those that a changed schema has left wrong in the same way.
    _, fresh = unmatched(
        _reportable(tree.old),
        _reportable(tree.new),
        lambda found: (*_kind(*found), found[1].text, found[1].subject),
        lambda found: (*_kind(*found), found[1].text),
        lambda found: (*_kind(*found), _complaint(*found)),
    )
    lost = fits_lost(tree.old, tree.new)
    fresh += ((RULES["python-kernel-mismatch"], problem) for problem in lost)
    # A use that a removal left behind has no schema now, which need not be said twice.
    fresh = [(rule, p) for rule, p in fresh if p.text or p.location not in places]
    # A use that is seen to be wrong needs no look by hand.
    wrong = {p.location for rule, p in (*fresh, *left_behind) if rule.severity is Severity.MISMATCH}
    left_behind = [
        (rule, p)
        for rule, p in left_behind
        if rule.id != "use-unchecked" or p.location not in wrong
    ]
    return left_behind + [(rule, _as_a_mismatch(rule, problem)) for rule, problem in fresh]


def _as_a_mismatch(rule: Rule, problem: Problem) -> Problem:
    """Under the `torch` profile, only PyTorch's own rule makes an error."""
    is_invalid = _severity(rule, problem) is Severity.INVALID
    return problem._replace(severity=Severity.MISMATCH) if is_invalid else problem


def _touched(old: Snapshot, new: Snapshot) -> set[str]:
    """The bare names of the operators whose declarations or uses differ, other than in place."""
    declared = [Counter(map(_ESSENCE, side.declarations)) for side in (old, new)]
    names = {name_of(essence[0]).name for essence, _ in declared[0].items() ^ declared[1].items()}
    others: list[Counter[tuple[str, Hashable]]] = []
    for side in old, new:
        others.append(Counter((each.name.name, each.source) for each in side.unknowns))
        others[-1].update(
            (use.name, use._replace(location=_NOWHERE, call=None)) for use in side.uses
        )
    return names | {name for (name, _), _count in others[0].items() ^ others[1].items()}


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
