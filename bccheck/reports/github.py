"""GitHub Actions workflow commands, followed by the text report for the log."""

from __future__ import annotations

from collections.abc import Iterator

from bccheck.model.findings import ERROR, INFO, WARNING, Report
from bccheck.model.location import Location
from bccheck.reports import markdown, text, wording
from bccheck.reports.escapes import printable

_MOST_OF_A_KIND = 10
_LONGEST_MESSAGE = 4096
_LARGEST_SUMMARY = 2**20


def render(report: Report) -> str:
    return "".join(f"{line}\n" for line in _annotations(report)) + text.render(report)


def step_summary(report: Report, bytes_used: int) -> bytes:
    """GitHub drops a summary over 1 MiB rather than trimming it."""
    whole = markdown.render(report).encode()
    if len(whole) + bytes_used <= _LARGEST_SUMMARY:
        return whole
    ending = f"\n\nThe rest is in the log. {wording.summary_line(report)}.\n".encode()
    kept = whole[: max(0, _LARGEST_SUMMARY - bytes_used - len(ending))]
    return kept.rpartition(b"\n- ")[0] + ending


def _annotations(report: Report) -> Iterator[str]:
    queues: dict[str, list[tuple[Location, str, str]]] = {ERROR: [], WARNING: []}
    for finding in wording.standing(report):
        if finding.level != INFO:
            location = finding.used_at[0] if finding.used_at else finding.location
            title = f"{finding.rule}: {finding.op}"
            queues[finding.level].append((location, title, wording.details(report, finding)))
    for unknown in report.unknowns:
        queue = queues[ERROR if wording.unknowns_fail(report) else WARNING]
        queue.append((unknown.location, "unknown", wording.describe_unknown(unknown)))
    for level, queue in queues.items():
        for location, title, message in queue[:_MOST_OF_A_KIND]:
            place = f"file={_property(location.path)},line={location.line}"
            if location.end_line == location.line:  # GitHub takes columns only within one line.
                place += f",col={location.column},endColumn={location.end_column}"
            elif location.end_line:
                place += f",endLine={location.end_line}"
            yield f"::{level} {place},title={_property(title)}::{_data(message[:_LONGEST_MESSAGE])}"
    left_out = sum(len(queue[_MOST_OF_A_KIND:]) for queue in queues.values())
    if left_out:
        more = "finding is" if left_out == 1 else "findings are"
        yield f"::notice title=bccheck::{left_out} more {more} in the summary and the log"


def _data(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(value: str) -> str:
    lines = "\n".join(map(printable, value.split("\n")))
    return _data(lines).replace(":", "%3A").replace(",", "%2C")
