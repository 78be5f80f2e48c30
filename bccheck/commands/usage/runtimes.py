"""How the runtimes that do not call through Python bind a stored call to a schema.

An ExecuTorch program holds a value for every argument, by position. The lite interpreter holds the
first few, and fills in the defaults. An AOTInductor package holds every value under its name.
None of them converts a value, as Python would.
"""

from __future__ import annotations

from typing import NamedTuple

from bccheck.common.errors import counted
from bccheck.model.facts import Role, Use
from bccheck.model.signatures import NOTHING, UNSEEN, Call, Value
from bccheck.rules.compare.change import Change, Match
from bccheck.rules.compare.retyping import Retyping, retyping
from bccheck.rules.compare.values import default_value
from bccheck.schema.model import ENUMS, LIST, OPTIONAL, Schema, Type
from bccheck.schema.printer import show_type

RUNTIMES = {
    Role.EXECUTORCH: "the ExecuTorch program",
    Role.LITE: "the lite model",
    Role.COMPILED: "the AOTInductor package",
}
_KINDS_OF_TYPE = {
    "Tensor": ("Tensor",),
    "int": ("int",),
    "SymInt": ("int",),
    "float": ("float",),
    "bool": ("bool",),
    "SymBool": ("bool",),
    "str": ("str",),
    "Scalar": ("int", "float", "bool"),
}


class Harm(NamedTuple):
    message: str
    is_silent: bool = False


def why_unfit(use: Use, schema: Schema) -> str:
    """Why the stored call cannot run with this schema, as a clause, or an empty string."""
    harm = _misfit(use.role, use.call, schema) if use.call else None
    return f"{RUNTIMES[use.role]} {harm.message}" if harm else ""


def harm_of(use: Use, old: Schema, new: Schema) -> Harm | None:
    """What becomes of a call that was stored under the old schema, if it does not run as it did."""
    call = use.call or Call((UNSEEN,) * len(old.arguments), {})
    if _misfit(use.role, call, old):  # It was stored under some other schema.
        harm = _misfit(use.role, call, new)
    else:
        harm = _harm(use.role, call, Change(old, new))
    return harm and harm._replace(message=f"{RUNTIMES[use.role]} {harm.message}")


def _places(role: Role, call: Call, schema: Schema) -> list[int | None]:
    """For each stored value, the index of the argument that gets it."""
    arguments = schema.arguments
    if role is Role.COMPILED:
        indices = {argument.name: index for index, argument in enumerate(arguments)}
        return [indices.get(name) for name in call.keywords]
    given = len(call.positional)
    # The lite interpreter puts defaults in before the `out` arguments.
    outs = 0
    while outs < min(given, len(arguments) - 1) and arguments[-1 - outs].is_out:
        outs += 1
    return [*range(given - outs), *range(len(arguments) - outs, len(arguments))]


def _values(call: Call) -> list[Value]:
    return [*call.positional, *call.keywords.values()]


def _misfit(role: Role, call: Call, schema: Schema) -> Harm | None:
    harm = _failure(role, call, schema)
    if harm or role is not Role.COMPILED:
        return harm
    for name, place in zip(call.keywords, _places(role, call, schema), strict=True):
        if place is None:
            return _dropped(name, call.keywords[name])
    return None


def _failure(role: Role, call: Call, schema: Schema) -> Harm | None:
    arguments, given = schema.arguments, len(call.positional)
    if schema.is_vararg:
        return None
    if given > len(arguments) or (role is Role.EXECUTORCH and given < len(arguments)):
        return Harm(f"holds {counted(given, 'argument')}, but the schema has {len(arguments)}")
    received = dict(zip(_places(role, call, schema), _values(call), strict=True))
    for index, argument in enumerate(arguments):
        if index not in received:
            gets_none = role is Role.COMPILED and argument.type.name == OPTIONAL
            if argument.default is None and not gets_none:
                return Harm(f"holds no value for `{argument.name}`")
        elif not _takes(argument.type, received[index], role):
            kind, wanted = received[index].kind, show_type(argument.type)
            return Harm(f"holds a value of kind {kind} for `{wanted} {argument.name}`")
    return None


def _dropped(name: str, value: Value) -> Harm:
    """Compiled code passes its tensors and integers at each call, and those are counted."""
    kinds = {item.kind for item in value.data} if value.kind == "list" else {value.kind}
    is_counted = not kinds.isdisjoint({"Tensor", "int", UNSEEN.kind})
    return Harm(f"holds a value for `{name}`, which the schema lacks", is_silent=not is_counted)


def _takes(wanted: Type, value: Value, role: Role) -> bool:
    if value == UNSEEN:
        return True
    if wanted.name == OPTIONAL:
        return value == NOTHING or _takes(wanted.members[0], value, role)
    if wanted.name == LIST:
        return value.kind == "list" and all(_takes(wanted.members[0], v, role) for v in value.data)
    if wanted.name in ENUMS:
        return value.kind == (wanted.name if role is Role.COMPILED else "int")
    return value.kind in _KINDS_OF_TYPE.get(wanted.name, (value.kind,))


def _harm(role: Role, call: Call, change: Change) -> Harm | None:
    if failure := _failure(role, call, change.new):
        return failure
    matches = {match.old_index: match for match in change.arguments}
    before, after = (_places(role, call, schema) for schema in (change.old, change.new))
    harms = []
    for value, was, now in zip(_values(call), before, after, strict=True):
        assert was is not None
        if was < len(change.old.arguments):
            harms.append(_harm_to_value(value, was, now, matches.get(was), change))
    for match in change.arguments:
        is_left_out = match.old_index not in before
        if is_left_out and default_value(match.old) != default_value(match.new):
            harms.append(Harm(f"leaves out `{match.old.name}`, so it gets the new default", True))
    # A call that fails gives no wrong result.
    return min(filter(None, harms), key=lambda harm: harm.is_silent, default=None)


def _harm_to_value(
    value: Value, was: int, now: int | None, match: Match | None, change: Change
) -> Harm | None:
    old = change.old.arguments[was]
    if now is None:
        harm = _dropped(old.name, value)
        is_as_before = harm.is_silent and match is not None and default_value(match.new) == value
        return None if is_as_before else harm
    new = change.new.arguments[now]
    kind = retyping(Match(old, new, was, now))
    is_refused = value == UNSEEN and kind is Retyping.INCOMPATIBLE
    if match is None or match.new_index != now:
        return Harm(f"passes its value for `{old.name}` as `{new.name}`", not is_refused)
    if is_refused or kind is Retyping.ENUM_SWAPPED:
        return Harm(f"holds a value of the old type for `{new.name}`", not is_refused)
    return None
