import math
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

import flowbss as fb

from ..spatial.talkers import Talkers, normalised
from .cast import Cast

LOADING = 1e-4  # of a channel's power: keeps the covariances positive definite


@dataclass(frozen=True, eq=False)
class Room(Talkers):
    """Each seat's covariance in every bin, and the steady noise."""

    weights: fb.Real  # (bin, seat): what one of the seat's solo frames adds to the trace, on average
    noise: fb.Complex  # (bin, channel, channel), at its real level
    microphones: tuple[int, ...]  # each channel's

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return Talkers.values(shape) + shape.bins * (2 * shape.channels**2 + shape.outputs)


@dataclass
class Sums:
    like: fb.Spectra | None = None
    # (seat and last the noise, channel, channel, bin)
    totals: fb.Complex = field(default_factory=lambda: np.zeros(0))
    done: int = 0


class SoloCovariances(fb.StateNode):
    """Spatial covariance matrices under an activity mask: each seat's from its solo frames, the noise's from the pauses.

    A point counts by its amplitude: by its power a few loud ones would rule, and by neither the noise would.
    """

    type = "covariance.solo"
    equation = r"\mathbf{R}_n(k) \propto \sum_{l \in \text{solo}} \mathbf{x} \mathbf{x}^H / \|\mathbf{x}\|"

    def start(self) -> Sums:
        return Sums()

    def fold(self, state: Sums, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)], cast: Cast) -> None:
        bins, n, frames = spectra.data.shape
        if not state.like:
            state.like = fb.Spectra(spectra.grid, np.zeros((bins, n, 0)), spectra.references)
            state.totals = np.zeros((cast.count + 1, n, n, bins), complex)
        solo = cast.solo[state.done : state.done + frames]
        if spectra.spoiled is not None:
            solo = np.where(spectra.spoiled, -1, solo)
        accumulate(state.totals, spectra.by_frame(), solo, cast.count)
        state.done += frames

    def learn(self, state: Sums, cast: Cast) -> Room:
        assert state.like
        frames = np.bincount(cast.solo[cast.solo >= 0], minlength=cast.count + 1).clip(1)
        means = whole(state.totals).transpose(3, 0, 1, 2) * (1 / frames)[:, None, None]
        traces, n = np.trace(means, axis1=2, axis2=3).real, means.shape[2]
        speech = float((traces[:, :-1] ** 2).sum(axis=0).max())
        # With no noise at all, a trace of it still keeps the filters from dividing by zero.
        white = (LOADING * traces[:, -1] + 1e-9 * speech / len(traces) + 1e-30) / n
        noise = means[:, -1] + white[:, None, None] * np.eye(n)
        covariances = normalised(means[:, :-1], LOADING)
        return Room(state.like.grid, covariances, traces[:, :-1], noise, state.like.references)

    def plan(self, spectra: fb.Shape, cast: fb.Shape) -> fb.Shape:
        return spectra.but(outputs=cast.seats)

    def cost(self, spectra: fb.Shape, cast: fb.Shape) -> fb.Ops:
        n = spectra.channels
        scaling = (cast.seats + 1) * n**2 * fb.Ops(mul=4, add=3)
        return spectra.bins * (cast.learned * accumulate_cost(n) + scaling)

    def workspace(self, out: fb.Shape) -> fb.Size:
        return Room.values(out)


def whole(lower: fb.Complex) -> fb.Complex:
    """(..., channel, channel, bin) from its lower triangles."""
    return np.where(np.tri(lower.shape[-2], dtype=bool)[:, :, None], lower, lower.swapaxes(-2, -3).conj())


def accumulate_cost(n: fb.Size) -> fb.Ops:
    """For one point."""
    return fb.Ops(mul=2 * n + 3 * n * (n + 1), add=2 * n + 2 * n * (n + 1), div=2, work="loop")


@fb.kernel
def accumulate(totals: fb.Complex, x: fb.Complex, whose: fb.Indices, noise: int) -> None:
    """Add each frame of x (frame, channel, bin) to the lower triangle of its owner. The noise counts by its power."""
    frames, n, bins = x.shape
    weight = np.empty(bins, np.float32)
    for t in range(frames):
        if whose[t] < 0:
            continue
        weight[:] = 1e-30
        for i in range(n):
            for k in range(bins):
                weight[k] += x[t, i, k].real ** 2 + x[t, i, k].imag ** 2
        for k in range(bins):
            weight[k] = np.float32(1) / math.sqrt(weight[k])
        if whose[t] == noise:
            weight[:] = 1
        for i in range(n):
            for j in range(i + 1):
                for k in range(bins):
                    totals[whose[t], i, j, k] += weight[k] * (x[t, i, k] * x[t, j, k].conjugate())
