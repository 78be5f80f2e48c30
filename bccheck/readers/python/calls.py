"""Follows the calls that may register something at once, and others when their result is needed."""

from __future__ import annotations

import ast
import dataclasses
from typing import TYPE_CHECKING, Any

from bccheck.readers.holes import HOLE, has_holes, holes_in
from bccheck.readers.markers import DECLARING_FUNCTIONS, KERNEL_WORDS
from bccheck.readers.options import Wrapper
from bccheck.readers.python import constants, first_releases, torch_api, wrappers
from bccheck.readers.python.registries import registering_decorator, registry_of
from bccheck.readers.python.syntax import positional_parameters
from bccheck.readers.python.tables import CHANGING_METHODS
from bccheck.readers.python.values import (
    OPAQUE,
    Arguments,
    Class,
    CustomOp,
    Decorator,
    Function,
    Instance,
    Lazy,
    Library,
    Opaque,
    Partial,
    Ref,
    Scope,
    Super,
    declares,
    derived,
    is_argument,
    is_pending,
    name_in_module,
)

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

_RETURN_THEIR_ARGUMENT = (
    "builtins.staticmethod",
    "torch._dynamo.disallow_in_graph",
    "torch._dynamo.allow_in_graph",
    "torch.compiler.allow_in_graph",
)
_REGISTERING_METHODS = frozenset({"define", *KERNEL_WORDS})


class Calls:
    def __init__(self, evaluator: Evaluator, configured: tuple[Wrapper, ...]) -> None:
        self._evaluator = evaluator
        self.wrappers = {wrapper.function: wrapper for wrapper in configured}
        self.passed_over: set[ast.stmt] = set()
        """The file's own definitions that were not followed, not being known as helpers."""

    def reference(self, node: ast.Call, scope: Scope) -> Any:
        expressions = self._evaluator.expressions
        if getattr(node.func, "id", "") == "getattr" and len(node.args) > 1:
            return self._getattr(node, scope)
        watched = self._evaluator.frames.watched
        if scope.is_skimmed and node not in watched and not _may_hold_a_use(node, scope):
            return Opaque(node)
        receiver, method = None, ""
        if isinstance(node.func, ast.Attribute):
            receiver, method = expressions.reference(node.func.value, scope), node.func.attr
            callee = self._evaluator.objects.attribute(receiver, method)
        else:
            callee = expressions.reference(node.func, scope)
        if node in watched:
            watched[node].append(callee)
        dotted = callee.dotted if isinstance(callee, Ref) else ""
        if dotted == "importlib.import_module" and node.args and not scope.is_skimmed:
            return self._imported(node, scope)
        if dotted in _RETURN_THEIR_ARGUMENT and node.args:
            return expressions.reference(node.args[0], scope)
        if dotted == "builtins.hasattr" and node.args:
            expressions.evaluate(node.args[0], scope)
            return Opaque(node)  # To ask for a name is no use of it, but only of its owner.
        arguments = expressions.arguments(node, scope)
        # A project's own function of such a name may register through `torch.library`.
        if registry_of(callee, node) and not self.is_registering(callee):
            return registering_decorator(self._evaluator, callee, arguments, node, scope)
        if isinstance(callee, Decorator) and not callee.registers:
            return callee.apply(arguments.get(0))
        if self._evaluator.uses.note_call(callee, node, scope):
            return Opaque(node)
        for value in arguments.values if dotted != "builtins.dir" else ():
            if isinstance(value, Ref) and value.dotted.startswith("torch.ops."):
                self._evaluator.uses.note_computed(value, node, scope)
        if self._evaluator.uses.gives_an_alias(callee):
            return self._evaluator.force(Lazy(lambda: self._follow(callee, arguments, node, scope)))
        if scope.is_skimmed:
            return Opaque(node)

        if isinstance(node.func, ast.Attribute) and isinstance(receiver, (str, tuple, dict)):
            if method in CHANGING_METHODS and not isinstance(receiver, str):
                self._evaluator.tables.call_method(receiver, node, arguments, scope)
            return self._constant_method(receiver, method, arguments, node)
        if dotted == "builtins.super" and scope.function and scope.function.of_class:
            parameters = positional_parameters(scope.function.node)
            own = scope.names.get(parameters[0].arg) if parameters else OPAQUE
            return Super(own, scope.function.of_class)
        if method in _REGISTERING_METHODS and not self._evaluator.is_muted:
            return self._registering_method(receiver, method, arguments, node, scope)
        if method and isinstance(callee, (Ref, Lazy)) and not self._must_follow(callee, arguments):
            return Lazy(lambda: self._method_once_known(receiver, method, arguments, node, scope))
        return self.call(callee, arguments, node, scope)

    def _imported(self, node: ast.Call, scope: Scope) -> Any:
        """Reads `import_module(".ops", __name__)` and `import_module(f"{__name__}.ops")`."""
        name = self._evaluator.known(node.args[0], scope)
        if not isinstance(name, str):
            return derived(node, name)
        if [hole.source for hole in holes_in(name)] in (["__name__"], ["__package__"]):
            name = HOLE.sub("", name)
        return derived(node, name) if has_holes(name) else Ref(name, scope.module)

    def _getattr(self, node: ast.Call, scope: Scope) -> Any:
        expressions, objects = self._evaluator.expressions, self._evaluator.objects
        owner = expressions.reference(node.args[0], scope)
        name, *_ = (expressions.evaluate(each, scope) for each in node.args[1:])
        if not scope.is_skimmed:
            name = self._evaluator.force(name)
        if isinstance(name, str) and name.isidentifier():
            found = objects.attribute(owner, name)
            if not isinstance(found, Ref) or len(node.args) < 3:
                return found
            self._evaluator.uses.note_mention(owner, node.args[0], scope)
            return dataclasses.replace(found, is_optional=True)
        self._evaluator.uses.note_mention(owner, node, scope)
        self._evaluator.uses.note_computed(owner, node, scope)
        return derived(node, owner, name)

    def _constant_method(
        self, receiver: Any, name: str, arguments: Arguments, node: ast.Call
    ) -> Any:
        if isinstance(receiver, tuple):
            return derived(node, receiver)
        return self._on_constants(
            lambda known: constants.call_method(receiver, name, known), arguments, node, receiver
        )

    def _on_constants(self, function: Any, arguments: Arguments, node: ast.expr, *more: Any) -> Any:
        force = self._evaluator.force

        def forced(value: Any) -> Any:
            value = force(value)
            return tuple(map(force, value)) if isinstance(value, tuple) else value

        def result() -> Any:
            keywords = {key: force(value) for key, value in arguments.keywords.items()}
            known = Arguments(tuple(map(forced, arguments.positional)), keywords)
            value = function(known)
            return derived(node, *more, *known.values) if value is OPAQUE else value

        flat = (each for v in arguments.values for each in (v if isinstance(v, tuple) else (v,)))
        is_imported = (is_pending(each) and getattr(each, "importer", True) for each in flat)
        return Lazy(result) if any(is_imported) else result()

    def _method_once_known(
        self, receiver: Any, name: str, arguments: Arguments, node: ast.Call, scope: Scope
    ) -> Any:
        receiver = self._evaluator.force(receiver)
        if isinstance(receiver, (str, tuple, dict)):
            return self._constant_method(receiver, name, arguments, node)
        method = self._evaluator.objects.attribute(receiver, name)
        return self._follow(method, arguments, node, scope)

    def _registering_method(
        self, receiver: Any, name: str, arguments: Arguments, node: ast.Call, scope: Scope
    ) -> Any:
        receiver = self._evaluator.force(receiver)
        method = self._evaluator.force(self._evaluator.objects.attribute(receiver, name))
        is_api = isinstance(method, Ref) and torch_api.known_function(method.dotted)
        if is_api or isinstance(method, (Partial, Function, Decorator)):
            return self.call(method, arguments, node, scope)
        assert isinstance(node.func, ast.Attribute)
        spelled = ast.unparse(node.func.value)
        with self._evaluator.recorder.at(node, scope, arguments):
            return torch_api.call_unknown_method(
                self._evaluator, receiver, spelled, name, arguments
            )

    def call(self, callee: Any, arguments: Arguments, node: ast.expr, scope: Scope) -> Any:
        if callee == Ref("builtins.map") and scope.module.outline.may_register(node):
            function, items = (self._evaluator.force(arguments.get(index)) for index in (0, 1))
            for item in items if isinstance(items, (tuple, dict)) else [derived(node, items)]:
                self.call(function, Arguments((item,), {}), node, scope)
            return Opaque(node)
        if isinstance(callee, Ref) and callee.dotted in constants.FUNCTIONS:
            dotted = callee.dotted
            return self._on_constants(
                lambda known: constants.call_function(dotted, known), arguments, node
            )
        if not self._must_follow(callee, arguments):
            return Lazy(lambda: self._follow(callee, arguments, node, scope))
        with self._evaluator.recorder.at(node, scope, arguments):
            return self._follow(callee, arguments, node, scope)

    def decorate(self, decorator: Any, definition: Any, node: ast.expr, scope: Scope) -> Any:
        """What a decorated name stands for. An unknown decorator is taken to keep the signature."""
        is_fake = getattr(node, "attr", "") == "register_fake" and not self._evaluator.is_muted
        if is_fake and isinstance(self._evaluator.force(decorator), Opaque):
            decorator = Partial(Ref("torch.library.register_fake"), Arguments((decorator,), {}))
        result = self.call(decorator, Arguments((definition,), {}), node, scope)
        if isinstance(result, Lazy) and self.is_registering(decorator):
            result = self._evaluator.force(result)  # It may be the operator, in a wrapper.
        is_wraps = isinstance(decorator, Decorator) and not decorator.registers
        if is_wraps or isinstance(result, CustomOp):
            return result
        if isinstance(definition, Function):
            return dataclasses.replace(definition, decorated=result)
        return definition

    def announce_subclass(self, made: Class, scope: Scope) -> None:
        """A base class may register each of its subclasses as it is defined."""
        if not made.bases or not scope.module.outline.may_register(made.node):
            return
        for base in list(self._evaluator.objects.lineage(made))[1:]:
            if hook := base.attributes.get("__init_subclass__"):
                evaluate = self._evaluator.expressions.evaluate
                keywords = {k.arg: evaluate(k.value, scope) for k in made.node.keywords if k.arg}
                self.call(hook, Arguments((made,), keywords), made.node.bases[0], scope)
                return

    def _must_follow(self, callee: Any, arguments: Arguments) -> bool:
        if isinstance(callee, Ref) and torch_api.prepares(callee.dotted):
            return True
        if isinstance(callee, Decorator) and not callee.registers:
            return True
        if isinstance(callee, Class) and any(map(self._evaluator.uses.is_alias, arguments.values)):
            return True  # The object may forward its calls to that operator.
        if self._evaluator.is_muted:
            return False
        if self.is_registering(callee):
            return True
        receiver = callee.arguments.get(0) if isinstance(callee, Partial) else None
        if isinstance(receiver, Instance) and not receiver.is_argument:
            # Any method of a builder may change what it goes on to register.
            return self.is_registering(receiver)
        return isinstance(callee, (Function, Class, Ref)) and any(
            map(self.is_registering, arguments.values)
        )

    def is_registering(self, value: Any) -> bool:
        """Whether calling it may register an operator or a kernel."""
        if isinstance(value, Ref):
            return torch_api.registers(value.dotted) or self.names_a_helper(value)
        if isinstance(value, (Function, Class)):
            outline = value.scope.module.outline
            if not outline.may_register(value.node):
                return False
            # One that only leads to a registration is read by itself. Following it from every
            # other would take exponential time, and is needed only if it hands its arguments on.
            frames = self._evaluator.frames
            is_at_import = not frames.is_reading_alone and not frames.running
            is_inner = value.scope.function is not None
            is_helper = name_in_module(value) in outline.exports.helpers
            if outline.registers(value.node) or is_at_import or is_inner or is_helper:
                return True
            if value.scope.module.path == self._evaluator.path:
                self.passed_over.add(value.node)
            return False
        if isinstance(value, Partial):
            return self.is_registering(value.callee)
        if isinstance(value, Instance):
            return self.is_registering(value.of_class)
        if isinstance(value, Opaque):
            return value.may_declare
        return isinstance(value, Decorator) and value.registers

    def names_a_helper(self, value: Any) -> bool:
        if not isinstance(value, Ref):
            return False
        if value.last in self.wrappers or value.last in torch_api.NAMES:
            return True
        return not value.helpers_in_sight.isdisjoint(value.dotted.split("."))

    def _follow(self, named: Any, arguments: Arguments, node: ast.expr, scope: Scope) -> Any:
        evaluator = self._evaluator
        callee = evaluator.force(named)
        if isinstance(callee, Partial):
            given = callee.arguments
            positional = given.positional + arguments.positional
            both = Arguments(positional, given.keywords | arguments.keywords)
            return self._follow(callee.callee, both, node, scope)
        if isinstance(callee, Decorator):
            return callee.apply(arguments.get(0))
        name = callee.node.name if isinstance(callee, (Function, Class)) else ""
        if isinstance(callee, Ref):
            if known := torch_api.known_function(callee.dotted):
                evaluator.recorder.note_needs(first_releases.of_function(callee))
                return known(evaluator, arguments)
            if callee.dotted in constants.FUNCTIONS:
                return self.call(callee, arguments, node, scope)
            name = callee.last
        if name in self.wrappers:
            return wrappers.call_wrapper(evaluator, self.wrappers[name], named, arguments)
        if isinstance(callee, Function):
            return evaluator.frames.enter(callee, arguments, node)
        if isinstance(callee, Instance):
            method = evaluator.objects.attribute(callee, "__call__")
            return self._follow(method, arguments, node, scope)
        if not name and isinstance(named, Ref):
            name = named.last
        # The project may have it from a PyTorch that cannot be told.
        if name in (*KERNEL_WORDS, *DECLARING_FUNCTIONS):
            return torch_api.call_unknown_method(evaluator, OPAQUE, "", name, arguments)

        first = evaluator.force(arguments.get(0, "namespace", "ns"))
        label = first.namespace if isinstance(first, Library) else first
        label = label if isinstance(label, str) and label.isidentifier() else ""
        if isinstance(callee, Class):
            return self._initialised(Instance(callee, label), arguments, node, scope)
        # An import by a helper's name may be that helper, even if its value was lost on the way.
        is_helper = isinstance(named, Ref) and named.last in named.helpers_in_sight
        if isinstance(callee, Opaque) and (callee.may_declare or is_helper):
            evaluator.recorder.note_unfollowed(arguments)
        is_argument = isinstance(callee, Opaque) and callee.is_argument
        # Pending calls are costly, and matter only where one may give a declaring function.
        wanted = Ref | Lazy if scope.module.outline.may_register(node) else Ref
        inputs = [evaluator.force(e) if isinstance(e, wanted) else e for e in arguments.values]
        # As in `functools.cache(custom_op)`, what comes back may do the work of what went in.
        may_declare = not isinstance(callee, Opaque) and any(map(declares, inputs))
        return Opaque(node, (callee, *inputs), is_argument, label, may_declare)

    def _initialised(
        self, instance: Instance, arguments: Arguments, node: ast.expr, scope: Scope
    ) -> Instance:
        force, objects = self._evaluator.force, self._evaluator.objects
        initialiser = force(objects.attribute(instance, "__init__"))
        if not isinstance(initialiser, Partial):
            objects.fill_fields(instance, arguments)
            initialiser = force(objects.attribute(instance, "__post_init__"))
            arguments = Arguments((), {})
        if isinstance(initialiser, Partial):
            self._follow(initialiser, arguments, node, scope)
        return instance


def _may_hold_a_use(node: ast.Call, scope: Scope) -> bool:
    """Whether its lines name an operator, or a local variable that may hold one."""
    if scope.module.outline.may_use(node):
        return True
    written = " ".join(scope.module.lines[node.lineno - 1 : node.end_lineno])
    around = scope
    while around.parent is not None:
        for name, value in around.names.items():
            if type(value) not in (Opaque, str, int) and name in written and not is_argument(value):
                return True
        around = around.parent
    return False
