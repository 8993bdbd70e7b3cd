"""What the nodes of `meeting` conclude from a listener who is unsure, or wrong."""

from types import SimpleNamespace

import numpy as np
import pytest

from flowbss_nodes.meeting.evidence import is_monologue
from flowbss_nodes.meeting.speech import Speech

WINDOW = 300  # frames of 32 ms
GRID = SimpleNamespace(hop=512, size=2048, context=SimpleNamespace(rate=16_000))


def heard(local, weight=1.0):
    frames, nobody, two = np.arange(len(local)), 1 - local.max(axis=1), np.sort(local)[:, 1]
    one, weights = 1 - nobody - two, np.full(len(local), weight)
    return Speech(
        0.032 * frames, nobody, weight * one, weight * two, weight * local, frames // WINDOW, weights
    )


def monologue():
    """Its number changes with the window."""
    return np.repeat(np.eye(3), WINDOW, axis=0)


def test_doubt_about_a_second_voice_leaves_one():
    assert is_monologue(heard(monologue().clip(min=0.3)))


@pytest.mark.parametrize("reply", [(0, 1, 0), (1, 1, 0)])
def test_a_second_of_another_voice_makes_two(reply):
    local = monologue()
    local[100:131] = reply
    assert not is_monologue(heard(local))


def test_no_opinion_and_no_speech_are_not_one_voice():
    assert not is_monologue(heard(monologue(), weight=0))
    assert not is_monologue(heard(0 * monologue()))


def test_a_window_that_missed_a_known_seat_has_no_pauses():
    speech, seated = heard(np.zeros((3 * WINDOW, 3))), np.zeros(3 * WINDOW, bool)
    seated[100:105] = seated[400:460] = True
    pauses = speech.pauses_beside(seated, GRID).reshape(3, WINDOW)
    assert pauses.sum(axis=1).tolist() == [WINDOW - 5, 0, WINDOW]
