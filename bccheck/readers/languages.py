"""What kind of file a name stands for."""

import re
from functools import cache
from typing import Literal, get_args

Language = Literal["yaml", "cpp", "python", "tablegen"]
LANGUAGES: tuple[Language, ...] = get_args(Language)

_COMPILED = "c cc cpp cxx c++ cu hip mm sycl"
_INCLUDED = "cuh h hh hpp hxx inc inl ipp tpp def"
_SUFFIXES: dict[str, Language] = {
    "yaml": "yaml",
    "yml": "yaml",
    "py": "python",
    "td": "tablegen",
    **dict.fromkeys(f"{_COMPILED} {_INCLUDED}".split(), "cpp"),
}

MODEL_SUFFIXES = (".pt2", ".pt", ".pth", ".ptl", ".pte", ".jit", ".torchscript")

COMPILED = re.compile(r"\.(?:so(?:\.\d+)*|pyd|dylib|dll)$")


def _suffix(path: str) -> str:
    return path.removesuffix(".gz").removesuffix(".in").rpartition(".")[2].lower()


@cache  # Both sides of a change ask about nearly the same paths.
def language_of(path: str) -> Language | None:
    stem, dot, suffix = path.rpartition(".")
    if suffix == "template":  # A build fills it in. With no other suffix it is taken for C++.
        is_cpp = "." not in stem.rpartition("/")[2] or language_of(stem) == "cpp"
        return "cpp" if is_cpp else None
    return (_SUFFIXES.get(suffix) or _SUFFIXES.get(_suffix(path))) if dot else None


@cache
def can_be_imported(path: str) -> bool:
    """Whether it is a Python module or a header, from which another file may take a name."""
    suffix = _suffix(path)
    return suffix == "py" or suffix in _INCLUDED.split()


def guess_language(text: str) -> Language | None:
    """Tells the language of source that comes through a pipe, and so has no suffix."""
    if re.search(r"(?m)^- func: ", text):
        return "yaml"
    if re.search(r"(?m)^\s*(?:STABLE_)?TORCH_LIBRARY\w*\(", text):
        return "cpp"
    return "python" if re.search(r"(?m)^(?:import|from) torch\b", text) else None
