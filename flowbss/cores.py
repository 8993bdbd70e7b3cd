"""Work that runs side by side, on threads. Kernels, FFTs, BLAS, decoders and networks all release the interpreter.

These are the only threads: BLAS and networks are held to one each. Their own threads would spin while they wait,
and BLAS rounds differently for each number of them. How a job is cut into pieces never depends on the number of
cores, so neither does any byte of its result.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, islice
from threading import Event, Lock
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

    def work(piece: Piece) -> Outcome:
        with one_core():
            return function(piece)

    return _in_order(work, pieces)


def pipelined(stations: Sequence[Callable[[Piece], Piece]], pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Each piece through all stations in turn, with a piece under way on each core.

    A station takes one piece at a time, and in order, so it may keep state. It may also work `side_by_side`.
    """

    def queued() -> Iterator[tuple[Piece, list[Event | None], list[Event]]]:
        ahead: list[Event | None] = [None] * len(stations)
        for piece in pieces:
            left = [Event() for _ in stations]
            yield piece, ahead, left
            ahead = [*left]

    def work(entry: tuple[Piece, list[Event | None], list[Event]]) -> Piece:
        piece, ahead, left = entry
        try:
            for station, free, done in zip(stations, ahead, left, strict=True):
                if free:
                    free.wait()
                piece = station(piece)
                done.set()
            return piece
        finally:  # after an error too, which reaches the caller before anything that the next piece gives
            for done in left:
                done.set()

    return _in_order(work, queued())


def _in_order(work: Callable[[Piece], Outcome], pieces: Iterable[Piece]) -> Iterator[Outcome]:
    pieces = iter(pieces)
    first = deque(islice(pieces, min(cores(), MOST_THREADS)))
    threads = len(first)
    pieces = chain((first.popleft() for _ in range(threads)), pieces)
    with one_blas_thread:  # here, since threadpoolctl lets only one thread change it
        if threads <= 1:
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
