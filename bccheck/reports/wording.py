"""Phrases and escapes that the formats share."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Sequence

from bccheck.errors import counted
from bccheck.findings import INFO, UNNAMED, WARNING, Finding, Report, Unreadable
from bccheck.grouping import group

SILENT = "silent: wrong results with no error"


def printable(text: str) -> str:
    """One line that no terminal or CI runner takes for a command."""
    if not text.isprintable():
        with contextlib.suppress(UnicodeError):  # In a C locale a path's UTF-8 arrives undecoded.
            text = text.encode(errors="surrogateescape").decode()
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text.replace("##[", r"#\x23[")


def as_json(data: object) -> str:
    import json

    return json.dumps(data, indent=2).replace("##[", r"#\u0023[") + "\n"


def summary_line(report: Report) -> str:
    summary = report.summary
    if report.presentation.is_lint:
        counts = [counted(summary.broken, "error"), counted(count_warnings(report), "warning")]
        if summary.allowed:
            counts.append(f"{summary.allowed:,} allowed")
        read = f"{counted(summary.new, 'schema')} read"
        return f"{', '.join(counts)}, {summary.unknown:,} unknown; {read}"
    counts = [
        f"{summary.broken:,} broken",
        f"{summary.allowed:,} allowed",
        f"{summary.added:,} added",
    ]
    if summary.unknown:
        counts.append(f"{summary.unknown:,} unknown")
    compared = f"{counted(summary.old, 'schema')} compared"
    return "; ".join([", ".join(counts), compared, *report.presentation.remarks])


def count_warnings(report: Report) -> int:
    return sum(finding.level == WARNING for finding in standing(report))


def unknowns_fail(report: Report) -> bool:
    return not report.ok and not report.summary.broken


def describe_unknown(unknown: Unreadable) -> str:
    return f"{unknown.op}: {unknown.reason}" if unknown.op else unknown.reason


def witness_label(finding: Finding) -> str:
    return "stops working" if finding.witness_fails else "changes meaning"


def allow_command(report: Report, finding: Finding, pattern: str = "") -> str:
    """The command that accepts this finding, or all of its rule that `pattern` names."""
    op = finding.op
    if op in report.presentation.overloaded:
        op += ".default"
    if op == UNNAMED:
        pattern = "*"
    words = ["bccheck", "allow", pattern or op]
    if pattern or finding.is_lint:
        words += ["--rule", finding.rule]
    elif not report.presentation.is_repeatable:
        words += ["--old", finding.old] if finding.old else []
        words += ["--new", finding.new] if finding.new else ["--rule", finding.rule]
    if finding.is_core:
        words.append("--core")
    return f'{shlex.join([*words, *report.presentation.allow_options])} --reason "..."'


def advice(report: Report, finding: Finding) -> str:
    return f"{finding.fix}, or accept it: {allow_command(report, finding)}"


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


def changelog(findings: Sequence[Finding]) -> list[tuple[str, str, list[Finding]]]:
    """Each namespace's breaking, harmless and added changes, under those headings."""
    headings = ("Breaking", "May break", "Breaking for kernels only", "Harmless", "Added")

    def heading(finding: Finding) -> str:
        if finding.level != INFO:
            return headings[1] if finding.level == WARNING else headings[0]
        if finding.old is None:
            return headings[4]
        return headings[2 if finding.breaks == ("kernels",) else 1 if finding.breaks else 3]

    return [
        (namespace or "(no namespace)", title, sections[title])
        for namespace, own in sorted(group(findings, lambda f: f.namespace).items())
        for sections in [group(own, heading)]
        for title in headings
        if title in sections
    ]


def fingerprint(*parts: object) -> str:
    """The same for the same finding, wherever in its file the line moves to."""
    import hashlib

    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
