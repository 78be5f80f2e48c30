"""Finds what a C++ name means at a place: through namespaces, bases, aliases and headers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from bccheck.readers.cpp.brackets import items, qualified_name
from bccheck.readers.cpp.builds import Build
from bccheck.readers.cpp.lexer import code_of
from bccheck.readers.cpp.preprocessor import Header
from bccheck.readers.cpp.prototypes import Kind, Prototype, Prototypes, Scope

_DEEPEST = 16
_ACCESS = ("public", "private", "protected", "virtual")

# Nearly every header has these words, and to cut all of those into statements takes seconds.
_NEVER_DECLARED = ("at", "c10", "torch", "std", "native", "true", "false")
# A word that follows `.`, `->`, `(`, `=` or `return` is only used there.
_DECLARED = re.compile(
    r"\b(?<![.(])(?<!->)(?<!= )(?<!return )(\w+)\b(?=\s*(?:[(=;{<\[]|:(?!:)|final\b|[A-Z_]{2,}\b))"
)


class Names:
    def __init__(self, build: Build) -> None:
        self.build = build
        self._namesakes: dict[str, list[Prototype]] = {}
        self._depth = 0

    @cached_property
    def own(self) -> Prototypes:
        return Prototypes(self.build.tokens)

    def find(self, parts: list[str], scope: Scope) -> list[Prototype]:
        """All declarations of the name in the innermost scope that has any."""
        if not parts or self._depth > _DEEPEST or not self.named(parts[-1]):
            return []
        self._depth += 1
        found = self._innermost(parts, scope)
        self._depth -= 1
        return found

    def of_kind(self, kind: Kind, parts: list[str], scope: Scope) -> list[Prototype]:
        return [each for each in self.find(parts, scope) if each.kind is kind]

    def _innermost(self, parts: list[str], scope: Scope) -> list[Prototype]:
        for length in range(len(scope), -1, -1):
            if found := self._members(scope[:length], parts):
                return found
        found = []
        for place, namespace in self._used_namespaces:
            for length in range(len(place), -1, -1):
                found += self._members((*place[:length], *namespace), parts)
        return found

    def _members(self, scope: Scope, parts: list[str]) -> list[Prototype]:
        wanted = (*scope, *parts)
        if found := [each for each in self.named(parts[-1]) if each.name == wanted]:
            return found
        # What holds the name may be an alias, or a class that inherits it.
        for holder in self.named(wanted[-2]) if len(wanted) > 1 else ():
            if holder.name == wanted[:-1] and holder.kind in (Kind.ALIAS, Kind.CLASS):
                for written in items(holder.type):
                    base = qualified_name([each for each in written if each.text not in _ACCESS])[0]
                    if found := self.find([*base, parts[-1]], holder.scope):
                        return found
        if len(parts) > 2:  # `alias::inner::name`
            for holder in self._members(scope, parts[:1]):
                if holder.kind is Kind.ALIAS:
                    return self.find([*qualified_name(holder.type)[0], *parts[1:]], holder.scope)
        return []

    @cached_property
    def _used_namespaces(self) -> list[tuple[Scope, Scope]]:
        headers = (each for each in self.build.unit.headers if _uses_a_namespace(each.file.text))
        files = (self.own, *map(_of_header, headers))
        return list(dict.fromkeys(pair for each in files for pair in each.used_namespaces))

    def named(self, name: str) -> list[Prototype]:
        if name not in self._namesakes:
            found = [prototype for _, prototype in self.in_headers(name)]
            self._namesakes[name] = found + self.own.by_name.get(name, [])
        return self._namesakes[name]

    @cached_property
    def _headers(self) -> list[tuple[Header, frozenset[str]]]:
        """A file may include more than the cache of `_declarable` holds, so it is asked once."""
        return [(header, _declarable(header.file.text)) for header in self.build.unit.headers]

    def in_headers(self, name: str) -> Iterator[tuple[str, Prototype]]:
        """Each with its file. Only the headers that have the name are cut into statements."""
        self.build.unit.looked_up.add(name)
        for header, words in () if name in _NEVER_DECLARED else self._headers:
            if name in words:
                for prototype in _of_header(header).by_name.get(name, ()):
                    yield header.file.path, prototype


@lru_cache(maxsize=4096)
def _uses_a_namespace(text: str) -> bool:
    return "using namespace" in text


@lru_cache(maxsize=512)
def _of_header(header: Header) -> Prototypes:
    return Prototypes(header.tokens())


@lru_cache(maxsize=4096)
def _declarable(text: str) -> frozenset[str]:
    """The words that stand as a declared name does. A namespace or a qualifier is none."""
    return frozenset(_DECLARED.findall(re.sub(r"namespace[ \w:]*[{;]", " ", code_of(text))))
