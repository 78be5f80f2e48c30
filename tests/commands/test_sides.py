"""Which two sides are compared, how each is read, and what the report is told of them."""

import os

import pytest

import bccheck
from tests.commands.helpers import refusal, verdict
from tests.helpers import commit, fake_torch, git, library, write

A, B, KEPT = "f(int a) -> int", "f(int b) -> int", "kept() -> int"
RENAMED = [("argument-renamed", "demo::f")]
NOT_BOTH = "give OLD and NEW, or --base, --head, --staged and --path; not both"
NO_OTHER = "--existing-schemas is compared with torch@live, and takes no other input"
COUNT = "expected two inputs, OLD and NEW, or none in a git repository; got "
BASE = "--base", "HEAD"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a b --base x", NOT_BOTH),
        ("a b --head x", NOT_BOTH),
        ("a b --staged", NOT_BOTH),
        ("a b --path x", NOT_BOTH),
        ("a b --existing-schemas a", NO_OTHER),
        ("--staged --existing-schemas a", NO_OTHER),
        ("a", f"{COUNT}1"),
        ("a b c", f"{COUNT}3"),
        ("a b --namespace e", "--namespace e: no schemas are in that namespace; there are d"),
    ],
)
def test_sides_that_make_no_sense(cli, words, message):
    write(dict.fromkeys("ab", f"d::{A}"))
    assert cli("check", *words.split()) == (2, "", f"error: {message}\n")


def test_with_no_inputs_there_must_be_a_repository():
    assert refusal(bccheck.check).startswith(
        "give two inputs, OLD and NEW, or run in a git repository: "
    )


def test_existing_schemas_are_held_to_the_installed_pytorch(report, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", fake_torch([f"demo::{B}"]))
    write({"old.txt": f"demo::{A}"})
    assert report("--existing-schemas", "old.txt", "--forward", "ignore").found == RENAMED


def test_what_the_report_is_told_of_two_inputs():
    write({"-a.txt": f"d::{A}", "b.txt": f"d::{B}"})
    shown = bccheck.check("-a.txt", "b.txt", profile="strict", internal=["x", "y"]).presentation
    assert (
        " ".join(shown.allow_options) == "./-a.txt b.txt --profile strict --internal x --internal y"
    )
    assert (shown.is_repeatable, shown.folder, shown.since, shown.is_work_tree) == (
        True,
        ".",
        "",
        True,
    )
    assert bccheck.check("torch@2.15.1", "torch@2.15").presentation.since == "torch@2.15.1"


@pytest.mark.parametrize("inputs", [("-", "b.txt"), ("b.txt", "-")])
def test_after_a_stream_only_the_files_are_named_again(cli, inputs):
    write({"b.txt": f"d::{B}", "c.yaml": "version: 1", "l.yaml": "allow: []"})
    options = "--config", "c.yaml", "--allowlist", "l.yaml", "--profile", "strict"
    out = cli("check", *inputs, *options, stdin=f"d::{A}".encode()).out
    assert "--config c.yaml --allowlist l.yaml" in out and "--profile" not in out


@pytest.mark.parametrize(
    ("old", "new", "options", "is_ok"),
    [
        ("macros: {NS: one}", "macros: {NS: two}", {}, False),
        ("macros: {NS: one}", "macros: {NS: two}", {"config": False}, True),
        ("macros: {NS: one}", "macros: {NS: two}", {"config": "c.yaml"}, True),
        ("macros: {NS: one}", "version: 1", {}, False),
        ("version: 1", "macros: {NS: two}", {}, True),
        (None, "macros: {NS: two}", {}, True),
        ("macros: {", "macros: {NS: two}", {}, True),
    ],
)
def test_each_input_is_read_with_its_own_config(old, new, options, is_ok):
    write(
        {"c.yaml": "version: 1", "b/bccheck.yaml": new, **({"a/bccheck.yaml": old} if old else {})}
    )
    write(dict.fromkeys(["a/o.cpp", "b/o.cpp"], library(A, namespace="NS")))
    assert bccheck.check("a", "b", **{"config": True, **options}).ok == is_ok


def test_an_inputs_config_is_completed_by_that_of_the_run_and_named_if_spoilt():
    write({"bccheck.yaml": "macros: {NS: one}", "a/o.cpp": library(A, namespace="NS")})
    write({"a/bccheck.yaml": "version: 1"})
    assert bccheck.dump("a", config=True) == [f"one::{A}"]
    write({"a/bccheck.yaml": "macros: {"})
    assert refusal(bccheck.dump, "a", config=True).startswith("a/bccheck.yaml:")


@pytest.fixture
def trunk(repository):
    commit({"pkg/o.cpp": library(A, KEPT), "notes.md": ""})


def test_what_the_report_is_told_of_a_change_in_git(trunk):
    git("tag", "v1.0")
    write({"pkg/o.cpp": library(B, KEPT)})
    commit({})
    os.chdir("pkg")
    for options, is_work_tree in ({}, True), ({"staged": True}, False), ({"head": "HEAD"}, False):
        shown = bccheck.check(base="@latest", **options).presentation
        assert (shown.since, shown.is_work_tree) == ("v1.0", is_work_tree)
        assert os.path.samefile(shown.folder, "..")
    assert bccheck.check().presentation.since == ""
    assert bccheck.check("v1.0:./", ".").presentation.since == "v1.0"


def test_a_whole_revision_against_one_folder_is_warned_of(trunk):
    assert bccheck.check("HEAD:", ".").warnings == ()
    os.chdir("pkg")
    warning = "`HEAD:` is the whole repository, and `.` only this folder; `HEAD:./` is the same one"
    pairs = ("HEAD:", "."), ("HEAD:./", "."), ("HEAD:", "..")
    assert [bccheck.check(*pair).warnings for pair in pairs] == [(warning,), (), ()]


@pytest.mark.parametrize("files", [{"notes.md": "more"}, {"other.py": "x = 1"}])
def test_the_report_of_no_change(trunk, cli, files):
    write(files)
    for changelog in False, True:
        report = bccheck.check(base="HEAD", changelog=changelog)
        assert report[:6] == (True, (0, 0, 0, 0, 0, 0, 0, 0), (), (), (), ())
        assert report.presentation[:2] == (changelog, ("no operator source changed",))
        assert report.next_version == ("patch" if changelog else None)
    assert cli("check", *BASE).err == ""
    assert cli("check").err.startswith("base: main (")
    assert cli("check", *BASE, "--today", "never").code == 2


@pytest.mark.parametrize("option", ["--path=pkg", "--namespace=demo", "--used-by=../u.txt"])
def test_a_narrowed_check_reads_even_what_did_not_change(trunk, report, option):
    write({"../u.txt": "demo::f"})
    assert report(*BASE, option).json["summary"]["old"] == 2


def test_a_filter_that_finds_nothing_is_refused(repository, cli):
    commit({"docs/a.py": "x = 1", "docs/b.py": "x = 1"})
    errors = {
        "--namespace d": "the repository: holds no schemas",
        "--path docs/a.py --path docs/b.py": "docs/a.py, docs/b.py: holds no schemas",
        "--path doc": "doc: no such file or folder in git, on either side",
        "--path ..": "..: is outside the repository",
    }
    for words, message in errors.items():
        assert cli("check", *BASE, *words.split()).err.splitlines()[0] == f"error: {message}"
    write({"new/o.cpp": library(A)})
    assert cli("check", *BASE, "--path", "new").code == 0
    assert "no schemas are in that namespace" in cli("check", *BASE, "--namespace", "d").err


def test_a_change_that_excludes_its_own_files_is_warned_of(trunk, cli):
    files = {"geo/a.py": "register_fake(f)", "geo/b.py": "torch.ops.d.f()", "geo/c.py": "x = 1"}
    write({"bccheck.yaml": "exclude: [geo]", "calls.py": "torch.ops.d.f()"} | files)
    warning = "warning: geo/{}.py: is not checked: `exclude` covers it, and grew in this change"
    assert cli("check", *BASE).err.splitlines() == list(map(warning.format, "ab"))
    commit({})
    write({"bccheck.yaml": "exclude: [geo]  # As before.", "geo/a.py": "register_fake(g)"})
    assert cli("check", "--base", "HEAD").err == ""


def test_what_the_config_hides_is_named(trunk, cli):
    commit(
        {f"{name}/o.cpp": library(f"{name}() -> int") for name in ("out", "pkg/old", "pkg/tests")}
        | {"bccheck.yaml": "sources: [pkg]\nexclude: [old]"}
    )
    write({"pkg/old/o.cpp": None})
    assert cli("check", *BASE).out.endswith("; no other operator source changed\n")
    write({"out/o.cpp": None, "pkg/tests/o.cpp": None})
    write({"pkg/old/p.cpp": library("p() -> int"), "pkg/tests/p.cpp": library("q() -> int")})
    result = cli("check", *BASE)
    hidden = "its operators changed, but are not compared"
    assert result.err.splitlines() == [
        "note: skipped 2 changed files that may declare operators, such as pkg/tests/o.cpp; to"
        " check it, name it or its folder with --path or in `sources`",
        f"warning: out/o.cpp: {hidden}: it is not in `sources`",
        f"warning: pkg/old/o.cpp: {hidden}: `exclude` covers it",
        f"warning: pkg/old/p.cpp: {hidden}: `exclude` covers it",
    ]
    assert "out/o.cpp" not in cli("check", *BASE, "--path", "pkg").err


@pytest.mark.parametrize(
    ("config", "options", "folders"),
    [
        ("", ["--path", "app/ops"], ["app/ops"]),
        ("uses_in: [ops/tests, near]", ["--path", "app/ops"], ["app/ops", "app/ops/tests"]),
        ("sources: [ops]", [], ["app/near", "app/ops"]),
        ("", [], ["app/near", "app/ops", "far"]),
    ],
)
def test_where_the_gate_seeks_uses(repository, report, config, options, folders):
    places = "app/near", "app/ops", "app/ops/tests", "far"
    calls = {f"{place}/u.py": "import torch\ntorch.ops.demo.f(a=1)" for place in places}
    commit({"app/ops/o.cpp": library(A), "app/bccheck.yaml": f"version: 1\n{config}", **calls})
    write({"app/ops/o.cpp": library(B)})
    result = report(*BASE, "--config", "app/bccheck.yaml", "--internal", "*", *options)
    paths = [each["new_location"]["path"] for each in result.json["findings"]]
    assert sorted(map(os.path.dirname, paths)) == folders


@pytest.mark.parametrize(
    ("folder", "config", "is_ok"),
    [("a/b", True, False), ("a", True, False), (".", "a/bccheck.yaml", False), ("a", False, True)],
)
def test_the_nearest_config_of_each_tree_is_its_own(repository, folder, config, is_ok):
    files = {"bccheck.yaml": "macros: {NS: top}", "a/b/o.cpp": library(A, namespace="NS")}
    commit(files | {"a/bccheck.yaml": "macros: {NS: one}"})
    write({"a/bccheck.yaml": "macros: {NS: two}"})
    os.chdir(folder)
    assert bccheck.check(base="HEAD", config=config).ok == is_ok


def test_a_config_outside_the_repository_serves_both_sides(repository, report):
    commit({"o.cpp": library(A, namespace="NS")})
    write({"o.cpp": library(B, namespace="NS"), "../c.yaml": "macros: {NS: demo}"})
    assert report(*BASE, "--config", "../c.yaml").found == RENAMED


def test_a_dump_among_the_sources(repository, cli):
    commit(
        {"bccheck.yaml": "sources: [o.cpp, d.txt]", "o.cpp": library(KEPT), "d.txt": f"demo::{A}"}
    )
    write({"d.txt": ["the start", f"demo::{B}"]})
    report = bccheck.check(base="HEAD", config=True)
    assert [each.location for each in report.findings] == [("d.txt", 2)]
    assert report.summary[:2] == (2, 2)
    assert report.warnings == (
        "d.txt: skipped 1 line that is not a schema, first line 1: the start",
    )
    for text, start in (
        ("demo::f(int) -> int", "d.txt:1:"),
        ("the end\n", "d.txt: holds no schemas"),
    ):
        write({"d.txt": text})
        assert refusal(bccheck.check, base="HEAD", config=True).startswith(start)


def test_a_folder_that_is_dropped_from_the_sources_counts_only_if_it_changed(repository):
    commit({"bccheck.yaml": "sources: [a, b]", "a/o.cpp": library(KEPT), "b/o.cpp": library(A)})
    write({"bccheck.yaml": "sources: [a]", "a/o.cpp": library(KEPT, "g() -> int")})
    assert bccheck.check(base="HEAD", config=True).summary.old == 1
    write({"b/o.cpp": library(B)})
    assert verdict(bccheck.check(base="HEAD", config=True)) == "error argument-renamed"


@pytest.mark.parametrize(
    ("then", "is_guarded"),
    [
        ("macros: {NS: demo}", True),
        ("macros: {NS: other}", False),
        ("macros: {", True),
        ("sources: [pkg]", False),
        ("sources: [old]", True),
        ("exclude: [old]", False),
    ],
)
def test_a_release_is_read_with_the_config_that_it_had(repository, report, then, is_guarded):
    commit(
        {"bccheck.yaml": then, "old/o.cpp": library(A, namespace="NS"), "pkg/k.cpp": library(KEPT)}
    )
    git("tag", "v1.0")
    now = "sources: [pkg]\nmacros: {NS: demo}\nreleased: v1.0"
    commit({"bccheck.yaml": now, "old/o.cpp": None, "pkg/p.cpp": library(A)})
    write({"pkg/p.cpp": library(B)})
    assert report(*BASE).found == RENAMED * is_guarded


@pytest.mark.parametrize(
    ("released", "start"),
    [
        ("bad.txt", "bad.txt:1:"),
        ("empty", "empty: holds no schemas"),
        ("v1.0", "v1.0: holds no schemas"),
        ("v9", "the release `v9` is no file or directory: "),
    ],
)
def test_a_release_that_cannot_serve_two_inputs(repository, released, start):
    commit({"a.txt": f"d::{A}", "b.txt": f"d::{B}", "bad.txt": "d::f(int) -> ()", "empty/a.py": ""})
    git("tag", "v1.0")
    assert refusal(bccheck.check, "a.txt", "b.txt", released=released).startswith(start)


def test_in_git_a_release_may_have_had_no_operators_and_may_be_any_input(repository, cli):
    commit({"notes.md": ""})
    git("tag", "v1.0")
    commit({"o.cpp": library(A)})
    write({"o.cpp": library(B), "../vague.cpp": library().replace("}", 'm.def("f", &k); }')})
    result = cli("check", *BASE, "--released", "v1.0")
    assert (result.code, result.err) == (
        0,
        "warning: v1.0 is seen to have none of these operators\n",
    )
    for released in "HEAD:", "-", "../vague.cpp":
        assert cli("check", *BASE, "--released", released, stdin=f"demo::{A}".encode()).code == 1


def test_only_the_latest_is_doubted_on_a_branch_with_a_release_of_its_own(trunk, cli):
    commit({})
    git("tag", "v2.0")
    git("switch", "-qc", "stable", "HEAD^")
    commit({"notes.md": "stable"})
    git("tag", "v1.1")
    write({"pkg/o.cpp": library(B, KEPT), "v2.0": ""})
    assert cli("check", *BASE, "--released", "@latest").err.splitlines()[1:] == [
        "warning: this branch has a release of its own, v1.1, that v2.0 does not take in; to guard"
        " it, give `--released v1.1`"
    ]
    assert cli("check", *BASE, "--released", "v1.1").err == ""


def test_the_hook_says_which_entries_are_not_staged(trunk, cli, monkeypatch):
    def warnings(*options):
        return cli("check", *BASE, *options).err

    commit({"pkg/o.cpp": library(A, KEPT, "g() -> int")})
    write({"pkg/o.cpp": "", "pkg/p.cpp": library("new() -> int")})
    entries = [f"- {{op: demo::{name}, reason: r}}" for name in ("kept", "g", "f")]
    write({"bccheck-allow.yaml": ["allow:", entries[0]]})
    git("add", "-A")
    assert warnings("--staged") == ""
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert warnings("--staged") == (
        "warning: pre-commit hides edits that are not staged; after `bccheck allow`, run"
        " `git add bccheck-allow.yaml`\n"
    )
    write(dict.fromkeys(["bccheck-allow.yaml", "../outside.yaml"], ("allow:", *entries)))
    assert warnings("--staged") == (
        "warning: only an entry that is not staged allows the break of demo::f, demo::g; run"
        " `git add bccheck-allow.yaml`\n"
    )
    assert warnings() == warnings("--staged", "--allowlist", "../outside.yaml") == ""
    assert warnings("--staged", "--level", "operator-removed=warning") == ""


@pytest.mark.parametrize(
    ("then", "version"),
    [("op: demo::f, after: 2999-01-01", "patch"), ("op: demo::f", "minor"), ("[", "minor")],
)
def test_a_deprecation_calls_for_a_minor_version_once(trunk, then, version):
    commit({"bccheck-allow.yaml": f"allow: [{{{then}, reason: r}}]"})
    write({"bccheck-allow.yaml": "allow: [{op: demo::f, after: 2999-01-01, reason: r}]"})
    options = {"changelog": True, "config": True}
    assert bccheck.check(base="HEAD", **options).next_version == version
    assert bccheck.check("HEAD:", ".", **options).next_version == version
    assert bccheck.check(".", ".", **options).next_version == "minor"
    assert bccheck.check(base="HEAD", config=True).deprecated == ()
