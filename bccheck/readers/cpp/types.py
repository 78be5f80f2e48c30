"""The schema type that PyTorch infers for a C++ type, with a hole where that cannot be told."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from bccheck.common import limits
from bccheck.model.facts import UNLINKED_CLASS
from bccheck.readers.cpp.brackets import find, past, qualified_name, texts
from bccheck.readers.cpp.conditionals import excludes
from bccheck.readers.cpp.lexer import Token, source_of
from bccheck.readers.cpp.names import Names
from bccheck.readers.cpp.prototypes import Kind, Scope
from bccheck.readers.holes import Hole

_PYTORCH = frozenset({"at", "c10", "torch", "std", "stable", "headeronly", "jit", "nn"})
_PLAIN = {
    **dict.fromkeys(("Tensor", "Variable"), "Tensor"),
    **dict.fromkeys(("int64_t", "int8_t", "DeviceIndex", "long"), "int"),
    **dict.fromkeys(("string", "string_view"), "str"),
    **dict.fromkeys(("ScalarType", "Dtype"), "ScalarType"),
    **dict.fromkeys(("TensorList", "ITensorListRef", "variable_list", "tensor_list"), "Tensor[]"),
    **dict.fromkeys(("IntArrayRef", "IntHeaderOnlyArrayRef"), "int[]"),
    **{name: name for name in ("Scalar", "SymInt", "SymFloat", "SymBool", "Device", "Layout")},
    **{name: name for name in ("MemoryFormat", "Storage", "Stream", "QScheme", "bool")},
    "double": "float",
    "void": "NoneType",
    "IValue": "Any",
    "Generator": "Generator?",
    "SymIntArrayRef": "SymInt[]",
    "OptionalIntArrayRef": "int[]?",
    "OptionalSymIntArrayRef": "SymInt[]?",
    "IOptTensorListRef": "Tensor?[]",
}
_LISTS = ("vector", "ArrayRef", "List", "IListRef", "array", "HeaderOnlyArrayRef")
_SYMBOLIC = ("SymInt", "SymIntArrayRef", "OptionalSymIntArrayRef")
_SYMBOLIC_HOLDERS = ("optional", "ArrayRef", "OptionalArrayRef")
_SAYS_NOTHING = {
    *("const", "volatile", "&", "&&", "typename", "struct", "class", "signed"),
    *("static", "inline", "extern", "virtual", "constexpr", "explicit"),
}
_DEEPEST = 32


class Place(NamedTuple):
    """Where a type is written, with the types that a template's parameters stand for there."""

    scope: Scope
    bound: Mapping[str, str] = {}


class _Target(NamedTuple):
    name: str
    arguments: list[list[Token]]
    place: Place
    is_reference: bool


class Types:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._steps = 0
        self._depth = 0
        self._classes: dict[str, list[str]] = {}

    def of_parameter(self, tokens: list[Token], place: Place) -> tuple[str, str]:
        """The type of `const Tensor& x = {}`, and the name if it has one."""
        declared = [each for each in tokens[: find(tokens, "=")] if each.text not in _SAYS_NOTHING]
        while len(declared) > 2 and declared[0].text.isupper() and declared[1].kind == "name":
            declared = declared[1:]  # A macro such as `C10_UNUSED`.
        if texts(declared[:2]) == ["[", "["]:
            declared = declared[past(declared, 0) :]
        has_name = len(declared) > 1 and declared[-1].kind == "name" and declared[-2].text != "::"
        if has_name and declared[-1].text not in ("long", "int"):
            return self.of(declared[:-1], place), declared[-1].text
        return self.of(declared, place), ""

    def is_symbolic(self, tokens: list[Token], place: Place) -> bool:
        """Whether a parameter is one of the four types by which PyTorch tells a symbolic kernel."""
        target = self._behind_aliases(tokens[: find(tokens, "=")], place)
        if target.is_reference:
            return False
        if target.name in _SYMBOLIC_HOLDERS and target.arguments:
            return self.of(target.arguments[0], target.place) == "SymInt"
        return target.name in _SYMBOLIC

    def _behind_aliases(self, tokens: list[Token], place: Place) -> _Target:
        is_reference = False
        for _ in range(_DEEPEST):
            is_reference = is_reference or find(tokens, "&", "&&") is not None
            parts, arguments, _ = qualified_name(_without_specifiers(tokens))
            aliases = self._names.of_kind(Kind.ALIAS, parts, place.scope)
            if not aliases or arguments:
                break
            tokens, place = aliases[-1].type, Place(aliases[-1].scope)
        return _Target(parts[-1] if parts else "", arguments, place, is_reference)

    def of(self, tokens: list[Token], place: Place) -> str:
        bare = _without_specifiers(tokens)
        return self.known(bare, place) or str(Hole(source_of(bare), is_type=True))

    def known(self, tokens: list[Token], place: Place) -> str | None:
        self._steps += 1
        if self._depth >= _DEEPEST or self._steps > limits.EVALUATION_STEPS:
            return None
        self._depth += 1
        known = self._known(tokens, place)
        self._depth -= 1
        return known if known and len(known) <= limits.LINE_LENGTH else None

    def _known(self, tokens: list[Token], place: Place) -> str | None:
        parts, arguments, end = qualified_name(tokens)
        if not parts or end < len(tokens):
            return None
        name = parts[-1]
        if len(parts) == 1 and name in place.bound:
            return place.bound[name]
        is_own = len(parts) == 1 and name in self._names.own.by_name
        builtin = None
        if _PYTORCH.issuperset(parts[:-1]) or parts[0] == "torch":
            builtin = self._of_pytorch(name, arguments, place)
        if builtin and not is_own:
            return builtin
        found = self._names.find(parts, place.scope)
        aliases = [each for each in found if each.kind is Kind.ALIAS]
        if not aliases:
            expanded = self._names.build.expand(tokens) if name.isupper() else tokens
            if texts(expanded) != texts(tokens):
                return self.of(expanded, place)
            return builtin if all(each.kind is Kind.FUNCTION for each in found) else None
        if len(aliases) > 1 and excludes(aliases[0].branch, aliases[-1].branch):
            aliases = [self._names.build.choose(aliases)]
        alias = aliases[-1]
        if alias.template:
            bound = zip(alias.template, (self.of(each, place) for each in arguments), strict=False)
            return self.of(alias.type, Place(alias.scope, dict(bound)))
        if arguments:  # `using std::vector;`
            return builtin
        return self.of(alias.type, Place(alias.scope, place.bound))

    def _of_pytorch(self, name: str, arguments: list[list[Token]], place: Place) -> str | None:
        if name == "tuple":
            return f"({', '.join(self.of(each, place) for each in arguments)})"
        if not arguments:
            return _PLAIN.get(name)
        if name in ("intrusive_ptr", "tagged_capsule"):
            return self.of_class(arguments[0], place)
        first = self.of(arguments[0], place)
        if name in _LISTS:
            return f"{first}[]"
        if name == "optional":
            return first if first.endswith("?") else f"{first}?"
        if name == "OptionalArrayRef":
            return f"{first}[]?"
        if name in ("Dict", "unordered_map") and len(arguments) > 1:
            return f"Dict({first}, {self.of(arguments[1], place)})"
        return "complex" if name == "complex" else None

    def of_class(self, tokens: list[Token], place: Place) -> str:
        """A custom class may be registered in any file, so its name is filled in by linking."""
        written = str(Hole(UNLINKED_CLASS + self.class_name(tokens, place), is_type=True))
        self._classes[written] = qualified_name(_without_specifiers(tokens))[0]
        return written

    def class_of(self, written: str) -> list[str]:
        """The C++ name of a class that `of_class` gave."""
        return self._classes.get(written, [])

    def class_name(self, tokens: list[Token], place: Place) -> str:
        """The name by which a class's registration is found: `Box<int>` for `a::Box<int>`."""
        name, arguments, _, _ = self._behind_aliases(tokens, place)
        words = [name, *(token.text for argument in arguments for token in argument[-1:])]
        return re.sub(r"\W", "_", "_".join(words), flags=re.ASCII)


def _without_specifiers(tokens: list[Token]) -> list[Token]:
    """Takes out `const`, `&`, `static` and macros such as `TORCH_API`, outside all brackets."""
    kept: list[Token] = []
    depth = 0
    for token in tokens:
        if token.text == "<":
            depth += 1
        elif token.text == ">":
            depth -= 1
        if depth or not (token.text in _SAYS_NOTHING or token.kind == "string"):
            kept.append(token)
    while len(kept) > 1 and _is_macro(kept[0]) and qualified_name(kept)[2] == 1:
        kept = kept[1:]
    while len(kept) > 1 and _is_macro(kept[-1]) and kept[-2].text != "::":
        kept = kept[:-1]
    return kept


def _is_macro(token: Token) -> bool:
    return token.kind == "name" and (token.text.isupper() or token.text.startswith("__"))
