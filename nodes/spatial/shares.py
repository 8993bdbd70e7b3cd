"""Soft masks over the excerpt, and the talkers' covariances under them."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.packed import split
from ..linalg.products import weighted_sums, weighted_sums_cost
from .talkers import Talkers, normalised

SYLLABLE = 335  # Hz to either side: a talker who is loud in a bin is mostly loud this far around it
DOUBT = np.float32(0.05)  # added to the shares of the bins around, so that a point can overrule them


def syllable(grid: fb.Grid) -> int:
    """That width in bins."""
    return max(1, SYLLABLE * grid.size // grid.context.rate)


@dataclass(frozen=True, eq=False)
class Shares(fb.Spectral):
    """Each talker's posterior at each time-frequency point of the excerpt. A point's shares sum to 1.

    Its shape holds the fact `aligned` once the talkers come in the same order in every bin.
    """

    axes = ("bins", "outputs", "frames")
    data: fb.Real  # (bin, talker, frame), float32

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.bins * shape.outputs * shape.frames

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.data.shape, strict=True))

    def picture(self, figure: Any) -> str:
        from matplotlib.colors import to_rgb

        shown = self.data[: max(1, np.count_nonzero(self.grid.hertz <= 4000))]
        colours = np.array([to_rgb(f"C{talker}") for talker in range(shown.shape[1])])
        axes, rows = figure.subplots(), np.linspace(0, len(shown) - 1, 5).astype(int)
        axes.imshow((shown.transpose(0, 2, 1) @ colours).clip(0, 1), origin="lower", aspect="auto")
        axes.set_yticks(rows, [f"{hertz / 1000:.1f}" for hertz in self.grid.hertz[rows]])
        axes.set(xlabel="Frame of the excerpt", ylabel="Frequency, kHz")
        axes.grid(False)
        return "Whose each point is, with a colour for each talker. Once bins are aligned, a syllable has one colour."


class MaskedCovariance(fb.Node):
    """Mask-based estimate of each talker's spatial covariance matrix.

    A point that is shared holds some of another talker too. Raising the shares to a power leaves such points out.
    """

    type = "covariance.masked"
    equation = r"\mathbf{R}_n(k) \propto \sum_l \gamma_n^p(k,l) \, \mathbf{x}(k,l) \, \mathbf{x}^H(k,l)"

    sharpness: int = Field(2, ge=1, le=16, description="The power p of the shares.")

    def run(
        self,
        shares: Annotated[Shares, fb.Port(needs=("aligned",))],
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
    ) -> Talkers:
        sums = weighted(spectra.at(shares).data, shares.data, self.sharpness)
        sums += 1e-60 * np.eye(sums.shape[2])  # a talker with no points is heard from everywhere
        return Talkers(shares.grid, normalised(sums))

    def plan(self, shares: fb.Shape, spectra: fb.Shape) -> fb.Shape:
        require_same_frames(shares, spectra)
        return shares.but(channels=spectra.channels).without("whitened")

    def cost(self, out: fb.Shape) -> fb.Ops:
        each_point = weighted_sums_cost(out.channels, out.outputs) + fb.Ops(
            mul=out.outputs * (self.sharpness - 1)
        )
        points = out.frames * each_point
        scaling = out.outputs * (out.channels**2 * fb.Ops(mul=2, add=1) + fb.Ops(add=2 * out.channels))
        return out.bins * (points.run_as("loop") + scaling)

    def workspace(self, out: fb.Shape) -> fb.Size:
        return (out.outputs + 2) * out.frames


def require_same_frames(shares: fb.Shape, spectra: fb.Shape) -> None:
    if shares.frames.value != spectra.frames.value or shares.fft.value != spectra.fft.value:
        message = "has other frames than the shares."
        raise fb.ParameterError("in.spectra", message, "Wire it to the excerpt that they were learned from.")


@fb.kernel
def weighted(x: fb.Complex, shares: fb.Real, power: int) -> fb.Complex:
    """(bin, talker, channel, channel)."""
    bins, size, frames = x.shape
    sums = np.empty((bins, shares.shape[1], size, size), np.complex128)
    z = np.empty((2, size, frames), np.float32)
    for k in range(bins):
        weights = shares[k].copy()
        for _ in range(power - 1):
            weights *= shares[k]
        split(x[k], z)
        weighted_sums(z, weights, sums[k])
    return sums
