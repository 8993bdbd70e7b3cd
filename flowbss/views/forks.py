"""Parts of a page, made side by side in forked copies of this process.

Drawing and costing are plain Python, which threads could only take in turns. A copy sees all that the process
holds, so only the finished parts are pickled. Whatever a copy fails to deliver is made again here, where its error,
if it has one, is raised as usual.
"""

import gc
import os
import pickle
import select
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, TypeVar

from ..cores import MOST_THREADS, cores, one_core

Part = TypeVar("Part")

IDLE = "_worker"  # the function in which a pool's thread waits for work, as those of `side_by_side` do
TICKET = 2  # bytes of a task's number in the queue
MOST_TICKETS = 2048  # every pipe has room for these. Further tasks are left to this process

_awaited = set[BinaryIO]()  # a pipe from each copy. It has something to read once that copy's work is done


def _spare_cores() -> int:
    """Only Linux forks safely, and only if no other thread is at work: its locks would stay shut in the copy.

    Daemons, such as a progress bar's or a notebook's, are taken to leave matplotlib alone.
    """
    waiting = {ident for ident, frame in sys._current_frames().items() if frame.f_code.co_name == IDLE}
    working = [thread for thread in threading.enumerate() if not (thread.daemon or thread.ident in waiting)]
    alone = working == [threading.current_thread()]
    return min(cores(), MOST_THREADS) - 1 if alone and sys.platform == "linux" else 0


def _at_work() -> int:
    """How many copies still fill a core."""
    if not _awaited:
        return 0
    pipes = select.poll()
    for answer in _awaited:
        pipes.register(answer, select.POLLIN)
    return len(_awaited) - len(pipes.poll(0))


def _tickets(queue: int) -> Iterator[int]:
    """The numbers of the tasks that fall to this process."""
    while ticket := os.read(queue, TICKET):
        yield int.from_bytes(ticket)


def _fork(tasks: Sequence[Callable[[], Part]], queue: int, stack: ExitStack) -> BinaryIO:
    """Start a copy, which ends with the stack at the latest. Gives the pipe that its parts come through."""
    reading, writing = os.pipe()
    answer = stack.enter_context(os.fdopen(reading, "rb"))
    with os.fdopen(writing, "wb") as sent:
        if not (copy := os.fork()):
            try:
                answer.close()
                gc.freeze()  # a collection would touch, and so copy, every page of memory
                gc.disable()
                sys.stdout = sys.stderr = os.fdopen(2, "w", 1)  # a progress bar may have held their locks
                with one_core():
                    pickle.dump({number: tasks[number]() for number in _tickets(queue)}, sent)
                sent.flush()
            finally:
                os._exit(0)
        stack.callback(_end, copy, answer)
    _awaited.add(answer)
    return answer


def _end(copy: int, answer: BinaryIO) -> None:
    _awaited.discard(answer)
    with suppress(ChildProcessError, ProcessLookupError):  # a program may have its children reaped for it
        os.kill(copy, signal.SIGKILL)
        os.waitpid(copy, 0)


@contextmanager
def begun(tasks: Sequence[Callable[[], Part]]) -> Iterator[Callable[[], list[Part]]]:
    """Spare cores start on the tasks. Calling what this gives joins in, and returns all their parts in order.

    A core that earlier tasks still fill joins in once it is free. A third process on two cores would slow the longest task.
    """
    with ExitStack() as stack:
        queue, filling = os.pipe()
        stack.callback(os.close, queue)
        with os.fdopen(filling, "wb") as tickets:
            tickets.writelines(number.to_bytes(TICKET) for number in range(min(len(tasks), MOST_TICKETS)))
        answers = list[BinaryIO]()

        def hire(left: int) -> None:
            with suppress(OSError):  # no room for another process
                while len(answers) < min(spare := _spare_cores(), left) and _at_work() < spare:
                    answers.append(_fork(tasks, queue, stack))

        def finish() -> list[Part]:
            done = {}
            for number in _tickets(queue):
                hire(len(tasks) - number - 1)
                with one_core():
                    done[number] = tasks[number]()
            for answer in answers:
                with suppress(EOFError, pickle.UnpicklingError):
                    done |= pickle.load(answer)
            return [done[number] if number in done else task() for number, task in enumerate(tasks)]

        hire(len(tasks))
        yield finish


def gathered(tasks: Sequence[Callable[[], Part]]) -> list[Part]:
    """What each task gives, in order."""
    if len(tasks) < 2:
        return [task() for task in tasks]
    with begun(tasks) as finish:
        return finish()
