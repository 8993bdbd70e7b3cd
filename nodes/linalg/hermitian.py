"""Joint diagonalisation of two Hermitian matrices."""

import math

import numpy as np

import flowbss as fb

SWEEPS = 5  # of Jacobi's rotations, which leave under 1e-4 off the diagonal up to order 8. Order 2 needs one


def diagonalise_cost(n: fb.Size) -> fb.Ops:
    """For one bin."""
    rotations = n * (n - 1) / 2 * (1 + (SWEEPS - 1) * fb.switch(n - 2))
    each = fb.Ops(mul=9, add=6, other=5, div=7) + 3 * n * fb.Ops(mul=12, add=8)
    whitening = (2.2 * n**3 + 2 * n**2) * fb.ops.COMPLEX_MAC + fb.Ops(div=2 * n**2)
    return (rotations * each + whitening).run_as("loop")


@fb.kernel
def diagonalise(first: fb.Complex, second: fb.Complex) -> tuple[fb.Complex, fb.Complex]:
    """Q and its inverse, such that Q R Q^H is diagonal for both of two positive definite R in each bin.

    Whiten their sum by its Cholesky factor L, and rotate the first to its eigenvectors. The second follows.
    """
    bins, n, _ = first.shape
    q, inverse = np.zeros((bins, n, n), np.complex128), np.zeros((bins, n, n), np.complex128)
    low, a, half = np.zeros_like(q[0]), np.zeros_like(q[0]), np.zeros_like(q[0])
    for k in range(bins):
        for i in range(n):
            for j in range(i + 1):
                rest = first[k, i, j] + second[k, i, j]
                for m in range(j):
                    rest -= low[i, m] * low[j, m].conjugate()
                low[i, j] = math.sqrt(max(rest.real, 1e-30)) if i == j else rest / low[j, j].real
            for j in range(i + 1):  # a row of the inverse of L
                rest = complex(1.0 if i == j else 0.0)
                for m in range(j, i):
                    rest -= low[i, m] * q[k, m, j]
                q[k, i, j] = rest / low[i, i].real
        _adjoint_product(q[k], first[k], half)
        _adjoint_product(q[k], half, a)
        _adjoint(q[k], half)
        fb.jacobi(a, half, 1 if n == 2 else SWEEPS, 0.0)
        _adjoint(half, q[k])
        for i in range(n):  # Q (R1 + R2) Q^H = I gives the inverse without a division
            for j in range(n):
                for m in range(n):
                    inverse[k, i, j] += (first[k, i, m] + second[k, i, m]) * q[k, j, m].conjugate()
    return q, inverse


@fb.kernel
def _adjoint_product(lower: fb.Complex, b: fb.Complex, out: fb.Complex) -> None:
    """out = (L B)^H, for a lower triangular L."""
    for i in range(len(b)):
        for j in range(len(b)):
            total = 0j
            for m in range(i + 1):
                total += lower[i, m] * b[m, j]
            out[j, i] = total.conjugate()


@fb.kernel
def _adjoint(a: fb.Complex, out: fb.Complex) -> None:
    for i in range(len(a)):
        for j in range(len(a)):
            out[j, i] = a[i, j].conjugate()


@fb.kernel
def diagonals(q: fb.Complex, r: fb.Complex) -> fb.Real:
    """The diagonal of Q R Q^H, as (component, bin)."""
    bins, n, _ = q.shape
    diagonal = np.empty((n, bins), np.float32)
    for k in range(bins):
        for m in range(n):
            total = 0.0
            for i in range(n):
                row = 0j
                for j in range(n):
                    row += r[k, i, j] * q[k, m, j].conjugate()
                total += (q[k, m, i] * row).real
            diagonal[m, k] = max(total, 1e-30)
    return diagonal
