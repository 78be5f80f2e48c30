"""The signature that `torch.library.infer_schema` derives from a function's annotations."""

from __future__ import annotations

import ast
import contextlib
import re
from typing import TYPE_CHECKING, Any

from bccheck.readers.holes import HOLE, Hole, has_holes
from bccheck.readers.python import first_releases
from bccheck.readers.python.first_releases import Need
from bccheck.readers.python.places import Origin, text_from
from bccheck.readers.python.values import (
    OPAQUE,
    Class,
    Function,
    Generic,
    Ref,
    is_argument,
    signature_source,
    source_of,
)
from bccheck.schema.dialect import DTYPE_NAMES, DTYPES

if TYPE_CHECKING:
    from bccheck.readers.python.evaluator import Evaluator

# By the last part of the name, as PyTorch also does for annotations in quotes.
_BASES = {
    "Tensor": "Tensor",
    "int": "SymInt",
    "float": "float",
    "bool": "bool",
    "str": "str",
    "GroupName": "str",
    "Number": "Scalar",
    "dtype": "ScalarType",
    "device": "Device",
    "Generator": "torch._C.Generator",
}
_NUMBER = {"SymInt", "float", "bool"}
_PARAMETERS = {
    *(f"{base}{suffix}" for base in _NUMBER for suffix in ("", "?", "[]", "[]?")),
    *(f"{base}{suffix}" for base in ("str", "ScalarType", "Device") for suffix in ("", "?")),
    *("Tensor", "Tensor?", "Tensor[]", "Tensor?[]", "Scalar", "Scalar?", "Scalar[]"),
    *("torch._C.Generator", "PyObject"),
}
_RETURNS = {"Tensor", "Tensor[]", "Scalar", "PyObject", *_NUMBER}
_UNKNOWN = "<unknown>"
_OWN_MODULES = ("builtins.", "typing.", "collections.")


class _CannotInfer(Exception):
    def __init__(self, problem: str, *, is_refused: bool) -> None:
        super().__init__(problem)
        self.is_refused = is_refused


def infer_signature(evaluator: Evaluator, function: Any, mutated: Any, tags: Any) -> str:
    """The schema without its name, with a hole for what cannot be inferred."""
    function = _unwrapped(evaluator, function)
    mutated, tags = evaluator.force(mutated), evaluator.force(tags)
    if not isinstance(function, Function):
        problem = "its function is not found"
        return _unknown_signature(Hole(source_of(function), problem, False, is_argument(function)))
    inference = _Inference(function, evaluator)
    try:
        signature = inference.signature(mutated, tags)
    except _CannotInfer as failure:
        if failure.is_refused and first_releases.OPTIONAL_TENSOR_LIST not in inference.needs:
            inference.needs.append(Need(str(failure), ""))
        source = f"{signature_source(function)}, mutating {source_of(mutated)}"
        hole = Hole(source, str(failure), failure.is_refused, is_argument(mutated))
        signature = _unknown_signature(hole)
    evaluator.recorder.note_signature(function, mutated, tags)
    evaluator.recorder.note_needs(inference.needs)
    return text_from(signature, _origin(function))


def lenient_signature(
    evaluator: Evaluator, function: Any, mutated: Any, tags: Any
) -> tuple[str, str] | None:
    """A function's name and signature, with all that PyTorch would not take left unknown."""
    function = _unwrapped(evaluator, function)
    if not isinstance(function, Function):
        return None
    for attempt in ((mutated, tags), ((), ())):
        with contextlib.suppress(_CannotInfer):
            signature = _Inference(function, evaluator, is_lenient=True).signature(*attempt)
            return function.node.name, text_from(signature, _origin(function))
    return None


def _unwrapped(evaluator: Evaluator, function: Any) -> Any:
    """`inspect.signature`, and so PyTorch, sees through `functools.wraps`."""
    function = evaluator.force(function)
    while isinstance(function, Function):
        evaluator.spend()
        inner = evaluator.force(function.wrapped)
        if inner is None:
            # A decorator's result counts only if it is a function with a signature of its own.
            inner = evaluator.force(function.decorated)
            if not isinstance(inner, Function) or (inner.node.args.vararg and not inner.wrapped):
                break
        function = inner
    return function


def _origin(function: Function) -> Origin:
    return Origin(function.scope.module, function.node)


def _unknown_signature(hole: Hole) -> str:
    return f"({hole}) -> {Hole('...')}"


class _Inference:
    def __init__(self, function: Function, evaluator: Evaluator, is_lenient: bool = False) -> None:
        self._is_lenient = is_lenient
        self._function = function
        self._evaluator = evaluator
        self.needs: list[Need] = []
        """The spellings in it that older releases refuse."""

    def _evaluate(self, value: Any) -> Any:
        if not isinstance(value, ast.AST):
            return self._evaluator.force(value)
        with self._evaluator.muted():
            return self._evaluator.known(value, self._function.scope)

    def signature(self, mutated: Any, tags: Any) -> str:
        parameters = self._function.node.args
        replaced = self._function.attributes.keys() & {"__annotations__", "__signature__"}
        if replaced and not self._is_lenient:
            raise _CannotInfer(f"its `{min(replaced)}` is set at run time", is_refused=False)
        if parameters.posonlyargs or parameters.vararg or parameters.kwarg:
            raise _CannotInfer("it has positional-only or `*` parameters", is_refused=True)
        everything = [*parameters.args, *parameters.kwonlyargs]
        names = self._mutated(mutated, [parameter.arg for parameter in everything])
        items, written = [], []
        for index, parameter in enumerate(everything):
            name = parameter.arg
            if index == len(parameters.args):
                items.append("*")
            shown = self._type(parameter.annotation, f"`{name}`", _PARAMETERS)
            if HOLE.match(shown) and names and name in names:
                shown = HOLE.sub(rf"\g<0>(a{index}!)", shown, count=1)
            elif shown.startswith("Tensor") and (names is None or name in names):
                written.append(f"Tensor(a{index}!)")
                shown = shown.replace("Tensor", written[-1])
            elif names and name in names and not self._is_lenient:
                raise _CannotInfer(f"`mutates_args` names `{name}`, no tensor", is_refused=True)
            items.append(f"{shown} {name}{self._default(name)}")
        if written and self._returns_what_it_writes(tags):
            returns = written[0] if len(written) == 1 else f"({', '.join(written)})"
        else:
            returns = self._returns()
        return f"({', '.join(items)}) -> {returns}"

    def _returns_what_it_writes(self, tags: Any) -> bool:
        listed = [self._evaluate(tag) for tag in (tags if isinstance(tags, tuple) else (tags,))]
        telling = [tag for tag in listed if re.search(r"Tag\.(?:inplace|out)\b", source_of(tag))]
        if not all(isinstance(tag, Ref) for tag in telling):
            raise _CannotInfer("its tags are computed", is_refused=False)
        return bool(telling)

    def _mutated(self, mutated: Any, parameters: list[str]) -> list[str] | None:
        """The names of the mutated parameters, or None if every tensor is mutated."""
        if mutated == "unknown":
            self.needs.append(first_releases.UNKNOWN_MUTATION)
            return None
        if isinstance(mutated, str) and not has_holes(mutated):
            raise _CannotInfer("`mutates_args` is a string, not a list of names", is_refused=True)
        is_list = mutated is None or isinstance(mutated, tuple | dict)
        names = [self._evaluate(name) for name in mutated or ()] if is_list else [mutated]
        if not all(isinstance(name, str) and not has_holes(name) for name in names):
            raise _CannotInfer("its `mutates_args` is computed", is_refused=False)
        for name in names:
            if name not in parameters:
                raise _CannotInfer(f"`mutates_args` names `{name}`, no parameter", is_refused=True)
        return names

    def _resolved(self, annotation: Any) -> Any:
        value = self._evaluate(annotation)
        if isinstance(value, str):
            try:
                unquoted = ast.parse(value.strip(), mode="eval").body
            except (SyntaxError, ValueError):
                return OPAQUE
            self.needs += first_releases.of_postponed(unquoted)
            return self._evaluate(unquoted)
        is_postponed = {"__future__", "annotations"} <= self._function.scope.module.outline.imported
        if is_postponed and isinstance(annotation, ast.expr):
            self.needs += first_releases.of_postponed(annotation)
        return value

    def _type(self, annotation: Any, what: str, allowed: set[str]) -> str:
        if annotation is None and not self._is_lenient:
            raise _CannotInfer(f"{what} has no annotation", is_refused=True)
        value = self._resolved(annotation)
        shown = self._spelled(value)
        if shown == "PyObject" and allowed is _RETURNS:
            self.needs.append(first_releases.OPAQUE_RETURN)
        if shown in allowed:
            return shown
        if shown in ("Tensor[]?", "Tensor?[]?") and allowed is _PARAMETERS:
            self.needs.append(first_releases.OPTIONAL_TENSOR_LIST)
        if _UNKNOWN not in shown and not self._is_lenient:
            raise _CannotInfer(f"the type of {what} is not one that PyTorch takes", is_refused=True)
        # What stands around the unknown type is kept, as in `Optional[Tag]`.
        around = re.fullmatch(rf"{_UNKNOWN}([?\[\]]*)", shown)
        if around and around[1]:
            value = self._innermost(value)
        is_named = isinstance(annotation, ast.Name | ast.Attribute) and not (around and around[1])
        source = source_of(value)
        if is_named and not isinstance(value, Ref | Class):
            source = f"{ast.unparse(annotation)} = {source}"
        hole = Hole(source, f"the type of {what} is not known", False, is_argument(value), True)
        return f"{hole}{around[1] if around else ''}"

    def _innermost(self, value: Any) -> Any:
        while isinstance(value, Generic):
            members = [self._resolved(member) for member in value.arguments]
            known = [member for member in members if member is not None]
            if len(known) != 1:
                break
            value = known[0]
        return value

    def _spelled(self, value: Any) -> str:
        if value is None:
            return "None"
        self.needs += first_releases.of_type(value.base if isinstance(value, Generic) else value)
        if value == Ref("numbers.Number"):
            return "numbers.Number"  # It is not PyTorch's `Number`.
        if isinstance(value, Ref):
            is_standard = value.dotted.startswith(_OWN_MODULES)
            return _BASES.get(value.last) or (value.last if is_standard else _UNKNOWN)
        if isinstance(value, Class):
            return "PyObject" if value.is_opaque_type else _UNKNOWN
        if not isinstance(value, Generic) or not isinstance(value.base, Ref):
            return _UNKNOWN
        base = value.base.last
        members = [self._spelled(self._resolved(member)) for member in value.arguments]
        if _holds_forward_reference(value):
            return "ForwardRef"
        if base in ("list", "List", "Sequence") and len(members) == 1:
            return f"{members[0]}[]"
        if base in ("Optional", "Union"):
            return _union([*members, "None"] if base == "Optional" else members)
        return f"{base}[{', '.join(members)}]"

    def _returns(self) -> str:
        annotation = self._function.node.returns
        value = self._resolved(annotation) if annotation else OPAQUE
        if value is None:
            return "()"
        if isinstance(value, Generic) and self._spelled(value.base) == "Sequence":
            return self._type(annotation, "the return", set())
        if not isinstance(value, Generic) or self._spelled(value.base) not in ("tuple", "Tuple"):
            return self._type(annotation, "the return", _RETURNS)
        if _holds_forward_reference(value) and not self._is_lenient:
            raise _CannotInfer("a return is in quotes inside `typing.Tuple`", is_refused=True)
        members = ", ".join(self._type(m, "a return", _RETURNS) for m in value.arguments)
        return f"(({members}))" if len(value.arguments) == 1 else f"({members})"

    def _default(self, name: str) -> str:
        if name not in self._function.defaults:
            return ""
        value = self._evaluate(self._function.defaults[name])
        self.needs += first_releases.of_default(value)
        if value is None or isinstance(value, int | float):
            return f"={value}"
        if isinstance(value, str) and not has_holes(value):
            return f'="{value}"'
        if isinstance(value, Ref) and (dtype := value.dotted.removeprefix("torch.")) in DTYPES:
            return f"={DTYPE_NAMES[DTYPES[dtype]]}"
        if isinstance(value, tuple | dict) and not self._is_lenient:
            problem = f"the default of `{name}` is a collection, which PyTorch does not take"
            raise _CannotInfer(problem, is_refused=True)
        return f"={Hole(source_of(value), is_argument=is_argument(value))}"


def _union(members: list[str]) -> str:
    flat = {part for member in members for part in member.removesuffix("?").split("|")}
    if any(member.endswith("?") for member in members):
        flat.add("None")
    required = flat - {"None"}
    is_number = required == _NUMBER or ("Scalar" in required and required <= {"Scalar", *_NUMBER})
    core = "Scalar" if is_number else "|".join(sorted(required))
    return f"{core}?" if "None" in flat else core


def _holds_forward_reference(value: Generic) -> bool:
    """PyTorch resolves a name in quotes inside `list[...]`, but `typing` wraps it in an object."""
    is_typing = isinstance(value.base, Ref) and value.base.dotted.startswith("typing.")
    return is_typing and any(isinstance(member, str) for member in value.arguments)
