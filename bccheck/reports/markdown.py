"""GitHub-flavoured Markdown: a job summary from `check`, release notes from `diff`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bccheck.findings import ERROR, WARNING, Finding, Report
from bccheck.grouping import group
from bccheck.reports import wording
from bccheck.reports.wording import printable


def render(report: Report) -> str:
    body = _release_notes if report.presentation.is_changelog else _findings
    return "\n".join([*body(report), *_closing(report)]) + "\n"


def _code(text: str) -> str:
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def _plain(text: str) -> str:
    """Users' words. GitHub links mentions and addresses even when they are escaped."""
    pieces = re.split(r"(\S*(?:@|://|www\.)\S*)", printable(text))
    escaped = (re.sub(r"([\\`*_\[\]<>&|~$#!])", r"\\\1", piece) for piece in pieces)
    return "".join(_code(pieces[i]) if i % 2 else piece for i, piece in enumerate(escaped))


def _prose(text: str) -> str:
    """Our own sentences, whose backticks are meant."""
    pieces = re.split(r"`([^`]+)`", text)
    return "".join(_code(piece) if i % 2 else _plain(piece) for i, piece in enumerate(pieces))


def _diff(finding: Finding) -> list[str]:
    sides = (("-", finding.old), ("+", finding.new))
    return ["  ```diff", *(f"  {sign} {printable(text)}" for sign, text in sides if text), "  ```"]


def _sentence(finding: Finding) -> str:
    silent = f" **({wording.SILENT})**" if finding.silent else ""
    reason = f" Allowed: {_plain(str(finding.allowed['reason']))}" if finding.allowed else ""
    return f"{_prose(finding.message)}{silent}.{reason}"


def _findings(report: Report) -> Iterator[str]:
    yield from (f"## bccheck {'passed' if report.ok else 'failed'}", "")
    sections = group(report.findings, lambda f: "allowed" if f.allowed else f.level)
    errors = "Errors" if report.presentation.is_lint else "Breaking"
    for key, heading in (ERROR, errors), (WARNING, "Warnings"), ("allowed", "Allowed"):
        if key not in sections:
            continue
        yield from (f"### {heading}", "")
        for finding in sections[key]:
            place = f"{_code(finding.rule)} at {_code(str(finding.location))}"
            yield f"- **{_code(finding.op)}** ({place}): {_sentence(finding)}"
            if finding.allowed:
                continue
            yield from _diff(finding)
            if finding.impact:
                yield f"  - Breaks {finding.impact}."
            if finding.witness:
                yield f"  - {wording.witness_label(finding).capitalize()}: {_code(finding.witness)}"
            if finding.used_at:
                yield f"  - Used at {', '.join(_code(str(use)) for use in finding.used_at)}."
            command = _code(wording.allow_command(report, finding))
            yield f"  - Fix: {_prose(finding.fix)}, or accept it: {command}"
        yield ""


def _release_notes(report: Report) -> Iterator[str]:
    yield from ("## Operator changes", "")
    previous = None
    for namespace, heading, findings in wording.changelog(report.findings):
        if namespace != previous:
            yield from (f"### {_code(namespace)}", "")
        previous = namespace
        yield from (f"#### {heading}", "")
        for same in group(findings, lambda finding: f"{finding.old} {finding.new}").values():
            first = same[0]
            if first.rule == "operator-added":
                yield f"- {_code(first.new or '')}"
                continue
            yield f"- {_code(first.op)}: {' Also, '.join(map(_sentence, same))}"
            yield from _diff(first) if first.new else ()
        yield ""


def _closing(report: Report) -> Iterator[str]:
    if report.unknowns:
        yield from ("### Not readable from source", "")
        for unknown in report.unknowns:
            yield f"- {_code(str(unknown.location))}: {_prose(wording.describe_unknown(unknown))}"
        yield ""
    for note in report.notes:
        yield from (f"Note: {_prose(note)}.", "")
    yield _prose(wording.summary_line(report)) + "."
