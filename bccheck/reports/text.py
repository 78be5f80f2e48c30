"""The report for people, as styled pieces that a terminal colours and a pipe gets plain."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bccheck.common.errors import counted
from bccheck.common.matching import group
from bccheck.model.findings import ERROR, INFO, WARNING, Finding, Report
from bccheck.model.location import argument_in
from bccheck.reports import wording
from bccheck.reports.escapes import printable
from bccheck.reports.release_notes import changelog
from bccheck.reports.wording import allow_command, command_for_all

Piece = tuple[str, str]
"""A text and its style, in rich's terms."""
Line = list[Piece]

_STYLES = {ERROR: "bold red", WARNING: "bold yellow", INFO: "bold cyan"}
_MOST_REMOVALS_IN_FULL = 5
_MOST_WARNINGS_IN_FULL = 2
_MOST_USES = 5
_TAB: Piece = ("\t", "")


def render(report: Report) -> str:
    return "".join("".join(text for text, _ in line) + "\n" for line in _lines(report, False))


def render_in_colour(report: Report) -> str:
    # A Console would wrap long schemas and expand the tabs, so only its styles are used.
    from rich.style import Style

    def paint(piece: Piece) -> str:
        return Style.parse(piece[1]).render(piece[0]) if piece[1] else piece[0]

    return "".join("".join(map(paint, line)) + "\n" for line in _lines(report, True))


def _lines(report: Report, highlight: bool) -> Iterator[Line]:
    body = _changelog if report.presentation.is_changelog else _findings
    for line in (*body(report, highlight), *_closing(report)):
        yield [piece if piece is _TAB else (printable(piece[0]), piece[1]) for piece in line]


def _findings(report: Report, highlight: bool) -> Iterator[Line]:
    def kind_of(finding: Finding) -> str:
        is_removal = finding.rule == "operator-removed"
        if finding.level == ERROR and is_removal and report.presentation.is_repeatable:
            return f"removed {finding.namespace} {finding.is_core}"
        return f"{finding.rule} {finding.silent}" if finding.level == WARNING else str(id(finding))

    for findings in group(wording.standing(report), kind_of).values():
        first = findings[0]
        most = _MOST_REMOVALS_IN_FULL if first.level == ERROR else _MOST_WARNINGS_IN_FULL
        if len(findings) > most:
            yield from _summarized(report, findings)
        else:
            for finding in findings:
                yield from _in_full(report, finding, highlight)
    excused = (finding for finding in report.findings if finding.allowed)
    for reason, findings in group(excused, _reason).items():
        ops = list(dict.fromkeys(finding.op for finding in findings))
        more = f" and {len(ops) - 3:,} more" if len(ops) > 3 else ""
        yield [("allowed", "bold green"), (f" {', '.join(ops[:3])}{more}: {reason}", "")]


def _reason(finding: Finding) -> str:
    entry = finding.allowed or {}
    return f"{entry['reason']}" + (f" (until {entry['until']})" if "until" in entry else "")


def _heading(finding: Finding, subject: str) -> Line:
    line = [(f"{finding.level}[{finding.rule}]", _STYLES[finding.level]), (f" {subject}", "bold")]
    return [*line, (f" ({wording.SILENT})", "bold magenta")] if finding.silent else line


def _labelled(label: str, text: str) -> Line:
    return [(f"  {label}:", "bold"), (f" {text}", "")]


def _uses(finding: Finding) -> list[Line]:
    shown = ", ".join(map(str, finding.used_at[:_MOST_USES]))
    more = len(finding.used_at) - _MOST_USES
    return (
        [_labelled("used at", shown + (f" and {more} more" if more > 0 else ""))] if shown else []
    )


def _in_full(report: Report, finding: Finding, highlight: bool) -> Iterator[Line]:
    yield _heading(finding, finding.op)
    side = "" if finding.new_location else " (old side)"
    yield [("  --> ", "blue"), (f"{finding.location}{side}", "")]
    for line in _schemas(finding, "  ", highlight):
        yield line
        yield from _underline(finding, "".join(text for text, _ in line[1:]))
    yield [(f"  {finding.message}", "")]
    if finding.impact:
        yield _labelled("breaks", finding.impact)
    if finding.witness:
        yield _labelled(wording.witness_label(finding), finding.witness)
    yield from _uses(finding)
    yield _labelled("fix", wording.advice(report, finding))
    yield []


def _underline(finding: Finding, schema: str) -> Iterator[Line]:
    """Marks the argument in the new schema, or in the old one if it has gone."""
    is_in_new = argument_in(finding.new or "", finding.argument) is not None
    shown = printable(schema)
    span = argument_in(shown, finding.argument)
    if span and shown == printable((finding.new if is_in_new else finding.old) or ""):
        yield [(" " * (4 + span[0]), ""), ("^" * (span[1] - span[0]), _STYLES[finding.level])]


def _summarized(report: Report, findings: list[Finding]) -> Iterator[Line]:
    """Many of one kind: a line each, and what they share once."""
    first = findings[0]
    count = counted(len({finding.old or finding.location for finding in findings}), "schema")
    if first.level == ERROR:
        yield _heading(first, f"{count} in {first.namespace}" if first.namespace else count)
        yield from _removals(findings)
        pattern = f"{first.namespace}::*" if first.namespace else "*"
        fix = f"{first.fix}, or accept them: {allow_command(report, first, pattern)}"
    else:
        yield _heading(first, count)
        for finding in findings:
            yield [(f"  {finding.op}", "bold"), (f": {finding.message}", ""), _at(finding)]
            yield from ([("  ", ""), *line] for line in _uses(finding))
        fix = first.fix
    if first.impact:
        yield _labelled("breaks", first.impact)
    if first.witness:
        yield _labelled(f"{wording.witness_label(first)}, for one", first.witness)
    yield _labelled("fix", fix)
    yield []


def _at(finding: Finding) -> Piece:
    return f" ({finding.location})", "dim"


def _removals(findings: list[Finding]) -> Iterator[Line]:
    def row(finding: Finding) -> str:
        stands_alone = finding.remarks or finding.obstacle or finding.used_at
        return f" {finding.op}" if stands_alone else finding.op.partition(".")[0]

    for siblings in group(findings, row).values():
        names = ", ".join(dict.fromkeys(finding.op for finding in siblings))
        first = siblings[0]
        more = "; ".join(filter(None, [*first.remarks, first.obstacle]))
        yield [(f"  - {names}", "red"), (f": {more}" if more else "", ""), _at(first)]
        yield from ([("  ", ""), *line] for line in _uses(first))


def _schemas(finding: Finding, indent: str, highlight: bool) -> Iterator[Line]:
    if finding.is_lint:
        if finding.new:
            yield [(f"{indent}| ", "blue"), (finding.new, "")]
        return
    old: Line = [(f"{indent}- ", "red"), (finding.old or "", "red")]
    new: Line = [(f"{indent}+ ", "green"), (finding.new or "", "green")]
    if highlight and finding.old and finding.new:
        old[1:], new[1:] = _with_changes_marked(finding.old, finding.new)
    yield from (line for line, text in ((old, finding.old), (new, finding.new)) if text)


def _with_changes_marked(old: str, new: str) -> tuple[Line, Line]:
    from difflib import SequenceMatcher

    # Escaped first, since a `##[` that is cut into pieces would not be seen later.
    before, after = (re.findall(r"\d[\w.]*|\w+|\W", printable(text)) for text in (old, new))
    removed: Line = []
    added: Line = []
    for action, start, end, new_start, new_end in SequenceMatcher(
        None, before, after
    ).get_opcodes():
        emphasis = "" if action == "equal" else "bold reverse "
        removed.append(("".join(before[start:end]), f"{emphasis}red"))
        added.append(("".join(after[new_start:new_end]), f"{emphasis}green"))
    return removed, added


def _changelog(report: Report, highlight: bool) -> Iterator[Line]:
    sections = changelog(report.findings, report.deprecated)
    for namespace, heading, findings, deprecated in sections:
        count = len({(finding.old, finding.new) for finding in findings}) + len(deprecated)
        yield [(f"{namespace}: {heading.lower()} ({count:,})", "bold underline")]
        for each in deprecated:
            yield [(f"  {each.op}", "bold"), (f": may go from {each.after} on: {each.reason}", "")]
        for same in group(findings, lambda finding: f"{finding.old} {finding.new}").values():
            yield from _schemas(same[0], "  ", highlight)
            for finding in same:
                if finding.rule == "operator-added":
                    continue
                marks = [wording.SILENT] if finding.silent else []
                if finding.breaks:
                    marks.append(f"breaks {', '.join(finding.breaks)}")
                if finding.allowed:
                    marks.append(f"allowed: {_reason(finding)}")
                label = f"    {finding.level}[{finding.rule}]", _STYLES[finding.level]
                yield [label, (f" {'; '.join([finding.message, *marks])}", ""), _at(finding)]
                yield from ([("  ", ""), *line] for line in _uses(finding))
        yield []


def _closing(report: Report) -> Iterator[Line]:
    if command := command_for_all(report):
        yield [("to accept all of these breaks:", "bold"), (f" {command}", "")]
    if report.next_version:
        yield [("next version:", "bold"), (f" {report.next_version}", "")]
    for unknown in report.unknowns:
        text = f" {unknown.location}: {wording.describe_unknown(unknown)}"
        yield [("unknown", _STYLES[WARNING]), (text, "")]
    for note in filter(None, [*report.notes, wording.fixable(report)]):
        yield [("note:", _STYLES[INFO]), (f" {note}", "")]
    broken = dict.fromkeys(f.old or f.new or f.op for f in report.findings if f.fails)
    if broken and not report.presentation.is_lint:
        yield [("Broken ops: [", "")]
        yield from ([_TAB, (schema, "")] for schema in broken)
        yield [("]", "")]
    if wording.unknowns_fail(report):
        yield [("error:", _STYLES[ERROR]), (" unknown declarations are set to fail the run", "")]
    yield [(wording.summary_line(report), "bold green" if report.ok else _STYLES[ERROR])]
