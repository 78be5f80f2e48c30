"""A form that a reader knows but the markers lack would pass unread."""

import pytest

from bccheck.readers import languages, markers
from bccheck.readers.forms import FORMS, REGISTRIES, forms_in, words_for
from bccheck.readers.search_terms import IMPLEMENTS, terms_of

# Making a library or inferring a schema registers nothing yet.
REGISTERING = [form.name for form in FORMS if form.makes not in ("library", "inferred")]


@pytest.mark.parametrize("name", REGISTERING)
def test_each_registering_function_is_searched_for(name):
    if name in REGISTRIES:
        assert IMPLEMENTS in terms_of(f"{name}(torch.ops.demo.scan)", "python")[0].split()
        return
    call = f"torch.library.{name}(name)"
    assert markers.may_declare(call, "python") or markers.may_register(call, "python")
    assert any(each.search(call) for each in markers.DECLARING_CALLS + markers.REGISTERING_CALLS)


@pytest.mark.parametrize("language", languages.LANGUAGES)
def test_each_language_has_a_suffix_and_a_marker(language):
    assert language in languages._SUFFIXES.values()
    assert language in markers._DECLARING | markers._REGISTERING | markers._NAMING


def test_the_words_of_the_forms():
    assert words_for("custom_op", "library") == (
        "Library",
        "_scoped_library",
        "custom_op",
        "triton_op",
    )
    assert words_for("fake") == ("impl_abstract", "register_fake", "_register_fake")
    assert words_for("schema") == ("define",)
    assert "_side_effectful_functions" in words_for("effect")
    assert forms_in("Library")["impl"].makes == "kernel"


@pytest.mark.parametrize(
    ("path", "language", "can_be_imported"),
    [
        ("a.b/c.d.py", "python", True),
        ("a.PY", "python", True),
        ("a.yml.gz", "yaml", False),
        ("a.td", "tablegen", False),
        ("a.cu", "cpp", False),
        ("a.h.in", "cpp", True),
        ("a.cuh.in.gz", "cpp", True),
        ("a.b/c.d/ops.template", "cpp", False),
        ("a.cu.template", "cpp", False),
        ("a.py.template", None, False),
        ("a.md.template", None, False),
        ("a.in", None, False),
        ("cpp", None, False),
    ],
)
def test_a_suffix_gives_the_language(path, language, can_be_imported):
    assert languages.language_of(path) == language
    assert languages.can_be_imported(path) == can_be_imported


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("- func: f() -> int", "yaml"),
        ("  STABLE_TORCH_LIBRARY_FRAGMENT(d, m) {", "cpp"),
        ("from torch import library", "python"),
        ("import torchvision", None),
        ("# - func: TORCH_LIBRARY(d, m) import torch", None),
    ],
)
def test_the_language_of_a_pipe(line, language):
    assert languages.guess_language(f"\n{line}\n") == language


def block(statement):
    return f"TORCH_LIBRARY_IMPL(demo, CPU, m) {{\n  {statement}\n}}\n"


@pytest.mark.parametrize(
    ("text", "does"),
    [
        (block('m.impl("a", &a); // Plain.\n  m.fallback(f);') + block('m.impl("b", &b);'), True),
        ('findSchemaOrThrow("demo::a", "");', True),
        ("findSchemaOrThrow(name, overload);", False),
        (block('m.impl("a", &a);') + block("add(m);"), False),
        (block('m.impl("a", &a);') + 'void add(Library& m) { m.impl("b", &b); }', False),
        (block('m.impl("a", &a);') + "#define a b", False),
        ('TORCH_LIBRARY_IMPL(demo, KEY(), m) { m.fallback("a"); }', False),
    ],
)
def test_whether_a_cpp_file_spells_its_operators(text, does):
    assert markers.spells_its_operators(text) == does


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("a = 1  # define\nb = '#'", 'a = 1  \nb = ""'),
        ("getattr(a, 'define', 'a b')", "getattr(a, 'define', \"\")"),
        ("'x'", "'x'"),
        ("'a.', '.a'", '"", ""'),
        ('"""One\ntwo {x}"""\na', '""\n\na'),
        ("f'one {a.b} two {c} three'", "f{a.b}{c}"),
        ('x = Fr"""one\n{a}\ntwo\n"""', "x = Fr\n{a}\n\n"),
        ("f'no field'", 'f""'),
        ("f, '{a}'", 'f, ""'),
        ('a  # b\n"""never closed\ndefine', 'a  # b\n"""never closed\ndefine'),
    ],
)
def test_python_without_its_prose(source, code):
    assert markers.python_code(source) == code


@pytest.mark.parametrize(
    ("source", "does"),
    [
        (b"custom_op(name)", True),
        (b"triton_op(name)", True),
        (b"aten.abs.out \xff", True),
        (b"'aten::add.Tensor'", True),
        (b"aten.add.Scalar", False),
        (b"edge.aten.abs", False),
        (b"torch._scaled(x)", True),
        (b"aten.abs; torch._other(x)", True),
        (b"torch.abs(x)", False),
    ],
)
def test_whether_installed_python_may_depend_on_a_release(source, does):
    assert markers.may_depend_on_a_release(source, {"abs", "add.Tensor", "_scaled"}) == does


def test_a_marker_is_sought_among_the_words_if_they_are_given():
    assert markers.may_declare("lib.define(s)", "python")
    assert not markers.may_declare("lib.define(s)", "python", "lib s")
    assert markers.may_register("register_fake(s)", "python")
    assert not markers.may_register("register_fake(s)", "python", "s")
    assert markers.may_register("at::_ops::abs", "cpp", "at abs")
