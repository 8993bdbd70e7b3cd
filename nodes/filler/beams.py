"""Rows for whitened spectra z (bin, channel, frame), from the talkers' envelopes v (bin, talker, frame)."""

import numpy as np

import flowbss as fb

from ..linalg.batches import in_batches
from ..linalg.hermitian import solve_cost, solve_each
from ..linalg.vectors import unit
from ..statistics.weighted import weighted_covariances, weighted_covariances_cost

QUIET = 0.05  # of a talker's mean power (-13 dB): quieter frames all weigh about alike
BATCH = 32  # bins at a time: their covariances stay in the cache


def beams(z: fb.Complex, v: fb.Real, columns: fb.Complex) -> fb.Complex:
    """Weighted MPDR: for each talker, the row that passes their column and least else while they are quiet."""
    rows = np.array(columns, complex, order="C")

    def steer(bins: slice) -> None:
        solve_each(weighted_covariances(z[bins], 1 / (v[bins] + QUIET)), rows[bins])

    in_batches(steer, len(z), BATCH)
    return rows.conj().astype(np.complex64)


def beams_cost(talkers: fb.Size, n: fb.Size, frames: fb.Size) -> fb.Ops:
    """Of one bin."""
    each = fb.Ops(add=frames, div=frames) + solve_cost(n)
    return weighted_covariances_cost(talkers, n, frames) + talkers * each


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
