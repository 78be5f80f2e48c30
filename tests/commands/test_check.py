"""What the report of a check counts, notes and blames, from the facts of its sides."""

from datetime import date

import pytest

from bccheck.commands.check import Policy, check_snapshots
from bccheck.commands.usage.collect import Usage
from bccheck.model.facts import Role
from bccheck.model.location import Location
from bccheck.model.snapshot import Build, Malformed
from bccheck.policy.entries import AllowEntry
from bccheck.policy.profiles import Profile
from tests.commands.helpers import (
    TODAY,
    checked,
    declared,
    schemas,
    source,
    stored,
    unknown,
    verdict,
)
from tests.helpers import snapshot

A, B, C = (f"d::f(int {name}) -> ()" for name in "abc")
LONGER = "d::f(int a, int n=1) -> ()"
KEPT = declared("d::kept() -> ()", file="kept.cpp")
PAST, FUTURE = date(2020, 1, 1), date(2030, 1, 1)


def entry(op="d::f", **keys):
    return AllowEntry(op, reason="r", location=Location("list", 1), **keys)


def test_the_summary_counts_each_schema_once():
    old = ["(int a, int b) -> ()", "d::g.out(int a) -> ()", "d::h.x(int a) -> ()", "d::i() -> ()"]
    new = ["(int c, int d) -> ()", "d::h.x(int a, int b=1) -> ()", "d::j() -> ()", "d::i() -> ()"]
    sides = snapshot(schemas(old)), snapshot([*schemas(new), "d::k() -> ()"])
    report = checked(*sides, entries=[entry("d::g")])
    assert (report.ok, report.summary) == (False, (4, 5, 1, 1, 2, 0, None, None))
    assert report.presentation.remarks == ("1 C++ signature changed (see `bccheck diff`)",)
    assert (report.presentation.overloaded, report.presentation.is_changelog) == ({"d::g"}, False)
    changelog = checked(*sides, is_changelog=True)
    assert [each.op for each in changelog.findings if each.level == "info"] == [
        "d::h.x",
        "d::j",
        "d::k",
    ]
    assert (changelog.presentation.remarks, changelog.presentation.is_changelog) == ((), True)


def test_a_schema_with_one_break_left_is_not_counted_as_allowed():
    sides = snapshot("d::f(int a) -> int"), snapshot("d::f(int b) -> str")
    report = checked(*sides, entries=[entry(rule="argument-renamed")])
    assert (report.summary.broken, report.summary.allowed) == (1, 0)


def test_a_signature_that_is_listed_is_not_remarked_on():
    report = checked(snapshot(A), snapshot("d::f(int b, int n=1) -> ()"))
    assert report.presentation.remarks == ()


@pytest.mark.parametrize("is_old", [False, True])
def test_the_side_from_the_old_printer_is_named(is_old):
    sides = [snapshot(A)._replace(name=name) for name in ("first", "second")]
    sides[not is_old] = sides[not is_old]._replace(has_old_printer=True)
    assert checked(*sides).notes == (
        f"{'first' if is_old else 'second'} is from PyTorch's printer before 1.13, which shows enum"
        " types as `int` and no annotations on list elements; only the torch profile reports such"
        " differences",
    )


def test_what_a_wheel_ships_in_skipped_files_is_not_compared():
    shipped = [declared(f"d::{name}() -> ()", 3, "tests/t.cpp") for name in "gh"]
    wheel = source(declared(A), *shipped, name="acme.whl", is_wheel=True)
    new = source(shipped[0], name="acme", skipped_files=["tests/t.cpp"], skipped={"test": 1})
    report = checked(wheel, new)
    assert [each.op for each in report.findings] == ["d::f"]
    assert report.presentation.remarks == ("skipped 1 path (1 test)",)
    assert report.notes == (
        "not compared: 1 schema that acme.whl ships in files which acme skips, as at tests/t.cpp:3;"
        " name their folders in `sources`",
    )
    assert len(checked(wheel._replace(is_wheel=False), new).findings) == 2


MAKE = "make(int _0) -> __torch__.torch.classes.d.Box _0"


def test_against_a_dump_a_static_method_has_no_class():
    static = source(declared(A), declared(MAKE, static_of="d.Box"))
    dump = snapshot([A, MAKE])
    assert checked(dump, static).findings == checked(static, dump).findings == ()
    moved = source(declared(A), declared(MAKE, static_of="d.Bag"))
    assert verdict(checked(static, moved)) == "error operator-removed"


@pytest.mark.parametrize(("as_script", "is_ok"), [(False, False), (True, True)])
def test_only_pytorchs_script_takes_upgraders_from_the_build(as_script, is_ok):
    build = Build("2.13.0", (), frozenset(), (A,), "")
    assert (
        checked(snapshot(A), snapshot(B)._replace(build=build), as_torch_script=as_script).ok
        == is_ok
    )


def stale(entries, old=A, new=A, *, is_in_git=False, **policy):
    sides = (source(declared(each)) if isinstance(each, str) else each for each in (old, new))
    return check_snapshots(
        *sides, Policy(TODAY, entries=entries, **policy), is_in_git=is_in_git
    ).stale


@pytest.mark.parametrize(
    ("given", "policy", "is_stale"),
    [
        (entry(), {}, True),
        (entry(), {"new": B}, False),
        (entry(), {"namespaces": ["d"]}, False),
        (entry(until=PAST), {"namespaces": ["d"]}, True),
        (entry(until=PAST, keep=True), {}, False),
        (entry(rule="call-mismatch"), {}, False),
        (entry(rule="forward-incompatible"), {}, False),
        (entry(rule="forward-incompatible"), {"profile": Profile(forward="warn")}, True),
        (entry(), {"release": lambda: snapshot(B)}, False),
        (entry(until=PAST), {"release": lambda: snapshot(B)}, False),
        (entry(old=C, new=A),
         {"release": lambda: snapshot(C), "old": LONGER, "new": LONGER}, False),
        (entry(), {"release": lambda: snapshot(A)}, True),
        (entry(after=FUTURE), {}, False),
        (entry("d::gone", after=FUTURE), {}, True),
        (entry("d::gone", after=FUTURE), {"new": source(declared(A), unknown("d::gone"))}, False),
        (entry("d::gone", after=FUTURE), {"new": source(declared(A), unknown("d::other"))}, True),
        (entry("d::gone", after=FUTURE), {"new": source(declared(A), unknown())}, False),
        (entry("e::f", after=FUTURE), {}, False),
        (entry("e::f", after=FUTURE), {"is_in_git": True}, True),
    ],
)  # fmt: skip
def test_which_entries_are_stale(given, policy, is_stale):
    assert stale([given], **policy) == [given] * is_stale


def test_a_deprecation_keeps_no_other_entry_in_use():
    assert stale([entry(after=FUTURE), entry("e::f")]) == [entry("e::f")]


def test_an_earlier_state_is_read_only_when_it_could_matter():
    def fail():
        raise AssertionError

    for new, internal in (LONGER, []), (B, ["d::*"]):
        sides = snapshot(A), snapshot([new, "d::new() -> ()"])
        assert checked(*sides, release=fail, fork=fail, internal=internal).ok


def blamed(earlier, old=A, new=B, **policy):
    sides = (source(KEPT, declared(e)) if isinstance(e, str) else e for e in (old, new))
    return checked(*sides, **{"release": lambda: earlier, **policy})


@pytest.mark.parametrize(
    ("earlier", "is_guarded"),
    [
        (source(KEPT), False),
        (source(declared(A)), True),
        (source(declared(B)), False),
        (source(declared(C)), True),
        (source(declared("e::f(int a) -> ()")), False),
        (source(declared("TORCH_EXTENSION_NAME::f(int a) -> ()")), True),
        (source(declared(B, is_function_signature=True)), True),
        (source(unknown("d::f", file="p.cpp")), True),
        (source(unknown("f", file="p.cpp")), True),
        (source(unknown("d::g")), False),
        (source(declared(B), unknown("d::f", is_partial=True)), False),
        (source(unknown(file="src/deep/o.cpp")), True),
        (source(unknown(file="p.cpp")), False),
        (source(declared(B), unknown()), False),
        (source(unknown(file="_C.so", is_compiled=True)), True),
        (source(KEPT, skipped_files=["o.cpp"]), True),
        (source(KEPT, malformed=[Malformed(declared("d::f("), "", "")]), True),
        (snapshot("d::g() -> ()"), False),
    ],
)
def test_what_an_earlier_state_may_have_stays_guarded(earlier, is_guarded):
    report = blamed(earlier)
    assert verdict(report) == "error argument-renamed" * is_guarded
    remark = "1 operator changed, but not from what users have"
    assert report.presentation.remarks == (() if is_guarded else (remark,))


@pytest.mark.parametrize(
    ("earlier", "details", "is_guarded"),
    [
        (source(unknown(file="_C.so", is_compiled=True)), {"file": "o.py"}, False),
        (source(unknown(file="o.py")), {"file": "a/b/o.py"}, True),
        (source(declared("e::f(int a) -> ()")), {"placeholder_namespace": "d"}, True),
        (source(KEPT), {"placeholder_namespace": "d"}, False),
        (snapshot("d::g() -> ()"), {"placeholder_namespace": "d"}, True),
    ],
)
def test_the_changed_declaration_has_a_say_in_that(earlier, details, is_guarded):
    old, new = (source(declared(each, **details)) for each in (A, B))
    assert blamed(earlier, old, new).ok != is_guarded


def test_a_file_that_did_not_parse_is_no_fault_of_an_earlier_state():
    spoilt = unknown(file="h.py", is_whole_file=True)
    old, new = (source(declared(each), unreadable_imports=[spoilt]) for each in (A, B))
    assert not blamed(source(declared(A), declaring_files=frozenset({"h.py"})), old, new).ok


def test_a_dump_of_the_release_has_static_methods_without_their_class():
    old = source(KEPT, declared(MAKE, static_of="d.Box"))
    assert stale([entry("*")], old, old, release=lambda: snapshot(MAKE)) == [entry("*")]


@pytest.mark.parametrize(
    ("release", "fork", "is_ok"), [(A, A, False), (A, B, True), (B, A, True), (A, None, False)]
)
def test_a_break_must_be_one_of_the_release_and_of_the_merge_base(release, fork, is_ok):
    assert blamed(snapshot(release), fork=lambda: fork and snapshot(fork)).ok == is_ok
    assert blamed(None, fork=lambda: fork and snapshot(fork), release=None).ok == (fork == B)


@pytest.mark.parametrize(
    ("earlier", "overrides", "expected"),
    [
        ("(str b) -> ()", {}, ""),
        ("(int a, int n=1) -> ()", {"argument-renamed": "warning"}, "warning argument-renamed"),
        ("() -> ()", {}, "error argument-renamed"),
        ("() -> ()", {"required-argument-added": "warning"}, "warning argument-renamed"),
        ("() -> ()", {"required-argument-added": "info"}, ""),
    ],
)
def test_the_worst_new_break_of_the_release_caps_the_level(earlier, overrides, expected):
    old = "(str a) -> ()" if "str" in earlier else A
    new = "(str b) -> ()" if "str" in earlier else B
    report = blamed(snapshot(schemas(earlier)), old, new, profile=Profile(overrides=overrides))
    assert verdict(report) == expected


@pytest.mark.parametrize(
    ("earlier", "expected"), [(A, "warning forward-incompatible"), ("d::g() -> ()", "")]
)
def test_forward_compatibility_is_held_to_the_release_too(earlier, expected):
    new = "(int a, int[] n=[0]) -> ()"
    assert verdict(blamed(snapshot(earlier), A, new, profile=Profile(forward="warn"))) == expected


@pytest.mark.parametrize(("earlier", "is_ok"), [(A, False), (LONGER, True)])
def test_so_is_a_change_that_only_a_kernel_minds(earlier, is_ok):
    usage = Usage([stored(Role.KERNEL)._replace(call=None)])
    assert blamed(snapshot(earlier), A, LONGER, usage=usage).ok == is_ok


@pytest.mark.parametrize(
    ("earlier", "op", "is_reported"),
    [
        (source(KEPT), "d::f", False),
        (source(KEPT, unknown("d::g")), "d::f", False),
        (source(declared("d::f.other() -> ()")), "d::f", False),
        (source(declared("e::f() -> ()")), "d::f", True),
        (source(unknown("d::f")), "d::f", True),
        (source(unknown()), "d::f", True),
        (snapshot("d::g() -> ()"), "d::f", True),
        (source(KEPT), "", True),
    ],
)
def test_an_edited_unknown_counts_if_the_release_may_have_it(earlier, op, is_reported):
    old, new = (
        source(declared(text), unknown(op, text))
        for text in ("d::g(int a) -> ()", "d::g(int b) -> ()")
    )
    rules = [each.rule for each in blamed(earlier, old, new).findings]
    assert ("unknown-edited" in rules) == is_reported


def test_what_is_internal_may_change_without_a_word():
    old, new = (source(declared(text), unknown("d::g", text)) for text in (A, B))
    report = checked(old, new, internal=["e::*", "d::*"])
    assert (report.findings, report.presentation.remarks) == ((), ())


@pytest.mark.parametrize(
    ("earlier", "warnings"),
    [
        (source(KEPT, skipped_files=["kept.cpp"]), []),
        (source(declared("e::f() -> ()"), name="v1"),
         ["v1 is seen to have none of these operators"]),
        (source(KEPT, name="v1", skipped_files=["o.cpp"]),
         ["o.cpp is skipped in v1, so its operators stay guarded; to have it read there, name its"
          " folder in `sources`"]),
    ],
)  # fmt: skip
def test_a_release_that_shows_too_little_is_warned_of(earlier, warnings):
    assert list(blamed(earlier).warnings) == warnings


def test_deprecations_are_listed_by_name():
    side = source(declared("d::g() -> ()", 2), declared(A), declared(B, 5), unknown("d::h", line=3))
    entries = [entry("d::g", after=PAST, until=PAST), entry("d::*", after=FUTURE)]
    assert checked(side, side, entries=entries).deprecated == (
        ("d::f", "2030-01-01", "r", ("o.cpp", 1), A, "d"),
        ("d::g", "2030-01-01", "r", ("o.cpp", 2), "d::g() -> ()", "d"),
        ("d::h", "2030-01-01", "r", ("o.cpp", 3), "d::h", "d"),
    )


@pytest.mark.parametrize(
    ("details", "op"),
    [
        ({}, "d::f"),
        ({"overload": "out"}, "d::f.out"),
        ({"overload": None}, None),
        ({"overload": "kept"}, None),
        ({"is_optional": True}, None),
        ({"namespace": "e"}, None),
        ({"name": "g", "overload": None}, "d::g"),
    ],
)
def test_a_use_is_warned_of_if_all_that_it_may_mean_is_deprecated(details, op):
    side = snapshot(schemas([A, ".out() -> ()", ".kept() -> ()", "d::g() -> ()", "d::g.b() -> ()"]))
    entries = [entry(name, after=FUTURE) for name in ("d::f.default", "d::f.out", "d::g")]
    usage = Usage([stored(Role.CALLER)._replace(**details)])
    findings = checked(side, side, entries=entries, usage=usage).findings
    expected = op, "it is deprecated, and may go from 2030-01-01 on: r", ("model", 1)
    assert [(each.op, each.message, each.location) for each in findings] == [expected] * bool(op)
