import math
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..stft.framing import fast_size
from .control import Canceller, Sizes, estimate_echo, new_canceller, rewind
from .delay import BAND
from .kalman import DIRECT


class Cancelled(NamedTuple):
    audio: fb.Audio
    echo: fb.Audio


@dataclass
class Running:
    cancellers: list[Canceller] = field(default_factory=list)  # made once the first chunk has told the sizes
    held: list[list[fb.Real]] = field(default_factory=list)  # chunks that wait, each a list of signals
    rehearsed: bool = False


class Cancelling(fb.FrameNode):
    """What both cancellers share: their parameters, their cutting of sound into blocks, and their cost."""

    tail: float = Field(256, ge=1, le=2000, description="Milliseconds of the echo that the filter spans.")
    reach: float = Field(250, ge=0, le=2000, description="The longest delay that it finds, in milliseconds.")
    block: float = Field(8, ge=2, le=32, description="Milliseconds taken at a time, which is its delay.")
    rehearse: float = Field(
        0,
        ge=0,
        le=120,
        description="For files: it first adapts on this many seconds, and then starts from the beginning.",
    )

    def start(self) -> Running:
        return Running()

    def sizes(self, rate: float) -> Sizes:
        block = fast_size(max(16, 2 * self.block * rate / 1000), 2) // 2
        lags, partitions = (math.ceil(span * rate / 1000 / block) for span in (self.reach, self.tail))
        return Sizes(block, lags + 1, max(DIRECT, partitions + 1), min(block, round(2 * block * BAND / rate)))

    def rehearsal(self, rate: float) -> int:
        """Its samples, in whole blocks."""
        block = self.sizes(rate).block
        return math.ceil(self.rehearse * rate / block) * block

    def ready(self, state: Running, audio: fb.Audio, played: fb.Real) -> tuple[fb.Audio, fb.Real]:
        """The whole blocks that have come, of the microphones and of their references. The rest waits."""
        rate, waiting = audio.context.rate, sum(chunk[0].shape[1] for chunk in state.held)
        block, samples = self.sizes(rate).block, waiting + audio.data.shape[1]
        early = samples < self.rehearsal(rate) and not state.rehearsed
        count = samples if audio.final else 0 if early else samples - samples % block
        if count == samples and not waiting:
            return audio, played
        spoiled = np.zeros(audio.data.shape[1], bool) if audio.spoiled is None else audio.spoiled
        signals = [audio.data, played, spoiled, *audio.images.untimed()]
        if count:
            signals = [np.concatenate(chunks, axis=-1) for chunks in zip(*state.held, signals, strict=True)]
            state.held = []
        state.held.append([each[..., count:].copy() for each in signals])
        data, played, spoiled, *images = (each[..., :count] for each in signals)
        marks = spoiled if spoiled.any() else None
        return fb.Audio(
            audio.context, data, audio.references, fb.Images.of(images), audio.final, spoiled=marks
        ), played

    def echoes(self, state: Running, heard: list[fb.Real], played: fb.Real, rate: float) -> list[fb.Real]:
        """For each group of microphones, the echo of its own row of `played`."""
        sizes, first = self.sizes(rate), self.rehearsal(rate)
        if not state.cancellers:  # a file without echo should cost little, and a device's load be steady
            state.cancellers = [new_canceller(len(group), sizes, asleep=first > 0) for group in heard]
        if first and not state.rehearsed and played.shape[1]:
            for n, canceller in enumerate(state.cancellers):
                in_blocks(canceller, heard[n][:, :first], played[n, :first], sizes.block, rate)
                rewind(canceller)
            state.rehearsed = True
        return [
            in_blocks(each, heard[n], played[n], sizes.block, rate) for n, each in enumerate(state.cancellers)
        ]

    def blocked(self, audio: fb.Shape) -> fb.Shape:
        return audio.but(hop=fb.symbol("N_E", "samples in a block", self.sizes(audio.rate.value).block))

    def filter_cost(self, audio: fb.Shape, microphones: fb.Size) -> fb.Ops:
        """Of one canceller that is awake."""
        block, lags, partitions, bins = self.sizes(audio.rate.value)
        transforms = (6 * microphones + 5) * fb.ops.fft(2 * block)
        weights = partitions * (block + 1) * microphones * fb.Ops(mul=8, add=8)
        # These do little arithmetic for each value that they move, and so run at the pace of array expressions.
        variances = partitions * (block + 1) * fb.Ops(mul=14, add=6)
        search = bins * (lags * fb.Ops(mul=8, add=8) + fb.Ops(mul=34, add=36, div=4))
        rest = block * (microphones * fb.Ops(mul=10, add=12) + fb.Ops(mul=10, add=14, div=2.3, other=5.6))
        samples = audio.samples + fb.minimum(audio.samples, self.rehearsal(audio.rate.value))
        return samples / block * (transforms + (weights + search).run_as("loop") + variances + rest)

    def filter_memory(self, audio: fb.Shape, microphones: fb.Size) -> fb.Size:
        block, lags, partitions, bins = self.sizes(audio.rate.value)
        rows = 2 * (lags + partitions) + (2 * microphones + 1) * partitions + 8 * microphones + 20
        return rows * (block + 1) + 6 * lags * bins + (microphones + 1) * self.rehearsal(audio.rate.value)

    def delay(self, out: fb.Shape) -> fb.Size:
        return fb.maximum(out.hop, self.rehearsal(out.rate.value))


class EchoCanceller(Cancelling):
    """Acoustic echo cancellation: it learns the path from a loudspeaker to each microphone, and subtracts the echo.

    A correlator finds the delay D, a Kalman filter follows the path w from there on, and a cubic f models the
    loudspeaker's distortion. Until an echo is found, and while subtracting would add sound, the microphones pass
    untouched. `echo` is what was taken from the first.
    """

    type = "echo"
    equation = r"e_m(n) = y_m(n) - \sum_j w_m(j) \, f(x(n - D - j))"

    def step(
        self,
        state: Running,
        audio: fb.Audio,
        playback: Annotated[fb.Audio, fb.Port(default="input.playback")],
    ) -> Cancelled:
        audio, played = self.ready(state, audio, playback.data)
        [echo] = self.echoes(state, [audio.data], played, audio.context.rate)
        return Cancelled(
            less(audio, echo), fb.Audio(audio.context, echo[:1], audio.references[:1], final=audio.final)
        )

    def plan(self, audio: fb.Shape, playback: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        if playback.channels.value != 1:
            message = f"its playback has {playback.channels.value:g} channels, not one."
            raise fb.FlowbssError(message, "Wire it to input.playback.")
        return self.blocked(audio), self.blocked(audio).but(channels=1)

    def cost(self, audio: fb.Shape) -> fb.Ops:
        return self.filter_cost(audio, audio.channels)

    def workspace(self, audio: fb.Shape) -> fb.Size:
        return self.filter_memory(audio, audio.channels)


class SidesCanceller(Cancelling):
    """Echo cancellation for a call: each side has the canceller of `echo`, with the other sides as its playback."""

    type = "echo.sides"
    equation = r"e_m(n) = y_m(n) - \sum_j w_m(j) \, f \big( \sum_{i \ne m} y_i(n - D_m - j) \big)"

    def step(self, state: Running, audio: fb.Audio) -> fb.Audio:
        audio, others = self.ready(state, audio, audio.data.sum(axis=0) - audio.data)
        sides = [audio.data[m : m + 1] for m in range(len(others))]
        return less(audio, np.vstack(self.echoes(state, sides, others, audio.context.rate)))

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return self.blocked(audio)

    def cost(self, audio: fb.Shape) -> fb.Ops:
        return audio.channels * self.filter_cost(audio, 1)

    def workspace(self, audio: fb.Shape) -> fb.Size:
        return audio.channels * self.filter_memory(audio, 1)


def in_blocks(state: Canceller, heard: fb.Real, played: fb.Real, block: int, rate: float) -> fb.Real:
    """(microphone, sample): the echo. Zeros fill up the last block of a recording."""
    samples = len(played)
    if missing := -samples % block:
        heard, played = np.pad(heard, ((0, 0), (0, missing))), np.pad(played, (0, missing))
    echo = np.empty(heard.shape, np.float32)
    for start in range(0, samples, block):
        microphones = np.ascontiguousarray(heard[:, start : start + block], np.float32)
        reference = np.ascontiguousarray(played[start : start + block], np.float32)
        echo[:, start : start + block] = estimate_echo(state, microphones, reference, rate)
    return echo[:, :samples]


def less(audio: fb.Audio, echo: fb.Real) -> fb.Audio:
    """The talkers' images are as they were, since the echo is no part of them."""
    images = audio.images.map(np.asarray)
    return fb.Audio(
        audio.context, audio.data - echo, audio.references, images, audio.final, spoiled=audio.spoiled
    )
