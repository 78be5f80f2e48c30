"""Which files a run searches and reads again, after an edit or under other options."""

import os
from pathlib import Path

import pytest

from bccheck.index.run import Index
from bccheck.index.selection import Selection
from bccheck.model.snapshot import Question
from bccheck.readers import native_yaml
from bccheck.readers.options import BuildMacro, Converter, SourceOptions, Wrapper
from tests.helpers import library
from tests.index.scans import (
    ALIAS,
    HELPER,
    PLAIN,
    MemoryTree,
    changed,
    scan,
    schemas_of,
    stored_index,
)

NAMES = '#define NAME "step"\n'
FILES = {
    "src/a.cpp": '#include "names.h"\n#include "made.h"\n' + library('a(int " NAME ") -> ()'),
    "include/names.h": NAMES,
    "b.cpp": library("b() -> int"),
    "kit.py": HELPER,
    "user.py": "from kit import add\nfrom words import WORD\nimport later\nadd(WORD + later.END)"
    "\nadd(WORD)",
    "words.py": "WORD = 'd::f'",
    "ops.yaml": "- func: y::f() -> int",
    "notes.py": "x = 1",
}
ALL = ["b.cpp", "kit.py", "ops.yaml", "src/a.cpp", "user.py"]


@pytest.fixture
def run(parsed):
    """The files that a run reads. Its schemas must be those of a run without a store."""

    def read(files, options=PLAIN, unlisted=None, **more):
        expected = schemas_of(scan(MemoryTree(files, unlisted), options, **more))
        parsed.clear()
        with stored_index() as index:
            found = scan(MemoryTree(files, unlisted), options, index=index, **more)
            assert schemas_of(found) == expected
        return sorted(parsed)

    return read


@pytest.mark.parametrize(
    ("edits", "again"),
    [
        ({}, []),
        ({"notes.py": "x = 2", "more.py": "", "other/more.h": "", "b.cpp": None}, []),
        ({"ops.yaml": "- func: y::g() -> int"}, ["ops.yaml"]),
        ({"words.py": "WORD = 'd::g'"}, ["user.py"]),
        ({"words.py": None}, ["user.py"]),
        ({"later.py": ""}, ["user.py"]),
        ({"later/__init__.py": ""}, ["user.py"]),
        ({"other/__init__.py": ""}, []),
        ({"kit.py": HELPER + "\n"}, ["kit.py", "user.py"]),
        ({"include/names.h": NAMES + "int unrelated();"}, []),
        ({"include/names.h": NAMES + "int unrelated(); // \xe9"}, []),
        ({"include/names.h": NAMES.replace("step", "stride")}, ["src/a.cpp"]),
        ({"include/names.h": "x".encode("utf-16")[:-1] + b"\xd8"}, ["src/a.cpp"]),
        ({"include/names.h": None}, ["src/a.cpp"]),
        ({"src/names.h": NAMES}, ["src/a.cpp"]),
        ({"far/away/made.h": ""}, ["src/a.cpp"]),
    ],
)
def test_after_an_edit(run, edits, again):
    assert run(FILES) == ALL
    assert run(changed(FILES, edits)) == again
    assert run(changed(FILES, edits)) == []


@pytest.mark.parametrize(
    ("options", "again"),
    [
        (SourceOptions(macros=(BuildMacro("A", "1"),)), ["b.cpp", "src/a.cpp"]),
        (SourceOptions(wrappers=(Wrapper("op"),)), ["kit.py", "user.py"]),
        (SourceOptions(converters=(Converter("op"),)), ["kit.py", "user.py"]),
        (SourceOptions(reads_names=True), ["b.cpp", "kit.py", "src/a.cpp", "user.py"]),
        (SourceOptions(exclude=("other",)), []),
    ],
)
def test_under_other_options(run, options, again):
    run(FILES)
    assert run(FILES, options) == again


def test_a_headers_text_is_kept_through_runs_that_do_not_open_it(run):
    files = FILES | {"include/names.h": NAMES.encode() + b"// \x80\n"}
    run(files)
    assert run(files | {"b.cpp": library("c() -> int")}) == ["b.cpp"]
    files |= {"b.cpp": library("c() -> int"), "include/names.h": NAMES + "int unrelated();"}
    assert run(files) == []


def test_without_a_headers_old_text_its_includers_are_read_again(parsed):
    index = Index()
    scan(FILES, index=index)
    parsed.clear()
    scan(FILES | {"include/names.h": NAMES + "int unrelated();"}, index=index, name="new")
    assert parsed == ["src/a.cpp"]


def test_a_file_that_no_listing_shows_is_watched(run):
    assert run(FILES, unlisted={}) == ALL
    for unlisted, again in [
        ({"src/made.h": '#undef NAME\n#define NAME "made"'}, ["src/a.cpp"]),
        ({"src/made.h": '#undef NAME\n#define NAME "made"'}, []),
        ({"src/made.h": '#undef NAME\n#define NAME "other"'}, ["src/a.cpp"]),
        ({}, ["src/a.cpp"]),
        ({"later.py": ""}, ["user.py"]),
    ]:
        assert run(FILES, unlisted=unlisted) == again


def test_an_unlisted_file_is_still_watched_after_a_run_that_did_not_open_it(run):
    files, other = changed(FILES, {"words.py": None}), {"b.cpp": library("c() -> int")}
    run(files, unlisted={"words.py": "WORD = 'd::f'"})
    assert run(files | other, unlisted={"words.py": "WORD = 'd::f'"}) == ["b.cpp"]
    assert run(files | other, unlisted={"words.py": "WORD = 'd::g'"}) == ["user.py"]


def test_a_whole_listing_spares_the_look_for_unlisted_files():
    for _ in range(2):
        tree, asked = MemoryTree(FILES), []
        tree.content_ids = MemoryTree(FILES).content_ids
        tree.content_id = lambda path, asked=asked: asked.append(path)
        with stored_index() as index:
            scan(tree, index=index)
    assert (asked, tree.opened, tree.prefetched) == ([], [], [])


def test_only_new_contents_are_fetched_and_searched(run):
    run(FILES)
    tree = MemoryTree(FILES | {"notes.py": "x = 2", "copy.py": FILES["words.py"]})
    with stored_index() as index:
        scan(tree, index=index)
    assert tree.opened == tree.prefetched == ["notes.py"]


def version(*edited):
    return {f"{n}.cpp": library(f"{'fg'[n in edited]}{n}() -> int") for n in range(6)}


@pytest.mark.parametrize(
    ("own", "other", "again"),
    [
        ((0,), (), [0]),
        ((0, 1), (), []),
        ((0, 1), (2, 3), [0, 1]),
        ((0, 1), (2, 3, 4), [0, 1]),
        ((0, 1, 2), (3, 4), [3, 4]),
    ],
)
def test_the_nearest_state_is_taken_over_unless_the_first_is_near_enough(run, own, other, again):
    run(version(*own))
    run(version(*other), name="other")
    assert run(version()) == [f"{n}.cpp" for n in again]


def test_a_near_state_with_the_same_options_is_preferred(run):
    macros = SourceOptions(macros=(BuildMacro("A", "1"),))
    run(version(), macros)
    run(version(0), name="other")
    assert run(version()) == ["0.cpp"]


def test_a_run_goes_back_to_its_last_five_scans(parsed):
    index = Index()
    for name in "abcdefb":
        scan({f"{n}.cpp": library(f"{name}() -> int") for n in range(2)}, index=index)
    assert len(parsed) == 12
    scan({f"{n}.cpp": library("a() -> int") for n in range(2)}, index=index)
    assert len(parsed) == 14


def test_the_second_side_takes_over_the_callers_that_the_first_has_read(parsed):
    files = {"ops.cpp": library("scan() -> int"), "call.py": "import torch\ntorch.ops.demo.scan()"}
    files |= {"other.py": "from alias import run\nrun()", "alias.py": ALIAS}
    index = Index()
    sides = [scan(files, index=index, name=name) for name in ("old", "new")]
    parsed.clear()
    assert sides[0].uses(Question({("demo", "scan")})) == sides[1].uses(None)
    assert parsed == ["call.py", "other.py"]


def test_an_edit_to_a_long_list_reads_only_the_entries_that_differ(monkeypatch):
    entries = "".join(f"- func: f{n}(Tensor x) -> Tensor\n  tags: core\n\n" for n in range(400))
    lengths, load = [], native_yaml.load_documents

    def measured(text, *more, **options):
        lengths.append(len(text))
        return load(text, *more, **options)

    monkeypatch.setattr(native_yaml, "load_documents", measured)
    for text in entries, entries.replace("f7(", "g7("):
        lengths.clear()
        with stored_index() as index:
            assert len(schemas_of(scan({"native_functions.yaml": text}, index=index))) == 400
    assert sum(lengths) < len(entries) / 2


def test_a_listing_is_sorted_once(run, monkeypatch):
    run(FILES)
    run(FILES | {"b.cpp": library("c() -> int")})
    monkeypatch.setattr(Selection, "sort", pytest.fail)
    with stored_index() as index:
        assert scan(FILES, index=index).chosen == FILES.keys()


def test_a_run_that_learnt_little_leaves_the_file_alone(run):
    run(FILES)
    (file,) = Path("../cache").iterdir()
    before = file.read_bytes()
    run(FILES | {"notes.py": "x = 2"})
    assert file.read_bytes() == before


@pytest.mark.parametrize(("may_save", "saves"), [(False, True), (True, False)])
def test_a_run_that_may_not_save_or_that_failed_keeps_nothing(run, may_save, saves):
    index = Index(folder=os.path.abspath("../cache"))
    index.may_save = may_save
    scan(FILES, index=index)
    index.close(saves=saves)
    assert run(FILES) == ALL


def test_a_process_that_lives_long_unloads_only_the_facts_of_old_versions():
    index = Index()
    first = scan(version(), index=index)
    before = first.readings()
    scan(version(1), index=index, name="other")
    assert all(one is two for one, two in zip(before, first.readings(), strict=True))
    last = scan(version(0), index=index)
    assert first.readings() == before
    kept = [one is two for one, two in zip(before, first.readings(), strict=True)]
    assert kept == [False, True, True, True, True, True]
    assert scan(version(0), index=index).files is last.files
