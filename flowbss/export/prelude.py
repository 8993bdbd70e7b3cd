"""The library calls that are more than a loop. They are written in Python, and translated like any kernel.

In numpy's order NaN comes last, so `a` comes before `b` if `not a >= b and a == a`.
"""

import numpy as np

from ..kernels import kernel
from ..signals import Indices, Real
from ..signals.rotations import jacobi

GENERAL = ("marked", "sort", "sink", "search")  # these take any size, so that one C function serves all calls
SWEEPS = 8  # of Jacobi's method, which doubles the correct digits in each once it is close
TOLERANCE = 1e-7  # of the diagonal: what single precision cannot tell from zero


@kernel
def marked(mask: Real) -> Indices:
    """The positions of the true values."""
    positions, count = np.empty(len(mask), np.intp), 0
    for i in range(len(mask)):
        if mask[i]:
            positions[count] = i
            count += 1
    return positions[:count]


@kernel
def sort(x: Real) -> None:
    """Heapsort: in place, and never slower than n log n."""
    for root in range(len(x) // 2 - 1, -1, -1):
        sink(x, root, len(x), x[root])
    for end in range(len(x) - 1, 0, -1):
        last, x[end] = x[end], x[0]
        sink(x, 0, end, last)


@kernel
def sink(x: Real, at: int, end: int, value: float) -> None:
    """Put a value into the heap x[:end], at or below `at`."""
    while 2 * at + 1 < end:
        child = 2 * at + 1
        if child + 1 < end and not x[child] >= x[child + 1] and x[child] == x[child]:
            child += 1
        if value >= x[child] or value != value:
            break
        x[at], at = x[child], child
    x[at] = value


@kernel
def argsort(x: Real, order: Indices) -> None:
    """By merging ever longer runs, so that equal values keep their order."""
    n, merged, width = len(x), np.empty(len(x), np.intp), 1
    for i in range(n):
        order[i] = i
    while width < n:
        left = right = middle = end = 0
        for i in range(n):
            if i == end:
                left, middle, end = i, min(i + width, n), min(i + 2 * width, n)
                right = middle
            if right == end or (
                left < middle and (x[order[right]] >= x[order[left]] or x[order[right]] != x[order[right]])
            ):
                merged[i], left = order[left], left + 1
            else:
                merged[i], right = order[right], right + 1
        order[:], width = merged, 2 * width


@kernel
def search(x: Real, value: float, right: bool) -> int:
    """Where a value belongs in an ascending array."""
    low, high = 0, len(x)
    while low < high:
        middle = (low + high) // 2
        if (right and (value >= x[middle] or value != value)) or (
            not right and not x[middle] >= value and x[middle] == x[middle]
        ):
            low = middle + 1
        else:
            high = middle
    return min(low, len(x))


@kernel
def eliminate(a: Real, b: Real) -> complex:
    """Gauss-Jordan with pivoting: b becomes the solution of a x = b, and a is spent. Gives the determinant."""
    determinant = 1 + 0 * a[0, 0]
    for i in range(len(a)):
        best = i + np.argmax(abs(a[i:, i].real) + abs(a[i:, i].imag))
        if best != i:
            determinant = -determinant
            for j in range(len(a)):
                a[i, j], a[best, j] = a[best, j], a[i, j]
            for j in range(b.shape[1]):
                b[i, j], b[best, j] = b[best, j], b[i, j]
        determinant *= a[i, i]
        if a[i, i] == 0:
            break
        inverse = 1 / a[i, i]
        a[i] *= inverse
        b[i] *= inverse
        for row in range(len(a)):
            if row != i:
                factor = a[row, i]
                for j in range(i + 1, len(a)):
                    a[row, j] -= factor * a[i, j]
                for j in range(b.shape[1]):
                    b[row, j] -= factor * b[i, j]
    return determinant  # type: ignore[no-any-return]


@kernel
def diagonalise(a: Real, values: Real, vectors: Real) -> None:
    """Jacobi's rotations on a Hermitian matrix, which is spent. The eigenvalues ascend."""
    v = np.zeros_like(a)
    for i in range(len(a)):
        v[i, i] = 1
        for j in range(i):  # numpy reads only the lower triangle
            a[j, i] = a[i, j].conjugate()
    jacobi(a, v, SWEEPS, TOLERANCE)
    order = np.argsort(np.diagonal(a).real)
    values[:], vectors[:] = np.diagonal(a).real[order], v[:, order]
