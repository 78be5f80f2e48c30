"""Cuts C++ into the tokens that matter here. It accepts any text, templates included."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from bccheck.model.conditions import Condition
from bccheck.model.location import Location

_COMMENT = r"//[^\n]*(?:(?<=\\)\n[^\n]*)*|/\*[^*]*(?:\*(?!/)[^*]*)*(?:\*/)?"
_STRING = r'"[^"\\\n]*(?:\\(?s:.)[^"\\\n]*)*"?'
_RAW_STRING = r'"(?<=R")(?<![^\WuUL8]R")(?P<fence>[^\s()\\"]{0,16})\((?s:.*?)(?:\)(?P=fence)"|\Z)'
_DIRECTIVE = rf"""\#(?:[^\n"/\\]+|{_STRING}|{_COMMENT}|\\(?s:.)|/)*"""
BEFORE_A_DIRECTIVE = r"[ \t]*(?:/\*[^*\n]*\*/[ \t]*)*"
_CHARACTER = r"'(?:[^'\\\n]|\\.){1,10}'"
_TOKEN = re.compile(
    rf"""(?P<directive>(?<![^\n]){BEFORE_A_DIRECTIVE}{_DIRECTIVE})
    |[^\S\n]*(?:(?P<skip>\n|{_COMMENT}|\\\n)
    |(?P<string>(?:u8|[uUL]|)(?:R{_RAW_STRING}|{_STRING}))
    |(?P<name>[A-Za-z_]\w*)
    |(?P<other>\d(?:'?[\w.])*|{_CHARACTER}|::|->|\#\#|\.\.\.|&&|\|\||[=!<>+]=|\S))""",
    re.VERBOSE,
)
# The tokens in which a `#` can hide. Each starts with a plain character, which is quick to find.
_ONLY_DIRECTIVES = re.compile(
    rf"{_DIRECTIVE}|{_COMMENT}|{_RAW_STRING}|{_STRING}|'(?<=\d')(?<!u8')|{_CHARACTER}"
)
_LINE_START = re.compile(BEFORE_A_DIRECTIVE)
_ESCAPE = re.compile(r"(?s)\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|.)")
_ESCAPES = dict(zip("abfnrtv\n", [*"\a\b\f\n\r\t\v", ""], strict=True))


class Arm(NamedTuple):
    """One arm of an `#if`."""

    group: int
    """The same for all arms of one `#if`."""
    number: int
    label: str
    """The directives up to this arm's, as they are written."""
    condition: Condition


class Token(NamedTuple):
    kind: str
    text: str
    line: int
    branch: tuple[Arm, ...] = ()
    needs: Condition = True
    """For a token out of a macro that has several definitions, the builds that have this one."""
    column: int = 0
    """Counted from 1. It is 0 for a token that does not stand on its line, as a macro's do not."""


# A file has many thousands of tokens, which tuple's own constructor makes in half the time.
_new_token = partial(tuple.__new__, Token)


def lex(text: str) -> list[Token]:
    tokens = []
    line, line_start = 1, 0
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        written, start = match[kind], match.start(kind)
        if kind != "skip":
            tokens.append(_new_token((kind, written, line, (), True, start - line_start + 1)))
        if "\n" in written:
            line += written.count("\n")
            line_start = start + written.rfind("\n") + 1
    return tokens


def under(branch: tuple[Arm, ...], tokens: Iterable[Token]) -> Iterable[Token]:
    """The tokens, as standing in these arms of `#if`."""
    if not branch:
        return tokens
    return (
        _new_token((kind, text, line, branch, True, column))
        for kind, text, line, _, _, column in tokens
    )


def span_of(tokens: Sequence[Token], path: str) -> Location:
    """From the first token to the last. Those that a macro wrote have only the line of its use."""
    first, last = tokens[0], tokens[-1]
    location = Location(path, first.line)
    if (
        not last.column
        or (last.line, last.column) < (first.line, first.column)
        or "\n" in last.text
    ):
        return location
    return location.spanning(first.column, last.line, last.column + len(last.text))


def unclosed_comment(text: str) -> int | None:
    """The line of a `/*` that runs on to the end of the text."""
    if text.rfind("/*") > text.rfind("*/"):
        for match in _ONLY_DIRECTIVES.finditer(text):
            if match[0].startswith("/*") and not match[0].endswith("*/"):
                return text.count("\n", 0, match.start()) + 1
    return None


def code_of(text: str) -> str:
    """The text with blanks in place of its directives, comments and literals."""
    return _ONLY_DIRECTIVES.sub(lambda match: " " * len(match[0]), text)


def lex_directives(text: str) -> Iterator[Token]:
    """The directives that `lex` finds, several times as fast."""
    line, counted_to = 1, 0
    for match in _ONLY_DIRECTIVES.finditer(text):
        if match[0][0] != "#":
            continue
        start = text.rfind("\n", 0, match.start()) + 1
        if _LINE_START.fullmatch(text, start, match.start()):
            line += text.count("\n", counted_to, start)
            counted_to = start
            yield _new_token(("directive", text[start : match.end()], line, (), True, 0))


def source_of(tokens: list[Token]) -> str:
    """The tokens as one line, which is the same however they were laid out."""
    text = ""
    for token in tokens:
        needs_space = text[-1:] == "," or (text[-1:].isalnum() and token.kind == "name")
        text += f" {token.text}" if needs_space else token.text
    return " ".join(text.replace('""', "").split())


@lru_cache(maxsize=8192)
def lex_fragment(text: str) -> list[Token]:
    """Text from inside a directive, where a `#` starts no directive of its own."""
    return [token._replace(column=0) for token in lex(";" + text.replace("\\\n", " "))[1:]]


def split_literal(literal: str) -> tuple[str, str]:
    """What opens a string literal, such as `u8"` or `R"x(`, and its inside as it is written."""
    prefix, _, inside = literal.partition('"')
    if not prefix.endswith("R"):
        return f'{prefix}"', inside.removesuffix('"')
    fence, _, inside = inside.partition("(")
    return f'{prefix}"{fence}(', inside.removesuffix(f'){fence}"')


def string_value(literals: Iterable[Token]) -> str:
    """The text of string literals that stand side by side."""
    text = ""
    for literal in literals:
        opening, inside = split_literal(literal.text)
        text += inside if opening.endswith("(") else _ESCAPE.sub(_unescaped, inside)
    return text


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)
