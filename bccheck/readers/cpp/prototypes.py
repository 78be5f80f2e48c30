"""Lists what a file declares outside of function bodies: functions, aliases, classes and fields.

This is no C++ parser. It cuts the file into statements, follows namespaces and classes, and keeps
the tokens of each type for `types.py` to read if they come to matter.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from enum import Enum, auto
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.readers.cpp.brackets import (
    find,
    inside,
    items,
    past,
    qualified_name,
    step,
    text_at,
    texts,
)
from bccheck.readers.cpp.lexer import Arm, Token

Scope = tuple[str, ...]
"""The namespaces and classes around a place, outermost first."""

_NOT_FUNCTIONS = ("__attribute__", "__declspec", "alignas", "__launch_bounds__", "static_assert")
_FIRST_WORDS = ("namespace", "class", "struct", "using", "template")
_LABELS = ("public", "private", "protected")


class Kind(Enum):
    FUNCTION = auto()
    ALIAS = auto()
    """`using A = B`, `typedef B A`, `using ns::A` or `namespace A = B`."""
    CLASS = auto()
    VARIABLE = auto()


class Prototype(NamedTuple):
    kind: Kind
    name: Scope
    """With all that is around it."""
    type: list[Token]
    """A function's return type, an alias's target, a class's bases or a variable's type."""
    parameters: list[list[Token]]
    body: list[Token]
    """A function's body or a variable's value, if it is given here."""
    template: tuple[str, ...]
    branch: tuple[Arm, ...]

    @property
    def scope(self) -> Scope:
        return self.name[:-1]


class Surroundings(NamedTuple):
    scope: Scope = ()
    is_private: bool = False
    """Whether a namespace with no name is among them."""
    is_body: bool = False


class Prototypes:
    def __init__(self, tokens: list[Token]) -> None:
        self.by_name: dict[str, list[Prototype]] = defaultdict(list)
        """Under the last part of each name."""
        self.used_namespaces: list[tuple[Scope, Scope]] = []
        """For each `using namespace`, where it stands and what it names."""
        self._tokens = _with_braces_counted_once(tokens)
        self._open = [Surroundings()]
        self._starts = [0]
        self._surroundings = [Surroundings()]
        index = 0
        while index < len(tokens):
            index = self._statement(index)
        del self._tokens

    def scope_at(self, index: int) -> Scope:
        return self.surroundings_at(index).scope

    def surroundings_at(self, index: int) -> Surroundings:
        return self._surroundings[bisect_right(self._starts, index) - 1]

    def _statement(self, start: int) -> int:
        """Notes what one statement declares, and returns the index after it."""
        tokens = self._tokens
        first = tokens[start]
        if first.text == "}" and len(self._open) > 1:
            self._open.pop()
            self._mark(start + 1, self._open[-1])
        if first.text in ("}", ";") or first.kind == "include":
            return start + 1
        if first.text in _LABELS and text_at(tokens, start + 1) == ":":
            return start + 2
        end = start
        while end < len(tokens) and tokens[end].text not in (";", "{", "}"):
            end = past(tokens, end) if tokens[end].text == "(" else end + 1
        template, head = without_prefixes(tokens[start:end])
        if text_at(tokens, end) != "{":
            self._declared(head, [], template)
            return end
        outer = self._open[-1]
        if (inner := self._scope_opened_by(head, template)) is not None:
            is_private = outer.is_private or texts(head) == ["namespace"]
            self._open.append(Surroundings((*outer.scope, *inner), is_private))
            self._mark(end + 1, self._open[-1])
            return end + 1
        after = past(tokens, end)
        found = self._declared(head, tokens[end:after], template)
        # The body of `C::f` sees the names of `C`.
        scope = found.scope if found else outer.scope
        self._mark(end, Surroundings(scope, outer.is_private, is_body=True))
        self._mark(after, outer)
        body = tokens[end + 1 : after - 1]
        for index, token in enumerate(body):  # A library's block may have aliases of its own.
            if token.text in ("using", "typedef"):
                self._declared(body[index : find(body, ";", start=index)], [], ())
        return after

    def _mark(self, index: int, surroundings: Surroundings) -> None:
        self._starts.append(index)
        self._surroundings.append(surroundings)

    def _add(self, kind: Kind, name: list[str], head: list[Token], **fields: object) -> Prototype:
        empty = Prototype(kind, (*self._open[-1].scope, *name), [], [], [], (), head[0].branch)
        found = empty._replace(**fields)  # type: ignore[arg-type]
        self.by_name[name[-1]].append(found)
        return found

    def _scope_opened_by(self, head: list[Token], template: tuple[str, ...]) -> list[str] | None:
        words = texts(head)
        if words[:1] == ["extern"] and len(words) == 2:
            return []
        if words[:2] == ["inline", "namespace"]:
            return []  # Its names are its parent's too, as are those of one with no name.
        if words[:1] == ["namespace"]:
            return qualified_name(head, 1)[0]
        if words[:1] not in (["class"], ["struct"]) or "=" in words:
            return None
        colon = find(head, ":")
        before = [token for token in head[1:colon] if token.text != "final"]
        if (angle := find(before, "<")) is not None:
            before = before[:angle]
        if not before or before[-1].kind != "name":
            return None
        bases = head[colon + 1 :] if colon else []
        self._add(Kind.CLASS, [before[-1].text], head, type=bases, template=template)
        return [before[-1].text]

    def _declared(
        self, head: list[Token], braces: list[Token], template: tuple[str, ...]
    ) -> Prototype | None:
        words = texts(head)
        if len(words) < 2 or words[0] in ("class", "struct", "enum", "friend", ",", ")"):
            return None
        if words[:2] == ["using", "namespace"]:
            self.used_namespaces.append((self._open[-1].scope, tuple(qualified_name(head, 2)[0])))
            return None
        if words[0] in ("using", "namespace") and words[2:3] == ["="]:
            return self._add(Kind.ALIAS, [words[1]], head, type=head[3:], template=template)
        if words[0] in ("using", "typedef"):
            target = head[1:] if words[0] == "using" else head[1:-1]
            return self._add(Kind.ALIAS, [words[-1]], head, type=target)
        opening = parameter_list(head)
        if opening is None:
            equals = find(head, "=")
            declarator = head[:equals] or head
            end = find(declarator, "[") or len(declarator)  # An array's size is part of its type.
            written, variable = declarator[: end - 1] + declarator[end:], declarator[end - 1]
            value = head[equals + 1 :] + braces if equals else braces
            return self._add(Kind.VARIABLE, [variable.text], head, type=written, body=value)
        start = opening - 1
        while text_at(head, start - 1) == "::" and start > 1 and head[start - 2].kind == "name":
            start -= 2
        returns, name = head[:start], words[start:opening:2]
        if name[-1] == "operator" and words[opening + 1 : opening + 3] == [")", "("]:
            opening += 2
        rest = head[past(head, opening) :]
        if (arrow := find(rest, "->")) is not None:
            returns = rest[arrow + 1 : find(rest, "=", "override", "final")]
        return self._add(
            Kind.FUNCTION,
            name,
            head,
            type=returns,
            parameters=items(inside(head, opening)),
            body=braces[1:-1],
            template=template,
        )


def _with_braces_counted_once(tokens: list[Token]) -> list[Token]:
    """Each arm of an `#if` may open the same body. Then the later arms' braces become `;`."""
    places = [i for i, token in enumerate(tokens) if token.branch and token.text in ("{", "}")]
    first_balance: dict[int, int] = {}
    counted = list(tokens)
    for branch, braces in group(places, lambda index: tokens[index].branch).items():
        balance = sum(1 if tokens[index].text == "{" else -1 for index in braces)
        is_later = branch[-1].group in first_balance
        if first_balance.setdefault(branch[-1].group, balance) == balance != 0 and is_later:
            for index in braces[-balance:] if balance > 0 else braces[:-balance]:
                counted[index] = tokens[index]._replace(text=";")
    return counted


def without_prefixes(head: list[Token]) -> tuple[tuple[str, ...], list[Token]]:
    """Takes off `template <...>`, attributes, and macros that were called without a `;`."""
    template: list[str] = []
    kept: list[Token] = []
    index = 0
    while index < len(head):
        text, following = head[index].text, text_at(head, index + 1)
        if text == "template" and following == "<":
            for parameter in items(inside(head, index + 1)):
                template += texts(parameter[: find(parameter, "=")][-1:])
            index = past(head, index + 1)
        elif text == following == "[":
            index = past(head, index)
        elif following == "(" and (text in _NOT_FUNCTIONS or (text.isupper() and not kept)):
            index = past(head, index + 1)
        elif text.isupper() and not kept and following in _FIRST_WORDS:
            index += 1
        else:
            end = step(head, index)
            kept += head[index:end]
            index = end
    return tuple(template), kept


def parameter_list(head: list[Token]) -> int | None:
    """The index of the `(` that makes a statement the declaration of a function."""
    index = find(head, "(", "=")
    while index is not None and text_at(head, index - 1) == "decltype":
        index = find(head, "(", "=", start=past(head, index))
    if not index or head[index].text == "=" or head[index - 1].kind != "name":
        return None
    return index
