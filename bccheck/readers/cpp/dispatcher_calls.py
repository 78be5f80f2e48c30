"""Operators that C++ calls through their C++ signatures, and so depends on as a kernel does."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.readers.cpp.lexer import Token, split_arguments
from bccheck.readers.cpp.strings import Strings
from bccheck.readers.schema_text import computed_use, named_use

_METHODS = ("findSchemaOrThrow", "findSchema")
_FUNCTIONS = ("aoti_torch_call_dispatcher", "torch_call_dispatcher")
_ATEN_MACROS = ("ATEN_OP", "ATEN_OP2", "ATEN_FN", "ATEN_FN2")
_WORDS = frozenset({"_ops", *_METHODS, *_FUNCTIONS, *_ATEN_MACROS})
_LONGEST_CALL = 200


def look_ups(tokens: list[Token], strings: Strings, path: str) -> Iterator[Use]:
    for index, token in enumerate(tokens[:-2]):
        if token.text not in _WORDS:
            continue
        location = Location(path, token.line)
        if token.text == "_ops" and tokens[index + 1].text == "::":
            yield Use("aten", tokens[index + 2].text, None, Role.KERNEL, location, is_mangled=True)
        if token.text == "_ops" or tokens[index + 1].text != "(":
            continue
        arguments, _ = split_arguments(tokens[index + 1 : index + _LONGEST_CALL], 0) or ([], 0)
        if token.text in _ATEN_MACROS:
            parts = ["".join(part.text for part in argument) for argument in arguments]
        else:
            unbraced = ([t for t in each if t.text not in ("{", "}")] for each in arguments[:2])
            parts = [strings.text_of(argument, index) for argument in unbraced]
        is_prototype = (
            index > 0 and tokens[index - 1].kind == "name" and tokens[index - 1].text != "return"
        )
        if use := named_use(".".join(parts), "aten", Role.KERNEL, location):
            yield use
        elif not is_prototype:
            yield computed_use(location)
