from dataclasses import dataclass

import numpy as np
from pydantic import Field

import flowbss as fb

from .interference import (
    BELOW_COST,
    TINY,
    Interference,
    below,
    hop_seconds,
    mean_power,
    mean_power_cost,
    pace_of,
)

SMOOTHING = 0.03  # seconds: short enough to reach the floor between two syllables
PARTS = 4  # of the window, each with a minimum of its own, so that the oldest can be dropped
TRUST = 0.3  # seconds over which the estimate fades in, since a stream may begin with speech
CEILING = 2.0  # times the margin: no point above it is taken for noise
UNHEARD = 1e30


@dataclass
class Minima:
    smoothed: fb.Real  # (bin,): S
    parts: fb.Real  # (part, bin): the least S in each part of the window, the newest first
    older: fb.Real  # (bin,): the least of all parts but the newest
    noise: fb.Real  # (bin,): N
    weight: fb.Real  # (bin,): of the points in N
    counts: fb.Indices  # frames in the newest part, and since the last digital silence


class NoiseTracker(fb.FrameNode):
    """Minima-controlled recursive averaging (Cohen and Berdugo, 2002): the noise's power, even during speech.

    Speech leaves gaps in every bin, so the least smoothed power S of the last few seconds is a floor under the
    noise. Points near that floor are likely to be free of speech, and their running mean is the noise.
    """

    type = "noise.running"
    equation = (
        r"N(k) \leftarrow N(k) + \alpha \, q \, (|X(k,l)|^2 - N(k)), \quad q \approx [S < \theta \min_l S]"
    )

    window: float = Field(8, ge=0.5, le=60, description="Seconds over which the floor is the minimum.")
    margin: float = Field(
        11, ge=0, le=30, description="dB above the floor at which speech is as likely as not."
    )
    memory: float = Field(0.2, ge=0.02, le=60, description="Seconds of noise in the running mean.")

    def start(self) -> list[Minima]:
        return []

    def step(self, state: list[Minima], spectra: fb.Spectra) -> Interference:
        grid, x = spectra.grid, spectra.by_frame()
        frames, bins, hop = len(x), len(grid.bins), hop_seconds(grid)
        if not state:
            state.append(
                Minima(
                    smoothed=np.zeros(bins, np.float32),
                    parts=np.full((PARTS, bins), UNHEARD, np.float32),
                    older=np.full(bins, UNHEARD, np.float32),
                    noise=np.zeros(bins, np.float32),
                    weight=np.zeros(bins, np.float32),
                    counts=np.zeros(2, np.intp),
                )
            )
        own = state[0]
        power, pace = np.zeros((frames, bins), np.float32), np.zeros((frames, bins), np.float32)
        memory = (own.smoothed, own.parts, own.older, own.noise, own.weight, own.counts)
        spans = (
            max(1, round(self.window / PARTS / hop)),
            2 * grid.size // grid.hop,
            max(1, round(TRUST / hop)),
        )
        paces = (pace_of(SMOOTHING, hop), pace_of(self.memory, hop))
        track(x, *memory, *spans, *paces, 10 ** (self.margin / 10), power, pace)
        return Interference(grid, power, pace)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        each = mean_power_cost(spectra.channels) + 2 * BELOW_COST + fb.Ops(mul=10, add=11, other=5, div=1)
        return (spectra.frames * spectra.bins * each).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return (PARTS + 5) * spectra.bins


@fb.kernel
def track(
    x: fb.Complex,
    smoothed: fb.Real,
    parts: fb.Real,
    older: fb.Real,
    noise: fb.Real,
    weight: fb.Real,
    counts: fb.Indices,
    part: int,
    filling: int,
    trusted: int,
    smoothing: float,
    forgetting: float,
    margin: float,
    power: fb.Real,
    pace: fb.Real,
) -> None:
    """`part`, `filling` and `trusted` are numbers of frames."""
    frames, _, bins = x.shape
    heard = np.empty(bins, np.float32)
    for t in range(frames):
        mean_power(x[t], heard)
        if (
            heard.max() <= TINY
        ):  # digital silence says nothing of the room, nor do the frames that fade in after it
            counts[1] = 0
            continue
        counts[0], counts[1] = (counts[0] + 1) % part, min(counts[1] + 1, filling + trusted)
        if counts[0] == 0:
            drop_oldest(parts, older)
        filled, trust = counts[1] >= filling, min(1.0, counts[1] / trusted) ** 2
        for k in range(bins):
            local = 0.5 * heard[k] + 0.25 * (heard[max(k - 1, 0)] + heard[min(k + 1, bins - 1)])
            smoothed[k] += smoothing * (local - smoothed[k])
            if not filled:
                continue
            parts[0, k] = min(parts[0, k], smoothed[k])
            limit = margin * min(parts[0, k], older[k]) + TINY
            absent = below(smoothed[k], limit) * below(local, CEILING * limit)
            weight[k] += absent * (1 - forgetting * weight[k])
            pace[t, k] = absent / (weight[k] + TINY)
            noise[k] += pace[t, k] * (heard[k] - noise[k])
            power[t, k] = trust * min(noise[k], CEILING * limit)


@fb.kernel
def drop_oldest(parts: fb.Real, older: fb.Real) -> None:
    for k in range(len(older)):
        older[k] = UNHEARD
        for n in range(len(parts) - 1, 0, -1):
            parts[n, k] = parts[n - 1, k]
            older[k] = min(older[k], parts[n, k])
        parts[0, k] = UNHEARD
