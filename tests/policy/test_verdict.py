"""The level and the excuse that a policy gives to what the rules detect."""

from datetime import date

import pytest

from bccheck.model.facts import Declaration
from bccheck.model.findings import Finding
from bccheck.model.location import Edit, Location
from bccheck.model.snapshot import Build, Snapshot
from bccheck.policy.allowlist import Allowlist
from bccheck.policy.comments import Comments
from bccheck.policy.entries import AllowEntry
from bccheck.policy.profiles import PROFILES, Profile
from bccheck.policy.verdict import Judged, Relevance, judge, judge_problems, worst_first
from bccheck.rules.catalogue import RULES
from bccheck.rules.compare.change import Hit, Trigger
from bccheck.rules.compare.engine import Detection
from bccheck.rules.compare.pairing import Entry
from bccheck.rules.compare.witness import Witness
from bccheck.rules.registry import Fix, Problem, Scope, Severity
from bccheck.schema.names import name_of
from bccheck.schema.parser import parse
from tests.helpers import detect

OLD, NEW = "d::f(int a) -> ()", "d::f(int b) -> ()"
STANDARD, TODAY, USE = Profile(), date(2030, 1, 2), Location("u.py", 1)
RULE = RULES["argument-renamed"]._replace(id="rule", fix="undo it")
ENTRY = AllowEntry("d::f", reason="r", location=Location("list", 3))
EXPIRED = ENTRY._replace(until=date(2030, 1, 1))
HAS_EXPIRED = "the entry at list:3 expired on 2030-01-01"


def declared(text, path, **fields):
    return Entry(Declaration(text, path, 1, column=1, **fields), parse(text))


HIT = Hit("it changed", about=0, subject="b")
FOUND = Detection(RULE, HIT, declared(OLD, "a"), declared(NEW, "b"), ("callers",))


def of_kind(severity):
    return FOUND._replace(rule=RULE._replace(severity=severity))


def judged(found=FOUND, profile=STANDARD, entries=(), uses=None, **options):
    relevance = uses and {found: uses}.get
    allowlist = Allowlist(entries, TODAY)
    results = list(judge([found], profile, allowlist, relevance=relevance, **options))
    return results[0].finding if results else None


def test_every_field_of_a_change():
    found = FOUND._replace(hit=HIT._replace(hint="see g"), witness=Witness("f(a=1)", True))
    uses = Relevance((USE,), False, remark="it hits", breaks={"saved"}, is_silent=True)
    allowlist = Allowlist([EXPIRED], TODAY)
    (result,) = judge([found], STANDARD, allowlist, relevance=lambda _: uses)
    assert result.finding == Finding(
        rule="rule",
        level="error",
        direction="backward",
        op="d::f",
        old=OLD,
        new=NEW,
        message=f"it changed; see g; it hits; {HAS_EXPIRED}",
        breaks=("callers", "saved"),
        silent=True,
        witness="f(a=1)",
        old_location=Location("a", 1),
        new_location=Location("b", 1),
        allowed=None,
        namespace="d",
        impact="callers, saved programs",
        witness_fails=True,
        is_core=False,
        fix="undo it",
        used_at=(USE,),
        reasons=("r",),
        cause="it changed",
        remarks=("see g", "it hits"),
        obstacle=HAS_EXPIRED,
        argument="b",
    )
    assert result[1:] == (name_of(OLD), parse(OLD))


@pytest.mark.parametrize(
    ("hit", "argument", "columns"),
    [
        (HIT, "b", (6, 6)),
        (Hit("", about=0), "a", (6, 1)),
        (Hit("", subject="b"), "b", (1, 6)),
        (Hit(""), "", (1, 1)),
        (detect(OLD, NEW)[0].hit._replace(subject=""), "b", (6, 6)),
    ],
)
def test_the_argument_that_a_finding_points_at(hit, argument, columns):
    finding = judged(FOUND._replace(hit=hit))
    assert finding.argument == argument
    assert (finding.old_location.column, finding.new_location.column) == columns


def test_a_removal_and_an_addition_lack_a_side():
    gone, fresh = judged(FOUND._replace(new=None)), judged(FOUND._replace(old=None))
    assert (gone.new, gone.new_location, gone.fix) == (None, None, RULES["operator-removed"].fix)
    assert (fresh.old, fresh.old_location, fresh.fix) == (None, None, "undo it")
    assert (gone.witness, gone.witness_fails, gone.used_at) == (None, False, ())
    assert judged(FOUND._replace(witness=Witness("f()", False))).witness_fails is False


@pytest.mark.parametrize(
    ("breaks", "trigger", "direction", "impact"),
    [
        (("callers",), Trigger.OMITTED, "backward", "callers that leave it out"),
        (("saved",), Trigger.BY_KEYWORD, "backward", "saved torch.export programs"),
        (
            ("kernels",),
            Trigger.ALWAYS,
            "backward",
            "kernels and C++ callers built for the old signature",
        ),
        (
            ("saved",),
            Trigger.ALWAYS,
            "forward",
            "programs made with the new schema, on an old runtime",
        ),
        ((), Trigger.ALWAYS, "forward", "nobody"),
    ],
)
def test_who_breaks(breaks, trigger, direction, impact):
    found = FOUND._replace(breaks=breaks, hit=HIT._replace(trigger=trigger), direction=direction)
    finding = judged(found, Profile(forward="error"))
    assert (finding.impact, finding.direction) == (impact, direction)


def test_a_rejection_that_breaks_nobody_says_so():
    assert judged(FOUND._replace(breaks=())).message == "it changed; only PyTorch's rule objects"
    assert judged(of_kind(Severity.HARMLESS)._replace(breaks=())).message == "it changed"


@pytest.mark.parametrize(
    ("severity", "levels"),
    {
        "REJECTED": "error error error",
        "RELABELLED": "info error info",
        "NAMED": "warning error error",
        "REPRINTED": "off error off",
        "MISSED": "error warning error",
        "UNBOUND": "error off error",
        "RISKY": "warning warning error",
        "MISMATCH": "error warning error",
        "UNCERTAIN": "warning warning error",
        "SIGNATURE": "info info error",
        "HARMLESS": "info info info",
        "FORWARD": "off off off",
    }.items(),
)
def test_the_levels_of_the_profiles(severity, levels):
    rule = RULE._replace(severity=Severity[severity])
    assert [Profile(name).level(rule) for name in PROFILES] == levels.split()


@pytest.mark.parametrize(
    ("profile", "fields", "direction", "level"),
    [
        (Profile(forward="warn"), {}, "backward", "error"),
        (Profile(forward="warn"), {}, "forward", "warning"),
        (Profile(forward="warn"), {"severity": Severity.FORWARD}, "backward", "warning"),
        (Profile(forward="warn"), {"severity": Severity.REPRINTED}, "forward", "off"),
        (Profile(overrides={"forward-incompatible": "info"}), {}, "forward", "info"),
        (Profile(), {"needs_compile": True}, "backward", "off"),
        (Profile(compile=True), {"needs_compile": True}, "backward", "error"),
        (Profile(overrides={"rule": "info"}), {"needs_compile": True}, "backward", "info"),
    ],
)
def test_the_options_that_change_a_level(profile, fields, direction, level):
    assert profile.level(RULE._replace(**fields), direction) == level


HITS = Relevance((USE,), False)
FATAL, DOUBTFUL = HITS._replace(is_fatal=True), HITS._replace(is_doubtful=True)


@pytest.mark.parametrize(
    ("severity", "uses", "profile", "level"),
    [
        ("SIGNATURE", HITS, STANDARD, "info"),
        ("SIGNATURE", FATAL, STANDARD, "error"),
        ("SIGNATURE", FATAL, Profile("torch"), "info"),
        ("SIGNATURE", FATAL, Profile(overrides={"rule": "warning"}), "warning"),
        ("SIGNATURE", FATAL._replace(is_doubtful=True), STANDARD, "warning"),
        ("SIGNATURE", DOUBTFUL, STANDARD, "info"),
        ("UNCERTAIN", FATAL, STANDARD, "warning"),
        ("REJECTED", HITS, STANDARD, "error"),
        ("REJECTED", DOUBTFUL, STANDARD, "warning"),
        ("REJECTED", Relevance((), True), STANDARD, None),
        ("REPRINTED", FATAL, STANDARD, None),
    ],
)
def test_the_uses_of_a_project_change_a_level(severity, uses, profile, level):
    finding = judged(of_kind(Severity[severity]), profile, uses=uses)
    assert (finding and finding.level) == level


@pytest.mark.parametrize(
    ("remark", "is_silent", "expected"), [("", False, True), ("r", None, True), ("r", False, False)]
)
def test_only_a_remark_on_the_uses_changes_whether_a_break_is_silent(remark, is_silent, expected):
    uses = HITS._replace(remark=remark, is_silent=is_silent)
    assert judged(FOUND._replace(silent=True), uses=uses).silent is expected


def test_a_rule_that_is_off_hides_no_later_one_and_an_entry_counts_where_nothing_is_hit():
    allowlist = Allowlist([ENTRY], TODAY)
    detections = [of_kind(Severity.REPRINTED), FOUND]
    assert not list(judge(detections, STANDARD, allowlist, relevance=lambda _: Relevance((), True)))
    assert allowlist.unused() == []


@pytest.mark.parametrize(
    ("severity", "ceiling", "expected"),
    [
        ("REJECTED", "warning", ("warning", False, True, ("r",))),
        ("REJECTED", "info", ("info", True, False, ("r",))),
        ("HARMLESS", "warning", ("info", False, False, ("r",))),
    ],
)
def test_a_ceiling_lowers_a_level_and_information_needs_no_excuse(severity, ceiling, expected):
    found = of_kind(Severity[severity])
    finding = judged(found, entries=[ENTRY], ceiling={found: ceiling}.get)
    assert (finding.level, finding.is_unguarded, bool(finding.allowed), finding.reasons) == expected


@pytest.mark.parametrize(("severity", "reasons"), [("REJECTED", ("r",)), ("HARMLESS", ())])
def test_what_breaks_nobody_uses_an_entry_only_if_it_is_shown(severity, reasons):
    found = of_kind(Severity[severity])._replace(breaks=())
    assert judged(found, entries=[ENTRY]).reasons == reasons


def test_an_entry_is_held_to_all_of_a_change():
    pinned = ENTRY._replace(regex="int a", rule="rule", old=OLD, new=NEW)
    assert judged(entries=[pinned]).allowed == pinned.as_written()
    allowlist = Allowlist([pinned._replace(rule="")], TODAY, spans_commits=True)
    results = judge(detect(OLD, "d::f(int b, int z) -> ()"), STANDARD, allowlist)
    assert [each.finding.rule for each in results if each.finding.allowed] == ["argument-renamed"]


def test_an_ignored_operator_is_marked():
    (result,) = judge([FOUND], STANDARD, Allowlist([], TODAY, ["d::*"]))
    assert result.finding.is_ignored


def build(core=(), upgraded=()):
    return Build("2.8", (), frozenset(core), tuple(upgraded), "")


TAGGED = FOUND._replace(old=declared(OLD, "a", tags=frozenset({"core"})))


@pytest.mark.parametrize(
    ("found", "installed", "is_core"),
    [
        (TAGGED, None, True),
        (FOUND, build(["d::f"]), True),
        (FOUND, build(["d::g"]), False),
        (TAGGED._replace(direction="forward"), None, False),
        (FOUND._replace(old=None), build(["d::f"]), False),
    ],
)
def test_what_is_core(found, installed, is_core):
    finding = judged(found, Profile(forward="error"), [ENTRY], build=installed)
    assert (finding.is_core, finding.fails) == (is_core, is_core)


UPGRADER = {"op": "d::f", "reason": "a TorchScript upgrader stands in for this schema"}


@pytest.mark.parametrize(
    ("found", "upgraded", "entries", "allowed"),
    [
        (FOUND, OLD, [], UPGRADER),
        (FOUND, NEW, [], None),
        (FOUND, OLD, [ENTRY], {"op": "d::f", "reason": "r"}),
        (TAGGED, OLD, [], None),
        (FOUND._replace(new=None), OLD, [], None),
        (FOUND._replace(direction="forward"), OLD, [], None),
    ],
)
def test_what_an_upgrader_excuses(found, upgraded, entries, allowed):
    finding = judged(found, Profile(forward="error"), entries, build=build(upgraded=[upgraded]))
    assert finding.allowed == allowed


def test_the_worst_comes_first():
    usual = judged()._replace(namespace="b", op="b")
    findings = [
        usual._replace(silent=True, namespace="z"),
        usual._replace(namespace="a", op="z"),
        usual._replace(op="a", direction="forward"),
        usual,
        usual._replace(direction="forward"),
        usual._replace(level="warning", silent=True),
        usual._replace(level="info", silent=True),
        usual._replace(allowed={}, silent=True),
    ]
    expected = [Judged(each, None, None) for each in findings]
    assert worst_first(expected[:3:-1], expected[3::-1]) == expected


LINT = RULE._replace(scope=Scope.LINT, breaks=("saved",))
PROBLEM = Problem(name_of(NEW), "it is wrong", USE, NEW)
FIX = Fix([Edit(USE, "x")], True)
FOR_LINT = ENTRY._replace(rule="rule")
COMMENT = "f()  # bccheck: ignore[rule]"


def comments_in(text):
    return Comments([Snapshot("", []), Snapshot("", [], text_of={"u.py": text}.get)])


def linted(problem=PROBLEM, rule=LINT, profile=STANDARD, entries=(), source="", fix=FIX):
    off = LINT._replace(id="off", severity=Severity.REPRINTED), PROBLEM
    allowlist, fixes = Allowlist(entries, TODAY), {(rule, problem): fix}
    results = judge_problems(
        [off, (rule, problem)], profile, allowlist, comments_in(source), lambda *key: fixes[key]
    )
    return next(results, None)


def test_every_field_of_a_problem():
    problem = PROBLEM._replace(
        old_text=OLD, old_location=Location("a", 2), witness="f()", fix="mend it", argument="b"
    )
    expired = EXPIRED._replace(rule="rule", regex="int a", old=OLD, new=NEW)
    finding = Finding(
        rule="rule",
        level="error",
        direction="backward",
        op="d::f",
        old=OLD,
        new=NEW,
        message=f"it is wrong; {HAS_EXPIRED}",
        breaks=("saved",),
        silent=False,
        witness="f()",
        old_location=Location("a", 2),
        new_location=USE,
        allowed=None,
        namespace="d",
        impact="",
        witness_fails=True,
        is_core=False,
        fix="mend it",
        used_at=(),
        is_lint=True,
        reasons=("r",),
        cause="it is wrong",
        obstacle=HAS_EXPIRED,
        argument="b",
        edits=(Edit(USE, "x"),),
        edits_are_safe=True,
    )
    assert linted(problem, entries=[expired]) == (finding, name_of(NEW), parse(OLD))


def test_a_problem_with_no_name_or_schema_is_counted_by_its_place():
    empty = AllowEntry(regex="^$", reason="r", rule="rule")
    finding, name, subject = linted(Problem(None, "m", USE), entries=[empty])
    assert (finding.op, finding.namespace, finding.message) == ("(unnamed)", "", "m")
    assert (name, subject, finding.fix, finding.fails) == (None, USE, "undo it", False)
    assert linted().subject == parse(NEW)


@pytest.mark.parametrize(
    ("scope", "is_lint", "witness_fails"),
    [(Scope.LINT, True, True), (Scope.USES, True, False), (Scope.SOURCES, False, False)],
)
def test_lint_needs_an_entry_with_its_rule_or_a_comment(scope, is_lint, witness_fails):
    rule = RULE._replace(scope=scope)
    finding = linted(rule=rule, entries=[ENTRY]).finding
    assert (finding.is_lint, finding.fails, finding.witness_fails) == (
        is_lint,
        is_lint,
        witness_fails,
    )
    assert linted(rule=rule, source=COMMENT).finding.fails != is_lint


def test_a_comment_accepts_a_problem_where_no_entry_does():
    finding = linted(entries=[EXPIRED._replace(rule="rule")], source=COMMENT).finding
    commented = {"op": "d::f", "rule": "rule", "reason": "a comment on its line accepts it"}
    assert (finding.allowed, finding.message, finding.obstacle) == (commented, "it is wrong", "")
    assert linted(entries=[FOR_LINT], source=COMMENT).finding.allowed["reason"] == "r"


@pytest.mark.parametrize(
    ("overrides", "severity", "level"),
    [
        ({}, Severity.DOUBTFUL, "warning"),
        ({"former": "warning"}, None, "warning"),
        ({"former": "off"}, None, None),
        ({"former": "off", "rule": "info"}, None, "info"),
    ],
)
def test_the_level_of_a_problem(overrides, severity, level):
    problem = PROBLEM._replace(formerly="former", severity=severity)
    result = linted(problem, profile=Profile(overrides=overrides))
    assert (result and result.finding.level) == level


@pytest.mark.parametrize(
    ("formerly", "own", "reason"),
    [
        ("former", [], "earlier"),
        ("former", [FOR_LINT], "r"),
        ("former", [EXPIRED._replace(rule="rule")], None),
        ("", [ENTRY], None),
    ],
)
def test_an_entry_for_the_former_rule_still_holds(formerly, own, reason):
    entries = [ENTRY._replace(rule="former", reason="earlier"), *own]
    allowed = linted(PROBLEM._replace(formerly=formerly), entries=entries).finding.allowed
    assert (allowed and allowed["reason"]) == reason


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"entries": [FOR_LINT]}, 0),
        ({"profile": Profile(overrides={"rule": "info"})}, 0),
        ({"fix": Fix((), True)}, 0),
        ({"fix": FIX._replace(is_safe=False)}, 1),
    ],
)
def test_what_has_no_safe_fix(options, count):
    finding = linted(**options).finding
    assert (len(finding.edits), finding.edits_are_safe) == (count, False)


@pytest.mark.parametrize(
    ("lines", "end_line", "accepts"),
    [
        (["", "f() // bccheck:ignore[other, rule ]"], None, True),
        (["", "/* bccheck: ignore[other] */ f('a') /* bccheck: ignore[rule] */"], None, True),
        (["", "f('a') /* bccheck: ignore[rule] */ g('b')"], None, True),
        (["", "f()  # bccheck: ignore[rules]"], None, False),
        (["", f"f('{COMMENT}')"], None, False),
        ([COMMENT, "f()", COMMENT], None, False),
        (["", "f(", COMMENT], 3, True),
        (["", "f( # note", "bccheck: ignore[rule])", COMMENT], 3, False),
    ],
)
def test_where_a_comment_counts(lines, end_line, accepts):
    location = Location("u.py", 2).spanning(end_line and 1, end_line, 1)
    assert comments_in("\n".join(lines)).accept("rule", location) == accepts
