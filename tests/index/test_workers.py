"""Workers read what one process reads, from every kind of tree."""

import os
import shutil

import pytest

from bccheck.index import workers
from tests.helpers import commit, library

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
