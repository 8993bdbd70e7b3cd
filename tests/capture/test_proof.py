"""Calls, gates and thumps are left alone, and slips are undone."""

import numpy as np
import pytest
from scipy import signal

from flowbss.audio import as_recording
from flowbss.capture import LiveCapture, capture
from flowbss.capture.slips import Slip, find_slips, spliced
from support.conversations import speech

RATE, SECONDS = 8000, 20
TIME = np.arange(SECONDS * RATE) / RATE


def turns(share=0.5):
    """(talker, sample): in every 4 s the second talker has this share, and each fades in and out."""
    phase, edge = TIME % 4, 4 * (1 - share)
    gates = np.clip(
        10 * np.array([np.minimum(phase, edge - phase), np.minimum(phase - edge, 4 - phase)]), 0, 1
    )
    dry = speech(SECONDS, RATE, 1)
    return 0.05 * dry / dry.std() * gates**3


def hiss(level=1e-4):
    return np.random.default_rng(0).normal(0, level, (len(TIME), 2))


def lavaliers(seed=0):
    paths = (
        0.02
        * np.random.default_rng(seed).standard_normal((2, 800, 2))
        * np.exp(-np.arange(800) / 300)[:, None]
    )
    paths[:, :30] = 0
    paths[0, 0, 0] = paths[1, 0, 1] = 1
    paths[0, 20, 1] = paths[1, 20, 0] = 0.2
    return signal.fftconvolve(turns()[:, :, None], paths, axes=1)[:, : len(TIME)].sum(axis=0) + hiss()


def call(share, noise, echo=0.0, late=0):
    near, far = turns(share)
    return np.c_[near + echo * np.roll(far, late), far] + hiss(noise)


@pytest.mark.parametrize("share", [0.08, 0.5])
@pytest.mark.parametrize("noise", [0, 1e-4])
@pytest.mark.parametrize(("echo", "late"), [(0, 0), (0.2, 1600), (0.7, 800)])
def test_the_sides_of_a_call_are_left_as_they_are(share, noise, echo, late):
    recording = as_recording(call(share, noise, echo, late), RATE)
    found = capture(recording)
    assert found.sides and not found.notes and found.recording is recording


def test_a_loopback_is_not_dead_between_its_turns():
    found = capture(as_recording(call(0.5, 0, 0.7, 5) + hiss() * [1, 0], RATE))
    assert found.sides and not found.notes


@pytest.mark.parametrize("late", [5, 800])
@pytest.mark.parametrize("seldom", [0, 1])
def test_an_echoing_side_may_speak_only_once(seldom, late):
    sides = turns() * (TIME % 2 > 0.3)
    sides[seldom] *= abs(TIME - 10) < 2
    near, far = sides
    found = capture(as_recording(np.c_[near + 0.5 * np.roll(far, late), far] + hiss() * [1, 0], RATE))
    assert found.sides and not found.notes


@pytest.mark.parametrize("noise", [0, 1e-5])
def test_a_stream_keeps_a_silent_side(noise):
    stream, live = LiveCapture(RATE, 2, None, 250), []
    for hop in call(0.5, noise).astype(np.float32).reshape(-1, 250, 2):
        stream.mend(hop, final=False)
        live.append(len(stream.live))
    assert set(live[len(live) // 4 :]) == {2} and not stream.notes


def test_a_microphone_that_keeps_dropping_out_is_no_call():
    mix = lavaliers()
    mix[(TIME % 6 > 3) & (TIME % 6 < 4.7), 1] = 0
    found = capture(as_recording(mix, RATE))
    assert not found.sides and "Channel 1 was the only live microphone from 3.00" in found.notes[0]


def test_a_thump_is_no_offset():
    thump = np.sin(2 * np.pi * 6 * TIME) * np.exp(-abs(TIME - 9) / 0.3)
    found = capture(as_recording(lavaliers() + 0.3 * thump[:, None], RATE))
    assert not found.notes and not found.sides


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by", [-700, -32, 32])
def test_a_slip_is_undone_to_the_sample(seed, by):
    whole, at = lavaliers(seed), 9 * RATE
    mix = whole.copy()
    mix[at:, 1] = np.roll(whole[:, 1], by)[at:]
    found = capture(as_recording(mix, RATE))
    (slip,) = (note for note in found.notes if "slipped" in note)
    assert f"by {1000 * by / RATE:+.1f} ms" in slip
    kept = (abs(TIME - 9) > 0.5) & (TIME < SECONDS - 0.2)
    np.testing.assert_allclose(
        found.recording.read()[kept] - found.offset, (whole - whole.mean(0))[kept], atol=1e-3
    )


@pytest.mark.parametrize("seed", range(3))
def test_echoes_tell_a_slip_from_a_change_of_talker(seed):
    """The talkers' delays differ by 40 samples too."""
    mix = lavaliers(seed)
    assert find_slips(as_recording(mix, RATE), 0, 1) == (0, [])
    mix[9 * RATE :, 1] = np.roll(mix[:, 1], 40)[9 * RATE :]
    (slip,) = find_slips(as_recording(mix, RATE), 0, 1)[1]
    assert slip.by == 40 and abs(slip.sample - 9 * RATE) < RATE


@pytest.mark.parametrize("size", [1, 5, 12])
def test_splicing_pads_what_was_dropped_and_cuts_what_was_added(size):
    ramp = np.arange(1.0, 13)
    mended = spliced(as_recording(np.c_[ramp, ramp], RATE), {1: [Slip(2, -2), Slip(7, 3)]})
    expected = [1, 2, 0, 0, 3, 4, 5, 9, 10, 11, 12, 0]
    assert np.concatenate(list(mended.blocks(size))).T.tolist() == [ramp.tolist(), expected]
