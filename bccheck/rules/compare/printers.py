"""Takes out of a pair the differences that only a printer made."""

from bccheck.schema.model import ENUMS, INT, Alias, Argument, Schema, Type

_OPAQUE = Type("PyObject")


def as_old_printer_shows(schema: Schema) -> Schema:
    """Enum types as `int`, and no annotations on list elements."""
    arguments = tuple(map(_degraded, schema.arguments))
    return schema._replace(arguments=arguments, returns=tuple(map(_degraded, schema.returns)))


def _degraded(argument: Argument) -> Argument:
    alias = argument.alias
    if argument.type.core.name in ENUMS:
        argument = argument._replace(type=argument.type.with_core(INT))
    if alias is not None and alias.element is not None:
        argument = argument._replace(alias=alias._replace(element=None) if alias.before else None)
    return argument


def with_losses_restored(schema: Schema, other: Schema) -> Schema:
    """Where a printer lost something from `schema`, take it from `other` if it fits."""
    if not any(map(_is_lossy, schema.arguments + schema.returns)):
        return schema
    namesakes = {argument.name: argument for argument in other.arguments}
    arguments = tuple(_restored(a, namesakes.get(a.name, a)) for a in schema.arguments)
    counterparts = other.returns + schema.returns[len(other.returns) :]
    returns = tuple(map(_restored, schema.returns, counterparts))
    return schema._replace(arguments=arguments, returns=returns)


def _is_lossy(argument: Argument) -> bool:
    return (
        (argument.default is not None and argument.default.kind == "repeated")
        or (argument.alias is not None and _is_hollow(argument.alias.element))
        or argument.type.core == _OPAQUE
    )


def _is_hollow(alias: Alias | None) -> bool:
    return alias is not None and not alias.before and alias.element is None


def _restored(argument: Argument, other: Argument) -> Argument:
    default, full = argument.default, other.default
    repeated = set(default.items) if default and default.kind == "repeated" else None
    if full and len(full.items) > 1 and set(full.items) == repeated:
        argument = argument._replace(default=full)
    if (whole := other.alias) and whole.element:
        as_printed = whole._replace(element=whole.element._replace(element=None))
        if argument.alias == as_printed:
            argument = argument._replace(alias=whole)
    core = other.type.core
    if core.is_variable and "." in core.name and argument.type == other.type.with_core(_OPAQUE):
        argument = argument._replace(type=other.type, compared_type=other.compared_type)
    return argument
