"""Rules about default values."""

from collections.abc import Iterator

from bccheck.rules.compare.change import Change, Hit, Match, Trigger
from bccheck.rules.registry import CALLERS, SAVED, Severity, rule
from bccheck.schema.model import Default
from bccheck.schema.printer import show_default
from bccheck.schema.subtyping import is_subtype


@rule(
    "default-removed",
    Severity.REJECTED,
    (CALLERS, SAVED),
    old="demo::scan(Tensor x, int step=1) -> Tensor",
    new="demo::scan(Tensor x, int step) -> Tensor",
    fix="keep the default, or put the stricter signature in a new overload",
)
def default_removed(change: Change) -> Iterator[Hit]:
    """An argument lost its default.

    Calls that leave it out fail. Saved programs leave out any value that equals the default.
    """
    for match in change.edited:
        if match.old.default is not None and match.new.default is None:
            message = f"{match.label} is now required (it defaulted to {show_default(match.old)})"
            yield Hit(message, match, Trigger.OMITTED)


@rule(
    "default-changed",
    Severity.REJECTED,
    (CALLERS, SAVED),
    silent=True,
    old="demo::scan(Tensor x, int step=1) -> Tensor",
    new="demo::scan(Tensor x, int step=2) -> Tensor",
    fix="keep the old default, and pass the new value where it is wanted",
)
def default_changed(change: Change) -> Iterator[Hit]:
    """An argument has another default.

    Calls that leave it out silently get the new value. So do saved programs, even where the
    model passed the old default explicitly. 1, 1.0 and True are different defaults.
    """
    for match in change.edited:
        old, new = match.old, match.new
        if old.default and new.default and _differs(old.default, new.default, match):
            before, after = show_default(old), show_default(new)
            if before == after:
                before, after = f"a {old.default.kind} {before}", f"a {new.default.kind} {after}"
            message = f"the default of {match.label} was {before} and is now {after}"
            yield Hit(message, match, Trigger.OMITTED, silent=True)


def _differs(before: Default, after: Default, match: Match) -> bool:
    """A default that only took the shape of a new type does not, as another rule reports that."""
    old, new = match.old, match.new
    if old.size == new.size and is_subtype(old.compared_type, new.compared_type):
        return before != after
    was, now = ({item.value for item in each.items or [each]} for each in (before, after))
    only_reshaped = was == now and len(was) == 1 and "none" not in (before.kind, after.kind)
    return before != after and not only_reshaped


@rule(
    "default-added",
    Severity.HARMLESS,
    (),
    old="demo::scan(Tensor x, int step) -> Tensor",
    new="demo::scan(Tensor x, int step=1) -> Tensor",
    fix="nothing to do",
)
def default_added(change: Change) -> Iterator[Hit]:
    """A required argument gained a default.

    Existing calls pass it, and keep working.
    """
    for match in change.edited:
        if match.old.default is None and match.new.default is not None:
            yield Hit(f"{match.label} now defaults to {show_default(match.new)}", match)
