"""What a schema that does not parse is told, and where. `^` marks the place."""

import pytest

from bccheck.common import limits
from bccheck.schema.dialect import Dialect, SchemaError
from bccheck.schema.parser import parse, parse_whole, surely_parses, surely_registers

CUT_OFF = "found the end of the line (is it cut off?)"
ONLY_OUTERMOST = "only the outermost list can have a size"
DEVICE = 'expected a device such as "cpu" or "cuda:0"'
KNOWN_DEFAULTS = "expected a number, a quoted string, True, False or None"
BAD_OVERLOAD = "an overload cannot be named `default` or start with `__`"


def refusal(read, marked):
    with pytest.raises(SchemaError) as raised:
        read(marked.replace("^", ""))
    assert str(raised.value) == raised.value.problem
    assert raised.value.offset == marked.index("^")
    return raised.value.problem


@pytest.mark.parametrize(
    ("marked", "problem"),
    [
        ("d::f(Tensor x,^) -> ()", "expected a type, `*` or `...`, found `)`"),
        ("d::f(Tensor^) -> ()", "expected a name, found `)`"),
        ("d::f(Tensor x)^  ", f"expected `->`, {CUT_OFF}"),
        ("d::f(Tensor x) ->^", f"expected a type or `...`, {CUT_OFF}"),
        ("d::f(Tensor x ^@) -> ()", "expected `)`, `,` or `=`, found `@`"),
        ("d::^(Tensor x) -> ()", "expected a name, found `(`"),
        ("d::f() -> () ^" + "x" * 41, f"expected the end of the schema, found `{'x' * 40}`"),
        ("d::f(int x=^) -> ()", "expected a name, a number, a string, `-` or `[`, found `)`"),
        ("d::f(Tensor(a|^,) x) -> ()", "expected a name, `!`, `)`, `*` or `->`, found `,`"),
        ("d::f(int[^a] x) -> ()", "expected a number or `]`, found `a`"),
        ("d::f.^default() -> ()", BAD_OVERLOAD),
        ("d::f.^__a() -> ()", BAD_OVERLOAD),
        ("d::^if() -> ()", "expected a name, found the reserved word `if`"),
        ("d::f(..., ^int x) -> ()", "nothing may follow `...`"),
        ("d::f() -> (..., ^int)", "nothing may follow `...`"),
        ("d::f(int x=1, ^...) -> ()", "`...` cannot follow an argument with a default"),
    ],
)
def test_faults_in_the_frame(marked, problem):
    assert refusal(parse, marked) == problem
    assert not surely_parses(marked.replace("^", ""))


@pytest.mark.parametrize(
    ("marked", "problem"),
    [
        ("int a=1, ^int b", "`b` needs a default, as it follows an argument that has one"),
        ("Tensor ^in", "expected a name, found the reserved word `in`"),
        ("^Tensr x", "expected a type, found `Tensr`; did you mean `Tensor`?"),
        ("^while x", "expected a type, found `while`"),
        ("^__torch__.torch.classes.C x", "expected a type, found `__torch__.torch.classes.C`"),
        ("^int" + "[]" * 33 + " x", "types nest at most 32 deep"),
        ("Future(^int" + "[]" * 31 + ")[] x", "types nest at most 32 deep"),
        ("int[2]^[] x", ONLY_OUTERMOST),
        ("int[2]?^? x", ONLY_OUTERMOST),
        ("Future(int[^2]) x", ONLY_OUTERMOST),
        ("int[^0x2] x", "expected a list size"),
        ("int[^1000000000] x", "expected a list size"),
        ("None^? x", "`None` cannot be optional"),
        ("Tensor?^(a!) x", "an annotation cannot stand here; write it before the `?`"),
        ("Tensor(a)?^(b)[] x", "an annotation cannot stand here; write it before the `?`"),
        ("Future(int)?^(a)[] x", "an annotation cannot stand here; write it before the `?`"),
        ("Tensor(a)^(b) x", "an annotation cannot stand here"),
        ("(int, int)^(a) x", "an annotation cannot stand here"),
        ("Future(int)^(a) x", "an annotation cannot stand here"),
        ("RRef(int)^(a) x", "an annotation cannot stand here"),
        ("Await(int)^(a) x", "an annotation cannot stand here"),
        ("__torch__.torch.classes.d.C^! x", "an annotation cannot stand here"),
        ("Tensor(^) x", "expected the name of an alias set"),
        ("Tensor(^)[] x", "expected the name of an alias set"),
        ("Tensor[](^) x", "expected the name of an alias set"),
        ("Tensor[](^a -> )[] x", "expected the name of an alias set"),
        ("Tensor[](^ -> a)[] x", "expected the name of an alias set"),
        (
            "Dict(^Scalar, int) x",
            "expected a key type: Any, Device, Tensor, bool, complex, float, int, str",
        ),
        ("^Union(int, int) x", "a union needs two distinct members, and no `Any`"),
        ("^Union(int, Any) x", "a union needs two distinct members, and no `Any`"),
        ("Tensor[] x=^[]", "an argument of type `Tensor[]` cannot have a default"),
        ("int x=^[1]", "the default of `int` cannot be a list"),
        ("<Tag> x=^[1]", "an argument of type `<Tag>` cannot have a default"),
        ("Tensor x=^1", "expected None, the only default of `Tensor`"),
        ("Device x=^1", DEVICE),
        ('Device x=^"cuda:01"', DEVICE),
        ('Device x=^"CUDA"', DEVICE),
        ("int[] x=[1, ^2.5]", "expected a list of int values"),
        ("bool[2] x=^1", "expected a list of bool values"),
        ("int[2] x=^Mean", "expected a list in brackets"),
        ("float[] x=^1.", "expected a list in brackets"),
        ("int[1025] x=^1", "a default is repeated at most 1024 times"),
        ("Scalar x=1.^+2.j", "expected one number, not a sum"),
        ("Scalar x=0.^+2.", "expected one number, not a sum"),
        (f"int x=^{2**63}", f"`{2**63}` is out of range or no valid `int`"),
        (f"int x=^-{2**63 + 1}", f"`-{2**63 + 1}` is out of range or no valid `int`"),
        ("int x=^" + "9" * 41, f"`{'9' * 40}` is out of range or no valid `int`"),
        ("float x=^1e999", "`1e999` is out of range or no valid `float`"),
        ("complex x=^1", "`1` is out of range or no valid `complex`"),
        ("bool x=^yes", f"unknown default `yes`; {KNOWN_DEFAULTS}"),
        ("str x=^sum", f"unknown default `sum`; {KNOWN_DEFAULTS}"),
        ("Layout? x=^sparse", f"unknown default `sparse`; {KNOWN_DEFAULTS}"),
        ("int x=^-most", f"unknown default `-most`; {KNOWN_DEFAULTS}"),
        ("int x=^Most", f"unknown default `Most`; {KNOWN_DEFAULTS}"),
        ("int? x=^nullopt", f"unknown default `nullopt`; {KNOWN_DEFAULTS}"),
        ("int x=^float32", f"unknown default `float32`; {KNOWN_DEFAULTS}"),
        (r'str x=^"\q"', r"unknown escape `\q` in a string"),
    ],
)
def test_faults_in_an_argument(marked, problem):
    assert refusal(parse, f"d::f({marked}) -> ()") == problem


@pytest.mark.parametrize(
    ("marked", "problem"),
    [
        ("Tensor?^(a!)[] x", "write the annotation before the `?`"),
        ("^Dimname x", "PyTorch 2.13 has no type `Dimname`"),
        ("^<Tag> x", "expected a type, found `<Tag>`"),
        ("Tensor^($0! -> ) x", "only the printer writes this annotation"),
        ("Tensor(a)[]^()[] x", "only the printer writes this annotation"),
        ("Tensor(^*|a) x", "no alias set may follow `*`"),
        ('Device x=^"npu:0"', DEVICE),
        ("int[] x=^3", "a list with no size needs its default in brackets"),
        ("Scalar x=^0.+2.j", "an imaginary default is written like `2j`"),
        ("float x=^inf", "PyTorch does not read `inf` as a default"),
        ("float x=^-inf", "PyTorch does not read `-inf` as a default"),
        ("float x=^nan", "PyTorch does not read `nan` as a default"),
        ("Scalar x=^sum", f"unknown default `sum`; {KNOWN_DEFAULTS}"),
        (r'str x=^"\r"', r"PyTorch does not read the escape `\r`"),
        (r'str x=^"\0)+"', r"PyTorch does not read the escape `\0)+`"),
    ],
)
def test_what_is_read_but_could_not_be_registered(marked, problem):
    marked = f"d::f({marked}) -> ()"
    text = marked.replace("^", "")
    assert parse(text) == parse_whole(text)
    assert not surely_registers(text)
    assert refusal(lambda text: parse_whole(text, Dialect.REGISTRATION), marked) == problem


@pytest.mark.parametrize(
    "argument",
    [
        "int" + "[]" * 32 + " x",
        "Future(int" + "[]" * 30 + ")[] x",
        "int[999999999] x",
        "int[1024] x=1",
        "int[2]? x",
        "Tensor(a|*) x",
        "Dict(str, int)(a) x",
        f"int x={2**63 - 1}",
        f"int x=-{2**63}",
        r'str x="\000"',
        "int a=1, int[] b",
        "int a=1, *, int b",
    ],
)
def test_what_is_just_within_the_rules(argument):
    text = f"d::f({argument}) -> (Tensor y, int)"
    assert parse_whole(text, Dialect.REGISTRATION) == parse(text)
    assert surely_parses(text) and surely_registers(text)


@pytest.mark.parametrize("returns", ["Dimname", "Dimname y", "(int, Dimname)", "(Dimname y)"])
def test_a_return_must_be_fit_to_register_too(returns):
    assert surely_parses(f"d::f() -> {returns}")
    assert not surely_registers(f"d::f() -> {returns}")


def test_the_longest_schema():
    longest = "d::f(int " + "x" * (limits.LINE_LENGTH - 16) + ") -> ()"
    assert surely_parses(longest) and surely_registers(longest)
    assert parse(longest) == parse_whole(longest)
    longer = longest.replace("f", "ff")
    assert not surely_parses(longer)
    problem = f"a schema has at most {limits.LINE_LENGTH:,} characters"
    assert refusal(parse, f"^{longer}") == problem


def test_the_caret_stands_under_the_fault():
    assert SchemaError("", 3).pointer("a\tb\nc") == "  | a b c\n  |    ^"
    assert SchemaError("", None).pointer("abc") == "  | abc\n  | ^"


def test_a_very_long_schema_is_shown_only_around_its_fault():
    shown = SchemaError("", 600).pointer("a" * 600 + "b" * 600)
    assert shown == f"  | {'a' * 500}{'b' * 500}\n  | {' ' * 500}^"
