"""Holds calls and look-ups to the operators that the tree declares."""

from collections.abc import Iterator

from bccheck.model.conditions import any_of, describe, implies
from bccheck.model.facts import CALLED_FROM_OUTSIDE, Role, Use
from bccheck.model.signatures import Call
from bccheck.rules.compare.calls import passed, why_not_unpacked, why_refused
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.compare.values import foreign_device
from bccheck.rules.linting.side import (
    Side,
    describe_foreign_device,
    example,
    is_named_by,
    problem_of,
    warning_of,
)
from bccheck.rules.mending.python import rename_keywords
from bccheck.rules.registry import Problem, Scope, Severity, define, rule

_SCAN = "scan(Tensor x, int step) -> Tensor"


@rule(
    "call-mismatch",
    Severity.MISMATCH,
    scope=Scope.LINT,
    new=example(_SCAN, python="def run(x): return torch.ops.demo.scan(x, stride=2)"),
    fix="pass the arguments that the schema has, and take as many results",
    mend=rename_keywords,
)
def call_mismatch(side: Side) -> Iterator[Problem]:
    """No overload takes a call, or gives as many results as it unpacks.

    It raises an error whenever it is run. It is only a warning under a `try` that handles the
    error, and where a lone tensor is unpacked. A call under `pytest.raises` is not judged.
    """
    for use, entries in side.judged:
        call = use.call
        if call is None or any(each.declaration.is_function_signature for each in entries):
            continue
        fitting = [entry for entry in entries if not why_refused(call, entry.schema)]
        faults = [why_not_unpacked(use.results, entry.schema) for entry in fitting]
        if not fitting:
            entry = next((each for each in entries if is_named_by(use, each)), entries[0])
            opening = "the operator"
            if len({each.schema.overload for each in entries}) > 1:
                which = f"`{entry.schema.overload}`" if entry.schema.overload else "the default one"
                opening = f"no overload takes this call; {which}"
            problem = problem_of(use, entry, f"{opening} {why_refused(call, entry.schema)}")
            yield problem._replace(witness=use.source)
        elif all(faults):
            if any(len(entry.schema.returns) == 1 for entry in fitting):
                use = use._replace(doubt="unless the tensor has as many rows")
            yield problem_of(use, fitting[0], f"the operator {faults[0]}")
        elif len(entries) == 1:
            yield from _doubtful_devices(use, call, entries[0], side)


def _doubtful_devices(use: Use, call: Call, entry: Entry, side: Side) -> Iterator[Problem]:
    for index, value in (passed(call, entry.schema) or {}).items():
        device = foreign_device(value, entry.schema.arguments[index].type)
        if device and device not in side.devices:
            yield warning_of(use, entry, describe_foreign_device(device))


@rule(
    "operator-missing",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(_SCAN, python="def run(x): return torch.ops.demo.sweep(x)"),
    fix="declare the operator, or drop its use",
)
def operator_missing(side: Side) -> Iterator[Problem]:
    """A kernel or call is for an operator that the tree's own namespace lacks.

    A tree owns the namespaces of its `TORCH_LIBRARY` blocks and its `"DEF"` libraries. Another
    package may still add the operator, so this is only a warning. A use that a change adds is
    also reported in a namespace of which the tree has only fragments.
    """
    for use in side.uses:
        is_sure = use.namespace and not (use.is_guarded or use.is_versioned or use.is_mangled)
        is_sure = is_sure and (use.role is not Role.NAMED or not use.reason)
        is_sought = is_sure and use.namespace in side.owned and use.role is not Role.AROUND
        if is_sought and not side.meant_by(use) and not side.may_be_unread(use):
            message = f"`{use.op}` is used, but not declared"
            yield Problem(use.operator, message, use.location, subject=use.source)


@rule(
    "missing-in-some-builds",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=f'// ops.cpp\n#ifndef USE_ROCM\nTORCH_LIBRARY(demo, m) {{ m.def("{_SCAN}"); }}\n#endif\n'
    "# ops.py\nimport torch\nTARGETS = [torch.ops.demo.scan.default]",
    fix='look it up under `if hasattr(torch.ops.NAMESPACE, "NAME")`',
)
def missing_in_some_builds(side: Side) -> Iterator[Problem]:
    """A module looks up an operator as it is imported, but only some builds declare that operator.

    In the other builds the import fails.
    """
    for use, entries in side.judged:
        if not use.is_at_import or use.is_guarded:
            continue
        builds = any_of(entry.condition for entry in entries)
        if not implies(CALLED_FROM_OUTSIDE, builds):
            message = f"it is looked up at import, but is declared only if `{describe(builds)}`"
            yield problem_of(use, entries[0], message)


DEPRECATED_USE = define(
    "deprecated-use",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(_SCAN, python="def run(x): return torch.ops.demo.scan(x, 2)")
    + "\n# bccheck-allow.yaml\nallow: [{op: demo::scan, after: 2027-03-01, reason: use sweep}]",
    fix="move to what replaces the operator",
    doc="""An operator is used that the allowlist deprecates.

    `lint` lists every call, and `check` those that a change adds. With `--used-by`, any use counts.
    """,
)
