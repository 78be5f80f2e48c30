"""The level that each profile gives each kind of change."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from bccheck.common.errors import BccheckError, did_you_mean
from bccheck.model.findings import ERROR, INFO, WARNING

if TYPE_CHECKING:
    from bccheck.rules.registry import Rule

OFF = "off"
LEVELS = (ERROR, WARNING, INFO, OFF)
PROFILES = ("standard", "torch", "strict")
FORWARD_RULE = "forward-incompatible"
FORWARD_LEVELS = {"ignore": OFF, "warn": WARNING, "error": ERROR}

# By the name of the Severity, in the order of PROFILES.
_LEVELS = {
    "REJECTED": (ERROR, ERROR, ERROR),
    "RELABELLED": (INFO, ERROR, INFO),
    "REPRINTED": (OFF, ERROR, OFF),
    "NAMED": (WARNING, ERROR, ERROR),
    "MISSED": (ERROR, WARNING, ERROR),
    "UNBOUND": (ERROR, OFF, ERROR),
    "RISKY": (WARNING, WARNING, ERROR),
    "UNCERTAIN": (WARNING, WARNING, ERROR),
    "SIGNATURE": (INFO, INFO, ERROR),
    "HARMLESS": (INFO, INFO, INFO),
    "INVALID": (ERROR, ERROR, ERROR),
    "MISMATCH": (ERROR, WARNING, ERROR),
    "DOUBTFUL": (WARNING, WARNING, WARNING),
    "SUSPECT": (WARNING, WARNING, WARNING),
}


class Profile(NamedTuple):
    name: str = "standard"
    forward: str = "ignore"
    overrides: Mapping[str, str] = {}
    compile: bool = False
    """Whether the rules on what `torch.compile` cannot take are on."""

    def level(self, rule: Rule, direction: str = "backward") -> str:
        levels = _LEVELS.get(rule.severity.name)
        own = levels[PROFILES.index(self.name)] if levels else None
        if own is None or (direction == "forward" and own != OFF):
            own = self.forward_level
        if rule.needs_compile and not self.compile:
            own = OFF
        return self.overrides.get(rule.id, own)

    @property
    def forward_level(self) -> str:
        return self.overrides.get(FORWARD_RULE, FORWARD_LEVELS[self.forward])


def choice_problem(what: str, word: str, choices: tuple[str, ...]) -> str:
    """What is wrong with `word`, or nothing."""
    if word in choices:
        return ""
    hint = did_you_mean(str(word), choices) or f"; expected one of {', '.join(choices)}"
    return f"unknown {what} `{word}`{hint}"


def rule_problem(rule_id: str) -> str:
    from bccheck.rules.catalogue import RULES

    if rule_id in RULES:
        return ""
    return f"unknown rule `{rule_id}`{did_you_mean(rule_id, RULES) or '; see `bccheck explain`'}"


def require(problem: str) -> None:
    if problem:
        raise BccheckError(problem)
