"""Writes a schema as PyTorch does, except where PyTorch's form would lose something."""

import math
import re

from bccheck.schema.dialect import CONSTANTS
from bccheck.schema.model import INT, LIST, OPTIONAL, TUPLE, Alias, Argument, Default, Schema, Type

ESCAPES = dict(zip("\\'\"\a\b\f\n\r\t\v", "\\'\"abfnrtv", strict=True))
_STRING_OR_NUMBERED_MARK = re.compile(r'"(?:\\.|[^"\\])*"|\(\$(\d+)! -> \)')


def show(schema: Schema, *, bracket_lone_return: bool = False) -> str:
    items = []
    starred = False
    for argument in schema.arguments:
        if argument.keyword_only and not starred:
            items.append("*")
            starred = True
        items.append(_argument(argument))
    if schema.is_vararg:
        items.append("...")
    results = list(map(_argument, schema.returns))
    if schema.is_varret:
        results.append("...")
    returns = ", ".join(results)
    if len(results) != 1 or returns.startswith("(") or bracket_lone_return:
        returns = f"({returns})"
    overload = f".{schema.overload}" if schema.overload else ""
    text = f"{schema.packet}{overload}({', '.join(items)}) -> {returns}"
    return _with_bare_marks(text) if "$" in text else text


def _with_bare_marks(text: str) -> str:
    """`Tensor!` for `Tensor($0! -> )`, wherever reading it back gives the same number."""
    expected = 0

    def shorten(match: re.Match[str]) -> str:
        nonlocal expected
        if match[1] != str(expected):
            return match[0]
        expected += 1
        return "!"

    return _STRING_OR_NUMBERED_MARK.sub(shorten, text)


def _argument(argument: Argument) -> str:
    text = show_type(argument.type, argument.alias, argument.size)
    if argument.name:
        text += f" {argument.name}"
    return text if argument.default is None else f"{text}={show_default(argument)}"


def show_annotated_type(argument: Argument) -> str:
    """A type with its alias, as a message shows it: a bare `!` gets no number."""
    return re.sub(r"\(\$\d+! -> \)", "!", show_type(argument.type, argument.alias, argument.size))


def show_type(shown: Type, alias: Alias | None = None, size: int | None = None) -> str:
    if shown.name == OPTIONAL:
        return show_type(shown.members[0], alias, size) + "?"
    if shown.name == LIST:
        element = alias.element if alias else None
        text = f"{show_type(shown.members[0], element)}[{'' if size is None else size}]"
        return text if element and alias and not alias.before else text + _alias(alias)
    members = ", ".join(map(show_type, shown.members))
    if shown.name == TUPLE:
        return f"({members})"
    return (f"{shown.name}({members})" if members else shown.name) + _alias(alias)


def _alias(alias: Alias | None) -> str:
    if alias is None:
        return ""
    # Descending, as in PyTorch's dumps; it also puts `*` last, where PyTorch can read it.
    before, after = ("|".join(sorted(sets, reverse=True)) for sets in (alias.before, alias.after))
    written = f"{before}!" if alias.is_write else before
    return f"({written})" if after == before else f"({written} -> {after})"


def show_default(argument: Argument) -> str:
    default = argument.default
    assert default is not None
    if default.kind == "int" and argument.type.name in ("float", "complex"):
        # On these types a numeral would be read back as a float; only a name gives an integer.
        return next(name for name, value in CONSTANTS.items() if value == default.value)
    uniform = len(default.items) == argument.size and len(set(default.items)) == 1
    if uniform and len(default.items) > 1 and argument.type.members == (INT,):
        return _value(default.items[0])
    return _value(default)


def _value(default: Default) -> str:
    value = default.value
    if default.kind == "list":
        return f"[{', '.join(map(_value, default.items))}]"
    if default.kind == "verbatim":
        return str(value)
    if default.kind == "repeated":
        return _value(default.items[0])
    if isinstance(value, float):
        return _double(value)
    if isinstance(value, complex):
        return f"{_double(value.imag)}j"
    if isinstance(value, str):
        return f'"{"".join(map(_character, value))}"'
    return str(value)


def _double(value: float) -> str:
    if math.isfinite(value) and value.is_integer() and abs(value) < 2**63:
        return f"{int(value)}."
    return f"{value:.17g}"


def _character(character: str) -> str:
    if character in ESCAPES and character != "\r":
        return "\\" + ESCAPES[character]
    if character.isprintable():
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode("utf-8", "surrogateescape"))
