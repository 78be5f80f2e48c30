"""The report for programs. schemas/report.schema.json describes it."""

from __future__ import annotations

from typing import Any

from bccheck.model.findings import Finding, Report
from bccheck.model.location import Location
from bccheck.reports.escapes import as_json
from bccheck.reports.wording import count_warnings

VERSION = 1


def render(report: Report) -> str:
    summary = {key: count for key, count in report.summary._asdict().items() if count is not None}
    findings = [_finding(finding) for finding in report.findings]
    if report.presentation.is_lint:
        summary |= {
            "schemas": report.summary.new,
            "errors": report.summary.broken,
            "warnings": count_warnings(report),
        }
        for fields, finding in zip(findings, report.findings, strict=True):
            fields |= {"location": place(finding.location), "schema": finding.new}
    return as_json(
        {
            "version": VERSION,
            "ok": report.ok,
            "summary": summary,
            "findings": findings,
            "unknowns": list(map(as_data, report.unknowns)),
            "notes": [*report.notes, *report.presentation.remarks],
            "warnings": report.warnings,
            "deprecated": [
                {"op": op, "after": after, "reason": reason, "location": place(location)}
                for op, after, reason, location, *_ in report.deprecated
            ],
            "next_version": report.next_version,
        }
    )


def place(location: Location | None) -> dict[str, object] | None:
    fields = ("path", "line", "column", "end_line", "end_column")
    return {field: getattr(location, field) for field in fields} if location else None


def as_data(listed: Any) -> dict[str, object]:
    """The fields of a named tuple that has a `location`."""
    return {**listed._asdict(), "location": place(listed.location)}


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "level": finding.level,
        "direction": finding.direction,
        "op": finding.op,
        "old": finding.old,
        "new": finding.new,
        "message": finding.message,
        "breaks": finding.breaks,
        "silent": finding.silent,
        "witness": finding.witness,
        "old_location": place(finding.old_location),
        "new_location": place(finding.new_location),
        "allowed": finding.allowed,
        "fix": finding.fix,
        "used_at": [place(location) for location in finding.used_at],
        "edits": list(map(as_data, finding.edits)),
        "edits_are_safe": finding.edits_are_safe,
    }
