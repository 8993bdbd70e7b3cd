"""A few steps of ICA in each bin, from rows that nearly separate it already."""

import numpy as np

import flowbss as fb

from ..ica.common import ica_batch
from ..ica.quasi_newton import newton
from ..linalg.batches import in_batches
from ..linalg.products import planar
from ..linalg.vectors import unit

STEP = 1.3  # of a full Newton step: a little more, to go further in the few steps that there are


def complete(rows: fb.Complex) -> fb.Complex:
    """Unitary matrices that begin with the orthonormal rows nearest to these. ICA diverges from others."""
    left, _, right = np.linalg.svd(unit(rows))
    right[:, : rows.shape[1]] = left @ right[:, : rows.shape[1]]
    return np.ascontiguousarray(right, np.complex64)


def complete_cost(talkers: fb.Size, n: fb.Size) -> fb.Ops:
    """Of one bin."""
    return fb.ops.svd(n, talkers) + fb.ops.matmul(talkers, talkers, n)


def polish(z: fb.Complex, u: fb.Complex, v: fb.Real, low: int, low_steps: int, steps: int) -> fb.Real:
    """Improves the matrices u in place: freely in the first `low` bins, and guided by the envelopes v above.

    Returns the outputs' powers (bin, output, frame) in the free bins and the octave above them.
    """
    bins, n, frames = z.shape
    power = np.empty((min(bins, 2 * low), n, frames), np.float32)

    def improve(some: slice) -> None:
        for k in range(some.start, some.stop):
            count, guide = (low_steps, v[k, :0]) if k < low else (steps, v[k])
            y = newton(planar(z[k]), u[k], guide, STEP, np.empty(count, np.float32))
            if k < len(power):
                power[k] = y[:n] ** 2 + y[n:] ** 2

    in_batches(improve, bins, 4 * ica_batch(n))  # most bins take only a few steps
    return power
