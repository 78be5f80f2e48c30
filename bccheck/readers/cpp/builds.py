"""Expands a file's macros, once for each way in which its builds define them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from bccheck.common import limits
from bccheck.readers.cpp.conditionals import condition_of
from bccheck.readers.cpp.lexer import Token
from bccheck.readers.cpp.macros import Expander, Macro
from bccheck.readers.cpp.preprocessor import Unit
from bccheck.readers.markers import DECLARING_METHOD
from bccheck.readers.options import BuildMacro
from bccheck.readers.project import Unparsable

LIBRARY_MACRO = re.compile(r"(?:STABLE_)?TORCH_LIBRARY(?:_FRAGMENT|_IMPL)?(?:_EXPAND)?")

# Macros whose meaning the reader knows, and PyTorch's own that never hold a registration.
NEVER_EXPANDED = re.compile(
    rf"{LIBRARY_MACRO.pattern}|TORCH_(?:SELECTIVE_|FN|BOX|CHECK|INTERNAL_ASSERT|WARN).*"
    r"|MAKE_TORCH_LIBRARY(?:_IMPL)?|ATEN_(?:OP|FN)2?|AT_(?:DISPATCH|ASSERT|ERROR).*"
)
# Macros are expanded from the first of these words on, or from a macro that leads to one.
REGISTERING_WORD = re.compile(
    rf"\w*TORCH_LIBRARY\w*|(?:Stable)?Library|{DECLARING_METHOD}|RegisterOperators"
    r"|Operator(?:Generator\w*)?|class_|findSchema\w*|\w*call_dispatcher|_ops"
)
_PASTE = Macro(("a", "b"), "BCCHECK_PASTE(a, b)")
_QUOTE = Macro(("a",), "BCCHECK_QUOTE(a)")
# Used when a file's headers are not at hand. Two steps, so that arguments expand first.
_COMMON = {
    "BCCHECK_PASTE": Macro(("a", "b"), "a ## b"),
    "BCCHECK_QUOTE": Macro(("a",), "# a"),
    "CONCAT": _PASTE,
    "C10_CONCATENATE": _PASTE,
    "STRINGIFY": _QUOTE,
    "C10_STRINGIZE": _QUOTE,
}
_Alternative = TypeVar("_Alternative")


def builds_of(unit: Unit, given: Mapping[str, BuildMacro]) -> Iterator[Build]:
    """The file as each build sees it. Build N takes the Nth definition of every macro."""
    number, count = 0, 1
    while number < count:
        build = Build(unit, given, number)
        yield build
        number, count = number + 1, max(count, build.most_alternatives)
        if count > limits.MACRO_ALTERNATIVES:
            limit = f"the limit of {limits.MACRO_ALTERNATIVES}"
            raise Unparsable(f"a macro has more definitions under `#if` than {limit}")


class Build:
    def __init__(self, unit: Unit, given: Mapping[str, BuildMacro], number: int) -> None:
        self.unit = unit
        self.path = unit.file.path
        self.most_alternatives = 1
        self._given = given
        self._number = number
        self._position = 0
        self._registers: dict[str, bool] = {}
        self._expander = Expander(self._look_up)
        self.tokens = self._expanded()

    def choose(self, alternatives: Sequence[_Alternative]) -> _Alternative:
        """This build's pick. Further builds are read until each alternative has been picked."""
        self.most_alternatives = max(self.most_alternatives, len(alternatives))
        return alternatives[min(self._number, len(alternatives) - 1)]

    def expand(self, tokens: list[Token]) -> list[Token]:
        """Expands tokens that stand before the first library, or in a header."""
        return self._expander.expand(tokens)

    def _expanded(self) -> list[Token]:
        tokens = self.unit.tokens
        names = dict.fromkeys([token.text for token in tokens if token.kind == "name"])
        first = next(filter(self.registers, names), None)
        self._position = next(
            (i for i, token in enumerate(tokens) if token.text == first), len(tokens)
        )
        result = tokens[: self._position]
        macros = {*_COMMON, *self._given, *filter(self.unit.macros.__contains__, names)}
        while self._position < len(tokens):
            if tokens[self._position].text in macros:
                expansion, self._position = self._expander.expand_at(tokens, self._position)
                result += expansion
            else:
                result.append(tokens[self._position])
                self._position += 1
        return result

    def registers(self, name: str) -> bool:
        """Whether it is a word that registers something, or a macro that leads to one."""
        if name not in self._registers:
            self._registers[name] = False  # A macro may mention itself.
            bodies = [macro.body for macro in self.unit.macros.every_definition(name)]
            if name in self._given:
                bodies.append(self._given[name].value)
            words = (word for body in bodies for word in re.findall(r"\w+", body))
            is_word = REGISTERING_WORD.fullmatch(name) is not None
            self._registers[name] = is_word or any(map(self.registers, words))
        return self._registers[name]

    def _look_up(self, token: Token) -> Macro | None:
        name = token.text
        given = self._given.get(name)
        if given and not given.is_fallback:
            return Macro(None, given.value)
        if name in self.unit.macros and not NEVER_EXPANDED.fullmatch(name):
            condition = condition_of(token.branch)
            if alternatives := self.unit.macros.alternatives(name, self._position, condition):
                return self.choose(alternatives)
        return Macro(None, given.value) if given else _COMMON.get(name)
