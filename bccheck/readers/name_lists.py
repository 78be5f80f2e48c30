"""Backend lists in YAML, and plain lists of names."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bccheck.common.errors import BccheckError
from bccheck.common.yaml_nodes import Node
from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.readers.markers import BACKEND_SECTIONS
from bccheck.readers.schema_text import named_use

_DOTTED_NAMESPACE = r"^(?:torch\.ops\.(\w+)|(aten|prims?)|(\w+)(?=\.\w+\.\w))\."


def uses_in_yaml(documents: list[Node], path: str, *, is_named: bool) -> Iterator[Use]:
    """A bare list of words counts only in a file that the user named."""
    for root in documents:
        is_backend = is_named or "backend" in root.fields
        for section in BACKEND_SECTIONS if is_backend else ():
            for node in root.fields[section].items if section in root.fields else ():
                if use := _kernel(node, path):
                    yield use._replace(follows_symint=section == "symint")
        if "operators" in root.fields:  # A selective build's list.
            operators = root.fields["operators"]
            keys = operators.keys.values() if operators.keys else operators.items
            yield from filter(None, (_kernel(key, path) for key in keys if "::" in key.text))
        for item in root.items:
            use = None
            if entry := item.fields.get("op") or item.fields.get("func"):
                use = _kernel(entry, path)
                # Other tools have lists with these keys too.
                is_sure = is_named or "(" in entry.text or "kernels" in item.fields
                use = use and use._replace(is_tentative=not (is_sure or "dispatch" in item.fields))
            elif is_named and item is not root:
                use = _listed(item.text, Location(path, item.line))
            if use:
                yield use


def _kernel(node: Node, path: str) -> Use | None:
    return named_use(node.text, "aten", Role.KERNEL, Location(path, node.line))


def uses_in_list(text: str, path: str) -> Iterator[Use]:
    """One name a line, or several with commas between, as a JSON list also has them."""
    for number, line in enumerate(text.split("\n"), 1):
        content = line.partition("#")[0].strip().removeprefix("- ")
        for word in [content] if "(" in content else content.split(","):
            name = word.strip("[]\"' \t")
            if use := _listed(name, Location(path, number)):
                yield use
            elif name:
                raise BccheckError(
                    f"{path}:{number}: expected an operator's name, found `{name[:60]}`"
                )


def _listed(written: str, location: Location) -> Use | None:
    """PyTorch prints an operator as `aten.add.Tensor`, and a list may spell it so."""
    name = re.sub(_DOTTED_NAMESPACE, r"\1\2\3::", written)
    use = named_use(name, "aten", Role.LISTED, location)
    return use and use._replace(source=name)
