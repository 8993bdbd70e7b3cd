"""The matrix arithmetic that arrays' nodes do in kernels, against numpy's, and their work in batches."""

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes.linalg.hermitian import solve_each
from flowbss_nodes.linalg.products import correlate, demix, descend, planar
from flowbss_nodes.refiner.components import iterative_projection
from flowbss_nodes.statistics.weighted import weighted_covariances


def noise(*shape):
    return np.random.default_rng(shape).standard_normal((*shape, 2)) @ [1, 1j]


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 20])
def test_products_hold_for_odd_and_even_orders(n):
    w, x, u = noise(n, n).astype(np.complex64), noise(n, 37), noise(n, 38)[:, 1:]
    y, g = np.full((2 * n, 37), np.nan, np.float32), np.full_like(w, np.nan)
    demix(w, planar(x), y)
    np.testing.assert_allclose(y, planar(w @ x), atol=1e-4)
    correlate(planar(u), planar(x), g)
    np.testing.assert_allclose(g, u @ x.conj().T * (1 - np.eye(n)), atol=1e-4)
    expected = w - g @ w
    descend(w, g, np.empty_like(w))
    np.testing.assert_allclose(w, expected, atol=1e-3)


@pytest.mark.parametrize("n", [1, 2, 9])
def test_hermitian_systems(n):
    x, b = noise(3, 2, n, 20), noise(3, 2, n)
    a = x @ x.conj().mT
    expected = np.linalg.solve(a, b[..., None])[..., 0]
    solve_each(a, b)
    np.testing.assert_allclose(b, expected)


def test_iterative_projection_follows_its_equation_and_keeps_the_inverse():
    z, q = noise(2, 4, 50), noise(2, 4, 4)
    variance = np.random.default_rng(0).uniform(0.1, 1, z.shape).astype(np.float32)
    expected, inverse = q.copy(), np.linalg.inv(q)
    for k, covariances in enumerate(weighted_covariances(z, 1 / variance)):
        for m, v in enumerate(covariances):
            column = np.linalg.inv(expected[k] @ v)[:, m]
            expected[k, m] = column.conj() / np.sqrt(np.vdot(column, v @ column).real)
    iterative_projection(q, inverse, z, variance)
    np.testing.assert_allclose(q, expected)
    np.testing.assert_allclose(inverse, np.linalg.inv(expected))


@pytest.mark.slow
def test_an_array_gives_the_same_bytes_on_any_number_of_cores(monkeypatch):
    swells = np.repeat(np.random.default_rng(0).exponential(size=(70, 3)), 800, axis=0)
    mix = (noise(56000, 3).real * swells) @ noise(3, 12).real + 0.01 * noise(56000, 12).real
    graph, made = fb.load("array-plus", {"input.sources": 3, "refiner.frames_needed": 5}), []
    for cores in (1, 3):
        monkeypatch.setattr("flowbss.cores.cores", lambda cores=cores: cores)
        made.append(graph.run(0.01 * mix, 8000).sources)
    np.testing.assert_array_equal(*made)
