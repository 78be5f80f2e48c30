"""Which entry excuses a change, why one does not, and which entries are stale."""

from datetime import date

import pytest

from bccheck.model.location import Location
from bccheck.policy.allowlist import Allowlist, Excuse, describe_stale
from bccheck.policy.entries import AllowEntry, Excusable
from bccheck.schema.names import name_of
from tests.helpers import detect

YESTERDAY, TODAY, TOMORROW = (date(2030, 1, day) for day in (1, 2, 3))
A, B, C = (f"d::f(int {name}) -> ()" for name in "abc")
# The same after a harmless edit, and after one that is a break.
A_MORE, B_MORE, C_MORE = (text.replace(") ->", ", int n=1) ->") for text in (A, B, C))
B_BROKEN = "d::f(int b, int z) -> ()"
ONE, BARE, TWO = (f"d::f(int a{default}) -> ()" for default in ("=1", "", "=2"))
RENAMED, REMOVED = "argument-renamed", "operator-removed"


def entry(old="", new="", reason="r", op="d::f", **keys):
    return AllowEntry(op, old=old, new=new, reason=reason, location=Location("list", 3), **keys)


def change(old, new, rule=RENAMED, **fields):
    (found,) = (each for each in detect(old, new) if each.rule.id == rule)
    declaration, schema = found.subject
    after = found.new and found.new.schema
    made = Excusable(rule, declaration.name, declaration.text, schema, after)
    return made._replace(message=found.hit.message, **fields)


@pytest.mark.parametrize(
    ("keys", "is_core", "obstacle"),
    [
        ({"until": TODAY, "after": TODAY}, False, ""),
        ({"until": YESTERDAY}, False, "the entry at list:3 expired on 2030-01-01"),
        ({"after": TOMORROW}, False, "the entry at list:3 allows this only from 2030-01-03 on"),
        ({"core": True}, True, ""),
        ({"core": True}, False, ""),
        ({}, True, "it is tagged `core`, and the entry at list:3 does not say `core: true`"),
    ],
)
def test_what_keeps_a_matching_entry_from_applying(keys, is_core, obstacle):
    own = entry(**keys)
    allowlist = Allowlist([own], TODAY)
    excuse = allowlist.excuse(change(A, B, is_core=is_core))
    assert excuse == (None if obstacle else own, obstacle, ("r",))
    assert allowlist.matched == {own}


def test_the_first_entry_that_applies_is_taken_and_else_the_last_is_explained():
    late = entry(reason="late", until=YESTERDAY)
    early = entry(reason="early", after=TOMORROW)
    first, second = entry(reason="first"), entry(reason="second")
    allowlist = Allowlist([late, first, second, entry(A, B)], TODAY)
    assert (allowlist.excuse(change(A, B)), allowlist.unused()) == ((first, "", ("first",)), [])
    _, obstacle, reasons = Allowlist([late, late, early], TODAY).excuse(change(A, B))
    assert ("only from" in obstacle, reasons) == (True, ("early",))


def test_what_the_config_ignores():
    allowlist = Allowlist([], TODAY, ["e::*", "d::f"])
    assert (allowlist.ignores(name_of(A)), allowlist.ignores(name_of("d::g"))) == (True, False)
    assert allowlist.unused() == []
    assert allowlist.excuse(change(A, B)).entry == AllowEntry("d::f", "", "ignored by the config")
    obstacle = allowlist.excuse(change(A, B, is_core=True)).obstacle
    assert obstacle == "it is tagged `core`, and `d::f` does not say `core: true`"


@pytest.mark.parametrize(
    ("own", "is_lint", "applies"),
    [
        (entry(), False, True),
        (entry(op="d::g"), False, False),
        (entry(regex="int a"), False, True),
        (entry(regex="int b"), False, False),
        (entry(rule=RENAMED), False, True),
        (entry(rule=REMOVED), False, False),
        (entry(A), False, True),
        (entry(B), False, False),
        (entry("", B), False, True),
        (entry("", A), False, False),
        (entry(), True, False),
        (entry(A, B), True, False),
        (entry(rule=RENAMED), True, True),
    ],
)
@pytest.mark.parametrize("spans_commits", [False, True])
def test_every_key_must_match(own, is_lint, applies, spans_commits):
    allowlist = Allowlist([own], TODAY, spans_commits=spans_commits)
    expected = Excuse(own, "", ("r",)) if applies else Excuse(None, "", ())
    assert allowlist.excuse(change(A, B, is_lint=is_lint)) == expected
    assert allowlist.unused() == ([] if applies else [own])


FIRST, SECOND = entry(A, B, "1"), entry(B, C, "2")
UNDEFAULTED = [entry(ONE, BARE, "1"), entry(BARE, TWO, "2")]


@pytest.mark.parametrize(
    ("entries", "made", "in_one_commit", "over_commits"),
    [
        ([SECOND, FIRST], change(A, C), "12", "12"),
        ([FIRST, entry(B, A, "3"), SECOND], change(A, C), "12", "12"),
        ([FIRST, entry(B, A, "3")], change(A, C), "", ""),
        ([FIRST, SECOND, entry(A, C, "3")], change(A, C), "3", "3"),
        ([FIRST, SECOND._replace(rule=RENAMED)], change(A, C), "12", "12"),
        ([FIRST, SECOND._replace(rule=REMOVED)], change(A, C), "", ""),
        ([FIRST, SECOND._replace(until=YESTERDAY)], change(A, C), "", ""),
        ([FIRST, SECOND], change(A, C, is_core=True), "", ""),
        ([FIRST, SECOND], change(A, C, is_lint=True), "", ""),
        ([FIRST, SECOND], change(A, C)._replace(old=None), "", ""),
        ([FIRST, entry(B, "", "2")], change(A, C), "", ""),
        ([FIRST, entry(B, "", "2", rule=REMOVED)], change(A, [], REMOVED), "12", "12"),
        ([FIRST], change(A, [], REMOVED), "", ""),
        # Other commits made harmless edits before, between or after.
        ([entry(A_MORE, B_MORE, "1")], change(A, B_MORE), "", "1"),
        ([FIRST, entry(B_MORE, C_MORE, "2")], change(A, C_MORE), "", "12"),
        ([FIRST, SECOND], change(A, C_MORE), "", "12"),
        ([entry(A_MORE, "", "1", rule=REMOVED)], change(A, [], REMOVED), "", "1"),
        # The steps make a break of a kind that neither is, so they must be all that happened.
        (UNDEFAULTED, change(ONE, TWO, "default-changed"), "12", "12"),
        (UNDEFAULTED, change(ONE, "d::f(int a=2, int n=1) -> ()", "default-changed"), "", ""),
        # Another commit made a break of its own.
        ([FIRST], change(A, B_BROKEN), "", "1"),
        ([FIRST._replace(rule=RENAMED)], change(A, B_BROKEN), "", "1"),
        ([entry(A_MORE, B_MORE, "1")], change(A, B_BROKEN), "", "1"),
        ([FIRST._replace(rule=REMOVED)], change(A, B_BROKEN), "", ""),
        ([FIRST], change(A, B_BROKEN, "required-argument-added"), "", ""),
        ([FIRST], change(A, C), "", ""),
        ([entry("d::f(int a, int z) -> ()", B_BROKEN)], change(A, B), "", ""),
        ([entry(A_MORE)], change(A, B), "", ""),
        ([entry(A_MORE)], change(A, [], REMOVED), "", ""),
    ],
)
def test_pinned_entries_add_up(entries, made, in_one_commit, over_commits):
    one, many = Allowlist(entries, TODAY), Allowlist(entries, TODAY, spans_commits=True)
    for allowlist, reasons in (one, in_one_commit), (many, over_commits):
        steps = [each for reason in reasons for each in entries if each.reason == reason]
        assert allowlist.excuse(made) == (steps[-1] if steps else None, "", tuple(reasons))
        assert allowlist.matched == set(steps)


def test_an_expired_removal_is_recognised_after_a_harmless_edit():
    expired = entry(A_MORE, rule=REMOVED, until=YESTERDAY)
    excuse = Allowlist([expired], TODAY, spans_commits=True).excuse(change(A, [], REMOVED))
    assert excuse == (None, "the entry at list:3 expired on 2030-01-01", ("r",))


def test_which_entries_are_stale():
    expired, unused = entry(until=YESTERDAY), [entry(), entry(until=date(9998, 12, 31))]
    noted = entry(reason="noted")
    standing = entry(keep=True), entry(until=date(9999, 1, 1))
    allowlist = Allowlist([expired, *unused, noted, *standing], TODAY)
    allowlist.note_used([noted])
    assert (allowlist.expired(), allowlist.unused()) == ([expired], unused)


def test_five_stale_entries_of_a_kind_are_named():
    expired, unused = entry(until=YESTERDAY), entry(op="", regex="^d")
    of_expired = ["the entry for `d::f` at list:3 expired on 2030-01-01"] * 5
    of_unused = ["the entry for `^d` at list:3 is unused: it matches nothing"] * 5
    assert describe_stale([expired] * 5, [unused] * 5) == of_expired + of_unused
    assert describe_stale([expired] * 6, [unused] * 7) == [
        *of_expired,
        "1 more entry is expired; `bccheck allow --prune` drops them",
        *of_unused,
        "2 more entries are unused; `bccheck allow --prune` drops them",
    ]
