from typing import NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..ica.start import first_outputs, from_channels, start_cost
from ..linalg.products import planar
from ..linalg.vectors import squared
from ..spatial.diagonal import wiener_cost
from ..spatial.shares import Shares
from .filters import LowRankFilters, filter_cost, outputs
from .model import learn, learn_cost

MOST_CHANNELS = 16  # time and memory grow with their cube
ELSEWHERE = 0.05  # a talker's first gain in the channels that are not theirs, as pyroomacoustics has it
SPREAD = 0.1  # of the factors' random start. Near flat, the data and not chance shape the first weights
EMPTY = 1e-10  # of the mean power of all bins: a bin with less holds only rounding
SILENCE = np.float32(1e-30)  # added to each talker's power, so that a silent point is shared equally


class Learned(NamedTuple):
    filters: LowRankFilters
    shares: Shares


class FastMnmf(fb.Node):
    """Fast multichannel nonnegative matrix factorisation (FastMNMF2; Sekiguchi, Bando, Nugraha, Yoshii and Kawahara, 2020).

    Each talker's power is a few spectra W, each with its own activity H. In each bin one matrix Q diagonalises the
    spatial covariances of all talkers, and the diagonals G are the same in every bin. So it needs no permuter, and
    takes any number of talkers, also more than microphones. It does not count them: unless told, it assumes one for
    each channel. It takes up to 16 channels: for more, put `subspace` before it. The outputs sum to the first microphone.

    With a selection it has no model of the other bins. But who is talking holds there too, so it also gives each
    talker's share of the outputs' power, which `cacgmm.guided` carries to all bins.
    """

    type = "fastmnmf"
    equation = r"r_{mkl} = \sum_n G_{nm} \sum_b W_{nkb} H_{nbl}, \quad \min \sum_{m,k,l} \left( \frac{|\mathbf{q}_{mk} \mathbf{x}_{kl}|^2}{r_{mkl}} + \log r_{mkl} \right) - L \sum_k \log |\det \mathbf{Q}_k|^2"

    iterations: int = Field(50, ge=1, le=1000, description="Updates of the model and of every bin.")
    bases: int = Field(8, ge=1, le=64, description="Spectra for each talker.")
    updates: int = Field(20, ge=1, le=1000, description="Of the activities in each frame that is separated.")
    seed: int = Field(0, ge=0, description="Of the model's random start.")

    def run(self, spectra: fb.Spectra, selection: fb.Selection | None = None) -> Learned:
        spectra = spectra.at(selection)
        x, told = first_outputs(spectra, "microphones"), spectra.grid.context.sources
        bins, channels, frames = x.shape
        talkers, power = told or channels, squared(x.astype(complex)).mean(axis=(1, 2))
        level = (1 / np.sqrt(power + (EMPTY * power.mean() + 1e-60))).astype(np.float32)
        g, w, h = self.first_model(talkers, bins, channels, frames)
        x = x * level[:, None, None]
        q = learn(
            np.ascontiguousarray(planar(x)).reshape(bins, 2, channels, frames), g, w, h, self.iterations
        )
        first = np.linalg.inv(q)[:, 0].astype(np.complex64)
        shares, heard = shares_of(x, q, first, g, h.mT @ w.mT), first * (1 / level[:, None])
        q = fb.Matrices.of(spectra, from_channels(q, spectra, "microphones")).matrices
        assumed = f"The talkers were not counted: {talkers} are assumed. If you know their number, give it."
        references, notes = spectra.references[:1] * talkers, () if told else (assumed,)
        filters = LowRankFilters(
            spectra.grid, references, q, heard, g, w, h.mean(axis=2), level, self.updates, notes=notes
        )
        return Learned(filters, Shares(spectra.grid, shares))

    def first_model(
        self, talkers: int, bins: int, channels: int, frames: int
    ) -> tuple[fb.Real, fb.Real, fb.Real]:
        """G, W and H. The channels are dealt out to the talkers in turn."""
        random = np.random.default_rng(self.seed)
        g = np.where(np.arange(channels) % talkers == np.arange(talkers)[:, None], 1, ELSEWHERE)
        w = random.uniform((1 - SPREAD) / self.bases, 1 / self.bases, (talkers, bins, self.bases))
        h = random.uniform(1 - SPREAD, 1, (talkers, self.bases, frames))
        return g.astype(np.float32), w.astype(np.float32), h.astype(np.float32)

    def plan(self, spectra: fb.Shape, selection: fb.Shape | None) -> tuple[fb.Shape, fb.Shape]:
        if spectra.channels.value > MOST_CHANNELS:
            message = f"has {spectra.channels.value:.0f} channels, and the most is {MOST_CHANNELS}."
            raise fb.ParameterError("in.spectra", message, "Keep fewer with a `subspace` before it.")
        spectra = spectra.but(bins=(selection or spectra).bins)
        out = LowRankFilters.planned(spectra, None if "uncounted" in spectra.facts else spectra.sources)
        out = out.but(bases=self.parameter("bases", "N_W"))
        each_frame = filter_cost(out, self.parameter("updates", "N_U"))
        return out.given("aligned", "scaled", filter=each_frame), out.given("aligned")

    def cost(self, spectra: fb.Shape, out: fb.Shape) -> fb.Ops:
        m, rounds = spectra.channels, self.parameter("iterations", "N_I")
        each_bin = m * out.frames * fb.Ops(mul=4, add=2) + fb.ops.solve(m, m) + fb.Ops(mul=2 * m, div=4)
        if "whitened" in spectra.facts:
            each_bin += fb.ops.matmul(m, m, out.microphones)
        sharing = m**2 * fb.ops.COMPLEX_MAC + wiener_cost(m, out.outputs)
        sharing += out.outputs * fb.Ops(mul=3, add=3) + fb.Ops(div=1)
        each_bin += out.frames * sharing.run_as("loop")
        each_bin += out.outputs * fb.ops.matmul(1, out.bases, out.frames, real=True)
        start = start_cost(out.but(outputs=m), "microphones")
        return (
            start + out.bins * each_bin + learn_cost(m, out.outputs, out.bases, out.bins, out.frames, rounds)
        )

    def workspace(self, out: fb.Shape) -> fb.Size:
        points = out.bins * out.frames * (5 * out.channels + 4 * out.outputs)
        return points + 2 * out.bins * out.channels**3 + out.outputs * out.bases * out.frames


def shares_of(x: fb.Complex, q: fb.Complex, heard: fb.Complex, g: fb.Real, variances: fb.Real) -> fb.Real:
    """|y_n|^2 / sum |y|^2 as (bin, talker, frame), for the points x (bin, channel, frame) that the model was fitted to."""
    u = np.ascontiguousarray((q.astype(np.complex64) @ x).T, np.complex64)
    power = squared(outputs(u, variances, g, heard).T) + SILENCE
    return np.ascontiguousarray(power * (1 / power.sum(axis=1, keepdims=True)), np.float32)
