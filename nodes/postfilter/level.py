import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import flowbss as fb

from ..linalg.vectors import squared
from ..statistics.noise import Noise
from .many import MEMORY, REACH, SMOOTHED, TINY, WIDTH, levels

SMOOTHING = fb.Ops(mul=2, add=2 * WIDTH, work="loop")  # for both outputs of a bin and frame


@dataclass(frozen=True, eq=False)
class Leakage(fb.Spectral):
    """How well the linear filters do in each bin."""

    axes = ("bins",)
    leaks: fb.Real  # (output, bin): the output's power over the other's, when only the other talker speaks
    noise: fb.Real  # (bin,): steady noise in both outputs together

    def sizes(self) -> dict[str, int]:
        return super().sizes() | {"leaking": int(self.leaks.any())}

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return (fb.maximum(shape.outputs, 2) + 1) * shape.bins

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        axes.set(xlabel="Frequency, kHz", ylabel="Leakage, dB")
        if not self.leaks.any():
            axes.set_axis_off()
            axes.text(0.5, 0.5, "No leakage", ha="center")
            return "There is only one talker, so nothing leaks."
        for number, leaks in enumerate(np.ma.masked_equal(self.leaks, 0), 1):
            axes.plot(self.grid.hertz / 1000, 10 * np.ma.log10(leaks), lw=1, label=f"Into output {number}")
        figure.legend(loc="outside upper center", ncols=2)
        return "How much of the other talker each output still holds. The postfilter works hardest where this is high."


class LeakageLevel(fb.Node):
    """Crosstalk estimation: how much of each talker the linear filters leave in the other's output.

    The other output outweighs this one most when only the other talker speaks, and by just as much as the
    filter cancels. Those frames dominate the root mean square of their ratio. Of more than two outputs, each is set
    against the sum of the others.
    """

    type = "leakage"
    equation = r"\lambda_i(k) = \left( E_l [ (s_j / s_i)^2 ] \right)^{-1/2}"

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned", "scaled", "complete"))],
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
        subspace: fb.Subspace | None = None,
        noise: Noise | None = None,
    ) -> Leakage:
        grid, bins = demixing.grid.whole(), demixing.grid.bins
        _, outputs, microphones = demixing.matrices.shape
        leaks, floor = np.zeros((max(outputs, 2), grid.band), np.float32), np.zeros(grid.band, np.float32)
        if microphones > 2:
            if demixing.talkers > 1:
                leaks[:, bins] = levels(demixing.used @ spectra.at(demixing).data)
        elif demixing.valid.any(axis=0).sum() == 2:
            leaks[:, bins] = learn(demixing.matrices.astype(np.complex64), spectra.at(demixing).data)
            if subspace and noise:
                gains = squared(demixing.matrices).sum(axis=(1, 2))
                floor[bins] = gains * (noise.shares[:, 0] * subspace.eigenvalues[:, 0])[bins]
        return Leakage(grid, leaks, floor)

    def plan(self, demixing: fb.Shape, subspace: fb.Shape | None, noise: fb.Shape | None) -> fb.Shape:
        if bool(noise) != bool(subspace):
            raise fb.FlowbssError("noise and subspace work only together.", "Wire both, or neither.")
        return demixing.but(bins=demixing.band, leaking=fb.switch(demixing.outputs - 1))

    def finds(self) -> tuple[str, ...]:
        """1, or 0 for a lone talker. A stream keeps a silent output for the other, so its outputs do not tell."""
        return ("leaking",)

    def cost(self, demixing: fb.Shape, spectra: fb.Shape, out: fb.Shape) -> fb.Ops:
        points, many = demixing.bins * spectra.frames, fb.switch(demixing.microphones - 2)
        general = fb.ops.matmul(demixing.outputs, demixing.microphones, points)
        general += demixing.outputs * points * (SMOOTHED + fb.Ops(1, 1, 1, div=1))
        each = fb.Ops(mul=16 + 4 + 4, add=12 + 2 + 6, div=2) + SMOOTHING
        pair = demixing.bins * (spectra.frames * each + fb.Ops(10, 8, 2, div=4))
        return out.leaking * (many * general + (1 - many) * pair.run_as("loop"))

    def workspace(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Size:
        powers = fb.switch(demixing.microphones - 2) * 6 * demixing.bins * demixing.outputs
        return (2 * WIDTH + 4 + powers) * spectra.frames


@fb.kernel
def learn(w: fb.Complex, x: fb.Complex) -> fb.Real:
    bins, _, frames = x.shape
    leaks = np.empty((2, bins), np.float32)
    ring, near = np.zeros((WIDTH, 2, frames), np.float32), np.zeros((2, frames + 1), np.float32)
    for ahead in range(bins + REACH):  # the ring holds the powers of the bins around k = ahead - REACH
        p = ring[ahead % WIDTH]
        if ahead < bins:
            for i in range(2):
                a, b = w[ahead, i, 0], w[ahead, i, 1]
                for t in range(frames):
                    y = a * x[ahead, 0, t] + b * x[ahead, 1, t]
                    p[i, t] = y.real * y.real + y.imag * y.imag
        else:
            p[:] = 0
        if ahead >= REACH:
            for i in range(2):
                for t in range(frames):
                    total = ring[0, i, t]
                    for other in range(1, WIDTH):
                        total += ring[other, i, t]
                    near[i, t + 1] = total
            up = down = np.float32(1e-12)
            for t in range(frames):
                first = near[0, t + 1] + np.float32(MEMORY) * near[0, t] + TINY
                second = near[1, t + 1] + np.float32(MEMORY) * near[1, t] + TINY
                up += (second / (first + np.float32(1e-6) * second)) ** 2
                down += (first / (second + np.float32(1e-6) * first)) ** 2
            leaks[0, ahead - REACH] = math.sqrt(frames / up)
            leaks[1, ahead - REACH] = math.sqrt(frames / down)
    return leaks
