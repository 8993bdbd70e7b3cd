import math

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg import pairs
from ..linalg.pairs import powers, products, solve
from . import pairwise
from .common import finish, finish_cost, plan_ica
from .pairwise import levels, sweep
from .start import ABOUT, Start, first_matrices, first_outputs, from_channels, start_cost

FLOOR = 1e-4  # of an output's mean power (-40 dB): keeps the weights of silent frames finite


class Auxiliary(fb.Node):
    """Auxiliary-function ICA (AuxICA; Ono and Miyabe, 2010) or, coupled, vector analysis (AuxIVA; Ono, 2011).

    It has no step size, and needs a tenth of the natural gradient's iterations. Frames in which an output is quiet
    say most about what it should cancel. Each iteration weights the frames by 1/|y|, and then solves each pair of
    rows in closed form. It starts best from whitened spectra. It gives an output for each channel: for fewer
    talkers than microphones, put `subspace` before it.
    """

    type = "ica.auxiliary"
    equation = r"\mathbf{V}_i = \sum_l \frac{\mathbf{z} \mathbf{z}^H}{|y_i|}, \quad \mathbf{w}_i = \arg\min \frac{\mathbf{w} \mathbf{V}_i \mathbf{w}^H}{\mathbf{w} \mathbf{V}_j \mathbf{w}^H}"

    iterations: int = Field(10, ge=1, le=1000, description="Updates of every bin.")
    coupled: bool = Field(False, description="Take |y| over all bins together, which makes it AuxIVA.")
    start: Start = Field("channels", description=ABOUT)

    def run(self, spectra: fb.Spectra, selection: fb.Selection | None = None) -> fb.Demixing:
        spectra = spectra.at(selection)
        if spectra.data.shape[1] == 2:  # products of whitened channels are well conditioned, so those stay
            w = first_matrices(spectra, self.start)
            power, changes = (together if self.coupled else one_by_one)(spectra.data, w, self.iterations)
            return finish(spectra, w, power, changes)
        y, w = pairwise.unchanged(first_outputs(spectra, self.start))
        power, changes = in_groups(y, w, len(y) if self.coupled else 1, self.iterations)
        return finish(spectra, from_channels(w, spectra, self.start), power, changes)

    def plan(self, spectra: fb.Shape, selection: fb.Shape | None) -> fb.Shape:
        return plan_ica(spectra, selection, self.parameter("iterations", "N_I"))

    def cost(self, out: fb.Shape) -> fb.Ops:
        many = fb.switch(out.outputs - 2)
        loops = many * self._cost_of_many(out) + (1 - many) * self._cost_of_two(out)
        return loops.run_as("loop") + many * start_cost(out, self.start) + finish_cost(out)

    def _cost_of_many(self, out: fb.Shape) -> fb.Ops:
        n, frames = out.outputs, out.frames
        measure, share = pairwise.levels_cost(n, frames), n * fb.Ops(mul=1, add=1, div=1)
        each_bin = measure + share + n * frames * fb.Ops(mul=1, add=1) + pairwise.sweep_cost(n, frames)
        weigh = (1 if self.coupled else out.bins) * n * frames * fb.Ops(mul=1, add=1, div=2)
        return out.bins * measure + out.iterations * (out.bins * each_bin + weigh)

    def _cost_of_two(self, out: fb.Shape) -> fb.Ops:
        measure = out.frames * (pairs.POWERS + fb.Ops(add=2)) + pairs.EACH_POWERS + fb.Ops(div=4)
        weigh = out.frames * fb.Ops(mul=2, add=2)
        update = out.frames * pairs.SOLVE + pairs.EACH_SOLVE + fb.Ops(mul=8, add=8, div=1)
        each_bin = out.frames * pairs.PRODUCTS + measure + out.iterations * (measure + weigh + update)
        roots = fb.Ops(add=2, div=4) if self.coupled else out.bins * fb.Ops(div=4)
        return out.bins * each_bin + out.iterations * out.frames * roots

    def workspace(self, out: fb.Shape) -> fb.Size:
        many = fb.switch(out.outputs - 2)
        of_two = 4 * (out.bins if self.coupled else 1) + 4
        return (many * (2 * out.outputs * (out.bins + 1) + 6) + (1 - many) * of_two) * out.frames


@fb.kernel
def in_groups(y: fb.Real, w: fb.Complex, group: int, iterations: int) -> tuple[fb.Real, fb.Real]:
    """Improve y and W in place, with the frames' weights shared by each `group` of bins.

    Gives the outputs' powers, and the size of each update.
    """
    bins, outputs, _, frames = y.shape
    p, phi = np.empty((outputs, frames), np.float32), np.empty((outputs, frames), np.float32)
    power, changes, ones = np.empty((bins, outputs)), np.empty((bins, iterations)), np.ones(outputs)
    for first in range(0, bins, group):
        for iteration in range(iterations):
            phi.fill(0)
            for k in range(first, first + group):
                levels(y[k], p, power[k])
                add_to_mean(phi, p, power[k], group)
            weigh(phi, ones)
            for k in range(first, first + group):
                changes[k, iteration] = sweep(y[k], w[k], phi)
    for k in range(bins):
        levels(y[k], p, power[k])
    return power, changes


@fb.kernel
def one_by_one(z: fb.Complex, w: fb.Complex, iterations: int) -> tuple[fb.Real, fb.Real]:
    """Two channels, whose products need making only once. It improves W, and gives what `in_groups` does."""
    bins, _, frames = z.shape
    f = np.empty((4, frames), np.float32)
    p, power, changes = np.empty((2, frames), np.float32), np.empty((bins, 2)), np.empty((bins, iterations))
    for k in range(bins):
        products(z[k], f)
        measure(w[k], f, p, power[k])
        for iteration in range(iterations):
            weigh(p, power[k])
            changes[k, iteration] = update(f, p, w[k])
            measure(w[k], f, p, power[k])
    return power, changes


@fb.kernel
def together(z: fb.Complex, w: fb.Complex, iterations: int) -> tuple[fb.Real, fb.Real]:
    """The same, with the frames' weights shared by all bins."""
    bins, _, frames = z.shape
    f = np.empty((bins, 4, frames), np.float32)
    p, power, changes = np.empty((2, frames), np.float32), np.empty((bins, 2)), np.empty((bins, iterations))
    for k in range(bins):
        products(z[k], f[k])
    for iteration in range(iterations):
        phi = np.zeros((2, frames), np.float32)
        for k in range(bins):
            measure(w[k], f[k], p, power[k])
            add_to_mean(phi, p, power[k], bins)
        weigh(phi, np.ones(2))
        for k in range(bins):
            changes[k, iteration] = update(f[k], phi, w[k])
    for k in range(bins):
        measure(w[k], f[k], p, power[k])
    return power, changes


@fb.kernel
def add_to_mean(shared: fb.Real, p: fb.Real, mean: fb.Real, bins: int) -> None:
    """Add one bin's powers, relative to their mean over the frames, to the mean over so many bins."""
    for i in range(len(p)):
        gain = np.float32(1 / (bins * mean[i] + 1e-30))
        for t in range(p.shape[1]):
            shared[i, t] += gain * p[i, t]


@fb.kernel
def update(f: fb.Real, phi: fb.Real, w: fb.Complex) -> float:
    """Solve for W, and give the sine of the angle by which its first row turned."""
    u, v = w[0, 0], w[0, 1]
    solve(f, phi, w)
    return float(abs(u * w[0, 1] - v * w[0, 0]) + 1e-12)


@fb.kernel
def measure(w: fb.Complex, f: fb.Real, p: fb.Real, mean: fb.Real) -> None:
    """The outputs' powers in each frame, and their means."""
    powers(w, f, p)
    for i in range(2):
        total = np.float32(0)
        for t in range(p.shape[1]):
            total += p[i, t]
        mean[i] = total / p.shape[1]


@fb.kernel
def weigh(p: fb.Real, mean: fb.Real) -> None:
    """Turn powers into the weights 1 / |y|, in place."""
    for i in range(len(p)):
        gain = np.float32(1 / (mean[i] + 1e-30))
        for t in range(p.shape[1]):
            p[i, t] = np.float32(1) / np.float32(math.sqrt(gain * p[i, t] + np.float32(FLOOR)))
