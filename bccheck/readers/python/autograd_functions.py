"""Finds the subclasses of `autograd.Function` whose forward calls an operator."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from bccheck.model.facts import Role, Use
from bccheck.model.signatures import PythonKernel
from bccheck.model.snapshot import is_pytorchs
from bccheck.readers.python.bodies import results_of
from bccheck.readers.python.places import Module
from bccheck.readers.python.syntax import last_line, positional_parameters
from bccheck.readers.python.visible_calls import last_name


def backwards_around(calls: Sequence[Use], tree: ast.Module, module: Module) -> Iterator[Use]:
    """Each backward, with the number of gradients that it owes."""
    own = sorted(
        (use for use in calls if use.kind == "call" and use.name and not use.is_tentative),
        key=lambda use: is_pytorchs(use.namespace),
    )
    if not own or not module.outline.lines_naming(["Function"]):
        return
    nodes = list(ast.walk(tree))
    for node in nodes:
        if not isinstance(node, ast.ClassDef):
            continue
        methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
        forward, backward = methods.get("forward"), methods.get("backward")
        is_function = any(last_name(base) == "Function" for base in node.bases)
        if not (is_function and forward and backward):
            continue
        lines = range(forward.lineno, last_line(forward) + 1)
        if call := next((use for use in own if use.location.line in lines), None):
            required = _required(forward, "setup_context" in methods)
            owed = max([required, *_applied(node.name, nodes)])
            name, results = f"{node.name}.backward", results_of(backward, are_gradients=True)
            yield Use(
                call.namespace,
                call.name,
                call.overload,
                Role.AROUND,
                module.span_of_name(backward),
                kernel=PythonKernel(name, (), False, False, "backward", results),
                source=name,
                results=owed,
                kind="backward",
                reason="" if owed else "its forward takes `*args`",
            )


def _required(forward: ast.FunctionDef, has_setup: bool) -> int:
    """With a `setup_context`, `forward` takes no context, and `apply` fills in its defaults."""
    count = len(positional_parameters(forward))
    return count if has_setup else max(count - len(forward.args.defaults) - 1, 0)


def _applied(name: str, nodes: list[ast.AST]) -> Iterator[int]:
    """How many inputs each `apply` of the class is seen to pass."""
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(ast.Name(owner), "apply"), passed) if owner == name:
                yield sum(not isinstance(each, ast.Starred) for each in passed)
