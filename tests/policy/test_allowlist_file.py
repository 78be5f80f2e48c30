"""What an allowlist is read as, and how it is edited."""

import gzip
from datetime import date
from pathlib import Path

import pytest

from bccheck import BccheckError
from bccheck.common import limits
from bccheck.model.location import Location
from bccheck.policy.allowlist_edit import edit_allowlist
from bccheck.policy.allowlist_file import allowlist_in, load_allowlist
from bccheck.policy.entries import AllowEntry, parse_date

LIST = Path("list")


def fault(function, *arguments, **keywords):
    with pytest.raises(BccheckError) as raised:
        function(*arguments, **keywords)
    return str(raised.value)


def test_every_key():
    LIST.write_text("""\
version: 1.0
allow:
  -
  - {op: " d::f* ", reason: " r ", rule: no-effect, core: YES, keep: off, new: , until: ~}
  - regex: |
      int X\x20
    reason: s
    until: 2030-01-02
    after: 2030-01-02
    old: f() -> ()
    new: f() -> int
    keep: true
""")
    day = date(2030, 1, 2)
    first, second = load_allowlist("list")
    assert first == AllowEntry(
        "d::f*", reason="r", rule="no-effect", core=True, location=Location("list", 4)
    )
    assert second == AllowEntry(
        "", "int X ", "s", day, "", "f() -> ()", "f() -> int", False, day, True, Location("list", 5)
    )
    assert first.as_written() == {"op": "d::f*", "reason": "r", "rule": "no-effect", "core": True}
    assert second.as_written()["until"] == "2030-01-02"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("reason: r", "an entry needs `op` or `regex`"),
        ("op: f", "an entry needs a `reason`"),
        ("reason: ' '", "`reason` needs a text"),
        ("op: [f]", "`op` needs a text; if it is one, put it in quotes"),
        ("after: [1]", "`after` needs a text; if it is one, put it in quotes"),
        ("until: soon", "`soon` is not a date; write it as YYYY-MM-DD"),
        ("keep: 1", "`keep` must be true or false"),
        ("rule: zzz", "unknown rule `zzz`; see `bccheck explain`"),
        ("rule: no-efect", "unknown rule `no-efect`; did you mean `no-effect`?"),
        ("op: f()", "`op` is a name or a `*` glob, not `f()`; use `old` for a schema, or `regex`"),
        (
            "regex: '*'",
            "`regex` is not a valid regular expression: nothing to repeat at position 0",
        ),
        (
            "op: f, reason: r, until: 2030-01-01, after: 2030-01-02",
            "its `until` is before its `after`, so it would never apply",
        ),
    ],
)
def test_a_fault_of_an_entry(keys, problem):
    assert fault(allowlist_in, f"allow:\n- {{{keys}}}".encode(), "list") == f"list:2: {problem}"


@pytest.mark.parametrize("key", ["old", "new"])
def test_a_schema_that_does_not_parse_is_pointed_at(key):
    problem = fault(allowlist_in, f"allow:\n- {key}: f(int a b) -> ()".encode(), "list")
    first, schema, caret = problem.split("\n")
    assert first.startswith(f"list:2: `{key}` is not a schema: ")
    assert schema[caret.index("^") :] == "b) -> ()"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("allow: {op: f}", "1: `allow` must be a list: start each entry with `- `"),
        (
            "allow: [f]",
            "1: expected keys such as `op:` and `regex:`, each followed by a space and a value",
        ),
        ("zzz: 1", "1: unknown key `zzz`; expected one of version, allow"),
        ("allow: []\n---\n---\nallow: []", "4: expected one YAML document, found a second"),
        (
            "\nversion: 2\nzzz: 1",
            "2: unknown version `2`; this bccheck reads version 1,"
            " so upgrade it or write `version: 1`",
        ),
    ],
)
def test_a_fault_of_the_file(text, problem):
    assert fault(allowlist_in, text.encode(), "list") == f"list:{problem}"


def test_an_empty_version_and_an_empty_document_are_passed_over():
    assert allowlist_in(b"---\n---\nversion:\n", "list") == []


def test_a_packed_allowlist_is_held_to_the_limit_of_yaml(monkeypatch):
    monkeypatch.setattr(limits, "YAML_BYTES", 100)
    assert fault(allowlist_in, gzip.compress(b"#" * 200), "list").startswith("list: ")


@pytest.mark.parametrize(
    "text",
    [
        *(" 2030-03-14 ", "2030/3/14", "2030.03.14", "20300314", "14.3.2030", "3/14/2030"),
        *("2030-03-14T10:30:00Z", "2030-03-14t1:30", "2030-03-14 10:30"),
        *("14 March 2030", "MAR 14th, 2030", "2030 mar 14"),
    ],
)
def test_the_spellings_of_a_date(text):
    assert parse_date(text) == date(2030, 3, 14)


def test_a_date_that_could_be_two():
    assert (parse_date("3/3/2030"), parse_date("2030-04-03")) == (
        date(2030, 3, 3),
        date(2030, 4, 3),
    )
    expected = "the date `4/3/2030` could be 2030-03-04 or 2030-04-03; write one of those"
    assert fault(parse_date, "4/3/2030") == expected


@pytest.mark.parametrize(
    "text",
    ["2030-02-30", "30-3-14", "March 2030", "14 March 30", "1 May June 2030", "1 May 2030 12345"],
)
def test_what_is_no_date(text):
    assert fault(parse_date, text) == f"`{text}` is not a date; write it as YYYY-MM-DD"


OLD, OTHER, NEW = (AllowEntry(op, reason="r") for op in ("old", "other", "new"))
KEPT, ADDED = "{op: old, reason: r}", "  - op: new\n    reason: r\n"


def edited(text, **changes):
    LIST.write_bytes(text.encode())
    edit_allowlist("list", **changes)
    return LIST.read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"version: 1\nallow:\n{ADDED}"),
        ("# c", f"# c\nversion: 1\nallow:\n{ADDED}"),
        ("version: 1\n...\n", f"version: 1\nallow:\n{ADDED}"),
        ("allow:\nversion: 1\n", f"allow:\n{ADDED}version: 1\n"),
        ("allow: ~\n", f"allow:\n{ADDED}"),
        ("allow:  []  # c\n", f"allow:  # c\n{ADDED}"),
        (f"allow: [{KEPT} ]  # c\n", f"allow: [{KEPT}, {{op: new, reason: r}} ]  # c\n"),
        (f"allow:\n- {KEPT}\n", f"allow:\n- {KEPT}\n- op: new\n  reason: r\n"),
        (
            f"allow:\n  - {KEPT}\n   # its\n    # own\n  # next\n",
            f"allow:\n  - {KEPT}\n   # its\n    # own\n{ADDED}  # next\n",
        ),
        (f"allow:\n  - {KEPT}\n    \n", f"allow:\n  - {KEPT}\n{ADDED}    \n"),
        (
            "allow:\n  - op: old\n    reason: |\n      r\nversion: 1\n",
            f"allow:\n  - op: old\n    reason: |\n      r\n{ADDED}version: 1\n",
        ),
        (
            "# X\r\nallow:\n# b\r# b X\n",
            "# X\r\nallow:\n  - op: new\r\n    reason: r\r\n# b\r# b X\n",
        ),
    ],
)
def test_where_an_entry_is_added(before, after):
    assert edited(before, add=[NEW]) == after


def test_entries_are_written_in_the_order_of_their_keys_and_never_folded():
    reason = "é " * 100 + "end"
    full = AllowEntry("f", reason=reason, until=date(2030, 1, 2), core=True)
    assert edit_allowlist("list", add=[full, NEW, full]) == 2
    block = f"  - op: f\n    reason: {reason}\n    until: 2030-01-02\n    core: true\n"
    assert LIST.read_text(encoding="utf-8") == f"version: 1\nallow:\n{block}{ADDED}"
    flow = edited(f"allow: [{KEPT}]\n", add=[NEW, OTHER])
    assert flow == f"allow: [{KEPT}, {{op: new, reason: r}}, {{op: other, reason: r}}]\n"


@pytest.mark.parametrize(("written", "keep"), [("", True), (", keep: true", False)])
def test_an_entry_that_is_there_is_not_added_again(written, keep):
    text = f"allow: [{{op: old, reason: r, until: 9999-01-01{written}}}]"
    LIST.write_text(text)
    assert edit_allowlist("list", add=[OLD._replace(until=date(9999, 1, 1), keep=keep)]) == 0
    assert LIST.read_text() == text


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        (f"  # above\n  - {KEPT}  # beside\n", "  # above\n"),
        ("  - op: old\n    # inside\n    reason: |\n      r\n", "    # inside\n"),
        ("  -\n    # inside\n    op: old\n    reason: r\n", "    # inside\n"),
        (f"  - {KEPT}\n  - {KEPT}\n", ""),
    ],
)
def test_what_goes_with_a_dropped_entry(lines, left):
    moved = OLD._replace(location=Location("list", 99))
    first = "allow:\n  - {op: other, reason: r}\n"
    assert edited(f"{first}{lines}{ADDED}", drop=[moved]) == f"{first}{left}{ADDED}"


def test_an_entry_on_a_line_of_its_own_is_dropped_from_a_flow_list():
    other = "  {op: other, reason: r},\n"
    assert edited(f"allow: [\n{other}  {KEPT},\n]\n", drop=[OLD]) == f"allow: [\n{other}]\n"


@pytest.mark.parametrize(
    "text",
    [
        f"allow: [{KEPT}, {{op: other, reason: r}}]\n",
        "allow:\n  - {op: old, reason: &why r}\n  - {op: other, reason: *why}\n",
    ],
)
def test_an_edit_that_would_change_another_entry_is_refused(text):
    assert fault(edited, text, drop=[OLD]) == (
        "list: cannot be edited safely, so it is unchanged; write `allow` as a block list,"
        " one `- ` entry after another, with no anchor that another entry needs"
    )
    assert LIST.read_text() == text


def test_a_file_that_cannot_be_read_is_named():
    assert fault(edited, "zzz: 1", add=[NEW]).startswith("list:1: unknown key")
    LIST.write_bytes(gzip.compress(b""))
    expected = "list: is gzipped, so it cannot be edited; unpack it first"
    assert fault(edit_allowlist, "list", add=[NEW]) == expected
