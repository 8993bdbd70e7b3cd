"""Jacobi's eigenvalue method, for kernels and for exported C."""

import math

from ..kernels import kernel
from .base import Complex


@kernel
def jacobi(a: Complex, v: Complex, sweeps: int, tolerance: float) -> None:
    """A <- J^H A J and V <- V J, with the rotations J that leave a Hermitian A diagonal.

    An entry that is within `tolerance` of the diagonal beside it stays.
    """
    n = len(a)
    for _ in range(sweeps):
        for p in range(n):
            for q in range(p + 1, n):
                size, gap = abs(a[p, q]), 0.5 * (a[q, q].real - a[p, p].real)
                if not size > tolerance * (abs(a[p, p].real) + abs(a[q, q].real)) + 1e-30:
                    continue
                ratio = gap / size
                tangent = math.copysign(1, ratio) / (abs(ratio) + math.sqrt(1 + ratio**2))
                cosine = 1 / math.sqrt(1 + tangent**2)
                sine = a[p, q] * (tangent * cosine / size)
                for k in range(n):
                    a[k, p], a[k, q] = _turned(a[k, p], a[k, q], cosine, sine)
                    v[k, p], v[k, q] = _turned(v[k, p], v[k, q], cosine, sine)
                for k in range(n):
                    a[p, k], a[q, k] = _turned(a[p, k], a[q, k], cosine, sine.conjugate())


@kernel
def _turned(x: complex, y: complex, cosine: float, sine: complex) -> tuple[complex, complex]:
    return cosine * x - sine.conjugate() * y, sine * x + cosine * y
