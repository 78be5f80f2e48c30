"""Turns a registration into a declaration or a kernel, or into an unknown that says why not."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bccheck.model.conditions import all_of, describe
from bccheck.model.facts import (
    TORCHSCRIPT_TAG,
    ClassName,
    Declaration,
    Site,
    Unknown,
    names_starting,
)
from bccheck.model.location import Location, Piece
from bccheck.readers.cpp.brackets import inside, qualified_name, statement_at, text_at
from bccheck.readers.cpp.classes import ComputedName, CustomClass
from bccheck.readers.cpp.conditionals import condition_of, per_build
from bccheck.readers.cpp.lexer import Arm, Token, source_of, split_literal
from bccheck.readers.cpp.library_calls import Kind, LibraryCall
from bccheck.readers.cpp.signatures import Signatures, Unresolved, operator_signature
from bccheck.readers.cpp.strings import Strings
from bccheck.readers.holes import as_partial, has_holes, known_start, shown
from bccheck.readers.schema_text import declare, looks_like_schema, name_in, tags_in
from bccheck.schema.names import OperatorName

_SYMBOL_NAMESPACES = ("prim", "aten", "onnx", "cuda", "prims", "attr")
_ANALYSIS = re.compile(r"aliasAnalysis\w*\(|AliasAnalysisKind::")
# In a file with one of these, a `def` on something unknown is most likely a Python binding.
_PYBIND_WORDS = ("PYBIND11_MODULE", "pybind11", "py", "nanobind", "nb", "module_", "python")


class Definitions:
    def __init__(self, signatures: Signatures, strings: Strings, name_of_file: str) -> None:
        self._signatures = signatures
        self._strings = strings
        self._name_of_file = name_of_file
        self._build = signatures.build
        self._path = self._build.path
        self._methods_read: set[int] = set()
        """The identities of the `def` tokens that belong to a custom class."""
        words = {token.text for token in self._build.tokens}
        self._has_only_torch_defs = words.isdisjoint(_PYBIND_WORDS) and not words.isdisjoint(
            ("Library", "StableLibrary", "class_", "TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT")
        )

    def of_class(self, call: LibraryCall) -> Iterator[Declaration | Unknown | ClassName]:
        try:
            found = CustomClass(call, self._signatures, self._strings)
        except ComputedName as error:
            statement = statement_at(self._build.tokens, call.position)
            yield self._unknown(call.token.line, str(error), source_of(statement))
            return
        except Unresolved:
            return
        yield ClassName(found.cpp_name, found.owner)
        helper = call.handle.helper if call.handle else ""
        for method in found.methods():
            self._methods_read.add(id(method.token))
            partial = as_partial(method.schema)
            if partial is None:
                reason = method.problem or "its schema is computed"
                unknown = self._unknown(method.token.line, reason, source_of(method.source))
                op = str(OperatorName("", method.name, "", found.owner))
                yield unknown._replace(op=op, owner=found.owner) if method.name else unknown
                continue
            yield Declaration(
                partial[0],
                self._path,
                method.token.line,
                self._site(call, method.token.branch, [method.token]),
                placeholder_namespace=helper,
                unknown_parts=partial[1],
                static_of=found.owner if method.is_static else "",
            )

    def of_call(self, call: LibraryCall) -> Iterator[Declaration | Unknown]:
        for branch, tokens in per_build(call.arguments[0], call.token.branch):
            for text in self._strings.each_text_of(tokens, call.position):
                if call.kind is Kind.TORCHSCRIPT:
                    yield from self._of_torchscript(call, text, branch, tokens)
                elif call.handle or call.kind is Kind.REGISTRY or ("(" in text and "->" in text):
                    yield self._definition(call, text, branch, tokens)
                elif self._has_only_torch_defs and id(call.token) not in self._methods_read:
                    source = ", ".join(map(source_of, call.arguments))
                    reason = "the library or class that it is defined on is not found"
                    yield self._unknown(call.token.line, reason, source)

    def _unknown(self, line: int, reason: str, source: str) -> Unknown:
        return Unknown(Location(self._path, line), reason, "", self._path, source)

    def _of_torchscript(
        self, call: LibraryCall, text: str, branch: tuple[Arm, ...], tokens: list[Token]
    ) -> Iterator[Declaration | Unknown]:
        """Reads `Operator(...)`. It is PyTorch's only with a schema or an alias analysis."""
        has_analysis = len(call.arguments) > 2 and _ANALYSIS.search(source_of(call.arguments[-1]))
        if has_analysis and (symbol := self._symbol(tokens, call.position)):
            text = f"{symbol}(...) -> ..."
        if has_analysis or (looks_like_schema(text) and "::" in text):
            yield self._definition(call, text, branch, tokens)

    def _symbol(self, tokens: list[Token], position: int) -> str:
        """The name in `prim::tolist` or `Symbol::fromQualString("acme::fuse")`."""
        parts, _, end = qualified_name(tokens)
        if end == len(tokens) and len(parts) > 1 and parts[-2] in _SYMBOL_NAMESPACES:
            return "::".join(parts[-2:])
        if parts[-2:-1] != ["Symbol"] or text_at(tokens, end) != "(":
            return ""
        name = self._strings.text_of(inside(tokens, end), position)
        return name if parts[-1] == "fromQualString" else f"{parts[-1]}::{name}"

    def _definition(
        self, call: LibraryCall, text: str, branch: tuple[Arm, ...], tokens: list[Token]
    ) -> Declaration | Unknown:
        namespace = call.handle.namespace if call.handle else ""
        literals = [token for token in tokens if token.kind == "string"]
        first = min((token.line for token in literals), default=call.token.line)
        location = Location(self._path, first)

        def unknown(reason: str, source: str) -> Unknown:
            start = known_start(text)
            name = name_in(start, namespace) if "(" in start or start == text else ""
            could_be = names_starting(namespace, re.split(r"[^\w:.\s]", start)[0])
            return Unknown(location, reason, name, self._path, source, could_be=could_be)

        if "{{" in text or "{%" in text or any(token.text == "%" for token in tokens):
            return unknown("its schema is a template", shown(text))
        unset = re.search(r"[=\[] ?([A-Z][A-Z\d_]*) ?[,)\]]", text)
        if unset and unset[0] not in self._build.unit.file.text:
            remedy = "set it with --define or in the config"
            return unknown(f"its schema holds the macro `{unset[1]}`; {remedy}", shown(text))
        if text and "(" not in text and not has_holes(text):
            function = call.arguments[1] if len(call.arguments) > 1 else []
            try:
                text += operator_signature(self._signatures.of_registered(function, call.position))
            except Unresolved as error:
                source = f"{text}, {source_of(function)}"
                return unknown(f"its schema is inferred, and {error}", source)
        partial = as_partial(text) if text else None
        if partial is None:
            return unknown("its schema is computed", shown(text))
        pieces = tuple(_piece_of(each, first) for each in literals if each.column)
        placeholder = call.handle.helper if call.handle else self._name_of_file
        site = self._site(call, branch, tokens)
        found = declare(partial[0], namespace, location, site, pieces, placeholder)
        return found._replace(unknown_parts=partial[1], tags=_tags_of(call))

    def _site(self, call: LibraryCall, branch: tuple[Arm, ...], tokens: list[Token]) -> Site:
        # A macro that each build defines otherwise, or an `if`, narrows the builds as `#if` does.
        needs = all_of([call.needs, call.token.needs, *(token.needs for token in tokens)])
        labels = [arm.label for arm in branch]
        if needs is not True:
            labels.append(describe(needs))
        condition = self._build.unit.unless_configured(all_of([condition_of(branch), needs]))
        return Site(self._path, ", ".join(labels), condition)


def _tags_of(call: LibraryCall) -> frozenset[str]:
    if call.kind is Kind.TORCHSCRIPT:
        return frozenset({TORCHSCRIPT_TAG})
    return tags_in(" ".join(map(source_of, call.arguments[1:])))


def _piece_of(literal: Token, first_line: int) -> Piece:
    opening, text = split_literal(literal.text)
    return Piece(literal.line - first_line, literal.column + len(opening), text)
