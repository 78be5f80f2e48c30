"""Guesses where a removed operator went."""

from collections import Counter
from collections.abc import Sequence

from bccheck.common.matching import group
from bccheck.schema.model import Schema

_MOST_TRIED = 8
_ALIKE = 0.85


def _signature(schema: Schema) -> object:
    return schema.arguments, schema.returns


class Replacements:
    """Looks among the added operators for what took a removed one's place."""

    def __init__(self, added: Sequence[Schema], removed: Sequence[Schema]) -> None:
        self._removed_alike = Counter(map(_signature, removed))
        self._by_name = group(added, lambda schema: (schema.name, schema.overload))
        self._by_signature = group(added, lambda schema: (schema.namespace, _signature(schema)))
        self._by_packet = group(added, lambda schema: schema.packet)

    def hint(self, gone: Schema) -> str:
        """A clause for the message, or nothing."""
        namesakes = self._by_name.get((gone.name, gone.overload), [])[:_MOST_TRIED]
        moved = [schema for schema in namesakes if schema.namespace]
        if moved and gone.namespace:
            best = max(moved, key=lambda schema: _signature(schema) == _signature(gone))
            return f"it probably moved to `{best.op}`"
        renamed = self.renamed(gone)
        return f"it was probably renamed to `{renamed.op}`" if renamed else ""

    def renamed(self, gone: Schema) -> Schema | None:
        twins = self._by_signature.get((gone.namespace, _signature(gone)), [])[:_MOST_TRIED]
        names = [argument.name for argument in gone.arguments]
        for sibling in self._by_packet.get(gone.packet, [])[:_MOST_TRIED]:
            if sibling.owner == gone.owner and [a.name for a in sibling.arguments] == names:
                return sibling
        if not twins:
            return None
        from difflib import SequenceMatcher

        def likeness(schema: Schema) -> float:
            fewer, more = sorted(({*s.name.split("_")} for s in (gone, schema)), key=len)
            ratio = SequenceMatcher(None, gone.name, schema.name).ratio()
            # A name that only gained or lost words is alike, however long those are.
            return ratio + _ALIKE if fewer <= more else ratio

        best = max(twins, key=likeness)
        is_distinctive = len(twins) == self._removed_alike[_signature(gone)] == 1 and len(names) > 1
        return best if is_distinctive or likeness(best) >= _ALIKE else None
