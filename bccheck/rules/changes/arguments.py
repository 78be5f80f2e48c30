"""Rules about which arguments there are, their names and their order."""

from collections.abc import Iterator

from bccheck.rules.compare.change import Change, Hit, Match, Trigger
from bccheck.rules.registry import CALLERS, EVERYONE, KERNELS, SAVED, Severity, rule
from bccheck.schema.model import Argument


@rule(
    "argument-removed",
    Severity.REJECTED,
    EVERYONE,
    old="demo::scan(Tensor x, int step) -> Tensor",
    new="demo::scan(Tensor x) -> Tensor",
    fix="keep the argument and ignore it, or put the shorter signature in a new overload",
)
def argument_removed(change: Change) -> Iterator[Hit]:
    """An argument is gone.

    Calls that pass it fail, or hand its value to the argument that took its place.
    """
    for index, old in change.removed:
        message = f"argument {index + 1}, `{old.name}`, was removed"
        yield Hit(message, trigger=Trigger.PASSED, about=index)


@rule(
    "argument-renamed",
    Severity.REJECTED,
    (CALLERS, SAVED),
    old="demo::scan(Tensor x, int step) -> Tensor",
    new="demo::scan(Tensor x, int stride) -> Tensor",
    fix="keep the old name",
)
def argument_renamed(change: Change) -> Iterator[Hit]:
    """An argument has a new name.

    Calls that pass it by keyword fail. A `torch.export` file stores every argument by name, so
    it fails to load; if the argument has a default, it loads and silently uses the default.
    """
    for match in change.edited:
        old, new = match.old.name, match.new.name
        if old != new and not match.was_inferred:
            message = f"argument {match.old_index + 1} was `{old}` and is now `{new}`"
            yield Hit(message, match, Trigger.BY_KEYWORD, silent=match.new.default is not None)


@rule(
    "inferred-names-replaced",
    Severity.NAMED,
    (SAVED,),
    old="demo::scan(Tensor _0, int _1) -> Tensor _0",
    new="demo::scan(Tensor x, int step) -> Tensor",
    fix="export the models that use the operator again, or keep the names `_0`, `_1` and so on",
)
def inferred_names_replaced(change: Change) -> Iterator[Hit]:
    """A schema that was inferred from a C++ function now has real names.

    No caller passes `_0` by name, but a `torch.export` file does, and it no longer loads. With
    `--used-by`, this is an error for such a file.
    """
    if renamed := [match for match in change.edited if match.was_inferred]:
        names = ", ".join(f"`{match.old.name}` is now `{match.new.name}`" for match in renamed)
        yield Hit(names, renamed[0], Trigger.BY_KEYWORD)
    elif any(match.was_inferred for match in change.edited_returns):
        message = "its returns are no longer named `_0` and so on"
        yield Hit(message, trigger=Trigger.UNBOUND, breaks=())


def _is_unexamined(change: Change, index: int) -> bool:
    """PyTorch never looks at what follows the old arguments once an out argument has begun."""
    return index >= change.new.first_out and change.pushed_back(index) is None


@rule(
    "required-argument-added",
    Severity.REJECTED,
    EVERYONE,
    old="demo::scan(Tensor x) -> Tensor",
    new="demo::scan(Tensor x, int step) -> Tensor",
    fix="give it a default, and put it after the other arguments and before any out",
)
def required_argument_added(change: Change) -> Iterator[Hit]:
    """A new argument has no default.

    Existing calls do not pass it.
    """
    for index, new in change.added:
        if new.default is None and not _is_unexamined(change, index):
            message = f"the new argument {index + 1}, `{new.name}`, has no default"
            yield Hit(message, subject=new.name)


@rule(
    "required-out-argument-added",
    Severity.MISSED,
    EVERYONE,
    old="demo::scan(Tensor x) -> Tensor",
    new="demo::scan(Tensor x, *, Tensor(a!) out) -> Tensor",
    fix="put the out variant in an overload of its own, or give the argument a default",
)
def required_out_argument_added(change: Change) -> Iterator[Hit]:
    """A required argument was added at or after the first out argument.

    Every existing call fails. PyTorch's check passes it, because it never examines these.
    """
    for index, new in change.added:
        if new.default is None and _is_unexamined(change, index):
            what = "out argument" if new.is_out else "argument"
            yield Hit(f"the new {what} `{new.name}` has no default", subject=new.name)


def _insertions(change: Change) -> Iterator[tuple[Argument, Match | None]]:
    """Each new defaulted argument, with the old one that PyTorch objects to it preceding."""
    for index, new in change.added:
        if new.default is not None:
            pushed = change.pushed_back(index)
            precedes_outs = pushed and pushed.old_index >= change.old.first_out
            yield new, None if precedes_outs and index < change.new.first_out else pushed


@rule(
    "argument-inserted",
    Severity.REJECTED,
    EVERYONE,
    silent=True,
    old="demo::scan(Tensor x, int step=1) -> Tensor",
    new="demo::scan(Tensor x, int start=0, int step=1) -> Tensor",
    fix="move it after the other arguments, before any out",
)
def argument_inserted(change: Change) -> Iterator[Hit]:
    """A defaulted argument was inserted before positional ones.

    A value passed by position now goes to the new argument, silently if the types allow.
    """
    for new, pushed in _insertions(change):
        if pushed and not pushed.old.keyword_only:
            message = f"`{new.name}` was inserted before `{pushed.new.name}`"
            yield Hit(message, pushed, Trigger.BY_POSITION, subject=new.name)


@rule(
    "argument-inserted-before-keywords",
    Severity.REJECTED,
    (KERNELS,),
    old="demo::scan(Tensor x, *, int step=1) -> Tensor",
    new="demo::scan(Tensor x, *, bool full=False, int step=1) -> Tensor",
    fix="move it after the other arguments, before any out",
)
def argument_inserted_before_keywords(change: Change) -> Iterator[Hit]:
    """A defaulted argument was inserted before keyword-only ones.

    Python calls and saved programs go by name and keep working. C++ goes by position.
    """
    for new, pushed in _insertions(change):
        if pushed and pushed.old.keyword_only:
            message = f"`{new.name}` was inserted before the keyword-only `{pushed.new.name}`"
            yield Hit(message, subject=new.name)


@rule(
    "defaulted-argument-added",
    Severity.SIGNATURE,
    (KERNELS,),
    old="demo::scan(Tensor x) -> Tensor",
    new="demo::scan(Tensor x, bool full=False) -> Tensor",
    fix="update every out-of-tree kernel with it, or put the longer signature in a new overload",
)
def defaulted_argument_added(change: Change) -> Iterator[Hit]:
    """A defaulted argument was appended.

    Calls and saved programs keep working. Kernels and compiled callers built for the old C++
    signature (XLA, ExecuTorch, the stable ABI) are one argument short.
    """
    for new, pushed in _insertions(change):
        if pushed is None:
            yield Hit(f"`{new.name}` was added, with a default", subject=new.name)


def _reordering(displaced: list[Match]) -> str:
    shown = sorted(displaced, key=lambda match: match.new_index)
    before, after = (", ".join(m.label for m in matches) for matches in (displaced, shown))
    return f"the order {before} is now {after}"


@rule(
    "arguments-reordered",
    Severity.REJECTED,
    EVERYONE,
    silent=True,
    old="demo::scan(Tensor x, int start, float step) -> Tensor",
    new="demo::scan(Tensor x, float step, int start) -> Tensor",
    fix="restore the order",
)
def arguments_reordered(change: Change) -> Iterator[Hit]:
    """Positional arguments changed places.

    Values passed by position go to the wrong arguments, silently if the types allow.
    """
    displaced = change.displaced
    if displaced and not displaced[0].old.keyword_only:
        yield Hit(_reordering(displaced), displaced[0], Trigger.BY_POSITION)


@rule(
    "keyword-arguments-reordered",
    Severity.REJECTED,
    (KERNELS,),
    old="demo::scan(Tensor x, *, int step=1, bool full=False) -> Tensor",
    new="demo::scan(Tensor x, *, bool full=False, int step=1) -> Tensor",
    fix="restore the order",
)
def keyword_arguments_reordered(change: Change) -> Iterator[Hit]:
    """Keyword-only arguments changed places.

    Python calls and saved programs go by name and keep working. C++ goes by position, so an
    old kernel is refused, or silently gets swapped values when the types are alike.
    """
    displaced = change.displaced
    if displaced and displaced[0].old.keyword_only:
        types = [[a.type for a in schema.arguments] for schema in (change.old, change.new)]
        yield Hit(_reordering(displaced), displaced[0], silent=types[0] == types[1])


def _passed_by_the_star(change: Change) -> list[Match]:
    """Arguments on the other side of the `*`, unless a reordering took them there."""
    crossed = [m for m in change.edited if m.new.keyword_only != m.old.keyword_only]
    return [match for match in crossed if match not in change.displaced]


def _names(matches: list[Match]) -> str:
    return ", ".join(match.label for match in matches) + (" is" if len(matches) == 1 else " are")


@rule(
    "argument-made-keyword-only",
    Severity.REJECTED,
    (CALLERS, SAVED),
    old="demo::scan(Tensor x, int step) -> Tensor",
    new="demo::scan(Tensor x, *, int step) -> Tensor",
    fix="move the `*` back",
)
def argument_made_keyword_only(change: Change) -> Iterator[Hit]:
    """A positional argument became keyword-only.

    Calls and saved programs that pass it by position fail.
    """
    moved = [match for match in _passed_by_the_star(change) if match.new.keyword_only]
    if moved:
        yield Hit(f"{_names(moved)} now keyword-only", moved[0], Trigger.BY_POSITION)


def _made_positional(change: Change) -> list[Match]:
    return [match for match in _passed_by_the_star(change) if match.old.keyword_only]


@rule(
    "out-argument-made-positional",
    Severity.REJECTED,
    (),
    old="demo::scan(Tensor x, *, Tensor(a!) out) -> ()",
    new="demo::scan(Tensor x, Tensor(a!) out) -> ()",
    fix="move the `*` back",
)
def out_argument_made_positional(change: Change) -> Iterator[Hit]:
    """An out argument is no longer keyword-only.

    Calls keep working, but PyTorch no longer takes the operator for an out variant.
    """
    outs = [match for match in _made_positional(change) if match.old.is_out]
    if outs and not change.torch_accepts:
        yield Hit(f"{_names(outs)} now positional, and so no out argument", outs[0])


@rule(
    "argument-made-positional",
    Severity.HARMLESS,
    (),
    old="demo::scan(Tensor x, *, int step) -> Tensor",
    new="demo::scan(Tensor x, int step) -> Tensor",
    fix="nothing to do",
)
def argument_made_positional(change: Change) -> Iterator[Hit]:
    """A keyword-only argument can now be passed by position too.

    Calls by keyword keep working.
    """
    moved = _made_positional(change)
    if moved and not any(match.old.is_out for match in moved):
        yield Hit(f"{_names(moved)} no longer keyword-only", moved[0])


@rule(
    "varargs-changed",
    Severity.REJECTED,
    (SAVED, KERNELS),
    old="demo::scan(Tensor x) -> Tensor",
    new="demo::scan(Tensor x, ...) -> Tensor",
    fix="put the new signature in a new overload",
)
def varargs_changed(change: Change) -> Iterator[Hit]:
    """`...` was added to, or removed from, the arguments or the returns.

    With `...` the values lie on the stack in another way, which neither a kernel nor a
    TorchScript program made for the other form expects.
    """
    old, new = change.old, change.new
    for what, had, has in (
        ("arguments", old.is_vararg, new.is_vararg),
        ("returns", old.is_varret, new.is_varret),
    ):
        if had != has:
            message = f"the {what} {'now' if has else 'no longer'} end in `...`"
            yield Hit(message, trigger=Trigger.UNBOUND)
