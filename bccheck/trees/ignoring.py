"""Applies `.gitignore` files outside a repository, by asking git itself."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from bccheck.trees.tree import Listing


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


def _folders_of(path: str) -> list[str]:
    """`a/` and `a/b/` for `a/b/c`."""
    return [path[: end + 1] for end, mark in enumerate(path) if mark == "/"]
