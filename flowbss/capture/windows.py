"""Reading a recording of any length in bounded memory: any stretch, overlapping windows, or a lower rate."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Recording, Samples
from ..kernels import kernel
from .cells import cell_size, in_cells

MARGIN = 0.25  # seconds on each side of a window: longer than any filter here
LONGEST, SHORTEST = 16.0, 2.0  # seconds in a window
VALUES = 2_000_000  # samples times channels, which a window stays under if it can
BLOCK = 1 << 14  # samples read at a time


class Tape:
    """Consecutive blocks (sample, channel) as one signal, which only winds forward and is silent beyond its ends."""

    def __init__(self, blocks: Iterator[Samples], samples: int) -> None:
        self.samples, self._blocks, self._held = samples, blocks, next(blocks)
        self._reached = len(self._held)

    @staticmethod
    def of(recording: Recording, block: int = BLOCK) -> "Tape":
        return Tape(recording.blocks(block), recording.samples)

    def read(self, start: int, stop: int) -> Samples:
        """`start` must not be less than in the call before. The result may be a view, so do not write to it."""
        parts = [self._held]
        while self._reached < min(stop, self.samples):
            if self._reached <= start:
                parts.clear()
            parts.append(next(self._blocks))
            self._reached += len(parts[-1])
        held = np.concatenate(parts) if len(parts) > 1 else parts[0]
        self._held = held[max(start - (self._reached - len(held)), 0) :]
        before = min(max(-start, 0), stop - start)
        sound = self._held[: stop - start - before]
        after = stop - start - before - len(sound)
        return np.pad(sound, ((before, after), (0, 0))) if before or after else sound


@dataclass(frozen=True, eq=False)
class Window:
    """Samples (sample, channel) from sample `first` on. Those outside `core` belong to its neighbours."""

    samples: Samples
    first: int
    core: slice


def windows(recording: Recording) -> Iterator[Window]:
    cell = cell_size(recording.rate)
    seconds = min(max(VALUES / (recording.rate * recording.channels), SHORTEST), LONGEST)
    size, margin = cell * in_cells(seconds), cell * in_cells(MARGIN)
    tape = Tape.of(recording, size + margin)
    for start in range(0, recording.samples, size):
        first, stop = max(start - margin, 0), min(start + size, recording.samples)
        samples = tape.read(first, min(stop + margin, recording.samples))
        yield Window(samples, first, slice(start - first, stop - first))


def changed(recording: Recording, change: Callable[[Window], Samples]) -> Recording:
    """The recording with each window replaced by `change` of it, worked out whenever it is read."""
    return replace(recording, blocks=partial(_changed, recording, change))


def _changed(recording: Recording, change: Callable[[Window], Samples], size: int) -> Iterator[Samples]:
    tape = Tape((change(window)[window.core] for window in windows(recording)), recording.samples)
    for start in range(0, recording.samples, size):
        yield tape.read(start, min(start + size, recording.samples))


def decimated(recording: Recording, channels: Sequence[int], factor: int, length: int) -> Iterator[Samples]:
    """Sums of `factor` samples, as one array (channel, sample) of `length` after another."""
    blocks, chosen = recording.blocks(BLOCK // factor * factor), np.array(channels, np.intp)
    sums = (_sums(np.require(block, np.float32, ("C", "W")), chosen, factor).T for block in blocks)
    tape = Tape(sums, recording.samples // factor)
    for start in range(0, max(tape.samples, 1), length):
        yield np.ascontiguousarray(tape.read(start, min(start + length, tape.samples)).T)


@kernel
def _sums(block: Samples, channels: NDArray[np.intp], factor: int) -> Samples:
    """(channel, sample)"""
    sums = np.zeros((len(channels), len(block) // factor), np.float32)
    for row in range(len(channels)):
        x, y = block[:, channels[row]], sums[row]
        for phase in range(factor):
            for n in range(len(y)):
                y[n] += x[np.uintp(n * factor + phase)]
    return sums
