"""Rules about an operator that is declared more than once."""

from collections.abc import Iterator

from bccheck.compare.engine import compare
from bccheck.compare.pairing import Entry
from bccheck.facts import TORCHSCRIPT_TAG, Declaration
from bccheck.grouping import group
from bccheck.linting.side import Side, example, has_unset_namespace, is_unset_macro, problem_with
from bccheck.rules import Problem, Scope, Severity, rule
from bccheck.schema.names import OperatorName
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

    PyTorch takes one definition of a name. If the two stand in two C++ files, or under different
    conditions in one file, they may belong to separate builds, and this is only a warning.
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
            if _are_in_two_cpp_files(first.declaration, other.declaration):
                if not has_unset_namespace(first.declaration):
                    problem = problem_with(other, f"it is declared at {place} too")
                    yield problem._replace(severity=Severity.SUSPECT)
            elif other.schema != first.schema and (difference := _difference(first, other)):
                problem = problem_with(other, f"it is declared otherwise at {place}: {difference}")
                if _never_meet(first.declaration, other.declaration):
                    problem = problem._replace(severity=Severity.SUSPECT)
                yield problem
            elif _always_meet(first.declaration, other.declaration):
                yield problem_with(other, f"it is declared at {place} too")


@rule(
    "library-defined-twice",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(
        "scan(Tensor x) -> Tensor",
        cpp='// more.cpp\nTORCH_LIBRARY(demo, m) { m.def("fold() -> int"); }',
    ),
    fix='use `TORCH_LIBRARY_FRAGMENT` or `"FRAGMENT"` for all but one',
)
def library_defined_twice(side: Side) -> Iterator[Problem]:
    """Two files each have a `TORCH_LIBRARY` block or a `"DEF"` library for one namespace.

    PyTorch refuses the second if both are loaded. They may belong to separate builds, so this is
    only a warning.
    """
    for namespace, (first, *others) in group(side.libraries, lambda each: each.namespace).items():
        for other in others:
            if other.location.path != first.location.path and not is_unset_macro(namespace):
                message = f"the namespace `{namespace}` is also defined at {first.location}"
                yield Problem(OperatorName(namespace, "*"), message, other.location)


def _are_in_two_cpp_files(one: Declaration, other: Declaration) -> bool:
    are_cpp = all(each.site and language_of(each.path) == "cpp" for each in (one, other))
    return are_cpp and one.path != other.path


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
