"""The variants that torchgen derives for `autogen:`."""

import pytest

from bccheck.schema import variants
from bccheck.schema.parser import parse
from bccheck.schema.printer import show

OPTIONS = "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None"


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("add", "add"),
        ("add_", "add"),
        ("_step_functional", "_step"),
        ("__iand__", "__and__"),
        ("__and__", "__and__"),
        ("__invert__", "__invert__"),
        ("__rand__", "__rand__"),
    ],
)
def test_stems(name, stem):
    assert variants.stem(name) == stem


@pytest.mark.parametrize(
    ("written", "name", "derived"),
    [
        (
            "f.dim(Tensor self) -> Tensor result",
            "f.dim_out",
            "f.dim_out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)",
        ),
        (
            "f(Tensor x) -> (Tensor, Tensor)",
            "f.out",
            "f.out(Tensor x, *, Tensor(a!) out0, Tensor(b!) out1) -> (Tensor(a!), Tensor(b!))",
        ),
        (
            "f(Tensor x) -> (int n, Tensor)",
            "f.out",
            "f.out(Tensor x, *, Tensor(b!) out1) -> int n",
        ),
        (
            "f(Tensor(b!) x) -> Tensor[]",
            "f.out",
            "f.out(Tensor(b!) x, *, Tensor(a!)[] out) -> ()",
        ),
        (
            "f_(int n, Tensor(a!)[] self, Tensor(b!) y) -> ()",
            "f.out",
            "f.out(int n, Tensor[] self, Tensor(b!) y, *, Tensor(a!)[] out) -> ()",
        ),
        (
            "__iand__(Tensor(a!) self) -> Tensor(a!)",
            "__and__.out",
            "__and__.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)",
        ),
        (
            "__and__(Tensor self, Tensor(a!) y) -> Tensor",
            "__and__.out",
            "__and__.out(Tensor self, Tensor(a!) y, *, Tensor(b!) out) -> Tensor(b!)",
        ),
        (
            "f_functional(Tensor self) -> Tensor",
            "f.out",
            "f.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)",
        ),
        (
            "f_(Tensor(a!) x) -> Tensor",
            "f.out",
            "f.out(Tensor(a!) x, *, Tensor(b!) out) -> Tensor(b!)",
        ),
        (
            f"f(int n, *, {OPTIONS}, int m=0) -> Tensor",
            "f.out",
            "f.out(int n, *, int m=0, Tensor(a!) out) -> Tensor(a!)",
        ),
        (
            f"f({OPTIONS}) -> Tensor",
            "f.out",
            f"f.out({OPTIONS}, *, Tensor(a!) out) -> Tensor(a!)",
        ),
        (
            f"f(*, {OPTIONS.replace('bool?', 'bool')}) -> Tensor",
            "f.out",
            f"f.out(*, {OPTIONS.replace('bool?', 'bool')}, Tensor(a!) out) -> Tensor(a!)",
        ),
        (
            "f_(Tensor(b!)[] y, Tensor(a!) self, *, Tensor(c!) out) -> ()",
            "f.without",
            "f.without(Tensor[] y, Tensor self)"
            " -> (Tensor self_out, Tensor out_out, Tensor[] y_out)",
        ),
        (
            f"f_(Tensor(a!) self, *, {OPTIONS}) -> Tensor(a!)",
            "f",
            "f(Tensor self) -> Tensor",
        ),
    ],
)
def test_derived_schemas(written, name, derived):
    found = variants.derive(parse(f"aten::{written}"), name)
    assert show(found) == f"aten::{derived}"
    assert found == parse(f"aten::{derived}")


def test_the_forms_of_one_operator_are_one_family():
    def family(text):
        return variants.family(parse(text))

    own = family("f(Tensor self, int n) -> Tensor")
    assert own == family("f_(Tensor(a!) self, int n) -> Tensor(a!)")
    assert own == family("f.out(Tensor self, int n, *, Tensor(a!) out) -> Tensor(a!)")
    assert own == family(f"f(Tensor self, int n, *, {OPTIONS}) -> Tensor")
    assert own != family("g(Tensor self, int n) -> Tensor")
    assert own != family("f(Tensor self, int m) -> Tensor")
    assert own != family("f(Tensor self, float n) -> Tensor")


@pytest.mark.parametrize(
    ("text", "is_view"),
    [
        ("f(Tensor(a) x) -> Tensor(a)", True),
        ("f(Tensor(a -> *) x) -> Tensor[]", True),
        ("f(Tensor(a!) x) -> Tensor(a!)", False),
        ("f(Tensor x) -> Tensor", False),
    ],
)
def test_views(text, is_view):
    assert variants.is_view(parse(text)) == is_view
