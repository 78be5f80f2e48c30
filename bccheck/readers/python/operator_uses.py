"""Collects the operators that a Python file names through `torch.ops`, with their calls."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.readers.holes import has_holes
from bccheck.readers.python.values import CustomOp, Function, Ref, Scope
from bccheck.readers.python.visible_calls import visible_call

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_ROOTS = ("torch.ops.", "torch._ops.ops.", "executorch.exir.dialects._ops.ops.edge.")
_NOT_NAMESPACES = ("load_library", "import_module", "loaded_libraries", "higher_order")
_NOT_OVERLOADS = ("overloads", "op", "name", "tags", "py_impl")
_NOWHERE = Location("", 0)


def path_in_torch_ops(ref: Ref) -> list[str] | None:
    """The names that follow `torch.ops`, if `ref` leads there."""
    for root in _ROOTS if "ops" in ref.dotted else ():
        if f"{ref.dotted}.".startswith(root):
            return ref.dotted[len(root) :].split(".") if len(ref.dotted) > len(root) else []
    return None


def _may_be_another(node: ast.expr, scope: Scope) -> bool:
    """A caller may pass something else for a parameter, and any function may rebind a global."""
    if not isinstance(node, ast.Name):
        return False
    is_parameter = scope.function is not None and node.id in scope.function.defaults
    return is_parameter or node.id in scope.module.outline.rebound


class OperatorUses:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._uses: dict[tuple[ast.AST, str], Use] = {}
        self._aliases: dict[tuple[ast.AST, str], Use] = {}

    def resolved(self, value: Any) -> Any:
        """An imported name is looked into if some module of the project binds it to an operator."""
        if isinstance(value, Ref) and value.importer and path_in_torch_ops(value) is None:
            aliases = value.importer.outline.exports.aliases
            if ".aten." in value.dotted or (
                aliases and not aliases.isdisjoint(value.dotted.split("."))
            ):
                return self._evaluator.force(value)
        return value

    def plain_path(self, ref: Ref) -> str:
        """Its dotted name, in the one spelling `torch.ops...` if it leads there."""
        resolved = self.resolved(ref)
        parts = path_in_torch_ops(resolved) if isinstance(resolved, Ref) else None
        return ref.dotted if parts is None else ".".join(["torch", "ops", *parts])

    def target_of(self, value: Any) -> tuple[str, ...] | None:
        """For an operator or a namespace of them, what follows `torch.ops` in its name."""
        value = self.resolved(self._as_reference(value))
        parts = path_in_torch_ops(value) if isinstance(value, Ref) else None
        return None if parts is None else tuple(parts)

    def is_alias(self, value: Any) -> bool:
        return self.target_of(value) is not None

    def gives_an_alias(self, callee: Any) -> bool:
        """Whether it is a function such as `def ops(): return torch.ops.acme`."""
        callee = self.resolved(callee)
        if not isinstance(callee, Function):
            return False
        return callee.node.name in callee.scope.module.outline.exports.aliases

    def operator(self, value: Any, role: Role, location: Location) -> tuple[Use, bool] | None:
        """The operator that `value` names, with False if it is only an attribute of that."""
        value = self.resolved(value)
        parts = path_in_torch_ops(value) if isinstance(value, Ref) else None
        if (
            parts is None
            or len(parts) < 2
            or parts[0] in _NOT_NAMESPACES
            or (parts[1].endswith("__") and parts[0] != "aten")
        ):
            return None
        namespace, name, *rest = parts
        overload = None
        if rest and rest[0] not in _NOT_OVERLOADS and not rest[0].startswith("_"):
            overload = rest.pop(0)
        use = Use(namespace, name, "" if overload == "default" else overload, role, location)
        return use, not rest

    def _found(self, value: Any, node: ast.expr, scope: Scope) -> tuple[Use, bool] | None:
        if not isinstance(value, Ref) or self._evaluator.is_muted:
            return None
        if scope.module.path != self._evaluator.path:
            return None  # That file's own reading has it.
        found = self.operator(value, Role.CALLER, _NOWHERE)
        if found is None:
            return None
        branches, guards, use = self._evaluator.branches, self._evaluator.guards, found[0]
        is_optional = value.is_optional or guards.allows_missing(self.plain_path(value))
        use = use._replace(
            location=scope.module.span(node),
            is_guarded=is_optional or _may_be_another(node, scope) or guards.is_guarded(scope),
            is_optional=is_optional,
            is_versioned=guards.is_versioned(),
            is_at_import=scope.function is None and not branches.taken,
        )
        return use, found[1]

    def note_mention(self, value: Any, node: ast.expr, scope: Scope) -> None:
        """An operator that is handed on, as in `{aten.relu: lower}`, may be called in any way."""
        if found := self._found(value, node, scope):
            self._uses.setdefault((node, found[0].op), found[0])

    def note_alias(self, value: Any, node: ast.expr, scope: Scope) -> None:
        """`relu = torch.ops.aten.relu` counts only if the uses of `relu` are not seen."""
        if found := self._found(value, node, scope):
            self._aliases[node, found[0].op] = found[0]._replace(is_alias=True)

    def _as_reference(self, callee: Any) -> Any:
        """To call what `custom_op` returns is to call its operator."""
        made = self.resolved(callee)
        if isinstance(callee, Ref) and isinstance(made, Function):
            made = self._evaluator.force(made.decorated)  # An import does not run its decorators.
        name = self._evaluator.force(made.name) if isinstance(made, CustomOp) else None
        if not isinstance(name, str) or has_holes(name) or "::" not in name:
            return callee
        overload = "" if "." in name else ".default"
        return Ref(f"torch.ops.{name.replace('::', '.')}{overload}")

    def note_call(self, callee: Any, node: ast.Call, scope: Scope) -> bool:
        """Returns whether it is a call of an operator."""
        found = self._found(self._as_reference(callee), node.func, scope)
        if found is None or getattr(node.func, "attr", "") == "py_impl":
            return False
        use, is_operator = found
        if is_operator:  # Else it is a method of the operator, such as `overloads()`.
            use = use._replace(
                location=scope.module.span(node), call=visible_call(node), source=ast.unparse(node)
            )
        self._uses[node, use.op] = use
        return True

    def forget_mention(self, kernel: Use, first: int, last: int) -> None:
        """The operator in `register_fake(op)` is no call of it."""
        for key, use in list(self._uses.items())[-8:]:
            is_same = use.op == kernel.op and first <= use.location.line <= last
            if is_same and not isinstance(key[0], ast.Call):
                del self._uses[key]

    def all(self) -> tuple[Use, ...]:
        seen = {(use.namespace, use.name) for use in self._uses.values()}
        unseen = [use for use in self._aliases.values() if (use.namespace, use.name) not in seen]
        return tuple(sorted([*self._uses.values(), *unseen], key=lambda use: use.location))
