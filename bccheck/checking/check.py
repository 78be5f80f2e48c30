"""Two snapshots and a policy in, a report out."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from bccheck.checking.comparable import comparable
from bccheck.checking.stale import describe_stale
from bccheck.checking.unread import account_for_unread
from bccheck.compare.engine import compare
from bccheck.compare.rules.declarations import UNKNOWN_EDITED
from bccheck.errors import BccheckError, counted
from bccheck.findings import ERROR, INFO, Presentation, Report, Summary
from bccheck.inputs.canonical import size_of
from bccheck.inputs.requirements import describe_skipped
from bccheck.policy.allowlist import AllowEntry, Allowlist, names_operator
from bccheck.policy.profiles import FORWARD_RULE, OFF, Profile
from bccheck.policy.verdict import Judged, judge, judge_problems, worst_first
from bccheck.rules import CALLERS, KERNELS
from bccheck.snapshot import Snapshot

if TYPE_CHECKING:
    from bccheck.usage.collect import Usage


class Policy(NamedTuple):
    today: date
    profile: Profile = Profile()
    entries: Sequence[AllowEntry] = ()
    ignore: Sequence[str] = ()
    namespaces: Sequence[str] = ()
    usage: Usage | None = None
    fail_on_unknown: bool = False
    as_torch_script: bool = False
    """Take core tags and upgraders from the installed PyTorch, as its own script does."""
    internal: Sequence[str] = ()


class Outcome(NamedTuple):
    report: Report
    judged: list[Judged]
    stale: list[AllowEntry]
    """The entries that are expired or unused."""


def check_snapshots(
    old: Snapshot,
    new: Snapshot,
    policy: Policy,
    *,
    is_changelog: bool = False,
    lists_all_unknowns: bool = True,
) -> Outcome:
    old, new, notes, left_out = comparable(old, new, policy.namespaces)
    sizes = size_of(old), size_of(new)
    old, new, edits, unknowns = account_for_unread(old, new, lists_all=lists_all_unknowns)
    detections = compare(old, new, forward=policy.profile.forward_level != OFF)

    internal = {
        found.schema.op
        for found in detections
        if any(
            names_operator(pattern, found.subject.declaration.name) for pattern in policy.internal
        )
    }
    problems = [
        (UNKNOWN_EDITED, edit)
        for edit in edits
        if not any(names_operator(pattern, edit.name) for pattern in policy.internal)
    ]
    if old.is_source and new.is_source:
        from bccheck.checking.mismatches import new_problems

        for_callers = {found.schema.op for found in detections if CALLERS in found.breaks}
        problems += new_problems(old, new, frozenset(internal & for_callers))

    relevance, remarks = None, []
    if policy.usage is not None:
        from bccheck.usage.relevance import UsedOperators

        used = UsedOperators(policy.usage.uses, old, new, detections)
        if not (used.count or policy.usage.models or left_out):
            raise BccheckError("--used-by: uses no operators that bccheck can see")
        relevance = used.relevance
        problems = [each for each in problems if each[1].name is None or used.may_use(each[1].name)]
        notes += [*policy.usage.warnings, *used.notes(left_out)]
        remarks.append(f"{counted(used.count, 'operator')} used")

    ignored = [AllowEntry(op=op, reason="ignored by the config") for op in policy.ignore]
    allowlist = Allowlist([*policy.entries, *ignored], policy.today)
    build = new.build if policy.as_torch_script else None
    judged = worst_first(
        judge(
            detections,
            policy.profile,
            allowlist,
            build=build,
            relevance=relevance,
            internal=internal,
        ),
        judge_problems(problems, policy.profile, allowlist),
    )

    broken = {each.subject for each in judged if each.finding.fails}
    allowed = {each.subject for each in judged if each.finding.level == ERROR} - broken
    added = {found.schema for found in detections if found.old is None}
    if not is_changelog:
        remarks += _unlisted_signature_changes(judged)
    remarks += describe_skipped(new)
    unused = _unused_entries(allowlist, policy)
    notes += describe_stale(allowlist.expired(), unused)
    overloaded = frozenset(
        each.name.packet
        for each in judged
        if each.name and each.name.overload and each.finding.level != INFO
    )
    report = Report(
        ok=not broken and not (policy.fail_on_unknown and unknowns),
        summary=Summary(*sizes, len(broken), len(allowed), len(added), len(unknowns)),
        findings=tuple(j.finding for j in judged if is_changelog or j.finding.level != INFO),
        unknowns=tuple(unknowns),
        notes=tuple(notes),
        warnings=tuple(dict.fromkeys(old.warnings + new.warnings)),
        presentation=Presentation(is_changelog, tuple(remarks), overloaded=overloaded),
    )
    return Outcome(report, judged, allowlist.expired() + unused)


def _unused_entries(allowlist: Allowlist, policy: Policy) -> list[AllowEntry]:
    """An entry is not unused for matching nothing in a run that did not look at all it covers."""
    if policy.namespaces:
        return []
    unused = [entry for entry in allowlist.unused() if not entry.is_for_lint]
    if policy.profile.forward_level == OFF:
        unused = [entry for entry in unused if entry.rule != FORWARD_RULE]
    return unused


def _unlisted_signature_changes(judged: list[Judged]) -> list[str]:
    listed = {j.finding.op for j in judged if j.finding.level != INFO}
    ops = {j.finding.op for j in judged if KERNELS in j.finding.breaks} - listed
    return [f"{counted(len(ops), 'C++ signature')} changed (see `bccheck diff`)"] if ops else []
