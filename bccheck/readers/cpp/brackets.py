"""Finds the brackets in C++ code, where `<` and `>` may be brackets too."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from bccheck.readers.cpp.lexer import Token

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LONGEST_STATEMENT = 20_000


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
    if opener == "<":
        return _past_angle(tokens, opening)
    if opener not in _CLOSERS:
        return opening + 1
    depth, closer = 1, _CLOSERS[opener]
    for index in range(opening + 1, len(tokens)):
        text = tokens[index].text
        if text == opener:
            depth += 1
        elif text == closer:
            depth -= 1
            if depth == 0:
                return index + 1
    return len(tokens)


def _past_angle(tokens: Sequence[Token], opening: int) -> int:
    depth, index = 1, opening + 1
    while depth and index < len(tokens) and tokens[index].text not in (")", "]", "}", ";"):
        text = tokens[index].text
        depth += (text == "<") - (text == ">")
        index = past(tokens, index) if text in _CLOSERS else index + 1
    return opening + 1 if depth else index


def step(tokens: Sequence[Token], index: int) -> int:
    """The index of the next token at the same depth."""
    text = tokens[index].text
    is_template = text == "<" and index > 0 and tokens[index - 1].kind == "name"
    return past(tokens, index) if is_template or text in ("(", "[", "{") else index + 1


def inside(tokens: Sequence[Token], opening: int) -> list[Token]:
    return list(tokens[opening + 1 : past(tokens, opening) - 1])


def split_at(tokens: Sequence[Token], separator: str, templates: bool = False) -> list[list[Token]]:
    """Cuts at each separator outside all brackets. Without `templates`, a `<` only compares."""
    parts = []
    start = index = 0
    while index < len(tokens):
        if tokens[index].text == separator:
            parts.append(list(tokens[start:index]))
            start = index + 1
        index = step(tokens, index) if templates or tokens[index].text != "<" else index + 1
    return [*parts, list(tokens[start:])]


def items(tokens: Sequence[Token], separator: str = ",") -> list[list[Token]]:
    """The items of a list of types or parameters. Nothing after the last separator is no item."""
    parts = split_at(tokens, separator, templates=True)
    return parts if parts[-1] else parts[:-1]


def arguments_at(tokens: Sequence[Token], opening: int) -> list[list[Token]]:
    """The items in a constructor's `(...)` or `{...}`, and none if neither opens here."""
    return items(inside(tokens, opening)) if text_at(tokens, opening) in ("(", "{") else []


def is_bracketed(tokens: Sequence[Token]) -> bool:
    """Whether the first token is a `(` that the last one closes."""
    return text_at(tokens, 0) == "(" and tokens[-1].text == ")" and past(tokens, 0) == len(tokens)


def statement_at(tokens: Sequence[Token], start: int) -> list[Token]:
    """The tokens up to the next `;`, or none if a bracket closes first, as after a parameter."""
    end = find(tokens, ";", ")", "}", start=start, stop=start + _LONGEST_STATEMENT)
    return list(tokens[start:end]) if end is not None and tokens[end].text == ";" else []


def end_of_statement(tokens: Sequence[Token], start: int) -> int:
    """The index after a statement, with the body of a loop and the `else` of an `if`."""
    word = text_at(tokens, start)
    opening = start + 2 if text_at(tokens, start + 1) == "constexpr" else start + 1
    if word in ("if", "for", "while", "switch") and text_at(tokens, opening) == "(":
        end = end_of_statement(tokens, past(tokens, opening))
        has_else = word == "if" and text_at(tokens, end) == "else"
        return end_of_statement(tokens, end + 1) if has_else else end
    if word == "{":
        return past(tokens, start)
    return (find(tokens, ";", "}", start=start) or start) + 1


def find(
    tokens: Sequence[Token], *wanted: str, start: int = 0, stop: int = sys.maxsize
) -> int | None:
    """The index of the first of these that stands outside all brackets."""
    index, stop = start, min(stop, len(tokens))
    while index < stop:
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


def split_arguments(tokens: list[Token], opening: int) -> tuple[list[list[Token]], int] | None:
    """The arguments after the `(` at `opening`, and the index past their `)`, if it comes."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    outer = set(tokens[opening].branch)
    for index in range(opening + 1, len(tokens)):
        token = tokens[index]
        if token.text == ")" and depth == 0:
            if outer >= set(token.branch):
                return arguments, index + 1
            return _closed_in_each_arm(tokens, index, arguments)
        if token.text == "," and depth == 0:
            arguments.append([])
            continue
        if token.text == "(":
            depth += 1
        elif token.text == ")":
            depth -= 1
        arguments[-1].append(token)
    return None


def _closed_in_each_arm(
    tokens: list[Token], closing: int, arguments: list[list[Token]]
) -> tuple[list[list[Token]], int]:
    """`f("a" #if X "b"); #else "c"); #endif`: the later arms go on with the same argument."""
    arm = tokens[closing].branch[-1]
    end = closing + 1
    later = []
    while end < len(tokens) and any(other.group == arm.group for other in tokens[end].branch):
        if arm not in tokens[end].branch:
            later.append(tokens[end])
        end += 1
    if len(arguments) == 1 and all(t.kind == "string" or t.text in ");" for t in later):
        return [arguments[0] + [token for token in later if token.kind == "string"]], end
    return arguments, closing + 1
