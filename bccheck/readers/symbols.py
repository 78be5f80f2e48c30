"""What the name of a symbol or of a library tells: whether it is PyTorch's, and what it is."""

from __future__ import annotations

import re

_LIBRARY = re.compile(
    r"lib(?:c10|shm|caffe2\w*|torch(?:_cpu|_python|_global_deps|_nvshmem)?"
    r"|(?:c10|torch)_(cuda|hip|xpu)(?:_cpp|_cu|_linalg)?)\.so[.\d]*"
)
_PLATFORMS = {"cuda": "CUDA", "hip": "ROCm", "xpu": "XPU"}
# What may stand before a name: the marks of a vtable, a type's info, a thunk or a local static.
_BEFORE_THE_NAME = re.compile(r"_Z(?:T[VISTHW]|T[hv][n\d_]+|GV)?Z?(N[rVK]*[RO]?)?")
_LENGTH = re.compile(r"\d+")
_OPERATORS = {"ls": "<<", "eq": "==", "ne": "!=", "pl": "+", "mi": "-", "ml": "*", "dv": "/"}
_NAMESPACES = ("at", "c10", "c10d", "caffe2", "torch")
_PLAIN_NAMES = ("aoti_torch_", "torch_", "THP", "FLAGS_torch", "FLAGS_caffe2")
_CASTER = re.compile(r"_ZNK?8pybind116detail11type_casterIN(?:2at|3c10|5torch)")


def is_pytorchs_library(name: str) -> bool:
    return _LIBRARY.fullmatch(name) is not None


def platform_of(library: str) -> str:
    """`CUDA` for `libc10_cuda.so`, and an empty string for a library that every build has."""
    match = _LIBRARY.fullmatch(library)
    return _PLATFORMS.get(match[1], "") if match else ""


def parts_of(symbol: str) -> list[str]:
    """The qualified name in a mangled symbol, up to any template arguments."""
    match = _BEFORE_THE_NAME.match(symbol)
    if match is None:
        return [symbol]
    parts: list[str] = []
    position = match.end()
    while (length := _LENGTH.match(symbol, position, position + 4)) and (match[1] or not parts):
        position = length.end() + int(length[0])
        parts.append(symbol[length.end() : position])
    code = symbol[position : position + 2]
    if match[1] and parts and code[:1].islower():
        parts.append(f"operator{_OPERATORS.get(code, '')}")
    return parts or [symbol]


def is_pytorchs_symbol(symbol: str) -> bool:
    first, *rest = parts_of(symbol)
    if rest:
        return first in _NAMESPACES or _CASTER.match(symbol) is not None
    return first.startswith(_PLAIN_NAMES)


def has_old_string(symbol: str) -> bool:
    """Whether it names `std::string` as C++ did before the ABI of 2011, which spells it `Ss`."""
    rest = symbol if symbol.startswith("_Z") else ""
    # A name may hold those letters too. A number is a name's length, but for the ones that count
    # constructors, destructors, substitutions and template parameters.
    while length := re.search(r"(?<![CDST\d])\d{1,4}", rest):
        rest = f"{rest[: length.start()]}.{rest[length.end() + int(length[0]) :]}"
    return "Ss" in rest
