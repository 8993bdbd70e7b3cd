"""A long recording's talkers wait on disk, since their turns are known only at its end."""

from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

import numpy as np

from ..audio.writing import check_room, on_disk
from ..signals import Real


class Spool:
    """Takes blocks (sample, talker), and gives any stretch back."""

    def __init__(self, folder: Path, samples: int) -> None:
        self.folder, self.samples, self.talkers = folder, samples, 0

    def __enter__(self) -> Self:
        with on_disk(self.folder):
            self._file = TemporaryFile(dir=self.folder)
        return self

    def __exit__(self, *_: object) -> None:
        with on_disk(self.folder):
            self._file.close()

    def write(self, block: Real) -> None:
        with on_disk(self.folder):
            if not self.talkers:  # how many there are is known only with the first block
                self.talkers = block.shape[1]
                check_room(self.folder, 4 * self.talkers * self.samples)
            self._file.write(np.asarray(block, np.float32).tobytes())

    def read(self, first: int, last: int) -> Real:
        """(talker, sample)"""
        with on_disk(self.folder):
            self._file.seek(4 * self.talkers * first)
            data = self._file.read(4 * self.talkers * (last - first))
        return np.frombuffer(data, np.float32).reshape(-1, self.talkers).T
