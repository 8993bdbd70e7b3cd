from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import get_window

import flowbss as fb
from flowbss_nodes import Istft, Stft


def audio(data, rate=8000):
    return fb.Audio(fb.Context(rate, len(data)), data.astype(np.float32), tuple(range(len(data))))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    samples=st.integers(1, 3000),
    hop=st.integers(4, 100),
    parts=st.sampled_from([2, 3, 4, 8]),
    window=st.sampled_from(["hann", "sqrt_hann"]),
)
def test_every_sample_comes_back(samples, hop, parts, window):
    x = np.random.default_rng(samples).standard_normal((2, samples))
    stft = Stft(size=2 * hop * parts, overlap=1 - 1 / parts, window=window)
    np.testing.assert_allclose(Istft().run(spectra=stft.run(audio=audio(x))).data, x, atol=1e-5)


def test_frames_of_silence_are_spared_and_change_nothing():
    x = np.random.default_rng(0).standard_normal((3, 60000))
    x[0, 5000:40000] = x[2] = 0
    spectra = Stft(size=64).run(audio=audio(x))
    spectra.data[16, 1] = 0  # one empty bin is no silence
    whole, state = Istft().run(spectra=spectra).data, Istft().start()
    chunks = (replace(spectra, data=part, length=None) for part in np.array_split(spectra.data, 40, axis=2))
    pieces = np.hstack([Istft().step(state, chunk).data for chunk in chunks])
    np.testing.assert_array_equal(whole, pieces[:, :60000])
    np.testing.assert_allclose(whole[::2], x[::2], atol=1e-5)


def test_frames_are_the_windowed_dft():
    x = np.random.default_rng(0).standard_normal((1, 500))
    found = Stft(size=64).run(audio=audio(x)).data[:, 0]
    dft = np.exp(-2j * np.pi * np.outer(np.arange(33), np.arange(64)) / 64)
    np.testing.assert_allclose(found[:, 10], dft @ (get_window("hann", 64) * x[0, 112:176]), atol=1e-4)


@pytest.mark.parametrize(
    ("size", "rate", "samples"),
    [("128ms", 8000, 1024), ("0.128 s", 48000, 6144), ("128ms", 44100, 5760), ("1024", 44100, 1024)],
)
def test_a_time_rounds_to_a_fast_length(size, rate, samples):
    assert Stft(size=size).length(rate) == samples


def test_a_band_drops_the_bins_above_it_and_says_so():
    time = np.arange(8000) / 8000
    low, high = np.sin(2 * np.pi * 500 * time), np.sin(2 * np.pi * 3000 * time)
    spectra = Stft(band=2000).run(audio=audio((low + high)[None]))
    sound = Istft().run(spectra=spectra)
    np.testing.assert_allclose(sound.data[0, 1000:-1000], low[1000:-1000], atol=1e-3)
    assert "0 to 2000 Hz" in sound.notes[0]
    assert not Istft().run(spectra=Stft(band=4000).run(audio=audio(low[None]))).notes
