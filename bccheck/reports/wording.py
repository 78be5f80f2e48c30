"""Phrases and suggested commands that the formats share."""

from __future__ import annotations

import shlex

from bccheck.common.errors import counted
from bccheck.model.findings import (
    INFO,
    UNNAMED,
    WARNING,
    Finding,
    ListedUnknown,
    Report,
)
from bccheck.reports.escapes import fingerprints, printable

SILENT = "silent: wrong results with no error"


def summary_line(report: Report) -> str:
    summary = report.summary
    uses = describe_uses(summary.uses_checked or 0, summary.uses_unchecked or 0)
    if summary.uses_unchecked:
        uses += f" (see `{shlex.join(['bccheck', 'uses', *report.presentation.uses_options])}`)"
    if report.presentation.is_lint:
        counts = [counted(summary.broken, "error"), counted(count_warnings(report), "warning")]
        if summary.allowed:
            counts.append(f"{summary.allowed:,} allowed")
        read = f"{counted(summary.new, 'schema')} read"
        return f"{', '.join(counts)}, {summary.unknown:,} unknown; {read}" + (uses and f"; {uses}")
    counts = [
        f"{summary.broken:,} broken",
        f"{summary.allowed:,} allowed",
        f"{summary.added:,} added",
    ]
    if summary.unknown:
        counts.append(f"{summary.unknown:,} unknown")
    if report.deprecated:
        counts.append(f"{len(report.deprecated):,} deprecated")
    compared = f"{counted(summary.old, 'schema')} compared"
    return "; ".join(
        filter(None, [", ".join(counts), compared, uses, *report.presentation.remarks])
    )


def describe_uses(checked: int, unchecked: int) -> str:
    if unchecked:
        return f"{counted(checked, 'use')} checked, {unchecked:,} not"
    return f"{counted(checked, 'use')} checked" if checked else ""


def count_warnings(report: Report) -> int:
    return sum(finding.level == WARNING for finding in standing(report))


def unknowns_fail(report: Report) -> bool:
    return not report.ok and not report.summary.broken


def describe_unknown(unknown: ListedUnknown) -> str:
    return f"{unknown.op}: {unknown.reason}" if unknown.op else unknown.reason


def witness_label(finding: Finding) -> str:
    return "stops working" if finding.witness_fails else "changes meaning"


def advice(report: Report, finding: Finding) -> str:
    return f"{finding.fix}, or accept it: {allow_command(report, finding)}"


def fixable(report: Report) -> str:
    """What could be fixed, and with which flag, or an empty string."""
    safe = sum(finding.edits_are_safe for finding in report.findings)
    unsafe = sum(bool(finding.edits) for finding in report.findings) - safe
    counts = {"--fix": safe, "--fix --unsafe-fixes": unsafe}
    parts = (f"{flag} can mend {counted(n, 'finding')}" for flag, n in counts.items() if n)
    return "; ".join(parts)


def evidence(finding: Finding) -> list[str]:
    lines = [f"breaks: {finding.impact}"] if finding.impact else []
    if finding.witness:
        lines.append(f"{witness_label(finding)}: {finding.witness}")
    return lines + [f"used at: {location}" for location in finding.used_at]


def details(report: Report, finding: Finding) -> str:
    """A whole finding as plain lines, for formats that have one text field."""
    lines = [f"{finding.op}: {finding.message}"]
    if finding.silent:
        lines[0] += f" ({SILENT})"
    lines += [f"{sign} {text}" for sign, text in (("-", finding.old), ("+", finding.new)) if text]
    if finding.level != INFO:
        lines += [*evidence(finding), f"fix: {advice(report, finding)}"]
    return "\n".join(map(printable, lines))


def standing(report: Report) -> list[Finding]:
    """The findings that no entry allows."""
    return [finding for finding in report.findings if finding.allowed is None]


def fingerprints_of(report: Report) -> list[str]:
    """Those of the standing findings, and then those of the unknowns."""
    findings = [
        (each.location, (each.rule, each.op, each.direction, each.old, each.cause, each.witness))
        for each in standing(report)
    ]
    return fingerprints([*findings, *((e.location, (e.op, e.reason)) for e in report.unknowns)])


def allow_command(report: Report, finding: Finding, pattern: str = "") -> str:
    """The command that accepts this finding, or all of its rule that `pattern` names."""
    op = finding.op
    if op in report.presentation.overloaded:
        op += ".default"
    if op == UNNAMED:
        pattern = "*"
    words = [pattern or op]
    if pattern or finding.is_lint:
        words += ["--rule", finding.rule]
    elif not report.presentation.is_repeatable:
        words += ["--old", finding.old] if finding.old else []
        words += ["--new", finding.new] if finding.new else ["--rule", finding.rule]
    if finding.is_core:
        words.append("--core")
    return _command(report, words)


def command_for_all(report: Report) -> str:
    """The command that accepts every break, if several operators broke. No mismatch is accepted."""
    breaks = [finding for finding in report.findings if finding.fails and not finding.is_lint]
    if len({finding.op for finding in breaks}) < 2 or not report.presentation.is_repeatable:
        return ""
    words = ["*"]
    if any(finding.is_core for finding in breaks):
        words.append("--core")
    return _command(report, words)


def _command(report: Report, words: list[str]) -> str:
    command = shlex.join(["bccheck", "allow", *words, *report.presentation.allow_options])
    return f'{command} --reason "..."'
