"""Finds the lists of parameters that an edit of a C++ kernel must change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from bccheck.readers.cpp.brackets import inside, items, past, start_of_name, text_at, texts
from bccheck.readers.cpp.lexer import Token, lex
from bccheck.readers.editing import Source, Span

_BEFORE_A_CALL = ("return", "else", "do", "co_return", "throw")
_AFTER_PARAMETERS = ("{", ";", "const", "noexcept", "->")

_NAME_IN_A_COMMENT = re.compile(r" */\*[^\n]*?\*/")


class Declared(NamedTuple):
    parameters: list[Span]
    is_definition: bool
    is_static: bool


def declarations_of(
    source: Source, name: str, count: int, within: Span | None
) -> Iterator[Declared]:
    """Those with that name and so many parameters, or else the lambda `within`."""
    tokens = lex(source.text)

    def span(part: list[Token]) -> Span:
        first, last = part[0], part[-1]
        end = source.offset(last.line, last.column) + len(last.text)
        comment = _NAME_IN_A_COMMENT.match(source.text, end)
        return source.offset(first.line, first.column), comment.end() if comment else end

    for index, token in enumerate(tokens):
        if text_at(tokens, index + 1) != "(":
            continue
        if within:
            is_head = token.text == "]" and within[0] <= span([token])[0] < within[1]
        else:
            is_head = token.text == name and _follows_a_type(tokens, index)
        if not is_head or text_at(tokens, past(tokens, index + 1)) not in _AFTER_PARAMETERS:
            continue
        parameters = items(inside(tokens, index + 1))
        if parameters and "DispatchKeySet" in texts(parameters[0]):
            del parameters[0]
        if len(parameters) == count and all(parameters) and count:
            head = takewhile(lambda t: t.text not in (";", "{", "}"), reversed(tokens[:index]))
            is_definition = text_at(tokens, past(tokens, index + 1)) != ";"
            is_static = any(each.text == "static" for each in head)
            yield Declared(list(map(span, parameters)), is_definition, is_static)
        if within:
            return


def _follows_a_type(tokens: list[Token], index: int) -> bool:
    before = start_of_name(tokens, index) - 1
    if before < 0 or tokens[before].text in _BEFORE_A_CALL:
        return False
    return tokens[before].kind == "name" or tokens[before].text in (">", "&")
