"""Edits of Python's functions and calls, and the forms that are left alone."""

import ast

import pytest

from bccheck.model.location import Edit, Location
from bccheck.readers.python.editing import NoEdit, PythonSource


def applied(source, edits):
    text = source.text
    for edit in sorted([edits] if isinstance(edits, Edit) else edits, key=lambda e: e.start)[::-1]:
        text = text[: source.offset(*edit.start)] + edit.text + text[source.offset(*edit.end) :]
    return text


def edited(text, method, *arguments):
    """The text after an edit of its first function, or None if there is no edit."""
    source = PythonSource("a.py", text)
    line = text.count("\n", 0, text.index("def ")) + 1
    try:
        function = source.function_at(Location("a.py", line))
        return applied(source, getattr(function, method)(*arguments))
    except NoEdit:
        return None


@pytest.mark.parametrize(
    "text",
    [
        "def f(OLD): return OLD + x.a + g(a=OLD)",
        "async def f(é, /, *, OLD: int = 1):\n 'é'; OLD = lambda c: OLD\na = 1",
        "x = 1\n@mark\n@other\ndef f(OLD):\n global c\n return OLD\ndef g(a): return a",
        "class A:\n def f(self, OLD): return OLD\nclass B:\n a = ) ",
    ],
)
def test_a_parameter_is_renamed_with_each_mention(text):
    assert edited(text.replace("OLD", "a"), "with_name", "a", "b") == text.replace("OLD", "b")


@pytest.mark.parametrize(
    "rest",
    [
        *("b): pass", "*, b): pass", "): b", "): import b", "): import c as b", "): lambda b: 1"),
        *("): import a", "): lambda a: 1", "): locals()", "): vars()", "): eval(x)", "):)"),
        *("):\n class C: pass", "):\n def g(): nonlocal a", "):\n def a(): pass"),
        *("*b): pass", "**b): pass"),
    ],
)
def test_a_parameter_is_not_renamed_if_the_meaning_could_change(rest):
    assert edited(f"def f(a, {rest}", "with_name", "a", "b") is None


def test_no_name_becomes_a_keyword():
    assert edited("def f(a): pass", "with_name", "a", "from") is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a, b=1", "a=2, b=1"),
        ("a: int", "a: int = 2"),
        ("b, a = 1, c=3", "b, a=2, c=3"),
        ("*, b, a: int=1", "*, b, a: int = 2"),
        ("a=( (1) )", "a=2"),
        ("a=(1, 2)", "a=2"),
        ("a=(1  # One.\n)", None),
    ],
)
def test_a_default(before, after):
    expected = after and f"def f({after}): pass"
    assert edited(f"def f({before}): pass", "with_default", "a", "2") == expected


@pytest.mark.parametrize(
    ("others", "name", "annotation", "default", "expected"),
    [
        ("a", "n", "int", None, "n"),
        ("a", "n", "int", "1", "n=1"),
        ("a, b: int", "n", "int", None, "n: int"),
        ("a: int", "n", "int", "1", "n: int = 1"),
        ("a: int", "n", "", "1", "n=1"),
        ("a", "a", "", None, None),
        ("a", "in", "", None, None),
    ],
)
def test_a_new_parameter_is_spelled_like_the_others(others, name, annotation, default, expected):
    function = PythonSource("a.py", f"def f({others}): pass").function_at(Location("a.py", 1))
    if expected:
        assert function.parameter(name, annotation, default) == expected
    else:
        with pytest.raises(NoEdit):
            function.parameter(name, annotation, default)


@pytest.mark.parametrize(
    ("before", "positional", "named", "after"),
    [
        ("a, b=(1)", {"b": ["m", "n"], "": ["o"]}, [], "a, m, n, b=(1), o"),
        ("a, /, b", {"a": ["m"]}, [], "m, a, /, b"),
        ("a, **k", {}, ["n"], "a, *, n, **k"),
        ("a", {"": ["m"]}, ["n", "o"], "a, m, *, n, o"),
        ("a, *, b=1", {"": ["m"]}, ["n"], "a, m, *, b=1, n"),
        ("*a", {}, ["n"], "*a, n"),
        ("a, *, b", {}, [], "a, *, b"),
        ("", {}, [], ""),
        ("", {"": ["m"]}, [], None),
    ],
)
def test_more_parameters(before, positional, named, after):
    expected = None if after is None else f"def f({after}): pass"
    assert edited(f"def f({before}): pass", "with_parameters", positional, named) == expected


def test_more_is_unpacked():
    text = "def f(p):\n a, {0}b{1} = p\n [a, {0}b{1}] = p\n a, b = q\n a, b, c = p"
    found = edited(text.format("", ""), "unpacking_more", "p", 2, {1: ["m"], 2: ["n"]})
    assert found == text.format("m, ", ", n")


@pytest.mark.parametrize(
    ("count", "before", "after"),
    [
        (1, "return a", "return a, None"),
        (1, "return (a,)", "return (a, None,)"),
        (2, "return (a), g(b)", "return (a), g(b), None"),
        (3, "return a, (b), c", "return a, (b), c, None"),
        (2, "if x: return a, b\n return a", "if x: return a, b, None\n return a"),
        (1, "return", "return"),
        (2, "return a, *b", "return a, *b"),
        (1, "def g(): return a", "def g(): return a"),
        (2, "return a, (b)", None),
    ],
)
def test_more_is_returned(count, before, after):
    expected = after and f"def f():\n {after}"
    assert edited(f"def f():\n {before}", "returning_more", count, {count: ["None"]}) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("mutates_args=()", 'mutates_args=("n",)'),
        ("tags=[], mutates_args=[]", 'tags=[], mutates_args=["n"]'),
        ("mutates_args={}", 'mutates_args={"n"}'),
        ('mutates_args={"a", "b"}', 'mutates_args={"a", "b", "n"}'),
        ('mutates_args={"a": 1}', None),
        ("mutates_args=NAMES", None),
        ("tags=()", None),
    ],
)
def test_one_more_argument_is_mutated(before, after):
    text = "@other\n@custom_op({})\ndef f(): pass"
    assert edited(text.format(before), "mutating", "n") == (after and text.format(after))


TEXT = "def f():\n try: g(1)\n except E:\n  é(g(k=2))\n g(3)\n"


def call(line, column, end):
    source = PythonSource("a.py", TEXT)
    return source, source.call_at(Location("a.py", line).spanning(column, line, end))


@pytest.mark.parametrize(
    ("span", "written", "is_fallback"),
    [((2, 7, 11), "g(1)", False), ((4, 5, 11), "g(k=2)", True), ((5, 2, 6), "g(3)", False)],
)
def test_a_call_is_found_by_its_span(span, written, is_fallback):
    source, node = call(*span)
    assert (ast.unparse(node), source.is_fallback(node)) == (written, is_fallback)


def test_a_keyword_is_renamed_only_if_it_is_there():
    source, node = call(4, 5, 11)
    (keyword,) = node.keywords
    assert applied(source, source.renamed(keyword, "k", "new")) == TEXT.replace("k=", "new=")
    with pytest.raises(NoEdit):
        source.renamed(keyword, "j", "new")
    with pytest.raises(NoEdit):
        source.renamed(keyword, "k", "class")


def test_nothing_is_found_at_another_place():
    with pytest.raises(NoEdit):
        call(2, 7, 8)
    with pytest.raises(NoEdit):
        PythonSource("a.py", TEXT).function_at(Location("a.py", 2))


@pytest.mark.parametrize(
    ("text", "bindings", "takers"),
    [
        ("a = 1; b = a", 1, 2),
        ("x.a = 1; x.b = 1", 1, 1),
        ("a = x if y else z; b = x if y else z", 2, 1),
        ("a = x or y", 2, 1),
        ("def a(b): pass\ndef b(a): pass", 2, 0),
        ("@x\n@y\ndef a(): pass\n@x\ndef b(): a", 1, 3),
        ("from m import a, b", 0, 0),
        ("from m import a as b, c as d", 0, 1),
        ("m.a(); m.b(); torch.ops.d.a()", 0, 1),
        ("def f(): ba = ab = )\ndef g(): a = 1", 1, 1),
    ],
)
def test_how_often_a_name_is_bound_and_taken(text, bindings, takers):
    source = PythonSource("a.py", text)
    assert (source.bindings_of("a"), source.takers_of("a")) == (bindings, takers)
