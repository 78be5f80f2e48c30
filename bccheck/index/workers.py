"""Shares long work among the machine's cores."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from bccheck.common.matching import group
from bccheck.readers.languages import language_of

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from bccheck.index.tree_files import TreeFiles

Progress = Callable[[Sequence[str]], Iterable[str]]
"""Hands out the paths of a scan, and may show how far it has come."""

_Result = TypeVar("_Result")
_MOST_WORKERS = 4
# Readers cut their own circles, so a collection finds little.
_OBJECTS_A_COLLECTION = 3_000_000
_BATCHES_A_WORKER = 16


def usable_cores() -> int:
    """A worker must inherit the trees that are open, and only on Linux is forking safe."""
    if sys.platform != "linux":
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


class Work(NamedTuple):
    """How the files of a scan are gone through."""

    progress: Progress = iter
    cores: int = 1


class _Worker:
    """A forked process that runs a task on one batch of paths at a time."""

    def __init__(self, files: TreeFiles, prefers_cpp: bool) -> None:
        from multiprocessing import Pipe

        self.prefers_cpp = prefers_cpp
        self.batch: list[str] = []
        self._job: object = None
        self.pipe, other_end = Pipe()
        self._process = os.fork()
        if self._process == 0:
            try:
                self.pipe.close()
                _serve(other_end, files)
            finally:  # After an error, the parent does the work itself and meets the same one.
                os._exit(0)
        other_end.close()

    def start(self, job: object, batch: list[str]) -> None:
        """A job may be large, so it is sent only with its first batch."""
        self.pipe.send((None if job is self._job else job, batch))
        self._job, self.batch = job, batch

    def stop(self) -> None:
        self.pipe.close()
        with contextlib.suppress(ChildProcessError, ProcessLookupError):
            os.kill(self._process, signal.SIGKILL)
            os.waitpid(self._process, 0)


def _serve(pipe: Connection, files: TreeFiles) -> None:
    """It ends with an error once the parent has closed the pipe, or has died."""
    gc.freeze()  # A collection would touch all that was inherited, and so copy its memory.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    files.tree.reopen()
    while True:
        job, batch = pipe.recv()
        if job:
            task, arguments = job
        pipe.send([task(files, path, *arguments) for path in batch])


class Workers:
    """Processes that are forked when first needed, and keep what they have parsed to the end."""

    def __init__(self, work: Work, files: TreeFiles) -> None:
        self._progress, self._cores = work
        self._files = files
        self._workers: list[_Worker] = []
        self._last_task: object = None

    def stop(self) -> None:
        """Further work forks new processes."""
        while self._workers:
            self._workers.pop().stop()

    def map(
        self,
        task: Callable[..., _Result],
        paths: Sequence[str],
        *arguments: Any,
        worth_sharing: int,
        spare: Sequence[str] = (),
    ) -> Iterator[tuple[str, _Result]]:
        """Runs `task(files, path, *arguments)` on each path, in any order.

        A worker that would be idle takes `spare` paths. Their results may come with those of the
        next call, which must have the same task. A call with no spare paths waits for them all.
        """
        left, shown = set(paths), iter(self._progress(paths))
        is_long = len(paths) + len(spare) >= worth_sharing
        # Workers that did the same task last have parsed much of what it needs.
        if (self._cores > 1 and is_long) or (self._workers and task is self._last_task):
            self._last_task = task
            try:
                for path, result in self._in_parallel((task, arguments), paths, spare):
                    if path in left:
                        left.remove(path)
                        next(shown)
                    yield path, result
            except (EOFError, OSError):
                # A sandbox may refuse to start a process, or may stop one.
                self.stop()
                self._cores = 1
        for _, path in zip(shown, [each for each in paths if each in left], strict=True):
            yield path, task(self._files, path, *arguments)

    def _in_parallel(
        self, job: object, paths: Sequence[str], spare: Sequence[str]
    ) -> Iterator[tuple[str, Any]]:
        from multiprocessing.connection import wait

        while len(self._workers) < self._cores:
            self._workers.append(_Worker(self._files, prefers_cpp=len(self._workers) % 2 == 1))
        left = set(paths)
        under_way = {path for worker in self._workers for path in worker.batch}
        queues = group(
            (path for path in (*paths, *spare) if path not in under_way),
            lambda path: (language_of(path) == "cpp", path in left),
        )
        finished: list[tuple[str, Any]] = []
        while True:
            for worker in self._workers:
                if not worker.batch and (batch := self._next_batch(queues, worker.prefers_cpp)):
                    worker.start(job, batch)
            yield from finished
            busy = [worker for worker in self._workers if worker.batch]
            if not busy or (spare and not left):
                return
            finished, ready = [], wait([worker.pipe for worker in busy])
            for worker in busy:
                if worker.pipe in ready:
                    finished += zip(worker.batch, worker.pipe.recv(), strict=True)
                    left.difference_update(worker.batch)
                    worker.batch = []

    def _next_batch(self, queues: dict[tuple[bool, bool], list[str]], is_cpp: bool) -> list[str]:
        """A worker keeps to one language, so that few headers and modules are parsed by two."""
        for key in (is_cpp, True), (is_cpp, False), (not is_cpp, True), (not is_cpp, False):
            if queue := queues.get(key):
                # Neighbours import the same modules, so a batch is a stretch of them.
                size = len(queue) // (self._cores * _BATCHES_A_WORKER) + 1
                queues[key] = queue[size:]
                return queue[:size]
        return []
