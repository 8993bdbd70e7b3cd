import math
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

import flowbss as fb

from ..linalg import packed
from ..linalg.packed import outer, split, unpack
from ..linalg.vectors import moving_sum, squared
from ..spatial.talkers import Talkers, normalised
from .cast import Cast

LOADING = 1e-4  # of a channel's power: keeps the covariances positive definite
SMOOTH = 12.0  # Hz to either side, over which long-term spectra are averaged
CAUTION = 4  # times over the noise's part is taken from a talker's spectrum, since few pauses tell it poorly
LEAST = 0.01  # of that spectrum is left, however much of it seems noise
LOWEST, SLOPE = 120.0, 6  # Hz below which a voice's power falls off, and as which power of the frequency
STEADY = 4 / math.pi  # the mean power of Gaussian noise over the square of its mean amplitude, at most
SWELL = 5.0  # standard deviations of its level by which the noise may rise
USUALLY = 0.9  # of a seat's frames lie below its level. The others may hold a word that was missed


@dataclass(frozen=True, eq=False)
class Room(Talkers):
    """Each seat's covariance and spectrum, and those of the noise, which comes last among the classes."""

    noise: fb.Complex  # (bin, channel, channel), with a trace of 1 for each channel
    weights: fb.Real  # (class, bin): the mean of |x| in its frames
    spectra: fb.Real  # (class, bin): its usual power, a seat's without the noise
    bounds: fb.Real  # (least or most, bin): the noise's power
    levels: fb.Real  # (class, channel): the power of its loud frames
    microphones: tuple[int, ...]  # each channel's

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return Talkers.values(shape) + 2 * shape.bins * (shape.channels**2 + shape.outputs + 2)


@dataclass
class Sums:
    like: fb.Spectra | None = None
    totals: fb.Real = field(default_factory=lambda: np.zeros(0))  # packed: (class, channel, channel, bin)
    noise: fb.Real = field(default_factory=lambda: np.zeros(0))  # (bin,): the power in the pauses
    levels: list[fb.Real] = field(default_factory=list)  # (frame, channel) for each chunk
    whose: list[fb.Indices] = field(default_factory=list)  # (frame,) likewise
    done: int = 0


class SoloCovariances(fb.StateNode):
    """Spatial covariance matrices under an activity mask: each seat's from its solo frames, the noise's from the pauses.

    Each point is weighted by its amplitude. Weighted by power, a few loud points would dominate, and unweighted, the
    noise would.
    The pauses also tell how steady the noise is. If its amplitude has a log-normal gain of deviation s, then its mean
    power exceeds the square of its mean amplitude by exp(s^2) more than steady noise's does.
    """

    type = "covariance.solo"
    equation = r"\mathbf{R}_n(k) \propto \sum_{l \in \text{solo}} \mathbf{x} \mathbf{x}^H / \|\mathbf{x}\|"

    def start(self) -> Sums:
        return Sums()

    def fold(self, state: Sums, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)], cast: Cast) -> None:
        bins, n, frames = spectra.data.shape
        if not state.like:
            state.like = fb.Spectra(spectra.grid, np.zeros((bins, n, 0)), spectra.references)
            state.totals, state.noise = np.zeros((cast.count + 1, n, n, bins)), np.zeros(bins)
        solo, x = cast.solo[state.done : state.done + frames], spectra.by_frame()
        if spectra.spoiled is not None:
            solo = np.where(spectra.spoiled, -1, solo)
        state.levels.append(accumulate(state.totals, x, solo))
        state.whose.append(solo)
        state.noise += squared(x[solo == cast.count]).sum(axis=(0, 1), dtype=float)
        state.done += frames

    def learn(self, state: Sums, cast: Cast) -> Room:
        assert state.like
        grid, n = state.like.grid, state.totals.shape[1]
        heard, whose = np.concatenate(state.levels), np.concatenate(state.whose)
        own = [np.sort(heard[whose == each], axis=0) for each in range(cast.count + 1)]
        levels = np.array([each[int(USUALLY * len(each))] if len(each) else np.zeros(n) for each in own])
        levels[-1] = own[-1][len(own[-1]) // 2] if len(own[-1]) else 0  # whole turns may have been missed
        frames = np.array([max(len(each), 1) for each in own])
        weights = np.trace(state.totals, axis1=1, axis2=2) / frames[:, None]
        unheard = np.flatnonzero(~weights[:-1].any(axis=1))  # never alone, so taken to be like the loudest
        weights[unheard], levels[unheard] = weights.max(axis=0), levels.max(axis=0)
        spectra, bounds = powers(weights, state.noise / frames[-1], grid)
        covariances = np.empty((len(grid.bins), cast.count + 1, n, n), np.complex64)
        for number, total in enumerate(state.totals):  # one at a time, since all would take several copies
            covariances[:, number] = normalised(unpack(total) + 1e-30 * np.eye(n), LOADING)
        weights, spectra, bounds = (each.astype(np.float32) for each in (weights, spectra, bounds / n))
        seats, noise = covariances[:, :-1], covariances[:, -1]
        return Room(grid, seats, noise, weights, spectra, bounds, levels, state.like.references)

    def plan(self, spectra: fb.Shape, cast: fb.Shape) -> fb.Shape:
        return spectra.but(outputs=cast.seats)

    def cost(self, spectra: fb.Shape, cast: fb.Shape) -> fb.Ops:
        n = spectra.channels
        scaling = (cast.seats + 1) * (n**2 * fb.Ops(mul=10, add=10) + fb.Ops(mul=3, add=5, other=4, div=5))
        return spectra.bins * (cast.learned * accumulate_cost(n) + scaling + fb.Ops(other=4, div=6))

    def workspace(self, out: fb.Shape) -> fb.Size:
        return Room.values(out)


def powers(amplitudes: fb.Real, noise: fb.Real, grid: fb.Grid) -> tuple[fb.Real, fb.Real]:
    """The classes' spectra and the noise's bounds, from their mean amplitudes and the noise's mean power."""
    rows = np.vstack([amplitudes**2, noise, np.ones_like(noise)])
    sums = moving_sum(rows, round(SMOOTH * grid.size / grid.context.rate)).clip(0)
    # With no noise at all, a trace of it still keeps the filters from dividing by zero.
    trace = 1e-9 * rows[:-3].max(axis=0).mean() + 1e-30
    spectra, mean = sums[:-2] / sums[-1] + trace, sums[-2] / sums[-1] + trace
    deviation = np.sqrt(np.log(np.maximum(mean / (STEADY * spectra[-1]), 1)))
    spectra[:-1] *= np.maximum((1 - spectra[-1] / spectra[:-1]).clip(0) ** CAUTION, LEAST)
    spectra[:-1] *= np.clip(grid.hertz / LOWEST, 0.1, 1) ** SLOPE
    spectra[-1] = mean
    return spectra, (noise + trace) * np.exp(np.outer([0, 2 * SWELL], deviation))


def accumulate_cost(n: fb.Size) -> fb.Ops:
    """For one point."""
    return (packed.outer_cost(n) + fb.Ops(mul=n**2, add=n**2 + 2 * n, div=2)).run_as("loop")


@fb.kernel
def accumulate(totals: fb.Real, x: fb.Complex, whose: fb.Indices) -> fb.Real:
    """Add each frame of x (frame, channel, bin) to its owner's packed matrix, if it has an owner.

    It gives the power of those frames, as (frame, channel).
    """
    frames, n, bins = x.shape
    z, f = np.empty((2, n, bins), np.float32), np.empty((n, n, bins), np.float32)
    weight, levels = np.empty(bins, np.float32), np.zeros((frames, n), np.float32)
    for t in range(frames):
        if whose[t] < 0:
            continue
        split(x[t], z)
        outer(z, f)
        weight.fill(1e-30)
        for i in range(n):
            level = np.float32(0)
            for k in range(bins):
                weight[k] += f[i, i, k]
                level += f[i, i, k]
            levels[t, i] = level
        for k in range(bins):
            weight[k] = np.float32(1) / math.sqrt(weight[k])
        total = totals[whose[t]]
        for i in range(n):
            for j in range(n):
                for k in range(bins):
                    total[i, j, k] += weight[k] * f[i, j, k]
    return levels
