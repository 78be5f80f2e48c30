"""What the parts of a schema mean, and how they are printed."""

import math

import pytest

from bccheck.schema import names
from bccheck.schema.defaults import cut_defaults
from bccheck.schema.model import Alias, Default, Type
from bccheck.schema.names import OperatorName, name_of
from bccheck.schema.parser import parse, parse_whole, surely_parses
from bccheck.schema.printer import show, show_annotated_type, show_type
from bccheck.schema.subtyping import is_subtype

CLASS = "__torch__.torch.classes.d.C"


def argument(written):
    text = f"d::f({written}) -> ()"
    assert parse(text) == parse_whole(text)
    return parse(text).arguments[-1]


def numbers(kind, *values):
    return tuple(Default(kind, value) for value in values)


@pytest.mark.parametrize(
    ("written", "default", "printed"),
    [
        ("Tensor x=None", Default("none"), "None"),
        ("bool x=True", Default("bool", True), "True"),
        ("bool x=False", Default("bool", False), "False"),
        ("int x=-3", Default("int", -3), "-3"),
        ("int x=0x1F", Default("int", 0), "0"),
        ("int x=0X1F", Default("int", 0), "0"),
        ("int x=2E3", Default("int", 2), "2"),
        ("int x=2e3", Default("float", 2000.0), "2000."),
        ("Scalar x=2.5", Default("float", 2.5), "2.5"),
        ("float x=0X10", Default("float", 16.0), "16."),
        ("float x=0.1", Default("float", 0.1), "0.10000000000000001"),
        (f"float x={2**63}", Default("float", 2.0**63), "9.2233720368547758e+18"),
        (f"float x=-{2**62}", Default("float", -(2.0**62)), f"-{2**62}."),
        ("float x=-inf", Default("float", -math.inf), "-inf"),
        ("float x=nan", Default("float", math.nan), "nan"),
        ("float x=Mean", Default("int", 1), "Mean"),
        ("complex x=long", Default("int", 4), "long"),
        ("complex x=25", Default("complex", 2j), "2.j"),
        ("Scalar x=-2j", Default("complex", -2j), "-2.j"),
        ("Scalar x=0.-2.j", Default("complex", -2j), "-2.j"),
        ("ScalarType? x=bfloat16", Default("int", 15), "15"),
        ("int x=long", Default("int", 4), "4"),
        ("Scalar x=sum", Default("str", "sum"), '"sum"'),
        ("<Tag> x=1", Default("int", 1), "1"),
        ('Tensor[] x="<computed>"', Default("str", "<computed>"), '"<computed>"'),
        ("Device x=cuda:1", Default("device", "cuda:1"), '"cuda:1"'),
        ('Device x="cpu"', Default("device", "cpu"), '"cpu"'),
        ("int[] x=[]", Default("list"), "[]"),
        ("int[] x=3", Default("repeated", items=numbers("int", 3)), "3"),
        ("int[1] x=3", Default("list", items=numbers("int", 3)), "[3]"),
        ("int[2] x=[3,3]", Default("list", items=numbers("int", 3, 3)), "3"),
        ("int[2] x=[3,4]", Default("list", items=numbers("int", 3, 4)), "[3, 4]"),
        ("int[3] x=[3,3]", Default("list", items=numbers("int", 3, 3)), "[3, 3]"),
        ("float[2] x=1", Default("list", items=numbers("float", 1.0, 1.0)), "[1., 1.]"),
        ("bool[2] x=True", Default("list", items=numbers("bool", True, True)), "[True, True]"),
        ("str x=''", Default("str", ""), '""'),
        ("str x=''''''", Default("str", ""), '""'),
        ('str x="""a"b"""', Default("str", 'a"b'), r'"a\"b"'),
        (r'str x="a\n\\"', Default("str", "a\n\\"), r'"a\n\\"'),
        (r'str x="\r"', Default("str", "\r"), r'"\015"'),
        ('str x="a\\\nb"', Default("str", "ab"), '"ab"'),
        (r'str x="\101\303\251"', Default("str", "Aé"), '"Aé"'),
        (r'str x="\0)+\/.)"', Default("str", "é"), '"é"'),
        (r'str x="\377"', Default("str", "\udcff"), r'"\377"'),
        ('str x="\udcff"', Default("str", "?"), '"?"'),
        ('str x="($0! -> )"', Default("str", "($0! -> )"), '"($0! -> )"'),
    ],
)
def test_defaults(written, default, printed):
    assert argument(written).default == default
    declared = written.partition("=")[0]
    assert show(parse(f"d::f({written}) -> ()")) == f"d::f({declared}={printed}) -> ()"


def alias(before, after=None, is_write=False, element=None):
    return Alias(
        frozenset(before), frozenset(before if after is None else after), is_write, element
    )


@pytest.mark.parametrize(
    ("written", "expected", "labels", "is_mutated"),
    [
        ("Tensor(a)", alias("a"), "a", False),
        ("Tensor(b|a!)", alias("ab", is_write=True), "ab", True),
        ("Tensor(a -> *)", alias("a", "*"), "a", False),
        ("Tensor(a! -> b)?", alias("a", "b", True), "ab", True),
        ("Tensor(a)[]", alias("", element=alias("a")), "a", False),
        ("Tensor(a!)[]", alias("", None, True, alias("a", is_write=True)), "a", True),
        ("Tensor(a!)[](b)", alias("b", element=alias("a", is_write=True)), "ab", True),
        ("Tensor!", alias(["$0"], "", True), ["$0"], True),
    ],
)
def test_annotations(written, expected, labels, is_mutated):
    found = argument(f"{written} x")
    assert (found.alias, found.alias.labels) == (expected, set(labels))
    assert (found.is_mutated, found.is_out) == (is_mutated, False)
    assert show_annotated_type(found) == written


def test_out_arguments_are_written_to_and_stand_after_the_star():
    text = "d::f(Tensor(a!) x, *, int n, Tensor(b) y, Tensor(c!) out, Tensor(d!) more) -> ()"
    assert [each.is_out for each in parse(text).arguments] == [False, False, False, True, True]
    assert parse(text).first_out == 3
    assert parse("d::f(Tensor x, int n) -> ()").first_out == 2


@pytest.mark.parametrize(
    ("written", "shown", "compared"),
    [
        ("SymInt[]?", "SymInt[]?", "int[]?"),
        ("int??", "int?", "int?"),
        ("elem[]", "elem[]", "t[]"),
        ("(SymInt, Layout[], elem)", "(int, int[], elem)", "(int, int[], t)"),
        ("(Tensor(a), int)", "(Tensor, int)", "(Tensor, int)"),
        ("Future(Dict(str, elem))", "Future(Dict(str, elem))", "Future(Dict(str, t))"),
        ("Union(str, Union(int, Tensor))", "Union(Tensor, int, str)", "Union(Tensor, int, str)"),
        ("Union(int, float, complex, None)", "Scalar?", "Scalar?"),
        ("Union(Scalar, int, str)", "Union(Scalar, str)", "Union(Scalar, str)"),
        ("Union(int?, str)", "Union(NoneType, int, str)", "Union(NoneType, int, str)"),
    ],
)  # fmt: skip
def test_types(written, shown, compared):
    found = argument(f"{written} x")
    assert (show_type(found.type), show_type(found.compared_type)) == (shown, compared)


def test_the_parts_of_a_type():
    written = argument("Dict(str, int)[]? x").type
    parts = ["Dict(str, int)[]?", "Dict(str, int)[]", "Dict(str, int)", "str", "int"]
    assert list(map(show_type, written.parts)) == parts
    assert (written.required, written.core) == written.parts[1:3]
    assert show_type(written.with_core(Type("bool"))) == "bool[]?"
    assert argument("int[2.5] x").size == 2


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("int", "Any"),
        ("int", "int?"),
        ("NoneType", "int?"),
        ("int?", "Scalar?"),
        ("float", "Scalar"),
        ("Union(int, float)", "Scalar"),
        ("int?", "Union(int, str, None)"),
        ("Union(int, str)", "Union(int, str, Tensor)"),
        ("Union(int, str)", "Union(int, str)?"),
        (CLASS, "AnyClassType"),
        ("(int, str)", "(Scalar, str)"),
        ("Future(int)", "Future(Scalar)"),
        ("Await(int)", "Await(Scalar)"),
    ],
)
def test_a_subtype_fits_one_way(narrow, wide):
    narrow, wide = (argument(f"{each} x").compared_type for each in (narrow, wide))
    assert is_subtype(narrow, wide) and is_subtype(narrow, narrow)
    assert not is_subtype(wide, narrow)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bool", "Scalar"),
        ("str", "int?"),
        ("int[]", "Scalar[]"),
        ("RRef(int)", "RRef(Scalar)"),
        ("Future(int)", "Await(int)"),
        ("(int, str)", "(int, str, str)"),
        ("(int, str)", "(int, int)"),
        ("Tensor", "AnyClassType"),
        ("Union(int, str)?", "Union(int, str, Tensor, None)"),
    ],
)
def test_types_that_fit_neither_way(one, other):
    one, other = (argument(f"{each} x").compared_type for each in (one, other))
    assert not is_subtype(one, other) and not is_subtype(other, one)


@pytest.mark.parametrize(
    "text",
    [
        "d::f(Tensor! a, Tensor($3! -> ) b, Tensor! c) -> Tensor!",
        "d::f(int a, *, int b, int c) -> (int, ...)",
        "d::f.g(...) -> ...",
        "d::f() -> ((int, int))",
        "d::f(Tensor(b|a -> *) x, Tensor(a)[](b) y, int[2]? z) -> Tensor(a)[] parts",
    ],
)
def test_a_schema_prints_as_it_was_read(text):
    assert show(parse(text)) == text


def test_a_lone_return_is_bracketed_on_request():
    assert show(parse("d::f() -> int"), bracket_lone_return=True) == "d::f() -> (int)"


def test_a_comment_hides_the_rest_of_its_line():
    assert not surely_parses("d::f(int x # first, int y) -> ()")
    assert parse("d::f(int x) -> int # or, int") == parse("d::f(int x) -> int")


@pytest.mark.parametrize(
    ("text", "name", "packet", "shown", "library"),
    [
        ("d::f(int x) -> ()", ("d", "f", "", ""), "d::f", "d::f", "d"),
        ("d :: f . out(int x) -> ()", ("d", "f", "out", ""), "d::f", "d::f.out", "d"),
        ("d::\tf() -> ()", ("d", "f", "", ""), "d::f", "d::f", "d"),
        ("f.out(int x) -> ()", ("", "f", "out", ""), "f", "f.out", ""),
        ("f() -> ()", ("", "f", "", ""), "f", "f", ""),
        (f"e::f({CLASS} x) -> ()", ("e", "f", "", ""), "e::f", "e::f", "e"),
        (f"f.g( {CLASS} _0, int x) -> ()", ("", "f", "g", "d.C"), "f", "C.f.g", "d"),
    ],
)
def test_a_name_is_the_same_with_and_without_the_grammar(text, name, packet, shown, library):
    found, schema = name_of(text), parse(text)
    assert found == (schema.namespace, schema.name, schema.overload, schema.owner) == name
    assert found.packet == schema.packet == names.packet_of(text) == packet
    assert str(found) == schema.op == shown
    assert found.library == library


def test_a_name_without_its_namespace():
    assert name_of("d::f.out").unqualified == OperatorName("", "f", "out")
    assert name_of(f"f({CLASS} _0) -> ()").unqualified == OperatorName("", "f", "", "C")


def test_a_schema_moves_to_another_namespace():
    assert names.in_namespace('d::f(str s="a::b") -> ()', "e") == 'e::f(str s="a::b") -> ()'
    method = f"f({CLASS} _0) -> {CLASS} _0"
    assert names.in_namespace(method, "e") == method.replace(".d.", ".e.")


def test_only_a_name_of_several_words_in_capitals_is_taken_for_a_macro():
    spellings = ["TORCH_EXTENSION_NAME", "MY_NS_cuda", "_C", "NCCL", "X_Y", "my_ops", "MY_ops"]
    assert list(filter(names.is_unset_macro, spellings)) == spellings[:2]


def test_a_methods_default_is_a_value_where_it_is_schema_syntax():
    method = parse(f"f({CLASS} _0, int _0=1, str[] names=[a, b], int n=2) -> ()")
    defaults = [None, Default("int", 1), Default("verbatim", "[a, b]"), Default("int", 2)]
    assert [each.default for each in method.arguments] == defaults


def test_defaults_are_cut_where_the_next_argument_starts():
    text = 'f(int a, str b="x, int y=1", Dict(str, int) c={k: 1, m: 2}) -> int'
    defaults = [("b", '"x, int y=1"'), ("c", "{k: 1, m: 2}")]
    assert cut_defaults(text) == ("f(int a, str b, Dict(str, int) c) -> int", defaults)
