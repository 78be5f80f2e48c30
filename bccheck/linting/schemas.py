"""Rules about one declaration."""

import re
from collections import Counter
from collections.abc import Iterator

from bccheck.facts import TORCHSCRIPT_TAG, Declaration
from bccheck.linting.side import Side, example, problem_with
from bccheck.rules import Problem, Scope, Severity, rule
from bccheck.schema.dialect import Dialect
from bccheck.schema.errors import SchemaError
from bccheck.schema.model import Type
from bccheck.schema.parser import parse, parse_whole, surely_registers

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
        if refusal := entry.declaration.refusal or _refusal(entry.declaration):
            yield problem_with(entry, f"PyTorch would refuse it: {refusal}")
    for unknown in side.unknowns:
        if unknown.is_refused:
            name = unknown.name if unknown.op else None
            yield Problem(name, unknown.reason, unknown.location)


def _refusal(declaration: Declaration) -> str:
    if declaration.site is None or declaration.name.owner:
        return ""  # A dump may hold what only the printer writes, and so may a class method.
    if (
        len(parse(declaration.text).arguments) > _MOST_ARGUMENTS
        and TORCHSCRIPT_TAG not in declaration.tags
    ):
        return f"the dispatcher takes at most {_MOST_ARGUMENTS} arguments"
    if declaration.unknown_parts:
        return ""
    text = declaration.text
    if declaration.path.endswith(".py"):
        text = text.replace("PyObject", "Any")  # That is how a registered opaque type is printed.
    if text.startswith("aten::"):
        text = text.replace("Dimname", "str")  # ATen's older source has this type.
    if surely_registers(text):
        return ""
    try:
        parse_whole(text, Dialect.REGISTRATION)
    except SchemaError as error:
        return error.problem
    return ""


@rule(
    "type-variable",
    Severity.INVALID,
    scope=Scope.LINT,
    new=example("scale(Tensor x, double factor) -> Tensor"),
    fix="use the schema language's name for the type",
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
            for name in _variables(argument.type):
                if "." in name or (takes_variables and _MEANT_AS_VARIABLE.fullmatch(name)):
                    continue
                message = f"`{name}` is no type, so PyTorch takes it for a type variable"
                is_integer = re.fullmatch(r"u?int\d+(?:_t)?", name)
                if meant := "int" if is_integer else _MEANT_INSTEAD.get(name):
                    message += f"; write `{meant}`"
                yield problem_with(entry, message, argument.name)


def _variables(written: Type) -> Iterator[str]:
    if written.is_variable:
        yield written.name
    for member in written.members:
        yield from _variables(member)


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
        for name, count in Counter(argument.name for argument in entry.schema.arguments).items():
            if count > 1:
                yield problem_with(entry, f"{count} arguments are named `{name}`")


@rule(
    "no-effect",
    Severity.SUSPECT,
    scope=Scope.LINT,
    new=example("fill(Tensor out, int n) -> ()"),
    fix="mark the arguments that it writes to, as in `Tensor(a!) out`",
)
def no_effect(side: Side) -> Iterator[Problem]:
    """An operator returns nothing and mutates nothing.

    A compiler may drop calls to it. That is right only for one whose side effect is declared in
    some other way.
    """
    for entry in side.entries:
        schema = entry.schema
        mutates = any(argument.is_mutated for argument in schema.arguments)
        if not (schema.returns or schema.is_varret or mutates or schema.owner):
            message = "it returns nothing and mutates nothing, so a compiler may drop calls to it"
            yield problem_with(entry, message)
