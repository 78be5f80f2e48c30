"""Sorts a change of type into one kind, so that exactly one rule reports it."""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from bccheck.model.signatures import Value
from bccheck.rules.compare.change import Match
from bccheck.rules.compare.values import delivered, odd_values, usual_values
from bccheck.schema.model import ENUMS, LIST, Argument, Type
from bccheck.schema.subtyping import compared, is_subtype


class Retyping(Enum):
    INCOMPATIBLE = auto()
    RESIZED = auto()
    ENUM_SWAPPED = auto()
    ENUM_AND_INT = auto()
    BROADCAST_LOST = auto()
    CONVERTS_DIFFERENTLY = auto()
    SYMBOLS_LOST = auto()
    SYMBOLS_GAINED = auto()
    LOOSENED = auto()


class Misfit(NamedTuple):
    """A value that the old type takes, and what the kernel gets before and after."""

    value: Value
    before: Value
    after: Value | None


def retyping(match: Match) -> Retyping | None:
    old, new = match.old, match.new
    if old.type == new.type and old.size == new.size:
        return None
    return _retyping(old, new, match.is_return)


@lru_cache(maxsize=1024)  # Each rule on types asks in turn.
def _retyping(old: Argument, new: Argument, is_return: bool) -> Retyping | None:
    narrow, wide = (new, old) if is_return else (old, new)
    if not is_subtype(narrow.compared_type, wide.compared_type):
        return Retyping.INCOMPATIBLE
    if old.size != new.size:
        return Retyping.RESIZED
    before, after = old.type.core.name, new.type.core.name
    if before != after and compared(old.type.core) == compared(new.type.core):
        if before in ENUMS and after in ENUMS:
            return Retyping.ENUM_SWAPPED
        if before in ENUMS or after in ENUMS:
            return Retyping.ENUM_AND_INT
        if before == "SymInt":
            return Retyping.SYMBOLS_LOST
    if not is_return and misfits(old, new):
        return Retyping.BROADCAST_LOST if after == "SymInt" else Retyping.CONVERTS_DIFFERENTLY
    if old.compared_type == new.compared_type:
        # Otherwise only a type variable was renamed.
        return Retyping.SYMBOLS_GAINED if after == "SymInt" else None
    return Retyping.LOOSENED


@lru_cache(maxsize=1024)
def misfits(old: Argument, new: Argument) -> list[Misfit]:
    """The sample values that the change refuses or alters, the usual ones first."""
    found = []
    for value in (*usual_values(old.type, old.size, 2), *odd_values(old.type)):
        before, after = delivered(value, old.type, old.size), delivered(value, new.type, new.size)
        if before is not None and before != after:
            found.append(Misfit(value, before, after))
    return found


def changes_cpp_type(match: Match) -> bool:
    """Whether an old kernel stops fitting. One written for `int` still registers for `SymInt`."""
    old, new = match.old, match.new
    widened = old.type.with_core(Type("SymInt")) if old.type.core.name == "int" else old.type
    is_array = old.type.required == Type(LIST, (Type("bool"),))  # std::array<bool, N>
    return new.type not in (old.type, widened) or (is_array and old.size != new.size)
