import math
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.packed import split
from .prediction import Prediction, joined, subtract, subtract_cost

FLOOR = 1e-10  # of a bin's loudest frame: the least power that a weight is taken from, as nara_wpe has it
LOADING = 1e-10  # of R's mean diagonal: copied channels then need no filters too large for float32
MOST_UNKNOWNS = 128  # channels times taps. Memory grows with their square
EVIDENCE = 2  # frames for each unknown. With fewer, a filter predicts the speech itself
BATCH = 32  # bins that are solved at once, so that their work stays in the processor's cache
LANES = 16  # sums run over a multiple of this many frames, so that none is left for a slow scalar loop


@dataclass
class Sums:
    """What the blocks so far have left in every bin, and the frames of the block to come."""

    grid: fb.Grid  # the bins that are being learned
    correlations: fb.Complex  # R beside P, (bin, unknown, unknown + channel)
    filters: fb.Complex  # G^H, (bin, channel, tap, channel)
    heard: fb.Indices  # (bin,): frames
    waiting: list[fb.Complex]  # each (bin, channel, frame). The first is the past of the others
    spoiled: list[fb.Real] = field(default_factory=list)  # each (frame,), for all that wait but the first
    lingering: int = 0  # frames to come that have a spoiled one in their past

    def tainted(self, spectra: fb.Spectra) -> fb.Real:
        """Which frames are spoiled, as by a bang, or would be predicted from one that is."""
        frames, span = spectra.data.shape[2], self.waiting[0].shape[2]
        marks = np.arange(frames + span) < self.lingering
        for frame in () if spectra.spoiled is None else np.flatnonzero(spectra.spoiled):
            marks[frame : frame + span + 1] = True
        self.lingering = int(np.count_nonzero(marks[frames:]))
        return marks[:frames]

    @property
    def fresh(self) -> int:
        return sum(chunk.shape[2] for chunk in self.waiting[1:])


@dataclass
class Memory:
    sums: Sums | None = None


class Wpe(fb.StateNode):
    """Weighted prediction error (WPE): learns the late echoes (Nakatani and others, 2010; Yoshioka and Nakatani, 2012).

    What can be predicted from frames that lie `delay` or more back is echo. The filters minimise the rest, with each
    frame weighted by one over its remaining power, so each iteration needs the filters of the last. `dereverberate`
    applies them. Longer sound is taken a block at a time: each iterates on top of the sums that the earlier ones left.
    Channels times taps may be 128 at most. Until it has heard twice as many frames, it predicts nothing.
    It runs in Python only, and cannot be exported.
    """

    type = "wpe"
    equation = r"\mathbf{G} = \mathbf{R}^{-1} \mathbf{P}, \quad \mathbf{R} = \sum_l \frac{\tilde{\mathbf{x}} \tilde{\mathbf{x}}^H}{\| \mathbf{y} \|^2}, \quad \mathbf{P} = \sum_l \frac{\tilde{\mathbf{x}} \mathbf{x}^H}{\| \mathbf{y} \|^2}, \quad \mathbf{y} = \mathbf{x} - \mathbf{G}^H \tilde{\mathbf{x}}"

    taps: int = Field(10, ge=1, le=MOST_UNKNOWNS, description="Earlier frames that predict.")
    delay: int = Field(3, ge=1, le=64, description="Frames back to the first of them. Earlier echoes stay.")
    iterations: int = Field(3, ge=1, le=100, description="Of the weights and filters, in each block.")
    block: float = Field(15, ge=0.25, le=600, description="The most seconds that are iterated on at once.")
    forgetting: float = Field(1, gt=0, le=1, description="The weight that a block keeps after a second.")

    def start(self) -> Memory:
        return Memory()

    def fold(
        self,
        state: Memory,
        spectra: Annotated[fb.Spectra, fb.Port(whitened=False)],
        selection: fb.Selection | None = None,
    ) -> None:
        sums = state.sums = state.sums or self.empty(spectra)
        sums.grid, x = (selection or spectra).grid, spectra.data
        room = math.ceil(self.block * spectra.grid.context.rate / spectra.grid.hop)
        spoiled = sums.tainted(spectra)
        while x.shape[2]:
            cut = room - sums.fresh
            sums.waiting.append(x[:, :, :cut])
            sums.spoiled.append(spoiled[:cut])
            x, spoiled = x[:, :, cut:], spoiled[cut:]
            if sums.fresh == room:
                self.settle(sums)

    def learn(self, state: Memory) -> Prediction | None:
        if not (sums := state.sums):
            return None
        if sums.fresh:
            self.settle(sums)
        bins, needed = sums.grid.bins, EVIDENCE * sums.correlations.shape[1]
        short = f"Nothing was dereverberated: `taps: {self.taps}` needs {needed} frames of sound. Use fewer taps or shorter frames."
        notes = (short,) if sums.heard[bins].max() < needed else ()
        return Prediction(sums.grid, sums.filters[bins], self.delay, notes=notes)

    def empty(self, spectra: fb.Spectra) -> Sums:
        bins, channels, _ = spectra.data.shape
        return Sums(
            spectra.grid,
            np.zeros((bins, channels * self.taps, channels * (self.taps + 1)), complex),
            np.zeros((bins, channels, self.taps, channels), np.complex64),
            np.zeros(bins, np.intp),
            [np.zeros((bins, channels, self.delay + self.taps - 1), np.complex64)],
        )

    def settle(self, sums: Sums) -> None:
        """Iterate on the frames that wait, and add their last correlations to the sums."""
        grid, frames, spoiled = sums.grid, sums.fresh, np.concatenate(sums.spoiled)
        every, unknowns = joined(sums.waiting), sums.correlations.shape[1]
        fade = self.forgetting ** (frames * grid.hop / grid.context.rate)
        for bins in np.split(grid.bins, range(BATCH, len(grid.bins), BATCH)):
            x, filters, past = every[bins], sums.filters[bins], fade * sums.correlations[bins]
            usable = x[:, :, -frames:].any(axis=1) & ~spoiled
            sums.heard[bins] += np.count_nonzero(usable, axis=1)
            total = np.empty_like(past)
            for _ in range(self.iterations):
                total[:] = past
                correlate(x, weights(subtract(filters, self.delay, x), usable), self.delay, total)
                filters = solved(total).reshape(filters.shape)
                # Too early a filter leaves nothing of some frames, whose weights would swamp the sums for good.
                filters[sums.heard[bins] < EVIDENCE * unknowns] = 0
            sums.correlations[bins], sums.filters[bins] = total, filters
        sums.waiting, sums.spoiled = [every[:, :, frames:].copy()], []

    def plan(self, spectra: fb.Shape, selection: fb.Shape | None) -> fb.Shape:
        if "excerpt" in spectra.extras or spectra.bins.value != spectra.band.value:
            message = "needs all frames in order, and every bin."
            raise fb.ParameterError("in.spectra", message, "Wire it to the STFT.")
        if selection and selection.fft.value != spectra.fft.value:
            message = "has the bins of another STFT."
            raise fb.ParameterError("in.selection", message, "Select from the same one.")
        if (channels := int(spectra.channels.value)) * self.taps > MOST_UNKNOWNS:
            message = (
                f"is {self.taps} for each of {channels} channels, and the most in all is {MOST_UNKNOWNS}."
            )
            fewer = f"Set it to {most} or less, or use" if (most := MOST_UNKNOWNS // channels) else "Use"
            raise fb.ParameterError("taps", message, f"{fewer} fewer microphones.")
        taps = self.parameter("taps", "N_D")
        return spectra.but(bins=(selection or spectra).bins, taps=taps, span=taps + self.delay - 1)

    def cost(self, out: fb.Shape) -> fb.Ops:
        m, taps, unknowns = out.channels, out.taps, out.channels * out.taps
        blocks = fb.ceil(out.frames / self._room(out))
        lags = m * (m + 1) / 2 + m**2 * (taps - 1 + fb.minimum(self.delay, taps))
        entries = unknowns * (unknowns + 1) / 2 + unknowns * m
        each_frame = lags * fb.ops.COMPLEX_MUL + entries * fb.Ops(2, 2) + fb.Ops(2 * m, 2 * m + 1, 2, div=1)
        length = fb.minimum(out.frames, self._room(out))
        padding = LANES * fb.ceil((length + taps - 1) / LANES) - length
        edges = lags * (taps - 1) / 2 * fb.ops.COMPLEX_MUL + entries * fb.Ops(2 * padding, 2 * padding + 2)
        each_block = edges.run_as("loop") + solved_cost(unknowns, m)
        each_bin = out.frames * each_frame.run_as("loop") + blocks * each_block
        fade = blocks * out.bins * fb.Ops(mul=2 * unknowns * (unknowns + m))
        each_iteration = out.bins * each_bin + out.frames * subtract_cost(out)
        return self.parameter("iterations", "N_I") * each_iteration + fade

    def workspace(self, spectra: fb.Shape, out: fb.Shape) -> fb.Size:
        unknowns, frames = out.channels * out.taps, fb.minimum(out.frames, self._room(out)) + out.span
        return 2 * spectra.bins * (unknowns * (unknowns + 2 * out.channels) + out.channels * frames)

    def _room(self, out: fb.Shape) -> fb.Size:
        return fb.ceil(self.block * out.rate / out.hop)


@fb.kernel
def solved(total: fb.Complex) -> fb.Complex:
    """(R^-1 P)^H, from R beside P. R is Hermitian and positive, so half of it is eliminated, with no pivoting.

    The bins are the last axis of the work, so that all take each step together.
    """
    bins, unknowns, columns = total.shape
    a, scale = np.empty((unknowns, columns, 2, bins)), np.empty((unknowns, bins))
    c, d = np.empty(bins), np.empty(bins)
    for k in range(bins):
        trace = 0.0
        for i in range(unknowns):
            trace += total[k, i, i].real
            for j in range(i, columns):
                a[i, j, 0, k], a[i, j, 1, k] = total[k, i, j].real, total[k, i, j].imag
        c[k] = LOADING / unknowns * trace + 1e-100
    for i in range(unknowns):
        for k in range(bins):
            a[i, i, 0, k] += c[k]
    for i in range(unknowns):
        for k in range(bins):
            scale[i, k] = 1 / a[i, i, 0, k]
        for row in range(i + 1, unknowns):
            for k in range(bins):
                c[k], d[k] = a[i, row, 0, k] * scale[i, k], -a[i, row, 1, k] * scale[i, k]
            for j in range(row, columns):
                _take(a[row, j], c, d, a[i, j])
    g = np.empty((bins, columns - unknowns, unknowns), np.complex64)
    for j in range(unknowns, columns):
        for i in range(unknowns - 1, -1, -1):
            for later in range(i + 1, unknowns):
                _take(a[i, j], a[i, later, 0], a[i, later, 1], a[later, j])
            for k in range(bins):
                a[i, j, 0, k], a[i, j, 1, k] = a[i, j, 0, k] * scale[i, k], a[i, j, 1, k] * scale[i, k]
                g[k, j - unknowns, i] = complex(a[i, j, 0, k], -a[i, j, 1, k])
    return g


def solved_cost(unknowns: fb.Size, channels: fb.Size) -> fb.Ops:
    """For a bin."""
    below = unknowns * (unknowns - 1) / 2
    steps = below * ((unknowns + 1) / 3 + 2 * channels)
    scaling = fb.Ops(mul=2 * (below + unknowns * channels), add=2 * unknowns, div=unknowns + 1)
    return (steps * fb.ops.COMPLEX_MAC + scaling).run_as("loop")


@fb.kernel
def _take(y: fb.Real, c: fb.Real, d: fb.Real, x: fb.Real) -> None:
    """y -= (c + jd) x, as (real or imaginary, bin)."""
    for k in range(len(c)):
        y[0, k] -= c[k] * x[0, k] - d[k] * x[1, k]
        y[1, k] -= c[k] * x[1, k] + d[k] * x[0, k]


@fb.kernel
def weights(y: fb.Complex, usable: fb.Real) -> fb.Real:
    """1 / |y|^2 as (bin, frame). Spoiled frames get none, nor does digital silence, which no room makes."""
    bins, channels, frames = y.shape
    w = np.zeros((bins, frames))
    for k in range(bins):
        loudest = 1e-100
        for i in range(channels):
            for t in range(frames):
                w[k, t] += np.float64(y[k, i, t].real) ** 2 + np.float64(y[k, i, t].imag) ** 2
        for t in range(frames):
            loudest = max(loudest, usable[k, t] * w[k, t])
        least = FLOOR * loudest
        for t in range(frames):
            w[k, t] = usable[k, t] / max(w[k, t], least)
    return w


@fb.kernel
def correlate(x: fb.Complex, w: fb.Real, delay: int, total: fb.Complex) -> None:
    """Add to R beside P. The frames of x (bin, channel, frame) before those that w weighs are their past.

    All entries whose two frames lie equally far apart weigh the same products f, so those are made once.
    From one tap to the next, the weights v slide along them by a frame.
    """
    (bins, channels, length), frames, unknowns = x.shape, w.shape[1], total.shape[1]
    taps = unknowns // channels
    padded = -(-(frames + taps - 1) // LANES) * LANES
    z, f, v = np.empty((2, channels, length)), np.zeros((2, padded)), np.zeros(padded + taps)
    sums = np.empty(taps, np.complex128)
    for k in range(bins):
        split(x[k], z)
        for t in range(frames):
            v[taps - 1 + t] = w[k, t]
        for apart in range(delay + taps):
            if taps <= apart < delay:
                continue
            for i in range(channels):
                for j in range(channels if apart else i + 1):
                    _products(z[0, i], z[1, i], z[0, j, apart:], z[1, j, apart:], f)
                    _slide(v, f, apart, taps, sums)
                    for tap in range(apart, taps):
                        row, column = tap * channels + i, (tap - apart) * channels + j
                        total[k, row, column] += sums[tap]
                        total[k, column, row] = total[k, row, column].conjugate()
                    if apart >= delay:
                        _slide(v, f, apart - delay, apart - delay + 1, sums)
                        total[k, (apart - delay) * channels + i, unknowns + j] += sums[apart - delay]


@fb.kernel
def _products(a: fb.Real, b: fb.Real, c: fb.Real, d: fb.Real, f: fb.Real) -> None:
    """f = (a + jb) (c + jd)^*"""
    for t in range(min(len(c), f.shape[1])):
        f[0, t], f[1, t] = a[t] * c[t] + b[t] * d[t], b[t] * c[t] - a[t] * d[t]


@fb.kernel
def _slide(v: fb.Real, f: fb.Real, first: int, end: int, sums: fb.Complex) -> None:
    """sums(tap) = sum_t v(t + tap) f(t). Two taps share each reading of f, which is what takes the time."""
    for tap in range(first, end - 1, 2):
        one, two, a, b, c, d = v[tap:], v[tap + 1 :], 0.0, 0.0, 0.0, 0.0
        for t in range(f.shape[1]):
            a, b = a + one[t] * f[0, t], b + one[t] * f[1, t]
            c, d = c + two[t] * f[0, t], d + two[t] * f[1, t]
        sums[tap], sums[tap + 1] = complex(a, b), complex(c, d)
    if end > first and (end - first) % 2:
        one, a, b = v[end - 1 :], 0.0, 0.0
        for t in range(f.shape[1]):
            a, b = a + one[t] * f[0, t], b + one[t] * f[1, t]
        sums[end - 1] = complex(a, b)
