"""TorchScript archives, whose code is printed as Python."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping

from bccheck.model.facts import ANY_CLASS, Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import NOTHING, UNSEEN, Value
from bccheck.readers.project import Unparsable
from bccheck.readers.python.modules import parse_module
from bccheck.readers.python.visible_calls import dotted_name, visible_call
from bccheck.schema.model import CLASS_PREFIX, LIST, OPTIONAL, Type

_CASTS = {"int": "Int", "float": "Float", "bool": "Bool", "str": "str"}
_GENERICS = ("List", "Dict", "Tuple", "Optional", "Union", "Future", "Final", "RRef", "Await")
# TorchScript allows a few names that Python reserves, so they get a suffix to be parsed.
_RESERVED = re.compile(r"\b(?:from|lambda|try|yield|async|await)\b(?=[=,)]|: | =)")
_SUFFIX = "__reserved"
_NAMESPACES_OF_NAMES = ("torch", "ops", "__torch__", "CONSTANTS")
_PLAIN_TYPES = ("Tensor", "int", "float", "bool", "str", "Device")
_CONTAINERS = {"List": LIST, "Optional": OPTIONAL}

FILE_VERSIONS = range(1, 11)
"""Those that every bundled release opens."""
# PyTorch has upgraders for `div`, `full` and `gelu` too, but those take what the new schemas take.
_STEPS_REQUIRED_FROM = {"aten::linspace": 8, "aten::logspace": 9}
_UPGRADERS_STEPS = Value("int", 100)


def uses(texts: Mapping[str, str], warnings: list[str]) -> Iterator[Use]:
    """`texts` has the code of one archive, by path."""
    own_methods = {name for text in texts.values() for name in re.findall(r"\bdef (\w+)", text)}
    for path, text in texts.items():
        try:
            module = parse_module(_RESERVED.sub(rf"\g<0>{_SUFFIX}", text))
        except Unparsable as error:
            warnings.append(
                f"only the names of operators are checked: {path}:{error.line}: {error}"
            )
            yield from _names_alone(text, path)
            continue
        variables = _Variables(path, own_methods)
        yield from variables.methods_in(module.body)
        yield from _operators(module, path, variables.argument_types)


def upgraded(use: Use, version: int) -> Use:
    """The call that PyTorch's upgrader makes of it, in a file of that version."""
    call = use.call
    if call is None or version >= _STEPS_REQUIRED_FROM.get(f"{use.namespace}::{use.name}", 0):
        return use
    given = list(call.positional)
    outs = [given.pop()] if use.overload == "out" and given else []
    if given[2:3] in ([], [NOTHING]) and "steps" not in call.keywords:
        given[2:3] = [_UPGRADERS_STEPS]
    return use._replace(call=call._replace(positional=(*given, *outs), types=()))


def _operator(namespace: str, name: str, location: Location) -> Use:
    # TorchScript prints some of its own constructs, which are no operators, in the same way.
    is_tentative = namespace in ("aten", "prim")
    return Use(namespace, name, None, Role.SCRIPTED, location, is_tentative=is_tentative)


def _operators(
    module: ast.Module, path: str, types: Mapping[ast.Call, tuple[Type | None, ...]]
) -> Iterator[Use]:
    # The printer unpacks a call with several results at once, so any other call has one.
    results: dict[ast.AST, int] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):
            results[node.value] = len(node.targets[0].elts)
        elif isinstance(node, ast.Subscript):
            if not any(name in _GENERICS for name in dotted_name(node.value)[-1:]):
                yield _operator("aten", "__getitem__", Location(path, node.lineno))
        elif isinstance(node, ast.Call):
            match dotted_name(node.func):
                case ["ops", namespace, name]:
                    pass
                case ["torch", name]:
                    namespace = "aten"
                case [cast] if cast in _CASTS:
                    namespace, name = "aten", _CASTS[cast]
                case _:
                    continue
            use = _operator(namespace, name, Location(path, node.lineno))
            call = visible_call(node)
            keywords = {key.removesuffix(_SUFFIX): value for key, value in call.keywords.items()}
            call = call._replace(keywords=keywords, types=types.get(node, ()))
            yield use._replace(call=call, results=results.get(node, 1))


def _names_alone(text: str, path: str) -> Iterator[Use]:
    """For code that is not quite Python: the operators and methods are found, but not the calls."""
    for number, line in enumerate(text.split("\n"), 1):
        location = Location(path, number)
        for namespace, name in re.findall(r"(?<![\w.])(?:ops\.(\w+)|torch)\.(\w+)\(", line):
            yield _operator(namespace or "aten", name, location)
        for name in re.findall(r"\)\.(\w+)\(", line):
            yield Use("", name, None, Role.SCRIPTED, location, owner=ANY_CLASS, is_tentative=True)


class _Variables:
    """Follows types, for the arguments of calls and for methods such as `(probe).describe()`."""

    def __init__(self, path: str, own_methods: set[str]) -> None:
        self._path = path
        self._own_methods = own_methods
        self._types: dict[str, str] = {}
        """The type of each variable, and under `self.NAME` of each attribute, where it is known."""
        self.argument_types: dict[ast.Call, tuple[Type | None, ...]] = {}

    def methods_in(self, body: list[ast.stmt]) -> Iterator[Use]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                self._types = {}
                yield from self.methods_in(node.body)
            elif isinstance(node, ast.FunctionDef):
                yield from self._in_function(node)
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                written = self._types[f"self.{node.target.id}"] = _type_named(node.annotation)
                if written.startswith(CLASS_PREFIX):  # Loading the model restores the object.
                    yield self._use(written.removeprefix(CLASS_PREFIX), "__setstate__", node)

    def _in_function(self, function: ast.FunctionDef) -> Iterator[Use]:
        self._types = {name: type for name, type in self._types.items() if "." in name}
        for parameter in function.args.args:
            self._types[parameter.arg] = _type_named(parameter.annotation)
        nodes = list(ast.walk(function))
        assignments = [node for node in nodes if isinstance(node, ast.Assign)]
        for assignment in sorted(assignments, key=lambda node: node.lineno):
            if isinstance(target := assignment.targets[0], ast.Name):
                written = self._type_of(assignment.value)
                # Each arm of an `if` may give it another type, such as None and a tensor.
                is_certain = self._types.get(target.id, written) == written
                is_object = written.startswith(CLASS_PREFIX)
                self._types[target.id] = written if is_certain or is_object else ""
        for node in nodes:
            if isinstance(node, ast.Call):
                written_types = map(self._type_of, node.args)
                self.argument_types[node] = tuple(map(_schema_type, written_types))
                if isinstance(node.func, ast.Attribute):
                    yield from self._called(node, node.func.value, node.func.attr)

    def _type_of(self, node: ast.expr) -> str:
        match node:
            case ast.Call(ast.Attribute(_, "__new__") | ast.Name("unchecked_cast"), [named, *_]):
                return _type_named(named)
            case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
                return type(value).__name__
        return self._types.get(".".join(dotted_name(node)), "")

    def _called(self, node: ast.Call, receiver: ast.expr, method: str) -> Iterator[Use]:
        if any(name in _NAMESPACES_OF_NAMES for name in dotted_name(receiver)[:1]):
            return
        written = self._type_of(receiver)
        if written.startswith(CLASS_PREFIX):
            use = self._use(written.removeprefix(CLASS_PREFIX), method, node)
        elif not written and method not in self._own_methods:
            use = self._use(ANY_CLASS, method, node)._replace(is_tentative=True)
        else:
            return
        call = visible_call(node)
        yield use._replace(call=call._replace(positional=(UNSEEN, *call.positional)))

    def _use(self, owner: str, method: str, node: ast.stmt | ast.expr) -> Use:
        return Use("", method, None, Role.SCRIPTED, Location(self._path, node.lineno), owner=owner)


def _type_named(node: ast.expr | None) -> str:
    if isinstance(node, ast.Subscript):
        return f"{_type_named(node.value)}[{_type_named(node.slice)}]"
    return ".".join(dotted_name(node)) if node else ""


def _schema_type(written: str) -> Type | None:
    container, _, rest = written.partition("[")
    if container in _CONTAINERS:
        member = _schema_type(rest[:-1])
        return member and Type(_CONTAINERS[container], (member,))
    return Type(written) if written in _PLAIN_TYPES else None
