"""Phrases and escapes that the formats share."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from bccheck.errors import counted
from bccheck.findings import (
    ERROR,
    INFO,
    UNNAMED,
    WARNING,
    Deprecation,
    Finding,
    ListedUnknown,
    Report,
)
from bccheck.grouping import group

SILENT = "silent: wrong results with no error"
_HEADINGS = (
    *("Breaking", "May break", "Breaking for kernels only", "Deprecated"),
    *("Internal or unreleased", "Harmless", "Added"),
)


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
    if report.deprecated:
        counts.append(f"{len(report.deprecated):,} deprecated")
    compared = f"{counted(summary.old, 'schema')} compared"
    return "; ".join([", ".join(counts), compared, *report.presentation.remarks])


def count_warnings(report: Report) -> int:
    return sum(finding.level == WARNING for finding in standing(report))


def unknowns_fail(report: Report) -> bool:
    return not report.ok and not report.summary.broken


def describe_unknown(unknown: ListedUnknown) -> str:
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


def command_for_all(report: Report) -> str:
    """The command that accepts every break, if several operators broke. No mismatch is accepted."""
    breaks = [finding for finding in report.findings if finding.fails and not finding.is_lint]
    if len({finding.op for finding in breaks}) < 2 or not report.presentation.is_repeatable:
        return ""
    words = ["bccheck", "allow", "*"]
    if any(finding.is_core for finding in breaks):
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


def fingerprint(*parts: object) -> str:
    """The same for the same finding, wherever in its file the line moves to."""
    import hashlib

    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
