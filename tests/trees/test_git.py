import json
import os
import re
import shlex
from pathlib import Path

import pytest

from tests.helpers import COMMAND, commit, git, library, write

SCAN, RENAMED = "scan(Tensor x, int step) -> Tensor", "scan(Tensor x, int stride) -> Tensor"
BREAK = [("argument-renamed", "demo::scan")]
REMOVAL = [("operator-removed", "demo::scan")]


@pytest.fixture
def trunk(repository):
    """`main` has gained an operator since `topic`, which is checked out, left it."""
    start = commit({"src/ops.cpp": library(SCAN), "src/more.cpp": library("more() -> int")})
    commit({"src/ops.cpp": library(SCAN, "later() -> int")})
    git("switch", "-qc", "topic", start)
    return start


def test_each_new_side(report, trunk):
    def verdicts():
        sides = ([], ["--staged"], ["--head", "HEAD"])
        return [report("--base", "main", *side).code for side in sides]

    assert verdicts() == [0, 0, 0]
    write({"src/ops.cpp": library(RENAMED)})
    assert verdicts() == [1, 0, 0]
    git("add", "-A")
    write({"src/ops.cpp": library(SCAN)})
    assert verdicts() == [0, 1, 0]
    git("commit", "-qm", "rename")
    assert verdicts() == [0, 1, 1]


def test_nothing_is_written(report, trunk):
    def state():
        return {p: p.read_bytes() for p in Path().rglob("*") if p.is_file()}

    write({"src/ops.cpp": library(RENAMED)})
    os.utime("src/more.cpp", (1, 1))
    before = state()
    assert report().found == BREAK
    assert state() == before


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"src/ops.cpp": None}, REMOVAL),
        (
            {"src/ops.cpp": None, "src/more.cpp": None},
            [("operator-removed", "demo::more"), *REMOVAL],
        ),
        ({"src/ops.cpp": None, "new.cpp": library(SCAN)}, []),
        ({"src/ops.cpp": None, 'ö "d"\n[*] -x.cpp': library(RENAMED)}, BREAK),
        ({"src/ops.cpp": None, "tests/ops.cpp": library(SCAN)}, REMOVAL),
    ],
)
def test_deleted_and_renamed_files(report, trunk, files, found):
    write(files)
    assert report().found == found
    commit({})
    assert report("--head", "HEAD").found == found


def test_a_dropped_twin_lives_on_in_a_file_that_did_not_change(report, repository):
    commit({"a.cpp": library(SCAN), "b.cpp": library(SCAN)})
    write({"a.cpp": None})
    assert report().found == [("twin-removed", "demo::scan")]


@pytest.mark.parametrize(
    "files",
    [
        {"names.h": '#define NAME "step"', "o.cpp": '#include "names.h"\n'
         + library('scan(Tensor x, int " NAME ") -> Tensor')},
        {"names.h": f'const char* kSchema = "{SCAN}";', "o.cpp": '#include "names.h"\n'
         "TORCH_LIBRARY(demo, m) { m.def(kSchema); }"},
        {"o.py": "from names import op\n@op\ndef scan(x: Tensor, step: int) -> Tensor: ...",
         "names.py": "import torch\nop = torch.library.custom_op('demo::scan', mutates_args=())"},
        {"names.py": 'NAME = "step"', "o.py": "import torch\nfrom names import NAME\n"
         'torch.library.define("demo::scan", f"(Tensor x, int {NAME}) -> Tensor")'},
    ],
)  # fmt: skip
def test_an_edit_to_a_file_that_only_feeds_a_declaration(report, repository, files):
    commit(files)
    name, text = next(iter(files.items()))
    write({name: text.replace("step", "stride")})
    assert report().found == BREAK


def test_a_changed_declaration_in_a_skipped_folder_is_noted(report, repository):
    commit({"extern/o.cpp": library(SCAN)})
    write({"extern/o.cpp": library(RENAMED), "tests/x.py": "x = 1"})
    assert "skipped 1 changed file that may declare operators, such as extern/o.cpp" in report().err
    assert report("--path", "extern").found == BREAK


def test_a_first_commit(report, repository):
    write({"ops.cpp": library(SCAN)})
    git("add", "-A")
    result = report("--staged")
    assert (result.code, result.json["summary"]["added"]) == (0, 1)


def test_a_linked_worktree_and_a_subdirectory(report, trunk):
    git("worktree", "add", "-q", "../linked", "main")
    os.chdir("../linked/src")
    write({"ops.cpp": library(RENAMED, "later() -> int")})
    assert report("--base", "main", "--path", "ops.cpp").found == BREAK
    assert report("HEAD:./ops.cpp", "ops.cpp").found == report("HEAD:src", ".").found == BREAK
    assert "no such file or folder in git" in report("--path", "op.cpp").err


def test_a_bare_repository(report, trunk):
    commit({"src/ops.cpp": library(RENAMED)})
    git("clone", "-q", "--bare", ".", "../bare.git")
    os.chdir("../bare.git")
    assert report("--base", "main", "--head", "topic").found == BREAK
    assert report("main:src", "topic:src").found == [("operator-removed", "demo::later"), *BREAK]


def test_a_dump_that_is_named(report, repository):
    commit({"schemas.txt": f"demo::{SCAN}"})
    write({"schemas.txt": f"demo::{RENAMED}", "bccheck.yaml": "sources: [schemas.txt]"})
    assert report().found == BREAK


def test_submodules(report, trunk):
    git("clone", "-q", ".", "inner")
    commit({})
    git("-C", "inner", "switch", "-q", "main")
    assert "the submodule inner moved" in report("--base", "HEAD").err
    assert "run bccheck inside that" in report("--path", "inner/src").err
    os.chdir("inner")
    assert report("--base", "HEAD^").json["summary"]["added"] == 1


def test_a_shallow_clone_is_told_the_command_that_mends_it(report, trunk):
    commit({"src/ops.cpp": library(RENAMED)})
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), "../shallow")
    os.chdir("../shallow")
    result = report("--base", "origin/main")
    assert result.code == 2
    git(*re.search(r"`git (fetch [^`]*)`", result.err)[1].split())
    assert report("--base", "origin/main").found == BREAK


def test_an_unknown_revision(report, trunk):
    assert "unknown revision `mian`" in report("--base", "mian").err
    assert "unknown revision `mian`" in report("mian:src", "src").err
    assert report("--base", "--output=x").code == 2
    assert "give its two ends as --base and --head" in report("--base", "main..topic").err
    assert "for the revision, write `main:PATH`" in report("main", "topic").err


@pytest.mark.parametrize(
    ("env", "event", "source"),
    [
        ({}, None, "the default branch"),
        ({"PRE_COMMIT": "1", "CI": "true"}, None, "the default branch"),
        ({"GITHUB_BASE_REF": "main"}, None, "GitHub's pull request"),
        ({}, {"merge_group": {"base_sha": "main"}}, "GitHub's merge queue"),
        ({}, {"before": "HEAD~2"}, "GitHub's push"),
        ({}, {"before": "0" * 40}, "the default branch"),
        ({"CI_MERGE_REQUEST_DIFF_BASE_SHA": "main"}, None, "GitLab's merge request"),
        ({"CI_COMMIT_BEFORE_SHA": "HEAD~2"}, None, "GitLab's push"),
        ({"PRE_COMMIT_FROM_REF": "main", "PRE_COMMIT_TO_REF": "topic"}, None, "pre-commit's range"),
    ],
)
def test_the_base_comes_from_the_environment(report, trunk, monkeypatch, env, event, source):
    commit({"src/ops.cpp": library(RENAMED)})
    commit({"notes.txt": "later"})
    write({"../event.json": json.dumps(event)})
    for name, value in (env | {"GITHUB_EVENT_PATH": "../event.json"}).items():
        monkeypatch.setenv(name, value)
    result = report("--staged")
    assert result.found == BREAK
    assert result.err.endswith(f"({trunk[:10]}), from {source}\n")


def test_githubs_test_merge_at_depth_2(cli, report, trunk, monkeypatch):
    commit({"src/more.cpp": library("more(int n) -> int")})
    git("switch", "-qc", "merge", "main")
    git("merge", "-q", "--no-edit", "topic")
    git("clone", "-q", "--depth=2", Path.cwd().as_uri(), "../runner")
    os.chdir("../runner")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    monkeypatch.setenv("GITHUB_REF", "refs/pull/1/merge")
    assert report().found == [("required-argument-added", "demo::more")]
    assert f"--base {git('rev-parse', 'HEAD^1')} --reason" in cli("check").out


@pytest.fixture
def broken_trunk(repository):
    """`main` broke an operator, and both it and the older `topic` are on `origin`."""
    start = commit({"ops.cpp": library(SCAN), "more.cpp": library("more() -> int")})
    git("update-ref", "refs/remotes/origin/main", commit({"ops.cpp": library(RENAMED)}))
    git("switch", "-qc", "topic", start)
    git("update-ref", "refs/remotes/origin/topic", commit({"notes.txt": "mine"}))


@pytest.mark.parametrize("taking_in", [["merge", "--no-edit"], ["rebase"]])
def test_a_push_is_not_blamed_for_the_trunk(report, broken_trunk, monkeypatch, taking_in):
    git(*taking_in, "main")
    for name, value in {"FROM_REF": "origin/topic", "TO_REF": "topic", "REMOTE_NAME": "o"}.items():
        monkeypatch.setenv(f"PRE_COMMIT_{name}", value)
    assert report("--staged").found == []
    commit({"more.cpp": None})
    assert report("--staged").found == [("operator-removed", "demo::more")]


@pytest.mark.parametrize("options", [["--base", "main"], ["--staged"]])
def test_a_merge_under_way_is_not_blamed_for_the_trunk(report, broken_trunk, monkeypatch, options):
    git("merge", "--no-commit", "main")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert report(*options).found == []
    git("rm", "more.cpp")
    assert report(*options).found == [("operator-removed", "demo::more")]


def test_a_merge_into_the_trunk_shows_what_it_brings(report, trunk, monkeypatch):
    commit({"src/more.cpp": None})
    git("switch", "-q", "main")
    git("merge", "--no-commit", "topic")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert report("--staged").found == [("operator-removed", "demo::more")]


def test_the_command_printed_at_commit_all_needs_no_staging(cli, trunk):
    write({"src/ops.cpp": library(RENAMED)})
    write({".git/hooks/pre-commit": f"#!/bin/sh\n{shlex.join(COMMAND)} check --staged"})
    os.chmod(".git/hooks/pre-commit", 0o755)
    refusal = git("commit", "-am", "rename", check=False).stderr
    assert cli(*shlex.split(re.search(r"accept it: bccheck (.*)", refusal)[1])).code == 0
    assert git("commit", "-am", "rename", check=False).returncode == 0


@pytest.mark.parametrize(("schema", "found"), [(SCAN, []), (RENAMED, BREAK)])
def test_sources_that_move_along_with_the_config(report, repository, schema, found):
    commit({"csrc/o.cpp": library(SCAN), "bccheck.yaml": "sources: [csrc, typo]"})
    write({"csrc/o.cpp": None, "src/o.cpp": library(schema), "bccheck.yaml": "sources: [src]"})
    assert report().found == found


def test_a_source_that_is_a_link(report, repository):
    write({"shared/o.cpp": library(SCAN), "src/k.cpp": library("k() -> int")})
    os.symlink("../shared/o.cpp", "src/o.cpp")
    commit({"bccheck.yaml": "sources: [src]"})
    assert report("src", "main:src").found == []
    write({"shared/o.cpp": library(RENAMED)})
    assert report().found == report("--path", "src").found == BREAK
    write({"shared/o.cpp": library(SCAN), "src/o.cpp": None})
    assert report().found == REMOVAL


@pytest.mark.parametrize("variable", ["LITERAL", "GLOB", "NOGLOB", "ICASE"])
def test_pathspec_variables_of_a_hook_change_nothing(report, trunk, monkeypatch, variable):
    commit({"bccheck.yaml": "sources: [src]"})
    monkeypatch.setenv(f"GIT_{variable}_PATHSPECS", "1")
    assert report("--base", "HEAD").code == 0
    write({"src/ops.cpp": library(RENAMED)})
    assert report("--base", "HEAD").found == BREAK


@pytest.mark.parametrize("options", [[], ["--base", "main"], ["--base", "main~1"]])
def test_a_tag_does_not_stand_in_for_a_branch(report, trunk, options):
    commit({"src/ops.cpp": library(RENAMED)})
    commit({})
    git("tag", "main")
    assert report(*options).found == BREAK


def test_pull_request_target_compares_the_events_head(report, trunk, monkeypatch):
    def event(head):
        write({"../event.json": json.dumps({"pull_request": {"head": {"sha": head}}})})

    event(commit({"src/ops.cpp": library(RENAMED)}))
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request_target")
    monkeypatch.setenv("GITHUB_EVENT_PATH", "../event.json")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    assert report().found == BREAK
    git("switch", "-q", "main")
    assert report().found == report("--base", "main").found == BREAK
    event("1" * 40)
    assert f"run `git fetch origin {'1' * 40}` first" in report().err


def test_a_hook_that_changes_folder_in_a_linked_worktree(trunk):
    commit({"src/bccheck.yaml": "sources: [ops.cpp]"})
    write({".git/hooks/pre-commit": f"#!/bin/sh\ncd src && {shlex.join(COMMAND)} check --staged"})
    os.chmod(".git/hooks/pre-commit", 0o755)
    git("worktree", "add", "-q", "../linked")
    os.chdir("../linked")
    write({"src/more.cpp": "// harmless"})
    git("commit", "-qam", "harmless")
    write({"src/ops.cpp": library(RENAMED)})
    assert "argument-renamed" in git("commit", "-qam", "rename", check=False).stderr


def test_a_partial_clone_fetches_what_it_lacks_or_says_why_not(report, trunk):
    commit({"src/ops.cpp": library(RENAMED)})
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "-q", "--filter=blob:none", Path.cwd().as_uri(), "../partial")
    os.chdir("../partial")
    os.rename("../work", "../away")
    assert "git could not fetch it from `origin`" in report("--base", "HEAD^").err
    os.rename("../away", "../work")
    assert report("--base", "HEAD^").found == BREAK
