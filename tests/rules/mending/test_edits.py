"""The edits that come with a finding, and whether they are safe."""

from pathlib import Path

import pytest

import bccheck
from bccheck.readers.editing import patch_together
from tests.rules.tables import cases, sides, unwrapped, write_tree


def edited(report):
    """For each finding that has edits, `safe` or `unsafe` and then the lines that they change."""
    assert report.findings
    told = []
    for finding in (each for each in report.findings if each.edits):
        told.append("safe:" if finding.edits_are_safe else "unsafe:")
        files = {e.location.path: Path(e.location.path).read_bytes() for e in finding.edits}
        for path, data in sorted(patch_together([finding.edits], files).files.items()):
            before = files[path].decode().splitlines()
            told += (line for line in data.decode().splitlines() if line not in before)
    return unwrapped(told)


def mended(given):
    write_tree(given)
    return edited(bccheck.lint("."))


@cases("""
op: f(int a, int b, int c=0) -> int
a.py: torch.ops.demo.f(1, z=2)
> unsafe: torch.ops.demo.f(1, b=2)

op: f(int a, int b) -> int
a.py: torch.ops.demo.f(a=1, z=2)
> unsafe: torch.ops.demo.f(a=1, b=2)

op: f(int a, int b) -> int
a.py: torch.ops.demo.f(y=1, z=2)

op: f(int a) -> int
a.py: torch.ops.demo.f(z="one")

op: f(int a, *, int b, int c) -> int
a.py: @register_fake("demo::f")
a.py: def g(a, *, z=0): ...
> unsafe: def g(a, *, z=0, b, c): ...

op: f(int a, int b=1, *, int c) -> int
a.py: @register_fake("demo::f")
a.py: def g(a, b, **more): ...
> safe: def g(a, b=1, **more): ...

op: f(int a=1, int b=2) -> int
a.py: @register_fake("demo::f")
a.py: def g(a, *more): ...
> safe: def g(a=1, *more): ...

op: f(int a=1, int[] b, *, int c=3, int[] d) -> int
a.py: @register_fake("demo::f")
a.py: def g(a, b, *, c, d): ...
> safe: def g(a, b, *, c=3, d): ...

op: f(int a=1, int b=2) -> int
a.py: @register_fake("demo::f")
a.py: def g(b): ...
> unsafe: def g(a=1, b=2): ...

op: f(int a=1, int b=2) -> int
a.py: @register_fake("demo::f")
a.py: def g(x=1, y=3): ...
> safe: def g(x=1, y=2): ...

op: f(int a=1) -> int
a.py: @register_fake("demo::f")
a.py: def g(a=2): ...
b.py: from a import g; g()
> unsafe: def g(a=1): ...

op: f(int a=1) -> int
op: h(int a=1) -> int
a.py: @register_fake("demo::f")
a.py: def _(a=2): ...
a.py: @register_fake("demo::h")
a.py: def _(b=1): ...
> safe: def _(a=1): ...

op: f(Tensor x, int n, int m, *, int k) -> Tensor
a.py: def keep(ctx, inputs, output): x, m = inputs; (y,) = output
a.py: register_autograd("demo::f", back, setup_context=keep)
> unsafe: def keep(ctx, inputs, output, keyword_only_inputs): x, n, m = inputs; (y,) = output

op: f(Tensor x, int n, *, int k) -> Tensor
a.py: def keep(ctx, inputs, output, keyword_only_inputs): [x] = inputs
a.py: register_autograd("demo::f", back, setup_context=keep)
> unsafe: def keep(ctx, inputs, output, keyword_only_inputs): [x, n] = inputs

op: f(Tensor x, int n, *, int k) -> Tensor
a.py: def keep(ctx, inputs, **more): [x] = inputs
a.py: register_autograd("demo::f", back, setup_context=keep)
> unsafe: def keep(ctx, inputs, **more): [x, n] = inputs

op: f(Tensor x, int n, int m) -> Tensor
a.py: def keep(ctx, inputs): x, *rest = inputs
a.py: register_autograd("demo::f", back, setup_context=keep)

op: f(Tensor x, int n, int m, *, int k) -> Tensor
a.py: def back(ctx, grad): return grad * 2
a.py: register_autograd("demo::f", back)
> unsafe: def back(ctx, grad): return grad * 2, None, None

op: f(Tensor[]? x, int n) -> Tensor
a.py: def back(ctx, grad): return (grad,)
a.py: register_autograd("demo::f", back)

op: f(Tensor x, int n) -> Tensor
a.py: class F(torch.autograd.Function):
a.py:     def forward(ctx, x, n): return torch.ops.demo.f(x, n)
a.py:     def backward(ctx, grad): return (grad,)
""")
def test_python(given, expected):
    assert mended(given) == expected


@pytest.mark.parametrize(
    ("imports", "written", "annotation"),
    [
        ("", "SymInt", ": int"),
        ("", "Scalar[]", ": list[float]"),
        ("", "ScalarType?", ": torch.dtype | None"),
        ("", "Tensor", ": Tensor"),
        ("", "Generator[]?", ""),
        ("from typing import List", "str[]?", ": List[str] | None"),
        ("from typing import (Any,\\n Optional)", "bool[]?", ": Optional[list[bool]]"),
    ],
)
def test_a_new_parameter_is_annotated_as_its_file_would(imports, written, annotation):
    python = [*imports.split("\\n"), '@register_fake("demo::f")', "def g(a: int): ..."]
    given = [f"op: f(int a, {written} b) -> int", *(f"a.py: {line}" for line in python)]
    assert mended(given) == f"unsafe: def g(a: int, b{annotation}): ..."


@pytest.mark.parametrize(
    ("new", "own", "parameter"),
    [
        ("Tensor b", "int64_t a", "const at::Tensor& b"),
        ("Tensor(a!) b", "int64_t a", "at::Tensor& b"),
        ("Tensor(a!)[] b", "int64_t a", "at::TensorList b"),
        ("SymInt[] b", "int64_t a", "at::IntArrayRef b"),
        ("SymInt[] b", "c10::SymInt a", "c10::SymIntArrayRef b"),
        ("Scalar? b", "int64_t a", "std::optional<at::Scalar> b"),
        ("Tensor? b=None", "int64_t a = 1", "const std::optional<at::Tensor>& b = std::nullopt"),
        ("str b='x'", "int64_t a = 1", 'std::string b = "x"'),
        ("int b=2", "int64_t a = 1", "int64_t b = 2"),
        ("float b=0.5", "int64_t a = 1", "double b = 0.5"),
        ("int[] b=[1]", "int64_t a = 1", None),
        ("int b", "int64_t a = 1", None),
        ("Layout? b", "int64_t a", None),
    ],
)
def test_a_new_parameter_in_cpp(new, own, parameter):
    registration = 'a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }'
    given = [f"op: f(SymInt a, {new}) -> int", f"a.cpp: int64_t g({own});", registration]
    assert mended(given) == (f"unsafe: int64_t g({own}, {parameter});" if parameter else "")


@cases("""
op: f(int a, int b) -> int
a.cpp: int64_t g(int64_t b = 1);
> unsafe: int64_t g(int64_t a, int64_t b = 1);

op: f(int a) -> int
a.cpp: int64_t g();

op: f(int a) -> int
a.cpp: int64_t g(double a);

op: f(SymInt a, float b) -> int
a.cpp: int64_t g(const c10::SymInt& a, int64_t b);

op: f(int a, int b) -> int
a.cpp: int64_t g(int64_t a);
b.cpp: int64_t g(int64_t a, double x, double y) {} static int64_t g(int64_t a) {}
b.cpp: namespace other { int64_t g(int64_t a) {} }
c.h: static int64_t g(int64_t n) {}
> unsafe: int64_t g(int64_t a, int64_t b); static int64_t g(int64_t n, int64_t b) {}

op: f(SymInt a) -> int
a.cpp: static int64_t g(const c10::SymInt& a) {}
> safe: static int64_t g(c10::SymInt a) {}

# Only a kernel that has one definition is sure to be edited wherever it must be.
op: f(SymInt a) -> int
a.cpp: int64_t g(const c10::SymInt& a);
> unsafe: int64_t g(c10::SymInt a);

op: f(SymInt a) -> int
a.cpp: int64_t g(const c10::SymInt& a) {}
b.cpp: int64_t g(const c10::SymInt& b) {}
> unsafe: int64_t g(c10::SymInt a) {} int64_t g(c10::SymInt b) {}
""")
def test_cpp(given, expected):
    registration = 'a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }'
    assert mended([*given, registration]) == expected


@cases("""
op: f(double a) -> double
> unsafe: m.def("f(float a) -> double"); unsafe: m.def("f(double a) -> float");

op: f(real a) -> int

op: f(Tensor(b!) x, Tensor y, Tensor z) -> ()
a.py: @impl("demo::f", "cpu")
a.py: def g(x, y, z): y.zero_()
> unsafe: m.def("f(Tensor(b!) x, Tensor(c!) y, Tensor z) -> ()");

op: f(int n, Tensor? y) -> int
a.py: @impl("demo::f", "cpu")
a.py: def g(n, y): y.zero_()
> unsafe: m.def("f(int n, Tensor(b!)? y) -> int");

a.py: @custom_op("demo::f", mutates_args=[], schema="(Tensor x) -> int")
a.py: def g(x): x.zero_()
> unsafe: @custom_op("demo::f", mutates_args=["x"], schema="(Tensor(a!) x) -> int")

a.py: Library("demo", "DEF").define('''demo::f(str s="demo::f") -> int''')
> safe: Library("demo", "DEF").define('''f(str s="demo::f") -> int''')

a.py: SCHEMA = "demo::f() -> int"
a.py: Library("demo", "DEF").define(SCHEMA)

native_functions.yaml: - func: f(Tensor x) -> Tensor
derivatives.yaml: - name: f(Tensor x) -> Tensor
derivatives.yaml:   y: grad

native_functions.yaml: - func: f(SymInt n) -> int
native_functions.yaml:   dispatch:
native_functions.yaml:     CPU: g
a.cpp: using namespace at::native;
a.cpp: int64_t g(const c10::SymInt& n) { return 1; }
""")
def test_schemas(given, expected):
    assert mended(given) == expected


def test_a_mark_past_the_last_letter_is_named_by_its_place():
    numbers = [f"n{n}" for n in range(26)]
    schema = f"f({', '.join(f'int {name}' for name in numbers)}, Tensor x) -> int"
    kernel = f"def g({', '.join(numbers)}, x): x.zero_(); return 1"
    edit = mended([f"op: {schema}", 'a.py: @impl("demo::f", "cpu")', f"a.py: {kernel}"])
    assert edit == f'unsafe: m.def("{schema.replace("Tensor", "Tensor(a26!)")}");'


def test_a_derivative_is_not_respelled_from_a_dump():
    entry = "derivatives.yaml: - name: f(Tensor x) -> Tensor"
    write_tree(["dump.txt: aten::f(Tensor x, int n) -> Tensor", entry])
    assert edited(bccheck.lint(".", on="dump.txt")) == ""


@cases("""
- op: f(int a, int b) -> int
+ op: f(int x, int y) -> int
  a.py: torch.ops.demo.f(a=1, b=2)
> safe: torch.ops.demo.f(x=1, y=2)

- op: f(int a) -> int
+ op: f(int x) -> int
  a.py: torch.ops.demo.f(a=1, x=2)

- op: f(int a) -> int
+ op: f(float x) -> int
  a.py: torch.ops.demo.f(a=1)
> unsafe: torch.ops.demo.f(x=1)

- op: f(int a) -> int
+ op: f(int x) -> int
  a.py: try: torch.ops.demo.f(a=1)
  a.py: except Exception: pass
> unsafe: try: torch.ops.demo.f(x=1)

- op: f(int a) -> int
+ op: f(int x) -> int
  a.py: op = torch.ops.demo.f
  a.py: op.default(a=1)
> safe: op.default(x=1)

- op: f(int a) -> int
+ op: f(int x) -> int
  a.py: op = torch.ops.demo.f
  a.py: op.default(a=1)
  b.py: import a; a.op = other
> unsafe: op.default(x=1)

- op: f(int a) -> int
+ op: f(int x) -> int
  a.py: demo = torch.ops.demo
  a.py: demo.f(a=1)
  a.py: def other(demo): ...
> unsafe: demo.f(x=1)

- a.cpp: TORCH_LIBRARY(MY_NAME, m) { m.def("f(int a) -> int"); }
+ a.cpp: TORCH_LIBRARY(MY_NAME, m) { m.def("f(int x) -> int"); }
  a.py: torch.ops.demo.f(a=1)
> unsafe: torch.ops.demo.f(x=1)

- op: f(*, int a) -> int
+ op: f(*, int x, int y=0) -> int
  a.py: @register_fake("demo::f")
  a.py: def g(*, a): ...
> unsafe: def g(*, x, y=0): ...

# A warning that rests on a guess has no edit.
- op: f(int a) -> int
+ op: f(int a, int n=0) -> int
  a.py: @register_fake("demo::f")
  a.py: def g(a, spare=0): ...

# The old schema shows where a new argument goes, whatever a function calls the others.
- op: f(int a, int b) -> int
+ op: f(int a, int n, int b) -> int
  a.py: @register_fake("demo::f")
  a.py: def g(x, y): ...
  a.py: def back(ctx, grad): return one, two
  a.py: register_autograd("demo::f", back)
> unsafe: def back(ctx, grad): return one, None, two unsafe: def g(x, n, y): ...

- op: f(int a, int b) -> int
+ op: h(int a, int b) -> int
  a.py: torch.ops.demo.f(1, 2)
  a.py: other = torch.ops.demo.fold
> unsafe: torch.ops.demo.h(1, 2)

- op: f(int a, int b) -> int
+ op: h(int a, int b) -> int
  a.py: def g(a, b): ...
  a.py: Library("demo", "IMPL").impl("f", g, "CPU")
> unsafe: Library("demo", "IMPL").impl("h", g, "CPU")

- op: f(int a, int b) -> int
+ op: h(int a, int b) -> int
  a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &k::f); }
> unsafe: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("h", &k::f); }

- op: demo(int a, int b) -> int
+ op: h(int a, int b) -> int
  a.py: torch.ops.demo.demo(1, 2)
> unsafe: torch.ops.demo.h(1, 2)

- op: f(int a) -> int
+ op: f(int x) -> int
  a.py: default = torch.ops.demo.f.default
  a.py: default(a=1)
> safe: default(x=1)

- op: f(int a, int b) -> int
+ op: h.two(int a, int b) -> int
  a.py: torch.ops.demo.f(1, 2)

- op: f(int a) -> int
+ op: h(str s) -> int
  a.py: torch.ops.demo.f(1)
""")
def test_what_the_old_side_shows(given, expected):
    for folder, lines in zip(("old", "new"), sides(given), strict=True):
        write_tree(lines, folder)
    assert edited(bccheck.check("old", "new", internal="*")) == expected
