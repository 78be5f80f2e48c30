"""What a kernel receives for a value that Python or TorchScript passes."""

import ast

import pytest

from bccheck.model.signatures import UNSEEN, Value
from bccheck.rules.compare.calls import code_of, describe
from bccheck.rules.compare.values import (
    default_value,
    delivered,
    foreign_device,
    is_unseen,
    odd_values,
    script_takes,
    usual_values,
)
from bccheck.schema.parser import parse

CLASS = "__torch__.torch.classes.d.Queue"
NAMED = {
    "x": Value("Tensor", 1),
    "zero_dim": Value("tensor0d", 3),
    "int64": Value("ScalarType", 4),
    "sparse_coo": Value("Layout", 1),
    "channels_last": Value("MemoryFormat", 2),
    "cpu": Value("Device", "cpu"),
    "queue": Value(CLASS, 0),
    "unseen": UNSEEN,
}


def argument(written):
    return parse(f"d::f({written}) -> ()").arguments[0]


def value(code):
    """The value of a literal, in which the names above may stand."""
    match node := ast.parse(code, mode="eval").body:
        case ast.Name(name):
            return NAMED[name]
        case ast.Constant(constant):
            return Value("none" if constant is None else type(constant).__name__, constant)
    parts = node.keys + node.values if isinstance(node, ast.Dict) else node.elts
    return Value(type(node).__name__.lower(), tuple(value(ast.unparse(each)) for each in parts))


# A type, the values that it takes with what they become, and those that it refuses.
CONVERSIONS = [
    ("Tensor", "x; zero_dim; None; unseen", "1; [x]"),
    ("int", "2; True -> 1; zero_dim -> 3; int64 -> 4; channels_last -> 2", "2.0; None; '2'"),
    ("SymInt", "2; True -> 1; zero_dim -> 3", "2.0; int64"),
    ("QScheme", "2", "2.0"),
    ("int?", "None; True -> 1", "2.0"),
    ("float", "0.5; 2 -> 2.0; True -> 1.0; zero_dim -> 3.0", "1j; None"),
    ("complex", "1j; 0 -> 0j; 0.0 -> 0j; False -> 0j", "None; '1'"),
    ("bool", "True; 2 -> True; 0.0 -> False; 1j -> True; None -> False; zero_dim -> True", "''"),
    ("SymBool", "False; 2 -> True", "[]"),
    ("Scalar", "2; 0.5; True; 1j; int64 -> 4; sparse_coo -> 1", "zero_dim; None; channels_last"),
    ("str", "'cpu'", "1; None; cpu"),
    ("Device", "cpu; 'cpu' -> cpu", "'CPU'; 'cuda:'; 'cuda:x'; ''; None"),
    ("ScalarType", "int64; 4 -> int64", "sparse_coo; 4.0; None"),
    ("Layout", "sparse_coo; True -> sparse_coo", "int64"),
    ("NoneType", "None", "0"),
    ("Any", "x; None; [1]; {'a': 1}; (); int64 -> 4", "[]; {}; channels_last"),
    ("Union(int, str)", "1; 'a'", "True; 0.5; None"),
    (CLASS, "queue", "x"),
    ("AnyClassType", "queue", "x"),
    ("int[]", "[]; [1, unseen]; (1, True) -> [1, 1]", "1; [1, 0.5]; x; ''; None"),
    ("int[2]", "[1, 2, 3]; 1 -> [1, 1]; True -> [1, 1]", "0.5"),
    ("int[2]?", "None; 1 -> [1, 1]", "0.5"),
    ("float[3]", "0.5 -> [0.5, 0.5, 0.5]", "1"),
    ("SymInt[2]", "[1]", "1"),
    ("Tensor[]", "[x]; []", "x; [x, None]"),
    ("Tensor?[]", "[x, None]; x -> [zero_dim, zero_dim]", "[1]"),
    ("str[]", "'ab' -> ['a', 'b']; {'a': 1} -> ['a']", "1"),
    ("(Tensor, int)", "(None, 1); [x, True] -> (x, 1); x -> (zero_dim, 3)", "(x,); (x, 1, 1); 1"),
    ("Dict(str, float)", "{}; [] -> {}; {'a': 1} -> {'a': 1.0}", "{1: 1}; ['a', 1]; ''; x"),
]


@pytest.mark.parametrize(("written", "taken", "refused"), CONVERSIONS)
def test_conversions(written, taken, refused):
    wanted = argument(f"{written} a")
    for row in taken.split("; "):
        given, _, result = row.partition(" -> ")
        # `repr` tells 1 from 1.0 and True.
        assert repr(delivered(value(given), wanted.type, wanted.size)) == repr(
            value(result or given)
        )
    for given in refused.split("; "):
        assert delivered(value(given), wanted.type, wanted.size) is None, given


@pytest.mark.parametrize(
    ("given", "written", "result"),
    [
        ("'my_npu:12'", "Device", Value("Device", "my_npu:12")),
        ("zero_dim", "complex", Value("complex", 3 + 0j)),
        ("zero_dim", "ScalarType", Value("ScalarType", 3)),
        ("1", "int[2000]", Value("list", (Value("int", 1),) * 1024)),
    ],
)
def test_conversions_to_what_has_no_literal(given, written, result):
    wanted = argument(f"{written} a")
    assert delivered(value(given), wanted.type, wanted.size) == result


@pytest.mark.parametrize(
    ("written", "usual", "odd"),
    [
        ("Tensor?", "torch.full([2], 4.0); None", ""),
        ("int", "5", "torch.tensor(3); True; 9007199254740993"),
        ("SymInt?", "5; None", "torch.tensor(3); True; 9007199254740993"),
        ("float", "4.5; 5", "torch.tensor(3)"),
        ("complex", "5j; 4.5", "torch.tensor(3)"),
        ("Scalar", "5; 4.5; True; 1j", ""),
        ("bool", "False; True", "None; 2"),
        ("SymBool", "False; True", "None; 2"),
        ("str", '"text4"', ""),
        ("Device", 'torch.device("cpu"); "cpu"', ""),
        ("ScalarType", "torch.int64", ""),
        ("Layout", "torch.strided", ""),
        ("MemoryFormat", "torch.channels_last", ""),
        ("Generator", "torch.Generator()", ""),
        ("NoneType", "None", ""),
        ("Any", '5; "text4"; torch.full([2], 4.0); None', ""),
        ("Union(int, str)", '5; "text4"', ""),
        ("Storage", "", ""),
        ("int[]", "[5, 5]; []", ""),
        ("int[1]?", "[5]; 5; []; None", ""),
        ("int[9]", "[5, 5, 5, 5, 5, 5, 5, 5]; 5; []", ""),
        ("float[1]", "[4.5]; [5]; 4.5; []", ""),
        ("bool[1]", "[False]; [True]; []", ""),
        ("Any[]", "[5, 5]; []", ""),
        ("int[][]", "[[5, 5], [5, 5]]; []", ""),
        ("(bool)", "(False,); (True,)", "(None,); (2,)"),
        ("(str, float, str)", '("text4", 4.5, "text4"); ("text4", 5, "text4")', None),
        ("(Scalar, str)", '(5, "text4"); (1j, "text4")', ""),
        ("(int, Storage)", "", ""),
        ("Dict(str, int)", '{"text4": 5}', "{}"),
    ],
)
def test_samples(written, usual, odd):
    wanted = argument(f"{written} a")
    assert "; ".join(map(code_of, usual_values(wanted.type, wanted.size, 4))) == usual
    if odd is None:  # Each member is odd in turn, between the usual values of the others.
        odd = '("text0", torch.tensor(3), "text0")'
    assert "; ".join(map(code_of, odd_values(wanted.type))) == odd


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("int a", None),
        ("int a=2", Value("int", 2)),
        ("int[2] a=1", value("[1, 1]")),
        ("int[] a=3", value("[3]")),
        ("ScalarType? a=long", NAMED["int64"]),
        ("ScalarType? a=None", value("None")),
        ("ScalarType[] a=[4]", value("[int64]")),
        ('Device a="cpu"', NAMED["cpu"]),
    ],
)
def test_defaults(written, expected):
    assert default_value(argument(written)) == expected


@pytest.mark.parametrize(
    ("given", "taken", "refused"),
    [
        ("Tensor", "Tensor Tensor? float Scalar int Any t[] Generator", "bool str Tensor[]"),
        ("int", "int SymInt Layout Scalar int?", "float bool Tensor int[]"),
        ("int?", "int? SymInt?", "int float?"),
        ("int[]", "int[] SymInt[] int[]?", "int float[]"),
        ("Tensor[]", "Tensor[]", "Tensor?[] int[]"),
        ("str", "str Device", "int"),
    ],
)
def test_torchscript_converts_less(given, taken, refused):
    kinds = [*taken.split(), *refused.split()]
    own = argument(f"{given} a").type
    assert [k for k in kinds if script_takes(own, argument(f"{k} a").type)] == taken.split()


@pytest.mark.parametrize(
    ("given", "wanted", "is_taken"),
    [
        ("int", "SymInt[]", True),
        ("float", "float[]", True),
        ("int", "float[]", False),
        ("bool", "bool[]", False),
    ],
)
def test_torchscript_repeats_a_number(given, wanted, is_taken):
    types = (argument(f"{each} a").type for each in (given, wanted))
    assert script_takes(*types, may_repeat=True) is is_taken


def test_a_value_is_unseen_if_an_item_is():
    given = ["unseen", "[1, unseen]", "(unseen,)", "[1]", "'a'", "None"]
    assert [each for each in given if is_unseen(value(each))] == given[:3]


@pytest.mark.parametrize(
    ("given", "written", "name"),
    [
        (value("'npu:0'"), "Device?", "npu"),
        (Value("Device", "npu"), "Device", "npu"),
        (value("'cuda:0'"), "Device", ""),
        (value("'npu'"), "str", ""),
        (value("None"), "Device?", ""),
    ],
)
def test_a_device_that_only_a_backend_knows(given, written, name):
    assert foreign_device(given, argument(f"{written} a").type) == name


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (value("x"), "a tensor"),
        (value("'größe\"'"), '"größe\\""'),
        (value("[1, unseen]"), "another value"),
        (Value("Layout", 9), "Layout number 9"),
        (Value("list", (Value("Layout", 9),)), "another value"),
    ],
)
def test_a_value_in_a_message(given, shown):
    assert describe(given) == shown
