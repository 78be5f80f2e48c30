"""The whole account of unknown declarations, from the facts of two sides."""

import pytest

from bccheck.model.facts import UnknownPart
from bccheck.model.snapshot import Malformed
from tests.commands.helpers import checked, declared, refusal, source, unknown, verdict
from tests.helpers import snapshot

F = "d::f(int a) -> ()"
KEPT = declared("d::kept() -> ()", file="kept.cpp")
REMOVED = "d::f", "the operator was removed"
NO_LONGER = "it can no longer be compared, as one() is computed"
MAY_BE = "it is no longer found, but may be the declaration at "


def account(old, new, **options):
    """Each finding as its operator, message, old text and line, and new text and line."""
    report = checked(source(*old), source(*new), **options)
    return [
        (
            *(each.op, each.message),
            *(each.old, each.old_location and each.old_location.line),
            *(each.new, each.new_location and each.new_location.line),
        )
        for each in report.findings
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([declared(F)], [unknown("d::f", line=2, file="p.cpp")],
         [("d::f", NO_LONGER, F, 1, "one()", 2)]),
        ([declared(F)], [unknown("f", line=2)], [("d::f", NO_LONGER, F, 1, "one()", 2)]),
        ([declared(F)], [unknown("", "two()", 2), unknown(line=3), unknown(line=4, file="p.cpp")],
         [("d::f", NO_LONGER, F, 1, "one()", 3)]),
        ([declared(F)], [unknown(file="p.cpp")], [(*REMOVED, F, 1, None, None)]),
        ([declared(F)], [unknown("d::g")], [(*REMOVED, F, 1, None, None)]),
        ([declared(F)], [unknown("d::f", is_partial=True)], [(*REMOVED, F, 1, None, None)]),
        ([declared(F), unknown("d::g", "g")], [declared("d::g() -> ()"), unknown(line=2)],
         [("d::f", NO_LONGER, F, 1, "one()", 2),
          ("d::g", "it cannot be compared with the old declaration, where g is computed",
           "g", 1, "d::g() -> ()", 1)]),
        ([unknown("d::f", line=2)], [], [(*REMOVED, "d::f(...) -> ...", 2, None, None)]),
        ([unknown("Box.size", owner="d.Box")], [],
         [("Box.size", "the method was removed",
           "size(__torch__.torch.classes.d.Box _0, ...) -> ...", 1, None, None)]),
        ([unknown("d::f", is_partial=True), unknown()], [],
         [("(unnamed)", "it is gone, and could not be read, as one() is computed",
           "one()", 1, None, None)]),
        ([unknown("d::f", "f")], [unknown(line=2)],
         [("d::f", "it is gone, and could not be read, as f is computed", "f", 1, None, None)]),
        ([unknown("f")], [declared("d::e() -> ()"), declared(F, 2)],
         [("f", "it cannot be compared with the old declaration, where one() is computed",
           "one()", 1, F, 2)]),
        ([unknown("d::f", is_refused=True)], [declared(F)], []),
        ([unknown(is_whole_file=True)], [declared(F)], []),
        ([unknown(is_whole_file=True)], [declared(F, file="p.cpp")],
         [("(unnamed)", "it is gone, and could not be read, as one() is computed",
           None, 1, None, None)]),
        ([unknown(is_whole_file=True)], [unknown("", "two()", 2, is_whole_file=True)],
         [("(unnamed)", "it was edited, and cannot be compared, as two() is computed",
           None, 1, None, 2)]),
        ([unknown(line=5)],
         [unknown("", "far", 1), unknown("", "near", 6), unknown("", "other", 5, "p.cpp"),
          unknown("d::g", "named", 5), unknown("", "part", 5, is_partial=True)],
         [("(unnamed)", "it was edited, and cannot be compared, as near is computed",
           "one()", 5, "near", 6)]),
        ([unknown("d::f")], [unknown("d::f", "two()", 2, "p.cpp")],
         [("d::f", "it was edited, and cannot be compared, as two() is computed",
           "one()", 1, "two()", 2)]),
        # Of two that are written alike, the one in the same file is the one that stayed.
        ([unknown(), unknown(line=2, file="p.cpp")], [unknown(file="p.cpp")],
         [("(unnamed)", "it is gone, and could not be read, as one() is computed",
           "one()", 1, None, None)]),
    ],
)  # fmt: skip
def test_what_became_of_a_declaration(old, new, expected):
    assert account(old, new) == expected


@pytest.mark.parametrize(
    ("file", "declaring", "rule"),
    [
        ("o.cpp", [], "unknown-edited"),
        ("o.cpp", ["o.cpp"], "operator-removed"),
        ("o.py", [], "operator-removed"),
    ],
)
def test_a_compiled_library_stands_for_the_cpp_that_is_gone(file, declaring, rule):
    compiled = unknown(file="_C.so", is_compiled=True)
    new = source(unknown(file="p.py"), compiled, declaring_files=frozenset(declaring))
    (finding,) = checked(source(declared(F, file=file)), new).findings
    assert finding.rule == rule
    assert finding.new_location in (None, compiled.location)


NAMED, NAMELESS = unknown("d::f", line=2), unknown(line=2)


@pytest.mark.parametrize(
    ("old", "new", "is_in_git", "expected"),
    [
        ([], [NAMED], False, [(2, "d::f", "one() is computed")]),
        ([], [NAMED], True, [(2, "d::f", "one() is computed")]),
        ([NAMED], [NAMED], False, [(2, "d::f", "one() is computed")]),
        ([NAMED], [NAMED], True, [(1, "d::f", f"{MAY_BE}o.cpp:2")]),
        ([], [NAMELESS, NAMELESS], False,
         [(2, None, "one() is computed"), (1, "d::f", f"{MAY_BE}o.cpp:2")]),
    ],
)  # fmt: skip
def test_which_unknowns_are_listed(old, new, is_in_git, expected):
    report = checked(source(declared(F), *old), source(*new), is_in_git=is_in_git)
    assert [(place.line, op, reason) for place, op, reason in report.unknowns] == expected
    assert report.summary.unknown == len(expected)


@pytest.mark.parametrize("is_in_git", [False, True])
def test_a_file_that_could_not_be_searched_for_uses_is_listed_once(is_in_git):
    side = source(KEPT, NAMELESS, unsearched=[NAMELESS])
    report = checked(side, side, is_in_git=is_in_git, fail_on_unknown=True)
    assert (report.ok, report.unknowns) == (False, ((("o.cpp", 2), None, "one() is computed"),))


def test_a_file_must_go_on_parsing_only_if_operators_depended_on_it():
    spoilt = unknown(line=3, is_whole_file=True)
    old = source(KEPT, unknown("d::f"), declaring_files=frozenset({"o.cpp"}))
    assert refusal(checked, old, source(KEPT, unreadable_imports=[spoilt])) == (
        "o.cpp:3: one() is computed\n"
        "the old side's operators depend on this file, so they cannot be compared"
    )
    assert checked(old._replace(unreadable_imports=[spoilt]), source(KEPT, spoilt)).ok
    assert checked(source(KEPT), source(KEPT, spoilt)).ok


def in_helper(text, line=1):
    """A declaration whose library is the parameter of `add`, and the unknown that says so."""
    declaration = declared(text.replace("d::", "add::"), line, placeholder_namespace="add")
    return declaration, unknown(str(declaration.name), "add", line, is_partial=True)


def test_a_namespace_that_is_no_longer_known():
    message = (
        "it can no longer be compared, as its namespace is not known, so `add` stands in for it"
    )
    assert account([KEPT, declared(F)], [KEPT, *in_helper(F, 2)]) == [
        ("d::f", message, F, 1, "add::f(int a) -> ()", 2)
    ]


def test_a_helper_may_be_renamed_but_takes_the_place_of_no_namesake():
    renamed = declared("put::f(int a) -> ()", placeholder_namespace="put")
    assert account(in_helper(F), [renamed]) == []
    assert account([declared(F), *in_helper(F)], in_helper(F)) == [(*REMOVED, F, 1, None, None)]
    assert (
        len(account([declared(F), *in_helper("d::g() -> ()")], [declared("e::f(int a) -> ()")]))
        == 2
    )


def malformed(text, is_source=True):
    declaration = declared(text, 4) if is_source else snapshot(text).declarations[0]
    return Malformed(declaration, "it is cut off", f"the fault of {text}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([malformed("d::f(", is_source=False)], []),
        ([], [malformed("d::f(")]),
        ([malformed("d::g(")], [malformed("d::g("), malformed("d::f(")]),
        ([malformed("d::f(")], [malformed("d::f(", is_source=False)]),
    ],
)
def test_a_malformed_schema_stops_the_run_if_it_is_new_or_in_a_dump(old, new):
    sides = source(KEPT, malformed=old), source(KEPT, malformed=new)
    assert refusal(checked, *sides) == "the fault of d::f("


@pytest.mark.parametrize("remains", [False, True])
def test_one_that_was_malformed_already_is_only_warned_of(remains):
    old = source(KEPT, malformed=[malformed("d::f(")], warnings=("earlier",))
    new = source(KEPT, malformed=[malformed("d::f(")] * remains, warnings=("later", "earlier"))
    report = checked(old, new)
    warning = "the old declaration at o.cpp:4 is malformed: it is cut off"
    assert (report.findings, report.warnings) == ((), ("earlier", warning, "later"))
    assert report.unknowns == ((("o.cpp", 4), "d::f", "it is malformed: it is cut off"),) * remains
    assert checked(old, new, is_in_git=True).unknowns == ()


def partial(text, *parts, line=1, file="o.cpp", **details):
    """Each part is a reason and its source, as in `a=A`."""
    parts = tuple(UnknownPart(*part.split("=")) for part in parts)
    declaration = declared(text, line, file, unknown_parts=parts, **details)
    return [declaration, unknown("d::f", repr(parts), line, file, is_partial=True)]


def test_of_several_edited_parts_the_first_is_named():
    old, new = (partial(F, *(f"{n}={name}" for n in range(20))) for name in "AB")
    new[0] = new[0]._replace(line=2)
    assert account(old, new) == [("d::f", "0, and changed from `A` to `B`", F, 1, F, 2)]


@pytest.mark.parametrize(
    ("other", "is_reversed", "messages"),
    [
        (F, False, []),
        ("(str b) -> ()", False, ["it cannot be compared, as it is made elsewhere"]),
        ("(str b) -> ()", True, ["it cannot be compared, as it is made elsewhere"]),
    ],
)
def test_a_signature_is_not_compared_with_a_schema(other, is_reversed, messages):
    sides = [partial(F, "it is made elsewhere=f", is_function_signature=True), [declared(other)]]
    assert [each[1] for each in account(*sides[:: -1 if is_reversed else 1])] == messages


def test_a_partial_twin_is_held_to_the_one_in_its_own_file():
    old = [*partial(F, "a=A"), *partial(F, "a=B", file="p.cpp")]
    assert account(old, [*old[2:], *old[:2]]) == []


def test_a_whole_twin_of_a_partial_schema_is_compared_as_it_is():
    twin = partial(".a() -> ()", "a=A", file="p.cpp")
    old, new = (source(declared(f".a(int {name}) -> ()"), *twin) for name in "ab")
    assert verdict(checked(old, new)) == "error argument-renamed"


def test_a_partial_schema_that_goes_is_removed():
    report = checked(source(KEPT, *partial(F, "a=A")), source(KEPT))
    assert verdict(report) == "error operator-removed"


@pytest.mark.parametrize(
    ("namespaces", "ops"), [(["d"], ["d::f", None]), (["d", "e"], ["d::f", "e::f", None])]
)
def test_a_namespace_narrows_the_unknowns_but_keeps_the_nameless(namespaces, ops):
    side = source(KEPT, unknown("d::f"), unknown("e::f"), unknown())
    assert [each.op for each in checked(side, side, namespaces=namespaces).unknowns] == ops
