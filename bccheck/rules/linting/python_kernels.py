"""Holds Python kernels and fakes to what the dispatcher passes them, and expects back."""

from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.common.matching import left_over
from bccheck.model.facts import Use
from bccheck.model.signatures import NOTHING, UNSEEN, PythonKernel, Value
from bccheck.rules.compare.calls import describe, positional_in
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.compare.values import default_value, delivered
from bccheck.rules.linting.side import (
    Side,
    arguments_by_parameter,
    example,
    less_what_wrappers_take,
    may_be_left_out,
    problem_of,
    warning_of,
)
from bccheck.rules.mending.python import copy_default, fit_function
from bccheck.rules.registry import Problem, Scope, Severity, rule
from bccheck.schema.dialect import COMPUTED_DEFAULT
from bccheck.schema.model import LIST, TENSOR, Argument, Schema
from bccheck.schema.printer import show_type

_SCAN = "scan(Tensor x, int step=1) -> Tensor"
_FAKE = '@torch.library.register_fake("demo::scan")\ndef scan_fake({}): return x'
_COMPARABLE = ("none", "bool", "int", "float", "str")


@rule(
    "python-kernel-mismatch",
    Severity.MISMATCH,
    scope=Scope.LINT,
    new=example(_SCAN, python=_FAKE.format("x")),
    fix="give the function the schema's arguments, with their defaults, and its number of returns",
    mend=fit_function,
)
def python_kernel_mismatch(side: Side) -> Iterator[Problem]:
    """A Python kernel, fake or decomposition cannot take its arguments, or has other returns.

    Positional arguments come by position, whatever the function calls them, and keyword-only ones
    by name. Trailing and keyword-only arguments that equal their default are left out, so the
    function needs defaults of its own. A fake fails only under `torch.compile` or `torch.export`.
    A function for a whole packet need fit only one overload, but `check` holds it to each that it
    fitted before. It also warns if a new argument reaches a spare parameter of another name.
    """
    reported = set()  # One function is often both the kernel and the fake.
    for use, kernel, entries in _functions(side):
        first, *others = (_problem(use, kernel, entry) for entry in entries)
        if first and all(others) and (use.op, use.location) not in reported:
            reported.add((use.op, use.location))
            yield first


def _functions(side: Side) -> Iterator[tuple[Use, PythonKernel, list[Entry]]]:
    for use, kernel, entries in side.implementations():
        if isinstance(kernel, PythonKernel):
            yield use, kernel, entries


def fits_lost(old: Side, new: Side) -> Iterator[Problem]:
    """The functions that one side alone shows no fault in, but that no longer fit as they did."""
    fitted = {
        (entry.schema.op, use.kind, use.source): (kernel, entry)
        for use, kernel, entries in _functions(old)
        for entry in entries
        if not _problem(use, kernel, entry)
    }
    for use, kernel, entries in _functions(new):
        problems = [_problem(use, kernel, entry) for entry in entries]
        if all(problems):
            continue
        for entry, problem in zip(entries, problems, strict=True):
            before = fitted.get((entry.schema.op, use.kind, use.source))
            if before and problem and use.overload is None:
                yield problem  # A function for a whole packet still fits another overload.
            elif before and not problem and before[0].parameters == kernel.parameters:
                yield from _spare_parameters_filled(use, kernel, before[1], entry)


def _spare_parameters_filled(
    use: Use, kernel: PythonKernel, old: Entry, new: Entry
) -> Iterator[Problem]:
    """A new argument may reach an optional parameter that is there for the function's callers."""
    was, now = _as_passed(kernel, old), _as_passed(kernel, new)
    if was is None or now is None:
        return
    filled = dict(arguments_by_parameter(kernel, was))
    for parameter, argument in arguments_by_parameter(kernel, now):
        if parameter not in filled and parameter.name.strip("_") != argument.name.strip("_"):
            message = f"the parameter `{parameter.name}` of {kernel.label} is now passed"
            yield warning_of(use, new, f"{message} `{argument.name}`")._replace(origin=None)


def _problem(use: Use, kernel: PythonKernel, entry: Entry) -> Problem | None:
    schema = _as_passed(kernel, entry)
    fault = misfit(kernel, schema) if schema else ""
    if not fault and (schema is None or kernel.may_be_extended):
        fault = _misfit_of_results(kernel, entry.schema)
        use = use._replace(doubt="unless the helper that registers it changes that")
    return problem_of(use, entry, f"{kernel.label} {fault}") if fault else None


def _as_passed(kernel: PythonKernel, entry: Entry) -> Schema | None:
    """The schema as the function sees it, or None if that is not known."""
    declaration, schema = entry
    if declaration.is_function_signature:
        # A helper that adds to the function's signature also takes that off again in its wrapper.
        return None if kernel.taken_by_wrapper is None else schema
    return less_what_wrappers_take(kernel, schema)


def misfit(kernel: PythonKernel, schema: Schema) -> str:
    """What is wrong with the function, as a clause, or an empty string."""
    if schema.is_vararg or schema.is_varret:
        return ""
    positional = positional_in(schema)
    slots = [parameter for parameter in kernel.parameters if parameter.by_position]
    if len(positional) > len(slots) and not kernel.takes_more:
        taken = f"takes {counted(len(slots), 'argument')} by position"
        lacking = left_over([each.name for each in positional], [each.name for each in slots])
        return f"{taken}, but is passed {len(positional)}: it lacks {_listed(lacking)}"
    filled = {parameter.name for parameter in slots[: len(positional)] if parameter.by_name}
    named = {parameter.name for parameter in kernel.parameters if parameter.by_name}
    for argument in schema.arguments[len(positional) :]:
        if argument.name in filled:
            return f"gets `{argument.name}` both by position and by name"
        if argument.name not in named and not kernel.takes_more_names:
            return f"has no parameter `{argument.name}`, which is passed by name"
    passed = dict(arguments_by_parameter(kernel, schema))
    for parameter in kernel.parameters:
        source = passed.get(parameter)
        if parameter.default is not None:
            continue
        if source is None:
            surplus = [parameter.name]
            if parameter.by_position:
                own = [each.name for each in slots[: slots.index(parameter) + 1]]
                surplus = left_over(own, [each.name for each in positional])
            return f"requires {_listed(surplus)}, which the schema does not pass"
        if may_be_left_out(source, schema):
            reason = "which is left out when it equals the schema's"
            return f"needs a default for `{parameter.name}`, {reason}"
    return "" if kernel.may_be_extended else _misfit_of_results(kernel, schema)


def _misfit_of_results(kernel: PythonKernel, schema: Schema) -> str:
    results = kernel.results
    if kernel.kind == "decomposition":  # Its results are not converted, so only tuples are counted.
        is_counted = len(schema.returns) > 1 and all(each.kind == "tuple" for each in results)
        results = tuple(Value("tuple", (UNSEEN,) * len(e.data)) for e in results if is_counted)
    faults = [_misfit_of_result(result, schema) for result in results]
    # A function may serve several operators, and take another path for each.
    return faults[0] if faults and all(faults) else ""


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _misfit_of_result(result: Value, schema: Schema) -> str:
    expected = schema.returns
    if result == UNSEEN or any(each.type.core.is_unknown for each in expected):
        return ""
    values = result.data if result.kind in ("tuple", "list") else (result,)
    if result == NOTHING:
        values = ()
    if len(expected) == 1 and (len(values) < 2 or expected[0].type.required != TENSOR):
        values = (result,)  # A tuple may stand for a list, and `None` for an undefined tensor.
    if not expected and not values and result != NOTHING:
        return f"returns an empty {result.kind} where the schema has no return, which takes None"
    if len(values) != len(expected):
        return f"returns {counted(len(values), 'value')}, but the schema has {len(expected)}"
    for value, wanted in zip(values, expected, strict=True):
        if not _converts(value, wanted):
            kind = {"Tensor": "a tensor", "none": "None", "int": "an int"}.get(value.kind)
            shown = show_type(wanted.type)
            return f"returns {kind or f'a {value.kind}'} where the schema has `{shown}`"
    return ""


def _converts(value: Value, wanted: Argument) -> bool:
    """PyTorch converts a result as it does an argument."""
    core = wanted.type.core
    if core.is_variable or core.name in ("PyObject", "Any"):
        return True
    # A tensor with one element also passes for a number.
    if core.name in ("int", "SymInt", "float", "bool", "complex"):
        is_sequence = value.kind in ("list", "tuple")
        is_shaped = is_sequence == (wanted.type.required.name == LIST)
        items = value.data if is_sequence else [value]
        if is_shaped and any(item.kind == "Tensor" for item in items):
            return True
    return delivered(value, wanted.type) is not None


@rule(
    "kernel-default-differs",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(_SCAN, python=_FAKE.format("x, step=2")),
    fix="give the function the schema's default",
    mend=copy_default,
)
def kernel_default_differs(side: Side) -> Iterator[Problem]:
    """A Python kernel or fake has another default than its schema.

    An argument that equals the schema's default is left out, so the function then sees its own.
    """
    for use, kernel, entries in _functions(side):
        schema = _as_passed(kernel, entries[0])
        if schema is None or len(entries) > 1 or misfit(kernel, schema):
            continue
        for parameter, argument in arguments_by_parameter(kernel, schema):
            own, wanted = parameter.default, default_value(argument)
            if own is None or wanted is None or wanted.data == COMPUTED_DEFAULT:
                continue
            if wanted == NOTHING and use.kind == "decomposition":
                continue  # Many are public functions too, whose defaults say what None means.
            if own.kind in _COMPARABLE and wanted.kind in _COMPARABLE and own.data != wanted.data:
                message = (
                    f"{kernel.label} has the default {describe(own)} for "
                    f"`{parameter.name}`, but the schema has {describe(wanted)}"
                )
                yield problem_of(use, entries[0], message)._replace(argument=argument.name)
