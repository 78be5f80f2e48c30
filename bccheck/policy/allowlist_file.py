"""Reads an allowlist file."""

import re
from datetime import date

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.common.files import read_file
from bccheck.common.yaml_nodes import Node
from bccheck.model.location import Location
from bccheck.policy.document import Document
from bccheck.policy.entries import KEYS, AllowEntry, parse_date
from bccheck.policy.profiles import rule_problem
from bccheck.readers.text import decode
from bccheck.schema.dialect import SchemaError
from bccheck.schema.parser import parse


def load_allowlist(path: str) -> list[AllowEntry]:
    return allowlist_in(read_file(path), path)


def allowlist_in(data: bytes, path: str) -> list[AllowEntry]:
    return parse_allowlist(decode(data, path, limits.YAML_BYTES), path)


def parse_allowlist(text: str, path: str) -> list[AllowEntry]:
    document = Document(text, path, ("allow",))
    return [_entry(document, node) for node in entry_nodes(document)]


def entry_nodes(document: Document) -> list[Node]:
    section = document.fields.get("allow")
    if section is not None and not isinstance(section.value, list):
        raise document.error(section, "`allow` must be a list: start each entry with `- `")
    return document.items("allow")


def entry_problem(key: str, value: str) -> str:
    """What is wrong with one value of an entry, or nothing."""
    if key == "rule":
        return rule_problem(value)
    # U+FFFD is what a stray byte is read as. Such a name matches nothing, but the file opens.
    if key == "op" and not re.fullmatch(r"[\w:.*\ufffd]+", value):
        return f"`op` is a name or a `*` glob, not `{value}`; use `old` for a schema, or `regex`"
    try:
        if key == "regex":
            re.compile(value)
        elif key in ("old", "new"):
            parse(value)
    except (re.error, RecursionError, OverflowError) as error:
        return f"`regex` is not a valid regular expression: {error}"
    except SchemaError as error:
        return f"`{key}` is not a schema: {error.problem}\n{error.pointer(value)}"
    return ""


def _entry(document: Document, node: Node) -> AllowEntry:
    fields = document.mapping(node, KEYS)
    core, keep = (document.truth(fields.pop(key, None), key) for key in ("core", "keep"))
    until, after = (_date(document, fields.pop(key, None), key) for key in ("until", "after"))
    texts = {key: document.text(value, key) for key, value in fields.items()}
    if "regex" in fields:
        texts["regex"] = fields["regex"].text.rstrip("\n")  # Its spaces count.
    for key, text in texts.items():
        document.require(fields[key], entry_problem(key, text))
    if "op" not in texts and "regex" not in texts:
        raise document.error(node, "an entry needs `op` or `regex`")
    if "reason" not in texts:
        raise document.error(node, "an entry needs a `reason`")
    if until and after and until < after:
        raise document.error(node, "its `until` is before its `after`, so it would never apply")
    location = Location(document.path, node.line)
    return AllowEntry(**texts, until=until, core=core, after=after, keep=keep, location=location)


def _date(document: Document, node: Node | None, key: str) -> date | None:
    if node is None:
        return None
    text = document.text(node, key)
    try:
        return parse_date(text)
    except BccheckError as error:
        raise document.error(node, str(error)) from None
