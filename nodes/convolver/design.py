import math
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.pairs import require_two
from .responses import Responses, samples

LOADING = 1e-5  # of a bin's power, added to its diagonal: a hundred times the rounding of single precision
FAINTEST = 1e-6  # of the mean bin's power: the least that a bin counts as having
TINY = 1e-30


class ResponseDesign(fb.Node):
    """Weighted least-squares FIR design: short impulse responses from demixing matrices, with little look-ahead.

    The exact responses are a frame long, and half of that lies in the future. Cutting them would spoil their
    nulls. These are the short ones whose output on the mixture comes closest, found by conjugate gradients from
    the cut ones. Each bin's covariance is divided by the root of its power, so that faint bins count too.

    The outputs sum to the first microphone, so only the second needs filters.
    """

    type = "convolver.design"
    equation = r"\mathbf{h} = \arg\min \sum_k (\mathbf{H} - \mathbf{w}_2) \, \frac{\mathbf{R}}{\sqrt{\mathrm{tr} \, \mathbf{R}}} \, (\mathbf{H} - \mathbf{w}_2)^H"

    ahead: float = Field(4, ge=0, le=500, description="Milliseconds that the responses look ahead.")
    length: float = Field(48, ge=1, le=1000, description="Their milliseconds in all, up to half a frame.")
    iterations: int = Field(6, ge=0, le=100, description="Steps of conjugate gradients. 0 only cuts.")
    smoothing: float = Field(
        0, ge=0, lt=1, description="The share that the `earlier` responses keep, if they had as many talkers."
    )

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned", "scaled", "complete"))],
        covariance: fb.Covariance,
        earlier: Responses | None = None,
    ) -> Responses:
        grid, talkers = demixing.grid, demixing.talkers
        length, ahead = self.extent(grid.context.rate, grid.size)
        late = delay_by(ahead, grid.size)
        target = second_row(demixing.matrices, demixing.valid, grid.bins, late)
        weights, inverse = weighting(covariance.matrices, len(late))
        taps = closest(target, weights, inverse, length, self.iterations)
        if earlier is not None and earlier.talkers == talkers:
            taps += np.float32(self.smoothing) * (earlier.taps - taps)
        return Responses(grid.context, taps, ahead, (0,) * len(demixing.references), talkers)

    def extent(self, rate: float, size: int) -> tuple[int, int]:
        """The taps, and those of them that look ahead."""
        length = max(1, min(samples(self.length, rate), size // 2))
        return length, min(samples(self.ahead, rate), length // 2)

    def plan(self, demixing: fb.Shape, covariance: fb.Shape) -> fb.Shape:
        require_two(demixing, "microphones")
        require_two(demixing, "outputs")
        if demixing.extras.get("reference") != "first":
            message = "needs outputs that sum to the first microphone."
            raise fb.ParameterError("in.demixing", message, "Give the scaler `reference: first`.")
        if covariance.bins.value != covariance.band.value or "whitened" in covariance.facts:
            message = "needs the microphones' covariance in every bin."
            fix = "Compute it from the excerpt, with no selection."
            raise fb.ParameterError("in.covariance", message, fix)
        length, ahead = self.extent(demixing.rate.value, round(demixing.fft.value))
        return demixing.but(taps=fb.symbol("N_C", "taps", length), ahead=ahead)

    def cost(self, demixing: fb.Shape, out: fb.Shape) -> fb.Ops:
        rounds, bins = self.parameter("iterations", "N_I"), out.fft / 2 + 1
        product = 4 * fb.ops.fft(out.fft) + bins * fb.Ops(mul=12, add=8, work="loop")
        each_round = 2 * product + 2 * out.taps * fb.Ops(mul=5, add=5) + fb.Ops(add=2, div=2)
        rows = demixing.bins * (2 * fb.ops.COMPLEX_MAC + fb.Ops(other=2))
        weights = bins * fb.Ops(mul=17, add=8, other=1, div=3)
        start = 2 * fb.ops.fft(out.fft) + product + bins * fb.Ops(add=4)
        return rounds * each_round + start + (rows + weights).run_as("loop")

    def workspace(self, out: fb.Shape) -> fb.Size:
        """The target, both weightings, one spectrum and its frame, and four sets of taps besides the output."""
        return 16 * (out.fft / 2 + 1) + 2 * out.fft + 8 * out.taps


@cache
def delay_by(count: int, size: int) -> fb.Complex:
    """The spectrum of a delay of so many samples."""
    return np.exp(-2j * np.pi * np.arange(size // 2 + 1) * count / size).astype(np.complex64)


def closest(target: fb.Complex, weights: fb.Real, inverse: fb.Real, length: int, rounds: int) -> fb.Real:
    """Conjugate gradients. Without the limit on the taps `inverse` would solve it, so that preconditions them."""
    size = 2 * (target.shape[1] - 1)
    taps = np.fft.irfft(target, size)[:, :length].copy()
    residual = weighed(target - np.fft.rfft(taps, size), weights, length)
    direction, before = np.zeros((2, length), np.float32), np.float32(1)
    for _ in range(rounds):
        step = weighed(np.fft.rfft(residual, size), inverse, length)
        progress = (residual * step).sum()
        direction[:] = step + progress / before * direction
        change = weighed(np.fft.rfft(direction, size), weights, length)
        stride = progress / ((direction * change).sum() + np.float32(TINY))
        taps += stride * direction
        residual -= stride * change
        before = progress + np.float32(TINY)
    return taps


def weighed(spectrum: fb.Complex, matrices: fb.Real, length: int) -> fb.Real:
    """The first taps of a row of spectra times a matrix in each bin. The spectrum is used up."""
    multiply(spectrum, matrices)
    return np.fft.irfft(spectrum, 2 * (spectrum.shape[1] - 1))[:, :length].copy()


@fb.kernel
def multiply(h: fb.Complex, matrices: fb.Real) -> None:
    """h <- h M in place. M is held as its two diagonal entries, and the two parts of its upper one."""
    for k in range(h.shape[1]):
        a, b, c, d = matrices[k, 0], matrices[k, 1], matrices[k, 2], matrices[k, 3]
        u, v = h[0, k], h[1, k]
        h[0, k] = complex(a * u.real + c * v.real + d * v.imag, a * u.imag + c * v.imag - d * v.real)
        h[1, k] = complex(b * v.real + c * u.real - d * u.imag, b * v.imag + c * u.imag + d * u.real)


@fb.kernel
def second_row(w: fb.Complex, valid: fb.Real, bins: fb.Indices, late: fb.Complex) -> fb.Complex:
    """(microphone, bin), delayed by `late`. It is zero where there is no second output."""
    row = np.zeros((2, len(late)), np.complex64)
    for k in range(len(bins)):
        for i in range(1, w.shape[1]):
            if valid[k, i]:
                for m in range(2):
                    row[m, bins[k]] += w[k, i, m] * late[bins[k]]
    return row


@fb.kernel
def weighting(r: fb.Complex, count: int) -> tuple[fb.Real, fb.Real]:
    """R / sqrt(tr R) and its inverse, as `multiply` takes them. Bins above the band hold only a faint noise."""
    weights, inverse = np.empty((count, 4), np.float32), np.empty((count, 4), np.float32)
    mean = TINY
    for k in range(len(r)):
        mean += r[k, 0, 0].real + r[k, 1, 1].real
    scale = len(r) / mean
    for k in range(count):
        a = b = FAINTEST
        c = d = 0.0
        if k < len(r):
            a, b = a + scale * r[k, 0, 0].real, b + scale * r[k, 1, 1].real
            c, d = scale * r[k, 0, 1].real, scale * r[k, 0, 1].imag
        loading, gain = LOADING * (a + b), 1 / math.sqrt(a + b)
        a, b, c, d = gain * (a + loading), gain * (b + loading), gain * c, gain * d
        over = 1 / (a * b - c * c - d * d)
        weights[k, 0], weights[k, 1], weights[k, 2], weights[k, 3] = a, b, c, d
        inverse[k, 0], inverse[k, 1], inverse[k, 2], inverse[k, 3] = over * b, over * a, -over * c, -over * d
    return weights, inverse
