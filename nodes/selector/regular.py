"""Selectors that do not look at the sound. Either port tells them which bins there are."""

from typing import TypeVar

import numpy as np
from pydantic import Field

import flowbss as fb

from .limits import check_bins, usable_bins

T = TypeVar("T")


def _either(spectra: T | None, covariance: T | None) -> T:
    if (source := spectra or covariance) is None:
        raise fb.FlowbssError("nothing tells it which bins there are.", "Wire its port `spectra`.")
    return source


class UniformSelector(fb.Node):
    """Uniform bin selection: keeps evenly spaced bins, whatever they hold."""

    type = "selector.uniform"
    equation = r"k_i = \lfloor (i + 1/2) \, N_A / N_B \rfloor"

    bins: int = Field(64, ge=1, description="How many bins to keep.")

    def run(self, spectra: fb.Spectra | None = None, covariance: fb.Covariance | None = None) -> fb.Selection:
        source: fb.Spectral = _either(spectra, covariance)
        usable = source.grid.usable
        return fb.Selection(
            source.grid.subset(usable[(2 * np.arange(self.bins) + 1) * len(usable) // (2 * self.bins)])
        )

    def plan(self, spectra: fb.Shape | None, covariance: fb.Shape | None) -> fb.Shape:
        check_bins(self.bins, _either(spectra, covariance))
        return _either(spectra, covariance).but(bins=self.parameter("bins", "N_B"))

    def cost(self) -> fb.Ops:
        return fb.Ops()


class AllSelector(fb.Node):
    """No bin selection: keeps every bin, as conventional frequency-domain ICA does, so that no filler is needed.

    DC and Nyquist are never selected. Without a filler they come out silent.
    """

    type = "selector.all"
    equation = r"k = 1, \ldots, N_F/2 - 1"

    def run(self, spectra: fb.Spectra | None = None, covariance: fb.Covariance | None = None) -> fb.Selection:
        source: fb.Spectral = _either(spectra, covariance)
        return fb.Selection(source.grid.subset(source.grid.usable))

    def plan(self, spectra: fb.Shape | None, covariance: fb.Shape | None) -> fb.Shape:
        source = _either(spectra, covariance)
        out = source.but(bins=usable_bins(source))
        return out.given("all bins") if source.bins.value == source.band.value else out

    def cost(self) -> fb.Ops:
        return fb.Ops()
