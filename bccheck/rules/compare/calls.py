"""Python calls: binding one to a schema, and writing one out."""

import json
import keyword
from collections.abc import Mapping

from bccheck.common.errors import counted
from bccheck.model.signatures import Call, Value
from bccheck.rules.compare.values import (
    ENUM_MEMBERS,
    default_value,
    delivered,
    is_unseen,
    script_takes,
    usual_values,
)
from bccheck.schema.model import LIST, TENSOR, Argument, Schema
from bccheck.schema.printer import show_type

# Attributes that torch.ops objects have themselves, and that so hide an operator or overload.
_SHADOWED = frozenset({"name", "op", "overloads", "load_library", "import_module", "higher_order"})


def positional_in(schema: Schema) -> list[Argument]:
    return [argument for argument in schema.arguments if not argument.keyword_only]


def passed(call: Call, schema: Schema) -> dict[int, Value] | None:
    """What the call gives for each argument index, or None if its shape does not fit."""
    call, arguments = _as_parsed(call, schema), schema.arguments
    count = len(call.positional)
    if count > len(positional_in(schema)) and not schema.is_vararg:
        return None
    given = dict(enumerate(call.positional[: len(arguments)]))
    used = set()
    for index, argument in enumerate(arguments[count:], count):
        if argument.name in call.keywords:
            given[index] = call.keywords[argument.name]
            used.add(argument.name)
        elif argument.default is None and not call.is_open:
            return None
    return given if len(used) == len(call.keywords) else None


def _as_parsed(call: Call, schema: Schema) -> Call:
    """The call that the parser of `torch._name` makes of what it is given."""
    if not call.is_of_function:
        return call
    types = {argument.name: argument.type for argument in schema.arguments}
    keywords = {}
    for name, value in call.keywords.items():
        if name == "input" and name not in types and types.get("self") == TENSOR:
            keywords["self"] = value
        elif name in types or name not in ("out", "requires_grad"):
            keywords[name] = value
    slots = [each.type for each in positional_in(schema)]
    takes_sizes = len(slots) == 1 and slots[0].name == LIST and slots[0].core != TENSOR
    is_spread = len(call.positional) > 1 or any(each.kind == "int" for each in call.positional)
    if takes_sizes and is_spread:
        return Call((Value("list", call.positional),), keywords, call.is_open)
    return Call(call.positional, keywords, call.is_open)


def bind(call: Call, schema: Schema) -> list[Value] | None:
    """The value that the kernel gets for each argument, or None if the call fails."""
    given = passed(call, schema)
    if given is None or _why_mistyped(call, schema):
        return None
    bound = []
    for index, argument in enumerate(schema.arguments):
        if index in given:
            value = delivered(given[index], argument.type, argument.size)
        else:
            value = default_value(argument)
        if value is None:
            return None
        bound.append(value)
    return bound


def sample_call(
    schema: Schema, chosen: Mapping[int, Value | None], *, by_keyword: bool = False
) -> Call | None:
    """A call that passes the required arguments and those `chosen`, if they have samples.

    A chosen None means any value but the default.
    """
    arguments = schema.arguments
    wanted = {i for i, argument in enumerate(arguments) if argument.default is None} | {*chosen}
    last = max((i for i in wanted if not arguments[i].keyword_only), default=-1)
    count = 0 if by_keyword else last + 1
    values = {}
    for index in sorted(wanted | set(range(count))):
        value = chosen.get(index) or _sample(schema, index)
        if value is None:
            return None
        values[index] = value
    positional = tuple(values[index] for index in range(count))
    return Call(positional, {arguments[i].name: v for i, v in values.items() if i >= count})


def _sample(schema: Schema, index: int) -> Value | None:
    argument = schema.arguments[index]
    values = usual_values(argument.type, argument.size, index)
    default = default_value(argument)
    return next((value for value in values if value != default), values[0] if values else None)


def show_call(call: Call, schema: Schema, *, name_overload: bool = True) -> str | None:
    """One Python expression, whose only free names are `torch` and the schema's arguments."""
    given = passed(call, schema)
    if given is None or not schema.namespace:
        return None
    parts, awkward = [], []
    for index, value in given.items():
        argument = schema.arguments[index]
        is_usable = not keyword.iskeyword(argument.name) and argument.name != "__debug__"
        by_name = is_usable and argument.name != "torch" and value.kind == argument.type.name
        is_object = value.kind == "Tensor" or argument.type.is_class
        code = argument.name if by_name and is_object else code_of(value)
        if code is None:
            return None
        if index < len(call.positional):
            parts.append(code)
        elif is_usable:
            parts.append(f"{argument.name}={code}")
        else:
            awkward.append(f'"{argument.name}": {code}')
    if awkward:
        parts.append(f"**{{{', '.join(awkward)}}}")
    path = [schema.namespace, schema.name]
    if name_overload:
        path.append(schema.overload or "default")
    return f"torch.ops{''.join(map(_attribute, path))}({', '.join(parts)})"


def _attribute(name: str) -> str:
    return f'.__getattr__("{name}")' if keyword.iskeyword(name) or name in _SHADOWED else f".{name}"


def code_of(value: Value) -> str | None:
    kind, data = value
    if kind in ("list", "tuple", "dict"):
        items = [code for code in map(code_of, data) if code is not None]
        if len(items) < len(data):
            return None
        if kind == "dict":
            return f"{{{': '.join(items)}}}"
        if kind == "list":
            return f"[{', '.join(items)}]"
        return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
    if kind in ENUM_MEMBERS:
        return f"torch.{ENUM_MEMBERS[kind][data]}" if data in ENUM_MEMBERS[kind] else None
    if kind in ("none", "bool", "int", "float", "complex"):
        return repr(data)
    return {
        "str": json.dumps(data, ensure_ascii=False) if kind == "str" else None,
        "Device": f'torch.device("{data}")',
        "Tensor": f"torch.full([2], {data}.0)",
        "tensor0d": f"torch.tensor({data})",
        "Generator": "torch.Generator()",
    }.get(kind)


def describe(value: Value) -> str:
    """A value as a message shows it."""
    if value.kind in ENUM_MEMBERS and value.data not in ENUM_MEMBERS[value.kind]:
        return f"{value.kind} number {value.data}"
    return "a tensor" if value.kind == "Tensor" else code_of(value) or "another value"


def why_refused(call: Call, schema: Schema) -> str:
    """Why a call that is seen in source cannot bind, as a clause, or an empty string."""
    call = _as_parsed(call, schema)
    given = passed(call, schema)
    if given is None:
        return _why_misshapen(call, schema)
    for index, value in given.items():
        argument = schema.arguments[index]
        core = argument.type.core
        # ATen wraps numbers as tensors, and a type variable takes anything.
        takes_numbers = core.name == "Tensor" and schema.namespace in ("aten", "prims")
        is_open = takes_numbers or core.is_variable or core.is_unknown or core.name == "PyObject"
        if not (is_open or is_unseen(value) or delivered(value, argument.type, argument.size)):
            return f"does not take {describe(value)} as `{argument.name}`"
    return _why_mistyped(call, schema)


def _why_misshapen(call: Call, schema: Schema) -> str:
    names = [argument.name for argument in schema.arguments]
    count, most = len(call.positional), len(positional_in(schema))
    if strangers := [name for name in call.keywords if name not in names]:
        return "" if schema.is_vararg else f"has no argument `{strangers[0]}`"
    if count > most:
        return f"takes {counted(most, 'argument')} by position, not {count}"
    if twice := [name for name in names[:count] if name in call.keywords]:
        return f"gets `{twice[0]}` both by position and by name"
    later = schema.arguments[count:]
    missing = [a.name for a in later if a.default is None and a.name not in call.keywords]
    return f"needs `{missing[0]}`"


def _why_mistyped(call: Call, schema: Schema) -> str:
    by_position = positional_in(schema)
    for given, argument in zip(call.types, by_position, strict=False):
        # The last list may be spread over the remaining arguments.
        may_repeat = bool(argument.size) or argument is by_position[-1]
        if given and not script_takes(given, argument.type, may_repeat=may_repeat):
            return f"does not take a value of type {show_type(given)} as `{argument.name}`"
    return ""


def why_not_unpacked(count: int | None, schema: Schema) -> str:
    """Why the result cannot be taken apart into so many values, as a clause, or an empty string."""
    returns = schema.returns
    if count is None or schema.is_varret or (count == len(returns) > 1):
        return ""
    if len(returns) == 1 and returns[0].type.required != TENSOR:  # It may be a list or a tuple.
        return ""
    verb = "is" if count == 1 else "are"
    return f"returns {counted(len(returns), 'value')}, but {count} {verb} unpacked"
