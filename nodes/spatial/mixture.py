"""The complex angular central Gaussian mixture model (cACGMM), and its EM.

A point z of unit length belongs to class n in proportion to a_n alpha_n / (det B_n (z^H B_n^-1 z)^M), whatever the
scale of B_n. Its options are
- the activity mask a, (class, frame): 0 where a class is known to be silent, and otherwise 1 or a soft prior,
- the weights, (frame,) in each bin: how much a point counts,
- which axis shares the prior alpha: the frames of a bin in `fit`, and the bins of a frame in `frame_priors`.

In one bin, f holds the points as packed z z^H, (channel, channel, frame), and b the packed B, (channel, channel, class).
A bin takes under a microsecond a round, so allocations count: `spare` is two rows of frames to work in.
"""

import numpy as np

import flowbss as fb

from ..linalg import packed
from ..linalg.packed import ONE, invert, outer, split
from ..linalg.vectors import moving_sum

LOADING = 1e-5  # of a matrix's trace: added to its diagonal, so that it can be inverted
TINY = np.float32(1e-30)  # stands in for the power of digital silence
LEAST_FORM = np.float32(1e-12)  # stands in for z^H B^-1 z of a silent point
LEAST_PRIOR = np.float32(1e-5)  # keeps a class that has lost every point in the mixture
OVERRELAXATION = (
    1.5  # the power to which each step of a frame's prior is raised, so that few rounds are enough
)


@fb.kernel
def directions(z: fb.Complex, f: fb.Real) -> None:
    """Points (channel, frame) to their packed z z^H / |z|^2."""
    size, frames = z.shape
    parts, power = np.empty((2, size, frames), np.float32), np.full(frames, TINY)
    split(z, parts)
    outer(parts, f)
    for i in range(size):
        for t in range(frames):
            power[t] += f[i, i, t]
    for t in range(frames):
        power[t] = ONE / power[t]
    for i in range(size):
        for j in range(size):
            for t in range(frames):
                f[i, j, t] *= power[t]


def directions_cost(size: fb.Size, frames: fb.Size) -> fb.Ops:
    return frames * (packed.outer_cost(size) + fb.Ops(mul=size**2, add=size, div=1))


@fb.kernel
def precisions(b: fb.Real) -> fb.Real:
    """P = B^-1 with a determinant of 1. It is doubled off the diagonal, so that z^H P z is the sum of P f."""
    size, _, classes = b.shape
    p, spare = b.copy(), np.empty((3, size, classes), np.float32)
    pivots = spare[0]
    invert(p, pivots, spare[1:])
    for n in range(classes):
        determinant = 1.0
        for i in range(size):
            determinant *= pivots[i, n]
        scale = np.float32(determinant ** (-1 / size))
        for i in range(size):
            for j in range(size):
                p[i, j, n] *= scale if i == j else scale + scale
    return p


def precisions_cost(size: fb.Size, classes: fb.Size) -> fb.Ops:
    return classes * (packed.invert_cost(size) + fb.Ops(mul=size**2 + size, add=size**2 - size, div=2))


@fb.kernel
def closeness(f: fb.Real, p: fb.Real, close: fb.Real) -> None:
    """1 / (z^H P z) as (class, frame): the M-th root of the density."""
    size, _, frames = f.shape
    for n in range(len(close)):
        real = p[0, 0, n]
        for t in range(frames):
            close[n, t] = LEAST_FORM + real * f[0, 0, t]
        for i in range(size):
            for j in range(i):
                real, imaginary = p[j, i, n], p[i, j, n]
                for t in range(frames):
                    close[n, t] += real * f[j, i, t] + imaginary * f[i, j, t]
            if i:
                real = p[i, i, n]
                for t in range(frames):
                    close[n, t] += real * f[i, i, t]
        for t in range(frames):
            close[n, t] = ONE / abs(close[n, t])


def closeness_cost(size: fb.Size, classes: fb.Size, frames: fb.Size) -> fb.Ops:
    return classes * frames * fb.Ops(mul=size**2, add=size**2, other=1, div=1)


@fb.kernel
def densities(close: fb.Real, size: int, activity: fb.Real, density: fb.Real, spare: fb.Real) -> None:
    """The activity times the density, over that of the likeliest active class so that it cannot overflow."""
    classes, frames = close.shape
    best, ratio = spare[0], spare[1]
    for t in range(frames):
        best[t] = TINY
    for n in range(classes):
        for t in range(frames):
            best[t] = max(best[t], close[n, t] if activity[n, t] > 0 else TINY)
    for t in range(frames):
        best[t] = ONE / best[t]
    for n in range(classes):
        for t in range(frames):
            ratio[t] = min(close[n, t] * best[t], ONE)
            density[n, t] = activity[n, t] * ratio[t]
        for _ in range(size - 1):
            for t in range(frames):
                density[n, t] *= ratio[t]


def densities_cost(size: fb.Size, classes: fb.Size, frames: fb.Size) -> fb.Ops:
    """With `closeness`."""
    each_frame = classes * fb.Ops(mul=size + 1, other=3) + fb.Ops(div=1)
    return closeness_cost(size, classes, frames) + frames * each_frame


@fb.kernel
def expect(density: fb.Real, prior: fb.Real, weights: fb.Real, posteriors: fb.Real, spare: fb.Real) -> None:
    """The E step: the posteriors (class, frame), times the points' weights."""
    classes, frames = density.shape
    total = spare[0]
    for t in range(frames):
        total[t] = TINY
    for n in range(classes):
        for t in range(frames):
            posteriors[n, t] = prior[n, t] * density[n, t]
            total[t] += posteriors[n, t]
    for t in range(frames):
        total[t] = weights[t] / total[t]
    for n in range(classes):
        for t in range(frames):
            posteriors[n, t] *= total[t]


def expect_cost(classes: fb.Size, frames: fb.Size) -> fb.Ops:
    return frames * (classes * fb.Ops(mul=2, add=1) + fb.Ops(div=1))


@fb.kernel
def maximise(f: fb.Real, posteriors: fb.Real, close: fb.Real, loading: fb.Real, b: fb.Real) -> None:
    """The M step: B is the sum of gamma z z^H / (z^H B^-1 z) with a trace of 1, plus `loading`. It spends `close`."""
    size, _, frames = f.shape
    for n in range(len(posteriors)):
        for t in range(frames):
            close[n, t] *= posteriors[n, t]
        trace = TINY
        for i in range(size):
            for j in range(i):
                real = imaginary = np.float32(0)
                for t in range(frames):
                    real += close[n, t] * f[j, i, t]
                    imaginary += close[n, t] * f[i, j, t]
                b[j, i, n], b[i, j, n] = real, imaginary
            real = np.float32(0)
            for t in range(frames):
                real += close[n, t] * f[i, i, t]
            b[i, i, n] = real
            trace += real
        for i in range(size):
            for j in range(size):
                b[i, j, n] /= trace
            b[i, i, n] += loading[n]


def maximise_cost(size: fb.Size, classes: fb.Size, frames: fb.Size) -> fb.Ops:
    each_frame = fb.Ops(mul=size**2 + 1, add=size**2)
    return classes * (frames * each_frame + fb.Ops(add=2 * size, div=size**2))


@fb.kernel
def estimate(f: fb.Real, posteriors: fb.Real, loading: fb.Real, updates: int, b: fb.Real) -> None:
    """B from posteriors that are known, such as an activity mask times the weights. This is Tyler's estimator."""
    close = np.ones_like(posteriors)
    maximise(f, posteriors, close, loading, b)
    for _ in range(updates):
        closeness(f, precisions(b), close)
        maximise(f, posteriors, close, loading, b)


def estimate_cost(size: fb.Size, classes: fb.Size, frames: fb.Size, updates: fb.Size) -> fb.Ops:
    update = precisions_cost(size, classes) + closeness_cost(size, classes, frames)
    return (updates + 1) * maximise_cost(size, classes, frames) + updates * update


@fb.kernel
def fit(
    f: fb.Real,
    b: fb.Real,
    activity: fb.Real,
    weights: fb.Real,
    learn_prior: bool,
    rounds: int,
    posteriors: fb.Real,
) -> None:
    """EM in one bin, from the start b. Unless it is learned, alpha stays equal."""
    classes, frames = activity.shape
    prior, close, density = np.ones_like(activity), np.empty_like(activity), np.empty_like(activity)
    loading, spare = np.full(classes, LOADING), np.empty((2, frames), np.float32)
    for _ in range(rounds):
        closeness(f, precisions(b), close)
        densities(close, len(f), activity, density, spare)
        expect(density, prior, weights, posteriors, spare)
        maximise(f, posteriors, close, loading, b)
        if learn_prior:
            for n in range(classes):
                count = LEAST_PRIOR
                for t in range(frames):
                    count += posteriors[n, t]
                for t in range(frames):
                    prior[n, t] = count


def fit_cost(size: fb.Size, classes: fb.Size, frames: fb.Size, rounds: fb.Size) -> fb.Ops:
    """Without the prior, which takes an addition for each class and frame."""
    each = (
        precisions_cost(size, classes) + densities_cost(size, classes, frames) + expect_cost(classes, frames)
    )
    return rounds * (each + maximise_cost(size, classes, frames))


def frame_priors(density: fb.Real, weights: fb.Real, span: int, rounds: int) -> fb.Real:
    """EM for a prior (class, frame) that all bins share, while B is held. The density is that of `all_densities`.

    Each frame pools the evidence of the `span` frames to either side.
    """
    prior = np.full(density.shape[1:], 1 / density.shape[1], np.float32)
    for _ in range(rounds):
        counts = moving_sum(summed_posteriors(density, prior, weights), span) + 1e-6
        prior = prior * (counts / counts.sum(axis=0) / prior) ** OVERRELAXATION
        prior = (prior / prior.sum(axis=0) + LEAST_PRIOR).astype(np.float32)
    return prior


def frame_priors_cost(
    size: fb.Size, classes: fb.Size, frames: fb.Size, bins: fb.Size, rounds: fb.Size
) -> fb.Ops:
    """With `all_densities`."""
    each_round = expect_cost(classes, frames) + fb.Ops(add=classes * frames)
    each_bin = precisions_cost(size, classes) + densities_cost(size, classes, frames) + rounds * each_round
    return (bins * each_bin).run_as("loop") + rounds * classes * frames * fb.Ops(mul=2, add=6, div=4)


@fb.kernel
def all_densities(f: fb.Real, b: fb.Real, activity: fb.Real) -> fb.Real:
    """(bin, class, frame)"""
    classes, frames = activity.shape
    density = np.empty((len(f), classes, frames), np.float32)
    close, spare = np.empty_like(activity), np.empty((2, frames), np.float32)
    for k in range(len(f)):
        closeness(f[k], precisions(b[k]), close)
        densities(close, f.shape[1], activity, density[k], spare)
    return density


@fb.kernel
def summed_posteriors(density: fb.Real, prior: fb.Real, weights: fb.Real) -> fb.Real:
    """(class, frame), over all bins."""
    counts, posteriors, spare = np.zeros_like(prior), np.empty_like(prior), np.empty_like(prior)
    for k in range(len(density)):
        expect(density[k], prior, weights[k], posteriors, spare)
        for n in range(prior.shape[0]):
            for t in range(prior.shape[1]):
                counts[n, t] += posteriors[n, t]
    return counts
