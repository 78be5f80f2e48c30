"""All that is said of a declaration by itself, and of one that is made twice."""

import pytest

import bccheck
from tests.rules.tables import cases, linted, unwrapped, write_tree


@cases("""
op: f(int) -> int
> error malformed ops.cpp:2: expected a name, found `)`

op: f(float x=inf) -> int
> error refused ops.cpp:2: PyTorch would refuse it: PyTorch does not read `inf` as a default

op: f(Device d='npu:0', Device e='cpu', str s='tpu', Device g='gcu') -> int
> warning refused ops.cpp:2: `gcu` is no device, unless a backend that is loaded has taken that name
> warning refused ops.cpp:2: `npu` is no device, unless a backend that is loaded has taken that name

a.py: define("demo::f", "(PyObject plan) -> int")

native_functions.yaml: - func: h() -> int
native_functions.yaml: - func: f(Dimname name) -> int

a.py: @custom_op("demo::f", mutates_args=())
a.py: def f(x) -> int: ...
> error refused a.py:2: `x` has no annotation [schema: none]

a.py: @custom_op("demo::f", mutates_args=(), schema="(*, Tensor[] x) -> int")
a.py: def f(*, x): ...
> error refused a.py:2: PyTorch would refuse it: `custom_op` takes no keyword-only tensor

a.py: @custom_op("demo::f", mutates_args=["y"], schema="(Tensor(a!) x, Tensor y) -> ()")
a.py: def f(x, y): ...
> error refused a.py:2: PyTorch would refuse it:
> `mutates_args` and the schema differ on whether `x` is written to

a.py: @custom_op("demo::f", mutates_args=(), schema="(Tensor(a) x) -> Tensor(a)")
a.py: def f(x): ...

a.py: @custom_op("demo::f", mutates_args=(), device_types="cpu")
a.py: def f(device: str, place: torch.device) -> int: ...
> error refused a.py:3: PyTorch would refuse it:
> with `device_types` it needs a tensor, or an argument `device: torch.device`

a.py: @custom_op("demo::f", mutates_args=(), device_types="cpu")
a.py: def f(x: list[Tensor]) -> int: ...

a.py: from elsewhere import Plan
a.py: @custom_op("demo::f", mutates_args=(), device_types="cpu")
a.py: def f(x: Plan) -> int: ...

op: f(uint8_t[] a, float b, t c) -> double
> error type-variable ops.cpp:2:
> `uint8_t` is no type, so PyTorch takes it for a type variable; write `int` [argument: a]
> error type-variable ops.cpp:2: `t` is no type, so PyTorch takes it for a type variable
> [argument: c]
> error type-variable ops.cpp:2:
> `double` is no type, so PyTorch takes it for a type variable; write `float`

a.py: define("demo::f", "(my.Plan plan) -> int")

a.yaml: - func: demo::h() -> int
a.yaml: - func: aten::f(t a, tVal b, t1 c) -> int
a.yaml: - func: prim::f(t a, real b) -> int
> error type-variable a.yaml:3: `real` is no type, so PyTorch takes it for a type variable
> [op: prim::f] [argument: b]

op: f(int a, int b, int a, int a) -> int
> error repeated-argument ops.cpp:2: 3 arguments are named `a` [argument: a]

op: h(Tensor(a!)[] x) -> ()
op: k() -> ...
op: f(Tensor(a) x) -> ()
> warning no-effect ops.cpp:4: it returns nothing and mutates nothing,
> so a compiler may drop calls to it
""")
def test_one_declaration(given, expected):
    assert linted(given) == expected


@pytest.mark.parametrize("count", [64, 65])
def test_the_most_arguments(count):
    found = linted([f"op: f({', '.join(f'int a{n}' for n in range(count))}) -> int"])
    reason = "PyTorch would refuse it: the dispatcher takes at most 64 arguments"
    assert found == ("" if count == 64 else f"error refused ops.cpp:2: {reason}")


def test_torchscripts_registry_takes_more_than_the_dispatcher():
    many = ", ".join(f"t a{n}" for n in range(65))
    texts = [f"demo::f({many}) -> Tensor", "demo::f() -> Tensor"]
    given = [f'a.cpp: Operator("{text}", run, aliasAnalysisFromSchema());' for text in texts]
    assert linted(given, compile=True) == ""


@cases("""
a.txt: demo::f(t a, float b=inf) -> int
a.txt: demo::f(t a) -> int
a.txt: demo::h(t a) -> int
a.txt: clear(__torch__.torch.classes.demo.Queue _0, int _0) -> ()
> declared-twice a.txt:2

a.txt: demo::f(double a) -> int
> type-variable a.txt:1
""")
def test_a_dump_may_hold_what_source_may_not(given, expected):
    write_tree(given)
    findings = bccheck.lint("a.txt").findings
    assert unwrapped(f"{each.rule} {each.location}" for each in findings) == expected


@cases("""
op: f(int a) -> int
op: f(int b) -> int
> error declared-twice ops.cpp:3:
> it is declared otherwise at ops.cpp:2: argument 1 was `a` and is now `b`

op: f(Tensor! a) -> int
op: f(Tensor(a!) a) -> int
> error declared-twice ops.cpp:3: it is declared at ops.cpp:2 too

op: f(int a) -> int
a.py: define("demo::f", "(int a) -> int")

op: f(int a) -> int
a.py: define("demo::f", "(int b) -> int")
> error declared-twice ops.cpp:2:
> it is declared otherwise at a.py:2: argument 1 was `b` and is now `a`

op: f(int a) -> int
a.cpp: TORCH_LIBRARY(demo, m) { m.def("f(int b) -> int"); }
> warning declared-twice ops.cpp:2:
> it is declared otherwise at a.cpp:1: argument 1 was `b` and is now `a`

op: f() -> int
op: h() -> int
a.cpp: TORCH_LIBRARY(demo, m) { m.def("f() -> int"); m.def("h() -> int"); }
> warning declared-twice ops.cpp:2:
> it is declared at a.cpp:1 too, and the two files share 1 more operator
> [fix: keep one declaration, unless the two are never loaded together]

a.py: lib = Library("demo", "DEF")
a.py: lib.define("f() -> int")
a.py: lib.define("f() -> int")
> warning declared-twice a.py:4: it is declared at a.py:3 too
> [fix: keep one declaration, unless the two are never loaded together]

a.py: if test(): define("demo::f", "() -> int")
a.py: else: define("demo::f", "() -> int")

a.py: if test(): define("demo::f", "(int a) -> int")
a.py: else: define("demo::f", "(int b) -> int")
> warning declared-twice a.py:3:
> it is declared otherwise at a.py:2: argument 1 was `a` and is now `b`

a.py: define("demo::f", "(int a) -> int")
a.py: if test(): define("demo::f", "(int b) -> int")
> error declared-twice a.py:3: it is declared otherwise at a.py:2: argument 1 was `a` and is now `b`

a.py: if test(): define("demo::f", "(int a) -> int")
b.py: define("demo::f", "(int b) -> int")
> warning declared-twice b.py:2:
> it is declared otherwise at a.py:2: argument 1 was `a` and is now `b`

a.py: if not hasattr(torch.ops.demo, "f"): define("demo::f", "() -> int")
b.py: define("demo::f", "() -> int")

a.py: define("demo::f", "(int a) -> int")
a.py: if not hasattr(torch.ops.demo, "f"): define("demo::f", "(int b) -> int")
> warning declared-twice a.py:3:
> it is declared otherwise at a.py:2: argument 1 was `a` and is now `b`

a.py: for _ in 1, 2: define("demo::f", "() -> int")

a.cpp: #if A
a.cpp: TORCH_LIBRARY(demo, m) { m.def("f() -> int"); }
a.cpp: #else
a.cpp: TORCH_LIBRARY(demo, m) { m.def("f() -> int"); }
a.cpp: #endif

# Each of two extensions may give the macro another value.
a.cpp: TORCH_LIBRARY(EXTENSION_NAME, m) { m.def("f(int a) -> int"); }
b.cpp: TORCH_LIBRARY(EXTENSION_NAME, m) { m.def("f(int b) -> int"); }

a.cpp: TORCH_LIBRARY(EXTENSION_NAME, m) { m.def("f() -> int");
a.cpp: m.def("f() -> int"); }
> error declared-twice a.cpp:2: it is declared at a.cpp:1 too [op: EXTENSION_NAME::f]

a.cpp: TORCH_LIBRARY(demo, m) { m.def("f() -> int"); }
b.py: Library("demo", "DEF").define("h() -> int")
> warning library-defined-twice b.py:2: the namespace `demo` is also defined at a.cpp:1
> [op: demo::*] [schema: none]
""")
def test_two_declarations(given, expected):
    assert linted(given) == expected


@pytest.mark.parametrize(
    ("code", "suffix", "rules"),
    [
        ('TORCH_LIBRARY_FRAGMENT(demo, m) { m.def("f() -> int"); }', "cpp", []),
        ('define("demo::f", "() -> int")', "py", ["declared-twice"]),
    ],
)
def test_the_gate_warns_of_a_new_twin_only_in_python(code, suffix, rules):
    write_tree([f"a.{suffix}: {code}"], "old")
    write_tree([f"a.{suffix}: {code}", f"b.{suffix}: {code}"], "new")
    assert [each.rule for each in bccheck.check("old", "new").findings] == rules
