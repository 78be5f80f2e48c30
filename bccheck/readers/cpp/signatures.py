"""The types of what an expression registers, such as `&f`, `TORCH_FN(f)` or a lambda."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.model.signatures import Body
from bccheck.readers.cpp.bodies import body_of
from bccheck.readers.cpp.brackets import find, inside, items, past, qualified_name, text_at, texts
from bccheck.readers.cpp.conditionals import excludes
from bccheck.readers.cpp.lexer import Token, source_of
from bccheck.readers.cpp.names import Names
from bccheck.readers.cpp.prototypes import Kind, Prototype, Scope
from bccheck.readers.cpp.types import Place, Types
from bccheck.readers.holes import Hole

# Calls that take the function as their last argument, and leave its types as they are.
_WRAPPERS = ("TORCH_FN", "TORCH_BOX", "dispatch", "CppFunction", "makeFromUnboxedFunction", "move")
_TENSOR_METHODS = ("clone", "contiguous", "detach", "to", "view", "reshape", "add", "mul", "sum")
_INTEGER_METHODS = ("numel", "dim")
_TAKES_ANYTHING = frozenset({"...", "Stack", "StableIValue"})
_FLOAT = re.compile(r"[\d']+[.eE]")
_COMPUTED = "its function is computed"
_DEEPEST = 16


class Unresolved(Exception):
    """The function cannot be told. The message says why, as a clause."""


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    returns: str
    is_member: bool = False
    """Whether it takes an object besides, as `&Table::find` does."""
    takes_symint: bool = False
    is_open: bool = False
    """Whether it takes any arguments: as a pack, or on the stack as a boxed kernel does."""
    body: Body = Body()
    name: str = ""
    names: tuple[str, ...] = ()
    """Those of its parameters."""
    scope: Scope | None = None


class _Parameter(NamedTuple):
    kind: str
    name: str
    is_symbolic: bool
    is_open: bool


class Signatures:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.build = names.build
        self.types = Types(names)
        self._depth = 0

    def place_at(self, position: int) -> Place:
        return Place(self.names.own.scope_at(position))

    def of_registered(self, tokens: list[Token], position: int) -> Signature:
        """For an expression at `position` of the build, where a local variable hides a function."""
        resolved = []
        is_lambda = "[" in texts(tokens)
        for index, token in enumerate(tokens):
            before, after = text_at(tokens, index - 1), text_at(tokens, index + 1)
            is_value = before != "::" and after in ("", ")") and not is_lambda
            resolved += (self._local(token.text, position) if is_value else None) or [token]
        return self.of(resolved, self.place_at(position))

    @cached_property
    def _variables(self) -> dict[str, list[int]]:
        """Where the value starts in each `auto name = value;`."""
        tokens = self.build.tokens
        starts = [
            index + 3
            for index, token in enumerate(tokens)
            if token.text == "auto" and text_at(tokens, index + 2) == "="
        ]
        return group(starts, lambda start: tokens[start - 2].text)

    def _local(self, name: str, position: int) -> list[Token] | None:
        tokens = self.build.tokens
        for start in reversed(self._variables.get(name, ())):
            end = find(tokens, ";", start=start)
            if end is None or end > position:
                continue
            depths = accumulate({"{": 1, "}": -1}.get(t.text, 0) for t in tokens[end:position])
            if min(depths, default=0) >= 0:  # Its braces are still open.
                return tokens[start:end]
        return None

    def of(self, tokens: list[Token], place: Place) -> Signature:
        """Raises Unresolved."""
        self._depth += 1
        try:
            if self._depth > _DEEPEST or not tokens:
                raise Unresolved(_COMPUTED)
            return self._of(tokens, place)
        finally:
            self._depth -= 1

    def _of(self, tokens: list[Token], place: Place) -> Signature:
        first = tokens[0].text
        if first in ("&", "+"):
            return self.of(tokens[1:], place)
        if first == "[":
            return self._of_lambda(tokens, place)
        if first == "(" and past(tokens, 0) < len(tokens):  # A cast.
            return self.of_type(inside(tokens, 0), place)
        if first == "(":
            return self.of(tokens[1:-1], place)
        parts, arguments, end = qualified_name(tokens)
        if parts and end == len(tokens):
            return self.of_name(parts, arguments, place)
        if parts and text_at(tokens, end) == "(" and past(tokens, end) == len(tokens):
            given = items(inside(tokens, end))
            if parts[-1] in ("static_cast", "function") and arguments:
                return self.of_type(arguments[0], place)
            if parts[-1] in _WRAPPERS and given:
                return self.of(given[-1], place)
        raise Unresolved(_COMPUTED)

    def of_type(self, tokens: list[Token], place: Place) -> Signature:
        """Reads a signature from a function's type, as in `Tensor (*)(const Tensor&)`."""
        if text_at(tokens, 0) == "decltype" and len(tokens) > 1:
            return self.of(inside(tokens, 1), place)
        opening = find(tokens, "(")
        if opening is None:
            for alias in self.names.of_kind(Kind.ALIAS, qualified_name(tokens)[0], place.scope):
                if find(alias.type, "(") is not None:
                    return self.of_type(alias.type, Place(alias.scope))
            raise Unresolved(f"the type `{source_of(tokens)}` is not found")
        pointer = texts(inside(tokens, opening))
        last = past(tokens, opening) if text_at(tokens, past(tokens, opening)) == "(" else opening
        parameters = self._parameters(items(inside(tokens, last)), place)
        is_member = last != opening and "::" in pointer
        return _signature(parameters, self.types.of(tokens[:opening], place), [], is_member)

    def of_name(self, parts: list[str], arguments: list[list[Token]], place: Place) -> Signature:
        found = self.names.find(parts, place.scope)
        if len(found) > 1 and all(excludes(a.branch, b.branch) for a, b in pairwise(found)):
            found = [self.build.choose(found)]
        functions = [each for each in found if each.kind is not Kind.CLASS]
        if found and not functions:  # A functor.
            return self.of_name([*parts, "operator"], arguments, place)
        signatures = {self._of_prototype(each, arguments, place) for each in functions}
        name = "::".join(parts)
        if not signatures:
            raise Unresolved(f"the prototype of `{name}` is not found")
        if len({(each.parameters, each.returns) for each in signatures}) > 1:
            raise Unresolved(f"`{name}` has several prototypes")
        bodies = {signature.body for signature in signatures} - {Body()}
        body = bodies.pop() if len(bodies) == 1 else Body()
        names = max(signature.names for signature in signatures)
        # Only the prototype inside the class says whether a method is static.
        plainest = min(signatures, key=lambda each: (each.is_member, each.takes_symint))
        scope = found[0].scope if found[0].kind is Kind.FUNCTION else None
        return plainest._replace(body=body, name=name, names=names, scope=scope)

    def _of_prototype(self, found: Prototype, arguments: list[list[Token]], at: Place) -> Signature:
        given = (self.types.of(argument, at) for argument in arguments)
        place = Place(found.scope, dict(zip(found.template, given, strict=False)))
        if found.kind is Kind.ALIAS:
            return self.of(found.type, place)
        if found.kind is Kind.VARIABLE:
            return self.of(found.body, place)
        parameters = self._parameters(found.parameters, place)
        if "auto" in texts(found.type):
            returns = self._deduced(found.body, parameters, place)
        else:
            returns = self.types.of(found.type, place)
        owners = self.names.of_kind(Kind.CLASS, list(found.scope), ())
        is_member = bool(owners) and "static" not in texts(found.type)
        return _signature(parameters, returns, found.body, is_member)

    def _parameters(self, written: list[list[Token]], place: Place) -> list[_Parameter]:
        if [texts(each) for each in written] == [["void"]]:
            return []
        # The dispatcher gives a kernel its keys first, if it asks for them.
        if written and "DispatchKeySet" in texts(written[0]):
            written = written[1:]
        if len({token.branch for each in written for token in each}) > 1:
            raise Unresolved("its parameters differ between builds")
        return [self._parameter(each, place) for each in written]

    def _parameter(self, tokens: list[Token], place: Place) -> _Parameter:
        kind, name = self.types.of_parameter(tokens, place)
        words = texts(tokens[: find(tokens, "=")])
        of_type = words[:-1] if name else words
        is_open = not _TAKES_ANYTHING.isdisjoint(of_type)
        is_symbolic = kind.startswith("SymInt") and self.types.is_symbolic(tokens, place)
        return _Parameter(kind, name, is_symbolic, is_open)

    def _of_lambda(self, tokens: list[Token], place: Place) -> Signature:
        index = past(tokens, 0)
        parameters = []
        if text_at(tokens, index) == "(":
            parameters = self._parameters(items(inside(tokens, index)), place)
            index = past(tokens, index)
        brace = find(tokens, "{", start=index)
        if brace is None:
            raise Unresolved(_COMPUTED)
        if (arrow := find(tokens[:brace], "->", start=index)) is not None:
            returns = self.types.of(tokens[arrow + 1 : brace], place)
        else:
            returns = self._deduced(inside(tokens, brace), parameters, place)
        return _signature(parameters, returns, inside(tokens, brace), False)

    def _deduced(self, body: list[Token], parameters: list[_Parameter], place: Place) -> str:
        """The type that a body with no declared return type gives, in the plain cases."""
        index = 0
        while index < len(body) and body[index].text != "return":
            is_lambda = body[index].text == "[" and text_at(body, past(body, index)) in ("(", "{")
            brace = find(body, "{", start=index) if is_lambda else None
            index = index + 1 if brace is None else past(body, brace)
        value = body[index + 1 : find(body, ";", start=index)]
        if not value:
            return "NoneType"
        variables = {each.name: each.kind for each in parameters}
        for statement in items(body[:index], ";"):
            declared = statement[: find(statement, "=", "(", "{")]
            if len(declared) > 1 and declared[-1].kind == "name" and "auto" not in texts(declared):
                kind, name = self.types.of_parameter(declared, place)
                variables.setdefault(name, kind)
        known = self._type_of(value, variables, place)
        return known or str(Hole(f"return {source_of(value)}", is_type=True))

    def _type_of(self, value: list[Token], variables: dict[str, str], place: Place) -> str | None:
        words = texts(value)
        if find(value, "?", "==", "!=", "<=", ">=") is not None:
            return None
        if find(value, "&&", "||") is not None:
            return "bool"
        if (operator := find(value, "+", "-", "*", "/", start=1)) is not None:
            halves = value[:operator], value[operator + 1 :]
            kinds = {self._type_of(half, variables, place) for half in halves if half}
            if "Tensor" in kinds:
                return "Tensor"
            if not kinds <= {"int", "float"}:
                return None
            return "float" if "float" in kinds else "int"
        if len(words) == 1:
            if words[0][0].isdigit():
                return "float" if _FLOAT.match(words[0]) else "int"
            return "bool" if words[0] in ("true", "false") else variables.get(words[0])
        if len(words) > 2 and words[0] in variables and words[1] in (".", "->"):
            return self._type_of_member(variables[words[0]], value[2:], place)
        parts, arguments, end = qualified_name(value)
        if not parts or text_at(value, end) not in ("(", "{") or past(value, end) != len(value):
            return None
        if parts[-1] == "static_cast" and arguments:
            return self.types.of(arguments[0], place)
        if parts[-1] == "make_intrusive" and arguments:
            return self.types.of_class(arguments[0], place)
        if parts[-1] == "make_tuple":
            members = [self._type_of(each, variables, place) for each in items(inside(value, end))]
            return f"({', '.join(map(str, members))})" if all(members) else None
        return self.types.known(value[:end], place) or self._result_of(parts, arguments, place)

    def _type_of_member(self, owner: str, access: list[Token], place: Place) -> str | None:
        is_call = text_at(access, 1) == "(" and past(access, 1) == len(access)
        name = access[0].text
        if owner == "Tensor" and is_call:
            if name in _TENSOR_METHODS:
                return "Tensor"
            return "int" if name in _INTEGER_METHODS else None
        parts = self.types.class_of(owner)
        if parts and is_call:
            return self._result_of([*parts, name], [], place)
        return self.field([*parts, name], place) if parts and len(access) == 1 else None

    def field(self, parts: list[str], place: Place) -> str | None:
        found = self.names.of_kind(Kind.VARIABLE, parts, place.scope)
        return self.types.of(found[0].type, Place(found[0].scope)) if found else None

    def _result_of(
        self, parts: list[str], arguments: list[list[Token]], place: Place
    ) -> str | None:
        """What a call returns, if all overloads of the function agree on it."""
        if self._depth >= _DEEPEST:
            return None
        functions = self.names.of_kind(Kind.FUNCTION, parts, place.scope)
        self._depth += 1
        try:
            results = {self._of_prototype(each, arguments, place).returns for each in functions}
        except Unresolved:
            return None
        finally:
            self._depth -= 1
        return results.pop() if len(results) == 1 else None


def _signature(
    parameters: list[_Parameter], returns: str, body: list[Token], is_member: bool
) -> Signature:
    names = [each.name for each in parameters]
    tensors = {each.name for each in parameters if each.kind in ("Tensor", "Tensor?")}
    return Signature(
        tuple(each.kind for each in parameters),
        returns,
        is_member,
        any(each.is_symbolic for each in parameters),
        any(each.is_open for each in parameters),
        body_of(body, names, tensors),
        names=tuple(names),
    )


def flat_returns(signature: Signature) -> list[str]:
    """An operator's function gives no value as `void`, and several as a tuple."""
    if signature.returns.startswith("(") and signature.returns.endswith(")"):
        return _members(signature.returns[1:-1])
    return [] if signature.returns == "NoneType" else [signature.returns]


def operator_signature(signature: Signature) -> str:
    """As PyTorch prints an inferred one: `(Tensor _0, int _1) -> Tensor _0`."""
    return f"({numbered(signature.parameters)}) -> {results(flat_returns(signature))}"


def numbered(types: tuple[str, ...] | list[str]) -> str:
    return ", ".join(f"{kind} _{index}" for index, kind in enumerate(types))


def results(types: list[str]) -> str:
    is_bare = len(types) == 1 and not types[0].startswith("(")
    return numbered(types) if is_bare else f"({numbered(types)})"


def _members(listed: str) -> list[str]:
    members: list[str] = []
    for piece in listed.split(", ") if listed else ():
        if members and members[-1].count("(") > members[-1].count(")"):
            members[-1] += f", {piece}"
        else:
            members.append(piece)
    return members
