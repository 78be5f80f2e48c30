"""Rules on the uses that a change of schema leaves behind. They need both sides."""

from collections.abc import Hashable, Iterator, Mapping, Set
from typing import NamedTuple

from bccheck.model.facts import CANNOT_BREAK, IS_STRUCTURED, Role, Use
from bccheck.model.signatures import CppKernel, PythonKernel
from bccheck.rules.compare.calls import passed, positional_in
from bccheck.rules.compare.change import Change
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.linting.side import Side, doubt_of, example, is_named_by, problem_of, warning_of
from bccheck.rules.mending.schemas import follow_rename
from bccheck.rules.registry import CALLERS, KERNELS, Origin, Problem, Scope, Severity, rule

_KEPT = "kept(Tensor x) -> Tensor"
_CALL = "def run(x): return torch.ops.demo.scan(x, 2)"

_IF_CUT_LOOSE = "unless the name that can no longer be followed is another operator's"
_STARRED_CALL = "def run(values): return torch.ops.demo.scan(*values)"


class ChangedTree(NamedTuple):
    old: Side
    new: Side
    internal: frozenset[str]
    """The internal operators that changed in a way which would break a use outside the tree."""
    breaks: Mapping[str, Set[str]]
    """For each operator that changed, who that breaks."""

    def unedited(self) -> Iterator[Use]:
        """The uses that both sides have. A function that is no longer found may be as it was."""
        before = {_as_written(use) for use in self.old.uses}
        before.update(_as_written(use._replace(kernel=None)) for use in self.old.uses)
        return (use for use in _of_schemas(self.new) if _as_written(use) in before)


def _as_written(use: Use) -> Hashable:
    return use.op, use.kind, use.source, getattr(use.kernel, "parameters", None)


def _of_schemas(side: Side) -> Iterator[Use]:
    """An `autograd.Function` rests on a schema only through its call, which is a use itself."""
    return (use for use in side.uses if use.role is not Role.AROUND)


def _cut_loose(tree: ChangedTree) -> Iterator[Use]:
    """The registrations on a `custom_op` whose Python name has gone, under their old operator."""
    was_nameless = {(tree.old.file_of(use), use.kind) for use in tree.old.nameless}
    named = {(tree.old.file_of(use), use.kind): use for use in _of_schemas(tree.old)}
    for use in tree.new.nameless:
        key = tree.new.file_of(use), use.kind
        if use.kind != "call" and key in named and key not in was_nameless:
            yield named[key]._replace(location=use.location, doubt=_IF_CUT_LOOSE)


@rule(
    "user-left-behind",
    Severity.MISMATCH,
    scope=Scope.USES,
    old=example(_KEPT, "scan(Tensor x, int step) -> Tensor", python=_CALL),
    new=example(_KEPT, python=_CALL),
    fix="remove the kernel, fake or call along with its operator",
    mend=follow_rename,
)
def user_left_behind(tree: ChangedTree) -> Iterator[Problem]:
    """An operator was removed, but a kernel, fake or call for it is still there.

    A call under `hasattr` or `try` does not count.
    """
    for use in (*_of_schemas(tree.new), *_cut_loose(tree)):
        if use.is_guarded or tree.new.meant_by(use) or tree.new.is_unread(use):
            continue
        had = [entry for entry in tree.old.meant_by(use) if is_named_by(use, entry)]
        if not had:
            continue
        what = "use" if use.kind in ("call", "lookup", "") else use.kind
        removed, doubt = had[0].declaration, doubt_of(use, had[0])
        message = f"this {what} is for an operator that was removed from {removed.location}"
        problem = Problem(use.operator, message, use.location, removed.text)
        if had[0].schema.namespace != use.namespace or doubt == _IF_CUT_LOOSE:
            problem = problem._replace(message=f"{message}, {doubt}", severity=Severity.DOUBTFUL)
        yield problem._replace(origin=Origin(had[0], use))


@rule(
    "call-rebound",
    Severity.MISMATCH,
    scope=Scope.USES,
    old=example("scan(Tensor x, int step=1) -> Tensor", python=_CALL),
    new=example("scan(Tensor x, int start=0, int step=1) -> Tensor", python=_CALL),
    fix="pass the value by keyword, or in its new place",
)
def call_rebound(tree: ChangedTree) -> Iterator[Problem]:
    """An internal operator changed, and the values of an unedited call now reach other arguments.

    It is only a warning if the call gets a new default or other returns, if the operator is handed
    on as a value, or if a kernel or fake has kept the old order of its parameters.
    """
    unedited = {(use.op, use.source) for use in tree.old.uses}
    for use, entries in tree.new.judged:
        is_caller = use.role is Role.CALLER and not use.needs_only_a_name
        is_passed_values = is_caller or (use.kernel and use.kind != "backward")
        if not is_passed_values or use.is_alias or (use.op, use.source) not in unedited:
            continue
        before = {entry.schema.op: entry for entry in tree.old.meant_by(use)}
        changed = [entry for entry in entries if entry.schema.op in tree.internal & before.keys()]
        problems = (_effect(use, before[entry.schema.op], entry) for entry in changed)
        if problem := next(filter(None, problems), None):
            yield problem


def _effect(use: Use, old: Entry, new: Entry) -> Problem | None:
    if use.kernel is not None:
        return _effect_on_kernel(use, use.kernel, old, new)
    if use.call is None:
        message = "its schema changed, and the arguments of this use cannot be seen"
        return warning_of(use, new, message)
    now = passed(use.call, new.schema)
    if now is None or passed(use.call, old.schema) is None:
        return None  # If it no longer fits, that is another rule's to report.
    change = Change(old.schema, new.schema)
    filled = old.schema.arguments[: len(use.call.positional)]
    for index, (meant, reached) in enumerate(zip(filled, new.schema.arguments, strict=False)):
        if change.new_index_of.get(index) != index:
            message = f"the value that was passed as `{meant.name}` now goes to `{reached.name}`"
            return problem_of(use, new, message)._replace(witness=use.source)
    before, after = ([each.type for each in entry.schema.returns] for entry in (old, new))
    if before and before != after and use.results is None:
        message = "its returns changed, and what this call does with them cannot be seen"
        return warning_of(use, new, message)
    for match in change.edited:
        is_left_out = match.new_index not in now and not use.call.is_open
        if is_left_out and match.old.default != match.new.default:
            message = f"this call leaves out `{match.new.name}`, whose default changed"
            return warning_of(use, new, message)
    return None


def _effect_on_kernel(
    use: Use, kernel: CppKernel | PythonKernel, old: Entry, new: Entry
) -> Problem | None:
    """A function may call its parameters anything, so this is only a guess from their names."""
    was = [argument.name for argument in old.schema.arguments]
    in_order = new.schema.arguments if isinstance(kernel, CppKernel) else positional_in(new.schema)
    now = [argument.name for argument in in_order]
    names = kernel.names
    if use.kind == "setup":
        unpacked = (parts for name, parts in kernel.body.unpacks if name == "inputs")
        names = max(unpacked, default=())
    if len(names) != len(now):
        return None
    for name, old_name, new_name in zip(names, was, now, strict=False):
        if name == old_name != new_name and name in now:
            message = f"the parameter `{name}` of {kernel.label} is now passed `{new_name}`"
            return warning_of(use, new, message)
    return None


def _native_kernels_lost(tree: ChangedTree) -> Iterator[Problem]:
    """Either the function or its name under `dispatch:` may have been edited."""
    found = [use for use in tree.old.uses if use.role is Role.NATIVE and use.kernel]
    names = {(use.op, use.source) for use in found}
    keys = {(use.op, use.dispatch_key) for use in found}
    for use in tree.new.uses:
        if use.role is not Role.NATIVE or use.kernel:
            continue
        is_renamed = (use.op, use.dispatch_key) in keys and use.reason != IS_STRUCTURED
        if is_renamed or (use.op, use.source) in names:
            for entry in tree.new.meant_by(use)[:1]:
                yield problem_of(use, entry, f"its kernel `{use.source}` is no longer found")


@rule(
    "use-unchecked",
    Severity.UNCERTAIN,
    scope=Scope.USES,
    old=example("scan(Tensor x) -> Tensor", python=_STARRED_CALL),
    new=example("scan(Tensor x, int step) -> Tensor", python=_STARRED_CALL),
    fix="make sure by hand that it fits the new schema",
)
def use_unchecked(tree: ChangedTree) -> Iterator[Problem]:
    """An operator changed, and a kernel, fake or call that was not edited cannot be checked.

    The message says why not. It is reported only where the change could break the use: a new
    argument with a default can break a kernel, but not a call.
    """
    yield from _native_kernels_lost(tree)
    for use in tree.unedited():
        reason = tree.new.why_unchecked(use)
        if not reason or reason in CANNOT_BREAK or use.kind in ("lookup", ""):
            continue
        who = CALLERS if use.role is Role.CALLER else KERNELS
        for entry in tree.new.meant_by(use):
            if who in tree.breaks.get(entry.schema.op, ()):
                message = f"its schema changed, and this {use.kind} is not checked, as {reason}"
                problem = problem_of(use._replace(doubt=""), entry, message)
                formerly = "call-rebound" if use.kind == "call" else ""
                yield problem._replace(severity=None, formerly=formerly)
                break
