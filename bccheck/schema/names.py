"""An operator's name, taken from the start of a schema without running the grammar."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from bccheck.schema.model import CLASS_PREFIX


class OperatorName(NamedTuple):
    """The parts of `aten::add.out`. A class method has an `owner` instead of a namespace."""

    namespace: str
    name: str
    overload: str = ""
    owner: str = ""
    """The method's class, as `namespace.Class`."""

    @property
    def packet(self) -> str:
        """The name that all overloads share."""
        return f"{self.namespace}::{self.name}" if self.namespace else self.name

    @property
    def library(self) -> str:
        """The namespace of the operator, or of the method's class."""
        return self.namespace or self.owner.partition(".")[0]

    @property
    def unqualified(self) -> OperatorName:
        """The name without its namespace, to match one whose namespace is not known."""
        return OperatorName("", self.name, self.overload, self.owner.rpartition(".")[2])

    def __str__(self) -> str:
        """The name that reports and allowlists use, which is `Class.method` for a method."""
        name = f"{self.packet}.{self.overload}" if self.overload else self.packet
        return f"{self.owner.rpartition('.')[2]}.{name}" if self.owner else name


@lru_cache(maxsize=16384)
def name_of(text: str) -> OperatorName:
    """The name of a schema, or of a text that is only a name."""
    head, _, signature = text.partition("(")
    namespace, _, rest = "".join(head.split()).rpartition("::")
    name, _, overload = rest.partition(".")
    if namespace or not signature.lstrip().startswith(CLASS_PREFIX):
        return OperatorName(namespace, name, overload)
    owner = signature.split()[0].removeprefix(CLASS_PREFIX)
    return OperatorName("", name, overload, owner)


@lru_cache(maxsize=16384)
def packet_of(text: str) -> str:
    """`name_of(text).packet`, in a third of the time, for the thousands of lines in a dump."""
    name = text.partition("(")[0].partition(".")[0]
    return "".join(name.split()) if " " in name or "\t" in name else name


def in_namespace(text: str, namespace: str) -> str:
    """The schema of an operator or a method, moved to another namespace."""
    owner = name_of(text).owner
    if not owner:
        return f"{namespace}::{text.partition('::')[2]}"
    return text.replace(
        CLASS_PREFIX + owner, f"{CLASS_PREFIX}{namespace}.{owner.partition('.')[2]}"
    )


def is_unset_macro(namespace: str) -> bool:
    """A namespace in capitals is most likely a build macro that stands for itself."""
    return re.match(r"[A-Z]{2,}(?:_[A-Z]+)+", namespace) is not None
