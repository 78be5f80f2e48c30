import pytest

from bccheck.model.signatures import Body
from tests.readers.cpp.reading import block, read


def body(code):
    function = f"void f(Tensor x, optional<Tensor> y, vector<long> n, bool) {{ {code} }}"
    (use,) = read(block('m.impl("f", f);', function)).kernels
    return use.kernel.body


@pytest.mark.parametrize(
    ("code", "writes"),
    [
        ("x.zero_();", {0}),
        ("if (a) { y.add_(x); } x.mul_(2);", {0, 1}),
        ("auto p = y.data_ptr<float>(); p[0] = 1;", {1}),
        ("auto a = x.accessor<float, 2>(); for (;;) a[i][j] *= 2;", {0}),
        ("x.requires_grad_(true); x.add(y); z.zero_();", set()),
        ("x = x.clone(); x.zero_();", set()),
        ("auto p = x.data_ptr<float>(); p = q; p[0] = 1;", set()),
        ("auto p = x.data_ptr<float>(); q[0] = p[0];", set()),
    ],
)
def test_what_a_body_writes_to(code, writes):
    assert body(code) == Body(writes=writes)


@pytest.mark.parametrize(
    ("code", "returns"),
    [
        ("return x;", {(0, 0)}),
        ("if (a) return *y; return x.view(n).t();", {(0, 1), (0, 0)}),
        ("return y->relu_().detach();", {(0, 1)}),
        ("return y.value().contiguous();", {(0, 1)}),
        ("return {z, y, x};", {(1, 1), (2, 0)}),
        ("return std::make_tuple(x.clone(), x);", {(1, 0)}),
        ("return std::tuple<A, B>{y, z};", {(0, 1)}),
        ("auto v = x.t(); auto w = v; return w;", {(0, 0)}),
        ("auto v = x.view(n); return v.contiguous();", {(0, 0)}),
        ("auto g = [&] { return x; }; return y;", {(0, 1)}),
        ("g([&] { return x; }); h(a, [&](b) { return x; });", set()),
        ("g(a[0]); if (b) { return x; }", {(0, 0)}),
        ("g([a]); return x;", {(0, 0)}),
        ("return x.t().contiguous();", set()),
        ("auto v = x.t(); return v.reshape(n);", set()),
        ("auto v = x; v = z; return v;", set()),
        ("auto v = {x}; return v;", set()),
        ("auto v = x;", set()),
        ("x = z; return x;", set()),
        ("return g(x);", set()),
        ("return x + y;", set()),
        ("return x.view;", set()),
        ("return x.clone().t();", set()),
        ("return make_tuple(x, y).first;", set()),
        ("return z.clone();", set()),
    ],
)
def test_which_parameters_a_body_returns(code, returns):
    assert body(code) == Body(returns=returns)


@pytest.mark.parametrize(
    ("code", "size"),
    [
        ("g(at::empty({x.size(0), y.size(0)}));", "x.size"),
        ("auto k = y.numel(); x.new_zeros(k);", "y.numel"),
        ("g(x.size(0));", ""),
        ("TORCH_CHECK(x.size(0)); at::empty(x.sym_sizes());", ""),
        ("at::empty({n.size(), z.size(0)});", ""),
        ("x = z; at::empty(x.sizes());", ""),
    ],
)
def test_a_size_that_is_not_symbolic(code, size):
    assert body(code) == Body(concrete_size=size)


def test_a_body_that_only_raises_does_nothing():
    assert body('TORCH_CHECK(false, "no"); x.zero_(); return x;') == Body()
    assert body("TORCH_CHECK(true); return x;") == Body(returns={(0, 0)})
