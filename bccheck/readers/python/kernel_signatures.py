"""Describes a function that is registered as a kernel or a fake. In doubt, it gives nothing."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from bccheck.model.signatures import NOTHING, UNSEEN, Parameter, PythonKernel, Value
from bccheck.readers.python.outline import own_statements
from bccheck.readers.python.values import (
    OPAQUE,
    Arguments,
    Function,
    FunctionNode,
    Instance,
    Partial,
    is_constant,
)
from bccheck.readers.python.visible_calls import literal

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_MOST_WRAPPERS = 4
_PASS_ARGUMENTS_ON = ("staticmethod", "torch.no_grad()", "torch.inference_mode()")
_FACTORY = re.compile(r"(?:empty|zeros|ones|full)(?:_like|_strided)?")
_A_TENSOR = Value("Tensor", 0)
_CHANGES_NO_VALUE = ("requires_grad_", "share_memory_", "detach_")


def describe_kernel(
    evaluator: Evaluator, value: Any, *, is_fake: bool
) -> tuple[PythonKernel, Function] | None:
    """The signature that the dispatcher's arguments must fit, and the function that has it."""
    function, bound = _callable(evaluator, value)
    taken, returns_its_result = None, True
    for _ in range(_MOST_WRAPPERS):
        forwarding = forwarded_to(evaluator, function, bound) if function else None
        if forwarding is None:
            break
        taken = (taken or 0) + forwarding.taken
        returns_its_result &= forwarding.returns_its_result
        function, bound = _callable(evaluator, forwarding.target)
    if function is None:
        return None
    node = function.node
    parameters = tuple(_parameters(evaluator, function))[len(bound) :]
    names = [parameter.name for parameter in parameters]
    kernel = PythonKernel(
        node.name,
        parameters,
        node.args.vararg is not None,
        node.args.kwarg is not None,
        is_fake,
        _results(node) if returns_its_result else (),
        frozenset()
        if is_fake or taken
        else frozenset(map(names.index, _written(node) & set(names))),
        taken,
    )
    return kernel, function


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
        decorators = [ast.unparse(each) for each in value.node.decorator_list]
        if decorators and all(each in _PASS_ARGUMENTS_ON for each in decorators):
            break
        value = evaluator.force(value.decorated)
    return value if isinstance(value, Function) else None, bound


class Forwarding(NamedTuple):
    target: Any
    taken: int
    """How many leading arguments the wrapper keeps for itself."""
    returns_its_result: bool


def forwarded_to(
    evaluator: Evaluator, wrapper: Function, bound: tuple[Any, ...]
) -> Forwarding | None:
    """The one function that `def wrapper(*args, **kwargs)` hands those to, unchanged."""
    parameters = wrapper.node.args
    if parameters.vararg is None or parameters.kwonlyargs:
        return None
    stars = {parameters.vararg.arg: "*"} | (
        {parameters.kwarg.arg: "**"} if parameters.kwarg else {}
    )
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
    taken = len(parameters.args) - len(bound)
    given = Arguments((*bound, *(OPAQUE,) * taken), {"**": OPAQUE})
    targets = [evaluator.force(each) for each in evaluator.calls.callees_at(calls, wrapper, given)]
    if not targets or any(each != targets[0] for each in targets):
        return None
    returned = [each.value for each in own_statements(wrapper.node) if isinstance(each, ast.Return)]
    return Forwarding(targets[0], taken, bool(returned) and all(e in calls for e in returned))


def _parameters(evaluator: Evaluator, function: Function) -> Iterator[Parameter]:
    written = function.node.args
    for each in (*written.posonlyargs, *written.args, *written.kwonlyargs):
        default = None
        if each.arg in function.defaults:
            value = function.defaults[each.arg]
            default = literal(value) if is_constant(value) else UNSEEN
        yield Parameter(
            each.arg, default, each not in written.kwonlyargs, each not in written.posonlyargs
        )


def _own_nodes(function: FunctionNode) -> Iterator[ast.AST]:
    """The nodes of a function's body, less those of the functions inside it."""
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, FunctionNode | ast.Lambda | ast.ClassDef):
            waiting += ast.iter_child_nodes(node)


def _results(function: FunctionNode) -> tuple[Value, ...]:
    if returns := [each for each in own_statements(function) if isinstance(each, ast.Return)]:
        return tuple(dict.fromkeys(_result(node.value) for node in returns))
    nodes = list(_own_nodes(function))
    # One that only raises, or is a stub, says nothing of what it would return.
    is_unfinished = any(isinstance(node, ast.Raise | ast.Yield | ast.Assert) for node in nodes)
    is_stub = all(isinstance(node, ast.Expr | ast.Constant | ast.Pass) for node in nodes)
    return () if is_unfinished or is_stub else (NOTHING,)


def _result(node: ast.expr | None) -> Value:
    match node:
        case None:
            return NOTHING
        case ast.Constant(value):
            return literal(value)
        case ast.Tuple(items) | ast.List(items):
            if not any(isinstance(item, ast.Starred) for item in items):
                kind = "list" if isinstance(node, ast.List) else "tuple"
                return Value(kind, tuple(map(_result, items)))
        case ast.Call(ast.Attribute(ast.Name("torch"), name)) if _FACTORY.fullmatch(name):
            return _A_TENSOR
        case ast.Call(ast.Attribute(attr=name)) if _FACTORY.fullmatch(name.removeprefix("new_")):
            return _A_TENSOR if name.startswith("new_") else UNSEEN
    return UNSEEN


def _written(function: FunctionNode) -> set[str]:
    """The names in `x.copy_(y)` and `x[i] = y`, if they are never bound to something else."""
    written, rebound = set(), set()
    for node in _own_nodes(function):
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), method)) if re.fullmatch(
                r"[a-z]\w*[a-z]_", method
            ):
                if method not in _CHANGES_NO_VALUE:
                    written.add(name)
            case ast.Subscript(ast.Name(name), ctx=ast.Store()):
                written.add(name)
            case ast.Name(name, ast.Store()):
                rebound.add(name)
    return written - rebound
