"""The two sides of a change in git: both whole trees, each read with its own config."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bccheck.commands.git_trees import GitProject, dumps_among, snapshot_of
from bccheck.commands.sides import Sides
from bccheck.common.errors import BccheckError, counted
from bccheck.readers.languages import language_of
from bccheck.trees.baseline import choose_baseline
from bccheck.trees.changes import Changes, Uncommitted
from bccheck.trees.git import NoRepository, Repository
from bccheck.trees.tree import buffered, is_under

if TYPE_CHECKING:
    from bccheck.index.scan import Scan
    from bccheck.index.selection import Selection
    from bccheck.model.snapshot import Snapshot
    from bccheck.workspace import Workspace


def sides_in_git(workspace: Workspace, needs_snapshots: bool) -> Sides:
    options = workspace.options
    try:
        repository = Repository()
    except NoRepository as error:
        raise NoRepository(
            f"give two inputs, OLD and NEW, or run in a git repository: {error}"
        ) from None
    workspace.keep_open(repository)
    base, head = (each and workspace.revision(each) for each in (options.base, options.head))
    baseline = choose_baseline(repository, base, head, options.staged)
    if not options.base:
        workspace.say("base", baseline.description)
    changes = Changes(repository, baseline.commit, baseline.head)
    for submodule in changes.moved_submodules:
        workspace.say("note", f"the submodule {submodule} moved; its operators are not compared")
    snapshots, warnings = _Change(changes, repository, workspace).read(needs_snapshots)
    commit = baseline.commit or ""
    return Sides(
        snapshots,
        repository.top,
        baseline.spelling,
        warnings,
        old_name=workspace.resolved(options.base or ""),
        old_revision=commit,
        is_in_git=True,
        is_staged=baseline.head is Uncommitted.INDEX,
        hook_base=commit if baseline.is_of_a_hook else "",
        is_work_tree=baseline.head is Uncommitted.WORK_TREE,
    )


class _Change:
    def __init__(self, changes: Changes, repository: Repository, workspace: Workspace) -> None:
        self._changes, self._workspace = changes, workspace
        options = workspace.options
        self._project = GitProject(repository, workspace)
        self._new_config = self._project.config_in(changes.new) or workspace.config
        self._old_config = self._new_config
        self._newly_excluded: set[str] = set()
        if any(path in changes.paths for path in self._project.config_paths):
            with contextlib.suppress(BccheckError):  # The repair of a config must be able to land.
                former = self._project.config_in(changes.old)
                self._old_config = former or self._new_config
                self._newly_excluded.update(self._new_config.exclude)
                self._newly_excluded.difference_update(former.exclude if former else ())
        self._roots = self._find_roots()
        self._new_options = workspace.source_options_under(self._new_config)
        own = workspace.source_options_under(self._old_config)
        self._old_options = own.completed_by(self._new_options)
        # A filter or a named path can be wrong, which only a look at everything shows.
        self._is_thorough = bool(options.paths or options.namespaces or options.used_by)

    def read(self, is_needed: bool) -> tuple[tuple[Snapshot, Snapshot] | None, tuple[str, ...]]:
        """The snapshots, unless they are sure to be the same, and warnings about what they lack."""
        if unreadable := self._changes.unreadable_folders:
            self._selection().require_readable(unreadable, set())
        may_skip = not (self._is_thorough or is_needed)
        self._require_roots()
        if may_skip and not self._touches_a_source():
            return None, ()
        changes, index, selection = self._changes, self._workspace.index, self._selection()
        old = index.scan(changes.old, selection, self._old_options, "old side", with_uses=True)
        new_tree = buffered(changes.new, self._workspace.buffers)
        new = index.scan(new_tree, selection, self._new_options, "new side", with_uses=True)
        warnings = tuple(self._describe_hidden(old, new))

        has_same_dumps = all(
            changes.old.content_id(p) == changes.new.content_id(p) for p in dumps_among(self._roots)
        )
        if may_skip and has_same_dumps and old.has_same_facts(new):
            return None, warnings
        before = snapshot_of(old, "the old side", self._roots)
        after = snapshot_of(new, "the new side", self._roots)
        if self._is_thorough:
            self._require_something(before, after)
        return (before, after), warnings

    def _selection(self) -> Selection:
        from bccheck.index.selection import Selection

        workspace, roots = self._workspace, self._roots
        selection = Selection(roots, workspace.config.exclude)
        uses_in = self._project.roots(workspace.config.uses_in)
        if workspace.options.paths:
            inside = [each for each in uses_in if any(is_under(each, root) for root in roots)]
            selection.seek_uses("", [*roots, *inside])
        else:
            folder = os.path.dirname(workspace.config_path or "") or "."
            project = self._project.relative(folder) if workspace.config.sources else ""
            selection.seek_uses(project or "", uses_in)
        return selection

    def _touches_a_source(self) -> bool:
        """Readers see only files with a source's suffix, so no other change can alter a fact."""
        changes = self._changes
        watched = {*self._roots, *self._project.config_paths}
        if changes.has_changed_link or any(language_of(p) or p in watched for p in changes.paths):
            return True
        links = [link for link in changes.new.links() if language_of(link) or link in watched]
        return any(changes.new.target_of(link) in changes.paths for link in links)

    def _require_roots(self) -> None:
        """A path that neither side has is a typo, and must not pass as unchanged."""
        changes = self._changes
        for root in filter(None, self._roots):
            changes.new.listing().refuse_submodule(root)
            paths = (*changes.paths, *changes.old.listing().files)
            if not any(is_under(path, root) for path in paths):
                raise BccheckError(f"{root}: no such file or folder in git, on either side")

    def _find_roots(self) -> list[str]:
        changes, options = self._changes, self._workspace.options
        roots = self._project.roots(options.paths or self._workspace.config.sources)
        if roots and not options.paths:
            # Moving the sources along with the config must hide no break.
            former = map(self._project.relative, self._old_config.sources)
            changed = set(changes.paths).difference(changes.moved_submodules)
            for root in former:
                if root is not None and any(is_under(path, root) for path in changed):
                    roots.append(root)
        return list(dict.fromkeys(roots)) or [""]

    def _describe_hidden(self, old: Scan, new: Scan) -> Iterator[str]:
        """Names the changed files that declare operators, but that were not compared."""
        from bccheck.index.selection import EXCLUDED

        by_name = []
        for path in self._changes.paths:
            is_outside = not any(is_under(path, root) for root in self._roots)
            is_chosen = path in old.chosen or path in new.chosen
            if is_chosen or (is_outside and self._workspace.options.paths):
                continue
            is_excluded = EXCLUDED in (old.files.skipped.get(path), new.files.skipped.get(path))
            if old.declared_in(path) == new.declared_in(path):
                if is_excluded and self._newly_excluded and self._may_have_uses(path):
                    yield f"{path}: is not checked: `exclude` covers it, and grew in this change"
                continue
            if is_outside:
                yield f"{path}: its operators changed, but are not compared: it is not in `sources`"
            elif is_excluded:
                yield f"{path}: its operators changed, but are not compared: `exclude` covers it"
            else:
                by_name.append(path)
        if by_name:
            self._workspace.say(
                "note",
                f"skipped {counted(len(by_name), 'changed file')} that may declare operators,"
                f" such as {by_name[0]}; to check it, name it or its folder with --path or in"
                " `sources`",
            )

    def _may_have_uses(self, path: str) -> bool:
        from bccheck.readers.markers import may_call, may_register

        text = (self._changes.new.read(path) or b"").decode(errors="replace")
        return may_register(text, language_of(path) or "python") or may_call(text)

    def _require_something(self, old: Snapshot, new: Snapshot) -> None:
        from bccheck.inputs.snapshots import require_namespaces, require_schemas

        options = self._workspace.options
        if not old.declarations and not old.malformed:
            require_schemas(new._replace(name=", ".join(options.paths) or "the repository"))
        require_namespaces(options.namespaces, (old, new))
