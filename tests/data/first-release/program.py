"""Uses every public name, keyword and field of the first release."""

import datetime
import json

import bccheck
from bccheck import BccheckError, Finding, Location, Report, Summary, Unreadable

MACROS = {"TORCH_EXTENSION_NAME": "acme"}
FIELDS = "rule level direction op old new breaks silent witness allowed used_at fails"

report = bccheck.check(
    old="schemas.txt",
    new="csrc",
    profile="strict",
    forward="ignore",
    allowlist="accepted.yaml",
    today=datetime.date(2027, 1, 1),
    namespaces=["acme"],
    used_by=[],
    macros=MACROS,
    changelog=True,
)
assert isinstance(report, Report) and isinstance(report.summary, Summary)
assert all(isinstance(each, Unreadable) for each in report.unknowns)
print(report.ok, tuple(report.summary)[:6], len(report.notes), len(report.warnings))
for finding in report.findings:
    assert isinstance(finding, Finding) and finding.message and finding.fix
    place = finding.new_location or finding.old_location
    assert isinstance(place, Location)
    print([getattr(finding, name) for name in FIELDS.split()], place.path, place.line)
print(bccheck.dump("csrc", macros=MACROS))
print(json.loads(bccheck.render(report, format="json"))["ok"], bool(bccheck.__version__))
try:
    bccheck.check("nowhere", "csrc")
except BccheckError:
    print("refused")
