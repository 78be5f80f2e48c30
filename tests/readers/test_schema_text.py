"""The facts that are made of a string which source registers."""

import pytest

from bccheck.model.facts import Declaration, Role, Site, Unknown, Use
from bccheck.model.location import Location, Piece
from bccheck.readers import schema_text

HERE = Location("a.py", 7)
BREAK = "a line break may stand only inside brackets"


@pytest.mark.parametrize(
    ("written", "namespace", "text", "refusal", "placeholder"),
    [
        (" f() -> () ", "d", "d::f() -> ()", "", ""),
        ("f() -> ()", "", "add::f() -> ()", "", "add"),
        ("e::f() -> ()", "", "e::f() -> ()", "", ""),
        ("d : : f() -> ()", "d", "d : : f() -> ()", "", ""),
        ("e::f()", "d", "e::f()", "it names the namespace `e` in a library for `d`", ""),
        ("\nf(\n  int[2] a,\n  int b\n) -> ()\n", "d", "d::f(int[2] a, int b) -> ()", "", ""),
        ("f() -> int[\n]", "d", "d::f() -> int[ ]", "", ""),
        ("f() -> () # note", "d", "d::f() -> ()", "", ""),
        ('f(str s="a  #)",  # (\n int n)', "d", 'd::f(str s="a  #)", int n)', "", ""),
        ("f() \\\n -> ()", "d", "d::f() -> ()", "", ""),
        ("f(int[] a)\n -> ()", "d", "d::f(int[] a) -> ()", BREAK, ""),
        ("f(str s='(') # (\n -> ()", "d", "d::f(str s='(') -> ()", BREAK, ""),
    ],
)
def test_a_declaration(written, namespace, text, refusal, placeholder):
    site, pieces = Site("a.py"), (Piece(0, 1, written),)
    found = schema_text.declare(written, namespace, HERE, site, pieces, "add")
    assert found == Declaration(text, "a.py", 7, site, frozenset(), pieces, refusal, placeholder)


@pytest.mark.parametrize(
    ("text", "role", "name"),
    [
        ("f", Role.KERNEL, ("d", "f", "")),
        (" e::f.out(Tensor x)", Role.KERNEL, ("e", "f", "out")),
        ("f.default", Role.LISTED, ("d", "f", "")),
        ("f(Tensor x)", Role.LISTED, ("d", "f", "")),
        ("f", Role.LISTED, ("d", "f", None)),
        ("two words", Role.KERNEL, None),
    ],
)
def test_a_use_by_name(text, role, name):
    assert schema_text.named_use(text, "d", role, HERE) == (name and Use(*name, role, HERE))


def test_a_name_that_a_model_stores():
    stored = schema_text.stored_use("d::f", "out", Role.LITE, HERE)
    assert stored == Use("d", "f", "out", Role.LITE, HERE)
    for name in "f" * 61, "d::" + "-" * 61:
        with pytest.raises(ValueError) as raised:
            schema_text.stored_use(name, "", Role.LITE, HERE)
        assert str(raised.value) == f"it calls `{name[:60]}`, which is no operator's name"


def test_a_use_whose_name_is_computed():
    kernel = Use("", "", None, Role.KERNEL, HERE, reason="the name of its operator is computed")
    assert schema_text.computed_use(HERE) == kernel
    call = kernel._replace(namespace="d", role=Role.CALLER, kind="call")
    assert schema_text.computed_use(HERE, "call", "d") == call


@pytest.mark.parametrize(
    ("written", "namespace", "name"),
    [(" f.out (Te", "d", "d::f.out"), ("e::f", "d", "e::f"), ("f(", "", "f"), ("f-", "d", "")],
)
def test_the_name_at_the_start_of_a_schema(written, namespace, name):
    assert schema_text.name_in(written, namespace) == name


def test_what_looks_like_a_schema():
    texts = [" d::f.o (x) -> y", "f(x)", "a b(x) -> y"]
    assert list(map(schema_text.looks_like_schema, texts)) == [True, False, False]


def test_tags_in_both_languages():
    source = "torch.Tag.inplace, at::Tag::out, Tag.core, Tag.outer"
    assert schema_text.tags_in(source) == {"inplace", "out"}


@pytest.mark.parametrize(
    ("text", "could_be"),
    [
        ("f()->int", "*::f"),
        (" d::f.out(Tensor x) -> Tensor", "d::f"),
        ("f()->()", None),
        ("aten::f(Tensor x) -> Tensor", None),
        ("prim::f(Tensor x) -> Tensor", None),
        ("f(x: int) -> int", None),
    ],
)
def test_a_literal_with_a_schemas_shape(text, could_be):
    reason = "this schema may be registered by a declaration that is computed"
    unknown = Unknown(HERE, reason, "", "a.py", text.strip(), could_be=could_be)
    assert schema_text.quoted_schema(text, HERE) == ([unknown] if could_be else [])
