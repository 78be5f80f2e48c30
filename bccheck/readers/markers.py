"""Tells cheaply which files can hold facts, so that the others are never parsed.

A file without these words can still register through a helper of the project's. Those are found by
the names that other files export: see `inputs/scan.py`.
"""

from __future__ import annotations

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

DECLARING_METHODS = ("def",)
"""The member functions of a C++ `Library` that declare an operator."""
DECLARING_METHOD = f"(?:{'|'.join(DECLARING_METHODS)})"

DECLARING_FUNCTIONS = ("custom_op", "triton_op")
"""The Python functions, besides `define`, that declare an operator."""
KERNEL_WORDS = (
    "impl",
    "py_impl",
    "register_kernel",
    "register_fake",
    "_register_fake",
    "impl_abstract",
)
OPERATOR_WORDS = ("ops", "aten")
EFFECT_WORDS = (
    "has_side_effect",
    "register_effect",
    "_register_effectful_op",
    "_side_effectful_functions",
)
# `define` and `impl` are common words, so they count only where they are called or handed on.
_DEFINE = r"define\b(?<![\w#]define)(?! +(?!as\b|if\b|else\b|or\b)\w)"
_DECLARING_WORDS = [
    ("define", _DEFINE),
    *((word, rf"{word}\b(?<!\w{word})") for word in DECLARING_FUNCTIONS),
]
# Within a Python file, only the functions that have one of these, or lead to one, are followed.
DECLARING_CALL = re.compile("|".join(pattern for _, pattern in _DECLARING_WORDS))
REGISTERING_CALL = re.compile(
    rf"{DECLARING_CALL.pattern}|infer_schema\b|register_(?:kernel|fake)\b|impl_abstract\b"
    r"|impl(?:(?<!\wimpl)|(?<=py_impl))(?:\(| as )|lib(?:rary)?\.impl\b"
    rf"|{'|'.join(EFFECT_WORDS)}|rename_privateuse1_backend"
)
# The end of a schema in quotes. It may be handed to code that cannot be followed.
_QUOTED_SCHEMA = r"""\) ?-> ?(?:\(|Tensor|SymInt|int|float|bool|str)[^"'\n:;{]{0,1000}["']"""
# The search ahead is bounded, or a long line of such calls would take quadratic time.
_SCHEMA_AS_ARGUMENT = (
    r'\s*\(\s*(?:\w+\s*\(\s*)?(?:R?"\(?\s*)?[\w:.]+\s*\((?:[^;\n]{500}|[^;\n]*(?:Tensor|->|"\s*$))'
)
BACKEND_SECTIONS = ("supported", "autograd", "full_codegen", "ir_gen", "symint")

# A marker is a text that is quick to search for, and a pattern that the file must then match.
_Markers = dict[Language, list[tuple[str, str]]]

# Every run reads the files that may declare an operator. A file with no marker is never read, so
# it cannot even give an unknown. Where the suffix says enough, use the marker ("", "").
_DECLARING: _Markers = {
    "yaml": [("func", r"""\bfunc["']? *:""")],
    "python": [*_DECLARING_WORDS, ("->", _QUOTED_SCHEMA), ("rename_privateuse1_backend", "")],
    "cpp": [
        ("TORCH_LIBRARY", r"TORCH_LIBRARY(?<![A-Z]TORCH_LIBRARY)(?!_IMPL)"),
        ("Library", r"Library\s*[&*]|Library::(?:Kind::)?(?:DEF|FRAGMENT)"),
        ("RegisterOperators", ""),
        ("Operator", r"OperatorGenerator|registerOperator|aliasAnalysis|AliasAnalysisKind"),
        ("class_", r"""(?:(?:torch|jit) ?:: ?|selective_)class_\b"""),
        ("class_", r'''class_\s*<[^;{}"]{0,300}>\s*\w*\s*[({]\s*"\w+"\s*,\s*"'''),
        ("register_privateuse1_backend", ""),
        ("->", _QUOTED_SCHEMA),
        *((method, rf"(?m){method}{_SCHEMA_AS_ARGUMENT}") for method in DECLARING_METHODS),
    ],
}
# These may hold a kernel or a call, and are read by the runs that need uses.
_USING: _Markers = {
    "yaml": [
        ("op:", "- *op:"),
        *((f"{key}:", rf"{key}:(?<![^\n]{key}:)") for key in (*BACKEND_SECTIONS, "operators")),
    ],
    "python": [
        (word, rf"{word}\b(?<!\w{word})")
        for word in (*OPERATOR_WORDS, *KERNEL_WORDS, *EFFECT_WORDS)
    ],
    "cpp": [
        (word, "")
        for word in (
            "TORCH_LIBRARY_IMPL",
            "findSchema",
            "_ops::",
            "call_dispatcher",
            "ATEN_OP",
            "ATEN_FN",
        )
    ],
}
# These may name an operator in a string, and are read only for `--used-by` and `support`.
_NAMING: _Markers = {
    "python": [
        ("::", r"""["'][A-Za-z_]\w*::\w+(?:\.\w+)?[ ("']"""),
        *(
            (f"{quote}{start}", "")
            for quote in "\"'"
            for start in ("aten.", "prims.", "torch.ops.")
        ),
    ],
    "tablegen": [("::", "")],
}
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))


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


def may_declare(text: str, language: Language) -> bool:
    return _has_any(text, _DECLARING.get(language, []))


def may_use(text: str, language: Language) -> bool:
    return _has_any(text, _USING.get(language, []))


def may_name(text: str, language: Language) -> bool:
    return _has_any(text, _NAMING.get(language, []))


def likely_offers_an_alias(text: str, language: Language) -> bool:
    """Only a guess, by which such files are read before those that may import from them."""
    alias = r"\n\w[\w: ]*= *\(?\s*[\w.]*\bops\b|\n    return [\w.]*\bops\.\w+\n"
    return language == "python" and "ops" in text and re.search(alias, text) is not None


def _has_any(text: str, markers: list[tuple[str, str]]) -> bool:
    return any(word in text and re.search(pattern, text) for word, pattern in markers)


def words_of(text: str) -> set[bytes]:
    """Every name in a text. Cutting bytes is several times as fast as matching a pattern."""
    return set(text.encode(errors="replace").translate(_ONLY_WORDS).split())


def has_quoted_schema(text: str) -> bool:
    return _has_any(text, [("->", _QUOTED_SCHEMA)])
