"""Work that runs side by side, on threads. Kernels, FFTs, BLAS, decoders and networks all release the interpreter.

These are the only threads: BLAS and networks are held to one each. Their own threads would spin while they wait,
and BLAS rounds differently for each number of them. How a job is cut into pieces never depends on the number of
cores, so neither does any byte of its result.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from threading import Event, Lock
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")

MOST_THREADS = 4  # each holds a piece in memory, and more would mostly wait for the interpreter

_alone = ContextVar("alone", default=False)


@dataclass
class Aside:
    """Seconds that runs leave out of nodes' times. Each piece of a pipeline counts its own."""

    loading: float = 0.0  # spent on importing, loading and compiling
    images: float = 0.0  # spent on the talkers' images, which no device has


aside = ContextVar("aside", default=Aside())  # noqa: B039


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
    """Like `map`, with a piece under way on each core. No more are made ahead, so memory stays bounded.

    The caller works too, on any piece that no other thread has begun. So busy cores cost it no waiting. If the pieces
    exist already, one waits for each other thread, which would else stand idle until the caller is done with its own.
    """
    exist, (threads, pieces) = isinstance(pieces, Sized), _spread(pieces)
    most = 2 * threads - 1 if exist else threads
    taken = deque[tuple[Callable[[], Outcome], Future[Outcome]]]()

    def work(piece: Piece) -> Outcome:
        with one_core():
            return function(piece)

    def oldest() -> Outcome:
        for number in range(len(taken)):
            task, future = taken[number]
            if not taken[0][1].done() and future.cancel():
                taken[number] = task, _done_here(task)
        taken[0][1].exception()  # waits, with the piece still among those that an interruption must wait for
        return taken.popleft()[1].result()

    with one_blas_thread:  # here, since threadpoolctl lets only one thread change it
        if threads == 1:
            yield from map(work, pieces)
            return
        try:
            for piece in pieces:
                task = partial(copy_context().run, work, piece)
                taken.append((task, _helpers(min(cores(), MOST_THREADS) - 1, os.getpid()).submit(task)))
                if len(taken) == most:
                    yield oldest()
            while taken:
                yield oldest()
        finally:
            wait([future for _, future in taken if not future.cancel()])


@cache
def _helpers(threads: int, process: int) -> ThreadPoolExecutor:
    """They are kept, since a new thread may share its parent's core for as long as a piece takes. A fork has none."""
    return ThreadPoolExecutor(threads)


def _done_here(task: Callable[[], Outcome]) -> Future[Outcome]:
    future = Future[Outcome]()
    try:
        future.set_result(task())
    except Exception as error:  # it is raised in its turn
        future.set_exception(error)
    return future


def pipelined(stations: Sequence[Callable[[Piece], Piece]], pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Each piece through all stations in turn, with a piece under way on each core.

    A station takes one piece at a time, and in order, so it may keep state. It may also work `side_by_side`.
    """

    def work(piece: Piece, ahead: list[Event], left: list[Event]) -> Piece:
        aside.set(Aside())
        try:
            for number, station in enumerate(stations):
                if ahead:
                    ahead[number].wait()
                piece = station(piece)
                left[number].set()
            return piece
        finally:  # after an error too, which reaches the caller before anything that the next piece gives
            if ahead:
                ahead[-1].wait()
            for done in left:
                done.set()

    threads, pieces = _spread(pieces)
    left, started = list[Event](), deque[Future[Piece]]()
    with one_blas_thread, ThreadPoolExecutor(threads) as pool:
        for piece in pieces:
            ahead, left = left, [Event() for _ in stations]
            task = partial(copy_context().run, work, piece, ahead, left)
            started.append(pool.submit(task) if threads > 1 else _done_here(task))
            if len(started) == threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def _spread(pieces: Iterable[Piece]) -> tuple[int, Iterator[Piece]]:
    """How many threads these pieces can keep busy, and all of them again."""
    pieces = iter(pieces)
    first = deque(islice(pieces, min(cores(), MOST_THREADS)))
    return max(1, len(first)), chain((first.popleft() for _ in range(len(first))), pieces)
