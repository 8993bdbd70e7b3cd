import numpy as np
from pydantic import Field

import flowbss as fb

from ..selector.limits import check_bins


class BetweenSelector(fb.Node):
    """Bin selection by band: evenly spaced bins between two frequencies, or the nearest ones if too few lie there.

    Low bins barely tell directions apart, and in high ones a talker's fricatives do not move with their vowels.
    Between them, clusters are plain and easy to align. The bins are as many at any sample rate.
    """

    type = "selector.between"
    equation = r"f_i = f_{low} + (f_{high} - f_{low}) \, i / N_B"

    bins: int = Field(96, ge=1, description="How many bins to keep.")
    low: float = Field(500, ge=0, description="Hz.")
    high: float = Field(2000, ge=1, description="Hz.")

    def run(self, spectra: fb.Spectra) -> fb.Selection:
        usable = spectra.grid.usable
        first, last = map(int, np.searchsorted(spectra.grid.hertz[usable], [self.low, self.high]))
        span = max(last - first, self.bins)
        first = min(first, len(usable) - span)
        return fb.Selection(spectra.grid.subset(usable[first + np.arange(self.bins) * span // self.bins]))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        if self.high <= self.low:
            raise fb.ParameterError("high", "is not above `low`.", "Give the band's lower edge as `low`.")
        check_bins(self.bins, spectra)
        return spectra.but(bins=self.parameter("bins", "N_B"))

    def cost(self) -> fb.Ops:
        return fb.Ops()
