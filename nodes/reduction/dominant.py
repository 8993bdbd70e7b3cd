from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.vectors import squared


class Dominant(fb.Node):
    """Dominant-component selection: keeps each bin's strongest outputs, and drops echoes and noise (section 4.2.5).

    Strength is the power that a component brings to all the microphones. The dissertation sets a threshold
    on level; a fixed number works where that fails.
    """

    type = "dominant"
    equation = r"p_i(k) = \|\mathbf{a}_i(k)\|^2 \, E_l |Y_i(k,l)|^2"

    components: int = Field(
        15, ge=1, le=256, description="How many to keep, and never fewer than the talkers."
    )

    def run(self, demixing: fb.Demixing) -> fb.Demixing:
        keep = max(self.components, demixing.grid.context.sources or 1)
        return demixing.take(np.argsort(-strength(demixing), axis=1, kind="stable")[:, :keep])

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        keep = fb.maximum(
            self.parameter("components", "N_C"), 1 if "uncounted" in demixing.facts else demixing.sources
        )
        return demixing.but(outputs=fb.minimum(demixing.outputs, keep)).without("aligned", "scaled")

    def cost(self, demixing: fb.Shape) -> fb.Ops:
        return strength_cost(demixing) + demixing.bins * fb.ops.sort(demixing.outputs)

    def picture(self, figure: Any, demixing: fb.Demixing, out: fb.Demixing) -> str:
        axes, kept = figure.subplots(), out.valid.shape[1]
        ranked = np.sort(strength(demixing), axis=1)[:, ::-1] + 1e-100
        levels = np.median(10 * np.log10(ranked / ranked[:, :1]), axis=0)
        ranks = np.arange(1, len(levels) + 1)
        axes.plot(ranks[:kept], levels[:kept], "o", label="Kept")
        axes.plot(ranks[kept:], levels[kept:], "x", mew=2, label="Dropped")
        axes.set(xlabel="Component, strongest first", ylabel="Strength, dB")
        axes.locator_params("x", integer=True)
        figure.legend(loc="outside upper center", ncols=2)
        return f"How strong ICA's components are in a typical bin. The strongest {kept} are kept, and the rest are taken for echoes and noise."


def strength(demixing: fb.Demixing) -> fb.Real:
    """(bin, output): back-projected power."""
    column_power = squared(demixing.mixing).sum(axis=1)
    return np.where(demixing.valid, column_power * demixing.power, 0)


def strength_cost(demixing: fb.Shape) -> fb.Ops:
    mics = demixing.microphones
    return demixing.bins * demixing.outputs * fb.Ops(mul=2 * mics + 1, add=2 * mics)
