"""Functions that the config says define an operator. Their own code is not followed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bccheck.sources.options import VLLM_WRAPPER, Wrapper
from bccheck.sources.python.inference import infer_signature
from bccheck.sources.python.torch_api import joined, mutated_arguments, now_or_as_decorator
from bccheck.sources.python.values import OPAQUE, Arguments, Function, Library, Ref
from bccheck.sources.schema_text import looks_like_schema

if TYPE_CHECKING:
    from bccheck.sources.python.evaluator import Evaluator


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

    def declare(text: Any) -> None:
        is_qualified = isinstance(text, str) and "::" in text.partition("(")[0]
        evaluator.facts.declare(text, "" if is_qualified else namespace, wrapper.function)

    if any(isinstance(text, str) and looks_like_schema(text) for text in (name, schema)):
        declare(schema or name)
        return OPAQUE

    def apply(function: Any) -> Any:
        mutated, tags = mutated_arguments(rest, 2), rest.get(None, "tags")
        signature = schema or infer_signature(evaluator, function, mutated, tags)
        own_name = name or evaluator.objects.attribute(force(function), "__name__")
        declare(joined(evaluator, own_name, signature))
        return function

    return now_or_as_decorator(rest.get(0 if is_bare else 1, "op_func", "fn", "func"), apply)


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
