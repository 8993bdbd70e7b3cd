"""Systems with one small Hermitian matrix, for which a call to LAPACK costs more than the work."""

import flowbss as fb


@fb.kernel
def solve(a: fb.Complex, b: fb.Complex) -> None:
    """b <- A^-1 b by Gaussian elimination, which spoils A. A is positive definite, and so needs no pivoting."""
    n = len(b)
    for p in range(n):
        pivot = 1 / a[p, p].real
        for i in range(p + 1, n):
            factor = complex(pivot * a[p, i].real, -pivot * a[p, i].imag)
            for j in range(i, n):  # what is left stays Hermitian, so one triangle is enough
                a[i, j] -= factor * a[p, j]
            b[i] -= factor * b[p]
        a[p, p] = pivot
    for p in range(n - 1, -1, -1):
        rest = b[p]
        for j in range(p + 1, n):
            rest -= a[p, j] * b[j]
        b[p] = rest * a[p, p]


@fb.kernel
def solve_each(a: fb.Complex, b: fb.Complex) -> None:
    """The same for matrices (bin, output, row, column) and vectors (bin, output, row)."""
    for k in range(b.shape[0]):
        for i in range(b.shape[1]):
            solve(a[k, i], b[k, i])


def solve_cost(n: fb.Size) -> fb.Ops:
    products = n * (n - 1) * (n + 7) / 6 + n
    return (products * fb.ops.COMPLEX_MAC + fb.Ops(mul=n * (n - 1), div=n)).run_as("loop")
