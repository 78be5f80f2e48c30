"""One side's snapshots and a policy in, a report out."""

from __future__ import annotations

from collections.abc import Sequence

from bccheck.checking.check import Policy
from bccheck.findings import ERROR, INFO, Presentation, Report, Summary, Unreadable
from bccheck.inputs.canonical import size_of
from bccheck.linting import find_problems
from bccheck.linting.side import Side
from bccheck.policy.allowlist import Allowlist
from bccheck.policy.verdict import judge_problems
from bccheck.snapshot import Snapshot


def lint_snapshots(
    snapshots: Sequence[Snapshot], policy: Policy, references: Sequence[Snapshot] = ()
) -> Report:
    allowlist = Allowlist(policy.entries, policy.today)
    judged = judge_problems(find_problems(Side(snapshots, references)), policy.profile, allowlist)
    findings = sorted(
        (each.finding for each in judged if each.finding.level != INFO),
        key=lambda finding: (finding.allowed is not None, finding.level != ERROR, finding.location),
    )
    unknowns = tuple(
        Unreadable(unknown.location, unknown.op or None, unknown.reason)
        for snapshot in snapshots
        for unknown in snapshot.unknowns
        if not unknown.is_refused  # That is a finding.
    )
    errors = sum(finding.fails for finding in findings)
    summary = Summary(
        new=sum(size_of(snapshot) + len(snapshot.malformed) for snapshot in snapshots),
        broken=errors,
        allowed=sum(finding.level == ERROR for finding in findings) - errors,
        unknown=len(unknowns),
    )
    ok = not errors and not (policy.fail_on_unknown and unknowns)
    return Report(ok, summary, tuple(findings), unknowns, presentation=Presentation(is_lint=True))
