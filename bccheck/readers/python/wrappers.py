"""Functions that the config says define an operator. Their own code is not followed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bccheck.model.facts import ANY_BACKEND
from bccheck.readers.holes import known_start
from bccheck.readers.options import VLLM_WRAPPER, Wrapper
from bccheck.readers.python.inference import infer_signature
from bccheck.readers.python.torch_api import joined, mutated_arguments, now_or_as_decorator
from bccheck.readers.python.values import OPAQUE, Arguments, Function, Library, Ref
from bccheck.readers.schema_text import looks_like_schema
from bccheck.schema.names import name_of

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator


def call_wrapper(evaluator: Evaluator, wrapper: Wrapper, callee: Any, arguments: Arguments) -> Any:
    """A wrapper takes a schema, or a function and perhaps its name, and may take a library."""
    force = evaluator.force
    values = [force(value) for value in arguments.values]
    libraries = [value for value in values if isinstance(value, Library)]
    namespace: Any = force(arguments.get(None, "target_lib", "lib"))
    if libraries:
        namespace = libraries[0].namespace
    elif namespace is None:
        namespace = wrapper.namespace or _default_namespace(evaluator, wrapper, callee)
    given = values[: len(arguments.positional)]
    rest = Arguments(tuple(v for v in given if not isinstance(v, Library)), arguments.keywords)
    is_bare = isinstance(rest.get(0), Function)
    name = None if is_bare else force(rest.get(0, "op_name", "name", "qualname", "op_schema"))
    schema = force(arguments.get(None, "schema"))

    def declare(text: Any, named_by_wrapper: tuple[str, ...] = ()) -> None:
        is_qualified = isinstance(text, str) and name_of(known_start(text)).namespace
        own = "" if is_qualified else namespace
        evaluator.recorder.declare(text, own, wrapper.function, named_by_wrapper=named_by_wrapper)

    if any(isinstance(text, str) and looks_like_schema(text) for text in (name, schema)):
        declare(schema or name)
        return OPAQUE
    if wrapper.named_by == "function":
        name = None

    def apply(function: Any) -> Any:
        signature = schema or infer_signature(
            evaluator, function, _mutated(wrapper, rest), rest.get(None, "tags")
        )
        own_name = force(evaluator.objects.attribute(force(function), "__name__"))
        is_guess = name is not None and rest.positional and not wrapper.named_by
        guessed = (wrapper.function, own_name) if is_guess and isinstance(own_name, str) else ()
        declare(joined(evaluator, name or own_name, signature), guessed)
        # A wrapper that is given no fake may make one of its own.
        key = ANY_BACKEND if wrapper.fake or wrapper == VLLM_WRAPPER else ""
        kernel = None if wrapper.named_by == "function" else function
        evaluator.recorder.kernel(name or own_name, namespace, kernel, key=key)
        if (fake := rest.get(None, wrapper.fake or "fake_impl")) is not None:
            evaluator.recorder.kernel(name or own_name, namespace, fake, "fake")
        return function

    function = rest.get(0 if is_bare else 1, "op_func", "fn", "func")
    return now_or_as_decorator(None if isinstance(function, str) else function, apply)


def _mutated(wrapper: Wrapper, arguments: Arguments) -> Any:
    if wrapper.mutates == "all":
        return "unknown"  # That is PyTorch's word for every tensor.
    if wrapper.mutates:
        return arguments.get(None, wrapper.mutates, "**", default=())
    return mutated_arguments(arguments, 2)


def _default_namespace(evaluator: Evaluator, wrapper: Wrapper, callee: Any) -> str:
    """That of the one library in the wrapper's module; for vLLM's wrapper, else its package's."""
    function = evaluator.force(callee)
    if isinstance(function, Function):
        names = list(function.scope.names.items())
        suspects = (evaluator.force(value) for name, value in names if "lib" in name.lower())
        libraries = {value for value in suspects if isinstance(value, Library)}
        if len(libraries) == 1:
            return libraries.pop().namespace
    if wrapper.name != VLLM_WRAPPER.name:
        return ""
    is_sglang = isinstance(callee, Ref) and callee.dotted.startswith("sglang.")
    return "sglang" if is_sglang else "vllm"
