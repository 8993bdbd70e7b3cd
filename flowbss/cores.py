"""Work that runs side by side, on threads. Kernels, FFTs, BLAS, decoders and networks all release the interpreter.

How a job is cut into pieces never depends on the number of cores, so neither does any byte of its result.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")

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


def side_by_side(function: Callable[[Piece], Outcome], pieces: Iterable[Piece]) -> Iterator[Outcome]:
    """Like `map`, with a piece under way on each core. No more are taken ahead, so memory stays bounded."""
    threads = cores()
    if threads == 1:
        yield from map(function, pieces)
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    def work(piece: Piece) -> Outcome:
        with one_core():
            return function(piece)

    with ThreadPoolExecutor(threads) as pool:
        started: deque[Future[Outcome]] = deque()
        for piece in pieces:
            started.append(pool.submit(copy_context().run, work, piece))
            if len(started) == threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
