"""Obeys the directives of a file and of the project's headers that it includes.

Every arm of an `#if` that some build may take is kept, as every build's operators are somebody's.
A header's directives are obeyed in the same way as the file's own.
"""

from __future__ import annotations

import posixpath
import re
import zlib
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.model.conditions import Condition, implies
from bccheck.readers.cpp.conditionals import Conditionals, excludes
from bccheck.readers.cpp.lexer import Arm, Token, lex, lex_directives, unclosed_comment
from bccheck.readers.cpp.macros import Macro, MacroTable, parse_definition
from bccheck.readers.markers import DECLARING_METHOD
from bccheck.readers.options import BuildMacro
from bccheck.readers.project import Project, SourceFile, Unparsable, folders_above

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)", re.DOTALL)
_REGISTERS = re.compile(rf"\.(?:{DECLARING_METHOD}|impl|op)\s*\(|LIBRARY|Operator")
_SYSTEM_HEADER = re.compile(r"(?:assert|cuda|errno|float|limits|math|signal|string|time)\.h")
_CONDITIONAL_WORDS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif")


class _Directive(NamedTuple):
    word: str
    rest: str
    line: int


class Header(NamedTuple):
    """An included file, whose other tokens are looked at only if a name is sought in it."""

    file: SourceFile
    lines: tuple[int, ...]
    branches: tuple[tuple[Arm, ...] | None, ...]
    """From each of `lines` on, its own arms around the code, or None where no build has it."""

    def tokens(self) -> list[Token]:
        live = []
        for token in _lexed(self.file.text):
            branch = self.branches[bisect_right(self.lines, token.line) - 1]
            if branch is not None and token.kind != "directive":
                live.append(Token(*token[:3], branch) if branch else token)
        return live


class Unit:
    """A file after its directives: the tokens that some build compiles, each with its branch."""

    def __init__(self, file: SourceFile, given: Mapping[str, BuildMacro], project: Project) -> None:
        self.file = file
        self.tokens: list[Token] = []
        """An `#include` stays as a token of the kind `include`."""
        self.macros = MacroTable()
        self.own_macros: set[str] = set()
        self.headers: list[Header] = []
        self._project = project
        self._conditionals = Conditionals(self._sure_macro, given)
        self._included_under: dict[str, list[tuple[Arm, ...]]] = {file.path: [()]}
        self._found: dict[tuple[str, str], SourceFile | None] = {}

        guard = _guard_lines(_directives(file.text))
        for token in lex(file.text):
            if token.kind != "directive":
                self._keep(token)
            elif token.line not in guard:
                self._obey(_parsed(token), file)
        if line := unclosed_comment(file.text):
            raise Unparsable("a comment that opens here is never closed", line)
        # In a template, each arm of a `{% if %}` may open an `#if` for the same `#endif`.
        if self._conditionals.branch and "{%" not in file.text:
            raise Unparsable(f"`#{self._conditionals.branch[0].label}` is never closed")

    def unless_configured(self, condition: Condition) -> Condition:
        """A condition that the user's macros meet is none, until they change."""
        return True if implies(self._conditionals.configured, condition) else condition

    def _sure_macro(self, name: str) -> Macro | None:
        return self.macros.sure(name, self._conditionals.condition)

    def _keep(self, token: Token) -> None:
        if not self._conditionals.is_dead:
            branch = self._conditionals.branch
            self.tokens.append(Token(*token[:3], branch) if branch else token)

    def _obey(self, directive: _Directive, file: SourceFile) -> None:
        word, rest, line = directive
        condition = self._conditionals.condition
        if word in _CONDITIONAL_WORDS:
            self._conditionals.obey(word, rest)
        elif self._conditionals.is_dead:
            return
        elif word == "define" and (definition := parse_definition(rest)):
            self.macros.note(definition[0], len(self.tokens), condition, definition[1])
            if file is self.file:
                self.own_macros.add(definition[0])
        elif word == "undef" and (names := re.findall(r"\w+", rest)):
            self.macros.note(names[0], len(self.tokens), condition, None)
        elif word in ("include", "import") and (named := re.match(r'\s*["<]([^">\n]+)', rest)):
            self._obey_include(named[1], line, file)

    def _obey_include(self, name: str, line: int, includer: SourceFile) -> None:
        header = self._find(name, includer.path)
        if includer is self.file and header and self._lists_operators(header):
            for token in _lexed(header.text):
                if token.kind == "directive":
                    self._obey(_parsed(token), header)
                else:
                    self._keep(token._replace(line=line))
            return
        if includer is self.file:
            self._keep(Token("include", name, line))
        if header:
            self._include(header)

    def _lists_operators(self, header: SourceFile) -> bool:
        """Whether it is a list of calls to a macro of this file's, as in the X-macro idiom."""
        macros = [self._sure_macro(name) for name in self.own_macros if name in header.text]
        registers = any(macro and _REGISTERS.search(macro.body) for macro in macros)
        return registers and not re.search(rf"\.{DECLARING_METHOD}\s*\(", header.text)

    def _find(self, name: str, includer: str) -> SourceFile | None:
        key = name, posixpath.dirname(includer)
        if key not in self._found:
            # CMake and autoconf make `config.h` from `config.h.in`.
            spellings = (name, f"{name}.in") if "." in name else ()
            candidates = (path for each in spellings for path in self._candidates(each, includer))
            try:
                self._found[key] = next(filter(None, map(self._project.open, candidates)), None)
            except Unparsable:  # It is too large. A schema that needs it will be unknown.
                self._found[key] = None
        return self._found[key]

    def _candidates(self, name: str, includer: str) -> list[str]:
        namesakes = self._project.files_named(posixpath.basename(name))
        usual = _places_of(name, posixpath.dirname(includer))
        if listed := next((path for path in usual if path in namesakes), None):
            return [listed]
        # The build may have any folder on its include path. The one nearest the includer counts.
        fitting = group(
            (
                path
                for path in namesakes
                if f"/{path}".endswith(f"/{name}") or _is_below(name, path)
            ),
            lambda path: len(posixpath.commonpath([path, includer.lstrip("/")])),
        )
        nearest = fitting[max(fitting)] if fitting else []
        if len(nearest) == 1 and not _SYSTEM_HEADER.fullmatch(name):
            return nearest
        return list(usual)  # It may lie outside the tree, or behind a link.

    def _include(self, file: SourceFile) -> None:
        conditionals = self._conditionals
        earlier = self._included_under.setdefault(file.path, [])
        if not all(excludes(branch, conditionals.branch) for branch in earlier):
            return
        earlier.append(conditionals.branch)
        lines: list[int] = [0]
        branches: list[tuple[Arm, ...] | None] = [()]
        groups: dict[int, int] = {}
        depth = len(conditionals.branch)
        directives = _directives(file.text)
        guard = _guard_lines(directives)
        for directive in directives:
            closes_outer = (
                directive.word.startswith(("el", "endif")) and len(conditionals.branch) == depth
            )
            if directive.line in guard or closes_outer:
                continue
            self._obey(directive, file)
            if directive.word in _CONDITIONAL_WORDS:
                # Its arms are named by their place, so that it is the same for every includer.
                place = -zlib.crc32(f"{file.path}:{directive.line}".encode(errors="replace"))
                own = (
                    Arm(groups.setdefault(arm.group, place), arm.number, "", True)
                    for arm in conditionals.branch[depth:]
                )
                lines.append(directive.line)
                branches.append(None if conditionals.is_dead else tuple(own))
        conditionals.close_down_to(depth)
        self.headers.append(Header(file, tuple(lines), tuple(branches)))


@lru_cache(maxsize=16384)
def _places_of(name: str, folder: str) -> tuple[str, ...]:
    """The build's include paths are not known, so those that projects usually have are tried."""
    return tuple(
        posixpath.normpath(posixpath.join(above, inner, name))
        for above in folders_above(posixpath.join(folder, "file"))
        for inner in ("", "include")
    )


def _is_below(name: str, path: str) -> bool:
    """The repository may lie below the include path, as in `<executorch/runtime/core/error.h>`."""
    return "/" in path and name.endswith(f"/{path}")


def _parsed(token: Token) -> _Directive:
    match = _DIRECTIVE.match(token.text)
    return _Directive(match[1], match[2], token.line) if match else _Directive("", "", token.line)


@lru_cache(maxsize=4096)
def _directives(text: str) -> tuple[_Directive, ...]:
    return tuple(map(_parsed, lex_directives(text)))


@lru_cache(maxsize=64)
def _lexed(text: str) -> tuple[Token, ...]:
    return tuple(lex(text))


def _guard_lines(directives: Sequence[_Directive]) -> tuple[int, ...]:
    """The lines of an include guard's `#ifndef` and `#endif`, which are no build condition."""
    if len(directives) < 3 or (directives[0].word, directives[1].word) != ("ifndef", "define"):
        return ()
    name = re.findall(r"\w+", directives[0].rest)[:1]
    defined = re.findall(r"\w+|\S", directives[1].rest.partition("/")[0])
    if defined not in (name, [*name, "1"]):
        return ()
    depth = 0
    for directive in directives:
        if directive.word.startswith("if"):
            depth += 1
        elif directive.word == "endif":
            depth -= 1
        if depth == 0:
            return (directives[0].line, directive.line) if directive is directives[-1] else ()
    return ()
