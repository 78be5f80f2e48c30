"""Finds a call that works on the old schema and fails, or binds other values, on the new."""

from collections.abc import Iterator
from typing import NamedTuple

from bccheck.model.signatures import Call
from bccheck.rules.compare.calls import bind, sample_call, show_call
from bccheck.rules.compare.change import Change, Hit, Trigger
from bccheck.rules.compare.values import usual_values
from bccheck.schema.model import Schema

_RARE_SEED = 41


class Witness(NamedTuple):
    code: str | None
    """None when the call cannot be written as an expression."""
    fails: bool


def find_witness(change: Change, hit: Hit) -> Witness | None:
    """A silent witness if there is one, since that is the worse news."""
    failing = None
    for call in _candidates(change.old, hit):
        before = bind(call, change.old) if call else None
        if call is None or before is None:
            continue
        after = bind(call, change.new)
        if after is None:
            failing = failing or call
        elif any(before[here] != after[there] for here, there in change.new_index_of.items()):
            return Witness(show_call(call, change.old), fails=False)
    return failing and Witness(show_call(failing, change.old), fails=True)


def witness_of_removal(old: Schema) -> Witness | None:
    call = sample_call(old, {})
    says_what_it_takes = old.arguments or not old.is_vararg
    if call is None or bind(call, old) is None or not says_what_it_takes:
        return None
    return Witness(show_call(call, old), fails=True)


def _candidates(old: Schema, hit: Hit) -> Iterator[Call | None]:
    index = hit.old_index
    positional = [i for i, argument in enumerate(old.arguments) if not argument.keyword_only]
    if hit.trigger is Trigger.UNBOUND:
        return
    if hit.trigger is Trigger.ALWAYS or index is None:
        yield sample_call(old, {})
        yield sample_call(old, dict.fromkeys(positional))
    elif hit.trigger is Trigger.OMITTED:
        # A required list may follow a default, and only a keyword can then skip the default.
        skips = any(old.arguments[later].default is None for later in positional[index + 1 :])
        yield sample_call(old, {}, by_keyword=skips)
    else:
        by_keyword = hit.trigger is Trigger.BY_KEYWORD
        yield sample_call(old, {index: hit.value}, by_keyword=by_keyword)
        if hit.trigger in (Trigger.BY_POSITION, Trigger.PASSED):
            yield sample_call(old, dict.fromkeys([*positional, index]))
            # The usual sample may equal the default of the argument that it now goes to.
            argument = old.arguments[index]
            for value in usual_values(argument.type, argument.size, index + _RARE_SEED)[:1]:
                yield sample_call(old, {index: value})
