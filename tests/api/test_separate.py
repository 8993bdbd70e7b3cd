"""Separation with no settings."""

import logging
import re

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes.metrics import measures
from support.mixtures import scene


def gains(mix, made, sources=None, mic=0):
    """Each talker's SDR gain, taking the outputs in the order of the scene's talkers."""
    talkers = fb.separate(mix, made.rate, sources)
    truth = made.images[:, :, mic]
    assert talkers.shape == truth.T.shape
    return measures.sdr(truth, talkers.T) - measures.sdr(truth, made.mix[:, mic])


@pytest.mark.parametrize("seed", range(3))
def test_two_talkers_come_out_from_left_to_right_at_their_own_level(seed):
    made = scene(seed=seed)
    assert gains(made.mix, made).min() > 14
    errors = np.linalg.norm(fb.separate(made.mix, 8000).T - made.images[:, :, 0], axis=1)
    assert (errors < 0.25 * np.linalg.norm(made.images[:, :, 0], axis=1)).all()


@pytest.mark.parametrize("kind", ["white", "diffuse"])
@pytest.mark.parametrize("snr", [0, 10])
def test_noise_never_makes_it_worse_than_the_mixture(kind, snr):
    made = scene(noise={"snr": snr, "kind": kind})
    assert gains(made.mix, made, sources=2).min() > 2


@pytest.mark.parametrize("sources", [None, 1, 2])
def test_a_lone_talker_comes_out_whole(sources):
    made = scene(talkers=[{"direction": 20}], noise=None)
    talkers = fb.separate(made.mix, 8000, sources)
    assert talkers.shape[1] == (sources or 1) and not talkers[:, 1:].any()
    assert measures.si_sdr(made.images[0, :, 0], talkers[:, 0]) > 40


@pytest.mark.parametrize("change", [1e-7, 3e4, [1, 0.05]])
def test_level_and_microphone_gain_do_not_matter(change):
    made = scene()
    np.testing.assert_allclose(gains(made.mix * change, made), gains(made.mix, made), atol=0.3)


def test_two_live_microphones_of_three_are_a_pair_heard_at_the_first_live_one():
    made = scene(seconds=3)
    choice = fb.choose(np.pad(made.mix, ((0, 0), (1, 0))), 8000)
    assert (
        "mobile-plus for 2 live microphones" in choice.reason and choice.graph.nodes["stft"].size == "192ms"
    )
    assert choice.run().reference_mics == [1, 1]


def test_an_array_is_counted_and_sorted():
    made = scene("circle")
    choice = fb.choose(made.mix, made.rate)
    result = choice.graph.run(made.mix, made.rate, made.images)
    assert choice.graph.name == "array-plus" and result.reference_mics == [0, 0, 0]
    assert result.metrics["sdr"]["gain"] > 12 and not result.notes


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"noise": {"snr": -5}}, "Noise hides|heavy noise"),
        ({"seconds": 1}, "only 1.[0-9] s"),
        ({"talkers": [{"direction": d} for d in (-80, -40, -10, 15, 45, 85)]}, "more talkers than outputs"),
    ],
)
def test_it_says_when_it_probably_failed(settings, why, caplog):
    with caplog.at_level(logging.WARNING, "flowbss"):
        fb.separate(scene(**settings).mix, 8000, 2)
    assert re.search(why, caplog.text)


def test_a_good_result_comes_without_doubts():
    assert not fb.choose(scene().mix, 8000).run().notes


@pytest.mark.parametrize("sources", [0, 300, 1.5, True])
def test_an_impossible_number_of_talkers_is_refused(sources):
    with pytest.raises(fb.FlowbssError, match="talkers"):
        fb.separate(scene().mix, 8000, sources)


def test_exported_filters_applied_by_hand_give_the_linear_output():
    mix = np.pad(scene(seconds=3).mix, ((0, 0), (1, 0))) + 0.1
    result = fb.load("mobile-plus", {"postfilter": None, "istft.in.spectra": "apply"}).run(mix, 8000)
    filters = result.filters()
    size, hop = len(filters["analysis"]), filters["hop"]
    padded = np.pad(mix - filters["offset"], ((size - hop, size), (0, 0)))
    total = np.zeros((len(padded), 2))
    for start in range(0, len(padded) - size + 1, hop):
        x = np.fft.rfft(filters["analysis"][:, None] * padded[start : start + size], axis=0)
        y = np.einsum("kim,km->ki", filters["weights"], x)
        total[start : start + size] += filters["synthesis"][:, None] * np.fft.irfft(y, axis=0)
    np.testing.assert_allclose(total[size - hop : -size], result.sources, atol=1e-5)
    with pytest.raises(fb.FlowbssError, match="linear filters"):
        fb.load("mobile").run(scene(seconds=3).mix, 8000).filters()


def test_mobile_plus_stays_within_15_million_operations_a_second():
    assert fb.load("mobile-plus").cost().as_dict()["total"]["operations_per_second"] <= 15e6
