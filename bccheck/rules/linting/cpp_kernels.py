"""Holds C++ kernels to their schemas, as PyTorch does when it loads them."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.model.facts import Role, Use
from bccheck.model.signatures import CppKernel
from bccheck.rules.linting.cpp_types import misfit
from bccheck.rules.linting.side import Side, example, problem_of
from bccheck.rules.mending.cpp import fit_kernel
from bccheck.rules.registry import Problem, Scope, Severity, rule
from bccheck.schema.dialect import SchemaError
from bccheck.schema.parser import parse


@rule(
    "cpp-kernel-mismatch",
    Severity.MISMATCH,
    scope=Scope.LINT,
    new=example(
        "scan(Tensor x, int step) -> Tensor",
        cpp="at::Tensor scan(const at::Tensor& x);\n"
        'TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("scan", &scan); }',
    ),
    fix="give the kernel the schema's arguments and returns",
    mend=fit_kernel,
)
def cpp_kernel_mismatch(side: Side) -> Iterator[Problem]:
    """A C++ kernel's types are not its schema's.

    PyTorch aborts when the library is loaded. Alias annotations and list sizes do not count, and a
    kernel may take, but not return, `int64_t` for every `SymInt`. Behind the stable ABI's
    `TORCH_BOX` nothing is checked at load, and the call fails or misreads its arguments.
    """
    for use, entries in side.judged():
        if isinstance(kernel := use.kernel, CppKernel):
            faults = [
                "" if entry.declaration.is_function_signature else misfit(kernel, entry.schema)
                for entry in entries
            ]
            if all(faults):
                yield problem_of(use, entries[0], f"{kernel.function} {faults[0]}")
        spelled = spelled_arguments(use)
        if spelled is not None and all(len(spelled) != len(e.schema.arguments) for e in entries):
            message = f"this converter spells {counted(len(spelled), 'argument')}"
            message += f", but the schema has {len(entries[0].schema.arguments)}"
            use = use._replace(doubt="which matters if it reads them by position")
            yield problem_of(use, entries[0], message)


def spelled_arguments(use: Use) -> list[str] | None:
    """For a converter that spells out a schema, the names of the arguments there."""
    try:
        return (
            [each.name for each in parse(use.source).arguments] if use.role is Role.NAMED else None
        )
    except SchemaError:
        return None
