"""Describes the functions that C++ registers as kernels, or says why it cannot."""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Iterator

from bccheck.model.facts import FALLS_THROUGH, Role, Use
from bccheck.model.signatures import Body, CppKernel
from bccheck.readers.cpp.brackets import qualified_name, text_at, texts
from bccheck.readers.cpp.conditionals import per_build
from bccheck.readers.cpp.lexer import Token, source_of, span_of
from bccheck.readers.cpp.library_calls import CallFinder, Handle, LibraryCall, dispatch_key_in
from bccheck.readers.cpp.preprocessor import WHOLE_HEADER
from bccheck.readers.cpp.signatures import Signature, Signatures, Unresolved, flat_returns
from bccheck.readers.cpp.strings import Strings
from bccheck.readers.holes import HOLE, has_holes, holes_in
from bccheck.readers.schema_text import computed_use, named_use

_REFUSED_NUMBERS = ("int", "int32_t", "uint32_t", "size_t", "float")


def kernels_of(
    call: LibraryCall, strings: Strings, signatures: Signatures, name_of_file: str, path: str = ""
) -> Iterator[Use]:
    """From `m.impl("f", &f)`, `m.impl("f", key, &f)` or `m.def("f(...) -> ...", &f)`."""
    named, *rest = call.arguments
    if not named:
        return
    location = span_of([*named, *call.arguments[-1]], path or signatures.build.path)
    function = rest[-1 if call.token.text == "impl" else 0] if rest else []
    # With no library at hand, the file may be included in the block of one.
    handle = call.handle or Handle("", "", name_of_file, is_impl=True, opening=call.token)
    key = dispatch_key_in(rest) or handle.dispatch_key
    template = Use("", "", None, Role.KERNEL, location, dispatch_key=key)
    template = _described(template, function, signatures, call.position)
    for _, tokens in per_build(named, call.token.branch):
        for text in strings.each_text_of(tokens, call.position):
            if use := named_use(text, handle.namespace, Role.KERNEL, location):
                yield template._replace(
                    namespace=use.namespace,
                    name=use.name,
                    overload=use.overload,
                    placeholder_namespace="" if use.namespace else handle.helper,
                    source=source_of(function)[:80],
                    kind="fake" if key == "Meta" else "kernel",
                )
            elif call.handle:
                yield computed_use(location, namespace=handle.namespace)


def included_kernels(
    include: LibraryCall, strings: Strings, signatures: Signatures
) -> Iterator[Use]:
    """A file that is included in a block sees the functions of the file that includes it."""
    unit, name = signatures.build.unit, posixpath.basename(include.token.text)
    for header in unit.headers:
        if posixpath.basename(header.file.path) != name:
            continue
        unit.looked_up.add(WHOLE_HEADER)
        for call in CallFinder(header.tokens()).calls():
            if call.handle is None and call.token.text == "impl":
                placed = call._replace(handle=include.handle, position=include.position)
                uses = kernels_of(placed, strings, signatures, "", header.file.path)
                yield from (use for use in uses if use.kernel)


def _described(use: Use, function: list[Token], signatures: Signatures, position: int) -> Use:
    words = texts(function)
    if "makeFallthrough" in words:
        return use._replace(reason=FALLS_THROUGH)
    if any(word.startswith("makeFromBoxed") for word in words):
        return use._replace(reason="it is boxed, and takes any arguments")
    try:
        signature = signatures.of_registered(function, position)
    except Unresolved as error:
        if use.dispatch_key.startswith("FuncTorch") and {"(", "<"} & set(words):
            return use._replace(reason="a macro or an adapter makes its batching rule")
        return _unless_adapted(use._replace(reason=str(error)), function, signatures, position)
    if signature.is_member or signature.is_open:
        reason = "it takes any arguments" if signature.is_open else "it is a member function"
        use = use._replace(reason=reason)
        return _unless_adapted(use, function, signatures, position)
    label = "the lambda" if "[" in words else f"`{signature.name or words[-1]}`"
    return use._replace(kernel=kernel_with(signature, label, "TORCH_BOX" in words))


def _unless_adapted(use: Use, tokens: list[Token], signatures: Signatures, position: int) -> Use:
    """An adapter, as in `widen(&f)`, converts the types of `f` but seldom their number."""
    found = set()
    for index, token in enumerate(tokens):
        parts, _, end = qualified_name(tokens, index + 1)
        if token.text in ("(", "<", ",", "&") and parts and text_at(tokens, end) in (")", ",", ">"):
            with contextlib.suppress(Unresolved):
                found.add(signatures.of_registered(tokens[index + 1 : end], position))
    if len(found) != 1 or "[" in texts(tokens):
        return use
    (inner,) = found
    if inner.is_member or inner.is_open:
        return use
    unknown, label = ("",) * len(inner.parameters), f"`{inner.name}`"
    kernel = CppKernel(label, unknown, None, False, names=inner.names, scope=inner.scope)
    return use._replace(kernel=kernel, reason="", doubt="unless its adapter changes the arguments")


def typed_call(use: Use, tokens: list[Token], signatures: Signatures, position: int) -> Use:
    """A look-up with `.typed<Tensor(const Tensor&)>()` calls its operator by that signature."""
    use = use._replace(kind="call", source=f"typed<{source_of(tokens)}>"[:80])
    try:
        signature = signatures.of_type(tokens, signatures.place_at(position))
    except Unresolved as error:
        return use._replace(reason=str(error))
    if signature.is_open:
        return use._replace(reason="it passes any arguments")
    kernel = kernel_with(signature, "the signature in `typed`")
    return use._replace(kernel=kernel._replace(body=Body()))


def kernel_with(signature: Signature, label: str, is_boxed: bool = False) -> CppKernel:
    is_unknown = has_holes(signature.returns) and not signature.returns.startswith("(")
    return CppKernel(
        label,
        tuple(_known(each, is_boxed) for each in signature.parameters),
        None if is_unknown else tuple(_known(each, is_boxed) for each in flat_returns(signature)),
        signature.takes_symint,
        is_boxed,
        signature.body,
        signature.names,
        scope=signature.scope,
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
