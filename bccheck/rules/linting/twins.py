"""Rules about an operator that is declared more than once."""

from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.common.matching import group
from bccheck.model.facts import TORCHSCRIPT_TAG, Declaration, Site
from bccheck.model.snapshot import Snapshot
from bccheck.readers.languages import Language, language_of
from bccheck.rules.compare.engine import compare
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.linting.side import Side, example, problem_with
from bccheck.rules.registry import Problem, Scope, Severity, rule
from bccheck.schema.names import OperatorName, is_unset_macro

_ONLY_SPELLING = (Severity.RELABELLED, Severity.REPRINTED)


@rule(
    "declared-twice",
    Severity.INVALID,
    scope=Scope.LINT,
    new=example("scan(Tensor x) -> Tensor", "scan(Tensor x, int step) -> Tensor"),
    fix="make the declarations agree, or give one an overload name",
)
def declared_twice(side: Side) -> Iterator[Problem]:
    """One operator is declared twice.

    PyTorch takes one definition of a name. It is only a warning where the two may never meet: in
    two C++ files, under different conditions, or in two Python modules that agree. Two files that
    agree on many operators get one warning.
    """
    # TorchScript's registry lets a name repeat, and a partial schema may equal any other.
    entries = [
        entry
        for entry in side.entries
        if TORCHSCRIPT_TAG not in entry.declaration.tags and not entry.declaration.unknown_parts
    ]
    agreeing: list[tuple[Entry, Entry]] = []
    for first, *others in group(entries, lambda entry: entry.declaration.name).values():
        for other in others:
            one, two = first.declaration, other.declaration
            if one.has_unset_namespace and one.path != two.path and _are_in("cpp", one, two):
                continue
            if other.schema != first.schema and (difference := _difference(first, other)):
                message = f"it is declared otherwise at {one.location}: {difference}"
                severity = Severity.SUSPECT if _may_never_meet(one, two) else None
                yield problem_with(other, message)._replace(severity=severity)
            elif _always_meet(one, two):
                yield problem_with(other, f"it is declared at {one.location} too")
            elif _are_rivals(one, two):
                agreeing.append((first, other))
    yield from _files_that_agree(agreeing, side)


def _files_that_agree(twins: list[tuple[Entry, Entry]], side: Side) -> Iterator[Problem]:
    owners = {(each.namespace, each.location.path) for each in side.libraries}
    by_files = group(twins, lambda pair: tuple(each.declaration.path for each in pair))
    for paths, pairs in by_files.items():
        first, other = pairs[0]
        if all((first.schema.namespace, path) in owners for path in paths) and len(set(paths)) > 1:
            continue  # `library-defined-twice` speaks of these two files.
        message = f"it is declared at {first.declaration.location} too"
        if len(pairs) > 1:
            message += f", and the two files share {counted(len(pairs) - 1, 'more operator')}"
        is_cpp = language_of(other.declaration.path) == "cpp"
        yield problem_with(other, message)._replace(
            severity=Severity.SUSPECT if is_cpp else Severity.DOUBTFUL,
            fix="keep one declaration, unless the two are never loaded together",
        )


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


def _are_in(language: Language, *declarations: Declaration) -> bool:
    return all(each.site and language_of(each.path) == language for each in declarations)


def _are_rivals(one: Declaration, other: Declaration) -> bool:
    """Whether two that agree would still clash, or one replace the other, if both were loaded."""
    if _are_in("cpp", one, other):
        return one.path != other.path
    if not _are_in("python", one, other) or one.is_fallback or other.is_fallback:
        return False
    if one.has_unset_namespace or one.location == other.location:
        return False
    return one.path != other.path or one.site == other.site == Site(one.path)


def _always_meet(one: Declaration, other: Declaration) -> bool:
    """Python often guards a repeat at run time, but a C++ library block runs whole."""
    is_one_block = (one.path, one.site) == (other.path, other.site)
    return is_one_block and one.line != other.line and _are_in("cpp", one)


def _may_never_meet(one: Declaration, other: Declaration) -> bool:
    """Whether they may belong to two builds, as the arms of an `#if` do, or one is a fallback."""
    if one.is_fallback or other.is_fallback:
        return True
    if one.path != other.path and _are_in("cpp", one, other):
        return True
    if one.site is None or other.site is None:
        return False
    if one.path != other.path:  # One may stand under a test of whether the other was built.
        return bool(one.site.branch or other.site.branch)
    if one.site == other.site:
        return one.line == other.line  # One call, with a macro that each build defines otherwise.
    return bool(one.site.branch and other.site.branch)


def _difference(first: Entry, other: Entry) -> str:
    sides = (Snapshot("", [entry.declaration._replace(site=None)]) for entry in (first, other))
    for found in compare(*sides):
        if found.rule.severity not in _ONLY_SPELLING:
            return found.hit.message
    return ""
