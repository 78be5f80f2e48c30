import json

import jsonschema
import pytest
import yaml

from bccheck.policy.entries import KEYS
from tests.helpers import ROOT, write

SOLVE = "aten::solve(Tensor a) -> Tensor"
OLD = [SOLVE, "aten::solve.out(Tensor a) -> ()", "aten::solve_triangular(Tensor a) -> Tensor"]


@pytest.fixture
def run(report):
    write({"old.txt": OLD, "new.txt": [SOLVE.replace("Tensor a", "Tensor b")]})

    def with_allowlist(text):
        write({"bccheck-allow.yaml": text})
        return report("old.txt", "new.txt", "--today", "2027-03-01")

    return with_allowlist


def entry(keys):
    return f"version: 1\nallow:\n  - {{reason: r, {keys}}}\n"


@pytest.mark.parametrize(
    ("keys", "allowed"),
    [
        ("op: aten::solve", "solve solve.out"),
        ("op: aten::solve.default", "solve"),
        ("op: aten::solve.out", "solve.out"),
        ("op: aten::solv", ""),
        ("op: '*::solve_*'", "solve_triangular"),
        (r"regex: '-> \(\)'", "solve.out"),
        ("op: aten::*, rule: operator-removed", "solve.out solve_triangular"),
        ("op: aten::*, old: 'aten::solve( Tensor a ) -> (Tensor)'", "solve"),
        ("op: aten::*, new: 'aten::solve(Tensor c) -> Tensor'", ""),
        ("op: aten::solve.out, until: 2027-03-01", "solve.out"),
        ("op: aten::solve.out, until: '2027-03-01'", "solve.out"),
        ("op: aten::solve.out, until: 2027/03/01", "solve.out"),
        ("op: aten::solve.out, until: 13/03/2027", "solve.out"),
        ("op: aten::solve.out, until: 1 March 2027", "solve.out"),
        ("op: aten::solve.out, until: 2027-02-28", ""),
    ],
)
def test_what_an_entry_covers(run, keys, allowed):
    findings = run(entry(keys)).json["findings"]
    assert [f["op"][6:] for f in findings if f["allowed"]] == allowed.split()
    assert [f["level"] for f in findings] == ["error"] * 3


def test_stale_entries_are_noted_and_fail_nothing(run):
    text = entry("op: aten::*") + "  - {op: d::f, reason: r}\n"
    result = run(text + "  - {op: d::g, reason: r, until: 2020-01-01}\n")
    assert (result.code, result.json["summary"]["allowed"]) == (0, 3)
    assert result.json["notes"] == [
        "the entry for `d::g` at bccheck-allow.yaml:5 expired on 2020-01-01",
        "the entry for `d::f` at bccheck-allow.yaml:4 is unused: it matches nothing",
    ]


def test_a_finding_says_that_its_entry_expired(run):
    findings = run(entry("op: aten::*, until: 2020-01-01")).json["findings"]
    assert findings[0]["message"].endswith("bccheck-allow.yaml:3 expired on 2020-01-01")


@pytest.mark.parametrize("text", ["", "# none yet\n", "allow:\n", "version: 1\nallow: []\n"])
def test_empty_allowlists(run, text):
    assert run(text).json["summary"]["broken"] == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (entry("op: a::b, untill: 2027-01-01"), ":3: unknown key `untill`; did you mean `until`"),
        (entry("op: a::b, rule: operator-remove"), "did you mean `operator-removed`"),
        (entry("op: a::b, until: 03/04/2027"), "`03/04/2027` could be 2027-03-04 or 2027-04-03"),
        (entry("op: a::b, until: 2027-02-30"), "is not a date"),
        (entry("op: a::b, op: a::c"), "the key `op` is repeated"),
        (entry("regex: '('"), "not a valid regular expression"),
        (entry("op: a::b, old: a::b"), "`old` is not a schema"),
        (entry("until: 2027-01-01"), "needs `op` or `regex`"),
        ("allow:\n  - op: a::b\n", ":2: an entry needs a `reason`"),
        ("allow:\n  - op: *b\n", "put it in quotes"),
        ("allow:\n\t- op: a::b\n", "indent with spaces"),
        ("version:\xa01\nallow:\n", "line 1 has a no-break space"),
        ("version: 2\n", ":1: unknown version `2`"),
    ],
)
def test_faults_are_exit_2_with_the_line(run, text, message):
    result = run(text)
    assert result.code == 2
    assert result.err.startswith("error: bccheck-allow.yaml:") and message in result.err


@pytest.mark.parametrize(("core", "code"), [("", 1), (", core: true", 0)])
def test_an_operator_that_was_core_needs_an_entry_that_says_so(cli, core, code):
    write({"a.yaml": "- func: f(int a) -> ()\n  tags: core", "b.yaml": "- func: f(int b) -> ()"})
    write({"bccheck-allow.yaml": entry(f"op: aten::f{core}")})
    assert cli("check", "a.yaml", "b.yaml").code == code


SCHEMA = json.loads((ROOT / "schemas" / "allowlist.schema.json").read_text())
EVERY_KEY = (
    "after: '2020-01-01', keep: true, "
    "op: a::b, regex: b, until: '2027-01-01', rule: no-effect, core: true,"
    " old: 'a::b() -> ()', new: 'a::b() -> int'"
)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ((ROOT / "schemas" / "allowlist.yaml").read_text(), True),
        (entry(EVERY_KEY), True),
        (entry("regex: b"), True),
        ("allow: [{op: a::b}]", False),
        (entry("rule: no-effect"), False),
        (entry("op: a::b, untill: x"), False),
        (entry("op: a::b, core: maybe"), False),
        ("version: 2", False),
        ("alow: []", False),
    ],
)
def test_the_json_schema_agrees_with_the_loader(run, text, is_valid):
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(text)) == is_valid
    assert (run(text).code != 2) == is_valid


def test_every_key_is_tried_against_the_json_schema():
    assert set(yaml.safe_load(entry(EVERY_KEY))["allow"][0]) == set(KEYS)
