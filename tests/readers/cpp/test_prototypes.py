"""What a file declares, and what a name means at a place."""

import pytest

from bccheck.readers.cpp.builds import builds_of
from bccheck.readers.cpp.names import Names
from bccheck.readers.cpp.prototypes import Prototypes
from tests.readers.cpp.reading import preprocessed, spaced


def described(found):
    """`kind name<template>: type (parameters) = body`, without the parts that are empty."""
    text = f"{found.kind.name.lower()} {'::'.join(found.name)}"
    text += f"<{', '.join(found.template)}>" if found.template else ""
    text += f": {spaced(found.type)}" if found.type else ""
    text += f" ({'; '.join(map(spaced, found.parameters))})" if found.parameters else ""
    return text + (f" = {spaced(found.body)}" if found.body else "")


def listed(source):
    by_name = Prototypes(preprocessed(source).tokens).by_name
    assert all(each.name[-1] == name for name in by_name for each in by_name[name])
    return [described(each) for namesakes in by_name.values() for each in namesakes]


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("int f(A<b, c> d, e = {});", "function f: int (A < b , c > d; e = { })"),
        ("static T a::b::f() const { x; }", "function a::b::f: static T = x ;"),
        ("a::f() {}", "function a::f"),
        ("T<a>::f();", "function f: T < a > ::"),
        ("::f();", "function f: ::"),
        ("auto f() -> A<b>;", "function f: A < b >"),
        ("auto f() -> A override;", "function f: A"),
        ("auto f() -> A final;", "function f: A"),
        ("auto f() -> A = 0;", "function f: A"),
        ("decltype(a) f(b);", "function f: decltype ( a ) (b)"),
        ("T operator()(a) const;", "function operator: T (a)"),
        ("T f()(a);", "function f: T"),
        ("template <class T, int N = 1> T f();", "function f<T, N>: T"),
        ("[[a(1)]] __attribute__((b)) int alignas(8) f();", "function f: int"),
        ("MACRO(a) OTHER(b) int f();", "function f: int"),
        ("int F(a);", "function F: int (a)"),
        ("API int f();", "function f: API int"),
        ("BEGIN template <class T> T f();", "function f<T>: T"),
        ("int x;", "variable x: int"),
        ("const int x = f(1);", "variable x: const int = f ( 1 )"),
        ("int x{1};", "variable x: int = { 1 }"),
        ("auto x = [](a) { b; };", "variable x: auto = [ ] ( a ) { b ; }"),
        ("= x;", "variable x: ="),
        ("(a) x;", "variable x: ( a )"),
        ("int *(a) x;", "variable x: int * ( a )"),
        ("using A = b::C<d>;", "alias A: b :: C < d >"),
        ("BEGIN using A = B;", "alias A: B"),
        ("template <class T> using A = B<T>;", "alias A<T>: B < T >"),
        ("namespace a = b::c;", "alias a: b :: c"),
        ("using b::A;", "alias A: b :: A"),
        ("typedef const B A;", "alias A: const B"),
        ("class A {};", "class A"),
        ("BEGIN class API A final : public B, C {};", "class A: public B , C"),
        ("BEGIN struct A<b::c, d> {};", "class A"),
        ("template <class T> struct A {};", "class A<T>"),
    ],
)
def test_one_declaration(source, found):
    assert listed(source) == [found]


@pytest.mark.parametrize(
    "source",
    [
        "x;",
        "class A;",
        "struct A;",
        "struct { int x; }",
        "struct A a = { b };",
        "struct A* f() { int x; }",
        "enum A { b, c };",
        "friend void f();",
        ", b(1) {}",
        ") a b;",
        "using namespace a;",
        '#include "a.h"\n;',
        "}} {",
    ],
)
def test_what_declares_nothing(source):
    assert listed(source) == []


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("namespace a::b { namespace c { @ } @ } @", "a::b::c::x a::b::x x"),
        ("BEGIN namespace a { namespace { @ } inline namespace v { @ } @ }", "a::x a::x a::x"),
        ('namespace a { extern "C" { @ } @ }', "a::x a::x"),
        ('extern "C" void f() { @ } @', "f x"),
        ("class A { public: @ private: @ protected: @ }; @", "A A::x A::x A::x x"),
        ('#include "a.h"\nnamespace a { @ }', "a::x"),
        ("void f() { using A = B; @ typedef C D; } @", "f A D x"),
        ("void f(A a = {}) { @ } } @", "f x"),
        ("namespace a {\n#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n} @ } @", "a::f a::x x"),
        ("namespace a { void f() {{\n#if A\n}}\n#else\n}}\n#endif\n@ } @", "a::f a::x x"),
        ("#if A\nvoid f() {\n#else\nif (a) {} void f() {\n#endif\n@ } @", "f x"),
        ("namespace a {\n#if A\n}\n#else\n} namespace b { @ }\n#endif\n@", "b::x x"),
        ("#if A\nnamespace a { @ }\n#else\nnamespace b { @ }\n#endif", "a::x b::x"),
        ("#if A\nnamespace a {\n#endif\n#if B\nnamespace b {\n#endif\n@", "a::b::x"),
        ("#if Z\n#if A\nnamespace a {\n#endif\n#if B\nnamespace b {\n#endif\n#endif\n@", "a::b::x"),
        ("#if A\n{}\n#else\nnamespace b {\n#endif\n@", "b::x"),
    ],
)
def test_the_scope_of_each_declaration(source, names):
    found = listed(source.replace("@", "int x;"))
    assert [each.split()[1].rstrip(":") for each in found] == names.split()


def test_the_scope_at_each_place():
    source = "_ ; namespace a {_ ; struct B {_ ;}_ ; void C::f(_) {_}_ ; int v {_} }_"
    tokens = preprocessed(source).tokens
    prototypes = Prototypes(tokens)
    places = [index for index, token in enumerate(tokens) if token.text == "_"]
    scopes = ["::".join(prototypes.scope_at(index)) for index in places]
    assert scopes == ["", "a", "a::B", "a", "a", "a::C", "a", "a", ""]


def test_an_alias_in_a_body_ends_with_its_statement():
    assert listed("void f() { x; using A = B; y; }")[1:] == ["alias A: B"]


def meaning(name, scope, source, in_header=False):
    """The types of the variables that a name stands for."""
    unit = preprocessed('#include "k.h"' if in_header else source, {"k.h": source})
    found = Names(next(builds_of(unit, {}))).find(name.split("::"), tuple(scope.split()))
    return " ".join(spaced(each.type) for each in found)


NESTED = "top x; namespace a { outer x; namespace b { inner x; twin x; } }"


@pytest.mark.parametrize(
    ("name", "scope", "source", "found"),
    [
        ("x", "", NESTED, "top"),
        ("x", "a", NESTED, "outer"),
        ("x", "a b c", NESTED, "inner twin"),
        ("x", "c d", NESTED, "top"),
        ("b::x", "a c", NESTED, "inner twin"),
        ("b::x", "", NESTED, ""),
        ("y", "", NESTED, ""),
        ("x", "", "namespace a { one x; } using namespace a; top x;", "top"),
        ("x", "", "namespace a { one x; } using namespace a; using namespace a;", "one"),
        ("x", "c", "namespace a { one x; } namespace c { using namespace a; }", "one"),
        ("x", "c", "namespace c { namespace a { one x; } using namespace a; }", "one"),
        ("x", "", "namespace a { one x; } namespace b { two x; }"
         "using namespace a; using namespace b;", "one two"),
        ("n::x", "", "namespace a::b { one x; } namespace n = a::b;", "one"),
        ("n::b::x", "", "namespace a::b { one x; } namespace n = a;", "one"),
        ("n::c::x", "o", "namespace o { namespace a::c { one x; } namespace n = a; }", "one"),
        ("n::b::x", "", "namespace a::b { one x; } a n;", ""),
        ("n::x", "", "namespace a { one x; } a n;", ""),
        ("n::x", "", "namespace a { one x; } namespace o { namespace n = a; }", ""),
        ("o::C::x", "", "namespace o { struct A {}; struct B { one x; };"
         "struct C : A, virtual protected B {}; }", "one"),
        ("x", "C", "struct B { one x; }; struct C : B {}; top x;", "one"),
        ("A::x", "", "struct A : B {}; struct B : A {}; top x;", ""),
    ],
)  # fmt: skip
@pytest.mark.parametrize("in_header", [False, True])
def test_what_a_name_means(name, scope, source, found, in_header):
    assert meaning(name, scope, source, in_header) == found


def test_bases_are_followed_to_a_depth_of_sixteen():
    source = "struct C0 { one x; };" + "".join(f"struct C{n + 1} : C{n} {{}};" for n in range(17))
    assert (meaning("C16::x", "", source), meaning("C17::x", "", source)) == ("one", "")


def test_a_headers_declarations_come_before_the_files_own():
    unit = preprocessed('#include "a.h"\n#include "b.h"\nc x;', {"a.h": "a x;", "b.h": "b x;"})
    names = Names(next(builds_of(unit, {})))
    for _ in range(20):
        assert [spaced(each.type) for each in names.find(["x"], ())] == ["a", "b", "c"]
    assert names.find([], ()) == []


def test_pytorchs_own_namespaces_are_not_sought_in_headers():
    assert meaning("at", "", "one at;", in_header=True) == ""
    assert meaning("at", "", "one at;") == "one"
