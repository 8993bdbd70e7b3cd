"""From short frames to long ones, and the refinement there."""

from dataclasses import replace

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes.memory.excerpt import Excerpt
from flowbss_nodes.refiner.lengthen import Lengthen
from flowbss_nodes.refiner.shorten import Shorten
from flowbss_nodes.statistics.weighted import LOADING, weighted_covariances
from flowbss_nodes.stft.forward import Stft
from support.mixtures import gain, scene

RATE = 8000


def spectra_of(sound, size, window="sqrt_hann"):
    audio = fb.Audio(fb.Context(RATE, len(sound)), sound.astype(np.float32), tuple(range(len(sound))))
    stft = Stft(size=size, window=window)
    return stft.step(stft.start(), audio)


def echoing(seconds=8):
    talkers = [{"direction": 10}, {"direction": 130}]
    return scene("circle", seconds=seconds, sample_rate=RATE, talkers=talkers, room__rt60=0.45)


@pytest.mark.parametrize("window", ["hann", "sqrt_hann"])
def test_shortened_frames_are_those_of_a_shorter_stft(window):
    sound = np.random.default_rng(0).standard_normal((3, 8000))
    short = Shorten(milliseconds=16, doubling=False).run(spectra_of(sound, 512, window))
    direct = spectra_of(np.pad(sound, ((0, 0), (144, 0))), 128, window)  # where the first cut falls
    np.testing.assert_allclose(short.data[:, :, :240], direct.data[:, :, :240], atol=1e-3)


@pytest.mark.parametrize(("seconds", "channels", "size"), [(4, 4, 512), (10, 4, 1024), (10, 16, 512)])
def test_short_frames_double_only_when_plenty_are_left(seconds, channels, size):
    assert Shorten().run(spectra_of(np.ones((channels, seconds * RATE)), 2048)).grid.size == size


@pytest.mark.parametrize("delay", [-3, 0, 5])
def test_a_delay_is_still_that_delay_in_long_frames(delay):
    short = Shorten(doubling=False).run(spectra_of(np.ones((2, 4000)), 2048)).grid
    delayed = fb.Demixing.passing(short, 1)
    delayed.matrices[:, 0, 0] = np.exp(-2j * np.pi * short.hertz * delay / RATE)
    long = Lengthen().run(delayed)
    assert long.grid.size == 2048 and not long.matrices[:, 0, 1].any()
    expected = np.exp(-2j * np.pi * long.grid.hertz * delay / RATE)
    np.testing.assert_allclose(long.matrices[:, 0, 0], expected, atol=1e-3)


def test_weighted_covariances():
    rng = np.random.default_rng(0)
    z, weights = rng.standard_normal((2, 3, 40, 2)) @ [1, 1j], rng.uniform(size=(2, 3, 40))
    expected = np.einsum("kmt,kit,kjt->kmij", weights, z, z.conj()) / 40
    expected += LOADING * weights.mean(axis=2)[:, :, None, None] * np.eye(3)
    np.testing.assert_allclose(weighted_covariances(z, weights.astype(np.float32)), expected, atol=1e-5)


def test_refinement_gains_in_an_echoing_room_and_beats_two_of_the_microphones():
    made = echoing()
    refined = gain(fb.load("array-plus"), made)
    pair = fb.load("mobile-plus").run(made.mix[:, ::3], RATE, made.images[:, :, ::3])
    assert refined > gain(fb.load("array-plus", {"refiner.rounds": 0}), made) + 2
    assert refined > pair.metrics["sdr"]["gain"]


def test_with_too_few_frames_the_filters_pass_as_they_are():
    mix = echoing().mix[: 3 * RATE]
    weights = [
        fb.load("array-plus", {"input.sources": 2, "refiner.rounds": rounds})
        .run(mix, RATE)
        .filters()["weights"]
        for rounds in (0, 8)
    ]
    np.testing.assert_array_equal(*weights)


def test_a_stream_keeps_the_delay_of_the_short_frames():
    assert fb.load("array-plus").stream(16000).delay <= 0.064 * 16000


def test_an_excerpt_of_one_run_of_short_frames_is_no_copy():
    sound = np.random.default_rng(0).standard_normal((3, 8000))
    short = Shorten(milliseconds=16, doubling=False).run(spectra_of(sound, 512))
    kept = Excerpt().run(short).data
    assert np.shares_memory(kept, short.data)
    by_frame = replace(short, data=np.asfortranarray(short.data))
    np.testing.assert_array_equal(kept, Excerpt().run(by_frame).data)
