"""What the body of a Python function plainly returns, and does with its parameters."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bccheck.model.signatures import NOTHING, UNSEEN, Body, Value
from bccheck.readers.forms import COPYING_METHODS, REORDERING_METHODS, VIEW_METHODS
from bccheck.readers.python.syntax import DEFINITIONS, FunctionNode, bound_names, own_statements
from bccheck.readers.python.visible_calls import literal

_FACTORY = re.compile(r"(?:empty|zeros|ones|full)(?:_like|_strided)?")
_NEW_TENSOR = re.compile(f"new_{_FACTORY.pattern}")
_IN_PLACE = re.compile(r"(?!requires_grad_|share_memory_|detach_)[a-z]\w*[a-z]_")
_A_TENSOR = Value("Tensor", 0)
_MOST_REPEATS = 256

_ON_META = -1
"""Stands among the parameters that a value may come from, for a new tensor on that device."""

_NOT_ENTERED = (ast.Name, ast.Constant, ast.Lambda, *DEFINITIONS)


class _Origin(NamedTuple):
    """A parameter that a value may be a view of."""

    parameter: int
    is_reordered: bool = False


def _own_nodes(function: FunctionNode) -> list[ast.AST]:
    """The nodes of a function's body, less those of the functions inside it."""
    nodes: list[Any] = list(function.body)
    for node in nodes:
        if isinstance(node, _NOT_ENTERED):
            continue
        for value in vars(node).values():  # This is twice as fast as `ast.iter_child_nodes`.
            if type(value) is list:
                nodes += [each for each in value if isinstance(each, ast.AST)]
            elif isinstance(value, ast.AST):
                nodes.append(value)
    return nodes


def results_of(function: FunctionNode, *, are_gradients: bool = False) -> tuple[Value, ...]:
    if returns := [each for each in own_statements(function) if isinstance(each, ast.Return)]:
        read = _gradients if are_gradients else _result
        return tuple(dict.fromkeys(read(node.value) for node in returns))
    nodes = _own_nodes(function)
    # One that only raises, or is a stub, says nothing of what it would return.
    is_unfinished = any(isinstance(node, (ast.Raise, ast.Yield, ast.Assert)) for node in nodes)
    is_stub = all(isinstance(node, (ast.Expr, ast.Constant, ast.Pass)) for node in nodes)
    return () if is_unfinished or is_stub else (NOTHING,)


def _result(node: ast.expr | None) -> Value:
    match node:
        case None:
            return NOTHING
        case ast.Constant(value):
            return literal(value)
        case ast.Tuple(items) | ast.List(items):
            parts: list[Value] = []
            for item in items:
                if not isinstance(item, ast.Starred):
                    parts.append(_result(item))
                elif _is_sequence(spread := _result(item.value)):
                    parts += spread.data
                else:
                    return UNSEEN
            return Value("list" if isinstance(node, ast.List) else "tuple", tuple(parts))
        case ast.BinOp(left, ast.Add(), right):  # `(grad,) + (None,) * 5`
            one, other = _result(left), _result(right)
            if _is_sequence(one) and _is_sequence(other):
                return Value(one.kind, one.data + other.data)
        case ast.BinOp(left, ast.Mult(), ast.Constant(int(times))):
            if _is_sequence(one := _result(left)) and len(one.data) * times < _MOST_REPEATS:
                return Value(one.kind, one.data * times)
        case ast.Call(ast.Attribute(ast.Name("torch"), name)) if _FACTORY.fullmatch(name):
            return _A_TENSOR
        case ast.Call(ast.Attribute(attr=name)) if _NEW_TENSOR.fullmatch(name):
            return _A_TENSOR
    return UNSEEN


def _is_sequence(value: Value) -> bool:
    return value.kind in ("tuple", "list")


def _gradients(node: ast.expr | None) -> Value:
    """In a backward, arithmetic such as `grad * ctx.factor` gives one tensor."""
    match node:
        case ast.BinOp(op=ast.Add()):
            pass  # It may join two tuples.
        case ast.BinOp(left, _, right) if not any(map(_is_sequence, map(_result, (left, right)))):
            return _A_TENSOR
        case ast.UnaryOp(ast.USub()):
            return _A_TENSOR
    return _result(node)


def body_of(function: FunctionNode, parameters: list[str]) -> Body:
    """What it does with a parameter counts only if that name is never bound to something else."""
    written, rebound, unpacked, asked = set(), set(), set(), set()
    augmented: set[ast.AST] = set()
    for node in _own_nodes(function):
        match node:
            case ast.Name():
                if isinstance(node.ctx, ast.Store) and node not in augmented:
                    rebound.add(node.id)
            case ast.Attribute() | ast.Constant() | ast.expr_context():
                continue  # Most other nodes are these, and each pattern takes time.
            case ast.AugAssign(ast.Name(name) as target):  # A tensor does `+=` in place.
                augmented.add(target)
                written.add(name)
            case ast.keyword("out", ast.Name(name)):
                written.add(name)
            case ast.Call(ast.Attribute(ast.Name(name), method)) if _IN_PLACE.fullmatch(method):
                written.add(name)
            case ast.Subscript(ast.Name(name), ctx=ast.Store()):
                written.add(name)
            case ast.Assign([ast.Tuple(parts) | ast.List(parts)], ast.Name(name)):
                names = ("*" if isinstance(p, ast.Starred) else ast.unparse(p) for p in parts)
                unpacked.add((name, tuple(names)))
            case ast.Subscript(ast.Name("inputs" as name), ast.Constant(int(index))):
                unpacked.add((name, (*[""] * min(index + 1, _MOST_REPEATS), "*")))
            case ast.Call(ast.Name("bool" | "len" as word), [ast.Name(name)]) | ast.Call(
                ast.Attribute(ast.Name(name), "data_ptr" as word)
            ):
                asked.add((name, word))
            case ast.If(test) | ast.IfExp(test):
                asked.update((name, "bool") for name in _tested_for_truth(test))
    kept = {name: index for index, name in enumerate(parameters) if name not in rebound}
    returned: set[tuple[int, int]] = set()
    origins = {name: {_Origin(index)} for index, name in enumerate(parameters)}
    _follow(function.body, origins, returned)
    return Body(
        writes=frozenset(kept[name] for name in written if name in kept),
        unpacks=frozenset(each for each in unpacked if each[0] in kept),
        returns=frozenset(each for each in returned if each[1] != _ON_META),
        asks=frozenset((kept[name], word) for name, word in asked if name in kept),
        returns_meta=any(origin == _ON_META for _, origin in returned),
    )


def _tested_for_truth(test: ast.expr) -> Iterator[str]:
    match test:
        case ast.Name(name):
            yield name
        case ast.UnaryOp(ast.Not(), operand):
            yield from _tested_for_truth(operand)
        case ast.BoolOp(values=parts):
            for part in parts:
                yield from _tested_for_truth(part)


def _follow(
    block: list[ast.stmt], origins: dict[str, set[_Origin]], returned: set[tuple[int, int]]
) -> dict[str, set[_Origin]]:
    """Follows which parameters each name may be a view of, and gives those at the block's end."""
    origins = dict(origins)
    for node in block:
        match node:
            case ast.Return(value):
                parts = value.elts if isinstance(value, ast.Tuple) else [value]
                for place, part in enumerate(parts):
                    returned.update((place, each.parameter) for each in _origins(part, origins))
                return {}
            case ast.Raise():
                return {}
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
                origins[name] = _origins(value, origins)
            case ast.If(_, body, orelse):
                ends = [_follow(arm, origins, returned) for arm in (body, orelse)]
                if not all(ends):  # One arm leaves the function.
                    origins = ends[0] or ends[1]
                    continue
                names = ends[0].keys() | ends[1].keys()
                origins = {n: ends[0].get(n, set()) | ends[1].get(n, set()) for n in names}
            case ast.With(body=body):
                origins = _follow(body, origins, returned)
            case _ if not isinstance(node, ast.Expr):
                for each in bound_names(node):
                    origins.pop(each.id, None)
    return origins


def _origins(node: ast.expr | None, origins: dict[str, set[_Origin]]) -> set[_Origin]:
    match node:
        case ast.Name(name):
            return origins.get(name, set())
        case ast.IfExp(_, body, orelse):
            return _origins(body, origins) | _origins(orelse, origins)
        case ast.Call(ast.Attribute(owner, method)) | ast.Attribute(owner, method) if (
            method in VIEW_METHODS or _IN_PLACE.fullmatch(method)
        ):
            viewed = _origins(owner, origins)
            if method in REORDERING_METHODS:
                return {_Origin(each.parameter, is_reordered=True) for each in viewed}
            return {e for e in viewed if not (e.is_reordered and method in COPYING_METHODS)}
        case ast.Subscript(owner, ast.Slice()):
            return _origins(owner, origins)
        case ast.Call(keywords=keywords):
            devices = (ast.unparse(each.value) for each in keywords if each.arg == "device")
            if any(each in ("'meta'", "torch.device('meta')") for each in devices):
                return {_Origin(_ON_META)}
    return set()
