"""The lists of PyTorch's check script, as entries."""

from datetime import date

import pytest

from bccheck import BccheckError
from bccheck.policy.entries import AllowEntry
from bccheck.policy.torch_allow_list import convert, overreach

DAY = "date(2030, 1, 2)"
ITEM = f"('a', {DAY})"


def entry(regex="a", reason="imported from ALLOW_LIST", until=date(2030, 1, 2), **keys):
    return AllowEntry(regex=regex, reason=reason, until=until, **keys)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (ITEM, entry()),
        ("['a', datetime.date(2030, day=2, month=1), None, False, 1]", entry()),
        (f"('a', {DAY}, 'b')", entry("^(?=.*(?:a))(?=.*(?:b))")),
        (f"('a', {DAY}, None, True)", entry(core=True)),
        ("('a', date(9999, 1, 1))", entry(until=date(9999, 1, 1), keep=True)),
    ],
)
def test_an_item(item, expected):
    assert convert(f"ALLOW_LIST = [{item}]", "s.py") == [expected]


@pytest.mark.parametrize(
    "source",
    [
        f"ALLOW_LIST = other = ({ITEM},)",
        f"ALLOW_LIST: list\nALLOW_LIST: list = [{ITEM}]",
        f"other = 1\nx.y = 2\nif x:\n    ALLOW_LIST += [{ITEM}]",
        f"ALLOW_LIST.append({ITEM})\nother.append(1)",
        f"ALLOW_LIST.extend([{ITEM}])  # \udce9",
    ],
)
def test_the_ways_to_fill_a_list(source):
    assert convert(source, "s.py") == [entry()]


def test_what_pytorch_does_not_parse_may_be_core():
    expected = entry(reason="imported from dont_parse_list", core=True)
    assert convert(f"dont_parse_list = [{ITEM}]", "s.py") == [expected]


def test_a_comment_is_the_reason():
    source = f"""
ALLOW_LIST = [
# At the margin.
    # X one.
\t## Two.
    {ITEM},
    # Not this.
    ('é',
     {DAY}),  # Beside.\x20
    {ITEM},  #
    # Not this.

    {ITEM}, {ITEM},  # The last's.
]"""
    none = "imported from ALLOW_LIST"
    reasons = [each.reason for each in convert(source, "s.py")]
    assert reasons == ["X one. Two.", "Beside.", none, none, "The last's."]


NOT_LITERAL = ":2: expected (pattern, datetime.date(year, month, day), ...) with literal values"


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("other = []", ": has no ALLOW_LIST or dont_parse_list"),
        ("ALLOW_LIST = load()", ":2: `ALLOW_LIST` is not a plain list"),
        ("ALLOW_LIST.extend(more)", ":2: `ALLOW_LIST.extend` is not understood"),
        ("ALLOW_LIST.remove([])", ":2: `ALLOW_LIST.remove` is not understood"),
        ("ALLOW_LIST = ['a']", NOT_LITERAL),
        ("ALLOW_LIST = [('a',)]", NOT_LITERAL),
        ("ALLOW_LIST = [('a', today)]", NOT_LITERAL),
        ("ALLOW_LIST = [('a', date(2030))]", NOT_LITERAL),
        (f"ALLOW_LIST = [('', {DAY})]", NOT_LITERAL),
        (f"ALLOW_LIST = [(1, {DAY})]", NOT_LITERAL),
        (f"ALLOW_LIST = [(name, {DAY})]", NOT_LITERAL),
        (
            f"ALLOW_LIST = [('*', {DAY})]",
            ":2: `regex` is not a valid regular expression: nothing to repeat at position 0",
        ),
    ],
)
def test_a_fault(source, problem):
    with pytest.raises(BccheckError) as raised:
        convert(f"\n{source}", "s.py")
    assert str(raised.value) == f"s.py{problem}"


def test_a_script_that_is_not_python():
    with pytest.raises(BccheckError, match=r"^s\.py: is not valid Python: .*line 1"):
        convert("ALLOW_LIST = [", "s.py")


SCHEMAS = [f"{name}() -> ()" for name in ("a::f", "a::f.out", "a::f2", "a::f2", "a::f3", "ab::f4")]
SCHEMAS += ["a::f5() -> ()", "b::g() -> ()", "b::g.x.y() -> ()", "X::h() -> ()"]


@pytest.mark.parametrize(
    ("regex", "matched"),
    [
        ("a::f", "6 schemas of r, such as a::f2, a::f3, a::f5"),
        ("f", "7 schemas of r, such as a::f, a::f.out, a::f2"),
        ("[4]", "1 schema of r, such as ab::f4"),
        ("^b::g", ""),
        (r"a::f\.out", ""),
        ("^X", ""),
        ("a::f.*", ""),
        ("a::f.*$", ""),
        ("b::", ""),
        ("^(?=.*(?:a))", ""),
        ("zzz", ""),
    ],
)
def test_a_pattern_that_covers_more_than_it_names(regex, matched):
    expected = matched and f"`{regex}` covers more than it names: it matches {matched}"
    assert overreach(entry(regex), SCHEMAS, "r") == expected
