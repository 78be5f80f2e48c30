"""Parses schemas with the lark grammar.

A release has 16,000 arguments but, names aside, only a few hundred distinct ones. So a
schema in the usual layout is cut at its commas, and the grammar reads each distinct piece
once. If any cut or piece is in doubt the grammar reads the whole text, which also words
every error.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

from bccheck import limits
from bccheck.schema import tables
from bccheck.schema.builder import Builder, Item, MisplacedItem, arrange, is_valid_overload
from bccheck.schema.dialect import RESERVED, Dialect
from bccheck.schema.errors import SchemaError
from bccheck.schema.model import Argument, Schema

_Built = TypeVar("_Built")

_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_HEAD = re.compile(rf"(?:({_NAME})::)?({_NAME})(?:\.({_NAME}))?")
_ARGUMENT_NAME = re.compile(_NAME)
# A comment hides what follows it, and bare `!` marks are numbered across the whole schema.
_SPANS_PIECES = re.compile(r"#|!(?!\))")

_EXPECTED = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "$END": "the end of the schema",
}
_TYPE_KEYWORDS = frozenset({"DICT", "UNION", "FUTURE", "RREF", "AWAIT"})


def parse(text: str) -> Schema:
    """Read anything that some PyTorch reads or prints. Raises SchemaError."""
    return _parse_in_pieces(text) or parse_whole(text)


def parse_whole(text: str, dialect: Dialect = Dialect.ANY) -> Schema:
    from lark import UnexpectedInput

    if len(text) > limits.LINE_LENGTH:
        raise SchemaError(f"a schema has at most {limits.LINE_LENGTH:,} characters", 0)
    try:
        tree = tables.grammar().parse(text, start="schema")
    except UnexpectedInput as error:
        raise _syntax_error(error, text) from None
    return Builder(dialect).schema(tree)


def doubtful(texts: Iterable[str]) -> Iterator[int]:
    """The indices of the texts that may not parse, found without building any schema."""
    known: set[str] = set()
    for index, text in enumerate(texts):
        head, _, signature = text.partition("(")
        if signature not in known:
            arguments, arrow, returns = signature.rpartition(") -> ")
            is_plain = arrow and "#" not in signature and len(text) <= limits.LINE_LENGTH
            if not is_plain or _returns(returns) is None or _arguments(arguments) is None:
                yield index
                continue
            known.add(signature)
        if _head(head) is None:
            yield index


def _parse_in_pieces(text: str) -> Schema | None:
    head, _, signature = text.partition("(")
    names = _head(head)
    arguments, arrow, returns = signature.rpartition(") -> ")
    if names is None or not arrow or len(text) > limits.LINE_LENGTH:
        return None
    if ("!" in text or "#" in text) and _SPANS_PIECES.search(text):
        return None
    takes, gives = _arguments(arguments), _returns(returns)
    if takes is None or gives is None:
        return None
    return Schema(*names, takes[0], gives[0], takes[1], gives[1])


def _head(text: str) -> tuple[str, str, str] | None:
    match = _HEAD.fullmatch(text)
    if match is None:
        return None
    namespace, name, overload = names = match.groups("")
    is_valid = RESERVED.isdisjoint(names) and (not overload or is_valid_overload(overload))
    return (namespace, name, overload) if is_valid else None


@lru_cache(maxsize=8192)
def _arguments(text: str) -> tuple[tuple[Argument, ...], bool] | None:
    items = _items(text)
    try:
        return None if items is None else arrange(items)
    except MisplacedItem:
        return None


def _items(text: str) -> list[Item] | None:
    items: list[Item] = []
    unfinished = ""
    for piece in text.split(", ") if text else ():
        item = _item(unfinished + piece)
        if item is not None:
            items.append(item)
            unfinished = ""
        elif len(unfinished) < 200:
            unfinished += piece + ", "  # The comma may be one inside brackets.
        else:
            return None
    return None if unfinished else items


@lru_cache(maxsize=16384)
def _item(text: str) -> Item | None:
    if text in ("*", "..."):
        return text
    declared, equals, default = text.partition("=")
    type_text, _, name = declared.rpartition(" ")
    if name in RESERVED or not _ARGUMENT_NAME.fullmatch(name):
        return None
    unnamed = _unnamed_argument(f"{type_text} x{equals}{default}")
    return unnamed and Argument(name, *unnamed[1:])


@lru_cache(maxsize=4096)
def _unnamed_argument(text: str) -> Argument | None:
    if text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        return None
    return _piece(text, "argument", Builder(Dialect.ANY).argument)


@lru_cache(maxsize=4096)
def _returns(text: str) -> tuple[tuple[Argument, ...], bool] | None:
    return _piece(text, "returns", Builder(Dialect.ANY).listed)


def _piece(text: str, rule: str, build: Callable[[Any], _Built]) -> _Built | None:
    from lark import UnexpectedInput

    try:
        return build(tables.grammar().parse(text, start=rule))
    except (UnexpectedInput, SchemaError):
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
    if terminals & _TYPE_KEYWORDS:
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
    return f"`{tables.grammar().get_terminal(terminal).pattern.value}`"
