"""What is wrong with one side's schemas, with no baseline to compare against."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bccheck.compare.engine import compare
from bccheck.compare.pairing import Entry
from bccheck.compare.rule import Severity
from bccheck.facts import Declaration
from bccheck.findings import ERROR, WARNING
from bccheck.grouping import group
from bccheck.location import Location
from bccheck.schema.dialect import Dialect
from bccheck.schema.errors import SchemaError
from bccheck.schema.model import Type
from bccheck.schema.parser import parse, parse_whole
from bccheck.snapshot import Snapshot
from bccheck.sources.markers import language_of
from bccheck.sources.schema_text import name_in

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


class Problem(NamedTuple):
    location: Location
    level: str
    rule: str
    op: str
    message: str
    schema: str | None = None


def lint(snapshots: Sequence[Snapshot]) -> list[Problem]:
    entries = [Entry(d, parse(d.text)) for snapshot in snapshots for d in snapshot.declarations]
    problems = [problem for entry in entries for problem in _of_entry(entry)]
    problems += _disagreeing_twins(entries)
    for snapshot in snapshots:
        for declaration, problem, _ in snapshot.malformed:
            op, text = name_in(declaration.text, ""), declaration.text
            problems.append(Problem(declaration.location, ERROR, "malformed", op, problem, text))
        refused = (unknown for unknown in snapshot.unknowns if unknown.is_refused)
        problems += (Problem(u.location, ERROR, "refused", u.op, u.reason) for u in refused)
    return sorted(problems, key=lambda problem: (problem.level != ERROR, problem.location))


def _problem(entry: Entry, level: str, rule: str, message: str, argument: str = "") -> Problem:
    declaration = entry.declaration
    return Problem(
        declaration.locate(argument), level, rule, entry.schema.op, message, declaration.text
    )


def _of_entry(entry: Entry) -> Iterator[Problem]:
    declaration, schema = entry
    if refusal := declaration.refusal or _refusal(declaration):
        yield _problem(entry, ERROR, "refused", f"PyTorch would refuse it: {refusal}")
    # Only PyTorch's own namespaces can register a type variable.
    takes_variables = declaration.site is None or schema.namespace in ("aten", "prim")
    for argument in schema.arguments + schema.returns:
        for name in _variables(argument.type):
            if "." not in name and not (takes_variables and _MEANT_AS_VARIABLE.fullmatch(name)):
                meant = (
                    "int" if re.fullmatch(r"u?int\d+(?:_t)?", name) else _MEANT_INSTEAD.get(name)
                )
                hint = f"; write `{meant}`" if meant else ""
                message = f"`{name}` is no type, so PyTorch takes it for a type variable{hint}"
                yield _problem(entry, ERROR, "type-variable", message, argument.name)
    for name, count in Counter(argument.name for argument in schema.arguments).items():
        if count > 1:
            yield _problem(
                entry, ERROR, "repeated-argument", f"{count} arguments are named `{name}`"
            )
    has_effect = schema.returns or schema.is_varret or any(a.is_mutated for a in schema.arguments)
    if not has_effect and not schema.owner:
        message = "it returns nothing and mutates nothing, so a compiler may drop calls to it"
        yield _problem(entry, WARNING, "no-effect", message)


def _refusal(declaration: Declaration) -> str:
    """A dump may hold what only the printer writes, and ATen's older source `Dimname`."""
    text = declaration.text
    if declaration.site is None:
        return ""
    try:
        parse_whole(
            text.replace("Dimname", "str") if text.startswith("aten::") else text,
            Dialect.REGISTRATION,
        )
    except SchemaError as error:
        return error.problem
    return ""


def _variables(written: Type) -> Iterator[str]:
    if written.is_variable:
        yield written.name
    for member in written.members:
        yield from _variables(member)


def _disagreeing_twins(entries: list[Entry]) -> Iterator[Problem]:
    for first, *others in group(
        entries, lambda entry: (entry.schema.owner, entry.schema.op)
    ).values():
        for other in others:
            if other.schema != first.schema and (difference := _difference(first, other)):
                message = f"it is declared otherwise at {first.declaration.location}: {difference}"
                level = WARNING if _never_meet(first.declaration, other.declaration) else ERROR
                yield _problem(other, level, "declared-twice", message)
            elif _always_meet(first.declaration, other.declaration):
                message = f"it is declared at {first.declaration.location} too"
                yield _problem(other, ERROR, "declared-twice", message)


def _always_meet(one: Declaration, other: Declaration) -> bool:
    """Python often guards a repeat at run time, but a C++ library block runs whole."""
    is_cpp = one.site is not None and language_of(one.path) == "cpp"
    return is_cpp and (one.path, one.site) == (other.path, other.site) and one.line != other.line


def _never_meet(one: Declaration, other: Declaration) -> bool:
    """Whether they stand under different conditions in one file, as the arms of an `#if` do."""
    if one.site is None or other.site is None or one.path != other.path:
        return False
    return bool(one.site.branch and other.site.branch) and one.site != other.site


def _difference(first: Entry, other: Entry) -> str:
    detections = compare(
        Snapshot("", [first.declaration]), Snapshot("", [other.declaration])
    ).detections
    real = (
        d for d in detections if d.rule.severity not in (Severity.RELABELLED, Severity.REPRINTED)
    )
    return next((found.hit.message for found in real), "")
