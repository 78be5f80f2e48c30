import errno
import os
import re
import shlex
from datetime import date
from pathlib import Path

import pytest
import yaml

from bccheck.releases import store
from tests.helpers import commit, library, write

LIST = Path("bccheck-allow.yaml")
OLD = ["d::f(int a) -> ()", "d::f.out(int a) -> ()", "d::gone() -> ()"]
NEW = ["d::f(int b) -> ()", "d::f.out(int b) -> ()"]
COMMENTED = """\
# Ours.
version: 1
allow:
  # Expired.
  - op: d::old
    reason: r
    until: 2020-01-01
  - op: d::gone  # in use
    reason: r
  - {op: d::unused, reason: r}
# The end.
"""


@pytest.fixture(autouse=True)
def sides():
    write({"a.txt": OLD, "b.txt": NEW})


def printed_commands(out):
    return [shlex.split(line) for line in re.findall(r"accept (?:it|them): bccheck (.*)", out)]


@pytest.mark.parametrize("new", ["b.txt", "-"])
def test_each_printed_command_accepts_its_own_finding(cli, new):
    def check():
        return cli("check", "a.txt", new, stdin="\n".join(NEW).encode())

    for count, command in enumerate(printed_commands(check().out), 1):
        assert cli(*command).code == 0
        assert f"{3 - count} broken, {count} allowed" in check().out
    assert check().code == 0


def test_the_printed_command_works_in_git_and_for_core_and_for_crowds(cli, repository):
    many = library(*(f"g{n}() -> int" for n in range(9)))
    commit({"n.yaml": "- func: f(int a) -> ()\n  tags: core", "o.cpp": many})
    write({"n.yaml": "- func: f(int b) -> ()", "o.cpp": None})
    commands = printed_commands(cli("check").out)
    assert [cli(*command).code for command in commands] == [0, 0]
    assert "0 broken, 10 allowed" in cli("check").out


def test_an_entry_cannot_hide_a_later_change(cli):
    cli("allow", "d::*", "a.txt", "b.txt", "--reason", "r")
    write({"c.txt": ["d::f(int c) -> ()", NEW[1]]})
    assert [cli("check", old, "c.txt").code for old in ("a.txt", "b.txt")] == [1, 1]


@pytest.mark.parametrize(
    "text",
    ["", "# c\n", "allow:\n", "allow: []  # c\n", "allow: [{op: x::y, reason: r}]", COMMENTED],
)
def test_adding_keeps_what_is_there(cli, text):
    LIST.write_text(text)
    reason = "it's: #1\n- [é]"
    assert cli("allow", "d::f.out", "a.txt", "b.txt", "--reason", reason).code == 0
    *kept, added = yaml.safe_load(LIST.read_text())["allow"]
    assert kept == ((yaml.safe_load(text) or {}).get("allow") or [])
    assert added == {"op": "d::f.out", "reason": reason, "old": OLD[1], "new": NEW[1]}
    assert all(comment in LIST.read_text() for comment in re.findall("#.*", text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pruning_keeps_comments_encoding_and_line_endings(cli, encoding):
    LIST.write_bytes(COMMENTED.replace("\n", "\r\n").encode(encoding))
    assert cli("allow", "--prune", "a.txt", "b.txt").out.endswith("2 dropped, 1 kept\n")
    left = [line for n, line in enumerate(COMMENTED.split("\n")) if n not in (4, 5, 6, 9)]
    assert LIST.read_bytes() == "\r\n".join(left).encode(encoding)


@pytest.mark.parametrize(
    ("entry", "options"),
    [
        ("op: e::f", ["--namespace", "d"]),
        ("op: e::f", ["--used-by", "a.txt"]),
        ("op: d::f, rule: forward-incompatible", []),
    ],
)
def test_pruning_keeps_what_the_run_did_not_look_at(cli, entry, options):
    LIST.write_text(f"allow:\n  - {{{entry}, reason: r}}\n")
    assert cli("allow", "--prune", "a.txt", "b.txt", *options).out == "0 dropped, 1 kept\n"


@pytest.mark.parametrize("new", ["a.txt", "-"])
def test_an_addition_that_is_an_error_can_be_accepted(cli, new):
    write({"b.txt": OLD[:2]})
    check = ["check", "b.txt", new, "--level", "operator-added=error"]
    stdin = "\n".join(OLD).encode()
    (command,) = printed_commands(cli(*check, stdin=stdin).out)
    assert (cli(*command).code, cli(*check, stdin=stdin).code) == (0, 0)


@pytest.mark.parametrize("last", ["d::f(int c) -> ()", "d::other() -> ()"])
def test_changes_accepted_one_by_one_add_up(cli, last):
    write({"1.txt": "d::f(int a) -> ()", "2.txt": "d::f(int b) -> ()", "3.txt": last})
    write({"4.txt": "d::f(int z) -> ()"})
    cli("allow", "d::f", "1.txt", "2.txt", "--reason", "r")
    assert cli("check", "1.txt", "3.txt").code == 1
    cli("allow", "d::f", "2.txt", "3.txt", "--reason", "r", "--until", "2999-01-01")
    result = cli("check", "1.txt", "3.txt")
    assert (result.code, "unused" in result.out) == (0, False)
    assert cli("check", "1.txt", "4.txt").code == 1
    assert cli("check", "1.txt", "3.txt", "--today", "2999-01-02").code == 1


def test_a_full_disk_loses_nothing(cli, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    LIST.write_text(COMMENTED)
    monkeypatch.setattr(os, "fsync", full)
    result = cli("allow", "--prune", "a.txt", "b.txt")
    assert (result.code, LIST.read_text()) == (2, COMMENTED)
    assert "No space left" in result.err
    assert sorted(os.listdir()) == ["a.txt", "b.txt", LIST.name]


def test_a_misspelt_operator_gets_no_entry(cli):
    result = cli("allow", "d::gon", "a.txt", "b.txt", "--reason", "r")
    assert (result.code, LIST.exists(), "did you mean `d::gone`" in result.err) == (2, False, True)


def test_import_converts_without_running(cli):
    script = """
        open("ran", "w")
        ALLOW_LIST = [
            # Being reworked.
            ("d::f", datetime.date(2999, 1, 1), "out"),
            ("static", datetime.date(2020, 1, 1), None, True),
        ]
        dont_parse_list = []
        dont_parse_list.append(("d::gone", datetime.date(2999, 9, 17)))
    """
    write({"check.py": script})
    result = cli("allow", "--import", "check.py")
    assert "`static` covers more than it names: it matches 23 schemas" in result.err
    entries = yaml.safe_load(LIST.read_text())["allow"]
    assert (entries[0]["reason"], entries[1]["core"]) == ("Being reworked.", True)
    assert "Broken ops: [\n\td::f(int a) -> ()\n]" in cli("check", "a.txt", "b.txt").out
    assert "added 0 entries" in cli("allow", "--import", "check.py").out
    assert not os.path.exists("ran")


SEPARATE = "adding an entry, --prune and --import are separate; give one"
UNNAMED = 'name an operator and a reason: bccheck allow OP --reason "..."'
ADDING = "--until x", "--after x", "--keep", "--core", "--reason r", "--rule r", "--old s"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        *((f"--prune {more}", SEPARATE) for more in (*ADDING, "--import s.py")),
        ("--import s.py --new s", SEPARATE),
        ("--import s.py d::f", SEPARATE),
        ("--prune", "bccheck-allow.yaml: no such file or directory"),
        ("--reason r", UNNAMED),
        ("d::f a.txt b.txt --reason ' '", UNNAMED),
        (
            "'f()' --reason r",
            "`op` is a name or a `*` glob, not `f()`; use `old` for a schema, or `regex`",
        ),
        ("d::f --reason r --rule zzz", "unknown rule `zzz`; see `bccheck explain`"),
        (
            "d::f --reason \udce9",
            "the reason has a byte that is no character in this terminal's encoding",
        ),
        (
            "d::f --reason r --until 2999-01-01 --after 2999-01-02",
            "--until is before --after, so the entry would never apply",
        ),
        (
            "d::f --reason r --until 2999-01-01 --today 2999-01-02",
            "--until 2999-01-01 is in the past, so the entry would never apply",
        ),
    ],
)
def test_bad_usage_writes_nothing(cli, words, message):
    assert cli("allow", *shlex.split(words)) == (2, "", f"error: {message}\n")
    assert not LIST.exists()


def test_each_option_sets_its_key(cli):
    words = "--reason ' X ' --until 2999-01-02 --after 2999-01-02 --keep --core --rule no-effect"
    result = cli("allow", "d::f", *shlex.split(words), "--old", OLD[0], "--new", NEW[0])
    assert result == (0, "added 1 entry to bccheck-allow.yaml\n", "")
    day = date(2999, 1, 2)
    keys = {"op": "d::f", "reason": "X", "until": day, "after": day, "keep": True, "core": True}
    pins = {"rule": "no-effect", "old": OLD[0], "new": NEW[0]}
    assert yaml.safe_load(LIST.read_text())["allow"] == [keys | pins]


def test_pruning_names_what_it_drops(cli):
    LIST.write_text(COMMENTED + "  - {regex: ^e, reason: s}\n")
    assert cli("allow", "--prune", "a.txt", "b.txt").out.splitlines() == [
        "dropped the entry for `d::old` (r)",
        "dropped the entry for `d::unused` (r)",
        "dropped the entry for `^e` (s)",
        "3 dropped, 1 kept",
    ]


def test_an_import_counts_what_has_expired_and_warns_by_the_newest_release(cli, monkeypatch):
    rows = [store.Row("d::fold() -> ()", 1, 0, 0), store.Row("d::far() -> ()", 4, 0, 0)]
    releases = store.Releases({"1.0": "", "2.0": "", "3.0": ""}, rows)
    monkeypatch.setattr(store, "bundled", lambda: releases)
    write({"s.py": "ALLOW_LIST = [('d::f', date(2030, 1, 1)), ('d::g', date(2030, 1, 2))]"})
    assert cli("allow", "--import", "s.py", "--today", "2030-01-02") == (
        0,
        "added 2 entries to bccheck-allow.yaml; 1 of those imported have expired\n",
        "warning: `d::f` covers more than it names: it matches 1 schema of torch@3.0,"
        " such as d::far\n",
    )
    again = cli("allow", "--import", "s.py", "--today", "2030-01-01")
    assert again.out == "added 0 entries to bccheck-allow.yaml\n"
    write({"s.py": "other = []"})
    assert cli("allow", "--import", "s.py").err.startswith("error: s.py: has no ")
