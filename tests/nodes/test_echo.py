"""The echo canceller, on echoes that scipy makes from known paths."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import fftconvolve

import flowbss as fb
from flowbss.scenes.speech import bundled_voices, read_speech
from flowbss_nodes.echo.canceller import EchoCanceller

RATE, SECONDS = 8000, 10


@cache
def voice(number, rate=RATE):
    speech = read_speech(
        list(bundled_voices().values())[number], rate, SECONDS * rate, np.random.default_rng(number)
    )
    return 0.05 * speech / speech.std()


def echo_of(played, delay, seed=0, rate=RATE):
    """At two microphones: a direct sound, and a room's tail 10 dB below it."""
    times = np.arange(int(0.1 * rate)) / rate
    paths = np.random.default_rng(seed).standard_normal((2, len(times))) * np.exp(-times / 0.02)
    paths *= 0.3 / np.linalg.norm(paths, axis=1, keepdims=True)
    paths[:, seed] += 1
    return fftconvolve(played[None], np.pad(paths, ((0, 0), (round(delay * rate), 0))), axes=1)[
        :, : len(played)
    ]


def audio(data, rate=RATE, **more):
    data = np.atleast_2d(data).astype(np.float32)
    return fb.Audio(fb.Context(rate, len(data)), data, tuple(range(len(data))), **more)


def cancelled(heard, played, rate=RATE, **settings):
    return EchoCanceller(**settings).run(audio=audio(heard, rate), playback=audio(played, rate)).audio.data


def removed(echo, left, start, end=SECONDS, rate=RATE):
    """dB, at the worse microphone."""
    echo, left = (np.sum(x[:, int(start * rate) : int(end * rate)] ** 2, axis=1) for x in (echo, left))
    return 10 * np.log10(echo / left).min()


def hiss(level=1e-4, rate=RATE):
    return level * np.random.default_rng(7).standard_normal((2, SECONDS * rate))


@pytest.mark.parametrize(("delay", "rate", "gain"), [(0, 8000, 1), (0.25, 8000, 1e-2), (0.1, 44100, 10)])
def test_it_finds_any_delay_at_any_rate_and_level(delay, rate, gain):
    echo, noise = gain * echo_of(voice(0, rate), delay, rate=rate), gain * hiss(rate=rate)
    left = cancelled(echo + noise, voice(0, rate), rate, tail=100) - noise
    assert removed(echo, left, 5, rate=rate) > 30


def test_it_learns_and_holds_while_a_near_talker_never_stops():
    echo, near = echo_of(voice(0), 0.03), voice(1) + hiss()
    assert removed(echo, cancelled(echo + near, voice(0), tail=100) - near, 5) > 18


@pytest.mark.parametrize(("delay", "seed", "gain"), [(0.1, 3, 1), (0.22, 0, 1), (0.01, 0, 1), (0.1, 0, 2)])
def test_it_is_back_three_seconds_after_a_change(delay, seed, gain):
    old, new, noise = echo_of(voice(0), 0.1), gain * echo_of(voice(0), delay, seed), hiss(3e-3)
    spliced = np.hstack([old[:, : 5 * RATE], new[:, 5 * RATE :]])
    changed, steady = (cancelled(echo + noise, voice(0), tail=100) for echo in (spliced, new))
    assert removed(new, steady, 8) > 20 and removed(steady, changed, 8) > -3


def test_it_stops_subtracting_when_the_loudspeaker_is_muted():
    near = voice(1) + hiss()
    heard = near + echo_of(voice(0), 0.02) * (np.arange(SECONDS * RATE) < 5 * RATE)
    assert removed(near, cancelled(heard, voice(0)) - near + 1e-9, 5.5) > 30


def test_it_models_a_loudspeaker_that_compresses():
    played = voice(0)
    distorted = np.tanh(played * 2.5) / 2.5
    linear = played * (played @ distorted) / (played @ played)
    echo = echo_of(distorted, 0.02)
    best_linear = removed(echo, echo - echo_of(linear, 0.02), 6)
    assert removed(echo, cancelled(echo + hiss(), played, tail=100), 6) > best_linear + 4


@pytest.mark.parametrize(
    "wrong", ["silent", "another voice", "noise", "late", "a microphone", "a late microphone"]
)
def test_a_wrong_reference_changes_nothing(wrong):
    heard = (echo_of(voice(0), 0.02) + voice(1) + hiss()).astype(np.float32)
    played = {
        "silent": 0 * voice(0),
        "another voice": voice(2),
        "noise": np.random.default_rng(1).standard_normal(SECONDS * RATE),
        "late": np.roll(voice(0), RATE // 5),
        "a microphone": heard[1] / 2,
        "a late microphone": np.roll(heard[0], RATE // 25),
    }[wrong]
    assert np.array_equal(cancelled(heard, played), heard)


def test_a_rehearsal_cancels_the_first_second_too():
    echo = echo_of(voice(0), 0.05)
    cold, rehearsed = (cancelled(echo + hiss(), voice(0), tail=100, rehearse=seconds) for seconds in (0, 5))
    assert removed(echo, rehearsed, 0, 1) > 25 > removed(echo, cold, 0, 1)


@pytest.mark.parametrize("rehearse", [0, 1])
def test_cuts_change_nothing_and_the_images_and_marks_keep_step(rehearse):
    samples, rng = 2 * RATE + 17, np.random.default_rng(0)
    near, played = (voice(1) + hiss())[:, :samples].astype(np.float32), voice(0)[:samples]
    heard, marks = near + echo_of(played, 0.02), rng.random(samples) < 0.5
    node, cuts = EchoCanceller(rehearse=rehearse), [0, *np.sort(rng.integers(0, samples, 60)), samples]
    state, parts = node.start(), []
    for a, b in pairwise(cuts):
        chunk = audio(
            heard[:, a:b], images=fb.Images.of([near[:, a:b]]), final=b == samples, spoiled=marks[a:b]
        )
        parts.append(node.step(state, chunk, audio(played[a:b])))
    output = np.hstack([part.audio.data for part in parts])
    assert np.array_equal(output, cancelled(heard, played, rehearse=rehearse))
    assert np.array_equal(np.hstack([next(iter(part.audio.images)) for part in parts]), near)
    assert np.array_equal(np.hstack([p.audio.spoiled for p in parts if p.audio.data.size]), marks)
    echo = np.hstack([part.echo.data for part in parts])
    assert echo.any() and np.allclose(echo[0] + output[0], heard[0], atol=1e-6)


def test_a_call_loses_its_echo_and_the_other_side_stays_as_it_was():
    sides = np.array([voice(0), voice(1)]) + hiss()
    echo = 0.3 * echo_of(voice(0), 0.3)[:1]
    heard = (sides + np.vstack([0 * echo, echo])).astype(np.float32)
    output = fb.load("sides").nodes["lines"].run(audio=audio(heard)).data
    assert removed(echo, output[1:] - sides[1:], 0) > 10
    assert np.array_equal(output[0], heard[0])


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [1, 5])
def test_separate_takes_the_loudspeaker_out_and_its_graph_replays(repeats, tmp_path):
    near = np.array([voice(1), np.roll(voice(1), 2)]) + hiss()
    mix = np.tile(np.vstack([near + 2 * echo_of(voice(0), 0.04), voice(0)]), repeats).T
    chosen = fb.choose(mix, RATE, playback=2, model="none")
    talkers = chosen.run().sources
    assert talkers.shape[1] == 1
    assert removed(near[:1], talkers.T[:, : SECONDS * RATE] - near[:1], 0) > 12
    assert np.allclose(
        fb.parse(chosen.graph.to_yaml()).run(mix, RATE, playback=2).sources, talkers, atol=1e-4
    )
