from functools import lru_cache

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.packed import pack
from . import mixture
from .mixture import directions, fit
from .shares import Shares

SPREAD = 0.3  # of a starting direction's power: added all round, so that every point has some claim to it


class Cacgmm(fb.Node):
    """Complex angular central Gaussian mixture model (cACGMM), fitted in each bin (Ito, Araki and Nakatani, 2016).

    Speech is sparse, so most points hold one talker. EM clusters their directions into any number of talkers, from a
    random start. It starts best from whitened spectra. The talkers come in another order in every bin.
    It does not count them: unless told, it assumes one more than there are microphones.
    """

    type = "cacgmm"
    equation = r"\gamma_n \propto \frac{\alpha_n}{\det \mathbf{B}_n \, (\mathbf{z}^H \mathbf{B}_n^{-1} \mathbf{z})^M}, \quad \mathbf{B}_n \propto \sum_l \frac{\gamma_n \, \mathbf{z} \mathbf{z}^H}{\mathbf{z}^H \mathbf{B}_n^{-1} \mathbf{z}}, \quad \alpha_n \propto \sum_l \gamma_n"

    iterations: int = Field(20, ge=1, le=1000, description="Rounds of EM in every bin.")
    seed: int = Field(0, ge=0, description="Of the random start.")

    def run(self, spectra: fb.Spectra, selection: fb.Selection | None = None) -> Shares:
        spectra, context = spectra.at(selection), spectra.grid.context
        talkers = context.sources or context.microphones + 1
        assumed = f"The talkers were not counted: {talkers} are assumed, one more than the microphones. If you know their number, give it."
        shares = cluster(spectra.data, talkers, self.iterations, self.seed)
        return Shares(spectra.grid, shares, notes=() if context.sources else (assumed,))

    def plan(self, spectra: fb.Shape, selection: fb.Shape | None) -> fb.Shape:
        talkers = spectra.microphones + 1 if "uncounted" in spectra.facts else spectra.sources
        iterations = self.parameter("iterations", "N_I")
        return spectra.but(bins=(selection or spectra).bins, outputs=talkers, iterations=iterations)

    def cost(self, out: fb.Shape) -> fb.Ops:
        return out.bins * cluster_cost(out.channels, out.outputs, out.frames, out.iterations)

    def workspace(self, out: fb.Shape) -> fb.Size:
        return (out.channels**2 + 2 * out.channels + 4 * out.outputs + 3) * out.frames


def cluster(z: fb.Complex, talkers: int, iterations: int, seed: int = 0) -> fb.Real:
    """The posteriors (bin, talker, frame) of the points (bin, channel, frame)."""
    b = pack(start(seed, len(z), talkers, z.shape[1]).swapaxes(0, 1))
    return each_bin(z, b, np.ones((talkers, z.shape[2]), np.float32), iterations + 1)


def cluster_cost(size: fb.Size, talkers: fb.Size, frames: fb.Size, iterations: fb.Size) -> fb.Ops:
    """For a bin."""
    rounds = iterations + 1  # the last gives the posteriors
    em = mixture.fit_cost(size, talkers, frames, rounds) + fb.Ops(add=rounds * talkers * frames)
    return (mixture.directions_cost(size, frames) + em).run_as("loop")


@lru_cache(maxsize=4)
def start(seed: int, bins: int, talkers: int, size: int) -> fb.Complex:
    """B (bin, talker, channel, channel), each around a random direction. The talkers start with equal weights."""
    a = np.random.default_rng(seed).standard_normal((bins, talkers, size, 2)).view(complex)
    a /= np.linalg.norm(a, axis=2, keepdims=True)
    return np.asarray(a * a.conj().swapaxes(2, 3) + SPREAD * np.eye(size))


@fb.kernel
def each_bin(z: fb.Complex, b: fb.Real, activity: fb.Real, rounds: int) -> fb.Real:
    """The posteriors (bin, talker, frame), from the packed start (bin, channel, channel, talker), which is updated."""
    bins, size, frames = z.shape
    posteriors = np.empty((bins, len(activity), frames), np.float32)
    f, weights = np.empty((size, size, frames), np.float32), np.ones(frames, np.float32)
    for k in range(bins):
        directions(z[k], f)
        fit(f, b[k], activity, weights, True, rounds, posteriors[k])
    return posteriors
