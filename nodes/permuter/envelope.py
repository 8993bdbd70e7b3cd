import math
from typing import Annotated

import numpy as np

import flowbss as fb

from ..linalg.pairs import output_powers, output_powers_cost, principal, principal_cost
from ..linalg.vectors import squared
from ..statistics.contrast import Contrast
from ..statistics.noise import Noise
from .common import Aligned, as_found, as_found_cost
from .ratios import align, align_cost

TAKEOVER = 3  # times the noise's share: at a third of the weak dimension, the contrast has all the say
CONTRAST_WEIGHT = 0.5  # of its one row, against all the bins' rows together
NOISY_FLOOR = 0.5  # of an output's mean power: frames that hold only noise then have no balance


class EnvelopePermuter(fb.Node):
    """Permutation alignment by the correlation of power ratios between bins, which needs no geometry.

    The balance between a bin's outputs swings with who is speaking, the same way in every bin or exactly the
    other way. A bin's sign on the first principal component of all balances says which. In noise the balance
    follows speech against silence instead, so the spatial contrast takes over as the noise level rises.

    More than two outputs are clustered by their shares of the power, as Sawada, Araki and Makino (2007) do,
    with a cluster for each talker. If the talkers are to be counted, all outputs are kept for a counter.
    """

    type = "permuter.envelope"
    equation = r"b(k,l) = \frac{p_1 - p_2}{p_1 + p_2}, \quad \text{swap where} \; \langle b(k,\cdot), \mathrm{PC}_1\{b\} \rangle < 0"

    def run(
        self,
        demixing: fb.Demixing,
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
        noise: Noise | None = None,
        contrast: Contrast | None = None,
    ) -> Aligned:
        p = output_powers(demixing.matrices, spectra.at(demixing).data)
        column_power = squared(demixing.mixing).sum(axis=1)
        if p.shape[1] != 2:
            talkers = min(demixing.grid.context.sources or p.shape[1], p.shape[1])
            gains = (
                column_power
                * demixing.valid
                / ((column_power * demixing.power).sum(axis=1, keepdims=True) + 1e-100)
            )
            return as_found(demixing.take(align(p * gains[:, :, None], demixing.grid.hertz, talkers)))
        rows = balance(
            p, column_power / (column_power * demixing.power + 1e-100).sum(axis=1, keepdims=True), 1e-12
        )
        pooled = rows
        if noise and contrast:
            share = min(1.0, TAKEOVER * noise.level)
            side = contrast.side * (CONTRAST_WEIGHT * share * math.sqrt(len(rows) / rows.shape[1]))
            pooled = np.vstack([(1 - share) * rows, side], dtype=np.float32)
            rows = pooled[:-1] + share * balance(p, 1 / (demixing.power + 1e-100), NOISY_FLOOR)
        swap = rows @ principal(pooled) < 0
        return as_found(demixing.take(np.where(swap[:, None], [1, 0], [0, 1])))

    def plan(
        self, demixing: fb.Shape, noise: fb.Shape | None, contrast: fb.Shape | None
    ) -> tuple[fb.Shape, fb.Shape]:
        if bool(noise) != bool(contrast):
            raise fb.FlowbssError("noise and contrast work only together.", "Wire both, or neither.")
        if demixing.outputs.value != 2 and "uncounted" not in demixing.facts:
            demixing = demixing.but(outputs=fb.minimum(demixing.sources, demixing.outputs))
        return demixing.given("aligned"), demixing

    def cost(self, demixing: fb.Shape, out: fb.Shape, spectra: fb.Shape, noise: fb.Shape | None) -> fb.Ops:
        points = out.bins * spectra.frames
        balances = points * fb.Ops(mul=4, add=6, div=1, work="loop")
        signs = principal_cost(out.bins + bool(noise), spectra.frames) + points * fb.Ops(1, 1)
        pair = 2 * balances + signs + points * fb.Ops(2, 1) if noise else balances + signs
        n, many = demixing.outputs, fb.switch(demixing.outputs - 2)
        clusters = fb.Ops(mul=n * points) + align_cost(out.bins, n, out.outputs, spectra.frames)
        common = output_powers_cost(out.bins, n, spectra) + as_found_cost(out)
        return common + (1 - many) * pair + many * clusters

    def workspace(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Size:
        return (2 + 2 * fb.switch(demixing.outputs - 2)) * demixing.outputs * demixing.bins * spectra.frames


@fb.kernel
def balance(p: fb.Real, gains: fb.Real, floor: float) -> fb.Real:
    """(bin, frame): b of the powers times their gains, centred and of unit norm."""
    bins, _, frames = p.shape
    rows = np.empty((bins, frames), np.float32)
    for k in range(bins):
        mean = squares = 0.0
        for t in range(frames):
            first, second = gains[k, 0] * p[k, 0, t], gains[k, 1] * p[k, 1, t]
            rows[k, t] = (first - second) / (first + second + floor)
            mean += rows[k, t]
            squares += rows[k, t] ** 2
        mean /= frames
        scale = 1 / math.sqrt(max(squares - frames * mean**2, 1e-12))
        for t in range(frames):
            rows[k, t] = (rows[k, t] - mean) * scale
    return rows
