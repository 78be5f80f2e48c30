"""Operators that are only named: in lists, in strings and by converters."""

import ast

import pytest

from bccheck.common.errors import BccheckError
from bccheck.common.yaml_nodes import load_documents
from bccheck.model.facts import IN_A_RUNTIME, Role, Use
from bccheck.model.location import Location
from bccheck.readers import names
from bccheck.readers.options import Converter
from bccheck.readers.project import SourceFile

PATH = "derivatives/ops"


def use(op, line, role, **fields):
    """`?` stands for an overload that is left open."""
    namespace, _, rest = op.partition("::")
    name, _, overload = rest.partition(".")
    overload = None if overload == "?" else overload
    return Use(namespace, name, overload, role, Location(PATH, line), **fields)


def kernel(op, line, **fields):
    reason = "a list names its operator, but not its function"
    return use(op, line, Role.KERNEL, reason=reason, **fields)


def listed(op, line, source):
    return use(op, line, Role.LISTED, source=source)


def named(op, line, reason="it only names its operator", **fields):
    return use(op, line, Role.NAMED, is_tentative=True, kind="converter", reason=reason, **fields)


def in_yaml(text, path=PATH, is_named=False):
    documents = load_documents(text, path, unique_keys=False)
    return list(names.uses_in_yaml(documents, path, is_named=is_named))


SECTIONS = "supported:\n- abs.out\n- 1\nsymint:\n- d::f\nother:\n- neg\n"
SUPPORTED = [kernel("aten::abs.out", 2), kernel("d::f", 5, follows_symint=True)]


@pytest.mark.parametrize(
    ("text", "is_named", "uses"),
    [
        (f"{SECTIONS}backend: XLA", False, SUPPORTED),
        (SECTIONS, True, SUPPORTED),
        (SECTIONS, False, []),
        ("operators:\n  d::f.out: {}\n  plain: {}", False, [kernel("d::f.out", 2)]),
        ("operators:\n- plain\n- d::f\n- a::b::c", False, [kernel("d::f", 3)]),
        ("- op: abs\n- op: 1", False, [kernel("aten::abs", 1, is_tentative=True)]),
        ("- op: abs", True, [kernel("aten::abs", 1, dispatch_key=IN_A_RUNTIME)]),
        ("- kernels: []\n  op: abs", False, [kernel("aten::abs", 2, dispatch_key=IN_A_RUNTIME)]),
        ("- op: abs\n  dispatch: {}", False, [kernel("aten::abs", 1, dispatch_key=IN_A_RUNTIME)]),
        ("- func: abs", False, [kernel("aten::abs", 1, is_tentative=True)]),
        ("- func: abs", True, [kernel("aten::abs", 1)]),
        ("- func: d::f() -> int", False, [kernel("d::f", 1, kind="")]),
        ("- func: d::f() -> int\n  kernels: []", False, [kernel("d::f", 1)]),
        (
            "- abs\n- {a: b}\n---\n- d.f.out",
            True,
            [listed("aten::abs.?", 1, "abs"), listed("d::f.out", 4, "d::f.out")],
        ),
        ("- abs", False, []),
        ("abs", True, []),
        ("- name: abs(Tensor self) -> Tensor", False, []),
    ],
)
def test_the_lists_in_yaml(text, is_named, uses):
    assert in_yaml(text, is_named=is_named) == uses


def test_an_entry_of_derivatives():
    text = (
        "- name: plain\n- other: f()\n- name: mul.out(Tensor a,\n    Tensor b) -> Tensor\n"
        "  b, a: grad\n  result: x\n  dispatch: {}\n  output_differentiability: []\n"
    )
    (found,) = in_yaml(text, "a/b/derivatives.yaml")
    at = found.location
    assert (*at, at.column, at.end_line, at.end_column) == ("a/b/derivatives.yaml", 3, 9, 4, 24)
    assert found == Use("aten", "mul", "out", Role.DERIVATIVE, at)._replace(
        kind="backward",
        source="mul.out(Tensor a, Tensor b) -> Tensor",
        formulas=("a", "b", "result"),
    )


def test_a_plain_list():
    text = (
        "[\"abs\", 'd::f.out',\n\n  - X.default  # One # comment.\n"
        "d::g(int a, int b) -> int\ntorch.ops.d.h,\taten.neg, prims.sin.out]"
    )
    assert list(names.uses_in_list(text, PATH)) == [
        listed("aten::abs.?", 1, "abs"),
        listed("d::f.out", 1, "d::f.out"),
        listed("aten::X", 3, "X.default"),
        listed("d::g", 4, "d::g(int a, int b) -> int"),
        listed("d::h.?", 5, "d::h"),
        listed("aten::neg.?", 5, "aten::neg"),
        listed("prims::sin.out", 5, "prims::sin.out"),
    ]


def test_a_list_with_something_else_in_it():
    with pytest.raises(BccheckError) as error:
        list(names.uses_in_list(f"abs\n{'1' * 70}", "ops.txt"))
    assert str(error.value) == f"ops.txt:2: expected an operator's name, found `{'1' * 60}`"


@pytest.mark.parametrize(
    ("text", "uses"),
    [
        (
            " d::f.out(int a,\n  int b) -> int\n",
            [named("d::f.out", 5, "", source="d::f.out(int a, int b) -> int")],
        ),
        ("d::f(int a)", []),
        ("f(int a) -> int", []),
        (
            "\ngraph(%x):\n  %y = aten::abs(%x)\n  %z : int = prim::Constant[value=1]()\n",
            [named("aten::abs.?", 7), named("prim::Constant.?", 8)],
        ),
    ],
)
def test_a_string_in_cpp(text, uses):
    assert list(names.names_in_cpp(text, Location(PATH, 5))) == uses


@pytest.mark.parametrize(
    ("source", "uses"),
    [
        ("@convert\ndef abs(node): ...", [named("d::abs.?", 2, source="abs")]),
        ("@other\n@a.kit.convert()\ndef abs(node): ...", [named("d::abs.?", 3, source="abs")]),
        (
            "@convert(alias=['neg.out', 'e::f', 'no name', 1])\ndef abs(node): ...",
            [named(op, 2, source="abs") for op in ("d::abs.?", "d::neg.out", "e::f.?")],
        ),
        ("from kit import convert as c\n@c\ndef abs(): ...", [named("d::abs.?", 3, source="abs")]),
        ("from kit import other as c\n@c\ndef abs(): ...", []),
        ("\nconvert(abs, 1)\nconvert('neg')\nconvert()", [named("d::abs.?", 2, source="abs")]),
    ],
)
def test_the_functions_of_a_converter(source, uses):
    converters = [Converter("kit.convert", "d")]
    assert list(names.converters_in(ast.parse(source), PATH, converters)) == uses


@pytest.mark.parametrize(
    ("source", "uses"),
    [
        ("x = 1\nx = [\n  1,\n  'd::f.default',\n]", [named("d::f", 4)]),
        ("x = 'aten::relu : (Tensor) -> (Tensor)'", [named("aten::relu", 1)]),
        ("x = 'aten.add.Tensor'", [named("aten::add.Tensor", 1)]),
        ("x = 'torch.ops.d.f.default'", [named("d::f", 1)]),
        ("@on('d::f')\ndef f(): ...", [named("d::f", 1)]),
        ("def f(x='d::f'): ...", [named("d::f", 1)]),
        ("x = 'd::f failed', b'd::f', f'd::f{x}', 'd.f.out'", []),
    ],
)
def test_a_string_in_python(source, uses):
    assert list(names.names_in_python(ast.parse(source), SourceFile(PATH, source))) == uses


def test_only_the_strings_on_the_given_lines_are_walked():
    source = "a = 'one'\nb = [\n  'two',\n  'three']\nc = 'four'"
    found = names.strings_on([4], ast.parse(source), SourceFile(PATH, source))
    assert sorted(found) == [("three", (PATH, 4)), ("two", (PATH, 3))]


def test_a_tablegen_file():
    text = (
        '\n// "a::comment"\n/* "a::comment"\n*/ def A : Op<"aten::abs.out", "d::f">;\n'
        'let d = [{ "a::prose"\n}];\ndef B : Op<"Of `d::g`", a::b>;'
    )
    assert names.read_tablegen(SourceFile(PATH, text)).names == (
        named("aten::abs.out", 4),
        named("d::f", 4),
        named("d::g", 7),
    )
