"""How the text of a schema is put together."""

import pytest

from bccheck.common import limits
from tests.readers.cpp.reading import block, read


def texts(expression, before="", headers=None, statement="m.def(@);"):
    """Each text that the expression has, with its holes as `{source}`."""
    body = statement.replace("@", f'"{{% " + {expression}')
    found = read(block(body, before), headers).unknowns
    return [each.source.removeprefix("{%").strip() for each in found]


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ('"a" "b" + "c"', "abc"),
        ('"a" B(1) "b" "c" C', "a{B(1)}bc{C}"),
        ('A "a"', "{A}a"),
        ('("a" + ("b"))', "ab"),
        ('("a")("b")', '{("a")("b")}'),
        ('{"a", 1}', "a"),
        ('{"a"}.b', '{{"a"}.b}'),
        ('std::string("a").c_str()', "a"),
        ('string{"a"}.data()', "a"),
        ('::std::string_view{"a", 1}', "a"),
        ('torch::jit::parseSchema("a", true)', "a"),
        ('TORCH_SELECTIVE_NAME("a")', "a"),
        ('string("a").substr(1)', '{string("a").substr(1)}'),
        ('make("a")', '{make("a")}'),
        ('b::make("a")', '{b::make("a")}'),
        ("name", "{name}"),
        ("a::name", "{name}"),
        ('c10::str("a", "b" + c, "d")', "ab{c}d"),
        ('fmt::format("{}-{:>3}-{}", "a", b)', "a-{b}-{?}"),
        ('format("{1}{0}{{{001}}}{2}", "a", "b")', "ba{b}"),
        ('format("{0001}", "a", "b")', "a"),
        ("format()", ""),
        ("format[1]", "{format[1]}"),
        ("", "{}"),
    ],
)
def test_an_expression(expression, text):
    assert texts(expression) == [text]


@pytest.mark.parametrize(
    "declaration",
    [
        'auto s = "a";',
        'const char* s = "a";',
        'const std::string& s = "a";',
        'basic_string<char> s = "a";',
        'char s[] = "a";',
        'char s[2] = "a";',
        'char s[] = {"a"};',
        'std::string s("a");',
        'std::string s{"a"};',
        'std::string s({"a"});',
        'auto T = "a"; auto s = T;',
        '#define A "a"\nauto s = A;',
        'auto s = "b"; auto s = "a";',
        'auto s = "a"; auto xs = "b"; s.size(); s[0] = 1; g(s[1]); f(s("b"));',
        'auto s = "a"; auto g() { return s("b"); }',
        '#if 0\nauto s = "b";\n#endif\nauto s = "a";',
    ],
)
@pytest.mark.parametrize("in_header", [False, True])
def test_a_constant(declaration, in_header):
    before = '#include "k.h"' if in_header else declaration
    assert texts("s", before, {"k.h": declaration}) == ["a"]


@pytest.mark.parametrize(
    ("before", "text"),
    [
        ('auto s = "a"; s += "b";', '{s="a"; s+="b"}'),
        ('auto s = "a"; s.append("b");', '{s="a"; s.append("b")}'),
        ('auto s = "a"; s = "b";', '{s="a"; s="b"}'),
        ('if (x) {} else s = "b";', '{s="b"}'),
        ('s = "b";', '{s="b"}'),
        ('void g(string s = "a");', "{s}"),
        ('string s(1); string s"a";', "{s}"),
        ('auto s = s + "a";', "{s}a"),
        ('auto s = t; auto t = "a";', "{t}"),
        ('s += "b"; auto s = "a";', "a"),
    ],
)
def test_a_variable_that_changes_is_a_hole_with_all_that_builds_it(before, text):
    assert texts("s", before) == [text]


def test_a_later_declaration_does_not_count():
    assert texts("s", statement='m.def(@); auto s = "a";') == ["{s}"]


def test_the_files_own_constant_hides_a_headers():
    headers = {"k.h": 'auto s = "b";', "j.h": 'auto s = "c"; int s = 1; s += "d";'}
    assert texts("s", '#include "k.h"\nauto s = "a";', headers) == ["a"]
    assert texts("s", '#include "k.h"\n#include "j.h"', headers) == ["c"]


def test_a_headers_constant_does_not_see_the_files_variables():
    headers = {"k.h": f'{"int x;" * 9} auto s = "a" + t;'}
    assert texts("s", 'auto t = "b";\n#include "k.h"', headers) == ["a{t}"]


SCOPED = 'auto s = "top"; namespace a { auto s = "a"; struct B { auto s = "b" + t; }; auto u = A; }'


@pytest.mark.parametrize(
    ("expression", "text"),
    [("s", "top"), ("a::s", "a"), ("a::B::s", "b{t}"), ("other::s", "top"), ("a::u", "macro")],
)
def test_a_constant_is_found_by_its_scope(expression, text):
    assert texts(expression, f'#define A "macro"\n{SCOPED}') == [text]


def test_a_qualified_constant_is_sought_from_where_it_stands():
    source = (
        block('m.def(B::s + "() -> ()");', f"{SCOPED.replace(' + t', '')} namespace a {{") + "}"
    )
    assert [each.text for each in read(source).declarations] == ["d::b() -> ()"]


def test_a_name_that_is_no_variable_with_a_value_is_sought_by_its_last_part():
    before = 'struct A { static string s; string t() { x; } }; auto s = "s"; auto t = "t";'
    assert texts("A::s + A::t", before) == ["st"]


def test_constants_that_are_all_out_of_scope_give_the_last():
    assert texts("s", 'namespace a { auto s = "a"; } namespace b { auto s = "b"; }') == ["b"]


ARMS = '#if A\nauto s = "a";\n#else\nauto s = "b";\n#endif\n'


def test_each_build_has_its_own_constant():
    assert texts("s", ARMS) == ["a", "b"]
    assert texts("n::s", f"namespace n {{\n{ARMS}}}") == ["a", "b"]
    statement = '#if A\nauto s = "a";\n#else\nm.def(@);\n#endif'
    assert texts("s", 'auto s = "old"; auto s = "b";', statement=statement) == ["b"]
    statement = '#if A\nauto s = "a";\nm.def(@);\n#endif'
    assert texts("s", 'auto s = "b";', statement=statement) == ["a"]


@pytest.mark.parametrize(
    ("before", "listed"),
    [
        ("", '{"a", "b",}'),
        ("", '{"a",, "b"}'),
        ("", 'std::vector<std::string>{"a", "b"}'),
        ("", 'std::array{"a", "b"}'),
        ('const char* all[] = {"a", "b"};', "all"),
        ('auto all = {"x"}; auto all = {"a", "b"};', "all"),
        ('std::array<string, 2> all{{"a", "b"}};', "n::all"),
        ('std::vector<string> all({"a", "b"});', "all"),
        ('auto all = std::vector<string>{"a", "b"};', "all"),
        ('#define ALL "a", "b"\nauto all = {ALL};', "all"),
        ('#include "k.h"', "all"),
    ],
)
def test_a_loop_over_a_list_of_literals(before, listed):
    statement = f"for (const auto& s : {listed}) {{ for (int i : other) m.def(@); }}"
    assert texts('s + "!"', before, {"k.h": 'auto all = {"a", "b"};'}, statement) == ["a!", "b!"]


@pytest.mark.parametrize(
    "statement",
    [
        "for (auto s : unknown) m.def(@);",
        'for (auto s : ("a")) m.def(@);',
        'for (auto s : make({"a"})) m.def(@);',
        'for (auto s : {"a"}.b) m.def(@);',
        'for (auto t : {"a"}) m.def(@);',
        'for (s; ; ) m.def(@); for (auto s : {"a"}) {}',
        'for (auto s : {"a"}) {} for (auto s : unknown) m.def(@);',
        'for (auto s : all) m.def(@); auto all = {"a"};',
        'each (auto s : {"a"}) m.def(@);',
        'for (auto s : {"a"}) {} m.def(@);',
        'for (auto s : {"a"}) x; m.def(@);',
    ],
)
def test_any_other_loop_leaves_a_hole(statement):
    assert texts("s", statement=statement) == ["{s}"]


def test_a_variable_after_a_loop_is_not_the_loops():
    statement = 'for (auto s : {"a"}) m.def(@); auto s = "b"; m.def(@);'
    assert texts("s", statement=statement) == ["a", "b"]


@pytest.mark.parametrize(
    ("expression", "found"),
    [
        ('all[i] + "!"', ["a!", "b!"]),
        ("all[i]", ["a", "b"]),
        ("all[0]", ["{all[0]}"]),
        ("all(i)", ["{all(i)}"]),
        ("other[i]", ["{other[i]}"]),
    ],
)
def test_an_index_may_be_that_of_any_item(expression, found):
    assert texts(expression, 'const char* all[] = {"a", "b"};') == found


def test_a_whole_schema_may_be_an_item():
    source = block("m.def(all[i]);", 'const char* all[] = {"a() -> ()", "b() -> ()"};')
    assert [each.text for each in read(source).declarations] == ["d::a() -> ()", "d::b() -> ()"]


@pytest.mark.parametrize("name", ["s", "n::s"])
def test_each_schema_has_a_limit_of_look_ups(name):
    before = 'namespace n { auto s = "a"; }'
    expression = " + ".join([name] * 257)
    assert texts(expression, before, statement="m.def(@);\nm.def(@);") == ["a" * 256 + "{s}"] * 2


def test_a_loops_variable_counts_as_a_look_up():
    statement = 'for (auto s : {"a"}) m.def(@);'
    assert texts(" + ".join(["s"] * 257), statement=statement) == ["a" * 256 + "{s}"]


def test_a_text_that_grows_too_long_is_a_hole(monkeypatch):
    monkeypatch.setattr(limits, "LINE_LENGTH", 25)
    before = f'auto s = "{"a" * 100}"; auto fits = s + s; auto more = s + s + "b";'
    (found,) = read(block("m.def(fits, f); m.def(more);", before)).unknowns[1:]
    assert found.source == '{s+s+"b"}'
    assert read(block("m.def(fits);", before)).unknowns[0].op == "d::" + "a" * 200
