"""What a rule on a pair of schemas yields."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from bccheck.model.arguments import Value
    from bccheck.rules.compare.change import Match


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
    hint: str = ""
    """For a removal, where the operator probably went."""

    @property
    def message_with_hint(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message

    @property
    def old_index(self) -> int | None:
        if self.about is not None or self.match is None or self.match.is_return:
            return self.about
        return self.match.old_index
