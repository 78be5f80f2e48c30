"""Decides how far a change is to blame, given an earlier state that users have."""

from __future__ import annotations

from collections.abc import Collection

from bccheck.commands.comparable import as_pytorch_lists
from bccheck.commands.unread import account_for_unread
from bccheck.common.matching import group
from bccheck.model.findings import ERROR, INFO, WARNING
from bccheck.model.snapshot import Snapshot
from bccheck.policy.profiles import OFF, Profile
from bccheck.readers.languages import language_of
from bccheck.rules.compare.engine import Detection, compare
from bccheck.schema.names import OperatorName


def breaks_since(
    earlier: Snapshot, side: Snapshot, profile: Profile, names: Collection[str] | None = None
) -> list[Detection]:
    """What `side` does to the operators of `earlier`, or only to those with these bare names."""
    if not earlier.is_source:
        side = as_pytorch_lists(side)
    sides = (_only(each, names) for each in (earlier, side))
    before, after, _, _ = account_for_unread(*sides, lists_all=False)
    detections = compare(before, after, forward=profile.forward_level != OFF)
    return [found for found in detections if found.old is not None]


def _only(side: Snapshot, names: Collection[str] | None) -> Snapshot:
    def is_kept(name: OperatorName) -> bool:
        return names is None or name.name in names

    return side._replace(
        declarations=[each for each in side.declarations if is_kept(each.name)],
        unknowns=[each for each in side.unknowns if each.op and is_kept(each.name)],
        unreadable_imports=(),
    )


class Blame:
    """A change is to blame only for what breaks `earlier`, and did not before the change."""

    def __init__(
        self, earlier: Snapshot, old: Snapshot, new: Snapshot, names: set[str], profile: Profile
    ) -> None:
        self._earlier = earlier
        self._profile = profile
        self._had = _only(earlier, names)
        known = set(map(_cause, breaks_since(earlier, old, profile, names)))
        fresh = (f for f in breaks_since(earlier, new, profile, names) if _cause(f) not in known)
        self._fresh = group(fresh, lambda found: (found.schema.op, found.direction))

    def ceiling(self, found: Detection) -> str:
        """The highest level that this detection may have."""
        if self._cannot_tell(found):
            return ERROR
        fresh = self._fresh.get((found.schema.op, found.direction), ())
        levels = {self._profile.level(each.rule, each.direction) for each in fresh}
        if ERROR in levels or any(each.rule is found.rule for each in fresh):
            return ERROR
        return WARNING if WARNING in levels else INFO

    def may_have(self, name: OperatorName | None) -> bool:
        """Whether the earlier state has, or may have, the unknown declaration of this name."""
        if name is None or any(not unknown.op for unknown in self._earlier.unknowns):
            return True
        if not self._earlier.is_source:  # A dump leaves out the declarations that were unknown.
            return True
        had = [each.name for each in self._had.declarations]
        had += (each.name for each in self._had.unknowns)
        return any(each.unqualified == name.unqualified for each in had)

    def _cannot_tell(self, found: Detection) -> bool:
        """What was not read of the earlier state must not pass for unreleased."""
        declaration = found.subject.declaration
        name = declaration.name
        unread = [each.name for each in self._earlier.unknowns if each.op and not each.is_partial]
        unread += (each.declaration.name for each in self._earlier.malformed)
        if name in unread or name.unqualified in unread:
            return True
        same = [each for each in self._had.declarations if each.name == name]
        if same:
            return any(
                each.is_function_signature != declaration.is_function_signature for each in same
            )
        if declaration.incomplete_reason and not self._earlier.is_source:
            return True  # A dump has only the schemas that were known in full.
        namesakes = [e for e in self._had.declarations if e.name.unqualified == name.unqualified]
        if namesakes and any(each.has_unset_namespace for each in (declaration, *namesakes)):
            return True
        file = declaration.file
        if self._earlier.has_skipped(file):
            return True
        for unknown in self._earlier.unknowns:
            is_compiled = unknown.is_compiled and language_of(file) != "python"
            if is_compiled or (not unknown.op and _is_same_file(unknown.file, file)):
                return True
        return False


def _is_same_file(one: str, other: str) -> bool:
    """The two trees may have different tops, as a wheel and its repository do."""
    return one.rpartition("/")[2] == other.rpartition("/")[2]


def _cause(found: Detection) -> tuple[object, ...]:
    return found.rule.id, found.direction, found.schema, found.hit.message
