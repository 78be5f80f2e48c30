"""Applies `.gitignore` files outside a repository, by asking git itself."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from bccheck.errors import BccheckError
from bccheck.trees.tree import Listing

IGNORE_FILE = ".gitignore"


def plain_environment() -> dict[str, str]:
    """A hook's variables speak of its own repository, which another directory may not be in."""
    return {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}


@contextmanager
def empty_repository() -> Iterator[list[str]]:
    """The options with which git takes the working directory for a repository with no files."""
    import tempfile

    with tempfile.TemporaryDirectory() as empty:
        for folder in ("objects", "refs"):
            os.mkdir(os.path.join(empty, folder))
        with open(os.path.join(empty, "HEAD"), "w", encoding="ascii") as head:
            head.write("ref: refs/heads/main\n")
        yield [f"--git-dir={empty}", "--work-tree=."]


def with_modules_kept(listing: Listing) -> Listing:
    """Only a repository says which files were committed in spite of a pattern such as `*_hip*`.

    A module beside others most likely was, or else is imported all the same.
    """
    modules = [path for path in listing.ignored if path.endswith(".py")]
    # Git also lists a folder that is not ignored itself, but has only ignored files.
    folders = {folder for path in listing.ignored for folder in _folders_of(path.rstrip("/"))}
    others = [path for path in listing.ignored if not path.endswith(".py") and path not in folders]
    return listing._replace(files=sorted(listing.files + modules), ignored=others)


def less_ignored(paths: Sequence[str], ignore_files: Mapping[str, bytes]) -> Listing:
    """What a directory with these paths and these `.gitignore` files would list."""

    import tempfile

    from bccheck.trees.git import run_git, split_records

    folders = {folder for path in paths for folder in _folders_of(path)}
    asked = b"".join(os.fsencode(f"./{path}\0") for path in (*folders, *paths))
    try:
        with tempfile.TemporaryDirectory() as top, empty_repository() as options:
            for path, data in ignore_files.items():
                os.makedirs(os.path.join(top, posixpath.dirname(path)), exist_ok=True)
                with open(os.path.join(top, path), "wb") as file:
                    file.write(data)
            command = [*options, "check-ignore", "--no-index", "--stdin", "-z"]
            answer = run_git(command, top, plain_environment(), asked)
    except (BccheckError, OSError):  # As for a directory, nothing is ignored without git.
        return Listing(sorted(paths), [])
    ignored = {path.removeprefix("./") for path in split_records(answer.stdout)}
    outermost = [
        path for path in ignored if f"{posixpath.dirname(path.rstrip('/'))}/" not in ignored
    ]
    return with_modules_kept(
        Listing([path for path in paths if path not in ignored], [], outermost)
    )


def _folders_of(path: str) -> list[str]:
    """`a/` and `a/b/` for `a/b/c`."""
    return [path[: end + 1] for end, mark in enumerate(path) if mark == "/"]
