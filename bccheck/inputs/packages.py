"""Built packages: what their metadata requires, and where their compiled libraries are."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from email.parser import BytesHeaderParser
from functools import partial
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from bccheck.common.files import read_file
from bccheck.readers.languages import COMPILED

if TYPE_CHECKING:
    from bccheck.trees.archive import ArchiveTree

_METADATA = re.compile(r"[^/]+\.dist-info/METADATA|PKG-INFO")
_NOT_SHIPPED = re.compile(r"\..*|build|cmake-.*|bazel-.*|node_modules|site-packages|venv")


class Library(NamedTuple):
    path: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


class Package(NamedTuple):
    name: str
    path: str
    """That of its metadata, if it has any."""
    libraries: Sequence[Library]
    version: str = ""
    requires: Sequence[str] = ()
    folders: Sequence[str] = ()
    """If it is installed, its top-level Python packages."""
    lacks_files: bool = False
    """Whether it is installed in a way that does not tell where its files are."""

    @property
    def is_torch(self) -> bool:
        return self.name == "torch"


def package_in_archive(archive: ArchiveTree, spelling: str) -> Package:
    @contextmanager
    def copied(path: str) -> Iterator[IO[bytes]]:
        """Its tables lie far apart, and each step back in an archive would inflate it anew."""
        with tempfile.TemporaryFile() as copy:
            with archive.open(path) as member:
                shutil.copyfileobj(member, copy, 2**20)
            copy.seek(0)
            yield copy

    compiled = filter(COMPILED.search, archive.paths)
    libraries = [Library(f"{spelling}/{path}", partial(copied, path)) for path in compiled]
    path = next(filter(_METADATA.fullmatch, archive.paths), "")
    if not path:
        return Package(os.path.basename(spelling), spelling, libraries)
    fields = BytesHeaderParser().parsebytes(archive.read(path) or b"")
    name, version = canonicalize_name(str(fields["Name"])), str(fields["Version"] or "")
    requires = list(map(str, fields.get_all("Requires-Dist", [])))
    if name == "torch":
        version = _version_in(archive.read("torch/version.py") or b"") or version
    return Package(name, f"{spelling}/{path}", libraries, version, requires)


def packages_at(path: str) -> list[Package]:
    """For a package's folder, a folder of installed packages, a project, or one library."""
    path = os.path.normpath(path)
    name = os.path.basename(os.path.abspath(path))
    if not os.path.isdir(path):
        return [Package(name, path, _libraries([path]))] if COMPILED.search(path) else []
    if torch := torch_at(path):
        return [torch]
    if glob.glob(os.path.join(glob.escape(path), "*.dist-info")):
        return installed_in([path])
    owners = (
        package
        for package in installed_in([site_of(path)])
        if os.path.realpath(path) in map(os.path.realpath, package.folders)
    )
    return list(owners) or [Package(name, path, _libraries(_files_under([path])))]


def site_of(folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.pardir))


def torch_at(folder: str) -> Package | None:
    """Its libraries are listed from the disk, since conda and Debian only link them there."""
    path = os.path.join(folder, "version.py")
    if os.path.basename(os.path.abspath(folder)) != "torch" or not os.path.isfile(path):
        return None
    files = glob.glob(os.path.join(glob.escape(folder), "lib", "*"))
    version = _version_in(read_file(path))
    return Package("torch", path, _libraries(files), version, folders=[folder]) if version else None


def _version_in(source: bytes) -> str:
    """Unlike the metadata, `version.py` names the build, as in `2.6.0+cu124`."""
    match = re.search(rb"""(?m)^__version__\b[^=\n]*= *['"]([!-~]+?)['"]""", source)
    return match[1].decode() if match else ""


def installed_in(sites: Iterable[str]) -> list[Package]:
    """Of two that have one name, Python imports the first."""
    found: dict[str, Package] = {}
    for site in sites:
        patterns = (os.path.join(glob.escape(site), each) for each in ("*.*-info", "EGG-INFO"))
        for path in sorted(path for pattern in patterns for path in glob.glob(pattern)):
            package = _installed(os.path.normpath(path), site)
            found.setdefault(package.name, package)
        if torch := torch_at(os.path.join(site, "torch")):
            found.setdefault("torch", torch)
    return list(found.values())


class _Installed(PathDistribution):
    def __init__(self, path: str) -> None:
        super().__init__(Path(path))
        self._folder = Path(path)

    def read_text(self, filename: str | os.PathLike[str]) -> str:
        """A stray byte in one package must not end the look at all the others."""
        path = self._folder / filename
        return read_file(str(path)).decode(errors="replace") if path.is_file() else ""


def _installed(path: str, site: str) -> Package:
    distribution = _Installed(path)
    named = site if path.endswith("EGG-INFO") else path
    name, _, version = os.path.splitext(os.path.basename(named))[0].partition("-")
    record = distribution.read_text("RECORD").splitlines()
    tops = (distribution.read_text("top_level.txt") or name).split()
    project, requires = _edited_in_place(distribution), distribution.requires or ()
    if record and not project:
        listed = [line.rsplit(",", 2)[0].strip('"') for line in record]
        files = [os.path.join(site, each) for each in listed if COMPILED.search(each)]
        tops = sorted({each.partition("/")[0] for each in listed if each.endswith(".py")})
        folders = [os.path.join(site, top) for top in tops if top.isidentifier()]
    else:
        homes = [os.path.join(project, e) for e in ("", "src", "python")] if project else [site]
        folders = list(filter(os.path.isdir, (os.path.join(h, t) for h in homes for t in tops)))
        files = list(_files_under(folders))
    folders = list(map(os.path.normpath, folders))
    torch = next(filter(None, map(torch_at, folders)), None) if name == "torch" else None
    name, version = (
        canonicalize_name(name),
        version.partition("-")[0] or distribution.metadata["Version"] or "",
    )
    lacks_files = not folders and (bool(project) or not record)
    return torch or Package(name, path, _libraries(files), version, requires, folders, lacks_files)


def _edited_in_place(distribution: _Installed) -> str:
    """The project's folder, if it was installed with `pip install -e`."""
    with suppress(ValueError):
        match json.loads(distribution.read_text("direct_url.json")):
            case {"dir_info": {"editable": True}, "url": str(url)}:
                return unquote(urlsplit(url).path)
    return ""


def _files_under(folders: Iterable[str]) -> Iterator[str]:
    for top in folders:
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [each for each in subfolders if not _NOT_SHIPPED.fullmatch(each)]
            yield from (os.path.join(folder, name) for name in names)


def _libraries(files: Iterable[str]) -> list[Library]:
    paths = sorted(map(os.path.normpath, filter(COMPILED.search, files)))
    return [Library(path, partial(_opened, path)) for path in paths]


def _opened(path: str) -> IO[bytes]:
    return open(path, "rb")
