"""Shares long work among the machine's cores."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from bccheck.trees.tree import Tree

Progress = Callable[[Sequence[str]], Iterable[str]]
"""Hands out the paths of a scan, and may show how far it has come."""


_Result = TypeVar("_Result")
_MOST_WORKERS = 4
_BATCHES_A_WORKER = 8

_task: Callable[[str], Any]
"""Set in a worker as it starts. It cannot be sent there, but a forked process inherits it."""


def usable_cores() -> int:
    """A worker must inherit the trees that are open, and only on Linux is forking safe."""
    if sys.platform != "linux":
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


def _in_parallel(
    task: Callable[[str], _Result], paths: Sequence[str], workers: int, prepare: Callable[[], None]
) -> Iterator[_Result]:
    """The results in order. `prepare` runs once in each worker."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    # Neighbours import the same modules, so each worker takes a stretch of them at a time.
    batch = len(paths) // (workers * _BATCHES_A_WORKER) + 1
    done = 0
    try:
        pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (task, prepare))
        try:
            for result in pool.map(_run, paths, chunksize=batch):
                done += 1
                yield result
        finally:
            pool.shutdown(wait=done == len(paths), cancel_futures=True)
    except (BrokenExecutor, OSError, NotImplementedError):
        # A sandbox may refuse to start processes, or stop one. The work is the same without them.
        yield from map(task, paths[done:])


def _start(task: Callable[[str], Any], prepare: Callable[[], None]) -> None:
    import threading

    global _task
    _task = task
    gc.freeze()  # A collection would touch all that was inherited, and so copy its memory.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C.
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    prepare()


def _end_with_the_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(0)


def _run(path: str) -> Any:
    return _task(path)


class Work(NamedTuple):
    """How the files of a scan are gone through."""

    progress: Progress = iter
    cores: int = 1

    def over(
        self,
        tree: Tree,
        paths: Sequence[str],
        task: Callable[[str], _Result],
        *,
        worth_sharing: int,
    ) -> Iterator[tuple[str, _Result]]:
        """Runs the task on each path, in workers if there are `worth_sharing` or more."""
        if self.cores < 2 or len(paths) < worth_sharing:
            return ((path, task(path)) for path in self.progress(paths))
        results = _in_parallel(task, paths, self.cores, tree.reopen)
        # The results come first, so that the workers are forked before a progress bar's thread.
        return ((path, result) for result, path in zip(results, self.progress(paths), strict=True))
