"""What each two milliseconds of each channel hold. Every search for faults starts from these few numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Samples
from ..kernels import kernel

Floats = NDArray[Any]

CELL = 0.002  # seconds: faults are found and mended in whole cells
LOUD = 0.95  # the quantile of the cells that stands for a channel's speech: brief faults stay above it


def cell_size(rate: int) -> int:
    return round(CELL * rate)


def in_cells(seconds: float) -> int:
    return round(seconds / CELL)


@dataclass(frozen=True)
class Fault:
    """Samples `start` to `stop` of a channel, counted from 0."""

    kind: str
    channel: int
    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    def moved(self, by: int) -> "Fault":
        return replace(self, start=max(self.start + by, 0), stop=self.stop + by)

    def touches(self, other: "Fault") -> bool:
        return self.channel == other.channel and self.start < other.stop and other.start < self.stop


@dataclass(frozen=True, eq=False)
class Cells:
    """Each is (channel, cell)."""

    size: int
    mean: Floats
    power: Floats  # about the cell's own mean
    rough: Floats  # the mean square of the steps from sample to sample

    @staticmethod
    def of(x: Samples, rate: int) -> "Cells":
        size = cell_size(rate)
        return Cells(size, *measure(np.ascontiguousarray(x), size))


@dataclass(frozen=True, eq=False)
class Speech:
    """Each channel's power and roughness in loud speech, (channel, 1)."""

    power: Floats
    rough: Floats

    @staticmethod
    def of(cells: Cells) -> "Speech":
        some = np.stack([cells.power[:, ::4], cells.rough[:, ::4]])  # every fourth cell is plenty
        rank = int(LOUD * some.shape[2])
        return Speech(*np.partition(some, rank)[..., rank, None])

    def louder(self, other: "Speech") -> "Speech":
        return Speech(np.maximum(self.power, other.power), np.maximum(self.rough, other.rough))


def pooled(levels: Floats, count: int) -> Floats:
    """The means of `count` cells at a time, leaving out a last incomplete group."""
    groups = levels.shape[1] // count
    grouped = levels[:, : groups * count].reshape(len(levels), groups, count)
    return np.asarray(grouped @ np.full(count, 1 / count))


def joined(faults: list[Fault]) -> list[Fault]:
    """In order of channel and time, with those that overlap as one."""
    whole: list[Fault] = []
    for fault in sorted(faults, key=lambda each: (each.channel, each.start)):
        if whole and whole[-1].touches(fault):
            fault = replace(whole[-1], stop=max(fault.stop, whole.pop().stop))
        whole.append(fault)
    return whole


def runs(marked: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Where each stretch of true values starts and stops."""
    padded = np.concatenate([[False], marked, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def ramps(spans: list[Fault], first: int, length: int, fade: int) -> Samples:
    """For `length` samples from `first`: 1 within the spans, falling to 0 over `fade` samples outside them."""
    weight = np.zeros(length, np.float32)
    for span in (each for each in spans if first - fade < each.stop and each.start < first + length + fade):
        start, stop = span.start - first, span.stop - first
        at = np.arange(max(start - fade, 0), min(stop + fade, length))
        outside = np.maximum(start - at, at - stop + 1).clip(0) / (fade + 1)
        weight[at] = np.maximum(weight[at], np.cos(np.pi / 2 * outside) ** 2)
    return weight


@kernel
def measure(x: Samples, size: int) -> Floats:
    samples, channels = x.shape
    found = np.empty((3, channels, -(-samples // size)))
    for cell in range(found.shape[2]):
        rows, last = x[cell * size : (cell + 1) * size], max(cell * size - 1, 0)
        share = 1 / len(rows)
        for channel in range(channels):
            origin = before = np.float64(x[last, channel])
            total = squares = steps = 0.0
            for n in range(len(rows)):
                now = np.float64(rows[n, channel])
                total += now - origin
                squares += (now - origin) ** 2
                steps += (now - before) ** 2
                before = now
            mean = total * share
            found[0, channel, cell] = origin + mean
            found[1, channel, cell] = max(squares * share - mean**2, 0.0)
            found[2, channel, cell] = steps * share
    return found
