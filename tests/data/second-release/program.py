"""Uses every public name, keyword and field that the second release added."""

import datetime

import bccheck
from bccheck import Deprecation, Dump, Fit, Obstacle, Support

DAY = datetime.date(2027, 1, 1)

report = bccheck.check(
    "schemas.txt",
    "csrc",
    today=DAY,
    config=True,
    released="schemas.txt",
    internal=["x"],
    changelog=True,
)
print(report.ok, report.next_version, [(each.rule, each.op) for each in report.findings])
for each in report.deprecated:
    assert isinstance(each, Deprecation)
    print(each.op, each.after, each.reason, each.location.path, each.location.line)
print(bccheck.compare_schemas("f(int a) -> ()", "f(int b) -> ()", profile="torch").ok)
report = bccheck.lint(
    "csrc",
    on=["torch@2.13"],
    profile="strict",
    allowlist="accepted.yaml",
    today=DAY,
    macros={},
    config="bccheck.yaml",
)
print([(each.rule, each.op, each.fails, each.allowed) for each in report.findings])
dump = bccheck.dump(config=True)
print(isinstance(dump, Dump), dump, [(each.op, each.location.line) for each in dump.unknowns])
support = bccheck.support("names.txt", on=["torch@2.16"], built_for="2.0", macros={}, config=False)
assert isinstance(support, Support)
print(support.ok, support.in_no_release, support.unchecked, support.warnings)
for fit in support.releases:
    assert isinstance(fit, Fit) and all(isinstance(each, Obstacle) for each in fit.problems)
    print(fit.release, fit.fits, fit.changes, [(e.op, e.location.line) for e in fit.problems])
