"""The `bccheck allow` commands that a report offers."""

from __future__ import annotations

import shlex

from bccheck.model.findings import UNNAMED, Finding, Report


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
