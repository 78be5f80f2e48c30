"""Finds breaking changes in PyTorch-style operator schemas.

This module is the whole public API; every other one is internal. See docs/api.md.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from bccheck.errors import BccheckError
from bccheck.findings import Finding, Report, Summary, Unreadable
from bccheck.location import Location
from bccheck.version import __version__

if TYPE_CHECKING:
    from datetime import date

    from bccheck.inputs.loader import Loader

__all__ = [
    "BccheckError",
    "Finding",
    "Location",
    "Report",
    "Summary",
    "Unreadable",
    "__version__",
    "check",
    "dump",
    "render",
]


def check(
    old: str | os.PathLike[str],
    new: str | os.PathLike[str],
    *,
    profile: str = "standard",
    forward: str = "ignore",
    allowlist: str | os.PathLike[str] | None = None,
    today: date | None = None,
    namespaces: Sequence[str] = (),
    used_by: Sequence[str | os.PathLike[str]] = (),
    macros: Mapping[str, str] | None = None,
    changelog: bool = False,
) -> Report:
    """Compare two inputs as `bccheck check` does, or with `changelog` as `bccheck diff` does.

    No config or allowlist is looked for. Raises BccheckError for bad arguments or input.
    """
    from datetime import date

    from bccheck.checking.check import Policy, check_snapshots
    from bccheck.checking.sides import load_sides
    from bccheck.policy import profiles
    from bccheck.policy.allowlist_file import load_allowlist
    from bccheck.policy.dates import parse_date
    from bccheck.sources.options import SourceOptions
    from bccheck.usage.collect import collect_uses

    profiles.require(profiles.choice_problem("profile", profile, profiles.PROFILES))
    profiles.require(profiles.choice_problem("forward", forward, tuple(profiles.FORWARD_LEVELS)))
    namespaces = [namespaces] if isinstance(namespaces, str) else namespaces
    users = [used_by] if isinstance(used_by, str | os.PathLike) else used_by
    loader, options = _loader(), SourceOptions.with_macros(macros)
    usage = collect_uses([os.fspath(path) for path in users], loader, options)
    policy = Policy(
        parse_date(str(today or date.today())),
        profiles.Profile(profile, forward),
        load_allowlist(os.fspath(allowlist)) if allowlist else (),
        namespaces=namespaces,
        usage=usage if users else None,
    )
    sides = load_sides(loader, (os.fspath(old), options), (os.fspath(new), options), namespaces)
    return check_snapshots(*sides, policy, is_changelog=changelog).report


def dump(*inputs: str | os.PathLike[str], macros: Mapping[str, str] | None = None) -> list[str]:
    """The lines that `bccheck dump` writes. Raises BccheckError for bad input."""
    from bccheck.inputs.canonical import canonical_lines
    from bccheck.inputs.requirements import require_schemas
    from bccheck.sources.options import SourceOptions

    loader, options = _loader(), SourceOptions.with_macros(macros)
    snapshots = (loader.load(os.fspath(each), options) for each in inputs)
    return canonical_lines(map(require_schemas, snapshots))


def render(report: Report, format: str = "text") -> str:
    """The report in one of the formats of `--format`, without colour."""
    from bccheck import reports
    from bccheck.policy import profiles

    profiles.require(profiles.choice_problem("format", format, reports.FORMATS))
    return reports.render(report, format)


def _loader() -> Loader:
    from bccheck.inputs.loader import Loader
    from bccheck.inputs.scan import Scanner

    return Loader(Scanner())
