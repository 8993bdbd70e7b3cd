"""Pieces that run side by side come back in order, and few are under way at once."""

import importlib
import os
import threading
import time
from functools import partial

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import flowbss as fb
from flowbss import cores


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)


def test_pieces_run_at_once_and_come_back_in_order(three_cores):
    together = threading.Barrier(3, timeout=10)

    def square(number):
        together.wait()
        return number**2

    assert list(fb.side_by_side(square, range(3))) == [0, 1, 4]


def test_no_more_pieces_are_taken_than_there_are_cores(three_cores):
    pieces = iter(range(100))
    outcomes = fb.side_by_side(str, pieces)
    assert next(outcomes) == "0"
    assert next(pieces) == 3


def test_another_thread_goes_on_while_the_first_piece_lasts(monkeypatch):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    third = threading.Event()
    pieces = [partial(third.wait, 10), lambda: True, lambda: third.set() or True]
    assert all(fb.side_by_side(lambda piece: piece(), pieces))


def test_a_piece_does_not_start_threads_of_its_own(three_cores):
    assert list(fb.side_by_side(lambda _: cores.cores(), range(4))) == [1] * 4
    with fb.one_core():
        assert set(fb.side_by_side(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


def test_an_error_in_a_piece_reaches_the_caller(three_cores):
    with pytest.raises(ZeroDivisionError):
        list(fb.side_by_side(lambda number: 1 / number, [2, 1, 0, 4]))


def test_many_cores_do_not_mean_many_pieces_in_memory(monkeypatch):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    pieces = iter(range(100))
    next(fb.side_by_side(str, pieces))
    assert next(pieces) == cores.MOST_THREADS


def blas_threads(*_):
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_blas_has_one_thread_while_we_work_and_its_own_afterwards(three_cores):
    importlib.import_module("scipy.linalg")
    with threadpool_limits(2):
        assert list(fb.side_by_side(blas_threads, range(5))) == [{1}] * 5
        assert blas_threads() == {2}
        with cores.one_blas_thread:
            with cores.one_blas_thread:
                pass
            assert blas_threads() == {1}
        assert blas_threads() == {2}


def test_a_station_takes_its_pieces_in_order_while_the_next_station_works(three_cores):
    together, seen = threading.Barrier(2, timeout=10), ([], [])

    def station(number, piece):
        if piece + number == 1:  # the second piece at the first station, and the first at the second
            together.wait()
        time.sleep(0.002 * (piece % 3))
        seen[number].append(piece)
        return piece

    assert list(cores.pipelined([partial(station, 0), partial(station, 1)], range(9))) == list(range(9))
    assert seen == (list(range(9)),) * 2


def test_an_error_at_a_station_leaves_no_piece_waiting(three_cores):
    with pytest.raises(ZeroDivisionError):
        list(cores.pipelined([abs, lambda number: 1 / number, abs], [2, 0, 1, 4]))


def test_the_caller_does_the_pieces_itself_while_the_other_threads_are_busy(three_cores):
    free = threading.Event()
    for _ in range(2):
        cores._helpers(2, os.getpid()).submit(free.wait, 10)
    try:
        assert set(fb.side_by_side(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}
    finally:
        free.set()


def test_no_piece_is_still_at_work_once_an_interruption_is_raised(three_cores):
    together, ended = threading.Barrier(3, timeout=10), []

    def work(piece):
        together.wait()
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        time.sleep(0.05)
        ended.append(piece)

    with pytest.raises(KeyboardInterrupt):
        list(fb.side_by_side(work, range(100)))
    assert len(ended) == 2
