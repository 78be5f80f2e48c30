"""Marks each token with its `#if` branch, and expands the macros that may make a declaration.

No condition is evaluated, bar `#if 0`: every build's operators are somebody's.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping

from bccheck import limits
from bccheck.sources.cpp.headers import definitions_in, included_by
from bccheck.sources.cpp.lexer import Arm, Token, lex, lex_fragment
from bccheck.sources.cpp.macros import Expander, Macro, TooMuchExpansion, parse_definition
from bccheck.sources.schema_text import ReadNeighbour, folders_above

LIBRARY_MACRO = re.compile(r"(?:STABLE_)?TORCH_LIBRARY(?:_FRAGMENT|_IMPL)?(?:_EXPAND)?")

_PASTE = Macro(("a", "b"), "BCCHECK_PASTE(a, b)")
_QUOTE = Macro(("a",), "BCCHECK_QUOTE(a)")
# Used when a file's headers are not at hand. Two steps, so that arguments expand first.
_COMMON = {
    "BCCHECK_PASTE": Macro(("a", "b"), "a ## b"),
    "BCCHECK_QUOTE": Macro(("a",), "# a"),
    "CONCAT": _PASTE,
    "C10_CONCATENATE": _PASTE,
    "STRINGIFY": _QUOTE,
    "C10_STRINGIZE": _QUOTE,
}
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)", re.DOTALL)
# Headers are read only for a name that is spelled like a macro or a schema's constant.
_MAY_BE_INCLUDED = re.compile(r"(?!TORCH_FN)[A-Z_][A-Z\d_]*|k[A-Z]\w*|\w*[sS]chema\w*")
_FOREIGN = ("ATen/", "c10/", "torch/", "pybind11/", "cutlass/", "cute/", "cub/", "thrust/", "sys/")
_INCLUDE_DEPTH = 3
_MOST_VARIANTS = 4


def preprocess(
    text: str, path: str, defines: Mapping[str, str], read: ReadNeighbour
) -> Iterator[list[Token]]:
    """The file's tokens, once for each definition of a macro that `#if` defines in several ways."""
    tokens = list(_with_branches(lex(text)))
    variant = 0
    while True:
        table = _MacroTable(path, defines, read, variant)
        yield table.expanded(tokens)
        variant += 1
        if variant >= min(table.most_alternatives, _MOST_VARIANTS):
            return


def _directive(token: Token) -> tuple[str, str]:
    match = _DIRECTIVE.match(token.text)
    return (match[1], match[2]) if match else ("", "")


def _with_branches(tokens: Iterator[Token]) -> Iterator[Token]:
    branch: tuple[Arm, ...] = ()
    is_dead = False
    for token in tokens:
        word, rest = _directive(token) if token.kind == "directive" else ("", "")
        if not word.startswith(("if", "el", "endif")):
            if not is_dead:
                yield Token(*token[:3], branch) if branch else token
            continue
        label = " ".join([word, *(part.text for part in lex_fragment(rest))])
        if word.startswith("if"):
            branch = (*branch, Arm(token.line, 0, label))
            if len(branch) > limits.CONDITION_DEPTH:
                raise TooMuchExpansion(f"`#if` nests past the limit of {limits.CONDITION_DEPTH}")
        elif word == "endif":
            branch = branch[:-1]
        elif branch:
            group, number, earlier = branch[-1]
            branch = (*branch[:-1], Arm(group, number + 1, f"{earlier[:200]} / {label}"))
        is_dead = any(_is_never_built(arm.label) for arm in branch)


def _is_never_built(label: str) -> bool:
    return label.endswith(("if 0", "if false")) or label.startswith("if 1 /")


class _MacroTable:
    def __init__(
        self, path: str, defines: Mapping[str, str], read: ReadNeighbour, variant: int
    ) -> None:
        self._path, self._read, self._variant = path, read, variant
        self._given = {name: Macro(None, value) for name, value in defines.items()}
        self._own: dict[str, list[Macro]] = {}
        self._included: dict[str, Macro] = {}
        self._unread_includes: list[str] = []
        self._seen_headers: set[str] = set()
        self._branch: tuple[Arm, ...] = ()
        self.most_alternatives = 1

    def expanded(self, tokens: list[Token]) -> list[Token]:
        """Expands from the first library on; before it, only the macros that open one."""
        expander = Expander(self._look_up)
        result: list[Token] = []
        is_active = False
        index = 0
        while index < len(tokens):
            token = tokens[index]
            if token.kind == "directive":
                result += self._obey(token)
            elif token.kind == "name" and (
                is_active := is_active or self._starts_library(token.text)
            ):
                self._branch = token.branch
                expansion, index = expander.expand_at(tokens, index)
                result += (each for each in expansion if each.kind != "directive")
                continue
            else:
                result.append(token)
            index += 1
        return result

    def _starts_library(self, name: str) -> bool:
        if "LIBRARY" in name or name.endswith("Library") or name in ("def", "RegisterOperators"):
            return True
        included = self._from_headers(name) if name.isupper() else None
        macros = (*self._own.get(name, ()), included)
        return any(m and re.search(r"LIBRARY|Library|\bdef\b", m.body) for m in macros)

    def _obey(self, token: Token) -> list[Token]:
        word, rest = _directive(token)
        if word == "define" and (definition := parse_definition(rest)):
            name, macro = definition
            rivals = [m for m in self._own.get(name, ()) if excludes(m.branch, token.branch)]
            self._own[name] = [*rivals[-_MOST_VARIANTS:], macro._replace(branch=token.branch)]
        elif word == "undef":
            self._own.pop("".join(rest.split()[:1]), None)
        headers = included_by(token.text) if word == "include" else []
        self._unread_includes += headers
        return [token._replace(kind="include", text=header) for header in headers]

    def _look_up(self, name: str) -> Macro | None:
        if name in self._given:
            return self._given[name]
        if LIBRARY_MACRO.fullmatch(name) or name.startswith("TORCH_SELECTIVE_"):
            return None
        fitting = [m for m in self._own.get(name, ()) if not excludes(m.branch, self._branch)]
        if fitting:
            self.most_alternatives = max(self.most_alternatives, len(fitting))
            return fitting[min(self._variant, len(fitting) - 1)]
        return self._from_headers(name) or _COMMON.get(name)

    def _from_headers(self, name: str) -> Macro | None:
        while self._unread_includes and _MAY_BE_INCLUDED.fullmatch(name):
            self._include(self._unread_includes.pop(), self._path, depth=1)
        return self._included.get(name)

    def _include(self, header: str, includer: str, depth: int) -> None:
        if header.startswith(_FOREIGN) or "." not in header or header in self._seen_headers:
            return
        self._seen_headers.add(header)
        for folder in folders_above(includer):
            for candidate in (header, f"include/{header}"):
                path = posixpath.normpath(posixpath.join(folder, candidate))
                if (text := self._read(path)) is not None:
                    self._take_macros(text, path, depth)
                    return

    def _take_macros(self, text: str, path: str, depth: int) -> None:
        for name, rest in definitions_in(text):
            if definition := parse_definition(name + rest):
                self._included.setdefault(*definition)
        for header in included_by(text) if depth < _INCLUDE_DEPTH else ():
            self._include(header, path, depth + 1)


def excludes(one: tuple[Arm, ...], other: tuple[Arm, ...]) -> bool:
    """Whether no build has both branches."""
    return any(a.group == b.group and a != b for a, b in zip(one, other, strict=False))
