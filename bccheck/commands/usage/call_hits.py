"""Decides whether a change to a schema hits one call, in Python or in a model that binds alike."""

from __future__ import annotations

from bccheck.model.facts import Role, Use
from bccheck.model.signatures import NOTHING, UNSEEN, Value
from bccheck.rules.compare.calls import passed, why_refused
from bccheck.rules.compare.change import Match, Trigger
from bccheck.rules.compare.engine import Detection
from bccheck.rules.compare.values import delivered, is_unseen
from bccheck.rules.registry import CALLERS, SAVED
from bccheck.schema.model import OPTIONAL, Schema


def _is_written_for_the_new_schema(use: Use, found: Detection) -> bool:
    if use.call is None or found.new is None:
        return False
    return bool(why_refused(use.call, found.schema)) and not why_refused(use.call, found.new.schema)


def is_call_hit(use: Use, found: Detection) -> bool:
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
