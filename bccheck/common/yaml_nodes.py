"""YAML as plain text, lists and mappings with line numbers, within fixed bounds.

Built from parser events, which is several times faster than loading objects, and leaves
`2027-03-01`, `off` and `1.10` as they were typed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import yaml

from bccheck.common import limits
from bccheck.common.errors import BccheckError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


class YamlError(BccheckError):
    def __init__(self, path: str, line: int, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}")
        self.line = line
        self.problem = problem


class Node:
    """`start` and `end` are the parser's marks. In a mapping, `keys` has each key's own node."""

    __slots__ = ("end", "is_flow", "keys", "size", "start", "value")

    def __init__(self, value: str | list[Node] | dict[str, Node] | None, event: Any) -> None:
        self.value = value
        self.start, self.end = event.start_mark, event.end_mark
        self.keys: dict[str, Node] | None = None
        self.is_flow = False
        self.size = 1

    @property
    def line(self) -> int:
        return int(self.start.line) + 1

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def fields(self) -> dict[str, Node]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list[Node]:
        """The members of a list. A lone value counts as a list of one, and null as none."""
        if isinstance(self.value, list):
            return self.value
        return [] if self.value is None else [self]


def load_documents(text: str, path: str, *, unique_keys: bool) -> list[Node]:
    if len(text) > limits.YAML_BYTES:
        raise YamlError(path, 1, f"larger than the limit of {limits.YAML_BYTES >> 20} MiB")
    if not text.isascii():  # YAML has no place for the stray bytes that decoding keeps.
        text = re.sub("[\udc80-\udcff]", "\ufffd", text)
    try:
        return list(_Composer(text, path, unique_keys).documents())
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        problem = _invisible_fault(text.split("\n")[:line]) or error.problem
        raise YamlError(path, line, f"not valid YAML: {problem}") from None
    except yaml.YAMLError as error:
        control = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        raise YamlError(path, line, f"not valid YAML: {str(error).splitlines()[0]}") from None


def _invisible_fault(lines: list[str]) -> str:
    """What is wrong with the lines up to an error, where an editor would not show it."""
    if lines[-1].lstrip(" ").startswith("\t"):
        return "indent with spaces, not tabs"
    for number, line in enumerate(lines, 1):
        if re.match(r"[ -]*(?:[\w-]+:)?\xa0", line):
            return f"line {number} has a no-break space (U+00A0); type a plain space there"
    return ""


class _Composer:
    def __init__(self, text: str, path: str, unique_keys: bool) -> None:
        self._next = _LOADER(text).get_event
        self._path = path
        self._unique_keys = unique_keys
        self._anchors: dict[str, Node] = {}
        self._count = 0

    def documents(self) -> Iterator[Node]:
        while (event := self._next()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._node(self._next(), 0)

    def _node(self, event: Any, depth: int) -> Node:
        kind = type(event)
        before = self._count
        if kind is yaml.ScalarEvent:
            is_null = event.value in _NULLS and not event.style
            node = Node(None if is_null else event.value, event)
        elif kind is yaml.AliasEvent:
            node = self._aliased(event)
            self._count += node.size - 1
        elif depth >= limits.YAML_DEPTH:
            raise self._error(event, f"the YAML nests deeper than the limit of {limits.YAML_DEPTH}")
        else:
            node = self._collection(event, depth)
        self._count += 1
        if self._count > limits.YAML_NODES:
            limit = f"the limit of {limits.YAML_NODES:,} values, aliases expanded"
            raise self._error(event, f"the YAML has more than {limit}")
        if event.anchor:
            node.size = self._count - before
            self._anchors[event.anchor] = node
        return node

    def _aliased(self, event: Any) -> Node:
        if event.anchor not in self._anchors:
            problem = f"`*{event.anchor}` names no anchor; if it is a glob, put it in quotes"
            raise self._error(event, problem)
        return self._anchors[event.anchor]

    def _error(self, event: Any, problem: str) -> YamlError:
        return YamlError(self._path, event.start_mark.line + 1, problem)

    def _collection(self, opening: Any, depth: int) -> Node:
        children = []
        while not isinstance(event := self._next(), yaml.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
        node = Node(children, opening)
        node.is_flow = bool(opening.flow_style)
        # A block's own end mark lies past the comments that follow it.
        node.end = event.end_mark if node.is_flow or not children else children[-1].end
        if type(opening) is yaml.MappingStartEvent:
            self._as_mapping(node, children)
        return node

    def _as_mapping(self, node: Node, children: list[Node]) -> None:
        fields: dict[str, Node] = {}
        keys: dict[str, Node] = {}
        merged: list[Node] = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            name = key.text
            if name == "<<":
                merged += value.items
                continue
            if self._unique_keys and name in keys:
                problem = f"the key `{name}` is repeated; it is also on line {keys[name].line}"
                raise YamlError(self._path, key.line, problem)
            fields[name], keys[name] = value, key
        for other in merged:
            fields, keys = other.fields | fields, (other.keys or {}) | keys
        node.value, node.keys = fields, keys
