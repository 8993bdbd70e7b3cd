import re
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, WithJsonSchema, field_validator

import flowbss as fb

from ..statistics.coherence import Coherence
from .limits import usable_bins


def _fraction(value: Any) -> Any:
    found = re.fullmatch(r"(\d{1,6})\s*/\s*([1-9]\d{0,5})", value) if isinstance(value, str) else None
    return int(found[1]) / int(found[2]) if found else value


Ratio = Annotated[
    float, Field(gt=0, le=1), BeforeValidator(_fraction), WithJsonSchema({"type": ["number", "string"]})
]
Edge = Annotated[float, Field(gt=0)]


class CoherenceSelector(fb.Node):
    """Bin selection by coherence: a share of each of three bands, larger where coherence is lower (section 4.2.3).

    Within a band the bins are evenly spaced. With `coherence` wired, its edges replace the given ones, which
    then serve only for costing.
    """

    type = "selector.coherence"
    equation = r"N_B = r_1 |B_1| + r_2 |B_2| + r_3 |B_3|"

    ratios: tuple[Ratio, Ratio, Ratio] = Field((1 / 5, 1 / 3, 1 / 2), description="Like `[1/5, 1/3, 1/2]`.")
    density: float = Field(1, gt=0, le=100, description="Multiplies all three ratios, up to every bin.")
    edges: tuple[Edge, Edge] = Field((1016, 5040), description="Between the bands, in Hz.")

    @field_validator("edges")
    @classmethod
    def _ascending(cls, edges: tuple[float, float]) -> tuple[float, float]:
        if edges[0] > edges[1]:
            raise ValueError("the lower edge should come first")
        return edges

    def run(self, spectra: fb.Spectra, coherence: Coherence | None = None) -> fb.Selection:
        grid, chosen = spectra.grid, []
        band = np.searchsorted(coherence.edges if coherence else self.edges, grid.hertz[grid.usable])
        for number, ratio in enumerate(self.ratios):
            members = grid.usable[band == number]
            count = max(min(1, len(members)), int(len(members) * min(1, self.density * ratio) + 0.5 + 1e-9))
            chosen.append(members[(2 * np.arange(count) + 1) * len(members) // max(1, 2 * count)])
        return fb.Selection(grid.subset(np.concatenate(chosen)))

    def plan(self, spectra: fb.Shape, coherence: fb.Shape | None) -> fb.Shape:
        last = usable_bins(spectra)
        tops = [fb.minimum(last, fb.floor(edge * spectra.fft / spectra.rate)) for edge in self.edges]
        widths = (tops[0], tops[1] - tops[0], last - tops[1])
        ratios = [fb.minimum(1, self.parameter("density", "D_B") * ratio) for ratio in self.ratios]
        counts = (
            fb.maximum(fb.minimum(1, n), fb.nearest(n * r)) for n, r in zip(widths, ratios, strict=True)
        )
        return spectra.but(bins=sum(counts))

    def finds(self) -> tuple[str, ...]:
        return ("bins",)

    def cost(self) -> fb.Ops:
        return fb.Ops()
