"""Sorts a changelog into sections, and writes it as release notes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bccheck.common.matching import group
from bccheck.model.findings import (
    ERROR,
    WARNING,
    Deprecation,
    Finding,
    Report,
)
from bccheck.reports import wording
from bccheck.reports.escapes import code, diff_block, plain, prose

_HEADINGS = (
    *("Breaking", "May break", "Breaking for kernels only", "Deprecated"),
    *("Internal or unreleased", "Harmless", "Added"),
)


class Section(NamedTuple):
    namespace: str
    heading: str
    findings: list[Finding]
    deprecated: list[Deprecation]


def changelog(findings: Sequence[Finding], deprecated: Sequence[Deprecation]) -> list[Section]:
    """Each namespace's changes, under headings that go from the worst to the additions."""
    changes = group(findings, lambda finding: (finding.namespace, _heading_of(finding)))
    deprecations = group(deprecated, lambda each: (each.namespace, "Deprecated"))
    keys = sorted({*changes, *deprecations}, key=lambda key: (key[0], _HEADINGS.index(key[1])))
    return [
        Section(key[0] or "(no namespace)", key[1], changes[key], deprecations[key]) for key in keys
    ]


def _heading_of(finding: Finding) -> str:
    if finding.level == ERROR:
        return "Breaking"
    if finding.level == WARNING:
        return "May break"
    if finding.old is None:
        return "Added"
    if finding.is_unguarded:
        return "Internal or unreleased"
    if finding.breaks == ("kernels",):
        return "Breaking for kernels only"
    return "May break" if finding.breaks else "Harmless"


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
