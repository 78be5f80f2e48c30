"""Runs the comparison that a command line asks for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bccheck.cli import output
from bccheck.cli.options import Options, Settings
from bccheck.cli.two_sides import Sides
from bccheck.findings import Presentation, Report, Summary

if TYPE_CHECKING:
    from bccheck.checking import Outcome
    from bccheck.policy.allowlist import AllowEntry
    from bccheck.snapshot import Snapshot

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
}


def read_entries(settings: Settings, *, must_exist: bool) -> list[AllowEntry]:
    if not must_exist and not os.path.exists(settings.allowlist_path):
        return []
    from bccheck.policy.allowlist_file import load_allowlist

    return load_allowlist(settings.allowlist_path)


def judge_sides(
    snapshots: tuple[Snapshot, Snapshot],
    settings: Settings,
    entries: Sequence[AllowEntry],
    *,
    is_changelog: bool = False,
) -> Outcome:
    from bccheck.checking import Policy, check_snapshots

    options, usage = settings.options, None
    if options.used_by:
        from bccheck.usage.collect import collect_uses

        usage = collect_uses(options.used_by, settings.source_options, output.progress)
    policy = Policy(
        settings.today,
        settings.profile,
        entries,
        settings.config.ignore,
        options.namespaces,
        usage,
        settings.fail_on_unknown,
        as_torch_script=bool(options.existing_schemas),
    )
    return check_snapshots(*snapshots, policy, is_changelog=is_changelog)


def make_report(sides: Sides, settings: Settings, *, is_changelog: bool) -> Report:
    options = settings.options
    if sides.snapshots is None:
        if options.allowlist or options.levels or options.today:  # Bad usage fails on every change.
            _ = (
                read_entries(settings, must_exist=bool(options.allowlist)),
                settings.profile,
                settings.today,
            )
        return Report(
            True,
            Summary(),
            presentation=Presentation(is_changelog, ("no operator source changed",)),
        )
    entries = read_entries(settings, must_exist=bool(options.allowlist))
    report = judge_sides(sides.snapshots, settings, entries, is_changelog=is_changelog).report
    repeated = _repeated(
        options, _REPEATED_FLAGS if sides.spelling is not None else ("config", "allowlist")
    )
    presentation = report.presentation._replace(
        allow_options=(*(sides.spelling or ()), *repeated), is_repeatable=sides.spelling is not None
    )
    return report._replace(presentation=presentation)


def _repeated(options: Options, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        value = getattr(options, name) or ()
        for each in [value] if isinstance(value, str) else value:
            yield from (_REPEATED_FLAGS[name], each)
