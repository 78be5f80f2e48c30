"""The store costs only time, whatever happens to it, and stays small."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from bccheck.common import limits
from bccheck.index import store
from tests.helpers import COMMAND, commit, git, library, spawn, write

SOURCE = {"b.cpp": library("b() -> int")}


@pytest.fixture(autouse=True)
def cache(isolated, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("../cache"))


def stored():
    (file,) = Path("../cache/bccheck").glob("index-*")
    return file


@pytest.mark.parametrize("fault", ["altered", "cut", "empty", "shared"])
def test_a_damaged_or_shared_store_is_made_anew(cli, parsed, fault):
    write(SOURCE)
    first = cli("dump", ".")
    assert (cli("dump", "."), parsed) == (first, ["b.cpp"])
    whole = stored().read_bytes()
    damaged = {"altered": whole.replace(b"-> int", b"-> str"), "cut": whole[:5000], "empty": b""}
    stored().write_bytes(damaged.get(fault, whole))
    stored().chmod(0o666 if fault == "shared" else 0o600)
    assert (cli("dump", "."), cli("dump", "."), parsed) == (first, first, ["b.cpp"] * 2)


def test_a_locked_store_is_read_but_not_written(cli):
    write(SOURCE)
    cli("dump", ".")
    before = stored().read_bytes()
    write({"c.cpp": library("c() -> int")})
    with closing(sqlite3.connect(stored(), isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert spawn("dump", ".").stdout == "demo::b() -> int\ndemo::c() -> int\n"
    assert stored().read_bytes() == before


def test_a_store_that_cannot_be_opened_for_writing_still_spares_the_reading(
    cli, parsed, monkeypatch
):
    write(SOURCE)
    first = cli("dump", ".")
    monkeypatch.setattr(store, "_creating", lambda path, flags: os.open("/nowhere/x", flags))
    assert (cli("dump", "."), parsed) == (first, ["b.cpp"])


def test_a_full_disk_changes_nothing():
    write(SOURCE)
    full = ["bash", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "-", *COMMAND, "dump", "."]
    for command in full, full, full[4:]:
        assert subprocess.check_output(command, text=True) == "demo::b() -> int\n"


def test_runs_may_overlap():
    write({f"p{n}/a.cpp": library(f"f{n}() -> int") for n in range(6)} | {"setup.py": ""})
    for _ in range(2):
        commands = [[*COMMAND, "dump", f"p{n}"] for n in range(6)]
        runs = [subprocess.Popen(each, stdout=subprocess.PIPE, text=True) for each in commands]
        assert [run.communicate()[0] for run in runs] == [
            f"demo::f{n}() -> int\n" for n in range(6)
        ]


def test_only_its_own_files_are_deleted(cli, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_FILES", 3)
    os.makedirs("../cache/bccheck", mode=0o700)
    write({"../cache/bccheck/index-of-mine.txt": ""})
    for n in range(5):
        write({f"p{n}/b.cpp": SOURCE["b.cpp"]})
        cli("dump", f"p{n}")
    left = os.listdir("../cache/bccheck")
    assert (len(left), "index-of-mine.txt" in left) == (4, True)


def test_old_versions_of_a_file_are_forgotten(report, repository, monkeypatch):
    monkeypatch.setattr(store, "_SPARE_CONTENTS", 5)
    entries = "".join(f"- func: d::f{n}(Tensor x) -> Tensor\n" for n in range(300))
    commit({"ops.yaml": entries})
    sizes = []
    for n in range(20):
        write({"ops.yaml": entries.replace(f"f{n}(Tensor x", f"f{n}(Tensor y")})
        assert report("--base", "HEAD").found == [("argument-renamed", f"d::f{n}")]
        sizes.append(stored().stat().st_size)
    assert sizes[-1] < 2 * sizes[0]
    with closing(sqlite3.connect(stored())) as database:
        assert database.execute("SELECT count(*) FROM contents").fetchone()[0] < 12


@pytest.mark.parametrize(
    ("statement", "is_read"),
    [
        ('m.impl("other", &other);', False),
        ('m.impl(TORCH_SELECTIVE_NAME("demo::scan"), &scan);', True),
        ('m.impl("sc" "an", &scan);', True),
        ("m.impl(NAME, &scan);", True),
        ("ADD_KERNELS(m);", True),
    ],
)
def test_the_gate_reads_only_the_kernels_that_may_be_for_the_change(
    cli, repository, parsed, statement, is_read
):
    kernels = f"TORCH_LIBRARY_IMPL(demo, CPU, m) {{\n  {statement}\n}}\n"
    commit({"ops.cpp": library("scan(Tensor x) -> Tensor"), "cpu.cpp": kernels})
    write({"ops.cpp": library("scan(Tensor x, int n=1) -> Tensor")})
    cli("check", "--base", "HEAD")
    assert ("cpu.cpp" in parsed) == is_read


def test_a_warm_hook_does_not_read_the_merge_base_again(cli, repository, parsed, monkeypatch):
    schemas = [f"f{n}(Tensor x) -> Tensor" for n in range(3)]
    user = "from aliases import f\nimport torch\nlib = torch.library.Library('more', 'DEF')\n"
    user += "lib.define('g(Tensor x) -> Tensor')\nf(1)\n"
    aliases = "import torch\nf = torch.ops.demo.f0\n"
    commit({"ops.cpp": library(*schemas), "aliases.py": aliases, "user.py": user})
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    git("switch", "-qc", "topic")
    commit({"notes.txt": "A commit of its own."})
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    for kept in schemas[:2], schemas[::2]:
        parsed.clear()
        write({"ops.cpp": library(*kept)})
        git("add", "-A")
        assert cli("check", "--staged").code == 1
    assert parsed == ["ops.cpp"]
