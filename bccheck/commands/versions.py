"""Says which part of a version number a changelog calls for."""

from __future__ import annotations

from bccheck.commands.sides import Sides
from bccheck.model.findings import ERROR, Report
from bccheck.policy.entry_index import EntryIndex
from bccheck.schema.names import name_of
from bccheck.settings import Settings


def next_version(report: Report, sides: Sides, settings: Settings) -> str:
    """A break is one whether or not it was allowed. Internal and ignored operators do not count."""
    public = [finding for finding in report.findings if finding.is_public_change]
    if any(finding.level == ERROR for finding in public):
        return "major"
    return "minor" if public or _has_new_deprecation(report, sides, settings) else "patch"


def _has_new_deprecation(report: Report, sides: Sides, settings: Settings) -> bool:
    if not report.deprecated or not sides.old_revision:
        return bool(report.deprecated)
    from bccheck.commands.stored_allowlist import stored_entries

    earlier = [entry for entry in stored_entries(sides.old_revision, settings) or () if entry.after]
    index = EntryIndex(earlier)
    return not all(index.about(name_of(each.schema), each.schema) for each in report.deprecated)
