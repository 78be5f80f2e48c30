"""The terms under which a file is found."""

import pytest

from bccheck.readers.search_terms import folder_of_module, module_name, terms_of


def marked(text, language="python", mark="<", **options):
    """The terms that have this mark."""
    terms = terms_of(text, language, **options)[0].split(" ")
    return {term for term in terms if mark in term}


@pytest.mark.parametrize(
    ("text", "language", "terms", "imports"),
    [
        ("a.b_c(é1, a)\udc80z", "python", "a b_c é1 z", ""),
        (
            "import a.b as c",
            "python",
            "import a b as c @import @a @b @as @c *b =b",
            "import a b as c b*c",
        ),
        ("#include <x/a-b.h>\nf();", "cpp", "include x a b h f @a_b", ""),
        ("namespace at::native {", "cpp", "namespace at native <native>", ""),
        ("namespace natives {", "cpp", "namespace natives", ""),
        ("- func: namespace native", "yaml", "<declares>", ""),
        ('#include "a.td"\ndef A : Op<"aten::abs">;', "tablegen", "", ""),
    ],
)
def test_all_the_terms_of_a_file(text, language, terms, imports):
    found = terms_of(text, language)
    assert [set(each.split()) for each in found] == [set(terms.split()), set(imports.split())]


@pytest.mark.parametrize(
    ("text", "language", "markers"),
    [
        ("lib.define(schema)", "python", "declares"),
        ("# lib.define(schema), torch.ops.a.b\nx = 'register_fake it'", "python", ""),
        ("x = 'f(int a) -> Tensor'", "python", "declares"),
        ("lib.impl(name, f)", "python", "registers"),
        ("f(aten.abs)", "python", "calls"),
        ("f(torch.ops.demo.scan)", "python", "calls custom"),
        ("f(torch.ops)", "python", "calls namespace"),
        ("f(exir.ops.edge)", "python", "calls custom namespace"),
        ("from torch import nn, ops", "python", "calls namespace"),
        ("from kit.ops import f", "python", "calls"),
        ("f(ops.scan, flatten)", "python", ""),
        ("register_meta(aten.abs)", "python", "calls implements"),
        ("register_meta(f)", "python", ""),
        ("def __getattr__(name): ...", "python", "lazy"),
        ("class A:\n  def __getattr__(self, name): ...", "python", "getattr"),
        ("getattr(x, name)", "python", "getattr"),
        ("getattr(x, 'name')\nf(aten.abs)", "python", "calls"),
        ("getattr(x, name)\nf(aten.abs)", "python", "calls getattr"),
        ("getattr(ops, name)", "python", "getattr"),
        ("getattr(torch.ops.aten, name)", "python", "calls getattr computes"),
        ("getattr(find(), name)\nf(aten.abs)", "python", "calls getattr computes"),
        ("f(x=aten)\ng(aten)\ngetattr(a.b.x, name)", "python", "calls getattr computes"),
        ("f(y=aten)\nx = torch.ops.d\ngetattr(x, name)", "python", "calls custom getattr computes"),
        ("f(aten.abs)\nx = stops\ngetattr(x, name)", "python", "calls getattr"),
        ("TORCH_LIBRARY(d, m) { x.ops; }", "cpp", "declares"),
        (
            'TORCH_LIBRARY_IMPL(d, CPU, m) { m.impl("f", &f);\n}',
            "cpp",
            "implements calls namespace",
        ),
        ("TORCH_LIBRARY_IMPL(d, CPU, m) { add(m);\n}", "cpp", "registers"),
        ("- op: abs.out", "yaml", "registers"),
    ],
)
def test_the_markers_of_a_file(text, language, markers):
    assert marked(text, language) == {f"<{each}>" for each in markers.split()}


@pytest.mark.parametrize(
    ("text", "language", "has_names"),
    [
        ("x = 'aten::abs'", "python", True),
        ("x = 'abs'", "python", False),
        ('auto x = "aten::abs(Tensor x)";', "cpp", True),
        ("a::b", "tablegen", True),
        ("- 'aten::abs'", "yaml", False),
    ],
)
def test_names_are_marked_only_on_request(text, language, has_names):
    assert ("<names>" in marked(text, language, with_names=True)) == has_names
    assert "<names>" not in marked(text, language)


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("from a.b import c, d\nimport e\nf = 1", "b/c b/d"),
        ("from . import c\nfrom ..a import *", "/c a/*"),
        ("x = 1\nfrom a import (\n  b,\n  c,\n)\nd", "a/b a/c"),
        ("from a import b, \\\n  c\nd", "a/b a/c"),
        ("x = 1\nfrom a \\\n  import b", "a/b"),
        ("from a\nimport b", ""),
    ],
)
def test_the_names_that_are_taken_from_a_module(text, taken):
    assert marked(text, mark="/") == set(taken.split())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x\ny\nimport a\nz\nimport b", "import a b"),
        ("x\ny\nfrom a \\\nimport b", "from a import b"),
        ("x\n\nfrom a \\\nimport b", "from a import b"),
        (f"xyz{' ' * 498}import a", "yz import a"),
    ],
)
def test_the_words_of_the_imports(text, words):
    assert set(terms_of(text, "python")[1].split()) == set(words.split())


def test_only_a_new_name_is_a_rename():
    text = "from k import a as b, c as c, d\nimport e as f"
    assert marked(text, mark="*") == {"*a", "*e"}
    assert {"a*b", "e*f"} < set(terms_of(text, "python")[1].split())


@pytest.mark.parametrize(
    ("text", "bound"),
    [
        ("x = a.b(c)\ny: int = d", "a b c d"),
        ("x = f(\n  a,\n)\nb", "f a"),
        ("if c:\n  x = a", "a"),
        ("x = [a]\ny = {\n  b: c(z=d),\n}\nz = 'e'\nw = (f, g)", ""),
        ("def f(x):\n  y = a\n\n  return b\nz = c", "c"),
        ("if c:\n  def f(x):\n    y = a\n  z = b", "b"),
        ("class A:\n  y = a", ""),
        ("def f():\n  y = a\n  g(c)\n  return b", "a return b"),
        ("x = a\ndef f():\n  return b\ny = c", "a return b c"),
        ("x = torch.ops.d", "torch ops d"),
        ("x = kit.ops_of(ops)", "kit ops_of"),
        ("aten = torch.ops.aten", ""),
        ("from kit import ops as o\nf(aten)", ""),
        ("from torch import ops", "ops"),
        ("import torch.ops", "ops"),
        ("import torch\nimport ops\nf(aten)", ""),
    ],
)
def test_the_words_whose_values_a_module_may_offer(text, bound):
    assert marked(text, mark="=") == {f"={word}" for word in bound.split()}


@pytest.mark.parametrize(
    ("text", "namespaces"),
    [
        ("torch.ops.a.f; torch.ops . b", ".a .b"),
        ("exir_ops.edge.a.f; aten.abs", ".a .aten"),
        ("torch.ops.ops.a  # aten", ".a"),
    ],
)
def test_the_namespaces_that_a_file_takes(text, namespaces):
    assert marked(text, mark=".") == set(namespaces.split())


def test_plain_aliases_stand_among_the_imports():
    text = "\nrun = torch.ops.d.f\nout = torch.ops.d.f.out\naten = torch.ops.aten\n"
    text += "x = torch.ops.d.f()\n"
    assert terms_of(text, "python")[1] == "run=d.f out=d.f.out"


@pytest.mark.parametrize(
    ("path", "name", "folder"),
    [
        ("a/b/kit.py", "kit", "a/b"),
        ("a/b/kit/__init__.py", "kit", "a/b"),
        ("my-ops.h.in", "my_ops", ""),
        ("__init__.py", "", ""),
    ],
)
def test_a_modules_name_and_folder(path, name, folder):
    assert (module_name(path), folder_of_module(path)) == (name, folder)
