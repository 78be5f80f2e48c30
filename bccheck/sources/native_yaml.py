"""native_functions.yaml, and ExecuTorch's files of the same shape."""

from __future__ import annotations

from typing import NamedTuple

from bccheck.location import Location
from bccheck.sources.declaration import Declaration, Unknown, declare, name_in
from bccheck.yaml_nodes import Node, YamlError, load_documents


class NativeFunction(NamedTuple):
    declaration: Declaration
    autogen: tuple[str, ...]
    is_composite: bool
    """Whether it is made of other operators, and has no kernel of its own."""
    is_bound_by_hand: bool


def read_native_yaml(text: str, path: str) -> tuple[list[NativeFunction], list[Unknown]]:
    try:
        documents = load_documents(text, path, unique_keys=False)
    except YamlError as error:
        return [], [Unknown(Location(path, error.line), error.problem, file=path)]
    entries = [entry for root in documents for entry in root.items if "func" in entry.fields]
    lines = text.split("\n")
    functions, unknowns = [], []
    for entry in entries:
        func = entry.fields["func"]
        location = Location(path, func.line)
        if "(" in func.text:
            excerpt = "\n".join(lines[func.start.line : func.end.line + 1])
            functions.append(_function(entry, location, excerpt))
        else:
            op = name_in(func.text, "aten")
            unknowns.append(Unknown(location, "its `func` is not a schema", op, path))
    # Other tools use `func:` for plain names, and such a file declares nothing.
    return functions, unknowns if functions else []


def _function(entry: Node, location: Location, excerpt: str) -> NativeFunction:
    fields = entry.fields
    written = fields["func"].text
    namespace = "" if "::" in written.partition("(")[0] else "aten"
    declaration = declare(" ".join(written.split("\n")), namespace, location, "", excerpt)
    if "tags" in fields:
        declaration = declaration._replace(tags=frozenset(_words(fields["tags"])))
    if "dispatch" in fields:
        keys = (key.strip() for keys in fields["dispatch"].fields for key in keys.split(","))
        is_composite = "CompositeImplicitAutograd" in keys
    else:
        is_composite = not _is_set(entry, "structured") and "structured_delegate" not in fields
    autogen = _words(fields["autogen"]) if "autogen" in fields else ()
    return NativeFunction(declaration, autogen, is_composite, _is_set(entry, "manual_cpp_binding"))


def _words(node: Node) -> tuple[str, ...]:
    return tuple(word for item in node.items for word in item.text.replace(",", " ").split())


def _is_set(entry: Node, key: str) -> bool:
    return key in entry.fields and entry.fields[key].text.lower() == "true"
