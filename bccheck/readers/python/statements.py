"""Follows statements in order, taking every arm of a branch that it cannot decide."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from bccheck.readers.python.branches import import_test, is_type_checking
from bccheck.readers.python.syntax import FunctionNode, bound_names, with_defaults
from bccheck.readers.python.values import (
    Arm,
    Class,
    Function,
    Lazy,
    Opaque,
    Ref,
    Scope,
    derived,
    is_pending,
)
from bccheck.readers.python.visible_calls import last_name

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_Way = tuple[Sequence[Arm], Sequence[ast.stmt]]
"""One way through a branch: the outcomes of the tests that lead to it, and its statements."""
_Loop = ast.For | ast.AsyncFor | ast.While
_MOST_ROUNDS = 256


class Exit(Enum):
    """How a block is sure to be left early."""

    RETURN = auto()
    RAISE = auto()
    CONTINUE = auto()
    BREAK = auto()


class Statements:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._evaluate = evaluator.expressions.evaluate
        self.functions: list[Function] = []
        """The functions that the file at hand has defined so far."""

    def run(self, body: Sequence[ast.stmt], scope: Scope) -> Exit | None:
        taken = self._evaluator.branches.taken
        depth = len(taken)
        try:
            for statement in body:
                if leaves := self._statement(statement, scope):
                    return leaves
            return None
        finally:
            del taken[depth:]  # After `if x: return`, the rest of the block is an arm.

    def _statement(self, node: ast.stmt, scope: Scope) -> Exit | None:
        match node:
            case ast.Expr(value):
                self._evaluate(value, scope)
            case ast.Assign(targets, assigned):
                self._assignment(targets, assigned, scope)
            case ast.AnnAssign(target, value=assigned):
                if assigned is not None:
                    self._assignment([target], assigned, scope)
            case ast.AugAssign(target, op, assigned):
                operands = self._evaluate(target, scope), self._evaluate(assigned, scope)
                result = self._evaluator.expressions.operate(assigned, type(op), *operands)
                self.assign(target, result, scope)
            case ast.Import() | ast.ImportFrom():
                _import(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._bind_definition(node, self.function(node, scope), scope)
            case ast.ClassDef():
                self._bind_definition(node, self._class(node, scope), scope)
            case ast.Global(names) | ast.Nonlocal(names):
                scope.outer_names |= frozenset(names)
            case ast.Return(value):
                result = self._evaluate(value, scope)
                scope.results.append((result, list(self._evaluator.branches.taken)))
                return Exit.RETURN
            case ast.Raise(value):
                self._evaluate(value, scope)
                return Exit.RAISE
            case ast.Delete(targets):
                for deleted in targets:
                    if isinstance(deleted, ast.Subscript):
                        self._evaluator.tables.delete_item(deleted, scope)
            case ast.Continue():
                return Exit.CONTINUE
            case ast.Break():
                return Exit.BREAK
            case _:
                return self._compound(node, scope)
        return None

    def _compound(self, node: ast.stmt, scope: Scope) -> Exit | None:
        match node:
            case ast.If():
                return self._if(node, scope)
            case ast.For() | ast.AsyncFor() | ast.While():
                outer, scope.may_have_jumped = scope.may_have_jumped, False
                leaves = self._loop(node, scope)
                scope.may_have_jumped = outer
                return leaves
            case ast.With() | ast.AsyncWith():
                return self._with(node, scope)
            case ast.Match(subject, cases):
                for tested in (subject, *(case.guard for case in cases)):
                    self._evaluate(tested, scope)
                self._perhaps([case.body for case in cases], scope)
            case _ if hasattr(node, "handlers"):
                return self._try(node, scope)
            case _:
                for child in ast.iter_child_nodes(node):
                    self._evaluate(child, scope)
        return None

    def _if(self, node: ast.If, scope: Scope) -> Exit | None:
        """A chain of `elif`s is taken as one branch, as it may be too long to recurse through."""
        taken = self._evaluator.branches.taken
        depth = len(taken)
        ways: list[_Way] = []
        rest: Sequence[ast.stmt] = [node]
        while len(rest) == 1 and isinstance(link := rest[0], ast.If):
            if is_type_checking(link.test):
                # Annotations in quotes may name what is imported there.
                self.run([each for each in link.body if isinstance(each, ast.ImportFrom)], scope)
            # To decide a test may take an import, and one that only raises changes nothing.
            only_raises = isinstance(link.body[0], ast.Raise) and not link.orelse
            truth = self._evaluator.branches.truth(link.test, scope, is_needed=not only_raises)
            rest = link.body if truth else link.orelse
            if truth is None:
                ways.append(([*taken[depth:], Arm(scope, link.test, True)], link.body))
                taken.append(Arm(scope, link.test, False))
        ways.append((taken[depth:], rest))
        del taken[depth:]
        if len(ways) > 1:
            return self._either(ways, scope)
        leaves = self.run(rest, scope)
        # Working code does not raise, so the test must rest on something that was not followed.
        return None if leaves is Exit.RAISE else leaves

    def _loop(self, node: _Loop, scope: Scope) -> Exit | None:
        may_have_ended = False
        for is_known in self._rounds(node, scope):
            if not is_known:
                self._any_round(node, scope)
            elif may_have_ended:
                self._perhaps([node.body], scope)
            elif (leaves := self.run(node.body, scope)) in (Exit.RETURN, Exit.BREAK):
                if not scope.may_have_jumped:
                    return leaves if leaves is Exit.RETURN else None
                may_have_ended = True
        if scope.may_have_jumped and node.orelse:
            self._perhaps([node.orelse], scope)
        else:
            self.run(node.orelse, scope)
        return None

    def _rounds(self, node: _Loop, scope: Scope) -> Iterator[bool]:
        """Yields True before each round that is known, and False for all that may follow."""
        if not isinstance(node, ast.While):
            yield from self._evaluator.expressions.rounds(node.target, node.iter, scope)
            return
        # `while True` ends by some `break` that may not be decided, so it is never counted out.
        is_endless = isinstance(node.test, ast.Constant)
        is_counted = scope.module.outline.may_register(node) and not is_endless
        for _ in range(_MOST_ROUNDS):
            truth = self._evaluator.branches.truth(node.test, scope)
            if truth is False:
                return
            if truth is None or not is_counted:
                break
            yield True
        yield False

    def _any_round(self, loop: _Loop, scope: Scope) -> None:
        """Runs a body for every round that is left, so that what rounds change is not known."""
        if scope.module.outline.may_register(loop):
            for node in bound_names(*loop.body):
                if isinstance(scope.names.get(node.id), (str, int, float)):
                    scope.names[node.id] = derived(node, scope.names[node.id])
        self._perhaps([loop.body], scope)

    def _with(self, node: ast.With | ast.AsyncWith, scope: Scope) -> Exit | None:
        for item in node.items:
            value = self._evaluate(item.context_expr, scope)
            if item.optional_vars:
                self.assign(item.optional_vars, value, scope)
        if tried := _catching(node, scope):
            return self._either([([tried], node.body), ([], [])], scope, are_fallbacks=True)
        leaves = self.run(node.body, scope)
        return None if leaves is Exit.RAISE else leaves  # The manager may swallow it.

    def _perhaps(self, bodies: Sequence[Sequence[ast.stmt]], scope: Scope) -> None:
        """Runs any one of these, or none."""
        self._either([([Arm(scope, None, True)], body) for body in (*bodies, [])], scope)

    def _try(self, node: Any, scope: Scope) -> Exit | None:
        test = import_test(node.body) if node.handlers else None
        handled = " ".join(map(_handled_by, node.handlers))
        ways: list[_Way] = [([Arm(scope, test, True, handled)], node.body + node.orelse)]
        ways += (([Arm(scope, test, False, is_handler=True)], each.body) for each in node.handlers)
        leaves = self._either(ways, scope, are_fallbacks=bool(handled))
        return self.run(node.finalbody, scope) or leaves

    def _either(
        self, ways: Sequence[_Way], scope: Scope, *, are_fallbacks: bool = False
    ) -> Exit | None:
        """Runs each way from the same start, and joins the names of those that run to the end."""
        branches = self._evaluator.branches
        before, depth = scope.names, len(branches.taken)
        outcomes, exits, staying = [], [], []
        for arms, body in ways:
            scope.names = dict(before) if body else before
            self._evaluator.spend(len(scope.names) // 256)
            branches.taken += arms
            leaves = self.run(body, scope)
            del branches.taken[depth:]
            if leaves:
                exits.append(leaves)
            else:
                staying.append(arms)
            # What a loop's body binds before `break` or `continue` is still there after the loop.
            if leaves not in (Exit.RETURN, Exit.RAISE):
                outcomes.append((scope.names, arms))
        changed = {
            name
            for names, _ in outcomes
            for name, value in names.items()
            if before.get(name, self) is not value
        }
        for name in sorted(changed):
            values = [names[name] for names, _ in outcomes if name in names]
            tests = [arms for names, arms in outcomes if name in names]
            before[name] = branches.merged(values, tests, are_fallbacks)
        scope.names = before
        if not staying and len(set(exits)) == 1:
            return exits[0]
        scope.may_have_jumped |= Exit.BREAK in exits or Exit.CONTINUE in exits
        if Exit.RETURN in exits:
            columns = zip(*staying, strict=False)
            shared = takewhile(lambda column: all(arm is column[0] for arm in column), columns)
            branches.taken += (column[0]._replace(catches="") for column in shared)
        return None

    def _assignment(self, targets: list[ast.expr], assigned: ast.expr, scope: Scope) -> None:
        if all(isinstance(target, ast.Name) for target in targets):
            value = self._evaluator.expressions.reference(assigned, scope)
            self._evaluator.uses.note_alias(value, assigned, scope)
        else:
            value = self._evaluate(assigned, scope)
            self._evaluator.uses.note_unpacking(assigned, targets[0])
        for target in targets:
            self.assign(target, value, scope)

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                self._bind(name, value, scope)
            case ast.Tuple(targets) | ast.List(targets):
                for index, each in enumerate(targets):
                    self.assign(each, self._unpacked(value, index, len(targets)), scope)
            case ast.Attribute(owner, name):
                holder = self._evaluator.expressions.reference(owner, scope)
                self._evaluator.objects.set_attribute(holder, name, value)
            case ast.Subscript(ast.Attribute(owner, "__annotations__")):
                holder = self._evaluator.expressions.reference(owner, scope)
                self._evaluator.objects.set_attribute(holder, "__annotations__", Opaque(target))
            case ast.Subscript():
                self._evaluator.tables.set_item(target, value, scope)
            case ast.Starred(inner):
                self.assign(inner, derived(target, value), scope)

    def _unpacked(self, value: Any, index: int, count: int) -> Any:
        if is_pending(value):
            return Lazy(lambda: _item_of(self._evaluator.force(value), index, count))
        return _item_of(value, index, count)

    def _bind(self, name: str, value: Any, scope: Scope) -> None:
        if name in scope.outer_names and scope.parent is not None:
            holder = scope.parent.holder_of(name) or scope
            # The function may run under any condition, or more than once.
            earlier = holder.names.get(name, value)
            holder.names[name] = self._evaluator.branches.merged([value, earlier])
            return
        if scope.parent is None and name in scope.module.outline.filled_later:
            more = Opaque(ast.Name(name))
            if isinstance(value, tuple):
                value = (*value, more)
            elif isinstance(value, dict):
                value = value | {more: more}
        scope.names[name] = value

    def function(self, node: FunctionNode, scope: Scope) -> Function:
        pairs = with_defaults(node)
        defaults = {each.arg: self._evaluate(value, scope) for each, value in pairs if value}
        # A method does not see the names of its class.
        outer = scope.parent if scope.of_class and scope.parent else scope
        function = Function(node, outer, defaults, scope.of_class)
        if self._evaluator.records_in(scope):
            self.functions.append(function)
        return function

    def _class(self, node: ast.ClassDef, scope: Scope) -> Class:
        # `Base[T]` stands for `Base`.
        written = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
        made = Class(node, scope, tuple(self._evaluate(base, scope) for base in written))
        body = Scope(scope.module, scope, function=scope.function, of_class=made)
        self._evaluator.owners += made, body
        self.run(node.body, body)
        made.attributes |= body.names
        self._evaluator.calls.announce_subclass(made, scope)
        return made

    def _bind_definition(self, node: FunctionNode | ast.ClassDef, value: Any, scope: Scope) -> None:
        decorators = [
            self._evaluator.expressions.reference(each, scope) for each in node.decorator_list
        ]
        for written, decorator in reversed(list(zip(node.decorator_list, decorators, strict=True))):
            value = self._evaluator.calls.decorate(decorator, value, written, scope)
        self._bind(node.name, value, scope)


def _item_of(value: Any, index: int, count: int) -> Any:
    is_known = isinstance(value, tuple) and len(value) == count
    return value[index] if is_known else derived(None, value, index)


def _import(node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    module = scope.module
    for alias in node.names:
        if isinstance(node, ast.Import):
            top = alias.name.partition(".")[0]
            scope.names[alias.asname or top] = Ref(alias.name if alias.asname else top, module)
            continue
        package = "." * node.level + (f"{node.module}." if node.module else "")
        if alias.name == "*":
            module.star_imports.append(package)
        elif alias.name == "aten":  # Many modules, in PyTorch and beyond, hand this name on.
            scope.names[alias.asname or alias.name] = Ref("torch.ops.aten", module)
        else:
            scope.names[alias.asname or alias.name] = Ref(package + alias.name, module)


def _handled_by(handler: ast.ExceptHandler) -> str:
    """The errors after which the code goes on."""
    if isinstance(handler.body[-1], ast.Raise):
        return "none"
    return ast.unparse(handler.type) if handler.type else "Exception"


def _catching(node: ast.With | ast.AsyncWith, scope: Scope) -> Arm | None:
    """The arm that its block is, if a manager is known to handle errors."""
    for item in node.items:
        name = last_name(item.context_expr)
        if name == "suppress":
            return Arm(scope, None, True, catches=ast.unparse(item.context_expr))
        if name == "raises" or name.startswith(("assertRaises", "assert_raises")):
            return Arm(scope, None, True, "Exception", expects_error=True)
    return None
