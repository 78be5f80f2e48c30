"""Describes a C++ function that is registered as a kernel. In doubt, it gives nothing."""

from __future__ import annotations

from bccheck.model.kernels import CppKernel
from bccheck.readers.cpp.brackets import texts
from bccheck.readers.cpp.lexer import Token
from bccheck.readers.cpp.signatures import Signatures, Unresolved, flat_returns
from bccheck.readers.holes import HOLE, has_holes, holes_in

_REFUSED_NUMBERS = ("int", "int32_t", "uint32_t", "size_t", "float")


def describe_kernel(
    signatures: Signatures, function: list[Token], position: int
) -> CppKernel | None:
    try:
        signature = signatures.of_registered(function, position)
    except Unresolved:
        return None
    words = texts(function)
    if signature.is_member or signature.is_open:
        return None
    is_boxed = "TORCH_BOX" in words
    is_unknown = has_holes(signature.returns) and not signature.returns.startswith("(")
    names = [token.text for token in function if token.kind == "name"]
    return CppKernel(
        "the lambda" if "[" in words else f"`{signature.name or names[-1]}`",
        tuple(_known(each, is_boxed) for each in signature.parameters),
        None if is_unknown else tuple(_known(each, is_boxed) for each in flat_returns(signature)),
        signature.takes_symint,
        is_boxed,
        signature.writes,
    )


def _known(written: str, is_boxed: bool) -> str:
    """The schema's name for a type. One that PyTorch does not take keeps its C++ name."""
    sources = [hole.source for hole in holes_in(written)]
    if len(sources) != 1 or sources[0] not in _REFUSED_NUMBERS:
        return "" if sources else written
    # A box is read from its low end, which holds a narrower integer but only half of a double.
    if is_boxed and sources[0] != "float":
        return HOLE.sub("int", written)
    return "C++ " + HOLE.sub(sources[0], written)
