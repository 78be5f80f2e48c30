"""Attributes of modules, classes, instances and functions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bccheck.readers.python.torch_api import CUSTOM_OP_METHODS, LIBRARY, LIBRARY_METHODS
from bccheck.readers.python.values import (
    Arguments,
    Class,
    CustomOp,
    Function,
    Instance,
    Lazy,
    Library,
    Partial,
    Ref,
    Super,
    derived,
    is_constant,
)

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_MISSING = object()


class Objects:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def attribute(self, owner: Any, name: str) -> Any:
        if name in CUSTOM_OP_METHODS:
            operator = self._evaluator.uses.as_operator(owner)
            if operator or isinstance(owner, CustomOp):  # Its name may not be known.
                return _method(Ref(f"torch.library.{name}"), operator or owner)
        if isinstance(owner, Ref):
            return owner.child(name)
        if isinstance(owner, Lazy):
            return Lazy(lambda: self.attribute(self._evaluator.force(owner), name))
        if isinstance(owner, (Instance, Class, Function)) and name in owner.attributes:
            return self._bound(owner.attributes[name], owner, is_own=True)
        if isinstance(owner, (Instance, Class, Super)):
            return self._inherited(owner, name)
        if isinstance(owner, Function) and name == "__name__":
            return self.attribute(owner.wrapped, name) if owner.wrapped else owner.node.name
        if isinstance(owner, Library) and name == "ns":
            return owner.namespace
        if isinstance(owner, Library) and name in LIBRARY_METHODS:
            return _method(Ref(f"{LIBRARY}.{name}"), owner)
        if name == "value" and is_constant(owner):  # A member of an enum stands for its value.
            return owner
        return derived(None, owner, name)

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        # Only a string, which may be a part of a schema, is worth following the owner for.
        is_needed = isinstance(value, str) and not self._evaluator.is_muted
        if isinstance(owner, Ref) and is_needed:
            self._evaluator.modules.rebind(owner, name, value)
        if isinstance(owner, Lazy) and (is_needed or owner.compute is None):
            owner = self._evaluator.force(owner)
        if not isinstance(owner, (Instance, Class, Function)):
            return
        if name in owner.attributes and (taken := self._evaluator.branches.taken):
            value = self._evaluator.branches.merged([value, owner.attributes[name]], [taken, []])
        owner.attributes[name] = value

    def fill_fields(self, instance: Instance, arguments: Arguments) -> None:
        """What the constructor of a dataclass or a named tuple does."""
        names = []
        for each in reversed(list(self.lineage(instance.of_class))):
            annotated = (node.target for node in each.node.body if isinstance(node, ast.AnnAssign))
            names += [target.id for target in annotated if isinstance(target, ast.Name)]
        instance.attributes |= zip(dict.fromkeys(names), arguments.positional, strict=False)
        instance.attributes |= {k: value for k, value in arguments.keywords.items() if k in names}

    def _inherited(self, owner: Instance | Class | Super, name: str) -> Any:
        of_class = owner if isinstance(owner, Class) else owner.of_class
        receiver = owner.receiver if isinstance(owner, Super) else owner
        if isinstance(owner, Class) and name == "__name__":
            return owner.node.name

        def find(follows_imports: bool) -> Any:
            for each in self.lineage(of_class, follows_imports):
                is_passed_over = isinstance(owner, Super) and each is of_class
                if name in each.attributes and not is_passed_over:
                    return self._bound(each.attributes[name], receiver, is_own=False)
            return derived(None, receiver, name) if follows_imports else _MISSING

        found = find(follows_imports=False)
        return Lazy(lambda: find(follows_imports=True)) if found is _MISSING else found

    def lineage(self, of_class: Class, follows_imports: bool = False) -> Iterator[Class]:
        """A class and its bases. An imported base is looked into only if it may register."""
        waiting: list[Any] = [of_class]
        seen: list[Class] = []
        while waiting:
            base = waiting.pop(0)
            if follows_imports or self._evaluator.calls.names_a_helper(base):
                base = self._evaluator.force(base)
            if isinstance(base, Class) and base not in seen:
                seen.append(base)
                waiting[:0] = base.bases
                yield base

    def _bound(self, member: Any, receiver: Any, *, is_own: bool) -> Any:
        if not isinstance(member, Function) or member.is_decorated_with("staticmethod"):
            return member
        if member.is_decorated_with("classmethod"):
            of_class = receiver.of_class if isinstance(receiver, Instance) else receiver
            return _method(member, of_class)
        if is_own or not isinstance(receiver, Instance):
            return member
        if member.is_decorated_with("property"):
            return Lazy(lambda: self._evaluator.frames.enter(member, Arguments((receiver,), {})))
        return _method(member, receiver)


def _method(function: Any, receiver: Any) -> Partial:
    return Partial(function, Arguments((receiver,), {}))
