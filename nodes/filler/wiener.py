from dataclasses import dataclass
from typing import Annotated

import numpy as np

import flowbss as fb

from ..linalg.steering import require_pair
from ..permuter.common import as_found, as_found_cost


class WienerFiller(fb.Node):
    """Wiener masking in the bins that ICA left out, from the powers of two null beamformers (Eq. 3.29).

    Each beamformer cancels one talker's direction. Both colour the sound in the same way, so the ratio of
    their powers is free of that colour, and says how much of the bin belongs to each talker.
    """

    type = "filler.wiener"
    equation = r"M_i(k,l) = \frac{|Y_i^{NBF}(k,l)|^2}{|Y_1^{NBF}(k,l)|^2 + |Y_2^{NBF}(k,l)|^2}"

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned", "scaled"))],
        directions: fb.Directions | None = None,
    ) -> fb.Masked:
        directions = directions or as_found(demixing).directions
        grid = demixing.grid
        each_bin = 2 * np.pi * grid.context.rate / grid.size * directions.leads
        rule = NullRatio(np.exp(1j * (each_bin[:, None] * np.arange(grid.band))).astype(np.complex64))
        return fb.Masked(demixing.grid, demixing.matrices, demixing.references, rule)

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        require_pair(demixing)
        return demixing.given("complete", rule=fb.Ops(mul=12, add=13, div=1, work="loop"))

    def cost(self, demixing: fb.Shape, directions: fb.Shape | None, out: fb.Shape) -> fb.Ops:
        finding = fb.Ops() if directions else as_found_cost(demixing)
        return finding + out.band * out.outputs * fb.Ops(mul=3, div=2)


@dataclass(frozen=True, eq=False)
class NullRatio:
    turns: fb.Complex  # (talker, bin): the second microphone over the first

    def masks(self, frames: fb.Complex) -> fb.Real:
        return null_ratio(frames, self.turns)


@fb.kernel
def null_ratio(x: fb.Complex, turns: fb.Complex) -> fb.Real:
    masks = np.empty(x.shape, np.float32)
    tiny, one = np.float32(1e-36), np.float32(1)
    for t in range(x.shape[0]):
        for k in range(x.shape[2]):
            first = x[t, 0, k] * turns[1, k] - x[t, 1, k]  # without the second talker
            second = x[t, 0, k] * turns[0, k] - x[t, 1, k]
            p1, p2 = first.real**2 + first.imag**2, second.real**2 + second.imag**2
            masks[t, 0, k] = p1 / (p1 + p2 + tiny)
            masks[t, 1, k] = one - masks[t, 0, k]
    return masks
