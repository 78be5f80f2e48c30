"""Evaluates expressions far enough to know a module's strings and libraries.

It gives up on a value rather than guess it. What calls and imports mean is left to a subclass.
"""

from __future__ import annotations

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bccheck import limits
from bccheck.sources.python import constants
from bccheck.sources.python.values import (
    OPAQUE,
    Arguments,
    Function,
    Generic,
    Lazy,
    Library,
    Object,
    Opaque,
    Partial,
    Ref,
    Scope,
    is_constant,
    origin_of,
    text_from,
)

_MUTATORS = ("append", "extend", "insert", "update", "add", "pop", "remove", "setdefault")
_MOST_PARTS = 50_000
_PARTS_A_STEP = 16


class TooMuchWork(Exception):
    pass


class Expressions(ABC):
    def __init__(self) -> None:
        self._steps = 0

    @abstractmethod
    def force(self, value: Any) -> Any:
        """The value, with a pending import or call followed."""

    @abstractmethod
    def call(self, callee: Any, arguments: Arguments, node: ast.expr, scope: Scope) -> Any: ...

    @abstractmethod
    def call_method(
        self, receiver: Any, node: ast.Call, arguments: Arguments, scope: Scope
    ) -> Any: ...

    @abstractmethod
    def star_imported(self, name: str, scope: Scope) -> Any: ...

    def known(self, node: ast.AST | None, scope: Scope) -> Any:
        return self.force(self.evaluate(node, scope))

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > limits.EVALUATION_STEPS:
            raise TooMuchWork

    def _bounded(self, value: Any) -> Any:
        """Each `a = (a, a)` doubles the work of looking into `a`, so a huge value is given up."""
        parts = [value]
        for part in parts:
            if isinstance(part, tuple | dict):
                parts += part.values() if isinstance(part, dict) else part
            if len(parts) > _MOST_PARTS:
                value = OPAQUE
                break
        self.spend(len(parts) // _PARTS_A_STEP)
        return value

    def evaluate(self, node: ast.AST | None, scope: Scope) -> Any:
        self.spend()
        match node:
            case None:
                return None
            case ast.Constant(value=str(text)):
                return text_from(text, scope.origin_at(node))
            case ast.Constant(value=value):
                return (
                    value if is_constant(value) else Ref(f"builtins.{type(value).__name__}_value")
                )
            case ast.Name(id=name):
                return self._look_up(name, scope)
            case ast.Attribute(value=owner, attr=name):
                return self.attribute(self.evaluate(owner, scope), name)
            case ast.Call():
                return self._call(node, scope)
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
                return self._sequence(items, scope)
            case ast.Dict():
                return self._dict(node, scope)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._comprehension(node, scope)
            case ast.JoinedStr():
                return self._formatted(node, scope)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                truth = self.truth(test, scope)
                arms = [body, orelse] if truth is None else [body if truth else orelse]
                return merged([self.evaluate(arm, scope) for arm in arms])
        return self._operation(node, scope)

    def _operation(self, node: ast.AST, scope: Scope) -> Any:
        match node:
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ):
                return self.later(type(op), self.evaluate(left, scope), self.evaluate(right, scope))
            case ast.UnaryOp(op=unary, operand=operand):
                return self.later(type(unary), self.evaluate(operand, scope))
            case ast.BoolOp(op=ast.Or(), values=[first, second]):
                value = self.known(first, scope)
                is_empty = is_constant(value) and not value
                return self.evaluate(second, scope) if is_empty else value
            case ast.Subscript(value=owner, slice=key):
                base, index = self.evaluate(owner, scope), self.evaluate(key, scope)
                return Lazy(lambda: self._subscript(self.force(base), index))
            case ast.Slice(lower=lower, upper=upper, step=step):
                bounds = tuple(self.known(bound, scope) for bound in (lower, upper, step))
                return slice(*bounds) if is_constant(bounds) else OPAQUE
            case ast.NamedExpr(target=target, value=assigned):
                self.assign(target, value := self.evaluate(assigned, scope), scope)
                return value
        for child in ast.iter_child_nodes(node):  # A declaration may stand anywhere in it.
            self.evaluate(child, Scope(scope.module, scope))
        return OPAQUE

    def later(self, operation: type, *operands: Any) -> Any:
        if any(isinstance(operand, Ref | Lazy) for operand in operands):
            return Lazy(lambda: self._operate(operation, *map(self.force, operands)))
        return self._operate(operation, *operands)

    def _operate(self, operation: type, *operands: Any) -> Any:
        return self._bounded(constants.operate(operation, *operands))

    def _subscript(self, base: Any, index: Any) -> Any:
        if isinstance(base, Ref):
            return Generic(base, index if isinstance(index, tuple) else (index,))
        return self.force(constants.operate(ast.Subscript, base, self.force(index)))

    def truth(self, test: ast.expr, scope: Scope) -> bool | None:
        value = self.evaluate(test, scope)
        is_cheap = all(not isinstance(node, ast.Call | ast.Attribute) for node in ast.walk(test))
        value = self.force(value) if is_cheap else value
        return bool(value) if is_constant(value) else None

    def _look_up(self, name: str, scope: Scope) -> Any:
        holder: Scope | None = scope
        while holder is not None:
            if name in holder.names:
                return holder.names[name]
            holder = holder.parent
        if hasattr(builtins, name) and not name.startswith("__"):
            return Ref(f"builtins.{name}")
        return self.star_imported(name, scope)

    def attribute(self, owner: Any, name: str) -> Any:
        match owner:
            case Ref(dotted=dotted, importer=importer):
                return Ref(f"{dotted}.{name}", importer)
            case Lazy():
                return Lazy(lambda: self.force(self.attribute(self.force(owner), name)))
            case Object(attributes=own) if name in own:
                return own[name]
            case Object(of_class=Object(attributes=shared)) if name in shared:
                member = shared[name]
                is_method = isinstance(member, Function) and not member.node.decorator_list
                return Partial(member, Arguments((owner,), {})) if is_method else member
            case Function() if name == "__name__":
                return owner.node.name
            case Library() if name == "define":
                return Partial(Ref("torch.library.define"), Arguments((owner,), {}))
            case Library() if name == "ns":
                return owner.namespace
        return owner if name == "value" and is_constant(owner) else OPAQUE  # An enum's member.

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        positional = self._sequence(node.args, scope)
        keywords: dict[Any, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            spread = {keyword.arg: value} if keyword.arg else self.force(value)
            keywords |= spread if isinstance(spread, dict) else {"**": OPAQUE}
        arguments = Arguments((OPAQUE,) * 3 if positional is OPAQUE else positional, keywords)
        if not isinstance(node.func, ast.Attribute):
            return self.call(self.evaluate(node.func, scope), arguments, node, scope)
        receiver = self.evaluate(node.func.value, scope)
        if node.func.attr in _MUTATORS and isinstance(receiver, tuple | dict):
            is_append = node.func.attr == "append" and isinstance(receiver, tuple)
            grown = constants.operate(ast.Add, receiver, positional) if is_append else OPAQUE
            self.assign(node.func.value, grown, scope)
        return self.call_method(receiver, node, arguments, scope)

    def _sequence(self, nodes: Sequence[ast.expr], scope: Scope) -> Any:
        items: list[Any] = []
        is_known = True
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = self.known(node.value, scope)
                is_known &= isinstance(spread, tuple) and len(items) < constants.LONGEST_SEQUENCE
                items += spread if is_known else ()
            else:
                items.append(self.evaluate(node, scope))
        return self._bounded(tuple(items)) if is_known else OPAQUE

    def _dict(self, node: ast.Dict, scope: Scope) -> Any:
        keys = tuple(self.evaluate(key, scope) if key else OPAQUE for key in node.keys)
        values = [self.evaluate(value, scope) for value in node.values]
        if not is_constant(keys):
            return OPAQUE
        return self._bounded(dict(zip(keys, values, strict=True)))

    def rounds(self, target: ast.expr, iterable: ast.expr, scope: Scope) -> Iterator[bool]:
        """Binds each item in turn, or one unknown item. Yields whether the items are known."""
        items = self.known(iterable, scope)
        is_known = isinstance(items, tuple | dict)
        for item in items if is_known else [OPAQUE]:
            self.assign(target, item, scope)
            yield is_known

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, outer: Scope
    ) -> Any:
        scope = Scope(outer.module, outer)
        items = []

        def run(clauses: list[ast.comprehension]) -> bool:
            if not clauses:
                items.append(self.evaluate(node.elt, scope))
                return True
            is_known = True
            for has_item in self.rounds(clauses[0].target, clauses[0].iter, scope):
                truths = [self.truth(test, scope) for test in clauses[0].ifs]
                is_known &= has_item and None not in truths
                is_known &= False in truths or run(clauses[1:])
            return is_known

        return self._bounded(tuple(items)) if run(node.generators) else OPAQUE

    def _formatted(self, node: ast.JoinedStr, scope: Scope) -> Any:
        parts = [
            self.evaluate(part.value, scope) if isinstance(part, ast.FormattedValue) else part.value  # type: ignore[attr-defined]
            for part in node.values
        ]

        def join() -> Any:
            text, values = "", list(map(self.force, parts))
            for part, value in zip(node.values, values, strict=True):
                if isinstance(value, Opaque):
                    return constants.operate(ast.Add, text, value)
                is_plain = not getattr(part, "format_spec", None) and not isinstance(value, tuple)
                if not (is_constant(value) and is_plain) or len(text) > limits.LINE_LENGTH:
                    return Opaque(text)
                text += repr(value) if getattr(part, "conversion", -1) == ord("r") else str(value)
            return text_from(text, origin_of(*values) or scope.origin_at(node))

        return Lazy(join) if any(isinstance(part, Ref | Lazy) for part in parts) else join()

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(id=name):
                scope.names[name] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                values = self.force(value)
                fits = isinstance(values, tuple) and len(values) == len(targets)
                for index, each in enumerate(targets):
                    self.assign(each, values[index] if fits else OPAQUE, scope)
            case ast.Attribute(value=owner, attr=name):
                if isinstance(holder := self.evaluate(owner, scope), Object):
                    holder.attributes[name] = value
            case ast.Subscript(value=ast.Name() as owner) | ast.Starred(value=owner):
                self.assign(owner, OPAQUE, scope)


def merged(values: Iterable[Any]) -> Any:
    """One value for a name that different arms bind differently.

    Differing constants are unknown. Otherwise the later arms are fallbacks for an older or
    missing PyTorch, so PyTorch's own name or the first arm's value is the one that counts.
    """
    options = list(values)
    if all(type(option) is type(options[0]) and option == options[0] for option in options):
        return options[0]
    real = [option for option in options if option is not None]
    if any(is_constant(option) or isinstance(option, tuple | dict) for option in real):
        return OPAQUE
    if len({option for option in real if isinstance(option, Library)}) > 1:
        return OPAQUE
    torch_names = (o for o in real if isinstance(o, Ref) and o.dotted.startswith("torch."))
    return next(torch_names, real[0])
