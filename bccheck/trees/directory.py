"""The files of a directory on disk, less what git would ignore."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager

from bccheck.common.errors import BccheckError
from bccheck.common.files import CONFIG_NAME, path_inside, read_file
from bccheck.trees.git import UNTRACKED, Repository, folders_passed_over, run_git, split_records
from bccheck.trees.tree import DiskFiles, Listing, is_under, unreadable_folders

_MARKS_OF_A_PROJECT = (".git", "pyproject.toml", "setup.py")


def project_around(path: str) -> tuple[DirectoryTree, str]:
    """The project that a file or folder lies in, and its path there.

    An input's helpers may be anywhere in its project, so that is the tree to search for them.
    """
    folder, name = (path, "") if os.path.isdir(path) else os.path.split(path)
    folder = os.path.realpath(folder)
    top = _top_above(folder)
    root = os.path.relpath(os.path.join(folder, name), top).replace(os.sep, "/") if top else "."
    if top and root != ".":
        tree = DirectoryTree(top)
        if any(is_under(file, root) for file in tree.listing().files):  # Else git ignores it.
            return tree, root
    return DirectoryTree(folder, only_packages=bool(name)), name


def _top_above(folder: str) -> str | None:
    """The nearest folder that is marked as a project's top.

    Without one it is the nearest folder with a config, or else the outermost package.
    """
    configured = package = None
    is_in_package = True
    while not any(os.path.exists(os.path.join(folder, mark)) for mark in _MARKS_OF_A_PROJECT):
        is_in_package = is_in_package and _is_package(folder)
        package = folder if is_in_package else package
        if configured is None and os.path.isfile(os.path.join(folder, CONFIG_NAME)):
            configured = folder
        # What is installed is no part of the project that the environment happens to lie in.
        if os.path.dirname(folder) == folder or os.path.basename(folder) == "site-packages":
            return configured or package
        folder = os.path.dirname(folder)
    return folder


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


class DirectoryTree:
    """With `only_packages` it stands for a lone file's neighbours, which may be a home folder."""

    def __init__(self, top: str, *, only_packages: bool = False) -> None:
        self.top = os.path.realpath(top or ".")
        self._only_packages = only_packages
        self._files = DiskFiles(self.top)
        self._listing: Listing | None = None
        self._real_folders: dict[str, str] = {}
        self._left_out: dict[str, str] = {}
        """The files that a sparse checkout has only in git, each with the id of its object."""
        self._repository: Repository | None = None

    def read(self, path: str) -> bytes | None:
        data = self._files.read(path)
        if data is None and path in self._left_out:
            self._repository = self._repository or Repository(self.top, _plain_environment())
            return self._repository.blob(self._left_out[path], path)
        return data

    def content_id(self, path: str) -> str | None:
        return self._files.content_id(path) or self._left_out.get(path)

    def content_ids(self, paths: Iterable[str]) -> dict[str, str]:
        known = self._files.ids
        return {path: found for path in paths if (found := known.get(path))}

    def links(self) -> None:
        """A directory also has the files that git ignores, and those outside it."""

    def real_path(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        if folder not in self._real_folders:
            real = os.path.relpath(os.path.realpath(os.path.join(self.top, folder)), self.top)
            self._real_folders[folder] = "" if real == "." else f"{real.replace(os.sep, '/')}/"
        return self._real_folders[folder] + name

    def prefetch(self, paths: Collection[str]) -> None:
        """Does nothing, as the files are on disk."""

    def reopen(self) -> None:
        self._repository = None

    def listing(self) -> Listing:
        if self._listing is None:
            self._listing = self._walk() if self._only_packages else self._list()
        return self._listing

    def _list(self) -> Listing:
        env = _plain_environment()
        try:
            is_in_work_tree = run_git(["check-ignore", "-q", "."], self.top, env).returncode == 1
            listing = self._ask_git([], env) if is_in_work_tree else None
            if listing and listing.files:
                return listing
            with _empty_repository() as options:  # Git itself then reads the `.gitignore`.
                return _with_modules_kept(self._ask_git(options, env))
        except BccheckError:
            return self._walk()

    def _ask_git(self, options: list[str], env: dict[str, str]) -> Listing:
        passed_over: list[str] = []

        def ask(*arguments: str) -> list[str]:
            result = run_git([*options, *arguments], self.top, env)
            if result.returncode:
                raise BccheckError("git cannot list the directory")
            passed_over.extend(folders_passed_over(result))
            return split_records(result.stdout)

        files: list[str] = []
        submodules = []
        for path in dict.fromkeys(ask(*UNTRACKED, "--cached")):
            on_disk = os.path.join(self.top, path)
            if options and path.endswith("/"):  # A clone inside a plain directory.
                clone = DirectoryTree(on_disk).listing()
                files += (path + inner for inner in clone.files)
                passed_over += (path + inner for inner in clone.unreadable)
            elif not os.path.isdir(on_disk):
                files.append(path)
            elif not os.path.islink(on_disk):
                submodules.append(path)
        tracked = [] if options else ask("ls-files", "-z", "-t", "--stage")
        for record in tracked:
            summary, _, path = record.partition("\t")
            if summary.startswith("S 100"):  # A plain file with the bit `skip-worktree`.
                self._left_out[path] = summary.split()[2]
        unreadable = unreadable_folders(self.top, files, passed_over)
        ignored = ask(*UNTRACKED, "--ignored", "--directory")
        return Listing(sorted(files), submodules, ignored, unreadable)

    def _walk(self) -> Listing:
        paths: list[str] = []
        errors: list[OSError] = []
        for folder, subfolders, names in os.walk(self.top, onerror=errors.append):
            if self._only_packages:
                subfolders[:] = [each for each in subfolders if _is_package(f"{folder}/{each}")]
            paths += (os.path.relpath(os.path.join(folder, name), self.top) for name in names)
        files = sorted(path.replace(os.sep, "/") for path in paths)
        passed_over = (path_inside(error.filename, self.top) or "" for error in errors)
        return Listing(files, [], [], unreadable_folders(self.top, files, passed_over))


class FilteredTree(DirectoryTree):
    """Lists only the Python files whose bytes pass a test."""

    def __init__(self, top: str, is_wanted: Callable[[bytes], bool]) -> None:
        super().__init__(top)
        self._is_wanted = is_wanted

    def _list(self) -> Listing:
        python = (path for path in self._walk().files if path.endswith(".py"))
        return Listing([p for p in python if self._is_wanted(read_file(f"{self.top}/{p}"))], [])


def _plain_environment() -> dict[str, str]:
    """A hook's variables speak of its own repository, which another directory may not be in."""
    return {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}


@contextmanager
def _empty_repository() -> Iterator[list[str]]:
    """The options with which git takes the working directory for a repository with no files."""
    import tempfile

    with tempfile.TemporaryDirectory() as empty:
        for folder in ("objects", "refs"):
            os.mkdir(os.path.join(empty, folder))
        with open(os.path.join(empty, "HEAD"), "w", encoding="ascii") as head:
            head.write("ref: refs/heads/main\n")
        yield [f"--git-dir={empty}", "--work-tree=."]


def _with_modules_kept(listing: Listing) -> Listing:
    """Only a repository says which files were committed in spite of a pattern such as `*_hip*`.

    A module beside others most likely was, or else is imported all the same.
    """
    modules = [path for path in listing.ignored if path.endswith(".py")]
    # Git also lists a folder that is not ignored itself, but has only ignored files.
    folders = {folder for path in listing.ignored for folder in _folders_of(path.rstrip("/"))}
    others = [path for path in listing.ignored if not path.endswith(".py") and path not in folders]
    return listing._replace(files=sorted(listing.files + modules), ignored=others)


def _folders_of(path: str) -> list[str]:
    """`a/` and `a/b/` for `a/b/c`."""
    return [path[: end + 1] for end, mark in enumerate(path) if mark == "/"]
