"""Obeys the directives of a file and of the project's headers that it includes.

Every arm of an `#if` that some build may take is kept, as every build's operators are somebody's.
A header's directives are obeyed in the same way as the file's own.
"""

from __future__ import annotations

import posixpath
import re
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.model.conditions import Condition, implies
from bccheck.readers.cpp.conditionals import Conditionals, excludes
from bccheck.readers.cpp.lexer import (
    BEFORE_A_DIRECTIVE,
    Arm,
    Token,
    lex,
    lex_directives,
    unclosed_comment,
    under,
)
from bccheck.readers.cpp.macros import Macro, MacroTable, parse_definition
from bccheck.readers.markers import DECLARING_METHOD
from bccheck.readers.options import BuildMacro
from bccheck.readers.project import Project, SourceFile, Unparsable, folders_above

_DIRECTIVE = re.compile(rf"{BEFORE_A_DIRECTIVE}#\s*(\w*)(.*)", re.DOTALL)
_INCLUDED = re.compile(r'\s*["<]([^">\n]+)')
_REGISTERS = re.compile(rf"\.(?:{DECLARING_METHOD}|impl|op)\s*\(|LIBRARY|Operator")
_PYTORCHS_FOLDERS = ("torch", "ATen", "c10")
_SYSTEM_HEADER = re.compile(r"(?:assert|cuda|errno|float|limits|math|signal|string|time)\.h")
_CONDITIONAL_WORDS = {"if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif"}
# Beside the names of macros and declarations, a reading may have looked up these.
MENTION = "="
"""Stands before a name of which any mention in a header may count."""
WHOLE_HEADER = "*"


class _Directive(NamedTuple):
    word: str
    rest: str
    line: int


class Header(NamedTuple):
    """An included file, whose other tokens are looked at only if a name is sought in it."""

    file: SourceFile
    dead: tuple[int, ...]
    """The lines of the `#if`s and their kin after which no build has the code."""

    def tokens(self) -> list[Token]:
        tokens = [token for token in _lexed(self.file.text) if token.kind != "directive"]
        lines = [token.line for token in tokens]
        live: list[Token] = []
        branch: tuple[Arm, ...] = ()
        start, is_dead = 0, False
        for word, _, line in _header_directives(self.file.text):
            if word not in _CONDITIONAL_WORDS:
                continue
            end = bisect_left(lines, line)
            live += () if is_dead else under(branch, tokens[start:end])
            start, is_dead = end, line in self.dead
            if word.startswith("if"):
                # Its arms are named by their place, so that they are the same for every includer.
                place = f"{self.file.path}:{line}".encode(errors="replace")
                branch = (*branch, Arm(-zlib.crc32(place), 0, "", True))
            elif word == "endif":
                branch = branch[:-1]
            else:
                branch = (*branch[:-1], branch[-1]._replace(number=branch[-1].number + 1))
        return live if is_dead else [*live, *under(branch, tokens[start:])]


class Unit:
    """A file after its directives: the tokens that some build compiles, each with its branch."""

    def __init__(self, file: SourceFile, given: Mapping[str, BuildMacro], project: Project) -> None:
        self.file = file
        self.tokens: list[Token] = []
        """An `#include` stays as a token of the kind `include`."""
        self.macros = MacroTable()
        self.own_macros: set[str] = set()
        self.headers: list[Header] = []
        self.looked_up = self.macros.looked_up
        """The names that were sought. An edit of a header that touches none changes no fact."""
        self._project = project
        self._conditionals = Conditionals(self._sure_macro, given)
        self._included_under: dict[str, list[tuple[Arm, ...]]] = defaultdict(list)
        self._included_under[file.path].append(())
        guard = guard_lines(_directives(file.text))
        for is_directive, tokens in groupby(lex(file.text), lambda each: each.kind == "directive"):
            if not is_directive:
                self._keep(tokens)
                continue
            for token in tokens:
                if token.line not in guard:
                    self._obey(parse_directive(token), file)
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

    def _keep(self, tokens: Iterable[Token]) -> None:
        if self._conditionals.condition is not False:
            self.tokens += under(self._conditionals.branch, tokens)

    def _obey(self, directive: _Directive, file: SourceFile) -> None:
        word, rest, line = directive
        condition = self._conditionals.condition
        if word in _CONDITIONAL_WORDS:
            self._conditionals.obey(word, rest)
        elif condition is False:
            return
        elif word == "define" and (definition := parse_definition(rest)):
            self.macros.note(definition[0], len(self.tokens), condition, definition[1])
            if file is self.file:
                self.own_macros.add(definition[0])
        elif word == "undef" and (names := re.findall(r"\w+", rest)):
            self.macros.note(names[0], len(self.tokens), condition, None)
        elif word == "include":
            self._obey_include(rest, line, file)

    def _obey_include(self, name: str, line: int, includer: SourceFile) -> None:
        header = self._find(name, includer.path)
        if includer is self.file and header and self._lists_operators(header):
            self.looked_up.add(WHOLE_HEADER)
            for token in _lexed(header.text):
                if token.kind == "directive":
                    self._obey(parse_directive(token), header)
                else:
                    self._keep([Token(token.kind, token.text, line)])
            return
        if includer is self.file:
            self._keep([Token("include", name, line)])
        if header:
            self._include(header)

    def _lists_operators(self, header: SourceFile) -> bool:
        """Whether it is a list of calls to a macro of this file's, as in the X-macro idiom."""
        macros = ((name, self._sure_macro(name)) for name in self.own_macros)
        names = [name for name, macro in macros if macro and _REGISTERS.search(macro.body)]
        registers = any(name in header.text for name in names)
        self.looked_up.update([WHOLE_HEADER] if registers else (MENTION + each for each in names))
        return registers and not re.search(rf"\.{DECLARING_METHOD}\s*\(", header.text)

    def _find(self, name: str, includer: str) -> SourceFile | None:
        def find() -> SourceFile | None:
            # CMake and autoconf make `config.h` from `config.h.in`.
            spellings = (name, f"{name}.in") if "." in name else ()
            candidates = (path for each in spellings for path in self._candidates(each, includer))
            try:
                found = next(filter(None, map(self._project.open, candidates)), None)
                return found or next(filter(None, map(self._copied_by_the_build, spellings)), None)
            except Unparsable:  # It is too large. A schema that needs it will be unknown.
                return None

        return self._project.remembered((name, includer.rpartition("/")[0]), find)

    def _copied_by_the_build(self, name: str) -> SourceFile | None:
        """A build may put a header into another folder, as `cmake/ops.h.in` into `acme/ops.h`.

        A namesake is as likely another project's, so only one whose macros register counts.
        """
        folder, _, basename = name.rpartition("/")
        if not folder or folder.partition("/")[0] in _PYTORCHS_FOLDERS:
            return None
        namesakes = self._project.files_named(basename)
        header = self._project.open(namesakes[0]) if len(namesakes) == 1 else None
        directives = _header_directives(header.text) if header else ()
        bodies = (each.rest for each in directives if each.word == "define")
        return header if any(map(_REGISTERS.search, bodies)) else None

    def _candidates(self, name: str, includer: str) -> list[str]:
        namesakes = self._project.files_named(posixpath.basename(name))
        usual = _places_of(name, posixpath.dirname(includer))
        if listed := next((path for path in usual if path in namesakes), None):
            return [listed]
        # The build may have any folder on its include path. The one nearest the includer counts.
        fitting = [path for path in namesakes if _may_be_named(path, name)]
        relative = includer.lstrip("/")
        depths = group(fitting, lambda path: len(posixpath.commonpath([path, relative])))
        nearest = depths[max(depths)] if depths else []
        if len(nearest) == 1 and not _SYSTEM_HEADER.fullmatch(name):
            return nearest
        return list(usual)  # It may lie outside the tree, or behind a link.

    def _include(self, file: SourceFile) -> None:
        conditionals = self._conditionals
        for branch in self._included_under[file.path]:
            if not branch or not excludes(branch, conditionals.branch):
                return
        self._included_under[file.path].append(conditionals.branch)
        dead = []
        included = self._project.remembered(file.path, lambda: self._included_by(file))
        for directive in _header_directives(file.text):
            word, rest, line = directive
            if word == "include":
                if (header := included[rest]) and conditionals.condition is not False:
                    self._include(header)
            elif word in _CONDITIONAL_WORDS:
                conditionals.obey(word, rest)
                if conditionals.condition is False:
                    dead.append(line)
            else:
                self._obey(directive, file)
        self.headers.append(Header(file, tuple(dead)))

    def _included_by(self, header: SourceFile) -> dict[str, SourceFile | None]:
        names = (each.rest for each in _header_directives(header.text) if each.word == "include")
        return {name: self._find(name, header.path) for name in names}


@lru_cache(maxsize=16384)
def _places_of(name: str, folder: str) -> tuple[str, ...]:
    """The build's include paths are not known, so those that projects usually have are tried."""
    return tuple(
        posixpath.normpath(posixpath.join(above, inner, name))
        for above in folders_above(posixpath.join(folder, "file"))
        for inner in ("", "include")
    )


def _may_be_named(path: str, name: str) -> bool:
    """The repository may lie below the include path, as in `<executorch/runtime/core/error.h>`."""
    return f"/{path}".endswith(f"/{name}") or ("/" in path and name.endswith(f"/{path}"))


def parse_directive(token: Token) -> _Directive:
    """For an `#include` or an `#import`, the rest is the name of the file."""
    match = _DIRECTIVE.match(token.text)
    word, rest = match.groups() if match else ("", "")
    if word in ("include", "import"):
        named = _INCLUDED.match(rest)
        word, rest = ("include", named[1]) if named else ("", rest)
    return _Directive(word, rest, token.line)


@lru_cache(maxsize=4096)
def _header_directives(text: str) -> list[_Directive]:
    """A header can neither close an `#if` of the file that includes it, nor leave one open."""
    directives = _directives(text)
    guard = guard_lines(directives)
    kept, depth = [], 0
    for each in directives:
        is_stray = depth == 0 and each.word in _CONDITIONAL_WORDS and not each.word.startswith("if")
        if each.line not in guard and each.word != "pragma" and not is_stray:
            kept.append(each)
            depth += (each.word in ("if", "ifdef", "ifndef")) - (each.word == "endif")
    return kept + [_Directive("endif", "", len(text))] * depth


def _directives(text: str) -> tuple[_Directive, ...]:
    return tuple(map(parse_directive, lex_directives(text)))


_lexed = lru_cache(maxsize=64)(lex)


def guard_lines(directives: Sequence[_Directive]) -> tuple[int, ...]:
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
