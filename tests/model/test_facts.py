"""What facts, signatures and findings derive from their fields."""

import pytest

from bccheck.model.facts import (
    Declaration,
    Export,
    Helper,
    Reading,
    Role,
    Unknown,
    UnknownPart,
    Use,
    names_starting,
    one_a_line,
)
from bccheck.model.findings import ERROR, UNNAMED, WARNING, Finding, Fit, Obstacle
from bccheck.model.location import Location, Piece
from bccheck.model.signatures import (
    NOTHING,
    UNSEEN,
    CppKernel,
    Parameter,
    PythonKernel,
    Value,
    gradients_in,
)
from bccheck.schema.names import OperatorName

HERE, THERE = Location("a", 3), Location("b", 4)
CLASSES = "__torch__.torch.classes"
PLAIN = Declaration("d::f.x(int a) -> ()", "a", 3)
STATIC = Declaration(f"make(int a) -> {CLASSES}.d.Probe", "a", 3, static_of="d.Probe")
FINDING = Finding(*[None] * 19)._replace(level=ERROR, direction="backward", op="d::f")


def test_the_name_and_place_of_a_declaration():
    assert (PLAIN.name, PLAIN.location) == (OperatorName("d", "f", "x"), HERE)
    assert STATIC.name == OperatorName("", "make", "", "d.Probe")


def test_a_declaration_moves_to_another_namespace():
    assert PLAIN.in_namespace("e") == PLAIN._replace(text="e::f.x(int a) -> ()")
    moved = STATIC._replace(text=f"make(int a) -> {CLASSES}.e.Probe", static_of="e.Probe")
    assert STATIC.in_namespace("e") == moved


@pytest.mark.parametrize(
    ("fields", "is_unset", "reason"),
    [
        ({}, False, ""),
        ({"text": "TORCH_EXTENSION_NAME::f() -> ()"}, True, ""),
        (
            {"placeholder_namespace": "m"},
            True,
            "its namespace is not known, so `m` stands in for it",
        ),
        ({"unknown_parts": (UnknownPart("one", "x"), UnknownPart("two", "y"))}, False, "one"),
    ],
)
def test_what_a_declaration_does_not_know(fields, is_unset, reason):
    declaration = PLAIN._replace(**fields)
    assert (declaration.has_unset_namespace, declaration.incomplete_reason) == (is_unset, reason)


@pytest.mark.parametrize("fields", [{"column": 2}, {"pieces": (Piece(0, 2, PLAIN.text),)}])
def test_a_declaration_is_located_by_its_column_or_its_pieces(fields):
    declaration = PLAIN._replace(**fields)
    spans = declaration.locate(), declaration.locate("a")
    assert [(each, each.column, each.end_column) for each in spans] == [
        (HERE, 2, 21),
        (HERE, 9, 14),
    ]


def test_lines_become_declarations():
    assert one_a_line("xy", "a") == [Declaration("x", "a", 1), Declaration("y", "a", 2)]
    (indented,) = one_a_line("x", "a", 5)
    assert (indented.column, indented.location) == (5, ("a", 1))


def test_the_name_of_an_unknown():
    assert Unknown(HERE, "", "d::f.x").name == OperatorName("d", "f", "x")
    assert Unknown(HERE, "", "Probe.f", owner="d.Probe").name == OperatorName(
        "", "f", "", "d.Probe"
    )


@pytest.mark.parametrize(
    ("name", "may"),
    [
        (OperatorName("d", "f", "out"), True),
        (OperatorName("e", "f"), False),
        (OperatorName("", "g"), True),
        (OperatorName("e", "g", "", "e.Probe"), True),
    ],
)
def test_what_an_unknown_without_a_name_may_declare(name, may):
    assert Unknown(HERE, "", could_be="d::f").may_declare(name) is may


@pytest.mark.parametrize(
    ("arguments", "glob"),
    [
        (["d"], "d::*"),
        (["d", " scan_ "], "d::scan_*"),
        (["d", "scan.out.x"], "d::scan*"),
        (["d", "e::scan"], "e::scan*"),
        (["", "e::scan"], "e::scan*"),
        (["", "scan"], "*"),
        (["TORCH_EXTENSION_NAME", "scan"], "*"),
        (["d", "::scan.out.x"], "*::scan*"),
        (["d", "MY_NAME::scan"], "*::scan*"),
    ],
)
def test_the_operators_that_a_schemas_start_allows(arguments, glob):
    assert names_starting(*arguments) == glob


@pytest.mark.parametrize(
    ("use", "operator", "op"),
    [
        (Use("d", "f", None, Role.CALLER, HERE), ("d", "f", "", ""), "d::f"),
        (Use("d", "f", "x", Role.CALLER, HERE), ("d", "f", "x", ""), "d::f.x"),
        (Use("", "f", "", Role.CALLER, HERE, owner="d.P"), ("", "f", "", "d.P"), "P.f"),
    ],
)
def test_the_operator_of_a_use(use, operator, op):
    assert (use.operator, use.op) == (operator, op)


def test_an_export_without_a_target_is_a_helper():
    assert (Export("register").is_helper, Export("ops", ()).is_helper) == (True, False)


def test_a_file_does_not_name_what_it_or_its_helpers_declare_or_implement():
    names = [Use("d", name, "x", Role.NAMED, HERE) for name in "fghij"]
    helper = Reading((PLAIN._replace(text="d::h.x() -> ()"),), kernels=(names[3],))
    reading = Reading((PLAIN,), kernels=(names[1],), helpers=(Helper(HERE, helper),))
    assert reading.with_names(names) == reading._replace(names=(names[4],))


@pytest.mark.parametrize(
    ("result", "gradients"),
    [
        (UNSEEN, None),
        (Value("list", (NOTHING,)), None),
        (Value("tuple", (UNSEEN, NOTHING)), (UNSEEN, NOTHING)),
        (NOTHING, (NOTHING,)),
    ],
)
def test_the_gradients_that_a_backward_returns(result, gradients):
    assert gradients_in(result) == gradients


@pytest.mark.parametrize(
    ("kind", "has_context"), [("fake", False), ("backward", True), ("setup", True)]
)
def test_how_a_kernel_is_called(kind, has_context):
    parameters = Parameter("x"), Parameter("out", by_position=False)
    kernel = PythonKernel("f", parameters, False, False, kind)
    assert (kernel.names, kernel.is_for_autograd) == (("x",), has_context)
    assert (kernel.label, CppKernel("f", (), (), False).label) == (f"the {kind} `f`", "f")


@pytest.mark.parametrize(
    ("fields", "is_public", "fails"),
    [
        ({}, True, True),
        ({"level": WARNING}, True, False),
        ({"allowed": {}}, True, False),
        ({"direction": "forward"}, False, True),
        ({"is_lint": True}, False, True),
        ({"is_unguarded": True}, False, True),
        ({"is_ignored": True}, False, True),
        ({"op": UNNAMED}, False, True),
    ],
)
def test_which_findings_are_public_and_which_fail(fields, is_public, fails):
    finding = FINDING._replace(**fields)
    assert (finding.is_public_change, finding.fails) == (is_public, fails)


def test_a_finding_is_on_the_new_side_unless_it_is_a_removal():
    removal = FINDING._replace(old_location=HERE)
    assert (removal.location, removal._replace(new_location=THERE).location) == (HERE, THERE)


def test_only_problems_make_a_release_unfit():
    obstacles = (Obstacle("d::f", "", HERE),)
    assert (Fit("2.1", obstacles).fits, Fit("2.1", (), obstacles, obstacles).fits) == (False, True)
