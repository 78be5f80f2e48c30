"""The operators that a C++ or CUDA file declares."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping

from bccheck.facts import Declaration, Handover, Reading, Unknown
from bccheck.location import Location
from bccheck.sources.cpp.lexer import Arm, Token
from bccheck.sources.cpp.library_calls import CallFinder, LibraryCall, stem_of
from bccheck.sources.cpp.macros import TooMuchExpansion
from bccheck.sources.cpp.preprocessor import preprocess
from bccheck.sources.schema_text import ReadNeighbour, declare, looks_like_schema, name_in

_MOST_COMBINATIONS = 16


def read_cpp(text: str, path: str, defines: Mapping[str, str], read: ReadNeighbour) -> Reading:
    lines = text.split("\n")
    found: dict[Declaration | Unknown | Handover, None] = {}
    helpers = {stem_of(path)}
    try:
        for tokens in preprocess(text, path, defines, read):
            finder = CallFinder(tokens)
            for call in finder.calls():
                found.update(dict.fromkeys(_meaning(call, finder, path, lines)))
            helpers |= finder.helpers
    except (TooMuchExpansion, RecursionError) as error:
        reason = str(error) if isinstance(error, TooMuchExpansion) else "its macros nest too deeply"
        return Reading(unknowns=(Unknown(Location(path, 1), reason, file=path),))
    return Reading(
        tuple(item for item in found if isinstance(item, Declaration)),
        tuple(item for item in found if isinstance(item, Unknown)),
        tuple(item for item in found if isinstance(item, Handover)),
        frozenset(helpers),
    )


def _meaning(
    call: LibraryCall, finder: CallFinder, path: str, lines: list[str]
) -> Iterator[Declaration | Unknown | Handover]:
    handle, location = call.handle, Location(path, call.token.line)
    if handle and handle.is_impl:
        return
    if call.method == "class_":
        # Named, so that it is never taken for an operator that vanished from its file.
        name = call.argument[-1].text if call.argument else "class_"
        yield Unknown(location, "a custom class, whose methods are inferred from C++", name, path)
    elif call.method == "unclosed":
        yield Unknown(location, "a bracket that opens here is never closed", file=path)
    elif handle and call.method in ("handover", "include"):
        yield Handover(call.token.text, handle.namespace, handle.placeholder_namespace, location)
    elif call.method in ("def", "op"):
        for arms, tokens in _per_build(call):
            yield from _definition(call, *finder.string_of(tokens), arms, tokens, path, lines)


def _per_build(call: LibraryCall) -> Iterator[tuple[tuple[Arm, ...], list[Token]]]:
    """The argument as each combination of the `#if` arms inside it leaves it."""
    outer = call.token.branch
    groups: dict[int, dict[Arm | None, None]] = {}
    for token in call.argument:
        for arm in token.branch[len(outer) :]:
            groups.setdefault(arm.group, {})[arm] = None
    for arms in groups.values():
        is_exhaustive = [arm.number for arm in arms if arm] == list(range(len(arms))) and any(
            arm and arm.label.endswith("else") for arm in arms
        )
        if not is_exhaustive:
            arms[None] = None
    for chosen in itertools.islice(itertools.product(*groups.values()), _MOST_COMBINATIONS):
        branch = (*outer, *filter(None, chosen))
        yield branch, [token for token in call.argument if set(token.branch) <= set(branch)]


def _definition(
    call: LibraryCall,
    text: str,
    is_whole: bool,
    arms: tuple[Arm, ...],
    tokens: list[Token],
    path: str,
    lines: list[str],
) -> Iterator[Declaration | Unknown]:
    handle = call.handle
    literals = "".join(token.text[1:-1] for token in tokens if token.kind == "string")
    if handle is None and not (looks_like_schema(text) or ("(" in literals and "->" in literals)):
        return  # pybind's `def`, or a method of a custom class.
    namespace, placeholder_namespace = (
        (handle.namespace, handle.placeholder_namespace) if handle else ("", stem_of(path))
    )
    own = [t for t in tokens if t.kind == "string"] or [call.token]
    first, last = min(t.line for t in own), max(t.line + t.text.count("\n") for t in own)
    location = Location(path, first)
    is_template = "{{" in text or "{%" in text
    excerpt = "\n".join(lines[first - 1 : last])
    unset = re.search(r"[=\[] ?([A-Z][A-Z\d_]*) ?[,)\]]", text)
    if unset and not any(unset[0] in line for line in lines):
        reason = f"its schema holds the macro `{unset[1]}`; set it with --define or in the config"
        yield Unknown(location, reason, name_in(text, namespace), path)
    elif is_whole and "(" in text and not is_template:
        branch = ", ".join(arm.label for arm in arms)
        yield declare(text, namespace, location, branch, excerpt, placeholder_namespace)
    elif is_whole and not is_template:
        yield Unknown(
            location, "its schema is inferred from a C++ function", name_in(text, namespace), path
        )
    else:
        is_template = is_template or any(token.text == "%" for token in tokens)
        reason = "its schema is a template" if is_template else "its schema is computed"
        yield Unknown(location, reason, name_in(text, namespace) if "(" in text else "", path)
