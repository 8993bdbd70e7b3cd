from functools import cache
from typing import Annotated

import numpy as np

import flowbss as fb

from .shorten import Cut


class Lengthen(fb.Node):
    """Filter conversion between STFTs, our own step: carries what was learned after `shorten` back to the long frames.

    A gain in each bin of a short frame acts as an impulse response h that repeats, and fades with the overlap c
    of the analysis and synthesis windows. The long frame's gains are the spectrum of that response.
    """

    type = "lengthen"
    equation = r"\mathbf{W}(k) = \sum_{|n| < N_F'} c(n) \, \mathbf{h}(n \bmod N_F') \, e^{-2 \pi j k n / N_F}"

    def run(
        self, demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned", "scaled", "complete"))]
    ) -> fb.Demixing:
        short = demixing.grid
        if not isinstance(short, Cut):
            return demixing
        long = short.source
        nearest = np.minimum((2 * long.bins * short.size + long.size) // (2 * long.size), short.band - 1)
        matrices, mixing = carry(demixing.used, short), demixing.mixing[nearest]
        power = demixing.power[nearest] * (long.size / short.size)
        return fb.Demixing(long, matrices, demixing.references, mixing, demixing.valid[nearest], power)

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        long = demixing.extras.get("cut_from", demixing)
        return demixing.but(fft=long.fft, hop=long.hop, band=long.band, bins=long.bins, frames=long.frames)

    def cost(self, demixing: fb.Shape, out: fb.Shape) -> fb.Ops:
        each = fb.ops.fft(demixing.fft) + demixing.fft * fb.Ops(mul=2, add=1) + fb.ops.fft(out.fft)
        total = out.outputs * (out.microphones * each + fb.Ops(mul=out.bins))
        return fb.switch(out.fft - demixing.fft) * total

    def workspace(self, demixing: fb.Shape, out: fb.Shape) -> fb.Size:
        return fb.switch(out.fft - demixing.fft) * out.outputs * out.microphones * (out.fft + demixing.fft)


@cache
def fade(size: int, hop: int, window: str) -> fb.Real:
    """c(n) for n from -size to size - 1."""
    analysis, synthesis = fb.Grid(fb.Context(1, 1), size, hop, window, 0, np.arange(0)).windows
    return np.append(np.float32(0), np.correlate(synthesis, analysis, "full") / hop)


def carry(gains: fb.Complex, short: Cut) -> fb.Complex:
    """(bin, output, microphone), from the short grid to the long one."""
    long = short.source
    response = np.fft.irfft(np.ascontiguousarray(gains.T, np.complex64), short.size)
    faded = fade(short.size, short.hop, short.window)
    padded = np.zeros((*response.shape[:2], long.size), np.float32)
    padded[..., : short.size] = response * faded[short.size :]
    padded[..., -short.size :] += response * faded[: short.size]
    return np.ascontiguousarray(np.fft.rfft(padded)[..., : long.band].T, complex)
