"""Many small Hermitian matrices side by side, in kernels whose inner loops run along them.

A packed matrix is real, (channel, channel, lane). It holds the real parts on and above the diagonal, and the
imaginary part of entry (i, j) at (j, i). The trace of a product is then a plain weighted sum of products.
A vector is (real or imaginary, channel, lane).
"""

import numpy as np

import flowbss as fb

ONE = np.float32(1)


def pack(matrices: fb.Complex) -> fb.Real:
    """(lane, ..., channel, channel) to (..., channel, channel, lane)."""
    packed = np.where(np.triu(np.ones(matrices.shape[-2:], bool)), matrices.real, -matrices.imag)
    return np.ascontiguousarray(np.moveaxis(packed, 0, -1), np.float32)


def unpack(packed: fb.Real) -> fb.Complex:
    """The inverse of `pack`."""
    matrices = np.moveaxis(packed, -1, 0).astype(float)
    upper = np.triu(matrices, 1) + 1j * np.triu(matrices.mT, 1)
    return np.asarray(upper + upper.conj().mT + matrices * np.eye(matrices.shape[-1]))


def metric(size: int) -> fb.Real:
    """Gains for the entries of flattened packed matrices, after which a dot product is the trace of a product."""
    return np.sqrt(2 - np.eye(size, dtype=np.float32)).ravel()


@fb.kernel
def split(x: fb.Complex, z: fb.Real) -> None:
    """Complex (channel, lane) to a vector."""
    for i in range(x.shape[0]):
        for k in range(x.shape[1]):
            z[0, i, k], z[1, i, k] = x[i, k].real, x[i, k].imag


@fb.kernel
def outer(z: fb.Real, f: fb.Real) -> None:
    """f = z z^H, packed."""
    _, size, lanes = z.shape
    for i in range(size):
        for j in range(size):
            if i <= j:
                for k in range(lanes):
                    f[i, j, k] = z[0, i, k] * z[0, j, k] + z[1, i, k] * z[1, j, k]
            else:
                for k in range(lanes):
                    f[i, j, k] = z[1, j, k] * z[0, i, k] - z[0, j, k] * z[1, i, k]


def outer_cost(size: fb.Size) -> fb.Ops:
    return size**2 * fb.Ops(mul=2, add=1)


@fb.kernel
def invert(a: fb.Real, pivots: fb.Real, column: fb.Real) -> None:
    """Invert positive definite matrices in place, by Gauss-Jordan sweeps. `column` is a spare vector.

    The product of a lane's `pivots` is the determinant of its inverse.
    """
    size, _, lanes = a.shape
    for p in range(size):
        for k in range(lanes):
            pivots[p, k] = ONE / a[p, p, k]
            a[p, p, k] = -pivots[p, k]
        for i in range(size):
            if i != p:
                low, high = min(i, p), max(i, p)
                for k in range(lanes):
                    column[0, i, k] = a[low, high, k]
                    a[low, high, k] *= pivots[p, k]
                for k in range(lanes):
                    column[1, i, k] = a[high, low, k] if i < p else -a[high, low, k]
                    a[high, low, k] *= pivots[p, k]
        for i in range(size):
            for j in range(size):
                if i == p or j == p:
                    continue
                if i <= j:
                    for k in range(lanes):
                        real = column[0, i, k] * column[0, j, k] + column[1, i, k] * column[1, j, k]
                        a[i, j, k] -= pivots[p, k] * real
                else:
                    for k in range(lanes):
                        imaginary = column[1, j, k] * column[0, i, k] - column[0, j, k] * column[1, i, k]
                        a[i, j, k] -= pivots[p, k] * imaginary
    for i in range(size):
        for j in range(size):
            for k in range(lanes):
                a[i, j, k] = -a[i, j, k]


def invert_cost(size: fb.Size) -> fb.Ops:
    return size * (fb.Ops(mul=2 * (size - 1), div=1) + (size - 1) ** 2 * fb.Ops(mul=3, add=2))


@fb.kernel
def times(a: fb.Real, z: fb.Real, u: fb.Real) -> None:
    """u = A z."""
    size, _, lanes = a.shape
    for i in range(size):
        for part in range(2):
            for k in range(lanes):
                u[part, i, k] = a[i, i, k] * z[part, i, k]
            for j in range(size):
                if j != i:
                    low, high = min(i, j), max(i, j)
                    for k in range(lanes):
                        turned = a[high, low, k] * z[1 - part, j, k]
                        turned = turned if (i < j) == (part == 1) else -turned
                        u[part, i, k] += a[low, high, k] * z[part, j, k] + turned


def times_cost(size: fb.Size) -> fb.Ops:
    return fb.Ops(mul=2 * size) + size * (size - 1) * fb.ops.COMPLEX_MAC


@fb.kernel
def transform(w: fb.Real, z: fb.Real, u: fb.Real) -> None:
    """u = W z, for any matrices (real or imaginary, row, column, lane)."""
    _, rows, columns, lanes = w.shape
    u.fill(0)
    for i in range(rows):
        for j in range(columns):
            for k in range(lanes):
                u[0, i, k] += w[0, i, j, k] * z[0, j, k] - w[1, i, j, k] * z[1, j, k]
            for k in range(lanes):
                u[1, i, k] += w[0, i, j, k] * z[1, j, k] + w[1, i, j, k] * z[0, j, k]
