"""What a rule is, and the registry that `@rule` fills."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from bccheck.compare.change import Change, Match
    from bccheck.compare.values import Value

CALLERS, SAVED, KERNELS = "callers", "saved", "kernels"
EVERYONE = (CALLERS, SAVED, KERNELS)


class Severity(Enum):
    """A kind of change. Profiles give each kind a level."""

    REJECTED = "PyTorch's check rejects it"
    RELABELLED = "PyTorch's check rejects it, but only a label differs"
    REPRINTED = "PyTorch's check rejects it, but only the printer differs"
    MISSED = "PyTorch's check passes it, but calls fail or change meaning"
    RISKY = "PyTorch's check passes it, but some Python calls are affected"
    SIGNATURE = "calls keep working, but the C++ signature changes"
    HARMLESS = "nobody breaks"
    FORWARD = "new programs may not run on an old runtime"


class Trigger(Enum):
    """What a call must do with the argument for the change to affect it."""

    ALWAYS = auto()
    PASSED = auto()
    BY_KEYWORD = auto()
    BY_POSITION = auto()
    OMITTED = auto()
    VALUE = auto()
    UNBOUND = auto()
    """The call binds as it did: what changes is the result or a side effect."""


class Hit(NamedTuple):
    """One occurrence of a rule. Fields left at None take the rule's own."""

    message: str
    match: Match | None = None
    trigger: Trigger = Trigger.ALWAYS
    about: int | None = None
    """The old argument that the trigger speaks of, if not the match's."""
    subject: str = ""
    """The new argument to point at, if not the match's."""
    value: Value | None = None
    breaks: tuple[str, ...] | None = None
    silent: bool | None = None

    @property
    def old_index(self) -> int | None:
        if self.about is not None or self.match is None or self.match.is_return:
            return self.about
        return self.match.old_index


Detector = Callable[["Change"], Iterable[Hit]]


class Rule(NamedTuple):
    id: str
    severity: Severity
    breaks: tuple[str, ...]
    silent: bool
    summary: str
    explanation: str
    fix: str
    old: tuple[str, ...]
    new: tuple[str, ...]


RULES: dict[str, Rule] = {}
DETECTORS: list[tuple[Rule, Detector]] = []


def define(
    id: str,
    severity: Severity,
    breaks: tuple[str, ...],
    *,
    old: str,
    new: str,
    fix: str,
    doc: str,
    silent: bool = False,
) -> Rule:
    """Register a rule. `old` and `new` are its example, one schema a line."""
    summary, _, explanation = (" ".join(part.split()) for part in doc.partition("\n\n"))
    examples = tuple(old.splitlines()), tuple(new.splitlines())
    RULES[id] = Rule(id, severity, breaks, silent, summary, explanation, fix, *examples)
    return RULES[id]


def rule(
    id: str,
    severity: Severity,
    breaks: tuple[str, ...],
    *,
    old: str,
    new: str,
    fix: str,
    silent: bool = False,
) -> Callable[[Detector], Detector]:
    """Register a function of one changed schema as a rule. Its docstring is the rule's manual."""

    def register(detect: Detector) -> Detector:
        doc = detect.__doc__ or ""
        defined = define(id, severity, breaks, old=old, new=new, fix=fix, doc=doc, silent=silent)
        DETECTORS.append((defined, detect))
        return detect

    return register
