"""The operators that a Python file declares, itself or through the project's own helpers."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bccheck import limits
from bccheck.facts import Declaration, Reading, Unknown
from bccheck.location import Location
from bccheck.sources.markers import PYTHON_WORDS
from bccheck.sources.options import Wrapper
from bccheck.sources.python import constants, torch_api
from bccheck.sources.python.expressions import TooMuchWork
from bccheck.sources.python.modules import candidates, parse_module
from bccheck.sources.python.statements import Statements
from bccheck.sources.python.values import (
    OPAQUE,
    Arguments,
    Decorator,
    Function,
    Lazy,
    Library,
    Module,
    Object,
    Opaque,
    Origin,
    Partial,
    Ref,
    Scope,
    origin_of,
)
from bccheck.sources.schema_text import ReadNeighbour, declare, looks_like_schema, name_in

_VLLM_WRAPPER = Wrapper("direct_register_custom_op")
_SOUNDS_LIKE_DEFINING = re.compile(r"(?i)defin|declar|regist|(?:\b|_)ops?(?:\b|_)|lib|bind|schema")
_HANDS_OVER = re.compile(
    r"""\) *-> *[\w(][^:\n]*["']|(?:\b|_)(?i:lib)[,)]"""
)  # A schema, a library.
_DEEPEST_CALL = 8


def read_python(
    text: str, path: str, wrappers: tuple[Wrapper, ...], read: ReadNeighbour
) -> Reading:
    try:
        return _Reader(path, wrappers, read).reading(text)
    except SyntaxError as error:
        line, reason = error.lineno or 1, f"the file has a syntax error: {error.msg}"
    except (TooMuchWork, RecursionError):
        line, reason = (
            1,
            f"the file nests too deeply, or takes over {limits.EVALUATION_STEPS:,} steps to follow",
        )
    return Reading(unknowns=(Unknown(Location(path, line), reason, file=path),))


class _Reader(Statements):
    def __init__(self, path: str, wrappers: tuple[Wrapper, ...], read: ReadNeighbour) -> None:
        super().__init__()
        self._path, self._read = path, read
        self._wrappers = {w.name.rpartition(".")[2]: w for w in (_VLLM_WRAPPER, *wrappers)}
        self._words = re.compile("|".join(map(re.escape, (*PYTHON_WORDS, *self._wrappers))))
        self._modules: dict[str, Scope | None] = {}
        self._sites: list[Origin] = []
        self._followed: set[ast.AST] = set()
        self._depth = 0
        self._is_muted = False
        self._is_guessing = False
        self._found: dict[Declaration | Unknown, None] = {}
        self._settled: set[Location] = set()
        self._helper_calls: set[str] = set()

    def reading(self, text: str) -> Reading:
        scope = self._modules[self._path] = Scope(Module(self._path, text.split("\n")))
        self.run(parse_module(text).body, scope)
        # Something else may call the rest. Later ones first: they tend to call earlier ones.
        self._is_guessing = True
        while self.functions:
            function = self.functions.pop()
            is_ours = function.scope.module is scope.module and function.node not in self._followed
            is_wrapper = function.node.name in self._wrappers
            if is_ours and not is_wrapper and self.may_declare(function.node, function.scope):
                self._followed.add(function.node)
                self.run_function(function, None)
        declarations = sorted(
            (d for d in self._found if isinstance(d, Declaration)), key=lambda d: d.line
        )
        unknowns = (item for item in self._found if isinstance(item, Unknown))
        return Reading(
            tuple(declarations),
            tuple(unknowns),
            followed=frozenset(self._settled),
            helper_calls=frozenset(self._helper_calls),
        )

    def may_declare(self, node: ast.stmt, scope: Scope) -> bool:
        source = scope.origin_at(node).excerpt
        return bool(self._words.search(source) or _HANDS_OVER.search(source))

    def trusts_flags(self) -> bool:
        return self._depth > 0

    @contextmanager
    def _muted(self) -> Iterator[None]:
        """What another file declares when it is imported belongs to that file's reading."""
        was_muted, self._is_muted = self._is_muted, True
        try:
            yield
        finally:
            self._is_muted = was_muted

    def force(self, value: Any) -> Any:
        self.spend()
        if isinstance(value, Ref):
            return torch_api.KNOWN_LIBRARIES.get(value.dotted) or self._imported(value)
        if isinstance(value, Lazy) and value.compute is not None:
            compute, value.compute = value.compute, None
            with self._muted():
                value.value = self.force(compute())
        return value.value if isinstance(value, Lazy) else value

    def _imported(self, ref: Ref) -> Any:
        for path, names in candidates(ref.dotted, ref.importer):
            scope = self._module(path) if names else None
            if scope is None:
                continue
            value = scope.names.get(names[0], ref)
            if value is ref and scope.module.star_imports:
                value = self.star_imported(names[0], scope)
            if value == ref or value is OPAQUE or self._depth > _DEEPEST_CALL:
                continue
            self._depth += 1
            for name in names[1:]:
                value = self.attribute(value, name)
            value = self.force(value)
            self._depth -= 1
            return value
        return ref

    def _module(self, path: str) -> Scope | None:
        if path not in self._modules:
            text = self._read(path)
            scope = self._modules[path] = (
                None if text is None else Scope(Module(path, text.split("\n")))
            )
            if scope and text:
                depth, self._depth = self._depth, 0
                try:
                    with self._muted():
                        self.run(parse_module(text).body, scope)
                except SyntaxError:
                    self._modules[path] = None
                self._depth = depth
        return self._modules[path]

    def star_imported(self, name: str, scope: Scope) -> Any:
        refs = [Ref(package + name, scope.module.path) for package in scope.module.star_imports]

        def find() -> Any:
            found = (value for ref in reversed(refs) if (value := self.force(ref)) != ref)
            outside = [ref for ref in refs if torch_api.known_function(ref.dotted)]
            outside += (ref for ref in refs if ref.dotted.startswith(("torch.", "typing.")))
            return next(found, None) or next(iter(outside), OPAQUE)

        return Lazy(find) if refs else Ref(name)

    def call_method(self, receiver: Any, node: ast.Call, arguments: Arguments, scope: Scope) -> Any:
        assert isinstance(node.func, ast.Attribute)
        name = node.func.attr
        if isinstance(receiver, str | dict):
            forced = tuple(map(self._deeply_forced, arguments.positional))
            keywords = {key: self.force(value) for key, value in arguments.keywords.items()}
            return constants.call_method(receiver, name, Arguments(forced, keywords))
        if name != "define" or self._is_muted:
            return self.call(self.attribute(receiver, name), arguments, node, scope)
        receiver = self.force(receiver)
        method = self.attribute(receiver, name)
        is_api = isinstance(method, Ref) and torch_api.known_function(method.dotted)
        if is_api or isinstance(method, Partial | Function):
            return self.call(method, arguments, node, scope)
        with self._at(node, scope):
            self._define_on(receiver, ast.unparse(node.func.value), arguments.get(0, "schema"))
        return OPAQUE

    def _deeply_forced(self, value: Any) -> Any:
        value = self.force(value)
        return tuple(map(self.force, value)) if isinstance(value, tuple) else value

    def _define_on(self, receiver: Any, spelled: str, schema: Any) -> None:
        schema = self.force(schema)
        label = receiver.label if isinstance(receiver, Opaque | Object) else ""
        namespace = receiver.namespace if isinstance(receiver, Library) else label
        # Much else has a `define`, so an unknown receiver needs a schema or a telling name.
        is_schema = isinstance(schema, str) and looks_like_schema(schema)
        is_named_so = "lib" in spelled.lower() and not (
            isinstance(schema, str) and "(" not in schema
        )
        if isinstance(receiver, Library) or is_schema or is_named_so:
            self.declare(schema, namespace, re.sub(r"[^A-Za-z0-9]+", "_", spelled))

    @contextmanager
    def _at(self, node: ast.expr, scope: Scope) -> Iterator[None]:
        self._sites.append(scope.origin_at(node))
        yield
        self._sites.pop()

    def call(self, callee: Any, arguments: Arguments, node: ast.expr, scope: Scope) -> Any:
        def follow() -> Any:
            with self._at(node, scope):
                return self._follow(callee, arguments, node, scope)

        if not self._is_muted and self._may_define(callee, arguments, node):
            return follow()
        return Lazy(follow)

    def _may_define(self, callee: Any, arguments: Arguments, node: ast.expr) -> bool:
        """Calls that fail this test are followed only if their result is needed."""
        if isinstance(callee, Decorator | Partial):
            return True
        if isinstance(callee, Ref) and torch_api.known_function(callee.dotted):
            return True
        target = node.func if isinstance(node, ast.Call) else node
        spelled = getattr(target, "attr", None) or getattr(target, "id", "")
        name = callee.dotted.rpartition(".")[2] if isinstance(callee, Ref) else spelled
        if name in self._wrappers or _SOUNDS_LIKE_DEFINING.search(f"{name} {spelled}"):
            return True
        if isinstance(callee, Function) and self.may_declare(callee.node, callee.scope):
            return True
        is_local = isinstance(callee, Function) and callee.scope.module.path == self._path
        return any(
            isinstance(value, Library)
            or (isinstance(value, Function) and value.node.returns is not None)
            or (isinstance(value, str) and (is_local or "::" in value or looks_like_schema(value)))
            for value in arguments.values
        )

    def _follow(self, callee: Any, arguments: Arguments, node: ast.expr, scope: Scope) -> Any:
        named, callee = callee, self.force(callee)
        if isinstance(callee, Partial):
            first = callee.arguments
            both = Arguments(
                first.positional + arguments.positional, first.keywords | arguments.keywords
            )
            return self._follow(callee.callee, both, node, scope)
        if isinstance(callee, Decorator):
            callee.apply(arguments.get(0))
            return OPAQUE
        name = callee.node.name if isinstance(callee, Function) else ""
        name = callee.dotted.rpartition(".")[2] if isinstance(callee, Ref) else name
        if isinstance(callee, Ref) and (known := torch_api.known_function(callee.dotted)):
            return known(self, arguments)
        if name in self._wrappers:
            namespace = self._wrappers[name].namespace or _default_namespace(
                named, callee, name, self
            )
            return torch_api.call_wrapper(self, arguments, namespace, name)
        if isinstance(callee, Function):
            return self._enter(callee, arguments)
        return self._construct(callee, arguments)

    def _enter(self, function: Function, arguments: Arguments) -> Any:
        if self._depth >= _DEEPEST_CALL:
            return OPAQUE
        if not self._is_muted:
            self._followed.add(function.node)
        self._depth += 1
        result = self.run_function(function, arguments)
        self._depth -= 1
        return result

    def _construct(self, callee: Any, arguments: Arguments) -> Any:
        first = self.force(arguments.get(0, "namespace", "ns"))
        label = first.namespace if isinstance(first, Library) else first
        label = label if isinstance(label, str) and label.isidentifier() else ""
        if isinstance(callee, Object):
            instance = Object({}, callee, label)
            if isinstance(initialise := callee.attributes.get("__init__"), Function):
                self._enter(
                    initialise, Arguments((instance, *arguments.positional), arguments.keywords)
                )
            return instance
        if callee == Ref("builtins.getattr") and isinstance(
            name := self.force(arguments.get(1)), str
        ):
            return self.attribute(first, name)
        if isinstance(callee, Ref) and callee.dotted.startswith(("builtins.", "textwrap.")):
            forced = tuple(map(self._deeply_forced, arguments.positional))
            return constants.call_function(callee.dotted, Arguments(forced, arguments.keywords))
        return Opaque(label=label)

    def declare(
        self, schema: Any, namespace: str, placeholder_namespace: str = "", refusal: str = ""
    ) -> None:
        if self._is_muted:
            return
        schema = self.force(schema)
        own_site = next(s for s in reversed(self._sites) if s.module.path == self._path)
        origin = origin_of(schema) or own_site
        if isinstance(schema, str) and "(" not in schema and len(self._sites) > 1:
            return  # A helper that takes a name or a schema was given a name.
        if isinstance(schema, str):
            branch = ", ".join(
                f"{'if' if holds else 'unless'} {ast.unparse(test) if test else 'no error'}"
                for module, test, holds in self.conditions
                if module.path == self._path and (test or not holds)
            )
            found = declare(
                schema, namespace, origin.location, branch, origin.excerpt, placeholder_namespace
            )
            if len(self._sites) > 1 and not self._is_guessing:
                self._helper_calls.add(self._sites[-1].excerpt)
            self._found[found._replace(refusal=found.refusal or refusal)] = None
            if not found.placeholder_namespace:
                self._settled |= {
                    s.location for s in (*self._sites, origin) if s.module.path != self._path
                }
            return
        unknown = schema if isinstance(schema, Opaque) else OPAQUE
        op = name_in(unknown.start, namespace) if "(" in unknown.start else ""
        reason = unknown.problem or "its schema is computed"
        idle = own_site.excerpt if self._is_guessing else ""
        place = own_site.location
        self._found[Unknown(place, reason, op, self._path, idle, unknown.is_refused)] = None


def _default_namespace(named: Any, callee: Any, name: str, reader: _Reader) -> str:
    """That of the one library in the wrapper's module; for vLLM's, else its package's name."""
    if isinstance(callee, Function):
        suspects = (v for key, v in list(callee.scope.names.items()) if "lib" in key.lower())
        libraries = {v for v in map(reader.force, suspects) if isinstance(v, Library)}
        if len(libraries) == 1:
            return libraries.pop().namespace
    if name != _VLLM_WRAPPER.name:
        return ""
    package = named.dotted.partition(".")[0] if isinstance(named, Ref) else ""
    return package if package == "sglang" else "vllm"
