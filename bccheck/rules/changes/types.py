"""Rules about the type of an argument or a return."""

from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.rules.compare.calls import describe
from bccheck.rules.compare.change import Change, Hit, Match, Trigger
from bccheck.rules.compare.retyping import Retyping, changes_cpp_type, misfits, retyping
from bccheck.rules.registry import CALLERS, EVERYONE, KERNELS, SAVED, Severity, rule
from bccheck.schema.printer import show_type


def _of_kind(matches: list[Match], kind: Retyping) -> Iterator[Match]:
    return (match for match in matches if retyping(match) is kind)


def _retyped(match: Match) -> str:
    before, after = (show_type(a.type, size=a.size) for a in (match.old, match.new))
    return f"{match.label} was `{before}` and is now `{after}`"


def _who_breaks(match: Match, *, callers: bool, saved: bool) -> tuple[str, ...]:
    is_broken = {CALLERS: callers, SAVED: saved, KERNELS: changes_cpp_type(match)}
    return tuple(who for who in is_broken if is_broken[who])


def _hit(match: Match, *, saved: bool) -> Hit:
    """Callers are named only if some value is really refused or altered."""
    if match.is_return:
        breaks = _who_breaks(match, callers=saved, saved=saved)
        return Hit(_retyped(match), match, Trigger.UNBOUND, breaks=breaks)
    found = misfits(match.old, match.new)
    breaks = _who_breaks(match, callers=bool(found), saved=saved)
    if not found:
        return Hit(_retyped(match), match, Trigger.VALUE, breaks=breaks, silent=False)
    # 3 arriving as 3.0 is worth saying, but a refusal or an unequal value is the plainer proof.
    proof = next((m for m in found if m.after is None or m.after.data != m.before.data), found[0])
    is_widening = retyping(match) is Retyping.CONVERTS_DIFFERENTLY
    told = found[0] if is_widening else proof
    outcome = "is refused" if told.after is None else f"arrives as {describe(told.after)}"
    contrast = f", not {describe(told.before)}" if told.after and told.before != told.value else ""
    message = f"{_retyped(match)}, so {describe(told.value)} {outcome}{contrast}"
    silent = told.after is not None
    return Hit(message, match, Trigger.VALUE, value=proof.value, breaks=breaks, silent=silent)


@rule(
    "argument-type-changed",
    Severity.REJECTED,
    EVERYONE,
    old="demo::scan(Tensor x, float step) -> Tensor",
    new="demo::scan(Tensor x, int step) -> Tensor",
    fix="keep the type, and put the new one in a new overload",
)
def argument_type_changed(change: Change) -> Iterator[Hit]:
    """An argument's new type does not cover its old one.

    Python converts some values, so callers are named only when a value is refused or altered.
    TorchScript is stricter: it fails to load even for `Tensor[]` to `Tensor?[]`.
    """
    for match in _of_kind(change.edited, Retyping.INCOMPATIBLE):
        still_loads = match.old.type.name == "bool" and match.new.type.name in ("int", "Scalar")
        yield _hit(match, saved=not still_loads)


@rule(
    "list-size-changed",
    Severity.REJECTED,
    (CALLERS,),
    old="demo::pool(Tensor x, int[2] size) -> Tensor",
    new="demo::pool(Tensor x, int[] size) -> Tensor",
    fix="keep the size",
)
def list_size_changed(change: Change) -> Iterator[Hit]:
    """A list gained, lost or changed its size.

    The size is not enforced. It says how often a single number is repeated, so only calls that
    pass one, or leave out a default that is one, are affected. `bool[N]` is an array in C++.
    """
    for match in _of_kind(change.edited + change.edited_returns, Retyping.RESIZED):
        hit = _hit(match, saved=False)
        before, after = (len(a.default.items) if a.default else 0 for a in (match.old, match.new))
        if before and after and before != after:
            message = f"{hit.message}, and its default has {counted(after, 'item')}, not {before}"
            breaks = _who_breaks(match, callers=True, saved=True)
            hit = hit._replace(message=message, breaks=breaks, silent=True)
        yield hit


@rule(
    "enum-type-swapped",
    Severity.MISSED,
    EVERYONE,
    silent=True,
    old="demo::make(Tensor x, ScalarType kind) -> Tensor",
    new="demo::make(Tensor x, Layout kind) -> Tensor",
    fix="keep the argument, and add a defaulted one of the new type",
)
def enum_type_swapped(change: Change) -> Iterator[Hit]:
    """One of ScalarType, Layout and MemoryFormat replaced another.

    PyTorch's check sees `int` on both sides. Python calls fail, and TorchScript silently reads
    the old number as a member of the new type.
    """
    for match in _of_kind(change.edited + change.edited_returns, Retyping.ENUM_SWAPPED):
        yield _hit(match, saved=True)._replace(silent=True)


@rule(
    "enum-int-swapped",
    Severity.RISKY,
    EVERYONE,
    silent=True,
    old="demo::make(Tensor x, int kind) -> Tensor",
    new="demo::make(Tensor x, ScalarType kind) -> Tensor",
    fix="keep the type, and put the new one in a new overload",
)
def enum_int_swapped(change: Change) -> Iterator[Hit]:
    """An integer became an enum type, or the reverse.

    The same number still binds, but the kernel gets `torch.int32` for 3, or 3 for `torch.int32`.
    """
    for match in _of_kind(change.edited + change.edited_returns, Retyping.ENUM_AND_INT):
        yield _hit(match, saved=True)._replace(silent=True)


@rule(
    "list-broadcast-lost",
    Severity.RISKY,
    (CALLERS,),
    old="demo::pool(Tensor x, int[2] size) -> Tensor",
    new="demo::pool(Tensor x, SymInt[2] size) -> Tensor",
    fix="have Python callers pass a list first",
)
def list_broadcast_lost(change: Change) -> Iterator[Hit]:
    """`int[N]` became `SymInt[N]`.

    `torch.ops` repeats a single number for `int[N]`, but refuses it for `SymInt[N]`.
    """
    for match in _of_kind(change.edited, Retyping.BROADCAST_LOST):
        yield _hit(match, saved=False)


@rule(
    "argument-conversion-changed",
    Severity.RISKY,
    (CALLERS, KERNELS),
    silent=True,
    old="demo::scale(Tensor x, float factor) -> Tensor",
    new="demo::scale(Tensor x, Scalar factor) -> Tensor",
    fix="convert the value in the kernel, or put the wider type in a new overload",
)
def argument_conversion_changed(change: Change) -> Iterator[Hit]:
    """A wider type no longer converts what Python passes.

    `float` turns 2 into 2.0 and takes a 0-d tensor; `Scalar` does neither. `bool` turns None
    into False; `bool?` does not. `Any` refuses an empty list and leaves "cpu" a string.
    """
    for match in _of_kind(change.edited, Retyping.CONVERTS_DIFFERENTLY):
        yield _hit(match, saved=False)


@rule(
    "symint-made-int",
    Severity.RISKY,
    (CALLERS, KERNELS),
    old="demo::grow(Tensor x, SymInt size) -> Tensor",
    new="demo::grow(Tensor x, int size) -> Tensor",
    fix="keep `SymInt`",
)
def symint_made_int(change: Change) -> Iterator[Hit]:
    """`SymInt` became `int`.

    Concrete values work, so there is no witness. Exporting or compiling with a dynamic size
    fails or fixes the size, and a kernel written for `SymInt` is refused.
    """
    for match in _of_kind(change.edited + change.edited_returns, Retyping.SYMBOLS_LOST):
        yield Hit(f"{_retyped(match)}, so a dynamic size becomes a constant", match, Trigger.VALUE)


@rule(
    "int-made-symint",
    Severity.HARMLESS,
    (),
    old="demo::grow(Tensor x, int size) -> Tensor",
    new="demo::grow(Tensor x, SymInt size) -> Tensor",
    fix="nothing to do",
)
def int_made_symint(change: Change) -> Iterator[Hit]:
    """`int` became `SymInt`.

    Calls and saved programs keep working, and kernels written for `int` still register.
    """
    for match in _of_kind(change.edited + change.edited_returns, Retyping.SYMBOLS_GAINED):
        yield Hit(_retyped(match), match)


@rule(
    "argument-type-widened",
    Severity.SIGNATURE,
    (KERNELS,),
    old="demo::scan(Tensor x, int step) -> Tensor",
    new="demo::scan(Tensor x, int? step) -> Tensor",
    fix="update every out-of-tree kernel with it, or put the wider type in a new overload",
)
def argument_type_widened(change: Change) -> Iterator[Hit]:
    """An argument takes all that it took, and more.

    Calls and saved programs keep working, but its C++ type is another.
    """
    for match in _of_kind(change.edited, Retyping.LOOSENED):
        yield Hit(_retyped(match), match)


@rule(
    "return-type-changed",
    Severity.REJECTED,
    EVERYONE,
    old="demo::scan(Tensor x) -> Tensor",
    new="demo::scan(Tensor x) -> Tensor[]",
    fix="keep the type, and return the new one from a new operator",
)
def return_type_changed(change: Change) -> Iterator[Hit]:
    """A return may now be something that it could not be before.

    The call binds as it did, so there is no witness: the code that uses the result breaks.
    """
    for match in _of_kind(change.edited_returns, Retyping.INCOMPATIBLE):
        yield _hit(match, saved=True)


@rule(
    "return-type-narrowed",
    Severity.SIGNATURE,
    (KERNELS,),
    old="demo::count(Tensor x) -> int?",
    new="demo::count(Tensor x) -> int",
    fix="update every out-of-tree kernel with it",
)
def return_type_narrowed(change: Change) -> Iterator[Hit]:
    """A return promises more than it did.

    Callers can handle all that it gives, but its C++ type is another.
    """
    for match in _of_kind(change.edited_returns, Retyping.LOOSENED):
        yield Hit(_retyped(match), match)
