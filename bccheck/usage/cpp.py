"""Kernels that C++ registers, and operators that it calls through their C++ signatures."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from bccheck.errors import BccheckError
from bccheck.location import Location
from bccheck.sources.cpp.lexer import Token, lex, split_arguments
from bccheck.sources.cpp.library_calls import CallFinder
from bccheck.sources.cpp.macros import TooMuchExpansion
from bccheck.sources.cpp.preprocessor import preprocess
from bccheck.sources.schema_text import ReadNeighbour
from bccheck.usage.use import Role, Use, computed_use, named_use

MARKER = r"TORCH_LIBRARY|Library\s*&|findSchema|_ops::|call_dispatcher|ATEN_(?:OP|FN)"
_LOOK_UPS = (
    "findSchemaOrThrow",
    "findSchema",
    "aoti_torch_call_dispatcher",
    "torch_call_dispatcher",
)
_ATEN_MACROS = ("ATEN_OP", "ATEN_OP2", "ATEN_FN", "ATEN_FN2")


def uses_in_cpp(
    text: str, path: str, macros: Mapping[str, str], read: ReadNeighbour
) -> Iterator[Use]:
    try:
        for tokens in preprocess(text, path, macros, read):
            yield from _registered(tokens, path)
    except (TooMuchExpansion, RecursionError) as error:
        raise BccheckError(f"{path}: {error}") from None
    yield from _referenced(list(lex(text)), path)


def _registered(tokens: list[Token], path: str) -> Iterator[Use]:
    finder = CallFinder(tokens)
    for call in finder.calls():
        if call.handle and call.method == "impl" and call.argument:
            name, is_whole = finder.string_of(call.argument)
            location = Location(path, call.argument[0].line)
            use = is_whole and named_use(name, call.handle.namespace, Role.KERNEL, location)
            yield use or computed_use(location)


def _referenced(tokens: list[Token], path: str) -> Iterator[Use]:
    finder = CallFinder(tokens)
    for index, token in enumerate(tokens[:-2]):
        location = Location(path, token.line)
        if token.text == "_ops" and tokens[index + 1].text == "::":
            yield Use("aten", tokens[index + 2].text, None, Role.KERNEL, location, is_mangled=True)
        elif token.text in _LOOK_UPS + _ATEN_MACROS and tokens[index + 1].text == "(":
            arguments, _ = split_arguments(tokens[index + 1 : index + 200], 0) or ([], 0)
            if token.text in _ATEN_MACROS:
                parts = ["".join(part.text for part in argument) for argument in arguments]
            else:
                unbraced = ([t for t in argument if t.text not in "{}"] for argument in arguments)
                parts = [finder.string_of(argument)[0] for argument in unbraced]
            if use := named_use(".".join(parts[:2]), "aten", Role.KERNEL, location):
                yield use
