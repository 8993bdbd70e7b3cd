"""The powers of talkers and noise in each point, by maximum likelihood, while their full-rank covariances are held.

Every frame is fitted by itself, so a stream can call this with one frame at a time. The classes are the talkers and
last the noise. Their covariances r are packed, (class, channel, channel, bin), with a trace of 1 for each channel.
"""

import numpy as np

import flowbss as fb

from .wiener import SILENCE, update, update_cost

BLUR = 10.0  # Hz to either side, over which a harmonic wanders within a long frame


def fit_powers(r: fb.Real, z: fb.Real, usual: fb.Real, bounds: fb.Real, updates: int, blur: int) -> fb.Real:
    """The powers (frame, class, bin) of the vectors z (frame, real or imaginary, channel, bin) in one band.

    They start in the ratio of the classes' `usual` powers (class, bin), and stay so where direction cannot tell the
    classes apart. The noise's keeps within its `bounds` (least or most, bin).
    """
    powers = np.empty((len(z), *usual.shape), np.float32)
    start(z, usual, bounds, powers)
    for _ in range(updates):
        update(r, z, powers)
        pool(powers, blur, bounds)
    return powers


def fit_powers_cost(size: fb.Size, classes: fb.Size, updates: fb.Size, blur: fb.Size) -> fb.Ops:
    """For a point."""
    starting = fb.Ops(mul=2 * size + classes + 1, add=2 * size + classes + 2, other=4, div=3)
    pooling = classes * fb.Ops(mul=1, add=2 * blur)
    return starting + updates * (update_cost(size, classes) + pooling + fb.Ops(other=2))


@fb.kernel
def start(z: fb.Real, usual: fb.Real, bounds: fb.Real, powers: fb.Real) -> None:
    """Share out each frame's power. What is too loud for the noise goes to the talkers."""
    (frames, _, size, bins), noise = z.shape, len(usual) - 1
    heard, speech = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for t in range(frames):
        for k in range(bins):
            heard[k], speech[k] = 0, SILENCE
        for i in range(size):
            for k in range(bins):
                heard[k] += z[t, 0, i, k] * z[t, 0, i, k] + z[t, 1, i, k] * z[t, 1, i, k]
        for n in range(noise):
            for k in range(bins):
                speech[k] += usual[n, k]
        for k in range(bins):
            power = heard[k] / np.float32(size)
            part = power * (usual[noise, k] / (speech[k] + usual[noise, k]))
            powers[t, noise, k] = min(max(part, bounds[0, k]), bounds[1, k])
            heard[k] = (power - min(part, bounds[1, k])) / speech[k]
        for n in range(noise):
            for k in range(bins):
                powers[t, n, k] = heard[k] * usual[n, k]


@fb.kernel
def pool(powers: fb.Real, blur: int, bounds: fb.Real) -> None:
    """Average the powers over `blur` bins to either side, and keep the noise's within its bounds."""
    frames, classes, bins = powers.shape
    row = np.empty(bins + 2 * blur, np.float32)  # with the end bins repeated
    inner, mean = row[blur:], np.float32(1 / (2 * blur + 1))
    for t in range(frames):
        for n in range(classes):
            own = powers[t, n]
            for k in range(bins):
                inner[k] = mean * own[k]
            for k in range(blur):
                row[k], inner[bins + k] = inner[0], inner[bins - 1]
            for k in range(bins):
                own[k] = row[k]
            for shift in range(blur):
                below, above = row[shift + 1 :], row[shift + blur + 1 :]
                for k in range(bins):
                    own[k] += below[k] + above[k]
        noise = powers[t, classes - 1]
        for k in range(bins):
            noise[k] = min(max(noise[k], bounds[0, k]), bounds[1, k])
