from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

import flowbss as fb

from .frames import LOUDEST
from .gate import Worth

AVERAGED = 30  # frames in the running mean of the power: a number of observations, whatever the hop


@dataclass
class Sums:
    total: fb.Complex | None = None
    grid: fb.Grid | None = None
    power: fb.Real = field(default_factory=lambda: np.zeros(1))  # of the usual frame
    fresh: bool = False


class RunningCovariance(fb.StateNode):
    """Recursive averaging of the covariance: each frame's weight falls as newer speech comes (section 5.3.2).

    Bins can then be chosen without storing any. A very loud frame is scaled down first.
    """

    type = "covariance.running"
    equation = r"\mathbf{R}(k) \leftarrow \gamma \, \mathbf{R}(k) + \mathbf{x}(k,l) \, \mathbf{x}^H(k,l)"

    forgetting: float = Field(
        1, ge=0, le=1, description="The weight that a frame keeps after a second of newer speech."
    )

    def start(self) -> Sums:
        return Sums()

    def fold(self, state: Sums, spectra: fb.Spectra, worth: Worth) -> None:
        grid, (bins, channels, _) = spectra.grid, spectra.data.shape
        if state.total is None:
            state.grid, state.total = grid, np.zeros((bins, channels, channels), complex)
        kept = self.forgetting ** (grid.hop / grid.context.rate)
        accumulate(state.total, spectra.by_frame(), worth.power, state.power, kept)
        state.fresh = state.fresh or bool(worth.power.any())

    def learn(self, state: Sums) -> fb.Covariance | None:
        fresh, state.fresh = state.fresh, False
        if fresh and state.grid and state.total is not None:
            return fb.Covariance(state.grid, state.total)
        return None

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra

    def cost(self, spectra: fb.Shape, worth: fb.Shape) -> fb.Ops:
        n = spectra.channels
        update = fb.Ops(mul=2 * n + 3 * n * (n + 1), add=2 * n * (n + 1), work="loop")
        return worth.kept * spectra.bins * update


@fb.kernel
def accumulate(r: fb.Complex, x: fb.Complex, power: fb.Real, usual: fb.Real, kept: float) -> None:
    for t in range(len(x)):
        if not power[t]:
            continue
        weight = min(1.0, LOUDEST * usual[0] / power[t]) if usual[0] else 1.0
        usual[0] += (weight * power[t] - usual[0]) / AVERAGED
        for k in range(len(r)):
            for i in range(x.shape[1]):
                scaled = weight * complex(x[t, i, k])
                for j in range(i + 1):
                    r[k, i, j] = kept * r[k, i, j] + scaled * complex(x[t, j, k]).conjugate()
                    r[k, j, i] = r[k, i, j].conjugate()
