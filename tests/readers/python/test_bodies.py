"""What a kernel plainly returns, and does with its parameters `a` and `b`."""

import pytest

from bccheck.model.signatures import NOTHING, UNSEEN, Body, Value
from tests.readers.python.support import read

TENSOR, ONE = Value("Tensor", 0), Value("int", 1)


def kernel(body, register="register_fake", parameters="a, b, inputs"):
    indented = body.replace("\n", "\n ")
    source = f"def g({parameters}):\n {indented}\ntorch.library.{register}('d::f', g)"
    (use,) = read(source).kernels
    return use.kernel


def several(*values):
    return Value("tuple", values)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return", [NOTHING]),
        ("return 1", [ONE]),
        ("if a: return 1\nelif b: return 1\nreturn", [ONE, NOTHING]),
        ("try: return 1\nexcept E: return a\nfinally: return", [ONE, NOTHING, UNSEEN]),
        ("def h(): return 1\nreturn a", [UNSEEN]),
        ("a.zero_()", [NOTHING]),
        ("def h(): raise E\nx(lambda: (yield))", [NOTHING]),
        *((body, []) for body in ("...", "'Text.'\npass", "raise E", "x([(yield)])", "assert a")),
        ("return 1, [a]", [several(ONE, Value("list", (UNSEEN,)))]),
        ("return 1, *[None, 1]", [several(ONE, NOTHING, ONE)]),
        ("return 1, *a", [UNSEEN]),
        ("return (1,) + (None,) * 2", [several(ONE, NOTHING, NOTHING)]),
        ("return [1] * 2 + [1]", [Value("list", (ONE,) * 3)]),
        ("return (1, 1) * 127", [several(*[ONE] * 254)]),
        *((f"return {each}", [UNSEEN]) for each in ("(1, 1) * 128", "(1,) + a", "a + (1,)",
          "a * 2")),
        ("return torch.empty_like(a), a.new_zeros(1)", [several(TENSOR, TENSOR)]),
        *((f"return {each}", [UNSEEN]) for each in ("np.empty(1)", "torch.max(a)", "a.new_x()",
          "-a")),
    ],
)  # fmt: skip
def test_what_it_returns(body, expected):
    assert list(kernel(body).results) == expected


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("a * b", TENSOR),
        ("-a", TENSOR),
        ("not a", UNSEEN),
        ("a + b", UNSEEN),
        ("(None,) * b", UNSEEN),
        ("b * (None,)", UNSEEN),
        ("(a,) + (None,)", several(UNSEEN, NOTHING)),
    ],
)
def test_arithmetic_in_a_backward_gives_one_gradient(result, expected):
    assert kernel(f"return {result}", "register_autograd").results == (expected,)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("b += 1", {"writes": {1}}),
        ("x(out=a, other=b)", {"writes": {0}}),
        ("b.add_(a)", {"writes": {1}}),
        ("a[0] = b[0]", {"writes": {0}}),
        ("a.add(1); a.requires_grad_(); a.__len__(); c.add_(1)", {}),
        ("a.add_(1); a = x(); len(a); c, d = a", {}),
        ("def h(): a.add_(1)\nb.add_(1)", {"writes": {1}}),
        ("c, d.e, *f = a; [g] = b; h, i = c",
         {"unpacks": {("a", ("c", "d.e", "*")), ("b", ("g",))}}),
        ("inputs[1]; a[1]", {"unpacks": {("inputs", ("", "", "*"))}}),
        ("inputs[999]", {"unpacks": {("inputs", ("",) * 256 + ("*",))}}),
        ("bool(a); len(b); int(a); len(c)", {"asks": {(0, "bool"), (1, "len")}}),
        ("b.data_ptr(); a.size()", {"asks": {(1, "data_ptr")}}),
        ("if x and not b: pass", {"asks": {(1, "bool")}}),
        ("1 if a else 2", {"asks": {(0, "bool")}}),
        ("if a is None or -b: pass", {}),
        ("return b", {"returns": {(0, 1)}}),
        ("return x(), a.view(1)[1:], b.T", {"returns": {(1, 0), (2, 1)}}),
        ("return a.add_(1)", {"returns": {(0, 0)}, "writes": {0}}),
        ("return a if x else b", {"returns": {(0, 0), (0, 1)}}),
        ("return a.clone(), a[0], a.shape, x(a)", {}),
        ("return a.contiguous(), b.t().view(1).contiguous()", {"returns": {(0, 0)}}),
        ("return b.t().detach()", {"returns": {(0, 1)}}),
        ("c = a; d: Tensor = c; return d", {"returns": {(0, 0)}}),
        ("a = a.clone(); return a", {}),
        ("a, c = x(b); return a, b", {"returns": {(1, 1)}}),
        ("for a in x: pass\nreturn a", {}),
        ("[1 for a in x]\nreturn a", {"returns": {(0, 0)}}),
        ("if x: c = a\nelse: c = b\nreturn c", {"returns": {(0, 0), (0, 1)}}),
        ("if x: c = a\nelse: d = b\nreturn c, d", {"returns": {(0, 0), (1, 1)}}),
        ("c = a\nif x: raise E\nelse: c = b\nreturn c", {"returns": {(0, 1)}}),
        ("c = a\nif x: c = b\nelse: return\nreturn c", {"returns": {(0, 1)}}),
        ("if x: return a\nreturn x, b", {"returns": {(0, 0), (1, 1)}}),
        ("with x: c = a\nwith x: return c", {"returns": {(0, 0)}}),
        ("return\nreturn a", {}),
        ("return torch.empty(1, device='meta')", {"returns_meta": True}),
        ("c = x(device=torch.device('meta'))\nreturn a, c.t()",
         {"returns_meta": True, "returns": {(0, 0)}}),
        ("return x(device='cpu'), x(name='meta')", {}),
    ],
)  # fmt: skip
def test_what_it_does_with_its_parameters(body, expected):
    assert kernel(body).body == Body(**expected)
