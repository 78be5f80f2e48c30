"""Finds what is called on a `torch::Library`, in its block or in a function that takes one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import NamedTuple

from bccheck.model.conditions import Condition, all_of, negated
from bccheck.readers.cpp.brackets import (
    arguments_at,
    end_of_statement,
    inside,
    items,
    past,
    split_arguments,
    start_of_name,
    text_at,
    texts,
)
from bccheck.readers.cpp.builds import LIBRARY_MACRO
from bccheck.readers.cpp.conditionals import excludes
from bccheck.readers.cpp.lexer import Arm, Token, source_of
from bccheck.readers.markers import DECLARING_METHODS

_LIBRARY_TYPES = ("Library", "StableLibrary")
_MAKING_MACROS = ("MAKE_TORCH_LIBRARY", "MAKE_TORCH_LIBRARY_IMPL")
_INITIALIZER = "TorchLibraryInit"
_METHODS = (*DECLARING_METHODS, "impl")
_KIND_OF_LIBRARY = re.compile(r"\b(DEF|FRAGMENT|IMPL)$")
_KEY = re.compile(r"(?:DispatchKey::k?|(?:torch|at|c10)::k)(\w+)")
_CONSTANT_TESTS = {"false": False, "0": False, "true": True, "1": True}
_MACRO_NAME = re.compile(r"_?[A-Z][A-Z0-9_]+")
# PyTorch's headers are never at hand, and none of its checks or hints registers an operator.
# A prefix such as `TORCH_` says nothing, since projects give it to their own macros too.
_HARMLESS_MACRO = re.compile(
    r"C10_\w+|AT_(?:ERROR|DISPATCH_\w+)|(?:\w+_)?[DV]?(?:CHECK|ASSERT|LOG|WARN|UNUSED)(?:_\w+)?"
)
_LONGEST_SIGNATURE = 200
_LONGEST_LIST = 40
"""Of a template's arguments or a lambda's captures."""


class Handle(NamedTuple):
    """A library in scope. Without a namespace, `helper` names the function that takes it."""

    name: str
    namespace: str
    helper: str
    is_impl: bool
    opening: Token
    """Its `needs` are those of the macros that give the namespace."""
    dispatch_key: str = ""


class Kind(Enum):
    METHOD = auto()
    """`m.def(...)` or another member function. Without a handle, `m` may be anything."""
    HANDOVER = auto()
    """`add_ops(m)`."""
    INCLUDE = auto()
    """An `#include` inside a block."""
    CLASS = auto()
    """`m.class_<C>(...)` or `torch::class_<C>(...)`."""
    REGISTRY = auto()
    """`RegisterOperators().op(...)`."""
    TORCHSCRIPT = auto()
    """`Operator(...)` or `OperatorGeneratorArgs(...)`."""
    OWNER = auto()
    """A block that is no fragment."""
    MACRO = auto()
    """`ADD_OP(f);` in a block, where the macro is not found. Its body may name the library."""
    UNCLOSED = auto()


class LibraryCall(NamedTuple):
    kind: Kind
    handle: Handle | None
    token: Token
    position: int
    arguments: list[list[Token]] = []  # noqa: RUF012
    needs: Condition = True
    """The `if`s around it in its library's block, and what its namespace's macro needs."""


def dispatch_key_in(arguments: list[list[Token]]) -> str:
    """A lambda is left out, since its `at::kFloat` or `at::kCPU` is no key."""
    key = _KEY.search(" ".join(map(source_of, arguments)).partition("[")[0])
    return key[1] if key else ""


@lru_cache(maxsize=16384)
def _may_start(name: str) -> bool:
    """Whether a name can matter while no library is in scope."""
    is_word = name in (*_LIBRARY_TYPES, *_MAKING_MACROS, *_METHODS, _INITIALIZER)
    return is_word or name.endswith("class_") or LIBRARY_MACRO.fullmatch(name) is not None


class CallFinder:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._open: list[tuple[Handle, int]] = []
        """Each library in scope, with the depth of braces outside its block."""
        self._depth = 0
        self._depth_at_if: dict[int, int] = {}
        self._branch: tuple[Arm, ...] = ()
        self._claimed: set[int] = set()
        self._is_balanced = True
        self._header_end = 0
        self._arguments_end = 0
        """Where the arguments of the last call on a library end. They may hold a kernel's body."""
        self._ifs: list[tuple[int, int, Condition]] = []
        """The ranges of tokens that run only if a test holds."""
        self.helpers: set[str] = set()

    def calls(self) -> Iterator[LibraryCall]:
        for index, token in enumerate(self._tokens):
            if token.branch != self._branch:
                self._enter(token.branch)
            if token.kind == "name" and not self._open and not _may_start(token.text):
                continue
            if token.kind == "name":
                for call in self._at_name(index, token):
                    tests = [test for start, end, test in self._ifs if start <= index < end]
                    needs = all_of([*tests, call.handle.opening.needs if call.handle else True])
                    if needs is not False:
                        yield call._replace(needs=needs)
            elif token.kind == "include":
                for handle, _ in self._open:
                    yield LibraryCall(Kind.INCLUDE, handle, token, index)
            elif index < self._header_end:
                continue  # A template's braces in a block's header are not the block's.
            elif token.text == "{":
                self._depth += 1
            elif token.text == "}":
                self._depth -= 1
                self._open = [scope for scope in self._open if scope[1] < self._depth]
        # A variable at the top of the file is in scope to its end.
        for handle in [handle for handle, depth in self._open if depth >= 0][:1]:
            yield LibraryCall(Kind.UNCLOSED, handle, handle.opening, len(self._tokens))

    def _enter(self, branch: tuple[Arm, ...]) -> None:
        """Each arm of an `#if` starts at the same depth, whatever the one before it opened."""
        for arm in branch:
            if arm not in self._branch:
                self._depth = self._depth_at_if.setdefault(arm.group, self._depth)
        self._branch = branch

    def _text(self, index: int) -> str:
        return text_at(self._tokens, index)

    def _arguments(self, opening: int) -> tuple[list[list[Token]], int] | None:
        if self._text(opening) != "(" or not self._is_balanced:
            return None
        split = split_arguments(self._tokens, opening)
        self._is_balanced = split is not None  # Looking again would take quadratic time.
        return split

    def _at_name(self, index: int, token: Token) -> Iterator[LibraryCall]:
        name, before, after = token.text, self._text(index - 1), self._text(index + 1)
        is_member = before in (".", "->")
        if after == "(" and LIBRARY_MACRO.fullmatch(name):
            yield from self._open_block(index, token)
        elif name in _LIBRARY_TYPES and after in ("&", "*"):
            yield from self._open_helper(index, token)
        elif name in _LIBRARY_TYPES or name in _MAKING_MACROS:
            self._open_variable(index, token)
        elif name == _INITIALIZER:
            yield from self._initialized(index, token)
        elif name == "if" and self._open:
            self._note_if(index)
        elif name in ("class_", "selective_class_") and after == "<":
            if is_member:
                handles = self._visible_handles(self._text(index - 2), token)
                yield LibraryCall(Kind.CLASS, handles[0] if handles else None, token, index)
            elif self._is_pytorchs_class(index):
                yield LibraryCall(Kind.CLASS, None, token, index)
        elif is_member:
            is_stray = name in _METHODS and index not in self._claimed
            if is_stray and (split := self._arguments(index + 1)):
                yield LibraryCall(Kind.METHOD, None, token, index, split[0])
        elif handles := self._visible_handles(name, token):
            for handle in handles:
                equals = index - 2 if before in ("&", "*") else index - 1
                if self._text(equals) == "=" and after == ";":  # `auto& other = m;`
                    self._declare(handle._replace(name=self._text(equals - 1)))
                yield from self._on_handle(handle, index)
        elif self._open and self._is_macro_statement(index):
            yield from self._at_macro(index, token)

    def _is_pytorchs_class(self, index: int) -> bool:
        """pybind has a `class_` too, which takes a module where PyTorch's takes a namespace."""
        if self._text(index - 1) == "::" and self._text(index - 2) in ("torch", "jit"):
            return True
        opening = past(self._tokens, index + 1)
        if self._text(opening).isidentifier():
            opening += 1
        arguments = arguments_at(self._tokens, opening)
        if len(arguments) < 2 or not arguments[0]:
            return False
        is_imported = self._imports_class and self._text(index - 1) != "::"
        return is_imported or arguments[0][0].kind == "string"

    @cached_property
    def _imports_class(self) -> bool:
        code = " ".join(texts(self._tokens))
        return re.search(r"using (?::: )?torch :: (?:jit :: )?class_ ;", code) is not None

    def _is_macro_statement(self, index: int) -> bool:
        """Macros that were found are expanded by now, so this one was not."""
        token = self._tokens[index]
        if not _MACRO_NAME.fullmatch(token.text) or _HARMLESS_MACRO.fullmatch(token.text):
            return False
        if index < max(self._header_end, self._arguments_end) or index + 1 == len(self._tokens):
            return False
        before, after = self._tokens[index - 1], self._tokens[index + 1]
        # A macro often holds its own semicolon.
        follows_a_macro = before.kind == "include" or _MACRO_NAME.fullmatch(before.text)
        starts = before.text in (";", "{", "}", ")", "else") or bool(follows_a_macro)
        return starts and (after.text in ("(", ";", "}") or after.line > token.line)

    def _at_macro(self, index: int, token: Token) -> Iterator[LibraryCall]:
        arguments, _ = self._arguments(index + 1) or ([], 0)
        passed = set(map(source_of, arguments))
        for handle, depth in self._open:
            is_in_block = depth >= 0 and self._is_visible(handle, depth, token)
            # One that is passed the library is a handover.
            if is_in_block and handle.name not in passed:
                yield LibraryCall(Kind.MACRO, handle, token, index, arguments)

    def _declare(self, variable: Handle) -> None:
        """Puts a library variable in scope, to the end of the braces that it stands in."""
        self._open.append((variable, self._depth - 1))

    def _open_variable(self, index: int, token: Token) -> None:
        """At `Library m(Library::DEF, "acme", ...)` or `auto m = MAKE_TORCH_LIBRARY(acme)`."""
        start = start_of_name(self._tokens, index)
        is_assigned = self._text(start - 1) == "="
        name = self._text(start - 2 if is_assigned else index + 1)
        opening = index + 1 if is_assigned else index + 2
        arguments = arguments_at(self._tokens, opening) if name.isidentifier() else []
        if token.text in _MAKING_MACROS and arguments:
            namespace, key = source_of(arguments[0]), "".join(map(source_of, arguments[1:]))
            self._declare(Handle(name, namespace, "", "_IMPL" in token.text, token, key))
        elif len(arguments) > 2 and (kind := _KIND_OF_LIBRARY.search(source_of(arguments[0]))):
            literal = re.fullmatch(r'"(\w+)"', source_of(arguments[1]))
            namespace, helper = (literal[1], "") if literal else ("", name)
            key = dispatch_key_in(arguments)
            self._declare(Handle(name, namespace, helper, kind[1] == "IMPL", token, key))

    def _initialized(self, index: int, token: Token) -> Iterator[LibraryCall]:
        """At `TorchLibraryInit i(Library::DEF, &add_ops, "acme", ...)`, as in a library macro."""
        arguments = arguments_at(self._tokens, index + 2)
        if len(arguments) > 2 and arguments[1]:
            kind = _KIND_OF_LIBRARY.search(source_of(arguments[0]))
            literal = re.fullmatch(r'"(\w+)"', source_of(arguments[2]))
            if kind and literal:
                handle = Handle("", literal[1], "", kind[1] == "IMPL", token)
                yield LibraryCall(Kind.HANDOVER, handle, arguments[1][-1], index)

    def _note_if(self, index: int) -> None:
        opening = index + 2 if self._text(index + 1) == "constexpr" else index + 1
        if self._text(opening) != "(":
            return
        self._ifs = [each for each in self._ifs if each[1] > index]
        written = source_of(inside(self._tokens, opening))
        test: Condition = _CONSTANT_TESTS.get(written, written)
        start = past(self._tokens, opening)
        end = end_of_statement(self._tokens, start)
        self._ifs.append((start, end, test))
        if self._text(end) == "else":
            self._ifs.append((end, end_of_statement(self._tokens, end + 1), negated(test)))

    def _visible_handles(self, name: str, token: Token) -> list[Handle]:
        return [
            handle
            for handle, depth in self._open
            if handle.name == name and self._is_visible(handle, depth, token)
        ]

    def _is_visible(self, handle: Handle, depth: int, token: Token) -> bool:
        return depth < self._depth and not excludes(handle.opening.branch, token.branch)

    def _open_block(self, index: int, token: Token) -> Iterator[LibraryCall]:
        split = self._arguments(index + 1)
        if split is None or len(split[0]) < 2 or not split[0][-1]:
            yield LibraryCall(Kind.UNCLOSED, None, token, index)
            return
        first, *_, last = split[0]
        self._header_end = split[1]
        # A namespace that stays a macro call stands for itself, as a name.
        namespace = "_".join(part.text for part in first if part.kind == "name") or "_"
        needs = all_of(part.needs for part in (token, *first))
        opening, key = token._replace(needs=needs), "".join(map(source_of, split[0][1:-1]))
        handle = Handle(last[-1].text, namespace, "", "_IMPL" in token.text, opening, key)
        self._open.append((handle, self._depth))
        if "_IMPL" not in token.text and "_FRAGMENT" not in token.text:
            yield LibraryCall(Kind.OWNER, handle, token, index)

    def _open_helper(self, index: int, token: Token) -> Iterator[LibraryCall]:
        """At `Library` in `void add_ops(torch::Library& m) {`, or in a lambda's parameters."""
        start = self._enclosing_call(index)
        if start is None:
            return
        split = self._arguments(start + 1)
        if split is None:
            yield LibraryCall(Kind.UNCLOSED, None, token, index)
            return
        end = split[1]
        if self._text(end) in ("noexcept", "const"):
            end += 1
        if self._text(end) == "->":
            end += 2
        if self._text(end) != "{":
            return
        function = self._text(start)
        if function == "]":  # A lambda goes by the name of the variable that it is put in.
            opening = self._opening_of(start, "[")
            function = self._text(opening - 2) if self._text(opening - 1) == "=" else ""
        function = function if function.isidentifier() else "library"
        self.helpers.add(function)
        self._open.append((Handle(self._text(index + 2), "", function, False, token), self._depth))

    def _enclosing_call(self, index: int) -> int | None:
        """The index of the token before the `(` that `index` stands in."""
        depth = 0
        for earlier in range(index - 1, max(0, index - _LONGEST_SIGNATURE), -1):
            text = self._text(earlier)
            if text in (";", "{", "}"):
                break
            if text == ")":
                depth += 1
            elif text == "(":
                depth -= 1
            if depth < 0:
                return earlier - 1
        return None

    def _opening_of(self, closing: int, opener: str) -> int:
        """The index of the bracket that the one at `closing` closes, or 0 if none is near."""
        for index in range(closing, max(0, closing - _LONGEST_LIST), -1):
            if self._text(index) == opener and past(self._tokens, index) == closing + 1:
                return index
        return 0

    def _on_handle(self, handle: Handle, index: int) -> Iterator[LibraryCall]:
        callee = self._enclosing_call(index) if self._text(index + 1) in (",", ")") else None
        if callee is not None:
            if self._text(callee) == ">":  # `add_ops<float>(m)`
                callee = self._opening_of(callee, "<") - 1
            if self._text(callee).isidentifier():
                yield LibraryCall(Kind.HANDOVER, handle, self._tokens[callee], index)
        index += 1
        while self._text(index) in (".", "->") and self._text(index + 2) == "(":
            method = self._tokens[index + 1]
            self._claimed.add(index + 1)
            split = self._arguments(index + 2)
            if split is None:
                yield LibraryCall(Kind.UNCLOSED, handle, method, index)
                return
            # A comma in a lambda or a template does not end an argument.
            arguments = split[0] if len(split[0]) == 1 else items(inside(self._tokens, index + 2))
            yield LibraryCall(Kind.METHOD, handle, method, index, arguments or [[]])
            index = self._arguments_end = split[1]
