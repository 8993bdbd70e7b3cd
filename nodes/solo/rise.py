"""Onsets: the points at which sound rises above the noise, and above the echoes of what came before."""

from dataclasses import dataclass

import numpy as np

import flowbss as fb

from ..counter.decay import decay_per_frame

WIDTH = 125  # Hz of a band. Band b is centred on b times this, so an FFT over the bands gives delays.
LOWEST, BANDS = 2, 30  # speech lies in the bands from the one up to the other
EDGES = WIDTH * (np.maximum(np.arange(BANDS + 1), LOWEST) - 0.5)  # Hz
ECHO_DECAY = 75.0  # dB a second, as in a room of 0.8 s: fast enough for the next syllable to rise again
RISE = 2.5  # times a bin's fading trace: above it, the direct sound outweighs the echoes
NOISE = 5.0  # times a band's least power: steady noise hardly ever reaches this
SMOOTHING = 0.1  # seconds over which that power is averaged
SPAN = 1.5  # seconds: the least is taken over one to two of these, in which even fluent speech has a gap
RANGE = 1e4  # times the present power: no memory of the past stays above this, so a bang is soon forgotten
TINY = 1e-30
EACH_POINT = fb.Ops(mul=8, add=10, other=3, div=1)


@dataclass
class Past:
    """What an onset must rise above."""

    trace: fb.Real | None = None  # (bin,): the fading peak of its power

    def weigh(self, spectra: fb.Spectra) -> fb.Real:
        """(frame, bin of the bands): the share g of each point's power that is an onset."""
        grid, edges = spectra.grid, band_edges(spectra.grid)
        if self.trace is None:
            self.trace = np.zeros(edges[-1], np.float32)
            self.levels, self.counts = np.zeros((3, BANDS)), np.zeros(2, np.intp)
        each_frame = grid.hop / grid.context.rate
        pace, span = min(1.0, each_frame / SMOOTHING), max(1, round(SPAN / each_frame))
        fall, overlaps = decay_per_frame(grid, ECHO_DECAY), grid.size // grid.hop
        return rising(
            spectra.by_frame(), edges, self.trace, self.levels, self.counts, fall, pace, span, overlaps
        )


def band_edges(grid: fb.Grid) -> fb.Indices:
    """The first bin of each band, and the end of the last. Bands below speech, or above the grid, are empty."""
    return np.searchsorted(grid.hertz, EDGES)


def speech_bins(spectra: fb.Shape) -> fb.Size:
    return fb.minimum(spectra.bins, (BANDS - LOWEST) * WIDTH * spectra.fft / spectra.rate)


@fb.kernel
def rising(
    x: fb.Complex,
    edges: fb.Indices,
    trace: fb.Real,
    levels: fb.Real,
    counts: fb.Indices,
    fall: float,
    pace: float,
    span: int,
    overlaps: int,
) -> fb.Real:
    """`levels` holds each band's smoothed power, and its least in this span and in the last (minimum statistics).

    `counts` holds the frames since digital silence, and those of this span. A frame that is partly silence would
    pass for a low noise floor, so it has no onsets and starts the levels anew.
    """
    onsets = np.zeros((len(x), len(trace)), np.float32)
    for t in range(len(x)):
        g, heard = onsets[t], 0.0
        for m in range(x.shape[1]):
            for k in range(edges[0], len(trace)):
                g[k] += x[t, m, k].real ** 2 + x[t, m, k].imag ** 2
                heard += g[k]
        counts[0] = min(counts[0] + 1, overlaps + 1) if heard > 0 else 0
        counts[1] = (counts[1] + 1) % span
        for band in range(len(edges) - 1):
            power = 0.0
            for k in range(edges[band], edges[band + 1]):
                power += g[k]
            power /= max(1, edges[band + 1] - edges[band])
            if counts[0] <= overlaps:
                levels[0, band] = levels[1, band] = levels[2, band] = power
            levels[0, band] = min(levels[0, band] + pace * (power - levels[0, band]), RANGE * power)
            if counts[1] == 0:
                levels[2, band], levels[1, band] = levels[1, band], levels[0, band]
            levels[1, band] = min(levels[1, band], levels[0, band])
            noise = NOISE * min(levels[1, band], levels[2, band])
            for k in range(edges[band], edges[band + 1]):
                now = g[k]
                g[k] = max(0.0, now - noise - RISE * trace[k]) / (now + TINY) if counts[0] > overlaps else 0.0
                trace[k] = fall * max(min(trace[k], RANGE * now), now)
    return onsets
