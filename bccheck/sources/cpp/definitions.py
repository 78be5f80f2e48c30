"""Turns a call of `def` into a declaration, or into an unknown that says why it cannot be one."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator

from bccheck import limits
from bccheck.facts import Declaration, Site, Unknown
from bccheck.location import Location
from bccheck.sources.cpp.builds import Build
from bccheck.sources.cpp.conditionals import condition_of
from bccheck.sources.cpp.lexer import Arm, Token, source_of, split_arguments
from bccheck.sources.cpp.library_calls import LibraryCall
from bccheck.sources.cpp.strings import Strings
from bccheck.sources.holes import has_holes, known_start, shown
from bccheck.sources.project import Unparsable
from bccheck.sources.schema_text import declare, looks_like_schema, name_in


def per_build(
    tokens: list[Token], outer: tuple[Arm, ...]
) -> Iterator[tuple[tuple[Arm, ...], list[Token]]]:
    """An argument as each combination of the `#if` arms inside it leaves it."""
    groups: dict[int, dict[Arm | None, None]] = {}
    for token in tokens:
        for arm in token.branch[len(outer) :]:
            if arm.condition is not True:
                groups.setdefault(arm.group, {})[arm] = None
    for arms in groups.values():
        present = [arm for arm in arms if arm]
        has_every_arm = [arm.number for arm in present] == list(range(len(present)))
        if not (has_every_arm and present[-1].label.endswith("else")):
            arms[None] = None
    if math.prod(map(len, groups.values())) > limits.MACRO_ALTERNATIVES:
        limit = f"the limit of {limits.MACRO_ALTERNATIVES}"
        raise Unparsable(
            f"the `#if`s in a schema combine in more ways than {limit}", tokens[0].line
        )
    for chosen in itertools.product(*groups.values()):
        branch = (*outer, *filter(None, chosen))
        if condition_of(branch) is not False:
            yield branch, [token for token in tokens if _is_within(token.branch, branch)]


def _is_within(own: tuple[Arm, ...], branch: tuple[Arm, ...]) -> bool:
    return all(arm in branch or arm.condition is True for arm in own)


class Definitions:
    def __init__(self, build: Build, strings: Strings, name_of_file: str) -> None:
        self._build = build
        self._strings = strings
        self._name_of_file = name_of_file
        self._path = build.unit.file.path
        self._lines = build.unit.file.text.split("\n")

    def of_class(self, call: LibraryCall) -> Unknown:
        tokens = self._build.tokens
        opening = next((i for i in range(call.position, len(tokens)) if tokens[i].text == "("), 0)
        names = [token.text for token in tokens[call.position : opening] if token.kind == "name"]
        end = opening
        while (
            end < len(tokens)
            and tokens[end].text == "("
            and (split := split_arguments(tokens, end))
        ):
            end = split[1]
            if end + 2 < len(tokens) and tokens[end].text == ".":
                end += 2
        source = source_of(tokens[call.position : end])
        reason = "a custom class, whose methods are inferred from C++"
        # Named, so that it is never taken for an operator that vanished from its file.
        name = names[-1] if names else "class_"
        return Unknown(Location(self._path, call.token.line), reason, name, self._path, source)

    def of_call(self, call: LibraryCall) -> Iterator[Declaration | Unknown]:
        for branch, tokens in per_build(call.arguments[0], call.token.branch):
            text = self._strings.text_of(tokens, call.position)
            may_be_schema = looks_like_schema(text) or ("(" in text and "->" in text)
            if call.handle or may_be_schema:  # Otherwise it is pybind's `def`, or a class's.
                yield self._definition(call, text, branch, tokens)

    def _definition(
        self, call: LibraryCall, text: str, branch: tuple[Arm, ...], tokens: list[Token]
    ) -> Declaration | Unknown:
        namespace = call.handle.namespace if call.handle else ""
        literals = [token for token in tokens if token.kind == "string"] or [call.token]
        first = min(token.line for token in literals)
        last = max(token.line + token.text.count("\n") for token in literals)
        location = Location(self._path, first)

        def unknown(reason: str, source: str) -> Unknown:
            start = known_start(text)
            name = name_in(start, namespace) if "(" in start or start == text else ""
            return Unknown(location, reason, name, self._path, source)

        if "{{" in text or "{%" in text or any(token.text == "%" for token in tokens):
            return unknown("its schema is a template", shown(text))
        if has_holes(text) or not text:
            return unknown("its schema is computed", shown(text))
        if "(" not in text:
            source = ", ".join(map(source_of, call.arguments))
            return unknown("its schema is inferred from a C++ function", source)
        unset = re.search(r"[=\[] ?([A-Z][A-Z\d_]*) ?[,)\]]", text)
        if unset and unset[0] not in self._build.unit.file.text:
            remedy = "set it with --define or in the config"
            return unknown(f"its schema holds the macro `{unset[1]}`; {remedy}", text)
        site = Site(self._path, ", ".join(arm.label for arm in branch), condition_of(branch))
        excerpt = "\n".join(self._lines[first - 1 : last])
        placeholder = call.handle.helper if call.handle else self._name_of_file
        return declare(text, namespace, location, site, excerpt, placeholder)
