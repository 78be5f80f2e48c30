"""YAML as nodes with places, within its limits."""

import pytest

from bccheck.common import limits
from bccheck.common.yaml_nodes import YamlError, load_documents


def load(text, unique_keys=True):
    (node,) = load_documents(text, "a.yaml", unique_keys=unique_keys)
    return node


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(each) for key, each in node.value.items()}
    return list(map(plain, node.value)) if isinstance(node.value, list) else node.value


def fault(text):
    with pytest.raises(YamlError) as caught:
        load(text)
    error = caught.value
    assert str(error) == f"a.yaml:{error.line}: {error.problem}"
    return error.line, error.problem


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[2027-03-01, off, 1.10]", ["2027-03-01", "off", "1.10"]),
        ("[~, null, 'null', '']", [None, None, "null", ""]),
        ("a:\nb: {c: [d]}", {"a": None, "b": {"c": ["d"]}}),
        ("[&x [a], *x, &x b, *x]", [["a"], ["a"], "b", "b"]),
        ("é\udc80\udcff", "é\ufffd\ufffd"),
    ],
)
def test_values_stay_as_they_were_typed(text, value):
    assert plain(load(text)) == value


@pytest.mark.parametrize(("text", "values"), [("# nothing", []), ("a\n---\nb", ["a", "b"])])
def test_each_document_is_a_node(text, values):
    assert [node.value for node in load_documents(text, "a.yaml", unique_keys=True)] == values


def test_a_node_of_any_kind_can_be_asked_for_text_fields_and_items():
    word, null, mapping, sequence = load("[a, ~, {b: c}, [d]]").items
    views = [(node.text, node.fields, node.items) for node in (word, null, mapping, sequence)]
    assert views == [
        ("a", {}, [word]),
        ("", {}, []),
        ("", mapping.value, [mapping]),
        ("", {}, sequence.value),
    ]
    assert (word.keys, sequence.keys, mapping.keys["b"].text) == (None, None, "b")


def test_a_block_ends_with_its_last_value_and_a_flow_with_its_bracket():
    root = load("\na:\n  - x\n  - y\n  - zz\n# remark\nb: [c,\n d ]\ne: []\nf: word\n")
    places = [(n.line, n.end.line + 1, n.end.column, n.is_flow) for n in root.fields.values()]
    assert places == [(3, 5, 6, False), (7, 8, 4, True), (9, 9, 5, True), (10, 10, 7, False)]


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    merged = load("- &x {a: 1, b: 1}\n- &y {b: 2, c: 2}\n- <<: [*x, *y, z]\n  a: 3").items[2]
    assert plain(merged) == {"a": "3", "b": "1", "c": "2"}
    assert {name: key.line for name, key in merged.keys.items()} == {"a": 4, "b": 1, "c": 2}
    assert plain(load("<<: {a: 1}\n<<: {b: 2}")) == {"a": "1", "b": "2"}


def test_a_repeated_key_is_refused_or_else_the_last_wins():
    text = "\na: 1\nb: 2\na:\n  3"
    assert fault(text) == (4, "the key `a` is repeated; it is also on line 2")
    assert plain(load(text, unique_keys=False)) == {"a": "3", "b": "2"}


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("a:\n  b: 1\n  c:\n\td: 1\ne: 1", 4, "indent with spaces, not tabs"),
        ("a: 1\nb:\n  \t- c", 3, "indent with spaces, not tabs"),
        (
            "a: 1\nb-c:\xa02\nd: 3",
            3,
            "line 2 has a no-break space (U+00A0); type a plain space there",
        ),
        ("- A\n-\xa0b\n- c", 3, "line 2 has a no-break space (U+00A0); type a plain space there"),
        (
            "a: 1\nB:\xa02\nd: 3",
            3,
            "line 2 has a no-break space (U+00A0); type a plain space there",
        ),
    ],
)
def test_a_fault_that_an_editor_hides_is_named(text, line, problem):
    assert fault(text) == (line, f"not valid YAML: {problem}")


@pytest.mark.parametrize(
    ("text", "line", "start"),
    [
        ("a: x\xa0y\nb: c: d\n\xa0", 2, "not valid YAML: mapping values are not allowed"),
        ("\na: 1\nb: \x01\nc: 1\n", 3, "not valid YAML: unacceptable character #x0001: "),
    ],
)
def test_other_faults_have_the_parsers_words(text, line, start):
    found, problem = fault(text)
    assert (found, problem[: len(start)], problem.count("\n")) == (line, start, 0)


def test_a_glob_without_quotes_is_taken_for_an_alias():
    assert fault("a:\n- *_out") == (2, "`*_out` names no anchor; if it is a glob, put it in quotes")


def test_the_limit_on_size(monkeypatch):
    monkeypatch.setattr(limits, "YAML_BYTES", 2**20)
    assert load("a".ljust(2**20)).text == "a"
    assert fault("a".ljust(2**20 + 1)) == (1, "larger than the limit of 1 MiB")


def test_the_limit_on_depth():
    assert len(load("[" * 64 + "a" + "]" * 64).items) == 1
    assert fault("[" * 64 + "\n[" + "]" * 65) == (2, "the YAML nests deeper than the limit of 64")


@pytest.mark.parametrize("last", ["*x", "[a, b]"])
def test_the_limit_on_values_counts_what_an_alias_stands_for(monkeypatch, last):
    text = f"- &w a\n- &x [a, *w]\n- *x\n- {last}"
    monkeypatch.setattr(limits, "YAML_NODES", 11)
    assert len(load(text).items) == 4
    monkeypatch.setattr(limits, "YAML_NODES", 9)
    assert fault(text) == (4, "the YAML has more than the limit of 9 values, aliases expanded")
    monkeypatch.setattr(limits, "YAML_NODES", 10)
    assert fault(text)[0] == 1
