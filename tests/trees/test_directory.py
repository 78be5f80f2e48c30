import pytest

from tests.helpers import git, library, write

FOLDERS = ["src", "build", "third_party", "src/tests", "examples", "benchmarks", "made", "old"]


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
