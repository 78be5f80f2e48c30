"""All that is said of a C++ kernel that does not fit."""

from tests.rules.tables import cases, gated, linted


def with_kernel(given, registration='TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }'):
    signature, prototype = given
    return [f"op: f{signature}", f"a.cpp: {prototype};", f"a.cpp: {registration}"]


def whole(message):
    return message and f"error cpp-kernel-mismatch a.cpp:2: `g` {message} @2"


@cases("""
(int a, int b) -> int
int64_t g(int64_t a)
> takes 1 argument, but the schema has 2

() -> (int, int)
int64_t g()
> returns 1 value, but the schema has 2

() -> (int, float)
std::tuple<int64_t, int64_t> g()
> has `int` as return 2, but the schema has `float`

() -> (int, float)
auto g() { return other(); }

(int a, Tensor b) -> int
int64_t g(int64_t a, double b)
> takes `b` as `float`, but the schema has `Tensor`; write `const at::Tensor&`

(Generator? a) -> int
int64_t g(double a)
> takes `a` as `float`, but the schema has `Generator?`

(SymInt[] a) -> int
int64_t g(const c10::SymIntArrayRef& a)
> must take `a` by value, as `c10::SymIntArrayRef`

(SymInt? a) -> int
int64_t g(const std::optional<c10::SymInt>& a)
> must take `a` by value, as `std::optional<c10::SymInt>`

(SymInt[]? a) -> int
int64_t g(std::optional<c10::SymIntArrayRef> a)
> must take `a` by value, as `at::OptionalSymIntArrayRef`

(SymInt? a, SymInt[] b, SymInt[]? c) -> int
int64_t g(std::optional<int64_t> a, at::IntArrayRef b, at::OptionalIntArrayRef c)

# A type that is not known may be the `SymInt` by value that makes the others symbolic.
(SymInt a, SymInt b) -> int
int64_t g(Unheard a, const c10::SymInt& b)

(SymInt a, SymInt b) -> int
int64_t g(Unheard a, int64_t b)

(int a, ...) -> int
void g()

(int a) -> ...
void g()
""")
def test_a_kernel(given, expected):
    assert linted(with_kernel(given)) == whole(expected)


@cases("""
# On the stack these are all one integer.
(SymInt a, ScalarType b, Layout c, MemoryFormat? d, int e) -> bool
int64_t g(int64_t a, int64_t b, int64_t c, std::optional<int64_t> d, bool e)

(int a) -> int
int64_t g(double a)
> takes `a` as `float`, but the schema has `int`; write `int64_t`

# The stable ABI has no `at::Tensor`.
(Tensor a) -> int
int64_t g(double a)
> takes `a` as `float`, but the schema has `Tensor`
""")
def test_a_boxed_kernel(given, expected):
    registration = 'STABLE_TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", TORCH_BOX(&g)); }'
    assert linted(with_kernel(given, registration)) == whole(expected)


@cases("""
native_functions.yaml: - func: f(SymInt n) -> int
native_functions.yaml:   dispatch:
native_functions.yaml:     CPU: g
a.cpp: using namespace at::native;
a.cpp: int64_t g(c10::SymInt n) { return 1; }
> error cpp-kernel-mismatch a.cpp:2: `g` takes `n` as `SymInt`, but its name lacks `_symint`
> (the schema is at native_functions.yaml:1) [op: aten::f]

# The only function called `f_out` is that of the overload with no `dispatch:`.
native_functions.yaml: - func: f.out(*, Tensor(a!) y) -> ()
native_functions.yaml: - func: h(int n) -> int
native_functions.yaml:   dispatch:
native_functions.yaml:     CPU: f_out
a.cpp: using namespace at::native;
a.cpp: void f_out(Tensor& y) {}

native_functions.yaml: - func: f(int n) -> int
native_functions.yaml:   dispatch:
native_functions.yaml:     CPU: g
native_functions.yaml:     CUDA: h
a.cpp: using namespace at::native;
a.cpp: int64_t h() {}
a.cpp: int64_t g(int64_t n) {}
> error cpp-kernel-mismatch a.cpp:2: `h` takes 0 arguments, but the schema has 1
> (the schema is at native_functions.yaml:1) [op: aten::f]

op: f(int n) -> int
a.cpp: int64_t g();
a.cpp: TORCH_LIBRARY_IMPL(EXTENSION_NAME, CPU, m) { m.impl("f", &g); }
> warning cpp-kernel-mismatch a.cpp:2: `g` takes 0 arguments, but the schema has 1,
> if the macro `EXTENSION_NAME` stands for `demo`; set it in the config to be sure @2

op: f(int n) -> int
a.cpp: int64_t g();
a.cpp: void add_kernels(torch::Library& m) { m.impl("f", &g); }
> warning cpp-kernel-mismatch a.cpp:2: `g` takes 0 arguments, but the schema has 1,
> if the library of `add_kernels` is that of `demo` @2

b.cpp: TORCH_LIBRARY(EXTENSION_NAME, m) { m.def("f(int n) -> int"); }
a.cpp: int64_t g();
a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }
a.cpp: TORCH_LIBRARY_IMPL(aten, CPU, m) { m.impl("f", &g); }
> warning cpp-kernel-mismatch a.cpp:2: `g` takes 0 arguments, but the schema has 1,
> if the macro `EXTENSION_NAME` stands for `demo`; set it in the config to be sure
> (the schema is at b.cpp:1) [op: EXTENSION_NAME::f]

b.cpp: TORCH_LIBRARY(EXTENSION_NAME, m) { m.def("f(int n) -> int"); }
a.cpp: int64_t g();
a.cpp: void add_kernels(torch::Library& m) { m.impl("f", &g); }
> warning cpp-kernel-mismatch a.cpp:2: `g` takes 0 arguments, but the schema has 1,
> if the library of `add_kernels` is that of `EXTENSION_NAME`
> (the schema is at b.cpp:1) [op: EXTENSION_NAME::f]

op: f(int n) -> int
a.cpp: int64_t g();
a.cpp: TORCH_LIBRARY_IMPL(other, CPU, m) { m.impl("f", &g); }
""")
def test_which_functions_are_held_to_which_schemas(given, expected):
    assert linted(given) == expected


@cases("""
dump.txt: aten::f(int a, int b) -> int
dump.txt: aten::h(int a) -> int
a.cpp: auto converters = {"aten::f(int a) -> int", "aten::h(int n) -> int", "aten::h(int) -> int"};
> warning cpp-kernel-mismatch a.cpp:1: this converter spells 1 argument, but the schema has 2,
> which matters if it reads them by position (the schema is at dump.txt:1) [op: aten::f]

dump.txt: aten::f(int a) -> int
a.cpp: auto converters = {"aten::f.out(int a) -> int"};
a.py: CONVERTERS = {"aten::f.other": convert}
> warning operator-missing a.cpp:1: `aten::f.out` is used, but not declared
> [op: aten::f.out] [schema: none]
""")
def test_a_converter_that_spells_a_schema(given, expected):
    assert linted(given, on="dump.txt") == expected


@cases("""
- op: f(int a) -> int
+ op: f(int a, int b) -> int
- a.cpp: int64_t g(int64_t a);
+ a.cpp: int64_t g(int64_t a, int64_t b);
  a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }
  g.cpp: int64_t g(int64_t a) { return a; }
> warning cpp-kernel-mismatch a.cpp:2: `g` is declared with 2 parameters, but g.cpp still defines it
> with 1, so the library loads only if a macro defines the other @2

- op: f(int a) -> int
+ op: f(int a, int b) -> int
- a.cpp: int64_t g(int64_t a);
+ a.cpp: int64_t g(int64_t a, int64_t b);
  a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }
  g.cpp: int64_t g(int64_t a) { return a; }
+ g.cpp: int64_t g(int64_t a, int64_t b) { return a; }

- op: f(int a) -> int
+ op: f(int a, int b) -> int
- a.cpp: int64_t g(int64_t a);
+ a.cpp: int64_t g(int64_t a, int64_t b);
  a.cpp: TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("f", &g); }
  g.cpp: int64_t g(int64_t a);
""")
def test_a_definition_that_its_prototype_left_behind(given, expected):
    assert gated(given) == expected
