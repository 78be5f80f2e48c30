"""What PyTorch's functions, and a few of the standard library's, do when they are called."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from bccheck.model.facts import ANY_BACKEND, CustomOpOptions, Kind
from bccheck.readers.forms import FORMS, At, Form, Makes, forms_in
from bccheck.readers.holes import has_holes, known_start
from bccheck.readers.markers import DECLARING_FUNCTIONS
from bccheck.readers.python import first_releases
from bccheck.readers.python.inference import infer_signature
from bccheck.readers.python.places import origin_of, text_from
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
    is_argument,
    is_constant,
)
from bccheck.readers.schema_text import looks_like_schema

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

# Libraries of PyTorch's own that other projects add to.
KNOWN_LIBRARIES = {
    "torch.ao.quantization.fx._decomposed.quantized_decomposed_lib": Library("quantized_decomposed")
}
_NOT_SPACED = "`torch.library.define` takes `(...) -> ...`, spaced so and on one line"


def joined(evaluator: Evaluator, *parts: Any) -> str:
    texts = [as_text(evaluator.force(part)) for part in parts]
    return text_from("".join(texts), origin_of(*texts))


def now_or_as_decorator(function: Any, apply: Callable[[Any], Any]) -> Any:
    return Decorator(apply) if function is None else apply(function)


def mutated_arguments(arguments: Arguments, index: int | None) -> Any:
    return arguments.get(index, "mutates_args", "**", default=())


def _at(arguments: Arguments, place: At, default: Any = None) -> Any:
    return arguments.get(place.position, *place.keywords.split(), default=default)


def _library(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    namespace = as_text(evaluator.force(_at(arguments, form.subject)))
    if arguments.get(1, "kind") == "DEF":
        evaluator.recorder.note_library(namespace)
    key = as_text(evaluator.force(arguments.get(2, "dispatch_key", default="")))
    return Library(namespace, arguments.get(1, "kind") != "IMPL", key)


def _define(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    first, second = evaluator.force(_at(arguments, form.subject)), arguments.get(1, "schema")
    declare = partial(evaluator.recorder.declare, tags=arguments.get(None, "tags"))
    if isinstance(first, Library):
        refusal = "" if first.takes_schemas else 'a library of the kind "IMPL" takes only kernels'
        declare(second, first.namespace, refusal=refusal)
        return derived(None, second)
    written = as_text(evaluator.force(second))
    if looks_like_schema(written):
        declare(second, first)
    else:
        is_spaced = has_holes(written) or re.fullmatch(r"\(.*\) -> .*", written)
        declare(joined(evaluator, first, second), "", refusal="" if is_spaced else _NOT_SPACED)
    return OPAQUE


def _custom_op(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    name, given = _at(arguments, form.subject), _at(arguments, form.function)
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
        evaluator.recorder.declare(text, "", refusal=refusal, custom_op=options, tags=tags)
        # The function of a `triton_op` is its own fake.
        key = "CompositeExplicitAutograd" if form.name == "triton_op" else ANY_BACKEND
        evaluator.recorder.kernel(name, "", function, key=key)
        return CustomOp(name)

    return now_or_as_decorator(given, apply)


def _may_have_out_tag(evaluator: Evaluator, tags: Any) -> bool:
    tags = evaluator.force(tags)
    listed = map(evaluator.force, tags if isinstance(tags, tuple) else (tags,))
    return any(
        tag is not None and (not isinstance(tag, Ref) or tag.last == "out") for tag in listed
    )


def _look_up(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    operator = _at(arguments, form.subject)
    evaluator.recorder.look_up(operator, _namespace_given(form, evaluator, arguments), form)
    return operator if form.makes == "effect" else OPAQUE


def _register_autograd(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    operator = _at(arguments, form.subject)
    if (setup := arguments.get(None, "setup_context")) is not None:
        evaluator.recorder.kernel(operator, "", setup, "setup")
    return _kernel(evaluator, operator, "", arguments.get(1, "backward"), "backward")


def _rename_device(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    if isinstance(name := evaluator.force(_at(arguments, form.subject)), str):
        evaluator.recorder.devices.add(name)


def _infer_schema(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    function = _at(arguments, form.subject)
    mutated, tags = mutated_arguments(arguments, 1), arguments.get(None, "tags")
    signature = infer_signature(evaluator, function, mutated, tags)
    return joined(evaluator, arguments.get(None, "op_name") or "", signature)


def _kernel(
    evaluator: Evaluator, operator: Any, namespace: Any, function: Any, kind: Kind, key: Any = ""
) -> Any:
    def apply(kernel: Any) -> Any:
        evaluator.recorder.kernel(operator, namespace, kernel, kind, key)
        return kernel

    return now_or_as_decorator(function, apply)


def _impl(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    """`impl(name, device, function)`, or the older `@impl(library, name, key)`."""
    first = evaluator.force(_at(arguments, form.subject))
    second = evaluator.force(arguments.get(1, "name"))
    if not isinstance(first, str) and second is not None and "func" not in arguments.keywords:
        key = _at(arguments, form.dispatch_key) or getattr(first, "dispatch_key", "")
        return _kernel(evaluator, second, _namespace_of(first), None, "kernel", key)
    key = arguments.get(1, "types")
    key = ANY_BACKEND if isinstance(key, tuple) and "meta" not in key else key
    return _kernel(evaluator, first, "", _at(arguments, form.function), "kernel", key)


def _register(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    # A library's methods are no decorators, so they have their function even if it is not seen.
    function = _at(arguments, form.function, OPAQUE if form.home == "Library" else None)
    if function is not None and arguments.get(None, "with_keyset"):
        function = Partial(function, Arguments((OPAQUE,), {}))
    operator, key = _at(arguments, form.subject), _at(arguments, form.dispatch_key)
    namespace = _namespace_given(form, evaluator, arguments)
    if form.name == "register_kernel":
        key = "Meta" if arguments.get(1, "device_types") == "meta" else ANY_BACKEND
    if form.home == "Library" and not key:
        key = getattr(evaluator.force(arguments.get(0)), "dispatch_key", "")
    kind: Kind = "fake" if form.makes == "fake" else "kernel"
    return _kernel(evaluator, operator, namespace, function, kind, key)


def _namespace_given(form: Form, evaluator: Evaluator, arguments: Arguments) -> Any:
    return _namespace_of(evaluator.force(arguments.get(0))) if form.home == "Library" else ""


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
        return _custom_op(_FUNCTIONS[name], evaluator, arguments) if is_qualified else OPAQUE
    if name == "define":
        is_plain_word = is_text and known_start(first) == first and "(" not in first
        if (is_text and looks_like_schema(first)) or (is_named_so and not is_plain_word):
            placeholder = re.sub(r"[^A-Za-z0-9]+", "_", spelled)
            evaluator.recorder.declare(first, _namespace_of(receiver), placeholder)
        elif not evaluator.is_muted and not is_plain_word and not _is_script(first, evaluator):
            # Whether this declares anything is known only to a caller, who has the arguments.
            evaluator.recorder.needs_a_caller |= is_argument(first) or is_argument(receiver)
        return OPAQUE
    if not spelled and name == "impl":
        is_library = isinstance(first, Library)
        return _impl(_FUNCTIONS[name], evaluator, arguments) if is_library else OPAQUE
    if name == "impl" and (is_text or is_named_so):
        return _register(LIBRARY_METHODS[name], evaluator, arguments.after(receiver))
    if name in _FUNCTIONS and name != "impl":
        # As a method it belongs to what `custom_op` returned, and else it is PyTorch's function.
        is_name = is_text and ("::" in first or has_holes(first))
        is_method = spelled and not is_name and not evaluator.uses.as_operator(first)
        given = arguments.after(receiver) if is_method else arguments
        return _READERS[_FUNCTIONS[name].makes](_FUNCTIONS[name], evaluator, given)
    return OPAQUE


def _is_script(source: Any, evaluator: Evaluator) -> bool:
    """TorchScript's modules have a `define` too. One that only hands on needs no following."""
    is_code = isinstance(source, str) and source.lstrip().startswith("def ")
    return is_code or evaluator.recorder.is_in_function("define")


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
LIBRARY = "torch.library.Library"
LIBRARY_METHODS = forms_in("Library")
_FUNCTIONS, _ANYWHERE = forms_in("torch.library"), forms_in("torch")
NAMES = frozenset(_FUNCTIONS)
"""A project may hand these on under the same name, as a module for older PyTorch does."""
CUSTOM_OP_METHODS = frozenset(form.name for form in FORMS if form.is_method_of_custom_op)
_READERS: dict[Makes, Callable[[Form, Evaluator, Arguments], Any]] = {
    "library": _library,
    "schema": _define,
    "custom_op": _custom_op,
    "inferred": _infer_schema,
    "impl": _impl,
    "kernel": _register,
    "fake": _register,
    "backward": _register_autograd,
    "lookup": _look_up,
    "effect": _look_up,
    "device": _rename_device,
}
_PREPARING: dict[str, _Known] = {
    "functools.partial": _partial,
    "functools.wraps": _wraps,
    "inspect.signature": _signature,
    "torch._library.opaque_object.register_opaque_type": _register_opaque_type,
}


def known_function(dotted: str) -> _Known | None:
    if form := _form_of(dotted):
        return partial(_READERS[form.makes], form)
    return _device if dotted == "torch.device" else _PREPARING.get(dotted)


def _form_of(dotted: str) -> Form | None:
    if not dotted.startswith("torch."):
        return None
    owner, _, name = dotted.rpartition(".")
    if owner == LIBRARY:
        return LIBRARY_METHODS.get(name)
    if dotted.startswith(_TORCH_MODULES) and name in _FUNCTIONS:
        return _FUNCTIONS[name]
    return _ANYWHERE.get(name) or _ANYWHERE.get(f"{owner.rpartition('.')[2]}.{name}")


def is_implemented_in(path: str) -> bool:
    """Whether it is one of PyTorch's own files that hold the functions above."""
    return re.search(r"(?:^|/)torch/(?:library\.py$|_library/|_custom_op)", path) is not None


def registers(dotted: str) -> bool:
    """Whether it is one of PyTorch's functions that make a library, a schema or a kernel."""
    return _form_of(dotted) is not None


def prepares(dotted: str) -> bool:
    """Whether it registers no operator, but tells something that a later registration needs."""
    return dotted in _PREPARING
