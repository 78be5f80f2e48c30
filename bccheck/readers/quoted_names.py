"""Strings that name operators, as converters have them in decorators, tables and TableGen files."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from bccheck.model.facts import Reading, Role, Use
from bccheck.model.location import Location
from bccheck.readers.markers import may_name
from bccheck.readers.project import SourceFile
from bccheck.readers.python.outline import spans_any

_NAME = r"(?<![\w:])([A-Za-z_]\w*)::([A-Za-z_]\w*)(?:\.(\w+))?(?![\w:])"
# A name may have its types after it, as in `aten::relu : (Tensor) -> (Tensor)`.
_WHOLE_STRING = re.compile(rf"{_NAME}(?:\s*:?\s*\(.*)?", re.DOTALL)
_DOTTED = re.compile(r"(?:torch\.ops\.|(?=aten\.|prims\.))(\w+)\.(\w+)\.(\w+)")
_NEAR_A_NAME = re.compile(r"""::|["'](?:aten|prims|torch)\.""")
_TABLEGEN_TOKEN = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|\[\{.*?(?:\}\]|\Z)|"((?:\\.|[^"\\\n])*)"?', re.DOTALL
)


def _use(match: re.Match[str], location: Location) -> Use:
    """C++ names look the same, so it counts only where some schema has that name."""
    overload = "" if match[3] in (None, "default") else match[3]
    return Use(match[1], match[2], overload, Role.NAMED, location, is_tentative=True)


def names_in_python(tree: ast.Module, file: SourceFile) -> Iterator[Use]:
    """Only a whole string counts, since a message may mention any operator."""
    if not may_name(file.text, "python"):
        return
    lines = [n for n, line in enumerate(file.text.split("\n"), 1) if _NEAR_A_NAME.search(line)]
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if match := _WHOLE_STRING.fullmatch(node.value) or _DOTTED.fullmatch(node.value):
                yield _use(match, Location(file.path, node.lineno))
        elif not isinstance(node, ast.JoinedStr) and _may_span_any(node, lines):
            waiting += ast.iter_child_nodes(node)


def _may_span_any(node: ast.AST, lines: list[int]) -> bool:
    if not isinstance(node, ast.stmt | ast.expr) or getattr(node, "decorator_list", None):
        return True  # The lines of a definition leave out its decorators.
    return spans_any(lines, node.lineno, node.end_lineno or node.lineno)


def read_tablegen(file: SourceFile) -> Reading:
    """Takes the names in strings, and leaves comments and blocks of prose or C++ alone."""
    names: list[Use] = []
    line, counted_to = 1, 0
    for token in _TABLEGEN_TOKEN.finditer(file.text):
        line += file.text.count("\n", counted_to, token.start())
        counted_to = token.start()
        location = Location(file.path, line)
        names += (_use(match, location) for match in re.finditer(_NAME, token[1] or ""))
    return Reading(names=tuple(names))
