"""Reading channels at the instants of another clock."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Recording, Samples
from ..kernels import kernel

# A sinc under a Kaiser window: these keep the error below -65 dB up to 0.45 of the rate.
TAPS, KAISER_BETA = 48, 7.0
PHASES = 128  # fractions of a sample in its table; between them it is interpolated
BLOCK = 1 << 14  # samples read at a time
DAY = 86_400  # seconds after which a timecode starts again


@dataclass(frozen=True)
class Clock:
    """Sample n of the first microphone is sample `offset + n * (1 + drift)` of this channel."""

    offset: float
    drift: float

    def at(self, samples: Any) -> Any:
        return self.offset + samples * (1 + self.drift)


def resampled(recording: Recording, clocks: Mapping[int, Clock], samples: int) -> Recording:
    """The recording, `samples` long, with the channels in `clocks` on the first microphone's clock.

    The others stay as they are. Where a channel was not recorded, it is zero.
    """
    groups: dict[Clock, list[int]] = {}
    for channel, clock in clocks.items():
        groups.setdefault(clock, []).append(channel)

    def blocks(size: int) -> Iterator[Samples]:
        # Each clock has its own reader, so that an offset of minutes needs no buffer of minutes.
        steady = Tape(recording, list(range(recording.channels)))
        tapes = {clock: Tape(recording, channels) for clock, channels in groups.items()}
        for start in range(0, samples, size):
            stop = min(start + size, samples)
            block = steady.read(start, stop).T.copy()
            for clock, tape in tapes.items():
                block[:, tape.channels] = _between(tape, clock.at(np.arange(start, stop, dtype=float))).T
            yield block

    images = tuple(resampled(image, clocks, samples) for image in recording.images)
    timecodes = dict(recording.timecodes)
    for channel in timecodes.keys() & clocks.keys():
        start = timecodes[channel].samples + round(clocks[channel].offset)
        timecodes[channel] = replace(timecodes[channel], samples=start % (DAY * recording.rate))
    return replace(recording, samples=samples, blocks=blocks, images=images, timecodes=timecodes)


class Tape:
    """Some channels of a recording, which only winds forward and is silent beyond both ends."""

    def __init__(self, recording: Recording, channels: list[int]) -> None:
        self.channels, self.samples = channels, recording.samples
        self.blocks = recording.blocks(BLOCK)
        self.held: list[tuple[int, Samples]] = []  # blocks, each with the number of its first sample
        self.reached = 0

    def read(self, start: int, stop: int) -> Samples:
        """(channel, sample). `start` must not be less than in the call before."""
        self.held = [(first, block) for first, block in self.held if first + len(block) > start]
        while self.reached < min(stop, self.samples):
            block = next(self.blocks)
            if self.reached + len(block) > start:
                self.held.append((self.reached, block))
            self.reached += len(block)
        sound = np.zeros((len(self.channels), stop - start), np.float32)
        for first, block in self.held:
            low, high = max(start, first), min(stop, first + len(block))
            if low < high:
                sound[:, low - start : high - start] = block[low - first : high - first, self.channels].T
        return sound


def _between(tape: Tape, instants: NDArray[np.float64]) -> Samples:
    """(channel, instant): the sound at rising instants that need not be whole samples."""
    whole = np.floor(instants).astype(np.int64)
    sound = tape.read(int(whole[0]) - TAPS // 2 + 1, int(whole[-1]) + TAPS // 2 + 1)
    result = np.empty((len(sound), len(instants)), np.float32)
    _interpolate(sound, whole - whole[0], (instants - whole) * PHASES, _sincs(), result)
    result[:, (instants < 0) | (instants > tape.samples - 1)] = 0
    return result


@cache
def _sincs() -> Samples:
    """(phase, tap), with a spare phase because a fraction just below 1 may round up to it."""
    distance = np.arange(1 - TAPS // 2, TAPS // 2 + 1) - np.arange(PHASES + 2)[:, None] / PHASES
    window = np.i0(KAISER_BETA * np.sqrt(np.maximum(1 - (2 * distance / TAPS) ** 2, 0)))
    table = np.sinc(distance) * window
    return np.asarray(table / table.sum(axis=1, keepdims=True), np.float32)


@kernel
def _interpolate(
    sound: Samples, firsts: NDArray[np.int64], phases: NDArray[np.float64], sincs: Samples, result: Samples
) -> None:
    for channel in range(len(sound)):
        for n in range(len(firsts)):
            phase = int(phases[n])
            near = sound[channel, firsts[n] :]
            below = above = np.float32(0)
            for tap in range(sincs.shape[1]):
                below += sincs[phase, tap] * near[tap]
                above += sincs[phase + 1, tap] * near[tap]
            result[channel, n] = below + (phases[n] - phase) * (above - below)
