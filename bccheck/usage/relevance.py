"""Decides whether a detection hits a project, by how the project uses the operator."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from bccheck.arguments import NOTHING, UNSEEN, Value
from bccheck.compare.calls import bind, passed, why_refused
from bccheck.compare.change import Match
from bccheck.compare.engine import Detection
from bccheck.compare.hit import Trigger
from bccheck.compare.rules import operators
from bccheck.compare.torch_verdict import is_backward_compatible
from bccheck.compare.values import delivered, is_unseen
from bccheck.errors import counted
from bccheck.facts import Declaration, Role, Use
from bccheck.policy.verdict import Relevance
from bccheck.rules import CALLERS, KERNELS, SAVED, Severity
from bccheck.schema.model import OPTIONAL, Schema
from bccheck.schema.names import OperatorName
from bccheck.snapshot import Snapshot
from bccheck.usage.catalogue import Catalogue

_KERNELS = (Role.KERNEL, Role.PYTHON_KERNEL, Role.LISTED)


class UsedOperators:
    def __init__(self, uses: Sequence[Use], old: Snapshot, new: Snapshot) -> None:
        before, self._after = (Catalogue(d.text for d in side.declarations) for side in (old, new))
        self._uses = uses
        self._by_schema: dict[Schema, list[Use]] = defaultdict(list)
        self._missing: dict[str, Use] = {}
        for use in uses:
            schemas = before.reached(use) or self._after.reached(use)
            for schema in schemas:
                self._by_schema[schema].append(use)
            if not schemas:
                self._missing.setdefault(use.op, use)
        self.count = len({use.op for use in uses})

    def may_use(self, name: OperatorName) -> bool:
        """Whether some use has this name, for an operator that has no schema to match it with."""
        return any(
            use.name == name.name and (use.namespace in ("", name.namespace) or not name.namespace)
            for use in self._uses
        )

    def notes(self, left_out: Sequence[Declaration]) -> list[str]:
        """`left_out` are the old side's schemas that were not compared."""
        catalogue = Catalogue(declaration.text for declaration in left_out)
        uses = [use for _, use in sorted(self._missing.items())]
        notes = []
        if unchecked := [use for use in uses if catalogue.named(use)]:
            notes.append(f"among those not compared: {_in_use(unchecked)}")
        if strangers := [use for use in uses if not catalogue.named(use)]:
            notes.append(f"neither side has {_in_use(strangers)}")
        return notes

    def relevance(self, found: Detection) -> Relevance:
        hit = [use for use in self._by_schema.get(found.schema, ()) if self._is_hit(use, found)]
        hits_kernel = KERNELS in found.breaks and any(use.role in _KERNELS for use in hit)
        hits_export = found.rule.severity is Severity.NAMED and any(
            use.role is Role.EXPORTED for use in hit
        )
        places = tuple(dict.fromkeys(use.location for use in hit))
        return Relevance(places, hits_kernel or hits_export)

    def _is_hit(self, use: Use, found: Detection) -> bool:
        is_for_all = found.direction == "forward" or found.rule.severity is Severity.HARMLESS
        if is_for_all or use.role is Role.LISTED:
            return True
        if found.rule is operators.REMOVED:
            return (
                use.overload is not None or use.is_mangled or not self._has_heir(use, found.schema)
            )
        if found.rule is operators.CAPTURED:
            is_call = use.role in (Role.CALLER, Role.SCRIPTED) and use.overload is None
            return is_call and (
                use.call is None
                or found.new is None
                or bind(use.call, found.new.schema) is not None
            )
        if found.rule.severity is Severity.NAMED:
            return use.role is Role.EXPORTED and bool(found.breaks)
        if use.role in _KERNELS:
            return KERNELS in found.breaks or (
                use.role is Role.PYTHON_KERNEL and _changes_keywords(found)
            )
        # An exported program calls through Python, where `...` makes no difference.
        is_spared = use.role is Role.EXPORTED and found.rule.id == "varargs-changed"
        return not is_spared and _is_call_hit(use, found)

    def _has_heir(self, use: Use, gone: Schema) -> bool:
        """A use that names no overload does not notice one being renamed."""
        heirs = (schema._replace(overload=gone.overload) for schema in self._after.named(use))
        return any(is_backward_compatible(gone, heir) for heir in heirs)


def _in_use(uses: list[Use]) -> str:
    listed = ", ".join(f"{use.op} ({use.location})" for use in uses)
    return f"{counted(len(uses), 'operator')} in use: {listed}"


def _changes_keywords(found: Detection) -> bool:
    """A Python kernel is handed keyword-only arguments by name."""
    match = found.hit.match
    if match is None or match.is_return or not (match.old.keyword_only or match.new.keyword_only):
        return False
    return found.hit.trigger in (Trigger.BY_KEYWORD, Trigger.BY_POSITION)


def _is_written_for_the_new_schema(use: Use, found: Detection) -> bool:
    if use.call is None or found.new is None:
        return False
    return bool(why_refused(use.call, found.schema)) and not why_refused(use.call, found.new.schema)


def _is_call_hit(use: Use, found: Detection) -> bool:
    hit, index = found.hit, found.hit.old_index
    is_named = (CALLERS if use.role is Role.CALLER else SAVED) in found.breaks
    given = passed(use.call, found.schema) if use.call else None
    if use.role is Role.CALLER and _is_written_for_the_new_schema(use, found):
        return False
    if hit.trigger is Trigger.VALUE and index is not None and (given is None or index in given):
        return _is_value_hit(use, found, UNSEEN if given is None else given[index], is_named)
    if not is_named or use.call is None or given is None or index is None:
        return is_named
    if use.role is Role.EXPORTED and hit.trigger is Trigger.BY_POSITION and found.new:
        return _export_misplaces(use, found.new.schema)
    count = len(use.call.positional)
    return {
        Trigger.PASSED: index in given,
        Trigger.BY_KEYWORD: index in given and index >= count,
        Trigger.BY_POSITION: index < count,
        Trigger.OMITTED: index not in given,
        Trigger.VALUE: hit.match is not None and _changes_length(hit.match),
    }.get(hit.trigger, True)


def _changes_length(match: Match) -> bool:
    """`int[2] n=1` to `int[3] n=1` is one edit, which also hits calls that leave `n` out."""
    old, new = match.old.default, match.new.default
    return old is not None and new is not None and len(old.items) != len(new.items)


def _is_value_hit(use: Use, found: Detection, value: Value, is_named: bool) -> bool:
    assert found.hit.match is not None
    old, new = found.hit.match.old, found.hit.match.new
    # None still binds to a plain Tensor, but the kernel no longer expects it.
    loses_none = old.type.name == OPTIONAL and new.type.name != OPTIONAL
    if loses_none and value in (NOTHING, UNSEEN):
        return True
    if is_unseen(value) or (use.role is Role.SCRIPTED and not loses_none):
        return is_named
    before, after = (delivered(value, argument.type, argument.size) for argument in (old, new))
    if before is None or after is None:
        return before is not None or is_named
    # A whole number that becomes a float of equal value hurts nobody.
    return before != after and (before.kind, after.kind, before.data) != (
        "int",
        "float",
        after.data,
    )


def _export_misplaces(use: Use, new: Schema) -> bool:
    """The loader puts what was positional in the new order, and leaves no gap for a default."""
    assert use.call is not None
    if not use.by_position:  # Before PyTorch stored how each was passed, it went by the schema.
        return False
    placed = [(i, a) for i, a in enumerate(new.arguments) if a.name in use.by_position]
    return any(
        index != place or argument.keyword_only for place, (index, argument) in enumerate(placed)
    )
