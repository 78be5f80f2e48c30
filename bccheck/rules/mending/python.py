"""Fixes of Python's calls, kernels, fakes and autograd functions."""

import re
from collections.abc import Iterator

from bccheck.model.facts import Role, Use
from bccheck.model.location import Edit
from bccheck.model.signatures import PythonKernel, gradients_in
from bccheck.readers.python.visible_calls import dotted_name
from bccheck.rules.compare.calls import code_of, positional_in, why_refused
from bccheck.rules.compare.values import default_value
from bccheck.rules.linting.side import (
    arguments_by_parameter,
    less_what_wrappers_take,
    may_be_left_out,
)
from bccheck.rules.mending.schemas import respell_derivative
from bccheck.rules.mending.sources import Sources
from bccheck.rules.registry import Fix, Problem
from bccheck.schema.dialect import COMPUTED_DEFAULT
from bccheck.schema.model import LIST, OPTIONAL, TENSOR, Argument, Schema, Type

_ANNOTATIONS = {
    **{name: name for name in ("int", "float", "bool", "str")},
    "SymInt": "int",
    "Tensor": "torch.Tensor",
    "Scalar": "float",
    "ScalarType": "torch.dtype",
    "Device": "torch.device",
    "Layout": "torch.layout",
}


def _new_names(
    strangers: list[str], unfilled: list[str], schema: Schema, sources: Sources
) -> tuple[dict[str, str], bool]:
    """The arguments that these names stand for, and whether the old side shows it."""
    known = {old: new for old, new in sources.renames(schema).items() if old in strangers}
    if not known and len(strangers) == len(unfilled) == 1:
        return {strangers[0]: unfilled[0]}, False
    return known, True


def rename_keywords(problem: Problem, sources: Sources) -> Fix:
    use, (_, schema) = problem.found_in
    call = use.call
    assert call is not None
    names = [each.name for each in schema.arguments]
    later = schema.arguments[len(call.positional) :]
    unfilled = [e.name for e in later if e.name not in call.keywords and e.default is None]
    strangers = [name for name in call.keywords if name not in names]
    renames, is_known = _new_names(strangers, unfilled, schema, sources)
    keywords = {renames.get(name, name): value for name, value in call.keywords.items()}
    if len(keywords) < len(call.keywords) or why_refused(call._replace(keywords=keywords), schema):
        return Fix()
    source = sources.file(use.location.path)
    node = source.call_at(use.location)
    misnamed = ((each, each.arg) for each in node.keywords if each.arg and each.arg in renames)
    edits = [source.renamed(keyword, name, renames[name]) for keyword, name in misnamed]
    # A call under `try`, or in its handler, may be meant for another build.
    is_plain = not (use.doubt or source.is_fallback(node)) and schema.namespace == use.namespace
    is_certain = sources.is_only_the_operator(dotted_name(node.func), source.path)
    return Fix(edits, is_known and is_plain and is_certain)


def fit_function(problem: Problem, sources: Sources) -> Fix:
    """Renames what is passed by name, gives the defaults, and adds what is lacking."""
    use, (_, whole) = problem.found_in
    kernel, source = use.kernel, sources.file(use.location.path)
    assert isinstance(kernel, PythonKernel)
    schema, function = less_what_wrappers_take(kernel, whole), source.function_at(use.location)
    positional = positional_in(schema)
    own = [each.name for each in kernel.parameters]
    unnamed = [each for each in schema.arguments[len(positional) :] if each.name not in own]
    unnamed = [] if kernel.takes_more_names else unnamed
    paired = {parameter.name for parameter, _ in arguments_by_parameter(kernel, schema)}
    strangers = [name for name in own if name not in paired]
    renames, is_safe = _new_names(strangers, [each.name for each in unnamed], whole, sources)
    edits = [edit for old, new in renames.items() for edit in function.with_name(old, new)]
    is_safe = is_safe and not (renames and sources.is_shared(kernel.function, use))
    is_safe = is_safe and not any(f"{{{old}=" in source.text for old in renames)  # It is printed.

    def spelled(argument: Argument) -> str:
        annotation = _annotation(argument.type, source.text)
        return function.parameter(argument.name, annotation, _default(argument))

    places = {} if kernel.takes_more else sources.lacking(whole, positional, kernel.names)
    anchors = [*kernel.names, ""]
    before = {anchors[place]: list(map(spelled, new)) for place, new in places.items()}
    named = [spelled(each) for each in unnamed if each.name not in renames.values()]

    added = [each for new in places.values() for each in new]
    present = schema._replace(arguments=tuple(a for a in schema.arguments if a not in added))
    for parameter, argument in arguments_by_parameter(kernel, present):
        needs_default = parameter.default is None and may_be_left_out(argument, schema)
        if needs_default and (code := _default(argument)):
            edits.append(function.with_default(parameter.name, code))
    edits += function.with_parameters(before, named)
    return Fix(edits, is_safe and not (before or named or use.doubt))


def copy_default(problem: Problem, sources: Sources) -> Fix:
    use, (_, whole) = problem.found_in
    kernel = use.kernel
    assert isinstance(kernel, PythonKernel)
    function = sources.file(use.location.path).function_at(use.location)
    passed = arguments_by_parameter(kernel, less_what_wrappers_take(kernel, whole))
    edits = [
        function.with_default(parameter.name, code)
        for parameter, argument in passed
        if argument.name == problem.argument and (code := _default(argument))
    ]
    return Fix(edits, not sources.is_shared(kernel.function, use))


def fit_autograd(problem: Problem, sources: Sources) -> Fix:
    use, (_, schema) = problem.found_in
    if use.role is Role.DERIVATIVE:
        return respell_derivative(problem, sources)
    if use.role is Role.AROUND or not isinstance(use.kernel, PythonKernel):
        return Fix()
    mend = _fit_setup if use.kind == "setup" else _fit_backward
    return Fix(list(mend(use, use.kernel, schema, sources)))


def _fit_setup(use: Use, kernel: PythonKernel, schema: Schema, sources: Sources) -> Iterator[Edit]:
    function = sources.file(use.location.path).function_at(use.location)
    positional = positional_in(schema)
    takes_them = "keyword_only_inputs" in (each.name for each in kernel.parameters)
    if len(positional) < len(schema.arguments) and not (takes_them or kernel.takes_more_names):
        yield from function.with_parameters({"": ["keyword_only_inputs"]}, ())
    by_count = {len(parts): parts for name, parts in kernel.body.unpacks if name == "inputs"}
    for count, parts in by_count.items():
        places = {} if "*" in parts else sources.lacking(schema, positional, parts)
        names = {place: [each.name for each in new] for place, new in places.items()}
        yield from function.unpacking_more("inputs", count, names)


def _fit_backward(
    use: Use, kernel: PythonKernel, schema: Schema, sources: Sources
) -> Iterator[Edit]:
    """With a list of tensors, the number of gradients depends on the call."""
    if any(each.type.required == Type(LIST, (TENSOR,)) for each in schema.arguments):
        return
    function = sources.file(use.location.path).function_at(use.location)
    positional = positional_in(schema)
    for count in {len(each) for each in map(gradients_in, kernel.results) if each}:
        places = sources.lacking(schema, positional, [each.name for each in positional[:count]])
        yield from function.returning_more(count, {p: ["None"] * len(n) for p, n in places.items()})


def _default(argument: Argument) -> str | None:
    value = default_value(argument)
    return None if value is None or value.data == COMPUTED_DEFAULT else code_of(value)


def _annotation(wanted: Type, text: str) -> str:
    """It is spelled with the names that the file imports, or is empty if there is none."""

    def imports(name: str) -> bool:
        return re.search(rf"import (?:\([^)]*|.*)\b{name}\b", text) is not None

    if wanted.name not in (OPTIONAL, LIST):
        is_bare = wanted.name == "Tensor" and imports("Tensor")
        return "Tensor" if is_bare else _ANNOTATIONS.get(wanted.name, "")
    member = _annotation(wanted.members[0], text)
    if wanted.name == LIST:
        return member and f"{'List' if imports('List') else 'list'}[{member}]"
    return member and (f"Optional[{member}]" if imports("Optional") else f"{member} | None")
