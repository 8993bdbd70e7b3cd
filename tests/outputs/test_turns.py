"""Turns from levels, muting, and RTTM."""

import numpy as np
import pytest
import soundfile

from flowbss.outputs.muting import FADE, HOLD, long_pauses, muted
from flowbss.outputs.turns import Levels, rttm
from flowbss.scenes.speech import bundled_voices, named
from flowbss.signals.turns import Turn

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


def turns_of(sound, cuts=1):
    levels = Levels(RATE, len(sound))
    for block in np.array_split(sound, cuts, axis=1):
        levels.add(block)
    return levels.turns()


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
    levels, spoken = Levels(rate, len(own)), np.zeros(len(own))
    levels.add(np.float32(own + 0.2 * (own.sum(axis=0) - own)))
    for talker, start, end in levels.turns():
        spoken[talker] += (end - start) / 6
    assert spoken[0] < 0.1 and spoken[1:].mean() > 0.75 and spoken[1:].min() > 0.6


def test_one_brief_word_is_a_turn():
    sound = outputs(0)
    sound[2, 22 * RATE : 22 * RATE + 640] = sound[0, 2 * RATE : 2 * RATE + 640]
    assert turns_of(sound)[-1] == (2, 22, 22.08)


@pytest.mark.parametrize("samples", [0, 5, 9000])
def test_silence_has_no_turns(samples):
    assert turns_of(np.zeros((2, samples), np.float32)) == []


def test_only_long_pauses_are_muted_and_smoothly():
    turns = [Turn(0, 3, 4), Turn(0, 6, 7), Turn(0, 12, 14)]
    pauses, ones = long_pauses(turns, 14 * RATE, RATE), np.ones((2, 14 * RATE), np.float32)
    gain, time = muted(ones, 0, pauses, RATE), np.arange(14 * RATE) / RATE
    assert (gain[1] == 1).all() and (ones == 1).all()
    assert (gain[0, (time > 3 - HOLD) & (time < 7 + HOLD)] == 1).all() and (
        gain[0, time > 12 - HOLD] == 1
    ).all()
    assert not gain[0, (time < 2) | (abs(time - 9.5) < 1.5)].any()
    assert abs(np.diff(gain)).max() < 1.01 / (FADE * RATE)
    blocks = [muted(ones[:, at : at + 777], at, pauses, RATE) for at in range(0, 14 * RATE, 777)]
    np.testing.assert_array_equal(np.concatenate(blocks, axis=1), gain)


@pytest.mark.parametrize(
    ("name", "id"),
    [("takes/my  call\n2.wav", "my_call_2"), ("会議\u3000a.flac", "会議_a"), ("", "recording")],
)
def test_pyannote_reads_the_file(tmp_path, name, id):
    from pyannote.database.util import load_rttm

    (tmp_path / "a.rttm").write_text(rttm([Turn(*turn) for turn in TRUTH], name), encoding="utf-8")
    read = load_rttm(tmp_path / "a.rttm")[id].itertracks(yield_label=True)
    assert [(label, span.start, round(span.end, 3)) for span, _, label in read] == [
        (f"source_{talker + 1}", start, end) for talker, start, end in TRUTH
    ]


@pytest.mark.parametrize(
    ("name", "id"), [("काम.wav", "काम"), ("कीम.wav", "कीम"), ("Re\u0301union 2.wav", "R\u00e9union_2")]
)
def test_the_file_id_keeps_combining_marks(name, id):
    assert rttm([Turn(0, 0, 1)], name).split()[1] == id


def test_rounding_takes_no_turn_past_its_end():
    for start, end in np.sort(np.random.default_rng(0).uniform(0, 100, (300, 2))):
        first, length = map(float, rttm([Turn(0, start, end)], "a").split()[3:5])
        assert first == pytest.approx(start, abs=5e-4) and end - 1e-3 < first + length <= end
