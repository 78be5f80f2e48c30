"""What the body of a C++ function plainly does with its parameters."""

from __future__ import annotations

import re

from bccheck.model.signatures import Body
from bccheck.readers.cpp.brackets import find, inside, items, past, text_at, texts
from bccheck.readers.cpp.lexer import Token
from bccheck.readers.forms import COPYING_METHODS, REORDERING_METHODS, VIEW_METHODS

# These are matched against the body's tokens, with a space between each two.
_WRITING_CALL = re.compile(r"[;{}] (\w+) \. (?!requires_grad)[a-z]\w*[a-z]_ \(")
_ACCESSOR = re.compile(r" (\w+) = (\w+) \. (?:\w*accessor\w*|(?:mutable_)?data_ptr) [<(][^;]*\) ;")
_ELEMENT_WRITE = re.compile(r"[;{})] (\w+) (?:\[ [^;=]*?\] )+(?:[-*/|&] )?\+?= ")
_ASSIGNED = re.compile(r" (\w+) = ")
_MAKES_A_TENSOR = re.compile(r" (?:new_)?(?:empty|zeros|ones|full)(?:_strided)? \(")
_CHECK = re.compile(r"\w*(?:CHECK|ASSERT)\w* \([^;]*;")
_CONCRETE_SIZE = re.compile(r" (\w+) \. (size|sizes|numel) \(")
_KEEP_THE_TENSOR = (*VIEW_METHODS, "value", "value_or")


def body_of(body: list[Token], parameters: list[str], tensors: set[str]) -> Body:
    """What it does with a name counts only if that is never given another value."""
    if not body or texts(body[1:3]) == ["(", "false"]:  # It only raises an error.
        return Body()
    code = f"; {' '.join(texts(body))} "
    assigned = _ASSIGNED.findall(code)
    kept = {name: index for index, name in enumerate(parameters) if name and name not in assigned}
    accessors = {local: of for local, of in _ACCESSOR.findall(code) if assigned.count(local) == 1}
    written = set(_WRITING_CALL.findall(code))
    written.update(accessors[name] for name in _ELEMENT_WRITE.findall(code) if name in accessors)
    sizes = _CONCRETE_SIZE.findall(_CHECK.sub("", code)) if _MAKES_A_TENSOR.search(code) else []
    asked = (f"{name}.{method}" for name, method in sizes if name in kept and name in tensors)
    return Body(
        writes=frozenset(kept[name] for name in written if name in kept),
        returns=frozenset(_returned(body, kept, assigned)),
        concrete_size=next(asked, ""),
    )


def _returned(body: list[Token], kept: dict[str, int], assigned: list[str]) -> set[tuple[int, int]]:
    origins, returned = dict(kept), set()
    # These methods, and the locals that hold what one of them gave.
    reordering = set(REORDERING_METHODS)
    index = 0
    while index < len(body):
        text = body[index].text
        if text == "[" and text_at(body, index - 1) in ("=", "(", ","):  # It opens a lambda.
            index = past(body, find(body, "{", start=index) or index)
            continue
        if text in ("=", "return"):
            value = body[index + 1 : find(body, ";", start=index)]
            name = text_at(body, index - 1)
            for place, part in enumerate(_parts(value) if text == "return" else [value]):
                origin, words = origins.get(_viewed(part)), set(texts(part))
                if origin is None or (words & reordering and not words.isdisjoint(COPYING_METHODS)):
                    continue
                if text == "return":
                    returned.add((place, origin))
                elif assigned.count(name) == 1:
                    origins[name] = origin
                    reordering.update([name] if words & reordering else [])
        index += 1
    return returned


def _parts(value: list[Token]) -> list[list[Token]]:
    """The members of `{a, b}` or `std::make_tuple(a, b)`, or else the value itself."""
    opening = find(value, "{", "(")
    if opening is None or past(value, opening) < len(value):
        return [value]
    is_tuple = opening == 0 or any(word.endswith("tuple") for word in texts(value[:opening]))
    return items(inside(value, opening)) if is_tuple else [value]


def _viewed(value: list[Token]) -> str:
    """The `x` in `x`, `*x` or `x.view(...).t()`, and otherwise an empty string."""
    start = 1 if text_at(value, 0) == "*" else 0
    index = start + 1
    while text_at(value, index) in (".", "->") and text_at(value, index + 2) == "(":
        if not (value[index + 1].text in _KEEP_THE_TENSOR or value[index + 1].text.endswith("_")):
            break
        index = past(value, index + 2)
    return text_at(value, start) if index == len(value) else ""
