"""Operators that are only named: in backend lists, plain lists, strings and TableGen files."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bccheck.common.errors import BccheckError
from bccheck.common.matching import spans_any
from bccheck.model.facts import IN_A_RUNTIME, Reading, Role, Use
from bccheck.model.location import Location
from bccheck.readers.markers import BACKEND_SECTIONS, may_name
from bccheck.readers.options import Converter
from bccheck.readers.project import SourceFile
from bccheck.readers.schema_text import looks_like_schema, named_use

if TYPE_CHECKING:
    from bccheck.common.yaml_nodes import Node

_DOTTED_NAMESPACE = r"^(?:torch\.ops\.(\w+)|(aten|prims?)|(\w+)(?=\.\w+\.\w))\."

_NO_FORMULAS = {"name", "dispatch", "output_differentiability"}


def uses_in_yaml(documents: list[Node], path: str, *, is_named: bool) -> Iterator[Use]:
    """A bare list of words counts only in a file that the user named."""
    has_derivatives = "derivative" in path.rpartition("/")[2]
    for root in documents:
        is_backend = is_named or "backend" in root.fields
        for section in BACKEND_SECTIONS if is_backend else ():
            for node in root.fields[section].items if section in root.fields else ():
                if use := _kernel(node, path):
                    yield use._replace(follows_symint=section == "symint")
        if operators := root.fields.get("operators"):  # A selective build's list.
            keys = operators.keys.values() if operators.keys else operators.items
            yield from filter(None, (_kernel(key, path) for key in keys if "::" in key.text))
        for item in root.items:
            use = None
            if "op" in item.fields or "func" in item.fields:
                use = _entry(item, path, is_named)
            elif has_derivatives and "name" in item.fields:
                use = _derivative(item, path)
            elif is_named and item is not root:
                use = _listed(item.text, Location(path, item.line))
            if use:
                yield use


def _kernel(node: Node, path: str) -> Use | None:
    use = named_use(node.text, "aten", Role.KERNEL, Location(path, node.line))
    return use and use._replace(reason="a list names its operator, but not its function")


def _entry(item: Node, path: str, is_named: bool) -> Use | None:
    """An item with `op:` or `func:`. Other tools have lists with these keys too."""
    name = item.fields.get("op") or item.fields["func"]
    if (use := _kernel(name, path)) is None:
        return None
    has_schema, has_kernels = "(" in name.text, "kernels" in item.fields
    if not (is_named or has_schema or has_kernels or "dispatch" in item.fields):
        return use._replace(is_tentative=True)
    if "op" in item.fields:
        return use._replace(dispatch_key=IN_A_RUNTIME)
    only_declares = has_schema and not has_kernels
    return use._replace(kind="") if only_declares else use


def _derivative(item: Node, path: str) -> Use | None:
    name = item.fields["name"]
    start, end = name.start, name.end
    span = Location(path, name.line).spanning(start.column + 1, end.line + 1, end.column + 1)
    use = named_use(name.text, "aten", Role.DERIVATIVE, span) if "(" in name.text else None
    formulas = re.findall(r"\w+", ",".join(item.fields.keys() - _NO_FORMULAS))
    return use and use._replace(kind="backward", source=name.text, formulas=tuple(sorted(formulas)))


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


_NAME = r"(?<![\w:])([A-Za-z_]\w*)::([A-Za-z_]\w*)(?:\.(\w+))?(?![\w:])"
# A name may have its types after it, as in `aten::relu : (Tensor) -> (Tensor)`.
_WHOLE_STRING = re.compile(rf"{_NAME}(?:\s*:?\s*\(.*)?", re.DOTALL)
_DOTTED = re.compile(r"(?:torch\.ops\.|(?=aten\.|prims\.))(\w+)\.(\w+)\.(\w+)")

_GRAPH_NODE = re.compile(rf"%[\w.]+[^=\n]*= *{_NAME}(?=[(\[])")
_ONLY_NAMED = "it only names its operator"
_NEAR_A_NAME = re.compile(r"""::|["'](?:aten|prims|torch)\.""")
_TABLEGEN_TOKEN = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|\[\{.*?(?:\}\]|\Z)|"((?:\\.|[^"\\\n])*)"?', re.DOTALL
)


def _use(match: re.Match[str], location: Location) -> Use:
    """C++ names look the same, so it counts only where some schema has that name."""
    overload = "" if match[3] in (None, "default") else match[3]
    use = Use(match[1], match[2], overload, Role.NAMED, location)
    return use._replace(is_tentative=True, kind="converter", reason=_ONLY_NAMED)


def names_in_cpp(text: str, location: Location) -> Iterator[Use]:
    """From a string that is a whole schema, or a pattern of TorchScript's graphs."""
    if (match := _WHOLE_STRING.fullmatch(text.strip())) and looks_like_schema(text):
        yield _use(match, location)._replace(source=" ".join(text.split()), reason="")
    for match in _GRAPH_NODE.finditer(text):
        line = location.line + text.count("\n", 0, match.start(1))
        yield _use(match, Location(location.path, line))._replace(overload=None)


def converters_in(tree: ast.Module, path: str, converters: Sequence[Converter]) -> Iterator[Use]:
    """A function has its operator's name. Strings that its decorator is given are further names."""
    namespaces = {each.function: each.namespace for each in converters}
    decorated: list[tuple[ast.expr, str, int]] = []
    for node in ast.walk(tree):
        match node:
            case ast.alias(imported, str(alias)) if imported in namespaces:
                namespaces[alias] = namespaces[imported]
            case ast.FunctionDef(function, decorator_list=decorators):
                decorated += ((each, function, node.lineno) for each in decorators)
            case ast.Expr(ast.Call(decorator, [ast.Name(function), *_])):
                decorated.append((decorator, function, node.lineno))
    for decorator, function, line in decorated:
        name = ast.unparse(getattr(decorator, "func", decorator)).rpartition(".")[2]
        if name not in namespaces:
            continue
        given = (each.value for each in ast.walk(decorator) if isinstance(each, ast.Constant))
        for written in (function, *(each for each in given if isinstance(each, str))):
            if use := named_use(written, namespaces[name], Role.NAMED, Location(path, line)):
                use = use._replace(overload=use.overload or None, source=function)
                yield use._replace(is_tentative=True, kind="converter", reason=_ONLY_NAMED)


def names_in_python(tree: ast.Module, file: SourceFile) -> Iterator[Use]:
    """Only a whole string counts, since a message may mention any operator."""
    if not may_name(file.text, "python"):
        return
    for text, location in strings_on(lines_matching(_NEAR_A_NAME, file), tree, file):
        if match := _WHOLE_STRING.fullmatch(text) or _DOTTED.fullmatch(text):
            yield _use(match, location)


def lines_matching(pattern: re.Pattern[str], file: SourceFile) -> list[int]:
    return [n for n, line in enumerate(file.text.split("\n"), 1) if pattern.search(line)]


def strings_on(
    lines: list[int], tree: ast.Module, file: SourceFile
) -> Iterator[tuple[str, Location]]:
    """The literals on these lines. The rest of the tree is not walked."""
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value, Location(file.path, node.lineno)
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
