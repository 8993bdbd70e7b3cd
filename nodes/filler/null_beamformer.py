from typing import Annotated

import numpy as np

import flowbss as fb

from ..linalg.steering import STEERING_COST, require_pair, steering
from ..permuter.common import as_found, as_found_cost

SINGULAR = 1e-6  # |det A|: below it both talkers arrive alike, as at DC, and no beamformer parts them


class NullBeamformer(fb.Node):
    """Null beamforming (NBF) in the bins that ICA left out: each output cancels one talker's direction (Eq. 3.23).

    This is the predecessor's method. Cancelling one talker also weakens the other at low frequencies, where
    the two microphones hear nearly the same. A scaler after it would undo that, and raise the echoes too.
    """

    type = "filler.null_beamformer"
    equation = r"Y_1 = X_1 e^{-j \omega \tau_{22}} - X_2 e^{-j \omega \tau_{21}}"

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))],
        directions: fb.Directions | None = None,
    ) -> fb.Demixing:
        directions = directions or as_found(demixing).directions
        grid = demixing.grid.whole()
        a = steering(grid, directions.leads)
        matrices = np.stack([a[:, 1, 1], -a[:, 0, 1], -a[:, 1, 0], a[:, 0, 0]], axis=1).reshape(-1, 2, 2)
        determinant = a[:, 0, 0] * a[:, 1, 1] - a[:, 0, 1] * a[:, 1, 0]
        mixing = a * (1 / np.where(abs(determinant) < SINGULAR, 1, determinant))[:, None, None]
        valid, power = np.ones((grid.band, 2), bool), np.ones((grid.band, 2))
        known = demixing.grid.bins
        matrices[known], mixing[known], power[known] = demixing.matrices, demixing.mixing, demixing.power
        return fb.Demixing(grid, matrices, demixing.references, mixing, valid, power)

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        require_pair(demixing)
        return demixing.but(bins=demixing.band).given("complete").without("tracked")

    def cost(self, demixing: fb.Shape, directions: fb.Shape | None, out: fb.Shape) -> fb.Ops:
        finding = fb.Ops() if directions else as_found_cost(demixing)
        inverse = 6 * fb.ops.COMPLEX_MUL + fb.ops.COMPLEX_DIV + fb.ops.MODULUS + fb.Ops(add=2, div=1)
        return finding + out.bins * (STEERING_COST + inverse)
