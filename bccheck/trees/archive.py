"""The files of a wheel, zip or tar archive, less its single top folder. Nothing is unpacked."""

from __future__ import annotations

import io
import lzma
import os
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, NamedTuple

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.common.files import read_stream, too_large
from bccheck.trees.tree import Links, Listing, blob_id

# zipfile raises the last two for a member that is encrypted, or compressed in an unknown way.
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, ValueError, OverflowError, RuntimeError, NotImplementedError),
)
_LONGEST_LINK = 4096
_BLOCK = 2**20


class _Member(NamedTuple):
    open: Callable[[], IO[bytes]]
    link: str = ""
    """What it points at, if it is a link."""
    data: bytes | None = None
    """Its content, if that was kept when the archive was listed."""


@contextmanager
def open_archive(
    file: IO[bytes], name: str, will_read: Callable[[str], object]
) -> Iterator[ArchiveTree]:
    """A tar archive is slow to go back in, so the members that `will_read` names are kept."""
    with ExitStack() as stack:
        budget = _Budget(name)
        with _damage_reported(name):
            if name.lower().endswith((".whl", ".zip")):
                members = _zip_members(stack.enter_context(zipfile.ZipFile(file)))
            else:
                archive = stack.enter_context(tarfile.open(fileobj=file, tarinfo=_StrictHeader))
                members = _tar_members(archive, will_read, budget)
            by_path = _by_path(members, name)
        yield ArchiveTree(name, by_path, budget, file)


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].removesuffix(":")
        raise BccheckError(f"{name}: is not a readable archive: {cause}") from None


class _Budget:
    """The limits are on what is read, so that an archive may hold libraries of any size."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._sizes: dict[str, int] = {}
        self._total = 0

    def read(self, member: _Member, path: str) -> bytes:
        with member.open() as stream:
            data = read_stream(stream, f"{self._name}/{path}")
        self._total += len(data) - self._sizes.get(path, 0)
        self._sizes[path] = len(data)
        if self._total > limits.ARCHIVE_BYTES:
            raise too_large(f"{self._name}: its source files together", limits.ARCHIVE_BYTES)
        return data


def _zip_members(archive: zipfile.ZipFile) -> Iterator[tuple[str, _Member]]:
    for info in archive.infolist():
        member = _Member(partial(archive.open, info))
        if stat.S_ISLNK(info.external_attr >> 16):
            with member.open() as stream:
                member = member._replace(link=os.fsdecode(stream.read(_LONGEST_LINK)))
        if not info.filename.endswith(("/", "\\")):
            yield info.filename.replace("\\", "/"), member


class _StrictHeader(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> _StrictHeader:
        """tarfile takes a damaged or missing header for the end, which would hide later files."""
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError("it is damaged or cut off") from None


def _tar_members(
    archive: tarfile.TarFile, will_read: Callable[[str], object], budget: _Budget
) -> Iterator[tuple[str, _Member]]:
    def open_member(info: tarfile.TarInfo) -> IO[bytes]:
        stream = archive.extractfile(info)
        assert stream is not None
        return stream

    for info in archive:
        member = _Member(partial(open_member, info))
        if info.issym():
            yield info.name, member._replace(link=info.linkname or ".")
        elif info.islnk():  # A hard link names its target from the top.
            folder = posixpath.dirname(f"/{info.name}")
            yield info.name, member._replace(link=posixpath.relpath(f"/{info.linkname}", folder))
        elif info.isfile():
            if will_read(info.name):
                member = member._replace(data=budget.read(member, info.name))
            yield info.name, member
    # The checksum of the compressed data stands at its very end, past the last member.
    assert archive.fileobj is not None
    for _ in range(limits.ARCHIVE_BYTES // _BLOCK + 1):
        padding = archive.fileobj.read(_BLOCK)
        if not padding:
            return
        if padding.strip(b"\0"):  # A header that was wiped looks like the end.
            raise tarfile.ReadError("it is damaged: data follows the mark of its end")
    raise tarfile.ReadError("too much data follows its last file")


def _by_path(members: Iterator[tuple[str, _Member]], name: str) -> dict[str, _Member]:
    by_path = {}
    for count, (written, member) in enumerate(members):
        if count >= limits.ARCHIVE_MEMBERS:
            raise BccheckError(f"{name}: has more than {limits.ARCHIVE_MEMBERS:,} files")
        path = posixpath.normpath(written.lstrip("/"))
        if path.split("/")[0] == ".." or os.path.splitdrive(path)[0]:
            raise BccheckError(f"{name}: its member `{written}` lies outside it")
        # macOS packs each file's attributes as a file of its own.
        if not path.startswith("__MACOSX/") and not posixpath.basename(path).startswith("._"):
            by_path[path] = member
    tops = {path.partition("/")[:2] for path in by_path}
    if len(tops) == 1 and tops.pop()[1]:
        return {path.partition("/")[2]: member for path, member in by_path.items()}
    return by_path


class ArchiveTree:
    def __init__(
        self, name: str, members: dict[str, _Member], budget: _Budget, file: IO[bytes]
    ) -> None:
        self._file = file
        # The archives of one folder are mostly versions of one project, so they share a cache.
        self.top = os.path.realpath(os.path.dirname(name))
        self.paths = sorted(members)
        self._name = name
        self._members = members
        self._budget = budget
        links = {path for path, member in members.items() if member.link}
        self._links = Links(members, links, lambda path: members[path].link)
        self._ids: dict[str, str | None] = {}

    def listing(self) -> Listing:
        """What was packed was meant to be, so a `.gitignore` in an archive means nothing."""
        return Listing(self.paths, [])

    def read(self, path: str) -> bytes | None:
        target = self._links.target_of(path)
        member = self._members.get(target)
        if member is None or member.data is not None:
            return member and member.data
        with _damage_reported(f"{self._name}/{path}"):
            return self._budget.read(member, target)

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        """For a file of which only parts are read, so that it may be of any size."""
        member = self._members.get(self._links.target_of(path))
        if member is None:
            raise BccheckError(f"{self._name}/{path}: is a link to nothing in the archive")
        with _damage_reported(f"{self._name}/{path}"), member.open() as stream:
            yield stream

    def content_id(self, path: str) -> str | None:
        if path not in self._ids:
            data = self.read(path)
            self._ids[path] = None if data is None else blob_id(data)
        return self._ids[path]

    def content_ids(self, paths: Iterable[str]) -> dict[str, str]:
        return {}

    def links(self) -> dict[str, str]:
        return self._links.targets()

    def real_path(self, path: str) -> str:
        return self._links.real_path(path)

    def prefetch(self, paths: Collection[str]) -> None:
        """Does nothing, as the archive is at hand."""

    def reopen(self) -> None:
        if not isinstance(self._file, io.BytesIO):
            os.dup2(os.open(self._name, os.O_RDONLY), self._file.fileno())
            self._file.seek(0, os.SEEK_END)  # This drops what was read ahead at the shared place.
