"""Workers read what one process reads, from every kind of tree."""

import os
import shutil

import pytest

from bccheck.common.errors import BccheckError
from bccheck.index import workers
from bccheck.index.tree_files import TreeFiles
from bccheck.readers.options import SourceOptions
from bccheck.trees.directory import DirectoryTree
from tests.helpers import commit, library, write

FILES = {
    f"src/ops{n}.cpp": f'#include "names.h"\n// {os.urandom(9000).hex()}\n'
    + library(f"f{n}() -> int", namespace="NS")
    for n in range(40)
}


@pytest.fixture
def project(repository, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    monkeypatch.setattr(workers, "usable_cores", lambda: 3)
    commit(FILES | {"src/names.h": "#define NS demo"})
    for kind in ("zip", "gztar"):
        shutil.make_archive("src", kind, "src")
    return sorted(f"demo::f{n}() -> int" for n in range(40))


@pytest.mark.parametrize("spelling", ["src", "HEAD:src", "src.zip", "src.tar.gz"])
def test_workers_read_every_kind_of_tree(project, cli, monkeypatch, spelling):
    started, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: started.append(1) or fork())
    assert (cli("dump", spelling).out.splitlines(), len(started)) == (project, 3)


def test_the_work_is_done_here_if_a_worker_dies(project, cli, monkeypatch):
    monkeypatch.setattr(workers, "_serve", lambda *_: os._exit(1))
    assert cli("dump", "src").out.splitlines() == project


def test_stamps_from_two_processes_must_agree():
    write({"ops.cpp": "one"})
    stamps = TreeFiles(DirectoryTree("."), SourceOptions(), []).stamps
    stamps.confirm({"ops.cpp": stamps["ops.cpp"]})
    with pytest.raises(BccheckError, match=r"ops\.cpp: changed while it was read"):
        stamps.confirm({"ops.cpp": "another"})


def process_of(files, path):
    return os.getpid()


@pytest.fixture
def two_workers():
    shared = workers.Workers(
        workers.Work(cores=2), TreeFiles(DirectoryTree("."), SourceOptions(), [])
    )
    yield shared
    shared.stop()


def test_each_language_starts_in_a_worker_of_its_own(two_workers):
    found = dict(two_workers.map(process_of, ["a.py", "b.cpp"], worth_sharing=2))
    assert len({found["a.py"], found["b.cpp"], os.getpid()}) == 3


def test_spare_work_is_handed_back_once_and_never_lost(two_workers):
    first = list(two_workers.map(process_of, ["a.py"], spare=["b.cpp"], worth_sharing=2))
    rest = list(two_workers.map(process_of, [], worth_sharing=2))
    assert sorted(path for path, _ in first + rest) == ["a.py", "b.cpp"]


def test_a_stopped_worker_is_gone(two_workers):
    (_, process), *_ = two_workers.map(process_of, ["a.py"], worth_sharing=1)
    two_workers.stop()
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
