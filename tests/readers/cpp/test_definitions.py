"""What becomes of a call of `def`, and the other facts of a file."""

import pytest

from bccheck.model.facts import Role, Site, Unknown, UnknownPart
from bccheck.model.location import Location, Piece
from bccheck.readers.cpp.reader import converters_in
from bccheck.readers.project import SourceFile
from tests.readers.cpp.reading import block, declared, read

TEMPLATE = "its schema is a template"
COMPUTED = "its schema is computed"
INFERRED = "its schema is inferred, and "


def unknown(line, reason, op, source, could_be="*"):
    return Unknown(Location("ops.cpp", line), reason, op, "ops.cpp", source, could_be=could_be)


@pytest.mark.parametrize(
    ("arguments", "reason", "op", "source", "could_be"),
    [
        ('"f_{{ a }}() -> ()"', TEMPLATE, "", "f_{{ a }}() -> ()", "d::f_*"),
        ('"f.b({% a %}) -> ()"', TEMPLATE, "d::f.b", "f.b({% a %}) -> ()", "d::f*"),
        ('"f(" {% if a %} "int a) -> ()"', TEMPLATE, "d::f", "f({{%if a%}}int a) -> ()", "d::f*"),
        ('"f(" {a % b} ") -> ()"', TEMPLATE, "d::f", "f({{a%b}}) -> ()", "d::f*"),
        ('"e::Fx_" + name', COMPUTED, "", "e::Fx_{name}", "e::Fx_*"),
        ('" f(" + rest', COMPUTED, "d::f", "f({rest}", "d::f*"),
        ("schema, &g", COMPUTED, "", "{schema}", "d::*"),
        ('""', COMPUTED, "", "", "d::*"),
        ("", COMPUTED, "", "{}", "d::*"),
        ('"f"', INFERRED + "its function is computed", "d::f", "f, ", "d::f*"),
        ('"f.b", & a::g', INFERRED + "the prototype of `a::g` is not found", "d::f.b",
         "f.b, &a::g", "d::f*"),
        ('"f(int[" STRINGIFY(N_2) "] k) -> ()"',
         "its schema holds the macro `N_2`; set it with --define or in the config",
         "d::f", "f(int[N_2] k) -> ()", "d::f*"),
    ],
)  # fmt: skip
def test_a_schema_that_cannot_be_told(arguments, reason, op, source, could_be):
    reading = read(block(f"m.def({arguments});"))
    assert (reading.declarations, reading.unknowns) == (
        (),
        (unknown(3, reason, op, source, could_be),),
    )


def test_an_unknown_outside_a_library_has_no_namespace():
    (found,) = read('x.def("f(" + a + ") -> ()");').unknowns
    assert found == unknown(1, COMPUTED, "f", "f({a}) -> ()")


def test_a_default_in_capitals_that_is_written_out_is_no_macro():
    assert declared(block('m.def("f(int k=N) -> ()");')) == ["d::f(int k=N) -> ()"]


def test_a_schema_with_a_computed_default_is_partial():
    (found,) = read(block('m.def("f(int k=" + size(a) + ") -> ()");')).declarations
    assert found.text == 'd::f(int k="<computed>") -> ()'
    assert found.unknown_parts == (UnknownPart("the default of `k` is computed", "size(a)"),)


def test_a_declaration_stands_at_its_first_literal_and_knows_each_piece():
    body = 'm.def(\n  u8"f(" TYPE\n\n R"ab( x\n))ab" R"( -> ())");'
    (found,) = read(block(body, '#define TYPE "int"')).declarations
    assert (found.text, found.line) == ("d::f(int x) -> ()", 4)
    assert found.pieces == (Piece(0, 6, "f("), Piece(2, 7, " x\n)"), Piece(3, 10, " -> ()"))


def test_a_declaration_with_no_literal_stands_at_its_call():
    (found,) = read(block("m\n.def(\ns);", 'auto s = "f() -> ()";')).declarations
    assert (found.line, found.pieces) == (4, ())


def test_a_site_has_the_arms_and_the_ifs_around_it():
    (found,) = read(block('#if A\nif (b) m.def("f() -> ()");\n#endif')).declarations
    assert found.site == Site("ops.cpp", "if A, b", ("and", "A", "b"))


def test_a_macro_that_writes_the_call_narrows_its_builds():
    before = "#if A\n#define ADD m.def\n#else\n#define ADD skip\n#endif"
    (found,) = read(block('ADD("f() -> ()");', before)).declarations
    assert found.site == Site("ops.cpp", "A", "A")


@pytest.mark.parametrize(
    ("rest", "tags", "kernels"),
    [
        ("", set(), []),
        (", {at::Tag::inplace, at::Tag::core}", {"inplace"}, []),
        (", at::Tag::out, x", {"out"}, []),
        (", {}", set(), []),
        (", tags", set(), []),
        (", my_tag", set(), []),
        (", &tagged, {Tag::out}", {"out"}, ["&tagged"]),
        (", &get_tag", set(), ["&get_tag"]),
        (", [](Tag b) {}", set(), ["[](Tag b){}"]),
        (", TORCH_FN(a::f<Tag>)", set(), ["TORCH_FN(a::f<Tag>)"]),
        (", std::vector<at::Tag>()", set(), []),
    ],
)
def test_after_a_schema_come_a_kernel_and_tags(rest, tags, kernels):
    reading = read(block(f'm.def("f() -> ()"{rest});'))
    assert [each.tags for each in reading.declarations] == [tags]
    assert [each.source for each in reading.kernels] == kernels


def test_tags_do_not_make_an_unknown_known():
    assert declared(block("m.def(schema, {at::Tag::out});")) == [COMPUTED]


def test_a_schema_on_something_unknown_is_declared_without_a_kernel():
    reading = read('x.def("f() -> ()", &f); x.def("g()"); x.def("h -> i");')
    assert [each.text for each in reading.declarations] == ["_ops::f() -> ()"]
    assert reading.kernels == reading.unknowns == ()


@pytest.mark.parametrize(
    "word", ["Library", "StableLibrary", "class_", "TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT"]
)
def test_a_name_on_something_unknown_is_listed_in_a_file_of_pytorchs(word):
    source = f'{word};\nx.def("f" , &f);'
    reason = "the library or class that it is defined on is not found"
    assert read(source).unknowns == (unknown(2, reason, "", '"f", &f'),)
    assert read(f"{source} py::none;").unknowns == ()


def test_literals_that_look_like_schemas_are_noted():
    (found,) = read('f("a",\n"d::f(Tensor x)"\n" -> Tensor", x);').quoted_schemas
    assert (found.location, found.source) == (("ops.cpp", 2), "d::f(Tensor x) -> Tensor")


def test_strings_that_name_operators():
    text = 'x;\nconvert("aten::relu(Tensor self)"\n" -> Tensor");'
    (use,) = converters_in(SourceFile("a.cpp", text))
    assert (use.op, use.role, use.location) == ("aten::relu", Role.NAMED, ("a.cpp", 2))


@pytest.mark.parametrize(
    ("source", "devices"),
    [
        ('c10::register_privateuse1_backend("npu");', {"npu"}),
        ('register_privateuse1_backend("npu"', {"npu"}),
        ('register_privateuse1_backend(name); other("npu");', set()),
        ("x; register_privateuse1_backend(", set()),
    ],
)
def test_the_name_of_a_backends_device(source, devices):
    assert read(source).devices == devices
