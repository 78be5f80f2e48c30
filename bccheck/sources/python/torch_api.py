"""What PyTorch's functions, and the wrappers that a project names, declare when called."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, Protocol

from bccheck.sources.python import constants
from bccheck.sources.python.inference import infer_signature
from bccheck.sources.python.values import (
    OPAQUE,
    Arguments,
    Decorator,
    Function,
    Library,
    Opaque,
    Partial,
    Scope,
)
from bccheck.sources.schema_text import looks_like_schema

# Libraries of PyTorch's own that other projects add to.
KNOWN_LIBRARIES = {
    "torch.ao.quantization.fx._decomposed.quantized_decomposed_lib": Library("quantized_decomposed")
}


class Host(Protocol):
    def force(self, value: Any) -> Any: ...
    def known(self, node: ast.AST | None, scope: Scope) -> Any: ...
    def declare(
        self, schema: Any, namespace: str, placeholder_namespace: str = "", refusal: str = ""
    ) -> None: ...


def _joined(host: Host, *parts: Any) -> Any:
    whole: Any = ""
    for part in map(host.force, parts):
        whole = constants.operate(
            ast.Add, whole, part if isinstance(part, str | Opaque) else OPAQUE
        )
    return whole


def _signature(host: Host, function: Any, mutated: Any, tags: Any = ()) -> Any:
    function = host.force(function)
    if not isinstance(function, Function):
        return Opaque("(", problem="its function is not found")

    def evaluate(value: Any) -> Any:
        return (
            host.known(value, function.scope) if isinstance(value, ast.AST) else host.force(value)
        )

    return infer_signature(function, host.force(mutated), host.force(tags), evaluate)


def _now_or_as_decorator(function: Any, apply: Callable[[Any], None]) -> Any:
    if function is None:
        return Decorator(apply)
    apply(function)
    return OPAQUE


def _library(host: Host, arguments: Arguments) -> Any:
    namespace = host.force(arguments.get(0, "ns"))
    return Library(namespace) if isinstance(namespace, str) else OPAQUE


def _define(host: Host, arguments: Arguments) -> Any:
    first, second = host.force(arguments.get(0, "qualname")), arguments.get(1, "schema")
    if isinstance(first, Library):
        host.declare(second, first.namespace)
    elif looks_like_schema(str(host.force(second))):
        host.declare(second, "", "library")
    else:
        host.declare(_joined(host, first, second), "", "library")
    return OPAQUE


def _mutated(arguments: Arguments, index: int | None) -> Any:
    return arguments.get(index, "mutates_args", "**", default=())


def _custom_op(host: Host, arguments: Arguments) -> Any:
    function, schema = (
        arguments.get(1, "fn", "func_or_schema"),
        arguments.get(None, "schema", "manual_schema"),
    )
    if isinstance(host.force(function), str):  # The older `torch._custom_ops.custom_op`.
        host.declare(_joined(host, arguments.get(0, "qualname"), function), "", "library")
        return OPAQUE

    def apply(function: Any) -> None:
        tags = arguments.get(None, "tags")
        signature = host.force(schema) or _signature(
            host, function, _mutated(arguments, None), tags
        )
        whole = _joined(host, arguments.get(0, "name", "qualname"), signature)
        takes = signature.rpartition(") ->")[0] if isinstance(signature, str) else ""
        is_refused = "Tensor" in takes.partition("*, ")[2] and tags is None
        host.declare(whole, "", "library", "`custom_op` takes no keyword-only tensor" * is_refused)

    return _now_or_as_decorator(function, apply)


def _infer_schema(host: Host, arguments: Arguments) -> Any:
    signature = _signature(
        host, arguments.get(0), _mutated(arguments, 1), arguments.get(None, "tags")
    )
    return _joined(host, arguments.get(None, "op_name") or "", signature)


def _partial(host: Host, arguments: Arguments) -> Any:
    return Partial(arguments.get(0), Arguments(arguments.positional[1:], arguments.keywords))


def _device(host: Host, arguments: Arguments) -> Any:
    parts = tuple(map(host.force, arguments.values))
    return ":".join(map(str, parts)) if all(isinstance(p, str | int) for p in parts) else OPAQUE


_IN_TORCH: dict[str, Callable[[Host, Arguments], Any]] = {
    "Library": _library,
    "_scoped_library": _library,
    "define": _define,
    "custom_op": _custom_op,
    "triton_op": _custom_op,
    "infer_schema": _infer_schema,
}
_TORCH_MODULES = ("torch.library.", "torch._library.", "torch._custom_op")
_OTHERS = {"functools.partial": _partial, "torch.device": _device}


def known_function(dotted: str) -> Callable[[Host, Arguments], Any] | None:
    if dotted.startswith(_TORCH_MODULES):
        return _IN_TORCH.get(dotted.rpartition(".")[2])
    return _OTHERS.get(dotted)


def call_wrapper(
    host: Host, arguments: Arguments, namespace: str, placeholder_namespace: str
) -> Any:
    """A wrapper takes a schema, or a function and perhaps its name, and may take a library."""
    values = [host.force(value) for value in arguments.values]
    given = next((value for value in values if isinstance(value, Library)), None)
    if given or host.force(arguments.get(None, "target_lib", "lib")) is not None:
        namespace = given.namespace if given else ""
    positional = [v for v in values[: len(arguments.positional)] if not isinstance(v, Library)]
    rest = Arguments(tuple(positional), arguments.keywords)
    is_bare = bool(positional) and isinstance(positional[0], Function)
    name = None if is_bare else host.force(rest.get(0, "op_name", "name", "qualname", "op_schema"))
    schema = host.force(arguments.get(None, "schema"))
    if any(isinstance(text, str) and looks_like_schema(text) for text in (name, schema)):
        host.declare(
            schema or name,
            "" if "::" in str(schema or name).partition("(")[0] else namespace,
            placeholder_namespace,
        )
        return OPAQUE

    def apply(function: Any) -> None:
        function = host.force(function)
        own = function.node.name if isinstance(function, Function) else OPAQUE
        signature = schema or _signature(host, function, _mutated(rest, 2), rest.get(None, "tags"))
        is_qualified = isinstance(name, str) and "::" in name
        host.declare(
            _joined(host, name or own, signature),
            "" if is_qualified else namespace,
            placeholder_namespace,
        )

    return _now_or_as_decorator(rest.get(0 if is_bare else 1, "op_func", "fn", "func"), apply)
