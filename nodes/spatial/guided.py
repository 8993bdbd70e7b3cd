from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from . import mixture
from .mixture import LOADING, directions, estimate, fit
from .shares import DOUBT, Shares, require_same_frames, syllable

HARMONIC = 2  # bins to either side: the window spreads one harmonic this far


class GuidedMixture(fb.Node):
    """Guided cACGMM, whose soft activity mask is the posteriors of the bins around.

    It extends aligned posteriors, or shares, from some bins to all.
    One bin alone cannot tell whose a point between two directions is, but its neighbours know who is talking. Sweeps
    go outward from the middle of the given bins. In the first, each bin starts from its prior, and so takes over the
    order of the bins before it: those never need aligning.
    """

    type = "cacgmm.guided"
    equation = r"\gamma_n(k,l) \propto \frac{\alpha_n(k,l)}{\det \mathbf{B}_n \, (\mathbf{z}^H \mathbf{B}_n^{-1} \mathbf{z})^M}, \quad \alpha_n(k,l) = \langle \gamma_n \rangle_{670 \, \mathrm{Hz}} + \langle \gamma_n \rangle_{4 \, \mathrm{bins}} + 0.05"

    sweeps: int = Field(3, ge=1, le=100, description="Passes over all bins.")
    iterations: int = Field(2, ge=1, le=100, description="Rounds of EM at each visit to a bin.")

    def run(self, shares: Annotated[Shares, fb.Port(needs=("aligned",))], spectra: fb.Spectra) -> Shares:
        grid, z = spectra.grid, spectra.at(None).data
        (bins, size, frames), talkers, given = z.shape, shares.data.shape[1], grid.locate(shares.grid)
        every = np.zeros((bins, talkers, frames), np.float32)
        b = np.empty((bins, size, size, talkers), np.float32)
        every[given] = shares.data
        middle, width = int(given[len(given) // 2]), syllable(grid)
        for done in range(self.sweeps):
            sweep(z, every, b, middle, 1, width, self.iterations, done == 0)
            sweep(z, every, b, middle - 1, -1, width, self.iterations, done == 0)
        return Shares(grid, every)

    def plan(self, shares: fb.Shape, spectra: fb.Shape) -> fb.Shape:
        require_same_frames(shares, spectra)
        iterations = self.parameter("iterations", "N_I")
        return shares.but(bins=spectra.bins, channels=spectra.channels, iterations=iterations)

    def cost(self, out: fb.Shape) -> fb.Ops:
        m, n, frames = out.channels, out.outputs, out.frames
        rounds = mixture.fit_cost(m, n, frames, out.iterations)
        priors = n * frames * fb.Ops(mul=2 * HARMONIC + 5, add=2 * HARMONIC + 5)
        visit = mixture.directions_cost(m, frames) + priors + rounds
        start = mixture.estimate_cost(m, n, frames, 0) + n * frames * fb.Ops(mul=2, add=1, div=1)
        return (out.bins * (self.parameter("sweeps", "N_W") * visit + start)).run_as("loop")

    def workspace(self, out: fb.Shape) -> fb.Size:
        m, n = out.channels, out.outputs
        return out.bins * n * m**2 + (m**2 + 2 * m + 6 * n + 3) * out.frames


@fb.kernel
def sweep(
    z: fb.Complex, shares: fb.Real, b: fb.Real, first: int, step: int, width: int, rounds: int, fresh: bool
) -> None:
    """Update the shares and B from bin `first` to one end. Bins that have not been reached hold zeros."""
    bins, size, frames = z.shape
    f, around = np.empty((size, size, frames), np.float32), np.zeros(shares.shape[1:], np.float32)
    prior, weights = np.empty_like(around), np.ones(frames, np.float32)
    wide = 1 / (2 * width)
    for offset in range(-width, width + 1):
        add(around, shares, first + offset, wide)
    for k in range(first, bins if step > 0 else -1, step):
        add(around, shares, k, -wide)
        for n in range(len(prior)):
            for t in range(frames):
                prior[n, t] = around[n, t] + DOUBT
        for offset in range(-HARMONIC, HARMONIC + 1):
            if offset:
                add(prior, shares, k + offset, 1 / (2 * HARMONIC))
        directions(z[k], f)
        if fresh:
            estimate(f, sharpened(prior), np.full(len(prior), LOADING), 0, b[k])
        fit(f, b[k], prior, weights, False, rounds, shares[k])
        add(around, shares, k, wide)
        add(around, shares, k - step * width, -wide)
        add(around, shares, k + step * (width + 1), wide)


@fb.kernel
def add(total: fb.Real, shares: fb.Real, k: int, gain: float) -> None:
    """Add a multiple of bin k, if there is one."""
    if 0 <= k < len(shares):
        single = np.float32(gain)
        for n in range(total.shape[0]):
            for t in range(total.shape[1]):
                total[n, t] += single * shares[k, n, t]


@fb.kernel
def sharpened(prior: fb.Real) -> fb.Real:
    """The fourth power of each talker's part of the prior, which picks the points that are plainly theirs."""
    talkers, frames = prior.shape
    total, weights = np.zeros(frames, np.float32), np.empty_like(prior)
    for n in range(talkers):
        for t in range(frames):
            total[t] += prior[n, t]
    for n in range(talkers):
        for t in range(frames):
            part = prior[n, t] / total[t]
            square = part * part
            weights[n, t] = square * square
    return weights
