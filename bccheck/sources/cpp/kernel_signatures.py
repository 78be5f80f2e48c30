"""Describes a C++ function that is registered as a kernel. In doubt, it gives nothing."""

from __future__ import annotations

from bccheck.kernels import CppKernel
from bccheck.sources.cpp.brackets import texts
from bccheck.sources.cpp.lexer import Token
from bccheck.sources.cpp.signatures import Signatures, Unresolved, flat_returns
from bccheck.sources.holes import has_holes


def describe_kernel(
    signatures: Signatures, function: list[Token], position: int
) -> CppKernel | None:
    try:
        signature = signatures.of_registered(function, position)
    except Unresolved:
        return None
    words = texts(function)
    if signature.is_member or any(
        "..." in each or "Stack" in each or "StableIValue" in each for each in signature.written
    ):
        return None
    is_unknown = has_holes(signature.returns) and not signature.returns.startswith("(")
    names = [token.text for token in function if token.kind == "name"]
    return CppKernel(
        "the lambda" if "[" in words else f"`{signature.name or names[-1]}`",
        tuple(map(_known, signature.parameters)),
        None if is_unknown else tuple(map(_known, flat_returns(signature))),
        any(
            _is_symbolic(*each)
            for each in zip(signature.parameters, signature.written, strict=True)
        ),
        "TORCH_BOX" in words,
        signature.writes,
    )


def _known(written: str) -> str:
    return "" if has_holes(written) else written


def _is_symbolic(kind: str, written: str) -> bool:
    """PyTorch looks for `SymInt`, `SymIntArrayRef` and their optional forms, passed by value."""
    return (
        kind.startswith("SymInt")
        and "&" not in written
        and "vector" not in written
        and "List" not in written
    )
