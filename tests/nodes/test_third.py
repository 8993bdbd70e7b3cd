"""A third talker at a pair is found by listening to the two outputs."""

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes import LevelVoices, NetworkVoices, ThirdTalker
from flowbss_nodes.metrics.crowding import Crowding
from support.conversations import heard, speech
from support.mixtures import scene

RATE = 8000


def third(listener, rows, lead):
    audio = fb.Audio(fb.Context(RATE, 2), np.float32(rows), (0, 0))
    return ThirdTalker().run(audio=audio, crowding=Crowding(lead, 1), voices=listener().run(audio=audio))


@pytest.mark.model
def test_two_voices_in_one_output_outweigh_the_directions():
    a, b, c, _ = np.concatenate([speech(6, RATE, seed) for seed in (1, 3)])
    assert third(NetworkVoices, [a, b + c], lead=0.41).found
    assert not third(NetworkVoices, [a + 0.1 * b, b + 0.1 * a], lead=0.7).found


@pytest.mark.parametrize(("lead", "found"), [(0.45, False), (0.55, True)])
def test_without_the_network_the_directions_decide(lead, found):
    assert third(LevelVoices, speech(2, RATE, 0), lead).found == found


@pytest.mark.model
@pytest.mark.parametrize("silence", [0, 20])
def test_three_in_an_echoing_room_get_three_files(silence):
    talkers = [{"direction": each} for each in (-50, 0, 50)]
    made = scene(seconds=8, room__rt60=0.5, talkers=talkers)
    assert not fb.load("mobile-plus").run(made.mix, made.rate)["crowding"].sure
    mix = np.vstack([np.zeros((silence * made.rate, 2)), made.mix])
    assert fb.separate(mix, made.rate).shape[1] == 3


@pytest.mark.parametrize("changed", [True, False])
def test_a_third_who_takes_over_halfway_is_noted(changed):
    dry = speech(22, RATE, 1)
    dry[1, 11 * RATE :] = speech(11, RATE, 3)[0]
    mix, _ = heard(dry, RATE, (-40, 35), move=(11, 70 if changed else 35))
    notes = fb.load("mobile-plus").run(mix, RATE).notes
    assert any("taken over" in note for note in notes) == changed


@pytest.mark.model
@pytest.mark.parametrize("seed", range(2))
def test_two_in_loud_hiss_are_not_three_though_they_leak(seed):
    mix, _ = heard(speech(8, RATE, seed), RATE, (-45, 0), rt60=0.5)
    hiss = 0.3 * mix.std() * np.random.default_rng(seed).standard_normal(mix.shape)
    assert fb.choose(mix + hiss, RATE).graph.name != "babble"
