"""Adds and drops entries in an allowlist file, leaving every other line as it is."""

import codecs
import json
import os
import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

import yaml

from bccheck.common.errors import BccheckError
from bccheck.common.files import read_file
from bccheck.common.writing import locked, replace_file
from bccheck.common.yaml_nodes import Node
from bccheck.policy.allowlist_file import entry_nodes, parse_allowlist
from bccheck.policy.document import VERSION, Document
from bccheck.policy.entries import AllowEntry
from bccheck.readers.text import GZIP_MAGIC, decode_exactly, with_plain_line_endings


def edit_allowlist(
    path: str, *, add: Sequence[AllowEntry] = (), drop: Collection[AllowEntry] = ()
) -> int:
    """Returns how many entries were added: one that is there already is not added again."""
    with locked(path):
        # Another run may have moved an entry since it was read.
        return _edit(path, add, {entry._replace(location=None) for entry in drop})


def _edit(path: str, add: Sequence[AllowEntry], drop: set[AllowEntry]) -> int:
    original = read_file(path) if os.path.exists(path) else b""
    if original.startswith(GZIP_MAGIC):
        raise BccheckError(f"{path}: is gzipped, so it cannot be edited; unpack it first")
    written = decode_exactly(original, path)
    text = with_plain_line_endings(written)
    entries = _entries_in(text, path)
    kept = [entry for entry in entries if entry not in drop]
    present = {entry._replace(keep=entry.is_standing) for entry in kept}
    fresh = [e for e in dict.fromkeys(add) if e._replace(keep=e.is_standing) not in present]
    if not fresh and len(kept) == len(entries):
        return 0
    text = text if text.endswith("\n") or not text else text + "\n"
    text = _without(text, path, [entry in drop for entry in entries])
    text = _with(text, path, fresh) if fresh else text
    try:
        is_right = _entries_in(text, path) == kept + fresh
    except BccheckError:
        is_right = False
    if not is_right:
        raise BccheckError(
            f"{path}: cannot be edited safely, so it is unchanged; write `allow` as a block list,"
            " one `- ` entry after another, with no anchor that another entry needs"
        )
    replace_file(path, _encoded_like(original, _with_endings_of(written, text)))
    return len(fresh)


def _entries_in(text: str, path: str) -> list[AllowEntry]:
    return [entry._replace(location=None) for entry in parse_allowlist(text, path)]


def _with_endings_of(original: str, text: str) -> str:
    """Each line that was there keeps its ending, and a new one gets that of the first."""
    before = re.findall(r"[^\r\n]*(?:\r?\r\n|\r|\n)", original)
    ending = before[0][len(before[0].rstrip("\r\n")) :] if before else "\n"
    after = text.split("\n")[:-1]
    lines = [line + ending for line in after]
    if "\r" in original:
        matcher = SequenceMatcher(None, [line.rstrip("\r\n") for line in before], after)
        for was, now, count in matcher.get_matching_blocks():
            lines[now : now + count] = before[was : was + count]
    return "".join(lines)


def _encoded_like(original: bytes, text: str) -> bytes:
    encoding = json.detect_encoding(original)
    # For a marked file that is a name such as `utf-16`, which writes this machine's byte order.
    if original.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return f"\ufeff{text}".encode(f"{encoding}-be")
    return text.encode(encoding, "surrogateescape")


def _last_line(node: Node) -> int:
    """Counted from 0. A block scalar's end mark is at the start of the next line."""
    line = int(node.end.line)
    return line - 1 if node.end.column == 0 else line


def _without(text: str, path: str, doomed: list[bool]) -> str:
    """Comments above a dropped entry stay: they may be a heading for the entries after it."""
    lines = text.split("\n")
    nodes = entry_nodes(Document(text, path, ("allow",)))
    for node, is_doomed in reversed(list(zip(nodes, doomed, strict=True))):
        if is_doomed:
            first = node.start.line
            while first and not lines[first].lstrip().startswith(("-", "{")):
                first -= 1
            span = slice(first, _last_line(node) + 1)
            lines[span] = [line for line in lines[span] if line.lstrip().startswith("#")]
    return "\n".join(lines)


def _with(text: str, path: str, entries: list[AllowEntry]) -> str:
    document = Document(text, path, ("allow",))
    root = document.root
    if root is None or "allow" not in root.fields:
        header = f"version: {VERSION}\n" if root is None else ""
        body = re.sub(r"(?m)^\.\.\.\s*\Z", "", text)
        return f"{body}{header}allow:\n{_rendered(entries, '  ')}\n"
    lines = text.split("\n")
    section, nodes = root.fields["allow"], entry_nodes(document)
    last = _last_line(section)
    indent = "  "
    if section.is_flow and nodes:
        flow = ", ".join(_dumped(entry, flow=True) for entry in entries)
        end = nodes[-1].end
        lines[end.line] = f"{lines[end.line][: end.column]}, {flow}{lines[end.line][end.column :]}"
        return "\n".join(lines)
    if isinstance(section.value, list) and not section.is_flow:
        opening = lines[section.start.line]
        indent = opening[: len(opening) - len(opening.lstrip())]
    elif section.start.line == last:
        line = lines[last]
        lines[last] = line[: section.start.column].rstrip() + line[section.end.column :]
    while lines[last + 1].startswith(f"{indent} ") and lines[last + 1].lstrip().startswith("#"):
        last += 1
    lines.insert(last + 1, _rendered(entries, indent))
    return "\n".join(lines)


def _dumped(entry: AllowEntry, *, flow: bool) -> str:
    fields = {key: getattr(entry, key) for key in entry.as_written()}
    return yaml.safe_dump(
        fields, default_flow_style=flow, sort_keys=False, width=2**30, allow_unicode=True
    ).rstrip("\n")


def _rendered(entries: list[AllowEntry], indent: str) -> str:
    blocks = (_dumped(entry, flow=False).replace("\n", f"\n{indent}  ") for entry in entries)
    return "\n".join(f"{indent}- {block}" for block in blocks)
