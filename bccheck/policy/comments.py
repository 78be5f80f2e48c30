"""Comments such as `bccheck: ignore[no-effect]`, which accept a lint finding where it stands."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from bccheck.model.location import Location
from bccheck.model.snapshot import Snapshot

# A string is matched too, so that a comment's words inside one are passed over.
_STRING_OR_COMMENT = re.compile(
    r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"""|(?:#|//|/\*)[^"\n]*?\bbccheck: ?ignore\[([^\]\n]*)\]"""
)


class Comments:
    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self._lines_of = cache(
            lambda path: next(filter(None, (s.text_of(path) for s in snapshots)), "").split("\n")
        )

    def accept(self, rule_id: str, location: Location) -> bool:
        """The comment may stand on any line of the finding's span."""
        lines = self._lines_of(location.path)[
            location.line - 1 : location.end_line or location.line
        ]
        listed = ",".join(_STRING_OR_COMMENT.findall("\n".join(lines)))
        return rule_id in map(str.strip, listed.split(","))
