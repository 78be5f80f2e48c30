"""From which release PyTorch takes each way of writing a custom operator.

The releases come from running each one's `torch/_library/infer_schema.py` on every spelling, and
from the names in its `torch/library.py`.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from typing import Any, NamedTuple

from bccheck.readers.forms import forms_in
from bccheck.readers.python.values import Class, Ref


class Need(NamedTuple):
    what: str
    first_release: str


UNKNOWN_MUTATION = Need('`mutates_args="unknown"`', "2.5")
TAGS = Need("`tags` in `custom_op`", "2.8")
OPTIONAL_TENSOR_LIST = Need("an optional list of tensors", "2.15")
OPAQUE_RETURN = Need("returning an opaque type", "2.12")

_FUNCTIONS = {name: form.first_release for name, form in forms_in("torch.library").items()}
_TYPES = {
    "builtins.list": Need("`list[...]` instead of `typing.List`", "2.7"),
    "collections.abc.Sequence": Need("`collections.abc.Sequence` instead of typing's", "2.7"),
}
_NEWER_CLASSES = ("Generator", "GroupName")
# Before 2.7 PyTorch looked up the names of a postponed annotation in a module of its own.
_NAMES_IN_PYTORCHS_MODULE = {
    *("torch", "typing", "types", "Tensor", "device", "dtype"),
    *("List", "Optional", "Sequence", "Union", *dir(builtins)),
}


def of_function(function: Ref) -> Iterator[Need]:
    name = function.dotted.removeprefix("torch.library.")
    release = _FUNCTIONS.get(name)
    if release and name != function.dotted and not function.is_optional:
        yield Need(f"`{function.dotted}`", release)


def of_type(value: Any) -> Iterator[Need]:
    if isinstance(value, Ref) and value.dotted in _TYPES:
        yield _TYPES[value.dotted]
    elif isinstance(value, Ref) and value.last in _NEWER_CLASSES:
        yield Need(f"`{value.last}` as a type", "2.10")
    elif isinstance(value, Class) and value.is_opaque_type:
        yield Need("an opaque type", "2.10")


def of_postponed(annotation: ast.expr) -> Iterator[Need]:
    """What an annotation needs if it is in quotes, or postponed by `__future__`."""
    yield Need("an annotation in quotes or under `from __future__ import annotations`", "2.5")
    for node in ast.walk(annotation):
        if isinstance(node, ast.Name) and node.id not in _NAMES_IN_PYTORCHS_MODULE:
            yield Need(f"`{node.id}` in a quoted or postponed annotation", "2.7")


def of_default(value: Any) -> Iterator[Need]:
    if isinstance(value, str) or (isinstance(value, Ref) and value.dotted.startswith("torch.")):
        yield Need("a string, device or dtype as a default", "2.5")
