"""Obeys the directives of a file and of the project's headers that it includes.

Every arm of an `#if` that some build may take is kept, as every build's operators are somebody's.
A header's directives are obeyed in the same way as the file's own.
"""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from bccheck.sources.cpp.conditionals import Conditionals, excludes
from bccheck.sources.cpp.lexer import Arm, Token, lex, lex_directives
from bccheck.sources.cpp.macro_table import MacroTable
from bccheck.sources.cpp.macros import Macro, parse_definition
from bccheck.sources.project import Project, SourceFile, Unparsable, folders_above

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)", re.DOTALL)
_CONDITIONAL_WORDS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif")


class _Directive(NamedTuple):
    word: str
    rest: str
    line: int


class Header(NamedTuple):
    """An included file, whose other tokens are looked at only if a name is sought in it."""

    file: SourceFile
    lines: list[int]
    branches: list[tuple[Arm, ...] | None]
    """From each of `lines` on, the arms around the code, or None where no build has it."""

    def tokens(self) -> list[Token]:
        live = []
        for token in _lexed(self.file.text):
            branch = self.branches[bisect_right(self.lines, token.line) - 1]
            if branch is not None and token.kind != "directive":
                live.append(token._replace(branch=branch) if branch else token)
        return live


class Unit:
    """A file after its directives: the tokens that some build compiles, each with its branch."""

    def __init__(self, file: SourceFile, project: Project) -> None:
        self.file = file
        self.tokens: list[Token] = []
        """An `#include` stays as a token of the kind `include`."""
        self.macros = MacroTable()
        self.own_macros: set[str] = set()
        self.headers: list[Header] = []
        self._project = project
        self._conditionals = Conditionals(self._sure_macro)
        self._included_under: dict[str, list[tuple[Arm, ...]]] = {file.path: [()]}
        self._found: dict[tuple[str, str], SourceFile | None] = {}

        guard = _guard_lines(_directives(file.text))
        for token in lex(file.text):
            if token.kind != "directive":
                self._keep(token)
            elif token.line not in guard:
                self._obey(_parsed(token), file)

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
            if file is self.file:
                self._keep(Token("include", named[1], line))
            if header := self._find(named[1], file.path):
                self._include(header)

    def _find(self, name: str, includer: str) -> SourceFile | None:
        key = name, posixpath.dirname(includer)
        if key not in self._found:
            candidates = _places_of(name, includer) if "." in name else ()
            try:
                self._found[key] = next(filter(None, map(self._project.open, candidates)), None)
            except Unparsable:  # It is too large. A schema that needs it will be unknown.
                self._found[key] = None
        return self._found[key]

    def _include(self, file: SourceFile) -> None:
        conditionals = self._conditionals
        earlier = self._included_under.setdefault(file.path, [])
        if not all(excludes(branch, conditionals.branch) for branch in earlier):
            return
        earlier.append(conditionals.branch)
        header = Header(file, [0], [conditionals.branch])
        self.headers.append(header)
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
                header.lines.append(directive.line)
                header.branches.append(None if conditionals.is_dead else conditionals.branch)
        conditionals.close_down_to(depth)


def _places_of(name: str, includer: str) -> Iterator[str]:
    """The build's include paths are not known, so those that projects usually have are tried."""
    folders = folders_above(includer)
    for folder in folders:
        yield posixpath.normpath(posixpath.join(folder, name))
        yield posixpath.normpath(posixpath.join(folder, "include", name))
    # A repository's top may stand for the first part, as in `<executorch/runtime/core/error.h>`.
    if name.count("/") > 1 and not name.startswith("."):
        yield name.partition("/")[2]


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
