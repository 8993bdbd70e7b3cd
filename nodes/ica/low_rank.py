import numpy as np
from pydantic import Field

import flowbss as fb

from . import pairwise
from .common import finish, finish_cost, plan_ica
from .pairwise import levels, sweep
from .start import ABOUT, Start, first_outputs, from_channels, start_cost

FLOOR = 1e-6  # of an output's mean power in the bin (-60 dB): keeps the weights of silent frames finite
LEAST = 1e-10  # of a factor, since a multiplicative update never leaves zero
SPREAD = 0.1  # of the factors' random start. Near flat, the data and not chance shape the first weights
ONE = np.float32(1)


class LowRank(fb.Node):
    """Independent low-rank matrix analysis (ILRMA; Kitamura, Ono, Sawada, Kameoka and Saruwatari, 2016).

    Each output's power is modelled as a few spectra T, each with its own activity V. The model ties the bins
    together, so no permuter is needed. Each iteration improves T and V, and then W with the frames weighted by
    1/r. It gives an output for each channel: for fewer talkers than microphones, put `subspace` before it.
    """

    type = "ica.low_rank"
    equation = r"r_{ikl} = \sum_b T_{ikb} V_{ibl}, \quad \min \sum_{i,k,l} \left( \frac{|y_{ikl}|^2}{r_{ikl}} + \log r_{ikl} \right) - L \sum_k \log |\det \mathbf{W}_k|^2"

    iterations: int = Field(30, ge=1, le=1000, description="Updates of the model and of every bin.")
    bases: int = Field(2, ge=1, le=64, description="Spectra for each output. Speech does best with few.")
    start: Start = Field("microphones", description=ABOUT)
    seed: int = Field(0, ge=0, description="Of the model's random start.")

    def run(self, spectra: fb.Spectra, selection: fb.Selection | None = None) -> fb.Demixing:
        spectra = spectra.at(selection)
        y, w = pairwise.unchanged(first_outputs(spectra, self.start))
        power, changes = learn(y, w, *self.first_model(*spectra.data.shape), self.iterations)
        return finish(spectra, from_channels(w, spectra, self.start), power, changes)

    def first_model(self, bins: int, outputs: int, frames: int) -> tuple[fb.Real, fb.Real]:
        """T (bin, output, basis) and V (output, basis, frame)."""
        random = np.random.default_rng(self.seed)
        basis = random.uniform(1 - SPREAD, 1, (bins, outputs, self.bases))
        activity = random.uniform(1 - SPREAD, 1, (outputs, self.bases, frames))
        return basis.astype(np.float32), activity.astype(np.float32)

    def plan(self, spectra: fb.Shape, selection: fb.Shape | None) -> fb.Shape:
        return plan_ica(spectra, selection, self.parameter("iterations", "N_I"))

    def cost(self, out: fb.Shape) -> fb.Ops:
        n, frames, bases = out.outputs, out.frames, self.parameter("bases", "N_T")
        weights = n * frames * (bases * fb.Ops(mul=1, add=1) + fb.Ops(div=1))
        level = n * (frames * fb.Ops(mul=2, add=1) + fb.Ops(add=1, div=2) + bases * fb.Ops(mul=1))
        sums = n * bases * frames * fb.Ops(mul=3, add=2)
        step = n * bases * fb.Ops(mul=1, add=1, other=1, div=2)
        measure = pairwise.levels_cost(n, frames)
        each = 3 * weights + level + 2 * sums + step + measure + pairwise.sweep_cost(n, frames)
        loops = out.iterations * (out.bins * each + frames * step) + out.bins * (measure + weights)
        return loops.run_as("loop") + start_cost(out, self.start) + finish_cost(out)

    def workspace(self, out: fb.Shape) -> fb.Size:
        model = self.parameter("bases", "N_T") * (out.bins + 3 * out.frames)
        return out.outputs * (2 * (out.bins + 1) * out.frames + model) + 6 * out.frames


@fb.kernel
def learn(
    y: fb.Real, w: fb.Complex, basis: fb.Real, activity: fb.Real, iterations: int
) -> tuple[fb.Real, fb.Real]:
    """Improve y, W, T and V in place. Gives the outputs' powers, and the size of each update.

    A bin's update of W is followed at once by the next one of its T, while the bin is in the cache.
    """
    bins, outputs, _, frames = y.shape
    p, phi = np.empty((outputs, frames), np.float32), np.empty((outputs, frames), np.float32)
    power, changes = np.empty((bins, outputs)), np.empty((bins, iterations))
    for done in range(iterations + 1):
        above, below = np.zeros_like(activity), np.zeros_like(activity)
        for k in range(bins):
            weights(basis[k], activity, phi)
            if done > 0:
                changes[k, done - 1] = sweep(y[k], w[k], phi)
            levels(y[k], p, power[k])
            if done < iterations:
                level(p, power[k], phi, basis[k])
                weights(basis[k], activity, phi)
                update_basis(p, phi, basis[k], activity)
                weights(basis[k], activity, phi)
                gather(p, phi, basis[k], above, below)
        if done < iterations:
            # V <- V sqrt(sum T p / r^2 / sum T / r), over the bins
            activity[:] = np.maximum(activity * np.sqrt(above / (below + 1e-30)), LEAST)
    return power, changes


@fb.kernel
def weights(basis: fb.Real, activity: fb.Real, phi: fb.Real) -> None:
    """phi = 1 / r in one bin."""
    outputs, bases, frames = activity.shape
    for i in range(outputs):
        for t in range(frames):
            phi[i, t] = FLOOR
        for b in range(bases):
            gain = basis[i, b]
            for t in range(frames):
                phi[i, t] += gain * activity[i, b, t]
        for t in range(frames):
            phi[i, t] = ONE / phi[i, t]


@fb.kernel
def level(p: fb.Real, mean: fb.Real, phi: fb.Real, basis: fb.Real) -> None:
    """W leaves each output's scale open. Give p a mean of one, and T the scale at which p / r has too."""
    outputs, frames = p.shape
    for i in range(outputs):
        gain, total = np.float32(1 / (mean[i] + 1e-30)), np.float32(0)
        for t in range(frames):
            p[i, t] *= gain
            total += p[i, t] * phi[i, t]
        ratio = total / frames
        for b in range(basis.shape[1]):
            basis[i, b] *= ratio


@fb.kernel
def update_basis(p: fb.Real, phi: fb.Real, basis: fb.Real, activity: fb.Real) -> None:
    """T <- T sqrt(sum V p / r^2 / sum V / r), over the frames."""
    outputs, bases, frames = activity.shape
    for i in range(outputs):
        for b in range(bases):
            above = below = np.float32(0)
            for t in range(frames):
                share = activity[i, b, t] * phi[i, t]
                above += share * p[i, t] * phi[i, t]
                below += share
            basis[i, b] = max(basis[i, b] * np.sqrt(above / (below + 1e-30)), LEAST)


@fb.kernel
def gather(p: fb.Real, phi: fb.Real, basis: fb.Real, above: fb.Real, below: fb.Real) -> None:
    """Add one bin's T p / r^2 and T / r."""
    outputs, bases, frames = above.shape
    for i in range(outputs):
        for b in range(bases):
            gain = basis[i, b]
            for t in range(frames):
                share = gain * phi[i, t]
                above[i, b, t] += share * p[i, t] * phi[i, t]
                below[i, b, t] += share
