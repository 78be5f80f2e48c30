"""Holds C++ kernels to their schemas, as PyTorch does when it loads them."""

from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.model.facts import Role, Use
from bccheck.model.signatures import CppKernel
from bccheck.rules.linting.cpp_types import misfit
from bccheck.rules.linting.side import Side, example, problem_of
from bccheck.rules.mending.cpp import declarations_for, fit_kernel
from bccheck.rules.mending.sources import Sources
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
    `check` also warns if a prototype gains or loses a parameter, and its definition does not.
    """
    for use, entries in side.judged:
        if isinstance(kernel := use.kernel, CppKernel):
            is_known = not any(each.declaration.is_function_signature for each in entries)
            faults = [misfit(kernel, entry.schema) for entry in entries]
            if is_known and all(faults):
                yield problem_of(use, entries[0], f"{kernel.function} {faults[0]}")
        spelled = spelled_arguments(use)
        if spelled is not None and all(len(spelled) != len(e.schema.arguments) for e in entries):
            message = f"this converter spells {counted(len(spelled), 'argument')}"
            message += f", but the schema has {len(entries[0].schema.arguments)}"
            use = use._replace(doubt="which matters if it reads them by position")
            yield problem_of(use, entries[0], message)


def definitions_left_behind(old: Side, new: Side, sources: Sources) -> Iterator[Problem]:
    """A registration sees only a kernel's prototype, whose definition may lie in any file."""
    counts = {
        (use.op, use.source): len(kernel.parameters)
        for use, kernel, _ in old.implementations()
        if isinstance(kernel, CppKernel)
    }
    for use, kernel, entries in new.implementations():
        now = len(kernel.parameters)
        was = counts.get((use.op, use.source), now)
        if was == now or not isinstance(kernel, CppKernel):
            continue
        found = declarations_for(use, kernel, sources)
        paths = {len(each.parameters): source.path for source, each in found if each.is_definition}
        if was in paths and now not in paths:
            message = f"{kernel.function} is declared with {counted(now, 'parameter')}"
            message += f", but {paths[was]} still defines it with {was}"
            doubtful = use._replace(doubt="so the library loads only if a macro defines the other")
            yield problem_of(doubtful, entries[0], message)._replace(origin=None)


def spelled_arguments(use: Use) -> list[str] | None:
    """For a converter that spells out a schema, the names of the arguments there."""
    if use.role is not Role.NAMED:
        return None
    try:
        return [each.name for each in parse(use.source).arguments]
    except SchemaError:
        return None
