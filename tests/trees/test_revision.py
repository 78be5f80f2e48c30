"""The files of a commit, and of the two sides of a change."""

import os
import shutil

import pytest

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.trees.changes import Changes, Uncommitted
from bccheck.trees.git import Repository, run_git
from bccheck.trees.revision import GitTree
from bccheck.trees.tree import Listing, blob_id
from tests.helpers import commit, git, write

INDEX, WORK_TREE = Uncommitted
FILES = ["[a]", "a", "folder/b", "link", "to_folder"]


@pytest.fixture
def start(repository):
    write({"a": "A", "[a]": "glob", "folder/b": "B"})
    os.symlink("a", "link")
    os.symlink("folder", "to_folder")
    os.mkdir("inner")
    git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},inner")
    return commit({})


@pytest.fixture
def opened(start):
    with Repository() as found:
        yield found


def test_a_commit(opened, start):
    write({"a": "edited", "folder/b": None})
    tree = GitTree(opened, start)
    assert (tree.top, tree.listing()) == (os.getcwd(), Listing(FILES, ["inner"]))
    assert tree.links() == {"link": blob_id(b"a"), "to_folder": blob_id(b"folder")}
    assert tree.content_ids(["a", "link"]) == {"a": blob_id(b"A")}
    contents = {
        "a": b"A",
        "[a]": b"glob",
        "link": b"A",
        "folder": None,
        "inner": None,
        "gone": None,
    }
    for path, data in contents.items():
        assert tree.read(path) == tree.peek(path) == data
        assert tree.content_id(path) == (data and blob_id(data))
    assert (tree.read("to_folder/b"), tree.content_id("to_folder/b")) == (b"B", blob_id(b"B"))
    assert (tree.real_path("to_folder/b"), tree.real_path("link")) == ("folder/b", "link")


def test_no_commit_is_an_empty_tree(opened, commands):
    tree = GitTree(opened, None)
    tree.prefetch(["a", "b"])
    assert (tree.listing(), tree.read("a"), tree.peek("a")) == (Listing([], []), None, None)
    assert commands == []


def test_git_is_asked_as_little_as_may_be(opened, start, commands):
    tree = GitTree(opened, start)
    assert tree.read("a") == b"A"
    assert [each[:2] for each in commands] == [["ls-tree", "-r"]]
    commands.clear()
    assert GitTree(opened, start).peek("folder/b") == b"B"
    assert [each[:2] for each in commands] == [["ls-tree", "--full-tree"], ["cat-file", "--batch"]]


def test_a_file_on_disk_that_is_too_large_does_not_hide_the_commits(opened, start, monkeypatch):
    monkeypatch.setattr(limits, "INPUT_BYTES", 3)
    write({"a": "too large"})
    tree = GitTree(opened, start)
    assert tree.read("a") == b"A"
    for read in tree.read, tree.peek:
        with pytest.raises(BccheckError, match=r"^\[a\]: larger than"):
            read("[a]")


@pytest.mark.parametrize("head", [WORK_TREE, INDEX, "commit"])
def test_the_two_sides_of_a_change(opened, start, commands, head):
    write({"a": "edited", "folder/b": None, "moved": "B", "link": None, "to_folder": None})
    write({"to_folder": "plain"})
    os.symlink("moved", "link")
    os.symlink("a", "new_link")
    if head is not WORK_TREE:
        git("add", "-A")
        head = commit({}) if head == "commit" else head
        write({"a": "later"})
    changes = Changes(opened, start, head)
    assert changes.paths == ["a", "folder/b", "link", "moved", "new_link", "to_folder"]
    assert (changes.has_changed_link, changes.moved_submodules) == (True, [])
    old, new = changes.old, changes.new
    assert old.peek("moved") is None
    commands.clear()
    assert old.peek("a") == b"A"
    assert (new.peek("a"), new.peek("folder/b"), new.peek("moved")) == (b"edited", None, b"B")
    assert all(each[0] == "cat-file" for each in commands)
    assert old.listing() == Listing(FILES, ["inner"])
    assert new.listing() == Listing(
        ["[a]", "a", "link", "moved", "new_link", "to_folder"], ["inner"]
    )
    assert [each[0] for each in commands].count("ls-tree") == 1
    assert new.links().keys() == {"link", "new_link"}
    assert new.links()["link"] in ("moved", blob_id(b"moved"))
    contents = {"[a]": b"glob", "a": b"edited", "link": b"B", "new_link": b"edited"}
    for path, data in contents.items():
        assert (new.read(path), new.peek(path), new.content_id(path)) == (data, data, blob_id(data))
    assert new.content_ids(["[a]", "a"]).keys() == {"[a]"} | (set() if head is WORK_TREE else {"a"})


def test_what_counts_as_a_changed_link(opened, start):
    def has_changed_link():
        return Changes(opened, start, WORK_TREE).has_changed_link

    write({"a": "edited", "untracked": ""})
    assert has_changed_link() is False
    os.symlink("a", "new_link")
    assert has_changed_link() is True
    git("add", "new_link")
    assert has_changed_link() is True
    git("rm", "-qf", "new_link", "link")
    write({"to_folder": None, "to_folder.txt": ""})
    assert has_changed_link() is True


def test_where_links_are_switched_off_a_plain_file_is_the_link(opened, start):
    git("config", "core.symlinks", "false")
    write({"link": None})
    write({"link": "folder/b"})
    assert Changes(opened, start, WORK_TREE).new.read("link") == b"B"


def test_submodules_that_move_come_and_go(opened, start):
    git("init", "-q", "--template=", "clone")
    assert Changes(opened, start, WORK_TREE).new.listing() == Listing(FILES, ["clone", "inner"])
    for path in "inner", "added":
        git("update-index", "--add", "--cacheinfo", f"160000,{'2' * 40},{path}")
    assert Changes(opened, start, INDEX).moved_submodules == ["inner"]
    git("rm", "-qf", "--cached", "inner")
    changes = Changes(opened, start, INDEX)
    assert (changes.moved_submodules, changes.new.listing().submodules) == ([], ["added"])


def test_before_a_first_commit_everything_is_new(opened):
    changes = Changes(opened, None, INDEX)
    assert (changes.old.listing().files, changes.new.listing().files) == ([], FILES)


def test_each_side_is_fetched_from_its_own_commit(opened, start, monkeypatch):
    head, asked = commit({"a": "edited"}), []
    monkeypatch.setattr(opened, "prefetch", lambda *given: asked.append(given))
    committed, staged = Changes(opened, start, head), Changes(opened, start, INDEX)
    for tree in committed.old, committed.new, staged.new:
        tree.prefetch(["a", "gone"])
    old, new = [blob_id(b"A")], [blob_id(b"edited")]
    assert asked == [(start, old), (head, new), (start, new)]


def test_a_merge_conflict_is_refused(opened, start):
    entries = "".join(f"100644 {blob_id(b'A')} {stage}\tboth\n" for stage in (2, 3))
    run_git(["update-index", "--index-info"], ".", os.environ, entries.encode())
    with pytest.raises(
        BccheckError, match=r"^both: has a merge conflict; resolve it and `git add` it$"
    ):
        Changes(opened, start, INDEX)


def test_a_bare_repository_has_only_commits(start):
    shutil.move(".git", "../bare.git")
    git("-C", "../bare.git", "config", "core.bare", "true")
    bare = Repository("../bare.git")
    assert Changes(bare, start, start).paths == []
    message = "^this repository has no working tree; name the new side with --head$"
    with pytest.raises(BccheckError, match=message):
        Changes(bare, start, WORK_TREE)


def test_the_folders_of_a_change_that_cannot_be_read(opened, start, monkeypatch):
    write({"folder/b": "edited", "closed/a": ""})
    monkeypatch.setattr(opened, "untracked", lambda: ([], ["closed"]))
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert Changes(opened, start, WORK_TREE).unreadable_folders == ["closed", "folder"]
    assert Changes(opened, start, INDEX).unreadable_folders == []
