"""All that is said of a Python kernel, fake or decomposition that does not fit."""

import pytest

from tests.rules.tables import cases, gated, linted


def with_fake(given):
    """A signature, and then a function with no `def` or name."""
    signature, function = given
    return [f"op: f{signature}", 'a.py: @register_fake("demo::f")', f"a.py: def g{function}"]


@cases("""
(int a, int b, int c) -> int
(a): ...
> takes 1 argument by position, but is passed 3: it lacks `b`, `c`

(int a, int b) -> int
(a, *rest): ...

(int a, *, int b) -> int
(b): ...
> gets `b` both by position and by name

(int a, *, int b) -> int
(b, /, **more): ...

(int a, *, int b) -> int
(a, b, /): ...
> has no parameter `b`, which is passed by name

(int a, *, int b) -> int
(a, b): ...

(int a) -> int
(a, b, c): ...
> requires `b`, which the schema does not pass

(int b) -> int
(a, b): ...
> requires `a`, which the schema does not pass

(int a) -> int
(a, spare=0, *, b): ...
> requires `b`, which the schema does not pass

(int a=1) -> int
(a): ...
> needs a default for `a`, which is left out when it equals the schema's

(int a, int b=1) -> int
(a, c): ...
> needs a default for `c`, which is left out when it equals the schema's

(*, int a=1, int[] b) -> int
(*, a, b): ...
> needs a default for `a`, which is left out when it equals the schema's

# A default that stands before a required list is always passed.
(int a=1, int[] b) -> int
(a, b): ...

(int a, ...) -> int
(): ...

(int a) -> ...
(): ...

() -> ()
(): return None

() -> ()
(): return ()
> returns an empty tuple where the schema has no return, which takes None

() -> ()
(): return 1
> returns 1 value, but the schema has 0

() -> (int, int)
(): return None
> returns 0 values, but the schema has 2

() -> (int, int)
(): return ()
> returns 0 values, but the schema has 2

() -> (int, int)
(): return [1, 2]

() -> (int, int)
(): return other()

() -> (int, str)
(): return 1, 2
> returns an int where the schema has `str`

() -> Tensor
(): return None

() -> Tensor
(): return None, None
> returns 2 values, but the schema has 1

() -> int
(): return None
> returns None where the schema has `int`

() -> int[]
(): return 1, 2

() -> Any
(): return []

# A tensor of one element passes for a number, but not for a list of them.
() -> (SymInt, float, bool, complex, int[], int[]?)
(): t = torch.empty(1); return t, t, t, t, [t, 1], (t,)

() -> int[]
(): return torch.empty(1)
> returns a tensor where the schema has `int[]`

() -> int
(): return [torch.empty(1)]
> returns a list where the schema has `int`

() -> str
(): return torch.empty(1)
> returns a tensor where the schema has `str`
""")
def test_a_fake(given, expected):
    whole = f"error python-kernel-mismatch a.py:3: the fake `g` {expected} @2"
    assert linted(with_fake(given)).partition("warning no-effect")[0].strip() == (
        expected and whole
    )


@cases("""
# A function may serve several operators, so one path that fits is enough.
op: f(bool b) -> int
a.py: @register_fake("demo::f")
a.py: def g(b):
a.py:     if b: return "one"
a.py:     return 1

op: f(bool b) -> int
a.py: @register_fake("demo::f")
a.py: def g(b):
a.py:     if b: return "one"
a.py:     return 0.5
> error python-kernel-mismatch a.py:3: the fake `g` returns a str where the schema has `int` @2

# A wrapper that only forwards keeps its own leading arguments, and may add to the results.
op: f(int a, int b) -> int
a.py: def g(b): return 1
a.py: @register_fake("demo::f")
a.py: def wrapper(a, *rest): return g(*rest)

op: f() -> (int, int)
a.py: def g(): return 1
a.py: @register_fake("demo::f")
a.py: def wrapper(*given):
a.py:     if test(): return g(*given)
a.py:     return g(*given), 1
> warning python-kernel-mismatch a.py:2: the fake `g` returns 1 value, but the schema has 2,
> unless the helper that registers it changes that @2

# Code that cannot be followed may give the schema other arguments than the function has.
a.py: def f(x: Tensor) -> tuple[int, int]: ...
a.py: Library("demo", "DEF").define("f" + respell(infer_schema(f, mutates_args=())))
a.py: @register_fake("demo::f")
a.py: def g(): return 1
a.py: def back(): ...
a.py: register_autograd("demo::f", back)
a.cpp: void g(); TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }
> warning python-kernel-mismatch a.py:5: the fake `g` returns 1 value, but the schema has 2,
> unless the helper that registers it changes that (the schema is at a.py:2)

a.py: def f(x: Tensor) -> int: ...
a.py: Library("demo", "DEF").define("f" + respell(infer_schema(f, mutates_args=())))
a.py: def g(): ...
a.py: @register_fake("demo::f")
a.py: def wrapper(*given): return g(*given)
> error python-kernel-mismatch a.py:4: the fake `g` takes 0 arguments by position,
> but is passed 1: it lacks `x` (the schema is at a.py:2)

op: f(int a) -> int
op: h(int a) -> int
a.py: @register_fake("demo::f")
a.py: @register_fake("demo::h")
a.py: def g(): ...
> error python-kernel-mismatch a.py:4:
> the fake `g` takes 0 arguments by position, but is passed 1: it lacks `a` @3 [op: demo::h]
> error python-kernel-mismatch a.py:4:
> the fake `g` takes 0 arguments by position, but is passed 1: it lacks `a` @2

# A function for a whole packet must fit an overload that is no out variant.
op: f.out(int a, *, Tensor(a!) y) -> ()
op: f.one(int a, int b) -> int
op: f.two(int a, int b, int c) -> int
a.py: from torch._decomp import register_decomposition
a.py: @register_decomposition(torch.ops.demo.f)
a.py: def g(a, *, y=None): ...
> error python-kernel-mismatch a.py:4: the decomposition `g` takes 1 argument by position,
> but is passed 2: it lacks `b` @3 [op: demo::f.one]

op: f.out(int a, *, Tensor(a!) y) -> ()
a.py: from torch._decomp import register_decomposition
a.py: @register_decomposition(torch.ops.demo.f)
a.py: def g(a): ...
> error python-kernel-mismatch a.py:4:
> the decomposition `g` has no parameter `y`, which is passed by name @2 [op: demo::f.out]

a.py: define("demo::f", "() -> (PyObject, my.Plan)")
a.py: @register_fake("demo::f")
a.py: def g(): return 1, 2

op: f() -> Tensor
a.py: from torch._decomp import register_decomposition
a.py: @register_decomposition(torch.ops.demo.f)
a.py: def g(): return 1, 2

op: f() -> (Tensor, Tensor)
a.py: from torch._decomp import register_decomposition
a.py: @register_decomposition(torch.ops.demo.f)
a.py: def g(): return 1
""")
def test_which_functions_are_held_to_which_schemas(given, expected):
    assert linted(given) == expected


@pytest.mark.parametrize(
    ("written", "own", "shown"),
    [
        ("int a=1", "2", ("2", "1")),
        ("float a=1.0", "1", None),
        ("float a=0.5", "None", ("None", "0.5")),
        ("bool? a=None", "False", ("False", "None")),
        ("str a='x'", "'y'", ('"y"', '"x"')),
        ("int a=1", "other()", None),
        ("int[] a=[1]", "None", None),
        ("int a", "1", None),
    ],
)
def test_a_default_that_differs(written, own, shown):
    found = linted(with_fake([f"(int n, {written}) -> int", f"(n, b={own}): ..."]))
    message = "the fake `g` has the default {} for `b`, but the schema has {} @2 [argument: a]"
    assert found == (
        f"warning kernel-default-differs a.py:3: {message}".format(*shown) if shown else ""
    )


@cases("""
# Many decompositions are public functions too, whose defaults say what None means.
op: f(int? a=None, int b=1) -> int
a.py: from torch._decomp import register_decomposition
a.py: @register_decomposition(torch.ops.demo.f)
a.py: def g(a=0, b=2): ...
> warning kernel-default-differs a.py:4:
> the decomposition `g` has the default 2 for `b`, but the schema has 1 @2 [argument: b]

op: f(int a=1) -> int
op: f.two(int a=2) -> int
a.py: from torch._decomp import register_decomposition
a.py: @register_decomposition(torch.ops.demo.f)
a.py: def g(a=2): ...

op: f(int a=1, int b=1) -> int
a.py: @register_fake("demo::f")
a.py: def g(a=2): ...
> error python-kernel-mismatch a.py:3:
> the fake `g` takes 1 argument by position, but is passed 2: it lacks `b` @2
""")
def test_where_defaults_are_compared(given, expected):
    assert linted(given) == expected


@cases("""
- op: f(int a) -> int
+ op: f(int a, int n=0) -> int
  a.py: @register_fake("demo::f")
  a.py: def g(x, spare=0): ...
> warning python-kernel-mismatch a.py:3: the parameter `spare` of the fake `g` is now passed `n` @2

- op: f(int a) -> int
+ op: f(int a, int n_=0) -> int
  a.py: @register_fake("demo::f")
  a.py: def g(x, _n=0): ...

- op: f(int a) -> int
+ op: f(int a, int n=0) -> int
  a.py: @register_fake("demo::f")
- a.py: def g(x): ...
+ a.py: def g(x, count=0): ...

- op: f(int a, int b) -> int
+ op: f(int a, int b, int c=0) -> int
  op: f.one(int a) -> int
  a.py: from torch._decomp import register_decomposition
  a.py: @register_decomposition(torch.ops.demo.f)
  a.py: def g(a, b=0): ...
> error python-kernel-mismatch a.py:4:
> the decomposition `g` takes 2 arguments by position, but is passed 3: it lacks `c` @2

- op: f(int a) -> int
+ op: f(int a, int b=0) -> int
  a.py: from torch._decomp import register_decomposition
  a.py: @register_decomposition(torch.ops.demo.f)
  a.py: def g(a): ...
> error python-kernel-mismatch a.py:4:
> the decomposition `g` takes 1 argument by position, but is passed 2: it lacks `b` @2
""")
def test_a_function_that_no_longer_fits_as_it_did(given, expected):
    assert gated(given) == expected
