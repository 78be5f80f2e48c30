"""What the user may not read is never taken for empty, and what is read-only is not replaced."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.helpers import COMMAND, commit, library, write

IS_ROOT = os.geteuid() == 0
FILES = {"a/k.cpp": library("f() -> int"), "a/s/o.cpp": library("g() -> int")}
ALLOW = ("allow", "d::f", "--keep", "--reason", "r")


def run(*arguments):
    """Runs bccheck without root's right to open any file."""
    if IS_ROOT and not shutil.which("setpriv"):
        pytest.skip("root cannot give up its rights here")
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if IS_ROOT else []
    result = subprocess.run([*prefix, *COMMAND, *arguments], capture_output=True, text=True)
    if result.stderr.startswith("setpriv"):
        pytest.skip("root cannot give up its rights here")
    return result.returncode, result.stderr


@pytest.mark.parametrize("mode", [0o000, 0o444, 0o111])
@pytest.mark.parametrize("is_in_git", [False, True])
def test_a_folder_that_cannot_be_read_stops_the_run(request, mode, is_in_git):
    if is_in_git:
        request.getfixturevalue("repository")
        commit({"a/k.cpp": FILES["a/k.cpp"]})
    write(FILES)
    os.chmod("a/s", mode)
    code, error = run("check", "--base", "HEAD") if is_in_git else run("dump", "a")
    assert code == 2
    assert "s` cannot be read" in error


@pytest.mark.parametrize(
    ("folder", "more"),
    [
        ("a/build", {}),
        ("other", {}),
        ("a/data", {".gitignore": "data/"}),
        ("a/data", {"bccheck.yaml": "exclude: [data]"}),
    ],
)
def test_a_folder_that_is_passed_over_need_not_be_readable(repository, folder, more):
    write(FILES | more | {f"{folder}/x.cpp": "int x;"})
    os.chmod(folder, 0)
    assert run("dump", "a")[0] == 0


def test_a_read_only_allowlist_is_not_replaced():
    write({"bccheck-allow.yaml": "allow: []"})
    os.chmod("bccheck-allow.yaml", 0o444)
    code, error = run(*ALLOW)
    assert (code, "Permission denied" in error) == (2, True)
    assert "d::f" not in Path("bccheck-allow.yaml").read_text()


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a file away")
def test_an_allowlist_keeps_its_owner(cli):
    write({"bccheck-allow.yaml": "allow: []"})
    os.chown("bccheck-allow.yaml", 1234, 1235)
    assert cli(*ALLOW).code == 0
    after = os.stat("bccheck-allow.yaml")
    assert (after.st_uid, after.st_gid) == (1234, 1235)
