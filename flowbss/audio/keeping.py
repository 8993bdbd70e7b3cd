"""Sound that is slow to make, by decoding or mending, is made once. Its later readings come from the disk."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from shutil import disk_usage
from tempfile import SpooledTemporaryFile, gettempdir
from threading import Lock
from typing import IO, Any

import numpy as np

from ..files import drafting
from .recording import Recording, Samples
from .sound import Sound, piece_size
from .writing import on_disk

IN_MEMORY = 4 << 20  # bytes: ten seconds of stereo at 48 kHz never reach the disk
ROOM = (
    0.25  # of the free space. The results need it more, so a larger recording is made anew for each reading
)


def kept(recording: Recording) -> Recording:
    """The same recording, in which nothing is `slow` twice."""
    if not recording.slow:
        return recording
    sizes = recording.rate, recording.channels, recording.samples
    sound = Sound(Path(recording.name), *sizes, _Copy(recording).pieces)
    return replace(recording, blocks=sound.blocks, slow=False)


@contextmanager
def kept_beside(output: Path) -> Iterator[None]:
    """For a recording that is first read before the folder of its results is claimed, or even made."""
    output = output.absolute()
    before = drafting.set(next(folder for folder in (output, *output.parents) if folder.is_dir()))
    try:
        yield
    finally:
        drafting.reset(before)


class _Copy:
    """It grows as far as the recording has been read, in a file that has no name and so outlives no process.

    That file is on the disk of the run's results, if it has any: the system's temporary folder is often memory.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording, self.size = recording, piece_size(recording.channels)
        self.count, self.lock = 0, Lock()  # of the pieces in the file
        self.source: Iterator[Samples] | None = None
        self.file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Copy, (self.recording,)

    def pieces(self) -> Iterator[Samples]:
        if not self._has_room:
            yield from self.recording.blocks(self.size)
            return
        for number in range(-(-self.recording.samples // self.size)):
            with self.lock:
                piece = self._again(number) if number < self.count else self._first_time()
            yield piece

    @cached_property
    def folder(self) -> Path:
        return drafting.get() or Path(gettempdir())

    @cached_property
    def _has_room(self) -> bool:
        needed = 4 * self.recording.channels * self.recording.samples
        return needed <= IN_MEMORY or needed <= ROOM * disk_usage(self.folder).free

    def _first_time(self) -> Samples:
        """After an error the recording is opened again, so that the next reading meets the same error."""
        source, self.source = self.source, None
        source = source or islice(self.recording.blocks(self.size), self.count, None)
        piece = np.ascontiguousarray(next(source))
        if not self.file:
            self.file = SpooledTemporaryFile(IN_MEMORY, dir=str(self.folder))  # noqa: SIM115
            weakref.finalize(self, _close, self.file)
        with on_disk(self.folder):
            self.file.seek(4 * self.recording.channels * self.size * self.count)
            self.file.write(piece.data)
        self.count += 1
        self.source = source if self.count * self.size < self.recording.samples else None
        return piece

    def _again(self, number: int) -> Samples:
        assert self.file
        width = 4 * self.recording.channels * self.size
        with on_disk(self.folder):
            self.file.seek(width * number)
            return np.frombuffer(self.file.read(width), np.float32).reshape(-1, self.recording.channels)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # what a full disk left unwritten is no longer wanted
        file.close()
