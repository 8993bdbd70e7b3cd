"""AuxIVA and ILRMA for any number of channels, against ssspy and against the true mixing."""

import numpy as np
import pytest
from ssspy.bss.fdica import AuxLaplaceFDICA
from ssspy.bss.ilrma import GaussILRMA
from ssspy.bss.iva import AuxLaplaceIVA

import flowbss as fb
import flowbss_nodes as nodes
from flowbss_nodes.ica import auxiliary, pairwise
from support.mixtures import gain, leakage, scene, spectra

BINS, FRAMES = 12, 300
METHODS = {"ica": nodes.Auxiliary(), "iva": nodes.Auxiliary(coupled=True), "ilrma": nodes.LowRank()}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def mixture(talkers, microphones=None, seed=0):
    """Spectra of talkers who each swell and fade in all bins together, and their mixing."""
    rng, microphones = np.random.default_rng(seed), microphones or talkers
    voices = (
        rng.normal(size=(BINS, talkers, FRAMES, 2)) @ [1, 1j] * rng.uniform(0.3, 1, (talkers, FRAMES)) ** 3
    )
    mixing = np.eye(microphones, talkers) + rng.normal(size=(BINS, microphones, talkers, 2)) @ [0.15, 0.15j]
    return spectra(mixing @ voices), mixing


def apart(ours, peer, value, iterations, **start):
    """How much of the peer's other outputs is in each of ours, in dB."""
    peer(value.data.transpose(1, 0, 2).astype(complex), n_iter=iterations, **start)
    return leakage(ours.matrices @ np.linalg.inv(peer.demix_filter))


@pytest.mark.parametrize("channels", [2, 3, 5])
def test_bin_by_bin_ends_where_ssspy_does(channels):
    value, _ = mixture(channels)
    peer = AuxLaplaceFDICA("IP2", permutation_alignment=False, scale_restoration=False, record_loss=False)
    assert apart(nodes.Auxiliary(iterations=40).run(value), peer, value, 40) < -45


@pytest.mark.parametrize("channels", [2, 3, 5])
def test_auxiva_ends_where_ssspy_does(channels):
    value, _ = mixture(channels)
    peer = AuxLaplaceIVA("IP2", scale_restoration=False, record_loss=False)
    assert apart(nodes.Auxiliary(iterations=20, coupled=True).run(value), peer, value, 20) < -45


# Two channels take the very same steps. More are solved in another order, and meet at the end.
@pytest.mark.parametrize(("channels", "iterations", "most"), [(2, 1, -70), (2, 5, -70), (4, 30, -45)])
def test_ilrma_follows_ssspy_from_the_same_start(channels, iterations, most):
    (value, _), node = mixture(channels), nodes.LowRank(iterations=iterations)
    basis, activity = node.first_model(*value.data.shape)
    basis = basis.transpose(1, 0, 2).astype(float)
    basis *= np.mean(abs(value.data.transpose(1, 0, 2)) ** 2 / (basis @ activity), axis=2, keepdims=True)
    peer = GaussILRMA(2, "IP2", scale_restoration=False, record_loss=False)
    assert apart(node.run(value), peer, value, iterations, basis=basis, activation=activity) < most


@pytest.mark.parametrize("coupled", [False, True])
def test_the_kernels_for_two_channels_are_a_shortcut_only(coupled):
    value, _ = mixture(2)
    y, w = pairwise.unchanged(value.data)
    auxiliary.in_groups(y, w, BINS if coupled else 1, 3)
    assert (
        leakage(nodes.Auxiliary(iterations=3, coupled=coupled).run(value).matrices @ np.linalg.inv(w)) < -70
    )


def test_rounding_cannot_turn_the_phase_of_a_row():
    """Each row's first entry is positive, whichever equation gave it."""
    first = nodes.Auxiliary().run(mixture(2)[0]).matrices[:, :, 0]
    assert (first.real > 0).all() and not first.imag.any()


@pytest.mark.parametrize("seed", range(10))
def test_a_sweep_lowers_the_auxiliary_function(seed):
    x = mixture(3 + seed % 4, seed=seed)[0].data[:1]
    phi = np.random.default_rng(seed).exponential(size=x.shape[1:]).astype(np.float32)
    (y,), (w,) = pairwise.unchanged(x)

    def at_best_scale():
        return np.log((phi * abs(w @ x[0]) ** 2).sum(axis=1)).sum() - 2 * np.linalg.slogdet(w).logabsdet

    values = [at_best_scale()]
    for _ in range(2):
        pairwise.sweep(y, w, phi)
        values.append(at_best_scale())
    assert values[0] > values[1] >= values[2] - 1e-6
    np.testing.assert_allclose(y[:, 0] + 1j * y[:, 1], w @ x[0], atol=1e-5)


@pytest.mark.parametrize("method", [nodes.Auxiliary(coupled=True, start="microphones"), nodes.LowRank()])
def test_fewer_talkers_than_microphones_in_a_selection_with_no_bin_swapped(method):
    value, mixing = mixture(3, microphones=6)
    whitened = nodes.SubspaceReduction(order=3).run(value, nodes.SpatialCovariance().run(value))
    found = method.run(whitened, fb.Selection(value.grid.subset(np.arange(2, BINS))))
    system = found.matrices @ mixing[2:]
    assert leakage(system) < -20 and len(np.unique(abs(system).argmax(axis=2), axis=0)) == 1
    np.testing.assert_allclose(found.power, np.mean(abs(found.matrices @ value.data[2:]) ** 2, axis=2), 1e-3)


@each_method
@pytest.mark.parametrize("level", [1e-7, 1e7])
def test_the_level_does_not_matter(method, level):
    value, _ = mixture(3)
    scaled = method.run(spectra(level * value.data)).matrices
    assert leakage(scaled @ np.linalg.inv(method.run(value).matrices)) < -60


@each_method
def test_silent_bins_and_frames_do_no_harm(method):
    value, mixing = mixture(3)
    value.data[0], value.data[:, :, :50] = 0, 0
    found = method.run(value)
    assert np.isfinite(found.matrices).all() and not found.valid[0].any()
    assert leakage(found.matrices[1:] @ mixing[1:]) < -18


@pytest.mark.parametrize("name", ["auxiva", "ilrma"])
def test_the_graphs_take_an_array(name):
    made = scene("circle", seconds=4, sample_rate=8000, room__rt60=0.15)
    settings = {
        "input.microphones": made.mix.shape[1],
        "input.sources": len(made.images),
        "stft.size": "64ms",
    }
    assert gain(fb.load(name, settings), made) > 8
