"""How the function of `m.def("f", ...)` is found, and what it is taken to return."""

import pytest

from tests.readers.cpp.reading import block, declared, read

COMPUTED = "its function is computed"


def signature(function, before="", statements=""):
    found = declared(block(f'{statements} m.def("f", {function});', before))
    prefixes = "d::f", "its schema is inferred, and "
    return " | ".join(each.removeprefix(prefixes[0]).removeprefix(prefixes[1]) for each in found)


@pytest.mark.parametrize(
    ("function", "before"),
    [
        ("+[](bool) {}", ""),
        ("[&x](bool) mutable noexcept -> void { return a->b(); }", ""),
        ("((f))", "void f(bool);"),
        ("(void (*)(bool)) g", ""),
        ("std::function<void(bool)>(g)", ""),
        ("torch::dispatch(kCPU, std::move(TORCH_BOX(&f)))", "void f(bool);"),
        ("Functor", "struct Functor { void operator()(bool); };"),
        ("Functor<bool>", "struct Functor { template <class T> void operator()(T); };"),
        ("f", "struct f {}; void f(bool);"),
        ("f", "void f(bool); void f(bool b) {}"),
        ("f", "namespace n { void f(bool); } using n::f;"),
        ("n::f", "namespace n { void g(bool); auto f = &g; }"),
        (
            "n::f<B>",
            "using B = bool; namespace n { using B = long; template <class T> void f(T); }",
        ),
        ("f<bool>", "template <class T, class U = long> void f(T);"),
        ("n::f", "namespace n { using B = bool; void f(B); }"),
        ("(n::F) g", "namespace n { using B = bool; using F = void(B); }"),
        ("(F) g", "using F = G; using F = void(bool);"),
        ("(F) g", "int F(); using F = void(bool);"),
        ("f", "void f(DispatchKeySet, bool);"),
        ("f", "#if A\nvoid f(bool);\n#endif"),
    ],
)
def test_ways_to_name_a_function(function, before):
    assert signature(function, before) == "(bool _0) -> ()"


@pytest.mark.parametrize(
    "function",
    [
        "(F) g",
        "static_cast<F>(g)",
        "static_cast<void (*)(B)>(g)",
        "(decltype(f)) g",
        "&(TORCH_FN(f))",
        "[](B) {}",
        "[](B) -> V {}",
        "[](B) { return h(); }",
        "t<B>",
        "Functor",
    ],
)
def test_names_are_sought_from_the_namespace_of_the_block(function):
    before = "namespace n { using B = bool; using V = void; using F = void(B); void f(B); V h();"
    before += "template <class T> void t(T); struct Functor { void operator()(B); };"
    assert declared(block(f'm.def("f", {function});', before) + "}") == ["d::f(bool _0) -> ()"]


@pytest.mark.parametrize(
    ("function", "before", "reason"),
    [
        ("make(f)", "void f();", COMPUTED),
        ("TORCH_FN()", "", COMPUTED),
        ("TORCH_FN(f).g", "void f();", COMPUTED),
        ("TORCH_FN[f]", "void f();", COMPUTED),
        ("static_cast(f)", "void f();", COMPUTED),
        ("make<void()>(f)", "", COMPUTED),
        ("1", "", COMPUTED),
        ("&", "", COMPUTED),
        ("[](bool)", "", COMPUTED),
        ("f", "auto f = g; auto g = f;", COMPUTED),
        ("f", "Function f;", COMPUTED),
        ("(a::F) f", "namespace a { using F = G; }", "the type `a::F` is not found"),
        ("(decltype) f", "", "the type `decltype` is not found"),
        ("(F) f", "decltype(g) F;", "the type `F` is not found"),
        ("C", "struct C {};", "the prototype of `C::operator` is not found"),
        ("a::f", "namespace a { void f(); bool f(); }", "`a::f` has several prototypes"),
        ("f", "#if A\nvoid f(long);\n#else\nvoid f(bool); void f();\n#endif",
         "`f` has several prototypes"),
        ("f", "void f(\n#if A\nbool,\n#endif\nbool);", "its parameters differ between builds"),
    ],
)  # fmt: skip
def test_why_a_function_cannot_be_told(function, before, reason):
    assert signature(function, before) == reason


def test_each_build_has_its_own_prototype():
    before = "#if A\nvoid f(void);\n#else\nvoid f(bool);\n#endif"
    assert signature("f", before) == "() -> () | (bool _0) -> ()"


def test_the_limit_of_depth_holds_for_each_function():
    deepest = "(" * 15 + "f" + ")" * 15
    body = f'm.def("a", ({deepest})); m.def("b", {deepest}); m.def("c", {deepest});'
    assert declared(block(body, "void f();")) == [
        "d::b() -> ()",
        "d::c() -> ()",
        f"its schema is inferred, and {COMPUTED}",
    ]


@pytest.mark.parametrize(
    ("statements", "function", "taken"),
    [
        ("auto f = &local;", "f", "bool"),
        ("auto f = &local; {} { x; }", "TORCH_FN(f)", "bool"),
        ("auto f = &outer; auto f = &local;", "f", "bool"),
        ("auto f = &local; { auto f = &outer; }", "f", "bool"),
        ("{ auto f = &local; } {{}}", "f", "float"),
        ("auto g = &local;", "f", "float"),
        ("auto f(local); other f = &local;", "f", "float"),
        ("auto f = &local;", "::f", "float"),
        ("auto n = &local;", "n::f", "float"),
        ("auto TORCH_FN = &local;", "TORCH_FN(f)", "float"),
        ("auto x = 1 + 1;", "[](double x) {}", "float"),
    ],
)
def test_a_local_variable_hides_a_function(statements, function, taken):
    before = "void local(bool); void outer(long); void f(double); namespace n { void f(double); }"
    assert signature(function, before, statements) == f"({taken} _0) -> ()"


def test_only_a_variable_that_is_declared_by_then_hides_a_function():
    source = block('auto f = &g; m.def("f", f); auto f = &h;', "void g(bool); void h(long);")
    assert declared(f"{source} auto f = h") == ["d::f(bool _0) -> ()"]


@pytest.mark.parametrize(
    ("returned", "printed"),
    [
        ("void", "()"),
        ("tuple<>", "()"),
        ("tuple<bool>", "bool _0"),
        ("tuple<tuple<bool, long>>", "((bool, int) _0)"),
        ("tuple<long, tuple<bool, tuple<long, long>>, bool>",
         "(int _0, (bool, (int, int)) _1, bool _2)"),
        ("tuple<Dict<long, bool>, bool>", "(Dict(int, bool) _0, bool _1)"),
        ("Dict<long, bool>", "Dict(int, bool) _0"),
        ("vector<tuple<long, bool>>", "((int, bool)[] _0)"),
    ],
)  # fmt: skip
def test_returns_are_printed_as_pytorch_does(returned, printed):
    assert signature("f", f"{returned} f();") == f"() -> {printed}"


AROUND = """
namespace n {
using Real = double;
struct Box { using Own = bool; Own flag; Real size(); Real flag2(); };
struct Plain { bool size(); };
Real half(bool); Real half(long); bool mixed(); long mixed(bool);
auto deduced() { return half(1); }
auto endless() { return endless(); }
bool split(\n#if A\nbool,\n#endif\nbool);
template <class T> T make();
bool variable;
"""


def returned(body):
    """What a lambda is taken to return, or the source that stands in for that."""
    function = f"[](Tensor x, long i, Real r, intrusive_ptr<Box> box, Plain p) {{ {body} }}"
    (found,) = read(block(f'm.def("f", {function});', AROUND) + "}").declarations
    unknown = [part.source for part in found.unknown_parts if part.source.startswith("return")]
    return unknown[0] if unknown else found.text.partition(" -> ")[2].removesuffix(" _0")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("", "()"),
        ("g(); return;", "()"),
        ("if (a) { return true; } return b;", "bool"),
        ("return false;", "bool"),
        ("x[0] = 1; { return r; }", "float"),
        ("auto g = [](bool) { return 1; }; auto h = [] { return 1; }; return r;", "float"),
        ("Real y = 1; return y;", "float"),
        ("g(); Real y(1); return y;", "float"),
        ("Real y{1}; return y;", "float"),
        ("Real y; return y;", "float"),
        ("else r = 1; return r;", "float"),
        ("return x || i;", "bool"),
        ("return i && g();", "bool"),
        ("return g() * x;", "Tensor"),
        ("return i - 1;", "int"),
        ("return i / r;", "float"),
        ("return r + i;", "float"),
        ("return i * half(1);", "float"),
        ("return i * 1e3;", "float"),
        ("return 1E-5;", "float"),
        ("return i * 0xE;", "int"),
        ("return x.to(a);", "Tensor"),
        ("return x.dim();", "int"),
        ("return box->size();", "float"),
        ("return box->flag;", "bool"),
        ("return static_cast<Real>(i);", "float"),
        ("return Real(i);", "float"),
        ("return std::vector<Real>{};", "float[]"),
        ("return make<Real>();", "float"),
        ("return deduced();", "float"),
        ("return c10::make_intrusive<Box>(1);", "<class.Box>"),
        ("return std::make_tuple(x, half(i));", "(Tensor _0, float _1)"),
    ],
)
def test_a_plain_return_gives_its_type(body, kind):
    assert returned(body) == kind


@pytest.mark.parametrize(
    "value",
    [
        "y",
        "local",
        "x+1?i:r",
        "x+1==i",
        "x+1!=i",
        "x+1<=i",
        "x+1>=i",
        "i+g()",
        "i+true",
        "*x",
        "x.item()",
        "x.sum",
        "x.sum().item()",
        "x.dim[0]",
        "i.dim()",
        "y.dim()",
        "x[sum]",
        "p.size()",
        "box->size",
        "box->flag()",
        "box->flag.y",
        "n::variable",
        "variable()",
        "half(1).y",
        "half[1]",
        "(r)",
        "mixed()",
        "split()",
        "endless()",
        "static_cast(r)",
        "make_intrusive()",
        "make_tuple(x, y)",
    ],
)
def test_any_other_return_is_an_unknown_part(value):
    assert returned(f"auto local = 1; return {value};") == f"return {value}"


def test_a_function_whose_result_cannot_be_told_does_not_spoil_the_next():
    function = "[] { return endless(); }"
    body = f'm.def("a", {function});' * 20 + 'm.def("b", [] { return deduced(); });'
    assert declared(block(body, AROUND) + "}")[-1] == "d::b() -> float _0"
