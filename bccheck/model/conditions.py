"""Build conditions, as formulas over tests whose outcome source alone cannot tell.

`#if defined(A) && !B` is `("and", "defined(A)", ("not", "B"))`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

Condition = bool | str | tuple[Any, ...]

_MOST_TESTS = 12
_AT_LEAST = re.compile(r"(\w+) >= ([0-9]{1,20})")


def negated(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    if isinstance(condition, tuple) and condition[0] == "not":
        inner: Condition = condition[1]
        return inner
    return ("not", condition)


def all_of(conditions: Iterable[Condition]) -> Condition:
    return _joined("and", conditions, neutral=True)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return _joined("or", conditions, neutral=False)


def _joined(word: str, conditions: Iterable[Condition], *, neutral: bool) -> Condition:
    parts: dict[Condition, None] = {}
    for condition in conditions:
        if isinstance(condition, tuple) and condition[0] == word:
            parts.update(dict.fromkeys(condition[1:]))
        elif condition is not neutral:
            parts[condition] = None
    if (not neutral) in parts or any(negated(part) in parts for part in parts):
        return not neutral
    if len(parts) > 1:
        return (word, *parts)
    return next(iter(parts), neutral)


@lru_cache(maxsize=8192)
def implies(premise: Condition, conclusion: Condition) -> bool:
    """Whether every build that meets `premise` meets `conclusion`. In doubt, the answer is no."""
    if premise == conclusion or premise is False or conclusion is True:
        return True
    tests = sorted(_tests_in(premise) | _tests_in(conclusion))
    if not tests or len(tests) > _MOST_TESTS:
        return False
    return all(
        implies(_given(premise, tests[0], outcome), _given(conclusion, tests[0], outcome))
        for outcome in (True, False)
    )


def _tests_in(condition: Condition) -> set[str]:
    if isinstance(condition, tuple):
        return {test for part in condition[1:] for test in _tests_in(part)}
    return {condition} if isinstance(condition, str) else set()


def _given(condition: Condition, test: str, outcome: bool) -> Condition:
    """What is left of `condition` once the outcome of one test is known."""
    if not isinstance(condition, tuple):
        return outcome if _follows(condition, test, outcome) else condition
    parts = [_given(part, test, outcome) for part in condition[1:]]
    if condition[0] == "not":
        return negated(parts[0])
    return all_of(parts) if condition[0] == "and" else any_of(parts)


def _follows(other: Condition, test: str, outcome: bool) -> bool:
    """Whether `other` has the same outcome as `test`: a version over 12 is also over 11."""
    bounds = _AT_LEAST.fullmatch(str(other)), _AT_LEAST.fullmatch(test)
    if not bounds[0] or not bounds[1] or bounds[0][1] != bounds[1][1]:
        return other == test
    theirs, ours = int(bounds[0][2]), int(bounds[1][2])
    return theirs <= ours if outcome else theirs >= ours


def describe(condition: Condition) -> str:
    if not isinstance(condition, tuple):
        return str(condition)
    parts = [
        f"({describe(part)})" if isinstance(part, tuple) and part[0] != "not" else describe(part)
        for part in condition[1:]
    ]
    return f"not {parts[0]}" if condition[0] == "not" else f" {condition[0]} ".join(parts)
