"""The facts of a C++ or CUDA file: what it declares, registers and looks up."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from bccheck.facts import Declaration, Exports, Handover, Reading, Role, Unknown, Use
from bccheck.location import Location
from bccheck.sources.cpp.builds import Build, builds_of
from bccheck.sources.cpp.conditionals import condition_of
from bccheck.sources.cpp.definitions import Definitions, per_build
from bccheck.sources.cpp.lexer import source_of
from bccheck.sources.cpp.library_calls import CallFinder, Kind, LibraryCall
from bccheck.sources.cpp.look_ups import look_ups
from bccheck.sources.cpp.preprocessor import Unit
from bccheck.sources.cpp.strings import Strings
from bccheck.sources.markers import can_be_imported
from bccheck.sources.options import SourceOptions
from bccheck.sources.project import Project, SourceFile, Unparsable
from bccheck.sources.schema_text import computed_use, named_use

_Fact = TypeVar("_Fact")


def read_cpp(file: SourceFile, options: SourceOptions, project: Project) -> Reading:
    """Raises Unparsable."""
    try:
        return _read(Unit(file, project), options, project)
    except RecursionError:
        raise Unparsable("its macros or its includes nest too deeply") from None


def _read(unit: Unit, options: SourceOptions, project: Project) -> Reading:
    path = unit.file.path
    found: dict[Any, None] = {}
    calls: dict[Use, None] = {}
    receivers = {_name_of_file(path)}
    for build in builds_of(unit, options):
        finder, strings = CallFinder(build.tokens), Strings(build)
        definitions = Definitions(build, strings, _name_of_file(path))
        for call in finder.calls():
            found.update(dict.fromkeys(_facts_of(call, definitions, strings, build)))
        calls.update(dict.fromkeys(look_ups(build.tokens, strings, path)))
        receivers |= finder.helpers

    def of_kind(kind: type[_Fact]) -> tuple[_Fact, ...]:
        return tuple(fact for fact in found if isinstance(fact, kind))

    included = (_stem(token.text) for token in unit.tokens if token.kind == "include")
    return Reading(
        of_kind(Declaration),
        of_kind(Unknown),
        of_kind(Use),
        tuple(calls),
        handovers=of_kind(Handover),
        receivers=frozenset(receivers),
        exports=_exports(build, project),
        imports=frozenset(stem for stem in included if "test" in stem.lower()),
    )


def _exports(build: Build, project: Project) -> Exports:
    """The macros of a header that register something where they are used."""
    unit = build.unit
    if not can_be_imported(unit.file.path):
        return Exports()
    # A header may use a macro of another without including it.
    borrowed = project.exports_named_in(unit.file.path).helpers - unit.own_macros

    def registers(name: str) -> bool:
        bodies = " ".join(macro.body for macro in unit.macros.every_definition(name))
        return build.registers(name) or not borrowed.isdisjoint(re.findall(r"\w+", bodies))

    return Exports(frozenset(filter(registers, unit.own_macros)))


def _facts_of(
    call: LibraryCall, definitions: Definitions, strings: Strings, build: Build
) -> Iterator[Declaration | Unknown | Use | Handover]:
    path, handle, name = build.unit.file.path, call.handle, call.token.text
    location = Location(path, call.token.line)
    may_declare = handle is None or not handle.is_impl
    if handle and call.kind in (Kind.HANDOVER, Kind.INCLUDE):
        receiver = name if call.kind is Kind.HANDOVER else _name_of_file(name)
        condition = condition_of(call.token.branch)
        yield Handover(receiver, handle.namespace, handle.helper, location, condition, may_declare)
    elif handle and call.kind is Kind.METHOD and name == "impl" and call.arguments[0]:
        location = Location(path, call.arguments[0][0].line)
        for _, tokens in per_build(call.arguments[0], call.token.branch):
            use = named_use(
                strings.text_of(tokens, call.position), handle.namespace, Role.KERNEL, location
            )
            if use and not use.namespace:
                use = use._replace(placeholder_namespace=handle.helper)
            yield use or computed_use(location)
    elif not may_declare:
        return
    elif call.kind is Kind.UNCLOSED:
        # Any later part of the file may belong to it.
        source = source_of([token for token in build.tokens if token.line >= location.line])
        yield Unknown(location, "a bracket that opens here is never closed", "", path, source)
    elif call.kind is Kind.CLASS:
        yield definitions.of_class(call)
    elif name in ("def", "op"):
        yield from definitions.of_call(call)


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _name_of_file(path: str) -> str:
    """A file's name as an identifier, for a file that is included inside a library's block."""
    return "_" + re.sub(r"[^A-Za-z0-9]", "_", _stem(path))
