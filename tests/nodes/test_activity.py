"""Voice activity by level: runs, turns, and samples of a recording's speech."""

import re

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss.scenes.speech import bundled_voices, named
from flowbss_nodes import LevelTurns, Sample
from flowbss_nodes.activity.runs import bridged, hysteresis, runs
from flowbss_nodes.activity.vad import levels

RATE = 8000
TRUTH = [(0, 1, 5), (1, 4, 9), (2, 11, 13), (0, 12, 18), (1, 19, 19.6)]


def outputs(seed, gains=(1, 1, 1)):
    """Syllables of noise in their turns, each leaking into the others at -18 dB, over faint noise."""
    rng, time = np.random.default_rng(seed), np.arange(24 * RATE) / RATE
    own = np.zeros((3, len(time)))
    for talker, start, end in TRUTH:
        syllables = 0.2 + abs(np.sin(2 * np.pi * rng.uniform(1.5, 3) * time))
        own[talker] += gains[talker] * syllables * (time >= start) * (time < end) * rng.normal(size=len(time))
    return np.float32(own + 0.125 * (own.sum(axis=0) - own) + 0.003 * rng.normal(size=own.shape))


def learned(node, sound, cuts=1, rate=RATE, spoiled=None, **context):
    """What a node makes of sound (channel, sample) that comes in so many chunks."""
    state, context = node.start(), fb.Context(rate, len(sound), **context)
    for number, at in enumerate(np.array_split(np.arange(sound.shape[1]), cuts), 1):
        marks = None if spoiled is None else spoiled[at]
        chunk = fb.Audio(context, sound[:, at], tuple(range(len(sound))), final=number == cuts, spoiled=marks)
        node.fold(state, chunk)
    return node.learn(state)


def turns_of(sound, cuts=1, rate=RATE):
    return list(learned(LevelTurns(), sound, cuts, rate).turns)


@pytest.mark.parametrize("seed", range(3))
def test_leakage_is_no_turn_at_any_level_and_however_the_sound_is_cut(seed):
    sound = outputs(seed, (1, 0.6, 1.3)) * np.float32(100.0 ** (seed - 1))
    np.testing.assert_allclose(
        turns_of(sound), TRUTH, atol=0.25
    )  # the collar that diarization is scored with
    assert turns_of(sound, 701) == turns_of(sound)


def test_a_hum_or_a_slam_hides_no_turn():
    hum = np.float32(3 * np.sin(2 * np.pi * 50 * np.arange(24 * RATE) / RATE))
    lone = outputs(0, (1, 0, 0))[:1]
    np.testing.assert_allclose(turns_of(lone + hum), [(0, 1, 5), (0, 12, 18)], atol=0.05)
    lone[0, 2 * RATE : 2 * RATE + 800] *= 1000
    np.testing.assert_allclose(turns_of(lone), [(0, 1, 5), (0, 12, 18)], atol=0.05)


def test_talkers_are_found_in_a_crowd_that_never_pauses_and_a_silent_one_is_not():
    """Eleven synthetic voices talk for 6 s, and each leaks into every other output at -14 dB."""
    rate = soundfile.info(named("low_1")).samplerate
    own = np.array([soundfile.read(named(name), 6 * rate, rate)[0] for name in bundled_voices()])
    own /= own.std(axis=1, keepdims=True)
    own[0] = 0
    spoken = np.zeros(len(own))
    for talker, start, end in turns_of(np.float32(own + 0.2 * (own.sum(axis=0) - own)), rate=rate):
        spoken[talker] += (end - start) / 6
    assert spoken[0] < 0.1 and spoken[1:].mean() > 0.75 and spoken[1:].min() > 0.6


def test_one_brief_word_is_a_turn():
    sound = outputs(0)
    sound[2, 22 * RATE : 22 * RATE + 640] = sound[0, 2 * RATE : 2 * RATE + 640]
    assert turns_of(sound)[-1] == (2, 22, 22.08)


@pytest.mark.parametrize("samples", [0, 5, 9000])
def test_silence_has_no_turns(samples):
    assert turns_of(np.zeros((2, samples), np.float32)) == []


def test_levels_are_the_energies_of_the_sound_and_of_its_difference():
    sound = np.random.default_rng(0).normal(size=(2, 107))
    frames = sound[:, :100].reshape(2, 5, 20)
    np.testing.assert_allclose(levels(sound, 20), [(frames**2).sum(2), (np.diff(frames) ** 2).sum(2)])


@pytest.mark.parametrize("seed", range(20))
def test_runs_and_hangover_agree_with_regular_expressions(seed):
    active = np.random.default_rng(seed).random(3 * seed) < 0.3
    text = "".join("x" if each else "." for each in active)
    assert runs(active) == [found.span() for found in re.finditer("x+", text)]
    assert runs(bridged(active, 0.1, 0.3)) == [found.span() for found in re.finditer(r"x(\.{0,2}x)*", text)]


@pytest.mark.parametrize("finer", [1, 2, 4])
def test_hysteresis_counts_in_seconds(finer):
    score = np.repeat([0, 2, 5, 0, 5, 2, 0, 0, 0, 2, 5, 2, 0], finer)
    active = hysteresis(score, 0.1 / finer, low=1, high=4, pause=0.2, lasting=0.2)
    assert runs(active) == [(finer, 6 * finer)]


def numbered(talk, count=200):
    """Pieces of half a second. The second channel holds each one's number."""
    rng, bursts = np.random.default_rng(0), np.repeat([1, 5], 2000)
    pieces = [
        [rng.standard_normal(4000) * (bursts if n in talk else 1), np.full(4000, n)] for n in range(count)
    ]
    return np.float32(np.concatenate(pieces, axis=1))


def chosen(sound, cuts=7, **parameters):
    clip = learned(Sample(seconds=5, piece=0.5, **parameters), sound, cuts)
    return clip.data[1, ::4000].astype(int).tolist()


@pytest.mark.parametrize("talk", [range(0), range(70, 73), range(0, 200, 3), range(200)])
def test_a_sample_is_spread_over_the_speech(talk):
    numbers = chosen(sound := numbered(talk))
    assert numbers == chosen(sound, 1) == chosen(sound, 333)
    if talk:
        assert len(numbers) == min(10, len(talk)) and set(numbers) <= set(talk)
        assert np.diff([talk[0], *numbers, talk[-1]]).max() <= 40
    else:
        assert numbers == list(range(10))


def test_a_short_recording_is_sampled_whole_but_for_what_is_spoiled():
    sound = numbered([2, 3], 10)[:, :-7]
    spoiled = abs(np.arange(sound.shape[1]) - 9000) < 50
    clip = learned(Sample(seconds=5, piece=0.5), sound, 13, spoiled=spoiled)
    np.testing.assert_array_equal(clip.data, sound * ~spoiled)
    assert learned(Sample(), sound[:, :0]).data.shape == (2, 0)


def test_a_sample_holds_no_more_as_the_recording_goes_on():
    node, chunk = Sample(seconds=5, piece=0.5), numbered([0, 1, 2], 5)
    state = node.start()
    for _ in range(300):
        node.fold(state, fb.Audio(fb.Context(RATE, 2), chunk, (0, 1), final=False))
        assert len(state.spoken) + len(state.steady) <= 20


def test_the_context_follows_the_sampled_microphones():
    array = fb.load_array("dhma")
    sound = np.float32(np.arange(60)[:, None] * np.ones(100))
    clip = learned(Sample(microphones=2), sound, sources=5, array=array)
    assert clip.data[:, 0].tolist() == [0, 30] and clip.references == (0, 1)
    assert (clip.context.microphones, clip.context.sources) == (2, 2)
    assert clip.context.array.positions == (array.positions[0], array.positions[30])
