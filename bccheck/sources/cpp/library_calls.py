"""Finds what is called on a `torch::Library`, in its block or in a function that takes one."""

import posixpath
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from bccheck.sources.cpp.lexer import Arm, Token, split_arguments, string_value
from bccheck.sources.cpp.preprocessor import LIBRARY_MACRO, excludes

_LIBRARY_TYPES = ("Library", "StableLibrary")
_TRANSPARENT = ("TORCH_SELECTIVE_SCHEMA", "TORCH_SELECTIVE_NAME", "schema", "string", "parseSchema")
_LONGEST_SIGNATURE = 200


class Handle(NamedTuple):
    """A library in scope. Without a namespace, `placeholder_namespace` names the function that takes it."""

    name: str
    namespace: str
    placeholder_namespace: str
    is_impl: bool
    opening: Token


class LibraryCall(NamedTuple):
    """`method` is a member function, or `handover`, `include`, `class_` or `unclosed`.

    Without a handle the receiver is not known to be a library.
    """

    method: str
    handle: Handle | None
    token: Token
    argument: list[Token]


class CallFinder:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._open: list[tuple[Handle, int]] = []
        self._depth = 0
        self._depth_at_if: dict[int, int] = {}
        self._branch: tuple[Arm, ...] = ()
        self._claimed: set[int] = set()
        self._is_balanced = True
        self._header_end = 0
        self.helpers: set[str] = set()
        self.constants: dict[str, list[Token]] = {}

    def calls(self) -> Iterator[LibraryCall]:
        for index, token in enumerate(self._tokens):
            if token.branch != self._branch:
                self._enter(token.branch)
            if token.kind == "name":
                yield from self._at_name(index, token)
            elif token.kind == "include":
                stem = token._replace(text=stem_of(token.text))
                yield from (LibraryCall("include", h, stem, []) for h, _ in self._open)
            elif index < self._header_end:
                continue  # A template's braces in a block's header are not the block's.
            elif token.text == "{":
                self._depth += 1
            elif token.text == "}":
                self._depth -= 1
                self._open = [scope for scope in self._open if scope[1] < self._depth]
        for handle, _ in self._open[:1]:
            yield LibraryCall("unclosed", handle, handle.opening, [])

    def _enter(self, branch: tuple[Arm, ...]) -> None:
        """Each arm of an `#if` starts at the same depth, whatever the one before it opened."""
        for arm in branch:
            if arm not in self._branch:
                self._depth = self._depth_at_if.setdefault(arm.group, self._depth)
        self._branch = branch

    def _text(self, index: int) -> str:
        return self._tokens[index].text if 0 <= index < len(self._tokens) else ""

    def _arguments(self, opening: int) -> tuple[list[list[Token]], int] | None:
        if self._text(opening) != "(" or not self._is_balanced:
            return None
        split = split_arguments(self._tokens, opening)
        self._is_balanced = split is not None  # Looking again would take quadratic time.
        return split

    def _at_name(self, index: int, token: Token) -> Iterator[LibraryCall]:
        name, before, after = token.text, self._text(index - 1), self._text(index + 1)
        if after == "(" and LIBRARY_MACRO.fullmatch(name):
            yield from self._open_block(index, token)
        elif name in _LIBRARY_TYPES and after in ("&", "*"):
            self._open_helper(index, token)
        elif name == "class_" and (before == "." or self._text(index - 2) in ("torch", "jit")):
            parameter = takewhile(lambda t: t.text != "(", self._tokens[index + 1 : index + 20])
            yield LibraryCall("class_", None, token, [t for t in parameter if t.kind == "name"])
        elif before in (".", "->"):
            is_stray = name in ("def", "op") and index not in self._claimed
            if is_stray and (split := self._arguments(index + 1)):
                yield LibraryCall(name, None, token, split[0][0])
        elif after == "+" and self._text(index + 2) == "=":
            self.constants[name] = []
        elif after == "=" or (after == "[" and self._text(index + 3) == "="):
            self._note_constant(name, index + (2 if after == "=" else 4))
        else:
            for handle, depth in self._open:
                is_visible = depth < self._depth and not excludes(
                    handle.opening.branch, token.branch
                )
                if handle.name == name and is_visible:
                    yield from self._on_handle(handle, index)

    def _open_block(self, index: int, token: Token) -> Iterator[LibraryCall]:
        split = self._arguments(index + 1)
        if split is None or len(split[0]) < 2 or not split[0][-1]:
            yield LibraryCall("unclosed", None, token, [])
            return
        first, *_, last = split[0]
        self._header_end = split[1]
        # A namespace that stays a macro call stands for itself, as a name.
        namespace = "_".join(part.text for part in first if part.kind == "name") or "_"
        handle = Handle(last[-1].text, namespace, "", "_IMPL" in token.text, token)
        self._open.append((handle, self._depth))

    def _open_helper(self, index: int, token: Token) -> None:
        start = self._enclosing_call(index)
        split = self._arguments(start + 1) if start is not None else None
        if start is None or split is None:
            return
        end = split[1] + (self._text(split[1]) in ("noexcept", "const"))
        end += 2 * (self._text(end) == "->")
        if self._text(end) == "{":
            is_lambda = self._text(start) == "]"
            equals = next((i for i in range(start, start - 8, -1) if self._text(i) == "="), 0)
            function = self._text(equals - 1 if is_lambda else start)
            function = function if function.isidentifier() else "library"
            self.helpers.add(function)
            self._open.append(
                (Handle(self._text(index + 2), "", function, False, token), self._depth)
            )

    def _enclosing_call(self, index: int) -> int | None:
        """The index of the token before the `(` that `index` stands in."""
        depth = 0
        for earlier in range(index - 1, max(0, index - _LONGEST_SIGNATURE), -1):
            text = self._text(earlier)
            if text in ";{}":
                break
            depth += (text == ")") - (text == "(")
            if depth < 0:
                return earlier - 1
        return None

    def _note_constant(self, name: str, start: int) -> None:
        end = start
        while end < len(self._tokens) and self._tokens[end].kind == "string":
            end += 1
        is_literal = end > start and self._text(end) == ";" and name not in self.constants
        if is_literal or name in self.constants:
            self.constants[name] = self._tokens[start:end] if is_literal else []

    def _on_handle(self, handle: Handle, index: int) -> Iterator[LibraryCall]:
        if (
            self._text(index + 1) in (",", ")")
            and (start := self._enclosing_call(index)) is not None
        ):
            if self._text(start) == ">":
                start = next(
                    (i - 1 for i in range(start, max(0, start - 40), -1) if self._text(i) == "<"),
                    start,
                )
            if self._tokens[start].kind == "name":
                yield LibraryCall("handover", handle, self._tokens[start], [])
        index += 1
        while self._text(index) in (".", "->") and self._text(index + 2) == "(":
            method = self._tokens[index + 1]
            self._claimed.add(index + 1)
            split = self._arguments(index + 2)
            if split is None:
                yield LibraryCall("unclosed", handle, method, [])
                return
            yield LibraryCall(method.text, handle, method, split[0][0])
            index = split[1]

    def string_of(self, tokens: list[Token]) -> tuple[str, bool]:
        """As much of an argument's text as is known from its start, and whether that is all."""
        text = ""
        for token in _unwrapped(tokens):
            pieces = [token] if token.kind == "string" else self.constants.get(token.text)
            if not pieces:
                return text, False
            text += "".join(string_value(piece.text) for piece in pieces)
        return text, bool(text)


def _unwrapped(tokens: list[Token]) -> list[Token]:
    while True:
        texts = [token.text for token in tokens]
        if texts[-4:] == [".", "c_str", "(", ")"]:
            tokens = tokens[:-4]
        elif texts[1:2] == ["::"]:
            tokens = tokens[2:]
        elif texts[:1] and texts[0] in _TRANSPARENT and texts[1:2] == ["("]:
            split = split_arguments(tokens, 1)
            if split is None or split[1] != len(tokens):
                return tokens
            tokens = split[0][0]
        else:
            return tokens


def stem_of(path: str) -> str:
    """A file's name as an identifier, to stand in for the namespace of what it declares."""
    stem = posixpath.basename(path).partition(".")[0]
    return "_" + "".join(c if c.isascii() and c.isalnum() else "_" for c in stem)
