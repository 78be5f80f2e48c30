"""Rules about an operator that is declared more than once."""

from collections.abc import Iterator

from bccheck.compare.engine import compare
from bccheck.compare.pairing import Entry
from bccheck.facts import TORCHSCRIPT_TAG, Declaration
from bccheck.grouping import group
from bccheck.lint.side import Side, example, problem_with
from bccheck.rules import Problem, Scope, Severity, rule
from bccheck.snapshot import Snapshot
from bccheck.sources.markers import language_of

_ONLY_SPELLING = (Severity.RELABELLED, Severity.REPRINTED)


@rule(
    "declared-twice",
    Severity.INVALID,
    scope=Scope.LINT,
    new=example("scan(Tensor x) -> Tensor", "scan(Tensor x, int step) -> Tensor"),
    fix="make the declarations agree, or give one an overload name",
)
def declared_twice(side: Side) -> Iterator[Problem]:
    """One operator has two signatures, or stands twice in one C++ file.

    PyTorch takes one definition of a name. If the two stand under different conditions in one
    file, this is only a warning.
    """
    # TorchScript's registry lets a name repeat, and a partial schema may equal any other.
    entries = [
        entry
        for entry in side.entries
        if TORCHSCRIPT_TAG not in entry.declaration.tags and not entry.declaration.unknown_parts
    ]
    for first, *others in group(entries, lambda entry: entry.declaration.name).values():
        place = first.declaration.location
        for other in others:
            if other.schema != first.schema and (difference := _difference(first, other)):
                problem = problem_with(other, f"it is declared otherwise at {place}: {difference}")
                if _never_meet(first.declaration, other.declaration):
                    problem = problem._replace(severity=Severity.SUSPECT)
                yield problem
            elif _always_meet(first.declaration, other.declaration):
                yield problem_with(other, f"it is declared at {place} too")


def _always_meet(one: Declaration, other: Declaration) -> bool:
    """Python often guards a repeat at run time, but a C++ library block runs whole."""
    is_cpp = one.site is not None and language_of(one.path) == "cpp"
    return is_cpp and (one.path, one.site) == (other.path, other.site) and one.line != other.line


def _never_meet(one: Declaration, other: Declaration) -> bool:
    """Whether they stand under different conditions in one file, as the arms of an `#if` do."""
    if one.site is None or other.site is None or one.path != other.path:
        return False
    if one.site == other.site:
        return one.line == other.line  # One call, with a macro that each build defines otherwise.
    return bool(one.site.branch and other.site.branch)


def _difference(first: Entry, other: Entry) -> str:
    sides = (Snapshot("", [entry.declaration._replace(site=None)]) for entry in (first, other))
    for found in compare(*sides):
        if found.rule.severity not in _ONLY_SPELLING:
            return found.hit.message
    return ""
