from typing import Annotated

import numpy as np

import flowbss as fb

BAND = (200, 1000)  # Hz: low enough that the phase does not wrap for microphones up to 17 cm apart


class DirectionSorter(fb.Node):
    """Numbers the talkers by where they are, so that the same seats give the same order every time.

    The first is the one most toward the first microphone, as seen from the second. Silent outputs come last.
    """

    type = "sorter"
    equation = r"\arg \sum_k A_{2i}(k) \, A_{1i}^*(k) \, / \, |A_{2i}(k) \, A_{1i}(k)|"

    def run(self, demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))]) -> fb.Demixing:
        return demixing.reordered(self.order(demixing))

    def order(self, demixing: fb.Demixing) -> fb.Indices:
        """For each output, which of the incoming ones it is. The report numbers earlier nodes' talkers by it."""
        low = demixing.mixing[slice(*np.searchsorted(demixing.grid.hertz, BAND))]
        cross = low[:, 1] * low[:, 0].conj()
        lead = np.angle((cross / (abs(cross) + 1e-100)).sum(axis=0))
        return np.argsort(np.where(demixing.valid.any(axis=0), lead, np.inf), kind="stable")

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        return demixing

    def cost(self, out: fb.Shape) -> fb.Ops:
        low = out.bins * (BAND[1] - BAND[0]) * out.fft / (out.rate * out.band)
        return low * out.outputs * fb.Ops(mul=6, add=6, div=3) + fb.ops.sort(out.bins) * (2 / out.bins)
