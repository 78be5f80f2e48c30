"""Reads the two sides that a command line names, as inputs or in git."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bccheck.cli import output
from bccheck.cli.options import Options, Settings
from bccheck.errors import BccheckError, counted
from bccheck.policy.config import parse_config

if TYPE_CHECKING:
    from bccheck.snapshot import Snapshot
    from bccheck.trees.changes import Changes
    from bccheck.trees.git import Repository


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

    _refuse_bare_revisions(inputs)
    old, new = inputs or (options.existing_schemas or "", LIVE)
    snapshots = load_sides(settings.loader, old, new, options.namespaces)
    spelling = tuple(f"./{each}" if each.startswith("-") else each for each in inputs)
    return Sides(snapshots, ".", None if is_stream(old) or is_stream(new) else spelling)


def _refuse_bare_revisions(inputs: Sequence[str]) -> None:
    for word in inputs:
        if word == "-" or "@" in word or ":" in word or os.path.exists(word):
            continue
        from bccheck.trees.git import Repository

        try:
            is_revision = Repository().find(word)
        except BccheckError:
            return
        if is_revision:
            raise BccheckError(
                f"{word}: no such file or directory; for the revision, write `{word}:PATH`,"
                " or use --base and --head"
            )


def _sides_in_git(settings: Settings) -> Sides:
    from bccheck.inputs.changed_sources import ChangedSources
    from bccheck.inputs.selection import Selection
    from bccheck.trees.baseline import choose_baseline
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
        baseline = choose_baseline(repository, options.base, options.head, options.staged)
        if not options.base:
            output.say("base", baseline.description)
        changes = Changes(repository, baseline.commit, baseline.head)
        roots = [_from_top(path, repository) for path in options.paths or settings.config.sources]
        if roots and not options.paths:
            roots += _former_roots(changes, settings.config_path or "")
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
    return Sides(snapshots, repository.top, baseline.spelling)


def _former_roots(changes: Changes, config_path: str) -> list[str]:
    """Where the old side's config had its sources, so that moving them hides no break."""
    from bccheck.trees.tree import is_under

    repository = changes.base.repository
    try:
        config = _from_top(config_path, repository)
        data = changes.old.read(config) if config in changes.paths else None
        sources = parse_config(data, config_path).sources if data else ()
        roots = [_from_top(path, repository) for path in sources]
    except BccheckError:  # The repair of a config must be able to land.
        return []
    files = set(changes.paths).difference(changes.moved_submodules)
    return [root for root in roots if any(is_under(path, root) for path in files)]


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
