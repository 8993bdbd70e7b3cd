from dataclasses import dataclass

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.steering import STEERING_COST, require_pair, steering

STRIDE = 3  # frames: overlapping ones add little to a histogram
ROUNDS = 10  # of k-means after each split: on so short a histogram it has settled by then
SLACK = 1.2  # time differences are taken up to this many times what the spacing allows


class Duet(fb.Node):
    """The degenerate unmixing estimation technique (DUET): binary masks, and the dissertation's comparison.

    Speech is sparse, so most bins of a frame hold one talker, whose direction shows as a time difference. Those
    differences form a cluster for each talker, however many there are. As in Figure 3.8, level differences are
    not used.
    """

    type = "duet"
    equation = r"\tau(k,l) = \frac{1}{\omega} \arg \frac{X_2}{X_1}, \quad M_i = 1 \; \text{where} \; \tau_i \; \text{is nearest}"

    cells: int = Field(64, ge=8, le=4096, description="In the histogram of time differences.")
    sharpening: float = Field(
        3, ge=1, le=10, description="The histogram's power, which keeps echoes from pulling the centres."
    )

    def run(self, spectra: fb.Spectra) -> fb.Masks:
        grid, talkers = spectra.grid, spectra.grid.context.sources or 2
        assert grid.context.array
        longest = SLACK * grid.context.array.distances[0, 1] / fb.SOUND_SPEED
        x, omega = spectra.data[1:, :, ::STRIDE], 2 * np.pi * grid.hertz[1:, None]
        cross = x[:, 1] * x[:, 0].conj()
        cells = np.floor((np.angle(cross) * (1 / (omega * longest)) + 1) * (self.cells / 2)).astype(int)
        usable = (cells >= 0) & (cells < self.cells) & (omega * longest < SLACK * np.pi)
        weight = np.where(usable, np.sqrt(abs(cross)) * omega, 0)  # high bins time a sound more exactly
        histogram = np.bincount(np.where(usable, cells, 0).ravel(), weight.ravel(), self.cells)
        leads = k_means(
            np.linspace(-longest, longest, 2 * self.cells + 1)[1::2], histogram**self.sharpening, talkers
        )
        turns = np.ascontiguousarray(steering(grid.whole(), 2 * leads)[:, 1].T, np.complex64)
        references = tuple(int(2 * talker >= talkers) for talker in range(talkers))  # the nearer microphone
        return fb.Masks(grid.whole(), references, Nearest(turns))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        require_pair(spectra, geometry=True, talkers=False)
        rule = spectra.sources * fb.Ops(mul=6, add=5, other=1, work="loop")
        out = spectra.but(bins=spectra.band, outputs=spectra.sources)
        return out.given("aligned", "scaled", "complete", rule=rule, filter=fb.Ops())

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        each = fb.ops.COMPLEX_MUL + fb.ops.MODULUS + fb.Ops(mul=3, add=2, other=1, div=2)
        histogram = (spectra.bins - 1) * fb.ceil(spectra.frames / STRIDE) * each
        centre = spectra.bins / 2 * STEERING_COST + ROUNDS * self.cells * fb.Ops(mul=1, add=2, other=1)
        return histogram + spectra.sources * centre

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return 4 * spectra.bins * spectra.frames / STRIDE


@dataclass(frozen=True, eq=False)
class Nearest:
    turns: fb.Complex  # (talker, bin): the second microphone over the first

    def masks(self, frames: fb.Complex) -> fb.Real:
        return nearest(frames, self.turns)


@fb.kernel
def nearest(x: fb.Complex, turns: fb.Complex) -> fb.Real:
    """1 for the talker whose null leaves least of the point."""
    frames, _, bins = x.shape
    masks = np.zeros((frames, len(turns), bins), np.float32)
    least, who = np.empty(bins, np.float32), np.zeros(bins, np.int32)
    for t in range(frames):
        least[:] = np.inf
        for i in range(len(turns)):
            for k in range(bins):
                rest = x[t, 0, k] * turns[i, k] - x[t, 1, k]
                power = rest.real**2 + rest.imag**2
                if power <= least[k]:
                    least[k], who[k] = power, i
        for k in range(bins):
            masks[t, who[k], k] = 1
    return masks


def k_means(values: fb.Real, weights: fb.Real, count: int) -> fb.Real:
    """On a histogram. The widest cluster is split at its mean until there are enough."""
    weights, side = weights + 1e-12 * weights.max() + 1e-200, np.zeros(len(values), np.intp)
    centres = np.array([values @ weights / weights.sum()])
    for found in range(1, count):
        widest = np.bincount(side, weights * (values - centres[side]) ** 2, found).argmax()
        side[(side == widest) & (values > centres[widest])] = found
        for _ in range(ROUNDS):
            mass = np.bincount(side, weights, found + 1)
            centres = np.bincount(side, values * weights, found + 1) / (mass + 1e-300)
            side = abs(values - centres[:, None]).argmin(axis=0)
    return np.sort(centres)
