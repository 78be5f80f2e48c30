"""What C++ registers without a library, and the operators that it looks up."""

import pytest

from bccheck.model.facts import Role, Use
from bccheck.model.location import Location
from bccheck.model.signatures import CppKernel
from tests.readers.cpp.reading import declared, read, span

HERE = Location("ops.cpp", 2)


@pytest.mark.parametrize(
    "source",
    [
        "RegisterOperators r{A}; r.op(B);",
        "RegisterOperators(A).op().op(B);",
        "auto r = c10::RegisterOperators().op(A); std::move(r).op(B);",
        "void add(RegisterOperators* r, RegisterOperators&& s) { r->op(A)->op(B); }",
        "void add(RegisterOperators&& r) { r.op(A); r.op(B); r.other(C); s.op(C); }",
        "using R = c10::RegisterOperators; typedef R S; R r(A); S s(B);",
        'RegisterOperators r(A); r.op("d::b", RegisterOperators::options().catchAllKernel(&f));',
        'RegisterOperators r(A); r.op("d::b", options().kernel<F, &f>(CPU).alias(x).kernel());',
        'RegisterOperators r(A); r.op(options().schema("d::b").schema().kernel(CPU, &f).x);',
        'RegisterOperators r(A); r.op("d::b", [](bool) { x.schema("c").kernel(g); });',
        "RegisterOperators r(A); r.op(B); RegisterOperators::Other s(C); RegisterOperators t[C];",
        "RegisterOperators r(A); r.op(B); RegisterOperators(all); RegisterOperators(Operator, x);",
    ],
)
def test_each_operator_of_a_registry_has_its_function_for_a_kernel(source):
    for name in "ABC":
        source = source.replace(f"({name})", f'("d::{name.lower()}", &f)')
        source = source.replace(f"{{{name}}}", f'{{"d::{name.lower()}", &f}}')
    reading = read(f"void f(bool);\n{source}")
    assert [each[:3] for each in reading.declarations] == [
        (f"d::{name}(bool _0) -> ()", "ops.cpp", 2) for name in "ab"
    ]
    assert [(use.op, use.kernel.parameters) for use in reading.kernels] == [
        (f"d::{name}", ("bool",)) for name in "ab"
    ]
    assert reading.unknowns == ()


def test_a_registry_may_take_a_schema_alone():
    reading = read('RegisterOperators().op("d::f() -> ()");')
    assert ([each.text for each in reading.declarations], reading.kernels) == (["d::f() -> ()"], ())


def test_a_computed_schema_stands_at_its_call():
    found = read("RegisterOperators\n(a, f)\n.op\n(b, f);").unknowns
    assert [(each.location.line, each.source) for each in found] == [(1, "{a}"), (3, "{b}")]


def test_a_library_that_is_named_beside_a_registry_changes_nothing():
    assert declared('Library; RegisterOperators().op("d::f() -> ()", g);') == ["d::f() -> ()"]


SCHEMA = '"d::f() -> ()"'
ANALYSIS = "aliasAnalysisFromSchema()"


@pytest.mark.parametrize(
    ("source", "found"),
    [
        (f"Operator({SCHEMA}, run)", "d::f() -> ()"),
        (f"Operator op{{{SCHEMA}, run}}", "d::f() -> ()"),
        (f'OperatorGenerator("f() -> ()", run, {ANALYSIS})', "_ops::f() -> ()"),
        ("Operator(c10::prim::f, run, x, AliasAnalysisKind::PURE)", "prim::f(...) -> ..."),
        (f"Operator(c10::Symbol::fromQualString(s), run, {ANALYSIS})", "d::s(...) -> ..."),
        (f'Operator(Symbol::aten("f"), run, {ANALYSIS})', "aten::f(...) -> ..."),
    ],
)
def test_an_operator_of_torchscripts(source, found):
    reading = read(f'auto s = "d::s"; {source}')
    assert [(each.text, each.tags) for each in reading.declarations] == [(found, {"torchscript"})]
    assert reading.kernels == reading.unknowns == ()


@pytest.mark.parametrize(
    "first", ["schema", "prim", "other::f", "prim::f(x)", 'Other::aten("f")', "Symbol::aten"]
)
def test_with_an_alias_analysis_it_is_torchscripts_whatever_its_schema(first):
    assert declared(f"Operator({first}, run, {ANALYSIS})") == ["its schema is computed"]


@pytest.mark.parametrize(
    "source",
    [
        f"Operator({SCHEMA})",
        f"x.Operator({SCHEMA}, run)",
        f"x->Operator({SCHEMA}, run)",
        f"~Operator({SCHEMA}, run)",
        f"Operator[{SCHEMA}, run]",
        'Operator("f() -> ()", run)',
        'Operator("d::f", run)',
        f"Operator(prim::f, {ANALYSIS})",
        "Operator(prim::f, run, other)",
    ],
)
def test_other_things_are_called_operator_too(source):
    assert declared(source) == []


def calls(code, before=""):
    return read(f"{before}\n{code}").calls


@pytest.mark.parametrize(
    ("code", "op"),
    [
        ('findSchemaOrThrow("d::f", "out")', ("d", "f", "out")),
        ('findSchemaOrThrow(name, "").call(x); typed<void()>()', ("d", "f", "")),
        ('findSchema({"d::f", "out"}, other).typed', ("d", "f", "out")),
        ("ATEN_OP(add)", ("aten", "add", "")),
        ("ATEN_FN2(add, Tensor)", ("aten", "add", "Tensor")),
    ],
)
def test_a_look_up(code, op):
    (use,) = calls(code, 'auto name = "d::f";')
    assert use == Use(*op, Role.KERNEL, HERE, kind="lookup")
    assert span(use.location) == (2, 1, 2, code.index("(") + 1)


def test_a_struct_of_atens_has_the_overload_in_its_name():
    assert calls("at::_ops::add_Tensor") == (
        Use("aten", "add_Tensor", None, Role.KERNEL, HERE, is_mangled=True, kind="lookup"),
    )


def test_a_call_through_the_stable_abi():
    reason = "it passes its arguments on a stack"
    assert calls('torch_call_dispatcher("d::f", "out", stack, version);') == (
        Use("d", "f", "out", Role.KERNEL, HERE, kind="call", reason=reason),
    )


@pytest.mark.parametrize(
    "code", ["return findSchema(a);", "x.findSchema(a);", "findSchema(a) b", "; findSchema(a, b"]
)
def test_a_look_up_of_a_computed_name(code):
    reason = "the name of its operator is computed"
    assert calls(code) == (Use("", "", None, Role.KERNEL, HERE, kind="lookup", reason=reason),)


@pytest.mark.parametrize(
    "code", ["Handle findSchema(Name name);", "x.findSchema = 1;", '_ops("d::f");', "_ops::"]
)
def test_what_looks_nothing_up(code):
    assert calls(code) == ()


def typed(written):
    before = "namespace n { using B = bool; Tensor g(Tensor x) { return x; }"
    (use,) = calls(f"auto op = findSchema(name).value().typed<{written}>(); }}", before + NAME)
    return use


NAME = 'auto name = "d::f";'


def test_a_typed_look_up_is_a_call_by_that_signature():
    kernel = CppKernel("the signature in `typed`", ("bool",), ("bool",), False, names=("b",))
    source = "typed<B(B b)>"
    assert typed("B (B b)") == Use(
        "d", "f", "", Role.KERNEL, HERE, kernel=kernel, source=source, kind="call"
    )


def test_a_typed_look_up_does_not_run_the_function_whose_type_it_takes():
    assert typed("decltype(g)").kernel == CppKernel(
        "the signature in `typed`", ("Tensor",), ("Tensor",), False, names=("x",), scope=("n",)
    )


@pytest.mark.parametrize(
    ("written", "reason"),
    [("F" * 90, f"the type `{'F' * 90}` is not found"), ("R(A...)", "it passes any arguments")],
)
def test_a_typed_look_up_that_is_unchecked(written, reason):
    source = f"typed<{written}>"[:80]
    assert typed(written) == Use(
        "d", "f", "", Role.KERNEL, HERE, source=source, kind="call", reason=reason
    )
