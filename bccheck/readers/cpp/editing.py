"""Finds where a C++ function is declared and defined, by pattern.

A fix may look into a thousand files, so only those that the pattern matches are cut into tokens.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from bccheck.readers.cpp.brackets import items, texts
from bccheck.readers.cpp.lexer import Token, code_of, lex
from bccheck.readers.cpp.preprocessor import Header
from bccheck.readers.cpp.prototypes import Prototypes, Scope, Surroundings
from bccheck.readers.editing import Source, Span
from bccheck.readers.project import SourceFile

_TEMPLATE_ARGUMENTS = r"(?:<[^;{}()]{0,200}?>)?"
# A type, and then any qualifiers of the name. After some words, a name starts a call.
_ENDS_IN_A_TYPE = re.compile(
    r"(?:\b(?!(?:return|else|do|co_return|throw)\b)[A-Za-z_]\w*\s+|(?:(?<!-)>|(?<!&)&)\s*)"
    rf"((?:\w+{_TEMPLATE_ARGUMENTS}::)*)\Z"
)
_LONGEST_TYPE = 200
_AFTER_PARAMETERS = re.compile(r"\s*(?=[{;]|const\b|noexcept\b|try\b|->)[^{;]*([{;])")
_NAME_IN_A_COMMENT = re.compile(r" */\*[^\n]*?\*/")
_code_of = lru_cache(maxsize=4096)(code_of)


class Declared(NamedTuple):
    parameters: list[Span]
    is_definition: bool
    is_private: bool
    """Whether no other file can call it."""
    is_plain: bool
    """Whether its parameters are the same in every build."""
    words: set[str]
    """Those of its parameters and its body."""


def declarations_of(source: Source, name: str, scope: Scope | None) -> Iterator[Declared]:
    """Those of the function in `scope`, or with None in any."""
    code, word = _code_of(source.text), re.escape(name)
    for head in re.finditer(rf"{word}(?<!\w{word}){_TEMPLATE_ARGUMENTS}\s*\(", code):
        statement = max(code.rfind(mark, 0, head.start()) for mark in ";{}") + 1
        before = code[statement : head.start()]
        typed = _ENDS_IN_A_TYPE.search(before[-_LONGEST_TYPE:])
        if not typed or "__global__" in before:
            continue
        around = _surroundings_at(source, head.start())
        qualifiers = re.findall(r"(\w+)::", re.sub("<.*?>", "", typed[1]))
        is_private = "static" in re.findall(r"\w+", before) or around.is_private
        found = _declared(source, head.end(), is_private)
        if found and _may_be_in(scope, around.scope, qualifiers):
            # In a body, `Timer scan(a, b);` makes a variable, but `int scan(int a);` does not.
            is_variable = around.is_body and not found.is_definition
            if not is_variable or all(" " in code[a:b] for a, b in found.parameters):
                yield found


def lambda_in(source: Source, span: Span) -> Iterator[Declared]:
    for head in re.compile(r"\]\s*\(").finditer(_code_of(source.text), *span):
        if found := _declared(source, head.end(), is_private=False):
            yield found
            return


def _surroundings_at(source: Source, offset: int) -> Surroundings:
    tokens, prototypes = _outline(source.text)
    index = bisect_left(tokens, offset, key=lambda token: source.offset(token.line, token.column))
    return prototypes.surroundings_at(index)


@lru_cache(maxsize=16)
def _outline(text: str) -> tuple[list[Token], Prototypes]:
    tokens = Header(SourceFile("", text), dead=()).tokens()
    return tokens, Prototypes(tokens)


def _may_be_in(scope: Scope | None, around: Scope, qualifiers: list[str]) -> bool:
    own = (*around, *qualifiers)
    if scope is None or own == scope or any(each.isupper() and len(each) > 2 for each in own):
        return True  # A name in capitals may be a macro.
    # After `using namespace`, a definition needs only the last of its qualifiers.
    return bool(qualifiers) and scope[-len(qualifiers) :] == tuple(qualifiers)


def _declared(source: Source, start: int, is_private: bool) -> Declared | None:
    """`start` is just after the `(` of its parameters."""
    text, code = source.text, _code_of(source.text)
    end = _closing(code, start, "()")
    after = _AFTER_PARAMETERS.match(code, end + 1)
    if after is None:
        return None
    inside = Source("", text[start:end])
    tokens = lex(inside.text)
    parameters = items(tokens)
    if parameters and "DispatchKeySet" in texts(parameters[0]):
        del parameters[0]
    spans = []
    for each in filter(None, parameters):
        first, last = (start + inside.offset(e.line, e.column) for e in (each[0], each[-1]))
        last += len(each[-1].text)
        comment = _NAME_IN_A_COMMENT.match(text, last)
        spans.append((first, comment.end() if comment else last))
    is_definition = after[1] == "{"
    whole = code[start : _closing(code, after.end(), "{}") if is_definition else end]
    is_plain = all(token.kind != "directive" for token in tokens)
    words = set(re.findall(r"(?<![\w.:>])\w+(?![\w(])", whole))
    return Declared(spans, is_definition, is_private, is_plain, words)


def _closing(code: str, start: int, pair: str) -> int:
    """The offset of the bracket that closes the one just before `start`."""
    depth = 1
    for bracket in re.compile(f"[{pair}]").finditer(code, start):
        depth += 1 if bracket[0] == pair[0] else -1
        if depth == 0:
            return bracket.start()
    return len(code)
