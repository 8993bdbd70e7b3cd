"""What the decoders share: the bytes that they read, and the sound that they give."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import SEEK_CUR, SEEK_END, SEEK_SET, RawIOBase
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..confinement import permitted
from ..errors import FlowbssError
from .recording import Recording, Samples
from .timecode import Timecode

PIECE_VALUES = 1 << 17  # samples times channels, decoded at a time: they fit a core's cache


def piece_size(channels: int) -> int:
    return max(4096, PIECE_VALUES // channels)


def damaged(path: Path, evidence: str) -> FlowbssError:
    return FlowbssError(
        f"{path} is truncated or damaged: {evidence}.", "Copy, download or export the recording again."
    )


def joined(name: Path | str) -> FlowbssError:
    return FlowbssError(f"{name} is several files joined end to end.", "Join their sound with sox instead.")


def understated(name: Path | str, declared: float, seconds: float) -> str:
    return (
        f"The header of {name} declares {declared:,.2f} s, but {seconds:,.2f} s of sound follow it, and all "
        "were read. A recorder that was cut off leaves such a header, and so does a file that outgrew 4 GB."
    )


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if permitted(path).exists() and not path.is_file():
            raise FlowbssError(f"{path} is not a file.", "Name audio files, or one scene folder alone.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise FlowbssError(f"cannot read {path}: {error.strerror}.", "Check the path.") from None


class Excerpt(RawIOBase):
    """Some bytes of a file, as a file. It has no name, so a decoder can go only by the content."""

    def __init__(self, file: BinaryIO, span: range) -> None:
        self._file, self._span, self._position = file, span, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = SEEK_SET) -> int:
        origin = {SEEK_SET: 0, SEEK_CUR: self._position, SEEK_END: len(self._span)}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = self._span[self._position :][: len(buffer)]
        self._file.seek(wanted.start)
        data = self._file.read(len(wanted))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


@dataclass(frozen=True)
class Sound:
    """Measured audio. `pieces()` decodes it from the start, as (sample, channel) arrays of any length."""

    path: Path
    rate: int
    channels: int
    samples: int
    pieces: Callable[[], Iterator[Samples]]
    notes: tuple[str, ...] = ()
    timecode: Timecode | None = None
    compressed: bool = True

    def blocks(self, size: int) -> Iterator[Samples]:
        """Exactly `samples` samples, in blocks of `size`."""
        source, rest = filter(len, self.pieces()), np.empty((0, self.channels), np.float32)
        for start in range(0, self.samples, size):
            block, filled = np.empty((min(size, self.samples - start), self.channels), np.float32), 0
            while filled < len(block):
                if not len(rest) and not len(rest := next(source, rest)):
                    raise damaged(
                        self.path, f"only {start + filled:,} of its {self.samples:,} samples can be read"
                    )
                taken, rest = rest[: len(block) - filled], rest[len(block) - filled :]
                block[filled : filled + len(taken)] = taken
                filled += len(taken)
            yield block


def in_turn(parts: Sequence[Sound | Recording]) -> Iterator[Samples]:
    return (block for part in parts for block in part.blocks(piece_size(part.channels)))


def as_channels(tracks: Sequence[Sound | Recording], size: int) -> Iterator[Samples]:
    """Mono tracks as channels, each silent after its end."""
    ended: Samples = np.empty((0, 1), np.float32)
    for columns in zip_longest(*(track.blocks(size) for track in tracks), fillvalue=ended):
        block = np.zeros((max(map(len, columns)), len(columns)), np.float32)
        for channel, column in enumerate(columns):
            block[: len(column), channel] = column[:, 0]
        yield block


def changing(path: Path) -> FlowbssError:
    return FlowbssError(
        f"{path} changes its sample rate or channels part of the way through.", "Export it as WAV."
    )
