"""GitHub-flavoured Markdown: a job summary from `check`, release notes from `diff`."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.common.matching import group
from bccheck.model.findings import ERROR, WARNING, Finding, Report
from bccheck.reports import wording
from bccheck.reports.changelog import sections_of
from bccheck.reports.escapes import code, plain, prose


def render(report: Report) -> str:
    if report.presentation.is_changelog:
        return "\n".join(_release_notes(report))
    return "\n".join([*_findings(report), *_closing(report)]) + "\n"


def _sentence(text: str, finding: Finding) -> str:
    silent = f" **({wording.SILENT})**" if finding.silent else ""
    return f"{prose(text)}{silent}."


def _diff_block(finding: Finding) -> list[str]:
    return [f"  {line}" for line in ("```diff", *wording.diff_lines(finding), "```")]


def _findings(report: Report) -> Iterator[str]:
    yield from (f"## bccheck {'passed' if report.ok else 'failed'}", "")
    sections = group(report.findings, lambda f: "allowed" if f.allowed else f.level)
    errors = "Errors" if report.presentation.is_lint else "Breaking"
    for key, heading in (ERROR, errors), (WARNING, "Warnings"), ("allowed", "Allowed"):
        if key in sections:
            yield from (f"### {heading}", "")
            for finding in sections[key]:
                yield from _finding(report, finding)
            yield ""


def _finding(report: Report, finding: Finding) -> Iterator[str]:
    place = f"{code(finding.rule)} at {code(str(finding.location))}"
    item = f"- **{code(finding.op)}** ({place}): {_sentence(finding.message, finding)}"
    if finding.allowed:
        yield f"{item} Allowed: {plain(str(finding.allowed['reason']))}"
        return
    yield item
    yield from _diff_block(finding)
    if finding.impact:
        yield f"  - Breaks {finding.impact}."
    if finding.witness:
        yield f"  - {wording.witness_label(finding).capitalize()}: {code(finding.witness)}"
    if finding.used_at:
        yield f"  - Used at {', '.join(code(str(use)) for use in finding.used_at)}."
    command = code(wording.allow_command(report, finding))
    yield f"  - Fix: {prose(finding.fix)}, or accept it: {command}"


def _closing(report: Report) -> Iterator[str]:
    if command := wording.command_for_all(report):
        yield from (f"To accept all of these breaks: {code(command)}", "")
    if report.unknowns:
        yield from ("### Not readable from source", "")
        for unknown in report.unknowns:
            yield f"- {code(str(unknown.location))}: {prose(wording.describe_unknown(unknown))}"
        yield ""
    for note in report.notes:
        yield from (f"Note: {prose(note)}.", "")
    yield prose(wording.summary_line(report)) + "."


def _release_notes(report: Report) -> Iterator[str]:
    since = report.presentation.since
    yield from (f"## Operator changes{f' since {plain(since)}' if since else ''}", "")
    public = [finding for finding in report.findings if finding.is_public_change]
    sections = sections_of(public, report.deprecated)
    opening = "These changes call" if sections else "No operator changed, which calls"
    yield from (f"{opening} for a **{report.next_version}** version.", "")
    for namespace, its_sections in group(sections, lambda section: section.namespace).items():
        yield from (f"### {code(namespace)}", "")
        for _, heading, changes, deprecated in its_sections:
            yield from (f"#### {heading}", "")
            for each in deprecated:
                when = f"may be removed from {each.after} on"
                yield f"- {code(each.op)}: {when}. Reason: {_reason(each.reason)}"
            for findings in changes:
                yield from _change(findings)
            yield ""


def _reason(text: str) -> str:
    return plain(" ".join(text.split()))


def _change(findings: list[Finding]) -> Iterator[str]:
    first = findings[0]
    if first.rule == "operator-added":
        yield f"- {code(str(first.new))}"
        return
    sentences = (_sentence("; ".join([each.cause, *each.remarks]), each) for each in findings)
    reasons = dict.fromkeys(reason for finding in findings for reason in finding.reasons)
    reason = f" Reason: {'; '.join(map(_reason, reasons))}" if reasons else ""
    yield f"- {code(first.op)}: {' Also, '.join(sentences)}{reason}"
    if first.new:
        yield from _diff_block(first)
