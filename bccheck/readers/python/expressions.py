"""Evaluates expressions far enough to know a module's strings, types and libraries."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from bccheck.common import limits
from bccheck.readers.python import constants
from bccheck.readers.python.places import Origin, origin_of, text_from
from bccheck.readers.python.values import (
    OPAQUE,
    Arguments,
    Arm,
    Function,
    Generic,
    Lazy,
    Opaque,
    Ref,
    Scope,
    as_text,
    declares,
    derived,
    is_constant,
    is_pending,
)

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_MOST_PARTS = 50_000
_PARTS_A_STEP = 16
_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._handlers: dict[type, Callable[[Any, Scope], Any]] = {
            ast.Constant: self._constant,
            ast.Name: self._mention,
            ast.Attribute: self._mention,
            ast.Call: self._mention,
            ast.Tuple: self._collection,
            ast.List: self._collection,
            ast.Set: self._collection,
            ast.Dict: self._dict,
            ast.ListComp: self._comprehension,
            ast.SetComp: self._comprehension,
            ast.DictComp: self._comprehension,
            ast.GeneratorExp: self._comprehension,
            ast.JoinedStr: self._formatted,
            ast.IfExp: self._conditional,
            ast.BoolOp: self._boolean,
            ast.BinOp: self._operation,
            ast.UnaryOp: self._operation,
            ast.Compare: self._operation,
            ast.Subscript: self._subscript,
            ast.Slice: self._slice,
            ast.NamedExpr: self._named,
            ast.Lambda: self._lambda,
        }

    def evaluate(self, node: ast.AST | None, scope: Scope) -> Any:
        if node is None:
            return None
        self._evaluator.spend()
        handler = self._handlers.get(type(node))
        return handler(node, scope) if handler else self._unknown(node, scope)

    def reference(self, node: ast.expr, scope: Scope) -> Any:
        """As `evaluate`, where naming an operator is not yet a use of it: `op` in `op(x)`."""
        if isinstance(node, ast.Name):
            return self._look_up(node.id, scope)
        if isinstance(node, ast.Attribute):
            return self._evaluator.objects.attribute(self.reference(node.value, scope), node.attr)
        if isinstance(node, ast.Call):
            return self._evaluator.calls.reference(node, scope)
        return self.evaluate(node, scope)

    def _mention(self, node: ast.expr, scope: Scope) -> Any:
        value = self.reference(node, scope)
        self._evaluator.uses.note_mention(value, node, scope)
        return value

    def _look_up(self, name: str, scope: Scope) -> Any:
        if holder := scope.holder_of(name):
            return holder.names[name]
        if hasattr(builtins, name) and not name.startswith("__"):
            return Ref(f"builtins.{name}")
        return self._evaluator.modules.star_imported(name, scope.module)

    def _unknown(self, node: ast.AST, scope: Scope) -> Any:
        """Its value is not known, but a registration or a use may stand anywhere in it."""
        inputs = tuple(self.evaluate(each, scope) for each in ast.iter_child_nodes(node))
        return Opaque(node, inputs)

    def _constant(self, node: ast.Constant, scope: Scope) -> Any:
        value = node.value
        if isinstance(value, str):
            return text_from(value, Origin(scope.module, node)) if "(" in value else value
        return value if is_constant(value) else Ref(f"builtins.{type(value).__name__}_value")

    def later(self, node: ast.AST, compute: Callable[..., Any], *operands: Any) -> Any:
        """Computes a value from its operands, but not before it is needed if one is pending."""

        def result() -> Any:
            forced = tuple(map(self._evaluator.force, operands))
            value = self.bounded(compute(*forced))
            return derived(node, *forced) if value is OPAQUE else value

        return Lazy(result) if any(map(is_pending, operands)) else result()

    def bounded(self, value: Any) -> Any:
        """Each `a = (a, a)` doubles the work of looking into `a`, so a huge value is given up."""
        if not isinstance(value, (tuple, dict)):
            return value
        parts = [value]
        for part in parts:
            if isinstance(part, (tuple, dict)):
                parts += part.values() if isinstance(part, dict) else part
            if len(parts) > _MOST_PARTS:
                value = OPAQUE
                break
        self._evaluator.spend(len(parts) // _PARTS_A_STEP)
        return value

    def operate(self, node: ast.AST, operation: type, *operands: Any) -> Any:
        return self.later(node, lambda *forced: constants.operate(operation, *forced), *operands)

    def _operation(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                operands = self.evaluate(left, scope), self.evaluate(right, scope)
                value = self.operate(node, type(op), *operands)
                if (origin := origin_of(value)) and origin.node in (left, right):
                    # The schema is all of the sum.
                    return text_from(value, Origin(scope.module, node))
                return value
            case ast.UnaryOp(unary, operand):
                return self.operate(node, type(unary), self.evaluate(operand, scope))
        return self._unknown(node, scope)

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        index = self.evaluate(node.slice, scope)

        def item(base: Any) -> Any:
            if isinstance(base, Ref):
                return Generic(base, index if isinstance(index, tuple) else (index,))
            is_in_vain = isinstance(base, Opaque) and isinstance(index, Lazy)
            key = index if is_in_vain else self._evaluator.force(index)
            found = constants.operate(ast.Subscript, base, key)
            return derived(node, base, key) if found is OPAQUE else found

        base = self.evaluate(node.value, scope)
        if isinstance(base, (dict, tuple)) and not isinstance(index, (slice, Lazy, str, int)):
            items = list(base.values() if isinstance(base, dict) else base)
            if either := self._evaluator.uses.one_of(items, [[Arm(scope, node.slice, True)]]):
                return either
        if self._evaluator.calls.names_a_helper(base):  # A table of helpers cannot wait.
            base = self._evaluator.force(base)
        if is_pending(index):
            return item(base) if declares(base) else Lazy(lambda: self.later(node, item, base))
        return self.later(node, item, base)

    def _slice(self, node: ast.Slice, scope: Scope) -> Any:
        bounds = (self.evaluate(bound, scope) for bound in (node.lower, node.upper, node.step))
        return self.later(
            node, lambda *known: slice(*known) if is_constant(known) else OPAQUE, *bounds
        )

    def _conditional(self, node: ast.IfExp, scope: Scope) -> Any:
        test = self.evaluate(node.test, scope)
        if is_constant(test):
            return self.evaluate(node.body if test else node.orelse, scope)
        arms, ways = [], [[Arm(scope, node.test, holds)] for holds in (True, False)]
        for arm, way in zip((node.body, node.orelse), ways, strict=True):
            self._evaluator.branches.taken += way
            arms.append(self.evaluate(arm, scope))
            self._evaluator.branches.taken.pop()
        either = self._evaluator.branches.merged(arms, ways)
        is_registering = self._evaluator.calls.is_registering(either)
        if is_registering or self._evaluator.uses.is_alias(either) or not is_pending(test):
            return either

        def choose(known: Any) -> Any:
            if not is_constant(known):
                return either
            return arms[0] if known else arms[1]

        return self.later(node, choose, test)

    def _boolean(self, node: ast.BoolOp, scope: Scope) -> Any:
        is_or = isinstance(node.op, ast.Or)
        taken = self._evaluator.branches.taken
        values = []
        for each in node.values:  # Each part runs only if those before it let it.
            values.append(self.evaluate(each, scope))
            taken.append(Arm(scope, each, not is_or))
        del taken[-len(values) :]

        def choose(value: Any) -> Any:
            for following in values[1:]:
                value = self._evaluator.force(value)
                # `a or b` stands for `a`, as a name from another project is seldom empty.
                if isinstance(value, Opaque) or (isinstance(value, Ref) and not is_or):
                    return derived(node, *values)
                is_false = (isinstance(value, (tuple, dict)) or is_constant(value)) and not value
                if is_false != is_or:
                    break
                value = following
            return value

        either = self._evaluator.uses.one_of(values, ()) if is_or else None
        return either or self.later(node, choose, values[0])

    def _named(self, node: ast.NamedExpr, scope: Scope) -> Any:
        value = self.evaluate(node.value, scope)
        self._evaluator.statements.assign(node.target, value, scope)
        return value

    def _lambda(self, node: ast.Lambda, scope: Scope) -> Any:
        """Reads a lambda as the function `def <lambda>(...): return ...`."""
        body = ast.copy_location(ast.Return(node.body), node.body)
        fields: dict[str, Any] = {"name": "<lambda>", "args": node.args, "body": [body]}
        definition = ast.FunctionDef(**fields, decorator_list=[], returns=None)
        return self._evaluator.statements.function(ast.copy_location(definition, node), scope)

    def _collection(self, node: ast.Tuple | ast.List | ast.Set, scope: Scope) -> Any:
        items = self._sequence(node.elts, scope)
        if items is OPAQUE:
            return Opaque(node)
        return constants.distinct(items) if isinstance(node, ast.Set) else items

    def _sequence(self, nodes: Sequence[ast.expr], scope: Scope) -> Any:
        items: list[Any] = []
        is_known = True
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(self.evaluate(node, scope))
                continue
            spread = self._needed(node.value, scope)
            if isinstance(spread, tuple) and len(items) < constants.LONGEST_SEQUENCE:
                items += spread
            else:
                is_known = False
        return self.bounded(tuple(items)) if is_known else OPAQUE

    def _needed(self, node: ast.expr, scope: Scope) -> Any:
        """A value that cannot wait, as it decides how many others there are."""
        value = self.evaluate(node, scope)
        return value if scope.is_skimmed else self._evaluator.force(value)

    def arguments(self, node: ast.Call, scope: Scope) -> Arguments:
        positional = self._sequence(node.args, scope)
        keywords: dict[str, Any] = {}
        if positional is OPAQUE:
            # Enough unknown values for the leading parameters, which are those that matter.
            is_forwarding = bool(scope.function and scope.function.node.args.vararg)
            positional = (Opaque(node, is_argument=is_forwarding),) * 3
        for keyword in node.keywords:
            if keyword.arg:
                keywords[keyword.arg] = self.evaluate(keyword.value, scope)
                continue
            spread = self._needed(keyword.value, scope)
            if isinstance(spread, dict) and all(isinstance(key, str) for key in spread):
                keywords |= spread
            else:
                keywords["**"] = derived(keyword.value, spread)
        return Arguments(positional, keywords)

    def _dict(self, node: ast.Dict, scope: Scope) -> Any:
        keys = tuple(self.evaluate(key, scope) if key else OPAQUE for key in node.keys)
        values = [self.evaluate(value, scope) for value in node.values]
        # A loop may register a table of functions by operator.
        is_alias = self._evaluator.uses.is_alias
        is_by_operator = all(isinstance(each, Function) for each in values) and all(
            isinstance(key, Ref) and is_alias(key) for key in keys
        )
        if not is_constant(keys) and not is_by_operator:
            return Opaque(node)
        return self.bounded(dict(zip(keys, values, strict=True)))

    def rounds(self, target: ast.expr, iterable: ast.expr, scope: Scope) -> Iterator[bool]:
        """Binds each item in turn, or one unknown item. Yields whether the items are known."""
        items = self._needed(iterable, scope)
        is_known = isinstance(items, (tuple, dict)) and not scope.is_skimmed
        if is_known and not items and _is_shared_table(iterable, scope):
            is_known = False
        # One long loop must leave the rest of the file steps to be read with.
        reserve = self._evaluator.steps_left * 3 // 4
        for item in items if is_known else ():
            if self._evaluator.steps_left < reserve:
                is_known = False
                break
            self._evaluator.statements.assign(target, item, scope)
            yield True
        if not is_known:
            self._evaluator.statements.assign(target, derived(iterable, items), scope)
            yield False

    def _comprehension(self, node: _Comprehension, outer: Scope) -> Any:
        scope = Scope(outer.module, outer, function=outer.function, is_skimmed=outer.is_skimmed)
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        rows: list[list[Any]] = []

        def run(clauses: list[ast.comprehension]) -> bool:
            if not clauses:
                rows.append([self.evaluate(part, scope) for part in parts])
                return True
            is_known = True
            for has_item in self.rounds(clauses[0].target, clauses[0].iter, scope):
                truths = [self._evaluator.branches.truth(test, scope) for test in clauses[0].ifs]
                is_known &= has_item and None not in truths
                is_known &= False in truths or run(clauses[1:])
            return is_known

        is_known = run(node.generators)
        firsts = tuple(row[0] for row in rows)
        if not is_known and firsts and all(isinstance(each, tuple) for each in firsts):
            # Any row of a table may pass a filter that cannot be decided.
            is_known, firsts = True, (*firsts, derived(node, *firsts[:1]))
        if is_known and not isinstance(node, ast.DictComp):
            return self.bounded(firsts)
        if is_known and is_constant(firsts):
            return self.bounded({row[0]: row[1] for row in rows})
        return derived(node, *firsts[:1])

    def _formatted(self, node: ast.JoinedStr, scope: Scope) -> Any:
        def join(*values: Any) -> Any:
            text = ""
            for part, value in zip(node.values, values, strict=True):
                is_quoted = getattr(part, "conversion", -1) == ord("r")
                if getattr(part, "format_spec", None) or (is_quoted and not is_constant(value)):
                    value = derived(part, value)
                elif is_quoted:
                    value = repr(value)
                text += as_text(value)
                if len(text) > limits.LINE_LENGTH:
                    return OPAQUE
            pairs = zip(node.values, values, strict=True)
            fields = [value for part, value in pairs if isinstance(part, ast.FormattedValue)]
            return text_from(text, origin_of(*fields) or Origin(scope.module, node))

        parts = tuple(
            self.evaluate(part.value if isinstance(part, ast.FormattedValue) else part, scope)
            for part in node.values
        )
        # Most of these are messages, and writing out their unknown parts would only cost time.
        return join(*parts) if is_constant(parts) else Lazy(lambda: self.later(node, join, *parts))


def _is_shared_table(node: ast.expr, scope: Scope) -> bool:
    """Whether it is a module's or an object's list, which other code may have added to."""
    if isinstance(node, ast.Call):
        owner = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        return any(_is_shared_table(each, scope) for each in (owner, *node.args))
    if isinstance(node, ast.Name):
        holder = scope.holder_of(node.id)
        return holder is not None and holder.parent is None
    return isinstance(node, ast.Attribute)
