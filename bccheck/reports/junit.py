"""JUnit XML: a break is a failure, an allowed or unknown one is skipped."""

from __future__ import annotations

from collections import Counter
from xml.etree import ElementTree

from bccheck.model.findings import Report
from bccheck.model.location import Location
from bccheck.reports import wording
from bccheck.reports.escapes import printable


def render(report: Report) -> str:
    suite = _Suite()
    for finding in report.findings:
        outcome, message = "failure" if finding.fails else "system-out", finding.message
        if finding.allowed:
            outcome, message = "skipped", str(finding.allowed["reason"])
        name = f"{finding.op} [{finding.rule}]"
        suite.add(name, outcome, message, wording.details(report, finding), finding.location)
    outcome = "failure" if wording.unknowns_fail(report) else "skipped"
    for unknown in report.unknowns:
        text = wording.describe_unknown(unknown)
        suite.add(f"{unknown.location} [unknown]", outcome, text, text, unknown.location)
    if report.ok:
        summary = printable(wording.summary_line(report))
        suite.add("schemas are compatible", "system-out", "", summary)
    return suite.xml()


def render_error(message: str) -> str:
    """A report with one error, for a run that could not read its input."""
    suite = _Suite()
    lines = list(map(printable, message.split("\n")))
    suite.add("inputs are readable", "error", lines[0], "\n".join(lines))
    return suite.xml()


class _Suite:
    def __init__(self) -> None:
        self._element = ElementTree.Element("testsuite", name="bccheck")
        self._names: Counter[str] = Counter()
        self._outcomes: Counter[str] = Counter()

    def add(
        self, name: str, outcome: str, message: str, text: str, at: Location | None = None
    ) -> None:
        self._names[name] += 1
        self._outcomes[outcome] += 1
        if self._names[name] > 1:  # GitLab keeps only the first test of a name.
            name += f" ({self._names[name]})"
        case = ElementTree.SubElement(
            self._element, "testcase", classname="bccheck", name=printable(name), time="0"
        )
        if at:
            case.attrib |= {"file": printable(at.path), "line": str(at.line)}
        attributes = {} if outcome == "system-out" else {"message": printable(message)}
        ElementTree.SubElement(case, outcome, attributes).text = text

    def xml(self) -> str:
        counts = {
            "tests": str(self._outcomes.total()),
            "failures": str(self._outcomes["failure"]),
            "errors": str(self._outcomes["error"]),
        }
        self._element.attrib |= counts | {"skipped": str(self._outcomes["skipped"])}
        root = ElementTree.Element("testsuites", counts)
        root.append(self._element)
        ElementTree.indent(root)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
