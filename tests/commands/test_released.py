"""Only what users have is guarded: a release, or for a hook on a branch its merge base."""

import os
import shutil
import zipfile

import pytest

from tests.helpers import commit, git, library, write

STEP = "scan(Tensor x, int step) -> Tensor"
STRIDE, PACE = STEP.replace("step", "stride"), STEP.replace("step", "pace")
KEPT = "kept() -> int"
LATEST = "--base", "HEAD", "--released", "@latest"

pytestmark = pytest.mark.usefixtures("repository")


def history(*schemas):
    """The first is released, the last is in the working tree, and the others are on the trunk."""
    files = [{"ops.cpp": library(KEPT, *filter(None, [schema]))} for schema in schemas]
    commit(files[0])
    git("tag", "v1.0.0")
    for each in files[1:-1]:
        commit(each)
    write(files[-1])


def with_more(schema, more):
    return schema.replace(") ->", f", {more}) ->")


@pytest.mark.parametrize(
    ("schemas", "code"),
    [
        ([STEP, STRIDE], 1),
        ([STEP, None], 1),
        ([None, STEP, STRIDE], 0),
        ([None, STEP, None], 0),
        ([STEP, STRIDE, STEP], 0),
        ([STEP, STRIDE, PACE], 1),
        ([STEP, with_more(STEP, "int n=1"), with_more(STEP, "int m=2")], 0),
        ([STEP, with_more(STEP, "int n=1"), with_more(STEP, "int n")], 1),
        ([STEP, with_more(STRIDE, "int n=1"), with_more(STRIDE, "int m=1")], 0),
    ],
)
def test_a_change_is_an_error_only_if_it_newly_breaks_the_release(report, schemas, code):
    history(*schemas)
    assert report("--base", "HEAD").code == 1
    assert report(*LATEST).code == code


def test_a_user_that_is_left_behind_still_fails(report):
    history(None, STEP, STEP)
    commit({"use.py": "import torch\ndef f(x): return torch.ops.demo.scan(x, step=1)"})
    write({"ops.cpp": library(KEPT, STRIDE)})
    assert report(*LATEST).found == [("call-mismatch", "demo::scan")]


def test_the_release_is_found_where_its_sources_were(report):
    history(STEP, STEP)
    commit({"ops.cpp": None, "csrc/ops.cpp": library(KEPT, STEP)})
    write({"bccheck.yaml": "sources: [csrc]\nreleased: v1.0.0", "csrc/ops.cpp": library(KEPT)})
    assert report("--base", "HEAD").code == 1


def test_a_dump_in_the_sources_is_read_at_the_release(report):
    commit({"bccheck.yaml": "sources: [ops.txt]\nreleased: '@latest'", "ops.txt": f"d::{STEP}"})
    git("tag", "v1.0")
    write({"ops.txt": f"d::{STRIDE}"})
    assert report("--base", "HEAD").code == 1


@pytest.mark.parametrize(
    ("release", "code"),
    [
        ({"ops.cpp": library(KEPT)}, 0),
        ({"ops.cpp": library(KEPT, STEP)}, 1),
        ({"ops.cpp": library(KEPT), "_C.so": ""}, 1),
        ({"ops.cpp": library(KEPT, STEP, namespace="TORCH_EXTENSION_NAME")}, 1),
        ({"ops.cpp": library(KEPT).replace("}", "m.def(computed()); }")}, 1),
        ({"ops.cpp": library(KEPT).replace("}", 'm.def("scan", &elsewhere); }')}, 1),
    ],
)
def test_what_cannot_be_read_of_the_release_stays_guarded(report, release, code):
    history(None, STEP, STRIDE)
    with zipfile.ZipFile("../acme.whl", "w") as wheel:
        for name, text in release.items():
            wheel.writestr(name, text)
    assert report("--base", "HEAD", "--released", "../acme.whl").code == code


@pytest.mark.parametrize(
    ("source", "rule"),
    [
        ('define("demo::scan", f"(int step, {other.TYPE} x) -> int")', "argument-renamed"),
        ('define("demo::scan", f"({other.step}) -> int")', "unknown-edited"),
    ],
)
def test_what_a_dump_of_the_release_leaves_out_stays_guarded(cli, report, source, rule):
    source = f"import other\nfrom torch.library import define\n{source}"
    commit({"ops.cpp": library(KEPT), "ops.py": source})
    cli("dump", ".", "-f", "../released.txt")
    write({"ops.py": source.replace("step", "stride")})
    result = report("--base", "HEAD", "--released", "../released.txt")
    assert result.found == [(rule, "demo::scan")]


def test_a_release_of_something_else_is_warned_of(report):
    history(STEP, STRIDE)
    assert "to have none of these" in report("--base", "HEAD", "--released", "torch@2.8").err


@pytest.mark.parametrize(
    ("released", "message"), [("@latest", "git fetch --tags"), ("v9", "unknown revision `v9`")]
)
def test_a_release_that_is_not_there_is_exit_2_even_with_no_change(report, released, message):
    commit({"ops.cpp": library(KEPT)})
    result = report("--base", "HEAD", "--released", released)
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.parametrize(
    ("tags", "latest"),
    [
        ("v0.9.0 v0.10.0 v0.11.0rc1 v0.11.0-rc2 v0.12.0.dev1 ci/all/1040 20270101", "v0.10.0"),
        ("1.2 1.2.0.post1", "1.2.0.post1"),
        ("v0.03 v0.0.35", "v0.0.35"),
        ("v1.0 v0.2.0 v0.3.0", "v0.3.0"),
        ("v1.0 tool-2.0", "v1.0"),
        ("acme-1.9 acme-1.10", "acme-1.10"),
        ("24.02 24.04", "24.04"),
    ],
)
def test_which_tag_is_the_latest(cli, tags, latest):
    for tag in tags.split():
        commit({"ops.cpp": library(KEPT)})
        git("tag", "-a", "-m", "release", tag)
    assert cli("dump", "@latest:ops.cpp").err.startswith(f"note: @latest is {latest}\n")


def test_the_latest_may_be_on_another_branch_and_share_a_branchs_name(report):
    history(STEP, STEP)
    git("switch", "-qc", "stable")
    commit({"ops.cpp": library(KEPT, STRIDE)})
    git("tag", "v1.1.0")
    git("switch", "-qc", "v1.1.0", "main")
    assert report("--base", "main", "--head", "@latest").code == 1
    assert report("@latest~1:", "@latest:").code == 1


@pytest.mark.parametrize(
    ("branch", "schemas", "code"),
    [
        ("topic", [STEP, STRIDE, STEP], 0),
        ("topic", [None, STEP, STRIDE], 0),
        ("topic", [STEP, STEP, STRIDE], 1),
        ("main", [None, STEP, STRIDE], 1),
    ],
)
def test_the_hook_guards_the_merge_base_on_a_branch(report, monkeypatch, branch, schemas, code):
    files = [{"ops.cpp": library(KEPT, *filter(None, [schema]))} for schema in schemas]
    commit(files[0])
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    git("switch", "-qC", branch)
    commit(files[1])
    write(files[2])
    git("add", "-A")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert report("--staged").code == code


def test_an_entry_still_applies_after_other_edits_on_the_branch(cli, report):
    commit({"ops.cpp": library(STEP)})
    git("switch", "-qc", "topic")
    commit({"ops.cpp": library(with_more(STEP, "int n=1"))})
    write({"ops.cpp": library(with_more(STRIDE, "int n=1"))})
    cli("allow", "demo::scan", "--base", "HEAD", "--reason", "r")
    assert report("--base", "main").code == 0
    write({"ops.cpp": library(with_more(PACE, "int n=1"))})
    assert report("--base", "main").code == 1


def test_pruning_keeps_what_the_notes_need(cli):
    history(STEP, STRIDE)
    cli(
        "allow",
        "demo::scan",
        *LATEST,
        "--reason",
        "why",
        "--until",
        "2027-01-01",
        "--today",
        "2026-01-01",
    )
    commit({"bccheck.yaml": "released: '@latest'"})
    write({"ops.cpp": library(KEPT, with_more(STRIDE, "int n=1"))})
    assert "unused" not in cli("check", "--base", "HEAD", "--today", "2026-01-01").out
    for today in ("2026-01-01", "2028-01-01"):
        assert cli("allow", "--prune", "--today", today).out == "0 dropped, 1 kept\n"
        notes = cli("diff", "@latest:", ".", "--format", "markdown", "--today", today).out
        assert "Reason: why" in notes and "expired" not in notes
    commit({})
    git("tag", "v2.0.0")
    assert cli("allow", "--prune").out.endswith("1 dropped, 0 kept\n")


def test_an_entry_that_is_not_staged_is_warned_of(cli):
    history(STEP, STRIDE)
    git("add", "ops.cpp")
    cli("allow", "demo::scan", "--staged", "--reason", "r")
    assert "run `git add bccheck-allow.yaml`" in cli("check", "--staged").err
    git("add", "-A")
    assert "git add" not in cli("check", "--staged").err


def test_what_a_maintenance_branch_released_is_guarded(report, monkeypatch):
    history(None, None)
    commit({})
    git("tag", "v2.0.0")
    git("switch", "-qc", "stable", "v1.0.0")
    commit({"ops.cpp": library(KEPT, STEP)})
    git("tag", "v1.1.0")
    write({"ops.cpp": library(KEPT)})
    git("add", "-A")
    assert "give `--released v1.1.0`" in report(*LATEST).err
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert report("--staged").code == 1


def test_a_later_tag_that_is_passed_over_is_named(cli):
    for tag in ("v2025.9", "acme-2026.1"):
        commit({"ops.cpp": library(KEPT)})
        git("tag", tag)
    assert "the later tag acme-2026.1" in cli("dump", "@latest:").err


@pytest.mark.parametrize(
    ("tags", "latest"),
    [
        ("24.08 24.10 25.02 25.04", "25.04"),
        ("v24.12.0 v25.02.0", "v25.02.0"),
        ("v0.03 v0.1.0 v0.2.0", "v0.2.0"),
        ("v1.0.0 v1.0.0.post2 v1.0.0.post10 v1.1.0rc1", "v1.0.0.post10"),
        ("v2.0 1!0.5", "1!0.5"),
        ("v1.0 v1.0-1 v2024-01", "v1.0-1"),
    ],
)
def test_releases_are_ordered_as_pep_440_says(cli, tags, latest):
    for tag in tags.split():
        commit({"ops.cpp": library(KEPT)})
        git("tag", tag)
    assert cli("dump", "@latest:").err == f"note: @latest is {latest}\n"


def test_a_post_release_of_the_same_commit_is_the_later_one(cli):
    commit({"ops.cpp": library(KEPT)})
    for tag in "v1.0.0", "1.0.0.post10", "v1.0.0.post9":
        git("tag", tag)
    assert "@latest is 1.0.0.post10" in cli("dump", "@latest:").err


def shipped(folder, suffix, sources=""):
    """A release with an operator in `folder`, which the work tree then changes."""
    commit({"acme/a.cpp": library(KEPT), f"acme/{folder}/b.cpp": library(STEP)})
    commit({"bccheck.yaml": sources or "version: 1", "acme/.gitignore": f"{folder}/"})
    shutil.make_archive("../acme", "zip", ".", "acme")
    os.rename("../acme.zip", f"../acme{suffix}")
    write({f"acme/{folder}/b.cpp": library(STRIDE)})
    return "--base", "HEAD", "--released", f"../acme{suffix}"


@pytest.mark.parametrize("folder", ["external", "tests", "generated"])
def test_all_that_a_wheel_ships_is_guarded(report, folder):
    result = report(*shipped(folder, ".whl", f"sources: [acme, acme/{folder}]"))
    assert (result.code, result.json["warnings"]) == (1, [])


def test_a_release_that_skipped_an_operators_file_says_so(report):
    result = report(*shipped("examples", ".zip"), "--path", "acme", "--path", "acme/examples")
    assert result.code == 1
    assert "acme/examples/b.cpp is skipped in ../acme.zip" in result.json["warnings"][0]


def test_a_warning_against_the_release_caps_an_error_against_the_base(report):
    history("scan(Tensor x, float step) -> Tensor", STEP, STEP)
    commit({"ops.cpp": library(KEPT, "scan(Tensor x, float step, int more=1) -> Tensor")})
    write(
        {"ops.cpp": library(KEPT, "scan(Tensor x, float step, int other=1, int last=1) -> Tensor")}
    )
    result = report(*LATEST, "--level", "defaulted-argument-added=warning")
    levels = {each["rule"]: each["level"] for each in result.json["findings"]}
    assert (result.code, levels["argument-renamed"]) == (0, "warning")


def test_an_installed_package_has_compiled_libraries_too(report):
    history(None, STEP, STRIDE)
    write({"../site/ops.cpp": library(KEPT), "../site/_C.so": ""})
    assert report("--base", "HEAD", "--released", "../site").code == 1


def test_entries_add_up_across_harmless_edits(cli):
    history(STEP, STEP)
    for schema in (with_more(STRIDE, "int n=1"), with_more(PACE, "int n=1, int m=1")):
        commit(
            {"ops.cpp": library(KEPT, schema.replace("stride", "step").replace("pace", "stride"))}
        )
        write({"ops.cpp": library(KEPT, schema)})
        cli(
            "allow",
            "demo::scan",
            "--base",
            "HEAD",
            "--reason",
            "pace" if "pace" in schema else "first",
        )
    commit({"ops.cpp": library(KEPT, with_more(PACE, "int n=1, int m=1, int k=1"))})
    notes = cli("diff", "@latest:", ".", "--format", "markdown")
    assert (notes.code, "Reason: first; pace" in notes.out) == (0, True)
    assert cli("diff", "@latest:", ".", "--profile", "strict").code == 1


def test_an_old_removal_does_not_excuse_that_of_another_schema(cli, report):
    history(STEP, None)
    cli("allow", "demo::scan", "--base", "HEAD", "--reason", "r")
    commit({"ops.cpp": library(KEPT, with_more(STEP, "int n"))})
    write({"ops.cpp": library(KEPT)})
    assert report("--base", "HEAD").code == 1
