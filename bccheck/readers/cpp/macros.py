"""Macros with `#`, `##` and `__VA_ARGS__`, and every definition that each has had."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from bccheck.common import limits
from bccheck.model.conditions import Condition, all_of, any_of, implies, negated
from bccheck.readers.cpp.brackets import split_arguments, text_at
from bccheck.readers.cpp.lexer import Token, lex_fragment
from bccheck.readers.project import Unparsable

_DEEPEST = 64


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None
    """The last may be `...` or `name...`."""
    body: str
    needs: Condition = True
    """The builds that have this definition, if others have another."""


@lru_cache(maxsize=8192)
def parse_definition(text: str) -> tuple[str, Macro] | None:
    """`text` is what follows `#define`."""
    match = re.match(r"\s*(\w+)(?:\(([^)]*)\))?", text)
    if match is None:
        return None
    parameters = None if match[2] is None else tuple(re.findall(r"\w*\s*\.\.\.|\w+", match[2]))
    return match[1], Macro(parameters, text[match.end() :].strip())


class Expander:
    def __init__(self, look_up: Callable[[Token], Macro | None]) -> None:
        self._look_up = look_up
        self._budget = limits.MACRO_TOKENS

    def expand(self, tokens: list[Token], hidden: frozenset[str] = frozenset()) -> list[Token]:
        result: list[Token] = []
        index = 0
        while index < len(tokens):
            expansion, index = self._expansion(tokens[index], tokens, index + 1, hidden)
            result += expansion
        return result

    def expand_at(self, tokens: list[Token], index: int) -> tuple[list[Token], int]:
        """What the token at `index` stands for, and the index past what that used up."""
        return self._expansion(tokens[index], tokens, index + 1, frozenset())

    def _expansion(
        self, token: Token, tokens: list[Token], end: int, hidden: frozenset[str]
    ) -> tuple[list[Token], int]:
        """`end` is the index of what follows the token, which may be its arguments."""
        is_candidate = token.kind == "name" and token.text not in hidden
        macro = self._look_up(token) if is_candidate else None
        if macro is None or (macro.parameters is not None and text_at(tokens, end) != "("):
            return [token], end
        arguments: list[list[Token]] = []
        if macro.parameters is not None:
            split = split_arguments(tokens, end)
            if split is None:
                raise Unparsable(f"the call of the macro `{token.text}` is never closed")
            arguments, end = split
        if len(hidden) > _DEEPEST:
            raise Unparsable(f"macros nest deeper than the limit of {_DEEPEST}")
        replaced = self._substitute(macro, arguments, token, hidden)
        self._budget -= len(replaced) + 1
        if self._budget < 0:
            raise Unparsable(f"macros expand past the limit of {limits.MACRO_TOKENS:,} tokens")
        hidden |= {token.text}
        expansion = self.expand(replaced, hidden)
        # After `#define A F`, `A(1)` calls the macro `F`.
        if expansion and text_at(tokens, end) == "(":
            called, after = self._expansion(expansion[-1], tokens, end, hidden)
            if after > end:
                return expansion[:-1] + called, after
        return expansion, end

    def _substitute(
        self, macro: Macro, arguments: list[list[Token]], use: Token, hidden: frozenset[str]
    ) -> list[Token]:
        values = _by_parameter(macro.parameters or (), arguments, use)
        body = lex_fragment(macro.body)
        needs = use.needs if macro.needs is True else all_of([use.needs, macro.needs])
        result: list[Token] = []
        start = 0  # Where the operands of a row of `##` start. Any of them may be empty.
        for place, token in enumerate(body):
            before, after = text_at(body, place - 1), text_at(body, place + 1)
            value = values.get(token.text)
            if token.text in ("#", "##"):
                continue
            if value is None:
                pieces = [Token(token.kind, token.text, use.line, use.branch, needs)]
            elif before == "#":
                pieces = [Token("string", _stringified(value), use.line, use.branch, needs)]
            else:
                pieces = value if "##" in (before, after) else self.expand(value, hidden)
            if before != "##":
                start = len(result)
            elif len(result) > start and pieces and result[-1].text != ",":
                pasted = result[-1].text + pieces[0].text
                pieces = [result.pop()._replace(text=pasted, column=0), *pieces[1:]]
            if pieces and len(pieces[0].text) > limits.LINE_LENGTH:
                raise Unparsable(
                    f"a macro makes a token past the limit of {limits.LINE_LENGTH:,} characters"
                )
            result += pieces
            if len(result) > self._budget:
                break
        return result


def _by_parameter(
    parameters: tuple[str, ...], arguments: list[list[Token]], use: Token
) -> dict[str, list[Token]]:
    values = dict(zip(parameters, arguments + [[]] * len(parameters), strict=False))
    if parameters and parameters[-1].endswith("..."):
        name = parameters[-1].removesuffix("...").strip() or "__VA_ARGS__"
        comma = Token("other", ",", use.line, use.branch)
        rest = arguments[len(parameters) - 1 :]
        values[name] = [token for argument in rest for token in (comma, *argument)][1:]
    return values


def _stringified(tokens: list[Token]) -> str:
    text = " ".join(token.text for token in tokens)
    tight = re.sub(r" ?(::|[.(\[?!=]) ?| ([,)\]])|(-) (?=\d)", lambda m: m[1] or m[2] or m[3], text)
    tight = re.sub(r"([?!])(?=\w)", r"\1 ", tight)
    return '"' + tight.replace("\\", "\\\\").replace('"', '\\"') + '"'


_Entry = tuple[int, Condition, Macro | None]
"""How many tokens of the file come before a directive, the builds that obey it, and its macro.

An `#undef` has no macro.
"""


class MacroTable:
    def __init__(self) -> None:
        self._history: dict[str, list[_Entry]] = defaultdict(list)
        self._answers: dict[tuple[str, int, Condition], list[Macro]] = {}
        self.looked_up: set[str] = set()

    def __contains__(self, name: str) -> bool:
        self.looked_up.add(name)
        return name in self._history

    def note(self, name: str, position: int, condition: Condition, macro: Macro | None) -> None:
        self._history[name].append((position, condition, macro))

    def sure(self, name: str, condition: Condition) -> Macro | None:
        """The latest definition, if every build that meets `condition` has it."""
        if name not in self:
            return None
        _, needs, macro = self._history[name][-1]
        return macro if implies(condition, needs) else None

    def every_definition(self, name: str) -> list[Macro]:
        return [macro for _, _, macro in self._history[name] if macro] if name in self else []

    def alternatives(self, name: str, position: int, condition: Condition) -> list[Macro]:
        """The definitions that some build has at a place, in the order of the source."""
        entries = [entry for entry in self._history.get(name, ()) if entry[0] <= position]
        key = name, len(entries), condition
        if key not in self._answers:
            self._answers[key] = _not_replaced(entries, condition)
        return self._answers[key]


def _not_replaced(entries: list[_Entry], condition: Condition) -> list[Macro]:
    builds: dict[Macro, Condition] = {}
    replaced: Condition = False
    for _, needs, macro in reversed(entries):
        if macro and not implies(all_of([condition, needs]), replaced):
            is_overridden = not implies(needs, negated(replaced))
            own = all_of([needs, negated(replaced)]) if is_overridden else needs
            builds[macro] = any_of([own, builds.get(macro, False)])
        replaced = any_of([replaced, needs])
        if replaced is True:
            break
    if len(builds) < 2:
        return list(builds)
    return [macro._replace(needs=needs) for macro, needs in reversed(builds.items())]
