"""The powers of talkers and noise in each point, by maximum likelihood, while their full-rank covariances are held.

Every frame is fitted by itself, so a stream can call this with one frame at a time. The classes are the talkers and
last the noise. Their covariances r are packed, (class, channel, channel, bin), with a trace of 1 for each channel.
"""

import numpy as np

import flowbss as fb

from .wiener import SILENCE, update, update_cost

BLUR = 10.0  # Hz to either side, over which a harmonic wanders within a long frame


@fb.kernel
def fit_powers(r: fb.Real, z: fb.Real, usual: fb.Real, bounds: fb.Real, updates: int, blur: int) -> fb.Real:
    """The powers (frame, class, bin) of the vectors z (frame, real or imaginary, channel, bin) in one band.

    They start in the ratio of the classes' `usual` powers (class, bin), and stay so where direction cannot tell the
    classes apart. The noise's keeps within its `bounds` (least or most, bin).
    """
    classes, bins = usual.shape
    powers, spare = np.empty((len(z), classes, bins), np.float32), np.zeros(bins + 2 * blur, np.float32)
    for t in range(len(z)):
        start(z[t], usual, bounds, powers[t])
    for _ in range(updates):
        update(r, z, powers)
        for t in range(len(z)):
            pool(powers[t], blur, spare)
            noise = powers[t, classes - 1]
            for k in range(bins):
                noise[k] = min(max(noise[k], bounds[0, k]), bounds[1, k])
    return powers


def fit_powers_cost(size: fb.Size, classes: fb.Size, updates: fb.Size, blur: fb.Size) -> fb.Ops:
    """For a point."""
    starting = fb.Ops(mul=2 * size + classes + 1, add=2 * size + classes + 2, other=4, div=3)
    pooling = classes * fb.Ops(mul=1, add=2 * blur)
    return starting + updates * (update_cost(size, classes) + pooling + fb.Ops(other=2))


@fb.kernel
def start(z: fb.Real, usual: fb.Real, bounds: fb.Real, powers: fb.Real) -> None:
    """Share out one frame's power. What is too loud for the noise goes to the talkers."""
    (_, size, bins), noise = z.shape, len(usual) - 1
    heard, speech = np.zeros(bins, np.float32), np.full(bins, SILENCE)
    for i in range(size):
        for k in range(bins):
            heard[k] += z[0, i, k] * z[0, i, k] + z[1, i, k] * z[1, i, k]
    for n in range(noise):
        for k in range(bins):
            speech[k] += usual[n, k]
    for k in range(bins):
        power = heard[k] / np.float32(size)
        part = power * (usual[noise, k] / (speech[k] + usual[noise, k]))
        powers[noise, k] = min(max(part, bounds[0, k]), bounds[1, k])
        heard[k] = (power - min(part, bounds[1, k])) / speech[k]
    for n in range(noise):
        for k in range(bins):
            powers[n, k] = heard[k] * usual[n, k]


@fb.kernel
def pool(powers: fb.Real, blur: int, row: fb.Real) -> None:
    """Average one frame's powers over `blur` bins to either side. `row` is spare, and that much longer at each end."""
    classes, bins = powers.shape
    inner, mean = row[blur:], np.float32(1 / (2 * blur + 1))
    for n in range(classes):
        for k in range(bins):
            inner[k] = mean * powers[n, k]
        row[:blur].fill(inner[0])
        inner[bins:].fill(inner[bins - 1])
        for k in range(bins):
            powers[n, k] = row[k]
        for shift in range(blur):
            below, above = row[shift + 1 :], row[shift + blur + 1 :]
            for k in range(bins):
                powers[n, k] += below[k] + above[k]
