import pytest

from bccheck.model.signatures import CppKernel
from bccheck.readers.cpp.native_kernels import definitions_in
from bccheck.readers.project import SourceFile
from tests.readers.cpp.reading import Files, span


def definitions(text, *names):
    return list(definitions_in(SourceFile("a.cpp", text), set(names), Files()))


def test_all_that_is_known_of_each_definition():
    text = "void g_symint(long n) {}\n\n  const Tensor&\nf(SymInt n, // (\n bool b = g()) {}"
    found = definitions(text, "g_symint", "f")
    assert [(name, place.path, span(place)) for name, place, _ in found] == [
        ("f", "a.cpp", (4, 1, 4, 2)),
        ("g_symint", "a.cpp", (1, 6, 1, 14)),
    ]
    assert [kernel for _, _, kernel in found] == [
        CppKernel("`f`", ("SymInt", "bool"), ("Tensor",), False, names=("n", "b"), is_native=True),
        CppKernel("`g_symint`", ("int",), (), True, names=("n",), is_native=True),
    ]


@pytest.mark.parametrize(
    "other",
    [
        "Tensor f(bool);",
        "static Tensor f(bool) {}",
        "__global__ void f(bool) {}",
        "Tensor my_f(bool) {}",
        "Tensor f_out(bool) {}",
        "  if (f(b)) {}",
        "A< f(bool) {}",
        "decltype f(bool) {}",
    ],
)
def test_what_is_no_definition_is_passed_over(other):
    text = f"\n{other}{' ' * 400}\nvoid f(long) {{}}"
    ((_, place, kernel),) = definitions(text, "f")
    assert (span(place), kernel.parameters) == ((3, 6, 3, 7), ("int",))
