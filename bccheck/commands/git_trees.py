"""What a run's options and configs mean for the trees of a repository."""

from __future__ import annotations

import contextlib
import os
import posixpath
from collections.abc import Iterable
from typing import TYPE_CHECKING

from bccheck.common.errors import BccheckError
from bccheck.common.files import CONFIG_NAME, as_typed, path_inside
from bccheck.policy.config import Config, parse_config
from bccheck.readers.languages import language_of
from bccheck.trees.git import Repository
from bccheck.trees.revision import GitTree

if TYPE_CHECKING:
    from bccheck.index.scan import Scan
    from bccheck.model.snapshot import Snapshot
    from bccheck.workspace import Workspace


class GitProject:
    def __init__(self, repository: Repository, workspace: Workspace) -> None:
        self._repository = repository
        self._workspace = workspace
        self.config_paths = self._places_of_the_config()
        """The paths at which a tree's config may be, nearest first."""

    def _places_of_the_config(self) -> list[str]:
        if named := self._workspace.options.config:
            path = self.relative(named)
            return [] if path is None else [path]
        if not self._workspace.options.finds_files:
            return []
        folders = self._repository.prefix.split("/")[:-1]
        return [
            posixpath.join(*folders[:depth], CONFIG_NAME) for depth in range(len(folders), -1, -1)
        ]

    def config_in(self, tree: GitTree) -> Config | None:
        for path in self.config_paths:
            if (data := tree.peek(path)) is not None:
                return parse_config(data, as_typed(os.path.join(self._repository.top, path)))
        return None

    def relative(self, path: str) -> str | None:
        """A path on disk, as the repository has it, or None if it lies outside."""
        has_work_tree = self._repository.has_work_tree
        absolute = os.path.realpath(path) if has_work_tree else os.path.abspath(path)
        return path_inside(absolute, self._repository.top)

    def roots(self, paths: Iterable[str]) -> list[str]:
        """As `relative`, for paths that must be in the repository."""
        roots = []
        for path in paths:
            root = self.relative(path)
            if root is None:
                raise BccheckError(f"{path}: is outside the repository")
            roots.append(root)
        return list(dict.fromkeys(roots))

    def snapshot_at(self, commit: str, name: str) -> Snapshot:
        """What an earlier commit declares, wherever its sources were then."""
        from bccheck.index.selection import Selection

        workspace, tree = self._workspace, GitTree(self._repository, commit)
        config = Config()
        with contextlib.suppress(BccheckError):  # It can no longer be mended.
            config = self.config_in(tree) or config
        paths = (*workspace.options.paths, *workspace.config.sources, *config.sources)
        roots = [root for root in dict.fromkeys(map(self.relative, paths)) if root is not None]
        if not config.sources:
            roots.append("")
        options = workspace.source_options_under(config).completed_by(workspace.source_options)
        selection = Selection(roots, config.exclude)
        scan = workspace.index.scan(tree, selection, options, name, with_uses=False)
        return snapshot_of(scan, name, roots)


def dumps_among(roots: list[str]) -> list[str]:
    return [root for root in roots if root and not language_of(root)]


def snapshot_of(scan: Scan, name: str, roots: list[str]) -> Snapshot:
    from bccheck.inputs import snapshots, source_snapshots
    from bccheck.inputs.placement import Placement
    from bccheck.readers.text import decode

    whole = source_snapshots.of_scan(scan, name, Placement())
    for path in dumps_among(roots):
        if (data := scan.tree.read(path)) is not None:
            dump = snapshots.require_schemas(snapshots.of_dump(decode(data, path), path, path))
            whole = whole._replace(
                declarations=[*whole.declarations, *dump.declarations],
                malformed=[*whole.malformed, *dump.malformed],
                warnings=whole.warnings + dump.warnings,
                has_old_printer=dump.has_old_printer,
                order=dump.order,
            )
    return whole
