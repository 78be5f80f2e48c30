"""Tells cheaply which files can hold facts, so that the others are never parsed.

A file without these words can still register through a helper of the project's. Those are found by
the names that other files export: see `index/search.py`.
"""

from __future__ import annotations

import re
from collections.abc import Set

from bccheck.readers.forms import words_for
from bccheck.readers.languages import Language

DECLARING_METHODS = ("def",)
"""The member functions of a C++ `Library` that declare an operator."""
DECLARING_METHOD = f"(?:{'|'.join(DECLARING_METHODS)})"

DECLARING_FUNCTIONS = words_for("custom_op")
"""The Python functions, besides `define`, that declare an operator."""
KERNEL_WORDS = words_for("impl", "kernel", "fake", "backward", "lookup")
_KERNEL_FUNCTIONS = tuple(word for word in KERNEL_WORDS if word != "impl")
OPERATOR_WORDS = ("ops", "aten")
# `define` and `impl` are common words, so they count only where they are called or handed on.
_DEFINE = r"define\b(?<![\w#]define)(?! +(?!as\b|if\b|else\b|or\b)\w)"
_IMPL = r"impl(?:(?<!\wimpl)(?:\(| as )|(?:(?<=lib\.impl)|(?<=library\.impl))\b)"
_DECLARING_WORDS = [
    ("define", _DEFINE),
    *((word, rf"{word}\b(?<!\w{word})") for word in DECLARING_FUNCTIONS),
]
# Within a Python file, only the functions that have one of these, or lead to one, are followed.
# Each pattern starts with a plain word, which is found many times as fast as one of several.
DECLARING_CALLS = [re.compile(pattern) for _, pattern in _DECLARING_WORDS]
_OTHER_WORDS = _KERNEL_FUNCTIONS + words_for("inferred", "effect", "device")
REGISTERING_CALLS = [re.compile(each) for each in (_IMPL, *(rf"{w}\b" for w in _OTHER_WORDS))]

# The end of a schema in quotes. It may be handed to code that cannot be followed.
_QUOTED_SCHEMA = r"""\) ?-> ?(?:\(|Tensor|SymInt|int|float|bool|str)[^"'\n:;{]{0,1000}["']"""

# Its start. Those of PyTorch's own operators are only quoted, as in a compiler's passes.
_QUOTED_NAME = (
    r'"(?:\w*\()?\s*(?!aten::|prim::)[\w:.]+\((?=\s*(?:[)*"]|Tensor|Sym|Scalar|int|float|bool|str))'
)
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
    "python": [
        *_DECLARING_WORDS,
        ("->", _QUOTED_SCHEMA),
        *((word, "") for word in words_for("device")),
    ],
    "cpp": [
        ("TORCH_LIBRARY", r"TORCH_LIBRARY(?<![A-Z]TORCH_LIBRARY)(?!_IMPL)"),
        (
            "Library",
            r"Library(?:(?<!\wLibrary)|(?<=StableLibrary))\s*[&*]|Library::(?:Kind::)?(?:DEF|FRAGMENT)",
        ),
        ("RegisterOperators", ""),
        ("Operator", r"OperatorGenerator|registerOperator|aliasAnalysis|AliasAnalysisKind"),
        ("class_", r"""(?:(?:torch|jit) ?:: ?|selective_)class_\b"""),
        ("class_", r'''class_\s*<[^;{}"]{0,300}>\s*\w*\s*[({]\s*"\w+"\s*,\s*"'''),
        ("register_privateuse1_backend", ""),
        ("->", rf"{_QUOTED_NAME}(?:[^;]{{2000}}|[^;]*?{_QUOTED_SCHEMA})"),
        *((method, rf"(?m){method}{_SCHEMA_AS_ARGUMENT}") for method in DECLARING_METHODS),
    ],
}
# These may register a kernel, under a name that need not stand in them. Every run that needs uses
# reads them.
_REGISTERING: _Markers = {
    "yaml": [
        ("op:", "- *op:"),
        ("- name:", r"""- name: *["']?[\w:.]+\(.*\) ?->"""),
        *((f"{key}:", rf"{key}:(?<![^\n]{key}:)") for key in (*BACKEND_SECTIONS, "operators")),
    ],
    "python": [
        ("impl", _IMPL),
        *((word, rf"{word}\b(?<!\w{word})") for word in _KERNEL_FUNCTIONS + words_for("effect")),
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
            '.impl("',
            ".impl(TORCH_SELECTIVE_NAME",
        )
    ],
}
# These may name an operator in a string, and are read only for `--used-by` and `support`.
_NAMING: _Markers = {
    "python": [
        ("::", r"""["'][A-Za-z_]\w*::\w+(?:\.\w+)?[ ("']"""),
        ("torch", r"torch\.[a-z_]\w*\(|from torch import"),
        *(
            (f"{quote}{start}", "")
            for quote in "\"'"
            for start in ("aten.", "prims.", "torch.ops.")
        ),
    ],
    "cpp": [("::", r'"\s*\w+::[\w.]+\(|%[\w.]+[^=\n]*= *\w+::\w+[(\[]')],
    "tablegen": [("::", "")],
}
# These are read only if they also have the name of an operator in question.
# Much else is called `ops`. PyTorch's is an attribute, or is imported from `torch` or `_ops`.
OPERATOR_MENTIONS = [
    re.compile(r"aten\b(?<!\waten)"),
    re.compile(r"\.ops\b"),
    re.compile(r"import\b(?:(?<=torch import)|(?<=_ops import))(?:\s*\([^)]*|[^\n]*)\bops\b"),
]
COMMENT_OR_STRING = re.compile(
    r"#.*"
    + "".join(
        rf"|{q * 3}[^{q}\\]*(?:(?:\\[\s\S]|{q}(?!{q * 2}))[^{q}\\]*)*(?:{q * 3})?"
        rf"|{q}[^{q}\\\n]*(?:\\[\s\S][^{q}\\\n]*)*{q}?"
        for q in "\"'"
    )
)


def may_declare(text: str, language: Language, words: str = "") -> bool:
    return _has_any(text, _DECLARING.get(language, []), words)


def may_register(text: str, language: Language, words: str = "") -> bool:
    return _has_any(text, _REGISTERING.get(language, []), words)


_KERNEL_BLOCK = re.compile(r"TORCH_LIBRARY_IMPL\([^(){]*\)\s*\{((?s:.*?))(?:\n\}|\Z)")
_PLAIN_STATEMENT = re.compile(
    r'\w+\.(?:impl\(\s*(?:\w+\(\s*)?"[\w:.]+"\s*[,)]|fallback\()[^;]*;'
    r"|//.*|/\*(?s:.*?)(?:\*/|\Z)|#\s*(?:if|el|endif).*"
)


def spells_its_operators(text: str) -> bool:
    """Whether a C++ file has the name of each operator that it implements or looks up."""
    blocks = _KERNEL_BLOCK.findall(text)
    if len(blocks) != text.count("TORCH_LIBRARY_IMPL"):
        return False
    if text.count(".impl(") > sum(block.count(".impl(") for block in blocks):
        return False  # Only the file that hands it a library knows its namespace.
    if any(_PLAIN_STATEMENT.sub("", block).strip() for block in blocks):
        return False
    computed_look_up = r'(?:findSchema\w*|call_dispatcher)\((?!\s*\{?\s*"[\w:]+"\s*,)'
    return not re.search(rf"#\s*define|{computed_look_up}", text)


def may_call(code: str) -> bool:
    """Such a file is read only if it also names an operator in question."""
    return ("ops" in code or "aten" in code) and any(
        each.search(code) for each in OPERATOR_MENTIONS
    )


def may_name(text: str, language: Language) -> bool:
    return _has_any(text, _NAMING.get(language, []))


def _has_any(text: str, markers: list[tuple[str, str]], words: str = "") -> bool:
    """`words` has each word of the text once, and so is quicker to search for a plain one."""
    for word, pattern in markers:
        if word in (words if words and word.isidentifier() else text) and re.search(pattern, text):
            return True
    return False


def has_quoted_schema(text: str) -> bool:
    return _has_any(text, [("->", _QUOTED_SCHEMA)])


def python_code(text: str) -> str:
    """Python source without its comments and its prose, with each line where it was."""
    code = COMMENT_OR_STRING.sub(_code_in, f"{text}\n")
    # After a string that is never closed, code cannot be told from prose.
    return text if code.endswith("\0") else code[:-1]


def _code_in(match: re.Match[str]) -> str:
    """What counts of a comment or a string: its line breaks, and what may be or name code."""
    written, start = match[0], match.start()
    if written[0] == "#":
        return ""
    if match.end() == len(match.string):
        return "\0"
    if written[1:-1].isidentifier():  # It may be given to `getattr`.
        return written
    if "{" in written and "f" in match.string[max(0, start - 2) : start].lower():
        return re.sub(r"(^|\})[^{]*", lambda text: text[1] + "\n" * text[0].count("\n"), written)
    return '""' + "\n" * written.count("\n")


def may_depend_on_a_release(source: bytes, names: Set[str]) -> bool:
    """Whether Python names one of these operators of ATen's, or has a schema inferred."""
    if b"custom_op(" in source or b"triton_op(" in source:
        return True
    text = source.decode(errors="replace")
    # ExecuTorch has operators of its own under `edge.aten`.
    found = re.findall(r"aten(?<!edge\.aten)(?:\.|::)((\w+)(?:\.\w+)?)", text)
    found += re.findall(r"torch\.((_\w+))", text)
    return any(whole in names or packet in names for whole, packet in found)
