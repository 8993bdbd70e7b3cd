"""The seats' mixture model loses nobody whom the fingerprints found."""

from dataclasses import replace

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes import SeatModels
from flowbss_nodes.metrics import measures
from support.conversations import heard, speech

RATE, SECONDS, CHANGE = 8000, 16, 8


@pytest.mark.parametrize("parts", [3, 6])
def test_somebody_with_many_seats_that_are_alike_keeps_their_speech(parts):
    """As along a walk, each of the first talker's seats has only a part of every frame."""
    dry = speech(SECONDS, RATE, 0)
    dry[0, CHANGE * RATE :] = dry[1, : CHANGE * RATE] = 0
    result = fb.load("meeting").run(heard(dry, RATE, (-40, 35))[0], RATE)
    points, solos = result["points"], result["fingerprints"]
    early, spoken = points.speech.times < CHANGE, solos.alone.any(axis=0)
    dealt = np.arange(len(early)) % parts == np.arange(parts)[:, None]
    alone = np.vstack([dealt & early & spoken, ~early & spoken])

    seats = SeatModels().run(points, replace(solos, alone=alone))
    own = seats.alone @ np.where(early, 1, -1) > 0
    assert 0 < own.sum() < len(own)
    assert np.median(seats.shares[own].sum(axis=0)[early & spoken]) > 0.8
    assert np.median(seats.shares[own].sum(axis=0)[~early & spoken]) < 0.1


@pytest.mark.model
@pytest.mark.parametrize("seed", [0, 2])
def test_a_reply_of_under_a_second_gets_a_file(seed):
    dry, time, start, seconds = speech(10, RATE, seed), np.arange(10 * RATE) / RATE, 5, 0.7
    fullest = np.convolve(np.sqrt(abs(dry[1])), np.ones(int(seconds * RATE)), "valid").argmax()
    dry[1] = np.roll(dry[1], start * RATE - fullest) * (time >= start) * (time < start + seconds)
    dry[0] *= abs(time - start - 0.4) > 1.2
    mix, images = heard(dry, RATE, (-40, 35))
    talkers = fb.load("meeting", {"voices.type": "voices.network"}).run(mix, RATE).sources
    assert talkers.shape[1] == 2 and measures.si_sdr(images[1, :, 0], talkers.T).max() > 10


@pytest.mark.model
def test_a_number_that_is_too_high_does_not_cut_a_talker_into_parts():
    dry = speech(8, RATE, 0) * [[1], [0]]
    mix, images = heard(dry, RATE, (-40, 35))
    result = fb.choose(mix, RATE, sources=3).run()
    assert measures.si_sdr(images[0, :, 0], result.sources[:, 0]) > 20 and not result.sources[:, 1:].any()
    assert any("Only 1 of the 3 talkers" in note for note in result.notes)
