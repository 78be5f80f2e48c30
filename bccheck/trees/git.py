"""Runs git's read-only commands, and words their failures."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Mapping

from bccheck import limits
from bccheck.errors import BccheckError
from bccheck.files import too_large

_NO_GIT = "git is needed to read revisions, and it is not on the PATH"


def run_git(
    arguments: Iterable[str], cwd: str, *, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "--no-optional-locks", *arguments]
    try:
        return subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, env=env)
    except FileNotFoundError:
        raise BccheckError(_NO_GIT) from None


def split_records(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(result.stderr.decode(errors="replace").replace("fatal: ", "").split())


class NoRepository(BccheckError):
    pass


class Repository:
    """The one around the working directory. git's own variables, such as the index's, hold."""

    def __init__(self) -> None:
        flags = ["--is-inside-work-tree", "--is-shallow-repository", "--show-prefix"]
        result = run_git(["rev-parse", *flags], ".")
        if result.returncode:
            raise NoRepository(_complaint(result))
        has_work_tree, is_shallow, rest = os.fsdecode(result.stdout).split("\n", 2)
        self.has_work_tree, self.is_shallow = has_work_tree == "true", is_shallow == "true"
        self.prefix = rest.removesuffix("\n")
        """The working directory, from the top."""
        self.top = os.path.abspath(os.path.join(".", *[".."] * self.prefix.count("/")))
        self._objects: subprocess.Popen[bytes] | None = None

    def run(self, *arguments: str, stdin: bytes = b"", tolerate: int | None = None) -> bytes:
        result = run_git(arguments, self.top, stdin=stdin)
        if result.returncode not in (0, tolerate):
            raise BccheckError(f"git {arguments[0]} failed: {_complaint(result)}")
        return result.stdout

    def find(self, revision: str) -> str | None:
        """The commit's id, if this clone has it."""
        if revision.startswith("-") or "\0" in revision:
            return None
        result = run_git(["rev-parse", "-q", "--verify", f"{revision}^{{commit}}"], self.top)
        return result.stdout.decode().strip() if result.returncode == 0 else None

    def commit(self, revision: str) -> str:
        found = self.find(revision)
        if found is None:
            raise BccheckError(f"unknown revision `{revision}`; {self._remedy(revision)}")
        return found

    def _remedy(self, revision: str) -> str:
        import shlex

        if ".." in revision:
            return "for a range, give its two ends as --base and --head"
        name = revision.removeprefix("origin/").lstrip("-")
        if self.find(f"origin/{name}"):
            return f"this clone has it as `origin/{name}`"
        if any(mark in name for mark in "~^"):
            return _deepen() if self.is_shallow else "the history is not that long; see `git log`"
        is_id = len(name) == 40 and not name.strip("0123456789abcdef")
        refspec = name if is_id else f"{name}:refs/remotes/origin/{name}"
        fetch = f"git fetch {'--unshallow ' * self.is_shallow}origin {shlex.quote(refspec)}"
        then = "" if is_id or revision.startswith("origin/") else f", then use `origin/{name}`"
        shallow = " (this clone is shallow; in GitHub Actions set `fetch-depth: 0`)"
        return f"if it is spelled right, run `{fetch}`{then}{shallow * self.is_shallow}"

    def common_ancestor(self, base: str, heads: list[str]) -> str:
        """That of `base` and a merge of `heads`, or nothing."""
        if base in heads:
            return base
        return self.run("merge-base", base, *heads, tolerate=1).decode().strip()

    def contains(self, revision: str, commit: str) -> bool:
        return self.common_ancestor(commit, [revision]) == commit

    def merge_base(self, base: str, heads: list[str], base_name: str) -> str:
        found = self.common_ancestor(base, heads)
        if not found:
            remedy = _deepen() if self.is_shallow else "compare them as `REV:PATH REV:PATH`"
            raise BccheckError(f"`{base_name}` and the head have no common ancestor; {remedy}")
        return found

    def blob(self, object_id: str, path: str) -> bytes:
        if self._objects is None:
            pipe = subprocess.PIPE
            self._objects = subprocess.Popen(
                ["git", "cat-file", "--batch"],
                cwd=self.top,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
            )
        request, answer = self._objects.stdin, self._objects.stdout
        assert request is not None and answer is not None
        request.write(f"{object_id}\n".encode())
        request.flush()
        header = answer.readline().split()
        if len(header) != 3:
            raise BccheckError(
                f"{path}: this clone lacks its object {object_id}; run `git fetch --refetch`"
            )
        if int(header[2]) > limits.INPUT_BYTES:
            raise too_large(path, limits.INPUT_BYTES)
        return answer.read(int(header[2]) + 1)[:-1]

    def __enter__(self) -> Repository:
        return self

    def __exit__(self, *_: object) -> None:
        if self._objects is not None:
            self._objects.kill()
            self._objects.communicate()


def _deepen() -> str:
    return (
        "this clone is shallow, so run `git fetch --unshallow`"
        " (in GitHub Actions set `fetch-depth: 0`, in GitLab `GIT_DEPTH: 0`)"
    )
