"""Runs the comparison that a command line asks for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bccheck.cli import output
from bccheck.cli.options import Options, Settings
from bccheck.errors import BccheckError, counted
from bccheck.findings import Presentation, Report, Summary

if TYPE_CHECKING:
    from bccheck.checking import Outcome
    from bccheck.policy.allowlist import AllowEntry
    from bccheck.snapshot import Snapshot
    from bccheck.trees.git import Repository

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


class Sides(NamedTuple):
    snapshots: tuple[Snapshot, Snapshot] | None
    """None when a change in git touches no operator source."""
    folder: str
    """What the paths in them are relative to."""
    spelling: tuple[str, ...] | None
    """How to name the same two again, if they can be read again."""


def find_sides(inputs: Sequence[str], settings: Settings) -> Sides:
    options = settings.options
    names_git = options.base or options.head or options.staged or options.paths
    if options.existing_schemas and (inputs or names_git):
        raise BccheckError(
            "--existing-schemas is compared with torch@live, and takes no other input"
        )
    if inputs and names_git:
        raise BccheckError("give OLD and NEW, or --base, --head, --staged and --path; not both")
    if len(inputs) not in (0, 2):
        raise BccheckError(
            f"expected two inputs, OLD and NEW, or none in a git repository; got {len(inputs)}"
        )
    if not inputs and not options.existing_schemas:
        return _sides_in_git(settings)
    from bccheck.checking import load_sides
    from bccheck.inputs.loader import LIVE, is_stream

    old, new = inputs or (options.existing_schemas or "", LIVE)
    snapshots = load_sides(settings.loader, old, new, options.namespaces)
    spelling = tuple(f"./{each}" if each.startswith("-") else each for each in inputs)
    return Sides(snapshots, ".", None if is_stream(old) or is_stream(new) else spelling)


def _sides_in_git(settings: Settings) -> Sides:
    from bccheck.cli.baseline import choose_baseline
    from bccheck.inputs.changed_sources import ChangedSources
    from bccheck.inputs.selection import Selection
    from bccheck.trees.changes import Changes
    from bccheck.trees.git import NoRepository, Repository

    options = settings.options
    try:
        repository = Repository()
    except NoRepository as error:
        raise NoRepository(
            f"give two inputs, OLD and NEW, or run in a git repository: {error}"
        ) from None
    with repository:
        baseline = choose_baseline(repository, options)
        if not options.base:
            output.say("base", baseline.description)
        changes = Changes(repository, baseline.commit, baseline.head)
        roots = [_from_top(path, repository) for path in options.paths or settings.config.sources]
        sources = ChangedSources(
            changes, Selection(roots or [""], settings.config.exclude), settings.scanner
        )
        sources.require_roots()
        # A filter or a named path can be wrong, which only a look at everything shows.
        is_thorough = options.paths or options.namespaces or options.used_by
        snapshots = sources.whole() if is_thorough else sources.affected()
        passed_over = sources.passed_over()
    if passed_over:
        count = counted(len(passed_over), "changed file")
        output.say(
            "note",
            f"skipped {count} that may declare operators, such as {passed_over[0]};"
            " to check its folder, name it with --path or in `sources`",
        )
    for submodule in changes.moved_submodules:
        output.say("note", f"the submodule {submodule} moved; its operators are not compared")
    if snapshots and is_thorough:
        _require_something(snapshots, options)
    side = ["--head", baseline.head_name] if baseline.head_name else ["--staged"] * options.staged
    return Sides(snapshots, repository.top, ("--base", baseline.base_name, *side))


def _from_top(path: str, repository: Repository) -> str:
    absolute = os.path.realpath(path) if repository.has_work_tree else os.path.abspath(path)
    relative = os.path.relpath(absolute, repository.top).replace(os.sep, "/")
    if relative.split("/")[0] == "..":
        raise BccheckError(f"{path}: is outside the repository")
    return "" if relative == "." else relative


def _require_something(snapshots: tuple[Snapshot, Snapshot], options: Options) -> None:
    from bccheck.inputs.sides import require_namespaces, require_schemas

    old, new = snapshots
    if not old.declarations and not old.malformed:
        require_schemas(new._replace(name=", ".join(options.paths) or "the repository"))
    require_namespaces(options.namespaces, snapshots)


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
        options.fail_on_unknown or settings.config.fail_on_unknown,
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
