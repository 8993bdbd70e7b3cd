import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import flowbss as fb

from ..linalg.pairs import PRODUCTS, principal, principal_cost, products, require_two
from ..selector.limits import bins_up_to
from .noise import Noise

TOP = 4000  # Hz: above it speech is faint, and a bin adds more noise than evidence
POOLING = 5.0  # the weight of the sum over bins, against that of one bin
STRIPE = 8  # bins: the two halves take alternate stripes, so that they share no harmonic


@dataclass(frozen=True, eq=False)
class Contrast(fb.Signal):
    """Which side the sound comes from in each frame."""

    axes = ("frames",)
    side: fb.Real  # (frame,), of unit variance; which talker is positive is arbitrary
    agreement: float  # the correlation of two independent estimates: near 0 if there are not two sides

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.frames

    def sizes(self) -> dict[str, int]:
        return {"frames": len(self.side)}

    def picture(self, figure: Any) -> str:
        axes, frames = figure.subplots(), np.arange(len(self.side))
        axes.fill_between(frames, self.side.clip(min=0), lw=0)
        axes.fill_between(frames, self.side.clip(max=0), lw=0)
        axes.set(xlabel="Frame of the excerpt", ylabel="Side")
        return (
            "Who speaks when: above zero the sound comes from one side, and below it from the other. "
            f"Two estimates of this agree by {self.agreement:.2f}, where 1 is fully and 0 means no two sides."
        )


class SpatialContrast(fb.Node):
    """Spatial contrast, our own measure: who speaks when, from all bins at once, where noise misleads ICA in any one.

    The product of a bin's weak and strong dimensions averages to zero over noise, and turns one way for one
    talker and the other way for the other. Each bin shows that faintly, but all show it in the same frames,
    so it is their first principal component. At close microphones it also turns the same way in all of them,
    so their sum joins in with a large weight. Two halves of the bins each estimate it, to check each other.
    """

    type = "contrast"
    equation = r"c(k,l) = \frac{z_{weak} \, z_{strong}^*}{\|\mathbf{z}\|^2 + 1/2}, \quad d = \mathrm{PC}_1\{\mathrm{Re}\,c, \mathrm{Im}\,c\}"

    def run(self, spectra: fb.Subspace, noise: Noise) -> Contrast:
        bins = np.flatnonzero(spectra.grid.hertz <= TOP)
        odd = bins // min(STRIPE, max(1, len(bins) // 2)) % 2 == 1
        # An eigenvector's phase is arbitrary. Referred to the first microphone, it is comparable across bins.
        phase = spectra.colouring[:, 0, 0] * spectra.colouring[:, 0, 1].conj()
        clarity = 1 - noise.shares[noise.grid.locate(spectra.grid), 0]
        weights = (phase * (clarity / (abs(phase) + 1e-200))).astype(np.complex64)
        first, second = (principal(turns(spectra.data, half, weights)) for half in (bins[odd], bins[~odd]))
        agreement = float(first @ second) / len(first)
        side = first + np.sign(agreement) * second
        return Contrast(side / (side.std() + 1e-30), abs(agreement))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        require_two(spectra)
        if spectra.bins.value != spectra.band.value:
            raise fb.ParameterError(
                "in.spectra", "needs every bin.", "Compute the covariance without a selection."
            )
        return spectra

    def _bins(self, spectra: fb.Shape) -> fb.Formula:
        return fb.symbol("N_U", f"bins up to {TOP} Hz", bins_up_to(TOP, spectra))

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        bins, frames = self._bins(spectra), spectra.frames
        rows = bins * frames * (PRODUCTS + fb.Ops(mul=8, add=10, div=1, work="loop"))
        rows += spectra.bins * fb.Ops(mul=8, add=5, div=2)
        return rows + 2 * principal_cost(bins + 2, frames) + frames * fb.Ops(mul=3, add=5, div=1)

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return self._bins(spectra) * spectra.frames


@fb.kernel
def turns(z: fb.Complex, bins: fb.Indices, weights: fb.Complex) -> fb.Real:
    """The centred real and imaginary parts of c times its weight, a row each, and last their sums over bins."""
    frames = z.shape[2]
    rows, f = np.empty((2 * len(bins) + 2, frames), np.float32), np.empty((4, frames), np.float32)
    rows[-2:] = 0
    pooling = np.float32(POOLING / math.sqrt(len(bins)))
    for n, k in enumerate(bins):
        products(z[k], f)
        for t in range(frames):
            f[0, t] = np.float32(1) / (f[0, t] + f[3, t] + np.float32(0.5))
        a, b = weights[k].real, weights[k].imag
        for part, (re, im) in enumerate(((a, -b), (b, a))):
            row, pooled, mean = rows[2 * n + part], rows[part - 2], np.float32(0)
            for t in range(frames):
                row[t] = f[0, t] * (re * f[1, t] + im * f[2, t])
                mean += row[t]
            mean /= np.float32(frames)
            for t in range(frames):
                row[t] -= mean
                pooled[t] += pooling * row[t]
    return rows
