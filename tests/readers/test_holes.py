import hashlib

import pytest

from bccheck.model.facts import UnknownPart
from bccheck.readers.holes import Hole, as_partial, has_holes, holes_in, known_start, shown

X = Hole("x")
TYPE = Hole("x", is_type=True)


def test_a_hole_survives_in_a_string():
    full = Hole('a "é", (b)', "why", True, False, True)
    text = f" f(é,\n {full}{X} c)"
    assert holes_in(text) == [full, X]
    assert (known_start(text), shown(text)) == (" f(é,\n ", 'f(é, {a "é", (b)}{x} c)')
    assert [has_holes(each) for each in (text, "a", "é")] == [True, False, False]


def test_a_hole_that_a_slice_cut_is_still_one():
    assert holes_in(str(X)[2:]) == holes_in(str(X)[:-3]) == [Hole("...")]


def test_a_long_source_is_cut_short_but_still_told_from_others():
    assert holes_in(str(Hole("a" * 2000))) == [Hole("a" * 2000)]
    digest = hashlib.sha256(b"a" * 2000 + b"?").hexdigest()[:16]
    assert holes_in(str(Hole("a" * 2000 + "\udcff"))) == [Hole(f"{'a' * 200}... ({digest})")]


@pytest.mark.parametrize(
    ("text", "schema", "reasons"),
    [
        ("f() -> ()", "f() -> ()", []),
        (f"f(int a = {X}, str b='{X}')", 'f(int a="<computed>", str b="<computed>")',
         ["the default of `a` is computed", "the default of `b` is computed"]),
        (f"f({X} a, {X}(a!)[]? b=1)", "f(<x> a, <x>(a!)[]? b=1)",
         ["the type of `a` is not known", "the type of `b` is not known"]),
        (f"f() -> {X}", "f() -> <x>", ["the type of a return is not known"]),
        (f"f() -> (int, {X} a)", "f() -> (int, <x> a)", ["the type of a return is not known"]),
        (f"f({TYPE})", "f(<x>)", ["the type of a return is not known"]),
        (f"f({X._replace(problem='one')} a={X._replace(problem='other')})",
         'f(<x> a="<computed>")', ["other", "one"]),
    ],
)  # fmt: skip
def test_types_and_defaults_may_be_unknown(text, schema, reasons):
    assert as_partial(text) == (schema, tuple(UnknownPart(reason, "x") for reason in reasons))


@pytest.mark.parametrize(
    "text",
    [
        "f",
        f"{X}() -> ()",
        f"f({X}) -> ()",
        f"f(int {TYPE}) -> ()",
        f"f(int a=1{X}) -> ()",
        f"f({X._replace(is_refused=True)} a) -> ()",
    ],
)
def test_nothing_else_may_be(text):
    assert as_partial(text) is None


@pytest.mark.parametrize(
    ("source", "label"),
    [("*X::b.c<é, X>", "X::b.c_X"), ("a = b = c", "a"), ("?", "_"), ("a" * 61, "a" * 60)],
)
def test_an_unknown_type_gets_a_name_that_the_grammar_takes(source, label):
    assert as_partial(f"f() -> {Hole(source)}")[0] == f"f() -> <{label}>"
