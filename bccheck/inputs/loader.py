"""Loads an input from its spelling: a path, `-`, `REV:PATH` or `torch@...`."""

from __future__ import annotations

import io
import os
import posixpath
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from bccheck.common.errors import BccheckError
from bccheck.common.files import find_upward, not_found, opened, read_file, read_stream
from bccheck.inputs import snapshots
from bccheck.model.facts import one_a_line
from bccheck.model.snapshot import Build, Order, Snapshot
from bccheck.readers.languages import Language, guess_language, language_of
from bccheck.readers.options import LiveOptions, SourceOptions
from bccheck.readers.text import decode

if TYPE_CHECKING:
    from bccheck.index.run import Index
    from bccheck.inputs.packages import Package
    from bccheck.inputs.source_input import SourceInput
    from bccheck.trees.archive import ArchiveTree
    from bccheck.trees.revision import GitTree
    from bccheck.trees.tree import Tree

LIVE = "torch@live"
STANDARD_INPUT = "<stdin>"
ARCHIVE_SUFFIXES = (
    ".whl",
    ".zip",
    ".tar",
    ".tar.gz",
    ".tgz",
    ".tar.bz2",
    ".tbz2",
    ".tar.xz",
    ".txz",
)


def is_stream(spelling: str) -> bool:
    """Whether it can be read only once."""
    if spelling == "-" or spelling.startswith("/dev/"):
        return True
    return os.path.exists(spelling) and not (os.path.isfile(spelling) or os.path.isdir(spelling))


def _is_revision(spelling: str) -> bool:
    return (
        ":" in spelling[1:] and not os.path.splitdrive(spelling)[0] and not os.path.exists(spelling)
    )


def revision_of(spelling: str) -> str:
    """The first part of `REV:PATH`, and an empty string for any other input."""
    return spelling.partition(":")[0] if _is_revision(spelling) else ""


def is_archive(spelling: str) -> bool:
    if not spelling.lower().endswith(ARCHIVE_SUFFIXES):
        return False
    return os.path.isfile(spelling) or _is_revision(spelling)


@contextmanager
def archive_at(spelling: str, will_read: Callable[[str], object]) -> Iterator[ArchiveTree]:
    """The archive that a path or `REV:PATH` names."""
    from bccheck.trees.archive import open_archive

    if not _is_revision(spelling):
        with opened(spelling) as file, open_archive(file, spelling, will_read) as archive:
            yield archive
        return
    with _revision(spelling) as (tree, path):
        data = tree.read(path)
    if data is None:
        raise BccheckError(f"{spelling}: that revision has no such file")
    with open_archive(io.BytesIO(data), spelling, will_read) as archive:
        yield archive


def nearest_file(name: str, spelling: str) -> tuple[str, bytes] | None:
    """The file called `name` in or above an input of source, with a path to show for it."""
    if is_stream(spelling):
        return None
    if is_archive(spelling):
        with archive_at(spelling, lambda path: path.endswith(name)) as archive:
            data = archive.read(name)
        return None if data is None else (f"{spelling}/{name}", data)
    if os.path.isdir(spelling) or (os.path.isfile(spelling) and language_of(spelling)):
        found = find_upward(
            name, spelling if os.path.isdir(spelling) else os.path.dirname(spelling)
        )
        return (found, read_file(found)) if found else None
    if not _is_revision(spelling):
        return None
    with _revision(spelling) as (tree, path):
        while (data := tree.read(posixpath.join(path, name))) is None and path:
            path = posixpath.dirname(path)
    shown = f"{spelling.partition(':')[0]}:{posixpath.join(path, name)}"
    return None if data is None else (shown, data)


class Loader:
    def __init__(
        self,
        index: Callable[[], Index],
        resources: ExitStack,
        live: LiveOptions | None = None,
        buffers: Mapping[str, bytes] = {},
    ) -> None:
        """`index` is asked only for source, since a run on dumps need not import it.

        The archives and revisions that are loaded stay open until `resources` is closed.
        """
        self._index = index
        self._resources = resources
        self._live = live or LiveOptions()
        self._buffers = buffers
        self.projects: dict[str, tuple[Tree, str]] = {}
        """Each folder that was loaded, as its project's tree and its path there."""
        self._has_read_stdin = False

    def load(self, spelling: str, options: SourceOptions, *, with_uses: bool = False) -> Snapshot:
        def source() -> SourceInput:
            from bccheck.inputs.source_input import SourceInput

            return SourceInput(self._index(), options, spelling, with_uses, self._buffers)

        if os.path.isdir(spelling):
            return source().directory(self.projects)
        if is_archive(spelling):
            return source().archive(
                self._resources.enter_context(archive_at(spelling, language_of))
            )
        if spelling == "-" or os.path.exists(spelling):
            name = STANDARD_INPUT if spelling == "-" else spelling
            saved = self._standard_input() if spelling == "-" else read_file(spelling)
            text = decode(self._buffers.get(os.path.realpath(name), saved), name)
            if language := _language_of_file(text, name, name):
                return source().file_on_disk(name, text, language, is_stream(spelling))
            return snapshots.of_dump(text, name, name.replace(os.sep, "/"))
        if spelling == LIVE:
            return self._installed()
        if spelling.startswith("torch@"):
            return _bundled(spelling.removeprefix("torch@"))
        if not _is_revision(spelling):
            raise _no_such_input(spelling)
        tree, path = self._resources.enter_context(_revision(spelling))
        if (data := tree.read(path)) is None:
            return source().folder_at_revision(tree, path)
        text = decode(data, spelling)
        if language := _language_of_file(text, path, spelling):
            return source().file_at_revision(tree, path, text, language)
        return snapshots.of_dump(text, spelling, path)

    def packages(self, spelling: str) -> list[Package]:
        """The built packages that an input holds."""
        from bccheck.inputs import packages

        if not is_archive(spelling):
            return packages.packages_at(spelling) if os.path.exists(spelling) else []
        archive = archive_at(spelling, lambda path: path.endswith("PKG-INFO"))
        return [packages.package_in_archive(self._resources.enter_context(archive), spelling)]

    def _standard_input(self) -> bytes:
        if self._has_read_stdin or sys.stdin is None:
            raise BccheckError("standard input (`-`) is closed, or stands for more than one input")
        self._has_read_stdin = True
        return read_stream(sys.stdin.buffer, STANDARD_INPUT)

    def _installed(self) -> Snapshot:
        from bccheck.readers.live import ask_torch

        answer = ask_torch(self._live)
        lacks, upgraded = tuple(answer["lacks"]), tuple(answer["upgraded"])
        build = Build(
            answer["version"], lacks, frozenset(answer["core"]), upgraded, answer["folder"]
        )
        dump = snapshots.of_dump("\n".join(sorted(answer["schemas"])), LIVE, LIVE)
        return dump._replace(build=build, torch_version=build.version)


def _language_of_file(text: str, path: str, name: str) -> Language | None:
    """The language of a file of source, or None for a dump."""
    if not text.strip():
        raise BccheckError(f"{name}: is empty, so it holds no schemas")
    if path.removesuffix(".gz").endswith((".txt", ".log")):
        return None
    return language_of(path) or guess_language(text)


@contextmanager
def _revision(spelling: str) -> Iterator[tuple[GitTree, str]]:
    """The tree and the path that `REV:PATH` names."""
    from bccheck.trees.git import NoRepository, Repository
    from bccheck.trees.revision import GitTree

    revision, _, path = spelling.partition(":")
    try:
        repository = Repository()
    except NoRepository as error:
        raise BccheckError(f"{spelling}: no such file, and as REV:PATH: {error}") from None
    # As in git, a path is from the top of the repository unless it starts with `./`.
    if path.split("/")[0] in (".", ".."):
        path = repository.prefix + path
    path = posixpath.normpath(path)
    with repository:
        yield GitTree(repository, repository.commit(revision)), "" if path == "." else path


def _no_such_input(spelling: str) -> BccheckError:
    from bccheck.trees.git import Repository

    try:
        is_revision = Repository().find(spelling)
    except BccheckError:
        is_revision = None
    if not is_revision:
        return not_found(spelling)
    return BccheckError(
        f"{spelling}: no such file or directory; for the revision, write `{spelling}:PATH`,"
        " or use --base and --head"
    )


def _bundled(spelling: str) -> Snapshot:
    from bccheck.releases.store import bundled

    release = bundled().name(spelling)
    name = f"torch@{release}"
    declarations = one_a_line(bundled().schemas(release), name)
    return Snapshot(name, declarations, order=Order.LOST, release=release, torch_version=release)
