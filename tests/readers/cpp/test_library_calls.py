import pytest

from bccheck.model.facts import Declaration, Handover, Owner, Role, Site, Unknown, Use
from bccheck.model.location import Location, Piece
from tests.readers.cpp.reading import block, declared, read, span

F = '"f() -> ()"'
IMPL = "TORCH_LIBRARY_IMPL(d, CPU, m)"
UNCLOSED = "a bracket that opens here is never closed"


def at(line):
    return Location("ops.cpp", line)


def namespaces(source, **macros):
    """Where no library is found, the name of the file stands in for a namespace."""
    return " ".join(text.partition("::")[0] for text in declared(source, **macros))


def test_all_that_is_known_of_a_plain_block():
    reading = read(block(f"  m.def({F});", macro=" TORCH_LIBRARY(d, m)"))
    pieces = (Piece(0, 10, "f() -> ()"),)
    assert reading.declarations == (
        Declaration("d::f() -> ()", "ops.cpp", 3, Site("ops.cpp"), pieces=pieces),
    )
    assert reading.libraries == (Owner("d", at(2)),)
    assert span(reading.libraries[0].location) == (2, 2, 2, 15)
    assert reading.receivers == {"_ops"}
    assert reading.unknowns == reading.kernels == reading.calls == reading.handovers == ()
    assert (reading.classes, reading.devices) == ((), frozenset())


@pytest.mark.parametrize(
    ("macro", "owners", "declares"),
    [
        ("STABLE_TORCH_LIBRARY(d, m)", ["d"], True),
        ("TORCH_LIBRARY_EXPAND(NAME(d, 1, e), m)", ["NAME_d_e"], True),
        ("TORCH_LIBRARY({{ d }}, m)", ["d"], True),
        ("TORCH_LIBRARY(1, m)", ["_"], True),
        ("TORCH_LIBRARY_FRAGMENT(d, m)", [], True),
        (IMPL, [], False),
    ],
)
def test_kinds_of_block(macro, owners, declares):
    reading = read(block(f"m.def({F});", macro=macro))
    assert [each.namespace for each in reading.libraries] == owners
    assert (len(reading.declarations), reading.unknowns) == (declares, ())


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("TORCH_LIBRARY(a, m) { {} @ } void g() { @ }", "a _ops"),
        ("TORCH_LIBRARY({{ a }}, m) { @ } @", "a _ops"),
        ("TORCH_LIBRARY(a, other) { @ }", "_ops"),
        ("TORCH_LIBRARY(a, m) @ {}", "_ops"),
        ("int TORCH_LIBRARY; { @ }", "_ops"),
        ("#if A\nTORCH_LIBRARY(a, m) {\n#else\nTORCH_LIBRARY(b, m) {\n#endif\n@ } @", "a b _ops"),
        ("#if A\nTORCH_LIBRARY(a, m) {\n#else\nTORCH_LIBRARY(b, m) { @\n#endif\n}", "b"),
        ("TORCH_LIBRARY(a, m) {\n#if A\n{\n#if B\n#else\nx;\n#endif\n}\n#endif\n@ }", "a"),
        ("TORCH_LIBRARY(a, m) { auto& r = m; r.def(F); }", "a"),
        ("TORCH_LIBRARY(a, m) { auto r = &m; r->def(F); }", "a"),
        ("TORCH_LIBRARY(a, m) { auto& r = *m; r.def(F); }", "a"),
        ("TORCH_LIBRARY(a, m) { { auto& r = m; } { r.def(F); } }", "_ops"),
        ("TORCH_LIBRARY(a, m) { auto r = m.other; r.def(F); }", "_ops"),
        ("TORCH_LIBRARY(a, m) { r + m; r.def(F); }", "_ops"),
        ("TORCH_LIBRARY(a, m) { x.m.def(F); }", "_ops"),
        ("TORCH_LIBRARY(a, m) { x->m->def(F); }", "_ops"),
        ("TORCH_LIBRARY(a, m) { m.other(1)->def(F); def(F); m.def; }", "a"),
        ('Library m(Library::DEF, "a", k); void g() { @ }', "a"),
        ('void g() { StableLibrary m{Kind::FRAGMENT, "a", k}; @ } void h() { @ }', "a _ops"),
        ('auto m = torch::Library(DEF, "a", k); @', "a"),
        ('Library m(Library::IMPL, "a", k); @', ""),
        ("Library m(Library::DEF, a, k); @", "m"),
        ('Library m(Library::DEF, "a" + b, k); @', "m"),
        ("Library m(Library::DEF, , k); @", "m"),
        ('Library m(Library::DEF, "a"); @', "_ops"),
        ('Library m(kind, "a", k); @', "_ops"),
        ('Library m[DEF, "a", k]; @', "_ops"),
        ("auto m = MAKE_TORCH_LIBRARY(a); @", "a"),
        ("auto m = MAKE_TORCH_LIBRARY_IMPL(a, CPU); @", ""),
        ("auto m = MAKE_TORCH_LIBRARY(); @", "_ops"),
    ],
)
def test_the_library_that_a_name_stands_for(source, found):
    assert namespaces(source.replace("@", "m.def(F);").replace("(F)", f"({F})")) == found


@pytest.mark.parametrize(
    ("head", "helper"),
    [
        ("void add(torch::Library& m)", "add"),
        ("void a::add(decltype(f(x)) y, StableLibrary* m, int z) noexcept", "add"),
        ("void add(Library& m) const", "add"),
        ("Registrar(Library& m)", "Registrar"),
        ("operator()(Library& m)", "library"),
        ("Library& m)", None),
        ("auto add(Library& m) -> void", "add"),
        ("auto add(Library& m) noexcept -> void", "add"),
        ("auto add = [](Library& m)", "add"),
        ("auto add = [&a, &b](Library& m)", "add"),
        ("auto add = [=](Library& m)", "add"),
        ("run(1, 2, 3, 4, [](Library& m)", "library"),
        ("void add(Library& m); void g()", None),
        ("g(a; Library& m)", None),
        ("g({ Library& m)", None),
        ("g(} Library& m)", None),
    ],
)
def test_a_function_that_takes_a_library(head, helper):
    reading = read(f"{head} {{ m.def({F}); }}")
    assert [each.placeholder_namespace for each in reading.declarations] == [helper or "_ops"]
    assert reading.receivers == {"_ops", helper or "_ops"}


def test_a_file_receives_a_library_under_its_name():
    assert read("", path="a/My-ops.2.inc").receivers == {"_My_ops"}


@pytest.mark.parametrize(
    ("statement", "receivers"),
    [
        ("add(m);", ["add"]),
        ("a::add(g(1), m, 2);", ["add"]),
        ("x.add(&m);", ["add"]),
        ("add<float, 2>(m);", ["add"]),
        ("add<vector<int>>(m);", ["add"]),
        ("ADD(m);", ["ADD"]),
        ("(*add)(m);", []),
        (f"add({'x, ' * 90}m);", ["add"]),
        (f"add({'x, ' * 110}m);", []),
        ("a > (m);", []),
        ("auto all = {m, m};", []),
        ("add(m.name);", []),
    ],
)
def test_a_library_that_is_handed_over(statement, receivers):
    reading = read(block(statement))
    assert reading.handovers == tuple(Handover(name, "d", "", at(3)) for name in receivers)
    assert reading.unknowns == ()


def test_all_that_is_known_of_a_handover():
    body = "#if A\nif (b) more(m);\n#endif"
    (found,) = read(block(body, macro="void add(Library& m)")).handovers
    assert found == Handover("more", "", "add", at(4), ("and", "A", "b"))
    assert span(found.location) == (4, 8, 4, 12)
    assert read(block("#if A\nmore(m);\n#endif", macro=IMPL), A="1").handovers == (
        Handover("more", "d", "", at(4), True, may_declare=False),
    )


@pytest.mark.parametrize(
    ("library", "namespace", "placeholder", "may_declare"),
    [
        ('Library m(DEF, "a", k)', "a", "", True),
        ("Library m(IMPL, a, k)", "", "m", False),
        ("auto m = MAKE_TORCH_LIBRARY(a)", "a", "", True),
        ("auto m = MAKE_TORCH_LIBRARY_IMPL(a, CPU)", "a", "", False),
    ],
)
def test_a_variable_may_be_handed_over(library, namespace, placeholder, may_declare):
    assert read(f"{library}; add(m);").handovers == (
        Handover("add", namespace, placeholder, at(1), may_declare=may_declare),
    )


def test_a_file_that_is_included_in_a_block_is_handed_its_library():
    source = block('#include "a/more-ops.inc"', '#include "top.h"')
    assert read(source).handovers == (Handover("_more_ops", "d", "", at(3)),)


def no(test):
    return ("not", test)


@pytest.mark.parametrize(
    ("body", "conditions"),
    [
        ("if (a > 1) @ @", ["a>1", True]),
        ("if constexpr (a) { x; @ } else { x; @ } @", ["a", no("a"), True]),
        ("if (a) @ else if (b) @ else @ @",
         ["a", ("and", no("a"), "b"), ("and", no("a"), no("b")), True]),
        ("if (a) if (b) @ else @ else @ @",
         [("and", "a", "b"), ("and", "a", no("b")), no("a"), True]),
        ("if (a) if (b) { @ } @", [("and", "a", "b"), True]),
        ("if (a) { if (b) x; @ } @", ["a", True]),
        ("if (a) ; @", [True]),
        ("if (a) while (b) switch (c) { @ } @", ["a", True]),
        ("if (a) for (;;) { @ } else @", ["a", no("a")]),
        ("if (a) if constexpr (b) { @ } @", [("and", "a", "b"), True]),
        ("if (a) for (;;) { @ } @", ["a", True]),
        ("if (a) x; else if constexpr (b) { x; } else @ @", [("and", no("a"), no("b")), True]),
        ("{ if (a) x } @", [True]),
        ("if (true) @ else @", [True]),
        ("if (1) @ else @", [True]),
        ("if (false) @ if (0) @", []),
        ("if x @", [True]),
    ],
)  # fmt: skip
def test_an_if_in_a_block_is_a_condition(body, conditions):
    for number in range(body.count("@")):
        body = body.replace("@", f'm.def("f{number}() -> ()");', 1)
    assert [each.site.condition for each in read(block(body)).declarations] == conditions


def test_an_if_outside_a_block_is_no_condition():
    (found,) = read(f"void g() {{ if (a) m.def({F}); }}").declarations
    assert found.site == Site("ops.cpp")


@pytest.mark.parametrize(
    ("macro", "one", "other"),
    [("TORCH_LIBRARY(M, m)", "a", "b"), ("M(d, m)", "TORCH_LIBRARY", "STABLE_TORCH_LIBRARY")],
)
def test_a_macro_that_opens_the_block_narrows_its_builds(macro, one, other):
    before = f"#if A\n#define M {one}\n#else\n#define M {other}\n#endif"
    found = read(block(f"m.def({F});", before, macro)).declarations
    assert [each.site.condition for each in found] == ["A", no("A")]


def missing(name):
    return f"the macro `{name}` is not found, and may declare operators"


def test_all_that_is_known_of_a_macro_that_is_not_found():
    (unknown,) = read(block("OP( a , b::c );")).unknowns
    assert unknown == Unknown(at(3), missing("OP"), "", "ops.cpp", "OP(a, b::c)", could_be="d::*")
    (unknown,) = read(block("OP;", macro="void add(Library& m)")).unknowns
    assert unknown == Unknown(at(3), missing("OP"), "", "ops.cpp", "OP()")
    reason = "the name of its operator is computed"
    assert read(block("KERNEL(f);", macro=IMPL)).kernels == (
        Use("", "", None, Role.KERNEL, at(3), reason=reason),
    )


@pytest.mark.parametrize(
    ("body", "macros"),
    [
        ("x; OP1; {} OP2; if (a) OP3; else OP4; { OP5 }", "OP1 OP2 OP3 OP4 OP5"),
        ("OP1\nOP2\nx;", "OP1 OP2"),
        ('#include "a.inc"\nOP(a);', "OP"),
        ("m.other();OP(a);", "OP"),
        ("m.other()OP(a);", "OP"),
        ("x = OP(a); OP x; x.OP(a); Op(a);", ""),
        ("m.other([] { OP(a); });", ""),
        ("auto& LIB = m; LIB\n.other();", ""),
    ],
)
def test_only_a_statement_is_taken_for_a_macro(body, macros):
    assert declared(block(body)) == [missing(name) for name in macros.split()]


@pytest.mark.parametrize(
    "source",
    [
        'Library m(DEF, "a", k); void g() { OP(a); }',
        'Library m(DEF, "a", k); OP',
        "TORCH_LIBRARY(a, m) OP(a) {}",
        "#if A\nTORCH_LIBRARY(a, m) {\n#else\nvoid g() { OP(a);\n#endif\n}",
    ],
)
def test_a_macro_outside_a_block_declares_nothing(source):
    assert declared(source) == []


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("x;\nTORCH_LIBRARY(d, m) {\ny;", [2]),
        ("x;\nTORCH_LIBRARY(d, m) {\nTORCH_LIBRARY(e, n) {", [2]),
        ("x;\nTORCH_LIBRARY(d, m {\n}", [2]),
        ("x;\nvoid add(Library& m {\n}", [2]),
        ("x;\nTORCH_LIBRARY(d) {\n}", [2]),
        ("x;\nTORCH_LIBRARY(d, ) {\n}", [2]),
        ('TORCH_LIBRARY(d, m) {\nm.def("a";\nm.def("b");\n}', [2, 3]),
        ("TORCH_LIBRARY_IMPL(d, CPU, m) {\nm.impl(", []),
        ('void g() {\nLibrary m(DEF, "a", k);', [2]),
    ],
)
def test_a_bracket_that_is_never_closed_holds_the_rest_of_the_file(source, lines):
    unknowns = read(source).unknowns
    assert [each[:4] for each in unknowns] == [(at(n), UNCLOSED, "", "ops.cpp") for n in lines]
    assert [each.source.replace(" ", "") for each in unknowns] == [
        "".join(source.split("\n")[line - 1 :]).replace(" ", "") for line in lines
    ]


@pytest.mark.parametrize(
    ("arguments", "handed"),
    [
        ('Library::FRAGMENT, &ops::add, "d", nullopt', [("add", "d", True)]),
        ('Library::IMPL, add, "d"', [("add", "d", False)]),
        ('kind, &add, "d", nullopt', []),
        ("Library::DEF, &add, space, nullopt", []),
        ('Library::DEF, , "d"', []),
        ("Library::DEF, &add", []),
    ],
)
def test_a_projects_own_library_macro_hands_over_a_library(arguments, handed):
    found = read(f"static const torch::detail::TorchLibraryInit init({arguments});").handovers
    assert [(each.receiver, each.namespace, each.may_declare) for each in found] == handed
