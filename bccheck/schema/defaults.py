"""Gives a default's syntax the value that PyTorch gives it, misreadings included."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

from bccheck.common import limits
from bccheck.schema.dialect import (
    COMPUTED_DEFAULT,
    CONSTANTS,
    DEVICES,
    DTYPES,
    Dialect,
    SchemaError,
)
from bccheck.schema.model import ENUMS, LIST, OPTIONAL, Argument, Default, Type
from bccheck.schema.printer import ESCAPES, show_type

if TYPE_CHECKING:
    from lark import Token

_SCALARS = frozenset({"int", "float", "complex", "bool", "str", "Scalar", "SymFloat", OPTIONAL})
_NULLABLE = frozenset({"Tensor", "Generator", "Quantizer"})
_LIST_ELEMENTS = frozenset({"int", "float", "complex", "bool"})
_TYPE = r"(?:(?:Dict|Union)?\([\w.?\[\](), ]+\)|[A-Za-z_][\w.]*)[?\[\]]*"
_KEYWORDS = {
    "None": Default("none"),
    "True": Default("bool", True),
    "False": Default("bool", False),
}
_UNESCAPED = {letter: character for character, letter in ESCAPES.items()}
_SLIPS = frozenset({"true", "false", "none", "null", "nullptr", "nullopt", *DTYPES})


def build_default(node: Any, argument: Argument, dialect: Dialect) -> Default:
    """`node` is a string token, or a number, word or values tree."""
    kind = argument.compared_type.name
    if node == f'"{COMPUTED_DEFAULT}"':
        return Default("str", COMPUTED_DEFAULT)
    if argument.type.core.is_unknown and _rule(node) != "values":
        return _constant(node, argument.type, dialect)
    if kind == LIST and argument.compared_type.members[0].name in _LIST_ELEMENTS:
        return _list(node, argument, dialect)
    shown = show_type(argument.type)
    if kind not in _SCALARS | _NULLABLE | {"Device"}:
        raise SchemaError(f"an argument of type `{shown}` cannot have a default", _offset(node))
    if _rule(node) == "values":
        raise SchemaError(f"the default of `{shown}` cannot be a list", _offset(node))
    value = _constant(node, argument.type, dialect)
    if kind in _NULLABLE and value.kind != "none":
        raise SchemaError(f"expected None, the only default of `{shown}`", _offset(node))
    if kind == "Device":
        problem = 'expected a device such as "cpu" or "cuda:0"'
        device = re.fullmatch(r"([a-z][a-z_]*)(?::(?:0|[1-9][0-9]*))?", str(value.value))
        if value.kind != "str" or device is None:
            raise SchemaError(problem, _offset(node))
        if device[1] not in DEVICES:  # A backend may have given PrivateUse1 this name.
            dialect.tolerate(problem, _offset(node))
        return Default("device", value.value)
    return value


def _list(node: Any, argument: Argument, dialect: Dialect) -> Default:
    element = argument.type.members[0]
    kind = argument.compared_type.members[0].name

    def item(child: Any) -> Default:
        value = _constant(child, element, dialect)
        if value.kind != kind:
            raise SchemaError(f"expected a list of {kind} values", _offset(child))
        return value

    if _rule(node) == "values":
        return Default("list", items=tuple(map(item, node.children[1:])))
    if _rule(node) == "word" and node.children[1] not in _KEYWORDS:
        raise SchemaError("expected a list in brackets", _offset(node))
    if argument.size is not None:
        if argument.size > limits.REPEATED_DEFAULT:
            limit = limits.REPEATED_DEFAULT
            raise SchemaError(f"a default is repeated at most {limit} times", _offset(node))
        return Default("list", items=(item(node),) * argument.size)
    if kind != "int":
        raise SchemaError("expected a list in brackets", _offset(node))
    dialect.tolerate("a list with no size needs its default in brackets", _offset(node))
    return Default("repeated", items=(item(node),))


def _constant(node: Any, written: Type, dialect: Dialect) -> Default:
    rule = _rule(node)
    if rule == "number":
        return _number(node, written.name, dialect)
    if rule == "word":
        return _word(node, written.required.name, dialect)
    return Default("str", _string(node, dialect))


def _number(node: Any, type_name: str, dialect: Dialect) -> Default:
    minus, digits, sign, imaginary = node.children
    if imaginary is not None:
        if digits != "0." or not imaginary.endswith("j"):
            raise SchemaError("expected one number, not a sum", sign.start_pos)
        dialect.tolerate("an imaginary default is written like `2j`", digits.start_pos)
        minus, digits = (sign if sign == "-" else None), imaginary
    text = f"{minus or ''}{digits}"
    try:
        if type_name == "complex" or text.endswith("j"):
            # PyTorch takes the last character for the `j` without looking.
            return Default("complex", complex(0, _double(text[:-1])))
        if type_name == "float" or "." in text or "e" in text:
            return Default("float", _double(text))
        # Like C's strtoll, it stops at the first character that is no digit.
        whole = int(re.split("[xXE]", text)[0])
        if not -(2**63) <= whole < 2**63:
            raise OverflowError
    except (ValueError, OverflowError):
        problem = f"`{text[:40]}` is out of range or no valid `{type_name}`"
        raise SchemaError(problem, _offset(node)) from None
    return Default("int", whole)


def _double(text: str) -> float:
    value = float.fromhex(text) if "x" in text.lower() else float(text)
    if math.isinf(value):
        raise OverflowError
    return value


def _word(node: Any, type_name: str, dialect: Dialect) -> Default:
    minus, word, index = node.children
    offset = _offset(node)
    text = f"{minus or ''}{word}" + ("" if index is None else f":{index}")
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    if type_name == "ScalarType" and text in DTYPES:
        return Default("int", DTYPES[text])
    if text in CONSTANTS:
        return Default("int", CONSTANTS[text])
    if text in ("inf", "-inf", "nan"):
        dialect.tolerate(f"PyTorch does not read `{text}` as a default", offset)
        # One shared nan, because tuples that hold the same object are equal.
        return Default("float", math.nan if text == "nan" else float(text))
    problem = f"unknown default `{text}`; expected a number, a quoted string, True, False or None"
    # The printer quotes a string only on `str`, so elsewhere a plain word may be one.
    never_unquoted = type_name in ENUMS or type_name in ("str", "bool")
    if never_unquoted or minus or text in _SLIPS or not text.islower():
        raise SchemaError(problem, offset)
    dialect.tolerate(problem, offset)
    return Default("str", text)


def _string(token: Token, dialect: Dialect) -> str:
    quotes = 3 if len(token) >= 6 and token[:3] in ('"""', "'''") else 1

    def unescape(match: re.Match[bytes]) -> bytes:
        code = match[1].decode("latin-1")
        if code == "r" or (len(code) == 3 and min(code) < "0"):
            dialect.tolerate(f"PyTorch does not read the escape `\\{code}`", token.start_pos)
        if len(code) == 3:
            # For a byte above 127 the printer's octal digits are negative: `0)+` is 0, -7, -5.
            high, middle, low = (ord(digit) - ord("0") for digit in code)
            return bytes([(high * 64 + middle * 8 + low) % 256])
        if code == "\n":
            return b""
        if code not in _UNESCAPED:
            raise SchemaError(f"unknown escape `\\{code}` in a string", token.start_pos)
        return _UNESCAPED[code].encode()

    body = token[quotes:-quotes].encode("utf-8", "replace")
    raw = re.sub(rb"(?s)\\([0-3][0-7]{2}|[./0][)-0]{2}|.)", unescape, body)
    return raw.decode("utf-8", "surrogateescape")


def _rule(node: Any) -> str:
    return "" if isinstance(node, str) else str(node.data)


def _offset(node: Any) -> int:
    token = node if isinstance(node, str) else next(filter(None, node.children))
    return int(token.start_pos)  # type: ignore[union-attr]


def cut_defaults(text: str) -> tuple[str, list[tuple[str, str]]]:
    """A schema without its defaults, and the text of each with its argument's name."""
    arguments, arrow, returns = text.rpartition(") -> ")
    # A default may hold commas and brackets, so it ends only where the next argument starts.
    default = rf"""(\w+)=((?:"(?:\\.|[^"\\])*"|[^"])*?)(?=, {_TYPE} \w+=|$)"""
    defaults = re.findall(default, arguments)
    return re.sub(default, r"\1", arguments) + arrow + returns, defaults
