"""Selectors that rank the bins by their covariance (section 3.2.2)."""

import numpy as np
from pydantic import Field

import flowbss as fb

from .limits import check_bins, usable_bins


class _Ranked(fb.Node):
    bins: int = Field(64, ge=1, description="How many bins to keep.")

    def criterion(self, matrices: fb.Complex) -> fb.Real:
        raise NotImplementedError

    def run(self, covariance: fb.Covariance) -> fb.Selection:
        usable = covariance.grid.usable
        best = np.argsort(-self.criterion(covariance.matrices[usable]), kind="stable")[: self.bins]
        return fb.Selection(covariance.grid.subset(np.sort(usable[best])))

    def plan(self, covariance: fb.Shape) -> fb.Shape:
        check_bins(self.bins, covariance)
        return covariance.but(bins=self.parameter("bins", "N_B"))


class DeterminantSelector(_Ranked):
    """Bin selection by the determinant: keeps the bins whose spatial covariance has the largest.

    The determinant is the product of the talkers' powers and of how different they sound to the array
    (Eq. 3.8). It is large just where both speak and can be told apart, which is where ICA works best.
    """

    type = "selector.determinant"
    equation = r"\det \mathbf{R}(k) = \sigma_1 \sigma_2 \, \det(\mathbf{A}^H \mathbf{A})"

    def criterion(self, matrices: fb.Complex) -> fb.Real:
        return np.asarray(np.linalg.slogdet(matrices).logabsdet)

    def cost(self, covariance: fb.Shape) -> fb.Ops:
        bins = fb.symbol("N_U", "bins to choose from", usable_bins(covariance))
        return bins * fb.ops.solve(covariance.channels, 0) + fb.ops.sort(bins)


class TraceSelector(_Ranked):
    """Bin selection by the trace of the spatial covariance: keeps the loudest bins.

    The trace is only the power (Eq. 3.14). It favours low frequencies, where two close microphones hear
    nearly the same, so it serves as the comparison for the determinant.
    """

    type = "selector.trace"
    equation = r"\mathrm{tr} \, \mathbf{R}(k) = \sum_m E_l |X_m(k,l)|^2"

    def criterion(self, matrices: fb.Complex) -> fb.Real:
        return np.asarray(np.trace(matrices.real, axis1=1, axis2=2))

    def cost(self, covariance: fb.Shape) -> fb.Ops:
        bins = fb.symbol("N_U", "bins to choose from", usable_bins(covariance))
        return fb.Ops(add=bins * (covariance.channels - 1)) + fb.ops.sort(bins)
