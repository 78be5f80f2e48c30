"""Warns of a commit that will not take its allowlist entry along."""

from __future__ import annotations

import os
import shlex

from bccheck.commands.stored_allowlist import stored_entries
from bccheck.model.findings import ERROR, Report
from bccheck.settings import Settings


def describe_unstaged(report: Report, settings: Settings) -> list[str]:
    if not os.path.exists(settings.allowlist_path):
        return []
    command = shlex.join(["git", "add", settings.allowlist_path])
    if not report.ok and "PRE_COMMIT" in os.environ:
        return [
            f"pre-commit hides edits that are not staged; after `bccheck allow`, run `{command}`"
        ]
    on_disk = [entry.as_written() for entry in settings.read_allowlist()]
    allowed = [each for each in report.findings if each.level == ERROR and each.allowed in on_disk]
    entries = stored_entries("", settings) if allowed else None
    if entries is None:
        return []
    staged = [entry.as_written() for entry in entries]
    ops = ", ".join(sorted({each.op for each in allowed if each.allowed not in staged}))
    if not ops:
        return []
    return [f"only an entry that is not staged allows the break of {ops}; run `{command}`"]
