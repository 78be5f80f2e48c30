"""A dump, one schema a line, or a CI log that holds one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.model.facts import Declaration, one_a_line
from bccheck.schema.model import ENUMS

_HUNDREDS = 200
_LOG_MARK = "processing existing schema:"
_STARTS_LIKE_SCHEMA = re.compile(r"\w+ ?: ?: ?\w|\w+\(__torch__\.|\w+(?: ?\. ?\w+)* ?\(.*\) ?->")
_UNUSUAL_LINE = re.compile(r"\n(?!\w+::\w|\w+\(__torch__\.|\Z)", re.ASCII)
_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_TIMESTAMP = r"\[?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} +\d+ )?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]?\s+"


class Dump(NamedTuple):
    declarations: list[Declaration]
    skipped: list[int]
    """The numbers of the lines that are neither schema, comment nor blank."""
    lines: list[str]


def read_dump(text: str, path: str) -> Dump:
    if "\0" in text:
        raise BccheckError(f"{path}: is a binary file, not a list of schemas")
    if text.count("\n") > limits.DUMP_LINES:
        raise BccheckError(f"{path}: has more than the limit of {limits.DUMP_LINES:,} lines")
    coloured = text.split("\n") if "\x1b" in text else None
    if coloured:
        text = re.sub(_COLOUR, "", text)
    # Files that were joined keep their byte-order marks. 0xA0 is Latin-1's no-break space.
    lines = text.replace("\ufeff", "").replace("\udca0", "\xa0").split("\n")
    is_log = _LOG_MARK in text and any(map(_logged_schema, lines))
    schemas = list(map(_logged_schema if is_log else str.strip, lines))
    _check_lengths(schemas, path)
    if not is_log and not coloured and not schemas[-1] and not _UNUSUAL_LINE.search(f"\n{text}"):
        return Dump(one_a_line(schemas[:-1], path, column=1), [], lines)
    declarations, skipped = [], []
    for number, schema in enumerate(schemas, 1):
        if not schema or schema[0] == "#":
            continue
        if is_log or _STARTS_LIKE_SCHEMA.match(schema) or (schema := _undecorated(schema)):
            column = (coloured or lines)[number - 1].rfind(schema) + 1
            declarations.append(Declaration(schema, path, number, column=column))
        else:
            skipped.append(number)
    if skipped and skipped[-1] == len(lines) and declarations and _is_stump(lines[-1]):
        # The last line has no ending and could be a schema's start: let the parser object.
        declarations.append(Declaration(lines[-1].strip(), path, skipped.pop()))
    return Dump(declarations, skipped, lines)


def _check_lengths(lines: list[str], path: str) -> None:
    if max(map(len, lines)) > limits.LINE_LENGTH:
        number = next(n for n, line in enumerate(lines, 1) if len(line) > limits.LINE_LENGTH)
        limit = f"the limit of {limits.LINE_LENGTH:,} characters"
        raise BccheckError(f"{path}:{number}: the line is longer than {limit}")


def _logged_schema(line: str) -> str:
    before, _, schema = line.partition(_LOG_MARK)
    is_quoted = before.endswith(('"', "'")) or before.lstrip().startswith("#")
    return "" if is_quoted else schema.strip()


def _undecorated(line: str) -> str:
    """The schema behind a timestamp, a list marker or an invisible character, or nothing."""
    bare = re.sub(rf"^(?:{_TIMESTAMP}|[-*] +|[\u200b-\u200f\u2060]+)", "", line)
    return bare if _STARTS_LIKE_SCHEMA.match(bare) else ""


def _is_stump(line: str) -> bool:
    return re.fullmatch(r"[a-z_]\w*(?::{1,2}|\([\w.]*)?", line.strip()) is not None


def is_from_old_printer(texts: Sequence[str]) -> bool:
    """Whether PyTorch before 1.13 printed these lines."""
    return (
        all(") -> (" in text for text in texts)
        and sum(text.startswith("aten::") for text in texts) >= _HUNDREDS
        and not _names_an_enum("\n".join(texts))
    )


def _names_an_enum(text: str) -> bool:
    # A pattern that starts with a word is many times quicker than one that starts with a choice.
    return any(re.search(rf"{name}(?<=[( ]{name})[ ?\[)]", text) for name in ENUMS)
