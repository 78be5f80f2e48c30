"""Finds what is registered with `RegisterOperators` or with TorchScript's `Operator`."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.readers.cpp.brackets import (
    inside,
    items,
    past,
    qualified_name,
    start_of_name,
    text_at,
    texts,
)
from bccheck.readers.cpp.lexer import Token
from bccheck.readers.cpp.library_calls import Kind, LibraryCall

_OPERATORS = ("Operator", "OperatorGeneratorArgs", "OperatorGenerator")
_KERNELS = ("kernel", "catchAllKernel")


def registry_calls(tokens: list[Token]) -> Iterator[LibraryCall]:
    variables, types = set(), {"RegisterOperators"}
    for index, token in enumerate(tokens):
        if token.text in types and text_at(tokens, index + 1) != "::":
            if alias := _alias_at(tokens, index):
                types.add(alias)
                continue
            opening = index + 1
            while text_at(tokens, opening) in ("&", "&&", "*"):
                opening += 1
            if text_at(tokens, opening).isidentifier():
                variables.add(tokens[opening].text)
                opening += 1
            variables.add(_assigned_to(tokens, index))
            if text_at(tokens, opening) in ("(", "{"):
                arguments = items(inside(tokens, opening))
                # With one argument it is TorchScript's, which takes a list of `Operator`s.
                if len(arguments) > 1 and not set(_OPERATORS) & set(texts(arguments[0])):
                    yield _registration(tokens, index, arguments)
                yield from _chain(tokens, past(tokens, opening))
        elif token.text in variables and token.kind == "name":
            is_moved = text_at(tokens, index + 1) == ")"  # `std::move(registry).op(...)`
            yield from _chain(tokens, index + 2 if is_moved else index + 1)
        elif token.text in _OPERATORS and text_at(tokens, index - 1) not in (".", "->", "~"):
            opening = index + 2 if text_at(tokens, index + 1).isidentifier() else index + 1
            if text_at(tokens, opening) in ("(", "{"):
                arguments = items(inside(tokens, opening))
                if len(arguments) > 1:
                    yield LibraryCall(Kind.TORCHSCRIPT, None, token, index, arguments)


def _alias_at(tokens: list[Token], index: int) -> str:
    """The new name that a `using` or a `typedef` gives to the type at `index`."""
    start = start_of_name(tokens, index)
    if text_at(tokens, start - 1) == "typedef":
        return text_at(tokens, index + 1)
    return _assigned_to(tokens, index) if text_at(tokens, start - 3) == "using" else ""


def _assigned_to(tokens: list[Token], index: int) -> str:
    index = start_of_name(tokens, index)
    return text_at(tokens, index - 2) if text_at(tokens, index - 1) == "=" else ""


def _chain(tokens: list[Token], index: int) -> Iterator[LibraryCall]:
    while [text_at(tokens, index + n) for n in range(3)] in ([".", "op", "("], ["->", "op", "("]):
        if arguments := items(inside(tokens, index + 2)):
            yield _registration(tokens, index + 1, arguments)
        index = past(tokens, index + 2)


def _registration(tokens: list[Token], index: int, arguments: list[list[Token]]) -> LibraryCall:
    """Gives the schema and the function as the first two arguments, wherever they were written."""
    schema, function = arguments[0], arguments[1] if len(arguments) > 1 else []
    for options in arguments:
        for start in (i for i, token in enumerate(options) if token.text == "."):
            parts, types, opening = qualified_name(options, start + 1)
            if text_at(options, opening) != "(" or "options" not in texts(options[:start]):
                continue
            given = items(inside(options, opening))
            if parts == ["schema"] and given:
                schema = given[0]
            elif parts and parts[0] in _KERNELS and (types or given):
                # `kernel<decltype(f), &f>(key)`, `kernel<Functor>(key)` or `kernel(key, &f)`.
                function = types[-1] if types else given[-1]
    return LibraryCall(Kind.REGISTRY, None, tokens[index], index, [schema, function])
