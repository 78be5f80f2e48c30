"""What PyTorch's functions, and a few of the standard library's, do when they are called."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bccheck.model.facts import CustomOpOptions
from bccheck.readers.holes import has_holes, known_start
from bccheck.readers.markers import DECLARING_FUNCTIONS
from bccheck.readers.python import first_releases
from bccheck.readers.python.inference import infer_signature
from bccheck.readers.python.values import (
    OPAQUE,
    Arguments,
    Class,
    CustomOp,
    Decorator,
    Function,
    Instance,
    Library,
    Opaque,
    Partial,
    Ref,
    as_text,
    derived,
    is_constant,
    origin_of,
    text_from,
)
from bccheck.readers.schema_text import looks_like_schema

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

# Libraries of PyTorch's own that other projects add to.
KNOWN_LIBRARIES = {
    "torch.ao.quantization.fx._decomposed.quantized_decomposed_lib": Library("quantized_decomposed")
}


def joined(evaluator: Evaluator, *parts: Any) -> str:
    texts = [as_text(evaluator.force(part)) for part in parts]
    return text_from("".join(texts), origin_of(*texts))


def now_or_as_decorator(function: Any, apply: Callable[[Any], Any]) -> Any:
    return Decorator(apply) if function is None else apply(function)


def mutated_arguments(arguments: Arguments, index: int | None) -> Any:
    return arguments.get(index, "mutates_args", "**", default=())


def _library(evaluator: Evaluator, arguments: Arguments) -> Any:
    namespace = as_text(evaluator.force(arguments.get(0, "ns")))
    if arguments.get(1, "kind") == "DEF":
        evaluator.recorder.note_library(namespace)
    return Library(namespace, takes_schemas=arguments.get(1, "kind") != "IMPL")


def _define(evaluator: Evaluator, arguments: Arguments) -> Any:
    first, second = evaluator.force(arguments.get(0, "qualname")), arguments.get(1, "schema")
    if isinstance(first, Library):
        refusal = "" if first.takes_schemas else 'a library of the kind "IMPL" takes only kernels'
        evaluator.recorder.declare(second, first.namespace, refusal=refusal)
        return derived(None, second)
    if looks_like_schema(as_text(evaluator.force(second))):
        evaluator.recorder.declare(second, first)
    else:
        signature, refusal = as_text(evaluator.force(second)), ""
        if not has_holes(signature) and not re.fullmatch(r"\(.*\) -> .*", signature):
            refusal = "`torch.library.define` takes `(...) -> ...`, spaced so and on one line"
        evaluator.recorder.declare(joined(evaluator, first, second), "", refusal=refusal)
    return OPAQUE


def _custom_op(evaluator: Evaluator, arguments: Arguments) -> Any:
    name = arguments.get(0, "name", "qualname")
    given = arguments.get(1, "fn", "func_or_schema")
    schema = arguments.get(None, "schema", "manual_schema")
    if isinstance(evaluator.force(given), str):  # The older `torch._custom_ops.custom_op`.
        evaluator.recorder.declare(joined(evaluator, name, given), "")
        return OPAQUE

    def apply(function: Any) -> Any:
        tags = arguments.get(None, "tags")
        if "tags" in arguments.keywords:
            evaluator.recorder.note_needs([first_releases.TAGS])
        mutated = evaluator.force(mutated_arguments(arguments, None))
        written = evaluator.force(schema)
        signature = written or infer_signature(evaluator, function, mutated, tags)
        # The older function of this name, in `torch._custom_op`, has no `mutates_args`.
        is_told = "mutates_args" in arguments.keywords
        is_list = is_told and isinstance(mutated, tuple) and is_constant(mutated)
        devices = evaluator.force(arguments.get(None, "device_types"))
        options = CustomOpOptions(
            tuple(map(str, mutated)) if written and is_list else None,
            names_devices=bool(devices) and is_constant(devices),
            may_be_out=_may_have_out_tag(evaluator, tags),
        )
        refusal = "`mutates_args` is None, not a list of names" if mutated is None else ""
        text = joined(evaluator, name, signature)
        evaluator.recorder.declare(text, "", refusal=refusal, custom_op=options)
        evaluator.recorder.kernel(name, "", function)
        return CustomOp(name)

    return now_or_as_decorator(given, apply)


def _may_have_out_tag(evaluator: Evaluator, tags: Any) -> bool:
    tags = evaluator.force(tags)
    listed = map(evaluator.force, tags if isinstance(tags, tuple) else (tags,))
    return any(
        tag is not None and (not isinstance(tag, Ref) or tag.last == "out") for tag in listed
    )


def _mark_effect(evaluator: Evaluator, arguments: Arguments) -> Any:
    operator = arguments.get(0, "fn", "op")
    evaluator.recorder.kernel(operator, "", marks_effect=True)
    return operator


def _library_mark_effect(evaluator: Evaluator, arguments: Arguments) -> Any:
    namespace = _namespace_of(evaluator.force(arguments.get(0)))
    evaluator.recorder.kernel(arguments.get(1, "op_name"), namespace, marks_effect=True)


def _rename_device(evaluator: Evaluator, arguments: Arguments) -> Any:
    if isinstance(name := evaluator.force(arguments.get(0, "backend_name")), str):
        evaluator.recorder.devices.add(name)


def _infer_schema(evaluator: Evaluator, arguments: Arguments) -> Any:
    function = arguments.get(0, "prototype_function")
    mutated, tags = mutated_arguments(arguments, 1), arguments.get(None, "tags")
    signature = infer_signature(evaluator, function, mutated, tags)
    return joined(evaluator, arguments.get(None, "op_name") or "", signature)


def _kernel(
    evaluator: Evaluator,
    operator: Any,
    namespace: Any,
    function: Any,
    *,
    is_fake: bool = False,
    is_plain: bool = True,
) -> Any:
    """Without `is_plain`, the function may be passed more than the schema's arguments."""

    def apply(kernel: Any) -> Any:
        evaluator.recorder.kernel(
            operator, namespace, kernel if is_plain else None, is_fake=is_fake
        )
        return kernel

    return now_or_as_decorator(function, apply)


def _impl(evaluator: Evaluator, arguments: Arguments) -> Any:
    """`impl(name, device, function)`, or the older `@impl(library, name, key)`."""
    first = evaluator.force(arguments.get(0, "qualname", "lib"))
    second = evaluator.force(arguments.get(1, "name"))
    if not isinstance(first, str) and second is not None and "func" not in arguments.keywords:
        return _kernel(
            evaluator,
            second,
            _namespace_of(first),
            None,
            is_fake=arguments.get(2, "dispatch_key") == "Meta",
        )
    return _kernel(evaluator, first, "", arguments.get(2, "func"))


def _library_impl(evaluator: Evaluator, arguments: Arguments) -> Any:
    """`library.impl(name, function, key)`, with the library first."""
    namespace = _namespace_of(evaluator.force(arguments.get(0)))
    function = arguments.get(2, "fn", default=OPAQUE)
    is_fake = arguments.get(3, "dispatch_key") == "Meta"
    is_plain = not arguments.get(None, "with_keyset")
    return _kernel(
        evaluator,
        arguments.get(1, "op_name"),
        namespace,
        function,
        is_fake=is_fake,
        is_plain=is_plain,
    )


def _library_register_fake(evaluator: Evaluator, arguments: Arguments) -> Any:
    namespace = _namespace_of(evaluator.force(arguments.get(0)))
    function = arguments.get(2, "fn", default=OPAQUE)
    return _kernel(evaluator, arguments.get(1, "op_name"), namespace, function, is_fake=True)


def _register_fake(evaluator: Evaluator, arguments: Arguments) -> Any:
    return _kernel(
        evaluator,
        arguments.get(0, "op", "qualname"),
        "",
        arguments.get(1, "func", "fn"),
        is_fake=True,
    )


def _register_kernel(evaluator: Evaluator, arguments: Arguments) -> Any:
    return _kernel(evaluator, arguments.get(0, "op"), "", arguments.get(2, "func", "fn"))


def _namespace_of(library: Any) -> Any:
    """The namespace of a library. An object such as `Fragment("acme")` is taken for one."""
    if isinstance(library, Library):
        return library.namespace
    return (isinstance(library, Opaque | Instance) and library.label) or library


def call_unknown_method(
    evaluator: Evaluator, receiver: Any, spelled: str, name: str, arguments: Arguments
) -> Any:
    """A call of `define`, `impl` or the like, on something that is not known to be PyTorch's."""
    first = evaluator.force(arguments.get(0, "schema", "op_name", "qualname", "op", "name"))
    is_text = isinstance(first, str)
    # Much else has such methods, so the receiver needs a telling name or a telling argument.
    is_named_so = "lib" in spelled.lower()
    if name in DECLARING_FUNCTIONS:
        is_qualified = is_text and "::" in first
        return _custom_op(evaluator, arguments) if is_qualified else OPAQUE
    if name == "define":
        is_plain_word = is_text and known_start(first) == first and "(" not in first
        if (is_text and looks_like_schema(first)) or (is_named_so and not is_plain_word):
            placeholder = re.sub(r"[^A-Za-z0-9]+", "_", spelled)
            evaluator.recorder.declare(first, _namespace_of(receiver), placeholder)
        return OPAQUE
    if name == "py_impl" and isinstance(receiver, Ref) and receiver.dotted.startswith("torch.ops."):
        return _kernel(evaluator, receiver, "", None, is_plain=False)
    if not spelled and name == "impl":
        return _impl(evaluator, arguments) if isinstance(first, Library) else OPAQUE
    if is_text or is_named_so:
        return _kernel(
            evaluator,
            first,
            _namespace_of(receiver),
            arguments.get(1, "fn", "func"),
            is_plain=False,
        )
    return OPAQUE


def method_of(owner: Library | CustomOp, name: str) -> Any:
    if isinstance(owner, Library) and name == "ns":
        return owner.namespace
    methods = _LIBRARY_METHODS if isinstance(owner, Library) else _CUSTOM_OP_METHODS
    if name not in methods:
        return OPAQUE
    return Partial(Ref(f"torch.library.{methods[name]}"), Arguments((owner,), {}))


def _partial(evaluator: Evaluator, arguments: Arguments) -> Any:
    return Partial(arguments.get(0), Arguments(arguments.positional[1:], arguments.keywords))


def _wraps(evaluator: Evaluator, arguments: Arguments) -> Any:
    def apply(wrapper: Any) -> Any:
        if not isinstance(wrapper, Function):
            return wrapper
        return dataclasses.replace(wrapper, wrapped=arguments.get(0, "wrapped", default=OPAQUE))

    return Decorator(apply, registers=False)


def _register_opaque_type(evaluator: Evaluator, arguments: Arguments) -> Any:
    if isinstance(registered := arguments.get(0, "cls"), Class):
        registered.is_opaque_type = True
    return None


def _signature(evaluator: Evaluator, arguments: Arguments) -> Any:
    """A project may write a schema of its own from what `inspect.signature` shows."""
    evaluator.recorder.note_signature(arguments.get(0), (), (), is_inferred=False)
    return derived(None, arguments.get(0))


def _device(evaluator: Evaluator, arguments: Arguments) -> Any:
    parts = tuple(map(evaluator.force, arguments.values))
    if all(isinstance(part, str | int) for part in parts):
        return ":".join(map(str, parts))
    return derived(None, *parts)


_Known = Callable[["Evaluator", Arguments], Any]

_TORCH_MODULES = ("torch.library.", "torch._library.", "torch._custom_op")
_REGISTERING: dict[str, _Known] = {
    "define": _define,
    "custom_op": _custom_op,
    "triton_op": _custom_op,
    "impl": _impl,
    "Library_impl": _library_impl,
    "Library_register_fake": _library_register_fake,
    "register_fake": _register_fake,
    "impl_abstract": _register_fake,
    "register_kernel": _register_kernel,
}
_IN_TORCH = _REGISTERING | {
    "Library": _library,
    "_scoped_library": _library,
    "infer_schema": _infer_schema,
    "register_effect": _mark_effect,
    "Library_mark_effect": _library_mark_effect,
}
NAMES = frozenset(_IN_TORCH)
"""A project may hand these on under the same name, as a module for older PyTorch does."""
_LIBRARY_METHODS = {
    "define": "define",
    "impl": "Library_impl",
    "_register_fake": "Library_register_fake",
    "_register_effectful_op": "Library_mark_effect",
}
_CUSTOM_OP_METHODS = {
    name: name for name in ("register_fake", "register_kernel", "register_effect")
}
# These stand in several of PyTorch's modules.
_ANYWHERE_IN_TORCH: dict[str, _Known] = {
    "has_side_effect": _mark_effect,
    "_register_effectful_op": _mark_effect,
    "_side_effectful_functions.add": _mark_effect,
    "rename_privateuse1_backend": _rename_device,
    "_rename_privateuse1_backend": _rename_device,
}
_PREPARING: dict[str, _Known] = {
    "functools.partial": _partial,
    "functools.wraps": _wraps,
    "inspect.signature": _signature,
    "torch._library.opaque_object.register_opaque_type": _register_opaque_type,
}


def known_function(dotted: str) -> _Known | None:
    if found := _anywhere_in_torch(dotted):
        return found
    if dotted.startswith(_TORCH_MODULES):
        return _IN_TORCH.get(dotted.rpartition(".")[2]) or _PREPARING.get(dotted)
    return _device if dotted == "torch.device" else _PREPARING.get(dotted)


def _anywhere_in_torch(dotted: str) -> _Known | None:
    if not dotted.startswith("torch."):
        return None
    parts = dotted.split(".")
    return _ANYWHERE_IN_TORCH.get(parts[-1]) or _ANYWHERE_IN_TORCH.get(".".join(parts[-2:]))


def is_implemented_in(path: str) -> bool:
    """Whether it is one of PyTorch's own files that hold the functions above."""
    return re.search(r"(?:^|/)torch/(?:library\.py$|_library/|_custom_op)", path) is not None


def registers(dotted: str) -> bool:
    """Whether it is one of PyTorch's functions that make a library, a schema or a kernel."""
    is_in_library = dotted.startswith(_TORCH_MODULES) and dotted.rpartition(".")[2] in _IN_TORCH
    return is_in_library or _anywhere_in_torch(dotted) is not None


def prepares(dotted: str) -> bool:
    """Whether it registers no operator, but tells something that a later registration needs."""
    return dotted in _PREPARING
