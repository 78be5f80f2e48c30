"""PyTorch's own tables of functions by operator: meta functions, decompositions and lowerings.

Their decorators are not followed. They take the operators themselves, so a file that has one is
found as one with a call is.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bccheck.model.facts import Kind, Role, Use
from bccheck.readers.forms import REGISTRIES
from bccheck.readers.python.values import (
    Arguments,
    Decorator,
    Function,
    Lazy,
    Opaque,
    Partial,
    Ref,
    Scope,
)
from bccheck.readers.schema_text import computed_use

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator


def registry_of(callee: Any, node: ast.Call) -> str:
    """The name of the registry that a call is of, or an empty string."""
    if getattr(node.func, "attr", "") == "py_impl":
        return "py_impl"
    callee = callee.callee if isinstance(callee, Partial) else callee
    name = callee.node.name if isinstance(callee, Function) else getattr(callee, "last", "")
    return name if name in REGISTRIES else ""


def registering_decorator(
    evaluator: Evaluator, callee: Any, arguments: Arguments, node: ast.Call, scope: Scope
) -> Decorator:
    form = REGISTRIES[registry_of(callee, node)]
    kind: Kind = "decomposition" if form.makes == "decomposition" else "fake"
    subject, key, doubt = arguments.get(0, *form.subject.keywords.split()), "Meta", ""
    if form.name == "py_impl":
        subject = arguments.get(0, form.dispatch_key.keywords)
        # It also takes a mode or a tensor subclass, whose function is passed other things.
        is_key = isinstance(subject, Ref) and "DispatchKey." in subject.dotted
        if not is_key or not isinstance(callee, Ref):
            evaluator.uses.note_mention(callee, node.func, scope)
            return Decorator(lambda function: function, registers=False)
        subject, key = callee.parent(), subject.last
        kind = "fake" if key == "Meta" else "kernel"
    elif not _is_pytorchs(callee, scope):
        doubt = f"if this `{form.name}` calls it as PyTorch's does"

    def apply(function: Any) -> Any:
        if not evaluator.records_in(scope):
            return function
        for use in _operators_in(evaluator, subject, node, scope):
            use = use._replace(kind=kind)
            if use.name:
                use = evaluator.recorder.with_function(use, function, key)._replace(doubt=doubt)
            evaluator.uses.note_registered(use, node)
        return function

    return Decorator(apply, registers=False)


def _is_pytorchs(callee: Any, scope: Scope) -> bool:
    callee = callee.callee if isinstance(callee, Partial) else callee
    is_imported = isinstance(callee, Ref) and callee.dotted.startswith("torch.")
    return is_imported or "/torch/_" in f"/{scope.module.path}"


def _operators_in(evaluator: Evaluator, value: Any, node: ast.Call, scope: Scope) -> Iterator[Use]:
    """Much that is no operator is registered too, such as a class or a higher-order one."""
    place = scope.module.span(node)
    if isinstance(value, tuple):
        for item in value:
            yield from _operators_in(evaluator, item, node, scope)
    elif operator := evaluator.uses.as_operator(value):
        for choice in (operator, *operator.others):
            if found := evaluator.uses.operator(choice, Role.PYTHON_KERNEL, place):
                yield found[0]
    elif isinstance(value, Lazy):
        yield from _operators_in(evaluator, evaluator.force(value), node, scope)
    elif isinstance(value, Opaque):
        yield computed_use(place)
