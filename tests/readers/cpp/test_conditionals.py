import pytest

from bccheck.common import limits
from bccheck.model.facts import Site
from bccheck.readers.project import Unparsable
from tests.readers.cpp.reading import block, declared, preprocessed, read, spaced

DEF = 'm.def("f() -> ()");'
KNOWN = "#define TWO 2\n#define ALIAS (TWO)\n#define LOOP LOOP\n#define SUM 1 + 1\n"


def no(condition):
    return ("not", condition)


def condition_under(opening, **macros):
    """What a build needs to have the code after these directives. False if none has it."""
    found = read(block(f"{opening}\n{DEF}\n#endif", KNOWN), **macros).declarations
    return found[0].site.condition if found else False


@pytest.mark.parametrize(
    ("test", "condition"),
    [
        ("A", "A"),
        ("!A", no("A")),
        ("!!((A))", "A"),
        ("A || B && !C", ("or", "A", ("and", "B", no("C")))),
        ("(A || B) && C", ("and", ("or", "A", "B"), "C")),
        ("defined(A) && defined B", ("and", "defined(A)", "defined(B)")),
        ("defined(A) + 1", "defined ( A ) + 1"),
        ("has(A)", "has ( A )"),
        ("A == 2", "A == 2"),
        ("A != TWO", no("A == 2")),
        ("A >= 2", "A >= 2"),
        ("A > 2", "A >= 3"),
        ("A < 2", no("A >= 2")),
        ("A <= 2", no("A >= 3")),
        ("A * 10 >= 1'000UL", "A * 10 >= 1000"),
        ("A == B", "A == B"),
        ("2 < A", "2 < A"),
        ("1 == 1 == 1", "1 == 1 == 1"),
        ("LOOP", "LOOP"),
        ("SUM", "SUM"),
        ("0X", "0X"),
        ("1" * 20, "1" * 20),
        ("1" * 19, True),
        ("0ul", False),
        ("true", True),
        ("false", False),
        ("true == 1", True),
        ("ALIAS", True),
        ("defined TWO", True),
        ("!defined(TWO)", False),
        ("(TWO) == ALIAS", True),
        ("TWO != 2", False),
        ("TWO < 2", False),
        ("TWO <= 2", True),
        ("TWO > 1", True),
        ("TWO >= 3", False),
        ("TWO && A", "A"),
    ],
)
def test_what_a_test_needs_of_a_build(test, condition):
    assert condition_under(f"#if {test}") == condition


@pytest.mark.parametrize(
    ("opening", "condition"),
    [
        ("#ifdef A // why", "defined(A)"),
        ("#ifdef A B", "defined(A)"),
        ("#ifndef A", no("defined(A)")),
        ("#ifdef TWO", True),
        ("#if A\n#else", no("A")),
        ("#if A\n#elif B", ("and", no("A"), "B")),
        ("#if A\n#elifdef B", ("and", no("A"), "defined(B)")),
        ("#if A\n#elifndef B", ("and", no("A"), no("defined(B)"))),
        ("#if A\n#elif B\n#else", ("and", no("A"), no("B"))),
        ("#if A && B\n#else", no(("and", "A", "B"))),
        ("#if 1\n#elif B", False),
        ("#if A\n#if B\n#else\n#endif", "A"),
        ("#else\n#endif\n#if A", "A"),
        ("#undef TWO\n#ifdef TWO", "defined(TWO)"),
        ("#if A\n#define B 0\n#endif\n#if B", "B"),
        ("#if A\n#define B 0\n#endif\n#if A\n#if B\n#define C 0\n#endif\n#endif\n#if C", "C"),
        ("#define defined 1\n#if defined(A)", "defined(A)"),
    ],
)
def test_what_an_arm_needs_of_a_build(opening, condition):
    assert condition_under(opening) == condition


@pytest.mark.parametrize(
    ("test", "value", "condition"),
    [
        ("defined(A)", "0", True),
        ("!defined(A)", "0", no("defined(A)")),
        ("A", "1", True),
        ("A", "0", "A"),
        ("!A", "0", True),
        ("A", "text", "A"),
        ("!A", "text", no("A")),
        ("A == 2", "2", True),
        ("A == 2", "3", "A == 2"),
        ("A != 2", "3", True),
        ("A >= 2", "TWO", True),
        ("A > 2", "2", "A >= 3"),
        ("A < 2", "1", True),
        ("A >= 2 && defined(A) && A == 3", "3", True),
        ("A && B", "1", ("and", "A", "B")),
    ],
)
def test_a_condition_that_the_users_macros_meet_is_none(test, value, condition):
    assert condition_under(f"#if {test}", A=value) == condition


def test_a_site_names_the_arms_as_they_are_written():
    body = f"#ifdef A\n#if B>1\n#elif C\n#else\n{DEF}\n#endif\n#endif"
    (found,) = read(block(body)).declarations
    condition = ("and", "defined(A)", no("B >= 2"), no("C"))
    assert found.site == Site("ops.cpp", "ifdef A, if B > 1 / elif C / else", condition)


def test_the_name_of_a_later_arm_is_cut_short():
    (found,) = read(block(f"#if {'A' * 300}\n#else\n{DEF}\n#endif")).declarations
    assert found.site.branch == f"if {'A' * 197} / else"


@pytest.mark.parametrize(
    ("arms", "found"),
    [
        ('#if A\n"a"\n#endif', {"a": "if A", "": ""}),
        ('#if A\n"a"\n#else\n"b"\n#endif', {"a": "if A", "b": "if A / else"}),
        ('#if A\n"a"\n#elif B\n"b"\n#endif', {"a": "if A", "b": "if A / elif B", "": ""}),
        ('#if A\n#else\n"b"\n#endif', {"b": "if A / else", "": ""}),
        ('#if A\n"a"\n#elif B\n"b"\n#else\n"c"\n#endif',
         {"a": "if A", "b": "if A / elif B", "c": "if A / elif B / else"}),
        ('#if 1\n"a"\n#else\n"b"\n#endif', {"a": ""}),
        ('#if A\n"a"\n#endif\n#if !A\n"b"\n#endif', {"a": "if A", "b": "if ! A", "": ""}),
        ('#if A\n"a"\n#endif\n#if B\n"b"\n#endif',
         {"ab": "if A, if B", "a": "if A", "b": "if B", "": ""}),
    ],
)  # fmt: skip
def test_each_way_that_the_arms_in_a_schema_combine(arms, found):
    body = f'#if Z\nm.def("f"\n{arms}\n"() -> ()");\n#endif'
    assert [(each.text, each.site.branch) for each in read(block(body)).declarations] == [
        (f"d::f{name}() -> ()", f"if Z, {branch}".rstrip(", ")) for name, branch in found.items()
    ]


def refusal(source):
    with pytest.raises(Unparsable) as raised:
        read(source)
    return raised.value.line, str(raised.value)


def test_the_limit_of_combinations(monkeypatch):
    monkeypatch.setattr(limits, "MACRO_ALTERNATIVES", 4)
    arms = [f'#if {name}\n"{name}"\n#endif\n' for name in "abc"]
    assert len(declared(block(f'm.def("f"\n{"".join(arms[:2])}"() -> ()");'))) == 4
    assert refusal(block(f'm.def("f"\n{"".join(arms)}"() -> ()");')) == (
        3,
        "the `#if`s in a schema combine in more ways than the limit of 4",
    )


def test_the_limit_of_nesting():
    assert declared("#if A\n" * 64 + "#endif\n" * 64) == []
    assert refusal("#if A\n" * 65) == (1, "`#if` nests past the limit of 64")


def test_what_is_never_closed():
    assert refusal("\n#ifdef A\n#if B") == (1, "`#ifdef A` is never closed")
    assert refusal("\n\n/* a") == (3, "a comment that opens here is never closed")


def test_a_template_may_open_an_if_in_each_of_its_arms():
    source = "{% if a %}\n#if A\n{% else %}\n#if B\n{% endif %}\n" + block(DEF) + "#endif"
    assert declared(source) == ["d::f() -> ()"]


@pytest.mark.parametrize(
    ("start", "end", "is_guard"),
    [
        ("#ifndef G\n#define G", "#endif", True),
        ("#ifndef G // a b\n#define G 1 // c / d", "#endif", True),
        ("#ifndef G\n#define G\n#if A\n#else\n#endif", "#endif", True),
        ("#ifndef G\n#define G 2", "#endif", False),
        ("#ifndef G\n#define G()", "#endif", False),
        ("#ifndef G\n#define H", "#endif", False),
        ("#ifndef G\n#undef G", "#endif", False),
        ("#ifdef G\n#define G", "#endif", False),
        ("#ifndef G\n#define G", "#endif\n#define H", False),
        ("#ifndef G", "#endif", False),
    ],
)
def test_an_include_guard_is_no_condition(start, end, is_guard):
    (token,) = preprocessed(f"{start}\nx\n{end}").tokens
    assert (token.branch == ()) is is_guard


def test_a_guard_that_is_never_closed_is_none():
    assert refusal("#ifndef G\n#define G\n#define H") == (1, "`#ifndef G` is never closed")


def test_directives_in_an_arm_that_no_build_takes_do_nothing():
    unit = preprocessed('#if 0\na\n#define A\n#include "a.h"\n#endif\nb', {"a.h": ""})
    assert (spaced(unit.tokens), unit.own_macros, unit.headers) == ("b", set(), [])
