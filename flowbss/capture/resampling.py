"""Reading channels at the instants of another clock."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Recording, Samples
from ..kernels import kernel
from .slips import Slip, spliced
from .windows import Tape

# A sinc under a Kaiser window: these keep the error below -65 dB up to 0.45 of the rate.
TAPS, KAISER_BETA = 48, 7.0
PHASES = 128  # fractions of a sample in its table; between them it is interpolated
DAY = 86_400  # seconds after which a timecode starts again


@dataclass(frozen=True)
class Clock:
    """Sample n of the first microphone is sample `offset + n * (1 + drift)` of this channel, but for its `slips`."""

    offset: float
    drift: float
    slips: tuple[Slip, ...] = ()

    def at(self, samples: Any) -> Any:
        return self.offset + samples * (1 + self.drift)


SAME = Clock(0.0, 0.0)


def file_length(recording: Recording, channel: int) -> int:
    return recording.lengths[channel] if recording.lengths else recording.samples


def resampled(recording: Recording, clocks: Mapping[int, Clock], samples: int) -> Recording:
    """The recording, `samples` long, with the channels in `clocks` on the first microphone's clock.

    The others stay as they are. Where a channel was not recorded, it is zero.
    """
    groups: dict[Clock, list[int]] = {}
    for channel, clock in clocks.items():
        if clock.offset or clock.drift:
            groups.setdefault(clock, []).append(channel)

    def blocks(size: int) -> Iterator[Samples]:
        # Each clock has its own reader, so that an offset of minutes needs no buffer of minutes.
        steady, tapes = Tape.of(recording), {clock: Tape.of(recording) for clock in groups}
        for start in range(0, samples, size):
            stop = min(start + size, samples)
            block = steady.read(start, stop).copy()
            for clock, channels in groups.items():
                block[:, channels] = _between(tapes[clock], channels, clock.at(np.arange(start, stop))).T
            yield block

    untouched = not groups and samples == recording.samples
    images = tuple(resampled(image, clocks, samples) for image in recording.images)
    timecodes = dict(recording.timecodes)
    for channel in timecodes.keys() & clocks.keys():
        start = timecodes[channel].samples + round(clocks[channel].offset)
        timecodes[channel] = replace(timecodes[channel], samples=start % (DAY * recording.rate))
    slips = {channel: clock.slips for channel, clock in clocks.items() if clock.slips}
    aligned = spliced(recording if untouched else replace(recording, samples=samples, blocks=blocks), slips)
    return replace(aligned, images=images, timecodes=timecodes)


def _between(tape: Tape, channels: list[int], instants: NDArray[np.float64]) -> Samples:
    """(channel, instant): the sound at rising instants that need not be whole samples."""
    whole = np.floor(instants).astype(np.int64)
    sound = tape.read(int(whole[0]) - TAPS // 2 + 1, int(whole[-1]) + TAPS // 2 + 1).T[channels]
    result = np.empty((len(sound), len(instants)), np.float32)
    _interpolate(np.ascontiguousarray(sound), whole - whole[0], (instants - whole) * PHASES, _sincs(), result)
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
