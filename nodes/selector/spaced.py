from pydantic import Field

import flowbss as fb

from .limits import usable_bins


class SpacedSelector(fb.Node):
    """Uniform bin selection in hertz, our own variant: keeps a bin every so many, over the band that speech fills.

    Neighbouring bins see a talker from nearly the same direction, so a comb of them holds all that there is
    to learn. Its teeth stay as far apart, and as many, whatever the window and however high the sample rate.
    """

    type = "selector.spaced"
    equation = r"k_i = i \cdot \mathrm{round}(\Delta f \, N_F / F_s)"

    spacing: float = Field(80, ge=1, le=1000, description="Hertz from one bin to the next.")
    top: float = Field(7600, ge=1000, description="No bin above this many Hz is kept.")

    def run(self, spectra: fb.Spectra) -> fb.Selection:
        grid = spectra.grid
        width = grid.context.rate / grid.size
        usable = grid.usable[: max(1, int(self.top / width))]
        stride = min(max(1, int(self.spacing / width + 0.5)), len(usable))
        return fb.Selection(grid.subset(usable[stride - 1 :: stride]))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        width = spectra.rate / spectra.fft
        usable = fb.minimum(usable_bins(spectra), fb.maximum(1, fb.floor(self.top / width)))
        stride = fb.minimum(fb.maximum(1, fb.nearest(self.parameter("spacing", "S_B") / width)), usable)
        return spectra.but(bins=fb.floor(usable / stride))

    def cost(self) -> fb.Ops:
        return fb.Ops()
