"""Joins the `dispatch:` entries of `native_functions.yaml` with the functions that they name."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from bccheck.index.search import Search
from bccheck.index.tree_files import RecordingProject, TreeFiles, Visible
from bccheck.model.facts import STRUCTURED, Declaration, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import CppKernel
from bccheck.readers.project import SourceFile, Unparsable

_NOT_FOUND = "no plain definition of its function is found; a macro or a generator may write it"


def native_kernels(
    declarations: Sequence[Declaration], among: Set[str], search: Search, files: TreeFiles
) -> Iterator[Use]:
    """A use for each definition `among` these files, or else one that says why there is none."""
    found = _definitions(
        {name for d in declarations for _, name in d.dispatch}, among, search, files
    )
    for declaration in declarations:
        namespace, name, overload, _ = declaration.name
        for key, function in declaration.dispatch:
            use = Use(namespace, name, overload, Role.NATIVE, declaration.location)
            use = use._replace(source=function.removeprefix(STRUCTURED), dispatch_key=key)
            for location, kernel in found.get(function, ()):
                yield use._replace(location=location, kernel=kernel)
            if function not in found:
                is_structured = function.startswith(STRUCTURED)
                yield use._replace(reason="it is structured" if is_structured else _NOT_FOUND)


def _definitions(
    names: set[str], among: Set[str], search: Search, files: TreeFiles
) -> dict[str, list[tuple[Location, CppKernel]]]:
    names_by_path = defaultdict(set)
    for name in filter(str.isidentifier, names):
        for path in search.having([name]) & among:
            names_by_path[path].add(name)
    if not names_by_path:
        return {}
    from bccheck.readers.cpp.native_kernels import definitions_in

    found = defaultdict(list)
    for path, wanted in sorted(names_by_path.items()):
        project = RecordingProject(files, path, Visible({}, {}))
        with contextlib.suppress(Unparsable):  # Its kernels are then listed as not found.
            file = SourceFile(path, files.text_of(path))
            for name, location, kernel in definitions_in(file, wanted, project):
                found[name].append((location, kernel))
    return found
