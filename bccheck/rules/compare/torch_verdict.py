"""PyTorch's own two rules, quirks included. Where PyTorch raises, the answer is no."""

from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.schema.model import Argument, Schema
from bccheck.schema.printer import show_annotated_type, show_default
from bccheck.schema.subtyping import is_subtype


def positions(old: Schema, new: Schema) -> Iterator[tuple[int, int]]:
    """PyTorch's matching: by position, with the out arguments and all after them moved along."""
    old_out, new_out = old.first_out, new.first_out
    for index in range(len(old.arguments)):
        yield index, index if index < old_out else index - old_out + new_out


def is_backward_compatible(old: Schema, new: Schema) -> bool:
    """`new.is_backward_compatible_with(old)`."""
    arguments = new.arguments
    return (
        (old.packet, old.overload) == (new.packet, new.overload)
        and not _outline_change(old, new)
        and all(map(_accepts, old.returns, new.returns))
        and all(
            there < len(arguments) and _accepts(arguments[there], old.arguments[here])
            for here, there in positions(old, new)
        )
        and all(added.default for added in arguments[old.first_out : new.first_out])
    )


def _accepts(new: Argument, old: Argument) -> bool:
    return new is old or (
        (new.name, new.size, new.alias) == (old.name, old.size, old.alias)
        and new.keyword_only <= old.keyword_only
        and is_subtype(old.compared_type, new.compared_type)
        and old.default in (None, new.default)
    )


def _outline_change(old: Schema, new: Schema) -> str:
    if (old.is_vararg, old.is_varret) != (new.is_vararg, new.is_varret):
        return "`...` was added or removed"
    if len(old.returns) != len(new.returns):
        return f"it has {counted(len(new.returns), 'return')}, and had {len(old.returns)}"
    return ""


def forward_obstacle(old: Schema, new: Schema) -> str:
    """Why `new.check_forward_compatible_with(old)` fails, or nothing. The names are equal."""
    if change := _outline_change(old, new):
        return change
    old_out, new_out = old.first_out, new.first_out
    old_tail, new_tail = old.arguments[old_out:], new.arguments[new_out:]
    if len(old_tail) != len(new_tail):
        names = ", ".join(f"`{argument.name}`" for argument in new_tail) or "none"
        count = counted(len(old_tail), "argument")
        return f"the old runtime takes {count} from the first out argument on, and gets {names}"
    heads = zip(old.arguments[:old_out], new.arguments[:new_out], strict=False)
    for before, after in (*heads, *zip(old_tail, new_tail, strict=True)):
        if misfit := _misfit(before, after):
            return misfit
    for added in new.arguments[old_out:new_out]:
        if added.default is None:
            return f"the old runtime has no `{added.name}`, and new programs always pass it"
        if added.default.items or added.default.kind == "list":
            return f"the new `{added.name}` has a list default, which saved programs spell out"
    return ""


def _misfit(old: Argument, new: Argument) -> str:
    if new.name != old.name:
        return f"the old runtime has `{old.name}` where new programs pass `{new.name}`"
    same_shape = (new.size, new.alias) == (old.size, old.alias)
    if not same_shape or not is_subtype(new.compared_type, old.compared_type):
        before, after = show_annotated_type(old), show_annotated_type(new)
        return f"the old runtime takes `{old.name}` as `{before}`, not `{after}`"
    if new.keyword_only > old.keyword_only:
        return f"`{old.name}` is now keyword-only"
    if new.default != old.default:
        before, after = (show_default(a) if a.default else "none" for a in (old, new))
        return f"the default of `{old.name}` is {after}, but {before} on the old runtime"
    return ""
