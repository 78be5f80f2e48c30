"""Phrases and suggested commands that the formats share."""

import re
import shlex
from collections import Counter

from bccheck.common.errors import counted
from bccheck.model.findings import INFO, UNNAMED, WARNING, Finding, ListedUnknown, Report
from bccheck.model.location import Location
from bccheck.reports.escapes import printable

UNKNOWN_RULE = "unknown-declaration"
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
        counts.append(f"{summary.unknown:,} unknown")
        size = f"{counted(summary.new, 'schema')} read"
    else:
        counts = [
            f"{summary.broken:,} broken, {summary.allowed:,} allowed, {summary.added:,} added"
        ]
        if summary.unknown:
            counts.append(f"{summary.unknown:,} unknown")
        if report.deprecated:
            counts.append(f"{len(report.deprecated):,} deprecated")
        size = f"{counted(summary.old, 'schema')} compared"
    return "; ".join(filter(None, [", ".join(counts), size, uses, *report.presentation.remarks]))


def describe_uses(checked: int, unchecked: int) -> str:
    if unchecked:
        return f"{counted(checked, 'use')} checked, {unchecked:,} not"
    return f"{counted(checked, 'use')} checked" if checked else ""


def count_warnings(report: Report) -> int:
    return sum(finding.level == WARNING for finding in standing(report))


def unknowns_fail(report: Report) -> bool:
    return not report.ok and not report.summary.broken


def describe_unknown(unknown: ListedUnknown) -> str:
    return printable(f"{unknown.op}: {unknown.reason}" if unknown.op else unknown.reason)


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


def evidence(finding: Finding) -> list[tuple[str, str]]:
    """Who breaks, and the call that shows it, each with its label."""
    labelled = [("breaks", finding.impact), (witness_label(finding), finding.witness)]
    return [(label, text) for label, text in labelled if text]


def diff_lines(finding: Finding) -> list[str]:
    sides = ("-", finding.old), ("+", finding.new)
    return [f"{sign} {printable(text)}" for sign, text in sides if text]


def details(report: Report, finding: Finding) -> str:
    """A whole finding as plain lines, for formats that have one text field."""
    silent = f" ({SILENT})" if finding.silent else ""
    lines = [f"{finding.op}: {finding.message}{silent}", *diff_lines(finding)]
    if finding.level != INFO:
        lines += (f"{label}: {text}" for label, text in evidence(finding))
        lines += (f"used at: {location}" for location in finding.used_at)
        lines.append(f"fix: {advice(report, finding)}")
    return "\n".join(map(printable, lines))


def standing(report: Report) -> list[Finding]:
    """The findings that no entry allows."""
    return [finding for finding in report.findings if finding.allowed is None]


def fingerprints(report: Report) -> list[str]:
    """Those of the standing findings, and then those of the unknowns.

    Each is unlike the others, and stays when its line moves.
    """
    from hashlib import sha256

    described: list[tuple[Location, object]] = [
        (each.location, (each.rule, each.op, each.direction, each.old, each.cause, each.witness))
        for each in standing(report)
    ]
    described += ((each.location, (each.op, each.reason)) for each in report.unknowns)
    # Findings that are alike in all but their line are told apart by their order in the file.
    seen: Counter[str] = Counter()
    prints = [""] * len(described)
    for index, (location, description) in sorted(enumerate(described), key=lambda e: e[1][0]):
        key = re.sub(r"(?<=\w):\d+", "", ascii((location.path, description)))
        seen[key] += 1
        prints[index] = sha256(f"{key} {seen[key]}".encode()).hexdigest()[:32]
    return prints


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
    return _command(report, words, is_core=finding.is_core)


def command_for_all(report: Report) -> str:
    """The command that accepts every break, if several operators broke. No mismatch is accepted."""
    breaks = [finding for finding in report.findings if finding.fails and not finding.is_lint]
    if len({finding.op for finding in breaks}) < 2 or not report.presentation.is_repeatable:
        return ""
    return _command(report, ["*"], is_core=any(finding.is_core for finding in breaks))


def _command(report: Report, words: list[str], *, is_core: bool) -> str:
    core = ["--core"] if is_core else []
    command = shlex.join(["bccheck", "allow", *words, *core, *report.presentation.allow_options])
    return f'{command} --reason "..."'
