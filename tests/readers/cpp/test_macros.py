import pytest

from bccheck.common import limits
from bccheck.model.facts import Export, Site
from bccheck.readers.cpp.reader import read_cpp
from bccheck.readers.options import BuildMacro
from bccheck.readers.project import SourceFile, Unparsable
from tests.readers.cpp.reading import Files, block, builds, read, spaced, tokens_of


def expanded(definitions, code, **macros):
    """Macros are expanded only from a word such as `Library` on."""
    found = builds(f"{definitions}\nLibrary {code}", **macros)
    return [each.removeprefix("Library").strip() for each in found]


def defines(*definitions):
    return "\n".join(f"#define {each}" for each in definitions)


# Each expansion is the one that a compiler makes.
EXPANSIONS = [
    (["A 1 + B", "B 2"], "A A", "1 + 2 1 + 2"),
    (["A"], "x A y", "x y"),
    (["A (x)"], "A(1)", "(x)(1)"),
    (["A A B", "B A"], "A", "A A"),
    (["F() 1"], "F() F + F", "1 F + F"),
    (["F(a, b) b a"], "F(1, (2, 3)) F(,) F(F(4, 5), 6)", "(2, 3) 1 6 5 4"),
    (["F(a) a \\\n + a // a"], "F(1)", "1 + 1"),
    (["F(a) F(a) a"], "F(1)", "F(1) 1"),
    (["F(a) a", "A F(A)"], "A", "A"),
    (["F(a, ...) __VA_ARGS__ a"], "F(1, 2, 3) F(4, 5) F(6)", "2, 3 1 5 4 6"),
    (["F(...) G(__VA_ARGS__)", "G(a, b) b a"], "F(1, 2)", "2 1"),
    (["F(a, rest...) rest a"], "F(1, 2, 3)", "2, 3 1"),
    (["F(a, ...) g(a, ##__VA_ARGS__)"], "F(1, 2, 3)", "g(1, 2, 3)"),
    (["F(a, b) a##b", "A 1", "B 2", "AB 3"], "F(A, B) F(w x, y z)", "3 w xy z"),
    (["F(a) x##a##y z"], "F(1) F()", "x1y z xy z"),
    (["F(a, b) x a##b y"], "F(, 2) F(1, ) F(,)", "x 2 y x 1 y x y"),
    (["F(a, b, c) x a##b##c"], "F(, , 3) F(1, , 3)", "x 3 x 13"),
    (["F(a, b) a##b"], "F(, 2)", "2"),
    (["F(a) #a a", "A 1"], "F(A) F()", '"A" 1 ""'),
    (["F(a) a #a", "A 1"], "F(A)", '1 "A"'),
    (["F(...) #__VA_ARGS__"], r'F("\n", a)', r'"\"\\n\", a"'),
    (["A F", "F(a) a + 1"], "A(2) A z", "2 + 1 F z"),
    (["P(a) x F##a", "F1(a) G", "G(a) a y"], "P(1)(2)(3)", "x 3 y"),
    (["A B", "B x B", "C"], "A(1) C(2)", "x B(1) (2)"),
    (["F(a) a F"], "F(1)(2)", "1 F(2)"),
]


@pytest.mark.parametrize(("definitions", "code", "expansion"), EXPANSIONS)
def test_expansion(definitions, code, expansion):
    assert expanded(defines(*definitions), code) == [spaced(tokens_of(expansion))]


@pytest.mark.parametrize(
    "schema",
    [
        "a::f.out(Tensor(a!) x, Tensor? y=None, int[2] k=-1, float e=1.5) -> Tensor",
        "f(Tensor! x, Tensor?[] y, *, int n) -> Tensor[]",
    ],
)
def test_a_quoted_schema_is_spaced_as_people_write_it(schema):
    assert expanded("#define Q(s) #s", f"Q({schema})") == [f'"{schema}"']


def test_common_macros_need_no_header():
    code = "CONCAT(A, _b) C10_CONCATENATE(c, A) STRINGIFY(A) C10_STRINGIZE(A)"
    assert expanded("#define A a", code) == ['a_b ca "a" "a"']
    assert expanded("#define CONCAT(a, b) b", "CONCAT(1, 2)") == ["2"]


def test_macros_that_the_reader_knows_stay():
    assert expanded("#define TORCH_FN(f) g", "TORCH_FN(f)") == ["TORCH_FN ( f )"]


def test_a_damaged_directive_does_nothing():
    assert expanded("#define A 1\n#define\n#undef\n#\n#include A", "A") == ["1"]


def test_a_given_macro_wins_unless_it_is_a_fallback():
    fallback = BuildMacro("A", "given", is_fallback=True)
    assert expanded("#define A own", "A (", A="given") == ["given ("]
    assert expanded("#define A own", "A (", A=fallback) == ["own ("]
    assert expanded("", "A (", A=fallback) == ["given ("]


@pytest.mark.parametrize(
    ("code", "macros", "expansion"),
    [
        ("A def A", {}, "A def 1"),
        ('"R" A R A', {}, '"R" A def 1'),
        ("A OUTER A", {}, "A def 1"),
        ("A G A", {"G": "m.def"}, "A m . def 1"),
        ("A G SELF A", {"G": "x"}, "A G SELF A"),
    ],
)
def test_expansion_starts_at_the_first_word_that_may_register(code, macros, expansion):
    definitions = defines("A 1", "R def", "OUTER R", "SELF SELF")
    assert builds(f"{definitions}\n{code}", **macros) == [expansion]


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("A\n#define A 1\nA\n#undef A B\nA\n#define A 2\nA", ["A 1 A 2"]),
        ("#if X\n#define A 1\n#elif Y\n#define A 2\n#else\n#define A 3\n#endif\nA", list("123")),
        ("#if X\n#define A 1\n#else\n#define A 1\n#endif\nA", ["1"]),
        ("#define A 1\n#if X\n#define A 2\nA\n#endif", ["2"]),
        ("#if X\n#define A 1\n#else\n#define A 2\n#endif\n#if X\nA\n#else\nA\n#endif", ["1 2"]),
        ("#define A 0\n#if X\n#define A 1\n#else\n#define A 2\n#endif\nA", ["1", "2"]),
        ("#define A 1\n#define B 4\n#if X\n#define A 2\n#define B 5\n#elif Y\n#define A 3\n#endif\n"
         "A B", ["1 4", "2 5", "3 5"]),
    ],
)  # fmt: skip
def test_each_build_has_the_definitions_in_force(code, found):
    assert expanded("", f"\n{code}") == found


NOT_X = ("not", "X")


@pytest.mark.parametrize(
    ("definitions", "sites"),
    [
        ("#if X\n#define S A\n#endif", [("", True)]),
        ("#if X\n#define S A\n#else\n#define S B\n#endif", [("X", "X"), ("not X", NOT_X)]),
        ("#define S A\n#if X\n#define S B\n#endif", [("not X", NOT_X), ("X", "X")]),
        ("#if Y\n#define S A\n#endif\n#if X\n#define S B\n#endif",
         [("Y and not X", ("and", "Y", NOT_X)), ("X", "X")]),
        ("#if X && Y\n#define S A\n#endif\n#if !X\n#define S B\n#endif",
         [("X and Y", ("and", "X", "Y")), ("not X", NOT_X)]),
        ("#define S A\n#if X\n#define S B\n#endif\n#if Y\n#define S B\n#endif",
         [("not (Y or X)", ("not", ("or", "Y", "X"))),
          ("(X and not Y) or Y", ("or", ("and", "X", ("not", "Y")), "Y"))]),
    ],
)  # fmt: skip
@pytest.mark.parametrize(
    "schemas", [defines('A "a() -> ()"', 'B "b() -> ()"'), defines("A Q(a)", "B Q(b)")]
)
def test_a_definition_narrows_the_builds_that_have_a_schema(schemas, definitions, sites):
    before = f"{schemas}\n#define Q(n) Z(n() -> ())\n#define Z(n) #n\n{definitions}"
    found = read(block("m.def(S);", before)).declarations
    assert [each.site for each in found] == [Site("ops.cpp", *each) for each in sites]


def test_what_a_macro_writes_stands_at_its_use():
    before = defines('OP(a, ...) m.def(#a "(" __VA_ARGS__ ") -> ()")')
    (found,) = read(block("#if X\nOP(f);\n#endif", before)).declarations
    assert (found.text, found.line, found.pieces) == ("d::f() -> ()", 4, ())
    assert found.site == Site("ops.cpp", "if X", "X")


def refusal(definitions, code):
    with pytest.raises(Unparsable) as raised:
        expanded(definitions, code)
    return str(raised.value)


def test_a_call_that_is_never_closed():
    assert refusal("#define F(a) a", "F(1") == "the call of the macro `F` is never closed"


def test_the_limit_of_nesting():
    chain = defines(*(f"M{n} M{n - 1}" for n in range(1, 70)))
    assert expanded(chain, "M65") == ["M0"]
    assert refusal(chain, "M66") == "macros nest deeper than the limit of 64"


def test_the_limit_of_tokens(monkeypatch):
    """Each expansion counts as a token too, so that empty ones have a limit."""
    monkeypatch.setattr(limits, "MACRO_TOKENS", 1000)
    assert expanded("#define A 1 2 3", "A " * 250) == ["1 2 3 " * 249 + "1 2 3"]
    message = "macros expand past the limit of 1,000 tokens"
    assert refusal("#define A 1 2 3\n#define B", "A " * 250 + "B") == message
    assert refusal("#define F(a)" + " a" * 100, "F(" + "1 " * 100 + ")") == message


def test_the_limit_of_a_tokens_length():
    half = "x" * (limits.LINE_LENGTH // 2)
    assert expanded("#define F(a) a##a", f"F({half})") == [half * 2]
    message = "a macro makes a token past the limit of 65,536 characters"
    assert refusal("#define F(a) a##a##y", f"F({half})") == message


def test_the_limit_of_definitions(monkeypatch):
    monkeypatch.setattr(limits, "MACRO_ALTERNATIVES", 3)
    arms = [f"#if X{n}\n#define A {n}\n#endif\n" for n in range(4)]
    assert expanded("".join(arms[:3]), "A") == ["0", "1", "2"]
    message = "a macro has more definitions under `#if` than the limit of 3"
    assert refusal("".join(arms), "A") == message


def test_arguments_that_nest_without_end_are_refused():
    with pytest.raises(Unparsable, match=r"^its macros or its includes nest too deeply$"):
        read("#define F(a) a\nLibrary " + "F(" * 500 + ")" * 500)


def test_a_header_exports_its_own_macros_that_register():
    header = '#include "other.h"\n' + defines(
        "OP(s) m.def(s)",
        "TWICE(s) OP(s); OP(s)",
        "BORROWS(s) x FOREIGN",
        "BORROWS(s) y",
        "PLAIN 1",
        "USES_OWN PLAIN",
        "TORCH_LIBRARY_EXPAND(n, m) TORCH_LIBRARY(n, m)",
    )
    project = Files({"other.h": "#define THEIRS m.def"}, {"a.h": {"FOREIGN", "PLAIN"}})
    exports = read_cpp(SourceFile("a.h", header), {}, project).exports
    assert exports == {Export("OP"), Export("TWICE"), Export("BORROWS")}
    assert read_cpp(SourceFile("a.cpp", header), {}, project).exports == frozenset()
