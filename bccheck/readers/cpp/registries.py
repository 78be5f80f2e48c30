"""Finds what C++ registers without a library, and the operators that it looks up."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.model.facts import Role, Use
from bccheck.readers.cpp.brackets import (
    arguments_at,
    find,
    inside,
    items,
    past,
    qualified_name,
    split_arguments,
    start_of_name,
    text_at,
    texts,
)
from bccheck.readers.cpp.kernels import typed_call
from bccheck.readers.cpp.lexer import Token, span_of
from bccheck.readers.cpp.library_calls import Kind, LibraryCall
from bccheck.readers.cpp.signatures import Signatures
from bccheck.readers.cpp.strings import Strings
from bccheck.readers.schema_text import computed_use, named_use

_OPERATORS = ("Operator", "OperatorGeneratorArgs", "OperatorGenerator")
_KERNELS = ("kernel", "catchAllKernel")
_FINDERS = ("findSchemaOrThrow", "findSchema")
_STACK_CALLS = ("aoti_torch_call_dispatcher", "torch_call_dispatcher")
_ATEN_MACROS = ("ATEN_OP", "ATEN_OP2", "ATEN_FN", "ATEN_FN2")
_LOOK_UPS = frozenset({"_ops", *_FINDERS, *_STACK_CALLS, *_ATEN_MACROS})
_LONGEST_CALL = 200
_LONGEST_CHAIN = 12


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
            if len(arguments := arguments_at(tokens, opening)) > 1:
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
    while texts(tokens[index : index + 3]) in ([".", "op", "("], ["->", "op", "("]):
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


def look_ups(strings: Strings, signatures: Signatures) -> Iterator[Use]:
    tokens, path = signatures.build.tokens, signatures.build.path
    for index, token in enumerate(tokens[:-2]):
        if token.text not in _LOOK_UPS:
            continue
        location = span_of([token], path)
        if token.text == "_ops" and tokens[index + 1].text == "::":
            mangled = Use("aten", tokens[index + 2].text, None, Role.KERNEL, location)
            yield mangled._replace(is_mangled=True, kind="lookup")
        if token.text == "_ops" or tokens[index + 1].text != "(":
            continue
        arguments, _ = split_arguments(tokens[index + 1 : index + _LONGEST_CALL], 0) or ([], 0)
        if token.text in _ATEN_MACROS:
            parts = ["".join(texts(argument)) for argument in arguments]
        else:
            unbraced = ([t for t in each if t.text not in ("{", "}")] for each in arguments[:2])
            parts = [strings.text_of(argument, index) for argument in unbraced]
        before = text_at(tokens, index - 1)
        is_prototype = before.isidentifier() and before != "return"
        if use := named_use(".".join(parts), "aten", Role.KERNEL, location):
            end = past(tokens, index + 1)
            typed = find(tokens, "typed", ";", start=end, stop=end + _LONGEST_CHAIN)
            if typed and text_at(tokens, typed + 1) == "<":
                yield typed_call(use, inside(tokens, typed + 1), signatures, index)
            elif token.text in _STACK_CALLS:
                yield use._replace(kind="call", reason="it passes its arguments on a stack")
            else:
                yield use._replace(kind="lookup")
        elif not is_prototype:
            yield computed_use(location, "lookup")
