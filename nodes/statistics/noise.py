import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.pairs import PRODUCTS, products, require_two

TILE = 8  # bins by frames: enough points for a covariance, and few enough to hold one talker
QUIETEST = 10  # one tile in this many of a row is taken to hold no second talker
BIAS = 1.5  # times: so low a quantile of the smaller eigenvalue falls short of the noise's power
EMPTY = 1e-4  # of the rows' upper quartile (-40 dB): a row below it was filtered away


@dataclass(frozen=True, eq=False)
class Noise(fb.Spectral):
    """Steady noise, as a share of the power in each whitened dimension."""

    axes = ("bins",)
    shares: fb.Real  # (bin, 2): of the strong dimension, and of the weak one
    level: float  # the weak dimension's median share over the selected bins

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2 * shape.bins

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        axes.plot(self.grid.hertz / 1000, 100 * self.shares[:, 0], lw=1, label="Strong dimension")
        axes.plot(self.grid.hertz / 1000, 100 * self.shares[:, 1], lw=1, label="Weak dimension")
        axes.set(xlabel="Frequency, kHz", ylabel="Noise, %", ylim=(0, max(10, 105 * self.shares.max())))
        figure.legend(loc="outside upper center", ncols=2)
        return (
            "The share of each bin's power that is steady noise. The weak dimension is what tells talkers "
            f"apart, and in a typical chosen bin {self.level:.0%} of it is noise."
        )


class NoiseFloor(fb.Node):
    """Noise power estimation by the minimum eigenvalue, for two microphones. It needs no pause in the speech.

    A small tile of bins and frames often holds one talker at most. The smaller eigenvalue of its covariance is
    then the noise. Reverberation leaves a small floor too, so the estimate fades smoothly to zero as it gets
    that small. Nodes that take it work as in quiet when it is zero, so there is no second path for noise.
    """

    type = "noise"
    equation = r"\sigma^2(k) = 1.5 \; Q_{10\%} \{ \lambda_{min}(\mathbf{R}_{tile}) \}, \quad \nu = \sigma^2 / \lambda_{weak}"

    reverberation: float = Field(
        0.08, gt=0, le=1, description="A share of the weak dimension about this small is echoes, not noise."
    )

    def run(self, spectra: fb.Subspace, selection: fb.Selection) -> Noise:
        eigenvalues = spectra.eigenvalues[:, :2].clip(min=1e-100)
        floors = np.sort(tile_floors(spectra.data, eigenvalues), axis=1)
        floor = floors[:, floors.shape[1] // QUIETEST]
        # Speech fills every tile of some bins, so those are held to the quieter bins' level. Empty bins have none.
        ranked = np.sort(floor[floor >= EMPTY * np.sort(floor)[len(floor) * 3 // 4]])
        power = BIAS * np.minimum(floor, ranked[len(ranked) // 4])
        shares = power[np.minimum(np.arange(len(eigenvalues)) // TILE, len(power) - 1), None] / eigenvalues
        weak = np.sort(shares[spectra.grid.locate(selection.grid), 1])
        level = float(weak[len(weak) // 2])
        fade = level**2 / (level**2 + self.reverberation**2)
        return Noise(spectra.grid, np.minimum(fade * shares, 1), min(fade * level, 1))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        require_two(spectra, "microphones")
        return spectra

    def cost(self, spectra: fb.Shape, selection: fb.Shape) -> fb.Ops:
        rows, columns = (fb.maximum(1, fb.floor(size / TILE)) for size in (spectra.bins, spectra.frames))
        sums = rows * TILE * (spectra.frames * (PRODUCTS + fb.Ops(mul=4, add=4)) + fb.Ops(mul=1, div=1))
        tiles = rows * columns * fb.Ops(mul=6, add=4 * TILE + 5, other=1, div=2)
        sorts = rows * fb.ops.sort(columns) + 2 * fb.ops.sort(rows) + fb.ops.sort(selection.bins)
        return (sums + tiles).run_as("loop") + sorts + spectra.bins * fb.Ops(mul=2, other=6, div=2)

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return 8 * spectra.frames + spectra.bins * spectra.frames / TILE**2


@fb.kernel
def tile_floors(z: fb.Complex, eigenvalues: fb.Real) -> fb.Real:
    """The smaller eigenvalue of each tile's covariance, with the whitening's gains undone."""
    bins, _, frames = z.shape
    height, width = min(TILE, bins), min(TILE, frames)
    floors = np.empty((bins // height, frames // width))
    f = np.empty((4, frames), np.float32)
    for row in range(len(floors)):
        sums = np.zeros((4, frames))
        for k in range(row * height, (row + 1) * height):
            products(z[k], f)
            cross = math.sqrt(eigenvalues[k, 0] * eigenvalues[k, 1])
            for n, gain in enumerate((eigenvalues[k, 0], cross, cross, eigenvalues[k, 1])):
                for t in range(frames):
                    sums[n, t] += gain * f[n, t]
        for column in range(floors.shape[1]):
            a = b = c = d = 0.0
            for t in range(column * width, (column + 1) * width):
                a, b, c, d = a + sums[0, t], b + sums[3, t], c + sums[1, t], d + sums[2, t]
            smaller = 0.5 * (a + b) - math.sqrt(0.25 * (a - b) ** 2 + c**2 + d**2)
            floors[row, column] = max(smaller, 0.0) / (height * width)
    return floors
