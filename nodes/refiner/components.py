"""Components whose powers are each a mix of the talkers' powers, and how the rows that give them are improved."""

import numpy as np

import flowbss as fb

from ..linalg.products import planar
from ..linalg.vectors import squared

ROUNDING = 1e-10  # of a bin's power: a fainter dimension holds only rounding errors
LOADING = 1e-5  # added to the diagonal of a matrix whose diagonal is 1, so that it has an inverse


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
    for m, v in enumerate(weighted(planar(z), 1 / variance)):
        column = np.linalg.solve(q @ v, eye[None, :, m : m + 1])
        q[:, m : m + 1] = of_unit_power(hermitian(column), v)
    return q


def iterative_projection_cost(order: fb.Size, frames: fb.Size) -> fb.Ops:
    pairs = order * (order + 1) / 2
    sums = frames * (pairs * (fb.ops.COMPLEX_MUL + order * fb.Ops(2, 2)) + order * fb.Ops(add=1, div=1))
    rows = fb.ops.matmul(order + 1, order, order) + fb.ops.solve(order, 1) + order * fb.Ops(8, 4)
    return sums.run_as("loop") + order * rows


@fb.kernel
def weighted(z: fb.Real, weights: fb.Real) -> fb.Complex:
    """(component, bin, row, column): the mean of z z^H under each component's weights. `z` is planar."""
    bins, n, frames = weights.shape
    v = np.empty((n, bins, n, n), np.complex128)
    re, im, scale = np.empty(frames, np.float32), np.empty(frames, np.float32), 1 / frames
    for k in range(bins):
        for i in range(n):
            for j in range(i + 1):
                for t in range(frames):
                    re[t] = z[k, i, t] * z[k, j, t] + z[k, n + i, t] * z[k, n + j, t]
                    im[t] = z[k, n + i, t] * z[k, j, t] - z[k, i, t] * z[k, n + j, t]
                for m in range(n):
                    a = b = np.float32(0)
                    for t in range(frames):
                        a += weights[k, m, t] * re[t]
                        b += weights[k, m, t] * im[t]
                    v[m, k, i, j] = complex(scale * a, scale * b)
                    v[m, k, j, i] = complex(scale * a, -scale * b)
        for m in range(n):
            total = np.float32(0)
            for t in range(frames):
                total += weights[k, m, t]
            for i in range(n):
                v[m, k, i, i] = v[m, k, i, i].real + LOADING * scale * total
    return v


def masked_powers(y: fb.Complex) -> fb.Real:
    """Each output's power, turned down by its share of all, with a mean of 1 over the frames."""
    power = squared(y)
    power = power * (power / (power.sum(axis=1, keepdims=True) + 1e-30))
    return np.asarray(power * (1 / (power.mean(axis=2, keepdims=True) + 1e-30)))
