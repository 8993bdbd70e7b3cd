import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.pairs import require_two
from .rise import BANDS, EACH_POINT, TINY, WIDTH, Past, band_edges, speech_bins

LEAST = 0.5  # bands' worth of onsets: a frame with fewer tells no direction


@dataclass(frozen=True, eq=False)
class Onsets(fb.Signal):
    """How two microphones differ at the latest onsets of speech, in bands of 125 Hz. Unused frames are zero."""

    axes = ("frames",)
    phases: fb.Complex  # (frame, band): the mean of g exp(i phi), for the second microphone against the first
    weights: fb.Real  # (frame,): the sum over the bands of the mean of g
    balances: (
        fb.Real
    )  # (frame, 2): that of g (p2 - p1) / (p2 + p1) less its usual value, in even and odd bands

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return (2 * BANDS + 3) * shape.frames

    def sizes(self) -> dict[str, int]:
        return {"frames": len(self.weights)}

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        hertz = np.broadcast_to(WIDTH * np.arange(BANDS), self.phases.shape)
        axes.scatter(hertz, np.angle(self.phases), 30 * abs(self.phases), alpha=0.4, lw=0)
        axes.set(xlabel="Frequency, Hz", ylabel="Phase between the microphones, rad", ylim=(-np.pi, np.pi))
        return (
            "The onsets of one talker lie along one line, whose slope is their delay between the microphones."
        )


@dataclass
class Ring:
    phases: fb.Complex
    weights: fb.Real
    balances: fb.Real
    usual: fb.Real = field(
        default_factory=lambda: np.zeros((2, BANDS))
    )  # fading sums of g, and of the balance
    place: int = 0
    past: Past = field(default_factory=Past)


class LatestOnsets(fb.StateNode):
    """Onset detection: it keeps the phase and level differences of the latest frames in which sound began.

    At an onset the direct sound arrives before its echoes (the precedence effect), so it shows where a talker is
    even in a reverberant room. Averaging over a band cancels more of the echoes, whose phase turns from bin to bin.
    """

    type = "onsets"
    equation = r"g = \frac{\max(0, \, p - n - 2.5 \, \mathrm{trace}(p))}{p}, \quad z(b,l) = \mathrm{mean}_{k \in b} \, g \, e^{i \phi}"

    frames: int = Field(56, ge=8, le=4096, description="How many are kept. A pause pushes none out.")

    def start(self) -> Ring:
        phases = np.zeros((self.frames, BANDS), np.complex64)
        return Ring(phases, np.zeros(self.frames), np.zeros((self.frames, 2)))

    def fold(self, state: Ring, spectra: fb.Spectra) -> None:
        g, x, edges = state.past.weigh(spectra), spectra.by_frame(), band_edges(spectra.grid)
        spoiled = np.zeros(len(x), bool) if spectra.spoiled is None else spectra.spoiled
        state.place = keep(
            x, g, spoiled, edges, state.phases, state.weights, state.balances, state.usual, state.place
        )

    def learn(self, state: Ring) -> Onsets:
        return Onsets(state.phases, state.weights, state.balances)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        require_two(spectra)
        return spectra.but(frames=self.frames)

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        each_point = EACH_POINT + fb.Ops(mul=11, add=13, div=3)
        each_band = fb.Ops(mul=9, add=8, other=2, div=3)
        return (spectra.frames * (speech_bins(spectra) * each_point + BANDS * each_band)).run_as("loop")

    def workspace(self, spectra: fb.Shape, out: fb.Shape) -> fb.Size:
        """The ring, of which a pass reads a copy."""
        return Onsets.values(out) + 2 * speech_bins(spectra) + 5 * BANDS


@fb.kernel
def keep(
    x: fb.Complex,
    g: fb.Real,
    spoiled: fb.Real,
    edges: fb.Indices,
    phases: fb.Complex,
    weights: fb.Real,
    balances: fb.Real,
    usual: fb.Real,
    place: int,
) -> int:
    """Write the frames that have enough onsets into the ring from `place` on, and give the next place.

    Each band's usual balance is taken out, so that unequal microphones count for nothing. Any other frame
    is written as zeros, which the next replaces, so every frame takes the same time.
    """
    for t in range(len(x)):
        enough = not spoiled[t] and g[t].sum() * len(edges) > LEAST * g.shape[1]
        kept = 1 - int(enough) / len(weights)
        weights[place] = balances[place, 0] = balances[place, 1] = 0.0
        for band in range(len(edges) - 1):
            weight, phase, balance = 0.0, 0j, 0.0
            for k in range(edges[band], edges[band + 1]):
                a, b = x[t, 0, k], x[t, 1, k]
                first, second = a.real * a.real + a.imag * a.imag, b.real * b.real + b.imag * b.imag
                weight += g[t, k]
                phase += b * a.conjugate() * (g[t, k] / math.sqrt(first * second + TINY))
                balance += g[t, k] * (second - first) / (second + first + TINY)
            each = int(enough) / max(1, edges[band + 1] - edges[band])
            weight, balance = each * weight, each * balance
            usual[0, band] = kept * usual[0, band] + weight
            usual[1, band] = kept * usual[1, band] + balance
            phases[place, band] = each * phase
            weights[place] += weight
            balances[place, band % 2] += balance - weight * usual[1, band] / (usual[0, band] + TINY)
        place = (place + int(enough)) % len(weights)
    return place
