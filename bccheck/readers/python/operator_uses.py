"""Collects the operators that a Python file names through `torch.ops`, with their calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.readers.holes import has_holes
from bccheck.readers.python.kernel_signatures import forwarded_to
from bccheck.readers.python.values import Arm, CustomOp, Function, Instance, Ref, Scope
from bccheck.readers.python.visible_calls import visible_call
from bccheck.readers.schema_text import computed_use

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_ROOTS = ("torch.ops.", "torch._ops.ops.", "executorch.exir.dialects._ops.ops.edge.")
_NOT_NAMESPACES = ("load_library", "import_module", "loaded_libraries", "higher_order")
_NOT_OVERLOADS = ("overloads", "op", "name", "tags", "py_impl")
_NOWHERE = Location("", 0)

_ANY = {"self", "torch", "len", "isinstance", "hasattr", "getattr", "none", "not", "and", "has"}
"""Two tests that share only these words have nothing to do with each other."""
_MOST_CHOICES = 16
_MOST_WRAPPERS = 4


def _path_in_torch_ops(ref: Ref) -> list[str] | None:
    """The names that follow `torch.ops`, if `ref` leads there."""
    for root in _ROOTS if "ops" in ref.dotted else ():
        if f"{ref.dotted}.".startswith(root):
            return ref.dotted[len(root) :].split(".") if len(ref.dotted) > len(root) else []
    return None


def _words_in(test: ast.expr | None) -> set[str]:
    """Names are cut into words, as a test may ask about a local copy of what another asked."""
    words = re.findall(r"[a-z]{3,}|\b[a-z]\d*\b", ast.unparse(test).lower()) if test else ()
    return set(words) - _ANY


def _is_same_test(one: Arm, other: Arm) -> bool:
    if one.test is None or other.test is None:
        return False
    return one.test is other.test or ast.dump(one.test) == ast.dump(other.test)


class OperatorUses:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._uses: dict[tuple[ast.AST, str], Use] = {}
        self._aliases: dict[tuple[ast.AST, str], Use] = {}
        self._registered: dict[Use, None] = {}
        self._unpacked: dict[ast.AST, int] = {}
        self._forwarded: dict[Function | Instance, Any] = {}

    def resolved(self, value: Any) -> Any:
        """An imported name is looked into if some module of the project binds it to an operator."""
        if isinstance(value, Ref) and value.importer and _path_in_torch_ops(value) is None:
            aliases = value.importer.outline.exports.aliases
            is_exported = aliases and not aliases.isdisjoint(value.dotted.split("."))
            if is_exported or ".aten." in value.dotted:
                return self._evaluator.force(value)
        return value

    def plain_path(self, ref: Ref) -> str:
        """Its dotted name, in the one spelling `torch.ops...` if it leads there."""
        resolved = self.resolved(ref)
        parts = _path_in_torch_ops(resolved) if isinstance(resolved, Ref) else None
        return ref.dotted if parts is None else ".".join(["torch", "ops", *parts])

    def as_operator(self, value: Any) -> Ref | None:
        """The name in `torch.ops` of an operator or a namespace, also behind a wrapper."""
        force, found = self._evaluator.force, self.resolved(value)
        for _ in range(_MOST_WRAPPERS):
            if isinstance(found, Ref):
                return found if _path_in_torch_ops(found) is not None else None
            if isinstance(found, CustomOp):
                name = force(found.name)
                if not isinstance(name, str) or has_holes(name) or "::" not in name:
                    return None
                overload = "" if "." in name else ".default"
                return Ref(f"torch.ops.{name.replace('::', '.')}{overload}")
            if isinstance(found, Function) and found.decorated is not None:
                # An import does not run its decorators.
                is_imported = found.scope.module.path != self._evaluator.path
                found = force(found.decorated) if is_imported else found.decorated
            elif isinstance(found, (Function, Instance)):
                found = self._forwarded_by(found)
            else:
                break
        return None

    def _forwarded_by(self, wrapper: Function | Instance) -> Any:
        if wrapper not in self._forwarded:
            self._forwarded[wrapper] = None
            function: Any = wrapper
            bound: tuple[Any, ...] = ()
            if isinstance(wrapper, Instance):
                method = self._evaluator.objects.attribute(wrapper, "__call__")
                function, bound = getattr(method, "callee", None), (wrapper,)
            if isinstance(function, Function):
                found = forwarded_to(self._evaluator, function, bound)
                if found and found.returns_its_result and not found.taken:
                    self._forwarded[wrapper] = found.target
        return self._forwarded[wrapper]

    def targets_of(self, value: Any) -> list[tuple[str, ...]]:
        """What follows `torch.ops` in each name that an operator or a namespace may have."""
        found = self.as_operator(value)
        choices = (found, *found.others) if found else ()
        return [tuple(_path_in_torch_ops(each) or ()) for each in choices]

    def one_of(self, values: Sequence[Any], ways: Sequence[Sequence[Arm]]) -> Ref | None:
        """A value that stands for each operator among those that the arms of a branch chose."""
        choices: list[Ref] = []
        for value, arms in zip(values, chain(ways, repeat(ways[-1] if ways else ())), strict=False):
            found = self.as_operator(value) if isinstance(value, (Ref, CustomOp)) else None
            for each in (found, *found.others) if found else ():
                choices.append(replace(each, arms=(*arms, *each.arms), others=()))
        return replace(choices[0], others=tuple(choices[1:_MOST_CHOICES])) if choices else None

    def is_alias(self, value: Any) -> bool:
        return self.as_operator(value) is not None

    def gives_an_alias(self, callee: Any) -> bool:
        """Whether it is a function such as `def ops(): return torch.ops.acme`."""
        callee = self.resolved(callee)
        if not isinstance(callee, Function):
            return False
        return callee.node.name in callee.scope.module.outline.exports.aliases

    def operator(self, value: Any, role: Role, location: Location) -> tuple[Use, bool] | None:
        """The operator that `value` names, with False if it is only an attribute of that."""
        value = self.resolved(value)
        parts = _path_in_torch_ops(value) if isinstance(value, Ref) else None
        if parts is None or len(parts) < 2:
            return None
        namespace, name, *rest = parts
        if namespace in _NOT_NAMESPACES or (name.endswith("__") and namespace != "aten"):
            return None
        overload = None
        if rest and rest[0] not in _NOT_OVERLOADS and not rest[0].startswith("_"):
            overload = rest.pop(0)
        use = Use(namespace, name, "" if overload == "default" else overload, role, location)
        return use, not rest

    def _found(self, value: Any, node: ast.expr, scope: Scope) -> Iterator[tuple[Use, bool]]:
        """A use of each operator that the value may be at this place."""
        value = self.resolved(value) if self._evaluator.records_in(scope) else None
        if not isinstance(value, Ref):
            return
        taken, choices = self._evaluator.branches.taken, (value, *value.others)
        for choice in choices:
            found = self.operator(choice, Role.CALLER, _NOWHERE) or self._function(choice, scope)
            pairs = [(own, arm) for own in choice.arms for arm in taken if _is_same_test(own, arm)]
            if found is None or any(own.holds != arm.holds for own, arm in pairs):
                continue
            use = found[0]._replace(
                location=scope.module.span(node),
                kind="lookup",
                is_optional=choice.is_optional,
                is_guarded=choice.is_optional,
                is_at_import=scope.function is None and not taken and not choice.arms,
            )
            choosing = {n for each in choices for arm in each.arms for n in _words_in(arm.test)}
            open_tests = (arm.test for arm in taken if all(arm is not same for _, same in pairs))
            if choosing and any(choosing & _words_in(test) for test in open_tests):
                use = use._replace(reason="a test around it may decide which operator it calls")
            # A test that chose the operator guards it, but a `try` there is long over.
            depth = len(taken)
            doubt = self._evaluator.guards.applied_to(use, "").doubt if choice.arms else None
            taken += choice.arms
            use = self._evaluator.guards.applied_to(use, self.plain_path(choice))
            del taken[depth:]
            yield use if doubt is None else use._replace(doubt=doubt), found[1]

    def _function(self, ref: Ref, scope: Scope) -> tuple[Use, bool] | None:
        """`torch.NAME` stands for ATen's operator of that name, if there is one."""
        name = ref.dotted.removeprefix("torch.")
        if "torch" not in scope.module.outline.exports.aliases or name == ref.dotted:
            return None
        if not re.fullmatch(r"_?[a-z]\w*", name):
            return None
        role = Role.CALLER if name.startswith("_") else Role.FUNCTION
        return Use("aten", name, None, role, _NOWHERE, is_tentative=True), True

    def note_mention(self, value: Any, node: ast.expr, scope: Scope) -> None:
        """An operator that is handed on, as in `{aten.relu: lower}`, may be called in any way."""
        if not isinstance(value, (Ref, CustomOp, Function)) or self._evaluator.is_muted:
            return
        value = self.resolved(value)
        if isinstance(value, CustomOp) or getattr(value, "decorated", None):
            value = self.as_operator(value)
        for use, _ in self._found(value, node, scope) if isinstance(value, Ref) else ():
            if not use.is_tentative:
                self._uses.setdefault((node, use.op), use)

    def note_computed(self, owner: Any, node: ast.Call, scope: Scope) -> None:
        """For a `getattr` whose name is not known, or a call that is handed a namespace."""
        if not self._evaluator.records_in(scope):
            return
        for target in self.targets_of(owner):
            if len(target) == 1:
                use = computed_use(scope.module.span(node), "call", target[0])
                self._uses[node, use.op] = use._replace(source=ast.unparse(node))

    def note_alias(self, value: Any, node: ast.expr, scope: Scope) -> None:
        """`relu = torch.ops.aten.relu` counts only if the uses of `relu` are not seen."""
        for use, _ in self._found(value, node, scope) if isinstance(value, Ref) else ():
            if not use.is_tentative:
                self._aliases[node, use.op] = use._replace(is_alias=True)

    def note_unpacking(self, value: ast.expr, target: ast.expr) -> None:
        items = target.elts if isinstance(target, (ast.Tuple, ast.List)) else []
        if items and not any(isinstance(item, ast.Starred) for item in items):
            self._unpacked[value] = len(items)

    def note_call(self, callee: Any, node: ast.Call, scope: Scope) -> bool:
        """Returns whether it is a call of an operator."""
        if self._evaluator.is_muted:
            return False
        found = list(self._found(self.as_operator(callee) or callee, node.func, scope))
        for use, is_operator in found:
            if use.role is Role.FUNCTION:
                use = use._replace(kind="")
            elif is_operator:  # Else it is a method of the operator, such as `overloads()`.
                call = visible_call(node)._replace(is_of_function=use.is_tentative)
                use = use._replace(
                    location=scope.module.span(node),
                    call=call,
                    source=ast.unparse(node),
                    kind="call",
                )
            self._uses[node, use.op] = use
        return any(not use.is_tentative for use, _ in found)

    def note_registered(self, use: Use, node: ast.Call) -> None:
        self._registered[use] = None
        self.forget_mention(use, node)

    def forget_mention(self, kernel: Use, node: ast.AST) -> None:
        """The operator in `register_fake(op)` is no look-up of its own."""
        for each in ast.walk(node):
            if getattr(self._uses.get((each, kernel.op)), "kind", "") == "lookup":
                del self._uses[each, kernel.op]

    def all(self) -> tuple[Use, ...]:
        seen = {(use.namespace, use.name) for use in (*self._uses.values(), *self._registered)}
        unseen = [use for use in self._aliases.values() if (use.namespace, use.name) not in seen]
        uses = (use._replace(results=self._unpacked.get(at)) for (at, _), use in self._uses.items())
        return tuple(sorted([*uses, *unseen, *self._registered], key=lambda use: use.location))
