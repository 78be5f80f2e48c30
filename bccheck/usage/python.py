"""Operators that Python calls through `torch.ops`, or registers kernels for."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from bccheck.errors import BccheckError
from bccheck.location import Location
from bccheck.sources.python.modules import parse_module
from bccheck.usage.python_strings import UNKNOWN, Strings
from bccheck.usage.use import Role, Use, computed_use, named_use
from bccheck.usage.visible_calls import dotted_name, visible_call

MARKER = r"\bops\b|\baten\b|\bimpl\b|register_(?:kernel|fake)|impl_abstract"
_ROOTS = ("torch.ops.", "torch._ops.ops.", "executorch.exir.dialects._ops.ops.edge.")
_NOT_NAMESPACES = ("load_library", "import_module", "loaded_libraries", "higher_order")
_NOT_OVERLOADS = ("overloads", "op", "name", "tags")
_REGISTRARS = ("impl", "register_kernel", "register_fake", "impl_abstract", "py_impl")


def uses_in_python(text: str, path: str) -> Iterator[Use]:
    try:
        module = parse_module(text)
    except SyntaxError as error:
        raise BccheckError(f"{path}:{error.lineno or 1}: not valid Python: {error.msg}") from None
    return _Finder(module, path).uses()


class _Finder:
    """Takes no account of scopes: a name stands for all that it is ever bound to."""

    def __init__(self, module: ast.Module, path: str) -> None:
        self._module, self._path = module, path
        self._aliases: dict[str, dict[str, None]] = {}
        self._strings = Strings()
        self._alias_values: dict[ast.expr, str] = {}
        self._referenced: set[str] = set()
        nodes = [n for n in ast.walk(module) if isinstance(n, ast.stmt)]
        for node in sorted(nodes, key=lambda each: each.lineno):
            self._note_binding(node)
        self._referenced.clear()

    def _note_binding(self, node: ast.stmt) -> None:
        match node:
            case ast.Import(names=names):
                for alias in names:
                    self._bind(alias.asname or alias.name, alias.name)
            case ast.ImportFrom(module=module, names=names):
                for alias in names:
                    is_aten = (
                        alias.name == "aten" and module != "torch.ops"
                    )  # Another file's alias.
                    self._bind(
                        alias.asname or alias.name,
                        f"{'torch.ops' if is_aten else module}.{alias.name}",
                    )
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                for target, value in zip(targets, values, strict=False):
                    self._note_assignment(target, value)
            case (
                ast.Assign(targets=[target, *_], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                self._note_assignment(target, value)
            case ast.For(target=target, iter=iterable):
                self._strings.loop(target, iterable)

    def _bind(self, name: str, meaning: str) -> None:
        meanings = self._aliases.setdefault(name, {})
        if len(meanings) < 32:
            meanings[meaning] = None

    def _note_assignment(self, target: ast.expr, value: ast.expr) -> None:
        name = ".".join(dotted_name(target))
        self._strings.assign(target, value)
        for meaning in self._meanings(value):
            if name and meaning.startswith(("torch", "executorch")):
                self._bind(name, meaning)
                self._alias_values[value] = name

    def _meanings(self, node: ast.expr) -> list[str]:
        parts = dotted_name(node)
        for length in range(min(len(parts), 4), 0, -1):
            if (name := ".".join(parts[:length])) in self._aliases:
                self._referenced.add(name)
                return [".".join([each, *parts[length:]]) for each in self._aliases[name]]
        return [".".join(parts)] if parts else []

    def _operators(self, node: ast.expr, role: Role, call: ast.Call | None = None) -> Iterator[Use]:
        for meaning in self._meanings(node):
            root = next((root for root in _ROOTS if meaning.startswith(root)), None)
            parts = meaning.removeprefix(root or meaning).split(".")
            if len(parts) < 2 or parts[0] in _NOT_NAMESPACES:
                continue
            has_overload = len(parts) > 2 and parts[2] not in _NOT_OVERLOADS and parts[2][0] != "_"
            overload = ("" if parts[2] == "default" else parts[2]) if has_overload else None
            seen = visible_call(call) if call and len(parts) == 2 + has_overload else None
            yield Use(parts[0], parts[1], overload, role, Location(self._path, node.lineno), seen)

    def uses(self) -> Iterator[Use]:
        waiting: list[ast.AST] = [self._module]
        while waiting:
            node = waiting.pop()
            children = list(ast.iter_child_nodes(node))
            if isinstance(node, ast.expr) and dotted_name(node):
                is_read = not isinstance(getattr(node, "ctx", None), ast.Store)
                if is_read and node not in self._alias_values:
                    yield from self._operators(node, Role.CALLER)
                continue
            if isinstance(node, ast.Call) and (callee := dotted_name(node.func)):
                children.remove(node.func)
                if callee[-1] in _REGISTRARS:
                    yield from self._kernels(node, children)
                else:
                    yield from self._operators(node.func, Role.CALLER, node)
            waiting += children
        for value, name in self._alias_values.items():
            if name not in self._referenced:  # Another module may use it, in any way.
                yield from self._operators(value, Role.CALLER)

    def _kernels(self, call: ast.Call, children: list[ast.AST]) -> Iterator[Use]:
        receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
        named = (k.value for k in call.keywords if k.arg in ("op_name", "qualname", "op"))
        candidates = [*receiver, *call.args[:2], *named]
        namespace = next(filter(None, map(self._namespace_of, candidates)), "")
        for node in candidates:
            location = Location(self._path, node.lineno)
            if found := list(self._operators(node, Role.PYTHON_KERNEL)):
                children[:] = [child for child in children if child is not node]
                yield from found
                return
            texts = self._strings.of(node)
            uses = [named_use(text, namespace, Role.PYTHON_KERNEL, location) for text in texts]
            if any(uses):
                yield from (use or computed_use(location) for use in uses)
                return
        if namespace:
            yield computed_use(Location(self._path, call.lineno))

    def _namespace_of(self, node: ast.expr) -> str:
        for made in self._strings.values_of(node):
            if isinstance(made, ast.Call) and dotted_name(made.func)[-1:] == ["Library"]:
                return self._strings.of(made.args[0])[0].strip(UNKNOWN) if made.args else ""
        return ""
