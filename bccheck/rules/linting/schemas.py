"""Rules about one declaration."""

import re
from collections import Counter
from collections.abc import Iterator

from bccheck.model.facts import TORCHSCRIPT_TAG, CustomOpOptions
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.compare.values import default_value, foreign_device
from bccheck.rules.linting.side import Side, describe_foreign_device, example, problem_with
from bccheck.rules.mending.schemas import respelled
from bccheck.rules.mending.sources import Sources
from bccheck.rules.registry import Fix, Problem, Scope, Severity, rule
from bccheck.schema.dialect import Dialect, SchemaError
from bccheck.schema.model import TENSOR, Schema
from bccheck.schema.parser import parse_whole, surely_registers

_MOST_ARGUMENTS = 64
_MEANT_AS_VARIABLE = re.compile(r"[a-z]\d*|t[A-Z]\w*|\w+(?:\.\w+)+")
_MEANT_INSTEAD = {
    "double": "float",
    "long": "int",
    "size_t": "int",
    "string": "str",
    "tensor": "Tensor",
    "any": "Any",
    "void": "()",
}


@rule(
    "malformed",
    Severity.INVALID,
    scope=Scope.LINT,
    new=example("scan(Tensor x, int) -> Tensor"),
    fix="correct the schema at the place that the message names",
)
def malformed(side: Side) -> Iterator[Problem]:
    """A schema does not parse.

    PyTorch raises an error when the library is loaded.
    """
    for declaration, problem, _ in side.malformed:
        name = declaration.name if "(" in declaration.text else None
        yield Problem(name, problem, declaration.location, declaration.text)


@rule(
    "refused",
    Severity.INVALID,
    scope=Scope.LINT,
    new=example("other::scan(Tensor x) -> Tensor"),
    fix="write the declaration in a form that PyTorch takes",
)
def refused(side: Side) -> Iterator[Problem]:
    """PyTorch would refuse to register the operator.

    The schema parses, or the function is valid Python, but PyTorch 2.13 raises an error when the
    library is loaded.
    """
    for entry in side.entries:
        if refusal := entry.declaration.refusal or _refusal(entry):
            yield problem_with(entry, f"PyTorch would refuse it: {refusal}")
        for device in sorted(_foreign_devices(entry.schema) - side.devices):
            problem = problem_with(entry, describe_foreign_device(device))
            yield problem._replace(severity=Severity.DOUBTFUL)
    for unknown in side.unknowns:
        if unknown.is_refused:
            name = unknown.name if unknown.op else None
            yield Problem(name, unknown.reason, unknown.location)


def _refusal(entry: Entry) -> str:
    declaration, schema = entry
    if declaration.site is None or entry.owner:
        return ""  # A dump may hold what only the printer writes, and so may a class method.
    if len(schema.arguments) > _MOST_ARGUMENTS and TORCHSCRIPT_TAG not in declaration.tags:
        return f"the dispatcher takes at most {_MOST_ARGUMENTS} arguments"
    options = None if declaration.is_function_signature else declaration.custom_op
    if options and (refusal := _refusal_by_custom_op(options, schema)):
        return refusal
    if declaration.unknown_parts:
        return ""
    text = declaration.text
    if declaration.path.endswith(".py"):  # That is how a registered opaque type is printed.
        text = re.sub(r"\bPyObject\b", "Any", text)
    if schema.namespace == "aten":  # ATen's older source has this type.
        text = re.sub(r"\bDimname\b", "str", text)
    for device in _foreign_devices(schema):
        text = re.sub(rf"""(?<=["']){device}\b""", "cpu", text)
    if surely_registers(text):
        return ""
    try:
        parse_whole(text, Dialect.REGISTRATION)
    except SchemaError as error:
        return error.problem
    return ""


def _refusal_by_custom_op(options: CustomOpOptions, schema: Schema) -> str:
    arguments = schema.arguments
    tensors = [each for each in arguments if each.type.core == TENSOR]
    if any(each.keyword_only for each in tensors) and not options.may_be_out:
        return "`custom_op` takes no keyword-only tensor"
    marked = {each.name for each in arguments if each.alias and each.alias.is_write}
    if options.mutated is not None and (differing := marked ^ set(options.mutated)):
        return f"`mutates_args` and the schema differ on whether `{min(differing)}` is written to"
    has_device = any(each.name == "device" and each.type.name == "Device" for each in arguments)
    is_known = not any(each.type.core.is_unknown for each in arguments)
    if options.names_devices and is_known and not tensors and not has_device:
        return "with `device_types` it needs a tensor, or an argument `device: torch.device`"
    return ""


def _foreign_devices(schema: Schema) -> set[str]:
    plain = (each for each in schema.arguments if each.default and each.type.name == "Device")
    return {foreign_device(default_value(each), each.type) for each in plain} - {""}


def _meant_by(name: str) -> str | None:
    return "int" if re.fullmatch(r"u?int\d+(?:_t)?", name) else _MEANT_INSTEAD.get(name)


def _respell_type(problem: Problem, sources: Sources) -> Fix:
    meant = _meant_by(problem.subject)
    pattern = rf"\b({re.escape(problem.subject)})\b"
    edits = respelled(problem.location, pattern, meant, sources) if meant else []
    return Fix(edits[:1] if problem.argument else edits[-1:])


@rule(
    "type-variable",
    Severity.INVALID,
    scope=Scope.LINT,
    new=example("scale(Tensor x, double factor) -> Tensor"),
    fix="use the schema language's name for the type",
    mend=_respell_type,
)
def type_variable(side: Side) -> Iterator[Problem]:
    """A type has a name that the schema language lacks, such as `double` or `int64_t`.

    PyTorch takes any unknown name in lower case for a type variable, which only its own
    namespaces may use.
    """
    for entry in side.entries:
        declaration, schema = entry
        takes_variables = (
            declaration.site is None
            or schema.namespace in ("aten", "prim")
            or TORCHSCRIPT_TAG in declaration.tags
        )
        for argument in schema.arguments + schema.returns:
            for name in (part.name for part in argument.type.parts if part.is_variable):
                if "." in name or (takes_variables and _MEANT_AS_VARIABLE.fullmatch(name)):
                    continue
                message = f"`{name}` is no type, so PyTorch takes it for a type variable"
                if meant := _meant_by(name):
                    message += f"; write `{meant}`"
                yield problem_with(entry, message, argument.name)._replace(subject=name)


@rule(
    "repeated-argument",
    Severity.INVALID,
    scope=Scope.LINT,
    new=example("scan(Tensor x, int n, int n) -> Tensor"),
    fix="give each argument a name of its own",
)
def repeated_argument(side: Side) -> Iterator[Problem]:
    """Two arguments have one name.

    PyTorch registers the schema, but no call can pass the two by keyword, and an exported program
    cannot tell them apart.
    """
    for entry in side.entries:
        # No call names a method's receiver, which PyTorch prints as `_0`.
        arguments = entry.schema.arguments[1:] if entry.schema.owner else entry.schema.arguments
        for name, count in Counter(argument.name for argument in arguments).items():
            if count > 1:
                yield problem_with(entry, f"{count} arguments are named `{name}`", name)


@rule(
    "no-effect",
    Severity.SUSPECT,
    scope=Scope.LINT,
    new=example("fill(Tensor out, int n) -> ()"),
    fix="mark the arguments that it writes to, as in `Tensor(a!) out`",
)
def no_effect(side: Side) -> Iterator[Problem]:
    """An operator returns nothing and mutates nothing.

    A compiler may drop calls to it, unless the project marks it with `has_side_effect` or
    registers an effect for it.
    """
    marked = {entry for use in side.uses if use.marks_effect for entry in side.meant_by(use)}
    for entry in side.entries:
        declaration, schema = entry
        if schema.returns or schema.is_varret or entry.owner or entry in marked:
            continue
        # Code that cannot be followed may add the marks of mutation.
        may_mutate = declaration.is_function_signature or any(
            each.is_mutated or each.type.core.is_unknown for each in schema.arguments
        )
        if not may_mutate:
            message = "it returns nothing and mutates nothing, so a compiler may drop calls to it"
            yield problem_with(entry, message)
