from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..scaler.projection import Projection
from .scale import Placed

COMMON_SCALE = Projection(reference="first")


class InterpolatingFiller(Placed):
    """Linear interpolation of the demixing rows over frequency, between the bins where they are known (section 4.2.7).

    A short filter changes slowly with frequency, so neighbours predict it. That holds only once they share
    a scale, so if no scaler comes first, it projects them to the first microphone.
    Beyond the last known bin, the row stays as it is there.

    Where the permuter found no component of a talker in several selected bins running, a far neighbour's row
    lets in more of the others than of that talker. Unlike in the dissertation, it fades out there.
    """

    type = "filler.interpolating"
    equation = (
        r"\mathbf{w}_i(k) = \frac{(k_2 - k) \, \mathbf{w}_i(k_1) + (k - k_1) \, \mathbf{w}_i(k_2)}{k_2 - k_1}"
    )

    reach: float = Field(
        200, gt=0, description="Hz over which a row fades out, into a stretch of invalid rows."
    )

    def run(self, demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))]) -> fb.Demixing:
        if self._scaled is False:
            demixing = COMMON_SCALE.run(demixing)
        grid, (_, outputs, mics) = demixing.grid.whole(), demixing.matrices.shape
        known = np.concatenate(
            [demixing.matrices, demixing.mixing.transpose(0, 2, 1), demixing.power[..., None]], 2
        )
        filled = np.zeros((grid.band, outputs, 2 * mics + 1), complex)
        for output, valid in enumerate(demixing.valid.T):
            if valid.any():
                rows = known[valid, output]
                place = np.interp(grid.bins, demixing.grid.bins[valid], np.arange(len(rows)))
                below = place.astype(int)
                above = np.minimum(below + 1, len(rows) - 1)
                filled[:, output] = rows[below] + (place - below)[:, None] * (rows[above] - rows[below])
                farther = gap(grid.hertz, demixing.grid.hertz[valid]) - gap(grid.hertz, demixing.grid.hertz)
                filled[:, output, :mics] *= np.maximum(1 - farther / self.reach, 0)[:, None]
        valid = np.tile(demixing.valid.any(axis=0), (grid.band, 1))
        mixing = filled[..., mics:-1].transpose(0, 2, 1)
        return fb.Demixing(grid, filled[..., :mics], demixing.references, mixing, valid, filled[..., -1].real)

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        return demixing.but(bins=demixing.band).given("complete").without("tracked")

    def cost(self, demixing: fb.Shape, out: fb.Shape) -> fb.Ops:
        scaling = fb.Ops() if "scaled" in demixing.facts else COMMON_SCALE.cost(demixing)
        values = 2 * out.microphones + 1  # a row, a column and a power
        each = values * fb.Ops(mul=3, add=4) + fb.Ops(add=9, other=14, div=2)
        return scaling + out.bins * out.outputs * each


def gap(hertz: fb.Real, known: fb.Real) -> fb.Real:
    """The distance from each frequency to the nearest known one."""
    above = np.minimum(np.searchsorted(known, hertz), len(known) - 1)
    return np.asarray(np.minimum(abs(known[above] - hertz), abs(known[np.maximum(above - 1, 0)] - hertz)))
