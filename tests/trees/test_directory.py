import pytest

from tests.helpers import commit, git, library, read_tree, write

FOLDERS = ["src", "build", "third_party", "src/tests", "examples", "benchmarks", "made", "old"]


def define(name):
    return f"import torch\ntorch.library.define('d::{name}', '() -> int')"


@pytest.mark.parametrize("is_repository", [False, True])
def test_a_walk_skips_and_counts(cli, is_repository):
    write({f"{name}/o.cpp": library(f"f{n}() -> int") for n, name in enumerate(FOLDERS)})
    write({".gitignore": "made/\n", "bccheck.yaml": "exclude: old", "src/b.py": "not ( python"})
    if is_repository:
        git("init", "-q")
    result = cli("dump", ".")
    assert result.out == "demo::f0() -> int\n"
    assert result.err == (
        "note: .: skipped 7 paths"
        " (1 benchmark, 1 build, 1 example, 1 excluded, 1 git-ignored, 1 test, 1 vendored)\n"
    )
    assert cli("dump", "src/tests", "made").out == "demo::f3() -> int\ndemo::f6() -> int\n"


def test_a_directory_that_declares_nothing_does_not_pass(cli):
    write({"a/x.py": "x = 1"})
    assert cli("check", "a", "a") == (2, "", "error: a: holds no schemas\n")


@pytest.mark.parametrize("package", ["pkg/dist", "pkg/build", "dist"])
def test_a_python_package_is_no_build_output(package):
    files = {
        f"{package}/__init__.py": "",
        f"{package}/o.py": define("f"),
        "build/o.py": define("g"),
    }
    assert read_tree(files)[0] == ["d::f() -> int"]


@pytest.mark.parametrize("name", ["o_test.py", "test_o.py"])
def test_a_file_named_as_a_test_is_read_only_if_it_is_named_or_imported(cli, name):
    stem = name.removesuffix(".py")
    files = {name: define("f"), "a.py": f"# See {stem}.", "o_test.cpp": library("bad(")}
    assert read_tree(files | {"test_more.py": f"import {stem}"}) == ([], [])
    assert cli("dump", f"tree/{name}").out == "d::f() -> int\n"
    assert read_tree({"a.py": f"def load():\n  from . import {stem}"})[0] == ["d::f() -> int"]


@pytest.mark.parametrize("spelling", ["p/ops", "p/ops/user.py"])
@pytest.mark.parametrize("mark", ["p/__init__.py", "pyproject.toml"])
def test_an_input_may_take_its_helpers_from_elsewhere_in_its_project(cli, spelling, mark):
    helper = "import torch\ndef add(name):\n  torch.library.define(name, '() -> int')\nadd('d::g')"
    write({mark: "", "p/core.py": helper, "p/ops/__init__.py": ""})
    write({"p/ops/user.py": "from p.core import add\nadd('d::f')"})
    assert cli("dump", spelling).out == "d::f() -> int\n"


def test_outside_a_repository_an_ignored_module_is_read_but_not_an_ignored_folder(cli):
    source = 'import torch\ntorch.library.define("demo::{}", "() -> int")'
    modules = {f"p/{path}.py": source.format(path[-1]) for path in ("k/a", "k/hip_b", "made/c")}
    write({"p/.gitignore": "hip_*\nmade/\n", **modules})
    assert cli("dump", "p").out == "demo::a() -> int\ndemo::b() -> int\n"


def test_a_sparse_checkout_has_the_files_that_git_left_out(cli, repository):
    commit({"kept/a.cpp": library("a() -> int"), "left/b.cpp": library("b() -> int")})
    git("sparse-checkout", "set", "kept")
    assert cli("dump", ".").out == "demo::a() -> int\ndemo::b() -> int\n"
    git("sparse-checkout", "disable")
    write({"left/b.cpp": None})
    assert cli("dump", ".").out == "demo::a() -> int\n"
