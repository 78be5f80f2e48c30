"""Tells cheaply whether a file with no marker of its own declares through an imported helper."""

import re

from bccheck.sources.markers import may_declare
from bccheck.sources.options import SourceOptions
from bccheck.sources.python.modules import candidates
from bccheck.sources.schema_text import ReadNeighbour

_APPLIED = re.compile(r"(?m)^[ \t]*@([\w.]+)|^(?: {4})?(?:\w+ = )?([\w.]+)\((?:\s*[\w\"'])")
_FROM = re.compile(r"(?m)^[ \t]*from +([\w.]+) +import +(\([^)]*|.*)")
_IMPORT = re.compile(r"(?m)^[ \t]*import +([\w.]+)(?: +as +(\w+))?")
_MOST_HOPS = 3


def borrows_a_declarer(text: str, path: str, options: SourceOptions, read: ReadNeighbour) -> bool:
    """Such a helper infers the schema, so the file must have a function with annotations."""
    if "Tensor" not in text or "->" not in text:
        return False
    functions = set(re.findall(r"(?m)^[ \t]*def (\w+)", text))
    imports = _imports(text)
    for match in _APPLIED.finditer(text):
        first, dot, rest = (match[1] or match[2]).partition(".")
        if first not in imports:
            continue
        words = re.findall(r"\w+", text[match.end() - 1 : match.end() + 200].partition(")")[0])
        takes_function = match[1] or functions.intersection(words)
        if takes_function and _declares(imports[first] + dot + rest, path, options, read):
            return True
    return False


def _imports(text: str) -> dict[str, str]:
    """The dotted name that each imported name stands for."""
    names = {}
    for module, alias in _IMPORT.findall(text):
        top = module.partition(".")[0]
        names[alias or top] = module if alias else top
    for module, listed in _FROM.findall(text):
        for name, alias in re.findall(r"(\w+)(?: +as +(\w+))?", re.sub("#.*", "", listed)):
            names[alias or name] = f"{module}{'' if module.endswith('.') else '.'}{name}"
    return names


def _declares(dotted: str, importer: str, options: SourceOptions, read: ReadNeighbour) -> bool:
    for _ in range(_MOST_HOPS):
        texts = ((path, names, read(path)) for path, names in candidates(dotted, importer) if names)
        importer, names, text = next((found for found in texts if found[2]), ("", [], None))
        if not text:
            return False
        if may_declare(text, "python", options):
            return True
        dotted = ".".join([_imports(text).get(names[0], ""), *names[1:]])
        if dotted.strip(".") in ("", ".".join(names[1:])):
            return False
    return False
