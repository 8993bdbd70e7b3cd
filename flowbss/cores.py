"""Work that runs side by side, on threads. Kernels, FFTs, BLAS, decoders and networks all release the interpreter.

These are the only threads: BLAS and networks are held to one each. Their own threads would spin while they wait,
and BLAS rounds differently for each number of them. How a job is cut into pieces never depends on the number of
cores, so neither does any byte of its result.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")

MOST_THREADS = 4  # each holds a piece in memory, and more would mostly wait for the interpreter

_alone = ContextVar("alone", default=False)


def cores() -> int:
    """How many cores this work may use: those of the process, or one where others already fill them."""
    if _alone.get():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_core() -> Iterator[None]:
    """Within it, `side_by_side` takes its pieces one after the other."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


class _OneBlasThread(ContextDecorator):
    """Within it BLAS has one thread. The setting is the process's, so the last to leave gives the others back."""

    def __init__(self) -> None:
        self.lock, self.holders, self.before = Lock(), 0, dict[Any, int]()

    def __enter__(self) -> None:
        with self.lock:
            self.holders += 1
            for blas in _blas("numpy" in sys.modules, "scipy.linalg" in sys.modules):
                if blas not in self.before:
                    self.before[blas] = blas.num_threads
                    blas.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            while self.before and not self.holders:
                blas, threads = self.before.popitem()
                blas.set_num_threads(threads)


one_blas_thread = _OneBlasThread()


@cache
def _blas(*loaded: bool) -> list[Any]:
    """The search takes milliseconds, and is needed again only once numpy or scipy has `loaded` its own BLAS."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def side_by_side(function: Callable[[Piece], Outcome], pieces: Iterable[Piece]) -> Iterator[Outcome]:
    """Like `map`, with a piece under way on each core. No more are taken ahead, so memory stays bounded."""
    threads = min(cores(), MOST_THREADS)

    def work(piece: Piece) -> Outcome:
        with one_core(), one_blas_thread:
            return function(piece)

    if threads == 1:
        yield from map(work, pieces)
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        started: deque[Future[Outcome]] = deque()
        for piece in pieces:
            started.append(pool.submit(copy_context().run, work, piece))
            if len(started) == threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
