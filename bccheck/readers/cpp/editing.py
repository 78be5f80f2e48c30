"""Finds the lists of parameters that an edit of a C++ kernel must change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from bccheck.readers.cpp.brackets import items, texts
from bccheck.readers.cpp.lexer import code_of, lex
from bccheck.readers.editing import Source, Span

# A type, and then any qualifiers of the name. After some words, a name starts a call.
_ENDS_IN_A_TYPE = re.compile(
    r"(?:\b(?!(?:return|else|do|co_return|throw)\b)[A-Za-z_]\w*\s+"
    r"|(?:(?<!-)>|(?<!&)&)\s*)(?:\w+::)*\Z"
)
_LONGEST_TYPE = 200
_AFTER_PARAMETERS = re.compile(r"\s*([{;]|const\b|noexcept\b|->)")
_BRACKET = re.compile("[()]")
_code_of = lru_cache(maxsize=4096)(code_of)
_NAME_IN_A_COMMENT = re.compile(r" */\*[^\n]*?\*/")


class Declared(NamedTuple):
    parameters: list[Span]
    is_definition: bool
    is_static: bool


def declarations_of(
    source: Source, name: str, count: int, within: Span | None
) -> Iterator[Declared]:
    """Those with that name and so many parameters, or else the lambda `within`."""
    code = _code_of(source.text)
    word = re.escape(name)
    heads = re.compile(r"\]\s*\(" if within else rf"{word}(?<!\w{word})\s*\(")
    for head in heads.finditer(code, *(within or ())):
        after = _AFTER_PARAMETERS.match(code, _past_parameters(code, head.end() - 1))
        start = max(code.rfind(mark, 0, head.start()) for mark in ";{}") + 1
        before = code[start : head.start()]
        if not after or not (within or _ENDS_IN_A_TYPE.search(before[-_LONGEST_TYPE:])):
            continue
        parameters = list(_parameters(source.text, head.end(), after.start() - 1))
        if len(parameters) == count and count:
            yield Declared(parameters, after[1] != ";", "static" in re.findall(r"\w+", before))
        if within:
            return


def _past_parameters(code: str, opening: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(code, opening):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            return bracket.end()
    return len(code)


def _parameters(text: str, start: int, end: int) -> Iterator[Span]:
    """Only they are cut into tokens, since a fix may look into a thousand files."""
    inside = Source("", text[start:end])
    parameters = items(lex(inside.text))
    if parameters and "DispatchKeySet" in texts(parameters[0]):
        del parameters[0]
    for tokens in parameters if all(parameters) else ():
        first, last = (start + inside.offset(e.line, e.column) for e in (tokens[0], tokens[-1]))
        last += len(tokens[-1].text)
        comment = _NAME_IN_A_COMMENT.match(text, last)
        yield first, comment.end() if comment else last
