from array import array
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
from pydantic import Field

import flowbss as fb

from .runs import bridged, runs
from .vad import LEVEL_COST, QUIET, above_floor, levels, quantile

FRAME = 0.04  # seconds: a level is the energy of so much sound
SECTION = 60.0  # seconds over which noise and leakage are taken to stay the same
LOUD = 0.98  # the quantile that is an output's full level, so that a slammed door does not set it
RANGE = 10 ** (-37 / 10)  # of the full level: anything fainter is a breath or an echo
RINGING, DECAY = 0.24, 37.5  # seconds, and dB a second: leakage is mostly echo, so it outlasts its cause
UNDISTURBED = 0.25  # of the time that one talker is loudest, another is taken to be silent
MOST_LEAKAGE = 10 ** (-6 / 10)  # an output so near the loudest speaks, whatever was measured
LATEST_ECHO = 1.0  # seconds: a call's round trip, beyond which people can no longer converse


@dataclass
class Levels:
    sound: fb.Queue = field(default_factory=fb.Queue)
    packed: "array[float]" = field(default_factory=lambda: array("d"))  # (frame, talker, 2)
    talkers: int = 0
    size: int = 0  # of a frame, in samples
    rate: int = 0
    sides: bool = False


class LevelTurns(fb.StateNode):
    """Diarization by an energy VAD on each separated talker: who spoke when.

    An output speaks where it stands above its own noise floor, and above what the loudest output leaks into it.
    Both margins allow for how far the rest swings. In a crowd that never pauses, a talker cannot stand so far
    above the rest, and need not: the sum of n voices swings by about 1/sqrt(n) as many decibels as one.
    A side of a call must also stand above the line's echo of the other, whose delay and level are measured.
    """

    type = "turns"
    on_device = False
    finishing = True
    equation = r"p_i(l) > \max(\theta \, \text{floor}_i, \; \mu \, \text{leakage}_{ij} \max_j p_j(l))"

    margin: float = Field(8, ge=0, le=60, description="dB above the noise floor. Steady noise swings less.")
    leakage_margin: float = Field(12, ge=0, le=60, description="dB above the usual leakage.")
    pause: float = Field(0.48, ge=0, le=60, description="Hangover: fewer seconds of silence end no turn.")
    shortest: float = Field(
        0.15, ge=0, le=60, description="Fewer seconds, all under a louder talker, are a burst of leakage."
    )

    def start(self) -> Levels:
        return Levels()

    def fold(self, state: Levels, audio: fb.Audio) -> None:
        state.talkers, state.rate = len(audio.data), audio.context.rate
        state.size, state.sides = round(FRAME * state.rate), audio.context.sides
        state.sound.put(audio.data)
        whole = state.sound.take(len(state.sound) // state.size * state.size)
        state.packed.frombytes(bytes(levels(whole, state.size).T))

    def learn(self, state: Levels) -> fb.Turns:
        if not state.packed:
            return fb.Turns(())
        powers = np.array(state.packed).reshape(-1, state.talkers, 2).T.copy()
        step, faintest = state.size / state.rate, RANGE * quantile(powers, LOUD)
        sections = np.array_split(powers, max(1, round(powers.shape[-1] * step / SECTION)), axis=-1)
        speaks = np.concatenate([self._speaking(section, faintest, step) for section in sections], axis=1)
        if state.sides:
            speaks &= np.hstack([self._above_echoes(section[0]) for section in sections])
        loudest = np.where(speaks, powers[0], 0).argmax(axis=0)
        loudest[~speaks.any(axis=0)] = -1
        found = [
            (first, talker, last)
            for talker, active in enumerate(speaks)
            for first, last in runs(bridged(active, step, self.pause))
            if (last - first) * step >= self.shortest or (loudest[first:last] == talker).any()
        ]
        size, rate = state.size, state.rate
        return fb.Turns(tuple(fb.Turn(k, a * size / rate, b * size / rate) for a, k, b in sorted(found)))

    def _speaking(self, powers: fb.Real, faintest: fb.Real, step: float) -> fb.Real:
        """(talker, frame). A first pass with the full margins shows how large the crowd is."""
        speaks = self._standing_out(powers, faintest, 1)
        in_turn = np.array([bridged(active, step, self.pause) for active in speaks])
        others = quantile(in_turn.sum(axis=0) - in_turn, QUIET)
        if others.max() <= 1:
            return speaks
        return self._standing_out(powers, faintest, 1 / np.sqrt(np.maximum(others, 1)))

    def _above_echoes(self, power: fb.Real) -> fb.Real:
        """(side, frame): where a side is more than a delayed, weaker copy of another."""
        own = np.ones(power.shape, bool)
        for side, other in permutations(range(len(power)), 2):
            gain, delayed = line_echo(power[side], power[other])
            own[side] &= power[side] > min(10 ** (self.leakage_margin / 10) * gain, 1) * delayed
        return own

    def _standing_out(self, powers: fb.Real, faintest: fb.Real, swing: fb.Real | float) -> fb.Real:
        """`swing` is the part of each margin's decibels that is asked for."""
        in_sound, in_difference = above_floor(powers, 10 ** (swing * self.margin / 10)) & (powers > faintest)
        audible = in_sound | in_difference
        power, ringing = powers[0], powers[0].copy()
        for lag in range(1, round(RINGING / FRAME) + 1):
            echo = 10 ** (-DECAY * lag * FRAME / 10) * power[:, :-lag]
            ringing[:, lag:] = np.maximum(ringing[:, lag:], echo)
        loudest, level = ringing.argmax(axis=0), ringing.max(axis=0)
        leakage = np.zeros((len(power), len(power)))  # (into, from)
        for talker in range(len(power)):
            if (leading := (loudest == talker) & audible[talker]).any():
                leakage[:, talker] = quantile(power[:, leading] / level[leading], UNDISTURBED)[:, 0]
        np.fill_diagonal(leakage, 0)
        needed = np.minimum(10 ** (swing * self.leakage_margin / 10) * leakage, MOST_LEAKAGE)
        return np.asarray(audible & (power > needed[:, loudest] * level))

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio

    def cost(self, audio: fb.Shape) -> fb.Ops:
        size = fb.nearest(FRAME * audio.rate)
        frames = fb.floor(audio.samples / size)
        each_frame = size * LEVEL_COST + fb.Ops(mul=10, add=3, other=13, div=1)
        return audio.channels * (frames * each_frame + 5 * fb.ops.sort(fb.maximum(1, frames)))

    def workspace(self, audio: fb.Shape) -> fb.Size:
        return audio.channels * (FRAME * audio.rate + 2 * audio.samples / (FRAME * audio.rate))


def line_echo(power: fb.Real, cause: fb.Real) -> tuple[float, fb.Real]:
    """The gain of the echo of `cause` in `power`, and `cause` as late as that echo.

    The delay is that at which their ratio is steadiest. Without an echo, the gain is that of the noise.
    """
    lags = round(LATEST_ECHO / FRAME)
    padded = np.pad(cause, (lags + 1, 1))
    spread = np.maximum.reduce(
        [padded[:-2], padded[1:-1], padded[2:]]
    )  # a delay is no whole number of frames
    loud = np.flatnonzero(cause[:-lags] > cause.mean())
    if not len(loud):
        return 0, cause
    ratios = power[loud + np.arange(lags + 1)[:, None]] / cause[loud]  # (lag, frame)
    low, usual = np.quantile(ratios, (QUIET, 0.5), axis=1)
    lag = int(np.argmax(low / (usual + 1e-30)))
    return float(quantile(ratios[lag], UNDISTURBED)[0]), spread[lags - lag :][: len(cause)]
