"""Pairing talkers with outputs. Importing scipy's solver would take longer than most separations."""

import numpy as np

from ..kernels import kernel
from .base import Indices, Real


@kernel
def assign(cost: Real) -> Indices:
    """The Hungarian method: each row's column, at the least total cost. Missing rows or columns cost nothing.

    So where there are more rows than columns, those that are left over get a column beyond the last.
    """
    rows, columns = cost.shape
    n = max(rows, columns)
    owner, way = np.full(n + 1, -1), np.zeros(n + 1, np.intp)
    u, v, slack, seen = np.zeros(n), np.zeros(n + 1), np.empty(n + 1), np.empty(n + 1, np.bool_)
    for row in range(n):
        owner[n], slack[:], seen[:], at = row, np.inf, False, n
        while owner[at] >= 0:
            seen[at], i, nearest = True, owner[at], -1
            for j in range(n):
                if not seen[j]:
                    reduced = (cost[i, j] if i < rows and j < columns else 0.0) - u[i] - v[j]
                    if not reduced >= slack[j]:
                        slack[j], way[j] = reduced, at
                    if nearest < 0 or slack[j] < slack[nearest]:
                        nearest = j
            gap, at = slack[nearest], nearest
            for j in range(n + 1):
                if seen[j]:
                    u[owner[j]], v[j] = u[owner[j]] + gap, v[j] - gap
                else:
                    slack[j] -= gap
        while at != n:
            owner[at], at = owner[way[at]], way[at]
    chosen = np.empty(n, np.intp)
    for j in range(n):
        chosen[owner[j]] = j
    return chosen[:rows]
