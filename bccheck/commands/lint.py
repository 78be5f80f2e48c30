"""Runs `lint`: one side's snapshots and a policy in, a report out."""

from __future__ import annotations

from collections.abc import Sequence

from bccheck.commands.comparison import repeated_options
from bccheck.commands.deprecations import Deprecations, calls_in
from bccheck.commands.fixing import with_files
from bccheck.commands.one_side import load_with_uses
from bccheck.commands.unread import listed_once
from bccheck.inputs.snapshots import size_of
from bccheck.model.findings import ERROR, INFO, Finding, Presentation, Report, Summary
from bccheck.model.snapshot import Snapshot
from bccheck.policy.allowlist import Allowlist
from bccheck.policy.comments import Comments
from bccheck.policy.verdict import judge_problems
from bccheck.rules.linting import find_problems
from bccheck.rules.linting.side import Side
from bccheck.rules.mending.sources import Sources
from bccheck.rules.registry import Fix
from bccheck.workspace import Workspace


def findings_of(
    side: Side,
    snapshots: Sequence[Snapshot],
    references: Sequence[Snapshot],
    workspace: Workspace,
    *,
    with_edits: bool = True,
) -> list[Finding]:
    today, entries = workspace.today, workspace.read_allowlist()
    problems = find_problems(side)
    deprecations = Deprecations(entries, [*snapshots, *references], today)
    problems += deprecations.problems(use for each in snapshots for use in calls_in(each))
    judged = judge_problems(
        dict.fromkeys(problems),
        workspace.profile,
        Allowlist(entries, today),
        Comments(snapshots),
        Sources(snapshots).fix_for if with_edits else lambda rule, problem: Fix(),
    )
    return sorted(
        (each.finding for each in judged if each.finding.level != INFO),
        key=lambda finding: (finding.allowed is not None, finding.level != ERROR, finding.location),
    )


def run_lint(inputs: Sequence[str], on: Sequence[str], workspace: Workspace) -> Report:
    workspace.require_valid()
    snapshots, references = load_with_uses(inputs, on, workspace)
    side = Side(snapshots, references)
    findings = findings_of(side, snapshots, references, workspace)
    # One that PyTorch would refuse is a finding.
    unread = (each for snapshot in snapshots for each in snapshot.unknowns if not each.is_refused)
    unknowns = tuple(listed_once(unread))
    errors = sum(finding.fails for finding in findings)
    reasons = list(map(side.why_unchecked, side.listed()))
    summary = Summary(
        new=sum(size_of(snapshot) + len(snapshot.malformed) for snapshot in snapshots),
        broken=errors,
        allowed=sum(finding.level == ERROR for finding in findings) - errors,
        unknown=len(unknowns),
        uses_checked=reasons.count(""),
        uses_unchecked=len(reasons) - reasons.count(""),
    )
    ok = not errors and not (workspace.fail_on_unknown and unknowns)
    repeated = tuple(repeated_options(workspace.options, ("config", "allowlist")))
    references_given = tuple(word for each in on for word in ("--on", each))
    presentation = Presentation(allow_options=repeated, uses_options=references_given, is_lint=True)
    report = Report(ok, summary, tuple(findings), unknowns, presentation=presentation)
    return with_files(report, snapshots, workspace)
