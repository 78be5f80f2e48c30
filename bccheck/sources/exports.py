"""Which names an edit changed for other files: constants, macros and annotated functions.

A file that declares nothing can still change what another declares through these.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bccheck.sources.markers import PYTHON_WORDS, Language

if TYPE_CHECKING:
    import ast


def changed_exports(old: str, new: str, language: Language) -> set[str]:
    """Names that are new are left out: whoever uses one has changed too."""
    if language == "yaml":
        return set()
    exports = _macros if language == "cpp" else _python_names
    before = exports(old)
    after = exports(new) if before else {}
    return {name for name, meaning in before.items() if after.get(name) != meaning}


def passed_on(text: str, names: set[str]) -> set[str]:
    """The names under which a file hands any of `names` on to others."""
    wanted = "|".join(map(re.escape, names))
    derived = rf"(?m)^(?:(\w+) *(?::[^=\n]*)?=|[ \t]*#[ \t]*define +(\w+)).*\b(?:{wanted})\b"
    renamed = re.findall(rf"\b(?:{wanted}) +as +(\w+)", text)
    return {*renamed, *(first or second for first, second in re.findall(derived, text))}


def _macros(text: str) -> dict[str, list[str]]:
    macros: dict[str, list[str]] = {}
    for name, body in re.findall(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\n|[^\n])*)", text):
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
