"""The separator that FastMNMF2 learns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import flowbss as fb

from ..linalg.vectors import squared
from ..spatial.diagonal import slopes, slopes_cost, wiener, wiener_cost
from .model import LEAST, NOISE, along

BATCH = 64  # frames fitted at a time, which bounds the memory


@dataclass(frozen=True, eq=False)
class LowRankFilters(fb.Separator):
    """A Wiener filter for every point, from each talker's few spectra and their gains in diagonalised channels.

    How active each spectrum is, it fits to each frame that it is given. So it also serves frames that learning never saw.
    """

    references: tuple[int, ...]
    diagonaliser: fb.Complex  # Q, (bin, channel, microphone)
    heard: fb.Complex  # (bin, channel): each channel as the first microphone hears it
    gains: fb.Real  # G, (talker, channel)
    spectra: fb.Real  # W, (talker, bin, basis)
    usual: fb.Real  # the mean of H while learning, (talker, basis)
    level: fb.Real  # (bin,): the gain before Q, which gave the bin unit power while learning
    updates: int  # of each frame's H

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        spatial = 2 * shape.channels * (shape.microphones + 1) + 1
        return shape.bins * spatial + shape.outputs * (shape.channels + (shape.bins + 1) * shape.bases)

    def filter(self, mixture: fb.Complex, first: int) -> fb.Filter:
        bins = self.grid.bins if len(self.grid.bins) < mixture.shape[2] else slice(None)
        q = np.ascontiguousarray(self.diagonaliser.transpose(1, 2, 0) * self.level, np.complex64)
        batches = [slice(t, t + BATCH) for t in range(0, len(mixture), BATCH)]
        activations = [self.activations(fb.demix(q, mixture[batch, :, bins])) for batch in batches]

        def separate(x: fb.Complex) -> fb.Complex:
            y = np.zeros((len(x), len(self.gains), x.shape[2]), np.complex64)
            for batch, h in zip(batches, activations, strict=True):
                u = fb.demix(q, x[batch, :, bins])
                y[batch, :, bins] = outputs(u, h @ self.spectra.mT, self.gains, self.heard)
            return y

        return separate

    def activations(self, u: fb.Complex) -> fb.Real:
        """H as (talker, frame, basis). The updates lack learning's root, so the first finds the frame's level."""
        w, h = self.spectra, np.repeat(self.usual[:, None], len(u), axis=1)
        p = squared(u) + (NOISE * squared(self.diagonaliser).sum(axis=2).T).astype(np.float32)
        rows, (g, noise) = np.ascontiguousarray(w.mT), along(self.gains, u.shape[2])
        above, below = np.empty((2, len(w), len(u), u.shape[2]), np.float32)
        for _ in range(self.updates):
            slopes(p, h @ rows, g, noise, above, below)
            h = np.maximum(h * ((above @ w) / (below @ w)), LEAST)
        return h

    def picture(self, figure: Any) -> str:
        left, right = figure.subplots(1, 2, width_ratios=(3, 1))
        power = np.einsum("nkb,nb,nm,km->nk", self.spectra, self.usual, self.gains, abs(self.heard) ** 2)
        for n, each in enumerate(10 * np.log10(power / power.max() + 1e-10)):
            left.plot(self.grid.hertz, each, linewidth=0.7, label=f"Talker {n + 1}")
        left.set(xlabel="Frequency, Hz", ylabel="Power, dB")
        left.legend()
        talkers, channels = self.gains.shape
        shares = self.gains / self.gains.sum(axis=1, keepdims=True)
        right.imshow(shares, cmap="Greys", vmin=0, vmax=1, aspect="auto")
        right.set_xticks(range(channels), range(1, channels + 1))
        right.set_yticks(range(talkers), range(1, talkers + 1))
        right.set(xlabel="Row of Q", ylabel="Talker")
        return (
            "Each talker's mean spectrum in the model, and the channels that hold them: the darker, the more."
        )


def filter_cost(out: fb.Shape, updates: fb.Size) -> fb.Ops:
    """For a frame."""
    m, n, mics = out.channels, out.outputs, out.microphones
    product = n * fb.ops.matmul(out.bins, out.bases, 1, real=True)
    update = 3 * product + out.bins * slopes_cost(m, n) + n * out.bases * fb.Ops(mul=1, other=1, div=1)
    diagonalise = 2 * m * mics * fb.ops.COMPLEX_MAC + m * fb.Ops(mul=2, add=2)
    return updates * update + product + out.bins * (diagonalise + wiener_cost(m, n))


def outputs(u: fb.Complex, variances: fb.Real, g: fb.Real, heard: fb.Complex) -> fb.Complex:
    """The Wiener filter's, with G in every bin and all talkers as one microphone hears them."""
    back = np.repeat(heard.T[None], len(g), axis=0).astype(np.complex64)
    return wiener(u, variances, *along(g, len(heard)), back)
