"""The nodes of array-plus, each on spectra whose mixing is known."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import flowbss as fb
from flowbss.graph.plan import plan
from flowbss_nodes import (
    EchoCounter,
    QuasiNewton,
    RemainderScaler,
    SharePostfilter,
    SpacedSelector,
    SpatialCovariance,
    SubspaceReduction,
    TemplateFiller,
    TrackingPermuter,
)
from flowbss_nodes.filler.beams import QUIET, beams
from flowbss_nodes.permuter.tracks import envelopes, likeness


def gaussian(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def as_spectra(data, sources=None, rate=16000):
    bins, mics, _ = data.shape
    size = 2 * (bins - 1)
    grid = fb.Grid(fb.Context(rate, mics, sources), size, size // 4, "hann", bins, np.arange(bins))
    return fb.Spectra(grid, data.astype(np.complex64), tuple(range(mics)))


@cache
def mixture(mics, talkers, rate=16000, given=True):
    """Bursts of noise that arrive with plain delays: the spectra, and each talker at the first microphone."""
    rng = np.random.default_rng(mics)
    s = gaussian(rng, 129, talkers, 400) * rng.gamma(0.5, size=(talkers, 50)).repeat(8, axis=1)
    delays = rng.uniform(-2e-4, 2e-4, (mics, talkers))
    a = np.exp(-2j * np.pi * np.linspace(0, rate / 2, 129)[:, None, None] * delays)
    x = a @ s + 0.003 * gaussian(rng, 129, mics, 400)
    return as_spectra(x, talkers if given else None, rate), a[:, 0, :, None] * s


def whitened(spectra, **settings):
    return SubspaceReduction(**{"order": 20} | settings).run(spectra, SpatialCovariance().run(spectra))


def correlations(y, s):
    """(bin, output, talker)"""
    y, s = (each / np.linalg.norm(each, axis=2, keepdims=True) for each in (y, s))
    return abs(y @ s.conj().transpose(0, 2, 1))


def learned(spectra):
    return QuasiNewton().run(whitened(spectra), SpacedSelector().run(spectra))


def assert_one_talker_each(demixing, spectra, s, lowest=300):
    found = correlations(demixing.matrices @ spectra.at(demixing).data, s[demixing.grid.bins])
    found = found[demixing.grid.hertz > lowest]
    assert (found.argmax(axis=2) == found[0].argmax(axis=1)).all()
    assert sorted(found[0].argmax(axis=1)) == list(range(s.shape[1]))
    assert found.max(axis=2).mean() > 0.97


def test_a_pair_is_whitened_as_lapack_would():
    rng = np.random.default_rng(0)
    x = gaussian(rng, 9, 2, 2) @ gaussian(rng, 9, 2, 50)
    x[0], x[1, 0], x[2, 1] = 0, 0, 0
    spectra = as_spectra(x)
    found, covariance = whitened(spectra), SpatialCovariance().run
    expected = np.linalg.eigvalsh(covariance(spectra).matrices)[:, ::-1]
    np.testing.assert_allclose(found.eigenvalues, expected, atol=1e-9)
    np.testing.assert_allclose(covariance(found).matrices[3:] - np.eye(2), 0, atol=1e-4)
    np.testing.assert_allclose(found.colouring @ found.data, x, atol=1e-4)


def test_a_followed_subspace_is_white_and_holds_the_talkers():
    spectra, _ = mixture(16, 3)
    found = whitened(spectra, order=6, exact=False)
    np.testing.assert_allclose(SpatialCovariance().run(found).matrices - np.eye(6), 0, atol=1e-3)
    assert np.linalg.norm(found.colouring @ found.data - spectra.data) < 0.01 * np.linalg.norm(spectra.data)


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_spaced_bins_do_not_depend_on_the_rate(rate):
    spectra = as_spectra(np.zeros((rate // 40 + 1, 3, 1)), rate=rate)
    hertz = SpacedSelector().run(spectra).grid.hertz
    np.testing.assert_allclose(hertz, np.arange(80, min(7601, rate / 2), 80))


@pytest.mark.parametrize(("mics", "talkers"), [(3, 3), (10, 4)])
def test_quasi_newton_finds_every_talker(mics, talkers):
    spectra, s = mixture(mics, talkers)
    found = learned(spectra)
    y = found.matrices @ spectra.at(found).data
    assert correlations(y, s[found.grid.bins])[4:].max(axis=1).min() > 0.97
    np.testing.assert_allclose(found.power, (abs(y) ** 2).mean(axis=2), rtol=1e-2)


def test_tracking_aligns_shuffled_bins():
    spectra, s = mixture(4, 3)
    shuffled = learned(spectra)
    order = np.random.default_rng(0).random(shuffled.valid.shape).argsort(axis=1)
    assert_one_talker_each(TrackingPermuter().run(shuffled.take(order), spectra), spectra, s)


@pytest.mark.parametrize("talkers", [1, 2, 4])
def test_the_counter_drops_noise(talkers):
    spectra, s = mixture(6, talkers, given=False)
    tracks = TrackingPermuter(tracks=6).run(learned(spectra), spectra)
    assert_one_talker_each(EchoCounter().run(tracks), spectra, s)


@pytest.mark.parametrize("rate", [16000, 32000])
def test_the_filler_separates_every_bin_and_the_outputs_add_up(rate):
    spectra, s = mixture(5, 3, rate)
    z = whitened(spectra)
    filled = TemplateFiller().run(TrackingPermuter().run(learned(spectra), spectra), z)
    y = filled.matrices @ spectra.data
    np.testing.assert_allclose((abs(y[1:]) ** 2).mean(axis=2), filled.power[1:], rtol=1e-2)
    np.testing.assert_allclose(filled.matrices @ filled.mixing - np.eye(3), 0, atol=1e-3)
    scaled = RemainderScaler().run(filled, z)
    assert_one_talker_each(scaled, spectra, s)
    np.testing.assert_allclose((scaled.matrices @ spectra.data).sum(axis=1), spectra.data[:, 0], atol=1e-4)


@pytest.mark.parametrize("order", [1, 2, 7])
def test_each_beam_is_the_weighted_mpdr_solution(order):
    rng = np.random.default_rng(order)
    z, columns, v = (
        gaussian(rng, 11, order, 40),
        gaussian(rng, 11, 3, order),
        rng.random((11, 3, 40), np.float32),
    )
    covariances = np.einsum("kst,kit,kjt->ksij", 1 / (v + QUIET), z, z.conj()) / 40
    passed = np.einsum("ksij,ksj->ksi", covariances, beams(z, v, columns).conj())
    np.testing.assert_allclose(passed, columns, atol=1e-3)


def test_likeness_is_of_every_two_components():
    rng = np.random.default_rng(0)
    a, y = (gaussian(rng, 5, 3, size).astype(np.complex64) for size in (4, 30))
    alike = likeness(SimpleNamespace(valid=np.ones((5, 3)), signatures=a, separated=y))
    e = envelopes(abs(y) ** 2)
    np.testing.assert_allclose(alike[..., :3], abs(np.einsum("kim,ojm->koji", a.conj(), a)) ** 2, rtol=1e-4)
    np.testing.assert_allclose(alike[..., 3:], np.einsum("kit,ojt->koji", e, e), atol=1e-5)


def test_share_masks_by_power():
    spectra = as_spectra(np.tile([[3, 0, 0], [4j, 2, 0]], (3, 1, 1)))
    masked = SharePostfilter(exponent=0.5).run(spectra=spectra).data
    np.testing.assert_allclose(masked[1], [[3 * 0.6, 0, 0], [4j * 0.8, 2, 0]], atol=1e-6)


@pytest.mark.parametrize(("talkers", "order"), [(None, 20), (18, 20), (19, 21), (30, 32)])
def test_the_usual_order_leaves_two_dimensions_beyond_any_number_of_talkers(talkers, order):
    graph = fb.load("array-short", {"input.microphones": 40, "input.sources": talkers})
    assert plan(graph.pipeline).shapes[graph.pipeline.names["subspace"]].channels.value == order
    grid = fb.Grid(fb.Context(8000, 40, talkers), 16, 4, "hann", 3, np.arange(3))
    data = np.random.default_rng(0).standard_normal((3, 40, 100)).astype(np.complex64)
    assert whitened(fb.Spectra(grid, data, tuple(range(40))), exact=False).data.shape[1] == order
