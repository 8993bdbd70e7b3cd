import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.steering import require_pair
from .common import Aligned, phases, radians_per_second

LOWEST = 8  # one bin in this many, from the bottom, starts the clusters even if its phase may have wrapped


class DirectionPermuter(fb.Node):
    """Permutation alignment by direction of arrival (DOA), for two outputs (section 3.2.3).

    Two clusters of directions are found by k-means, each bin giving one output to each. Distance is measured
    as phase, so bins above the spatial aliasing limit still find their cluster. The centres are medians:
    the means of Eq. 3.18 are pulled far off by a few bad bins.
    """

    type = "permuter.direction"
    equation = r"\sin \theta_i(k) = \frac{c}{2 \pi f d} \arg \frac{A_{2i}(k)}{A_{1i}(k)}"

    iterations: int = Field(10, ge=1, le=100, description="Rounds of k-means.")

    def run(self, demixing: fb.Demixing) -> Aligned:
        assert demixing.grid.context.array
        longest = demixing.grid.context.array.distances[0, 1] / fb.SOUND_SPEED
        omega = radians_per_second(demixing.grid)[:, 0]
        order, leads, centres = cluster(phases(demixing), omega, longest, self.iterations)
        return Aligned(demixing.take(order), fb.Directions(demixing.grid, centres, leads))

    def plan(self, demixing: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        require_pair(demixing, geometry=True)
        return demixing.given("aligned"), demixing

    def cost(self, out: fb.Shape) -> fb.Ops:
        each_round = out.bins * fb.Ops(mul=6, add=16, other=1, div=6) + 2 * fb.ops.sort(out.bins)
        first = out.bins * (2 * fb.ops.COMPLEX_MUL + fb.Ops(mul=3, other=3, div=4))
        first += 2 * fb.ops.sort(out.bins)
        return self.parameter("iterations", "N_R") * each_round + first

    def published(self, out: fb.Shape) -> dict[str, fb.Formula]:
        return {"permutation": self.parameter("iterations", "N_R") * out.microphones**2 * out.bins}


def cluster(
    phase: fb.Real, omega: fb.Real, longest: float, rounds: int
) -> tuple[fb.Indices, fb.Real, fb.Real]:
    """Each bin's order, its leads in that order, and the two centres. `longest` is the largest possible lead."""
    # Start from the bins whose phase cannot have wrapped, or failing those from the lowest.
    unwrapped = omega * longest < np.pi
    unwrapped[: max(1, len(omega) // LOWEST)] = True
    centres = median(np.sort(phase / omega[:, None], axis=1)[unwrapped])
    for _ in range(rounds):
        expected = omega[:, None] * centres
        miss = np.stack([phase - expected, phase[:, ::-1] - expected])
        miss = (miss + np.pi) % (2 * np.pi) - np.pi
        straight, crossed = (miss**2).sum(axis=2)
        swap = crossed < straight
        leads = centres + np.where(swap[:, None], miss[1], miss[0]) / omega[:, None]
        centres = median(leads)
    return np.where(swap[:, None], [1, 0], [0, 1]), leads, centres


def median(x: fb.Real) -> fb.Real:
    """Of each column. At these sizes np.median spends ten times as long on its checks."""
    ordered = np.sort(x, axis=0)
    return np.asarray(0.5 * (ordered[(len(x) - 1) // 2] + ordered[len(x) // 2]))
