"""The arguments of a call, as far as they are known."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Value(NamedTuple):
    """`kind` is a schema type's name, or `none`, `list`, `tuple`, `dict` or `tensor0d`."""

    kind: str
    data: Any = None


NOTHING = Value("none")
UNSEEN = Value("unseen")
"""An expression in a user's code whose value is not known."""


class Call(NamedTuple):
    positional: tuple[Value, ...]
    keywords: Mapping[str, Value]
