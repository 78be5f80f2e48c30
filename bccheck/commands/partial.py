"""Readies partial schemas for the rules: what is unknown on one side is taken from the other.

The rules then see only differences between known parts. The unknown ones are compared by their
source text, and a difference there is an edit that cannot be judged.
"""

from __future__ import annotations

from bccheck.common.matching import group
from bccheck.model.facts import Declaration
from bccheck.model.snapshot import Snapshot
from bccheck.rules.registry import Problem
from bccheck.schema.dialect import COMPUTED_DEFAULT
from bccheck.schema.model import Argument, Default, Schema, Type
from bccheck.schema.parser import parse
from bccheck.schema.printer import show
from bccheck.schema.subtyping import compared

_COMPUTED = Default("str", COMPUTED_DEFAULT)


def with_unknown_parts_matched(
    old: Snapshot, new: Snapshot
) -> tuple[Snapshot, Snapshot, list[Problem]]:
    names = {each.name for side in (old, new) for each in side.declarations if each.unknown_parts}
    earlier, later = (
        group((each for each in side.declarations if each.name in names), lambda each: each.name)
        for side in (old, new)
    )
    old_texts: dict[Declaration, str] = {}
    new_texts: dict[Declaration, str] = {}
    edits = []
    for name, olds in earlier.items():
        for before in olds if name in later else ():
            after = max(later[name], key=lambda each: _likeness(before, each))
            if before.unknown_parts == after.unknown_parts and before.text == after.text:
                continue
            if not before.unknown_parts and not after.unknown_parts:
                continue
            old_texts[before], new_texts[after] = _matched(before, after)
            if message := _edit(before, after):
                edits.append(
                    Problem(name, message, after.location, after.text, before.location, before.text)
                )
    return _rewritten(old, old_texts), _rewritten(new, new_texts), edits


def _likeness(before: Declaration, after: Declaration) -> tuple[bool, ...]:
    """Ranks twins as successors: first by their place, and then by their text."""
    files = [each.site.file if each.site else None for each in (before, after)]
    return before.site == after.site, files[0] == files[1], before.text == after.text


def _rewritten(side: Snapshot, texts: dict[Declaration, str]) -> Snapshot:
    if not texts:
        return side
    declarations = [each._replace(text=texts.get(each, each.text)) for each in side.declarations]
    return side._replace(declarations=declarations)


def _edit(before: Declaration, after: Declaration) -> str:
    """What changed among the unknown parts. One that comes or goes with its argument is not it."""
    was, now = (
        {part.reason: part.source for part in each.unknown_parts} for each in (before, after)
    )
    if before.is_function_signature != after.is_function_signature and before.text != after.text:
        return f"it cannot be compared, as {next(iter(now or was))}"
    for reason, source in was.items():
        if now.get(reason, source) != source:
            return f"{reason}, and changed from `{source}` to `{now[reason]}`"
    old, new = parse(before.text), parse(after.text)
    if _completed(new, old) != new and (fresh := [reason for reason in now if reason not in was]):
        return f"it is compared only in part, as {fresh[0]}"
    if _completed(old, new) != old and (gone := [reason for reason in was if reason not in now]):
        return f"it is compared only in part, as on the old side {gone[0]}"
    return ""


def _matched(before: Declaration, after: Declaration) -> tuple[str, str]:
    if before.is_function_signature != after.is_function_signature:
        return after.text, after.text  # The code between may have made any schema of it.
    old, new = parse(before.text), parse(after.text)
    completed_old = _completed(old, new)
    completed_new = _completed(new, completed_old)
    return (
        before.text if completed_old == old else show(completed_old),
        after.text if completed_new == new else show(completed_new),
    )


def _completed(schema: Schema, other: Schema) -> Schema:
    by_name = {argument.name: argument for argument in other.arguments}
    if len(schema.arguments) == len(other.arguments):  # Then a renamed one is found by its place.
        pairs = zip(schema.arguments, other.arguments, strict=True)
        by_name = {own.name: theirs for own, theirs in pairs} | by_name
    arguments = tuple(_argument(each, by_name.get(each.name, each)) for each in schema.arguments)
    returns = schema.returns
    if len(returns) == len(other.returns):
        returns = tuple(map(_argument, returns, other.returns))
    elif len(returns) == 1 and returns[0].type.is_unknown:  # It may be a tuple, or nothing.
        returns = other.returns
    return schema._replace(arguments=arguments, returns=returns)


def _argument(argument: Argument, other: Argument) -> Argument:
    if argument.default == _COMPUTED and other.default is not None:
        argument = argument._replace(default=other.default)
    completed = _type(argument.type, other.type)
    if completed == argument.type:
        return argument
    if argument.type.is_unknown:
        argument = argument._replace(size=other.size, alias=argument.alias and other.alias)
    return argument._replace(type=completed, compared_type=compared(completed))


def _type(own: Type, other: Type) -> Type:
    if own.is_unknown:
        return own if other.core == own else other
    if own.name == other.name and len(own.members) == len(other.members):
        return Type(own.name, tuple(map(_type, own.members, other.members)))
    # `<T>?` against `int`: that it became optional is known, whatever `<T>` is.
    return own.with_core(other.core) if own.core.is_unknown else own
