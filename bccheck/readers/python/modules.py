"""Finds, parses and runs the project's own modules, as far as a value is needed from them."""

from __future__ import annotations

import ast
import posixpath
import re
import sys
import typing
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from bccheck.model.facts import Exports
from bccheck.readers.project import SourceFile, Unparsable, folders_above
from bccheck.readers.python.outline import Outline
from bccheck.readers.python.places import Module
from bccheck.readers.python.syntax import own_statements
from bccheck.readers.python.torch_api import NAMES, known_function
from bccheck.readers.python.values import OPAQUE, Arguments, Function, Lazy, Ref, Scope

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_MODULES_KEPT = 64
_NO_EXPORTS = Exports()
_STAR_IMPORT = re.compile(r"import\s*\*")
_LONG_NUMBER = re.compile(r"[0-9][0-9a-fA-F_xXoO]{120}")
_OTHER_PROJECTS = {*sys.stdlib_module_names, "torch", "triton", "numpy", "typing_extensions"}


def parse_module(text: str) -> ast.Module:
    """Raises Unparsable."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return _with_huge_integers_hidden(ast.parse(text), text)
        except SyntaxError as error:
            reason = f"the file has a syntax error: {error.msg}"
            raise Unparsable(reason, error.lineno or 1) from None
        except ValueError as error:
            raise Unparsable(f"the file has a syntax error: {error}") from None
        except RecursionError:
            raise Unparsable("the file nests too deeply") from None


def _with_huge_integers_hidden(tree: ast.Module, text: str) -> ast.Module:
    """Python refuses to print a huge integer or to make it a float, so it becomes opaque bytes."""
    for node in ast.walk(tree) if _LONG_NUMBER.search(text) else ():
        value = getattr(node, "value", None)
        if isinstance(node, ast.Constant) and isinstance(value, int) and value.bit_length() > 512:
            node.value = hex(value).encode()
    return tree


@lru_cache(maxsize=_MODULES_KEPT)
def parsed(text: str) -> ast.Module:
    return parse_module(text)


@lru_cache(maxsize=_MODULES_KEPT)
def _outlined(text: str, exports: Exports) -> tuple[list[str], Outline]:
    lines = text.split("\n")
    return lines, Outline(parsed(text), text, exports)


@lru_cache(maxsize=_MODULES_KEPT)
def _free_definitions(tree: ast.Module) -> dict[str, ast.stmt]:
    """By name, the statements that mean the same whenever they run."""
    bound: Counter[str] = Counter()
    for node in own_statements(tree):
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            bound[node.name] += 1
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            bound.update(each.asname or each.name for each in node.names)
        elif isinstance(node, (ast.Assign, ast.Delete)):
            bound.update(_names_in(node.targets))
        elif hasattr(node, "target"):
            bound.update(_names_in([node.target]))
    rebound = {name for name, times in bound.items() if times > 1}
    deferred = {}
    for node in tree.body:
        name, inputs = _definition_in(node)
        if name and bound[name] == 1 and (not rebound or rebound.isdisjoint(_names_in(inputs))):
            deferred[name] = node
    return deferred


def _names_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name):  # Most are, and to walk one takes far longer.
            yield node.id
        else:
            yield from (each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def forget_modules() -> None:
    """An editor makes a new version of a module with each key, and never comes back to one."""
    for remembering in parsed, _outlined, _free_definitions:
        remembering.cache_clear()


def _definition_in(node: ast.stmt) -> tuple[str, list[ast.AST]]:
    """The name that a statement does nothing but bind, and the expressions that it evaluates."""
    match node:
        case ast.FunctionDef(name, parameters, decorator_list=decorators):
            return name, [*decorators, *parameters.defaults, *filter(None, parameters.kw_defaults)]
        case ast.ClassDef(name, bases, _, body, decorators):
            values = (each for each in body if not isinstance(each, ast.FunctionDef))
            return name, [*decorators, *bases, *values]
        case ast.Assign([ast.Name(name)], ast.Attribute() as value) if "lib" not in name.lower():
            return name, [value]
    return "", []


class Modules:
    """The modules that one reading has needed. Each is run once, with nothing recorded."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._project = evaluator.project
        self._scopes: dict[str, Scope | None] = {}
        self._resolving: set[tuple[str, str]] = set()

    def start(self, file: SourceFile, own: Exports = _NO_EXPORTS) -> tuple[ast.Module, Scope]:
        """A module's code, and the scope to run it in. Raises Unparsable."""
        named = self._project.exports_named_in(file.path)
        exports = Exports(named.helpers | own.helpers, named.aliases | own.aliases)
        lines, outline = _outlined(file.text, exports)
        scope = self._scopes[file.path] = Scope(Module(file.path, lines, outline))
        self._evaluator.owners.append(scope)
        return parsed(file.text), scope

    def resolve(self, ref: Ref) -> Any:
        """The value of an imported name, or `ref` itself if it is another project's."""
        if ref.importer is None or known_function(ref.dotted):
            return ref
        request = ref.dotted, ref.importer.path
        if request in self._resolving:  # Two modules import it from each other.
            return ref
        self._resolving.add(request)
        try:
            return self._search(ref)
        finally:
            self._resolving.remove(request)

    def rebind(self, module: Ref, name: str, value: Any) -> None:
        """Stands for `module.name = value`."""
        if scope := self.scope_of(module, name):
            scope.names[name] = value

    def scope_of(self, module: Ref, member: str = "_") -> Scope | None:
        """The names of an imported module, if it is the project's own."""
        places = self._candidates(module.child(member))
        scopes = (self._module(path) for path, rest in places if rest == [member])
        return next(filter(None, scopes), None)

    def _search(self, ref: Ref) -> Any:
        for path, names in self._candidates(ref):
            scope = self._module(path) if names else None
            value = self._bound_in(scope, names[0], set()) if scope else OPAQUE
            if scope and value is OPAQUE and not self._is_submodule(path, names[0]):
                value = self._lazily_exported(scope, names[0])
            if value == ref or value is OPAQUE:
                continue
            for name in names[1:]:
                value = self._evaluator.objects.attribute(value, name)
            return self._evaluator.force(value)
        return ref

    def _is_submodule(self, package: str, name: str) -> bool:
        stem = posixpath.join(posixpath.dirname(package), name)
        places = (f"{stem}.py", f"{stem}/__init__.py") if package.endswith("__init__.py") else ()
        return any(map(self._module, places))

    def _lazily_exported(self, scope: Scope, name: str) -> Any:
        """What the module's own `__getattr__` gives for a name that it does not bind."""
        hook = scope.holder_of("__getattr__") and scope.names["__getattr__"]
        if not isinstance(hook, Function):
            return OPAQUE
        with self._evaluator.importing():
            return self._evaluator.frames.enter(hook, Arguments((name,), {}))

    def _candidates(self, ref: Ref) -> Iterator[tuple[str, list[str]]]:
        parts = ref.dotted.split(".")
        # In PyTorch's own tree, only its helpers are looked into. Its types are known by name.
        is_torchs_helper = parts[0] == "torch" and ref.last in ref.helpers_in_sight
        if ref.importer is None or (parts[0] in _OTHER_PROJECTS and not is_torchs_helper):
            return
        yield from _usual_places(ref.dotted, ref.importer.path)
        if not parts[0]:
            return
        # A tree has very many packages, so they are searched only where operators are at stake.
        files = [".py"] if ref.helpers_in_sight.isdisjoint(parts) else [".py", "/__init__.py"]
        # The project may put any of its folders on `sys.path`.
        for length in range(len(parts) - 1, 0, -1):
            module = "/".join(parts[:length])
            for ending in (f"/{module}{file}" for file in files):
                namesakes = self._project.files_named(posixpath.basename(ending))
                fitting = [path for path in namesakes if path.endswith(ending)]
                if len(fitting) == 1:
                    yield fitting[0], parts[length:]

    def _bound_in(self, scope: Scope, name: str, seen: set[Scope]) -> Any:
        """What a module binds to a name, itself or through `import *`. OPAQUE if nothing."""
        if scope.holder_of(name):
            return scope.names[name]
        seen.add(scope)
        path, packages = scope.module.path, tuple(reversed(scope.module.star_imports))
        starred = self._project.remembered(
            ("starred", path, packages), lambda: [self._file_of(each, path) for each in packages]
        )
        for package, file in zip(packages, starred, strict=True):
            if file is None and known_function(package + name):
                return Ref(package + name, scope.module)
            # A hub may import hundreds of modules, and few of them have the name.
            may_bind = file and (name in file.text or _STAR_IMPORT.search(file.text))
            inner = self._module(file.path) if file and may_bind else None
            if inner is not None and inner not in seen:
                self._evaluator.spend()
                if (value := self._bound_in(inner, name, seen)) is not OPAQUE:
                    return value
        return OPAQUE

    def _file_of(self, package: str, importer: str) -> SourceFile | None:
        """The file that `from PACKAGE import *` reads."""
        if package.partition(".")[0] in _OTHER_PROJECTS:
            return None
        for path, rest in _usual_places(f"{package}*", importer):
            try:
                if rest == ["*"] and (file := self._project.open(path)):
                    return file
            except Unparsable:
                return SourceFile(path, "import *")  # To run it will say what is wrong.
        return None

    def _module(self, path: str) -> Scope | None:
        if path in self._scopes:
            return self._scopes[path]
        self._scopes[path] = None
        try:
            file = self._project.open(path)
            if file is not None and file.path != path:  # A link leads to it.
                self._scopes[path] = self._module(file.path)
            elif file is not None:
                tree, scope = self.start(file)
                with self._evaluator.importing():
                    self.run(tree, scope)
        except Unparsable as error:
            self._evaluator.recorder.note_unreadable_import(path, error)
        return self._scopes[path]

    def run(self, tree: ast.Module, scope: Scope) -> None:
        """A definition that has nothing to record waits until its name is needed."""
        outline, deferred = scope.module.outline, _free_definitions(tree)
        if not self._evaluator.is_muted:
            deferred = {
                name: node
                for name, node in deferred.items()
                if isinstance(node, ast.ClassDef) and not node.decorator_list
                if not (outline.may_register(node) or outline.may_use(node))
            }
        under_way: set[str] = set()

        def define(name: str) -> bool:
            if name in deferred and name not in under_way:
                under_way.add(name)
                with self._evaluator.importing():
                    self._evaluator.statements.run([deferred[name]], scope)
                under_way.remove(name)
            return name in scope.names

        scope.define = define
        waiting = set(deferred.values())
        self._evaluator.statements.run([each for each in tree.body if each not in waiting], scope)

    def star_imported(self, name: str, module: Module) -> Any:
        """What a name that the module never binds may stand for."""
        refs = [Ref(package + name, module) for package in reversed(module.star_imports)]
        if not refs:
            return Ref(name)

        known = [ref for ref in refs if known_function(ref.dotted)]

        def find() -> Any:
            for ref in refs:
                if (value := self._evaluator.force(ref)) != ref:
                    return value
            outside = list(known)
            if name in typing.__all__:
                outside += (ref for ref in refs if ref.dotted.startswith("typing."))
            outside += (ref for ref in refs if ref.dotted.startswith("torch."))
            return outside[0] if outside else OPAQUE

        exports = module.outline.exports
        is_needed_now = name in exports.helpers or name in exports.aliases or name in NAMES
        return find() if is_needed_now or known else Lazy(find)


def _usual_places(dotted: str, importer: str) -> Iterator[tuple[str, list[str]]]:
    """The files that `dotted` may start in, the likeliest first, each with the names left over."""
    parts = dotted.lstrip(".").split(".")
    level = len(dotted) - len(dotted.lstrip("."))
    roots = _roots(posixpath.dirname(importer), level, len(parts) > 2)
    for length in range(len(parts), -1, -1):
        for root, start in roots:
            stem = root + "/".join(parts[start:length])
            if length > start:  # Python takes a package before a module of its name.
                yield f"{stem}/__init__.py", parts[length:]
                yield f"{stem}.py", parts[length:]
            elif level:
                yield f"{root}__init__.py", parts


@lru_cache(maxsize=1024)
def _roots(folder: str, level: int, is_deep: bool) -> list[tuple[str, int]]:
    """The folders that an import may start from, each with how many of its parts they use up."""
    if level:
        return [(_as_prefix(folder, *[".."] * (level - 1)), 0)]
    folders = folders_above(posixpath.join(folder, "file"))
    roots = [(_as_prefix(each, src), 0) for each in folders for src in ("", "src")]
    if is_deep:  # A repository's top may itself be the package, as ExecuTorch's is.
        roots += [(_as_prefix(each), 1) for each in folders if ".." not in each]
    return roots


def _as_prefix(*parts: str) -> str:
    """A folder's path with a slash after it, or nothing for the top."""
    return f"{posixpath.normpath(posixpath.join(*parts))}/".removeprefix("./")
