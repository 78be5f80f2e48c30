"""Works out the text of a C++ expression, with a hole for each part that cannot be known."""

from __future__ import annotations

import re
from typing import NamedTuple

from bccheck import limits
from bccheck.sources.cpp.builds import Build
from bccheck.sources.cpp.conditionals import excludes
from bccheck.sources.cpp.lexer import Arm, Token, source_of, split_arguments, split_at, string_value
from bccheck.sources.holes import Hole

# Calls whose result has the text of their first argument.
_TRANSPARENT = (
    "TORCH_SELECTIVE_SCHEMA",
    "TORCH_SELECTIVE_NAME",
    "schema",
    "string",
    "string_view",
    "parseSchema",
)
_LONGEST_INITIALISER = 2000
_MOST_LOOK_UPS = 256


class _Assignment(NamedTuple):
    position: int
    branch: tuple[Arm, ...]
    value: list[Token] | None
    """None where a variable is changed, rather than declared with its value."""


class Strings:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._assignments: dict[str, list[_Assignment]] = {}
        self._in_headers: dict[str, list[_Assignment]] = {}
        self._look_ups = 0
        tokens = build.tokens
        for index, token in enumerate(tokens):
            if token.kind == "name" and (found := _assignment_at(tokens, index)):
                self._assignments.setdefault(token.text, []).append(found)

    def text_of(self, tokens: list[Token], index: int) -> str:
        """The text of an expression that stands at `index` of the build's tokens."""
        self._look_ups = 0
        return self._sum(tokens, index)

    def _sum(self, tokens: list[Token], index: int) -> str:
        text = "".join(self._term(term, index) for term in split_at(tokens, "+"))
        return text if len(text) <= 8 * limits.LINE_LENGTH else str(Hole(source_of(tokens)))

    def _term(self, tokens: list[Token], index: int) -> str:
        texts = [token.text for token in tokens]
        if any(token.kind == "string" for token in tokens[:1] + tokens[-1:]):
            return self._adjacent(tokens)
        if texts[-4:] in ([".", "c_str", "(", ")"], [".", "data", "(", ")"]):
            return self._term(tokens[:-4], index)
        if "::" in texts[:2]:
            return self._term(tokens[texts.index("::") + 1 :], index)
        if len(tokens) == 1 and tokens[0].kind == "name":
            return self._constant(tokens[0], index)
        opening = 1 if texts[:1] and texts[0] in _TRANSPARENT else 0
        if texts[opening : opening + 1] == ["("]:
            split = split_arguments(tokens, opening)
            if split and split[1] == len(tokens):
                return self._sum(split[0][0], index)
        if texts[opening : opening + 1] == ["{"] and texts[-1] == "}":
            return self._sum(split_at(tokens[opening + 1 : -1], ",")[0], index)
        return str(Hole(source_of(tokens)))

    def _adjacent(self, tokens: list[Token]) -> str:
        """Literals side by side. What stands between them is a macro that nothing sets."""
        text = ""
        between: list[Token] = []
        for token in tokens:
            if token.kind != "string":
                between.append(token)
                continue
            if between:
                text += str(Hole(source_of(between)))
            text += string_value(token.text)
            between = []
        return text + str(Hole(source_of(between))) if between else text

    def _constant(self, name: Token, index: int) -> str:
        self._look_ups += 1
        own = [each for each in self._assignments.get(name.text, ()) if each.position < index]
        alternatives = _visible(own or self._from_headers(name.text), name.branch)
        if not alternatives or self._look_ups > _MOST_LOOK_UPS:
            return str(Hole(name.text))
        if any(each.value is None for each in alternatives):
            # Its source takes in every statement that builds it, so that an edit to one is seen.
            statements = (_statement_at(self._build.tokens, each.position) for each in own)
            return str(Hole("; ".join(map(source_of, statements)) or name.text))
        chosen = self._build.choose(alternatives)
        return self._sum(self._build.expand(chosen.value or []), chosen.position)

    def _from_headers(self, name: str) -> list[_Assignment]:
        if name not in self._in_headers:
            assigned = re.compile(rf"{re.escape(name)}\s*[\[={{(]")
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
    following = [token.text for token in tokens[index + 1 : index + 4]]
    previous = tokens[index - 1] if index else Token("other", ";", 0)
    is_declared = previous.text in ("*", "&") or (
        previous.kind == "name" and previous.text != "else"
    )
    branch = tokens[index].branch
    if following[:1] == ["+="] or following[:2] == [".", "append"]:
        return _Assignment(index, branch, None)
    if following[:1] == ["="] or following == ["[", "]", "="]:
        statement = _statement_at(tokens, index + 2 + following.index("="))
        return _Assignment(index, branch, statement if is_declared and statement else None)
    is_constructed = following[:1] in (["{"], ["("]) and following[1:2] and following[1][0] == '"'
    if is_declared and is_constructed and previous.text != "return":
        return _Assignment(index, branch, _statement_at(tokens, index + 1) or None)
    return None


def _statement_at(tokens: list[Token], start: int) -> list[Token]:
    """The tokens up to the next `;`, or none if a bracket closes first, as after a parameter."""
    depth = 0
    for end in range(start, min(len(tokens), start + _LONGEST_INITIALISER)):
        text = tokens[end].text
        if text == ";":
            return tokens[start:end]
        if text in ("(", "{"):
            depth += 1
        elif text in (")", "}"):
            depth -= 1
        if depth < 0:
            break
    return []
