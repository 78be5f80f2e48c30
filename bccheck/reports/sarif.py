"""SARIF 2.1.0, as GitHub code scanning reads it. It has no suppressions, so allowed is left out."""

from __future__ import annotations

from urllib.parse import quote

from bccheck.common.matching import group
from bccheck.model.findings import ERROR, INFO, WARNING, Finding, Report
from bccheck.model.location import Location
from bccheck.reports import wording
from bccheck.reports.escapes import as_json
from bccheck.rules.catalogue import RULES
from bccheck.version import __version__

_LEVELS = {ERROR: "error", WARNING: "warning", INFO: "note"}
_UNREADABLE = "A declaration cannot be read from source."


def render(report: Report) -> str:
    prints = iter(wording.fingerprints(report))
    results = [
        _result(f.rule, _LEVELS[f.level], wording.details(report, f), f.location, next(prints))
        | _fixes(f)
        for f in wording.standing(report)
    ]
    level = "error" if wording.unknowns_fail(report) else "note"
    for unknown in report.unknowns:
        message = wording.describe_unknown(unknown)
        results.append(
            _result(wording.UNKNOWN_RULE, level, message, unknown.location, next(prints))
        )
    rules = [_rule(r.id, r.summary, r.explanation, f"Fix: {r.fix}.") for r in RULES.values()]
    advice = "Write its schema as a string literal."
    rules.append(_rule(wording.UNKNOWN_RULE, _UNREADABLE, _UNREADABLE, advice))
    driver = {"name": "bccheck", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return as_json({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _rule(id: str, summary: str, explanation: str, fix: str) -> dict[str, object]:
    return {
        "id": id,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": explanation},
        "help": {"text": f"{explanation} {fix}"},
    }


def _artifact(path: str) -> dict[str, str]:
    return {"uri": quote(path, errors="surrogateescape")}


def _region(at: Location) -> dict[str, int]:
    region = {"startLine": at.line, "startColumn": at.column}
    region |= {"endLine": at.end_line, "endColumn": at.end_column}
    return {key: value for key, value in region.items() if value}


def _fixes(finding: Finding) -> dict[str, object]:
    changes = [
        {
            "artifactLocation": _artifact(path),
            "replacements": [
                {"deletedRegion": _region(location), "insertedContent": {"text": text}}
                for location, text in edits
            ],
        }
        for path, edits in group(finding.edits, lambda edit: edit.location.path).items()
    ]
    fix = {"description": {"text": finding.fix}, "artifactChanges": changes}
    return {"fixes": [fix]} if finding.edits_are_safe else {}


def _result(rule: str, level: str, text: str, at: Location, fingerprint: str) -> dict[str, object]:
    place = {"artifactLocation": _artifact(at.path), "region": _region(at)}
    return {
        "ruleId": rule,
        "level": level,
        # In a SARIF message `[text](target)` is a link, and `{0}` a placeholder.
        "message": {"text": text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")},
        "locations": [{"physicalLocation": place}],
        # GitHub works out `primaryLocationLineHash` itself, and warns of any other value for it.
        "partialFingerprints": {"bccheckFinding/v1": fingerprint},
    }
