import pytest

from tests.helpers import library, read_tree, write

F = "f(Tensor x) -> Tensor"


def block(body, before=""):
    return f"{before}\nTORCH_LIBRARY(d, m) {{\n{body}\n}}\n"


@pytest.mark.parametrize(
    "source",
    [
        block('m.def("f(Tensor " /* in */ "x) -> " // out\n "Tensor");'),
        block(f'm.def(R"({F})");'),
        block('m.def(R"x(f(\n  Tensor x\n) -> Tensor)x");'),
        block('m.def("f(Tensor\\x20x) -> \\\nTensor");'),
        block(f'm.def(TORCH_SELECTIVE_SCHEMA("d::{F}"), {{at::Tag::pt2_compliant_tag}});'),
        block(f'm.def(torch::schema("{F}", c10::AliasAnalysisKind::FROM_SCHEMA), TORCH_FN(f));'),
        block(f'// m.def("g() -> ()");\nm.def("{F}"); /* m.def("h() -> ()"); */'),
        block(f'#if 0\nm.def("g() -> ()");\n#else\nm.def("{F}");\n#endif'),
        block("m.def(SCHEMA);", f'#define SCHEMA "{F}"'),
        block("m.def(kSchema);", f'constexpr char kSchema[] = "{F}";'),
        block("OP(f);", '#define OP(name) m.def(#name "(Tensor x) -> Tensor")'),
        block("add(m);", f'static void add(torch::Library& lib) {{ lib.def("{F}"); }}'),
        block(f'auto s = "}}"; char c = \'}}\'; m.def("{F}");'),
        block(f'm.def("{F}");') + 'PYBIND11_MODULE(x, m) { m.def("g", &g, "g(x) -> int"); }',
        block(f'm.def("{F}");') + 'TORCH_LIBRARY_IMPL(d, CPU, m) { m.impl("f", f); }',
        f'STABLE_TORCH_LIBRARY_FRAGMENT(d, ops) {{ ops.def("{F}"); }}',
        f'#define NS d\nTORCH_LIBRARY_EXPAND(NS, ops) {{ ops.def("{F}"); }}',
    ],
)
def test_forms_of_one_declaration(source):
    assert read_tree({"ops.cu": source}) == ([f"d::{F}"], [])


def test_chained_calls_and_both_arms_of_an_if():
    body = '#ifdef A\nm.def("a() -> int").def("b() -> int");\n#else\nm.def("c() -> int");\n#endif'
    assert read_tree({"o.cpp": block(body)})[0] == [f"d::{name}() -> int" for name in "abc"]


def test_an_if_inside_the_schema_gives_each_builds_schema():
    body = 'm.def("f(int a"\n#ifdef B\n", int b"\n#endif\n") -> int");'
    assert read_tree({"o.cpp": block(body)})[0] == [
        "d::f(int a) -> int",
        "d::f(int a, int b) -> int",
    ]


def test_helpers_and_macros_in_other_files():
    files = {
        "include/names.h": "#define SPACE d",
        "main.cpp": '#include "names.h"\nTORCH_LIBRARY_EXPAND(SPACE, m) { add_ops(m); }',
        "more.cpp": f'void add_ops(torch::Library &m) {{ m.def("{F}"); }}',
    }
    assert read_tree(files) == ([f"d::{F}"], [])


@pytest.mark.parametrize(
    ("header", "source"),
    [
        ("#define REG(s, f) TORCH_LIBRARY_FRAGMENT(d, m) { m.def(s, f); }", f'REG("{F}", f);'),
        (f'constexpr const char* kSchema =\n  "{F}";', block("m.def(names::kSchema);")),
    ],
)
def test_a_header_may_hold_the_block_or_the_schema(header, source):
    assert read_tree({"a.h": header, "o.cpp.in": f'#include "a.h"\n{source}'}) == ([f"d::{F}"], [])


def test_a_build_macro_is_given_or_stands_for_itself():
    files = {"o.cpp": f'TORCH_LIBRARY_EXPAND(CONCAT(EXT, _io), m) {{ m.def("{F}"); }}'}
    assert read_tree(files, EXT="_C")[0] == [f"_C_io::{F}"]
    assert read_tree(files)[0] == [f"EXT_io::{F}"]


@pytest.mark.parametrize(
    ("body", "unknown"),
    [
        ('m.def("f", &f);', "3 d::f: its schema is inferred from a C++ function"),
        ('m.def("f_{{ kind }}(Tensor x) -> ()");', "3 : its schema is a template"),
        ('m.def("f(" + arguments + ") -> ()");', "3 d::f: its schema is computed"),
        ('m.class_<C>("C").def("get", &C::get);', "3 C: a custom class"),
        ('m.def("f(int k=" STRINGIFY(N) ") -> ()");', "3 d::f: its schema holds the macro `N`"),
        ("elsewhere(m);", "3 : the library is handed to `elsewhere`"),
        ('m.def("f() -> ()"', "never closed"),
    ],
)
def test_what_text_cannot_tell_is_unknown(body, unknown):
    schemas, unknowns = read_tree({"o.cpp": block(body)})
    assert schemas == []
    assert unknown in unknowns[0]


@pytest.mark.parametrize(
    ("body", "directives"),
    [
        ("M0", "\n".join(f"#define M{n} M{n + 1} M{n + 1}" for n in range(40))),
        ("D(" * 60 + "x" + ")" * 60, "#define C(a) a##a\n#define D(a) C(a)"),
        ("D(" * 60 + "x" + ")" * 60, "#define C(a) #a #a\n#define D(a) C(a)"),
        ("", "#if A\n" * 100),
    ],
    ids=["repeated", "pasted", "quoted", "conditions"],
)
def test_directives_that_explode_are_an_unknown(body, directives):
    assert "past the limit" in read_tree({"o.cpp": block(body, directives)})[1][0]


def test_a_finding_points_at_the_arguments_own_line(report):
    lines = 'f("\n "Tensor x, "\n "int {}"\n ") -> Tensor'
    write({name: library(lines.format(name[0])) for name in ("a.cpp", "b.cpp")})
    assert report("a.cpp", "b.cpp").json["findings"][0]["new_location"]["line"] == 4
