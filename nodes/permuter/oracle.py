from typing import Annotated

import numpy as np

import flowbss as fb

from ..linalg.vectors import squared
from .common import Aligned, as_found, as_found_cost


class OraclePermuter(fb.Node):
    """Oracle permutation alignment, from each talker alone, which shows the best that a permuter could do.

    Each talker gets the output that holds most of their energy, and holds it most purely. It needs a scene.
    """

    type = "permuter.oracle"
    equation = r"\max_{\pi} \sum_t E_{t,\pi(t)}^2 / \sum_u E_{u,\pi(t)}"
    on_device = False
    needs_images = True

    def run(
        self,
        demixing: fb.Demixing,
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
    ) -> Aligned:
        reach = squared(demixing.mixing).sum(axis=1) * demixing.valid
        images = spectra.at(demixing).images
        energy = np.stack([(abs(demixing.matrices @ x) ** 2).sum(axis=2) * reach for x in images], axis=1)
        merit = energy**2 / (energy.sum(axis=1, keepdims=True) + 1e-100)
        count = min(demixing.grid.context.sources or len(images), reach.shape[1])
        order = np.full((len(merit), max(count, len(images))), -1)
        for k, table in enumerate(merit):
            talkers, outputs = fb.library("scipy.optimize").linear_sum_assignment(table, maximize=True)
            order[k, talkers] = outputs
        return as_found(demixing.take(order[:, :count]))

    def plan(self, demixing: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        out = demixing.but(outputs=fb.minimum(demixing.sources, demixing.outputs))
        return out.given("aligned"), out

    def cost(self, demixing: fb.Shape, spectra: fb.Shape, out: fb.Shape) -> fb.Ops:
        n, frames = demixing.outputs, spectra.frames
        each_talker = fb.ops.matmul(n, out.microphones, frames) + n * frames * (fb.ops.MODULUS + fb.Ops(1, 1))
        return out.bins * (out.sources * each_talker + fb.ops.assignment(out.outputs, n)) + as_found_cost(out)
