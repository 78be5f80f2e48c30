"""Tells cheaply which files may declare operators, so that the others are never parsed."""

from __future__ import annotations

import posixpath
import re
from typing import Literal

from bccheck.sources.options import SourceOptions

Language = Literal["yaml", "cpp", "python"]

_CPP = "c cc cpp cxx c++ cu cuh h hh hpp hxx hip mm inc inl def sycl"
SUFFIXES: dict[str, Language] = {
    ".yaml": "yaml",
    ".yml": "yaml",
    ".py": "python",
    **{f".{suffix}": "cpp" for suffix in _CPP.split()},
}

PYTHON_WORDS = ("define", "custom_op", "triton_op")
_QUOTED_SCHEMA = (
    r"""["']\s*[\w:.{}]+\((?:["'\s]|f")*(?:Tensor|SymInt|Scalar|int|float|str)[ ?!(\[]"""
)
_PYTHON_CALL = r"[.@\s=]define\b\s*[(\n,]|custom_op|triton_op|torch\.library\b"
_CPP_DECLARES = (
    r"(?<![A-Z])TORCH_LIBRARY(?!_IMPL)|Library\s*[&*]|RegisterOperators|(?:torch|jit)::class_"
    r'|\bdef\s*\(\s*(?:\w+\s*\(\s*)?(?:R?"\(?\s*)?[\w:.]+\s*\(.*(?:Tensor|->|"\s*$)'
)
# A schema that is handed to a macro from some header.
_CPP_QUOTED_SCHEMA = r'\) ?-> ?(?:\(|Tensor|SymInt|int|float|bool|str)[^"\n;{]*"\s*[,)]'


def language_of(path: str) -> Language | None:
    return SUFFIXES.get(posixpath.splitext(path.removesuffix(".gz").removesuffix(".in"))[1].lower())


def guess_language(text: str) -> Language | None:
    """For source that comes through a pipe, and so has no suffix."""
    if re.search(r"(?m)^- func: ", text):
        return "yaml"
    if re.search(r"(?m)^\s*(?:STABLE_)?TORCH_LIBRARY\w*\(", text):
        return "cpp"
    return "python" if re.search(r"(?m)^(?:import|from) torch\b", text) else None


def may_declare(text: str, language: Language, options: SourceOptions) -> bool:
    if language == "yaml":
        return "func" in text and re.search(r"""\bfunc["']? *:""", text) is not None
    if language == "cpp":
        has_word = any(
            word in text for word in ("LIBRARY", "Library", "def(", "def (", "Operators", "class_")
        )
        if has_word and re.search(_CPP_DECLARES, text, re.MULTILINE):
            return True
        return re.search(_CPP_QUOTED_SCHEMA, text) is not None
    if any(wrapper.name.rpartition(".")[2] in text for wrapper in options.wrappers):
        return True
    if any(word in text for word in (*PYTHON_WORDS, "Library")) and (
        "Library(" in text or re.search(_PYTHON_CALL, text)
    ):
        return True
    return "->" in text and re.search(_QUOTED_SCHEMA, text) is not None
