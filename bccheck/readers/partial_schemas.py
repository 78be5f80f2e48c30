"""Makes a partial schema of a text with holes, if each hole is one type or one default.

`f(Tensor x, {Tag} tag, int n={limit()})` becomes `f(Tensor x, <Tag> tag, int n="<computed>")`.
"""

from __future__ import annotations

import re

from bccheck.model.facts import UnknownPart
from bccheck.readers.holes import HOLE, holes_in, known_start
from bccheck.schema.dialect import COMPUTED_DEFAULT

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
