"""The out and functional variants that PyTorch derives from a schema for `autogen:`."""

from __future__ import annotations

import string

from bccheck.schema.model import LIST, TENSOR, Alias, Argument, Schema, Type

_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory")
_AUGMENTED = ("add", "sub", "mul", "div", "mod", "pow", "lshift", "rshift", "and", "xor", "or")


def stem(name: str) -> str:
    """The name that an operator shares with its in-place form: `add` for `add_`."""
    if name.endswith("__"):
        dunder = name.strip("_")
        return f"__{dunder[1:]}__" if dunder[:1] == "i" and dunder[1:] in _AUGMENTED else name
    return name.removesuffix("_").removesuffix("_functional")


def family(schema: Schema) -> object:
    """Equal for the functional, in-place and out forms of one operator."""
    arguments = _without_tensor_options(schema.arguments[: schema.first_out])
    return stem(schema.name), tuple((argument.name, argument.type) for argument in arguments)


def is_view(schema: Schema) -> bool:
    returns_alias = any(r.alias is not None and not r.alias.writes for r in schema.returns)
    escapes = any(a.alias is not None and "*" in a.alias.after for a in schema.arguments)
    return returns_alias or escapes


def derive(schema: Schema, name: str) -> Schema:
    """The variant called `name`, which is an out variant if it ends in `.out` or `_out`."""
    base, _, overload = name.partition(".")
    if overload != "out" and not overload.endswith("_out"):
        variant = _functional(schema)
    elif _is_in_place(schema):
        variant = _out_from_in_place(schema)
    else:
        variant = _out(schema)
    return variant._replace(name=base, overload=overload)


def _is_in_place(schema: Schema) -> bool:
    is_named_so = stem(schema.name) != schema.name and schema.name.endswith("_")
    return is_named_so and any(argument.name == "self" for argument in schema.arguments)


def _out_from_in_place(schema: Schema) -> Schema:
    own = next(argument for argument in schema.arguments if argument.name == "self")
    kept = (a._replace(alias=None) if a is own else a for a in schema.arguments)
    return schema._replace(arguments=(*kept, own._replace(name="out", keyword_only=True)))


def _out(schema: Schema) -> Schema:
    used = {label for a in schema.arguments if a.alias for label in a.alias.labels}
    letters = [letter for letter in string.ascii_lowercase if letter not in used]
    outs = [
        result._replace(
            name="out" if len(schema.returns) == 1 else f"out{index}",
            alias=_written(result.type, letter),
            keyword_only=True,
        )
        for index, (result, letter) in enumerate(zip(schema.returns, letters, strict=False))
        if result.type.core == TENSOR
    ]
    if all(result.type == TENSOR for result in schema.returns):
        returns = tuple(out._replace(name="", keyword_only=False) for out in outs)
    else:
        returns = tuple(result for result in schema.returns if result.type.core != TENSOR)
    arguments = (*_without_tensor_options(schema.arguments), *outs)
    return schema._replace(arguments=arguments, returns=returns)


def _written(written: Type, letter: str) -> Alias:
    alias = Alias(frozenset(letter), frozenset(letter), is_write=True)
    return Alias(is_write=True, element=alias) if written.required.name == LIST else alias


def _without_tensor_options(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
    names = tuple(argument.name if argument.keyword_only else "" for argument in arguments)
    for start in range(len(names)):
        end = start + len(_TENSOR_OPTIONS)
        is_optional = all(a.type != a.type.required for a in arguments[start:end])
        if names[start:end] == _TENSOR_OPTIONS and is_optional:
            return arguments[:start] + arguments[end:]
    return arguments


def _functional(schema: Schema) -> Schema:
    returned = {result.alias for result in schema.returns}
    written = [a for a in schema.arguments if a.is_mutated and a.alias not in returned]
    written.sort(key=lambda argument: (argument.name != "self", not argument.is_out))
    extra = (Argument(f"{a.name}_out", a.type, a.compared_type) for a in written)
    inputs = _without_tensor_options(tuple(a for a in schema.arguments if not a.is_out))
    return schema._replace(
        arguments=tuple(argument._replace(alias=None) for argument in inputs),
        returns=(*(result._replace(alias=None) for result in schema.returns), *extra),
    )
