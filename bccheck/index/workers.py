"""Shares long work among the machine's cores."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

Progress = Callable[[Sequence[str]], Iterable[str]]
"""Hands out the paths of a scan, and may show how far it has come."""


_Result = TypeVar("_Result")
_Shared = TypeVar("_Shared", bound="Forkable")
_MOST_WORKERS = 4
# Readers cut their own circles, so a collection finds little.
_OBJECTS_A_COLLECTION = 3_000_000
_BATCHES_A_WORKER = 16

_shared: Any
"""Set in a worker as it starts. It cannot be sent there, but a forked process inherits it."""


class Forkable(Protocol):
    def reopen(self) -> None:
        """Called in a forked process, which must not share an open file or pipe with others."""


def usable_cores() -> int:
    """A worker must inherit the trees that are open, and only on Linux is forking safe."""
    if sys.platform != "linux":
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


class Work(NamedTuple):
    """How the files of a scan are gone through."""

    progress: Progress = iter
    cores: int = 1


class Workers(Generic[_Shared]):
    """Processes that are forked when first needed, and keep what they have parsed to the end."""

    def __init__(self, work: Work, shared: _Shared) -> None:
        self._progress, self._cores = work
        self._shared = shared
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Workers[_Shared]:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.stop(waits=error is None)

    def stop(self, *, waits: bool = True) -> None:
        """Further work forks new processes."""
        if self._pool is not None:
            self._pool.shutdown(wait=waits, cancel_futures=True)
            self._pool = None

    def map(
        self, task: Callable[..., _Result], paths: Sequence[str], *more: Any, worth_sharing: int
    ) -> Iterator[tuple[str, _Result]]:
        """Runs `task(shared, path, *more)` on each path, in workers if there are enough."""
        if self._cores < 2 or len(paths) < (2 if self._pool else worth_sharing):
            return ((path, task(self._shared, path, *more)) for path in self._progress(paths))
        results = self._in_parallel(task, paths, more)
        # The results come first, so that the workers are forked before a progress bar's thread.
        return ((path, result) for result, path in zip(results, self._progress(paths), strict=True))

    def _in_parallel(
        self, task: Callable[..., _Result], paths: Sequence[str], more: tuple[Any, ...]
    ) -> Iterator[_Result]:
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
        from multiprocessing import get_context

        # Neighbours import the same modules, so each worker takes a stretch of them at a time.
        batch = len(paths) // (self._cores * _BATCHES_A_WORKER) + 1
        done = 0
        try:
            if self._pool is None:
                forking = get_context("fork")
                self._pool = ProcessPoolExecutor(self._cores, forking, _start, (self._shared,))
            for result in self._pool.map(partial(_run, task, more), paths, chunksize=batch):
                done += 1
                yield result
        except (BrokenExecutor, OSError, NotImplementedError):
            # A sandbox may refuse to start processes, or stop one. The work is the same without.
            self._cores = 1
            yield from (task(self._shared, path, *more) for path in paths[done:])


def _start(shared: Forkable) -> None:
    import threading

    global _shared
    _shared = shared
    gc.freeze()  # A collection would touch all that was inherited, and so copy its memory.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C.
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    shared.reopen()


def _end_with_the_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(0)


def _run(task: Callable[..., Any], more: tuple[Any, ...], path: str) -> Any:
    return task(_shared, path, *more)
