"""Rows for whitened spectra z (bin, channel, frame), from the talkers' envelopes v (bin, talker, frame)."""

import math

import numpy as np

import flowbss as fb

from ..linalg.products import planar
from ..linalg.vectors import unit

QUIET = 0.05  # of a talker's mean power (-13 dB): quieter frames all weigh about alike
LOADING = 1e-6  # for each frame: keeps a covariance invertible when frames are few or silent


def beams(z: fb.Complex, v: fb.Real, columns: fb.Complex) -> fb.Complex:
    """For each talker, the row that passes their column and least else while they are quiet."""
    rows = columns.copy()
    for k in range(len(z)):
        quiet = weighted_covariances(planar(z[k]), 1 / (v[k] + QUIET))
        solve_each(quiet, rows[k])
    return rows.conj()


def beams_cost(talkers: fb.Size, n: fb.Size, frames: fb.Size) -> fb.Ops:
    """Of one bin."""
    products = fb.Ops(mul=2 * n**2 * frames, add=n**2 * frames, work="loop")
    each = fb.Ops(add=frames, div=frames) + fb.ops.matmul(1, frames, n**2, real=True)
    each += (
        n * (n + 1) * (n + 2) / 6 * fb.ops.COMPLEX_MAC + fb.Ops(mul=2 * n**2, add=2 * n**2, div=2 * n)
    ).run_as("loop")
    return products + talkers * each


@fb.kernel
def weighted_covariances(x: fb.Real, weights: fb.Real) -> fb.Complex:
    """The sum over frames of weight z z^H, for each row of weights. x is planar.

    The products of two channels are the same for all talkers, so they are formed once.
    """
    n, frames = len(x) // 2, x.shape[1]
    products = np.empty((n, frames), np.float32)  # a row at a time stays in the cache
    sums = np.empty((n, n, len(weights)), np.float32)  # real parts below the diagonal, imaginary above
    for i in range(n):
        for j in range(i + 1):
            for t in range(frames):
                products[j, t] = x[i, t] * x[j, t] + x[n + i, t] * x[n + j, t]
        for j in range(i + 1, n):
            for t in range(frames):
                products[j, t] = x[n + j, t] * x[i, t] - x[j, t] * x[n + i, t]
        np.dot(products, weights.T, sums[i])
    matrices = np.empty((len(weights), n, n), np.complex64)
    for s in range(len(weights)):
        for i in range(n):
            matrices[s, i, i] = sums[i, i, s] + LOADING * frames
            for j in range(i):
                matrices[s, i, j] = complex(sums[i, j, s], sums[j, i, s])
                matrices[s, j, i] = matrices[s, i, j].conjugate()
    return matrices


@fb.kernel
def solve_each(matrices: fb.Complex, b: fb.Complex) -> None:
    """b <- R^-1 b for each positive definite R, by its Cholesky factor L. With b^H as a further row of R, the
    factor's further row is y^H, where L y = b. That leaves L^H x = y.
    """
    n = b.shape[1]
    low, inverse = np.empty((n + 1, n), np.complex128), np.empty(n)
    for s in range(len(b)):
        for j in range(n):
            for i in range(j, n + 1):
                rest = np.complex128(matrices[s, i, j] if i < n else b[s, j].conjugate())
                for m in range(j):
                    rest -= low[i, m] * low[j, m].conjugate()
                if i == j:
                    inverse[j] = 1 / math.sqrt(max(rest.real, LOADING))  # rounding may leave none
                low[i, j] = complex(rest.real * inverse[j], rest.imag * inverse[j])
        for j in range(n - 1, -1, -1):
            rest = low[n, j]
            for i in range(j + 1, n):
                rest -= low[i, j] * low[n, i]
            low[n, j] = complex(rest.real * inverse[j], rest.imag * inverse[j])
            b[s, j] = low[n, j].conjugate()


def masked(z: fb.Complex, v: fb.Real, first: fb.Complex) -> fb.Complex:
    """For each talker, the row that best fits the first microphone, masked by their share of the envelopes.

    `first` (bin, channel) turns z back into that microphone.
    """
    heard = unit(first)[:, None].astype(np.complex64) @ z
    share = v * (1 / (v.sum(axis=1, keepdims=True) + 1e-20))
    return np.asarray((share**2 * heard.conj()) @ z.transpose(0, 2, 1)).conj()


def masked_cost(talkers: fb.Size, n: fb.Size, frames: fb.Size) -> fb.Ops:
    """Of one bin."""
    return fb.ops.matmul(talkers + 1, n, frames) + frames * fb.Ops(mul=4 * talkers, add=talkers, div=1)
