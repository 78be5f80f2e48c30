import pytest

from bccheck.readers.cpp import lexer
from bccheck.readers.cpp.lexer import Token, lex
from tests.readers.cpp.reading import spaced, span, tokens_of


def test_each_token_has_its_kind_and_place():
    text = '#define A \\\n  1\nint x; /* a\n\n b */ f("s\\\nt") \\\n y // z\n  #if B'
    assert lex(text) == [
        Token("directive", "#define A \\\n  1", 1, column=1),
        Token("name", "int", 3, column=1),
        Token("name", "x", 3, column=5),
        Token("other", ";", 3, column=6),
        Token("name", "f", 5, column=7),
        Token("other", "(", 5, column=8),
        Token("string", '"s\\\nt"', 5, column=9),
        Token("other", ")", 6, column=3),
        Token("name", "y", 7, column=2),
        Token("directive", "  #if B", 8, column=1),
    ]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("a::b->c...", "a :: b -> c ..."),
        ("a&&b||c==d!=e<=f>=g+=h", "a && b || c == d != e <= f >= g += h"),
        ("a<b<c>>", "a < b < c > >"),
        ("1'000+1.5f+'\"'+'\\''", "1'000 + 1.5f + '\"' + '\\''"),
        ('u8"a"L"b"R"x()")x"', 'u8"a" L"b" R"x()")x"'),
        ("a // b \\\n c\nd", "a d"),
        ("a /* never closed", "a"),
    ],
)
def test_where_tokens_end(text, tokens):
    assert spaced(lex(text)) == tokens


def test_the_quick_search_finds_the_same_directives():
    text = (
        '#a\nx # b\n  /* c */ #d "//" \\\n e\n\n// #f\n/*\n#g\n*/ R"(\n#h\n)"\n'
        "'\"'; 1'0;\n#i\nx\n\t#j"
    )
    expected = [("#a", 1), ('  /* c */ #d "//" \\\n e', 3), ("#i", 13), ("\t#j", 15)]
    assert list(lexer.lex_directives(text)) == [Token("directive", *each) for each in expected]
    assert [each[1:3] for each in lex(text) if each.kind == "directive"] == expected
    assert list(lexer.lex_directives("\n#a")) == [Token("directive", "#a", 2)]


def test_a_fragment_has_no_directives_and_no_columns():
    assert lexer.lex_fragment("# a\\\nb") == [
        Token("other", "#", 1),
        Token("name", "a", 1),
        Token("name", "b", 1),
    ]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("/* a", 1),
        ("\na /* b */\n/* c\n\n", 3),
        ('"x"\n/* a */ b', None),
        ('/* a */ "/*"', None),
        ("// /*", None),
        ("a", None),
    ],
)
def test_a_comment_that_is_never_closed(text, line):
    assert lexer.unclosed_comment(text) == line


def test_the_code_of_a_text_keeps_its_offsets():
    assert lexer.code_of("#if a\nf(\"}\", '{'); // }") == "     \nf(   ,    );     "


@pytest.mark.parametrize(
    ("code", "source"),
    [
        ("f ( const  T & a , 1 )", "f(const T&a, 1)"),
        ('"a  b" "c"', '"a bc"'),
        ("a :: b < c2 > d2 e", "a::b<c2>d2 e"),
        ("", ""),
    ],
)
def test_source_is_the_same_however_it_is_laid_out(code, source):
    assert lexer.source_of(tokens_of(code)) == source


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ('"a\\"b\\\\"', 'a"b\\'),
        (r'"\n\t\q"', "\n\tq"),
        ('"a\\\nb"', "ab"),
        (r'"\101\0\7\1011"', "A\0\7A1"),
        (r'"\x41\x4a\x4A\u00e9\u00E9"', "AJJéé"),
        (r'"\X"', "X"),
        (r'R"(a\n("))"', r'a\n(")'),
        ('u8R"ab(c)"d)ab"', 'c)"d'),
        ('L"R"', "R"),
        ('"open', "open"),
    ],
)
def test_the_value_of_a_literal(literal, value):
    assert lexer.string_value(lex(literal)) == value


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (("f", 2, 3), ("f", 2, 3), (2, 3, 2, 4)),
        (("f", 2, 3), ("name", 4, 1), (2, 3, 4, 5)),
        (("f", 2, 3), ("name", 3, 0), (2, None, None, None)),
        (("f", 2, 0), ("name", 2, 5), (2, None, None, None)),
        (("f", 2, 3), ("name", 2, 1), (2, None, None, None)),
        (("f", 2, 3), ('R"(\n)"', 2, 5), (2, None, None, None)),
    ],
)
def test_tokens_have_a_span_only_if_they_stand_in_order_on_their_lines(first, last, expected):
    one, other = (Token("name", text, line, column=at) for text, line, at in (first, last))
    location = lexer.span_of([one, Token("other", ",", 9), other], "a.cpp")
    assert (location.path, span(location)) == ("a.cpp", expected)
