"""Runs git's commands, and words their failures."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.common.files import too_large

UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")
_NO_GIT = "git is needed to read revisions, and it is not on the PATH"
_DEEPEN = (
    "this clone is shallow, so run `git fetch --unshallow`"
    " (in GitHub Actions set `fetch-depth: 0`, in GitLab `GIT_DEPTH: 0`)"
)


def run_git(
    arguments: Iterable[str], cwd: str, env: Mapping[str, str], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "--no-optional-locks", *arguments]
    env = {**env, "LC_ALL": "C"}  # Its warnings are read, so they must not be translated.
    try:
        return subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, env=env)
    except FileNotFoundError:
        raise BccheckError(_NO_GIT) from None


def split_records(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def folders_passed_over(result: subprocess.CompletedProcess[bytes]) -> list[str]:
    """`git ls-files` only warns of a folder that it cannot open."""
    return re.findall(r"could not open directory '(.*)/': ", os.fsdecode(result.stderr))


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(result.stderr.decode(errors="replace").replace("fatal: ", "").split())


def _environment() -> dict[str, str]:
    """The variables to run git with. A hook inherits some that would mislead our commands."""
    # `git --literal-pathspecs commit` and its like export a variable that changes every path.
    env = {name: value for name, value in os.environ.items() if not name.endswith("_PATHSPECS")}
    if "GIT_DIR" not in env or "GIT_WORK_TREE" in env:
        return env
    # With GIT_DIR alone, git takes the working directory for the top, which is wrong once a hook
    # has changed folder. If git finds the same repository by itself, it finds the right top too.
    plain = {name: value for name, value in env.items() if name != "GIT_DIR"}
    found = run_git(["rev-parse", "--absolute-git-dir", "--show-cdup"], ".", plain)
    if found.returncode:
        return env
    git_dir, _, to_top = os.fsdecode(found.stdout).partition("\n")
    named = os.path.join(to_top.strip(), env["GIT_DIR"])
    return plain if os.path.realpath(named) == os.path.realpath(git_dir) else env


class NoRepository(BccheckError):
    pass


class Repository:
    """The repository around the working directory. A hook's temporary index is respected."""

    def __init__(self, folder: str = ".", env: dict[str, str] | None = None) -> None:
        self._env = env or _environment()
        flags = ["--is-inside-work-tree", "--is-shallow-repository", "--show-prefix"]
        result = run_git(["rev-parse", *flags], folder, self._env)
        if result.returncode:
            raise NoRepository(_complaint(result))
        has_work_tree, is_shallow, rest = os.fsdecode(result.stdout).split("\n", 2)
        self.has_work_tree, self.is_shallow = has_work_tree == "true", is_shallow == "true"
        self.prefix = rest.removesuffix("\n")
        """The working directory, from the top."""
        self.top = os.path.abspath(os.path.join(folder, *[".."] * self.prefix.count("/")))
        self._objects: subprocess.Popen[bytes] | None = None

    def run(self, *arguments: str, tolerate: int | None = None) -> bytes:
        result = run_git(arguments, self.top, self._env)
        if result.returncode not in (0, tolerate):
            raise BccheckError(f"git {arguments[0]} failed: {_complaint(result)}")
        return result.stdout

    def untracked(self) -> tuple[list[str], list[str]]:
        """The untracked paths, and the folders that could not be searched for more."""
        result = run_git(UNTRACKED, self.top, self._env)
        if result.returncode:
            raise BccheckError(f"git ls-files failed: {_complaint(result)}")
        return split_records(result.stdout), folders_passed_over(result)

    def find(self, revision: str) -> str | None:
        """The commit's id, if this clone has it."""
        if revision.startswith("-") or "\0" in revision:
            return None
        arguments = ["rev-parse", "-q", "--verify", f"{revision}^{{commit}}"]
        result = run_git(arguments, self.top, self._env)
        return result.stdout.decode().strip() if result.returncode == 0 else None

    def find_branch(self, name: str) -> str | None:
        """The tip of a local or remote branch. Given the bare name, git would prefer a tag."""
        if name.startswith("HEAD"):
            return None
        return self.find(f"refs/heads/{name}") or self.find(f"refs/remotes/{name}")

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
            return _DEEPEN if self.is_shallow else "the history is not that long; see `git log`"
        is_id = len(name) == 40 and not name.strip("0123456789abcdef")
        refspec = name if is_id else f"{name}:refs/remotes/origin/{name}"
        fetch = "git fetch --unshallow" if self.is_shallow else "git fetch"
        remedy = f"if it is spelled right, run `{fetch} origin {shlex.quote(refspec)}`"
        if not is_id and not revision.startswith("origin/"):
            remedy += f", then use `origin/{name}`"
        if self.is_shallow:
            remedy += " (this clone is shallow; in GitHub Actions set `fetch-depth: 0`)"
        return remedy

    def common_ancestor(self, base: str, heads: list[str]) -> str:
        """The merge base of `base` and a merge of `heads`, or an empty string."""
        if base in heads:
            return base
        return self.run("merge-base", base, *heads, tolerate=1).decode().strip()

    def contains(self, revision: str, commit: str) -> bool:
        return self.common_ancestor(commit, [revision]) == commit

    def merge_base(self, base: str, heads: list[str], base_name: str) -> str:
        found = self.common_ancestor(base, heads)
        if not found:
            remedy = _DEEPEN if self.is_shallow else "compare them as `REV:PATH REV:PATH`"
            raise BccheckError(f"`{base_name}` and the head have no common ancestor; {remedy}")
        return found

    @cached_property
    def _promisor(self) -> str:
        """In a partial clone, the remote that has the files which were left out."""
        pattern = r"^(remote\..*\.promisor|extensions\.partialclone)$"
        for setting in split_records(self.run("config", "-z", "--get-regexp", pattern, tolerate=1)):
            key, _, value = setting.partition("\n")
            if key.startswith("extensions."):
                return value
            if value != "false":
                return key.removeprefix("remote.").removesuffix(".promisor")
        return ""

    def prefetch(self, commit: str, object_ids: Collection[str]) -> None:
        """Has a partial clone fetch these files of `commit` together, rather than one by one."""
        if not self._promisor or self._env.get("GIT_NO_LAZY_FETCH"):
            return
        listed = self.run("rev-list", "--objects", "--no-walk", "--missing=print", commit)
        missing = {
            line[1:] for line in listed.decode(errors="replace").split("\n") if line[:1] == "?"
        }
        if wanted := missing.intersection(object_ids):
            # This is the fetch that git itself runs for one object. If it fails, `blob` says so.
            fetch = ["-c", "fetch.negotiationAlgorithm=noop", "fetch", self._promisor, "--no-tags"]
            fetch += ["--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none"]
            run_git([*fetch, "--stdin"], self.top, self._env, "\n".join(wanted).encode())

    def blob(self, object_id: str, path: str) -> bytes:
        if self._objects is None:
            self._objects = subprocess.Popen(
                ["git", "cat-file", "--batch"],
                cwd=self.top,
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        request, answer = self._objects.stdin, self._objects.stdout
        assert request is not None and answer is not None
        request.write(f"{object_id}\n".encode())
        request.flush()
        header = answer.readline().split()
        if len(header) == 3 and int(header[2]) <= limits.INPUT_BYTES:
            return answer.read(int(header[2]) + 1)[:-1]
        self._close()
        if len(header) == 3:
            raise too_large(path, limits.INPUT_BYTES)
        if self._promisor:
            raise BccheckError(
                f"{path}: this partial clone lacks it, and git could not fetch it from"
                f" `{self._promisor}`; run again where that can be reached, or use a full clone"
            )
        raise BccheckError(
            f"{path}: this clone lacks its object {object_id}; run `git fetch --refetch`"
        )

    def forget_reader(self) -> None:
        """The next object is read through a process of this one's own."""
        self._objects = None

    def _close(self) -> None:
        if self._objects is not None:
            self._objects.kill()
            with contextlib.suppress(BrokenPipeError):
                self._objects.communicate()
            self._objects = None

    def __enter__(self) -> Repository:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
