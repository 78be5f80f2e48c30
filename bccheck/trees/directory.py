"""The files of a directory on disk, less what git would ignore."""

from __future__ import annotations

import os

from bccheck.errors import BccheckError
from bccheck.files import read_file
from bccheck.trees.tree import Listing

_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


class DirectoryTree:
    def __init__(self, top: str) -> None:
        self.top = top or "."

    def read(self, path: str) -> bytes | None:
        on_disk = os.path.join(self.top, path)
        return read_file(on_disk) if os.path.isfile(on_disk) else None

    def listing(self) -> Listing:
        from bccheck.trees.git import run_git

        # A hook's variables speak of its own repository, which this directory may not be in.
        env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        try:
            is_ignored = run_git(["check-ignore", "-q", "."], self.top, env).returncode
            listing = self._ask_git([], env) if is_ignored == 1 else None
            return listing if listing and listing.files else self._outside_repository(env)
        except BccheckError:
            return self._walk()

    def _outside_repository(self, env: dict[str, str]) -> Listing:
        """Lends the directory an empty repository, so that git itself reads its .gitignore."""
        import tempfile

        with tempfile.TemporaryDirectory() as empty:
            for folder in ("objects", "refs"):
                os.mkdir(os.path.join(empty, folder))
            with open(os.path.join(empty, "HEAD"), "w", encoding="ascii") as head:
                head.write("ref: refs/heads/main\n")
            return self._ask_git([f"--git-dir={empty}", "--work-tree=."], env)

    def _ask_git(self, options: list[str], env: dict[str, str]) -> Listing:
        from bccheck.trees.git import run_git, split_records

        def ask(*flags: str) -> list[str]:
            result = run_git([*options, *_UNTRACKED, *flags], self.top, env)
            if result.returncode:
                raise BccheckError("git cannot list the directory")
            return split_records(result.stdout)

        files: list[str] = []
        submodules = []
        for path in dict.fromkeys(ask("--cached")):
            on_disk = os.path.join(self.top, path)
            if options and path.endswith("/"):  # A clone inside a plain directory.
                files += (path + inner for inner in DirectoryTree(on_disk).listing().files)
            elif not os.path.isdir(on_disk):
                files.append(path)
            elif not os.path.islink(on_disk):
                submodules.append(path)
        return Listing(sorted(files), submodules, len(ask("--ignored", "--directory")))

    def _walk(self) -> Listing:
        paths = (
            os.path.join(folder, name) for folder, _, names in os.walk(self.top) for name in names
        )
        return Listing(sorted(os.path.relpath(p, self.top).replace(os.sep, "/") for p in paths), [])
