"""Warnings of what runs eagerly, but fails or goes wrong under `torch.compile`."""

from collections import defaultdict
from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.common.matching import group
from bccheck.model.facts import TORCHSCRIPT_TAG, Use
from bccheck.model.signatures import CppKernel, PythonKernel
from bccheck.model.snapshot import PYTORCHS_NAMESPACES
from bccheck.readers.languages import language_of
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.linting.side import Side, example, has_out, problem_of, problem_with
from bccheck.rules.mending.schemas import drop_namespace, mark_mutation
from bccheck.rules.registry import Problem, Scope, Severity, rule
from bccheck.schema.model import TENSOR, Argument

_SCAN = "scan(Tensor x) -> Tensor"
_KERNEL = '@torch.library.impl("demo::scan", "{}")\ndef scan(x): return {}'
_FAKE = '@torch.library.register_fake("demo::scan")\ndef scan_fake(x): return {}'
# A kernel with no key is for all of them. One of these is traced through, and so is never opaque.
_DECOMPOSED = ("", "CompositeImplicitAutograd", "CatchAll")

_ALSO_FOR_META = (*_DECOMPOSED, "default", "BackendSelect")
_ABOVE_THE_BACKEND = ("Autograd", "Autocast")


def _bodies(side: Side, kind: str) -> Iterator[tuple[Use, CppKernel | PythonKernel, Entry]]:
    """The functions whose parameters are, one for one, the arguments of a single schema."""
    for use, kernel, entries in side.implementations():
        declaration, schema = entries[0]
        is_single = all(each.schema == schema for each in entries)
        is_whole = len(schema.arguments) == len(kernel.parameters)
        if use.kind == kind and is_single and is_whole and not declaration.is_function_signature:
            yield use, kernel, entries[0]


def _is_plain_tensor(argument: Argument) -> bool:
    return argument.type.required == TENSOR


@rule(
    "undeclared-mutation",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(_SCAN, python=_KERNEL.format("cpu", "x.add_(1).clone()")),
    fix="mark the argument as `Tensor(a!)`, or list it in `mutates_args`",
    mend=mark_mutation,
)
def undeclared_mutation(side: Side) -> Iterator[Problem]:
    """A kernel, in C++ or Python, plainly writes to an argument that the schema does not mark.

    It may do so through an accessor. Eager code works, but a compiler may reorder or drop the
    write.
    """
    for use, kernel, entry in _bodies(side, "kernel"):
        for index in sorted(kernel.body.writes):
            argument = entry.schema.arguments[index]
            if _is_plain_tensor(argument) and not argument.alias:
                message = f"{kernel.label} writes to `{argument.name}`, which is not marked"
                yield problem_of(use, entry, message)._replace(argument=argument.name)


@rule(
    "undeclared-alias",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(_SCAN, python=_KERNEL.format("cpu", "x.view(-1)")),
    fix="return a clone, or return nothing and leave the result in the argument",
)
def undeclared_alias(side: Side) -> Iterator[Problem]:
    """A kernel may return an argument, or a view of one, where the return has no alias mark.

    A compiler takes the result for new memory, and may reuse that of either while the other is
    still needed. `custom_op` and `opcheck` raise an error when they see it happen.
    """
    for use, kernel, entry in _bodies(side, "kernel"):
        if use.dispatch_key in _DECOMPOSED or use.dispatch_key.startswith(_ABOVE_THE_BACKEND):
            continue
        returns = entry.schema.returns
        for place, index in sorted(kernel.body.returns):
            is_new = place < len(returns) and returns[place].type == TENSOR
            argument = entry.schema.arguments[index]
            if is_new and not returns[place].alias and _is_plain_tensor(argument):
                returned = f"`{argument.name}` or a view of it"
                message = f"{kernel.label} may return {returned}, as a new tensor"
                yield problem_of(use, entry, message)
                break


@rule(
    "fake-untraceable",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(_SCAN, python=_FAKE.format("x.new_empty(len(x))")),
    fix="use `is not None`, `size(0)` and the device of an argument",
)
def fake_untraceable(side: Side) -> Iterator[Problem]:
    """A fake needs a tensor's data, pins its size, or puts its result on the device `meta`.

    A fake tensor has no data for `bool` or `data_ptr`, and `len` turns a dynamic size into a
    constant. A fake's result must be on the real result's device, which only a Meta kernel's is
    not.
    """
    for use, kernel, entry in _bodies(side, "fake"):
        for index, word in sorted(kernel.body.asks):
            argument = entry.schema.arguments[index]
            if _is_plain_tensor(argument) and not (word == "len" and _is_atens(entry)):
                harm = "pins its size" if word == "len" else "needs its data"
                message = f"{kernel.label} takes `{word}` of `{argument.name}`, which {harm}"
                yield problem_of(use, entry, message)
        if kernel.body.returns_meta and not use.dispatch_key:
            yield problem_of(use, entry, f"{kernel.label} puts its result on the device `meta`")


@rule(
    "meta-concrete-sizes",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    needs_compile=True,
    new=example(
        _SCAN,
        cpp="at::Tensor scan(const at::Tensor& x) { return at::empty(x.sizes(), x.options()); }\n"
        'TORCH_LIBRARY_IMPL(demo, Meta, m) { m.impl("scan", &scan); }',
    ),
    fix="use `sym_size` and `at::empty_symint`",
)
def meta_concrete_sizes(side: Side) -> Iterator[Problem]:
    """A C++ Meta kernel builds its result from concrete sizes.

    With dynamic shapes, `size` pins the size or raises an error.
    """
    for use, kernel, entry in _bodies(side, "fake"):
        if call := kernel.body.concrete_size:
            yield problem_of(use, entry, f"{kernel.label} builds its result from `{call}`")


def _is_atens(entry: Entry) -> bool:
    return entry.schema.namespace in PYTORCHS_NAMESPACES


def _custom_operators(side: Side) -> Iterator[tuple[Entry, list[Use]]]:
    """Each operator that a library defines through the dispatcher, with its functions."""
    functions: dict[str, list[Use]] = defaultdict(list)
    for use in side.uses:
        for entry in side.meant_by(use) if use.kind in ("kernel", "fake", "decomposition") else ():
            functions[entry.schema.op].append(use)
    for entry, *_ in group(side.entries, lambda entry: entry.declaration.name).values():
        declaration = entry.declaration
        is_code = declaration.site and language_of(declaration.path) != "yaml"
        is_plain = not (entry.owner or _is_atens(entry) or TORCHSCRIPT_TAG in declaration.tags)
        if is_code and is_plain and not declaration.is_function_signature:
            yield entry, functions[entry.schema.op]


def _may_have_unseen(entry: Entry, side: Side) -> bool:
    """Whether a function whose operator's name is computed may well be for this one."""
    return any(
        use.namespace == entry.schema.namespace or use.location.path == entry.declaration.path
        for use in side.nameless
        if use.kind in ("kernel", "fake")
    )


@rule(
    "autograd-kernel-only",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(_SCAN, python=_KERNEL.format("Autograd", "Scan.apply(x)")),
    fix="register a kernel for a backend too, or make it `CompositeImplicitAutograd`",
)
def autograd_kernel_only(side: Side) -> Iterator[Problem]:
    """An operator has kernels only for the keys of autograd or autocast.

    Under `torch.inference_mode` those are passed over, and every call fails.
    """
    for entry, functions in _custom_operators(side):
        keys = sorted({use.dispatch_key for use in functions if use.kind == "kernel"})
        is_above = keys and all(key.startswith(_ABOVE_THE_BACKEND) for key in keys)
        if is_above and not _may_have_unseen(entry, side):
            yield problem_with(entry, f"its only kernels are for {', '.join(keys)}")


@rule(
    "fake-missing",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    needs_compile=True,
    new=example(_SCAN, python=_KERNEL.format("cpu", "x + 1")),
    fix="give it a fake with `torch.library.register_fake`",
)
def fake_missing(side: Side) -> Iterator[Problem]:
    """An operator that returns a tensor has no fake, Meta or composite kernel.

    `torch.compile` and `torch.export` cannot tell the shape of its result.
    """
    for entry, functions in _custom_operators(side):
        if not any(each.type.core == TENSOR and not each.alias for each in entry.schema.returns):
            continue
        keys = {use.dispatch_key if use.kind == "kernel" else "" for use in functions}
        is_served = any(key in _ALSO_FOR_META or "Composite" in key for key in keys)
        if not is_served and not _may_have_unseen(entry, side):
            yield problem_with(entry, "it returns a tensor, but has no fake or Meta kernel")


@rule(
    "alias-not-compilable",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    needs_compile=True,
    new=example("fill(Tensor(a!) x, int n) -> Tensor(a!)"),
    fix="return nothing, or tag it as `inplace` or `out`",
)
def alias_not_compilable(side: Side) -> Iterator[Problem]:
    """A custom operator's return has an alias mark, so it cannot be functionalized.

    One with a `CompositeImplicitAutograd` or `Functionalize` kernel can, as can a tagged one. The
    out overload of a functional operator is left alone, as compilers trace the functional one.
    """
    functional = {
        e.schema.packet for e in side.entries if not any(r.alias for r in e.schema.returns)
    }
    for entry, functions in _custom_operators(side):
        schema = entry.schema
        keys = {use.dispatch_key for use in functions if use.kind == "kernel"}
        is_served = entry.declaration.tags or not keys.isdisjoint((*_DECOMPOSED, "Functionalize"))
        is_variant = schema.packet in functional and has_out(entry)
        if any(each.alias for each in schema.returns) and not (is_served or is_variant):
            message = "its return has an alias mark, which cannot be functionalized"
            yield problem_with(entry, message)


@rule(
    "out-variant-differs",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=example(
        "scan(Tensor x, int step) -> Tensor",
        "scan.out(Tensor x, *, int step, Tensor(a!) out) -> Tensor(a!)",
    ),
    fix="put `*` before the same argument in both",
)
def out_variant_differs(side: Side) -> Iterator[Problem]:
    """An out overload differs from its functional one only in where `*` stands.

    torchgen and ExecuTorch then do not find the one from the other.
    """
    # Where YAML and Python declare one operator otherwise, `declared-twice` says so.
    packets = group(side.entries, lambda e: (e.schema.packet, language_of(e.declaration.path)))
    for overloads in packets.values():
        functional = [each for each in overloads if not has_out(each)]
        for entry in overloads:
            if not has_out(entry) or _is_atens(entry):
                continue
            own = tuple(each for each in entry.schema.arguments if not each.is_out)
            alike = [e for e in functional if _unstarred(e.schema.arguments) == _unstarred(own)]
            if alike and all(each.schema.arguments != own for each in alike):
                pairs = zip(own, alike[0].schema.arguments, strict=True)
                name = next(one.name for one, other in pairs if one != other)
                other = alike[0].declaration.name
                message = f"`{name}` is keyword-only either here or in `{other}`, but not in both"
                yield problem_with(entry, message, name)


def _unstarred(arguments: tuple[Argument, ...]) -> list[Argument]:
    return [each._replace(keyword_only=False) for each in arguments]


@rule(
    "namespace-repeated",
    Severity.DOUBTFUL,
    scope=Scope.LINT,
    new=f'# ops.py\nimport torch\ntorch.library.Library("demo", "DEF").define("demo::{_SCAN}")',
    fix="leave the namespace out of the schema",
    mend=drop_namespace,
)
def namespace_repeated(side: Side) -> Iterator[Problem]:
    """`Library.define` is given a name that repeats the library's namespace.

    PyTorch 2.13 keeps the name with both, and raises an error when the library is destroyed.
    """
    repeating = (entry for entry in side.entries if entry.declaration.repeats_namespace)
    # The operators that one helper declares have one cause.
    causes = group(repeating, lambda e: e.schema.namespace if e.declaration.through else e)
    for first, *others in causes.values():
        more = f"; so it is for {counted(len(others), 'more operator')}" if others else ""
        yield problem_with(first, f"`Library.define` is given its namespace again{more}")
