"""Which two sides a check in git compares."""

import json

import pytest

from bccheck.common.errors import BccheckError
from bccheck.trees.baseline import Baseline, choose_baseline, fork_of_branch
from bccheck.trees.changes import Uncommitted
from bccheck.trees.git import Repository
from tests.helpers import git, write
from tests.trees.histories import history, make_shallow

INDEX, WORK_TREE = Uncommitted
# `topic` left the trunk at `fork`, and `merge` joins the two.
COMMITS = ["root", "fork root", "trunk fork", "first fork", "tip first", "merge trunk tip", "alien"]
RANGE = {"PRE_COMMIT_FROM_REF": "{first}", "PRE_COMMIT_TO_REF": "topic"}
PUSH = RANGE | {"PRE_COMMIT_REMOTE_NAME": "origin"}
TEST_MERGE = {"GITHUB_BASE_REF": "main", "GITHUB_REF": "refs/pull/1/merge"}
TARGET = {"GITHUB_EVENT_NAME": "pull_request_target"}
NO_BASE = "found no base to compare against; name one, as in `--base main`"


@pytest.fixture
def choose(monkeypatch):
    """The baseline with names for ids. In the arguments, `{name}` is that commit's id."""

    def chosen(env=(), base=None, head=None, staged=False, refs=(), files=()):
        refs = {"main": "trunk", "topic": "tip"} | dict(refs)
        ids = history(*COMMITS, head="topic", **{k: v for k, v in refs.items() if v})

        def filled(text):
            for name, commit in ids.items():
                text = text.replace(f"{{{name}}}", commit)
            return text

        def named(value):
            for name, commit in ids.items() if isinstance(value, str) else ():
                value = value.replace(commit, name).replace(commit[:10], f"{name}...")
            return tuple(map(named, value)) if isinstance(value, tuple) else value

        write({path: filled(text) for path, text in dict(files).items()})
        for name, value in dict(env).items():
            if name == "event":
                write({"../event.json": filled(json.dumps(value, ensure_ascii=False))})
                name, value = "GITHUB_EVENT_PATH", "../event.json"
            monkeypatch.setenv(name, filled(value))
        try:
            return Baseline(*named(choose_baseline(Repository(), base, head, staged)))
        except BccheckError as error:
            return named(str(error))

    return chosen


FORK = "the merge base with main (fork...), from --base"
EMPTY = "nothing, as there is no commit yet"
UNBORN, BARE = {"topic": None}, {".git/config": "[core]\nrepositoryformatversion = 0\nbare = true"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"base": "main"}, Baseline("fork", WORK_TREE, ("--base", "main"), FORK)),
        (
            {"base": "main", "staged": True},
            Baseline("fork", INDEX, ("--base", "main", "--staged"), FORK),
        ),
        (
            {"base": "main", "staged": True, "env": {"GIT_INDEX_FILE": ".git/index.lock"}},
            Baseline("fork", INDEX, ("--base", "main"), FORK),
        ),
        (
            {"base": "HEAD", "head": "main"},
            Baseline(
                "fork", "trunk", ("--base", "HEAD", "--head", "main"), FORK.replace("main", "HEAD")
            ),
        ),
        (
            {"base": "main", "files": BARE},
            Baseline("fork", "tip", ("--base", "main", "--head", "HEAD"), FORK),
        ),
        (
            {"base": "main", "head": "topic", "files": {".git/MERGE_HEAD": "{trunk}"}},
            Baseline("fork", "tip", ("--base", "main", "--head", "topic"), FORK),
        ),
        (
            {"base": "main", "files": {".git/MERGE_HEAD": "{trunk}"}},
            Baseline("trunk", WORK_TREE, ("--base", "main"), "main (trunk...), from --base"),
        ),
        ({"base": "main", "env": RANGE}, Baseline("fork", WORK_TREE, ("--base", "main"), FORK)),
        ({"refs": UNBORN}, Baseline(None, WORK_TREE, ("--base", "HEAD"), EMPTY)),
        (
            {"refs": UNBORN, "base": "HEAD", "staged": True},
            Baseline(None, INDEX, ("--base", "HEAD", "--staged"), EMPTY),
        ),
        (
            {"refs": UNBORN, "base": "main"},
            Baseline("trunk", WORK_TREE, ("--base", "main"), "main (trunk...), from --base"),
        ),
        (
            {"env": RANGE, "head": "main"},
            Baseline(
                "fork",
                "trunk",
                ("--base", "first", "--head", "main"),
                "the merge base with first (fork...), from pre-commit's range",
            ),
        ),
        (
            {"env": TEST_MERGE, "refs": {"topic": "merge"}},
            Baseline(
                "trunk",
                WORK_TREE,
                ("--base", "trunk"),
                "HEAD^1 (trunk...), from GitHub's test merge",
            ),
        ),
        ({"head": "main", "staged": True}, "--head and --staged both name the new side; give one"),
        (
            {"base": "other", "refs": {"other": "alien"}},
            "`other` and the head have no common ancestor; compare them as `REV:PATH REV:PATH`",
        ),
        ({"refs": {"main": None}}, NO_BASE),
        ({"refs": {"main": None}, "staged": True, "env": {"CI": "1"}}, NO_BASE),
        (
            {"refs": {"main": None}, "files": {".git/shallow": "{fork}\n"}},
            f"{NO_BASE}; this clone is shallow, so first run `git fetch --unshallow`",
        ),
        ({"env": TARGET}, "the event names no head of the pull request; name it with --head"),
        (
            {"env": TARGET | {"event": {"pull_request": {"head": {"sha": "abc"}}}}},
            "`pull_request_target` checks out the base, and this clone lacks the pull request;"
            " run `git fetch origin abc` first",
        ),
    ],
)
def test_the_two_sides(choose, arguments, expected):
    assert choose(**arguments) == expected


def pull_request(**base):
    return {"event": {"pull_request": {"base": base}}}


def github_push(branch, default="main"):
    event = {"before": "{first}", "repository": {"default_branch": default}}
    return {"event": event, "GITHUB_REF_NAME": branch}


def gitlab_push(branch):
    return {"CI_COMMIT_BEFORE_SHA": "{first}", "CI_COMMIT_BRANCH": branch} | NAMES_MAIN


REMOTE, NAMES_MAIN = {"origin__main": "trunk"}, {"CI_DEFAULT_BRANCH": "main"}
DEFAULT, REQUEST = "the default branch", "GitHub's pull request"
MERGED = {"topic": "merge"}


@pytest.mark.parametrize(
    ("env", "refs", "base", "source"),
    [
        ({}, {"master": "root"}, "main", DEFAULT),
        ({}, REMOTE, "origin/main", DEFAULT),
        ({"CI_DEFAULT_BRANCH": "dev"}, {"dev": "root"}, "dev", DEFAULT),
        ({"event": {"repository": {"default_branch": "dév"}}}, {"dév": "root"}, "dév", DEFAULT),
        ({"event": {"repository": {"default_branch": 1}, "pull_request": []}}, {}, "main", DEFAULT),
        ({"GITHUB_EVENT_PATH": "gone.json"}, {}, "main", DEFAULT),
        ({"GITHUB_EVENT_PATH": ".git/HEAD"}, {}, "main", DEFAULT),
        ({"GIT_INDEX_FILE": ".git/index"}, {}, "main", DEFAULT),
        ({"PRE_COMMIT_FROM_REF": "{first}"}, {}, "main", DEFAULT),
        ({"PRE_COMMIT_TO_REF": "topic"}, {}, "main", DEFAULT),
        (RANGE, REMOTE | MERGED, "first", "pre-commit's range"),
        (PUSH, MERGED, "first", "pre-commit's range, of a hook"),
        (PUSH, REMOTE, "first", "pre-commit's range, of a hook"),
        (PUSH, {"origin__main": "alien"}, "first", "pre-commit's range, of a hook"),
        (PUSH, REMOTE | MERGED, "origin/main", f"{DEFAULT}, which the push takes in"),
        ({"event": {"merge_group": {"base_sha": "{root}"}}}, {}, "root", "GitHub's merge queue"),
        ({"GITHUB_BASE_REF": "main"}, REMOTE, "origin/main", REQUEST),
        (pull_request(ref="main", sha="{root}"), {}, "main", REQUEST),
        (pull_request(ref="unfetched", sha="{root}"), {}, "root", REQUEST),
        (pull_request(sha="{root}"), {}, "root", REQUEST),
        (TEST_MERGE, {}, "main", REQUEST),
        (TEST_MERGE | {"GITHUB_SHA": "{tip}"}, MERGED, "main", REQUEST),
        (TEST_MERGE | {"GITHUB_SHA": "{merge}"}, MERGED, "trunk", "GitHub's test merge"),
        ({"GITHUB_BASE_REF": "main"}, MERGED, "main", REQUEST),
        (github_push("main"), REMOTE, "first", "GitHub's push"),
        (github_push("topic"), {}, "first", "GitHub's push"),
        (github_push(""), REMOTE, "first", "GitHub's push"),
        (github_push("topic"), REMOTE, "origin/main", DEFAULT),
        (gitlab_push("main"), REMOTE, "first", "GitLab's push"),
        (gitlab_push("topic"), REMOTE, "origin/main", DEFAULT),
        (
            {
                "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "{root}",
                "CI_MERGE_REQUEST_DIFF_BASE_SHA": "{fork}",
            },
            {},
            "root",
            "GitLab's merge request",
        ),
        ({"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}, {}, "main", "GitLab's merge request"),
    ],
)
def test_the_base_that_the_environment_gives(choose, env, refs, base, source):
    found = choose(env, refs=refs)
    told = found.description.partition(", from ")[2] + ", of a hook" * found.is_of_a_hook
    assert (found.spelling[1], told) == (base, source)


@pytest.mark.parametrize("env", [NAMES_MAIN, pull_request(ref="main", sha="1" * 40)])
def test_no_other_branch_stands_in_for_the_one_that_ci_names(choose, env):
    error = choose(env, refs={"main": None, "master": "trunk"})
    assert error.startswith("unknown revision `origin/main`")


COMMITTING, UNDER_WAY = {"GIT_INDEX_FILE": ".git/index"}, "HEAD (tip...), from the commit under way"


@pytest.mark.parametrize(
    ("arguments", "description", "is_of_a_hook"),
    [
        ({"env": COMMITTING | TEST_MERGE}, UNDER_WAY, True),
        ({"env": COMMITTING, "files": {".git/MERGE_HEAD": "{alien}"}}, UNDER_WAY, True),
        (
            {"env": COMMITTING, "files": {".git/MERGE_HEAD": "{trunk}"}, "refs": {"main": None}},
            UNDER_WAY,
            True,
        ),
        (
            {"env": COMMITTING, "files": {".git/MERGE_HEAD": "{trunk}"}},
            "trunk (trunk...), from the default branch, which is being merged",
            False,
        ),
        (
            {"refs": {"main": None}},
            "HEAD (tip...), from --staged, as there is no default branch",
            False,
        ),
    ],
)
def test_the_base_of_what_is_staged(choose, arguments, description, is_of_a_hook):
    assert choose(staged=True, **arguments)[3:] == (description, is_of_a_hook)


def test_under_pre_commit_the_base_is_head_only_if_changes_are_staged(monkeypatch):
    ids = history(*COMMITS, head="topic", main="trunk", topic="tip")
    write({"HEAD": "A file with a revision's name."})

    def chosen(staged=True):
        found = choose_baseline(Repository(), None, None, staged)
        return found.commit, found.description.partition(", from ")[2], found.is_of_a_hook

    monkeypatch.setenv("PRE_COMMIT", "1")
    assert chosen() == (ids["fork"], DEFAULT, False)
    git("add", "-A")
    assert chosen() == (ids["tip"], "pre-commit, as changes are staged", True)
    assert chosen(staged=False) == (ids["fork"], DEFAULT, False)
    monkeypatch.delenv("PRE_COMMIT")
    assert chosen() == (ids["fork"], DEFAULT, False)


@pytest.mark.parametrize(("sha", "head"), [("{first}", WORK_TREE), ("{merge}", "merge")])
def test_a_pull_request_that_is_not_checked_out_is_the_new_side(choose, sha, head):
    assert choose(TARGET | {"event": {"pull_request": {"head": {"sha": sha}}}}).head == head


def test_a_hook_asks_git_for_head_only_once(commands):
    history(*COMMITS, main="trunk")
    repository = Repository()
    commands.clear()
    choose_baseline(repository, "HEAD", None, True)
    assert commands == [["rev-parse", "-q", "--verify", "HEAD^{commit}"]]


def test_a_shallow_clone_without_the_fork_is_told_to_deepen():
    ids = history(*COMMITS, head="topic", main="trunk", topic="tip")
    make_shallow(ids["tip"])
    with pytest.raises(BccheckError, match="no common ancestor; this clone is shallow, so run"):
        choose_baseline(Repository(), "main", None, False)


@pytest.mark.parametrize(
    ("refs", "commit", "env", "fork"),
    [
        ({"main": "trunk"}, "tip", {}, "fork"),
        ({"main": "trunk", "refs__tags__v1.0": "first"}, "tip", {}, "first"),
        ({"main": "trunk", "refs__tags__v1.0": "root"}, "tip", {}, "fork"),
        ({"main": "trunk"}, "fork", {}, None),
        ({"main": "trunk"}, "alien", {}, None),
        ({}, "tip", {}, None),
        ({"main": "trunk"}, "tip", {"CI_DEFAULT_BRANCH": "unfetched"}, None),
        ({"main": "trunk"}, "tip", {"PRE_COMMIT_REMOTE_BRANCH": "refs/heads/main"}, None),
        ({"origin__main": "trunk", "head": "main"}, "tip", {}, None),
        ({"origin__a__b": "trunk", "head": "a/b"}, "tip", {"CI_DEFAULT_BRANCH": "a/b"}, None),
    ],
)
def test_where_a_branch_left_the_default_one(monkeypatch, refs, commit, env, fork):
    ids = history(*COMMITS, **{"head": "topic"} | refs)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert fork_of_branch(Repository(), ids[commit]) == ids.get(fork)


@pytest.mark.parametrize(
    ("head", "fork"),
    [("ref: refs/heads/dev", None), ("ref: refs/heads/topic", "fork"), ("tip", "fork")],
)
def test_the_remotes_head_names_the_default_branch(head, fork):
    ids = history(*COMMITS, origin__dev="trunk")
    write({".git/refs/remotes/origin/HEAD": "ref: refs/remotes/origin/dev\n"})
    write({".git/HEAD": f"{ids.get(head, head)}\n"})
    assert fork_of_branch(Repository(), ids["tip"]) == ids.get(fork)
