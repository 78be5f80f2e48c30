"""Finds the tag that `@latest` stands for."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, NamedTuple

from bccheck.common.errors import BccheckError
from bccheck.trees.git import Repository

if TYPE_CHECKING:
    from packaging.version import Version

_FINAL = re.compile(
    r"(.*?[-_/])??v?((?:\d+!)?(\d+(?:\.\d+)*)(?:[-._]?post\d*|-\d+)?)(?:\+[\w.]+)?",
    re.IGNORECASE | re.ASCII,
)
_FORMAT = "--format=%(refname:lstrip=2) %(objectname) %(*objectname)"


class _Release(NamedTuple):
    version: Version
    tag: str
    commit: str
    prefix: str


class Latest(NamedTuple):
    tag: str
    doubt: str
    """Why a newer release may have been missed, if it may."""


def latest_release(repository: Repository) -> Latest:
    """The final release with the highest version, on any branch."""
    releases = sorted(_candidates(_releases(repository)), reverse=True)
    outdated: set[str] = set()
    for release in releases:
        if release.tag in outdated:
            continue
        containing = _releases(repository, "--contains", release.commit)
        later = [each for each in containing if each.commit != release.commit]
        # A project that started its numbers anew has old tags that only sort high.
        restart = min((each for each in later if each.prefix == release.prefix), default=release)
        if restart.version < release.version:
            earlier = _releases(repository, "--merged", restart.commit)
            higher_ones = (each for each in earlier if each.version > restart.version)
            outdated.update(each.tag for each in higher_ones if each.commit != restart.commit)
            continue
        others = [each for each in later if each.prefix != release.prefix]
        if higher := [each.tag for each in others if each.version > release.version]:
            return Latest(release.tag, f"the later tag {higher[-1]} is not taken for a release")
        doubt = "this clone is shallow, so it may lack a newer tag" if repository.is_shallow else ""
        return Latest(release.tag, doubt)
    fetch = "git fetch --tags --unshallow" if repository.is_shallow else "git fetch --tags"
    raise BccheckError(
        f"@latest: this clone has no tag of a final release, such as `v1.2.0`; run `{fetch}`"
        " (in GitHub Actions set `fetch-depth: 0`)"
    )


def release_between(repository: Repository, start: str, end: str) -> str | None:
    """The highest final release that `end` has in its history, and `start` has not."""
    # Git's own `--merged` walks all history back to the oldest tag, which is too slow for a hook.
    commits = set(repository.run("rev-list", end, f"^{start}", "--").decode().split())
    releases = [each for each in _releases(repository) if each.commit in commits]
    return max(releases).tag if releases else None


def _releases(repository: Repository, *filters: str) -> list[_Release]:
    from packaging.version import Version

    releases = []
    listed = os.fsdecode(repository.run("for-each-ref", _FORMAT, *filters, "refs/tags"))
    for tag, *object_ids in map(str.split, listed.splitlines()):
        match = _FINAL.fullmatch(tag)
        # A lone number is a build's or a pull request's, unless it follows a `v`.
        if match and ("." in match[3] or (tag[0] in "vV" and "-" not in tag and not match[1])):
            releases.append(_Release(Version(match[2]), tag, object_ids[-1], match[1] or ""))
    return releases


def _candidates(releases: list[_Release]) -> list[_Release]:
    """Tags such as `acme-1.2` count only in a project that has no plainer ones."""
    releases = [each for each in releases if not each.prefix] or releases
    if len(prefixes := sorted({each.prefix for each in releases})) > 1:
        raise BccheckError(
            f"@latest: the tags start with `{prefixes[0]}` and with `{prefixes[1]}`, so they may be"
            " of several packages; name the tag instead"
        )
    return releases
