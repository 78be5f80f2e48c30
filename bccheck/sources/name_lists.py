"""Backend lists in YAML, and plain lists of names."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bccheck.errors import BccheckError
from bccheck.facts import Role, Use
from bccheck.location import Location
from bccheck.sources.markers import BACKEND_SECTIONS
from bccheck.sources.schema_text import named_use
from bccheck.yaml_nodes import Node


def uses_in_yaml(documents: list[Node], path: str, *, is_named: bool) -> Iterator[Use]:
    """A bare list of words counts only in a file that the user named."""
    for root in documents:
        for node, role in _names(root, is_named):
            if use := named_use(node.text, "aten", role, Location(path, node.line)):
                yield use


def _names(root: Node, is_named: bool) -> Iterator[tuple[Node, Role]]:
    for section in BACKEND_SECTIONS if is_named or "backend" in root.fields else ():
        if section in root.fields:
            yield from ((item, Role.KERNEL) for item in root.fields[section].items)
    if "operators" in root.fields:  # A selective build's list.
        operators = root.fields["operators"]
        keys = operators.keys.values() if operators.keys else operators.items
        yield from ((key, Role.KERNEL) for key in keys if "::" in key.text)
    for item in root.items:
        if entry := item.fields.get("op") or item.fields.get("func"):
            yield entry, Role.KERNEL
        elif is_named and item is not root:
            yield item, Role.LISTED


def uses_in_list(text: str, path: str) -> Iterator[Use]:
    """One name a line, or several with commas between, as a JSON list also has them."""
    for number, line in enumerate(text.split("\n"), 1):
        content = line.partition("#")[0].strip().removeprefix("- ")
        for word in [content] if "(" in content else content.split(","):
            name = re.sub(
                r"^(?:torch\.ops\.(\w+)|(aten|prims?))\.", r"\1\2::", word.strip("[]\"' \t")
            )
            use = named_use(name, "aten", Role.LISTED, Location(path, number))
            if use:
                yield use
            elif name:
                raise BccheckError(
                    f"{path}:{number}: expected an operator's name, found `{name[:60]}`"
                )
