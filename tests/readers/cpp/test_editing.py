"""Where a fix finds a C++ function."""

import pytest

from bccheck.readers.cpp.editing import Declared, declarations_of, lambda_in
from bccheck.readers.editing import Source


def found(text, scope=None):
    return list(declarations_of(Source("a.cpp", text), "f", scope))


def parameters(text, scope=None):
    return [[text[start:end] for start, end in each.parameters] for each in found(text, scope)]


def test_all_that_is_known_of_a_declaration_and_a_definition():
    text = "int f(A a);\nstatic int f(B b) { { c.d(e); } g(h); } i"
    assert found(text) == [
        Declared([(6, 9)], is_definition=False, is_private=False, is_plain=True, words={"A", "a"}),
        Declared([(25, 28)], True, True, True, {"B", "b", "c", "e", "h"}),
    ]


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("T f();", []),
        ("T& f (\n  A<b, c> d = g(1, 2),\n  E /* e */,, F) const;",
         ["A<b, c> d = g(1, 2)", "E /* e */", "F"]),
        ('T<a> f<b>(C c = ")") -> D {', ['C c = ")"']),
        ("T f(DispatchKeySet keys, A a) noexcept;", ["A a"]),
        ("__global__ void g(); T f(A a) try {}", ["A a"]),
        ("void g() { T f(A a, B b); }", ["A a", "B b"]),
        ("void g() { struct S { T f(A) {} }; }", ["A"]),
        ('extern "C" { T f(A); }', ["A"]),
        ("void g() {} } T f(A);", ["A"]),
        ("#if X\nvoid g() {\n#else\nvoid h() {\n#endif\n}\nT f(A);", ["A"]),
    ],
)  # fmt: skip
def test_the_parameters_of_a_function(text, listed):
    assert parameters(text) == [listed]


@pytest.mark.parametrize(
    "text",
    [
        "f(a);",
        "T g() { return f(a); }",
        "x = a && f(b);",
        "x->f(a);",
        "T off(A a);",
        "// T f(A a);",
        "T f(A a) + 1;",
        "T f(A a",
        "__global__ void f(A a) {}",
        "void g() { Timer f(a, b + c); }",
        "auto g = [] { Timer f(a); };",
    ],
)
def test_what_declares_no_function(text):
    assert parameters(f"{text}\n") == []
    assert parameters(f"T f(Z z);\n{text}") == [["Z z"]]


def test_the_search_goes_on_after_a_call():
    assert parameters("x = f(a); T f(B b);") == [["B b"]]


@pytest.mark.parametrize(
    ("text", "is_private"),
    [
        ("namespace a { namespace { namespace b { T f(); } } }", True),
        ("namespace {} T f();", False),
        ("static T g(); T f();", False),
        ("static T g() {} T f();", False),
        ("static_T f();", False),
        ("inline namespace v { T f(); }", False),
    ],
)
def test_whether_another_file_can_call_it(text, is_private):
    assert [each.is_private for each in found(text)] == [is_private]


def test_parameters_under_an_if_are_not_plain():
    assert [each.is_plain for each in found("T f(A a\n#if X\n, B b\n#endif\n);")] == [False]


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("T f();", ""),
        ("namespace a::b { namespace { T f(); } }", "a b"),
        ("namespace a { inline namespace v { T f(); } }", "a"),
        ("namespace z {} namespace a { void g() { T f(); } }", "a"),
        ("namespace a { class API B final : public C { T f(); }; }", "a B"),
        ("namespace a { T B<c::d>::E::f() {} }", "a B E"),
        ("namespace AB { T f(); }", "AB"),
        ("#if X\nnamespace a {\n#else\nnamespace a {\n#endif\nT f(); }", "a"),
        ("namespace a { void g() {\n#if X\n}\n#else\n}\n#endif\nT f(); }", "a"),
    ],
)
def test_a_function_is_found_only_in_its_scope(text, scope):
    assert len(found(text, tuple(scope.split()))) == 1
    assert found(text, (*scope.split(), "other")) == []


def test_a_scope_may_be_left_to_a_macro_or_to_using_namespace():
    assert len(found("namespace ABC { T f(); }", ("a",))) == 1
    assert len(found("T b::c::f() {}", ("a", "b", "c"))) == 1
    assert found("namespace b { T f() {} }", ("a", "b")) == []


def test_the_first_lambda_in_a_span():
    text = "[](Z z) {}; m.impl(all[0](1), [&] (A a) { [](B b) {}; }); [](C c) {};"
    source, start = Source("a.cpp", text), text.index("m.impl")
    assert list(lambda_in(source, (start, len(text)))) == [
        Declared([(35, 38)], True, False, True, {"A", "a", "B", "b"})
    ]
    assert list(lambda_in(source, (start, 30))) == []
