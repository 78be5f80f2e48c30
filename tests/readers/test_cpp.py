import pytest

from bccheck.common import limits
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
        (
            'm.def("f", &f);',
            "3 d::f: its schema is inferred, and the prototype of `f` is not found",
        ),
        ('m.def("f_{{ kind }}(Tensor x) -> ()");', "3 : its schema is a template"),
        ('m.def("f(" + arguments + ") -> ()");', "3 d::f: its schema is computed"),
        (
            'm.class_<C>("C").def("get", &C::get);',
            "3 C.get: the prototype of `C::get` is not found",
        ),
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
def test_directives_that_explode_are_an_unknown(body, directives, monkeypatch):
    monkeypatch.setattr(limits, "MACRO_TOKENS", 5000)
    assert "past the limit" in read_tree({"o.cpp": block(body, directives)})[1][0]


def test_a_finding_points_at_the_arguments_own_line(report):
    lines = 'f("\n "Tensor x, "\n "int {}"\n ") -> Tensor'
    write({name: library(lines.format(name[0])) for name in ("a.cpp", "b.cpp")})
    assert report("a.cpp", "b.cpp").json["findings"][0]["new_location"]["line"] == 4


@pytest.mark.parametrize(
    "opening",
    [
        "#if (0)",
        "#if 0 && defined(X)",
        "#if !1",
        "#if 1 || X\n#else",
        "#define ON 0\n#if ON",
        "#define VERSION 2\n#if VERSION > 2",
        "#define HAS\n#ifndef HAS",
        "#if defined(X) && !defined X",
    ],
)
def test_an_arm_that_no_build_takes_declares_nothing(opening):
    assert read_tree({"o.cpp": f"{opening}\n{library(F)}#endif"}) == ([], [])


@pytest.mark.parametrize(
    "opening", ["#if X", "#if 0 || X", "#ifndef ON\n#define ON 0\n#endif\n#if ON", "#if 0\n#elif X"]
)
def test_an_arm_that_some_build_may_take_is_read(opening):
    assert read_tree({"o.cpp": f"{opening}\n{library(F)}#endif"})[0] == [f"demo::{F}"]


@pytest.mark.parametrize(
    ("definitions", "namespaces"),
    [
        ("#if 0\n" + "".join(f"#elif {n}{n}\n#define NS {n}\n" for n in "abcdef") + "#endif",
         "abcdef"),
        ("#if 0\n#define NS a\n#endif\n#define NS b", "b"),
        ("/*\n#define NS a\n*/\n#define NS b\nauto s = R\"(\n#define NS c\n)\";", "b"),
        ("#define NS a\n#undef NS\n#define NS b", "b"),
        ("#define NS a\n#ifdef X\n#undef NS\n#define NS b\n#endif", "ab"),
        ("#define NS a\n#ifndef NS\n#define NS b\n#endif", "a"),
        ("#ifndef GUARD\n#define GUARD\n#define NS a\n#endif", "a"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("hops", [0, 1, 6])
def test_macros_mean_the_same_in_the_file_and_in_any_header(definitions, namespaces, hops):
    texts = [*(f'#include "{n}.h"' for n in range(hops)), definitions]
    files = {f"{n}.h": text for n, text in enumerate(texts[1:])}
    files["o.cpp"] = f'{texts[0]}\nTORCH_LIBRARY_EXPAND(NS, m) {{ m.def("{F}"); }}'
    assert read_tree(files) == ([f"{name}::{F}" for name in namespaces], [])


def test_a_constant_is_read_as_each_build_has_it():
    header = '// auto k = "f(int z) -> ()";\n#ifdef A\nauto k = "f(int a) -> ()";\n#else\n'
    header += '#define B "int b"\nconst std::string k{"f(" B ") -> ()"};\n#endif'
    files = {"k.h": header, "o.cpp": block("m.def(k.c_str());", '#include "k.h"')}
    assert read_tree(files) == (["d::f(int a) -> ()", "d::f(int b) -> ()"], [])


def test_a_file_with_no_marker_is_found_by_the_macro_that_it_uses():
    files = {
        "a.h": '#define BLOCK(n) TORCH_LIBRARY(d, m) { m.def(#n "(Tensor x) -> Tensor"); }',
        "b.h": '#include "a.h"\n#define UNARY(n) BLOCK(n)',
        "o.cpp": '#include "b.h"\nUNARY(f)',
    }
    assert read_tree(files) == ([f"d::{F}"], [])


def test_a_helper_in_the_same_file_wins_over_a_namesake():
    source = 'static void add(Library& m) {{ m.def("{0}() -> int"); }}'
    source += "TORCH_LIBRARY({0}, m) {{ add(m); }}"
    files = {f"{name}.cpp": source.format(name) for name in "ab"}
    assert read_tree(files)[0] == ["a::a() -> int", "b::b() -> int"]


@pytest.mark.parametrize(
    "files",
    [
        {"o.cpp": block("m.def(A::s);",
                        f'struct A {{ auto s = "{F}"; }}; struct B {{ auto s = "g() -> ()"; }};')},
        {"o.cpp": f'namespace a {{ auto s = "{F}"; namespace b {{ auto s = "g() -> ()"; }}'
         + block("m.def(s);") + "}"},
        {"o.cpp": block('#define OP(s) m.def(s);\n#include "l.inc"'), "l.inc": f'OP("{F}")'},
        {"o.cpp": block("for (auto s : ALL) m.def(s);", f'const char* ALL[] = {{"{F}"}};')},
        {"o.cpp": block(f'if (false) m.def("g() -> ()"); else m.def("{F}");')},
        {"o.cpp": block('m.def(c10::str("f(", fmt::format("{} x", "Tensor"), ") -> Tensor"));')},
        {"a/o.cpp": block("m.def(S);", '#include "s.h"'), "utils/s.h": f'#define S "{F}"'},
        {"o.cpp": block("m.def(S);", "#include <top/a/s.h>"), "a/s.h": f'#define S "{F}"'},
    ],
)  # fmt: skip
def test_forms_that_need_a_look_up(files):
    assert read_tree(files) == ([f"d::{F}"], [])


def test_macros_can_be_set_for_some_paths(cli):
    source = library(F, namespace="EXT")
    write({"csrc/o.cpp": source, "csrc/rocm/o.cpp": source})
    write({"bccheck.yaml": "macros: {csrc/rocm: {EXT: _rocm}, EXT: _C}"})
    assert cli("dump", ".").out == f"_C::{F}\n_rocm::{F}\n"
    assert cli("dump", "csrc/rocm/o.cpp").out == f"_rocm::{F}\n"


@pytest.mark.parametrize(
    "statement", ["OP(g);", "OP(g)", "OP;", "OP", "if (ready) OP(g);", "for (;;) { OP(g, 1); }"]
)
@pytest.mark.parametrize("opening", ["TORCH_LIBRARY(d, m)", "void add(torch::Library& m)"])
def test_a_macro_that_is_not_found_may_declare_operators(opening, statement):
    _, unknowns = read_tree({"o.cpp": f'{opening} {{\n{statement}\nm.def("d::{F}");\n}}'})
    assert unknowns == ["2 : the macro `OP` is not found, and may declare operators"]


@pytest.mark.parametrize(
    "source",
    [
        block(f'TORCH_CHECK(a); LOG(INFO) << "b"; CUDA_CHECK(c()); m.def("{F}");'),
        block(f'm.def("{F}", [](Tensor x) -> Tensor {{ DISPATCH(x); return x; }});'),
        block(f'C10_LOG_API_USAGE_ONCE("a"); C10_DIAGNOSTIC_POP() AT_ERROR("b"); m.def("{F}");'),
        block(f'int n = MOST; DWORD size = COUNT(n); m.def("{F}");'),
        block(f'NOTHING(g); m.def("{F}");', "#define NOTHING(name)"),
        block(f'm.def("{F}");') + "REGISTER_EXTENSION(d)",
        block(f'm.def("{F}");') + "TORCH_LIBRARY_IMPL(d, CPU, m) { KERNEL(f); }",
    ],
)
def test_other_macros_are_no_unknowns(source):
    assert read_tree({"o.cpp": source}) == ([f"d::{F}"], [])


@pytest.mark.parametrize("name", ["TORCH_ACME_OPS", "AT_ACME_OPS", "ET_ADD_OP"])
def test_a_projects_macro_may_start_as_pytorchs_do(name):
    _, unknowns = read_tree({"o.cpp": block(f'{name}(g); m.def("{F}");')})
    assert [each.partition(" : ")[2] for each in unknowns] == [
        f"the macro `{name}` is not found, and may declare operators"
    ]


def test_removing_a_call_of_a_macro_that_is_not_found_is_noticed(cli):
    write({"a/o.cpp": block(f'OP(g); OP(h); m.def("{F}");')})
    write({"b/o.cpp": block(f'OP(g); m.def("{F}");')})
    result = cli("check", "a", "b", "--profile", "strict")
    assert (result.code, result.out.count("error[unknown-edited]")) == (1, 1)


def test_a_macro_from_a_header_that_the_build_configures():
    files = {
        "config.h.in": "#define OPS(m) TORCH_LIBRARY_FRAGMENT(acme, m)",
        "a.cpp": '#include "config.h"\nbool scan(double x);\nOPS(m) { m.def("scan", &scan); }',
    }
    assert read_tree(files) == (["acme::scan(float _0) -> bool _0"], [])


@pytest.mark.parametrize("header", ["cmake/ops.h", "cmake/ops.h.in"])
def test_a_header_that_the_build_puts_into_another_folder(header):
    files = {
        header: "#define OP(text) TORCH_LIBRARY_FRAGMENT(d, m) { m.def(text); }",
        "src/a.cpp": f'#include <acme/ops.h>\nOP("{F}")',
    }
    assert read_tree(files) == ([f"d::{F}"], [])


def test_a_macro_that_is_undefined_stands_for_itself_again():
    source = '#define NS acme\n#undef NS\nTORCH_LIBRARY(NS, m) { m.def("f() -> ()"); }'
    assert read_tree({"a.cpp": source}) == (["NS::f() -> ()"], [])
