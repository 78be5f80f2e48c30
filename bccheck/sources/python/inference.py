"""The signature that `torch.library.infer_schema` derives from a function's annotations."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING, Any

from bccheck.facts import COMPUTED_DEFAULT
from bccheck.schema.dialect import DTYPE_NAMES, DTYPES
from bccheck.sources.holes import Hole, has_holes
from bccheck.sources.python.opaque import is_argument, signature_source, source_of
from bccheck.sources.python.values import OPAQUE, Function, Generic, Origin, Ref, text_from

if TYPE_CHECKING:
    from bccheck.sources.python.evaluator import Evaluator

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
    "torch._C.Generator",
}
_RETURNS = {"Tensor", "Tensor[]", "Scalar", *_NUMBER}
_TAKES_ANY_DEFAULT = {"Scalar", "ScalarType", "str", *_NUMBER}
_OWN_MODULES = ("builtins.", "typing.", "collections.")


class _CannotInfer(Exception):
    def __init__(self, problem: str, *, is_refused: bool) -> None:
        super().__init__(problem)
        self.is_refused = is_refused


def infer_signature(evaluator: Evaluator, function: Any, mutated: Any, tags: Any) -> str:
    """The schema without its name, with a hole for what cannot be inferred."""
    function, mutated, tags = map(evaluator.force, (function, mutated, tags))
    while isinstance(function, Function) and function.wrapped is not None:
        function = evaluator.force(function.wrapped)
    if not isinstance(function, Function):
        problem = "its function is not found"
        return _unknown_signature(Hole(source_of(function), problem, False, is_argument(function)))
    node = function.node
    try:
        signature = _Inference(function, evaluator).signature(mutated, tags)
    except _CannotInfer as failure:
        source = f"{signature_source(function)}, mutating {source_of(mutated)}"
        hole = Hole(source, str(failure), failure.is_refused, is_argument(mutated))
        signature = _unknown_signature(hole)
    last = node.returns.end_lineno if node.returns else None
    return text_from(signature, Origin(function.scope.module, node.lineno, last or node.lineno))


def _unknown_signature(hole: Hole) -> str:
    return f"({hole}) -> {Hole('...')}"


class _Inference:
    def __init__(self, function: Function, evaluator: Evaluator) -> None:
        self._function = function
        self._evaluator = evaluator

    def _evaluate(self, value: Any) -> Any:
        if not isinstance(value, ast.AST):
            return self._evaluator.force(value)
        with self._evaluator.muted():
            return self._evaluator.known(value, self._function.scope)

    def signature(self, mutated: Any, tags: Any) -> str:
        parameters = self._function.node.args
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
            if shown.startswith("Tensor") and (names is None or name in names):
                written.append(f"Tensor(a{index}!)")
                shown = shown.replace("Tensor", written[-1])
            elif names and name in names:
                raise _CannotInfer(f"`mutates_args` names `{name}`, no tensor", is_refused=True)
            items.append(f"{shown} {name}{self._default(name, shown)}")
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
        """None stands for every tensor."""
        if mutated == "unknown":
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
                return self._evaluate(ast.parse(value.strip(), mode="eval").body)
            except (SyntaxError, ValueError):
                return OPAQUE
        return value

    def _type(self, annotation: Any, what: str, allowed: set[str]) -> str:
        if annotation is None:
            raise _CannotInfer(f"{what} has no annotation", is_refused=True)
        shown = self._spelled(self._resolved(annotation))
        if shown not in allowed:
            is_refused = "<unknown>" not in shown
            state = "is not one that PyTorch takes" if is_refused else "is not known"
            raise _CannotInfer(f"the type of {what} {state}", is_refused=is_refused)
        return shown

    def _spelled(self, value: Any) -> str:
        if value is None:
            return "None"
        if isinstance(value, Ref):
            name = value.dotted.rpartition(".")[2]
            is_standard = value.dotted.startswith(_OWN_MODULES)
            return _BASES.get(name) or (name if is_standard else "<unknown>")
        if not isinstance(value, Generic) or not isinstance(value.base, Ref):
            return "<unknown>"
        base = value.base.dotted.rpartition(".")[2]
        members = [self._spelled(self._resolved(member)) for member in value.arguments]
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
        if not isinstance(value, Generic) or self._spelled(value.base) not in ("tuple", "Tuple"):
            return self._type(annotation, "the return", _RETURNS)
        members = ", ".join(self._type(m, "a return", _RETURNS) for m in value.arguments)
        return f"(({members}))" if len(value.arguments) == 1 else f"({members})"

    def _default(self, name: str, shown: str) -> str:
        if name not in self._function.defaults:
            return ""
        value = self._evaluate(self._function.defaults[name])
        if value is None or isinstance(value, int | float):
            return f"={value}"
        if isinstance(value, str) and not has_holes(value):
            return f'="{value}"'
        if isinstance(value, Ref) and (dtype := value.dotted.removeprefix("torch.")) in DTYPES:
            return f"={DTYPE_NAMES[DTYPES[dtype]]}"
        is_refused = isinstance(value, tuple | dict)
        if not is_refused and (shown in _TAKES_ANY_DEFAULT or shown.endswith("?")):
            return f'="{COMPUTED_DEFAULT}"'
        state = "is a collection, which PyTorch does not take" if is_refused else "is computed"
        raise _CannotInfer(f"the default of `{name}` {state}", is_refused=is_refused)


def _union(members: list[str]) -> str:
    flat = {part for member in members for part in member.removesuffix("?").split("|")}
    if any(member.endswith("?") for member in members):
        flat.add("None")
    required = flat - {"None"}
    is_number = required == _NUMBER or ("Scalar" in required and required <= {"Scalar", *_NUMBER})
    core = "Scalar" if is_number else "|".join(sorted(required))
    return f"{core}?" if "None" in flat else core
