"""The terms under which a file can be found without being parsed.

They are its words, the markers that it has, and for some words the part that they play. Each test
is on the text alone, and errs towards finding the file.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from bccheck.readers import markers
from bccheck.readers.forms import REGISTRIES
from bccheck.readers.languages import Language

IMPORTED = "@"
"""Stands before a word of an `import`, or before the name of a file that is included."""
TAKEN = "/"
"""Joins a module and a name that is imported from it, or `*`. For `from . import`, no module."""
RENAMED = "*"
"""Stands before a name that is imported under another. Among the imports it joins the two."""
BOUND = "="
"""Stands before a word whose value a module may offer under a name of its own."""
NAMESPACE = "."
"""Stands before a namespace that it takes from `torch.ops`."""
TERM_MARKS = f"{IMPORTED}{TAKEN}{RENAMED}{BOUND}{NAMESPACE}<>"

DECLARES, REGISTERS, CALLS, NAMES = "<declares>", "<registers>", "<calls>", "<names>"
IMPLEMENTS = "<implements>"
"""It registers functions, for operators whose names stand in it."""
NATIVE = "<native>"
"""It opens the namespace in which ATen's kernels are defined."""
COMPUTES = "<computes>"
"""It takes an attribute of something from `torch.ops` by a name that is not written out."""
ANY_NAMESPACE = "<namespace>"
"""It has `torch.ops` itself at hand, and so may take any namespace from it."""
CUSTOM = "<custom>"
"""It takes a namespace other than `aten`."""
ANY_ATTRIBUTE = "<getattr>"
LAZY = "<lazy>"
"""It has a `__getattr__` of its own, and so may offer any name."""
_OF_A_CALLER = (BOUND + "ops", BOUND + "aten")

_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_INCLUDE = r'#\s*(?:include|import)\s*["<](?:[^">\n]*/)?([^">\n./]+)'
_IMPORT = r"import\b(?:\s*\([^)]*\)|(?:[^\n\\]|\\\n)*)"
_COMPUTED_ATTRIBUTE = r"""getattr(?:__)?\(\s*(?:([\w.]*?)\s*,(?!\s*["']\w+["']\s*[,)])|[^,\s]*\()"""
# A definition or a table with its body, which is every line that is blank or indented more.
_DEFINITION = (
    r"(?m)^([ \t]*)(?:(?:async )?(?:def|class) \w+(\(\s*\))?"
    r"|\w+(?:: [^=\n]*)? \+?= (?:[\[{]|\(\s*[\w.]+,))"
    r".*\n(?:\1[ \t)].*\n|\s*\n)*"
)
_PLAIN_DEFINITION = re.compile(r"(?:def|class) \w+\b(?!\(\s*\))")
_ASSIGNMENT = r"""(?m)^[ \t]*(?!aten\b)\w[^=\n]*=(?!\s*[\[{"'=])(.*(?:\n[ \t)].*)*)"""

_PLAIN_ALIAS = r"\n(?!aten\b)(\w+) = torch\.ops\.([\w.]+)(?=\n)"


def terms_of(text: str, language: Language, *, with_names: bool = False) -> tuple[str, str]:
    """The terms of a file, and its imports and plain aliases, each with spaces between."""
    terms = [NAMES] if with_names and markers.may_name(text, language) else []
    words = " ".join(_words(text)) if language in ("python", "cpp") else ""
    if language != "python":
        terms += _markers_in(text, language, words)
        if language == "cpp":
            terms += (IMPORTED + as_word(name) for name in re.findall(_INCLUDE, text))
            terms.append(words)
            terms += [NATIVE] if re.search(r"namespace\s+(?:at::)?native\b", text) else []
        return " ".join(terms), ""
    # Few files have a marker, so only theirs is the prose cut from.
    code = markers.python_code(text) if _markers_in(text, language, words) else ""
    statements = list(_import_statements(text))
    imports = _words(" ".join(statements))
    renames = set(re.findall(r"\b(\w+)\s+as\s+(\w+)", "\0".join(statements)))
    terms += _markers_in(code, language, words)
    terms += [DECLARES] if markers.has_quoted_schema(text) else []
    terms += (IMPORTED + word for word in imports)
    terms += _python_terms(code or text, statements, {old for old, new in renames if old != new})
    if CALLS in terms:
        terms += _namespaces(code)
    else:
        terms = [term for term in terms if term not in _OF_A_CALLER]
    aliases = map(BOUND.join, re.findall(_PLAIN_ALIAS, code))
    return " ".join([*terms, words]), " ".join([*imports, *map(RENAMED.join, renames), *aliases])


def _markers_in(text: str, language: Language, words: str) -> list[str]:
    found = [DECLARES] if markers.may_declare(text, language, words) else []
    if markers.may_register(text, language, words):
        is_plain = language == "cpp" and markers.spells_its_operators(text)
        found += [IMPLEMENTS, CALLS, ANY_NAMESPACE] if is_plain else [REGISTERS]
    if language == "python" and markers.may_call(text):
        found.append(CALLS)
        found += [IMPLEMENTS] if any(name in text for name in REGISTRIES) else []
    return found


def as_word(name: str) -> str:
    """A file's name as one term."""
    return re.sub(r"\W", "_", name)


@cache
def module_name(path: str) -> str:
    """The word by which other files import or include this one."""
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    return as_word(folder.rpartition("/")[2] if stem == "__init__" else stem)


def folder_of_module(path: str) -> str:
    """The folder that has a module, or a package."""
    return path.removesuffix("/__init__.py").rpartition("/")[0]


def _words(text: str) -> set[str]:
    """Cutting bytes is several times as fast as matching a pattern."""
    return set(text.encode(errors="replace").translate(_ONLY_WORDS).decode().split())


def _import_statements(text: str) -> Iterator[str]:
    for match in re.finditer(_IMPORT, text):
        start = text.rfind("\n", 0, match.start()) + 1
        if text.endswith("\\\n", 0, start):
            start = text.rfind("\n", 0, start - 1) + 1
        yield text[max(start, match.start() - 500) : match.end()]


def _python_terms(text: str, imports: list[str], renamed: set[str]) -> Iterator[str]:
    statements = "\0".join(imports)
    yield from (RENAMED + word for word in renamed)
    for module, names in re.findall(r"from\s+(?:[\w.]*\.)?(\w*)[\s\\]*import([^\0]*)", statements):
        yield from (module + TAKEN + name for name in re.findall(r"\w+|\*", names))
    bound = (renamed - {"ops"}) | _words(_bound_at_the_top(text))
    if re.search(r"torch(?:\.ops|(?:\._ops)?\s+import[^\0]*\bops\b)", statements):
        bound.add("ops")
        yield ANY_NAMESPACE
    yield from (BOUND + word for word in bound)
    if "\ndef __getattr__" in f"\n{text}":
        yield LAZY
    if owners := re.findall(_COMPUTED_ATTRIBUTE, text):
        yield ANY_ATTRIBUTE
        if markers.may_call(text) and _may_hold_operators(owners, text):
            yield COMPUTES


def _namespaces(text: str) -> Iterator[str]:
    found = set(re.findall(r"ops\s*\.\s*(?:(?:edge|ops)\s*\.\s*)?(\w+)", text))
    if "aten" in text:
        found.add("aten")
    yield from (NAMESPACE + name for name in found)
    if found - {"aten"}:
        yield CUSTOM
    if re.search(r"ops(?:(?<=\.ops)|\.edge)\b(?!\s*\.)(?! +import\b)", text):
        yield ANY_NAMESPACE


def _bound_at_the_top(text: str) -> str:
    """The values of a module's own names, and what its functions without parameters return."""
    results: list[str] = []

    def cut(definition: re.Match[str]) -> str:
        if definition[2]:
            results.extend(re.findall(r"=.*|return .*", definition[0]))
        return "\n"

    # Most of a module is definitions at its top, which are quicker to drop whole.
    statements = re.split(r"\n(?=[^\s)])", text)
    rest = (each for each in statements if not _PLAIN_DEFINITION.match(each))
    top = re.sub(_DEFINITION, cut, "\n".join([*rest, ""]))
    return " ".join([*re.findall(_ASSIGNMENT, top), *results])


def _may_hold_operators(owners: list[str], text: str) -> bool:
    """Whether one of these is made from `torch.ops`. An empty one is the result of a call."""
    lines = (line for line in text.split("\n") if "ops" in line or "aten" in line)
    near = _words(" ".join(line for line in lines if re.search(r"\b(?:ops|aten)\b", line)))
    return any(not owner or owner.rpartition(".")[2] in near for owner in owners)
