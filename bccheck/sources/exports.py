"""Which names an edit changed for other files: constants, macros and annotated functions.

A file that declares nothing can still change what another declares through these.
"""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bccheck.sources.cpp.headers import definitions_in
from bccheck.sources.markers import PYTHON_WORDS, language_of

if TYPE_CHECKING:
    import ast


def _is_header(path: str) -> bool:
    return language_of(path) == "cpp" and not path.endswith((".c", ".cc", ".cpp", ".cu", ".hip"))


def changed_exports(old: str, new: str, path: str) -> set[str]:
    """Names that are new are left out: whoever uses one has changed too."""
    if not old or not (_is_header(path) or path.endswith(".py")):
        return set()
    exports = _macros if _is_header(path) else _python_names
    before = exports(old)
    after = exports(new) if before else {}
    return {name for name, meaning in before.items() if after.get(name) != meaning}


def import_handles(path: str) -> list[str]:
    """Words of which a file must hold one to import or include `path`."""
    folder, name = posixpath.split(path)
    if name == "__init__.py":
        return [posixpath.basename(folder) or "import", "from . import", "from .. import"]
    return [name.removesuffix(".py")]


def may_import(text: str, path: str, provider: str) -> bool:
    own, *relative = import_handles(provider)
    return own in text or (bool(relative) and path.startswith(posixpath.dirname(provider)))


def mentioned(text: str, names: set[str]) -> set[str]:
    return {name for name in names if name in text and re.search(rf"{name}\b(?<!\w{name})", text)}


def passed_on(text: str, path: str, names: set[str], used: set[str]) -> set[str]:
    """The names under which a file that uses some of `names` hands them on to others."""
    forwards_all = _is_header(path) or "import *" in text
    onward = set(names if forwards_all else used if path.endswith("__init__.py") else ())
    if used:
        wanted = rf"\b(?:{'|'.join(used)})\b"
        derived = rf"(?m)^(?:(\w+) *(?::[^=\n]*)?=|[ \t]*#[ \t]*define +(\w+)).*{wanted}"
        onward |= {first or second for first, second in re.findall(derived, text)}
        onward |= set(re.findall(rf"{wanted} +as +(\w+)", text))
    return onward


def _macros(text: str) -> dict[str, list[str]]:
    macros: dict[str, list[str]] = {}
    for name, body in definitions_in(text):
        macros.setdefault(name, []).append(body)
    return macros


def _python_names(text: str) -> dict[str, list[str]]:
    from bccheck.sources.python.modules import parse_module

    names: dict[str, list[str]] = {}
    try:
        body = parse_module(text).body
    except SyntaxError:
        return names
    for name, meaning in _bindings(body, text.split("\n")):
        if not name.startswith("__"):
            names.setdefault(name, []).append(meaning)
    return names


def _bindings(body: list[ast.stmt], lines: list[str]) -> Iterator[tuple[str, str]]:
    import ast

    for node in body:
        source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
        shapes_operators = any(
            word in source for word in (*PYTHON_WORDS, "Library", "::", "(Tensor ")
        )
        if isinstance(node, ast.FunctionDef):
            if shapes_operators:
                yield node.name, source
            elif node.returns is not None and "Tensor" in source:
                yield node.name, ast.dump(node.args) + ast.dump(node.returns)
        elif isinstance(node, ast.ClassDef):
            members = [source] if shapes_operators else list(_bindings(node.body, lines))
            yield from [(node.name, str(members))] * bool(members)
        elif isinstance(node, ast.ImportFrom):
            if (node.module or "").partition(".")[0] not in (*sys.stdlib_module_names, "torch"):
                yield from ((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            stored = (
                n
                for n in ast.walk(node)
                if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            )
            yield from ((name.id, ast.dump(node)) for name in stored)
        elif isinstance(node, ast.If | ast.Try):
            yield from _bindings([*node.body, *node.orelse], lines)
