"""Small operations on the rows of an array."""

import numpy as np

import flowbss as fb


def squared(x: fb.Complex) -> fb.Real:
    return np.asarray(x.real**2 + x.imag**2)


def unit(x: fb.Complex) -> fb.Complex:
    """Rows of unit norm."""
    return np.asarray(x * (1 / (np.linalg.norm(x, axis=-1, keepdims=True) + 1e-30)))


def standardised(x: fb.Real) -> fb.Real:
    """Rows centred and of unit norm, so that a dot product is a correlation."""
    return unit(x - x.mean(axis=-1, keepdims=True))


def moving_sum(x: fb.Real, span: int) -> fb.Real:
    """Each value of a row with the `span` values to either side."""
    padded = np.zeros(
        (len(x), x.shape[1] + 2 * span + 1)
    )  # np.pad takes longer than all the rest on a stream
    padded[:, span + 1 : span + 1 + x.shape[1]] = x
    totals = np.cumsum(padded, axis=1)
    return np.asarray(totals[:, 2 * span + 1 :] - totals[:, : -2 * span - 1])
