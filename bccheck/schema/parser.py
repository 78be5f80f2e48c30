"""Parses schemas with the lark grammar.

A release has 16,000 arguments but only about 200 distinct types and defaults. So a schema in
the usual layout is cut into those, and the grammar reads each distinct piece once. If any cut
or piece is in doubt the grammar reads the whole text, which also words every error.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from bccheck.common import limits
from bccheck.schema import cached
from bccheck.schema.builder import Builder, Item, MisplacedItem, arrange
from bccheck.schema.defaults import cut_defaults
from bccheck.schema.dialect import RESERVED, Dialect, SchemaError
from bccheck.schema.model import Argument, Default, Schema
from bccheck.schema.names import name_of
from bccheck.schema.printer import show_type

_Listed = tuple[tuple[Argument, ...], bool]

_NAME = rf"(?!(?:{'|'.join(sorted(RESERVED))})\b)[A-Za-z_][A-Za-z0-9_]*"
_HEAD = re.compile(rf"(?:({_NAME})::)?({_NAME})(?:\.(?!__|default$)({_NAME}))?")
# A comment hides what follows it, and bare `!` marks are numbered across the whole schema.
_SPANS_PIECES = re.compile(r"#|!(?!\))")
_REQUIRED_AFTER_DEFAULT = re.compile(r"=[^=,]*,(?! \*, | [^=,]*=)")

_EXPECTED = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "$END": "the end of the schema",
}
_TYPE_KEYWORDS = frozenset({"DICT", "UNION", "FUTURE", "RREF", "AWAIT", "UNKNOWN_TYPE"})


def parse(text: str) -> Schema:
    """Read anything that some PyTorch reads or prints. Raises SchemaError."""
    if schema := _parse_in_pieces(text):
        return schema
    known = cached.known()
    try:
        if text not in known:
            known[text] = parse_whole(text)
        whole: Schema = known[text]
        return whole
    except SchemaError:
        if schema := _method_with_any_defaults(text):
            return schema
        raise


def _method_with_any_defaults(text: str) -> Schema | None:
    """A class method's default is any C++ value, which PyTorch prints but could not parse."""
    if not name_of(text).owner or "=" not in text or len(text) > limits.LINE_LENGTH:
        return None
    bare, defaults = cut_defaults(text)
    try:
        schema = parse_whole(bare)
    except SchemaError:
        return None
    arguments = []
    # From the end, since an argument may be called `_0` as the receiver is.
    for argument in reversed(schema.arguments):
        if defaults and defaults[-1][0] == argument.name and (written := defaults.pop()[1]):
            usual = _unnamed(show_type(argument.type), written, Dialect.ANY)
            default = usual.default if usual else Default("verbatim", written)
            argument = argument._replace(default=default)
        arguments.append(argument)
    return schema._replace(arguments=tuple(reversed(arguments)))


def parse_whole(text: str, dialect: Dialect = Dialect.ANY) -> Schema:
    from lark import UnexpectedInput

    if len(text) > limits.LINE_LENGTH:
        raise SchemaError(f"a schema has at most {limits.LINE_LENGTH:,} characters", 0)
    try:
        tree = cached.grammar().parse(text, start="schema")
    except UnexpectedInput as error:
        raise _syntax_error(error, text) from None
    return Builder(dialect).schema(tree)


@lru_cache(maxsize=16384)
def surely_parses(text: str) -> bool:
    """Builds no schema. False means only that `parse` must be asked."""
    head, _, signature = text.partition("(")
    return len(text) <= limits.LINE_LENGTH and _is_sound(signature) and bool(_HEAD.fullmatch(head))


@lru_cache(maxsize=8192)
def surely_registers(text: str) -> bool:
    """Whether PyTorch takes it in a declaration.

    False means only that `parse_whole` must be asked.
    """
    if _parse_in_pieces(text) is None:
        return False
    arguments, _, returns = text.partition("(")[2].rpartition(") -> ")
    lists = (arguments, _argument), (returns[1:-1] if returns[0] == "(" else returns, _result)
    return all(
        _listed(listed, partial(read, dialect=Dialect.REGISTRATION)) for listed, read in lists
    )


@lru_cache(maxsize=8192)
def _is_sound(signature: str) -> bool:
    arguments, arrow, returns = signature.rpartition(") -> ")
    if not arrow or "#" in signature or _returns(returns) is None:
        return False
    order_matters = "..." in arguments or _REQUIRED_AFTER_DEFAULT.search(arguments)
    is_plain = not order_matters and all(map(_argument, arguments.split(", ")))
    return is_plain or _arguments(arguments) is not None


def _parse_in_pieces(text: str) -> Schema | None:
    if len(text) > limits.LINE_LENGTH:
        return None
    if ("!" in text or "#" in text) and _SPANS_PIECES.search(text):
        return None
    head, _, signature = text.partition("(")
    arguments, arrow, returns = signature.rpartition(") -> ")
    names, takes, gives = _HEAD.fullmatch(head), _arguments(arguments), _returns(returns)
    if not names or not arrow or takes is None or gives is None:
        return None
    namespace, name, overload = names.groups("")
    return Schema(namespace, name, overload, takes[0], gives[0], takes[1], gives[1])


@lru_cache(maxsize=8192)
def _arguments(text: str) -> _Listed | None:
    return _listed(text, _argument)


@lru_cache(maxsize=1024)
def _returns(text: str) -> _Listed | None:
    if text.startswith("(") and text.endswith(")"):
        return _listed(text[1:-1], _result)
    lone = _result(text) if text == "..." or text[:1].isidentifier() else None
    return arrange([lone]) if lone else None


def _listed(text: str, read: Callable[[str], Item | None]) -> _Listed | None:
    items: list[Item] = []
    unfinished = ""
    for piece in text.split(", ") if text else ():
        item = read(unfinished + piece)
        if item is not None:
            items.append(item)
            unfinished = ""
        elif len(unfinished) < 200:
            unfinished += piece + ", "  # The comma may be one inside brackets.
        else:
            return None
    try:
        return None if unfinished else arrange(items)
    except MisplacedItem:
        return None


def _is_name(text: str) -> bool:
    return text.isidentifier() and text.isascii() and text not in RESERVED


@lru_cache(maxsize=16384)
def _argument(text: str, dialect: Dialect = Dialect.ANY) -> Item | None:
    if text in ("*", "..."):
        return text
    declared, equals, default = text.partition("=")
    written, _, name = declared.rpartition(" ")
    if not _is_name(name):
        return None
    unnamed = _unnamed(written, default if equals else None, dialect)
    return unnamed and Argument(name, *unnamed[1:])


@lru_cache(maxsize=1024)
def _result(text: str, dialect: Dialect = Dialect.ANY) -> Item | None:
    if text == "...":
        return text
    written, space, name = text.rpartition(" ")
    if not space or not _is_name(name):
        return _unnamed(text, None, dialect)
    unnamed = _unnamed(written, None, dialect)
    return unnamed and Argument(name, *unnamed[1:])


def _unnamed(written: str, default: str | None, dialect: Dialect) -> Argument | None:
    """An argument of this type, and with this default if there is one."""
    known, key = cached.known(), (written, default, dialect)
    if key not in known:
        try:
            known[key] = _built(*key)
        except SchemaError:
            known[key] = None
    argument: Argument | None = known[key]
    return argument


def _built(written: str, default: str | None, dialect: Dialect) -> Argument | None:
    if default is None:
        tree = _tree(written, "type")
        return Builder(dialect).typed(tree) if tree else None
    argument, tree = _unnamed(written, None, dialect), _tree(default, "default")
    return Builder(dialect).defaulted(argument, tree) if argument and tree else None


@lru_cache(maxsize=1024)
def _tree(text: str, rule: str) -> Any:
    from lark import UnexpectedInput

    if text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        return None
    try:
        return cached.grammar().parse(text, start=rule)
    except UnexpectedInput:
        return None


def _syntax_error(error: Any, text: str) -> SchemaError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        offset, found = len(text.rstrip()), "the end of the line (is it cut off?)"
    else:
        offset = error.pos_in_stream
        found = f"`{(token or text[offset])[:40]}`"
    terminals = error.interactive_parser.accepts()
    options = {_describe(name) for name in terminals - _TYPE_KEYWORDS}
    if {"NAME", "OPEN_PAREN"} <= terminals and "QUESTION" not in terminals:
        options = options - {"a name", "`(`"} | {"a type"}
    if "QUESTION" in terminals:
        options -= {"`?`", "`!`", "`[`", "`(`", "`.`"}  # The type so far could always go on.
    ranked = sorted(options, key=lambda option: (option[0] == "`", option))
    *others, last = ranked or [_EXPECTED["$END"]]
    expected = f"{', '.join(others)} or {last}" if others else last
    return SchemaError(f"expected {expected}, found {found}", offset)


def _describe(terminal: str) -> str:
    if terminal in _EXPECTED or terminal == "NUMBERED_SET":
        return _EXPECTED.get(terminal, "a name")
    return f"`{cached.grammar().get_terminal(terminal).pattern.value}`"
