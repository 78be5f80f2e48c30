"""The commands that git is given, and the words for their failures."""

import os
import subprocess
from pathlib import Path

import pytest

from bccheck.common import limits
from bccheck.common.errors import BccheckError
from bccheck.trees import git as git_module
from bccheck.trees.git import NoRepository, Repository, folders_passed_over, run_git
from bccheck.trees.revision import GitTree
from bccheck.trees.tree import blob_id
from tests.helpers import commit, git, write
from tests.trees.histories import history, make_shallow

ID = "0123456789abcdef" * 2 + "0" * 8
FETCH = "if it is spelled right, run `git fetch"


def failure(call, *arguments):
    with pytest.raises(BccheckError) as error:
        call(*arguments)
    return str(error.value)


def test_git_runs_untranslated_and_takes_no_optional_lock():
    shown = ["-c", "alias.show-it=!echo $LC_ALL $GIT_OPTIONAL_LOCKS $MINE; cat", "show-it"]
    env = {**os.environ, "LC_ALL": "de_DE", "MINE": "kept"}
    assert run_git(shown, ".", env).stdout == b"C 0 kept\n"
    assert run_git(shown, ".", env, b"given").stdout == b"C 0 kept\ngiven"


def test_without_git(monkeypatch):
    monkeypatch.setenv("PATH", os.getcwd())
    assert failure(Repository) == "git is needed to read revisions, and it is not on the PATH"


def test_outside_a_repository():
    with pytest.raises(NoRepository, match=r"^not a git repository \(or any"):
        Repository()


def test_the_folders_that_git_could_not_open():
    warning = b"warning: could not open directory '%b/': Permission denied\n"
    result = subprocess.CompletedProcess([], 0, b"", warning % b"a b" + warning % b"c/d")
    assert folders_passed_over(result) == ["a b", "c/d"]


def test_a_repository_seen_from_a_folder(repository):
    write({"a/b\nc/new.txt": "", "top.txt": "", ".gitignore": "*.log", "x.log": ""})
    found = Repository("a/b\nc")
    assert (found.top, found.prefix) == (os.getcwd(), "a/b\nc/")
    assert (found.has_work_tree, found.is_shallow) == (True, False)
    assert found.untracked() == ([".gitignore", "a/b\nc/new.txt", "top.txt"], [])
    assert Repository(".git").has_work_tree is False


def test_a_failure_is_told_in_gits_words_on_one_line(repository):
    found = Repository()
    assert failure(found.run, "cat-file", "-t", "\udc80") == (
        "git cat-file failed: Not a valid object name \ufffd"
    )
    assert "\n" not in failure(found.run, "log", "gone")
    assert failure(found.run, "config", "no.such") == "git config failed: "
    assert found.run("config", "no.such", tolerate=1) == b""
    write({".git/index": "damaged"})
    assert failure(found.untracked).startswith("git ls-files failed: .git/index: index file")


@pytest.mark.parametrize(
    ("env", "top", "branch"),
    [
        ({"GIT_DIR": "{}/.git"}, ".", "main"),
        ({"GIT_DIR": ".git"}, ".", "main"),
        ({"GIT_DIR": "{}/other/.git"}, "sub", "other"),
        ({"GIT_DIR": "{}/.git", "GIT_WORK_TREE": "{}/other"}, "sub", "main"),
        ({"GIT_DIR": "{}/.git", "GIT_CEILING_DIRECTORIES": "{}"}, "sub", "main"),
    ],
)
def test_the_variables_of_a_hook_that_changed_folder(repository, monkeypatch, env, top, branch):
    git("init", "-q", "--template=", "-b", "other", "other")
    start = os.getcwd()
    os.mkdir("sub")
    os.chdir("sub")
    for name, value in env.items():
        monkeypatch.setenv(name, value.format(start))
    found = Repository()
    assert os.path.relpath(found.top, start) == top
    assert found.run("branch", "--show-current") == f"{branch}\n".encode()


def test_revisions_and_branches(commands):
    refs = {"refs__tags__main": "old", "origin__dev": "old", "refs__heads__HEADS": "old"}
    ids = history("old", "new old", "alien", main="new", **refs)
    found = Repository()
    assert (found.find("main"), found.find_branch("main")) == (ids["old"], ids["new"])
    assert (found.find_branch("origin/dev"), found.find_branch("dev")) == (ids["old"], None)
    assert found.find("HEAD^{tree}") is None
    assert found.contains("HEAD", ids["old"]) and not found.contains(ids["old"], ids["new"])
    assert found.common_ancestor(ids["alien"], ["HEAD"]) == ""
    commands.clear()
    assert found.find("--all") is found.find("a\0") is found.find_branch("HEAD~1") is None
    assert found.common_ancestor(ids["new"], [ids["old"], ids["new"]]) == ids["new"]
    assert commands == []


def test_the_remedy_for_an_unknown_revision():
    ids = history("old", "new old", main="new", origin__dev="old")

    def check(remedies):
        found = Repository()
        for revision, remedy in remedies.items():
            assert failure(found.commit, revision) == f"unknown revision `{revision}`; {remedy}"

    too_short = "the history is not that long; see `git log`"
    check(
        {
            "a..b": "for a range, give its two ends as --base and --head",
            "dev": "this clone has it as `origin/dev`",
            "main~2": too_short,
            "main^^": too_short,
            "X": f"{FETCH} origin X:refs/remotes/origin/X`, then use `origin/X`",
            "-x": f"{FETCH} origin x:refs/remotes/origin/x`, then use `origin/x`",
            "origin/a b": f"{FETCH} origin 'a b:refs/remotes/origin/a b'`",
            "origin/abc": f"{FETCH} origin abc:refs/remotes/origin/abc`",
            f"origin/{ID[1:]}X": f"{FETCH} origin {ID[1:]}X:refs/remotes/origin/{ID[1:]}X`",
            ID: f"{FETCH} origin {ID}`",
        }
    )
    make_shallow(ids["new"])
    check(
        {
            "main~1": "this clone is shallow, so run `git fetch --unshallow`"
            " (in GitHub Actions set `fetch-depth: 0`, in GitLab `GIT_DEPTH: 0`)",
            ID: f"{FETCH} --unshallow origin {ID}`"
            " (this clone is shallow; in GitHub Actions set `fetch-depth: 0`)",
        }
    )


def test_objects_are_read_through_one_process(repository, commands, monkeypatch):
    commit({"a": "four", "b": "five\n", "c": ""})
    monkeypatch.setattr(limits, "INPUT_BYTES", 4)
    with Repository() as found:
        commands.clear()
        assert [found.blob(blob_id(data), "x") for data in (b"four", b"")] == [b"four", b""]
        assert commands == [["cat-file", "--batch"]]
        assert failure(found.blob, blob_id(b"five\n"), "b") == "b: larger than the limit of 0 MiB"
        assert found.blob(blob_id(b"four"), "a") == b"four"
        assert failure(found.blob, ID, "d") == (
            f"d: this clone lacks its object {ID}; run `git fetch --refetch`"
        )


def test_the_process_ends_with_the_repository_and_a_fork_gets_its_own(repository, monkeypatch):
    commit({"a": "text"})
    found, started, start = Repository(), [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1]
    )
    with found:
        found.blob(blob_id(b"text"), "a")
        GitTree(found, None).reopen()
        assert found.blob(blob_id(b"text"), "a") == b"text"
    assert [each.poll() is None for each in started] == [True, False]
    started[0].communicate()


def test_objects_come_from_the_repository_that_was_named(monkeypatch):
    git("init", "-q", "inner")
    write({"inner/a": "text"})
    git("-C", "inner", "add", "a")
    plain = dict(os.environ)
    monkeypatch.setenv("GIT_DIR", "nowhere")
    with Repository("inner", plain) as found:
        assert found.blob(blob_id(b"text"), "a") == b"text"


@pytest.mark.parametrize(
    ("config", "remote"),
    [
        ('[remote "a"]\npromisor = false\n[remote "b.c"]\npromisor = true', "b.c"),
        ("[extensions]\npartialClone = hub", "hub"),
    ],
)
def test_a_partial_clone_names_its_remote(repository, config, remote):
    write({".git/config": config})
    with Repository() as found:
        assert failure(found.blob, ID, "a") == (
            f"a: this partial clone lacks it, and git could not fetch it from `{remote}`;"
            " run again where that can be reached, or use a full clone"
        )


def test_a_partial_clone_fetches_the_files_that_it_lacks_together(
    repository, commands, monkeypatch
):
    head = commit({"a": "1", "b": "2", "c": "3", "d": "4"})
    commands.clear()
    GitTree(Repository(), head).prefetch(["a", "b"])
    assert [each[0] for each in commands] == ["rev-parse", "ls-tree", "config"]
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "-qn", "--filter=blob:none", Path.cwd().as_uri(), "../partial")
    os.chdir("../partial")
    fetched, run = [], run_git

    def recording(arguments, cwd, env, stdin=b""):
        if "fetch" in arguments:
            fetched.append((" ".join(arguments), set(stdin.decode().split("\n"))))
        return run(arguments, cwd, env, stdin)

    monkeypatch.setattr(git_module, "run_git", recording)
    GitTree(Repository(".", {**os.environ, "GIT_NO_LAZY_FETCH": "1"}), head).prefetch(["c", "d"])
    tree = GitTree(Repository(), head)
    for paths in ["c"], ["a", "b", "gone"], ["a", "b"]:
        tree.prefetch(paths)
    command = (
        "-c fetch.negotiationAlgorithm=noop fetch origin --no-tags --no-write-fetch-head"
        " --recurse-submodules=no --filter=blob:none --stdin"
    )
    assert fetched == [(command, {blob_id(b"1"), blob_id(b"2")})]
