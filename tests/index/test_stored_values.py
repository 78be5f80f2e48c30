"""What the store keeps from one run to the next, and what it forgets."""

import os
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from bccheck.index.store import Store, digest, packed
from tests.helpers import library
from tests.index.scans import scan, schemas_of


def opened(project="project", **options):
    return closing(Store("cache", project, **options))


@contextmanager
def saved(searched=0):
    with opened() as store:
        yield store
        store.save(searched)


def rows(table):
    (file,) = Path("cache").glob("index-*")
    with closing(sqlite3.connect(file)) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_key_has_the_length_that_the_cache_knows_its_files_by():
    assert len(digest(b"")) == 24
    assert packed("a")[0] == digest(packed("a")[1]) != packed("b")[0]


@pytest.mark.parametrize(
    ("term", "numbers"),
    [
        ("scan", {1, 2}),
        ("SCAN", {1, 2}),
        ("sca", set()),
        ("@kit", {1}),
        ("kit", set()),
        ("<calls>", {2}),
        ("a_b", {2}),
        ("Éa", {1}),
        ("ÉA", {1}),
        ("éa", set()),
        ("cmake-out", {1}),
        ('"scan"', {1, 2}),
        ("out\udc80", {1, 2}),
        ("-", set()),
        ("", set()),
    ],
)
@pytest.mark.parametrize("is_asked_before", [False, True])
def test_a_content_is_found_by_its_terms(term, numbers, is_asked_before):
    store = Store(None, "project")
    if is_asked_before:
        assert store.having(term) == set()
    assert store.add_content("one", "Scan @kit ÉA cmake out", "kit torch") == 1
    assert store.add_content("two", "scan <calls> a_b out", "") == 2
    assert store.having(term) == numbers
    assert (store.imports_of(1), store.imports_of(2)) == ({"kit", "torch"}, set())
    assert store.numbers == {"one": 1, "two": 2}


@pytest.mark.parametrize("folder", ["cmake-out", "bazel-bin", "acme.egg-info"])
def test_a_skipped_folder_whose_name_is_no_word_can_be_searched_for(folder):
    found = scan({"ops.cpp": library("f() -> int"), f"{folder}/made.py": "x = 1"})
    assert schemas_of(found) == ["demo::f() -> int"]


def test_the_answers_of_an_earlier_run_are_kept_up_to_date():
    with saved() as store:
        store.add_content("one", "a b", "")
        assert (store.having("a"), store.having("b")) == ({1}, {1})
    with saved() as store:
        assert store.value("answers") == {"a": {1}, "b": {1}}
        store.add_content("two", "A b", "")
        assert store.having("a") == {1, 2}
    with opened() as store:
        assert store.value("answers") == {"a": {1, 2}}
        assert (store.numbers, store.having("b")) == ({"one": 1, "two": 2}, {1, 2})


def test_nothing_is_kept_unless_it_is_saved():
    with opened() as store:
        store.add_content("one", "a", "")
    with opened() as store:
        assert store.numbers == {}


def test_each_project_has_a_private_file():
    with saved() as store:
        store.add_content("one", "a", "")
    with opened("other") as store:
        assert store.numbers == {}
    assert [file.stat().st_mode & 0o777 for file in Path("cache").iterdir()] == [0o600] * 2


def test_a_copy_has_all_but_keeps_nothing_and_holds_no_lock():
    with opened(may_save=False) as copy:
        assert (copy.numbers, os.listdir("cache")) == ({}, [])
    with saved() as store:
        store.add_content("one", "a", "")
    with opened(may_save=False) as copy, opened() as store, opened() as late:
        assert copy.having("a") == late.having("a") == {1}
        copy.put([packed("value")])
        assert (copy.is_kept, store.is_kept, late.is_kept) == (False, True, False)
        assert not copy.is_worth_saving


@pytest.mark.parametrize("place", [10, 61, -1])
@pytest.mark.parametrize("may_save", [False, True])
def test_a_change_to_any_part_of_the_file_is_noticed(place, may_save):
    with saved() as store:
        store.add_content("one", "a", "")
    (file,) = Path("cache").iterdir()
    data = bytearray(file.read_bytes())
    data[place] ^= 1
    file.write_bytes(data)
    with opened(may_save=may_save) as store:
        assert (store.numbers, store.is_kept) == ({}, may_save)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_file_that_another_run_wrote_before_the_lock_was_had_is_left_alone(
    monkeypatch, is_replaced
):
    with saved() as store:
        store.add_content("one", "a", "")
    (file,) = Path("cache").iterdir()
    data, written, connect = file.read_bytes(), file.stat().st_mtime_ns, sqlite3.connect

    def after_another_run(path, **options):
        if path == str(file):
            if is_replaced:
                file.unlink()
                file.touch(0o600)
                file.write_bytes(data)
            os.utime(file, ns=(0, written if is_replaced else 0))
        return connect(path, **options)

    monkeypatch.setattr(sqlite3, "connect", after_another_run)
    with opened() as store:
        assert (store.is_kept, store.numbers) == (False, {"one": 1})


def test_it_is_worth_saving_for_one_reading_or_for_32_files_searched():
    with opened() as store:
        for n in range(32):
            assert not store.is_worth_saving
            store.add_content(str(n), "a", "")
        assert store.is_worth_saving
    with opened() as store:
        store.put([])
        assert store.is_worth_saving


def test_a_value_is_computed_once_and_lasts_while_a_state_needs_it():
    with saved() as store:
        assert store.remembered("a", lambda: [1]) is store.remembered("a", pytest.fail)
        assert store.remembered("b", lambda: [2]) == [2]
        store.put_state("side", "state", ["a", "absent"])
    with opened() as store:
        assert (store.remembered("a", pytest.fail), store.value("b")) == ([1], None)
        assert store.lacking({"a", "b"}) == {"b"}


def test_what_is_unloaded_is_loaded_again():
    store = Store(None, "project")
    kept, dropped = (store.remembered(key, list) for key in ("kept", "dropped"))
    store.keep_loaded({"handed": kept})
    assert store.value("handed") is store.value("kept") is kept
    store.unload_all_but({"kept"})
    assert store.value("kept") is kept
    assert store.value("dropped") == dropped and store.value("dropped") is not dropped


def test_the_last_six_states_are_kept_with_the_one_of_the_same_name_first():
    for name in "abcdefag":
        with saved() as store:
            store.remembered(name, list)
            store.put_state(name, name.upper(), [name])
    with opened() as store:
        assert "".join(store.states("d")) == "DGAFEC"
        assert store.lacking(set("abcdefg")) == {"b"}
    assert rows("states") == 6


def test_a_state_is_written_again_only_if_it_differs():
    class Unwritable(list):
        """Pickle refuses a local class."""

    for state in [1], Unwritable([1]), [2]:
        with saved() as store:
            assert list(store.states("side")) in ([], [[1]])
            store.put_state("side", state, [])
    with opened() as store:
        assert next(store.states("side")) is next(store.states("other"))
        assert list(store.states("side")) == [[2]]


@pytest.mark.parametrize(("contents", "is_kept"), [(2006, True), (2007, False)])
def test_all_terms_go_once_too_many_are_of_old_versions(contents, is_kept):
    with saved(searched=3) as store:
        for n in range(contents):
            store.add_content(str(n), "a", "")
        store.having("a")
    with opened() as store:
        assert (store.value("answers") is not None) == is_kept
        assert len(store.numbers) == len(store.having("a")) == contents * is_kept


@pytest.mark.parametrize(("batches", "left"), [(33, 33), (34, 1)])
def test_probes_are_merged_and_never_lost(batches, left):
    paths = [{f"{n}/a.h", f"{n}/\udc80.py"} for n in range(batches)]
    with saved() as store:
        for each in paths:
            store.add_probes(each)
    with opened() as store:
        assert store.probes() == set().union(*paths)
    assert rows("probes") == left
