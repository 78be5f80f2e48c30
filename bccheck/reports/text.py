"""The report for people, as styled pieces that a terminal colours and a pipe gets plain."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from bccheck.common.errors import counted
from bccheck.common.matching import group
from bccheck.model.findings import ERROR, INFO, WARNING, Finding, Report
from bccheck.model.location import argument_in
from bccheck.reports import wording
from bccheck.reports.escapes import printable

Piece = tuple[str, str]
"""A text and its style, as the parameters of an ANSI escape."""
Line = list[Piece]

_BOLD, _DIM, _RED, _GREEN, _BLUE = "1", "2", "31", "32", "34"
_TITLE, _REVERSED, _PASSED, _SILENT = "1;4", "1;7", "1;32", "1;35"
_STYLES = {ERROR: "1;31", WARNING: "1;33", INFO: "1;36"}
_MOST_REMOVALS_IN_FULL = 5
_MOST_WARNINGS_IN_FULL = 2
_MOST_USES = 5
_MOST_ALLOWED = 3
_TAB: Piece = ("\t", "")


def render(report: Report) -> str:
    return "".join("".join(text for text, _ in line) + "\n" for line in _lines(report, False))


def render_in_colour(report: Report) -> str:
    def paint(piece: Piece) -> str:
        text, style = piece
        return f"\x1b[{style}m{text}\x1b[0m" if text and style else text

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
        yield [("allowed", _PASSED), (f" {_some_of(ops, _MOST_ALLOWED)}: {reason}", "")]


def _some_of(items: Sequence[object], most: int) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def _reason(finding: Finding) -> str:
    entry = finding.allowed or {}
    return f"{entry['reason']}" + (f" (until {entry['until']})" if "until" in entry else "")


def _heading(finding: Finding, subject: str) -> Line:
    line = [(f"{finding.level}[{finding.rule}]", _STYLES[finding.level]), (f" {subject}", _BOLD)]
    return [*line, (f" ({wording.SILENT})", _SILENT)] if finding.silent else line


def _labelled(label: str, text: str) -> Line:
    return [(f"  {label}:", _BOLD), (f" {text}", "")]


def _uses(finding: Finding, indent: str = "  ") -> Iterator[Line]:
    if finding.used_at:
        yield [(indent, ""), *_labelled("used at", _some_of(finding.used_at, _MOST_USES))]


def _in_full(report: Report, finding: Finding, highlight: bool) -> Iterator[Line]:
    yield _heading(finding, finding.op)
    side = "" if finding.new_location else " (old side)"
    yield [("  --> ", _BLUE), (f"{finding.location}{side}", "")]
    for line in _schemas(finding, highlight):
        yield line
        yield from _underline(finding, "".join(text for text, _ in line[1:]))
    yield [(f"  {finding.message}", "")]
    yield from (_labelled(label, text) for label, text in wording.evidence(finding))
    yield from _uses(finding, indent="")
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
        fix = f"{first.fix}, or accept them: {wording.allow_command(report, first, pattern)}"
    else:
        yield _heading(first, count)
        for finding in findings:
            yield [(f"  {finding.op}", _BOLD), (f": {finding.message}", ""), _at(finding)]
            yield from _uses(finding)
        fix = first.fix
    if first.impact:
        yield _labelled("breaks", first.impact)
    if first.witness:
        yield _labelled(f"{wording.witness_label(first)}, for one", first.witness)
    yield _labelled("fix", fix)
    yield []


def _at(finding: Finding) -> Piece:
    return f" ({finding.location})", _DIM


def _removals(findings: list[Finding]) -> Iterator[Line]:
    def row(finding: Finding) -> str:
        stands_alone = finding.remarks or finding.obstacle or finding.used_at
        return f" {finding.op}" if stands_alone else finding.op.partition(".")[0]

    for siblings in group(findings, row).values():
        names = ", ".join(dict.fromkeys(finding.op for finding in siblings))
        first = siblings[0]
        more = "; ".join(filter(None, [*first.remarks, first.obstacle]))
        yield [(f"  - {names}", _RED), (f": {more}" if more else "", ""), _at(first)]
        yield from _uses(first)


def _schemas(finding: Finding, highlight: bool) -> Iterator[Line]:
    if finding.is_lint:
        if finding.new:
            yield [("  | ", _BLUE), (finding.new, "")]
        return
    old, new = [(finding.old or "", _RED)], [(finding.new or "", _GREEN)]
    if highlight and finding.old and finding.new:
        old, new = _with_changes_marked(finding.old, finding.new)
    if finding.old:
        yield [("  - ", _RED), *old]
    if finding.new:
        yield [("  + ", _GREEN), *new]


def _with_changes_marked(old: str, new: str) -> tuple[Line, Line]:
    from difflib import SequenceMatcher

    # Escaped first, since a `##[` that is cut into pieces would not be seen later.
    before, after = (re.findall(r"\d[\w.]*|\w+|\W", printable(text)) for text in (old, new))
    removed: Line = []
    added: Line = []
    edits = SequenceMatcher(None, before, after).get_opcodes()
    for action, start, end, new_start, new_end in edits:
        emphasis = "" if action == "equal" else f"{_REVERSED};"
        removed.append(("".join(before[start:end]), emphasis + _RED))
        added.append(("".join(after[new_start:new_end]), emphasis + _GREEN))
    return removed, added


def _changelog(report: Report, highlight: bool) -> Iterator[Line]:
    from bccheck.reports.changelog import sections_of

    for namespace, heading, changes, deprecated in sections_of(report.findings, report.deprecated):
        count = len(changes) + len(deprecated)
        yield [(f"{namespace}: {heading.lower()} ({count:,})", _TITLE)]
        for each in deprecated:
            yield [(f"  {each.op}", _BOLD), (f": may go from {each.after} on: {each.reason}", "")]
        for findings in changes:
            yield from _schemas(findings[0], highlight)
            for finding in findings:
                if finding.rule != "operator-added":
                    yield _in_one_line(finding)
                    yield from _uses(finding)
        yield []


def _in_one_line(finding: Finding) -> Line:
    clauses = [finding.message]
    if finding.silent:
        clauses.append(wording.SILENT)
    if finding.breaks:
        clauses.append(f"breaks {', '.join(finding.breaks)}")
    if finding.allowed:
        clauses.append(f"allowed: {_reason(finding)}")
    label = f"    {finding.level}[{finding.rule}]", _STYLES[finding.level]
    return [label, (f" {'; '.join(clauses)}", ""), _at(finding)]


def _closing(report: Report) -> Iterator[Line]:
    if command := wording.command_for_all(report):
        yield [("to accept all of these breaks:", _BOLD), (f" {command}", "")]
    if report.next_version:
        yield [("next version:", _BOLD), (f" {report.next_version}", "")]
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
    yield [(wording.summary_line(report), _PASSED if report.ok else _STYLES[ERROR])]
