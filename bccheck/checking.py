"""Two snapshots and a policy in, a report out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from bccheck.compare.engine import Comparison, compare
from bccheck.compare.rule import KERNELS
from bccheck.errors import counted
from bccheck.findings import ERROR, INFO, Presentation, Report, Summary, Unreadable
from bccheck.inputs.sides import (
    comparable,
    describe_skipped,
    require_namespaces,
    require_schemas,
    size_of,
)
from bccheck.policy.allowlist import AllowEntry, Allowlist
from bccheck.policy.profiles import FORWARD_RULE, OFF, Profile
from bccheck.policy.verdict import Judged, judge
from bccheck.snapshot import Snapshot

if TYPE_CHECKING:
    from bccheck.inputs.loader import Loader
    from bccheck.usage.collect import Usage

_MOST_NAMED = 5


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


class Outcome(NamedTuple):
    report: Report
    judged: list[Judged]
    stale: list[AllowEntry]
    """The entries that are expired or unused."""


def load_sides(
    loader: Loader, old: str, new: str, namespaces: Sequence[str]
) -> tuple[Snapshot, Snapshot]:
    sides = require_schemas(loader.load(old)), require_schemas(loader.load(new))
    require_namespaces(namespaces, sides)
    return sides


def check_snapshots(
    old: Snapshot, new: Snapshot, policy: Policy, *, is_changelog: bool = False
) -> Outcome:
    old, new, notes = comparable(old, new, policy.namespaces)
    checks_forward = policy.profile.forward_level != OFF
    comparison = compare(old, new, forward=checks_forward)
    ignored = [AllowEntry(op=op, reason="ignored by the config") for op in policy.ignore]
    allowlist = Allowlist([*policy.entries, *ignored], policy.today)
    relevance, remarks = None, []
    if policy.usage is not None:
        from bccheck.usage.relevance import UsedOperators

        used = UsedOperators(policy.usage.uses, old, new)
        relevance = used.relevance
        notes += [*policy.usage.warnings, *used.notes()]
        remarks.append(f"{counted(used.count, 'operator')} used")
    build = new.build if policy.as_torch_script else None
    judged = judge(
        comparison.detections, policy.profile, allowlist, build=build, relevance=relevance
    )

    unknowns = tuple(_unknowns(old, new, comparison))
    broken = {j.detection.schema for j in judged if j.finding.fails}
    allowed = {j.detection.schema for j in judged if j.finding.level == ERROR} - broken
    added = {found.schema for found in comparison.detections if found.old is None}
    summary = Summary(
        size_of(old), size_of(new), len(broken), len(allowed), len(added), len(unknowns)
    )
    if not is_changelog:
        remarks += _unlisted_signature_changes(judged)
    remarks += describe_skipped(new)
    # An entry is not unused for matching nothing in a run that did not look at all it covers.
    unused = [] if policy.namespaces else allowlist.unused()
    unused = [entry for entry in unused if checks_forward or entry.rule != FORWARD_RULE]
    notes += _stale_notes(allowlist.expired(), unused)
    overloaded = frozenset(
        j.detection.schema.packet
        for j in judged
        if j.detection.schema.overload and j.finding.level != INFO
    )
    report = Report(
        ok=not broken and not (policy.fail_on_unknown and unknowns),
        summary=summary,
        findings=tuple(j.finding for j in judged if is_changelog or j.finding.level != INFO),
        unknowns=unknowns,
        notes=tuple(notes),
        warnings=tuple(dict.fromkeys(old.warnings + new.warnings)),
        presentation=Presentation(is_changelog, tuple(remarks), overloaded=overloaded),
    )
    return Outcome(report, judged, allowlist.expired() + unused)


def _unknowns(old: Snapshot, new: Snapshot, comparison: Comparison) -> Iterator[Unreadable]:
    for unknown in new.unknowns:
        yield Unreadable(unknown.location, unknown.op or None, unknown.reason)
    for entry, cover in comparison.unreadable:
        if cover not in new.unknowns or not cover.op:
            reason = f"it is no longer found, but may be the declaration at {cover.location}"
            yield Unreadable(entry.declaration.location, entry.schema.op, reason)
    if any(unknown.op for unknown in old.unknowns):
        present = {u.op for u in new.unknowns} | {
            d.text.partition("(")[0] for d in (*old.declarations, *new.declarations)
        }
        repaired = {malformed.declaration.location for malformed in old.malformed}
        for unknown in old.unknowns:
            if unknown.op and unknown.op not in present and unknown.location not in repaired:
                reason = "its old schema is unknown, and the new side does not declare it"
                yield Unreadable(unknown.location, unknown.op, reason)


def _unlisted_signature_changes(judged: list[Judged]) -> list[str]:
    listed = {j.finding.op for j in judged if j.finding.level != INFO}
    ops = {j.finding.op for j in judged if KERNELS in j.finding.breaks} - listed
    return [f"{counted(len(ops), 'C++ signature')} changed (see `bccheck diff`)"] if ops else []


def _stale_notes(expired: list[AllowEntry], unused: list[AllowEntry]) -> Iterator[str]:
    for entries, state in (expired, "expired"), (unused, "unused"):
        for entry in entries[:_MOST_NAMED]:
            why = (
                f"expired on {entry.until}"
                if entries is expired
                else "is unused: it matches nothing"
            )
            yield f"the entry for `{entry.op or entry.regex}` at {entry.location} {why}"
        if len(entries) > _MOST_NAMED:
            more = counted(len(entries) - _MOST_NAMED, "more entry is", "more entries are")
            yield f"{more} {state}; `bccheck allow --prune` drops them"
