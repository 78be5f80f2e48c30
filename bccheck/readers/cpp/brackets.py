"""Brackets in C++ code, where `<` and `>` may be brackets too."""

from __future__ import annotations

from collections.abc import Sequence

from bccheck.readers.cpp.lexer import Token

_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def texts(tokens: Sequence[Token]) -> list[str]:
    return [token.text for token in tokens]


def text_at(tokens: Sequence[Token], index: int) -> str:
    return tokens[index].text if 0 <= index < len(tokens) else ""


def past(tokens: Sequence[Token], opening: int) -> int:
    """The index after the bracket that closes the one at `opening`.

    A `<` that nothing closes was an operator, and is passed over by itself. So is any other token
    that damaged code has in place of a bracket.
    """
    opener = tokens[opening].text
    index = opening + 1
    if opener not in _CLOSERS:
        return index
    depth = 1
    while index < len(tokens):
        text = tokens[index].text
        if opener == "<" and text in ("(", "[", "{"):
            index = past(tokens, index)
            continue
        if opener == "<" and text in (")", "]", "}", ";"):
            break
        if text == opener:
            depth += 1
        elif text == _CLOSERS[opener]:
            depth -= 1
        index += 1
        if depth == 0:
            return index
    return opening + 1 if opener == "<" else len(tokens)


def step(tokens: Sequence[Token], index: int) -> int:
    """The index of the next token at the same depth."""
    text = tokens[index].text
    is_template = text == "<" and index > 0 and tokens[index - 1].kind == "name"
    return past(tokens, index) if is_template or text in ("(", "[", "{") else index + 1


def inside(tokens: Sequence[Token], opening: int) -> list[Token]:
    return list(tokens[opening + 1 : past(tokens, opening) - 1])


def items(tokens: Sequence[Token], separator: str = ",") -> list[list[Token]]:
    """Cuts at each separator outside all brackets. Nothing after the last one is no item."""
    parts = []
    start = index = 0
    while index < len(tokens):
        if tokens[index].text == separator:
            parts.append(list(tokens[start:index]))
            start = index + 1
        index = step(tokens, index)
    return [*parts, list(tokens[start:])] if start < len(tokens) else parts


def find(tokens: Sequence[Token], *wanted: str, start: int = 0) -> int | None:
    """The index of the first of these that stands outside all brackets."""
    index = start
    while index < len(tokens):
        if tokens[index].text in wanted:
            return index
        index = step(tokens, index)
    return None


def qualified_name(
    tokens: Sequence[Token], start: int = 0
) -> tuple[list[str], list[list[Token]], int]:
    """Reads `a::b<T, U>`: its parts, its last template arguments, and the index after it."""
    parts: list[str] = []
    arguments: list[list[Token]] = []
    index = start + 1 if text_at(tokens, start) == "::" else start
    while index < len(tokens) and tokens[index].kind == "name":
        parts.append(tokens[index].text)
        arguments = []
        index += 1
        if text_at(tokens, index) == "<" and past(tokens, index) > index + 1:
            arguments = items(inside(tokens, index))
            index = past(tokens, index)
        if text_at(tokens, index) != "::" or text_at(tokens, index + 1) == "*":
            break
        index += 1
    return parts, arguments, index


def start_of_name(tokens: Sequence[Token], index: int) -> int:
    """Where `a::b::c` starts, given the index of its last part."""
    while text_at(tokens, index - 1) == "::":
        index -= 2
    return index
