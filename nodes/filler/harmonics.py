"""Aligning the lowest bins, where a voice is a few harmonics and all talkers come from nearly one place."""

from itertools import product

import numpy as np

import flowbss as fb

from ..linalg.vectors import unit
from ..permuter.tracks import UNIT_COST

SWEEPS = 2  # in the first, the relatives below a bin are not aligned yet
ENVELOPE_WEIGHT = 0.5  # the weight of the envelopes' correlation beside the likeness to the template
RELATIVES = 10  # of a bin, as `realign` lists them


def realign(alike: fb.Real, envelopes: fb.Real) -> fb.Indices:
    """(bin, talker): the component that each talker gets, decided from the top bin down.

    `alike` is (bin, talker, component), from bin 0. `envelopes` is (bin, component, frame), and goes on for
    an octave, in which the talkers are the first components. A bin's relatives are those beside it, and
    those an octave above and below.
    """
    low, talkers, _ = alike.shape
    order, held = np.empty((low, talkers), np.intp), envelopes[:, :talkers].copy()
    for _, k in product(range(SWEEPS), reversed(range(low))):
        around = {k - 3, k - 2, k - 1, k + 1, k + 2, k + 3, 2 * k - 1, 2 * k, 2 * k + 1, k // 2} - {k}
        expected = unit(held[sorted(around.intersection(range(len(held))))].sum(axis=0))
        order[k] = fb.assign(-(alike[k] + ENVELOPE_WEIGHT * (expected @ envelopes[k].T)).astype(float))
        held[k] = envelopes[k, order[k]]
    return order


def realign_cost(talkers: fb.Size, n: fb.Size, frames: fb.Size) -> fb.Ops:
    """Of one bin."""
    expected = talkers * frames * (fb.Ops(add=RELATIVES - 1) + UNIT_COST)
    return SWEEPS * (expected + fb.ops.matmul(talkers, frames, n, real=True) + fb.ops.assignment(talkers, n))
