"""One JSON object a line, as lintrunner takes them from a linter whose code is BCCHECK."""

from __future__ import annotations

import json

from bccheck.model.findings import ERROR, INFO, WARNING, Report
from bccheck.model.location import Location
from bccheck.reports import wording
from bccheck.reports.escapes import printable

_SEVERITIES = {ERROR: "error", WARNING: "warning", INFO: "advice"}


def render(report: Report) -> str:
    lines = []
    for finding in wording.standing(report):
        # lintrunner quotes the line from the file on disk, where a removed one no longer is.
        location = finding.used_at[0] if finding.used_at else finding.new_location
        text = wording.details(report, finding)
        if location is None:
            text += f"\nit was declared at {printable(str(finding.location))}"
        lines.append(_message(_SEVERITIES[finding.level], finding.rule, text, location))
    # lintrunner fails on any message, so unknowns are listed only if they are to fail the run.
    for unknown in report.unknowns if wording.unknowns_fail(report) else ():
        text = printable(wording.describe_unknown(unknown))
        lines.append(_message("error", "unknown-declaration", text, unknown.location))
    return "".join(lines)


def _message(severity: str, name: str, description: str, location: Location | None) -> str:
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
    return json.dumps(message) + "\n"
