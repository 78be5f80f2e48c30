"""Adds the operators that `autogen:` entries stand for."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from bccheck.common.matching import group
from bccheck.model.facts import Declaration, Reading
from bccheck.readers.native_yaml import NativeFile, NativeFunction
from bccheck.readers.project import Project
from bccheck.schema import variants
from bccheck.schema.dialect import SchemaError
from bccheck.schema.parser import parse
from bccheck.schema.printer import show


def with_generated(file: NativeFile, project: Project) -> Reading:
    namesakes = group(file.functions, _stem)
    declarations = []
    for function in file.functions:
        declarations.append(function.declaration)
        if function.autogen:
            family = namesakes[_stem(function)]
            declarations += _generated(function, family, project)
    return Reading(tuple(declarations), tuple(file.unknowns), tuple(file.kernels))


def _stem(function: NativeFunction) -> str:
    return variants.stem(function.declaration.name.name)


@lru_cache(maxsize=4096)
def _family(text: str) -> object:
    try:
        return variants.family(parse(text))
    except SchemaError:
        return None  # It is reported where all declarations are checked.


@lru_cache(maxsize=4096)
def _variant(name_and_text: str) -> str | None:
    name, _, text = name_and_text.partition(" ")
    if _family(text) is None:
        return None
    schema = parse(text)
    is_view = variants.is_view(schema) and schema.name != "set_"
    return None if is_view else show(variants.derive(schema, name))


def _generated(
    function: NativeFunction, namesakes: list[NativeFunction], project: Project
) -> Iterator[Declaration]:
    declaration = function.declaration
    if function.is_composite or function.is_bound_by_hand:
        family = _family(declaration.text)
        members = [other for other in namesakes if _family(other.declaration.text) == family]
        is_core = any("core" in member.declaration.tags for member in members)
        is_composite = all(member.is_composite for member in members) and not is_core
        if is_composite or all(member.is_bound_by_hand for member in members):
            return
    for name in function.autogen:
        if text := project.piece(f"{name} {declaration.text}", _variant):
            tags = frozenset({"generated"})
            yield declaration._replace(text=text, tags=tags, dispatch=(), bindings=())
