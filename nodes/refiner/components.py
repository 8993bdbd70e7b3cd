"""Components whose powers are each a mix of the talkers' powers, and how the rows that give them are improved."""

import math

import numpy as np

import flowbss as fb

from ..linalg.hermitian import solve, solve_cost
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


def iterative_projection(q: fb.Complex, a: fb.Complex, z: fb.Complex, variance: fb.Real) -> None:
    """Each row of Q in turn lets least through while its component should be quiet. A is Q^-1, and is kept so."""
    project_rows(q, a, weighted_covariances(z, 1 / variance), np.empty(q.shape[1], complex))


@fb.kernel
def project_rows(q: fb.Complex, a: fb.Complex, v: fb.Complex, column: fb.Complex) -> None:
    """q_m^H = V_m^-1 a_m, scaled so that q_m V_m q_m^H = 1. A follows by the Sherman-Morrison formula."""
    bins, n, _ = q.shape
    for k in range(bins):
        for m in range(n):
            for i in range(n):
                column[i] = a[k, i, m]
            solve(v[k, m], column)
            power = 1e-200
            for i in range(n):
                power += column[i].real * a[k, i, m].real + column[i].imag * a[k, i, m].imag
            gain = 1 / math.sqrt(power)
            for i in range(n):
                q[k, m, i], a[k, i, m] = gain * column[i].conjugate(), gain * a[k, i, m]
            for j in range(n):
                if j != m:
                    heard = 0j
                    for i in range(n):
                        heard += q[k, m, i] * a[k, i, j]
                    for i in range(n):
                        a[k, i, j] -= heard * a[k, i, m]


def iterative_projection_cost(order: fb.Size, frames: fb.Size) -> fb.Ops:
    sums = weighted_covariances_cost(order, order, frames) + fb.Ops(div=order * frames, work="loop")
    rest = 2 * order * (order - 1) * fb.ops.COMPLEX_MAC + fb.Ops(mul=6 * order, add=2 * order, div=2)
    return sums + order * (solve_cost(order) + rest.run_as("loop"))


def masked_powers(y: fb.Complex) -> fb.Real:
    """Each output's power, turned down by its share of all, with a mean of 1 over the frames."""
    power = squared(y)
    power = power * (power / (power.sum(axis=1, keepdims=True) + 1e-30))
    return np.asarray(power * (1 / (power.mean(axis=2, keepdims=True) + 1e-30)))
