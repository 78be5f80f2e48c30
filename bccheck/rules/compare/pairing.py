"""Decides which new declaration each old one is judged against."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from bccheck.common import limits
from bccheck.common.matching import group
from bccheck.model.conditions import Condition
from bccheck.model.facts import Declaration, Site
from bccheck.rules.compare.torch_verdict import is_backward_compatible
from bccheck.schema.model import Schema
from bccheck.schema.names import packet_of
from bccheck.schema.parser import parse


class Entry(NamedTuple):
    declaration: Declaration
    schema: Schema

    @property
    def owner(self) -> str:
        """The class of a method, static or not."""
        return self.declaration.static_of or self.schema.owner

    @property
    def condition(self) -> Condition:
        """What a build must meet to have it."""
        site = self.declaration.site
        return site.condition if site else True


class Pair(NamedTuple):
    """`new` is None for a removal. `rivals` are the other new schemas of that name."""

    old: Entry
    new: Entry | None
    rivals: Sequence[Entry] = ()


class Packet(NamedTuple):
    """All overloads of a name that has changed in some way, in the order of each input."""

    old: list[Entry]
    new: list[Entry]


_identity = attrgetter("text", "site", "static_of", "bindings")


def changed_packets(old: Sequence[Declaration], new: Sequence[Declaration]) -> Iterator[Packet]:
    """Only the lines that differ, and their namesakes, are parsed."""
    before, after = (set(map(_identity, side)) for side in (old, new))
    gone, fresh = before - after, after - before
    del before, after
    names, reprinted = set(), set()
    for text, *rest in gone:
        if (same := (_with_bare_return(text), *rest)) in fresh:
            fresh.remove(same)
            reprinted.add(packet_of(text))
        else:
            names.add(packet_of(text))
    names.update(packet_of(text) for text, *_ in fresh)
    names |= _reordered(old, new, reprinted - names)
    sides: dict[str, tuple[list[Declaration], list[Declaration]]] = {n: ([], []) for n in names}
    for index, side in enumerate((old, new) if names else ()):
        for declaration in side:
            if namesakes := sides.get(packet_of(declaration.text)):
                namesakes[index].append(declaration)
    for name in sorted(names):
        yield Packet(*map(_entries, sides.pop(name)))


def _with_bare_return(text: str) -> str:
    """Turns `-> (Tensor)`, as PyTorch printed it before 1.13, into `-> Tensor`."""
    start, arrow, returned = text.rpartition(") -> (")
    is_lone = arrow and returned.endswith(")") and returned[:1].isalpha() and "," not in returned
    return f"{start}) -> {returned[:-1]}" if is_lone else text


def _reordered(old: Sequence[Declaration], new: Sequence[Declaration], more: set[str]) -> set[str]:
    """The names whose overloads have another order: in source, and those of `more` in a dump."""

    def overloads(side: Sequence[Declaration]) -> dict[str, list[str]]:
        texts = (each.text for each in side if each.site or (more and packet_of(each.text) in more))
        return group(map(_with_bare_return, texts) if more else texts, packet_of)

    before, after = overloads(old), overloads(new)
    return {name for name, texts in before.items() if after.get(name, texts) != texts}


def _entries(declarations: list[Declaration]) -> list[Entry]:
    if len(declarations) > 1:
        declarations = [same[0] for same in group(declarations, _identity).values()]
    return [Entry(declaration, parse(declaration.text)) for declaration in declarations]


def pair_up(packet: Packet) -> tuple[list[Pair], list[Entry]]:
    """The pairs that differ, and the new declarations that succeed nothing."""
    new_groups = group(packet.new, lambda entry: entry.schema.overload)
    pairs: list[Pair] = []
    for overload, old in group(packet.old, lambda entry: entry.schema.overload).items():
        new = new_groups.get(overload, [])
        if len(old) == len(new) == 1 and old[0].owner == new[0].owner:
            pairs.append(Pair(old[0], new[0]))
        elif any(entry.declaration.site for entry in new):
            # Methods of two classes share a name, but are no twins.
            of_class = group(new, lambda entry: entry.owner)
            for owner, twins in group(old, lambda entry: entry.owner).items():
                pairs += _pair_twins(twins, of_class.get(owner, []))
        else:
            pairs += _pair_repeats(old, new)
    differing = [pair for pair in pairs if pair.new is None or pair.new.schema != pair.old.schema]
    return differing, _added(packet, [pair.new for pair in pairs if pair.new])


def _added(packet: Packet, successors: list[Entry]) -> list[Entry]:
    taken = set(map(id, successors))
    left = [entry for entry in packet.new if id(entry) not in taken]
    if not left or not packet.old:  # As for most names, whose schemas then need no hashing.
        return left
    known = {(entry.owner, entry.schema) for entry in (*packet.old, *successors)}
    overloads = {(entry.owner, entry.schema.overload) for entry in packet.old}
    return [
        entry
        for entry in left
        if (entry.owner, entry.schema) not in known
        and not (entry.declaration.site and (entry.owner, entry.schema.overload) in overloads)
    ]


def _pair_repeats(old: list[Entry], new: list[Entry]) -> Iterator[Pair]:
    """In a dump a name can repeat, and an old schema passes if any candidate accepts it."""
    old_schemas, new_schemas = ({entry.schema for entry in side} for side in (old, new))
    index = _Candidates(sorted(new, key=lambda entry: entry.schema in old_schemas))
    for entry in old:
        if entry.schema in new_schemas:
            continue
        rivals = index.like(entry.schema)
        fitting = [c for c in rivals if is_backward_compatible(entry.schema, c.schema)]
        namesakes = [c for c in rivals if c.owner == entry.owner]
        fresh = [c for c in namesakes if c.schema not in old_schemas]
        yield Pair(entry, _nearest(entry, fitting or fresh or namesakes), rivals)


class _Candidates:
    """Finds a bounded number of likely successors, so that repeats do not go quadratic."""

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self._by_prefix: dict[int, list[Entry]] = defaultdict(list)
        if len(entries) > limits.RIVAL_OVERLOADS:
            for entry in entries:
                for key in _prefix_keys(entry.schema):
                    self._by_prefix[key].append(entry)

    def like(self, schema: Schema) -> list[Entry]:
        if not self._by_prefix:
            return self._entries
        buckets = [self._by_prefix[key] for key in _prefix_keys(schema) if key in self._by_prefix]
        smallest = sorted(buckets, key=len)[:2]
        return [entry for bucket in smallest for entry in islice(bucket, 4)] or self._entries[:1]


def _prefix_keys(schema: Schema) -> Iterator[int]:
    """For each run of leading arguments, a hash of its names, and one of its names and types."""
    names = typed = 0
    for argument in schema.arguments:
        names = hash((names, argument.name))
        typed = hash(
            (typed, argument.name, argument.compared_type, argument.size, argument.default)
        )
        yield from (names, typed)


def _pair_twins(old: list[Entry], new: list[Entry]) -> Iterator[Pair]:
    """In source an operator is often declared twice, and each must have its own successor."""
    waiting, unclaimed = old, new
    for place in _PLACES:
        successors = _by_place(unclaimed, place)
        unmatched = []
        for key, twins in _by_place(waiting, place).items():
            if key in successors:
                yield from _pair_sets(twins, successors.pop(key))
            else:
                unmatched += twins
        waiting, unclaimed = unmatched, [entry for left in successors.values() for entry in left]
    # Dropping one of two twins changes nothing for users, if they were of the same schema.
    yield from _pair_repeats(waiting, new)


# From the nearest place in which to look for a successor to the farthest.
_PLACES: tuple[Callable[[Site], Hashable], ...] = (
    lambda site: site,
    lambda site: site.file,
    lambda site: (posixpath.basename(site.file), site.branch),
    lambda site: posixpath.splitext(site.file)[1],
    lambda site: "anywhere",
)


def _by_place(
    entries: list[Entry], place: Callable[[Site], Hashable]
) -> dict[Hashable, list[Entry]]:
    def key(entry: Entry) -> Hashable:
        site = entry.declaration.site
        return "anywhere" if site is None else place(site)

    return group(entries, key)


def _pair_sets(old: list[Entry], new: list[Entry]) -> Iterator[Pair]:
    """Every old schema needs a successor, and every altered new one must answer to an old."""
    pairs = list(_pair_repeats(old, new))
    yield from (pair._replace(rivals=()) for pair in pairs)
    judged = {entry.schema for entry in old} | {pair.new.schema for pair in pairs if pair.new}
    for entry in new:
        if entry.schema not in judged:
            yield Pair(_nearest(entry, old[: limits.RIVAL_OVERLOADS]) or old[0], entry)


def _nearest(entry: Entry, candidates: Sequence[Entry]) -> Entry | None:
    def features(schema: Schema) -> set[object]:
        names = (argument.name for argument in schema.arguments)
        types = enumerate(argument.type for argument in schema.arguments)
        return {*schema.arguments, *names, *types, schema.returns}

    if len(candidates) < 2:
        return candidates[0] if candidates else None
    own = features(entry.schema)
    return min(candidates, key=lambda candidate: len(own ^ features(candidate.schema)))
