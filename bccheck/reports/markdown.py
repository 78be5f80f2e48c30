"""GitHub-flavoured Markdown: a job summary from `check`, release notes from `diff`."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.common.matching import group
from bccheck.model.findings import ERROR, WARNING, Finding, Report
from bccheck.reports import wording
from bccheck.reports.escapes import code, diff_block, plain, prose
from bccheck.reports.release_notes import release_notes
from bccheck.reports.wording import allow_command, command_for_all


def render(report: Report) -> str:
    if report.presentation.is_changelog:
        return "\n".join(release_notes(report))
    return "\n".join([*_findings(report), *_closing(report)]) + "\n"


def _sentence(finding: Finding) -> str:
    silent = f" **({wording.SILENT})**" if finding.silent else ""
    reason = f" Allowed: {plain(str(finding.allowed['reason']))}" if finding.allowed else ""
    return f"{prose(finding.message)}{silent}.{reason}"


def _findings(report: Report) -> Iterator[str]:
    yield from (f"## bccheck {'passed' if report.ok else 'failed'}", "")
    sections = group(report.findings, lambda f: "allowed" if f.allowed else f.level)
    errors = "Errors" if report.presentation.is_lint else "Breaking"
    for key, heading in (ERROR, errors), (WARNING, "Warnings"), ("allowed", "Allowed"):
        if key not in sections:
            continue
        yield from (f"### {heading}", "")
        for finding in sections[key]:
            place = f"{code(finding.rule)} at {code(str(finding.location))}"
            yield f"- **{code(finding.op)}** ({place}): {_sentence(finding)}"
            if finding.allowed:
                continue
            yield from diff_block(finding)
            if finding.impact:
                yield f"  - Breaks {finding.impact}."
            if finding.witness:
                yield f"  - {wording.witness_label(finding).capitalize()}: {code(finding.witness)}"
            if finding.used_at:
                yield f"  - Used at {', '.join(code(str(use)) for use in finding.used_at)}."
            command = code(allow_command(report, finding))
            yield f"  - Fix: {prose(finding.fix)}, or accept it: {command}"
        yield ""


def _closing(report: Report) -> Iterator[str]:
    if command := command_for_all(report):
        yield from (f"To accept all of these breaks: {code(command)}", "")
    if report.unknowns:
        yield from ("### Not readable from source", "")
        for unknown in report.unknowns:
            yield f"- {code(str(unknown.location))}: {prose(wording.describe_unknown(unknown))}"
        yield ""
    for note in report.notes:
        yield from (f"Note: {prose(note)}.", "")
    yield prose(wording.summary_line(report)) + "."
