"""GitLab's code quality report."""

from __future__ import annotations

from bccheck.model.findings import ERROR, INFO, WARNING, Report
from bccheck.model.location import Location
from bccheck.reports import wording
from bccheck.reports.escapes import as_json, printable

_SEVERITIES = {ERROR: "critical", WARNING: "minor", INFO: "info"}


def render(report: Report) -> str:
    issues, prints = [], iter(wording.fingerprints(report))
    for finding in wording.standing(report):
        severity = "blocker" if finding.fails and finding.silent else _SEVERITIES[finding.level]
        text = f"{finding.op}: {finding.message}"
        if finding.impact:
            text += f" (breaks {finding.impact})"
        issues.append(_issue(finding.rule, severity, text, finding.location, next(prints)))
    severity = "critical" if wording.unknowns_fail(report) else "info"
    for unknown in report.unknowns:
        text, at = wording.describe_unknown(unknown), unknown.location
        issues.append(_issue(wording.UNKNOWN_RULE, severity, text, at, next(prints)))
    return as_json(issues)


def _issue(
    check: str, severity: str, text: str, at: Location, fingerprint: str
) -> dict[str, object]:
    return {
        "description": printable(text),
        "check_name": check,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": at.path, "lines": {"begin": at.line}},
    }
