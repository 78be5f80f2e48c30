"""Holes: the parts of a string that source alone cannot tell.

A hole is written into the string itself, in private-use characters. So the code that builds a
schema can be followed with ordinary string operations, none of which looks inside a hole.
"""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from bccheck.model.facts import UnknownPart
from bccheck.schema.dialect import COMPUTED_DEFAULT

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


_LONGEST_LABEL = 60
_DEFAULT = re.compile(rf"""(\w+)\s*=\s*(["']?)({HOLE.pattern})\2(?=\s*[,)])""")
_REST_OF_TYPE = re.compile(
    r"(?:\([\w!]+\)|[\s?\[\]),]|(?<=,)\s*[\w.]+(?=[?\[\],)]))*?\s(\w+)\s*[=,)]"
)


def as_partial(text: str) -> tuple[str, tuple[UnknownPart, ...]] | None:
    """The schema and its unknown parts, or None if more than types and defaults is unknown."""
    if "(" not in known_start(text) or any(hole.is_refused for hole in holes_in(text)):
        return None
    parts: list[UnknownPart] = []

    def default(match: re.Match[str]) -> str:
        (hole,) = holes_in(match[3])
        parts.append(
            UnknownPart(hole.problem or f"the default of `{match[1]}` is computed", hole.source)
        )
        return f'{match[1]}="{COMPUTED_DEFAULT}"'

    text = _DEFAULT.sub(default, text)
    while match := HOLE.search(text):
        (hole,) = holes_in(match[0])
        before, after = text[: match.start()], text[match.end() :]
        name = _REST_OF_TYPE.match(after)
        starts_an_item = before.rstrip().endswith(("(", ",", "->"))
        if not starts_an_item or not (hole.is_type or name or "->" in before):
            return None
        subject = f"`{name[1]}`" if name and "->" not in before else "a return"
        parts.append(
            UnknownPart(hole.problem or f"the type of {subject} is not known", hole.source)
        )
        text = f"{before}<{_label(hole.source)}>{after}"
    return text, tuple(parts)


def _label(source: str) -> str:
    """A name for an unknown type that the grammar takes. Its whole source is kept beside it."""
    name = source.partition(" = ")[0]
    return re.sub(r"[^\w.:]+", "_", name, flags=re.ASCII).strip("_")[:_LONGEST_LABEL] or "_"
