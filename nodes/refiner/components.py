"""Components whose powers are each a mix of the talkers' powers, and how the rows that give them are improved."""

import numpy as np

import flowbss as fb

from ..linalg.vectors import squared
from ..statistics.weighted import weighted_covariances, weighted_covariances_cost

ROUNDING = 1e-10  # of a bin's power: a fainter dimension holds only rounding errors


def hermitian(a: fb.Complex) -> fb.Complex:
    return a.conj().swapaxes(-1, -2)


def first_rows(w: fb.Complex, x: fb.Complex, order: int) -> tuple[fb.Complex, fb.Complex]:
    """Rows that give components of unit power: the talkers', then the strongest of what those leave unexplained.

    Also gives the covariance of the microphones with these components, (bin, microphone, component).
    """
    _, talkers, mics = w.shape
    wide = x.astype(complex)
    r = wide @ hermitian(wide) * (1 / x.shape[2])
    r += (ROUNDING * np.trace(r, axis1=1, axis2=2).real + 1e-100)[:, None, None] * np.eye(mics)
    w = of_unit_power(w, r)
    heard = w @ r
    mixing = hermitian(np.linalg.solve(heard @ hermitian(w) + ROUNDING * np.eye(talkers), heard))
    spare = hermitian(np.linalg.eigh(r - mixing @ heard)[1][:, :, ::-1][:, :, : order - talkers])
    rows = np.concatenate([w, of_unit_power(spare - spare @ mixing @ w, r)], axis=1)
    return rows, r @ hermitian(rows)


def of_unit_power(rows: fb.Complex, r: fb.Complex) -> fb.Complex:
    return np.asarray(rows * ((np.vecdot(rows, rows @ r).real + 1e-200) ** -0.5)[:, :, None])


def first_rows_cost(talkers: fb.Size, order: fb.Size, mics: fb.Size, frames: fb.Size) -> fb.Ops:
    products = fb.ops.matmul(mics, mics, frames + 2 * (order + talkers))
    products += fb.ops.matmul(talkers, mics, 2 * order - talkers) + fb.ops.matmul(order, mics, 1)
    return products + fb.ops.solve(talkers, mics) + fb.ops.eigh(mics) + mics * (mics + order) * fb.Ops(3, 2)


def nmf_step(part: fb.Real, other: fb.Real, observed: fb.Real, modelled: fb.Real) -> fb.Real:
    """One multiplicative Itakura-Saito update of the right factor of `modelled = other @ part`, toward `observed`."""
    weight, transposed = 1 / modelled, other.swapaxes(1, 2)
    return np.asarray(part * (transposed @ (observed * weight * weight)) / (transposed @ weight) + 1e-10)


def iterative_projection(q: fb.Complex, z: fb.Complex, variance: fb.Real) -> fb.Complex:
    """Each row in turn lets least through while its component should be quiet."""
    q, eye = q.copy(), np.eye(q.shape[1])
    for m, v in enumerate(weighted_covariances(z, 1 / variance)):
        column = np.linalg.solve(q @ v, eye[None, :, m : m + 1])
        q[:, m : m + 1] = of_unit_power(hermitian(column), v)
    return q


def iterative_projection_cost(order: fb.Size, frames: fb.Size) -> fb.Ops:
    sums = weighted_covariances_cost(order, order, frames) + fb.Ops(div=order * frames, work="loop")
    rows = fb.ops.matmul(order + 1, order, order) + fb.ops.solve(order, 1) + order * fb.Ops(8, 4)
    return sums + order * rows


def masked_powers(y: fb.Complex) -> fb.Real:
    """Each output's power, turned down by its share of all, with a mean of 1 over the frames."""
    power = squared(y)
    power = power * (power / (power.sum(axis=1, keepdims=True) + 1e-30))
    return np.asarray(power * (1 / (power.mean(axis=2, keepdims=True) + 1e-30)))
