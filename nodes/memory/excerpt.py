from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.vad import SPEECH_BAND
from ..linalg.batches import in_batches
from ..linalg.vectors import squared

PROBES = 24  # bins examined
PROBED_HERTZ = np.linspace(*SPEECH_BAND, PROBES)
PROBED_CHANNELS = 4
BATCH = 4  # channels that one thread copies at a time
SILENT = 1e-8  # of a loud frame: below it there is not even noise
LULL, STEADY = 2, 3  # seconds, and a ratio of powers: no speech stays for so long within so little


class Excerpt(fb.Node):
    """Leverage-score sampling of the frames that learning sees: all of a short clip, and a choice from a longer one.

    Frames are drawn at even steps of their cumulative leverage, which is their power once the channels are
    whitened. Silence has none, and digital silence is always left out, as are a bang and seconds of steady hiss.
    Whitening gives each direction the same total, so a talker who speaks little is not crowded out by one who speaks
    a lot.
    """

    type = "excerpt"
    equation = r"h(l) = \sum_k \mathbf{x}^H(k,l) \, \mathbf{R}^{-1}(k) \, \mathbf{x}(k,l)"

    seconds: float = Field(3, ge=0.25, le=600, description="The most that is kept.")
    run_length: int = Field(1, ge=1, le=1000, description="Frames are kept in unbroken runs of this many.")

    def run(self, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)]) -> fb.Spectra:
        grid, (_, channels, frames) = spectra.grid, spectra.data.shape
        count = max(1, int(self.seconds * grid.context.rate / grid.hop + 0.5 + 1e-9))
        probes = np.searchsorted(grid.hertz, PROBED_HERTZ).clip(max=len(grid.bins) - 1)
        few = min(channels, PROBED_CHANNELS)
        probed = spectra.data[probes[:, None], np.arange(few) * channels // few].astype(np.complex128)
        power = squared(probed).sum(axis=(0, 1))
        power[lulls(power, round(LULL * grid.context.rate / grid.hop))] = -1
        if spectra.spoiled is not None and 2 * spectra.spoiled.sum() < frames:
            power[spectra.spoiled] = -1
        chosen = np.flatnonzero(power >= max(0, SILENT * np.sort(power)[frames * 19 // 20]))
        if len(chosen) > count:
            chosen = chosen[spread(leverage(probed.take(chosen, axis=2)), count, min(self.run_length, count))]

        def take(data: fb.Complex) -> fb.Complex:
            if data.strides[2] == data.itemsize and len(chosen) and (np.diff(chosen) == 1).all():
                return data[:, :, chosen[0] : chosen[-1] + 1]  # one run, laid out for learning already
            kept = np.empty((*data.shape[:2], len(chosen)), data.dtype)  # numpy asks for huge pages
            positions: Any = chosen.astype(np.uintp)
            in_batches(lambda some: gather(data, positions, some.start, some.stop, kept), channels, BATCH)
            return kept

        return replace(spectra, data=take(spectra.data), images=spectra.images.map(take), spoiled=None)

    def finds(self) -> tuple[str, ...]:
        return ("frames",)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        seconds = self.parameter("seconds", "T")
        cap = fb.maximum(1, fb.nearest(seconds * spectra.rate / spectra.hop))
        return spectra.but(frames=fb.minimum(spectra.frames, cap)).given(excerpt=seconds)

    def period(self, out: fb.Shape) -> fb.Size:
        return fb.Formula.of(out.extras["excerpt"])

    def cost(self, spectra: fb.Shape, out: fb.Shape) -> fb.Ops:
        chooses = fb.switch(spectra.frames - fb.nearest(out.extras["excerpt"] * out.rate / out.hop))
        n = fb.symbol("N_P", "channels probed", fb.minimum(spectra.channels, PROBED_CHANNELS))
        whiten = 2 * fb.ops.matmul(n, n, spectra.frames) + fb.ops.solve(n, n)
        each_bin = whiten + n * spectra.frames * (fb.ops.COMPLEX_MUL + fb.Ops(add=1))
        silence = PROBES * n * spectra.frames * fb.Ops(2, 2) + fb.ops.sort(spectra.frames)
        return silence + chooses * (PROBES * each_bin + fb.ops.sort(spectra.frames / self.run_length))


def lulls(power: fb.Real, length: int) -> fb.Real:
    """Which frames lie in a stretch of `length` whose power hardly changes. The stretches begin an eighth apart.

    Speech that is buried in noise is steady too, so a lull must also be quieter than the rest.
    """
    found = np.zeros(len(power), bool)
    firsts = np.arange(0, len(power) - length + 1, max(1, length // 8))
    stretches = power[firsts[:, None] + np.arange(max(1, length))]
    for first in firsts[stretches.max(axis=1) <= STEADY * stretches.min(axis=1)]:
        found[first : first + length] = True
    return np.asarray(found & (STEADY * power < power[~found].sum() / max(1, np.count_nonzero(~found))))


def leverage(x: fb.Complex) -> fb.Real:
    """x^H R^-1 x of each frame, summed over the bins of x (bin, channel, frame)."""
    covariance = np.vecdot(x[:, None], x[:, :, None])
    floor = 1e-6 * np.trace(covariance, axis1=1, axis2=2).real.mean() + 1e-100
    inverse = np.linalg.inv(covariance + floor * np.eye(x.shape[1]))
    return np.asarray((x.conj() * (inverse @ x)).real.sum(axis=(0, 1)))


def spread(weight: fb.Real, count: int, length: int) -> fb.Indices:
    """`count` frames in runs of `length`, each run drawn at most once, with a chance that follows its weight."""
    runs = weight[: len(weight) // length * length].reshape(-1, length).sum(axis=1)
    wanted = min(-(-count // length), len(runs))
    # A run that would be drawn twice is taken once, and the others share what is left.
    runs = runs + 1e-9 * runs.mean() + 1e-200
    ranked = np.sort(runs)
    scales = (wanted - np.arange(wanted)) / np.cumsum(ranked)[::-1][:wanted]
    scale = scales[np.argmax(scales * ranked[::-1][:wanted] <= 1 + 1e-9)]
    chance = np.minimum(scale * runs, 1)
    drawn = np.searchsorted(np.cumsum(chance), np.arange(wanted) + 0.382)  # not 0.5, where ties would fall
    frames = (drawn[:, None] * length + np.arange(length)).ravel()
    return np.concatenate([frames, np.arange(len(runs) * length, len(weight))])[:count]


@fb.kernel
def gather(x: fb.Complex, chosen: fb.Indices, first: int, last: int, kept: fb.Complex) -> None:
    """Chosen frames of these channels of x (bin, channel, frame). Unsigned indices need no check."""
    for channel in range(first, last):
        for k in range(len(x)):
            for t in range(len(chosen)):
                kept[k, channel, t] = x[k, channel, chosen[t]]
