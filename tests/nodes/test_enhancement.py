"""The speakerphone's nodes against their equations, and the graph on synthetic voices."""

import numpy as np
import pytest

import flowbss as fb
from flowbss.arrays import SOUND_SPEED, Array
from flowbss_nodes import NearSpeech, NoiseTracker, ResidualEcho, RunningWiener, Stft
from flowbss_nodes.enhancement.interference import Interference

RATE = 16000


def spectra(sound, array=None):
    context = fb.Context(RATE, len(sound), array=array)
    audio = fb.Audio(context, sound.astype(np.float32), tuple(range(len(sound))))
    return Stft(size="32ms", window="sqrt_hann").run(audio=audio)


def voice(seconds, pitch=140):
    """Harmonics that glide, in syllables, for the second half of every second."""
    t = np.arange(seconds * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.2 * np.sin(5 * t))) / RATE
    return sum(np.sin(n * phase) / n for n in range(1, 25)) * np.sin(4 * np.pi * t) ** 2 * (t % 1 > 0.5)


def decibels(one, other):
    return 10 * np.log10(np.sum(np.abs(one) ** 2) / np.sum(np.abs(other) ** 2))


def test_the_noise_is_found_under_speech_and_after_it_has_grown():
    noise = 0.02 * np.random.default_rng(0).standard_normal((2, 8 * RATE))
    noise[:, : 2 * RATE] /= 30
    found = NoiseTracker(window=2).run(spectra=spectra(noise + voice(8))).power
    white = 0.02**2 * 256  # the variance, times the window's energy
    assert np.median(found[125:240]) == pytest.approx(white / 900, rel=0.25)
    assert np.median(found[-125:-5]) == pytest.approx(white, rel=0.25)


def test_the_residuals_share_is_learned_through_double_talk():
    rng = np.random.default_rng(0)
    echo, noise = rng.standard_normal((1, 5 * RATE)), 1e-3 * rng.standard_normal((2, 5 * RATE))
    left = 0.02 * rng.standard_normal((2, 5 * RATE))
    heard, quiet = spectra(left + noise + voice(5)), NoiseTracker().run(spectra=spectra(noise))
    found = ResidualEcho(excess=1).run(spectra=heard, echo=spectra(echo), noise=quiet).power
    assert np.median(found[-125:-5]) == pytest.approx(0.02**2 * 256, rel=0.3)


@pytest.mark.parametrize("channels", [2, 5])
def test_the_wiener_filter_is_its_equation(channels):
    rng = np.random.default_rng(channels)
    heard, node = spectra(rng.standard_normal((channels, 2000))), RunningWiener()
    shape = heard.data.shape[::-2]
    parts = [
        Interference(heard.grid, *np.float32([50 * rng.random(shape), rng.random(shape) / 3])) for _ in "ne"
    ]
    found = node.run(spectra=heard, noise=parts[0], residual=parts[1]).data[40, 0]
    speech, *shapes = np.zeros((3, channels, channels), complex)
    for t, x in enumerate(heard.data[40].T):
        point, unwanted = np.outer(x, x.conj()), 0
        for part, covariance in zip(parts, shapes, strict=True):
            covariance += part.pace[t, 40] * (point - covariance)
            unwanted = unwanted + part.power[t, 40] * channels * covariance / covariance.trace()
        total = speech + unwanted
        total += 1e-4 * max(total.trace().real, point.trace().real) * np.eye(channels)
        c = node.onset * max(0, 1 - channels / np.vdot(x, np.linalg.solve(total, x)).real)
        clean = x - unwanted @ np.linalg.solve(total + c * point, x)
        speech += (1 - np.exp(-0.008 / node.memory)) * (np.outer(clean, clean.conj()) - speech)
        assert found[t] == pytest.approx(clean[0], abs=0.02 * float(abs(x).max()))


SQUARE = [[0.03, 0.03], [-0.03, 0.03], [-0.03, -0.03], [0.03, -0.03]]


@pytest.mark.parametrize(
    ("positions", "true", "given"),
    [(SQUARE, 60, 60), (SQUARE, -135, -135), (SQUARE[:2], 30, 30), (SQUARE[1::-1], -140, -40)],
)
def test_activity_and_direction(positions, true, given):
    leads = np.array(positions) @ [np.sin(np.radians(true)), np.cos(np.radians(true))] / SOUND_SPEED
    wave = np.fft.irfft(np.fft.rfft(voice(2)) * np.exp(2j * np.pi * np.outer(leads, np.arange(RATE + 1) / 2)))
    sound = wave + 0.01 * np.random.default_rng(0).standard_normal(wave.shape)
    heard = spectra(sound, Array(version=1, positions=positions))
    noise = NoiseTracker().run(spectra=heard)
    none = Interference(heard.grid, 0 * noise.power, 0 * noise.pace)
    clean = RunningWiener().run(spectra=heard, noise=noise, residual=none)
    found = NearSpeech(hangover=0.1).run(clean=clean, spectra=heard, noise=noise, residual=none)
    assert not found.active[0, :60].any() and not found.active[0, 155:185].any()
    assert found.active[0, 205:245].all() and found.azimuth[0, -1] == pytest.approx(given, abs=5)


def streamed(mix, block=1 << 20):
    stream = fb.load("speakerphone").stream(RATE, mix.shape[1])
    parts = [stream.process(mix[start : start + block]) for start in range(0, len(mix), block)]
    return np.concatenate([*parts, stream.flush()])[stream.delay :, 0]


@pytest.mark.slow
@pytest.mark.parametrize("level", [1e-4, 0.3])
def test_the_graph_removes_noise_and_leaves_clean_speech_whole(level):
    talker = level * np.column_stack([np.roll(voice(4), lag) for lag in range(3)])
    noise = level * np.random.default_rng(0).standard_normal(talker.shape)
    noisy, near = talker + 0.15 * noise, talker[:, 0]
    output = streamed(noisy)
    assert decibels(noisy[:, 0] - near, output - near) > 6
    assert np.allclose(streamed(noisy, 777), output, atol=1e-3 * level)
    assert decibels(near, streamed(talker + 1e-3 * noise) - near) > 40
