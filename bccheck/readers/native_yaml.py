"""native_functions.yaml, and ExecuTorch's files of the same shape."""

import re
from functools import lru_cache
from typing import NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.common.yaml_nodes import Node, YamlError, load_documents
from bccheck.model.facts import STRUCTURED, Declaration, Role, Site, Unknown, Use
from bccheck.model.location import Location, Piece
from bccheck.readers.markers import may_register
from bccheck.readers.names import uses_in_yaml
from bccheck.readers.project import Project, Unparsable
from bccheck.readers.schema_text import declare, name_in
from bccheck.schema.names import name_of

_ENTRY = "\n- func: "
# A tensor, an argument with one of the schema language's types, or no argument and a return.
_SCHEMA = re.compile(
    r"\bTensor\b|[(,] ?(?:Sym[A-Z]\w+|Scalar\w*|int|float|bool|str)[\[\]\d?]* \w.*->"
    r"|\(\) ?-> ?(?:\(|Sym|Scalar|int|float|bool|str)"
)
_ENTRY_WITH_SCHEMA = re.compile(r"""(?m)^[ \t-]*["']?func["']? *:.*\(.*?(?:\bTensor\b|\) ?->)""")
# A larger file is read whole, so that the limits on YAML apply to all of it.
_LONGEST_CUT = 2**20
_MOST_ENTRIES = 8192

_NEVER_STRUCTURED = re.compile("Sparse|Nested|Quantized|Mkldnn|Zero")


class NativeFunction(NamedTuple):
    declaration: Declaration
    autogen: tuple[str, ...]
    is_composite: bool
    """Whether it is made of other operators, and has no kernel of its own."""
    is_bound_by_hand: bool


class NativeFile(NamedTuple):
    functions: list[NativeFunction]
    unknowns: list[Unknown]
    kernels: list[Use]


def read_native_yaml(text: str, path: str, project: Project, *, is_named: bool) -> NativeFile:
    """Raises Unparsable, but only for a file that looks as if it declares or lists operators."""
    lists_kernels = may_register(text, "yaml") or re.search(r"\n +kernels:", text)
    if not lists_kernels and (functions := _entry_by_entry(text, path, project)):
        unknowns: list[Unknown] = []
        kernels = [_as_use(function.declaration) for function in functions]
    else:
        try:
            documents = load_documents(text, path, unique_keys=False)
        except YamlError as error:
            if is_named or _ENTRY_WITH_SCHEMA.search(text):
                raise Unparsable(error.problem, error.line) from None
            return NativeFile([], [], [])
        functions, unknowns = _functions(documents, text, path)
        kernels = list(uses_in_yaml(documents, path, is_named=is_named))
    # Other tools use `func:` too, for a plain name or a call. Such a file declares nothing.
    if not any(_SCHEMA.search(function.declaration.text) for function in functions):
        return NativeFile([], [], kernels)
    return NativeFile(functions, unknowns, kernels)


def _as_use(declaration: Declaration) -> Use:
    """Under `--used-by`, a backend's entry stands for its kernel."""
    namespace, name, overload, _ = name_of(declaration.text)
    return Use(namespace, name, overload, Role.KERNEL, declaration.location, kind="")


def _entry_by_entry(text: str, path: str, project: Project) -> list[NativeFunction] | None:
    """An edit leaves most entries as they were, so each is read by itself and kept.

    None if any part does not stand alone, as when it uses an anchor from another.
    """
    if len(text) > _LONGEST_CUT:
        return None
    preamble, *entries = f"\n{text}".split(_ENTRY)
    if re.search(r"(?m)^ *[^\s#]", preamble) or len(entries) > _MOST_ENTRIES:
        return None
    functions, site = [], Site(path)
    lines_before = preamble.count("\n")
    for entry in entries:
        own = project.piece(entry, _lone_entry)
        if own is None:
            return None
        for function in own:
            found = function.declaration
            placed = found._replace(path=path, line=lines_before + found.line, site=site)
            functions.append(function._replace(declaration=placed))
        lines_before += entry.count("\n") + 1
    return functions


@lru_cache(maxsize=_MOST_ENTRIES)
def _lone_entry(rest: str) -> list[NativeFunction] | None:
    text = f"{_ENTRY[1:]}{rest}\n"
    try:
        documents = load_documents(text, "", unique_keys=False)
    except BccheckError:
        return None
    functions, unknowns = _functions(documents, text, "")
    stands_alone = len(documents) == 1 and "\n..." not in text
    return functions if functions and stands_alone and not unknowns else None


def _functions(
    documents: list[Node], text: str, path: str
) -> tuple[list[NativeFunction], list[Unknown]]:
    lists = [root for root in documents if isinstance(root.value, list)]
    entries = [entry for root in lists for entry in root.items if "func" in entry.fields]
    lines = text.split("\n")
    functions, unknowns = [], []
    for entry in entries:
        func = entry.fields["func"]
        location = Location(path, func.line)
        if "(" in func.text:
            functions.append(_function(entry, location, _piece_of(func, lines)))
        else:
            op = name_in(func.text, "aten")
            unknowns.append(Unknown(location, "its `func` is not a schema", op, path, func.text))
    return functions, unknowns


def _piece_of(scalar: Node, lines: list[str]) -> Piece:
    *first, last = lines[scalar.start.line : scalar.end.line + 1]
    written = "\n".join([*first, last[: scalar.end.column]])[scalar.start.column :].rstrip()
    if written.startswith(("'", '"')):
        return Piece(0, scalar.start.column + 2, written[1:-1])
    return Piece(0, scalar.start.column + 1, written)


def _function(entry: Node, location: Location, piece: Piece) -> NativeFunction:
    fields = entry.fields
    written = fields["func"].text
    namespace = "" if name_of(written).namespace else "aten"
    declaration = declare(
        written.replace("\n", " "), namespace, location, Site(location.path), (piece,)
    )
    tags = frozenset(_words(fields["tags"]) if "tags" in fields else ())
    bindings, dispatch = (_bindings(entry), _dispatch(entry)) if namespace else ((), ())
    declaration = declaration._replace(tags=tags, bindings=bindings, dispatch=dispatch)
    if "dispatch" in fields:
        keys = (key.strip() for keys in fields["dispatch"].fields for key in keys.split(","))
        is_composite = "CompositeImplicitAutograd" in keys
    else:
        is_composite = not _is_set(entry, "structured") and "structured_delegate" not in fields
    autogen = _words(fields["autogen"]) if "autogen" in fields else ()
    return NativeFunction(declaration, autogen, is_composite, _is_set(entry, "manual_cpp_binding"))


def _bindings(entry: Node) -> tuple[str, ...]:
    fields = entry.fields
    variants = _words(fields["variants"]) if "variants" in fields else ("function",)
    module = f"torch._C._{fields['python_module'].text}" if "python_module" in fields else "torch"
    return tuple(sorted("Tensor" if each == "method" else module for each in variants))


def _dispatch(entry: Node) -> tuple[tuple[str, str], ...]:
    if "dispatch" not in entry.fields:
        if "structured_delegate" in entry.fields or _is_set(entry, "manual_kernel_registration"):
            return ()
        # torchgen then wants a function of the operator's own name.
        name = re.split(r"[.(]", entry.fields["func"].text)[0].rpartition("::")[2]
        has_out = re.search(r"\*,.*!\).*->", entry.fields["func"].text)
        return (("CompositeImplicitAutograd", f"{name}_out" if has_out else name),)
    kernels = []
    for keys, kernel in entry.fields["dispatch"].fields.items():
        is_structured = _is_set(entry, "structured") and not _NEVER_STRUCTURED.search(keys)
        name = kernel.text.rpartition("::")[2]
        kernels.append((keys, STRUCTURED + name if is_structured else name))
    return tuple(kernels)


def _words(node: Node) -> tuple[str, ...]:
    return tuple(word for item in node.items for word in item.text.replace(",", " ").split())


def _is_set(entry: Node, key: str) -> bool:
    return key in entry.fields and entry.fields[key].text.lower() == "true"
