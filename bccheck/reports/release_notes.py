"""A changelog in Markdown, with only what a library's users need to read."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.common.grouping import group
from bccheck.model.findings import Deprecation, Finding, Report
from bccheck.reports import wording
from bccheck.reports.changelog import changelog
from bccheck.reports.markup import code, diff_block, plain, prose


def release_notes(report: Report) -> Iterator[str]:
    since = report.presentation.since
    yield from (f"## Operator changes{f' since {plain(since)}' if since else ''}", "")
    public = [finding for finding in report.findings if finding.is_public_change]
    sections = changelog(public, report.deprecated)
    opening = "These changes call" if sections else "No operator changed, which calls"
    yield from (f"{opening} for a **{report.next_version}** version.", "")
    previous = None
    for namespace, heading, findings, deprecated in sections:
        if namespace != previous:
            yield from (f"### {code(namespace)}", "")
        previous = namespace
        yield from (f"#### {heading}", "")
        yield from map(_deprecation, deprecated)
        for same in group(findings, lambda finding: (finding.old, finding.new)).values():
            yield from _change(same)
        yield ""


def _deprecation(deprecation: Deprecation) -> str:
    when = f"may be removed from {deprecation.after} on"
    return f"- {code(deprecation.op)}: {when}. Reason: {_reason(deprecation.reason)}"


def _sentence(finding: Finding) -> str:
    text = prose("; ".join([finding.cause, *finding.remarks]))
    return f"{text} **({wording.SILENT})**." if finding.silent else f"{text}."


def _reason(text: str) -> str:
    return plain(" ".join(text.split()))


def _change(findings: list[Finding]) -> Iterator[str]:
    """The findings are about one pair of schemas."""
    first = findings[0]
    if first.rule == "operator-added":
        yield f"- {code(first.new or '')}"
        return
    reasons = dict.fromkeys(reason for finding in findings for reason in finding.reasons)
    reason = f" Reason: {'; '.join(map(_reason, reasons))}" if reasons else ""
    yield f"- {code(first.op)}: {' Also, '.join(map(_sentence, findings))}{reason}"
    if first.new:
        yield from diff_block(first)
