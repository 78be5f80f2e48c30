"""The methods of a custom class, spelled as PyTorch prints them.

    torch::class_<Table>("acme", "Table").def("find", &Table::find);

gives `find(__torch__.torch.classes.acme.Table _0, Tensor _1) -> Tensor _0`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bccheck.readers.cpp.brackets import find, inside, items, past, qualified_name, text_at, texts
from bccheck.readers.cpp.lexer import Token, source_of, string_value
from bccheck.readers.cpp.library_calls import LibraryCall
from bccheck.readers.cpp.signatures import Signature, Signatures, Unresolved, numbered, results
from bccheck.readers.cpp.strings import Strings
from bccheck.readers.holes import Hole, has_holes
from bccheck.schema.model import CLASS_PREFIX

_NONE = ("nullopt", "none", "None", "IValue", "optional")
_LISTS = ("List", "vector")


class Method(NamedTuple):
    name: str
    token: Token
    source: list[Token]
    schema: str = ""
    problem: str = ""
    """Why it has no schema."""
    is_static: bool = False


class ComputedName(Unresolved):
    """It does register a class, under a name that cannot be told."""


class CustomClass:
    """Raises Unresolved if it has no name that can be read."""

    def __init__(self, call: LibraryCall, signatures: Signatures, strings: Strings) -> None:
        self._signatures, self._strings = signatures, strings
        self._tokens = tokens = signatures.build.tokens
        self._position = call.position
        self._place = signatures.place_at(call.position)
        _, arguments, opening = qualified_name(tokens, call.position)
        self._variable = self._variable_before()
        if text_at(tokens, opening).isidentifier():  # `torch::class_<C> name(...)`
            self._variable, opening = tokens[opening].text, opening + 1
        if not arguments or text_at(tokens, opening) not in ("(", "{"):
            raise Unresolved("it is no registration")
        self._end = past(tokens, opening)
        if text_at(tokens, self._end) == "{":
            raise Unresolved("it is the type that a function returns")
        names = [strings.text_of(each, call.position) for each in items(inside(tokens, opening))]
        if text_at(tokens, call.position - 1) in (".", "->"):
            handle = call.handle
            names.insert(0, (handle.namespace or handle.helper) if handle else "library")
        if len(names) < 2 or not all(name.isidentifier() for name in names[:2]):
            raise ComputedName("the name of a custom class is computed")
        self.owner = ".".join(names[:2])
        self.cpp_name = signatures.types.class_name(arguments[0], self._place)

    def _variable_before(self) -> str:
        """The `c` of `auto c = torch::class_<C>(...)`, on which methods may be defined later."""
        tokens, index = self._tokens, self._position - 1
        while text_at(tokens, index).isidentifier() or text_at(tokens, index) in ("::", ".", "->"):
            index -= 1
        return text_at(tokens, index - 1) if text_at(tokens, index) == "=" else ""

    def methods(self) -> Iterator[Method]:
        tokens = self._tokens
        starts = [self._end]
        for index in range(self._end, len(tokens) - 2) if self._variable else ():
            if tokens[index].text == self._variable and tokens[index + 1].text == "=":
                break
            if tokens[index].text == self._variable:
                starts.append(index + 1)
        for index in starts:
            while text_at(tokens, index) == "." and text_at(tokens, index + 2) == "(":
                yield from self._defined_by(tokens[index + 1], inside(tokens, index + 2))
                index = past(tokens, index + 2)

    def _defined_by(self, call: Token, source: list[Token]) -> Iterator[Method]:
        first, *rest = items(source) or [[]]
        is_static = call.text == "def_static"

        def method(
            name: str, describe: Callable[[], Signature], details: Sequence[list[Token]] = ()
        ) -> Method:
            try:
                found = describe()
                listed = numbered(found.parameters) if is_static else self._listed(found, details)
            except Unresolved as error:
                return Method(name, call, source, problem=str(error))
            schema = f"{name}({listed}) -> {results([found.returns])}"
            return Method(name, call, source, schema, is_static=is_static)

        def read(function: list[Token]) -> Signature:
            return self._signatures.of(function, self._place)

        parts, types, end = qualified_name(first)
        if call.text == "def" and parts[-1:] == ["init"]:
            yield method("__init__", lambda: self._constructor(types, first[end:]), rest)
        elif call.text == "def_pickle" and rest:
            yield method("__getstate__", lambda: read(first))
            yield method("__setstate__", lambda: _taking(*read(rest[0]).parameters))
        elif call.text.startswith(("def", "_def")) and rest:
            name = self._strings.text_of(first, self._position)
            if has_holes(name):
                yield Method("", call, source, problem="the name of a method is computed")
            elif call.text in ("def", "def_static"):
                yield method(name, lambda: read(rest[0]), rest[1:])
            elif call.text == "def_property":
                yield method(f"{name}_getter", lambda: read(rest[0]))
                if rest[1:] and all(token.kind != "string" for token in rest[1][:5]):
                    yield method(f"{name}_setter", lambda: read(rest[1]))
            elif call.text in ("def_readonly", "def_readwrite"):
                field = self._field(rest[0])
                yield method(f"{name}_getter", lambda: Signature((), field))
                if call.text == "def_readwrite":
                    yield method(f"{name}_setter", lambda: _taking(field))
            else:
                yield Method(name, call, source, problem="its schema is made at run time")

    def _constructor(self, types: list[list[Token]], call: list[Token]) -> Signature:
        """Reads `torch::init<int64_t>()` or `torch::init([](int64_t n) {...})`."""
        if factory := inside(call, 0) if call else []:
            return _taking(*self._signatures.of(factory, self._place).parameters)
        return _taking(*(self._signatures.types.of(each, self._place) for each in types))

    def _field(self, pointer: list[Token]) -> str:
        known = self._signatures.field(qualified_name(pointer, 1)[0], self._place)
        return known or str(Hole(source_of(pointer), is_type=True))

    def _listed(self, signature: Signature, details: Sequence[list[Token]]) -> str:
        """A method's arguments. `details` may be a doc string and a list of `torch::arg`s."""
        types = signature.parameters
        if not signature.is_member and types and self._signatures.types.class_of(types[0]):
            types = types[1:]  # A lambda or a free function takes the object first.
        names = [f"_{index}" for index in range(1, len(types) + 1)]
        if details and text_at(details[-1], 0) == "{":
            names = [self._argument(each) for each in items(inside(details[-1], 0))] or names
        if len(names) != len(types) or any(has_holes(each.partition("=")[0]) for each in names):
            raise Unresolved("its `torch::arg`s are computed, or do not match its function")
        arguments = (f"{kind} {each}" for kind, each in zip(types, names, strict=True))
        return ", ".join([f"{CLASS_PREFIX}{self.owner} _0", *arguments])

    def _argument(self, tokens: list[Token]) -> str:
        """`step=1` for `torch::arg("step") = 1`."""
        opening = find(tokens, "(")
        if opening is None:
            return str(Hole(source_of(tokens)))
        name = self._strings.text_of(inside(tokens, opening), self._position)
        default = tokens[past(tokens, opening) + 1 :]
        return f"{name}={_printed(default)}" if default else name


def _taking(*parameters: str) -> Signature:
    """That of a method which returns nothing."""
    return Signature(parameters, "NoneType", is_member=True)


def _printed(tokens: list[Token]) -> str:
    """A default as PyTorch prints it, which is by its value, whatever the argument's type."""
    written = "".join(texts(tokens))
    if written in ("true", "false"):
        return written.title()
    if number := re.fullmatch(r"(-?\d[\d']*)[lLuU]*|(-?[\d.]+(?:[eE][-+]?\d+)?)", written):
        return number[1].replace("'", "") if number[1] else number[2]
    if all(token.kind == "string" for token in tokens):
        value = string_value(tokens)
        if re.fullmatch(r"""[^"'\\]*""", value) and value.isprintable():
            return f'"{value}"'
    parts, types, end = qualified_name(tokens)
    given = inside(tokens, end) if text_at(tokens, end) in ("(", "{") else []
    if parts and parts[-1] in _NONE and not given:
        return "None"
    if parts and parts[-1] in _LISTS and (not given or "{" in texts(tokens)):
        listed = inside(given, 0) if text_at(given, 0) == "{" else given
        values = [_printed(each) for each in items(listed)]
        if not any(has_holes(value) or '"' in value for value in values):
            return f"[{', '.join(values)}]"
    is_conversion = parts[-1:] in (["static_cast"], ["string"], ["int64_t"], ["IValue"])
    if is_conversion and given and texts(types[0] if types else []) != ["double"]:
        return _printed(given)
    return str(Hole(source_of(tokens)))
