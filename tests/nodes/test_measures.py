from functools import partial

import numpy as np
import pytest
from mir_eval.separation import bss_eval_sources
from scipy.signal import butter, get_window, lfilter, sosfilt

from flowbss_nodes.metrics.measures import cepstral_distortion, match, sdr, segmental_snr, si_sdr, sir

RATE = 8000
RNG = np.random.default_rng(0)
TALKERS = lfilter([1], [1, -0.9], RNG.normal(size=(2, RATE))) * np.sin(np.arange(RATE) / 900) ** 4
OUTPUTS = lfilter([0.8, 0.3, -0.1], [1], [[1, 0.1], [0.3, 1]] @ TALKERS) + RNG.normal(0, 0.02, (2, RATE))
MEASURES = [sdr, si_sdr, partial(segmental_snr, rate=RATE), partial(cepstral_distortion, rate=RATE)]


def loud_frames(x, y, decibels):
    frames = [(x[n : n + 256], y[n : n + 256]) for n in range(0, len(x) - 255, 256)]
    loudest = max(sum(a**2) for a, _ in frames)
    return [(a, b) for a, b in frames if 10 * np.log10(loudest / sum(a**2)) <= decibels]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("narrowband", [False, True])
def test_sdr_agrees_with_mir_eval(narrowband):
    talkers = sosfilt(butter(8, 0.15, output="sos"), TALKERS) if narrowband else TALKERS
    outputs = OUTPUTS - TALKERS + talkers
    expected = bss_eval_sources(talkers, outputs, compute_permutation=False)[0]
    np.testing.assert_allclose(sdr(talkers, outputs), expected, atol=0.02 if narrowband else 1e-5)


def test_sdr_of_a_pure_tone_is_its_snr():
    tone = np.sin(0.3 * np.arange(80000)) * np.hanning(80000)
    noise = np.random.default_rng(1).normal(0, 0.1 * tone.std(), 80000)
    assert sdr(tone, tone + noise) == pytest.approx(20, abs=0.1)


def test_segmental_snr_follows_its_equation():
    x, y = TALKERS[0], OUTPUTS[0]
    ratios = [10 * np.log10(sum(a**2) / sum((a - b) ** 2)) for a, b in loud_frames(x, y, 40)]
    assert segmental_snr(x, y, RATE) == pytest.approx(np.mean(ratios))
    assert (segmental_snr(x, x, RATE), segmental_snr(x, 100 * x, RATE)) == (35, -10)


def test_cepstral_distortion_follows_its_equation():
    def cepstrum(frame):
        return np.fft.ifft(np.log(abs(np.fft.fft(frame * get_window("hann", 256))))).real[1:21]

    x, y = TALKERS[0], OUTPUTS[0]
    distances = [np.sqrt(sum(2 * (cepstrum(a) - cepstrum(b)) ** 2)) for a, b in loud_frames(x, y, 30)]
    assert cepstral_distortion(x, y, RATE) == pytest.approx(20 / np.log(10) * np.mean(distances))


def test_si_sdr_follows_from_the_angle_between_the_signals():
    x, y = TALKERS[0], OUTPUTS[0]
    cosine = x @ y / np.linalg.norm(x) / np.linalg.norm(y)
    assert si_sdr(x, y) == pytest.approx(10 * np.log10(cosine**2 / (1 - cosine**2)))


def test_sir_adds_the_energies_of_the_others():
    parts = np.outer([1, 10, -1], TALKERS[0])
    assert sir(parts, 1) == pytest.approx(10 * np.log10(100 / 2))
    assert (sir(0 * parts, 0), sir(parts[:1], 0)) == pytest.approx((-100, 100))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("measure", MEASURES)
def test_scores_broadcast_ignore_level_and_stay_finite(measure):
    x = TALKERS[0]
    each = [measure(x, y) for y in OUTPUTS]
    assert isinstance(each[0], float)
    for level in (1e-12, 1, 1e12):
        np.testing.assert_allclose(measure(level * x, level * OUTPUTS), each)
    assert np.isfinite([measure(x, 0 * x), measure(0 * x, x), measure(0 * x, 0 * x), measure(x, x)]).all()


def test_silence_gets_the_lowest_sdr():
    assert sdr(TALKERS[0], np.zeros(RATE)) == si_sdr(TALKERS[0], np.zeros(RATE)) == -100


def test_match_pairs_unequal_numbers_at_each_outputs_microphone():
    images = np.random.default_rng(2).normal(size=(3, 3, 500))
    outputs = images[[2, 0, 1], [0, 1, 2]] + 0.3 * images.sum(axis=0)
    assert match(images, outputs) == [(0, 1), (1, 2), (2, 0)]
    assert match(images[:, :1], outputs) == [(0, 1), (1, 2), (2, 0)]  # one microphone for all outputs
    assert match(images[:2], outputs) == [(0, 1), (1, 2)]
    assert match(images[:, :2], outputs[:2]) == [(0, 1), (2, 0)]
