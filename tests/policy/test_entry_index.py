import re

from hypothesis import given
from hypothesis import strategies as st

from bccheck.policy.entries import AllowEntry
from bccheck.policy.entry_index import EntryIndex, names_operator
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
