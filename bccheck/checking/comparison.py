"""Runs the comparison that the settings ask for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bccheck.checking.sides import Sides
from bccheck.findings import Presentation, Report, Summary
from bccheck.policy.config import with_namespace
from bccheck.settings import Options, Settings

if TYPE_CHECKING:
    from bccheck.checking.check import Outcome
    from bccheck.policy.allowlist import AllowEntry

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
}


def judge_sides(
    sides: Sides,
    settings: Settings,
    entries: Sequence[AllowEntry],
    *,
    is_changelog: bool = False,
) -> Outcome:
    from bccheck.checking.check import Policy, check_snapshots

    options, usage = settings.options, None
    if options.used_by:
        from bccheck.usage.collect import collect_uses

        usage = collect_uses(options.used_by, settings.loader, settings.source_options)
    policy = Policy(
        settings.today,
        settings.profile,
        entries,
        settings.config.ignore,
        options.namespaces,
        usage,
        settings.fail_on_unknown,
        as_torch_script=bool(options.existing_schemas),
        internal=(*settings.config.internal, *map(with_namespace, options.internal)),
    )
    assert sides.snapshots is not None
    return check_snapshots(
        *sides.snapshots, policy, is_changelog=is_changelog, lists_all_unknowns=not sides.is_in_git
    )


def make_report(sides: Sides, settings: Settings, *, is_changelog: bool) -> Report:
    # A spoilt allowlist or a bad option is refused with the change that brings it, not a later one.
    entries = settings.read_allowlist()
    settings.require_valid()
    if sides.snapshots is None:
        remark = (
            "no other operator source changed" if sides.warnings else "no operator source changed"
        )
        presentation = Presentation(is_changelog, (remark,))
        return Report(True, Summary(), warnings=sides.warnings, presentation=presentation)
    report = judge_sides(sides, settings, entries, is_changelog=is_changelog).report
    is_repeatable = sides.spelling is not None
    names = _REPEATED_FLAGS if is_repeatable else ("config", "allowlist")
    presentation = report.presentation._replace(
        allow_options=(*(sides.spelling or ()), *repeated_options(settings.options, names)),
        is_repeatable=is_repeatable,
    )
    return report._replace(warnings=report.warnings + sides.warnings, presentation=presentation)


def repeated_options(options: Options, names: Iterable[str]) -> Iterator[str]:
    """These options as they were typed, for the `bccheck allow` command that a report prints."""
    for name in names:
        value = getattr(options, name) or ()
        for each in [value] if isinstance(value, str) else value:
            yield from (_REPEATED_FLAGS[name], each)
