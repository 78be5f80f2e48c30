"""Finds the old operators that the new side could not have, when a side is a build of PyTorch.

A build is a bundled release or `torch@live`. It has operators that no YAML or Python declares, and
it lacks those of optional parts and of modules that `import torch` does not load.
"""

from __future__ import annotations

from collections import Counter

from bccheck.common.errors import counted
from bccheck.model.facts import Declaration, one_a_line
from bccheck.model.snapshot import Snapshot
from bccheck.readers.languages import Language, language_of
from bccheck.releases.store import build_dependent, bundled
from bccheck.schema.names import OperatorName, name_of

_EVERY_RELEASE = -1
_MOST_NAMED = 3


def out_of_reach(old: Snapshot, new: Snapshot) -> tuple[list[Declaration], str]:
    """The old declarations that do not count as removed, and a note that says why."""
    present = {declaration.name for declaration in new.declarations}
    absent = [each for each in old.declarations if each.name not in present]
    if new.is_source:
        left_out = _beyond_the_source(absent, _mask_of(old.release), new)
        what = f"that {new.name} could not declare"
    elif old.is_source:
        left_out = _not_registered_at_import(absent, old, new)
        what = "that `import torch` does not register"
    elif (old.release and new.build) or (new.release and old.build):
        return _of_other_builds(absent, old, new)
    else:
        return [], ""
    libraries = Counter(each.name.library for each in left_out).most_common(_MOST_NAMED)
    examples = ", ".join(f"{count:,} in `{library}`" for library, count in libraries)
    note = f"not counted as removed: {counted(len(left_out), 'schema')} of {old.name} {what}"
    return left_out, f"{note} ({examples})"


def beyond_pytorchs_source(source: Snapshot) -> list[Declaration]:
    """If an input is PyTorch's YAML or wheel, the operators that a build has beside it."""
    if not source.is_source or not _is_pytorchs(source):
        return []
    mask = _mask_of(".".join(source.torch_version.split(".")[:2]))
    return _beyond_the_source(one_a_line(bundled().languages(mask), ""), mask, source)


def _mask_of(release: str) -> int:
    return bundled().bit(release) if release in bundled().builds else _EVERY_RELEASE


def _is_pytorchs(source: Snapshot) -> bool:
    return ("yaml", "aten") in _shared_with(_languages(_EVERY_RELEASE), source)


def _of_other_builds(
    absent: list[Declaration], old: Snapshot, new: Snapshot
) -> tuple[list[Declaration], str]:
    build = new.build or old.build
    assert build is not None
    optional = build_dependent(build.lacks if old.release else ())
    left_out = [each for each in absent if optional.match(each.text)]
    without = f", without {' or '.join(build.lacks)}" if build.lacks else ""
    note = (
        f"builds differ: torch@live is {build.version}{without}, and the bundled release is the"
        f" official Linux x86-64 wheel; {counted(len(left_out), 'schema')} that depend on the"
        " build (such as `cuda::`) are not counted as removed"
    )
    return left_out, note


def _languages(mask: int) -> dict[OperatorName, Language]:
    """PyTorch's own operators in these releases, each with the language that declares it."""
    return {name_of(text): language for text, language in bundled().languages(mask).items()}


def _language_of(declaration: Declaration) -> Language:
    """A pipe has no suffix, and what is piped in to be held to a build is YAML."""
    return language_of(declaration.path) or "yaml"


def _shared_with(
    torchs: dict[OperatorName, Language], source: Snapshot
) -> set[tuple[Language, str]]:
    """Each language and namespace or class in which a source has operators of PyTorch's."""
    return {
        (_language_of(each), each.name.owner or each.name.namespace)
        for each in source.declarations
        if torchs.get(each.name) == _language_of(each)
    }


def _beyond_the_source(
    absent: list[Declaration], releases: int, source: Snapshot
) -> list[Declaration]:
    torchs = _languages(releases)
    shared = _shared_with(torchs, source)
    has_all_python = {"yaml", "python"} <= {language for language, _ in shared}
    # A namespace that source cannot tell is known by the operators that the build has in it.
    bare_names = {each.name.unqualified for each in source.declarations}
    namespaces = {each.name.library for each in source.declarations}
    namespaces.update(
        each.name.library
        for each in absent
        if each.name not in torchs and each.name.unqualified in bare_names
    )

    def could_declare(name: OperatorName) -> bool:
        if name not in torchs:  # It is a library's that was loaded beside PyTorch.
            return name.library in namespaces
        if torchs[name] == "python" and has_all_python:
            return True
        return (torchs[name], name.owner or name.namespace) in shared

    optional = build_dependent(())
    return [each for each in absent if optional.match(each.text) or not could_declare(each.name)]


def _not_registered_at_import(
    absent: list[Declaration], source: Snapshot, build: Snapshot
) -> list[Declaration]:
    """Any library's source is held to the build, but PyTorch's own declares more than it loads."""
    if not _is_pytorchs(source):
        return []
    registered = _languages(bundled().bit(build.release) - 1 if build.release else _EVERY_RELEASE)
    optional = build_dependent(build.build.lacks if build.build else ())

    def was_registered(declaration: Declaration) -> bool:
        is_listed = _language_of(declaration) == "yaml" and "generated" not in declaration.tags
        return is_listed or declaration.name in registered

    return [each for each in absent if optional.match(each.text) or not was_registered(each)]
