from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

import flowbss as fb

from ..spatial import mixture
from ..spatial.mixture import directions
from .speech import ROWS, SPARSE_BINS, Speech, speech_of
from .timing import frames_in, planned_frames, step

LOW, DENSE, HIGH = 100, 1000, 3100  # Hz: every bin up to the second, and every third above it
SPARSE = 3
QUIET = 20  # one point in this many of a bin holds only noise
ABOVE = 10.0  # times that quiet level: a weaker point has no weight
GUSTS, ABOVE_GUSTS = 0.75, 2.0  # nor has one under so many times this quantile of its bin's pauses
QUIET_TILE = 0.096  # seconds over which the quiet level is averaged
WHITENED = 400  # Hz. Whitening each bin by itself would make one talker look like several
LOADING = 1e-4  # of the largest eigenvalue, so that copied channels can be whitened
AT_ONCE = (
    1 << 20
)  # entries of packed matrices that are made at a time, so that they stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Points(fb.Spectral):
    """Where each point of time and frequency comes from, whatever its level, and how much it counts."""

    axes = ("bins", "channels", "frames")
    vectors: (
        fb.Complex
    )  # x, (bin, channel, frame), not yet whitened. A long recording's result has no frames here
    weights: fb.Real  # (bin, frame), from 0 to 1
    power: fb.Real  # (bin, frame)
    floor: fb.Real  # (bin,): the power below which a point has no weight
    whitening: fb.Complex  # (bin, channel, channel)
    speech: Speech

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return (
            shape.bins * ((2 * shape.channels + 2) * shape.frames + 2 * shape.channels**2 + 1)
            + ROWS * shape.frames
        )

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, (*self.whitening.shape[:2], self.weights.shape[1]), strict=True))

    @property
    def products(self) -> fb.Real:
        """z z^H / |z|^2 packed, (bin, channel, channel, frame). `by_band` never holds them all."""
        return products_of(self.whitening @ self.vectors)

    def by_band(self, function: Callable[[slice, fb.Real], fb.Real], bins: int | None = None) -> fb.Real:
        """Join what a function gives for each few bins and their `products`: of all, or of the lowest `bins`."""
        x = self.vectors[:bins]
        return by_band(lambda rows: function(rows, products_of(self.whitening[rows] @ x[rows])), x)

    def spent(self) -> Self:
        return replace(self, vectors=self.vectors[..., :0].copy())

    def like(self, spectra: fb.Spectra) -> Self:
        """Other frames, on the same floor and whitening."""
        x = np.ascontiguousarray(spectra.data[spectra.grid.locate(self.grid)])
        power = total_power(x)
        weights = weights_of(power, self.floor, spectra.spoiled)
        return replace(self, vectors=x, weights=weights, power=power, speech=speech_of(spectra))

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        times = np.arange(self.weights.shape[1]) * step(self.grid)
        every = 1 + len(times) // 1000
        mesh = axes.pcolormesh(
            times[::every], self.grid.hertz / 1000, self.weights[:, ::every], vmin=0, vmax=1, rasterized=True
        )
        figure.colorbar(mesh, label="Weight")
        axes.set(xlabel="Time in the excerpt, s", ylabel="kHz")
        return "Which points stand out from the noise. Only their directions count in finding who is there."


class PointDirections(fb.Node):
    """Spatial features: each point of the low bins as a whitened unit vector, weighted by its signal-to-noise ratio.

    About 200 bins are enough to tell who is where: the dissertation's idea, put to a new use. The whitening is
    smooth over frequency, and symmetric, so it keeps the ripple that the room's echoes leave. Wind and music raise
    the noise floor in the bins that they fill while nobody speaks.
    """

    type = "points"
    equation = r"\mathbf{z} = \bar{\mathbf{R}}^{-1/2} \mathbf{x}, \quad w = \max(0, \, 1 - 10 \, \sigma^2 / \|\mathbf{x}\|^2)"

    margin: float = Field(
        ABOVE, ge=0, le=1e6, description="A point counts from this many times the noise's power."
    )

    def run(self, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)]) -> Points:
        return points_of(spectra, self.margin)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        if spectra.bins.value != spectra.band.value and SPARSE_BINS not in spectra.facts:
            raise fb.ParameterError("in.spectra", "needs every bin.", "Wire it to an excerpt.")
        return spectra.but(bins=used_bins(spectra)).without(SPARSE_BINS)

    def finds(self) -> tuple[str, ...]:
        return ("bins",)

    def cost(self, out: fb.Shape) -> fb.Ops:
        return points_cost(out)


def used_bins(spectra: fb.Shape) -> fb.Formula:
    return fb.minimum(spectra.bins, (DENSE - LOW + (HIGH - DENSE) / SPARSE) * spectra.fft / spectra.rate)


def used_rows(grid: fb.Grid) -> fb.Indices:
    """The positions of the bins that `points` uses."""
    low, dense, high = np.searchsorted(grid.whole().hertz, (LOW, DENSE, HIGH))
    used = np.concatenate([np.arange(low, dense), np.arange(dense, high, SPARSE)])
    return np.flatnonzero(np.isin(grid.bins, used))


def by_band(function: Callable[[slice], fb.Real], x: fb.Complex) -> fb.Real:
    """Join what a function gives for each few bins of x (bin, channel, frame). They run side by side."""
    bins, channels, frames = x.shape
    width = max(1, AT_ONCE // (channels**2 * max(1, frames)))
    bands = [slice(low, min(low + width, bins)) for low in range(0, bins, width)]
    return np.concatenate(list(fb.side_by_side(function, bands)))


def points_of(spectra: fb.Spectra, margin: float = ABOVE, floor: fb.Real | None = None) -> Points:
    """A stream knows its `floor` already."""
    grid = spectra.grid.subset(used_rows(spectra.grid))
    x = spectra.at(fb.Spectral(grid)).data
    power = total_power(x)
    if floor is None:
        floor = np.float32(margin) * quiet_level(power, frames_in(grid, QUIET_TILE))
    speech = speech_of(spectra)
    floor = np.maximum(floor, unsteady_level(power, speech.pauses(grid), speech.nobody < 0.5))
    weights = weights_of(power, floor, spectra.spoiled)
    weighted = by_band(lambda rows: (x[rows] * (weights[rows] / power[rows])[:, None]) @ x[rows].conj().mT, x)
    mean = (near(grid, WHITENED) @ weighted.reshape(len(x), -1)).reshape(weighted.shape)
    values, vectors = np.linalg.eigh(mean.astype(complex))
    roots = 1 / np.sqrt(values.clip(0) + LOADING * values[:, -1:] + 1e-9)
    whitening = ((vectors * roots[:, None]) @ vectors.conj().mT).astype(np.complex64)
    return Points(grid, x, weights, power, floor, whitening, speech)


def near(grid: fb.Grid, hertz: float) -> fb.Real:
    """(bin, bin): 1 for the bins within a band of this width."""
    return np.asarray(
        abs(grid.bins[:, None] - grid.bins) <= int(hertz * grid.size / grid.context.rate / 2), np.float32
    )


def total_power(x: fb.Complex) -> fb.Real:
    """(bin, frame), with no copy of x (bin, channel, frame) on the way."""
    real, imaginary = (np.einsum("kmt,kmt->kt", part, part) for part in (x.real, x.imag))
    return np.asarray(real + imaginary + np.float32(1e-30))


def total_power_cost(x: fb.Shape) -> fb.Ops:
    return x.bins * x.frames * fb.Ops(mul=2 * x.channels, add=2 * x.channels + 2)


def quiet_level(power: fb.Real, tile: int) -> fb.Real:
    """Of each bin, from tiles of three bins by so many frames. Digital silence is no measure of the noise."""
    heard = power[:, power.max(axis=0) > 1e-12 * power.max()]
    groups = max(1, heard.shape[1] // tile)
    tiles = heard[:, : tile * groups].reshape(len(heard), groups, -1).mean(axis=2)
    tiles = np.pad(tiles, ((1, 1), (0, 0)), "edge")
    return np.asarray(np.sort(tiles[:-2] + tiles[1:-1] + tiles[2:], axis=1)[:, groups // QUIET] / 3)


def unsteady_level(power: fb.Real, pauses: fb.Real, spoken: fb.Real) -> fb.Real:
    """Of each bin, from the pauses. It stays under the median of the speech, which applause must not drown."""
    if not pauses.any() or not spoken.any():
        return np.zeros(len(power), np.float32)
    noise, speech = np.sort(power[:, pauses], axis=1), np.sort(power[:, spoken], axis=1)
    gusts = ABOVE_GUSTS * noise[:, int(GUSTS * noise.shape[1])]
    return np.asarray(np.minimum(gusts, speech[:, speech.shape[1] // 2]))


def weights_of(power: fb.Real, floor: fb.Real, spoiled: fb.Real | None) -> fb.Real:
    weights = np.maximum(0, 1 - floor[:, None] / power)
    return np.asarray(weights if spoiled is None else np.where(spoiled, 0, weights))


def vectors_cost(out: fb.Shape) -> fb.Ops:
    """Of `Points.like`."""
    return total_power_cost(out) + out.bins * out.frames * fb.Ops(add=1, other=1, div=1)


def products_cost(points: fb.Shape) -> fb.Ops:
    """Of `Points.by_band`, without its function."""
    n, frames = points.channels, points.frames
    return points.bins * (fb.ops.matmul(n, n, frames) + mixture.directions_cost(n, frames).run_as("loop"))


def points_cost(out: fb.Shape) -> fb.Ops:
    n = out.channels
    mean = fb.ops.matmul(n, out.frames + n, n) + out.frames * fb.Ops(mul=2 * n, add=2, other=1, div=1)
    whitening = fb.ops.matmul(out.bins, 2, n**2, real=True) + fb.ops.eigh(n)
    floor = fb.ops.sort(fb.maximum(1, out.frames / planned_frames(out, QUIET_TILE)))
    return vectors_cost(out) + out.bins * (mean + whitening + floor)


@fb.kernel
def products_of(z: fb.Complex) -> fb.Real:
    bins, size, frames = z.shape
    products = np.empty((bins, size, size, frames), np.float32)
    for k in range(bins):
        directions(z[k], products[k])
    return products
