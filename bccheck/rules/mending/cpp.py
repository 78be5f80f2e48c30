"""Fixes of a C++ kernel, in each file that declares or defines it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from bccheck.model.location import Edit
from bccheck.model.signatures import CppKernel
from bccheck.rules.linting.cpp_types import misfit, spelled_in_cpp
from bccheck.rules.registry import Fix, Problem

if TYPE_CHECKING:
    from bccheck.rules.mending.sources import Sources

_SYMBOLIC_REFERENCE = re.compile(r"const\s+([^&]*SymInt[^&]*?)\s*&\s*")


def fit_kernel(problem: Problem, sources: Sources) -> Fix:
    from bccheck.readers.cpp.editing import parameter_lists

    assert problem.origin and problem.origin.use
    use, schema = problem.origin.use, problem.origin.entry.schema
    kernel = use.kernel
    if not isinstance(kernel, CppKernel) or use.kind == "call":
        return Fix()
    count, path = len(kernel.parameters), use.location.path
    places = sources.lacking(schema, schema.arguments, kernel.names)
    needs_values = not places and not misfit(kernel._replace(takes_symint=True), schema)
    name = re.sub(r".*::|`", "", kernel.function)
    is_named = name.isidentifier()
    edits: list[Edit] = []
    for source in sources.naming(name, path) if is_named else [sources.file(path)]:
        within = None if is_named else source.span(use.location)
        for spans in parameter_lists(source, name, count, within):
            written = source.text[spans[0][0] : spans[-1][1]]
            tensor = re.search(r"(?:\w+::)*Tensor\b", written)
            for place, arguments in places.items():
                types = [spelled_in_cpp(each, kernel.takes_symint) for each in arguments]
                if not all(types):
                    return Fix()
                new = (f"{kind} {each.name}" for kind, each in zip(types, arguments, strict=True))
                as_here = [re.sub(r"at::Tensor\b", tensor[0], e) if tensor else e for e in new]
                if "=" in source.text[slice(*spans[place - 1])] and place:
                    as_here = [f"{each} = {{}}" for each in as_here]  # C++ allows no gap in them.
                edits.append(source.inserted(spans, place, as_here))
            for span in spans if needs_values and not kernel.is_native else ():
                if match := _SYMBOLIC_REFERENCE.match(source.text, *span):
                    edits.append(source.edit(*match.span(), f"{match[1]} "))
    return Fix(edits, needs_values)
