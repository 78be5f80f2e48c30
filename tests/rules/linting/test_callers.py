"""All that is said of a call or a look-up, on one side and across a change."""

import pytest

import bccheck
from tests.rules.tables import cases, gated, linted, write_tree


@cases("""
op: f(int a) -> int
a.py: torch.ops.demo.f()
> error call-mismatch a.py:2: the operator needs `a` @2 [witness: torch.ops.demo.f()]

op: f(int a) -> int
a.py: torch.ops.demo.f(), torch.ops.demo.f()
> error call-mismatch a.py:2: the operator needs `a` @2 [witness: torch.ops.demo.f()]

op: f.one(int a) -> int
op: f(int b) -> int
a.py: torch.ops.demo.f(a=1), torch.ops.demo.f()
> error call-mismatch a.py:2: no overload takes this call; the default one needs `b` @3
> [witness: torch.ops.demo.f()]

op: f.one(int a) -> int
op: f() -> int
a.py: torch.ops.demo.f.one()
> error call-mismatch a.py:2: the operator needs `a` @2 [op: demo::f.one]
> [witness: torch.ops.demo.f.one()]

op: f() -> (int, int)
op: f.three(int n) -> (int, int, int)
a.py: a, b, c = torch.ops.demo.f()
> error call-mismatch a.py:2: the operator returns 2 values, but 3 are unpacked @2

op: f() -> (int, int)
op: f.three() -> (int, int, int)
a.py: a, b, c = torch.ops.demo.f()

op: f() -> Tensor
a.py: a, b = torch.ops.demo.f()
> warning call-mismatch a.py:2:
> the operator returns 1 value, but 2 are unpacked, unless the tensor has as many rows @2

op: f(str s, Device d) -> int
a.py: torch.ops.demo.f("tpu", "npu:0")
> warning call-mismatch a.py:2:
> `npu` is no device, unless a backend that is loaded has taken that name @2

op: f(Device d) -> int
op: f.name(str d) -> int
a.py: torch.ops.demo.f("npu")

a.cpp: TORCH_LIBRARY(demo, m) { m.def("kept() -> int"); }
a.py: torch.ops.demo.f(), torch.ops.other.f()
> warning operator-missing a.py:2: `demo::f` is used, but not declared [schema: none]

a.cpp: TORCH_LIBRARY(demo, m) { m.def("f() -> int"); }
a.py: torch.ops.demo.f.out()
> warning operator-missing a.py:2: `demo::f.out` is used, but not declared
> [op: demo::f.out] [schema: none]

a.cpp: TORCH_LIBRARY(demo, m) { m.def("kept() -> int"); }
a.py: if hasattr(torch.ops.demo, "f"): torch.ops.demo.f()
a.py: if torch.__version__ >= "2.5": torch.ops.demo.f()

a.cpp: TORCH_LIBRARY(demo, m) { m.def("kept() -> int"); m.def(computed()); }
a.py: torch.ops.demo.f()

a.cpp: TORCH_LIBRARY(demo, m) { m.def("kept() -> int"); m.def("f", unheard); }
a.py: torch.ops.demo.f(), torch.ops.demo.f.out()
> warning operator-missing a.py:2: `demo::f.out` is used, but not declared
> [op: demo::f.out] [schema: none]

a.cpp: TORCH_LIBRARY(demo, m) { m.def("kept() -> int"); }
a.cpp: TORCH_LIBRARY(other, m) { m.def("f", unheard); m.def(computed()); }
a.py: torch.ops.demo.f()
> warning operator-missing a.py:2: `demo::f` is used, but not declared [schema: none]

a.cpp: TORCH_LIBRARY(demo, m) { m.def("kept() -> int"); }
a.cpp: TORCH_LIBRARY(EXTENSION_NAME, m) { m.def("f", unheard); }
a.py: torch.ops.demo.f()

# The call is missed, and the function around it is no second use.
a.cpp: TORCH_LIBRARY(demo, m) { m.def("kept() -> int"); }
a.py: class F(torch.autograd.Function):
a.py:     def forward(ctx, x): return torch.ops.demo.f(x)
a.py:     def backward(ctx, grad): return grad
> warning operator-missing a.py:3: `demo::f` is used, but not declared [schema: none]

a.cpp: #if A
a.cpp: TORCH_LIBRARY(demo, m) { m.def("f() -> int"); }
a.cpp: #endif
a.py: def later(): torch.ops.demo.f()
a.py: if hasattr(torch.ops.demo, "f"): torch.ops.demo.f()
a.py: torch.ops.demo.f()
> warning missing-in-some-builds a.py:4: it is looked up at import, but is declared only if `A`
> (the schema is at a.cpp:2)
""")
def test_a_call(given, expected):
    assert linted(given) == expected


@cases("""
dump.txt: demo::f.one(int a) -> int
dump.txt: demo::f.two(int b) -> int
a.py: torch.ops.demo.f()
> error call-mismatch a.py:2: no overload takes this call; `one` needs `a`
> (the schema is at dump.txt:1) [op: demo::f.one] [witness: torch.ops.demo.f()]

dump.txt: demo::kept() -> int
a.py: TABLE = [torch.ops.demo.f, torch.ops.demo.kept]
> warning operator-missing a.py:2: `demo::f` is used, but not declared [schema: none]

dump.txt: demo::f(int a) -> int
a.py: if hasattr(torch.ops.demo, "f"): torch.ops.demo.f()
a.py: if torch.__version__ < "2.5": torch.ops.demo.f()
""")
def test_a_call_of_what_another_input_declares(given, expected):
    assert linted(given, on="dump.txt") == expected


@cases("""
  op: kept() -> int
- op: f() -> int
  a.py: torch.ops.demo.f()
  a.py: @register_fake("demo::f")
  a.py: def g(): ...
  a.py: if hasattr(torch.ops.demo, "f"): torch.ops.demo.f()
> error user-left-behind a.py:4: this fake is for an operator that was removed from old/ops.cpp:3
> error user-left-behind a.py:2: this use is for an operator that was removed from old/ops.cpp:3

  op: kept() -> int
- op: f() -> int
  a.py: TABLE = [torch.ops.demo.f]
> error user-left-behind a.py:2: this use is for an operator that was removed from old/ops.cpp:3

  op: kept() -> int
- op: f() -> int
  a.cpp: TORCH_LIBRARY_IMPL(EXTENSION_NAME, CPU, m) { m.impl("f", &g); }
> warning user-left-behind a.cpp:1: this kernel is for an operator that was removed from
> old/ops.cpp:3, if the macro `EXTENSION_NAME` stands for `demo`; set it in the config to be sure
> [op: EXTENSION_NAME::f]

  op: kept() -> int
- op: f() -> int
+ op: f
  a.py: torch.ops.demo.f()

- b.py: @custom_op("demo::f", mutates_args=())
- b.py: def f(x: Tensor) -> Tensor: ...
+ b.py: @custom_op("demo::h", mutates_args=())
+ b.py: def h(x: Tensor) -> Tensor: ...
  a.py: from b import f
  a.py: f.register_autograd(back)
> warning user-left-behind a.py:3: this backward is for an operator that was removed from
> old/b.py:3, unless the name that can no longer be followed is another operator's

# What a fragment lacked before is not this change's doing.
  op: kept() -> int
  a.py: torch.ops.demo.f(1)
+ a.py: torch.ops.demo.f(2)
> warning operator-missing a.py:3: `demo::f` is used, but not declared [schema: none]
""")
def test_a_use_of_what_is_gone(given, expected):
    assert gated(given) == expected


@cases("""
- op: f(int a, int b, int c) -> int
+ op: f(int a, int c, int b) -> int
  a.py: torch.ops.demo.f(1, 2, 3)
  a.py: torch.ops.demo.f(1, b=2, c=3)
+ a.py: torch.ops.demo.f(1, 3, 2)
> error call-rebound a.py:2: the value that was passed as `b` now goes to `c` @2
> [witness: torch.ops.demo.f(1, 2, 3)]

- op: f(int a) -> int
+ op: f(int b) -> int
  a.py: torch.ops.demo.f(1)

- op: f(int a, int b) -> int
+ op: f(int b) -> int
  a.py: torch.ops.demo.f(1, 2)
> error call-mismatch a.py:2: the operator takes 1 argument by position, not 2 @2
> [witness: torch.ops.demo.f(1, 2)]

- op: f(int a, int b) -> int
+ op: f(int b) -> int
  a.py: torch.ops.demo.f(1)

- op: f(int a, ...) -> int
+ op: f(int? a, ...) -> int
  a.py: torch.ops.demo.f(1, 2)

- op: f(int a=1) -> int
+ op: f(int a=2) -> int
  a.py: torch.ops.demo.f()
  a.py: torch.ops.demo.f(a=1)
> warning call-rebound a.py:2: this call leaves out `a`, whose default changed @2

- op: f(int a=1) -> int
+ op: f(int b=1) -> int
  a.py: torch.ops.demo.f()

- op: f(int a=1) -> int
+ op: f(int a=2) -> int
  a.py: torch.ops.demo.f(**options)
> warning use-unchecked a.py:2:
> its schema changed, and this call is not checked, as it passes arguments with `*` or `**` @2

- op: f() -> (int, int)
+ op: f() -> (int, str)
  a.py: print(torch.ops.demo.f())
  a.py: a, b = torch.ops.demo.f()
> warning call-rebound a.py:2:
> its returns changed, and what this call does with them cannot be seen @2

- op: f(Tensor! x) -> ()
+ op: f(Tensor! x) -> int
  a.py: torch.ops.demo.f(x)

- op: f(int a) -> int
+ op: f(str a) -> int
  a.py: TABLE = [torch.ops.demo.f]
> warning call-rebound a.py:2: its schema changed, and the arguments of this use cannot be seen @2

- op: f(int a, int b) -> int
+ op: f(int b, int a) -> int
  a.cpp: int64_t g(int64_t a, int64_t b);
  a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }
> warning call-rebound a.cpp:2: the parameter `a` of `g` is now passed `b` @2

- op: f(int n, *, int a, int b) -> int
+ op: f(int m, *, int b, int a) -> int
  a.cpp: int64_t g(int64_t n, int64_t a, int64_t b);
  a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }
> warning call-rebound a.cpp:2: the parameter `a` of `g` is now passed `b` @2

- op: f(int a, int b) -> (int, int)
+ op: f(int b, int a) -> (int, int)
  a.py: def keep(ctx, inputs, output): a, b = inputs; y, z = output
  a.py: register_autograd("demo::f", back, setup_context=keep)
> warning call-rebound a.py:2: the parameter `a` of the setup `keep` is now passed `b` @2
> warning use-unchecked a.py:3: its schema changed, and this backward is not checked,
> as its function, or a decorator of that, cannot be followed @2

- op: f(int a, int b, *, int c) -> int
+ op: f(int b, int a, *, int c) -> int
  a.py: @register_fake("demo::f")
  a.py: def g(x, b, *, c): ...
> warning call-rebound a.py:3: the parameter `b` of the fake `g` is now passed `a` @2

- op: f(int a, int b) -> int
+ op: f(int a, int c) -> int
  a.py: @register_fake("demo::f")
  a.py: def g(a, b): ...

- op: f(int a, int b) -> int
+ op: f(int b, int a, int c) -> int
  a.py: @register_fake("demo::f")
  a.py: def g(a, b): ...
> error python-kernel-mismatch a.py:3:
> the fake `g` takes 2 arguments by position, but is passed 3: it lacks `c` @2

- op: f(int ctx, int grad) -> int
+ op: f(int grad, int ctx) -> int
  a.py: def back(ctx, grad): return None, None
  a.py: def keep(ctx, inputs, output): pass
  a.py: register_autograd("demo::f", back, setup_context=keep)

# A new argument with a default can break a kernel, but not a call.
- op: f(int a) -> int
+ op: f(int a, int b=0) -> int
  a.py: torch.ops.demo.f(*values)
  a.py: @register_fake("demo::f")
  a.py: def g(*values): ...
> warning use-unchecked a.py:4:
> its schema changed, and this fake is not checked, as its function takes `*args` @2

- op: f(int a) -> int
+ op: f(int a, int b) -> int
- a.py: torch.ops.demo.f(*values)
+ a.py: torch.ops.demo.f(*values, 1)
  a.py: with pytest.raises(RuntimeError): torch.ops.demo.f(1)
  a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", torch::CppFunction::makeFallthrough()); }

- op: f(int a) -> int
+ op: f(int a, int b) -> int
- op: f.one(int a) -> int
+ op: f.one(int a, int b) -> int
  a.py: try: torch.ops.demo.f(*values)
  a.py: except Exception: pass
> warning use-unchecked a.py:2:
> its schema changed, and this call is not checked, as it passes arguments with `*` or `**` @2

  native_functions.yaml: - func: f() -> int
  native_functions.yaml:   dispatch:
  native_functions.yaml:     CPU: g
  native_functions.yaml:     CUDA: h
  a.cpp: using namespace at::native;
- a.cpp: int64_t g() {}
+ a.cpp: int64_t other() {}
> warning use-unchecked native_functions.yaml:1: its kernel `g` is no longer found
> (the schema is at native_functions.yaml:1) [op: aten::f]
""")
def test_a_use_of_what_has_changed(given, expected):
    assert gated(given) == expected


SWAPPED = ["- op: f(int a, int b) -> int", "+ op: f(int b, int a) -> int"]


def test_the_values_of_a_call_matter_only_where_the_break_itself_is_no_error():
    assert gated([*SWAPPED, "  a.py: torch.ops.demo.f(1, 2)"], internal=()) == ""


@pytest.mark.parametrize(
    ("use", "levels"),
    [("torch.ops.demo.f(*x)", []), ("register_fake('demo::f', lambda *x: 1)", ["warning"])],
)
def test_the_level_of_call_rebound_still_holds_for_an_unchecked_call(use, levels):
    write_tree(["bccheck.yaml: rules: {call-rebound: 'off'}"])
    found = gated([*SWAPPED, f"  a.py: {use}"], config="bccheck.yaml")
    assert found.split()[:1] == levels


@cases("""
op: f(int a) -> int
a.py: torch.ops.demo.f(1); torch.ops.demo.f(1); torch.ops.aten.relu(x); torch.ops.other.f(1)
a.py: torch.ops.demo.h(1)
> call: checked; call: checked; call: no input declares its operator; another package or a generator
> may

op: f(int a) -> int
a.py: register_fake("other::h", lambda: 1)
> fake: no input declares its operator; another package or a generator may

op: kept() -> int
op: f
a.py: torch.ops.demo.f(1)
> call: the schema of its operator cannot be read

op: f(int) -> int
a.py: torch.ops.demo.f(1)
> call: the schema of its operator cannot be read

op: f.out(int a) -> int
a.py: torch.ops.demo.f(1)
a.py: torch.ops.demo.f.out(1)
> call: it names no overload, and another package may supply the default one; call: checked

op: f(int a, ...) -> int
a.py: torch.ops.demo.f(1)
> call: its operator takes any arguments

op: f(int a) -> int
a.py: TABLE = [torch.ops.demo.f]
a.py: if hasattr(torch.ops.demo, "f"): MORE = [torch.ops.demo.f.default]
> lookup: checked; lookup: it is ready for its operator to be missing

op: f(int a) -> int
a.py: def back(ctx, *grads): return other(grads)
a.py: def keep(ctx, *more, inputs, output): pass
a.py: register_autograd("demo::f", back, setup_context=keep)
> backward: the gradients that it returns cannot be counted; setup: checked

op: f(int a) -> int
a.py: def back(ctx, *grads): return (None,)
a.py: register_autograd("demo::f", back)
> backward: checked

op: f(int a, ...) -> int
a.py: class F(torch.autograd.Function):
a.py:     def forward(ctx, x): return torch.ops.demo.f(x)
a.py:     def backward(ctx, grad): return (grad,)
> call: its operator takes any arguments; backward: checked

op: f(int a) -> int
a.py: class F(torch.autograd.Function):
a.py:     def forward(ctx, x): return torch.ops.aten.relu(x)
a.py:     def backward(ctx, grad): return (grad,)

a.cpp: TORCH_LIBRARY(EXTENSION_NAME, m) { m.def("f(int a) -> int"); }
a.py: torch.ops.mine.f(1), torch.ops.mine.h(1), torch.ops.aten.f(1)
> call: checked

a.py: def g(x: Tensor) -> Tensor: ...
a.py: Library("demo", "DEF").define("g" + respell(infer_schema(g, mutates_args=())))
a.py: torch.ops.demo.g()
> call: the code that makes the schema of its operator cannot be followed
""")
def test_why_a_use_is_not_checked(given, expected):
    write_tree(given)
    uses = bccheck.uses(".").uses
    assert "; ".join(f"{use.kind}: {use.reason or 'checked'}" for use in uses) == expected


@pytest.mark.parametrize(
    ("declared", "called", "count"),
    [("demo", "demo", 1), ("demo", "mine", 0), ("MY_NAME", "mine", 1), ("MY_NAME", "aten", 0)],
)
def test_a_computed_name_is_listed_if_it_may_be_the_trees_own(declared, called, count):
    library = f'a.cpp: TORCH_LIBRARY({declared}, m) {{ m.def("f() -> int"); }}'
    write_tree([library, f"a.py: getattr(torch.ops.{called}, name())()"])
    assert len(bccheck.uses(".").uses) == count


def test_another_input_leaves_a_guarded_call_unchecked_but_not_a_guarded_fake():
    test = 'a.py: if hasattr(torch.ops.demo, "f"):'
    uses = [f"{test} torch.ops.demo.f()", f'{test} register_fake("demo::f", lambda: 1)']
    write_tree(["dump.txt: demo::f() -> int", *uses])
    assert [
        use.reason for use in bccheck.uses(".", on="dump.txt").uses if use.kind != "lookup"
    ] == [
        "it stands under a test or a `try`, and may be meant for another release",
        None,
    ]
