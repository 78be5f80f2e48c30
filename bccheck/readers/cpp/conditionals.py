"""Follows `#if`, `#elif`, `#else` and `#endif`, and works out what each arm needs of a build."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import count, product

from bccheck.common import limits
from bccheck.model.conditions import Condition, all_of, any_of, negated
from bccheck.readers.cpp.brackets import is_bracketed, split_at, text_at, texts
from bccheck.readers.cpp.lexer import Arm, Token, lex_fragment
from bccheck.readers.cpp.macros import Macro
from bccheck.readers.options import BuildMacro
from bccheck.readers.project import Unparsable

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MOST_ALIASES = 8

SureMacro = Callable[[str], "Macro | None"]
"""The definition that a name has in every build that gets this far, if it has one."""


class Conditionals:
    def __init__(self, sure_macro: SureMacro, given: Mapping[str, BuildMacro]) -> None:
        self.configured: Condition = True
        """The outcomes that the tests so far have in the build that the user's macros describe."""
        self._given = given
        self._sure_macro = sure_macro
        self._groups = count()
        self._open: list[tuple[Condition, Condition]] = []
        """For each open `#if`, the condition around it, and the one for any of its arms so far."""
        self.branch: tuple[Arm, ...] = ()
        self.condition: Condition = True

    def obey(self, word: str, rest: str) -> None:
        if word.startswith("if"):
            if len(self.branch) >= limits.CONDITION_DEPTH:
                raise Unparsable(f"`#if` nests past the limit of {limits.CONDITION_DEPTH}")
            label, test = self._test(word, rest)
            self._enter(Arm(next(self._groups), 0, label, test), test)
        elif self.branch:
            last, self.branch = self.branch[-1], self.branch[:-1]
            self.condition, earlier = self._open.pop()
            if word != "endif":
                label, test = self._test(word, rest)
                needs, taken = _later_arm(earlier, True if word == "else" else test)
                label = f"{last.label[:200]} / {label}"
                self._enter(Arm(last.group, last.number + 1, label, needs), taken)

    def _enter(self, arm: Arm, taken: Condition) -> None:
        self._open.append((self.condition, taken))
        self.branch += (arm,)
        self.condition = _all_of(self.condition, arm.condition)

    def _test(self, word: str, rest: str) -> tuple[str, Condition]:
        label, names, open_test = _as_open_test(word, rest)
        # Each file that includes a header obeys its tests again, and most rest on no known macro.
        for name in names:
            if name in self._given or self._sure_macro(name):
                return label, self.evaluate(word, lex_fragment(rest))
        return label, open_test

    def evaluate(self, word: str, tokens: list[Token]) -> Condition:
        if not word.endswith("def"):
            return self._formula(tokens)
        is_defined = self._is_defined(text_at(tokens, 0))
        return negated(is_defined) if word.endswith("ndef") else is_defined

    def _is_defined(self, name: str) -> Condition:
        if name in self._given:
            self.configured = all_of([self.configured, f"defined({name})"])
        return True if self._sure_macro(name) else f"defined({name})"

    def _formula(self, tokens: list[Token]) -> Condition:
        for word, join in (("||", any_of), ("&&", all_of)):
            if len(parts := split_at(tokens, word)) > 1:
                return join(map(self._formula, parts))
        words = texts(tokens)
        for word, compare in _COMPARISONS.items():
            if len(parts := split_at(tokens, word)) > 1:
                left, right = self._number(parts[0]), self._number(parts[-1])
                if len(parts) > 2 or right is None:
                    return " ".join(words)
                if left is not None:
                    return bool(compare(left, right))
                return self._open_comparison(parts[0], word, right)
        if words[:1] == ["!"]:
            return negated(self._formula(tokens[1:]))
        if is_bracketed(tokens):
            return self._formula(tokens[1:-1])
        if words[:1] == ["defined"] and len(words) in (2, 4):
            return self._is_defined(words[len(words) // 2])
        number = self._number(tokens)
        if number is not None:
            return number != 0
        return self._open_test(" ".join(words), tokens, bool)

    def _open_comparison(self, left: list[Token], word: str, right: int) -> Condition:
        """Bounds are all written with `>=`, so that one can be seen to follow from another."""
        subject = " ".join(texts(left))
        if word in ("==", "!="):
            test = self._open_test(f"{subject} == {right}", left, lambda value: value == right)
        else:
            bound = right if word in (">=", "<") else right + 1
            test = self._open_test(f"{subject} >= {bound}", left, lambda value: value >= bound)
        return negated(test) if word in ("!=", "<", "<=") else test

    def _open_test(self, test: str, subject: list[Token], holds: Callable[[int], bool]) -> str:
        given = self._given.get("".join(texts(subject)))
        if given and (value := self._number(lex_fragment(given.value))) is not None:
            self.configured = all_of([self.configured, test if holds(value) else negated(test)])
        return test

    def _number(self, tokens: list[Token]) -> int | None:
        for _ in range(_MOST_ALIASES):
            if is_bracketed(tokens):
                tokens = tokens[1:-1]
            elif len(tokens) != 1:
                return None
            elif tokens[0].text in ("true", "false"):
                return int(tokens[0].text == "true")
            elif macro := self._sure_macro(tokens[0].text):
                tokens = lex_fragment(macro.body)
            else:
                digits = tokens[0].text.rstrip("uUlL").replace("'", "")
                return int(digits) if digits.isdecimal() and len(digits) < 20 else None
        return None


@lru_cache(maxsize=8192)
def _as_open_test(word: str, rest: str) -> tuple[str, list[str], Condition]:
    """A test's label, its names, and what it needs of a build if none of them is a known macro."""
    tokens = lex_fragment(rest)
    label = " ".join([word, *texts(tokens)])
    names = [token.text for token in tokens if token.kind == "name" and token.text != "defined"]
    return label, names, Conditionals(lambda name: None, {}).evaluate(word, tokens)


@lru_cache(maxsize=8192)
def _later_arm(earlier: Condition, test: Condition) -> tuple[Condition, Condition]:
    """What an `#elif` needs, and the condition under which it or an earlier arm is taken."""
    return all_of([_none_of(earlier), test]), any_of([earlier, test])


def condition_of(branch: tuple[Arm, ...]) -> Condition:
    return _all_of(*[arm.condition for arm in branch]) if branch else True


@lru_cache(maxsize=8192)
def _all_of(*conditions: Condition) -> Condition:
    return all_of(conditions)


def excludes(one: tuple[Arm, ...], other: tuple[Arm, ...]) -> bool:
    """Whether the two branches are in different arms of one `#if`."""
    return any(a.group == b.group and a != b for a, b in zip(one, other, strict=False))


def _none_of(earlier: Condition) -> Condition:
    if isinstance(earlier, tuple) and earlier[0] == "or":
        return all_of(map(negated, earlier[1:]))
    return negated(earlier)


def per_build(
    tokens: list[Token], outer: tuple[Arm, ...]
) -> Iterator[tuple[tuple[Arm, ...], list[Token]]]:
    """An argument as each combination of the `#if` arms inside it leaves it."""
    groups: dict[int, dict[Arm | None, None]] = {}
    for token in tokens:
        for arm in token.branch[len(outer) :]:
            if arm.condition is not True:
                groups.setdefault(arm.group, {})[arm] = None
    for arms in groups.values():
        present = [arm for arm in arms if arm]
        has_every_arm = [arm.number for arm in present] == list(range(len(present)))
        if not (has_every_arm and present[-1].label.endswith("else")):
            arms[None] = None
    if math.prod(map(len, groups.values())) > limits.MACRO_ALTERNATIVES:
        reason = "the `#if`s in a schema combine in more ways than the limit of"
        raise Unparsable(f"{reason} {limits.MACRO_ALTERNATIVES}", tokens[0].line)
    for chosen in product(*groups.values()):
        branch = (*outer, *filter(None, chosen))
        if condition_of(branch) is not False:
            yield branch, [token for token in tokens if _is_within(token.branch, branch)]


def _is_within(own: tuple[Arm, ...], branch: tuple[Arm, ...]) -> bool:
    return all(arm in branch or arm.condition is True for arm in own)
