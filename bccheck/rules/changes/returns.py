"""Rules about how many returns there are, and their names."""

from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.rules.compare.change import Change, Hit, Trigger
from bccheck.rules.registry import CALLERS, EVERYONE, KERNELS, Severity, rule
from bccheck.schema.model import TUPLE, Schema, Type


def _as_python_sees(schema: Schema) -> Type:
    types = tuple(result.compared_type for result in schema.returns)
    return types[0] if len(types) == 1 else Type(TUPLE if types else "NoneType", types)


def _is_regrouped(change: Change) -> bool:
    return _as_python_sees(change.old) == _as_python_sees(change.new)


@rule(
    "return-count-changed",
    Severity.REJECTED,
    EVERYONE,
    old="demo::scan(Tensor x) -> Tensor",
    new="demo::scan(Tensor x) -> (Tensor, Tensor)",
    fix="keep the returns, and give the new ones from a new operator",
)
def return_count_changed(change: Change) -> Iterator[Hit]:
    """The number of returns changed.

    The call binds as it did, so there is no witness: the code that unpacks the result breaks.
    """
    before, after = len(change.old.returns), len(change.new.returns)
    if before != after and not _is_regrouped(change):
        message = f"it returned {counted(before, 'value')} and now returns {after}"
        yield Hit(message, trigger=Trigger.UNBOUND)


@rule(
    "returns-regrouped",
    Severity.REJECTED,
    (KERNELS,),
    old="demo::bounds(Tensor x) -> (int, int)",
    new="demo::bounds(Tensor x) -> ((int, int))",
    fix="keep the returns as they were written",
)
def returns_regrouped(change: Change) -> Iterator[Hit]:
    """The same values are returned as one tuple instead of several returns, or the reverse.

    Python gets the same result, as it does for `()` and `None`. A C++ kernel does not fit.
    """
    before, after = len(change.old.returns), len(change.new.returns)
    if before != after and _is_regrouped(change):
        yield Hit(f"the same result is now {counted(after, 'return')}, not {before}")


@rule(
    "return-renamed",
    Severity.REJECTED,
    (),
    old="demo::scan(Tensor x) -> Tensor total",
    new="demo::scan(Tensor x) -> Tensor sum",
    fix="keep the old name",
)
def return_renamed(change: Change) -> Iterator[Hit]:
    """A return gained, lost or changed its name.

    `torch.ops` gives plain tuples, so nobody notices. ATen's public functions are the
    exception: they expose the names as fields, as in `torch.max(x, 0).values`.
    """
    has_fields = change.old.namespace == "aten" and len(change.old.returns) > 1
    for match in change.edited_returns:
        if match.old.name != match.new.name and not match.was_inferred:
            before, after = (f"`{a.name}`" if a.name else "unnamed" for a in (match.old, match.new))
            breaks = (CALLERS,) if has_fields and match.old.name else ()
            message = f"{match.label} was {before} and is now {after}"
            yield Hit(message, match, Trigger.UNBOUND, breaks=breaks)
