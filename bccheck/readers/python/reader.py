"""The facts of a Python file: what it declares, registers and calls, and what it offers others."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from bccheck.common import limits
from bccheck.model.conditions import all_of
from bccheck.model.facts import (
    CALLED_FROM_OUTSIDE,
    Declaration,
    Exports,
    Helper,
    Reading,
    Unknown,
    Use,
)
from bccheck.model.location import Location
from bccheck.readers.markers import has_quoted_schema
from bccheck.readers.names import names_in_python
from bccheck.readers.options import Wrapper
from bccheck.readers.project import Project, SourceFile, Unparsable
from bccheck.readers.python import torch_api
from bccheck.readers.python.calls import parameter_names
from bccheck.readers.python.evaluator import Evaluator, TooMuchWork
from bccheck.readers.python.values import (
    Class,
    Decorator,
    Function,
    FunctionNode,
    Instance,
    Lazy,
    Opaque,
    Partial,
    Ref,
    Scope,
    declares,
    name_in_module,
)
from bccheck.readers.schema_text import quoted_schema


def read_python(file: SourceFile, wrappers: tuple[Wrapper, ...], project: Project) -> Reading:
    """Raises Unparsable."""
    if torch_api.is_implemented_in(file.path):
        return Reading()
    try:
        return _Reader(Evaluator(file.path, wrappers, project)).read(file)
    except TooMuchWork:
        steps = f"{limits.EVALUATION_STEPS:,} steps"
        raise Unparsable(f"the file takes over the limit of {steps} to follow") from None
    except RecursionError:
        raise Unparsable("the file nests too deeply") from None


def unfollowed_call(file: SourceFile, source: str, project: Project) -> Unknown | None:
    """The unknown that a call is, if the file has it and its callee is not the project's own."""
    evaluator = Evaluator(file.path, (), project)
    try:
        tree, scope = evaluator.modules.start(file)
        imports = [n for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
        with evaluator.muted():
            evaluator.statements.run([*imports, *tree.body], scope)
            for node in _calls_and_decorators(tree):
                if ast.unparse(node) == source:
                    return _if_unfollowed(node, evaluator, scope)
    except (Unparsable, TooMuchWork, RecursionError):
        pass  # The file's own reading says so.
    return None


def _calls_and_decorators(tree: ast.Module) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        yield from getattr(node, "decorator_list", ())
        if isinstance(node, ast.Call):
            yield node


def _if_unfollowed(node: ast.expr, evaluator: Evaluator, scope: Scope) -> Unknown | None:
    named = node.func if isinstance(node, ast.Call) else node
    callee = evaluator.known(named, scope)
    is_foreign = (
        isinstance(callee, Ref) and callee.importer and not torch_api.registers(callee.dotted)
    )
    if not is_foreign and not isinstance(callee, Opaque):
        return None
    reason = f"`{ast.unparse(named)}` cannot be followed"
    return Unknown(Location(evaluator.path, node.lineno), reason, source=ast.unparse(node))


class _Reader:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._helper_names: set[str] = set()
        self._helper_functions: set[FunctionNode] = set()
        self._alias_names: set[str] = set()
        self._instances: dict[Class, Instance] = {}

    def read(self, file: SourceFile) -> Reading:
        evaluator = self._evaluator
        tree, scope = evaluator.modules.start(file)
        evaluator.statements.run(tree.body, scope)
        at_import = evaluator.recorder.take()

        # Code that is not seen may call any function, so each is also read without a caller.
        evaluator.calls.is_reading_alone = True
        helpers = []
        done: set[tuple[int, int]] = set()
        for function in evaluator.statements.functions:  # The list grows with inner functions.
            place = function.node.lineno, function.node.col_offset
            is_wrapper = function.node.name in evaluator.calls.wrappers
            if (place in done or is_wrapper) and not self._is_a_new_closure(function):
                continue
            done.add(place)
            if (found := self._read_alone(function)) != Reading():
                helpers.append(Helper(function.location, found))
        return at_import._replace(
            calls=evaluator.uses.all(),
            names=_other_names(tree, file, [at_import, *(each.reading for each in helpers)]),
            quoted_schemas=tuple(_quoted_schemas(tree, file)),
            devices=frozenset(evaluator.recorder.devices),
            helpers=tuple(helpers),
            followed=frozenset(evaluator.recorder.followed),
            unreadable_imports=tuple(evaluator.recorder.unreadable_imports),
            exports=self._exports(scope),
            imports=frozenset(name for name in scope.module.outline.imported if "test" in name),
        )

    def _is_a_new_closure(self, function: Function) -> bool:
        """An inner function is defined anew, with other values around it, by each outer call."""
        outer = function.scope.function
        if outer is None or outer.node.name in self._evaluator.calls.wrappers:
            return False
        return function.scope.module.outline.registers(function.node)

    def _read_alone(self, function: Function) -> Reading:
        evaluator = self._evaluator
        may_register = function.scope.module.outline.may_register(function.node)
        if not may_register and not function.scope.module.outline.may_use(function.node):
            return Reading()
        names = parameter_names(function)
        parameters: dict[str, Any] = {
            name: Opaque(ast.Name(name), is_argument=True) for name in names
        }
        parameters |= {
            name: value
            for name, value in function.defaults.items()
            if evaluator.uses.is_alias(value)
        }
        is_unbound = any(map(function.is_decorated_with, ("staticmethod", "classmethod")))
        if function.of_class and function.node.args.args and not is_unbound:
            shared = Instance(function.of_class, is_argument=True)
            parameters[names[0]] = self._instances.setdefault(function.of_class, shared)

        was_followed = function.location in evaluator.recorder.followed
        result = evaluator.calls.run(function, parameters, is_skimmed=not may_register)
        if not was_followed:  # A function that calls itself has not found a caller.
            evaluator.recorder.followed.discard(function.location)
        is_at_top = name_in_module(function) == function.node.name
        if is_at_top and not names and evaluator.uses.is_alias(result):
            self._alias_names.add(function.node.name)
        # Only its callers can supply its arguments, and say in which builds it runs.
        needs_arguments = evaluator.recorder.needs_a_caller and (names or not is_at_top)
        declares = is_at_top and evaluator.recorder.has_own_declaration
        if needs_arguments or declares or self._is_helper(result):
            self._helper_names.add(name_in_module(function))
            self._helper_functions.add(function.node)
        found = evaluator.recorder.take()
        if declares:
            found = found._replace(declarations=tuple(map(_if_called, found.declarations)))
        return found

    def _is_helper(self, value: Any) -> bool:
        """Whether a file that has this value could register with it, with no word of PyTorch's."""
        waiting, seen = [value], set()
        while waiting:
            value = waiting.pop()
            if id(value) in seen:
                continue
            seen.add(id(value))
            if self._registers_by_itself(value):
                return True
            waiting += _held_by(value)
        return False

    def _registers_by_itself(self, value: Any) -> bool:
        if isinstance(value, Ref):
            return torch_api.registers(value.dotted) or self._evaluator.calls.names_a_helper(value)
        if isinstance(value, Function) and value.node in self._helper_functions:
            return True
        if isinstance(value, Function | Class):
            return name_in_module(value) in value.scope.module.outline.exports.helpers
        if isinstance(value, Lazy):
            return declares(value.value)
        return declares(value) or (isinstance(value, Decorator) and value.registers)

    def _exports(self, scope: Scope) -> Exports:
        helpers, aliases = set(self._helper_names), set(self._alias_names)
        for name, value in list(scope.names.items()):
            is_renamed = not isinstance(value, Ref) or value.last != name
            if is_renamed and self._is_helper(value):
                helpers.add(name)
            is_own = is_renamed or value.dotted.startswith("torch.ops.")
            if is_own and self._evaluator.uses.is_alias(value):
                aliases.add(name)
        return Exports(frozenset(helpers - {"_", "<lambda>"}), frozenset(aliases))


def _held_by(value: Any) -> Iterable[Any]:
    """The values that can be reached from this one, by an attribute, an index or a call."""
    if isinstance(value, Partial):
        return [value.callee]
    if isinstance(value, Instance):
        return [value.of_class, *value.attributes.values()]
    if isinstance(value, Class):
        return [*value.bases, *value.attributes.values()]
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, tuple) else ()


def _if_called(declaration: Declaration) -> Declaration:
    """An operator whose function loses its last caller is then lost, unless others call it."""
    site = declaration.site
    return declaration._replace(
        site=site and site._replace(condition=all_of([site.condition, CALLED_FROM_OUTSIDE]))
    )


def _other_names(tree: ast.Module, file: SourceFile, readings: list[Reading]) -> tuple[Use, ...]:
    """The strings that name operators, but for those that the file declares or implements."""
    registered = {kernel.operator for reading in readings for kernel in reading.kernels}
    registered.update(each.name for reading in readings for each in reading.declarations)
    return tuple(use for use in names_in_python(tree, file) if use.operator not in registered)


def _quoted_schemas(tree: ast.Module, file: SourceFile) -> Iterator[Unknown]:
    for node in ast.walk(tree) if has_quoted_schema(file.text) else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from quoted_schema(node.value, Location(file.path, node.lineno))
