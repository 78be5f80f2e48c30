"""A place in an input."""

from typing import NamedTuple


class Location(NamedTuple):
    """A file, as the user would name it, and a line counted from 1."""

    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"
