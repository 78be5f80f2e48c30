"""Workers read what one process reads, from every kind of tree."""

import gc
import os
import shutil
import sys

import pytest

from bccheck.common.errors import BccheckError
from bccheck.index import workers
from bccheck.index.run import Index
from bccheck.index.tree_files import TreeFiles
from bccheck.readers.options import SourceOptions
from bccheck.trees.directory import DirectoryTree
from tests.helpers import commit, library, write
from tests.index.scans import HELPER, scan, schemas_of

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
def test_workers_read_every_kind_of_tree(project, cli, parsed, monkeypatch, spelling):
    started, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: started.append(1) or fork())
    assert (cli("dump", spelling).out.splitlines(), len(started)) == (project, 3)
    assert parsed == []  # If a worker had failed, this process would have read its files.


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


@pytest.mark.parametrize(
    ("platform", "cores", "usable"), [("linux", 3, 3), ("linux", 9, 4), ("darwin", 9, 1)]
)
def test_the_usable_cores(monkeypatch, platform, cores, usable):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(os, "sched_getaffinity", {0: range(cores)}.get)
    assert workers.usable_cores() == usable


def other_task(files, path):
    return os.getpid()


def test_short_work_is_shared_only_with_workers_that_did_its_like(two_workers):
    def is_shared(task, **options):
        ((_, process),) = two_workers.map(task, ["a.py"], **options)
        return process != os.getpid()

    assert not is_shared(process_of, worth_sharing=2)
    assert is_shared(process_of, worth_sharing=1)
    assert not is_shared(other_task, worth_sharing=2)
    assert is_shared(process_of, worth_sharing=2)
    two_workers.stop()
    assert not is_shared(process_of, worth_sharing=2)


def test_where_no_process_may_start_that_is_tried_once(two_workers, monkeypatch):
    tries = []

    def refuse():
        tries.append(1)
        raise PermissionError

    monkeypatch.setattr(os, "fork", refuse)
    for _ in range(2):
        assert dict(two_workers.map(process_of, ["a"], worth_sharing=1)) == {"a": os.getpid()}
    assert tries == [1]


def fails_in_a_worker(files, path, parent):
    if path == "b.py" and os.getpid() != parent:
        raise ValueError
    return path.upper()


@pytest.mark.parametrize("cores", [1, 2])
def test_each_path_is_shown_and_done_once_whoever_does_it(cores):
    paths, shown = ["a.py", "b.py", "c.cpp"], []

    def progress(given):
        for path in given:
            shown.append(path)
            yield path
        shown.append("end")

    shared = workers.Workers(
        workers.Work(progress, cores), TreeFiles(DirectoryTree("."), SourceOptions(), [])
    )
    results = list(shared.map(fails_in_a_worker, paths, os.getpid(), worth_sharing=1))
    assert sorted(results) == [(path, path.upper()) for path in paths]
    assert shown == [*paths, "end"]


def test_a_worker_gets_the_files_and_the_arguments(two_workers):
    ((_, (process, *given)),) = two_workers.map(echo, ["a.py"], 1, 2, worth_sharing=1)
    assert (process != os.getpid(), given) == (True, [os.getcwd(), "a.py", 1, 2])


def echo(files, *given):
    return os.getpid(), files.tree.top, *given


def collector(files, path):
    return gc.get_freeze_count() > 0, gc.get_threshold()[0]


def test_a_worker_seldom_collects_garbage(two_workers):
    assert dict(two_workers.map(collector, ["a"], worth_sharing=1)) == {"a": (True, 3_000_000)}


@pytest.fixture
def batches(monkeypatch):
    """What the workers are sent: whether with the job, and the paths."""
    from multiprocessing.connection import Connection

    sent, send = [], Connection.send

    def recording(pipe, message):
        if isinstance(message, tuple):
            sent.append((message[0] is not None, message[1]))
        send(pipe, message)

    monkeypatch.setattr(Connection, "send", recording)
    return sent


def test_batches_are_stretches_that_shrink_and_the_job_is_sent_once(two_workers, batches):
    paths = [f"{n}.py" for n in range(66)]
    assert len(list(two_workers.map(process_of, paths, worth_sharing=1))) == 66
    assert [path for _, batch in batches for path in batch] == paths
    assert [len(batch) for _, batch in batches] == [3, *[2] * 16, *[1] * 31]
    assert [has_job for has_job, _ in batches] == [True] * 2 + [False] * 46


@pytest.mark.parametrize(
    ("paths", "spare", "first"),
    [
        (["a.cpp", "b.cpp", "c.py", "d.py"], [], ["c.py", "a.cpp"]),
        (["a.py", "b.py"], ["c.py", "d.cpp"], ["a.py", "d.cpp"]),
        (["a.py", "b.py"], ["c.py"], ["a.py", "b.py"]),
        (["a.py"], ["c.py"], ["a.py", "c.py"]),
    ],
)
def test_a_worker_keeps_to_its_language_and_does_spare_work_last(
    two_workers, batches, paths, spare, first
):
    list(two_workers.map(process_of, paths, spare=spare, worth_sharing=1))
    assert [batch for _, (batch,) in batches[:2]] == first


def held_up(files, path, gate):
    if path == "slow.cpp":
        os.read(gate, 1)


def test_spare_work_is_not_waited_for_nor_started_twice(two_workers, batches):
    gate, opener = os.pipe()
    first = two_workers.map(held_up, ["a.py"], gate, spare=["slow.cpp"], worth_sharing=1)
    assert dict(first) == {"a.py": None}
    os.write(opener, b"..")
    assert dict(two_workers.map(held_up, ["slow.cpp"], gate, worth_sharing=1)) == {"slow.cpp": None}
    assert [batch for _, batch in batches] == [["a.py"], ["slow.cpp"]]
    os.close(gate)
    os.close(opener)


def test_a_run_keeps_the_workers_of_its_last_two_scans(monkeypatch):
    stopped, stop = [], workers.Workers.stop
    monkeypatch.setattr(workers.Workers, "stop", lambda self: stopped.append(self) or stop(self))
    index, counts = Index(), []
    for name in "abc":
        scan({}, index=index, name=name)
        counts.append(len(stopped))
    index.close()
    assert (counts, len(set(stopped))) == ([0, 0, 1], 3)


def test_what_waits_for_no_import_is_spare_work_in_an_earlier_round(monkeypatch):
    rounds, run = [], workers.Workers.map

    def recording(self, task, paths, *arguments, **options):
        rounds.append((paths, options.get("spare")))
        return run(self, task, paths, *arguments, **options)

    monkeypatch.setattr(workers.Workers, "map", recording)
    user = "from kit import add\nadd('d::f')\ntorch.library.define('d::g', '() -> int')"
    files = {"kit.py": HELPER, "user.py": f"import torch\n{user}", "a.cpp": library("h() -> int")}
    assert len(schemas_of(scan(files))) == 3
    assert rounds[1] == (["kit.py"], ["a.cpp"])
