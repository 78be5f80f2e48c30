"""Rules about alias annotations: what is written to, and what shares memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bccheck.rules.compare.change import Change, Hit, Match, Trigger
from bccheck.rules.compare.retyping import Retyping, retyping
from bccheck.rules.registry import CALLERS, KERNELS, SAVED, Severity, rule
from bccheck.schema.model import Alias, Argument
from bccheck.schema.printer import show_annotated_type


def _reannotated(match: Match) -> str:
    before, after = show_annotated_type(match.old), show_annotated_type(match.new)
    return f"{match.label} was `{before}` and is now `{after}`"


def _is_replaced(match: Match) -> bool:
    """A value of another type altogether is one change, whatever becomes of its annotation."""
    return match.old.type.core != match.new.type.core and retyping(match) is Retyping.INCOMPATIBLE


def _mutation_changes(change: Change) -> list[Match]:
    edited = (match for match in change.edited if match.old.is_mutated != match.new.is_mutated)
    return [match for match in edited if not _is_replaced(match)]


def _kernels(match: Match) -> tuple[str, ...]:
    """Only a lone tensor shows its mutability in C++, as `Tensor&` or `const Tensor&`."""
    differs = match.old.is_mutated != match.new.is_mutated
    return (KERNELS,) if differs and match.old.type.required.name == "Tensor" else ()


@rule(
    "mutation-added",
    Severity.REJECTED,
    (CALLERS, SAVED, KERNELS),
    silent=True,
    old="demo::jitter(Tensor x, Tensor noise) -> Tensor",
    new="demo::jitter(Tensor x, Tensor(a!) noise) -> Tensor",
    fix="if it always wrote to the argument, allow the change and update out-of-tree kernels",
)
def mutation_added(change: Change) -> Iterator[Hit]:
    """An argument is now written to.

    Callers and saved programs that go on using its old value silently get wrong results, and
    its C++ type loses `const`. Often this only admits what the kernel always did.
    """
    for match in _mutation_changes(change):
        if match.new.is_mutated:
            message = f"{_reannotated(match)}: it is written to"
            yield Hit(message, match, Trigger.UNBOUND, breaks=(CALLERS, SAVED, *_kernels(match)))


@rule(
    "mutation-removed",
    Severity.REJECTED,
    (CALLERS, SAVED, KERNELS),
    silent=True,
    old="demo::jitter(Tensor x, Tensor(a!) noise) -> Tensor",
    new="demo::jitter(Tensor x, Tensor noise) -> Tensor",
    fix="keep the annotation, and put the functional form in a new operator",
)
def mutation_removed(change: Change) -> Iterator[Hit]:
    """An argument is no longer written to.

    Callers and saved programs that rely on the write silently lose it, and compilers may drop
    the call. Its C++ type gains `const`.
    """
    for match in _mutation_changes(change):
        if match.old.is_mutated:
            message = f"{_reannotated(match)}: it is no longer written to"
            yield Hit(message, match, Trigger.UNBOUND, breaks=(CALLERS, SAVED, *_kernels(match)))


def _meanings(arguments: Sequence[Argument], ignored: set[int]) -> list[object]:
    """Each annotation, with every label replaced by the places that share it."""
    places = defaultdict(list)
    for place, argument in enumerate(arguments):
        for label in argument.alias.labels if argument.alias and place not in ignored else ():
            places[label].append(place)

    def sharers(labels: frozenset[str]) -> list[list[int]]:
        return sorted([-1] if label == "*" else places[label] for label in labels)

    def meaning(alias: Alias | None) -> object:
        if alias is None:
            return None
        after = alias.after or alias.before  # A bare `!` has no after-set, but acts as `(a!)`.
        kept = sharers(alias.before & after)
        return sharers(alias.before), sharers(after), kept, alias.is_write, meaning(alias.element)

    return [meaning(argument.alias) for argument in arguments]


def _sorted_edits(change: Change) -> tuple[list[Match], list[Match]]:
    """The annotations that changed in meaning, and those that changed only in label."""
    if all(m.old.alias == m.new.alias for m in change.edited + change.edited_returns):
        return [], []
    matches = change.arguments + change.returns
    # A return that follows its argument into or out of mutation is part of that one change.
    mutated = _mutation_changes(change)
    old_labels = {label for m in mutated if m.old.alias for label in m.old.alias.labels}
    new_labels = {label for m in mutated if m.new.alias for label in m.new.alias.labels}

    def is_explained(match: Match) -> bool:
        follows = all(
            alias is None or (alias.labels and alias.labels <= labels)
            for alias, labels in ((match.old.alias, old_labels), (match.new.alias, new_labels))
        )
        return match in mutated or (match.is_return and follows)

    explained = {place for place, match in enumerate(matches) if mutated and is_explained(match)}
    before = _meanings([match.old for match in matches], explained)
    after = _meanings([match.new for match in matches], explained)
    changed: list[Match] = []
    relabelled: list[Match] = []
    for place, match in enumerate(matches):
        if match.old.alias == match.new.alias or place in explained or _is_replaced(match):
            continue
        (relabelled if before[place] == after[place] else changed).append(match)
    return changed, relabelled


@rule(
    "aliasing-changed",
    Severity.REJECTED,
    (CALLERS, SAVED),
    silent=True,
    old="demo::flat(Tensor x) -> Tensor",
    new="demo::flat(Tensor(a) x) -> Tensor(a)",
    fix="keep the annotations, and put the view or the copy in a new operator",
)
def aliasing_changed(change: Change) -> Iterator[Hit]:
    """Which values share memory has changed.

    Code that writes to a result now changes the input, or no longer does. The call binds as it
    did, so there is no witness.
    """
    changed, _ = _sorted_edits(change)
    if changed:
        kernels = max(map(_kernels, changed))
        message = "; ".join(map(_reannotated, changed))
        yield Hit(message, changed[0], Trigger.UNBOUND, breaks=(CALLERS, SAVED, *kernels))


@rule(
    "alias-relabelled",
    Severity.RELABELLED,
    (),
    old="demo::fill_(Tensor(a!) x) -> Tensor(a!)",
    new="demo::fill_(Tensor(b!) x) -> Tensor(b!)",
    fix="keep the old labels if PyTorch's own check must pass too",
)
def alias_relabelled(change: Change) -> Iterator[Hit]:
    """Alias sets have other labels, but mean the same.

    That includes `Tensor!` for `Tensor(a!)`. PyTorch's check compares the labels themselves.
    """
    changed, relabelled = _sorted_edits(change)
    # Labels follow positions in `custom_op`, and bare marks are counted, so either may be
    # the echo of a change that another rule reports.
    is_echo = any((changed, change.removed, change.displaced, _mutation_changes(change)))
    is_echo = is_echo or any(
        new.default is None and index < change.new.first_out for index, new in change.added
    )
    if relabelled and not is_echo:
        names = ", ".join(match.label for match in relabelled)
        yield Hit(f"the alias sets of {names} have other labels", relabelled[0])
