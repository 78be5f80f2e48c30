"""Schemas that come from C++ types. The conformance suite compiles many more."""

from pathlib import Path

import pytest

from tests.helpers import read_tree, write

TABLE = "__torch__.torch.classes.d.Table"


def registered(function, before="", **others):
    source = f'{before}\nTORCH_LIBRARY(d, m) {{ m.def("f", {function}); }}'
    return read_tree({"o.cpp": source} | {f"{name}.h": text for name, text in others.items()})


@pytest.mark.parametrize(
    ("function", "before"),
    [
        ("&f", "at::Tensor f(const at::Tensor& x, int64_t n = 1) { return x; }"),
        ("f", "MY_API torch::Tensor f(torch::Tensor, const long);"),
        ("TORCH_FN(a::f)", "namespace a { [[nodiscard]] Tensor f(Tensor x, int64_t); } void f();"),
        ("f", "namespace a { using N = int64_t; Tensor f(Tensor, N); } using namespace a;"),
        ("b::f", "namespace a { auto f(Tensor, int64_t) -> Tensor; } namespace b = a;"),
        ("&f<int64_t>", "template <typename T> Tensor f(Tensor x, T n);"),
        ("static_cast<Tensor (*)(Tensor, int64_t)>(&f)", "void f(); Tensor f(Tensor, int64_t);"),
        ("&B::f", "struct A { public: static Tensor f(Tensor, int64_t); }; class B : public A {};"),
        ("[](Tensor x, int64_t n) -> Tensor { throw 0; }", ""),
        ("[](Tensor x, int64_t n) { auto g = [] { return 1; }; return x * n; }", ""),
        ("[](Tensor x, int64_t n) { return g(x, {n, n}); }", "Tensor g(Tensor, IntArrayRef);"),
        ("f", "auto f = [](Tensor x, int64_t n) { Tensor y = g(x); return y; };"),
    ],
)
def test_forms_of_one_function(function, before):
    assert registered(function, before) == (["d::f(Tensor _0, int _1) -> Tensor _0"], [])


@pytest.mark.parametrize(
    ("function", "before", "signature"),
    [
        ("&f", "void f(void);", "() -> ()"),
        ("&f", "void f(c10::DispatchKeySet keys, [[maybe_unused]] bool b);", "(bool _0) -> ()"),
        ("&f", "void f(C10_UNUSED double d);", "(float _0) -> ()"),
        ("(Fn) f", "using Fn = void (*)(bool);", "(bool _0) -> ()"),
        ("(&f)", "auto f() { return 1.5; }", "() -> float _0"),
        ("static_cast<decltype(&g)>(f)", "void g(bool);", "(bool _0) -> ()"),
        ("&f", "template <class T> using V = std::vector<T>; V<bool> f();", "() -> bool[] _0"),
        ("&f", "void f(c10::OptionalArrayRef<int64_t>);", "(int[]? _0) -> ()"),
        ("&f", "void f(c10::Dict<std::string, bool>);", "(Dict(str, bool) _0) -> ()"),
        ("[](bool a) { return a && g(); }", "", "(bool _0) -> bool _0"),
        ("[](int64_t n) { return n + 1; }", "", "(int _0) -> int _0"),
        ("[](int64_t n) { return n * 0.5; }", "", "(int _0) -> float _0"),
        ("[](Tensor x) { return x.numel(); }", "", "(Tensor _0) -> int _0"),
        ("[](Tensor x) { return x.clone(); }", "", "(Tensor _0) -> Tensor _0"),
        ("[]() { return static_cast<double>(g()); }", "", "() -> float _0"),
        ("[]() { return std::make_tuple(1, true); }", "", "() -> (int _0, bool _1)"),
    ],
)
def test_the_types_of_a_function(function, before, signature):
    assert registered(function, before) == ([f"d::f{signature}"], [])


@pytest.mark.parametrize(
    ("function", "before"),
    [
        ("[](Tensor x) { return x.item(); }", ""),
        ("[](bool a) { return a ? g() : h(); }", ""),
        ("(Fn) f", ""),
        ("&f", "void f(\n#if A\nbool a,\n#endif\nbool b);"),
    ],
)
def test_types_that_cannot_be_told_are_unknown(function, before):
    assert registered(function, before)[1]


def test_a_prototype_and_its_aliases_may_be_in_headers():
    kinds = "namespace k { typedef std::vector<int64_t> Shape; }"
    ops = '#include "kinds.h"\nnamespace k { std::tuple<Shape, bool> f(c10::optional<Shape> s); }'
    schemas, _ = registered("&k::f", '#include "ops.h"', ops=ops, kinds=kinds)
    assert schemas == ["d::f(int[]? _0) -> (int[] _0, bool _1)"]


def test_an_ambiguous_name_is_a_named_unknown():
    unknown = "2 d::f: its schema is inferred, and `f` has several prototypes"
    assert registered("&f", "void f(double); void f(bool);") == ([], [unknown])


def test_an_unknown_type_leaves_a_partial_schema():
    schemas, unknowns = registered("&f", "void f(std::vector<ext::Id> ids, double gain);")
    assert schemas == ["d::f(<ext::Id>[] _0, float _1) -> ()"]
    assert unknowns == ["2 d::f: the type of `_0` is not known"]


@pytest.mark.parametrize(
    "source",
    [
        'auto r = torch::RegisterOperators("d::f", &f);',
        'static torch::RegisterOperators r("d::f", &f);',
        'auto r = c10::RegisterOperators().op("d::f", [](double x) -> void {});',
        'auto r = RegisterOperators(); void go() { r.op("d::f", &f); }',
        'auto r = RegisterOperators().op("d::f(float _0) -> ()", &g);',
        'auto r = RegisterOperators().op("d::f", RegisterOperators::options().kernel(CPU, &f));',
        'auto r = RegisterOperators().op(RegisterOperators::options().schema("d::f")'
        ".kernel<decltype(f), &f>(CPU));",
        'RegisterOperators r({Operator("d::f(float _0) -> ()", run, aliasAnalysisFromSchema())});',
        '#define OP(n) OperatorGeneratorArgs(TORCH_SELECTIVE_SCHEMA(#n "(float _0) -> ()"), g, a)\n'
        "OperatorGeneratorArgs all[] = {OP(d::f)};",
    ],
)
def test_the_older_registries(source):
    assert read_tree({"o.cpp": f"void f(double);\n{source}"}) == (["d::f(float _0) -> ()"], [])


def test_torchscripts_symbols_and_formatted_defaults():
    source = """
    Operator(prim::tolist, make, aliasAnalysisSpecialCase());
    Operator(fmt::format("aten::wait(float s = {}) -> t", kWait), f, aliasAnalysisFromSchema());
    Operator(Kind::Plus, left, right);
    """
    schemas, unknowns = read_tree({"o.cpp": source})
    assert schemas == ['aten::wait(float s="<computed>") -> t', "prim::tolist(...) -> ..."]
    assert unknowns == ["3 aten::wait: the default of `s` is computed"]


CLASS = """
struct Table : torch::CustomClassHolder {
  Table(int64_t n) : size{n}, other(2) {}
  at::Tensor find(const at::Tensor& key, double gain) const;
  int64_t size = 0;
};
using Self = c10::intrusive_ptr<Table>;
"""


@pytest.mark.parametrize(
    ("calls", "methods"),
    [
        (".def(torch::init<int64_t>())", ["__init__(@, int _1) -> NoneType _0"]),
        (".def(torch::init([](bool b) { return f(b); }))", ["__init__(@, bool _1) -> NoneType _0"]),
        ('.def("find", &Table::find, "", {torch::arg("key"), torch::arg("gain") = 0.5})',
         ["find(@, Tensor key, float gain=0.5) -> Tensor _0"]),
        ('.def("n", [](const Self& self) { return self->size; })', ["n(@) -> int _0"]),
        ('.def_readwrite("size", &Table::size)',
         ["size_getter(@) -> int _0", "size_setter(@, int _1) -> NoneType _0"]),
        (".def_pickle([](Self s) -> std::tuple<bool> {}, [](std::tuple<bool> s) -> Self {})",
         ["__getstate__(@) -> ((bool) _0)", "__setstate__(@, (bool) _1) -> NoneType _0"]),
    ],
)  # fmt: skip
@pytest.mark.parametrize(
    "form",
    [
        'auto c = torch::class_<Table>("d", "Table")CALLS;',
        'TORCH_LIBRARY(d, m) { auto c = m.class_<Table>("Table"); cCALLS; }',
        'void add(Library& m) { m.class_<Table>("Table")CALLS; } TORCH_LIBRARY(d, m) { add(m); }',
    ],
)
def test_methods(calls, methods, form):
    expected = [method.replace("@", f"{TABLE} _0") for method in methods]
    assert read_tree({"o.cpp": CLASS + form.replace("CALLS", calls)}) == (expected, [])


def test_a_class_may_be_registered_in_another_file():
    registration = '#include "t.h"\nauto c = torch::class_<Table>("d", "Table");'
    schemas, _ = registered("[](Self t) {}", '#include "t.h"', t=CLASS, r=registration)
    assert schemas == [f"d::f({TABLE} _0) -> ()"]


@pytest.mark.parametrize(
    "source",
    [
        'TORCH_LIBRARY(d, m) { auto& r = m; r.def("f", &f); }',
        'TORCH_LIBRARY(d, m) { torch::Library* r = &m; r->def("f", &f); }',
        'void add() { auto l = MAKE_TORCH_LIBRARY(d); l.def("f", &f); }',
        'torch::Library l(torch::Library::FRAGMENT, "d", {}, "", 1); auto r = l.def("f", f);',
        'void add(torch::RegisterOperators& r) { r.op("d::f", &f); }',
        'using RO = torch::RegisterOperators; static auto r = RO().op("d::f", &f);',
        'typedef torch::RegisterOperators RO; static RO r("d::f", &f);',
        'TORCH_LIBRARY(d, m) { { auto f = [](bool b) { return b; }; } m.def("f", f); }',
        'void g(); TORCH_LIBRARY(d, m) { auto g = [](Tensor x) { return x; }; m.def("f", g); }',
    ],
)
def test_a_library_or_a_function_that_is_held_in_a_variable(source):
    found = read_tree({"o.cpp": f"Tensor f(Tensor);\n{source}"})
    assert found == (["d::f(Tensor _0) -> Tensor _0"], [])


@pytest.mark.parametrize(
    "source",
    [
        'torch::Library& lib(); void add() { lib().def("f", &f); }',
        'void add(torch::class_<C>& c) { c.def("f", &C::f); }',
        'torch::class_<C> made() { return other(); } void add() { made().def("f", &C::f); }',
    ],
)
def test_a_def_on_something_unknown_is_listed_unless_it_may_be_pybinds(source):
    source += '\nTORCH_LIBRARY(d, m) { m.def("g() -> int"); }'
    reason = "1 : the library or class that it is defined on is not found"
    assert read_tree({"o.cpp": source})[1] == [reason]
    assert read_tree({"o.cpp": f"{source}\nPYBIND11_MODULE(d, m) {{}}"})[1] == []


def test_decltype_without_its_brackets_does_not_stop_the_reading():
    before = "decltype = a; Tensor f(Tensor x);"
    assert registered("&f", before) == (["d::f(Tensor _0) -> Tensor _0"], [])


QUEUE = (
    "struct Queue { int64_t size(); static c10::intrusive_ptr<Queue> open(std::string path); };\n"
)


@pytest.mark.parametrize(
    "start",
    [
        'using torch::class_; auto r = class_<Queue>("acme", "Queue")',
        'using torch::class_; auto NS = "acme"; auto r = class_<Queue>(NS, "Queue")',
        'using namespace torch; auto r = class_<Queue>("acme", "Queue")',
        'auto r = torch::class_ <Queue>("acme", "Queue")',
    ],
)
def test_spellings_of_a_custom_class(start):
    schemas, _ = read_tree({"a.cpp": f'{QUEUE}{start}.def("size", &Queue::size);'})
    assert schemas == ["size(__torch__.torch.classes.acme.Queue _0) -> int _0"]


def test_static_methods_of_two_classes_are_told_apart(report, cli):
    source = (
        QUEUE + 'auto r = torch::class_<Queue>("acme", "Queue").def_static("open", &Queue::open);'
    )
    source = source.replace("c10::intrusive_ptr<Queue>", "bool")
    write({f"{side}/a.cpp": source + source.replace("Queue", "Heap") for side in ("old", "new")})
    assert cli("lint", "old", "--format", "json").found == []
    write({"listed.txt": cli("dump", "old").out})
    assert Path("listed.txt").read_text() == "open(str _0) -> bool _0\n"
    assert report("listed.txt", "new").found == report("new", "listed.txt").found == []
    write({"new/a.cpp": source})
    assert report("old", "new").found == [("operator-removed", "Heap.open")]


def test_a_methods_argument_may_have_the_receivers_name(cli):
    write(
        {
            "a.cpp": "struct Feed { int64_t seek(torch::IValue where); };\n"
            'auto r = torch::class_<Feed>("acme", "Feed")'
            '.def("seek", &Feed::seek, "", {torch::arg("_0") = torch::IValue()});'
        }
    )
    assert cli("lint", "a.cpp").code == 0
    assert "acme.Feed _0, Any _0=None)" in cli("dump", "a.cpp").out


@pytest.mark.parametrize(
    "start",
    [
        "#ifdef A\ninline void z(int a) {\n#else\ninline void z() {\n#endif\n}",
        "inline void z() {\n#ifdef A\n}\n#else\n}\n#endif",
        "#if 1'000 < 5\nat::Tensor g(double n);\n#endif",
        "/* old */ #if 0\nat::Tensor g(double n);\n/* old */ #endif",
        'auto s = STR"(";\n#if 0\nat::Tensor g(double n);\n#endif',
    ],
)
def test_what_stands_before_a_prototype_in_a_header(cli, start):
    header = f"namespace a {{\n{start}\nat::Tensor g(bool n);\n}}"
    write(
        {"k.h": header, "ops.cpp": '#include "k.h"\nTORCH_LIBRARY(demo, m) { m.def("g", &a::g); }'}
    )
    assert cli("dump", ".").out == "demo::g(bool _0) -> Tensor _0\n"
