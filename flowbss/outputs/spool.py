"""A long recording's talkers wait on disk, since their turns are known only at its end."""

from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Self

import numpy as np

from ..audio.writing import check_room, on_disk
from ..signals import Real


class Spool:
    """Takes blocks (sample, talker), and gives any stretch back. Talkers lie one after the other, as nodes hold them."""

    def __init__(self, folder: Path, samples: int) -> None:
        self.folder, self.samples, self.talkers, self._written = folder, samples, 0, 0
        self._lock = Lock()

    def __enter__(self) -> Self:
        with on_disk(self.folder):
            self._file = TemporaryFile(dir=self.folder)
        return self

    def __exit__(self, *_: object) -> None:
        with on_disk(self.folder):
            self._file.close()

    def write(self, block: Real) -> None:
        with self._lock, on_disk(self.folder):
            if not self.talkers:  # how many there are is known only with the first block
                self.talkers = block.shape[1]
                check_room(self.folder, 4 * self.talkers * self.samples)
            for talker, sound in enumerate(block.T):
                self._file.seek(4 * (talker * self.samples + self._written))
                self._file.write(np.ascontiguousarray(sound, np.float32).data)
            self._written += len(block)

    def read(self, first: int, last: int) -> Real:
        """(talker, sample)"""
        stretch = np.empty((self.talkers, max(0, min(last, self._written) - first)), np.float32)
        with self._lock, on_disk(self.folder):
            for talker, sound in enumerate(stretch):
                self._file.seek(4 * (talker * self.samples + first))
                self._file.readinto(sound.data)
        return stretch


class Whole:
    """Takes the same blocks into memory. Joining them at the end would hold the sound twice."""

    def __init__(self, samples: int) -> None:
        self._room: Real = np.empty((0, samples), np.float32)
        self._written = 0

    def write(self, block: Real) -> None:
        end = self._written + len(block)
        if not self._written:
            self._room = np.empty((block.shape[1], self._room.shape[1]), block.dtype)
        if end > self._room.shape[1]:  # a node made more sound than was recorded
            self._room = np.pad(self._room, ((0, 0), (0, end)))
        self._room[:, self._written : end] = block.T
        self._written = end

    @property
    def sound(self) -> Real:
        """(talker, sample)"""
        return self._room[:, : self._written]
