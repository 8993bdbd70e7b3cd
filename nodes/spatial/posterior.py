from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from . import mixture
from .mixture import LEAST_PRIOR, LOADING, closeness, densities, directions, estimate, expect, precisions
from .shares import Shares, require_same_frames


@dataclass(frozen=True, eq=False)
class Mixture:
    """The rule of the masks: a cACGMM in every bin."""

    whitening: fb.Complex  # V, (channel, microphone, bin)
    precisions: fb.Real  # P, packed: (bin, channel, channel, talker)
    priors: fb.Real  # alpha, (bin, talker)

    def masks(self, frames: fb.Complex) -> fb.Real:
        return posteriors(fb.demix(self.whitening, frames).T, self.precisions, self.priors)


@dataclass(frozen=True, eq=False)
class Posteriors(fb.Masks):
    """Masks that are each talker's posterior under a mixture in every bin."""

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.bins * (2 * shape.channels * shape.microphones + shape.outputs * (shape.channels**2 + 1))


class PosteriorMasks(fb.Node):
    """Time-frequency masking by the posteriors of a cACGMM, on the first microphone (Ito, Araki and Nakatani, 2016).

    Shares cover only the excerpt. This fits each talker's weight and matrix to them, from which the posteriors of any
    frame follow. The outputs sum to the first microphone, and there may be more of them than microphones.
    """

    type = "cacgmm.masks"
    equation = r"Y_n = \gamma_n X_1, \quad \gamma_n \propto \frac{\alpha_n}{\det \mathbf{B}_n \, (\mathbf{z}^H \mathbf{B}_n^{-1} \mathbf{z})^M}, \quad \mathbf{z} = \mathbf{V} \mathbf{x}"

    iterations: int = Field(2, ge=1, le=1000, description="Updates of each B, while the shares are held.")

    def run(self, shares: Annotated[Shares, fb.Port(needs=("aligned",))], spectra: fb.Subspace) -> Posteriors:
        spectra = spectra.at(shares)
        whitening = np.ascontiguousarray(spectra.whitening.transpose(1, 2, 0), np.complex64)
        fitted = fitted_precisions(spectra.data, shares.data, self.iterations)
        rule = Mixture(whitening, fitted, shares.data.sum(axis=2) + LEAST_PRIOR)
        return Posteriors(shares.grid, (0,) * shares.data.shape[1], rule)

    def plan(self, shares: fb.Shape, spectra: fb.Shape) -> fb.Shape:
        require_same_frames(shares, spectra)
        if shares.bins.value != shares.band.value:
            hint = "Carry them from the selected bins to the rest with `cacgmm.guided`."
            raise fb.ParameterError("in.shares", "needs shares in every bin.", hint)
        m, n = spectra.channels, shares.outputs
        rule = m * spectra.microphones * fb.ops.COMPLEX_MAC + mixture.directions_cost(m, 1)
        rule += mixture.densities_cost(m, n, 1) + mixture.expect_cost(n, 1)
        out = shares.but(channels=m, iterations=self.parameter("iterations", "N_I")).without("whitened")
        return out.given("scaled", "complete", rule=rule, filter=fb.Ops())

    def cost(self, out: fb.Shape) -> fb.Ops:
        m, n, frames = out.channels, out.outputs, out.frames
        each_bin = mixture.directions_cost(m, frames) + mixture.estimate_cost(m, n, frames, out.iterations)
        each_bin += mixture.precisions_cost(m, n) + fb.Ops(add=n * frames)
        return (out.bins * each_bin).run_as("loop")

    def workspace(self, out: fb.Shape) -> fb.Size:
        return (out.channels**2 + 2 * out.channels + out.outputs + 4) * out.frames

    def picture(self, figure: Any, spectra: fb.Subspace, out: Posteriors) -> str:
        heard = np.ascontiguousarray((spectra.colouring @ spectra.data).T, np.complex64)
        Shares(out.grid, out.rule.masks(heard).T).picture(figure)
        return "The masks that the fitted mixture gives on the excerpt, with a colour for each talker."


@fb.kernel
def fitted_precisions(z: fb.Complex, shares: fb.Real, updates: int) -> fb.Real:
    """From the points (bin, channel, frame) and their shares."""
    bins, size, frames = z.shape
    talkers = shares.shape[1]
    p, f = np.empty((bins, size, size, talkers), np.float32), np.empty((size, size, frames), np.float32)
    for k in range(bins):
        directions(z[k], f)
        estimate(f, shares[k], np.full(talkers, LOADING), updates, p[k])
        p[k] = precisions(p[k])
    return p


@fb.kernel
def posteriors(z: fb.Complex, p: fb.Real, priors: fb.Real) -> fb.Real:
    """(bin, channel, frame) to (frame, talker, bin)."""
    bins, size, frames = z.shape
    talkers = priors.shape[1]
    masks, f = np.empty((frames, talkers, bins), np.float32), np.empty((size, size, frames), np.float32)
    active, spare = np.ones((talkers, frames), np.float32), np.empty((2, frames), np.float32)
    prior, close, density = np.empty_like(active), np.empty_like(active), np.empty_like(active)
    for k in range(bins):
        for n in range(talkers):
            prior[n].fill(priors[k, n])
        directions(z[k], f)
        closeness(f, p[k], close)
        densities(close, size, active, density, spare)
        expect(density, prior, active[0], close, spare)
        for t in range(frames):
            for n in range(talkers):
                masks[t, n, k] = close[n, t]
    return masks
