"""Which declarations a use means, on facts that are made by hand."""

import pytest

from bccheck.model.facts import Declaration, Owner, Role, Site, Unknown, UnknownPart, Use
from bccheck.model.location import Location
from bccheck.model.signatures import CppKernel
from bccheck.model.snapshot import Snapshot
from bccheck.rules.linting import find_problems
from bccheck.rules.linting.side import Side

HERE = Location("a.py", 1)


def declared(text, path="ops.cpp", line=1, **fields):
    return Declaration(text, path, line, Site(path))._replace(**fields)


def use(namespace="d", name="f", overload=None, **fields):
    return Use(namespace, name, overload, Role.CALLER, HERE, kind="lookup")._replace(**fields)


def side(*declarations, only=None, **facts):
    return Side([Snapshot("", declarations, **facts)], only=only)


def names(entries):
    return [str(each.declaration.name) for each in entries]


@pytest.mark.parametrize(
    ("used", "meant"),
    [
        (use(), ["d::f", "d::f.out"]),
        (use(overload=""), ["d::f"]),
        (use(overload="other"), []),
        (use("e"), ["MY_NAME::f"]),
        (use("aten"), []),
        (use(""), ["d::f", "d::f.out", "MY_NAME::f"]),
        (use("OTHER_NAME", overload="out"), ["d::f.out"]),
    ],
)
def test_the_name_decides_only_if_no_namespace_fits(used, meant):
    heads = ["d::f(", "d::f.out(", "MY_NAME::f(", "f(__torch__.torch.classes.d.A self"]
    assert names(side(*(declared(f"{head}) -> int") for head in heads)).meant_by(used)) == meant


def test_what_a_test_declares_counts_only_where_the_project_has_no_such_operator():
    tests = [declared("d::f(int n) -> int"), declared("d::g() -> int")]
    elsewhere = Snapshot("", tests, [Unknown(HERE, "computed", "d::h")])
    found = side(declared("d::f() -> int"), elsewhere=elsewhere)
    assert [each.declaration.text for each in found.meant_by(use())] == ["d::f() -> int"]
    assert names(found.meant_by(use(name="g"))) == ["d::g"]
    assert found.is_unread(use(name="h"))


@pytest.mark.parametrize(
    ("unknown", "used", "is_unread"),
    [
        ("d::f", use(), True),
        ("d::f.out", use(), True),
        ("d::f.out", use(overload="out"), True),
        ("d::f.out", use(overload=""), False),
        ("e::f", use(), False),
        ("f", use(), True),
        ("MY_NAME::f", use(), True),
        ("MY_NAME::f", use("aten"), False),
        ("aten::f", use("aten"), True),
    ],
)
def test_a_declaration_that_cannot_be_read_may_be_the_one_meant(unknown, used, is_unread):
    whole = Unknown(HERE, "computed", unknown)
    assert side(unknowns=[whole]).is_unread(used) is is_unread
    assert not side(unknowns=[whole._replace(is_partial=True)]).is_unread(used)


def test_only_the_chosen_names_are_kept():
    uses = [use(), use(name="g"), use(name="")]
    found = side(declared("d::f() -> int"), declared("e::g() -> int"), uses=uses, only={"f"})
    assert (names(found.entries), found.uses, found.nameless) == (["d::f"], uses[:1], uses[2:])
    assert found.namespaces == {"d", "e"}


def test_a_tree_has_a_part_in_pytorchs_namespaces_only_if_it_defines_them():
    added = declared("aten::f() -> int")
    assert side(added).namespaces == set()
    assert side(added, libraries=[Owner("aten", HERE)]).namespaces == {"aten"}


def test_a_use_that_comes_twice_is_kept_in_the_form_that_can_be_checked():
    seen, unseen = use(), use(reason="computed")
    assert side(uses=[seen, unseen]).uses == side(uses=[unseen, seen]).uses == [seen]


@pytest.mark.parametrize(
    "difference",
    [
        {"location": HERE.spanning(5, 1, 9)},
        {"kind": "call"},
        {"dispatch_key": "CPU"},
        {"source": "other"},
        {"marks_effect": True},
    ],
)
def test_two_uses_on_one_line(difference):
    assert len(side(uses=[use(), use(**difference)]).uses) == 2


@pytest.mark.parametrize(
    ("fields", "count"),
    [({}, 1), ({"is_mangled": True}, 0), ({"reason": "its arguments are computed"}, 1)],
)
def test_a_mangled_name_is_not_missed(fields, count):
    found = side(uses=[use(**fields)], libraries=[Owner("d", HERE)])
    assert [rule.id for rule, _ in find_problems(found)] == ["operator-missing"] * count


def native(source, line, *parameters):
    kernel = CppKernel(f"`{source}`", parameters, ("int",), False, is_native=True)
    fields = {"role": Role.NATIVE, "kind": "kernel", "source": source, "kernel": kernel}
    return use("aten", "f", "", location=Location("a.cpp", line), **fields)


@pytest.mark.parametrize(
    ("uses", "line", "reason"),
    [
        ([native("k", 1), native("k", 2, "int"), native("k", 3, "")], 2, ""),
        ([native("k", 1), native("k", 2, "str")], 1, ""),
        ([native("g", 1, "str"), native("g", 2)], 2, ""),
        (
            [native("g_out_symint", 1, "str")],
            1,
            "the only functions of its name are other overloads'",
        ),
    ],
)
def test_the_function_that_a_dispatch_entry_means(uses, line, reason):
    found = side(declared("aten::f(int n) -> int"), declared("aten::g.a(str s) -> int"), uses=uses)
    (chosen,) = found.uses
    assert (chosen.location.line, chosen.reason) == (line, reason)
    assert (chosen.kernel is None) == bool(reason)


ONE, OTHER = "d::f(int a) -> int", "d::f(int b) -> int"


@pytest.mark.parametrize(
    ("twins", "severities"),
    [
        # One call, with a macro that each build defines otherwise.
        ([declared(ONE), declared(OTHER)], ["SUSPECT"]),
        ([declared(ONE), declared(ONE)], []),
        (
            [declared(ONE), declared(OTHER, line=2, unknown_parts=(UnknownPart("computed", "b"),))],
            [],
        ),
        ([declared(ONE, site=None), declared(OTHER, "a.py")], ["INVALID"]),
        ([declared(ONE, "a.py"), declared(ONE, "b.py")], ["DOUBTFUL"]),
        ([declared(ONE, p, placeholder_namespace="d") for p in ("a.py", "b.py")], []),
        ([declared(ONE, "a.py", placeholder_namespace="d"), declared(OTHER)], ["INVALID"]),
    ],
)
def test_whether_twins_can_meet(twins, severities):
    found = find_problems(side(*twins))
    assert [(problem.severity or rule.severity).name for rule, problem in found] == severities
