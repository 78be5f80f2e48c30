"""Holds backward functions, `setup_context` and `derivatives.yaml` to the schema."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bccheck.common.errors import counted
from bccheck.model.facts import NATIVE_FUNCTIONS, Role, Use
from bccheck.model.signatures import NOTHING, PythonKernel, Value, gradients_in
from bccheck.rules.compare.calls import positional_in
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.linting.side import Side, example, problem_of
from bccheck.rules.mending.python import fit_autograd
from bccheck.rules.registry import Problem, Scope, Severity, rule
from bccheck.schema.dialect import SchemaError
from bccheck.schema.model import LIST, TENSOR, Schema
from bccheck.schema.parser import parse
from bccheck.schema.printer import show


class Fault(NamedTuple):
    message: str = ""
    doubt: str = ""
    """Why it is only a warning."""


@rule(
    "autograd-mismatch",
    Severity.MISMATCH,
    scope=Scope.LINT,
    new=example(
        "scan(Tensor x, int step) -> Tensor",
        python="def backward(ctx, grad): return (grad,)\n"
        'torch.library.register_autograd("demo::scan", backward)',
    ),
    fix="take a gradient for each return, and give one back for each positional argument",
    mend=fit_autograd,
)
def autograd_mismatch(side: Side) -> Iterator[Problem]:
    """A backward, a `setup_context` or an entry of `derivatives.yaml` does not fit the schema.

    The first two fail when a gradient is needed, and the last stops PyTorch's build. The backward
    of an `autograd.Function` around an operator owes a gradient for each input of its forward. In
    `register_autograd`, a surplus `None` is a warning, unless the schema has a list of tensors.
    """
    registered = Counter(use.location for use, _ in side.judged if use.kind == "backward")
    for use, entries in side.judged:
        faults = _faults(use, entries, is_shared=registered[use.location] > 1)
        if faults and all(fault.message for fault in faults):
            message, doubt = faults[0]
            label = use.kernel.label if use.kernel else "this entry"
            use = use._replace(doubt=use.doubt or doubt)
            problem = problem_of(use, entries[0], f"{label} {message}")
            yield problem._replace(fix=_advice_for(use))
    for use in side.uses if side.is_pytorch else ():
        if use.role is Role.DERIVATIVE and not side.meant_by(use) and not side.is_unread(use):
            message = "this entry is for an operator that is not declared"
            fix = "delete the entry, or give it the operator's new name"
            yield Problem(use.operator, message, use.location, subject=use.source, fix=fix)


def _faults(use: Use, entries: list[Entry], is_shared: bool) -> list[Fault]:
    """What is wrong with a use, for each declaration that it can be held to."""
    if use.role is Role.DERIVATIVE:
        return [Fault(_misspelling(use, e) or _stray_formula(use, e.schema)) for e in entries]
    if not isinstance(use.kernel, PythonKernel) or not use.kernel.is_for_autograd:
        return []
    if use.role is Role.AROUND:
        return [_fault_of_function(use.kernel, use.results or 0)]
    known = (each.schema for each in entries if not each.declaration.is_function_signature)
    return [fault_of(use.kernel, schema, is_shared) for schema in known]


def _advice_for(use: Use) -> str:
    if use.role is Role.DERIVATIVE:
        return "spell the declared schema in the entry, and adapt its formulas"
    return "take what PyTorch passes, and unpack every input" if use.kind == "setup" else ""


def _misspelling(use: Use, entry: Entry) -> str:
    declared = entry.declaration.text
    spelled = use.source if "::" in use.source.partition("(")[0] else f"aten::{use.source}"
    if spelled == declared:
        return ""
    try:
        schema = parse(spelled)
    except SchemaError as error:
        return f"spells a schema that does not parse: {error.problem}"
    if entry.declaration.site is None:  # A dump prints some types under other names.
        is_same = [a.name for a in schema.arguments] == [a.name for a in entry.schema.arguments]
    else:
        is_same = show(schema) == show(entry.schema)
    if not is_same:
        return f"spells another schema, `{use.source}`"
    # torchgen looks the entry up by its text.
    is_native = entry.declaration.path.endswith(NATIVE_FUNCTIONS)
    if is_native and "generated" not in entry.declaration.tags:
        return "does not repeat the declared schema letter for letter"
    return ""


def _stray_formula(use: Use, schema: Schema) -> str:
    names = {each.name for each in (*schema.arguments, *schema.returns)}
    strays = [name for name in use.formulas if name not in names and not name.startswith("result")]
    return f"has a formula for `{strays[0]}`, which is no argument" if strays else ""


def fault_of(function: PythonKernel, schema: Schema, is_shared: bool = False) -> Fault:
    """A function that `is_shared` by several operators may take another path for each."""
    if function.kind == "setup":
        return Fault(_fault_of_setup(function, schema))
    if mutated := [each.name for each in schema.arguments if each.is_mutated]:
        return Fault(f"cannot be registered, since the operator writes to `{mutated[0]}`")
    passed = 1 + len(schema.returns) - (function.taken_by_wrapper or 0)
    slots = [each for each in function.parameters if each.by_position]
    required = sum(each.default is None for each in slots)
    if required > passed or (len(slots) < passed and not function.takes_more):
        taken = counted(max(len(slots) - 1, 0), "gradient")
        return Fault(f"takes {taken}, but the schema has {counted(len(schema.returns), 'return')}")
    answers = [each for each in map(gradients_in, function.results) if each is not None]
    faults = [_fault_of_gradients(each, schema, len(answers) > 1) for each in answers]
    wrong = sorted((each for each in faults if each.message), key=lambda each: each.doubt)
    is_excused = is_shared and len(wrong) < len(function.results)
    return wrong[0] if wrong and not is_excused else Fault()


def _fault_of_gradients(gradients: tuple[Value, ...], schema: Schema, has_paths: bool) -> Fault:
    positional = positional_in(schema)
    count, owed = len(gradients), len(positional)
    returned = f"returns {counted(count, 'gradient')}"
    message = f"{returned}, but the schema has {counted(owed, 'positional argument')}"
    types = (each.type.required for each in (*schema.arguments, *schema.returns))
    if any(each.name == LIST and each.core == TENSOR for each in types):
        # PyTorch then wants one for each argument that is passed, and leaves out trailing defaults.
        fewest = max((n for n, each in enumerate(positional, 1) if each.default is None), default=0)
        if not fewest <= count <= owed:
            return Fault(message)
        if fewest == owed or has_paths:
            return Fault()
        needed = f"{fewest} to {owed}"
        return Fault(f"always {returned}, but with a list of tensors a call needs {needed}")
    if count > owed and set(gradients[owed:]) == {NOTHING}:
        return Fault(message, "though PyTorch 2.13 drops a surplus `None`")
    return Fault(message if count != owed else "")


def _fault_of_setup(function: PythonKernel, schema: Schema) -> str:
    positional = len(positional_in(schema))
    passed = ["ctx", "inputs", "output"]
    if positional < len(schema.arguments):
        passed.append("keyword_only_inputs")
    named = {each.name for each in function.parameters if each.by_name}
    for name in passed:
        if name not in named and not function.takes_more_names:
            return f"has no parameter `{name}`, which is passed by name"
    for each in function.parameters:
        if each.default is None and each.name not in passed:
            return f"requires `{each.name}`, which is not passed"
    asks_length = any(word == "len" for _, word in function.body.asks)
    for name, parts in sorted(function.body.unpacks):
        count = len(parts) - parts.count("*")
        given = positional if name == "inputs" else len(schema.returns)
        if count == given or ("*" in parts and (count < given or asks_length)):
            continue
        if name == "inputs":
            arguments = counted(positional, "positional argument")
            return f"unpacks {counted(count, 'input')}, but the schema has {arguments}"
        if name == "output" and given > 1:
            return f"unpacks {counted(count, 'output')}, but the schema has {given}"
    return ""


def _fault_of_function(backward: PythonKernel, owed: int) -> Fault:
    for gradients in map(gradients_in, backward.results):
        if gradients is not None and len(gradients) < owed:
            returned, inputs = counted(len(gradients), "gradient"), counted(owed, "input")
            return Fault(f"returns {returned}, but its forward is passed {inputs}")
    return Fault()
