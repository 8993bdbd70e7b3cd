"""Rows for any number of talkers from their envelopes alone: each is least loud while its talker is quiet."""

import numpy as np

import flowbss as fb

from ..ica.common import on_channels
from ..linalg.vectors import squared, unit
from ..permuter.tracks import UNIT_COST, nearness
from ..statistics.weighted import weighted_covariances, weighted_covariances_cost
from .beams import QUIET
from .guides import ACTIVITY_OCTAVES, TINY
from .polish import complete, complete_cost
from .template import at_microphones


def fill_quietest(demixing: fb.Demixing, spectra: fb.Subspace, refinements: int) -> fb.Demixing:
    """On white spectra, row i is the eigenvector of V_i with the smallest eigenvalue."""
    selected, talkers = spectra.at(demixing), demixing.valid.shape[1]
    rows = unit(on_channels(demixing.matrices, selected)) * demixing.valid[:, :, None]
    known = squared(rows.astype(np.complex64) @ selected.data).reshape(len(rows), -1)
    near = nearness(spectra.grid.hertz, demixing.grid.hertz, ACTIVITY_OCTAVES)
    found = np.empty((len(near), talkers, rows.shape[2]), np.complex64)
    for k, z in enumerate(spectra.data):
        shared = (near[k] @ known).reshape(talkers, -1)
        r = shared = shared * (1 / (shared.mean(axis=1, keepdims=True) + TINY))
        for _ in range(refinements + 1):
            v = weighted_covariances(z[None], 1 / (r[None] + QUIET))[0]
            found[k] = np.linalg.eigh(v)[1][:, :, 0].conj()
            r = 0.5 * (shared + squared(found[k] @ z))
    return at_microphones(complete(found), spectra).take(np.tile(np.arange(talkers), (len(near), 1)))


def fill_quietest_cost(demixing: fb.Shape, spectra: fb.Shape, refinements: fb.Size) -> fb.Ops:
    talkers, n, frames, mics = demixing.outputs, spectra.channels, spectra.frames, spectra.microphones
    outputs = fb.ops.matmul(talkers, n, frames) + talkers * frames * fb.ops.POWER
    known = outputs + fb.ops.matmul(talkers, mics, n) + 2 * talkers * n * UNIT_COST
    shared = fb.ops.matmul(1, demixing.bins, talkers * frames, real=True) + talkers * frames * fb.Ops(1, 1)
    each = frames * fb.Ops(1, 2, div=1) + fb.ops.eigh(n)
    ending = complete_cost(talkers, n) + fb.ops.solve(n, n) + 2 * fb.ops.matmul(n, n, mics)
    passes = (refinements + 1) * (weighted_covariances_cost(talkers, n, frames) + talkers * each + outputs)
    return demixing.bins * known + spectra.bins * (shared + passes + ending)
