import math
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.pairs import require_two
from .decay import decay_per_frame

TYPICAL_ECHO_DECAY = (
    100.0  # dB a second, as in a room of 0.6 s: fast enough for the next syllable to be an onset again
)
RISE = 3.0  # times the fading trace of a bin: above it, the direct sound outweighs the echoes
FAINT = 0.03  # of a bin's mean power: what stays below may be noise
STILL = 0.002  # radians: a bin whose phase varies less than this counts for less
STRAY = 100.0  # pairs of bins that are taken to be unrelated, so that a stray few decide nothing
TINY = 1e-30


@dataclass
class Heard:
    second: bool = False


class Onsets(NamedTuple):
    shifts: fb.Real  # (frame,): the sum over bins of g delta
    weights: fb.Real  # (frame,): that of g
    totals: fb.Real  # over all points, of (g delta)^2 and of g^2, and over bins, of |sum_l g exp(i phi)|


class SecondTalker(fb.StateNode):
    """Second-talker detection by the phase of onsets. It withholds a stream's filters, so that a lone talker is not split.

    ICA would split one talker into direct sound and echoes. But their onsets, weighted by g, all come from one
    direction. So in each bin the phase between the microphones hardly scatters (s), and what deviation there is
    (delta, in units of the bin's usual one) is unrelated from bin to bin (rho): echoes and noise turn each bin in its
    own way, while another talker turns all bins of a frame alike. Neither measure needs the geometry.
    Once either shows a second talker, it passes all filters on: the store remembers both talkers through a monologue.
    """

    type = "counter.second"
    equation = r"\rho = \frac{\sum_l \sum_{k \ne k'} g_{kl} \, g_{k'l} \, \delta_{kl} \, \delta_{k'l}}{\sum_l \sum_{k \ne k'} g_{kl} \, g_{k'l}}, \quad s = 1 - \frac{\sum_k |\sum_l g_{kl} \, e^{i \phi_{kl}}|}{\sum_k \sum_l g_{kl}}"

    # tests/benchmarks/fit_second.py fits both defaults.
    spread: float = Field(
        0.21,
        ge=0,
        le=2,
        description="One talker's deviations of phase correlate less than this between bins. With 0 it never waits.",
    )
    scatter: float = Field(
        0.11, ge=0, le=1, description="One talker's phases have a circular variance below this."
    )

    def start(self) -> Heard:
        return Heard()

    def learn(
        self,
        state: Heard,
        demixing: fb.Demixing,
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
        selection: fb.Selection,
    ) -> fb.Demixing | None:
        found = onsets(spectra, selection)
        if correlation(found) >= self.spread or variance(found) >= self.scatter:
            state.second = True
        return demixing if state.second else None

    def plan(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Shape:
        require_two(spectra)
        return demixing

    def cost(self, spectra: fb.Shape, selection: fb.Shape) -> fb.Ops:
        each_point = fb.Ops(mul=20, add=20, other=2, div=3)
        return (spectra.frames * (selection.bins * each_point + fb.Ops(mul=2, add=3))).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return 7 * spectra.frames + 3

    def picture(self, figure: Any, spectra: fb.Spectra, selection: fb.Selection) -> str:
        axes, found = figure.subplots(), onsets(spectra, selection)
        frames = np.flatnonzero(found.weights)
        weights = found.weights[frames]
        axes.scatter(frames, found.shifts[frames] / weights, 40 * weights / (found.weights.max() + TINY))
        axes.set(xlabel="Frame", ylabel="Mean deviation of phase, δ", ylim=(-3, 3))
        return (
            f"How far the onsets of each frame turn together. The correlation is {correlation(found):.2f} and the "
            f"variance {variance(found):.2f}. One talker stays under {self.spread:.2f} and {self.scatter:.2f}."
        )


def onsets(spectra: fb.Spectra, selection: fb.Selection) -> Onsets:
    grid = spectra.grid
    fall = decay_per_frame(grid, TYPICAL_ECHO_DECAY)
    shifts, weights, totals = onset_sums(spectra.data, grid.locate(selection.grid), fall)
    return Onsets(shifts, weights, totals)


def correlation(found: Onsets) -> float:
    """Rho. The products of different bins are the square of the sum, less the squares."""
    products = (found.shifts * found.shifts).sum() - found.totals[0]
    pairs = (found.weights * found.weights).sum() - found.totals[1]
    return float(max(products, 0.0) / (pairs + STRAY))


def variance(found: Onsets) -> float:
    """The circular variance s. With no onsets it is 1, since nothing then speaks for one talker."""
    return float(1 - found.totals[2] / (found.weights.sum() + TINY))


@fb.kernel
def onset_sums(x: fb.Complex, rows: fb.Indices, fall: float) -> tuple[fb.Real, fb.Real, fb.Real]:
    """The fields of `Onsets`. The weight g is the share of a point's power that is an onset."""
    frames = x.shape[2]
    shifts, weights, totals = np.zeros(frames), np.zeros(frames), np.zeros(3)
    power, onset, turn = np.empty(frames), np.empty(frames), np.empty(frames)
    phase = np.empty(frames, np.complex128)
    for n in range(len(rows)):
        total, usual, count, squares = 0.0, 0j, 0.0, 0.0
        for t in range(frames):
            a, b = x[rows[n], 0, t], x[rows[n], 1, t]
            power[t] = a.real * a.real + a.imag * a.imag + b.real * b.real + b.imag * b.imag
            phase[t] = b * a.conjugate()
            total += power[t]
        faint, trace = FAINT * total / frames + TINY, power[0]
        for t in range(frames):
            onset[t] = max(0.0, power[t] - RISE * trace - faint) / (power[t] + TINY)
            trace = fall * max(trace, power[t])
            phase[t] *= onset[t] / (abs(phase[t]) + TINY)
            usual += phase[t]
            count += onset[t]
        length = abs(usual)
        totals[2] += length
        usual *= 1 / (length + TINY)
        for t in range(frames):
            turn[t] = phase[t].imag * usual.real - phase[t].real * usual.imag
            squares += turn[t] * turn[t]
        scale = 1 / (math.sqrt(squares / (count + TINY)) + STILL)
        for t in range(frames):
            shift = scale * turn[t]
            shifts[t] += shift
            weights[t] += onset[t]
            totals[0] += shift * shift
            totals[1] += onset[t] * onset[t]
    return shifts, weights, totals
