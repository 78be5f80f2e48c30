"""One use of an operator."""

import re
from enum import Enum, auto
from typing import NamedTuple

from bccheck.compare.calls import Call
from bccheck.location import Location


class Role(Enum):
    KERNEL = auto()
    """Implements it, or calls it through its C++ signature."""
    PYTHON_KERNEL = auto()
    CALLER = auto()
    SCRIPTED = auto()
    EXPORTED = auto()
    LISTED = auto()
    """Named in a plain list, so it may be any of the above."""


class Use(NamedTuple):
    """An empty namespace is not known. An overload of None is left to PyTorch to choose."""

    namespace: str
    name: str
    overload: str | None
    role: Role
    location: Location
    call: Call | None = None
    by_position: frozenset[str] = frozenset()
    """An exported call names every argument; these were passed by position."""
    is_mangled: bool = False
    """In `at::_ops::add_Tensor` the overload is part of the name."""

    @property
    def op(self) -> str:
        packet = f"{self.namespace}::{self.name}" if self.namespace else self.name
        return f"{packet}.{self.overload}" if self.overload else packet


def computed_use(location: Location) -> Use:
    """A kernel whose operator text cannot tell. It has no name, and is only warned about."""
    return Use("", "", None, Role.KERNEL, location)


def named_use(text: str, namespace: str, role: Role, location: Location) -> Use | None:
    """From `[ns::]name[.overload]`. Only in a plain list does a bare name mean every overload."""
    match = re.fullmatch(r"\s*(?:(\w+)::)?([A-Za-z_]\w*)(?:\.(\w*))?\s*(?:\(.*)?", text, re.DOTALL)
    if match is None:
        return None
    is_any = match[3] is None and role is Role.LISTED and "(" not in text
    overload = None if is_any else "" if match[3] in (None, "default") else match[3]
    return Use(match[1] or namespace, match[2], overload, role, location)
