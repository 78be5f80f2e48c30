"""Findings that are made by hand, so that a format is tested apart from the rules' wording."""

from bccheck.model.findings import (
    Deprecation,
    Finding,
    ListedUnknown,
    Presentation,
    Report,
    Summary,
)
from bccheck.model.location import Edit, Location


def at(path, line, *span):
    return Location(path, line).spanning(*span) if span else Location(path, line)


def finding(rule, op, old, new, message, **fields):
    usual = {
        "level": "error",
        "direction": "backward",
        "breaks": (),
        "silent": False,
        "witness": None,
        "old_location": at("a.txt", 1) if old else None,
        "new_location": at("b.txt", 2) if new else None,
        "allowed": None,
        "namespace": op.rpartition("::")[0],
        "impact": "",
        "witness_fails": True,
        "is_core": False,
        "fix": "undo it",
        "used_at": (),
        "cause": message,
    }
    return Finding(rule=rule, op=op, old=old, new=new, message=message, **usual | fields)


def removal(op, **fields):
    return finding("operator-removed", op, f"{op}() -> ()", None, "it was removed", **fields)


def report_of(*findings, unknowns=(), notes=(), deprecated=(), ok=None, **presentation):
    broken = sum(each.fails for each in findings)
    allowed = sum(each.allowed is not None for each in findings)
    return Report(
        not broken if ok is None else ok,
        Summary(old=9, new=8, broken=broken, allowed=allowed, unknown=len(unknowns)),
        findings,
        tuple(unknowns),
        tuple(notes),
        presentation=Presentation(**presentation),
        deprecated=tuple(deprecated),
        next_version="major" if presentation.get("is_changelog") else None,
    )


RENAMED = finding(
    "argument-renamed",
    "d::f",
    "d::f(int a) -> ()",
    "d::f(int b) -> ()",
    "`a` is now `b`",
    breaks=("callers", "saved"),
    impact="callers",
    witness="f(a=1)",
    argument="b",
    new_location=at("b.txt", 2, 6, 2, 11),
    used_at=(at("u.py", 3), at("u.py", 4)),
)
SILENT = finding(
    "default-changed",
    "d::g",
    "d::g(int n=1) -> ()",
    "d::g(int n=2) -> ()",
    "it is now 2",
    silent=True,
    witness="g()",
    witness_fails=False,
)
REMOVED = removal("d::gone")
ALLOWED = removal("d::old", allowed={"op": "d::old", "reason": "un_used"}, reasons=("un_used",))
MISMATCH = finding(
    "call-mismatch",
    "d::h",
    None,
    "d::h() -> ()",
    "too many",
    level="warning",
    is_lint=True,
    new_location=at("u.py", 1, 2, 3, 4),
)
FIXABLE = MISMATCH._replace(edits=(Edit(at("u.py", 1, 5, 1, 6), "2"),), edits_are_safe=True)
ADDED = finding("operator-added", "d::new", None, "d::new() -> ()", "it was added", level="info")
UNKNOWN = ListedUnknown(at("o.cpp", 7), "d::odd", "it is `computed`")
NAMELESS = ListedUnknown(at("o.cpp", 8), None, "no name")
DEPRECATED = Deprecation(
    "d::dated", "2030-01-01", "use\n  d::f", at("list.yaml", 3), "d::dated() -> ()", "d"
)

RENAMED_IN_DETAIL = """\
d::f: `a` is now `b`
- d::f(int a) -> ()
+ d::f(int b) -> ()
breaks: callers
stops working: f(a=1)
used at: u.py:3
used at: u.py:4
fix: undo it, or accept it: bccheck allow d::f --reason "...\""""
MISMATCH_IN_DETAIL = """\
d::h: too many
+ d::h() -> ()
fix: undo it, or accept it: bccheck allow d::h --rule call-mismatch --reason "...\""""
ADDED_IN_DETAIL = "d::new: it was added\n+ d::new() -> ()"
