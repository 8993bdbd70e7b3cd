"""Runs in a process of their own, so that none can freeze the page and any can be stopped."""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..confinement import confined
from ..errors import FlowbssError
from ..graph.run import Progress
from ..registry import blame, load_nodes
from .downloads import sound_graph
from .room import Source
from .stage import Request, Stage
from .takes import Cancelled, Overtaken, Take

if TYPE_CHECKING:
    from .draft import Draft

__all__ = ["Cancelled", "Overtaken", "Runner"]

PATIENCE = 3.0  # seconds for an overtaken node to end: about what a new worker needs to get as warm
CANCELLING = 0.3  # seconds, likewise, after the user has cancelled
GLANCE = 0.02  # seconds between two looks at whether an answer is still wanted
DOWNLOADS = ("report", "talkers")  # the user waits for these, so no edit overtakes them


@dataclass(eq=False)
class _Question:
    """For a method of `Stage`. Once it is `dropped`, the worker has until `deadline` to stop by itself."""

    method: str
    arguments: tuple[Any, ...]
    dropped: type[Overtaken] | None = None
    deadline: float = float("inf")

    def drop(self, why: type[Overtaken], patience: float) -> None:
        self.deadline = min(self.deadline, time.monotonic() + patience)
        self.dropped = why


class Runner:
    """One tab's worker. It starts at the first question, and again after it has died or been killed."""

    def __init__(self, folder: Path, node_files: Iterable[Path] = ()) -> None:
        self.folder, self.node_files = Path(folder).resolve(), [Path(path).resolve() for path in node_files]
        self.process: multiprocessing.process.BaseProcess | None = None
        self._questions, self._turn = set[_Question](), threading.Lock()

    async def run(
        self, draft: Draft, source: Source, progress: Progress | None = None, stream: bool = False
    ) -> Take:
        """Raises `Overtaken` if a newer run comes, `Cancelled`, or a `FlowbssError` for the user to read.

        `progress` is called in the event loop. With `stream`, the graph runs as it would on a live stream.
        """
        for earlier in self._questions.copy():
            if earlier.method not in DOWNLOADS:
                earlier.drop(Overtaken, PATIENCE)
        source = self.folder / source if isinstance(source, Path) else source
        request, loop = (
            Request(sound_graph(draft).pipeline.document, source, stream),
            asyncio.get_running_loop(),
        )
        self._questions.add(question := _Question("take", (request,)))

        def tell(what: str, done: float) -> None:
            if progress and not question.dropped:
                progress(what, done)

        def relay(what: str, done: float) -> None:
            loop.call_soon_threadsafe(tell, what, done)

        try:
            take: Take = await asyncio.to_thread(self._answer, question, relay)
        except asyncio.CancelledError:
            question.drop(Overtaken, PATIENCE)
            raise
        finally:
            self._questions.discard(question)
        if question.dropped:
            raise question.dropped
        return replace(take, ask=partial(self._ask, request))

    def cancel(self) -> None:
        """Stop all that runs or waits."""
        for question in self._questions.copy():
            question.drop(Cancelled, CANCELLING)

    def close(self) -> None:
        """Free the worker's memory. A later question starts another."""
        self.cancel()
        if process := self.process:
            process.kill()
            process.join()

    def _ask(self, request: Request, method: str, *arguments: Any) -> Any:
        self._questions.add(question := _Question(method, (request, *arguments)))
        try:
            return self._answer(question, lambda what, done: None)
        finally:
            self._questions.discard(question)

    def _answer(self, question: _Question, progress: Progress) -> Any:
        with self._turn:
            try:
                kind, answer = self._converse(question, progress)
            except (EOFError, OSError):
                assert self.process
                self.process.kill()
                self.process.join()
                message = "the run's process died, perhaps out of memory. The next run starts a new one."
                kind, answer = "error", FlowbssError(message, "Use fewer channels, bins or seconds.")
        if question.dropped and kind != "answer":
            raise question.dropped
        if kind == "error":
            raise answer
        return answer

    def _converse(self, question: _Question, progress: Progress) -> tuple[str, Any]:
        if not question.dropped and not (self.process and self.process.is_alive()):
            progress("starting", 0)
            self._start()
        if question.dropped:
            return "stopped", None
        self._stop.value = False
        self._pipe.send((question.method, question.arguments))
        while True:
            self._stop.value = bool(question.dropped)
            if time.monotonic() > question.deadline:
                raise TimeoutError
            if self._pipe.poll(GLANCE):
                kind, content = self._pipe.recv()
                if kind != "progress":
                    return kind, content
                progress(*content)

    def _start(self) -> None:
        """It waits until the worker is ready, so that edits in quick succession do not kill one after another."""
        context = multiprocessing.get_context("spawn")  # a fork would copy the server's threads and sockets
        self._pipe, theirs = context.Pipe()
        self._stop = context.RawValue("b")  # without a lock, which a killed worker could leave held
        process = context.Process(
            target=_serve, args=(theirs, self._stop, self.folder, self.node_files), daemon=True
        )
        process.start()
        self.process = process
        theirs.close()
        self._pipe.recv()


def _serve(pipe: Connection, stop: Any, folder: Path, node_files: list[Path]) -> None:
    """The worker answers one question at a time."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server
    threading.Thread(target=_end_with_parent, daemon=True).start()

    def progress(what: str, done: float) -> None:
        if stop.value:
            raise Overtaken
        pipe.send(("progress", (what, done)))

    def answer(method: str, arguments: tuple[Any, ...]) -> tuple[str, Any]:
        try:
            os.chdir(folder)
            for path in node_files:
                load_nodes(path)
            with confined(folder):
                return "answer", getattr(stage, method)(*arguments)
        except Overtaken:
            return "stopped", None
        except Exception as error:  # a fault in one node must not cost the warm worker
            return "error", _readable(error)

    stage = Stage(folder, progress)
    with suppress(EOFError, OSError):
        pipe.send(("ready", None))
        while True:
            pipe.send(answer(*pipe.recv()))


def _end_with_parent() -> None:
    """Even in the middle of a long node, and even if the server was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _readable(error: Exception) -> FlowbssError:
    if isinstance(error, FlowbssError):
        return FlowbssError(error.message, error.fix)
    if isinstance(error, OSError):
        return FlowbssError(f"{error.filename or 'flowbss'}: {error.strerror or error}.")
    if isinstance(error, MemoryError):
        return FlowbssError(
            "this run needs more memory than the computer has.", "Use fewer channels, bins or seconds."
        )
    if message := blame(error):
        return FlowbssError(message)
    traceback.print_exception(error)
    return FlowbssError(f"the run failed with {type(error).__name__}: {error}", "The terminal shows where.")
