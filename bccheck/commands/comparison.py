"""Runs the comparison that the options ask for, for a command and for the Python API alike."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bccheck.commands.released import find_fork, find_release
from bccheck.commands.sides import Sides, find_sides
from bccheck.model.findings import Presentation, Report, Summary
from bccheck.policy.config import with_namespace
from bccheck.workspace import Options, Workspace

if TYPE_CHECKING:
    from bccheck.commands.check import Outcome
    from bccheck.policy.entries import AllowEntry

_REPEATED_FLAGS = {
    "config": "--config",
    "defines": "--define",
    "python": "--python",
    "imports": "--import-module",
    "libraries": "--load-library",
    "paths": "--path",
    "existing_schemas": "--existing-schemas",
    "profile": "--profile",
    "forward": "--forward",
    "levels": "--level",
    "allowlist": "--allowlist",
    "today": "--today",
    "namespaces": "--namespace",
    "used_by": "--used-by",
    "internal": "--internal",
    "released": "--released",
}


def run_check(inputs: Sequence[str], workspace: Workspace, *, is_changelog: bool) -> Report:
    # A spoilt allowlist or a bad option is refused with the change that brings it, not a later one.
    entries = workspace.read_allowlist()
    lists_deprecations = is_changelog and any(entry.after for entry in entries)
    sides = find_sides(inputs, workspace, needs_snapshots=lists_deprecations)
    workspace.require_valid()
    if sides.snapshots is None:
        find_release(workspace, may_be_empty=True)
        report = _report_of_no_change(sides, is_changelog)
    else:
        report = judge_sides(sides, workspace, entries, is_changelog=is_changelog).report
    is_repeatable = sides.spelling is not None
    names = _REPEATED_FLAGS if is_repeatable else ("config", "allowlist")
    presentation = report.presentation._replace(
        allow_options=(*(sides.spelling or ()), *repeated_options(workspace.options, names)),
        is_repeatable=is_repeatable,
        folder=sides.folder,
        since=sides.old_name,
        is_work_tree=sides.is_work_tree,
    )
    report = report._replace(warnings=report.warnings + sides.warnings, presentation=presentation)
    if sides.snapshots and any(finding.edits for finding in report.findings):
        from bccheck.commands.fixing import with_files

        report = with_files(report, sides.snapshots[1:], workspace)
    if sides.is_staged and report.findings and os.path.exists(workspace.allowlist_path):
        from bccheck.commands.stored_allowlist import describe_unstaged

        report = report._replace(warnings=(*report.warnings, *describe_unstaged(report, workspace)))
    if is_changelog:
        from bccheck.commands.stored_allowlist import next_version

        report = report._replace(next_version=next_version(report, sides, workspace))
    return report


def _report_of_no_change(sides: Sides, is_changelog: bool) -> Report:
    remark = "no other operator source changed" if sides.warnings else "no operator source changed"
    summary = Summary(uses_checked=0, uses_unchecked=0)
    return Report(True, summary, presentation=Presentation(is_changelog, (remark,)))


def judge_sides(
    sides: Sides,
    workspace: Workspace,
    entries: Sequence[AllowEntry],
    *,
    is_changelog: bool = False,
) -> Outcome:
    from bccheck.commands.check import Policy, check_snapshots

    options, usage = workspace.options, None
    if options.used_by:
        from bccheck.commands.usage.collect import collect_uses

        usage = collect_uses(options.used_by, workspace.loader, workspace.source_options)
    policy = Policy(
        workspace.today,
        workspace.profile,
        entries,
        workspace.config.ignore,
        options.namespaces,
        usage,
        workspace.fail_on_unknown,
        as_torch_script=bool(options.existing_schemas),
        internal=(*workspace.config.internal, *map(with_namespace, options.internal)),
        release=find_release(workspace, may_be_empty=sides.is_in_git),
        fork=find_fork(sides.hook_base, workspace) if sides.hook_base else None,
    )
    assert sides.snapshots is not None
    return check_snapshots(
        *sides.snapshots, policy, is_changelog=is_changelog, is_in_git=sides.is_in_git
    )


def repeated_options(options: Options, names: Iterable[str]) -> Iterator[str]:
    """These options as they were typed, for the `bccheck allow` command that a report prints."""
    for name in names:
        value = getattr(options, name) or ()
        for each in [value] if isinstance(value, str) else value:
            yield from (_REPEATED_FLAGS[name], each)
