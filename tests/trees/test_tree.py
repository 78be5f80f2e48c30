"""Links, files on disk and an editor's buffers."""

import os

import pytest

from bccheck.common.errors import BccheckError
from bccheck.trees.directory import DirectoryTree
from bccheck.trees.tree import DiskFiles, Links, Listing, blob_id, buffered, unreadable_folders
from tests.helpers import write

LINKS = {
    "a/to_b": "../b",
    "b/to_c": "c",
    "to_file": "a/to_b/to_c/file",
    "round": "about",
    "about": "round",
    **{f"chain{n + 1}": f"chain{n}" for n in range(39)},
}


def test_a_blob_has_gits_id():
    assert blob_id(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


@pytest.mark.parametrize(
    ("path", "real", "target"),
    [
        ("b/c/file", "b/c/file", "b/c/file"),
        ("a/to_b/to_c/file", "b/c/file", "b/c/file"),
        ("a/to_b/gone", "b/gone", "b/gone"),
        ("a/to_b/packed", "a/to_b/packed", "a/to_b/packed"),
        ("a/to_be/file", "a/to_be/file", "a/to_be/file"),
        ("to_file", "to_file", "b/c/file"),
        ("chain39", "chain39", "chain0"),
        ("round", "round", ""),
        ("round/file", "round/file", "round/file"),
    ],
)
def test_where_a_path_leads(path, real, target):
    links = Links({*LINKS, "b/c/file", "a/to_b/packed"}, LINKS, dict(LINKS).pop)
    assert (links.real_path(path), links.target_of(path)) == (real, target)
    assert links.targets()["a/to_b"] == "b"


def test_a_path_in_a_submodule_is_refused():
    listing = Listing([], ["other", "inner"])
    listing.refuse_submodule("inner2/a")
    with pytest.raises(BccheckError) as error:
        listing.refuse_submodule("inner/a")
    assert str(error.value) == "inner/a: is in the submodule `inner`; run bccheck inside that"


@pytest.mark.parametrize(("before", "after"), [("one", "two"), ("one", None), (None, "one")])
def test_a_file_that_changes_between_two_looks_is_an_error(before, after):
    write({"top/a": before} if before else {})
    files = DiskFiles("./top")
    first = files.content_id("a")
    assert first == (before and blob_id(before.encode()))
    write({"top/a": after})
    assert files.content_id("a") == first
    with pytest.raises(BccheckError, match=r"^top/a: changed while it was read; run again$"):
        files.read("a")


def test_a_folder_must_be_open_to_list_and_to_enter(monkeypatch):
    write({f"top/{name}/a": "" for name in ("open", "unlisted", "unentered", "suspect")})
    refused = {"unlisted": os.R_OK, "unentered": os.X_OK, "suspect": os.R_OK, "gone": os.R_OK}
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & refused.get(path[4:], 0))
    files = ["open/a", "unlisted/a", "unentered/a", "gone/a"]
    assert unreadable_folders("top", files, ["suspect"]) == ["suspect", "unentered", "unlisted"]


def test_a_buffer_stands_in_for_its_file():
    write({"top/a": "saved", "top/b": "other"})
    plain = DirectoryTree("top", only_packages=True)
    assert buffered(plain, {}) is plain
    assert (plain.read("a"), plain.read("b")) == (b"saved", b"other")
    tree = buffered(plain, {os.path.realpath("top/a"): b"typed", os.path.realpath("b"): b"far"})
    assert [tree.read(path) for path in "ab"] == [b"typed", b"other"]
    assert [tree.content_id(path) for path in "ab"] == [blob_id(b"typed"), blob_id(b"other")]
    assert tree.content_ids(["a", "b"]) == {"b": blob_id(b"other")}
    assert (tree.top, tree.listing().files, tree.links()) == (plain.top, ["a", "b"], None)
    assert (tree.prefetch, tree.reopen) == (plain.prefetch, plain.reopen)
