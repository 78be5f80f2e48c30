"""Works out the text of a C++ expression, with a hole for each part that cannot be known."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import dropwhile, groupby
from typing import NamedTuple

from bccheck.common import limits
from bccheck.readers.cpp.brackets import (
    end_of_statement,
    find,
    inside,
    items,
    past,
    qualified_name,
    split_at,
    statement_at,
    text_at,
    texts,
)
from bccheck.readers.cpp.conditionals import excludes
from bccheck.readers.cpp.lexer import Arm, Token, source_of, string_value
from bccheck.readers.cpp.names import Names
from bccheck.readers.cpp.preprocessor import MENTION
from bccheck.readers.cpp.prototypes import Kind
from bccheck.readers.holes import Hole

# Calls whose result has the text of their first argument.
_TRANSPARENT = (
    "TORCH_SELECTIVE_SCHEMA",
    "TORCH_SELECTIVE_NAME",
    "TORCH_SELECTIVE_CLASS",
    "schema",
    "string",
    "string_view",
    "parseSchema",
)
CHANGING = ("append", "push_back", "emplace_back", "emplace", "insert")
_AFTER_A_VARIABLE = frozenset({"=", "+=", ".", "[", "{", "("})
_LONGEST_LOOP = 400
_MOST_LOOK_UPS = 256
# What follows a name that is declared with a string or a macro in its value.
_GIVEN_A_TEXT = (
    r"""\s*(?:(?:\[\w*\]\s*)?=(?!=)[^;]{0,2000}?(?:"|\b[A-Z][A-Z\d_]*\b)|[({][({\s]*")"""
)


class _Assignment(NamedTuple):
    position: int
    branch: tuple[Arm, ...]
    value: list[Token] | None
    """None where a variable is changed, rather than declared with its value."""


class Strings:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._build = names.build
        self._items: dict[str, list[Token]] = {}
        """The item that each loop's variable stands for."""
        self._in_headers: dict[str, list[_Assignment]] = {}
        self._look_ups = 0

    @cached_property
    def _assignments(self) -> dict[str, list[_Assignment]]:
        tokens = self._build.tokens
        assignments: dict[str, list[_Assignment]] = {}
        for index, following in enumerate(tokens[1:]):
            is_candidate = following.text in _AFTER_A_VARIABLE and tokens[index].kind == "name"
            if is_candidate and (found := _assignment_at(tokens, index)):
                assignments.setdefault(tokens[index].text, []).append(found)
        return assignments

    def text_of(self, tokens: list[Token], index: int) -> str:
        """The text of an expression that stands at `index` of the build's tokens."""
        self._look_ups = 0
        return self._sum(tokens, index)

    def each_text_of(self, tokens: list[Token], index: int) -> list[str]:
        """As `text_of`, but once for each round of a loop over a list of literals."""
        for at in range(len(tokens) - 3):  # `names[i]` may be any item of the list.
            is_indexed = tokens[at + 1].text == "[" and tokens[at + 2].kind == "name"
            if is_indexed and (listed := self._listed([tokens[at]], index)):
                rest = tokens[past(tokens, at + 1) :]
                return [self.text_of([*tokens[:at], *item, *rest], index) for item in listed]
        variable, listed = self._loop_around(tokens, index)
        rounds = []
        for item in listed:
            self._items = {variable: item}
            rounds.append(self.text_of(tokens, index))
        self._items = {}
        return rounds or [self.text_of(tokens, index)]

    def _loop_around(self, expression: list[Token], index: int) -> tuple[str, list[list[Token]]]:
        """For `for (auto name : NAMES)`, the variable and the items, if `expression` has it."""
        tokens = self._build.tokens
        names = {token.text for token in expression if token.kind == "name"}
        for start in range(index, max(0, index - _LONGEST_LOOP), -1) if names else ():
            if text_at(tokens, start) != "for" or text_at(tokens, start + 1) != "(":
                continue
            head = inside(tokens, start + 1)
            colon = find(head, ":")
            if colon and head[colon - 1].text in names and index < end_of_statement(tokens, start):
                if listed := self._listed(head[colon + 1 :], start):
                    return head[colon - 1].text, listed
                break
        return "", []

    def _listed(self, expression: list[Token], index: int) -> list[list[Token]]:
        """The items of a list in braces, or of the one that a variable was declared with."""
        parts, _, end = qualified_name(expression)
        if parts and end == len(expression):
            found = self._assignments_before(parts[-1], index) or self._from_headers(parts[-1])
            expression = self._build.expand(found[-1].value or []) if found else []
            parts, _, end = qualified_name(expression)
        if parts and text_at(expression, end) == "{":  # `std::vector<std::string>{...}`
            expression = expression[end:]
        is_list = False
        # `std::array` takes two pairs of braces, and a constructor parentheses.
        while text_at(expression, 0) in ("{", "(") and past(expression, 0) == len(expression):
            is_list = is_list or expression[0].text == "{"
            expression = inside(expression, 0)
        return [item for item in items(expression) if item] if is_list else []

    def _sum(self, tokens: list[Token], index: int) -> str:
        text = "".join(self._term(term, index) for term in split_at(tokens, "+"))
        return text if len(text) <= 8 * limits.LINE_LENGTH else str(Hole(source_of(tokens)))

    def _term(self, tokens: list[Token], index: int) -> str:
        if any(token.kind == "string" for token in tokens[:1] + tokens[-1:]):
            return _adjacent(tokens)
        if texts(tokens[-4:]) in ([".", "c_str", "(", ")"], [".", "data", "(", ")"]):
            return self._term(tokens[:-4], index)
        parts, _, end = qualified_name(tokens)
        if parts and end == len(tokens):
            return self._named(parts, tokens[-1], index)
        if parts[-1:] in (["format"], ["str"]) and text_at(tokens, end) == "(":
            pieces = [self._sum(each, index) for each in items(inside(tokens, end))]
            return _formatted(pieces) if parts[-1] == "format" else "".join(pieces)
        opening = end if parts and parts[-1] in _TRANSPARENT else 0
        if text_at(tokens, opening) in ("(", "{") and past(tokens, opening) == len(tokens):
            return self._sum(split_at(inside(tokens, opening), ",")[0], index)
        return str(Hole(source_of(tokens)))

    def _named(self, parts: list[str], name: Token, index: int) -> str:
        self._look_ups += 1
        if self._look_ups > _MOST_LOOK_UPS:
            return str(Hole(name.text))
        if len(parts) > 1:
            found = self._names.of_kind(Kind.VARIABLE, parts, self._names.own.scope_at(index))
            if values := [each.body for each in found if each.body]:
                return self._sum(self._build.expand(self._build.choose(values)), index)
            # In `T::name`, with `T` a template's parameter, it may be that of any class.
            members = (each for each in self._names.named(name.text) if each.scope and each.body)
            if len({each.scope for each in members if "static" in texts(each.type)}) > 1:
                return str(Hole("::".join(parts)))
        if name.text in self._items:
            return self._sum(self._items[name.text], index)
        return self._variable(name, index)

    def _variable(self, name: Token, index: int) -> str:
        own = self._assignments_before(name.text, index)
        if len(own) > 1:  # One in another namespace or class is not the one that is meant.
            own = [each for each in own if self._is_in_scope(each, index)] or own
        alternatives = _visible(own or self._from_headers(name.text), name.branch)
        if not alternatives:
            return str(Hole(name.text))
        if any(each.value is None for each in alternatives):
            # Its source takes in every statement that builds it, so that an edit to one is seen.
            statements = (statement_at(self._build.tokens, each.position) for each in own)
            return str(Hole("; ".join(map(source_of, statements)) or name.text))
        chosen = self._build.choose(alternatives)
        return self._sum(self._build.expand(chosen.value or []), chosen.position)

    def _assignments_before(self, name: str, index: int) -> list[_Assignment]:
        return [each for each in self._assignments.get(name, ()) if each.position < index]

    def _is_in_scope(self, assignment: _Assignment, index: int) -> bool:
        scope = self._names.own.scope_at(assignment.position)
        return self._names.own.scope_at(index)[: len(scope)] == scope

    def _from_headers(self, name: str) -> list[_Assignment]:
        if name not in self._in_headers:
            self._build.unit.looked_up.add(MENTION + name)
            assigned = re.compile(rf"{re.escape(name)}(?<!\w{re.escape(name)}){_GIVEN_A_TEXT}")
            found: list[_Assignment] = []
            for header in self._build.unit.headers:
                if name in header.file.text and assigned.search(header.file.text):
                    tokens = header.tokens()
                    places = (i for i, token in enumerate(tokens) if token.text == name)
                    found += filter(None, (_assignment_at(tokens, place) for place in places))
            self._in_headers[name] = [
                each._replace(position=0)
                for each in found
                if any(token.kind == "string" or token.text.isupper() for token in each.value or ())
            ]
        return self._in_headers[name]


def _adjacent(tokens: list[Token]) -> str:
    """Literals side by side. What stands between them is a macro that nothing sets."""
    text = ""
    for is_literal, run in groupby(tokens, lambda token: token.kind == "string"):
        part = list(run)
        text += string_value(part) if is_literal else str(Hole(source_of(part)))
    return text


def _formatted(pieces: list[str]) -> str:
    """What `fmt::format` makes of its pattern and its values."""
    pattern, *values = pieces or [""]
    remaining = iter(values)

    def field(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        is_numbered = match[1].isdecimal() and len(match[1]) < 4
        found = values[int(match[1]) :][:1] if is_numbered else [next(remaining, str(Hole("?")))]
        return "".join(found)

    return re.sub(r"\{\{|\}\}|\{(\d*)[^{}]*\}", field, pattern)


def _visible(assignments: list[_Assignment], branch: tuple[Arm, ...]) -> list[_Assignment]:
    """The last assignment that each build may have come to, for code in `branch`."""
    visible = []
    for each in reversed(assignments):
        if not excludes(each.branch, branch):
            visible.append(each)
            if set(each.branch) <= set(branch):
                break
    return visible[::-1]


def _assignment_at(tokens: list[Token], index: int) -> _Assignment | None:
    following = texts(tokens[index + 1 : index + 5])
    previous = tokens[index - 1] if index else Token("other", ";", 0)
    is_declared = previous.text in ("*", "&", ">") or (
        previous.kind == "name" and previous.text not in ("else", "return")
    )
    branch = tokens[index].branch
    is_changed = following[:1] == ["."] and text_at(tokens, index + 2) in CHANGING
    if is_changed or following[:1] == ["+="]:
        return _Assignment(index, branch, None)
    is_array = following[:3] == ["[", "]", "="] or (
        is_declared and following[:3:2] == ["[", "]"] and following[3:] == ["="]
    )
    if following[:1] == ["="] or is_array:
        statement = statement_at(tokens, index + 2 + following.index("="))
        return _Assignment(index, branch, statement if is_declared and statement else None)
    opened = list(dropwhile(lambda text: text in ("{", "("), following))
    is_constructed = opened != following and opened[:1] and opened[0].startswith('"')
    if is_declared and is_constructed:
        return _Assignment(index, branch, statement_at(tokens, index + 1) or None)
    return None
