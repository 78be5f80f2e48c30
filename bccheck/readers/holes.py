"""Holes: the parts of a string that source alone cannot tell.

A hole is written into the string itself, in private-use characters. So the code that builds a
schema can be followed with ordinary string operations, none of which looks inside a hole.
"""

from __future__ import annotations

import json
import re
from typing import NamedTuple

_FIRST = 0xF0000
_END = chr(_FIRST + 0x80)
_HIDE = {code: _FIRST + code for code in range(0x80)}
_REVEAL = {hidden: code for code, hidden in _HIDE.items()}
HOLE = re.compile(f"[{chr(_FIRST)}-{chr(_FIRST + 0x7F)}]+{_END}?|{_END}")
_LONGEST_SOURCE = 2000


class Hole(NamedTuple):
    source: str
    """What was written in its place."""
    problem: str = ""
    is_refused: bool = False
    """Whether the problem is one for which PyTorch would refuse the operator."""
    is_argument: bool = False
    """Whether it is a parameter of the function at hand, which a caller may supply."""
    is_type: bool = False
    """Whether it is known to be one type, wherever it stands."""

    def __str__(self) -> str:
        source = self.source
        if len(source) > _LONGEST_SOURCE:
            import hashlib

            digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:16]
            source = f"{source[:200]}... ({digest})"
        return json.dumps([source, *self[1:]]).translate(_HIDE) + _END


def has_holes(text: str) -> bool:
    return not text.isascii() and HOLE.search(text) is not None


def holes_in(text: str) -> list[Hole]:
    return [_decoded(written) for written in HOLE.findall(text)]


def _decoded(written: str) -> Hole:
    try:
        source, problem, *flags = json.loads(written[:-1].translate(_REVEAL))
    except (ValueError, TypeError, RecursionError):  # A slice of the string cut through it.
        return Hole("...")
    return Hole(str(source), str(problem), *map(bool, flags[:3]))


def known_start(text: str) -> str:
    return HOLE.split(text, maxsplit=1)[0]


def shown(text: str) -> str:
    """The text on one line, with each hole as `{its source}`."""
    return " ".join(HOLE.sub(lambda match: f"{{{_decoded(match[0]).source}}}", text).split())
