import itertools
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bccheck import BccheckError, Location
from bccheck.common import limits
from bccheck.policy import entry_index
from bccheck.policy.entries import AllowEntry
from bccheck.policy.entry_index import EntryIndex, names_operator, spellings
from bccheck.policy.regexes import TimedRegexes, required_texts
from bccheck.schema.names import name_of

SCHEMAS = [
    "aten::solve.out(Tensor self) -> ()",
    "acme::scan(int step) -> int",
    "ACME::Scan() -> ()",
]
PARTS = [
    "aten",
    "acme::",
    "scan",
    "solve",
    ".*",
    "(?:step|self)",
    "(?=.*Tensor)",
    "(?!acme)",
    "(none)?",
    "(?i:SCAN)",
    "|",
    r"\(",
    "x{0}",
    "^",
]
regexes = st.tuples(
    st.sampled_from(["", "(?i)"]),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map("".join),
).map("".join)
globs = st.lists(
    st.sampled_from(["*", "aten::", "acme::", "scan", "solve", ".default", ".out"]), max_size=4
).map("".join)


@given(st.lists(st.builds(AllowEntry, globs, regexes | st.just("")), max_size=12))
def test_the_index_finds_what_trying_every_entry_finds(entries):
    index = EntryIndex(entries)
    for text in SCHEMAS:
        named = (each for each in entries if not each.op or names_operator(each.op, name_of(text)))
        expected = {each for each in named if re.search(each.regex, text)}
        assert set(index.about(name_of(text), text)) == expected


METHOD = "run(__torch__.torch.classes.d.Queue _0) -> ()"


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ("d::f() -> ()", {"d::f", "d::f.default"}),
        ("d::f.out() -> ()", {"d::f", "d::f.out"}),
        (METHOD, {"Queue.run", "d.Queue.run", "d::Queue.run"}),
        (None, {"(unnamed)"}),
    ],
)
def test_the_spellings_of_a_name(schema, expected):
    assert spellings(schema and name_of(schema)) == expected


def test_exact_names_come_first_and_the_others_in_their_order():
    ops = ["*scan", "*", "acme::*", "acme::scan", "acme::other"]
    entries = [AllowEntry(op) for op in ops]
    found = EntryIndex(entries).about(name_of(SCHEMAS[1]), SCHEMAS[1])
    assert [each.op for each in found] == ["acme::scan", "*scan", "*", "acme::*"]


def test_an_operator_is_held_to_few_of_many_entries(monkeypatch):
    tried = []
    monkeypatch.setattr(entry_index, "names_operator", lambda op, name: tried.append(op))
    globs = [AllowEntry(f"acme::*{letter * 4}") for letter in "pqrs"]
    regexes = [AllowEntry("*", f"acme::.*{letter * 4}") for letter in "pqrs"]
    named = [AllowEntry("d::f"), AllowEntry("f")]
    EntryIndex([*globs, *regexes, *named]).about(name_of("acme::qqqq"), "")
    assert tried == ["acme::*qqqq", "*"]


@pytest.mark.parametrize(
    ("regex", "texts"),
    [
        ("", []),
        (r"ab\.c+d", ["ab.", "d"]),
        ("a(b(c))(?=d.*e)f", ["a", "b", "c", "d", "e", "f"]),
        ("a(?!b)(c)?(?i:d)(?:ee|ff)", ["a"]),
        ("(?i)a", []),
    ],
)
def test_the_texts_that_a_regex_needs(regex, texts):
    assert list(filter(None, required_texts(regex))) == texts


@pytest.mark.parametrize(("location", "where"), [(None, ""), (Location("list", 3), "list:3: ")])
def test_a_regex_that_backtracks_is_stopped_and_the_timer_is_put_back(monkeypatch, location, where):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.05)
    handler = signal.getsignal(signal.SIGVTALRM)
    entries = [AllowEntry(regex="sound"), AllowEntry(regex="(f+)+$x", location=location)]
    regexes = TimedRegexes()
    assert regexes.found_in("sound", entries) == entries[:1]
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)
    with pytest.raises(BccheckError) as raised:
        regexes.found_in("f" * 28, entries)
    assert str(raised.value) == (
        f"{where}the regex `(f+)+$x` takes too long; a repeat inside a repeat, as in `(\\w+)+`,"
        " makes it backtrack"
    )
    assert signal.getsignal(signal.SIGVTALRM) == handler


def test_searches_share_one_allowance_of_time(monkeypatch):
    """Each seems to take a quarter of a second, and earns 0.2 ms for each entry."""
    clock, allowed = itertools.count(10, 0.25), []
    monkeypatch.setattr(time, "process_time", lambda: next(clock))
    monkeypatch.setattr(signal, "setitimer", lambda _, seconds: allowed.append(seconds))
    regexes = TimedRegexes()
    for _ in range(6):
        regexes.found_in("a", [AllowEntry(regex="a")] * 2)
    regexes.found_in("a", [AllowEntry("a")])
    assert allowed[::2] == pytest.approx([1.0004, 0.7508, 0.5012, 0.2516, 0.002, 0.0002])


def test_a_thread_gets_no_signals_but_may_search():
    entries = [AllowEntry(regex="a")]
    with ThreadPoolExecutor() as pool:
        assert pool.submit(TimedRegexes().found_in, "a", entries).result() == entries
