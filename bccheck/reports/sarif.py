"""SARIF 2.1.0, as GitHub code scanning reads it. It has no suppressions, so allowed is left out."""

from __future__ import annotations

from urllib.parse import quote

from bccheck.model.findings import ERROR, INFO, WARNING, Report
from bccheck.model.location import Location
from bccheck.reports import wording
from bccheck.reports.escapes import as_json, printable
from bccheck.rules.catalogue import RULES
from bccheck.version import __version__

_LEVELS = {ERROR: "error", WARNING: "warning", INFO: "note"}
_UNKNOWN = "unknown-declaration"
_UNKNOWN_HELP = "A declaration cannot be read from source.", "Write its schema as a string literal."


def render(report: Report) -> str:
    prints = iter(wording.fingerprints_of(report))
    results = [
        _result(f.rule, _LEVELS[f.level], wording.details(report, f), f.location, next(prints))
        for f in wording.standing(report)
    ]
    level = "error" if wording.unknowns_fail(report) else "note"
    for unknown in report.unknowns:
        message = printable(wording.describe_unknown(unknown))
        results.append(_result(_UNKNOWN, level, message, unknown.location, next(prints)))
    rules = [_rule(r.id, r.summary, r.explanation, f"Fix: {r.fix}.") for r in RULES.values()]
    rules.append(_rule(_UNKNOWN, _UNKNOWN_HELP[0], _UNKNOWN_HELP[0], _UNKNOWN_HELP[1]))
    driver = {"name": "bccheck", "version": __version__, "rules": rules}
    return as_json(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [
                {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
            ],
        }
    )


def _rule(id: str, summary: str, explanation: str, fix: str) -> dict[str, object]:
    return {
        "id": id,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": explanation},
        "help": {"text": f"{explanation} {fix}"},
    }


def _result(rule: str, level: str, text: str, at: Location, fingerprint: str) -> dict[str, object]:
    uri = quote(at.path, errors="surrogateescape")
    region = {"startLine": at.line, "startColumn": at.column}
    region |= {"endLine": at.end_line, "endColumn": at.end_column}
    known = {key: value for key, value in region.items() if value}
    place = {"artifactLocation": {"uri": uri}, "region": known}
    return {
        "ruleId": rule,
        "level": level,
        # In a SARIF message `[text](target)` is a link, and `{0}` a placeholder.
        "message": {"text": text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")},
        "locations": [{"physicalLocation": place}],
        # GitHub works out `primaryLocationLineHash` itself, and warns of any other value for it.
        "partialFingerprints": {"bccheckFinding/v1": fingerprint},
    }
