"""The seats' mixture model loses nobody whom the fingerprints found."""

from dataclasses import replace

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes import SeatModels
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
