"""bccheck as users get it: a wheel, a git address, a pre-commit hook and a GitHub action."""

import os
import shutil
import subprocess
import sys
import zipfile
from datetime import date, timedelta
from pathlib import Path

import pytest
import yaml

from tests.helpers import ROOT, commit, fences, git, library, write

SCAN, RENAMED = "scan(Tensor x, int step) -> Tensor", "scan(Tensor x, int stride) -> Tensor"
KEPT = "kept() -> int"
SNIPPETS = {
    info.partition("title=")[2]: text
    for page in ("docs/ci.md", "docs/library.md")
    for info, text in fences(ROOT / page)
}


def shell(*command, **env):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(list(map(str, command)), env=os.environ | env, **output)


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """A repository with the package as it is now, committed or not."""
    top = tmp_path_factory.mktemp("published")
    shutil.copytree(ROOT / "bccheck", top / "bccheck", ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, top)
    clean = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "start"]):
        subprocess.run(["git", *author, *step], cwd=top, env=clean, check=True)
    return top


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_an_installed_copy_runs_from_elsewhere(published, form):
    pip, source = [sys.executable, "-m", "pip"], f"git+{published.as_uri()}"
    if form == "wheel":
        built = shell(*pip, "wheel", "--no-deps", published)
        assert built.returncode == 0, built.stdout
        (source,) = Path().glob("*.whl")
        assert "bccheck/py.typed" in zipfile.ZipFile(source).namelist()
    if form == "sdist":
        built = shell(sys.executable, "-m", "build", "--sdist", "--outdir", ".", published)
        assert built.returncode == 0, built.stdout
        (source,) = Path().glob("*.tar.gz")
    shell(sys.executable, "-m", "venv", "--without-pip", "env")
    installed = shell(*pip, "--python", "env/bin/python", "install", source)
    assert installed.returncode == 0, installed.stdout
    done = shell("env/bin/bccheck", "check", "torch@2.13", "torch@2.14")
    assert (done.returncode, "\n8 broken" in done.stdout) == (1, True)
    write({"site/torch/version.py": "__version__ = '2.13.0'"})
    assert "0 packages on PyTorch" in shell("env/bin/bccheck", "doctor", "site").stdout


@pytest.fixture
def hooked(published, repository, on_path, tmp_path_factory, monkeypatch):
    """The manual's hook on a branch, whose trunk has gained an operator since it left."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.getbasetemp() / "pre-commit"))
    config = SNIPPETS[".pre-commit-config.yaml"]
    config = config.replace("https://github.com/OWNER/bccheck", str(published))
    write({".pre-commit-config.yaml": config, "ops.cpp": library(KEPT, SCAN)})
    assert shell("pre-commit", "install", "-t", "pre-commit", "-t", "pre-push").returncode == 0
    git("add", "-A")
    git("commit", "-qm", "start")
    commit({"ops.cpp": library(KEPT, SCAN, "later() -> int")})
    git("switch", "-qc", "topic", "HEAD^")


def try_commit(*options):
    return shell("git", "commit", "-m", "change", *options)


def test_the_hook_judges_what_is_being_committed(hooked):
    write({"ops.cpp": library(KEPT, SCAN, "mine() -> int")})
    git("add", "ops.cpp")
    write({"ops.cpp": library(KEPT, RENAMED, "mine() -> int")})
    assert try_commit().returncode == 0
    for options in (["-a"], ["ops.cpp"]):
        assert "error[argument-renamed]" in try_commit(*options).stdout
    git("add", "ops.cpp")
    write({"ops.cpp": library(KEPT, SCAN, "mine() -> int")})
    assert try_commit().returncode == 1
    git("rm", "-qf", "ops.cpp")
    assert "error[operator-removed]" in try_commit().stdout
    assert git("rev-list", "--count", "HEAD") == "2"


def test_the_hook_at_a_push_and_in_ci(hooked):
    git("init", "-q", "--bare", "../remote.git")
    git("remote", "add", "origin", "../remote.git")
    git("push", "-q", "origin", "main")
    commit({"notes.txt": "harmless"})
    git("push", "-q", "origin", "topic")
    assert shell("pre-commit", "run", "--all-files", GITHUB_BASE_REF="main").returncode == 0
    commit({"ops.cpp": library(KEPT, RENAMED)})
    assert "argument-renamed" in shell("git", "push", "origin", "topic").stdout
    assert shell("pre-commit", "run", "--all-files", GITHUB_BASE_REF="main").returncode == 1


def test_a_library_from_commit_to_release(hooked, cli):
    def committed(*schemas):
        write({"ops.cpp": library(KEPT, *schemas)})
        git("add", "-A")
        return try_commit()

    def release(tag):
        git("switch", "-q", "main")
        git("reset", "-q", "--hard", "topic")
        git("tag", tag)

    sweep = "sweep(Tensor x, int {}) -> Tensor"
    for argument in ("a", "b", "c"):
        assert committed(SCAN, sweep.format(argument)).returncode == 0
    release("v1.0.0")
    write({"bccheck.yaml": "released: '@latest'"})
    assert "error[operator-removed] demo::scan" in committed(sweep.format("c")).stdout

    tomorrow = str(date.today() + timedelta(days=2))
    write({"ops.cpp": library(KEPT, SCAN, sweep.format("c"))})
    assert cli("allow", "demo::scan", "--after", tomorrow, "--reason", "use sweep").code == 0
    assert committed(SCAN, sweep.format("c")).returncode == 0
    assert f"only from {tomorrow}" in committed(sweep.format("c")).stdout
    config = Path(".pre-commit-config.yaml")
    config.write_text(f"{config.read_text()}        args: [--today, '{tomorrow}']\n")
    assert committed(sweep.format("c")).returncode == 0

    assert cli("allow", "--prune").out == "0 dropped, 1 kept\n"
    notes = cli("diff", "@latest:", ".", "--format", "markdown", "--today", tomorrow)
    assert (notes.code, "**major**" in notes.out) == (0, True)
    assert "- `demo::scan`: the operator was removed. Reason: use sweep" in notes.out


def test_the_hook_shows_that_an_entry_is_not_staged(hooked, cli):
    write({"ops.cpp": library(KEPT, RENAMED)})
    cli("allow", "demo::scan", "--reason", "r")
    done = try_commit("-a")
    assert (done.returncode, "git add bccheck-allow.yaml" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("schemas", "shown"),
    [
        ((KEPT, SCAN, "new() -> int"), ""),
        ((KEPT, RENAMED), "argument-renamed"),
        ((), "operator-removed"),
    ],
)
def test_lintrunner_runs_the_snippet(repository, on_path, monkeypatch, schemas, shown):
    monkeypatch.setenv("XDG_DATA_HOME", os.path.abspath("../data"))
    commit({"csrc/ops.cpp": library(KEPT, SCAN), ".lintrunner.toml": SNIPPETS[".lintrunner.toml"]})
    git("switch", "-qc", "topic")
    commit({"csrc/ops.cpp": library(*schemas)})
    done = shell("lintrunner", "--merge-base-with", "main")
    assert done.returncode == bool(shown), done.stdout
    assert (f"Error (BCCHECK) {shown}" if shown else "No lint issues") in done.stdout


def run_step(number, published, **inputs):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    step = action["runs"]["steps"][number]
    values = {name: each["default"] for name, each in action["inputs"].items()} | inputs
    env = {key: values[text.split(".")[1].rstrip(" }")] for key, text in step["env"].items()}
    env |= {"RUNNER_TEMP": os.path.abspath(".."), "GITHUB_ACTION_PATH": str(published)}
    env |= {"GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": os.path.abspath("../summary.md")}
    return shell("bash", "-eo", "pipefail", "-c", step["run"], **env)


def test_a_branch_is_blamed_only_for_its_own_change(hooked, published, cli):
    installed = run_step(0, published, python=sys.executable)
    assert installed.returncode == 0, installed.stdout
    write({"notes.txt": "no operator"})
    git("add", "-A")
    assert try_commit().returncode == 0
    assert cli("check", "--base", "main").code == run_step(1, published).returncode == 0

    write({"ops.cpp": library(KEPT, RENAMED)})
    assert "--> ops.cpp:3\n" in cli("check", "--base", "main").out
    assert "--> ops.cpp:3\n" in try_commit("-a").stdout
    commit({})
    checked = run_step(1, published, base="main", profile="strict", args="-o sarif=../r.sarif")
    assert checked.returncode == 1
    assert checked.stdout.startswith("::error file=ops.cpp,line=3,col=25,endColumn=35,title=arg")
    assert "demo::scan" in Path("../summary.md").read_text()
    assert os.path.exists("../r.sarif")
    git("tag", "v1.0", "HEAD")
    assert run_step(1, published, base="main", released="@latest").returncode == 0

    job = yaml.safe_load(SNIPPETS[".gitlab-ci.yml"])["bccheck"]
    assert (
        shell("bash", "-c", *job["script"], CI_MERGE_REQUEST_DIFF_BASE_SHA="main").returncode == 1
    )
    assert {"if": "$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"} in job["rules"]
    assert all(os.path.exists(name) for name in job["artifacts"]["reports"].values())


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action_and_the_readmes_workflow(repository):
    name = ".github/workflows/bccheck.yml"
    workflow = SNIPPETS[name].replace("OWNER/bccheck@main", "./") + "        with:\n"
    write({"action.yml": (ROOT / "action.yml").read_text()})
    for key, code in ("base", 0), ("no-such-input", 1):
        write({name: f"{workflow}          {key}: main\n"})
        done = shell("actionlint")
        assert done.returncode == code, done.stdout
