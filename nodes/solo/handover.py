"""Whoever speaks alone gets the microphone, in spectra or in samples."""

from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.pairs import require_two
from ..separator.apply import by_frame
from .rise import TINY

BOTH = 2  # in place of an output's number: nobody has the floor alone
QUICK, SLOW = 0.004, 1.0  # seconds over which the outputs' powers are averaged, and their ratio in solos
RELEASE = 0.25  # seconds in which an output's peak power falls by 1/e: slower than a room's echoes
SURGE = 10.0  # times the usual leakage: more than this is a voice


@dataclass
class Floor:
    holder: fb.Indices = field(default_factory=lambda: np.full(1, BOTH))
    shares: fb.Real = field(default_factory=lambda: np.zeros(2, np.float32))  # of the floor, for each output
    powers: fb.Real = field(
        default_factory=lambda: np.zeros((2, 2))
    )  # each output's now, and its fading peak
    usual: fb.Real = field(
        default_factory=lambda: np.zeros(2)
    )  # in solos: the leaked power, and the holder's
    phase: int = 0  # samples since the last frame ended


class Handover(fb.FrameNode):
    """Single-talker bypass: a talker who speaks alone gets the sum of both outputs, which is the microphone.

    No filter can improve on that. The other output is silent. The bypass lasts through a pause, until the other
    speaks. Only overlaps stay separated, and the overlapping windows fade from one to the other. Outputs that are
    heard at different microphones do not add up, and are left as they are.

    An interruption is heard a little late. So the bypass also ends at once while the silent output is far louder than
    its usual leakage, which keeps good filters as good as they are.
    """

    type = "handover"
    equation = r"Y_i \leftarrow Y_i + Y_j, \quad Y_j \leftarrow 0 \quad \text{while only } i \text{ speaks}"

    def start(self) -> Floor:
        return Floor()

    def step(self, state: Floor, spectra: fb.Spectra, speaking: fb.Speaking) -> fb.Spectra:
        if len(spectra.references) < 2:  # a lone talker
            return spectra
        alike = spectra.references[0] == spectra.references[1]
        holder, y = np.where(alike, holders(speaking.active, state.holder), BOTH), spectra.by_frame()
        levels = np.ascontiguousarray(np.sqrt((y.real**2 + y.imag**2).sum(axis=2)).T)
        tick = spectra.grid.hop / spectra.grid.context.rate
        shares = fading(levels, holder, state.shares, state.powers, state.usual, tick, tick)

        def handed(data: fb.Complex) -> fb.Complex:
            return gathered(by_frame(data), shares).T

        return replace(spectra, data=handed(spectra.data), images=spectra.images.map(handed))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        require_two(spectra)
        return spectra

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        return (
            spectra.frames * (spectra.bins * fb.Ops(mul=4, add=8) + fb.Ops(mul=6, add=6, other=6, div=2))
        ).run_as("loop")


class SampleHandover(fb.FrameNode):
    """Single-talker bypass in the time domain, for two outputs that add up to the microphone. It adds no delay.

    A talker who speaks alone gets the sum of both outputs, as in `handover`. Each sample follows the last frame that
    had ended before it, so `speaking.pair` should listen to these same outputs in short frames.
    """

    type = "handover.samples"
    equation = r"y_1 \leftarrow y_1 + s_1 y_2 - s_2 y_1, \quad y_2 \leftarrow y_2 - s_1 y_2 + s_2 y_1"

    fade: float = Field(4, ge=0.1, le=1000, description="Milliseconds of the cross-fade between talkers.")

    def start(self) -> Floor:
        return Floor()

    def step(
        self, state: Floor, audio: fb.Audio, speaking: Annotated[fb.Speaking, fb.Port(waits=False)]
    ) -> fb.Audio:
        before, rate = int(state.holder[0]), audio.context.rate
        holder, y = holders(speaking.active, state.holder), np.ascontiguousarray(audio.data, np.float32)
        wanted = each_sample(holder, before, state.phase, speaking.hop, y.shape[1])
        shares = fading(y, wanted, state.shares, state.powers, state.usual, 1 / rate, self.fade / 1000)
        state.phase = (state.phase + y.shape[1]) % speaking.hop

        def handed(y: fb.Real) -> fb.Real:
            moved = shares[0] * y[1] - shares[1] * y[0]
            return np.stack([y[0] + moved, y[1] - moved])

        return replace(audio, data=handed(audio.data), images=audio.images.map(handed))

    def plan(self, audio: fb.Shape) -> fb.Shape:
        require_two(audio)
        if audio.extras.get("reference") != "first":
            fix = "Give the scaler `reference: first`."
            raise fb.ParameterError("in.audio", "needs outputs that sum to the first microphone.", fix)
        return audio

    def cost(self, audio: fb.Shape) -> fb.Ops:
        return (audio.samples * fb.Ops(mul=13, add=15, other=5)).run_as("loop")

    def workspace(self, audio: fb.Shape) -> fb.Size:
        return 10


@fb.kernel
def holders(active: fb.Real, last: fb.Indices) -> fb.Indices:
    """(frame,): who has the floor. While nobody speaks, the `last` holder keeps it."""
    holder = np.empty(active.shape[1], np.intp)
    for t in range(len(holder)):
        if active[0, t]:
            last[0] = BOTH if active[1, t] else 0
        elif active[1, t]:
            last[0] = 1
        holder[t] = last[0]
    return holder


@fb.kernel
def gathered(y: fb.Complex, shares: fb.Real) -> fb.Complex:
    out = np.zeros_like(y)
    for t in range(len(y)):
        for i in range(2):
            to = 1 - i if shares[1 - i, t] > 0.5 else i
            for k in range(y.shape[2]):
                out[t, to, k] += y[t, i, k]
    return out


@fb.kernel
def each_sample(holder: fb.Indices, before: int, phase: int, hop: int, count: int) -> fb.Indices:
    """The holder in the last frame that has ended, which for the first samples is that `before` this chunk."""
    wanted = np.empty(count, np.intp)
    for n in range(count):
        ended = min((phase + n) // hop, len(holder))
        wanted[n] = holder[ended - 1] if ended else before
    return wanted


@fb.kernel
def fading(
    y: fb.Real, wanted: fb.Indices, now: fb.Real, powers: fb.Real, usual: fb.Real, tick: float, fade: float
) -> fb.Real:
    """(output, sample): each output's share s of the floor, from `now` on. A sample, or a frame's level, lasts `tick` s."""
    shares = np.empty(y.shape, np.float32)
    quick, slow = min(1.0, tick / QUICK), min(1.0, tick / SLOW)
    fall, pace = 1 - tick / RELEASE, tick / fade
    for n in range(y.shape[1]):
        for i in range(2):
            powers[0, i] += quick * (y[i, n] * y[i, n] + TINY - powers[0, i])
            powers[1, i] = max(powers[0, i], fall * powers[1, i])
        solo, holder = wanted[n] != BOTH, wanted[n] % BOTH
        quiet = powers[0, 1 - holder] * usual[1] <= SURGE * usual[0] * powers[1, holder]
        learning = slow if solo else 0.0
        usual[0] += learning * (powers[0, 1 - holder] - usual[0])
        usual[1] += learning * (powers[0, holder] - usual[1])
        for i in range(2):
            now[i] = min(1.0, now[i] + pace) if quiet and wanted[n] == i else max(0.0, now[i] - pace)
            shares[i, n] = now[i]
    return shares
