"""An old and a new schema with their arguments lined up, and what a rule yields on them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from bccheck.model.signatures import Value
from bccheck.rules.compare import torch_verdict
from bccheck.schema.model import Argument, Schema


class Match(NamedTuple):
    """One argument or return as it was and as it is."""

    old: Argument
    new: Argument
    old_index: int
    new_index: int
    is_return: bool = False

    @property
    def was_inferred(self) -> bool:
        """Whether it had the name that PyTorch makes up, `_0` or `_1`, and now has a real one."""
        return self.old.name == f"_{self.old_index}" and not self.new.name.lstrip("_").isdecimal()

    @property
    def label(self) -> str:
        return f"return {self.old_index + 1}" if self.is_return else f"`{self.new.name}`"


class Change:
    def __init__(self, old: Schema, new: Schema) -> None:
        self.old, self.new = old, new
        self.torch_accepts = torch_verdict.is_backward_compatible(old, new)
        self.new_index_of = (
            dict(torch_verdict.positions(old, new))
            if self.torch_accepts
            else _line_up(old.arguments, new.arguments)
        )
        """For the index of each old argument that is still there, its new index."""
        self.arguments = [
            Match(old.arguments[here], new.arguments[there], here, there)
            for here, there in sorted(self.new_index_of.items())
        ]
        self.returns = [
            Match(before, after, index, index, is_return=True)
            for index, (before, after) in enumerate(zip(old.returns, new.returns, strict=False))
            if len(old.returns) == len(new.returns)
        ]
        self.edited = [match for match in self.arguments if match.old != match.new]
        self.edited_returns = [match for match in self.returns if match.old != match.new]
        reordered = sorted(self.arguments, key=lambda match: match.new_index)
        pairs = zip(self.arguments, reordered, strict=True)
        self.displaced = [was for was, now in pairs if was is not now]
        """The arguments whose order among themselves has changed."""
        kept = set(self.new_index_of.values())
        self.added = [pair for pair in enumerate(new.arguments) if pair[0] not in kept]
        self.removed = [
            pair for pair in enumerate(old.arguments) if pair[0] not in self.new_index_of
        ]

    def pushed_back(self, new_index: int) -> Match | None:
        """The first old argument that now stands after `new_index`."""
        return next((match for match in self.arguments if match.new_index > new_index), None)


def _line_up(old: Sequence[Argument], new: Sequence[Argument]) -> dict[int, int]:
    """By name first. What is left between the same neighbours on both sides was renamed."""
    new_indices = {key: index for index, key in enumerate(_keys(new))}
    moved_to = {i: new_indices[key] for i, key in enumerate(_keys(old)) if key in new_indices}
    old_runs = _unmatched_runs(len(old), moved_to)
    new_runs = _unmatched_runs(len(new), {there: there for there in moved_to.values()})
    for anchor, gone in old_runs.items():
        fresh = new_runs.get(anchor, [])
        if len(gone) == len(fresh):
            moved_to.update(zip(gone, fresh, strict=True))
            continue
        for here in gone:
            alike = [there for there in fresh if new[there].type == old[here].type]
            if alike:
                moved_to[here] = alike[0]
                fresh = [there for there in fresh if there > alike[0]]
    return moved_to


def _keys(arguments: Sequence[Argument]) -> Iterator[tuple[str, int]]:
    """PyTorch lets a name repeat, so a key is the name and its occurrence."""
    seen: Counter[str] = Counter()
    for argument in arguments:
        seen[argument.name] += 1
        yield argument.name, seen[argument.name]


def _unmatched_runs(length: int, anchors: dict[int, int]) -> dict[int, list[int]]:
    """The unmatched indices, under the new index of the matched argument before them."""
    runs = defaultdict(list)
    anchor = -1
    for index in range(length):
        if index in anchors:
            anchor = anchors[index]
        else:
            runs[anchor].append(index)
    return runs


class Trigger(Enum):
    """What a call must do with the argument for the change to affect it."""

    ALWAYS = auto()
    PASSED = auto()
    BY_KEYWORD = auto()
    BY_POSITION = auto()
    OMITTED = auto()
    VALUE = auto()
    UNBOUND = auto()
    """The call binds as it did: what changes is the result or a side effect."""


class Hit(NamedTuple):
    """One occurrence of a rule. Fields left at None take the rule's own."""

    message: str
    match: Match | None = None
    trigger: Trigger = Trigger.ALWAYS
    about: int | None = None
    """The old argument that the trigger speaks of, if not the match's."""
    subject: str = ""
    """The new argument to point at, if not the match's."""
    value: Value | None = None
    breaks: tuple[str, ...] | None = None
    silent: bool | None = None
    hint: str = ""
    """For a removal, where the operator probably went."""

    @property
    def message_with_hint(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message

    @property
    def old_index(self) -> int | None:
        if self.about is not None or self.match is None or self.match.is_return:
            return self.about
        return self.match.old_index
