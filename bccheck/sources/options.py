"""What a user tells the readers."""

from collections.abc import Mapping
from typing import NamedTuple


class Wrapper(NamedTuple):
    """A project's own function or decorator that defines an operator."""

    name: str
    namespace: str = ""


class SourceOptions(NamedTuple):
    macros: Mapping[str, str] = {}
    wrappers: tuple[Wrapper, ...] = ()
    exclude: tuple[str, ...] = ()


class LiveOptions(NamedTuple):
    """How to reach an installed PyTorch, and what to load into it first."""

    python: str | None = None
    imports: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
