"""Whether a C++ function has the types that a schema asks for."""

import re

from bccheck.common.errors import counted
from bccheck.model.signatures import CppKernel
from bccheck.schema.model import Argument, Schema
from bccheck.schema.printer import show_type

_PLAIN_SYMBOLIC = re.compile(r"SymInt(?:\[\])?\??")
_IN_CPP = {
    "Tensor": "const at::Tensor&",
    "Tensor?": "const std::optional<at::Tensor>&",
    "Tensor[]": "at::TensorList",
    "int": "int64_t",
    "int?": "std::optional<int64_t>",
    "int[]": "at::IntArrayRef",
    "SymInt": "c10::SymInt",
    "SymInt?": "std::optional<c10::SymInt>",
    "SymInt[]": "c10::SymIntArrayRef",
    "SymInt[]?": "at::OptionalSymIntArrayRef",
    "float": "double",
    "float?": "std::optional<double>",
    "str": "std::string",
    "bool": "bool",
    "Scalar": "const at::Scalar&",
    "ScalarType": "at::ScalarType",
    "Device": "at::Device",
}


def spelled_in_cpp(argument: Argument, takes_symint: bool) -> str:
    """The type of a parameter for it, or an empty string."""
    written = show_type(argument.type)
    written = written if takes_symint else written.replace("SymInt", "int")
    if written == "Tensor" and argument.is_mutated:
        return "at::Tensor&"
    if written not in _IN_CPP and (member := _IN_CPP.get(written.removesuffix("?"))):
        return f"std::optional<{member.removeprefix('const ').removesuffix('&')}>"
    return _IN_CPP.get(written, "")


def misfit(kernel: CppKernel, schema: Schema) -> str:
    """What is wrong with the kernel, as a clause, or an empty string."""
    if schema.is_vararg or schema.is_varret:
        return ""
    if len(kernel.parameters) != len(schema.arguments):
        taken = counted(len(kernel.parameters), "argument")
        return f"takes {taken}, but the schema has {len(schema.arguments)}"
    if kernel.returns is not None and len(kernel.returns) != len(schema.returns):
        returned = counted(len(kernel.returns), "value")
        return f"returns {returned}, but the schema has {len(schema.returns)}"
    faults = [_type_misfit(kernel, schema)]
    if "" in kernel.parameters:  # One that is not known may be a `SymInt`.
        faults.append(_type_misfit(kernel._replace(takes_symint=True), schema))
    return faults[0] if all(faults) else ""


def _type_misfit(kernel: CppKernel, schema: Schema) -> str:
    for own, argument in zip(kernel.parameters, schema.arguments, strict=True):
        if not _fits(own, argument, kernel):
            wanted = show_type(argument.type)
            if own == wanted and kernel.is_native:
                return f"takes `{argument.name}` as `{own}`, but its name lacks `_symint`"
            if own == wanted:
                return f"must take `{argument.name}` by value, as `{_IN_CPP.get(own, own)}`"
            is_portable = not kernel.is_boxed or argument.type.core.name in ("int", "float")
            hint = f"; write `{_IN_CPP[wanted]}`" if wanted in _IN_CPP and is_portable else ""
            return f"takes `{argument.name}` as `{own}`, but the schema has `{wanted}`{hint}"
    pairs = zip(kernel.returns or (), schema.returns, strict=False)
    for number, (own, result) in enumerate(pairs, 1):
        # Only among the arguments may `int64_t` serve for `SymInt`.
        if not _fits(own, result, kernel._replace(takes_symint=True)):
            wanted = show_type(result.type)
            return f"has `{own}` as return {number}, but the schema has `{wanted}`"
    return ""


def _fits(own: str, argument: Argument, kernel: CppKernel) -> bool:
    wanted = show_type(argument.type)
    parts = argument.type.parts
    if not own or any(p.is_unknown or p.is_variable or p.name == "PyObject" for p in parts):
        return True
    if kernel.is_boxed:
        return _as_boxed(own) == _as_boxed(wanted)
    if not kernel.takes_symint and _PLAIN_SYMBOLIC.fullmatch(wanted):
        wanted = wanted.replace("SymInt", "int")
    return own == wanted


def _as_boxed(written: str) -> str:
    """On the stable ABI's stack these are all one integer."""
    return re.sub(r"^(?:SymInt|ScalarType|Layout|MemoryFormat|bool)\b", "int", written)
