"""One JSON object a line, as lintrunner takes them from a linter whose code is BCCHECK."""

from __future__ import annotations

import contextlib
import json

from bccheck.model.findings import ERROR, INFO, WARNING, Report
from bccheck.model.location import Location
from bccheck.readers.editing import patch_together
from bccheck.reports import wording
from bccheck.reports.escapes import printable

_SEVERITIES = {ERROR: "error", WARNING: "warning", INFO: "advice"}


def render(report: Report) -> str:
    lines, patches = [], _patches(report)
    for finding in wording.standing(report):
        # lintrunner quotes the line from the file on disk, where a removed one no longer is.
        location = finding.used_at[0] if finding.used_at else finding.new_location
        text = wording.details(report, finding)
        if location is None:
            text += f"\nit was declared at {printable(str(finding.location))}"
        severity = _SEVERITIES[finding.level]
        patch = patches.pop(location.path, {}) if location and finding.edits_are_safe else {}
        lines.append(_message(severity, finding.rule, text, location, patch))
    for path, patch in patches.items():
        text = "a fix for a finding in another file"
        lines.append(_message("advice", "fix", text, Location(path, 1), patch))
    # lintrunner fails on any message, so unknowns are listed only if they are to fail the run.
    for unknown in report.unknowns if wording.unknowns_fail(report) else ():
        text = wording.describe_unknown(unknown)
        lines.append(_message("error", wording.UNKNOWN_RULE, text, unknown.location, {}))
    return "".join(lines)


def _patches(report: Report) -> dict[str, dict[str, str]]:
    """lintrunner takes one patch for a file, as its whole text in UTF-8."""
    files, patches = report.presentation.files, {}
    fixes = [finding.edits for finding in report.findings if finding.edits_are_safe]
    for path, data in patch_together(fixes, files).files.items():
        with contextlib.suppress(UnicodeDecodeError):
            patches[path] = {"original": files[path].decode(), "replacement": data.decode()}
    return patches


def _message(
    severity: str, name: str, description: str, location: Location | None, patch: dict[str, str]
) -> str:
    message = {
        "path": location.path if location else None,
        "line": location.line if location else None,
        "char": location.column if location else None,
        "code": "BCCHECK",
        "severity": severity,
        "name": name,
        "original": None,
        "replacement": None,
        "description": description,
    }
    return json.dumps(message | patch) + "\n"
