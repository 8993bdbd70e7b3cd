"""The options of the cACGMM against EM written out in numpy."""

import numpy as np
import pytest

from flowbss_nodes.linalg.packed import pack, unpack
from flowbss_nodes.spatial import mixture

CLASSES, FRAMES = 3, 200


def problem(size):
    """Unit points and their packed products, a start, an activity mask with one empty frame, and weights."""
    rng = np.random.default_rng(size)
    z, a = (rng.standard_normal((*shape, 2)) @ [1, 1j] for shape in ((size, FRAMES), (CLASSES, size, size)))
    z, f = z / np.linalg.norm(z, axis=0), np.empty((size, size, FRAMES), np.float32)
    mixture.directions(z.astype(np.complex64), f)
    activity = (rng.random((CLASSES, FRAMES)) < 0.7).astype(np.float32)
    activity[:, 0] = 0
    return z, f, a @ a.conj().mT + np.eye(size), activity, rng.random(FRAMES, np.float32)


def forms(z, b):
    return np.einsum("it,nij,jt->nt", z.conj(), np.linalg.inv(b), z).real


def posteriors(z, b, prior):
    joint = prior / (np.linalg.det(b).real[:, None] * forms(z, b) ** len(z))
    return joint / (joint.sum(axis=0) + 1e-300)


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize("learn_prior", [False, True])
def test_a_bin_is_fitted_under_a_mask_and_weights(size, learn_prior):
    z, f, b, activity, weights = problem(size)
    packed, found, alpha = pack(b), np.empty_like(activity), 1
    mixture.fit(f, packed, activity, weights, learn_prior, 3, found)
    for _ in range(3):
        gamma = weights * posteriors(z, b, alpha * activity)
        b = np.einsum("nt,it,jt->nij", gamma / forms(z, b), z, z.conj())
        if learn_prior:
            alpha = gamma.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found, gamma, atol=1e-3)
    np.testing.assert_allclose(unpack(packed), b / np.trace(b, 0, 1, 2)[:, None, None], atol=1e-3)
    assert not found[activity == 0].any()


def test_bins_share_the_prior_of_a_frame():
    z, f, b, activity, weights = problem(3)
    activity[0], other = 1, b[::-1]
    both = np.array([pack(b), pack(other)])
    density = mixture.all_densities(np.array([f, f]), both, activity)
    found = mixture.frame_priors(density, np.array([weights, 1 - weights]), 0, 1)
    counts = weights * posteriors(z, b, activity) + (1 - weights) * posteriors(z, other, activity)
    expected = counts**mixture.OVERRELAXATION
    np.testing.assert_allclose(found, expected / expected.sum(axis=0), atol=1e-3)
