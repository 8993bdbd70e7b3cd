from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.signal import fftconvolve, lfilter, resample_poly

import flowbss as fb
from flowbss.audio import as_recording
from flowbss.capture.classifier import PLAYBACK, PROCESSED, STRETCH, classify
from flowbss.capture.windows import Tape, decimated

RATE, SAMPLES = 8000, 96000
TIME = np.arange(SAMPLES) / RATE
SEEDS = pytest.mark.parametrize("seed", range(3))


@cache
def voice(seed):
    """Synthetic syllables of gliding harmonics, in phrases that differ in level, over a faint hiss."""
    rng, sound, at = np.random.default_rng(seed), np.zeros(2 * SAMPLES), 0
    usual = rng.uniform(100, 220)
    while at < SAMPLES:
        level = 10 ** rng.uniform(-0.3, 0.3)
        for length in rng.integers(1200, 2800, rng.integers(2, 7)):
            pitch = usual * np.linspace(*rng.uniform(0.9, 1.1, 2), length) * rng.uniform(0.85, 1.15)
            harmonics = np.sin(np.outer(np.arange(1, 13), 2 * np.pi * pitch.cumsum() / RATE))
            vowel = rng.uniform(0.3, 1, 12) / np.arange(2, 14)
            sound[at : at + length] = level * vowel @ harmonics * np.hanning(length) ** 0.5
            at += length
        at += rng.integers(1000, 5000)
    return 0.05 * sound[:SAMPLES] / sound[:SAMPLES].std() + rng.normal(0, 1e-4, SAMPLES)


def later(sound, seconds):
    return np.pad(sound, (round(seconds * RATE), 0))[:SAMPLES]


def room(sound, seed, echoes=0.5):
    """The direct sound, and a tail that dies away in 0.3 s and has `echoes` times its amplitude."""
    tail = np.random.default_rng(seed).normal(size=2400) * np.logspace(0, -3, 2400) * (np.arange(2400) > 30)
    return sound + echoes * fftconvolve(sound, tail / np.linalg.norm(tail))[:SAMPLES]


def noisy(channels):
    return channels + np.random.default_rng(0).normal(0, 3e-4, np.shape(channels))


def array(seed, *sounds):
    """Three microphones 2 cm apart, which hear each sound from its own side."""
    spectra = np.fft.rfft([room(sound, seed + n) for n, sound in enumerate(sounds)])
    delays = np.outer(np.arange(3), np.linspace(-1, 1, len(sounds)))[..., None] * 0.02 / 343
    turns = np.exp(-2j * np.pi * delays * np.fft.rfftfreq(SAMPLES, 1 / RATE))
    return list(noisy(np.fft.irfft((spectra * turns).sum(axis=1))))


def talk(seed):
    return array(seed, voice(seed), voice(seed + 10))


def lavaliers(seed, count, decibels):
    voices = [voice(seed + 10 * n) for n in range(count)]
    bleed = [
        sum(later(room(voices[n], seed + 7 * n + own, 1), 0.004) for n in range(count) if n != own)
        for own in range(count)
    ]
    return list(noisy(np.array(voices) + 10 ** (-decibels / 20) * np.array(bleed) / np.sqrt(2)))


def regulated(sound, seconds=0.25):
    step = 1 / (seconds * RATE)
    return sound * np.minimum(0.08 / np.sqrt(lfilter([step], [1, step - 1], sound**2) + 1e-6), 8)


def found(channels, rate=RATE):
    audio = resample_poly(np.transpose(channels), rate, RATE)
    return classify(as_recording(audio, rate), range(len(channels)))


@SEEDS
@pytest.mark.parametrize("late", [0, 0.1])
def test_a_processed_output_is_found_in_any_place(seed, late):
    channels = talk(seed)
    channels.insert(seed, later(regulated(np.mean(channels, axis=0)), late))
    assert found(channels) == {seed: PROCESSED}


def test_two_processed_outputs_do_not_outvote_two_microphones():
    first, _, last = talk(0)
    outputs = [later(regulated(first + last), 0.06), later(regulated(first, 0.4), 0.06)]
    assert found([*outputs, first, last]) == {0: PROCESSED, 1: PROCESSED}


@SEEDS
@pytest.mark.parametrize("lead", [0.003, 0.3])
def test_a_playback_reference_is_found_in_any_place(seed, lead):
    played = voice(seed + 20)
    channels = array(seed, voice(seed), later(played, lead))
    channels.insert(seed, played)
    assert found(channels) == {seed: PLAYBACK}


@pytest.mark.slow
def test_a_reference_that_is_found_becomes_the_playback():
    played = voice(20).astype(np.float32)
    sound = np.transpose([played, *array(0, voice(0), later(played, 0.05))])
    graph = fb.load("speakerphone")
    result, stream = graph.run(sound, RATE), graph.stream(RATE, 4)
    np.testing.assert_array_equal(result["input.playback"].data[0], played)
    assert "Channel 1 was taken as what the loudspeaker played." in result.notes
    stream.process(sound)
    assert (stream.runner.playback, stream.runner.live) == (0, [1, 2, 3])


def test_a_stereo_reference_is_found():
    left, right = voice(20) + 0.3 * voice(21), voice(21) + 0.3 * voice(20)
    microphones = array(0, voice(0), later(left / 2, 0.05), later(right / 2, 0.05))
    assert found([*microphones, left, right]) == {3: PLAYBACK, 4: PLAYBACK}


def test_a_reference_is_found_after_long_silence_and_without_double_talk():
    turn = TIME % 4 < 2
    played = voice(20) * turn
    call = [*array(0, voice(0) * ~turn, later(played, 0.05)), played]
    assert found(np.hstack([[*talk(1), 0 * TIME]] * 4 + [call])) == {3: PLAYBACK}


def test_one_microphone_is_left_only_on_strong_evidence():
    played = voice(20)
    microphone = array(0, voice(0), later(played, 0.05))[0]
    assert found([microphone, played]) == {}  # the two sides of a call
    assert found([regulated(microphone), microphone]) == {0: PROCESSED}


@pytest.mark.parametrize("rate", [11025, 44100, 96000])
def test_the_rate_does_not_matter(rate):
    played = voice(20)
    first, _, last = array(0, voice(0), later(played, 0.05))
    assert found([first, played, last, later(regulated(first), 0.05)], rate) == {1: PLAYBACK, 3: PROCESSED}


def changed(channels, change):
    return [change(channels[0]), *channels[1:]]


def wind(sound):
    gusts = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=SAMPLES)) * (np.sin(2 * TIME) > 0.3)
    return sound + 0.03 * gusts


MICROPHONES = {
    "array": talk,
    "late": lambda seed: changed(talk(seed), lambda x: later(x, 0.07)),
    "very late": lambda seed: changed(talk(seed), lambda x: later(x, 3)),
    "drifting": lambda seed: changed(talk(seed), lambda x: np.interp(TIME * 1.00008, TIME, x)),
    "clipped": lambda seed: changed(talk(seed), lambda x: (9 * x).clip(-1, 1)),
    "turned down": lambda seed: changed(talk(seed), lambda x: x * np.where(TIME < 6, 1, 0.3)),
    "dropping out": lambda seed: changed(talk(seed), lambda x: x * (abs(TIME - 6) > 2)),
    "two lavaliers": lambda seed: lavaliers(seed, 2, 25),
    "four lavaliers": lambda seed: lavaliers(seed, 4, 10 + 7 * seed),
    "late lavalier": lambda seed: changed(lavaliers(seed, 2, 20), lambda x: later(x, 0.2)),
    "dying lavalier": lambda seed: changed(lavaliers(seed, 3, 20), lambda x: x * (TIME < 4)),
    "wind on the far one": lambda seed: noisy([voice(seed), wind(later(room(voice(seed), seed), 0.005))]),
    "directional": lambda seed: noisy(np.array([[1, 0.3], [0.4, 1]]) @ [voice(seed), 0.5 * voice(seed + 10)]),
}


@SEEDS
@pytest.mark.parametrize("case", MICROPHONES)
def test_microphones_are_kept(case, seed):
    channels = np.array(MICROPHONES[case](seed))
    assert found(channels) == {}
    assert found(channels[:, 3 * RATE : 6 * RATE]) == {}


def test_a_long_clean_recording_is_not_read_to_its_end():
    recording, read = as_recording(np.tile(talk(0), 8).T, RATE), []

    def blocks(size):
        for block in recording.blocks(size):
            read.append(len(block))
            yield block

    assert classify(replace(recording, blocks=blocks), range(3)) == {}
    assert 0 < sum(read) < recording.samples / 2


@pytest.mark.parametrize(("rate", "channels"), [(8000, 2), (22050, 9)])
def test_the_low_band_adds_up_runs_of_samples(rate, channels):
    factor = rate // 4000
    audio = np.random.default_rng(0).normal(size=((STRETCH + 777) * factor + 1, channels)).astype("f4")
    low = np.hstack(list(decimated(as_recording(audio, rate), [1, 0], factor, STRETCH)))
    np.testing.assert_allclose(low, audio[:-1, [1, 0]].reshape(-1, factor, 2).sum(axis=1).T, atol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_a_tape_reads_any_rising_stretches(seed):
    rng = np.random.default_rng(seed)
    audio = rng.normal(size=(300, 2)).astype("f4")
    tape, padded = (
        Tape.of(as_recording(audio, RATE), rng.integers(1, 400)),
        np.pad(audio, ((200, 400), (0, 0))),
    )
    for start in np.sort(rng.integers(-200, 450, 12)):
        stop = start + rng.integers(0, 150)
        np.testing.assert_array_equal(tape.read(start, stop), padded[start + 200 : stop + 200])
