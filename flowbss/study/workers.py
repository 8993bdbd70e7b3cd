"""Spreading jobs over this computer's cores, or over a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

from ..cores import cores as available
from ..cores import one_blas_thread, one_core
from ..errors import FlowbssError
from ..kernels import library

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
MAX_WORKERS = 256
# Forking needs no `__main__` guard in the user's script, and keeps the nodes defined there.
START = "fork" if sys.platform == "linux" else "spawn"


def cores(workers: int | None = None) -> int:
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise FlowbssError(f"there cannot be {workers} workers.", f"Give 1 to {MAX_WORKERS}.")
    return workers or available()


def preload(*modules: str) -> None:
    """Forked workers share what is imported here, where each would take a second to import it again."""
    for name in modules if START == "fork" else ():
        library(name)


def single_threaded(function: Callable[[Job], Outcome], job: Job) -> Outcome:
    """Workers already fill the cores, and results then do not depend on where they ran."""
    library("scipy.linalg")  # its BLAS must be loaded to be limited
    with one_blas_thread, one_core():
        return function(job)


def run_all(
    function: Callable[[Job], Outcome], jobs: Iterable[Job], workers: int, scheduler: str | None = None
) -> Iterator[tuple[Job, Outcome | None]]:
    """Each job with its outcome, as they finish. None means that the job kills the process that runs it."""
    task, waiting = partial(single_threaded, function), iter(jobs)

    def run(jobs: Iterator[Job], workers: int) -> Generator[tuple[Job, Outcome], None, list[Job]]:
        with _cluster(scheduler) if scheduler else _pool(workers) as pool:
            return (yield from _until_a_death(task, jobs, pool))

    # A dying worker takes all its jobs along. Only one that also dies when it runs alone is to blame.
    while suspects := (yield from run(waiting, workers)):
        for job in suspects:
            if (yield from run(iter([job]), 1)):
                yield job, None


class _Pool(NamedTuple):
    executor: Executor
    size: Callable[[], int]  # a cluster may grow
    death: type[Exception]  # what a job raises if its worker died


def _until_a_death(
    task: Callable[[Job], Outcome], jobs: Iterator[Job], pool: _Pool
) -> Generator[tuple[Job, Outcome], None, list[Job]]:
    """Yields finished jobs, and returns those that were lost with a worker."""
    running: dict[Future[Outcome], Job] = {}
    lost: list[Job] = []
    while True:
        for job in islice(jobs, 0 if lost else max(0, 2 * pool.size() - len(running))):
            try:  # bound in a partial, the job is not searched for Dask's own task syntax
                running[pool.executor.submit(partial(task, job))] = job
            except BrokenExecutor:
                lost.append(job)
        if not running:
            return lost
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            if isinstance(future.exception(), pool.death):
                lost.append(running.pop(future))
            else:
                yield running.pop(future), future.result()


@contextmanager
def _pool(workers: int) -> Iterator[_Pool]:
    preload("numba", "scipy.linalg")
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context(START), _start_worker) as executor:
        try:
            if executor.submit(int).exception():  # no job is to blame for a worker that dies of an empty one
                raise FlowbssError(
                    "a worker process stopped as it started. On macOS and Windows each one imports your script.",
                    'Put the script\'s work under `if __name__ == "__main__":`, or pass workers=1.',
                )
            yield _Pool(executor, lambda: workers, BrokenExecutor)
        except BaseException:
            for child in set(multiprocessing.active_children()) - others:
                child.kill()
            raise


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    sys.stderr = sys.__stderr__  # not the parent's progress bar
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[_Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        fix = 'Install the extra: pip install ".[cluster]".'
        raise FlowbssError("a scheduler needs Dask.", fix) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FlowbssError(f"no Dask scheduler answers at {address}: {error}", "Check the address.") from None
    with client:
        try:
            yield _Pool(
                client.get_executor(pure=False), lambda: sum(client.nthreads().values()) or 1, KilledWorker
            )
        except CancelledError:
            fix = "Run this again to go on from here."
            raise FlowbssError(f"the scheduler at {address} went away.", fix) from None
