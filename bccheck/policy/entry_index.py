"""Finds the allowlist entries whose `op` and `regex` fit an operator, without trying them all."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from bccheck.common import matching
from bccheck.model.findings import UNNAMED
from bccheck.policy.entries import AllowEntry
from bccheck.policy.regexes import TimedRegexes, required_texts
from bccheck.schema.names import OperatorName

_PIECE = 4


def spellings(name: OperatorName | None) -> set[str]:
    """The ways in which a pattern may name the operator."""
    if name is None:
        return {UNNAMED}
    if name.owner:
        qualified = f"{name.owner}.{name.name}"
        return {str(name), qualified, qualified.replace(".", "::", 1)}
    return {name.packet, f"{name.packet}.{name.overload or 'default'}"}


def names_operator(pattern: str, name: OperatorName | None) -> bool:
    return any(matching.matches(pattern, spelling) for spelling in spellings(name))


def _pieces(text: str) -> set[str]:
    return {text[start : start + _PIECE] for start in range(len(text) - _PIECE + 1)}


class EntryIndex:
    """A glob or a regex is filed under a piece of text that every match of it must have.

    That is the piece which the fewest others share, so an operator leads to few entries.
    """

    def __init__(self, entries: Sequence[AllowEntry]) -> None:
        self._entries = entries
        self._regexes = TimedRegexes()
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_piece: dict[str, list[int]] = defaultdict(list)
        self._unfiled: list[int] = []
        required: dict[int, set[str]] = {}
        for position, entry in enumerate(entries):
            if entry.op and "*" not in entry.op:
                self._by_name[entry.op].append(position)
            else:
                texts = [*entry.op.split("*"), *required_texts(entry.regex)]
                required[position] = {piece for text in texts for piece in _pieces(text)}
        shares = Counter(piece for pieces in required.values() for piece in pieces)
        for position, pieces in required.items():
            if pieces:
                self._by_piece[min(pieces, key=shares.__getitem__)].append(position)
            else:
                self._unfiled.append(position)

    def about(self, name: OperatorName | None, text: str) -> list[AllowEntry]:
        """`text` is the schema. The entries that name the operator exactly come first."""
        names = sorted(spellings(name))
        exact = [position for each in names for position in self._by_name.get(each, ())]
        others = list(self._unfiled)
        if self._by_piece:
            present = _pieces(" ".join([*names, text])) & self._by_piece.keys()
            others += (position for piece in present for position in self._by_piece[piece])
        entries = (self._entries[position] for position in (*exact, *sorted(others)))
        named = [entry for entry in entries if not entry.op or names_operator(entry.op, name)]
        return self._regexes.found_in(text, named)
