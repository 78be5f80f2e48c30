"""Joins the `dispatch:` entries of `native_functions.yaml` with the functions that they name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from bccheck.index.reading import require_small
from bccheck.index.search import Search
from bccheck.index.tree_files import RecordingProject, TreeFiles, Visible
from bccheck.index.workers import Workers
from bccheck.model.facts import IS_STRUCTURED, STRUCTURED, Declaration, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import CppKernel
from bccheck.readers.project import SourceFile, Unparsable

_NOT_FOUND = "no plain definition of its function is found; a macro or a generator may write it"

_WORTH_SHARING = 100


def native_kernels(
    declarations: Sequence[Declaration],
    among: Set[str],
    search: Search,
    workers: Workers,
) -> Iterator[Use]:
    """A use for each definition `among` these files, or else one that says why there is none."""
    names = {name for each in declarations for _, name in each.dispatch if name.isidentifier()}
    names_by_path = defaultdict(set)
    for name in names:
        for path in search.having([name]) & among:
            names_by_path[path].add(name)
    found = defaultdict(list)
    results = workers.map(
        _definitions_in, sorted(names_by_path), names_by_path, worth_sharing=_WORTH_SHARING
    )
    for _, definitions in sorted(results):
        for name, location, kernel in definitions:
            found[name].append((location, kernel))
    for declaration in declarations:
        namespace, name, overload, _ = declaration.name
        for key, function in declaration.dispatch:
            use = Use(namespace, name, overload, Role.NATIVE, declaration.location)
            use = use._replace(source=function.removeprefix(STRUCTURED), dispatch_key=key)
            for location, kernel in found.get(function, ()):
                yield use._replace(location=location, kernel=kernel)
            if function not in found:
                is_structured = function.startswith(STRUCTURED)
                yield use._replace(reason=IS_STRUCTURED if is_structured else _NOT_FOUND)


def _definitions_in(
    files: TreeFiles, path: str, names_by_path: Mapping[str, set[str]]
) -> list[tuple[str, Location, CppKernel]]:
    from bccheck.readers.cpp.native_kernels import definitions_in

    project = RecordingProject(files, path, Visible({}, {}))
    try:
        file = SourceFile(path, files.text_of(path))
        require_small(file)
        return list(definitions_in(file, names_by_path[path], project))
    except Unparsable:  # Its kernels are then listed as not found.
        return []
