"""What each statement of a C++ file sets and reads, for `readers/feeding.py` to trace.

The file is cut at each `;` and brace, before its macros are expanded. So a row of a table is a
statement, and what is shown of one is what was written.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from bccheck.model.facts import Unknown
from bccheck.model.location import Location
from bccheck.readers.cpp.brackets import find, inside, items, past, text_at, texts
from bccheck.readers.cpp.builds import REGISTERING_WORD
from bccheck.readers.cpp.lexer import Token, source_of
from bccheck.readers.cpp.names import Names
from bccheck.readers.cpp.preprocessor import Unit
from bccheck.readers.cpp.prototypes import Kind, Prototype, parameter_list, without_prefixes
from bccheck.readers.cpp.strings import CHANGING
from bccheck.readers.feeding import ARGUMENTS, RESULT, Feeders, Statement, is_computed, trace
from bccheck.readers.languages import can_be_imported

_CONTROL = ("if", "else", "for", "while", "do", "switch", "try", "catch", "case", "default")
_SCOPES = ("namespace", "class", "struct", "extern")
_KEYWORDS = ("const", "noexcept", "operator", "override")
_TYPE = " as a type"
_OF_ANY_CLASS = " of any class"
_MOST_NAMESAKES = 8
"""A name that more declarations have is a common word, and may mean any of them."""
_OTHERS = ("std", "c10", "at", "torch")


def feeders_in(names: Names, unknowns: Iterable[Unknown], imported: frozenset[str]) -> Feeders:
    computed = list(filter(is_computed, unknowns))
    if not computed and not imported:
        return Feeders()
    file = _File(names.build.unit)
    own = {key for statement in file.statements for key in statement.sets}

    def in_headers(key: str) -> Iterator[Statement]:
        if key.endswith(_OF_ANY_CLASS):  # However many have the name, each may be the one.
            for path, member in names.in_headers(key.removesuffix(_OF_ANY_CLASS)):
                if member.kind is Kind.VARIABLE and _has_string(member.body):
                    yield from _of_header(path, member, key)
        name = key.removesuffix(RESULT).removesuffix(_TYPE)
        is_sought = name.isidentifier() and name not in _KEYWORDS and key not in own
        found = list(islice(names.in_headers(name), _MOST_NAMESAKES + 1)) if is_sought else []
        for path, prototype in found if len(found) <= _MOST_NAMESAKES else ():
            if key.endswith(_TYPE) != (prototype.kind is Kind.ALIAS):
                continue
            if prototype.body or not key.endswith(RESULT):
                yield from _of_header(path, prototype, key)
            elif computed and len(found) == 1:  # Another file defines it.
                yield Statement(Location(path, 0), 0, (), (), offers=key)

    found = trace(file.statements, computed, imported, in_headers)
    exports = {each for each in found.exports if each.name not in file.private}
    if not computed:  # Callers of callers would otherwise take in most of a large tree.
        passing_on = file.taking_a_library | names.build.unit.own_macros
        exports = {each for each in exports if each.name in passing_on}
    return found._replace(exports=frozenset(exports))


def _of_header(path: str, found: Prototype, key: str) -> Iterator[Statement]:
    def statement(tokens: list[Token], text: str, reads: Collection[str] = ()) -> Statement:
        return Statement(Location(path, tokens[0].line), 0, [key], reads, lambda: text)

    name, body, written = found.name[-1], found.body, source_of(found.type)
    if key.endswith(RESULT):
        if found.kind is Kind.FUNCTION and _has_string(body):
            yield statement(body, source_of(body))
    elif found.kind is Kind.VARIABLE:
        rows = items(inside(body, 0)) if text_at(body, 0) == "{" else [body]
        yield from (statement(row, source_of(row)) for row in rows if row)
    elif found.type and found.kind is Kind.ALIAS:
        yield statement(found.type, f"using {name} = {written}")
    elif found.type and found.parameters:  # A schema may be inferred from its types.
        types = [token.text + _TYPE for token in chain(found.type, *found.parameters)]
        parameters = ", ".join(map(source_of, found.parameters))
        yield statement(found.type, f"{written} {name}({parameters})", types)


class _Block(NamedTuple):
    keys: dict[str, str]
    """For each local name, what stands for it in the trace."""
    function: str | None = None
    filled: frozenset[str] = frozenset()
    """In a list in braces, what the list goes into."""
    resumed: frozenset[str] = frozenset()
    """What the statement around it sets, which may go on after the closing brace."""
    is_private: bool = False


class _File:
    def __init__(self, unit: Unit) -> None:
        self._path = unit.file.path
        self.statements: list[Statement] = []
        self.private: set[str] = set()
        """The functions and macros that no other file can name."""
        self.taking_a_library: set[str] = set()
        self._cut(unit.tokens)
        for name in sorted(unit.own_macros):  # To use a macro is to call all that its body names.
            bodies = " ".join(macro.body for macro in unit.macros.every_definition(name))
            calls = [word + ARGUMENTS for word in re.findall(r"\w+", bodies)]
            calls += (word + RESULT for word in re.findall(r"(\w+)\(\)(?:\.|->)", bodies))
            self._pass_arguments(name, calls, is_private=True)

    def _cut(self, tokens: list[Token]) -> None:
        blocks = [_Block({})]
        head: list[Token] = []
        resumed: frozenset[str] = frozenset()
        for token in tokens:
            if token.text.isupper() and _is_macro_call(head):  # It holds its own semicolon.
                self._statement(head, blocks[-1])
                head = []
            is_in_for = token.text == ";" and text_at(head, 0) == "for" and _is_open(head)
            if token.text not in (";", "{", "}") or is_in_for:
                head += [token] if token.kind != "include" else []
                continue
            block = blocks[-1]
            if text_at(head, 0) in (",", ")"):
                block = block._replace(filled=resumed)
            if token.text == "{":
                blocks.append(self._opened_by(head, block))
            elif block.function is not None or block.filled or not _is_prototype(head):
                self._statement(head, block)
            if token.text == "}" and len(blocks) > 1:
                resumed = blocks.pop().resumed
            head = []

    def _opened_by(self, head: list[Token], outer: _Block) -> _Block:
        template, rest = without_prefixes(head)
        words = texts(rest)
        if words[:1] and words[0] in _CONTROL:
            return outer._replace(resumed=self._statement(head, outer))
        for index in range(1, len(words)):
            if words[index] == "[" and words[index - 1] in ("=", "(", ",", "return"):
                return self._lambda(head, rest, index, outer)
        opening = parameter_list(rest)
        is_at_top = outer.function is None and not outer.filled
        if is_at_top and opening and not _is_open(rest):
            name = words[opening - 1]
            if opening > 1 and words[opening - 3 : opening - 1] != [name, "::"]:
                # A schema may be inferred from any function but a constructor.
                self._add(rest, {name}, set(), "")
            if any(word.endswith("Library") for word in words):
                self.taking_a_library.add(name)
            private = outer._replace(is_private=outer.is_private or "static" in words)
            return self._body(name, [*template, *_parameters(rest, opening)], private)
        if is_at_top and head and not rest:  # The block of a macro, such as a library's.
            return self._body("", (), outer)
        if words[:1] and words[0] in _SCOPES:
            inner = self._body(text_at(rest, 1), template, outer) if template else outer
            is_private = outer.is_private or words == ["namespace"]
            return inner._replace(function=outer.function, is_private=is_private)
        sets = self._statement(head, outer)
        return outer._replace(filled=sets, resumed=sets)

    def _lambda(self, head: list[Token], rest: list[Token], start: int, outer: _Block) -> _Block:
        """It goes by the name of the variable that it, or its result, is put in."""
        sets = self._statement(head, outer)
        name = text_at(rest, start - 2) if rest[start - 1].text == "=" else ""
        key = outer.keys.get(name, name)
        self.statements.append(Statement(Location(self._path, 0), 0, [key], [key + RESULT]))
        return self._body(key, _parameters(rest, past(rest, start)), outer)._replace(resumed=sets)

    def _body(self, function: str, parameters: Iterable[str], outer: _Block) -> _Block:
        keys = {name: self._local(name) for name in parameters}
        self._pass_arguments(function, list(keys.values()), outer.is_private)
        return _Block(outer.keys | keys, function)

    def _local(self, name: str) -> str:
        return f"{name}@{len(self.statements)}"

    def _pass_arguments(self, function: str, receivers: list[str], is_private: bool) -> None:
        if function in ("", "op", "selective_class_") or REGISTERING_WORD.fullmatch(function):
            return  # The reader knows what a call of it declares.
        if is_private and not can_be_imported(self._path):
            self.private.add(function)
        key, nowhere = function + ARGUMENTS, Location(self._path, 0)
        offers = key if function.isidentifier() else ""
        self.statements.append(Statement(nowhere, 0, receivers, [key], offers=offers))

    def _statement(self, tokens: list[Token], block: _Block) -> frozenset[str]:
        """Returns what it sets."""
        sets, reads = set(block.filled), set()
        has_string = _has_string(tokens)
        for index, token in enumerate(tokens):
            if token.kind != "name":
                continue
            name, before, after = token.text, text_at(tokens, index - 1), text_at(tokens, index + 1)
            is_declared, is_member = _is_declared(tokens, index), before in (".", "->")
            if is_declared and block.function is not None:
                block.keys[name] = self._local(name)
            key = name if is_member else block.keys.get(name, name)
            is_called = (
                after in ("(", "<") and text_at(tokens, index + 2) != "<" and not is_declared
            )
            is_constructed = after.isidentifier() and text_at(tokens, index + 2) in ("(", "")
            # Kernels call members of many names, and a registration has a name to pass.
            if (is_called and (has_string or not is_member)) or is_constructed:
                sets.add(key + ARGUMENTS)
            key += RESULT if is_called else ""
            if is_declared or _is_changed(tokens, index):
                sets.add(key)
            elif key != name or not (is_member or after.isidentifier() or after in ("::", "&")):
                is_foreign = before == "::" and text_at(tokens, index - 2) in _OTHERS
                reads.update([] if is_foreign else [key])
            if before == "::" and text_at(tokens, index - 2) in block.keys:  # `T::schema`
                reads.add(name + _OF_ANY_CLASS)
            if name == "return":
                sets.add(f"{block.function}{RESULT}")
        if any(token.kind != "other" for token in tokens):
            is_appended = re.search(r"\+=|< <|\. append", " ".join(texts(tokens))) is not None
            declared = {key for key in sets if key.endswith(self._local(""))}
            texts_built = (key for key in sets if is_appended or key in declared)
            part_of = max((key for key in texts_built if not key.endswith(")")), default="")
            self._add(tokens, sets, reads, part_of if not block.filled else "")
        return frozenset(sets)

    def _add(self, tokens: list[Token], sets: set[str], reads: set[str], part_of: str) -> None:
        tokens = list(dropwhile(lambda token: token.text == ",", tokens))
        location, source = Location(self._path, tokens[0].line), partial(source_of, tokens)
        found = Statement(location, tokens[-1].line, sets, reads, source, part_of=part_of)
        self.statements.append(found)


def _has_string(tokens: list[Token]) -> bool:
    return any(token.kind == "string" for token in tokens)


def _is_macro_call(tokens: list[Token]) -> bool:
    is_like_one = text_at(tokens, 0).isupper() and text_at(tokens, 1) == "("
    return is_like_one and tokens[-1].text == ")" and not _is_open(tokens)


def _is_open(tokens: list[Token]) -> bool:
    return texts(tokens).count("(") > texts(tokens).count(")")


def _is_prototype(head: list[Token]) -> bool:
    """`Binder b(NAME)` looks like one, but has no type between its parentheses."""
    rest = without_prefixes(head)[1]
    opening = parameter_list(rest) if text_at(rest, 0) != "extern" else find(rest, "(")
    if opening is None or _has_string(rest):
        return False
    return re.search(r"^$|\w[ &*]|>\w", source_of(inside(rest, opening))) is not None


def _parameters(head: list[Token], opening: int) -> list[str]:
    listed = items(inside(head, opening)) if text_at(head, opening) == "(" else []
    return [name for each in listed for name in texts(each[: find(each, "=", "[")][-1:])]


def _is_declared(tokens: list[Token], index: int) -> bool:
    """Whether a name stands there with a type before it."""
    if text_at(tokens, index + 1) not in ("=", ":", "(", "[", ""):
        return False
    index -= 1
    while text_at(tokens, index) in ("*", "&", "&&"):
        index -= 1
    before = text_at(tokens, index)
    return before == ">" or (before.isidentifier() and before not in ("return", "else", "new"))


def _is_changed(tokens: list[Token], index: int) -> bool:
    end = past(tokens, index + 1) if text_at(tokens, index + 1) in ("(", "[") else index + 1
    following = text_at(tokens, end)
    if following in (".", "->"):
        return text_at(tokens, end + 1) in CHANGING
    return following in ("=", "+=") or following == text_at(tokens, end + 1) == "<"
