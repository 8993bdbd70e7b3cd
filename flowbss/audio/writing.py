"""Separated talkers as WAV files, written block by block and playable after each.

The header is packed here because libsndfile stamps float files with the time, and must choose
between WAV and RF64 before the length is known.
"""

import math
import shutil
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..cores import side_by_side
from ..errors import FlowbssError
from .pipes import CEILING, Limiter, Pcm
from .recording import Encoding, Samples
from .timecode import Timecode

RIFF_LIMIT = 2**32 - 1
HEADER_BYTES = 94  # without a timecode
ENCODINGS: dict[int, Encoding] = {16: "s16", 24: "s24", 32: "f32"}  # by bits
FEWEST_BITS = 8  # a peak that fills fewer is audibly rounded
SPOOL_BLOCK = 1 << 18  # values
BACKGROUND = "background.wav"


def encoding_for(bits: int) -> Encoding:
    if bits not in ENCODINGS:
        raise FlowbssError(
            f"the talkers cannot be written with {bits!r} bits.", "Give 16, 24, or 32 for floats."
        )
    return ENCODINGS[bits]


def talker_files(talkers: int) -> list[str]:
    return [f"source_{number}.wav" for number in range(1, talkers + 1)]


class TalkerWriter:
    """Writes `source_1.wav`... in `folder`, and never clips.

    Floats keep values beyond 1. Integers cannot: with the number of `samples` known, they wait for the peak
    and are all turned down by one `gain`. Without it the sound is live, and they pass a limiter.
    With `background`, that file comes last, as one more talker. With a `timecode`, all are Broadcast WAV.
    With `spare`, the files after the first appear only once they, or a later one, have sound.
    """

    def __init__(
        self,
        folder: Path,
        rate: int,
        talkers: int,
        samples: int | None,
        bits: int = 32,
        channels: int = 1,
        background: bool = False,
        timecode: Timecode | None = None,
        spare: bool = False,
    ) -> None:
        self.folder, self.rate, self.samples, self.bits, self.channels = folder, rate, samples, bits, channels
        self.paths = tuple(folder / name for name in talker_files(talkers))
        if background:
            self.paths += (folder / BACKGROUND,)
        self.used = 1 if spare else len(self.paths)  # files
        self._columns, self._width = len(self.paths) * channels, bits // 8 * channels
        self.timecode, self._stamp = timecode, timecode.chunks() if timecode else b""
        self._start = HEADER_BYTES + len(self._stamp)
        self.written, self._given, self._peak = 0, 0, 0.0
        self._waits, self._form = (
            bits != 32 and samples is not None,
            Pcm(rate, channels, encoding_for(bits), False),
        )
        self._limiter = Limiter(rate, self._columns) if bits != 32 and not self._waits else None

    @property
    def gain(self) -> float:
        return CEILING / max(self._peak, CEILING) if self._waits else 1.0

    @property
    def notes(self) -> list[str]:
        """What integers cost, if anything."""
        if self.bits == 32 or not self._peak:
            return []
        if self._peak > CEILING:
            how = "All talkers were turned down" if self._waits else "A limiter turned peaks down"
            return [
                f"{how} by {20 * np.log10(self._peak / CEILING):.1f} dB, so that {self.bits} bits do not clip."
            ]
        if self._peak < 2.0 ** (FEWEST_BITS - self.bits):
            level = f"The talkers peak at {20 * np.log10(self._peak):.0f} dB"
            return [f"{level}, too faint for {self.bits} bits. Floats would keep them whole."]
        return []

    def __enter__(self) -> Self:
        with on_disk(self.folder), ExitStack() as stack:
            self.folder.mkdir(parents=True, exist_ok=True)
            spooled = 4 if self._waits else 0  # bytes of each float that waits for the peak
            check_room(self.folder, (self.bits // 8 + spooled) * self._columns * (self.samples or 0))
            self._closing = stack.enter_context(ExitStack())
            self._files = [self._closing.enter_context(FileIO(path, "w")) for path in self.paths[: self.used]]
            self._spool = stack.enter_context(TemporaryFile(dir=self.folder)) if self._waits else None
            self._describe()
            stack.callback(self._finish)
            self._open = stack.pop_all()
        return self

    def write(self, block: ArrayLike) -> None:
        """Append (sample, talker), with each talker's channels side by side."""
        with np.errstate(over="ignore"):
            values = np.asarray(block, np.float32)
        if values.shape[1:] != (self._columns,):
            raise ValueError(f"expected a block of shape (sample, {self._columns}), got {values.shape}")
        peak = max(float(values.max(initial=0)), -float(values.min(initial=0)))
        if not math.isfinite(peak):
            sample, column = np.argwhere(~np.isfinite(values))[0]
            time = (self._given + sample) / self.rate
            raise FlowbssError(
                f"the separation gave NaN or infinity for talker {column // self.channels + 1} at {time:.3f} s.",
                "Check the graph's parameters, such as a step size, and any node of your own.",
            )
        self._given += len(values)
        self._peak = max(self._peak, peak)
        with on_disk(self.folder):
            if self._spool:
                self._spool.write(values.tobytes())
            else:
                self._append(self._limiter.limited(values) if self._limiter else values)

    def __exit__(self, failure: object, *_: object) -> None:
        with on_disk(self.folder), self._open:
            if self._spool and not failure:
                self._spool.seek(0)
                while data := self._spool.read(4 * self._columns * (SPOOL_BLOCK // self._columns + 1)):
                    self._append(
                        np.frombuffer(data, np.float32).reshape(-1, self._columns) * np.float32(self.gain)
                    )

    def _append(self, values: Samples) -> None:
        sounds = np.split(values, len(self.paths), axis=1)
        while any(
            sound.any() for sound in sounds[self.used :]
        ):  # what lies before its first write reads as silence
            self._files.append(self._closing.enter_context(FileIO(self.paths[self.used], "w")))
            self.used += 1

        def put(number: int) -> None:
            _put(
                self._files[number],
                self._start + self._width * self.written,
                self._form.encode(sounds[number]),
            )

        # Live sound comes in blocks too small to be worth a thread.
        list((side_by_side if self.samples else map)(put, range(len(self._files))))
        self.written += len(values)
        self._describe()

    def _describe(self) -> None:
        """The headers follow the sound, so that the files are whole even if the process is killed."""
        for file in self._files:
            _put(file, 0, _header(self.rate, self.written, self.bits, self.channels, self._stamp))

    def _finish(self) -> None:
        data = self._width * self.written
        for file in self._files:  # an interrupted block reaches only some files
            file.truncate(self._start + data)
            file.truncate(self._start + data + data % 2)  # a chunk is padded to an even size
        self._describe()


@contextmanager
def on_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _cannot_write(folder, error.strerror) from None


def check_room(folder: Path, needed: int) -> None:
    if needed > shutil.disk_usage(folder).free:
        raise _cannot_write(folder, f"the talkers need {needed / 1e6:,.0f} MB, more than is free")


def _cannot_write(folder: Path, reason: str | None) -> FlowbssError:
    return FlowbssError(f"cannot write in {folder}: {reason}.", "Make room, or choose another folder.")


def _put(file: FileIO, offset: int, data: bytes) -> None:
    """Unbuffered, so that a full disk leaves nothing waiting to fail again."""
    file.seek(offset)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def _header(rate: int, samples: int, bits: int, channels: int, stamp: bytes) -> bytes:
    """The JUNK chunk keeps room for the 64-bit sizes of RF64 (EBU Tech 3306)."""
    width, tag = bits // 8 * channels, 3 if bits == 32 else 1
    data = width * samples
    riff = HEADER_BYTES + len(stamp) - 8 + data + data % 2
    if riff < RIFF_LIMIT:
        start = struct.pack("<4sI4s4sI28x", b"RIFF", riff, b"WAVE", b"JUNK", 28)
    else:
        start = struct.pack("<4sI4s4sIQQQ4x", b"RF64", 2**32 - 1, b"WAVE", b"ds64", 28, riff, data, samples)
        data = samples = 2**32 - 1
    form = struct.pack("<4sIHHIIHHH", b"fmt ", 18, tag, channels, rate, width * rate, width, bits, 0)
    return start + stamp + form + struct.pack("<4sII4sI", b"fact", 4, samples, b"data", data)
