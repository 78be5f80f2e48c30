"""A reading is kept only if the edit of a header touches no name that it looked up."""

import pytest

from bccheck.readers.cpp.header_edits import touched_names


@pytest.mark.parametrize(
    ("old", "new", "touched"),
    [
        ("int f();\n#define A 1", "\n\n// why\nint\n  f( );\n#define A 1", ""),
        ("int f(a); int g();", "int f(b); int g();", "f =f =int =a =b"),
        ("x; a 1;", "x; a 2;", "1 2 =a"),
        ("#define A B\n#define C 1", "#define A D\n#define C 1", "A =A =B =D"),
        ("#define A", "#undef A", "A"),
        ("#undef A", "", "A =A"),
        ("#define\n#pragma a", "#pragma b", "=a =b"),
        ("#if X\n#define A\n#endif\nb;", "#if Y\n#define A\n#endif\nb;", "A =X =Y"),
        ("#if X\n#else\na;\n#endif\nb;", "#if Y\n#else\na;\n#endif\nb;", "=a =X =Y"),
        ("#else\na;\n#endif", "#elif 1\na;\n#endif", "=a =1"),
        ("#if X\n#if 1\n#endif\n#endif\na;", "#if X\n#endif\n#if 1\n#endif\na;", ""),
        ("#if X\n#elif 1\na;\n#endif", "#if X\n#endif\n#if 1\na;\n#endif", "=a"),
        ("#ifdef X\na;\n#endif", "#ifndef X\na;\n#endif", "=a"),
        ("#if X\n#if 1\n#else\na;\n#endif\n#endif", "#if Y\n#if 1\n#else\na;\n#endif\n#endif",
         "=a =X =Y"),
        ("#if X\n#if 1\n#endif\na;\n#endif", "#if Y\n#if 1\n#endif\na;\n#endif", "=a =X =Y"),
        ("#if Z\n#if X\n#else\na;\n#endif\n#endif", "#if Z\n#if Y\n#else\na;\n#endif\n#endif",
         "=a =X =Y"),
        ("#define X\n#if X\na;\n#endif", "#if X\na;\n#endif\n#define X", "=a"),
        ("#undef X\n#undef X\n#if X\na;\n#endif", "#undef X\n#if X\na;\n#endif\n#undef X", "=a"),
        ("#include <a>\n#if X\na;\n#endif", "#if X\na;\n#endif\n#include <a>", "=a"),
        ("#include <a>\n#include <b>\n#undef A", "#include <a>\n#undef A\n#include <b>", "A"),
        ("#if X\n{}\n#endif", "#if X\n{{}}\n#endif", ""),
    ],
)  # fmt: skip
def test_the_names_that_an_edit_touches(old, new, touched):
    """A mention of a name starts with `=`, and `*` is the header as a whole."""
    assert touched_names(old, new) == touched_names(new, old) == {"*", *touched.split()}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("#include <a>", "#include <b>"),
        ("#if X\n#include <a>\n#endif", "#if Y\n#include <a>\n#endif"),
        ("using namespace a;", "using namespace b;"),
        ("#if X", "#if X\n#endif"),
        ("#ifndef G\n#define G\n#endif", "#ifndef G\n#define G 2\n#endif"),
        ("#if X\n{\n#endif", "#if Y\n{\n#endif"),
        ("#if X\n}\n#endif", "#if Y\n}\n#endif"),
    ],
)
def test_an_edit_that_matters_to_every_reader(old, new):
    assert touched_names(old, new) is None
