import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from scipy.signal import fftconvolve, lfilter

from flowbss.audio import as_recording, open_recording
from flowbss.capture import capture
from flowbss.capture.survey import survey
from flowbss.errors import FlowbssError

RATE = 16000


def voice(seed, rate=RATE, pole=0.95):
    """Bass-heavy noise in syllables, at an RMS of 0.05."""
    noise = np.random.default_rng(seed).normal(size=3 * rate)
    sound = lfilter([1], np.poly([pole, pole]), noise) * np.sin(np.arange(3 * rate) / rate * 7 + seed) ** 2
    return 0.05 * sound / sound.std()


def pair(spacing=0.04, degrees=(-40, 35), rate=RATE, pole=0.95):
    """Two talkers at two microphones, with no room."""
    spectra = np.fft.rfft([voice(seed, rate, pole) for seed in (1, 2)])
    delays = spacing * np.sin(np.radians(degrees))[:, None] / 343
    delayed = spectra * np.exp(-2j * np.pi * delays * np.fft.rfftfreq(3 * rate, 1 / rate))
    return np.fft.irfft([spectra.sum(0), delayed.sum(0)]).T


def dithered(x):
    return np.round(x * 32768 + np.random.default_rng(0).triangular(-1, 0, 1, x.shape)) / 32768


X = pair()
MONO = X[:, [0, 0]]
PASSED = {
    "plain": X,
    "inverted microphone": X * [1, -1],
    "40 dB quieter": dithered(X * [1, 0.01]),
    "40 dB quieter and far away": np.stack([voice(1), 0.01 * voice(2)], axis=1),
    "40 dB quieter and white": np.stack([voice(1, pole=0), 0.01 * np.roll(voice(1, pole=0), 9)], axis=1),
    "coincident directional microphones": np.stack([voice(1), voice(2)], axis=1) @ [[1, 0.9], [0.9, 1]],
    "late start": np.concatenate([0 * X, 0 * X, dithered(pair(0.01, (-10, 10)))]),
}
REFUSED = {
    "silence": (0 * X, "silent"),
    "constant channel": (X * [1, 0], "only channel 1 is live"),
    "dither alone": (dithered(X * [0, 0.1]), "only channel 2 is live"),
    "copy": (MONO, "copies"),
    "inverted copy": (MONO * [1, -1], "copies"),
    "panned copy": (dithered(MONO * [0.3, 0.9]), "copies"),
    "rounded copy": (np.round(MONO * [0.3, 0.9] * 32768) / 32768, "copies"),
    "quiet dithered copy": (dithered(MONO * 0.02), "copies"),
    "three copies": (dithered(X[:, [0, 0, 0]]), "copies"),
}
LEVELS = pytest.mark.parametrize(("level", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1e-3, 100), (1, -0.3)])


@LEVELS
@pytest.mark.parametrize("case", PASSED)
def test_two_microphones_pass_at_any_level_and_offset(case, level, offset):
    audio = (level * (PASSED[case] + np.array([offset, -offset / 3]))).astype("f4")
    found = survey(as_recording(audio, RATE))
    mean = audio.mean(axis=0, dtype="f8")
    assert found.live == [0, 1]
    np.testing.assert_allclose(found.offset, mean, atol=1e-9 * level, rtol=1e-9)


@LEVELS
@pytest.mark.parametrize("case", REFUSED)
def test_refusals_hold_at_any_level_and_offset(case, level, offset):
    audio, cause = REFUSED[case]
    with pytest.raises(FlowbssError, match=cause):
        raise survey(
            as_recording(level * (audio + offset * np.linspace(1, -0.3, audio.shape[1])), RATE)
        ).refusal


@pytest.mark.parametrize("rate", [8000, 48000, 96000])
@pytest.mark.parametrize("degrees", [(-10, 10), (0, 20), (70, 90)])
def test_microphones_a_centimetre_apart_are_not_copies(rate, degrees):
    audio = dithered(0.2 * pair(0.01, degrees, rate, pole=1 - 800 / rate))
    assert survey(as_recording(audio, rate)).why == {}


@pytest.mark.parametrize("pan", [1, 0.8, 0.3])
@pytest.mark.parametrize("codec", ["MPEG_LAYER_III", "VORBIS", "OPUS"])
def test_lossy_coding_makes_no_second_microphone_and_hides_none(tmp_path, codec, pan):
    def coded(audio):
        path = tmp_path / ("a.mp3" if codec == "MPEG_LAYER_III" else "a.ogg")
        sf.write(path, dithered(audio * [1, pan]), RATE, codec)
        return as_recording(*sf.read(path))

    assert "copies" in survey(coded(voice(1, pole=0.8)[:, None])).refusal.message
    assert survey(coded(pair(0.02, pole=0.8))).why == {}


def test_steady_noise_at_close_microphones_is_no_copy():
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(2, 2 * RATE)))
    assert survey(as_recording(noise.T @ [[1, 1], [0, 0.2]], RATE)).why == {}


TIME = np.arange(len(X)) / RATE
SETTLINGS = {
    "ramp": np.minimum(TIME / 0.3, 1),
    "fast": 1 - np.exp(-TIME / 0.005),
    "slow": 1 - np.exp(-TIME / 2),
    "overshoot": 1 - np.exp(-TIME / 0.1) * np.cos(30 * TIME),
    "step": 1.0 * (TIME > 0.4),
}
FLOORS = {
    "exact": lambda x: x,
    "rounded": lambda x: np.round(x * 32768) / 32768,
    "dithered": dithered,
    "hissing": lambda x: x + np.random.default_rng(0).normal(0, 2e-3, len(x)),
    "without its baseline": lambda x: dithered(x) - fftconvolve(np.pad(x, 640, "edge"), SMOOTH, "valid"),
}
SMOOTH = np.hanning(1281) / 640


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("shape", SETTLINGS)
def test_an_input_that_only_settles_is_left_out(shape, floor):
    found = survey(as_recording(np.column_stack([FLOORS[floor](-0.48 * SETTLINGS[shape]), X]), RATE))
    assert found.live == [1, 2]
    assert floor == "without its baseline" or found.why == {0: "is an unconnected input"}


@pytest.mark.parametrize("shape", SETTLINGS)
def test_a_quiet_microphone_that_settles_is_live(shape):
    audio = np.column_stack([0.01 * voice(3) - 0.48 * SETTLINGS[shape], X])
    assert survey(as_recording(dithered(audio), RATE)).why == {}


def test_a_microphone_that_soon_dies_is_live():
    assert survey(as_recording(X * np.column_stack([TIME < 0.4, TIME >= 0]) * [0.1, 1], RATE)).why == {}


@pytest.mark.parametrize(
    ("audio", "channel", "why"),
    [(X * [0, 1], 1, {0: "is dead"}), (dithered(MONO), 0, {1: "is a copy of channel 1"})],
)
def test_the_last_microphone_is_named(audio, channel, why):
    found = survey(as_recording(audio, RATE))
    assert (found.live, found.why) == ([channel], why) and found.refusal


def test_channels_chosen_by_hand_are_not_judged_against_the_others():
    hiss = np.random.default_rng(0).normal(0, 1e-4, X.shape)
    assert survey(replace(as_recording(np.hstack([X, hiss]), RATE), mics=(3, 2))).live == [3, 2]


def test_an_array_only_loses_its_dead_and_repeated_channels():
    audio = np.column_stack([0 * X[:, 0], X[:, 0], X[:, 0], dithered(0 * X[:, 0]), X[:, 1]])
    found = survey(as_recording(audio, RATE))
    assert found.live == [1, 4]
    assert found.why == {0: "is dead", 2: "is a copy of channel 2", 3: "is dead"}


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_sample_is_located(value, word):
    audio = X.copy()
    audio[40000, 1] = value
    with pytest.raises(FlowbssError, match=rf"channel 2 holds {word} at 2\.500 s"):
        capture(as_recording(audio, RATE))


@pytest.mark.parametrize(
    ("audio", "cause"),
    [(X[:, 0], "mono"), (X[:7999], "too short"), (X * 1e-13, "silent"), (X * 1e15, "too large")],
)
def test_other_refusals(audio, cause):
    with pytest.raises(FlowbssError, match=cause):
        capture(as_recording(audio, RATE))


@pytest.mark.skipif("FLOWBSS_CORPUS" not in os.environ, reason="FLOWBSS_CORPUS is not set")
def test_the_corpus_is_judged_rightly():
    corpus = Path(os.environ["FLOWBSS_CORPUS"])
    usable = [path.with_name(path.name.replace(".truth", "")) for path in corpus.glob("awkward/*.truth.wav")]
    assert usable
    for path in [*usable, *corpus.glob("*/*/mix.wav")]:
        assert survey(open_recording([path])).why == {}, path
    for name, cause in {
        "all_zero": "is silent",
        "dead_channel": "is live",
        "dual_mono": "copies",
        "dual_mono_dithered": "copies",
        "inverted_copy": "copies",
        "one_nan": "NaN",
        "too_short": "too short",
        "mono": "is mono",
    }.items():
        with pytest.raises(FlowbssError, match=cause):
            capture(open_recording([corpus / "awkward" / f"{name}.wav"]))
