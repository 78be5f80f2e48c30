"""What the readings of several files mean together."""

import pytest

from bccheck.index.linking import Linked, link
from bccheck.model.facts import (
    ClassName,
    Declaration,
    Handover,
    Helper,
    Reading,
    Requirement,
    Role,
    Site,
    Unknown,
    UnknownPart,
    Use,
)
from bccheck.model.location import Location

HERE, THERE = Location("a.cpp", 3), Location("b.cpp", 7)
PLAIN = Declaration("d::f() -> int", *HERE, Site("a.cpp"))
IN_HELPER = PLAIN._replace(text="add::f() -> int", placeholder_namespace="add")
KERNEL = Use("", "f", "", Role.KERNEL, HERE, placeholder_namespace="add")
COMPUTED = Unknown(THERE, "computed", source="define(name)")


def handed(*handovers, declaration=IN_HELPER):
    helper = Reading((declaration,), kernels=(KERNEL,), receivers=frozenset({"add", "outer"}))
    return link([helper, Reading(handovers=handovers)])


def test_plain_facts_are_gathered():
    call, need = Use("d", "f", None, Role.CALLER, THERE), Requirement("", "x", HERE, "2.4")
    one = Reading((PLAIN,), kernels=(KERNEL,), requirements=(need,))
    other = Reading((PLAIN,), (COMPUTED,), calls=(call,))
    assert link([one, other]) == Linked([PLAIN], [COMPUTED], [], [KERNEL, call], [need], {}, set())


@pytest.mark.parametrize(
    "difference",
    [
        {"text": "d::g() -> int"},
        {"line": 4},
        {"site": Site("a.cpp", "#if A")},
        {"static_of": "d.C"},
    ],
)
def test_only_the_very_same_declaration_is_a_repeat(difference):
    both = [PLAIN, PLAIN._replace(**difference)]
    assert link([Reading(tuple(both))]).declarations == both


def test_a_python_helper_counts_by_itself_only_if_no_call_of_it_was_followed():
    inside = Reading((IN_HELPER, PLAIN), (COMPUTED,))
    helpers = Reading(helpers=(Helper(HERE, inside), Helper(THERE, inside)))
    alone = link([helpers._replace(helpers=helpers.helpers[:1])])
    assert alone == Linked([IN_HELPER, PLAIN], [COMPUTED], [], [], [], {}, set())
    called = {(path, source) for path in ("a.cpp", "b.cpp") for source in ("add", "define(name)")}
    caller = Reading(followed=frozenset({HERE, THERE}))
    assert link([helpers, caller]) == Linked([], [], [], [], [], {}, called)


def test_a_helper_declares_in_each_namespace_that_it_is_handed():
    handovers = [Handover("add", "z", "", THERE), Handover("add", "d", "", THERE)]
    assert handed(*handovers) == Linked(
        [PLAIN, PLAIN._replace(text="z::f() -> int")],
        [],
        [],
        [KERNEL._replace(namespace="d"), KERNEL._replace(namespace="z")],
        [],
        {"add": handovers},
        {("a.cpp", "add")},
    )


@pytest.mark.parametrize(
    ("handovers", "expected"),
    [
        ([], {"add": "OWN"}),
        ([("add", "d", "", THERE), ("add", "near", "", HERE)], {"near": "OWN"}),
        (
            [("add", "d", "", THERE, "A"), ("add", "d", "", THERE, "B")],
            {"d": ("and", "OWN", ("or", "A", "B"))},
        ),
        (
            [("add", "", "outer", THERE, "A"), ("outer", "d", "", HERE, "B")],
            {"d": ("and", "OWN", "A", "B")},
        ),
        (
            [("add", "", "outer", THERE), ("outer", "d", "", THERE), ("outer", "e", "", HERE)],
            {"d": "OWN"},
        ),
        ([("add", "", "outer", THERE), ("outer", "", "add", THERE)], {"add": "OWN"}),
    ],
)
def test_the_namespaces_and_builds_in_which_a_library_reaches_a_helper(handovers, expected):
    declaration = IN_HELPER._replace(site=Site("a.cpp", condition="OWN"))
    linked = handed(*(Handover(*each) for each in handovers), declaration=declaration)
    assert {each.name.namespace: each.site.condition for each in linked.declarations} == expected
    assert [use.namespace or "add" for use in linked.uses] == list(expected)


def test_a_library_that_is_handed_to_nothing_may_get_any_operator_of_its_namespace():
    kernels_only = Handover("gone", "e", "", HERE, may_declare=False)
    reason = "the library is handed to `gone`, which is not found"
    assert handed(kernels_only, Handover("gone", "d", "", THERE)).unknowns == [
        Unknown(THERE, reason, "", "b.cpp", "gone", could_be="d::*")
    ]


QUOTED = Unknown(HERE, "quoted", source="f(Tensor x) -> int")


@pytest.mark.parametrize(
    ("declared", "unknowns", "counts"),
    [
        ("d::g() -> int", [COMPUTED], True),
        ("d::f.out() -> int", [COMPUTED], True),
        ("d::g() -> int", [COMPUTED, COMPUTED._replace(op="d::h")], True),
        ("d::f() -> int", [COMPUTED], False),
        ("d::g() -> int", [COMPUTED, COMPUTED._replace(op="d::f")], False),
        ("d::g() -> int", [COMPUTED._replace(op="d::h")], False),
        ("d::g() -> int", [COMPUTED._replace(is_whole_file=True)], False),
        ("d::g() -> int", [], False),
    ],
)
def test_a_quoted_schema_counts_if_a_computed_declaration_may_be_it(declared, unknowns, counts):
    reading = Reading((PLAIN._replace(text=declared),), tuple(unknowns), quoted_schemas=(QUOTED,))
    assert link([reading]).unknowns == [*unknowns, *[QUOTED] * counts]


def wrapped(name, wrapper, function, line):
    text = f"d::{name}(int[] x=(1,)) -> int"
    return Declaration(text, "a.py", line, named_by_wrapper=(wrapper, function))


def test_a_string_that_several_functions_give_a_wrapper_is_no_name():
    sound = [
        wrapped("cuda", "other", "h", 5),
        wrapped("cuda", "other", "h", 6),
        wrapped("cpu", "other", "i", 7),
        PLAIN,
    ]
    misnamed = [wrapped("cuda", "op", "f", 1), wrapped("cuda", "op", "g", 2)]
    linked = link([Reading((*misnamed, wrapped("cpu", "op", "k", 3), *sound))])
    reason = (
        "several functions give `op` the same first string, so that is no name;"
        " if the function's is, say `named_by: function` in the config"
    )
    assert linked.declarations == sound
    assert linked.unknowns == [
        Unknown(
            Location("a.py", line), reason, f"d::{name}", "a.py", f"{name}(int[] x=(1,)) -> int"
        )
        for line, name in enumerate("fgk", 1)
    ]


@pytest.mark.parametrize(
    ("source", "own", "elsewhere", "owner"),
    [
        ("class.Box", [], ["far.Box"], "far.Box"),
        ("class.Box", ["near.Box"], ["far.Box"], "near.Box"),
        ("class.Box", [], ["far.Box", "far.Box"], "far.Box"),
        ("class.Box", [], ["far.Box", "other.Box"], None),
        ("class.Bag", ["near.Box"], [], None),
        ("class.Work", [], [], "c10d.Work"),
        ("Box", ["near.Box"], [], None),
    ],
)
def test_a_class_gets_the_name_under_which_it_is_registered(source, own, elsewhere, owner):
    def classes(owners):
        return tuple(ClassName("Box", each) for each in owners)

    parts = (UnknownPart("a type", source), UnknownPart("a default", "limit()"))
    partial = PLAIN._replace(text=f"d::f(<{source}> x) -> int", unknown_parts=parts)
    linked = link([Reading((partial,), classes=classes(own)), Reading(classes=classes(elsewhere))])
    named = PLAIN._replace(
        text=f"d::f(__torch__.torch.classes.{owner} x) -> int", unknown_parts=parts[1:]
    )
    assert linked.declarations == [named if owner else partial]
