import pytest

from bccheck.readers.cpp import brackets
from tests.readers.cpp.reading import preprocessed, spaced, tokens_of


@pytest.mark.parametrize(
    ("code", "rest"),
    [
        ("() a", "a"),
        ("(a (b) (c)) d )", "d )"),
        ("[a[0]] b", "b"),
        ("{ { ( } } a", "a"),
        ("( ( a ) b", ""),
        ("(", ""),
        ("a b", "b"),
        ("<> a", "a"),
        ("<a<b>, (c > d), e[f > g], h{i > j}> k", "k"),
        ("< a", "a"),
        ("< a ) >", "a ) >"),
        ("< a ] >", "a ] >"),
        ("< a } >", "a } >"),
        ("< a ; >", "a ; >"),
    ],
)
def test_what_follows_a_bracket(code, rest):
    tokens = tokens_of(f"x {code}")
    index = brackets.past(tokens, 1)
    assert index == len(tokens) - len(rest.split())
    assert spaced(tokens[index:]) == rest


@pytest.mark.parametrize(
    ("code", "items"),
    [
        ("", []),
        ("a,", ["a"]),
        ("a,,b", ["a", "", "b"]),
        ("a<b, c>, (d, e), [f, g], {h, i}", ["a < b , c >", "( d , e )", "[ f , g ]", "{ h , i }"]),
        ("1 < 2, 3 > a", ["1 < 2", "3 > a"]),
        ("< a, b > c", ["< a", "b > c"]),
    ],
)
def test_the_items_of_a_list(code, items):
    assert [spaced(each) for each in brackets.items(tokens_of(code))] == items


def test_in_an_expression_an_angle_only_compares():
    parts = brackets.split_at(tokens_of("a < b || c > (d || e) ||"), "||")
    assert [spaced(each) for each in parts] == ["a < b", "c > ( d || e )", ""]


@pytest.mark.parametrize(
    ("code", "expected"),
    [("(a)", True), ("(a) (b)", False), ("(a", False), ("a)", False), ("[a)", False), ("", False)],
)
def test_whether_code_is_in_brackets(code, expected):
    assert brackets.is_bracketed(tokens_of(code)) is expected


@pytest.mark.parametrize(
    ("code", "statement"),
    [("a({;}); b;", "a ( { ; } )"), ("a) b;", ""), ("a } b;", ""), ("a", "")],
)
def test_the_rest_of_a_statement(code, statement):
    assert spaced(brackets.statement_at(tokens_of(f"; {code}"), 1)) == statement


@pytest.mark.parametrize(
    ("limits", "index"),
    [({}, 0), ({"start": 1}, 4), ({"start": 1, "stop": 4}, None), ({"start": 5}, None)],
)
def test_a_token_is_found_outside_brackets(limits, index):
    assert brackets.find(tokens_of("a (a) b c"), "a", "b", **limits) == index


@pytest.mark.parametrize(
    ("code", "parts", "arguments", "rest"),
    [
        ("::a::b c", ["a", "b"], [], "c"),
        ("a<x>::b<y, z<w>>(", ["a", "b"], ["y", "z < w >"], "("),
        ("a<x>::b", ["a", "b"], [], ""),
        ("a<> b", ["a"], [], "b"),
        ("a < b", ["a"], [], "< b"),
        ("a::* b", ["a"], [], ":: * b"),
        ("1", [], [], "1"),
    ],
)
def test_a_qualified_name(code, parts, arguments, rest):
    tokens = tokens_of(code)
    found, given, end = brackets.qualified_name(tokens)
    assert (found, [spaced(each) for each in given]) == (parts, arguments)
    assert spaced(tokens[end:]) == rest


@pytest.mark.parametrize(
    ("code", "arguments", "rest"),
    [
        ("() z", [""], "z"),
        ("(a, (b, (c)), {d, e}) z", ["a", "( b , ( c ) )", "{ d", "e }"], "z"),
        ('("a"\n#if X\n"b");\n#else\n"c");\n#endif\nz', ['"a" "b" "c"'], "z"),
        ('("a"\n#if X\n"b");\n#else\n"c");\n#endif', ['"a" "b" "c"'], ""),
        ('("a"\n#if X\n"b");\n#else\nc);\n#endif', ['"a" "b"'], "; c ) ;"),
        ('(a,\n#if X\n"b");\n#else\n"c");\n#endif', ["a", '"b"'], '; "c" ) ;'),
        ('("a"\n#if X\n) y\n#else\n"c")\n#endif\n#if Z\nz\n#endif', ['"a" "c"'], "z"),
    ],
)
def test_the_arguments_of_a_call(code, arguments, rest):
    tokens = preprocessed(f"#if OUTER\nf{code}\n#endif").tokens
    found, end = brackets.split_arguments(tokens, 1)
    assert ([spaced(each) for each in found], spaced(tokens[end:])) == (arguments, rest)


def test_a_call_that_is_never_closed_has_no_arguments():
    assert brackets.split_arguments(tokens_of("(a, (b)"), 0) is None
