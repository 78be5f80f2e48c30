"""Fixes of a C++ kernel, in each file that declares or defines it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bccheck.model.facts import Use
from bccheck.model.location import Edit
from bccheck.model.signatures import CppKernel
from bccheck.readers.editing import Source
from bccheck.readers.languages import can_be_imported
from bccheck.readers.python.editing import NoEdit
from bccheck.rules.linting.cpp_types import misfit, spelled_in_cpp
from bccheck.rules.mending.sources import Sources
from bccheck.rules.registry import Fix, Problem
from bccheck.schema.model import Argument

if TYPE_CHECKING:
    from bccheck.readers.cpp.editing import Declared

_SYMBOLIC_REFERENCE = re.compile(r"(?:const\s+)?([^&]*?SymInt[^&]*?)(?:\s+const)?\s*&\s*")


def declarations_for(
    use: Use, kernel: CppKernel, sources: Sources
) -> Iterator[tuple[Source, Declared]]:
    """Each place that declares or defines a function of the kernel's name, with any parameters."""
    from bccheck.readers.cpp.editing import declarations_of, lambda_in

    path, name = use.location.path, re.sub(r".*::|`", "", kernel.function)
    if not name.isidentifier():
        source = sources.file(path)
        yield from ((source, each) for each in lambda_in(source, source.span(use.location)))
        return
    for source in sources.naming(name, path):
        is_in_reach = source.path == path or can_be_imported(source.path)
        for declared in declarations_of(source, name, kernel.scope):
            if is_in_reach or not declared.is_private:
                yield source, declared


def fit_kernel(problem: Problem, sources: Sources) -> Fix:
    use, (_, schema) = problem.found_in
    kernel = use.kernel
    if not isinstance(kernel, CppKernel) or use.kind == "call" or not kernel.parameters:
        return Fix()
    places = sources.lacking(schema, schema.arguments, kernel.names)
    added = {each.name for arguments in places.values() for each in arguments}
    needs_values = not places and not misfit(kernel._replace(takes_symint=True), schema)
    edits: list[Edit] = []
    definitions, changes = 0, set()
    for source, declared in declarations_for(use, kernel, sources):
        spans = declared.parameters
        if len(spans) != len(kernel.parameters):
            continue
        if not declared.is_plain or added & declared.words:
            raise NoEdit
        definitions += declared.is_definition
        before = len(edits)
        written = [re.sub(r"/\*.*?\*/", "", source.text[start:end]) for start, end in spans]
        for place, arguments in places.items():
            new = [_parameter(each, kernel, written, place) for each in arguments]
            edits.append(source.inserted(spans, place, new))
        for span in spans if needs_values and not kernel.is_native else ():
            if match := _SYMBOLIC_REFERENCE.match(source.text, *span):
                edits.append(source.edit(*match.span(), f"{match[1]} "))
        changes.add(len(edits) - before)
    # Of two definitions, one may be a namesake's. One that is spelled otherwise would not link.
    return Fix(edits, needs_values and definitions == len(changes) == 1)


def _parameter(argument: Argument, kernel: CppKernel, others: list[str], place: int) -> str:
    """It spells a tensor as the others do. After one with a default, C++ wants one for it too."""
    kind = spelled_in_cpp(argument, kernel.takes_symint)
    if not kind:
        raise NoEdit
    if tensor := re.search(r"(?:\w+::)*Tensor\b", " ".join(others)):
        kind = re.sub(r"at::Tensor\b", tensor[0], kind)
    if not any("=" in each for each in others[:place]):
        return f"{kind} {argument.name}"
    default = argument.default
    if default is None or default.kind not in ("none", "bool", "int", "float", "str"):
        raise NoEdit
    code = "std::nullopt" if default.kind == "none" else json.dumps(default.value)
    return f"{kind} {argument.name} = {code}"
