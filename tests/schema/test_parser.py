import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bccheck.releases.store import bundled
from bccheck.schema.dialect import Dialect, SchemaError
from bccheck.schema.model import Default, Type
from bccheck.schema.parser import parse, parse_whole, surely_parses, surely_registers
from bccheck.schema.printer import show
from tests.helpers import read_data, records
from tests.strategies import pairs

CORNERS = records("parse.jsonl")


def outcome(read, text):
    try:
        return read(text)
    except SchemaError:
        return None


def test_valid_corner_cases_mean_what_pytorch_prints():
    for case in (case for case in CORNERS if case["valid"]):
        schema = parse(case["text"])
        assert schema == parse_whole(case["text"]) == parse(show(schema)), case
        assert show(parse(case["printed"])) == show(schema) or is_lossy(case), case


def is_lossy(case):
    """PyTorch's printer drops some list lengths, inner annotations, class names and kinds."""
    printed = case["printed"]
    lists = (a for a in parse(case["text"]).arguments if a.default and a.default.items)
    collapses = (len(set(a.default.items)) == 1 and len(a.default.items) != a.size for a in lists)
    return any(collapses) or "[]()[]" in printed or "PyObject" in printed or "=Mean" in case["text"]


def test_the_registration_dialect_refuses_what_pytorch_refuses():
    for case in CORNERS:
        is_read = outcome(lambda t: parse_whole(t, Dialect.REGISTRATION), case["text"]) is not None
        # Text cannot tell whether a class is registered.
        assert is_read == case["valid"] or "__torch__" in case["text"], case


def test_every_line_of_every_release_prints_as_it_was_dumped():
    lines = [row.text for row in bundled().rows] + read_data("torch-1.13.txt.gz").splitlines()
    assert [line for line in lines if show(parse(line)) != line] == []


@pytest.mark.parametrize("version", ["1.4", "1.5", "1.12"])
def test_older_dumps_survive_a_round_trip(version):
    for line in read_data(f"torch-{version}.txt.gz").splitlines():
        assert parse(show(parse(line))) == parse(line) == parse_whole(line)


@pytest.mark.parametrize(
    ("written", "same_as"),
    [
        ("Tensor($0! -> ) x", "Tensor! x"),
        ("Tensor?(a!)[] x", "Tensor(a!)?[] x"),
        ("Device d=cuda:1", 'Device d="cuda:1"'),
        ("Scalar x=0.+2.j", "Scalar x=2j"),
        ("Dimname[1] x", "str[1] x"),
        ("Tensor ? x = None", "Tensor? x=None"),
        ("int[2] x=1", "int[2] x=[1, 1]"),
        ("int x=Mean", "int x=1"),
        ("float x=1", "float x=1.0"),
        ("Union(int, None) x", "int? x"),
    ],
)
def test_spellings_of_one_argument(written, same_as):
    assert parse(f"d::f({written}) -> ()") == parse(f"d::f({same_as}) -> ()")


@pytest.mark.parametrize(
    "argument", ["SymFloat x", "PyObject x", "float x=-inf", "Tensor!? x", "int!? x", "int Dict"]
)
def test_forms_of_other_versions_and_real_sources(argument):
    text = f"d::f({argument}) -> ()"
    assert show(parse(text)).replace("?", "") == text.replace("?", "")
    assert parse(show(parse(text))) == parse_whole(text)


def test_the_written_type_is_kept_beside_the_compared_one():
    size, kind = parse("d::f(SymInt size, ScalarType kind=long) -> ()").arguments
    assert (size.type, size.compared_type) == (Type("SymInt"), Type("int"))
    assert (kind.type, kind.compared_type) == (Type("ScalarType"), Type("int"))
    assert kind.default == Default("int", 4)


FRAGMENTS = [*"()[],=*?!#\"' .:", ", ", "...", ") -> ", "int", " x", "=1", "(a!)", "Dict", "None"]


@settings(max_examples=1500)
@given(
    pairs(), st.lists(st.tuples(st.integers(0, 120), st.sampled_from(["", *FRAGMENTS])), max_size=2)
)
def test_reading_in_pieces_equals_reading_whole(pair, edits):
    text = pair[0]
    for place, fragment in edits:
        place %= len(text)
        text = text[:place] + fragment + text[place + (not fragment) :]
    whole = outcome(parse_whole, text)
    assert outcome(parse, text) == whole
    assert whole is not None or not surely_parses(text)
    assert not surely_registers(text) or parse_whole(text, Dialect.REGISTRATION) == whole
    assert whole is None or parse(show(whole)) == whole


@pytest.mark.parametrize(
    "arguments",
    [
        "str id=0, str[] names=[], int[] sizes=[]",
        'str[] names=[a, b], str s="x, int y=1"',
        "Dict(str, int) d={a: 1, b: 2}, (int, int) pair=(1, 2), int[]? n=[1]",
        "Tensor t=Columns 1 to 2 [ CPUFloatType{2} ], Tensor[] more=[]",
    ],
)
def test_a_methods_defaults_are_read_as_pytorch_prints_them(arguments):
    text = f"f(__torch__.torch.classes.d.C _0, {arguments}) -> NoneType _0"
    assert show(parse(text)) == text
    with pytest.raises(SchemaError):
        parse(f"d::f({arguments}) -> ()")


def test_the_quick_test_of_registration_passes_nothing_that_the_grammar_refuses():
    texts = [case["text"] for case in records("parse.jsonl")]
    texts += read_data("torch-1.12.txt.gz").splitlines()
    passed = list(filter(surely_registers, texts))
    assert len(texts) > len(passed) > len(texts) // 2
    for text in passed:
        parse_whole(text, Dialect.REGISTRATION)
