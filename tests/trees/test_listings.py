"""The files that a directory has, and the project that it lies in."""

import os

import pytest

from bccheck.trees import directory
from bccheck.trees.directory import DirectoryTree, FilteredTree, project_around
from bccheck.trees.tree import Listing, blob_id
from tests.helpers import commit, git, write


@pytest.fixture
def without_git(monkeypatch):
    monkeypatch.setenv("PATH", os.getcwd())


@pytest.mark.parametrize(
    ("marks", "path", "top", "root"),
    [
        ([], "a/b/c", "a/b/c", ""),
        ([], "a/b/c/x.py", "a/b/c", "x.py"),
        (["a/setup.py"], "a/b/c/x.py", "a", "b/c/x.py"),
        (["a/setup.py"], "a", "a", ""),
        (["a/setup.py", "a/b/pyproject.toml", "a/b/c/bccheck.yaml"], "a/b/c", "a/b", "c"),
        (["a/bccheck.yaml", "a/b/bccheck.yaml", "a/b/c/__init__.py"], "a/b/c", "a/b", "c"),
        (["a/b/__init__.py", "a/b/c/__init__.py"], "a/b/c", "a/b", "c"),
        (["a/__init__.py", "a/b/c/__init__.py"], "a/b/c/x.py", "a/b/c", "x.py"),
        (["setup.py", "site-packages/p/__init__.py"], "site-packages/p", "site-packages/p", ""),
    ],
)
def test_the_project_around_an_input(without_git, marks, path, top, root):
    write(dict.fromkeys(["a/b/c/x.py", *marks], ""))
    tree, found = project_around(path)
    assert (os.path.relpath(tree.top), found) == (top, root)


def test_what_a_project_ignores_is_a_tree_of_its_own(repository):
    write({".gitignore": "made/", "made/sub/a.py": ""})
    tree, root = project_around("made")
    assert (os.path.relpath(tree.top), root) == ("made", "")
    assert tree.listing() == Listing(["sub/a.py"], [])


def test_a_lone_file_has_only_its_neighbours_and_their_packages(commands):
    files = ["a.py", "p/__init__.py", "p/q/__init__.py", "p/data/b.py", "notes/p/__init__.py"]
    write(dict.fromkeys(files, ""))
    assert project_around("a.py")[0].listing() == Listing(files[:3], [])
    assert commands == []


@pytest.mark.parametrize("where", ["repository", "plain", "without git"])
def test_a_listing(request, monkeypatch, where):
    files = ["a.py", "k/a.py", "k/hip_b.py", "k/x.log", "only/deep/hip_c.py", "made/d.py"]
    write(dict.fromkeys(files, "") | {".gitignore": "hip_*\n*.log\nmade/"})
    os.symlink("k", "link")
    if where != "plain":
        request.getfixturevalue(where.replace(" ", "_"))
    monkeypatch.setenv("GIT_DIR", "of/a/hook")
    listing = DirectoryTree("").listing()
    assert (listing.files, listing.ignored) == {
        "repository": (
            [".gitignore", "a.py", "k/a.py"],
            ["k/hip_b.py", "k/x.log", "made/", "only/", "only/deep/", "only/deep/hip_c.py"],
        ),
        "plain": (
            [".gitignore", "a.py", "k/a.py", "k/hip_b.py", "only/deep/hip_c.py"],
            ["k/x.log", "made/"],
        ),
        "without git": (sorted([".gitignore", *files]), []),
    }[where]
    assert listing.submodules == listing.unreadable == []


def test_a_clone_is_a_submodule_in_a_repository_and_else_a_folder():
    git("init", "-q", "--template=", "clone")
    write({"a.py": "", "clone/b.py": "", "clone/c.py": "", "clone/.gitignore": "c.py"})
    files = ["a.py", "clone/.gitignore", "clone/b.py"]
    assert DirectoryTree(".").listing() == Listing(files, [])
    git("init", "-q", "--template=")
    assert DirectoryTree(".").listing() == Listing(["a.py"], ["clone/"])


def test_a_folder_of_which_the_repository_ignores_every_file_is_listed_by_itself(repository):
    write({".gitignore": "*.cpp", "sub/a.cpp": ""})
    assert DirectoryTree("sub").listing() == Listing(["a.cpp"], [])


def test_a_repository_that_git_cannot_list_is_walked(repository):
    write({"sub/a.py": "", "sub/.gitignore": "a.py", "sub/b.log": ""})
    real = directory.run_git
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            directory,
            "run_git",
            lambda words, *more: real(words if "ls-files" not in words else ["no-such"], *more),
        )
        assert DirectoryTree("sub").listing().files == [".gitignore", "a.py", "b.log"]


def test_the_folders_that_git_may_not_open(monkeypatch):
    git("init", "-q", "--template=", "clone")
    write({"shut/a.py": "", "clone/shut/a.py": "", "clone/b.py": ""})
    os.mkdir("warned")
    monkeypatch.setattr(os, "access", lambda path, mode: not path.endswith(("shut", "warned")))
    monkeypatch.setattr(directory, "folders_passed_over", lambda result: ["warned"])
    os.mkdir("clone/warned")
    unreadable = ["clone/shut", "clone/warned", "shut", "warned"]
    assert DirectoryTree(".").listing().unreadable == unreadable


@pytest.mark.parametrize(("closed", "files"), [("p", ["a.py"]), ("", [])])
def test_the_folders_that_a_walk_may_not_open(without_git, monkeypatch, closed, files):
    write({"a.py": "", "p/b.py": ""})
    scandir, refused = os.scandir, os.path.realpath(closed)

    def refusing(path):
        if path == refused:
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        patch.setattr(os, "access", lambda path, mode: os.path.normpath(path) != refused)
        assert DirectoryTree(".").listing() == Listing(files, [], [], [closed])


def test_a_directory_is_listed_once_and_knows_the_ids_of_what_it_has_read(without_git):
    write({"top/real/a": "A", "top/b": "B", "outside/c": "C"})
    os.symlink("real", "top/link")
    os.symlink("../outside", "top/out")
    tree = DirectoryTree("top")
    assert tree.listing() is tree.listing()
    assert (tree.read("link/a"), tree.read("gone"), tree.read("real")) == (b"A", None, None)
    assert tree.content_ids(["link/a", "gone", "b"]) == {"link/a": blob_id(b"A")}
    paths = ["b", "link/a", "link/b", "out/c", "real/a"]
    assert list(map(tree.real_path, paths)) == ["b", "real/a", "real/b", "../outside/c", "real/a"]


def test_only_what_a_sparse_checkout_left_out_comes_from_git(repository, commands, monkeypatch):
    commit({"sub/left": "L", "sub/edited": "old", "sub/deleted": "D"})
    git("update-index", "--skip-worktree", "sub/left", "sub/edited")
    write({"sub/left": None, "sub/edited": "new", "sub/deleted": None})
    monkeypatch.setenv("GIT_DIR", "of/a/hook")
    tree = DirectoryTree("sub")
    assert tree.listing().files == ["deleted", "edited", "left"]
    commands.clear()
    for path, data in [("left", b"L"), ("left", b"L"), ("edited", b"new"), ("deleted", None)]:
        assert (tree.read(path), tree.content_id(path)) == (data, data and blob_id(data))
    tree.reopen()
    assert tree.read("left") == b"L"
    assert [each[0] for each in commands] == ["rev-parse", "cat-file"] * 2


def test_a_filtered_tree_lists_only_the_python_that_is_wanted():
    write({"p/a.py": "yes", "p/b.py": "no", "p/c.cpp": "yes", "p/sub/d.py": "yes"})
    tree = FilteredTree("p", lambda data: data == b"yes")
    assert tree.listing() == Listing(["a.py", "sub/d.py"], [])
