"""Reads one input of source, as a part of the project that it lies in."""

from __future__ import annotations

import os
import pickle
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from bccheck.common import cache_files
from bccheck.common.errors import BccheckError
from bccheck.index import selection
from bccheck.index.reading import read_source, unreadable
from bccheck.index.run import Index
from bccheck.index.selection import Selection
from bccheck.index.store import digest
from bccheck.index.tree_files import RecordingProject, TreeFiles, Visible
from bccheck.inputs import source_snapshots
from bccheck.inputs.placement import Placement
from bccheck.model.snapshot import Snapshot
from bccheck.readers.languages import Language
from bccheck.readers.markers import may_depend_on_a_release
from bccheck.readers.options import SourceOptions
from bccheck.readers.project import SourceFile, Unparsable, folders_above
from bccheck.trees.directory import DirectoryTree, FilteredTree, project_around
from bccheck.trees.tree import Tree, buffered, is_under

_PIECES_WORTH_SAVING = 100


class SourceInput(NamedTuple):
    source_index: Index
    options: SourceOptions
    spelling: str
    with_uses: bool
    buffers: Mapping[str, bytes]

    def directory(self, projects: dict[str, tuple[Tree, str]]) -> Snapshot:
        """A folder that is among the `projects` is not listed and hashed again."""
        if names := self.options.installed_naming:
            tree: Tree = FilteredTree(self.spelling, partial(may_depend_on_a_release, names=names))
            root = ""
        else:
            tree, root = projects.get(self.spelling) or project_around(self.spelling)
            projects[self.spelling] = tree, root
        placement = Placement(root, self.spelling.replace(os.sep, "/"))
        snapshot = self._scanned(buffered(tree, self.buffers), placement)
        return _as_package(snapshot, tree, placement) if self.options.lists_compiled else snapshot

    def archive(self, tree: Tree) -> Snapshot:
        placement = Placement("", self.spelling.replace(os.sep, "/"))
        return _as_package(self._scanned(tree, placement), tree, placement)

    def folder_at_revision(self, tree: Tree, root: str) -> Snapshot:
        listing = tree.listing()
        listing.refuse_submodule(root)
        if not any(is_under(file, root) for file in listing.files):
            revision = self.spelling.partition(":")[0]
            raise BccheckError(
                f"{self.spelling}: `{revision}` has no file or folder `{root or '.'}`"
            )
        return self._scanned(tree, Placement(root, root))

    def file_on_disk(self, name: str, text: str, language: Language, is_stream: bool) -> Snapshot:
        spelling = name.replace(os.sep, "/")
        if language == "python" and name.endswith(".py") and not is_stream:
            tree, root = project_around(name)
            placement = Placement(root, spelling, is_file=True)
            return self._scanned(buffered(tree, self.buffers), placement)
        folder, base = os.path.split(name)
        return self._alone(
            buffered(DirectoryTree(folder), self.buffers),
            Placement(base, spelling, is_file=True),
            text,
            language,
        )

    def file_at_revision(self, tree: Tree, path: str, text: str, language: Language) -> Snapshot:
        placement = Placement(path, path, is_file=True)
        if path.endswith(".py"):
            return self._scanned(tree, placement)
        return self._alone(tree, placement, text, language)

    def _scanned(self, tree: Tree, placement: Placement) -> Snapshot:
        # The config's folder may be the input, or any folder above it.
        root, options = placement.root, self.options
        folders = {root} if options.is_project else {root, *folders_above(root)}
        sources, uses_in = (_inside(root, folders, e) for e in (options.sources, options.uses_in))
        is_wheel = self.spelling.lower().endswith(".whl")
        roots = sources if options.is_project and options.sources else [root]
        selection = Selection(roots, options.exclude, sources, is_wheel=is_wheel)
        if options.is_project:
            selection.seek_uses(root, uses_in)
        elif self.with_uses and uses_in:
            listed = tree.listing().files
            present = [each for each in uses_in if any(is_under(path, each) for path in listed)]
            selection.seek_uses(root, [root, *present])
        scan = self.source_index.scan(
            tree, selection, self.options, self.spelling, with_uses=self.with_uses
        )
        return source_snapshots.of_scan(scan, self.spelling, placement)._replace(is_wheel=is_wheel)

    def _alone(self, tree: Tree, placement: Placement, text: str, language: Language) -> Snapshot:
        """Only Python needs the project's helpers to be found first: C++ includes its macros."""
        files = TreeFiles(tree, self.options, ())
        earlier = _pieces_of_the_last_lone_file() if language == "yaml" else {}
        files.pieces_of = lambda path: earlier
        project = RecordingProject(files, placement.root, Visible({}, {}))
        try:
            file = SourceFile(placement.root, text)
            reading = read_source(
                file, language, self.options, project, named_as=placement.spelling
            )
        except Unparsable as error:
            reading = unreadable(placement.root, error, digest(text.encode(errors="replace")))
        if len(project.pieces.keys() - earlier.keys()) > _PIECES_WORTH_SAVING:
            cache_files.store_later(_name_of_the_pieces(), partial(pickle.dumps, project.pieces))
        name = placement.spelling if self.spelling == "-" else self.spelling
        texts = {placement.shown(placement.root): text}
        snapshot = source_snapshots.of_readings([reading], name, placement)
        return snapshot._replace(text_of=lambda path: texts.get(path, ""))


def _name_of_the_pieces() -> str:
    return f"pieces-{cache_files.stamp_of(os.path.dirname(os.path.dirname(__file__)))}"


def _pieces_of_the_last_lone_file() -> Mapping[bytes, object]:
    """A lone file has no index, but any two versions of one share nearly all of their entries."""
    saved = cache_files.load(_name_of_the_pieces())
    return dict(pickle.loads(saved)) if saved else {}


def _inside(root: str, folders: Iterable[str], written: Sequence[str]) -> list[str]:
    """The paths under `root` that a config in one of these folders means."""
    paths = (posixpath.normpath(posixpath.join(top, each)) for top in folders for each in written)
    meant = ("" if path == "." else path for path in paths if path.split("/")[0] != "..")
    return [path for path in meant if is_under(path, root)]


def _as_package(snapshot: Snapshot, tree: Tree, placement: Placement) -> Snapshot:
    listing = tree.listing()
    listing = listing._replace(files=[p for p in listing.files if is_under(p, placement.root)])
    compiled = map(placement.unknown, selection.compiled_libraries(listing))
    return snapshot._replace(
        unknowns=[*snapshot.unknowns, *compiled], torch_version=selection.torch_version(listing)
    )
