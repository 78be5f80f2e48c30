"""Binding a Python call to a schema, and writing one out."""

import pytest

from bccheck.model.signatures import UNSEEN, Call, Value
from bccheck.rules.compare.calls import bind, passed, why_not_unpacked, why_refused
from bccheck.schema.model import INT, TENSOR
from bccheck.schema.parser import parse
from tests.helpers import detect

X, ONE, TWO, TEXT = Value("Tensor", 0), Value("int", 1), Value("int", 2), Value("str", "a")
SIZES = Value("list", (ONE, TWO))


def schema(arguments, namespace="d"):
    return parse(f"{namespace}::f({arguments}) -> ()")


def call(*positional, **keywords):
    return Call(positional, keywords)


@pytest.mark.parametrize(
    ("arguments", "given", "reason"),
    [
        ("int a, int b=0", call(ONE), ""),
        ("int a, *, int b", call(b=ONE, a=ONE), ""),
        ("int a", call(ONE, b=ONE, c=ONE), "has no argument `b`"),
        ("int a, ...", call(ONE, b=ONE), ""),
        ("int a, ...", call(ONE, TEXT), ""),
        ("int a, *, int b", call(ONE, TWO), "takes 1 argument by position, not 2"),
        ("int a, int b", call(ONE, TWO, b=ONE, a=ONE), "gets `a` both by position and by name"),
        ("int a, int b, int c, int d", call(ONE, b=ONE), "needs `c`"),
        ("int a=0, *, int b", call(), "needs `b`"),
        ("int a, int b", call(ONE)._replace(is_open=True), ""),
        ("int a, int b", call(ONE, b=TEXT), 'does not take "a" as `b`'),
        ("Tensor x", call(ONE), "does not take 1 as `x`"),
        ("int[2] a", call(ONE), ""),
        ("int a", call(Value("list", (UNSEEN,))), ""),
        ("t[] a, PyObject b", call(ONE, ONE), ""),
    ],
)
def test_why_a_call_is_refused(arguments, given, reason):
    assert why_refused(given, schema(arguments)) == reason


@pytest.mark.parametrize("namespace", ["aten", "prims"])
def test_pytorchs_own_operators_take_a_number_for_a_tensor(namespace):
    own = schema("Tensor x, int n", namespace)
    assert why_refused(call(ONE, ONE), own) == ""
    assert why_refused(call(X, TEXT), own) == 'does not take "a" as `n`'


@pytest.mark.parametrize(
    ("arguments", "types", "reason"),
    [
        ("int a, float b", (None, INT), "does not take a value of type int as `b`"),
        ("int a, Tensor b", (INT, TENSOR), ""),
        ("int[] a, int b", (INT,), "does not take a value of type int as `a`"),
        ("int[2] a, int b", (INT,), ""),
        ("int a, int[] b, *, int c=0", (INT, INT), ""),
    ],
)
def test_the_types_of_a_scripted_call(arguments, types, reason):
    given = Call((UNSEEN, UNSEEN), {}, types=types)
    assert why_refused(given, schema(arguments)) == reason
    assert (bind(given, schema(arguments)) is None) == bool(reason)


@pytest.mark.parametrize(
    ("arguments", "given", "by_operator", "by_function"),
    [
        ("Tensor self", call(input=X), None, {0: X}),
        ("Tensor[] self", call(input=X), None, None),
        ("Tensor self, Tensor input", call(X, input=ONE), {0: X, 1: ONE}, {0: X, 1: ONE}),
        ("Tensor self", call(self=X), {0: X}, {0: X}),
        ("Tensor self", call(other=X), None, None),
        ("Tensor x", call(X, out=X, requires_grad=ONE), None, {0: X}),
        ("*, Tensor(a!) out", call(out=X), {0: X}, {0: X}),
        ("int[] size, *, int n=0", call(ONE, TWO, n=ONE), None, {0: SIZES, 1: ONE}),
        ("int[] size", call(ONE), {0: ONE}, {0: Value("list", (ONE,))}),
        ("int[] size", call(UNSEEN), {0: UNSEEN}, {0: UNSEEN}),
        ("int[] size", call(UNSEEN, UNSEEN), None, {0: Value("list", (UNSEEN, UNSEEN))}),
        ("int[] size, int n", call(ONE, TWO), {0: ONE, 1: TWO}, {0: ONE, 1: TWO}),
        ("Tensor[] all", call(X, X), None, None),
        ("int n", call(ONE, TWO), None, None),
        ("int[] size, *, int n", call(ONE, TWO)._replace(is_open=True), None, {0: SIZES}),
        ("int a, int b", call(ONE)._replace(is_open=True), {0: ONE}, {0: ONE}),
    ],
)
def test_a_function_of_torch_takes_more(arguments, given, by_operator, by_function):
    assert passed(given, schema(arguments)) == by_operator
    assert passed(given._replace(is_of_function=True), schema(arguments)) == by_function


def test_binding_converts_and_fills_in_defaults():
    wanted = schema("int[2] a, float b=0.5, *, float c")
    bound = [Value("list", (ONE, ONE)), Value("float", 0.5), Value("float", 2.0)]
    assert bind(call(ONE, c=TWO), wanted) == bound
    assert bind(call(ONE, c=TEXT), wanted) is None
    assert bind(call(ONE), wanted) is None


@pytest.mark.parametrize(
    ("returns", "count", "reason"),
    [
        ("(int, int)", None, ""),
        ("(int, int)", 2, ""),
        ("(int, int)", 3, "returns 2 values, but 3 are unpacked"),
        ("()", 2, "returns 0 values, but 2 are unpacked"),
        ("Tensor?", 2, "returns 1 value, but 2 are unpacked"),
        ("Tensor", 1, "returns 1 value, but 1 is unpacked"),
        ("Tensor[]", 2, ""),
        ("...", 2, ""),
    ],
)
def test_unpacking(returns, count, reason):
    assert why_not_unpacked(count, parse(f"d::f() -> {returns}")) == reason


QUEUE = "__torch__.torch.classes.d.Queue"


@pytest.mark.parametrize(
    ("removed", "code"),
    [
        ("d::f.out(Tensor x, int n=1, *, Tensor(a!) out)", "torch.ops.d.f.out(x, out=out)"),
        ("d::f(int n=1, int[] dims)", "torch.ops.d.f.default(1, [2, 2])"),
        ("d::f(bool a=False, bool b=True, int[] c)", "torch.ops.d.f.default(True, False, [3, 3])"),
        (f"d::f({QUEUE} queue)", "torch.ops.d.f.default(queue)"),
        (f"d::f({QUEUE}? queue)", None),
        ("d::f(int[3] size)", "torch.ops.d.f.default([1, 1, 1])"),
        ("d::f(Tensor? x)", "torch.ops.d.f.default(torch.full([2], 0.0))"),
        ("d::f(Tensor torch)", "torch.ops.d.f.default(torch.full([2], 0.0))"),
        ("d::f(Tensor from)", "torch.ops.d.f.default(torch.full([2], 0.0))"),
        (
            "d::f(*, int from, int __debug__, int n)",
            'torch.ops.d.f.default(n=3, **{"from": 1, "__debug__": 2})',
        ),
        ("d::name.from()", 'torch.ops.d.__getattr__("name").__getattr__("from")()'),
        ("d::f(int n, ...)", "torch.ops.d.f.default(1)"),
        (f"size({QUEUE} self)", None),
    ],
)
def test_the_call_that_a_removal_breaks(removed, code):
    (found,) = detect(f"{removed} -> ()", [])
    assert found.witness == (code, True)


@pytest.mark.parametrize("arguments", ["...", "Storage s", "int n, t x"])
def test_a_removal_has_no_witness_where_no_call_is_known(arguments):
    (found,) = detect(f"d::f({arguments}) -> ()", [])
    assert found.witness is None
