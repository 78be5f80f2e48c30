"""The facts of a C++ or CUDA file: what it declares, registers and looks up."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, TypeVar

from bccheck.model.conditions import all_of
from bccheck.model.facts import (
    ClassName,
    Declaration,
    Export,
    Handover,
    Owner,
    Reading,
    Unknown,
    Use,
    names_starting,
)
from bccheck.model.location import Location
from bccheck.readers.cpp.brackets import find
from bccheck.readers.cpp.builds import NEVER_EXPANDED, Build, builds_of
from bccheck.readers.cpp.conditionals import condition_of
from bccheck.readers.cpp.definitions import Definitions
from bccheck.readers.cpp.feeding import feeders_in
from bccheck.readers.cpp.kernels import included_kernels, kernels_of
from bccheck.readers.cpp.lexer import Token, lex, source_of, span_of, string_value
from bccheck.readers.cpp.library_calls import CallFinder, Kind, LibraryCall
from bccheck.readers.cpp.names import Names
from bccheck.readers.cpp.preprocessor import Unit
from bccheck.readers.cpp.registries import look_ups, registry_calls
from bccheck.readers.cpp.signatures import Signatures
from bccheck.readers.cpp.strings import Strings
from bccheck.readers.languages import can_be_imported
from bccheck.readers.markers import DECLARING_METHODS, may_name
from bccheck.readers.names import names_in_cpp
from bccheck.readers.options import BuildMacro
from bccheck.readers.project import Project, SourceFile, Unparsable, stem_of
from bccheck.readers.schema_text import computed_use, quoted_schema

_Fact = TypeVar("_Fact")


def read_cpp(file: SourceFile, macros: Mapping[str, BuildMacro], project: Project) -> Reading:
    """Raises Unparsable."""
    try:
        unit = Unit(file, macros, project)
        reading = _read(unit, macros, project)
    except RecursionError:
        raise Unparsable("its macros or its includes nest too deeply") from None
    vars(unit).clear()  # To cut its circle frees the tokens in a fraction of a collection's time.
    return reading


def _read(unit: Unit, macros: Mapping[str, BuildMacro], project: Project) -> Reading:
    path = unit.file.path
    found: dict[Any, None] = {}
    calls: dict[Use, None] = {}
    receivers = {_name_of_file(path)}
    for build in builds_of(unit, macros):
        names = Names(build)
        finder, strings = CallFinder(build.tokens), Strings(names)
        signatures = Signatures(names)
        definitions = Definitions(signatures, strings, _name_of_file(path))
        for call in (*finder.calls(), *registry_calls(build.tokens)):
            found.update(dict.fromkeys(_facts_of(call, definitions, strings, signatures)))
        calls.update(dict.fromkeys(look_ups(strings, signatures)))
        receivers |= finder.helpers
        build.tokens.clear()  # It is in a circle too.

    def of_kind(kind: type[_Fact]) -> tuple[_Fact, ...]:
        return tuple(fact for fact in found if isinstance(fact, kind))

    feeders = feeders_in(names, of_kind(Unknown), project.exports_named_in(path).feeding)
    quoted = (each for text, at in _strings(unit.tokens, path) for each in quoted_schema(text, at))
    return Reading(
        of_kind(Declaration),
        of_kind(Unknown),
        of_kind(Use),
        tuple(calls),
        devices=frozenset(_device_names(unit.tokens)),
        handovers=of_kind(Handover),
        receivers=frozenset(receivers),
        libraries=of_kind(Owner),
        classes=of_kind(ClassName),
        quoted_schemas=tuple(quoted),
        feeders=feeders.statements,
        exports=_exports(build, project) | feeders.exports,
        looked_up=frozenset(unit.looked_up),
    )


def _device_names(tokens: list[Token]) -> Iterator[str]:
    for index, token in enumerate(tokens[:-2]):
        if token.text == "register_privateuse1_backend" and tokens[index + 2].kind == "string":
            yield string_value([tokens[index + 2]])


def _strings(tokens: list[Token], path: str) -> Iterator[tuple[str, Location]]:
    for is_literal, run in groupby(tokens, lambda token: token.kind == "string"):
        if is_literal:
            parts = list(run)
            yield string_value(parts), Location(path, parts[0].line)


def converters_in(file: SourceFile) -> Iterator[Use]:
    if may_name(file.text, "cpp"):
        for text, location in _strings(lex(file.text), file.path):
            yield from names_in_cpp(text, location)


def _exports(build: Build, project: Project) -> frozenset[Export]:
    """The macros of a header that register something where they are used."""
    unit = build.unit
    if not can_be_imported(unit.file.path):
        return frozenset()
    # A header may use a macro of another without including it.
    borrowed = project.exports_named_in(unit.file.path).helpers - unit.own_macros

    def registers(name: str) -> bool:
        bodies = " ".join(macro.body for macro in unit.macros.every_definition(name))
        return build.registers(name) or not borrowed.isdisjoint(re.findall(r"\w+", bodies))

    expanded = (name for name in unit.own_macros if not NEVER_EXPANDED.fullmatch(name))
    return frozenset(map(Export, filter(registers, expanded)))


def _facts_of(
    call: LibraryCall, definitions: Definitions, strings: Strings, signatures: Signatures
) -> Iterator[Declaration | Unknown | Use | Handover | ClassName | Owner]:
    build = signatures.build
    path, handle, name = build.path, call.handle, call.token.text
    location = span_of([call.token], path)
    may_declare = handle is None or not handle.is_impl
    if handle and call.kind in (Kind.HANDOVER, Kind.INCLUDE):
        receiver = name if call.kind is Kind.HANDOVER else _name_of_file(name)
        needs = all_of([condition_of(call.token.branch), call.needs])
        condition = build.unit.unless_configured(needs)
        yield Handover(receiver, handle.namespace, handle.helper, location, condition, may_declare)
        if call.kind is Kind.INCLUDE:
            yield from included_kernels(call, strings, signatures)
    elif handle and call.kind is Kind.OWNER:
        yield Owner(handle.namespace, location)
    elif call.kind is Kind.METHOD and name == "impl":
        yield from kernels_of(call, strings, signatures, _name_of_file(path))
    elif call.kind is Kind.MACRO and may_declare:
        reason = f"the macro `{name}` is not found, and may declare operators"
        source = f"{name}({', '.join(map(source_of, call.arguments))})"
        could_be = names_starting(handle.namespace if handle else "")
        yield Unknown(location, reason, "", path, source, could_be=could_be)
    elif call.kind is Kind.MACRO:
        yield computed_use(location)
    elif not may_declare:
        return
    elif call.kind is Kind.UNCLOSED:
        # Any later part of the file may belong to it.
        source = source_of([token for token in build.tokens if token.line >= location.line])
        yield Unknown(location, "a bracket that opens here is never closed", "", path, source)
    elif call.kind is Kind.CLASS:
        yield from definitions.of_class(call)
    elif name in DECLARING_METHODS or call.kind in (Kind.REGISTRY, Kind.TORCHSCRIPT):
        yield from definitions.of_call(call)
        has_function = len(call.arguments) > 1 and _is_a_function(call.arguments[1])
        if has_function and (handle or call.kind is Kind.REGISTRY):
            yield from kernels_of(call, strings, signatures, "")


def _is_a_function(argument: list[Token]) -> bool:
    """What follows a schema may also be its tags."""
    start = source_of(argument[: find(argument, "(") or None])
    if start.startswith(("&", "[")):
        return True
    return bool(start) and not re.search(r"^\{|\bTag\b|tags?$", start)


def _name_of_file(path: str) -> str:
    """A file's name as an identifier, for a file that is included inside a library's block."""
    return "_" + re.sub(r"[^A-Za-z0-9]", "_", stem_of(path))
