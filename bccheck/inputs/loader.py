"""Loads an input from its spelling: a file, a directory, `-`, `REV:PATH` or `torch@...`."""

from __future__ import annotations

import os
import posixpath
import sys
from collections import Counter

from bccheck.errors import BccheckError
from bccheck.facts import Site, one_a_line
from bccheck.files import not_found, read_file, read_stream
from bccheck.inputs import snapshots
from bccheck.inputs.scanner import Scanner
from bccheck.snapshot import Build, Order, Snapshot
from bccheck.sources.markers import guess_language, language_of
from bccheck.sources.options import LiveOptions
from bccheck.sources.text import decode
from bccheck.trees.directory import DirectoryTree
from bccheck.trees.tree import Listing, Tree, is_under

LIVE = "torch@live"
STANDARD_INPUT = "<stdin>"


def is_stream(spelling: str) -> bool:
    """Whether it can be read only once."""
    is_special = os.path.exists(spelling) and not os.path.isfile(spelling)
    return (
        spelling == "-"
        or spelling.startswith("/dev/")
        or (is_special and not os.path.isdir(spelling))
    )


class Loader:
    def __init__(self, scanner: Scanner, live: LiveOptions) -> None:
        self._scanner, self._live = scanner, live
        self._has_read_stdin = False

    def load(self, spelling: str) -> Snapshot:
        if spelling == "-":
            return self._standard_input()
        if os.path.isdir(spelling):
            tree = DirectoryTree(spelling)
            return self._folder(tree, tree.listing(), "", spelling, spelling.replace(os.sep, "/"))
        if os.path.exists(spelling):
            return self._on_disk(read_file(spelling), spelling)
        if spelling == LIVE:
            return self._installed()
        if spelling.startswith("torch@"):
            return _bundled(spelling.removeprefix("torch@"))
        if ":" in spelling[1:] and not os.path.splitdrive(spelling)[0]:
            return self._at_revision(spelling)
        raise not_found(spelling)

    def _standard_input(self) -> Snapshot:
        if self._has_read_stdin or sys.stdin is None:
            raise BccheckError("standard input (`-`) is closed, or stands for more than one input")
        self._has_read_stdin = True
        return self._on_disk(read_stream(sys.stdin.buffer, STANDARD_INPUT), STANDARD_INPUT)

    def _on_disk(self, data: bytes, path: str) -> Snapshot:
        folder, name = os.path.split(path)
        return self._file(DirectoryTree(folder), name, data, path, folder.replace(os.sep, "/"))

    def _file(self, tree: Tree, path: str, data: bytes, name: str, folder: str) -> Snapshot:
        text = decode(data, name)
        if not text.strip():
            raise BccheckError(f"{name}: is empty, so it holds no schemas")
        is_dump = path.removesuffix(".gz").endswith((".txt", ".log"))
        language = language_of(path) or (None if is_dump else guess_language(text))
        if language is None:
            return snapshots.of_dump(text, name, posixpath.join(folder, path))
        snapshot = snapshots.of_readings(
            [self._scanner.read(tree, path, text, language)], name, folder
        )
        # A lone file is the successor of the other side's, whatever each is called.
        return snapshot._replace(
            declarations=[
                d._replace(site=Site("", d.site.branch if d.site else ""))
                for d in snapshot.declarations
            ],
            unknowns=[unknown._replace(file="") for unknown in snapshot.unknowns],
        )

    def _folder(self, tree: Tree, listing: Listing, root: str, name: str, folder: str) -> Snapshot:
        from bccheck.inputs.selection import Selection

        selection = Selection([root], self._scanner.options.exclude)
        paths, skipped = selection.choose(filter(language_of, listing.files))
        submodules = sum(is_under(path, root) for path in listing.submodules)
        skipped += Counter({"git-ignored": listing.ignored, "submodule": submodules})
        return snapshots.of_readings(self._scanner.scan(tree, paths), name, folder, skipped)

    def _at_revision(self, spelling: str) -> Snapshot:
        from bccheck.trees.git import NoRepository, Repository
        from bccheck.trees.revision import RevisionTree

        revision, _, path = spelling.partition(":")
        try:
            repository = Repository()
        except NoRepository as error:
            raise BccheckError(f"{spelling}: no such file, and as REV:PATH: {error}") from None
        with repository:
            tree = RevisionTree(repository, repository.commit(revision))
            # As in git, a path is from the top of the repository unless it starts with `./`.
            is_relative = path.split("/")[0] in (".", "..")
            path = posixpath.normpath(repository.prefix * is_relative + path)
            if (data := tree.read(path)) is not None:
                return self._file(tree, path, data, spelling, "")
            root, listing = "" if path == "." else path, tree.listing()
            listing.refuse_submodule(root)
            if not any(is_under(file, root) for file in listing.files):
                raise BccheckError(f"{spelling}: `{revision}` has no file or folder `{path}`")
            return self._folder(tree, listing, root, spelling, "")

    def _installed(self) -> Snapshot:
        from bccheck.sources.live import ask_torch

        answer = ask_torch(self._live)
        lacks, upgraded = tuple(answer["lacks"]), tuple(answer["upgraded"])
        build = Build(answer["version"], lacks, frozenset(answer["core"]), upgraded)
        return snapshots.of_dump("\n".join(sorted(answer["schemas"])), LIVE, LIVE)._replace(
            build=build
        )


def _bundled(spelling: str) -> Snapshot:
    from bccheck.releases.store import bundled

    release = bundled().name(spelling)
    name = f"torch@{release}"
    declarations = one_a_line(bundled().schemas(release), name)
    return Snapshot(name, declarations, order=Order.LOST, is_bundled=True)
