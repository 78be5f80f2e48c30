"""Defines operators in real PyTorch, and sees what their kernels receive."""

import itertools
from contextlib import contextmanager

import torch

_namespaces = (f"conformance{number}" for number in itertools.count())


class Reached(Exception):
    """Raised by a kernel, so that it need not make up a result."""


def shown(value):
    """Equal only for equal values of the same type."""
    if isinstance(value, list | tuple):
        return type(value).__name__, [shown(item) for item in value]
    return "a generator" if isinstance(value, torch.Generator) else repr(value)


def bound(schema, args, kwargs):
    """Each argument's value. A Python kernel is not handed those that equal their default."""
    given = dict(zip((a.name for a in schema.arguments), args, strict=False)) | kwargs
    return [given.get(a.name, a.default_value) for a in schema.arguments]


@contextmanager
def defined(schemas, namespace=None, kernel=None):
    """Yields the namespace. `kernel` gets the parsed schema and the bound values."""
    namespace = namespace or next(_namespaces)
    with torch.library._scoped_library(namespace, "FRAGMENT") as library:
        for text in schemas:
            text = text.removeprefix("demo::")
            library.define(text)
            schema = torch._C.parse_schema(text)

            def run(*args, schema=schema, **kwargs):
                values = bound(schema, args, kwargs)
                if kernel is None:
                    raise Reached(schema.overload_name, [shown(value) for value in values])
                return kernel(schema, values)

            library.impl(text.partition("(")[0], run, "CompositeExplicitAutograd")
        yield namespace


def outcomes(schemas, calls, names):
    """For each call the overload that it reached and the values bound, or None if it failed."""
    tensors = {name: torch.full([2], float(n + 10)) for n, name in enumerate(names)}
    results = []
    with defined(schemas) as namespace:
        for call in calls:
            try:
                eval(
                    call.replace("ops.demo.", f"ops.{namespace}."),
                    {**tensors, "torch": torch, "__builtins__": {"__import__": __import__}},
                )
            except Reached as reached:
                results.append(reached.args)
            except (RuntimeError, AttributeError, TypeError, ValueError):
                results.append(None)
    return results
