"""The facts of a Python file: what it declares, registers and calls, and what it offers others."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import starmap
from typing import Any

from bccheck.common import limits
from bccheck.common.matching import spans_any
from bccheck.model.conditions import all_of
from bccheck.model.facts import (
    CALLED_FROM_OUTSIDE,
    Declaration,
    Export,
    Exports,
    Helper,
    Reading,
    Unknown,
)
from bccheck.model.location import Location
from bccheck.readers.markers import has_quoted_schema
from bccheck.readers.names import converters_in, lines_matching, names_in_python, strings_on
from bccheck.readers.options import VLLM_WRAPPER, SourceOptions
from bccheck.readers.project import Project, SourceFile, Unparsable
from bccheck.readers.python import torch_api
from bccheck.readers.python.autograd_functions import backwards_around
from bccheck.readers.python.evaluator import Evaluator, TooMuchWork
from bccheck.readers.python.feeding import Tracer
from bccheck.readers.python.modules import parsed
from bccheck.readers.python.syntax import (
    FunctionNode,
    last_line,
    parameter_names,
    positional_parameters,
)
from bccheck.readers.python.values import (
    OPAQUE,
    Arm,
    Class,
    Decorator,
    Function,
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


def read_python(file: SourceFile, options: SourceOptions, project: Project) -> Reading:
    """Raises Unparsable."""
    if torch_api.is_implemented_in(file.path):
        return Reading()
    try:
        # As an alias, `torch` makes the reader look for the operators behind its functions.
        own = Exports(aliases=frozenset({"torch"} if options.reads_names else ()))
        wrappers = (VLLM_WRAPPER, *options.wrappers)
        while True:
            with closing(Evaluator(file.path, wrappers, project)) as evaluator:
                reader = _Reader(evaluator)
                reading = reader.read(file, own)
                found = reader.own_exports
                # A call may have been passed over before its function was found to be a helper.
                if not reader.has_overlooked(own):
                    return _with_names(reading, file, options) if options.reads_names else reading
            own = Exports(own.helpers | found.helpers, own.aliases | found.aliases)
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
        imports = [n for n in ast.walk(tree) if isinstance(n, (ast.Import, ast.ImportFrom))]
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
    is_imported = isinstance(callee, Ref) and callee.importer
    is_foreign = is_imported and not torch_api.registers(callee.dotted)
    if not is_foreign and not isinstance(callee, Opaque):
        return None
    reason = f"`{ast.unparse(named)}` cannot be followed"
    return Unknown(Location(evaluator.path, node.lineno), reason, source=ast.unparse(node))


class _Reader:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._helper_names: set[str] = set()
        self._helper_functions: set[FunctionNode] = set()
        self._alias_functions: set[tuple[str, tuple[str, ...]]] = set()
        """The functions that return an operator or a namespace, each with what it returns."""
        self._results: list[tuple[Function, Any]] = []
        self.own_exports = Exports()
        self._instances: dict[Class, Instance] = {}

    def has_overlooked(self, known: Exports) -> bool:
        """Whether the reading could have gone otherwise, had it known of all its own exports."""
        helpers = self.own_exports.helpers - known.helpers
        aliases = self.own_exports.aliases - known.aliases
        mentions = self._module.outline.lines_naming(helpers)
        passed_over = self._evaluator.calls.passed_over
        if any(spans_any(mentions, node.lineno, last_line(node)) for node in passed_over):
            return True
        return len(self._module.outline.lines_naming(aliases)) > len(aliases)

    def read(self, file: SourceFile, own: Exports) -> Reading:
        evaluator = self._evaluator
        tree, scope = evaluator.modules.start(file, own)
        self._module = scope.module
        evaluator.modules.run(tree, scope)
        at_import = evaluator.recorder.take()

        # Code that is not seen may call any function, so each is also read without a caller.
        evaluator.frames.is_reading_alone = True
        helpers = []
        tracer = Tracer(evaluator, scope, at_import.declarations)
        unknowns = list(at_import.unknowns)
        done: set[tuple[int, int]] = set()
        for function in evaluator.statements.functions:  # The list grows with inner functions.
            place = function.node.lineno, function.node.col_offset
            is_wrapper = function.node.name in evaluator.calls.wrappers
            if (place in done or is_wrapper) and not self._is_a_new_closure(function):
                continue
            done.add(place)
            if (found := self._read_alone(function)) != Reading():
                if parameter_names(function.node) or function.scope.function:
                    # A caller may make it known, and then nothing feeds it unseen.
                    found = found._replace(feeders=tracer.feeders(found.unknowns).statements)
                else:
                    unknowns += found.unknowns
                helpers.append(Helper(function.location, found))
        self._note_those_that_return_helpers()
        fed = tracer.feeders(unknowns, evaluator.project.exports_named_in(file.path).feeding)
        calls = evaluator.uses.all()
        return at_import._replace(
            calls=(*calls, *backwards_around(calls, tree, scope.module)),
            quoted_schemas=tuple(_quoted_schemas(tree, file, at_import)),
            devices=frozenset(evaluator.recorder.devices),
            helpers=tuple(helpers),
            followed=frozenset(evaluator.recorder.followed),
            unreadable_imports=tuple(evaluator.recorder.unreadable_imports),
            feeders=fed.statements,
            exports=self._exports(scope) | fed.exports | tracer.tables(),
        )

    def _is_a_new_closure(self, function: Function) -> bool:
        """An inner function is defined anew, with other values around it, by each outer call."""
        outer = function.scope.function
        if outer is None or outer.node.name in self._evaluator.calls.wrappers:
            return False
        return function.scope.module.outline.registers(function.node)

    def _read_alone(self, function: Function) -> Reading:
        evaluator = self._evaluator
        outline = function.scope.module.outline
        may_register = outline.may_register(function.node)
        # An inner function may use an operator that a local name of the outer one holds.
        outer = function.scope.function or function
        if not may_register and not outline.may_use(outer.node):
            return Reading()
        parameters = self._unknown_parameters(function)
        has_parameters = bool(parameters)
        was_followed = function.location in evaluator.recorder.followed
        result = evaluator.frames.run(function, parameters, is_skimmed=not may_register)
        if not was_followed:  # A function that calls itself has not found a caller.
            evaluator.recorder.followed.discard(function.location)
        is_at_top = name_in_module(function) == function.node.name
        if is_at_top and not function.of_class:
            targets = evaluator.uses.targets_of(result)
            self._alias_functions.update((function.node.name, target) for target in targets)
        # Only its callers can supply its arguments, and say in which builds it runs.
        needs_arguments = evaluator.recorder.needs_a_caller and (has_parameters or not is_at_top)
        has_declaration = is_at_top and evaluator.recorder.has_own_declaration
        if needs_arguments or has_declaration:
            self._note_helper(function)
        elif result is not OPAQUE:
            self._results.append((function, result))
        found = evaluator.recorder.take()
        if has_declaration:
            found = found._replace(declarations=tuple(map(_if_called, found.declarations)))
        return found

    def _unknown_parameters(self, function: Function) -> dict[str, Any]:
        uses, names = self._evaluator.uses, parameter_names(function.node)
        values: dict[str, Any] = {name: Opaque(ast.Name(name), is_argument=True) for name in names}
        # A caller may pass another operator than the default, and other arguments with it.
        if_left_out = [[Arm(function.scope, ast.Name(" ".join(names)), True)]]
        for name, value in function.defaults.items():
            if operator := uses.as_operator(value):
                values[name] = uses.one_of([operator], if_left_out)
        is_unbound = any(map(function.is_decorated_with, ("staticmethod", "classmethod")))
        if function.of_class and positional_parameters(function.node) and not is_unbound:
            shared = Instance(function.of_class, is_argument=True)
            values[names[0]] = self._instances.setdefault(function.of_class, shared)
        return values

    def _note_helper(self, function: Function) -> None:
        self._helper_names.add(name_in_module(function))
        self._helper_functions.add(function.node)

    def _note_those_that_return_helpers(self) -> None:
        """What a function returns may be found to be a helper only after that function is read."""
        while found := [pair for pair in self._results if self._is_helper(pair[1])]:
            for function, _ in found:
                self._note_helper(function)
            self._results = [e for e in self._results if e[0].node not in self._helper_functions]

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
        if isinstance(value, (Function, Class)):
            name, module = name_in_module(value), value.scope.module
            is_own = module is self._module and name in self._helper_names
            return is_own or name in module.outline.exports.helpers
        if isinstance(value, Lazy):
            return declares(value.value)
        return declares(value) or (isinstance(value, Decorator) and value.registers)

    def _exports(self, scope: Scope) -> frozenset[Export]:
        helpers, aliases = set(self._helper_names), set(self._alias_functions)
        functions = {name for name, _ in aliases}
        for name, value in list(scope.names.items()):
            is_renamed = not isinstance(value, Ref) or value.last != name
            if is_renamed and self._is_helper(value):
                helpers.add(name)
            is_own = is_renamed or value.dotted.startswith("torch.ops.")
            targets = self._evaluator.uses.targets_of(value) if is_own else []
            if name not in ("_", "aten"):  # Every reader knows `aten`.
                aliases.update((name, target) for target in targets)
            if targets and isinstance(value, Function) and value.decorated is None:
                functions.add(name)  # It forwards its arguments.
        helpers -= {"_", "<lambda>"}
        self.own_exports = Exports(frozenset(helpers), frozenset(functions))
        return frozenset([*map(Export, helpers), *starmap(Export, aliases)])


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


def _with_names(reading: Reading, file: SourceFile, options: SourceOptions) -> Reading:
    names = list(names_in_python(parsed(file.text), file))
    if converters := [each for each in options.converters if each.function in file.text]:
        names += converters_in(parsed(file.text), file.path, converters)
    return reading.with_names(names)


def _quoted_schemas(tree: ast.Module, file: SourceFile, found: Reading) -> Iterator[Unknown]:
    if has_quoted_schema(file.text):
        lines = set(lines_matching(re.compile(r"->(?!.*:$)"), file))
        for each in found.declarations:
            if each.path == file.path:
                lines.difference_update(each.line + piece.line for piece in each.pieces)
        for text, location in strings_on(sorted(lines), tree, file):
            yield from quoted_schema(text, location)
