"""Describes a function that is registered as a kernel or a fake. In doubt, it gives nothing."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from bccheck.model.facts import Kind
from bccheck.model.signatures import UNSEEN, Body, Parameter, PythonKernel
from bccheck.readers.forms import REGISTRIES
from bccheck.readers.python.bodies import body_of, results_of
from bccheck.readers.python.syntax import (
    FunctionNode,
    own_statements,
    positional_parameters,
    with_defaults,
)
from bccheck.readers.python.values import (
    OPAQUE,
    Arguments,
    Function,
    Instance,
    Partial,
    is_constant,
)
from bccheck.readers.python.visible_calls import last_name, literal

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_MOST_WRAPPERS = 4
# The decorators whose function is passed what its caller passes.
_PASSES_ARGUMENTS_ON = re.compile(
    r"staticmethod|no_grad|inference_mode|once_differentiable|custom_[bf]wd|out_wrapper"
    rf"|\w*pw_cast_for_\w+|elementwise_\w+_wrapper|_inplace_wrapper|{'|'.join(REGISTRIES)}"
)


def describe_kernel(
    evaluator: Evaluator, value: Any, kind: Kind
) -> tuple[PythonKernel, Function] | None:
    """The signature that the dispatcher's arguments must fit, and the function that has it."""
    function, bound = _callable(evaluator, value)
    taken, returns_its_result, may_return_it = None, True, True
    for _ in range(_MOST_WRAPPERS):
        forwarding = forwarded_to(evaluator, function, bound) if function else None
        if forwarding is None:
            break
        taken = (taken or 0) + forwarding.taken
        returns_its_result &= forwarding.returns_its_result
        may_return_it &= forwarding.may_return_it
        function, bound = _callable(evaluator, forwarding.target)
    if function is None:
        return None
    node = function.node
    parameters = tuple(_parameters(function))[len(bound) :]
    adds_out = "out_wrapper" in _decorator_names(node)
    if adds_out:  # It may be told to pass `is_out`.
        parameters = tuple(each for each in parameters if each.name != "is_out")
    has_results = returns_its_result or (may_return_it and kind != "backward")
    names = [parameter.name for parameter in parameters]
    kernel = PythonKernel(
        node.name,
        parameters,
        node.args.vararg is not None,
        node.args.kwarg is not None,
        kind,
        results_of(node, are_gradients=kind == "backward") if has_results else (),
        Body() if taken else _body(evaluator, function, names),
        taken,
        adds_out,
        not returns_its_result,
    )
    return kernel, function


def _body(evaluator: Evaluator, function: Function, parameters: list[str]) -> Body:
    """An edit of a file leaves most of its functions as they were."""
    node = function.node
    lines = function.scope.module.lines[node.lineno - 1 : node.end_lineno]
    text = "\n".join([f"{node.col_offset} {parameters}", *lines])
    return evaluator.project.piece(text, lambda _: body_of(node, parameters))


def _callable(evaluator: Evaluator, value: Any) -> tuple[Function | None, tuple[Any, ...]]:
    """The function that a call reaches first, and the arguments that are bound already."""
    value, bound = evaluator.force(value), ()
    if isinstance(value, Instance):
        value = evaluator.force(evaluator.objects.attribute(value, "__call__"))
    if isinstance(value, Partial) and not value.arguments.keywords:
        value, bound = evaluator.force(value.callee), value.arguments.positional
    # A decorator that cannot be followed may give its function any signature.
    while isinstance(value, Function) and value.decorated is not None:
        evaluator.spend()
        decorators = _decorator_names(value.node)
        if decorators and all(map(_PASSES_ARGUMENTS_ON.fullmatch, decorators)):
            break
        value = evaluator.force(value.decorated)
    return value if isinstance(value, Function) else None, bound


def _decorator_names(function: FunctionNode) -> list[str]:
    return list(map(last_name, function.decorator_list))


class Forwarding(NamedTuple):
    target: Any
    taken: int
    """How many leading arguments the wrapper keeps for itself."""
    returns_its_result: bool
    may_return_it: bool
    """Whether it does so on some path. On others it may add to the result."""


def forwarded_to(
    evaluator: Evaluator, wrapper: Function, bound: tuple[Any, ...]
) -> Forwarding | None:
    """The one function that `def wrapper(*args, **kwargs)` hands those to, unchanged."""
    parameters = wrapper.node.args
    if parameters.vararg is None or parameters.kwonlyargs:
        return None
    stars = {parameters.vararg.arg: "*"}
    if parameters.kwarg:
        stars[parameters.kwarg.arg] = "**"
    forwarded = f"({', '.join(star + name for name, star in stars.items())})"
    nodes = list(ast.walk(wrapper.node))
    calls = [
        node
        for node in nodes
        if isinstance(node, ast.Call) and len(node.args) == 1
        if ast.unparse(node) == ast.unparse(node.func) + forwarded
    ]
    mentions = sum(isinstance(node, ast.Name) and node.id in stars for node in nodes)
    if not calls or mentions != len(stars) * len(calls):
        return None
    taken = len(positional_parameters(wrapper.node)) - len(bound)
    given = Arguments((*bound, *(OPAQUE,) * taken), {"**": OPAQUE})
    targets = [evaluator.force(each) for each in evaluator.frames.callees_at(calls, wrapper, given)]
    # A wrapper may call the operator on one path, and on another spare the dispatcher.
    targets = list(filter(evaluator.uses.is_alias, targets)) or targets
    if not targets or any(each != targets[0] for each in targets):
        return None
    returned = [each.value for each in own_statements(wrapper.node) if isinstance(each, ast.Return)]
    are_plain = [each in calls for each in returned]
    return Forwarding(targets[0], taken, bool(returned) and all(are_plain), any(are_plain))


def _parameters(function: Function) -> Iterator[Parameter]:
    written = function.node.args
    for each, _ in with_defaults(function.node):
        default = None
        if each.arg in function.defaults:
            value = function.defaults[each.arg]
            default = literal(value) if is_constant(value) else UNSEEN
        yield Parameter(
            each.arg, default, each not in written.kwonlyargs, each not in written.posonlyargs
        )
