"""Comments such as `bccheck: ignore[no-effect]`, which accept a lint finding where it stands."""

import re
from collections.abc import Sequence
from functools import cache

from bccheck.model.location import Location
from bccheck.model.snapshot import Snapshot

# A string is matched too, so that a comment's words inside one are passed over.
_STRING_OR_COMMENT = (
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
        last = location.end_line or location.line
        text = "\n".join(self._lines_of(location.path)[location.line - 1 : last])
        listed = ",".join(re.findall(_STRING_OR_COMMENT, text))
        return rule_id in map(str.strip, listed.split(","))
