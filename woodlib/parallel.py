"""All parallel work: joblib tasks on one thread each, with a progress bar."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from woodlib import keys
from woodlib.progress import progress

T = TypeVar("T")
R = TypeVar("R")

_WORTH_PROCESSES = 100  # images, which repay the second that a worker takes to start

_limit_lock = threading.Lock()
_limit_holders = 0
_limit_undo: tuple[Any, int]


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS, OpenMP and OpenCV to one thread.

    Their threads would fight the workers, and sums would be rounded differently for each
    number of workers. The limits are shared by the process, so the last to leave lifts them.
    """
    global _limit_holders, _limit_undo
    with _limit_lock:
        if not _limit_holders:
            _limit_undo = _thread_pools(len(sys.modules)).limit(limits=1), cv2.getNumThreads()
            cv2.setNumThreads(1)
        _limit_holders += 1
    try:
        yield
    finally:
        with _limit_lock:
            _limit_holders -= 1
            if not _limit_holders:
                _limit_undo[0].restore_original_limits()
                cv2.setNumThreads(_limit_undo[1])


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()


def better_in_threads(count: int, *code: Any) -> bool:
    """Whether to keep work on `count` images in this process, though it makes many short calls.

    Those wait for the GIL, so two threads can be slower than one.
    """
    return count < _WORTH_PROCESSES or not keys.same_in_every_process(*code)


def run_all(
    function: Callable[[T], R],
    tasks: Sequence[T],
    n_jobs: int,
    description: str,
    *,
    threads: bool = False,
    batch: int = 1,
) -> list[R]:
    """`function` of each task, in order.

    Ask for `threads` where `function` releases the GIL, which saves starting processes, and for a
    `batch` where a task takes milliseconds.
    """
    if not tasks:
        return []
    batch = min(batch, math.ceil(len(tasks) / (4 * joblib.effective_n_jobs(n_jobs))))
    # Tuples, which Dask does not scatter: what it scattered is lost with a worker that dies.
    batches = [tuple(tasks[start : start + batch]) for start in range(0, len(tasks), batch)]
    parallel = joblib.Parallel(
        n_jobs=n_jobs if len(batches) > 1 else 1,
        prefer="threads" if threads else None,
        batch_size=1,
        return_as="generator",
    )
    results: list[R] = []
    run = partial(_run_batch, function, os.getpid(), Path.cwd())
    with one_thread(), progress(len(tasks), description) as bar:
        for done in parallel(map(joblib.delayed(run), batches)):
            results += done
            bar.update(len(done))
    return results


def _run_batch(
    function: Callable[[T], R], caller: int, folder: Path, tasks: Sequence[T]
) -> list[R]:
    if os.getpid() != caller:  # a worker may have started before the caller changed folder
        with suppress(OSError):
            os.chdir(folder)
    # Once glibc has freed a block this large, it keeps smaller ones for the next image. Otherwise
    # it hands each back to the system, which takes a quarter of the time.
    np.empty(2**24, np.uint8)
    with one_thread():
        return [function(task) for task in tasks]
