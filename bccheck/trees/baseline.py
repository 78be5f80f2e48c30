"""Chooses the two sides of a check in git, from the options or else from the environment."""

import os
from os import environ
from typing import Any, NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.trees.changes import Uncommitted
from bccheck.trees.git import Repository
from bccheck.trees.tags import release_between

_DEFAULT_BRANCHES = (
    *(
        f"{remote}/{name}"
        for remote in ("upstream", "origin")
        for name in ("HEAD", "main", "master")
    ),
    *("main", "master", "trunk", "develop"),
)


class Found(NamedTuple):
    """A revision to compare against, and where its name came from."""

    revision: str
    source: str
    is_fleeting: bool = False
    """Whether `revision` would name another commit in the author's clone."""
    is_of_a_hook: bool = False
    """Whether it is only the commit before, and not the one that the branch will be merged into."""


class Baseline(NamedTuple):
    commit: str | None
    """None before a first commit."""
    head: str | Uncommitted
    spelling: tuple[str, ...]
    """The options that name the same two sides later, outside the hook or CI."""
    description: str
    is_of_a_hook: bool = False


def choose_baseline(
    repository: Repository, base_name: str | None, head_name: str | None, staged: bool
) -> Baseline:
    if head_name and staged:
        raise BccheckError("--head and --staged both name the new side; give one")
    found = Found(base_name, "--base") if base_name else None
    if not found and environ.get("PRE_COMMIT_FROM_REF") and environ.get("PRE_COMMIT_TO_REF"):
        found = _from_range(repository)
        head_name = head_name or environ["PRE_COMMIT_TO_REF"]
    head_name = head_name or _pull_request_head(repository)
    if not head_name and not repository.has_work_tree:
        head_name = "HEAD"

    head: str | Uncommitted
    tip: str | None
    side: tuple[str, ...] = ()
    if head_name:
        head = tip = _commit(repository, head_name)
        side = ("--head", head_name)
    else:
        tip = repository.find("HEAD")
        head = Uncommitted.INDEX if staged else Uncommitted.WORK_TREE
        # `commit -a` stages into an index of its own, which is gone once the hook has refused it.
        if staged and not environ.get("GIT_INDEX_FILE", "").endswith(".lock"):
            side = ("--staged",)
    if tip is None and (not found or found.revision == "HEAD"):
        return Baseline(None, head, ("--base", "HEAD", *side), "nothing, as there is no commit yet")

    found = found or _from_environment(repository, staged)
    is_tip = found.revision == "HEAD" and not head_name  # Then git need not be asked again.
    base = tip if is_tip and tip else _commit(repository, found.revision)
    merging = None if head_name or base == tip else repository.find("MERGE_HEAD")
    parents = [parent for parent in (tip, merging) if parent]
    commit = repository.merge_base(base, parents, found.revision) if parents else base
    what = found.revision if commit == base else f"the merge base with {found.revision}"
    spelling = ("--base", base if found.is_fleeting else found.revision, *side)
    return Baseline(
        commit, head, spelling, f"{what} ({commit[:10]}), from {found.source}", found.is_of_a_hook
    )


def fork_of_branch(repository: Repository, commit: str) -> str | None:
    """Where the branch left the default one, or None if it has no commits of its own."""
    trunk = _default_branch(repository)
    if trunk is None or (tip := repository.find_branch(trunk)) is None:
        return None

    def target_of(name: str) -> str:
        return os.fsdecode(repository.run("symbolic-ref", "-q", name, tolerate=1)).strip()

    if trunk.endswith("/HEAD"):
        trunk = target_of(f"refs/remotes/{trunk}").removeprefix("refs/remotes/")
    branch = environ.get("PRE_COMMIT_REMOTE_BRANCH") or target_of("HEAD")
    if branch.removeprefix("refs/heads/") in (trunk, trunk.partition("/")[2]):
        return None
    fork = repository.common_ancestor(tip, [commit])
    if fork in ("", commit):
        return None
    # What a maintenance branch has released is no longer its own to change.
    released = release_between(repository, fork, commit)
    return repository.commit(f"tags/{released}") if released else fork


def _commit(repository: Repository, revision: str) -> str:
    """A tag that has a branch's name must not stand in for the branch."""
    return repository.find_branch(revision) or repository.commit(revision)


def _pull_request_head(repository: Repository) -> str | None:
    """Under `pull_request_target` the base is checked out, and would be compared with itself."""
    if environ.get("GITHUB_EVENT_NAME") != "pull_request_target":
        return None
    head = _field(_event(), "pull_request", "head", "sha")
    if not head:
        raise BccheckError("the event names no head of the pull request; name it with --head")
    if not repository.find(head):
        raise BccheckError(
            "`pull_request_target` checks out the base, and this clone lacks the pull request;"
            f" run `git fetch origin {head}` first"
        )
    return None if repository.contains("HEAD", head) else head


def _from_range(repository: Repository) -> Found:
    start, end = environ["PRE_COMMIT_FROM_REF"], environ["PRE_COMMIT_TO_REF"]
    # A push after a merge or a rebase carries the trunk's commits, which are not the branch's.
    trunk = _default_branch(repository) if environ.get("PRE_COMMIT_REMOTE_NAME") else None
    if trunk and (trunk_tip := repository.find(f"refs/remotes/{trunk}")):
        fork = repository.common_ancestor(trunk_tip, [_commit(repository, end)])
        if fork and not repository.contains(_commit(repository, start), fork):
            return Found(trunk, "the default branch, which the push takes in")
    return Found(start, "pre-commit's range", is_of_a_hook="PRE_COMMIT_REMOTE_NAME" in environ)


def _from_commit_under_way(repository: Repository) -> Found:
    if merging := repository.find("MERGE_HEAD"):
        trunk = _default_branch(repository)
        trunk_tip = repository.find_branch(trunk) if trunk else None
        if trunk_tip and repository.contains(trunk_tip, merging):
            return Found(merging, "the default branch, which is being merged")
    return Found("HEAD", "the commit under way", is_of_a_hook=True)


def _from_environment(repository: Repository, staged: bool) -> Found:
    # git names the index for a hook that runs during a commit, and for no other.
    if staged and "GIT_INDEX_FILE" in environ:
        return _from_commit_under_way(repository)
    if found := _from_github(repository) or _from_gitlab(repository):
        return found
    if (
        staged
        and "PRE_COMMIT" in environ
        and repository.run("diff-index", "--cached", "--name-only", "HEAD", "--")
    ):
        return Found("HEAD", "pre-commit, as changes are staged", is_of_a_hook=True)
    if branch := _default_branch(repository):
        return Found(branch, "the default branch")
    if staged and "CI" not in environ:
        return Found("HEAD", "--staged, as there is no default branch")
    problem = "found no base to compare against; name one, as in `--base main`"
    if repository.is_shallow:
        problem += "; this clone is shallow, so first run `git fetch --unshallow`"
    raise BccheckError(problem)


def _default_branch(repository: Repository) -> str | None:
    named = environ.get("CI_DEFAULT_BRANCH") or _field(_event(), "repository", "default_branch")
    if named:  # If CI names it, a clone without it is an error, and no other branch will do.
        return _remote_or_local(repository, named)
    listed = repository.run(
        "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"
    )
    branches = set(os.fsdecode(listed).split("\n"))
    return next((branch for branch in _DEFAULT_BRANCHES if branch in branches), None)


def _remote_or_local(repository: Repository, branch: str) -> str:
    remote = f"origin/{branch}"
    is_only_local = not repository.find_branch(remote) and repository.find_branch(branch)
    return branch if is_only_local else remote


def _event() -> Any:
    if not environ.get("GITHUB_EVENT_PATH"):
        return None
    import json

    try:
        with open(environ["GITHUB_EVENT_PATH"], encoding="utf-8") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def _field(data: Any, *keys: str) -> str:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) else ""


def _from_github(repository: Repository) -> Found | None:
    event = _event()
    if queued := _field(event, "merge_group", "base_sha"):
        return Found(queued, "GitHub's merge queue")
    branch = environ.get("GITHUB_BASE_REF") or _field(event, "pull_request", "base", "ref")
    base_tip = _field(event, "pull_request", "base", "sha")
    if not branch and not base_tip:
        return _before_push(
            repository,
            _field(event, "before"),
            environ.get("GITHUB_REF_NAME"),
            _field(event, "repository", "default_branch"),
            "GitHub",
        )
    if _is_test_merge(repository):
        return Found("HEAD^1", "GitHub's test merge", is_fleeting=True)
    remote = _remote_or_local(repository, branch) if branch else base_tip
    is_only_tip = not repository.find(remote) and base_tip and repository.find(base_tip)
    return Found(base_tip if is_only_tip else remote, "GitHub's pull request")


def _is_test_merge(repository: Repository) -> bool:
    """The pull request's own head may be checked out instead, and may be a merge too."""
    if not environ.get("GITHUB_REF", "").endswith("/merge") or not repository.find("HEAD^2"):
        return False
    return environ.get("GITHUB_SHA") in (None, repository.find("HEAD"))


def _from_gitlab(repository: Repository) -> Found | None:
    # The first is set only when the pipeline runs on the merged result.
    for name in ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"):
        if environ.get(name):
            return Found(environ[name], "GitLab's merge request")
    if branch := environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"):
        return Found(_remote_or_local(repository, branch), "GitLab's merge request")
    before = environ.get("CI_COMMIT_BEFORE_SHA", "")
    return _before_push(
        repository,
        before,
        environ.get("CI_COMMIT_BRANCH"),
        environ.get("CI_DEFAULT_BRANCH"),
        "GitLab",
    )


def _before_push(
    repository: Repository, before: str, branch: str | None, default: str | None, host: str
) -> Found | None:
    """Another branch answers to the default one, or a second push would hide the first's break."""
    is_side_branch = branch and default and branch != default
    if not before.strip("0") or (is_side_branch and repository.find(f"origin/{default}")):
        return None
    return Found(before, f"{host}'s push")
