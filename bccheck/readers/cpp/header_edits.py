"""Tells which names an edit of a header touches, so that only their seekers are read again."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from itertools import groupby

from bccheck.readers.cpp.lexer import Arm, Token, lex
from bccheck.readers.cpp.preprocessor import MENTION, WHOLE_HEADER, guard_lines, parse_directive
from bccheck.readers.cpp.prototypes import Prototypes

_ANY_READER = ""
"""What stands under this key matters whatever a reader has sought."""


def touched_names(old: str, new: str) -> set[str] | None:
    """The names that the two texts define differently, or None if that is not all that differs."""
    before, after = _Outline(old).parts, _Outline(new).parts
    touched = {name for name in before.keys() | after.keys() if before[name] != after[name]}
    return None if _ANY_READER in touched else touched | {WHOLE_HEADER}


class _Outline:
    def __init__(self, text: str) -> None:
        self.parts: dict[str, list[object]] = defaultdict(list)
        """All that a reader can learn of each name, with the `#if`s around it and with no lines."""
        self._branch: tuple[Arm, ...] = ()
        self._includes = 0
        self._definitions: Counter[str] = Counter()
        directives, code = [], []
        for token in lex(text):
            if token.kind == "directive":
                directives.append(parse_directive(token))
                self._obey(directives[-1].word, directives[-1].rest)
            else:
                code.append(Token(token.kind, token.text, 0, self._branch))
        self.parts[_ANY_READER] += [bool(guard_lines(directives)), self._branch]
        self._note_code(code)

    def _obey(self, word: str, rest: str) -> None:
        names = re.findall(r"\w+", rest)
        for name in names:
            self.parts[MENTION + name].append(rest)
        if word.startswith(("if", "el")):
            # A test means something else once a definition or an `#include` has moved past it.
            earlier = [self._includes, *(self._definitions[name] for name in names)]
            label = f"{word} {rest} {earlier}"
            if word.startswith("el") and self._branch:
                label = f"{self._branch[-1].label} {label}"
                self._branch = self._branch[:-1]
            self._branch += (Arm(0, 0, label, True),)
        elif word == "endif":
            self._branch = self._branch[:-1]
        elif word in ("define", "undef") and names:
            self._definitions[names[0]] += 1
            self.parts[names[0]].append((word, rest, self._branch, self._includes))
        elif word == "include":
            self._includes += 1
            self.parts[_ANY_READER].append((rest, self._branch))

    def _note_code(self, code: list[Token]) -> None:
        prototypes = Prototypes(code)
        for name, declared in prototypes.by_name.items():
            self.parts[name] += declared
        self.parts[_ANY_READER] += prototypes.used_namespaces
        # An arm that no build takes is dropped, and with it a brace that it leaves open.
        balance: Counter[tuple[Arm, ...]] = Counter()
        for token in code:
            balance[token.branch] += {"{": 1, "}": -1}.get(token.text, 0)
        self.parts[_ANY_READER] += (item for item in balance.items() if item[1])
        for _, tokens in groupby(code, lambda token: token.text == ";"):
            statement = tuple(tokens)
            for name in {token.text for token in statement if token.kind == "name"}:
                self.parts[MENTION + name].append(statement)
