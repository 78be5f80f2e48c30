"""All that is said of what would go wrong under a compiler."""

import pytest

from tests.rules.tables import cases, linted

IMPL = 'a.py: lib = Library("demo", "IMPL")'


@cases("""
op: f(Tensor x, Tensor? y, Tensor(a!) z, Tensor[] all) -> ()
a.py: @impl("demo::f", "cpu")
a.py: def g(a, b, c, d): a.zero_(); b.zero_(); c.zero_(); d += [a]
> warning undeclared-mutation a.py:3: the kernel `g` writes to `x`, which is not marked @2
> [argument: x]
> warning undeclared-mutation a.py:3: the kernel `g` writes to `y`, which is not marked @2
> [argument: y]

op: f(Tensor x) -> int
a.py: @impl("demo::f", "cpu")
a.py: def g(x, spare=None): x.zero_(); return 1

# The kernel may be that of the build in which the argument is marked.
a.py: if test(): define("demo::f", "(Tensor x) -> int")
a.py: else: define("demo::f", "(Tensor(a!) x) -> int")
a.py: @impl("demo::f", "cpu")
a.py: def g(x): x.zero_(); return 1
> warning declared-twice a.py:3: it is declared otherwise at a.py:2:
> `x` was `Tensor` and is now `Tensor(a!)`: it is written to

op: f(Tensor x) -> Tensor
a.py: @register_fake("demo::f")
a.py: def g(x): x.zero_(); return x

op: f(Tensor x, Tensor y) -> (Tensor, Tensor, Tensor)
a.py: @impl("demo::f", "cpu")
a.py: def g(a, b): return a + 1, b, a
> warning undeclared-alias a.py:3: the kernel `g` may return `y` or a view of it, as a new tensor @2

op: f(Tensor(a) x, Tensor y, int n) -> (Tensor(a), Tensor[], Tensor)
a.py: @impl("demo::f", "cpu")
a.py: def g(x, y, n): return x, y, n

op: f(Tensor x) -> Tensor
op: h(Tensor x) -> Tensor
a.py: def g(x): return x
a.py: impl("demo::f", "AutocastCPU", g); impl("demo::f", "CompositeImplicitAutograd", g)
a.py: impl("demo::h", "cpu", g)
> warning undeclared-alias a.py:2: the kernel `g` may return `x` or a view of it, as a new tensor @3
> [op: demo::h]

op: f(Tensor x, Tensor y, int[] n) -> Tensor
a.py: @register_fake("demo::f")
a.py: def g(a, b, n): return torch.empty(len(a), len(n), b.data_ptr(), device="meta")
> warning fake-untraceable a.py:3: the fake `g` takes `len` of `x`, which pins its size @2
> warning fake-untraceable a.py:3: the fake `g` takes `data_ptr` of `y`, which needs its data @2
> warning fake-untraceable a.py:3: the fake `g` puts its result on the device `meta` @2

op: f(Tensor x) -> Tensor
a.py: @impl("demo::f", "Meta")
a.py: def g(x): return torch.empty(1, device="meta")

a.yaml: - func: aten::f(Tensor x) -> Tensor
a.py: @register_fake("aten::f")
a.py: def g(x): return x.new_empty(len(x), x.data_ptr())
> warning fake-untraceable a.py:3: the fake `g` takes `data_ptr` of `x`, which needs its data
> (the schema is at a.yaml:1) [op: aten::f]

op: f() -> int
a.py: impl("demo::f", "AutogradCPU", g); impl("demo::f", "AutocastCPU", g)
a.py: register_fake("demo::f", g)
> warning autograd-kernel-only ops.cpp:2: its only kernels are for AutocastCPU, AutogradCPU

op: f() -> int
a.py: impl("demo::f", "Autograd", g); impl("demo::f", "CPU", g)

op: f() -> int
a.py: impl("demo::f", "Autograd", g); Library("demo", "IMPL").impl(name(), g, "CPU")

op: f() -> int
a.py: impl("demo::f", "Autograd", g); Library("other", "IMPL").impl(name(), g, "CPU")
a.py: getattr(torch.ops.demo, name())()
> warning autograd-kernel-only ops.cpp:2: its only kernels are for Autograd

a.py: define("demo::f", "() -> int"); impl("demo::f", "Autograd", g)
a.py: torch.library.register_fake(name(), g)

op: f(int a, int b) -> int
op: f.out(int a, *, int b, Tensor(a!) out) -> ()
> warning out-variant-differs ops.cpp:3: `b` is keyword-only either here or in `demo::f`,
> but not in both [op: demo::f.out] [argument: b]

op: f(int a) -> int
op: f.named(*, int a) -> int
op: f.out(*, int a, Tensor(a!) out) -> ()
op: f.other(*, str a, Tensor(a!) out) -> ()
op: h.out(*, int a, Tensor(a!) out) -> ()

a.yaml: - func: aten::f(int a) -> int
a.yaml: - func: aten::f.out(*, int a, Tensor(a!) out) -> ()

op: f(int a) -> int
a.yaml: - func: demo::f.out(*, int a, Tensor(a!) out) -> ()

a.py: lib = Library("demo", "DEF")
a.py: lib.define("demo::f() -> int")
a.py: lib.define("demo::h() -> int")
> warning namespace-repeated a.py:3: `Library.define` is given its namespace again
> warning namespace-repeated a.py:4: `Library.define` is given its namespace again [op: demo::h]

a.py: lib = Library("demo", "DEF")
a.py: def declare(name): lib.define(f"demo::{name}() -> int")
a.py: declare("f"); declare("h")
> warning namespace-repeated a.py:3: `Library.define` is given its namespace again;
> so it is for 1 more operator
""")
def test_a_warning(given, expected):
    assert linted(given) == expected


@cases("""
op: f(Tensor x) -> Tensor
a.cpp: at::Tensor g(at::Tensor x) { return at::empty({x.size(0)}); }
a.cpp: TORCH_LIBRARY_IMPL(demo, Meta, m) { m.impl("f", &g); }
> warning meta-concrete-sizes a.cpp:2: `g` builds its result from `x.size` @2

op: count() -> int
op: f() -> (int, Tensor[])
a.py: torch.ops.demo.f()
> warning fake-missing ops.cpp:3: it returns a tensor, but has no fake or Meta kernel

op: f() -> Tensor
a.py: from torch._decomp import register_decomposition
a.py: register_decomposition(torch.ops.demo.f)(lambda: g())

op: f() -> Tensor
a.py: Library("demo", "IMPL").impl(name(), g, "Meta")

a.yaml: - func: demo::f() -> Tensor
a.py: Library("aten", "FRAGMENT").define("f() -> Tensor")

op: f(Tensor(a!) x) -> Tensor(a!)
op: h(Tensor x) -> int
a.py: register_fake("demo::f", g)
> warning alias-not-compilable ops.cpp:2:
> its return has an alias mark, which cannot be functionalized

op: f() -> int
op: f.out(*, Tensor(a!) out) -> Tensor(a!)
op: f.view(Tensor(a) x) -> Tensor(a)
op: h.out(*, Tensor(a!) out) -> Tensor(a!)
> warning alias-not-compilable ops.cpp:4:
> its return has an alias mark, which cannot be functionalized [op: demo::f.view]
> warning alias-not-compilable ops.cpp:5:
> its return has an alias mark, which cannot be functionalized [op: demo::h.out]
""")
def test_a_warning_that_is_asked_for(given, expected):
    assert linted(given, compile=True) == expected


@pytest.mark.parametrize(
    ("key", "rules"),
    [
        ("", []),
        ("CompositeImplicitAutograd", []),
        ("Functionalize", ["fake-missing"]),
        ("BackendSelect", ["alias-not-compilable"]),
        ("CompositeExplicitAutograd", ["alias-not-compilable"]),
        ("CPU", ["fake-missing", "alias-not-compilable"]),
    ],
)
def test_which_keys_serve_a_compiler(key, rules):
    given = ["op: f(Tensor(a) x) -> (Tensor(a), Tensor)", IMPL, f'a.py: lib.impl("f", g, "{key}")']
    found = linted(given, compile=True).split("warning ")[1:]
    assert [each.split()[0] for each in found] == rules
