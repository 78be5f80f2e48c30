"""Decides whether a change to a schema hits one kernel, or one call that binds as Python's do."""

from __future__ import annotations

from bccheck.model.facts import Role, Use
from bccheck.model.signatures import NOTHING, UNSEEN, CppKernel, PythonKernel, Value
from bccheck.rules.compare.calls import passed, why_not_unpacked, why_refused
from bccheck.rules.compare.change import Change, Match, Trigger
from bccheck.rules.compare.engine import Detection
from bccheck.rules.compare.values import delivered, is_unseen
from bccheck.rules.linting import autograd, cpp_types, python_kernels
from bccheck.rules.linting.side import less_what_wrappers_take
from bccheck.rules.registry import CALLERS, SAVED
from bccheck.schema.model import OPTIONAL, Schema


def fault_of_kernel(kernel: CppKernel | PythonKernel, schema: Schema) -> str:
    """Why the kernel does not fit, as a sentence, or an empty string."""
    if isinstance(kernel, CppKernel):
        fault = cpp_types.misfit(kernel, schema)
    elif kernel.is_for_autograd:
        message, doubt = autograd.fault_of(kernel, schema)
        fault = "" if doubt else message
    else:
        fault = python_kernels.misfit(kernel, less_what_wrappers_take(kernel, schema))
    return fault and f"{kernel.label} {fault}"


def is_kernel_adapted(use: Use, found: Detection) -> bool:
    """Whether a kernel is seen to fit the new schema, and to get each value where it expects it."""
    kernel = use.kernel
    if kernel is None or use.doubt or found.new is None or getattr(kernel, "takes_more", False):
        return False
    old, new = found.schema, found.new.schema
    if fault_of_kernel(kernel, new) or found.rule.id == "default-changed":
        return False
    if found.hit.trigger is Trigger.UNBOUND:  # Only new returns can be seen in a function.
        is_of_returns = found.rule.id.startswith("return")
        return is_of_returns and bool(fault_of_kernel(kernel, new._replace(returns=old.returns)))
    if found.hit.match and found.hit.match.old.type != found.hit.match.new.type:
        index = found.hit.match.new_index
        if isinstance(kernel, CppKernel) and not kernel.parameters[index]:
            return False
    moved = {there for here, there in Change(old, new).new_index_of.items() if here != there}
    is_rewritten = bool(fault_of_kernel(kernel, old))
    before = {argument.name for argument in old.arguments}
    return all(
        name == argument.name or (is_rewritten and name not in before)
        for index, (name, argument) in enumerate(zip(kernel.names, new.arguments, strict=False))
        if index in moved
    )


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


def _is_written_for_the_new_schema(use: Use, found: Detection) -> bool:
    if use.call is None or found.new is None:
        return False
    old, new = found.schema, found.new.schema
    if found.rule.id == "return-count-changed":
        return bool(why_not_unpacked(use.results, old)) and not why_not_unpacked(use.results, new)
    if found.hit.trigger is Trigger.UNBOUND and not use.results:
        return False
    return bool(why_refused(use.call, old)) and not why_refused(use.call, new)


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
    is_widened = before.kind == "int" and after == Value("float", before.data)
    return before != after and not is_widened


def _export_misplaces(use: Use, new: Schema) -> bool:
    """The loader puts what was positional in the new order, and leaves no gap for a default."""
    assert use.call is not None
    if not use.by_position:  # Before PyTorch stored how each was passed, it went by the schema.
        return False
    placed = [(i, a) for i, a in enumerate(new.arguments) if a.name in use.by_position]
    return any(
        index != place or argument.keyword_only for place, (index, argument) in enumerate(placed)
    )
