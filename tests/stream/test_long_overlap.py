"""Long files in which people talk at once."""

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes.metrics.measures import sdr
from support.mixtures import scene

RATE = 8000


def looped(seconds, mics, spans):
    """The circle's talkers, each heard only in their spans of seconds, over steady noise."""
    once = scene("circle", sample_rate=RATE).images[:, :, mics]
    time = np.arange(seconds * RATE) / RATE
    heard = [sum((first <= time) & (time < last) for first, last in own) for own in spans]
    images = np.tile(once[: len(spans)], (1, seconds // 10, 1)) * np.array(heard)[:, :, None]
    noise = np.random.default_rng(0).standard_normal(images.shape[1:]) * once.std() / 300
    return images.sum(axis=0) + noise, images[:2, :, 0]


def gains(outputs, mix, talkers, first, last):
    """(talker, output) in dB."""
    part = slice(first * RATE, last * RATE)
    return np.array([sdr(each[part], outputs[part].T) - sdr(each[part], mix[part, 0]) for each in talkers])


@pytest.mark.parametrize(("start", "least"), [(22, 12), (27, 10)])
def test_a_passing_third_voice_leaves_the_two_in_their_outputs(start, least):
    both = [(0, start), (start + 8, 60)]
    mix, talkers = looped(60, [0, 3], [both, both, [(start, start + 8)]])
    outputs = fb.load("mobile-plus").run(mix, RATE).sources
    order = gains(outputs, mix, talkers, 10, 20).argmax(axis=1)
    assert gains(outputs, mix, talkers, start + 8, 60)[[0, 1], order].min() > least


def test_a_voice_that_held_an_output_gives_it_up_after_leaving():
    mix, talkers = looped(70, [0, 3], [[(0, 10), (30, 70)], [(30, 70)], [(10, 30)]])
    assert gains(fb.load("mobile-plus").run(mix, RATE).sources, mix, talkers, 60, 70).max(axis=1).min() > 12


def test_brief_talk_in_a_long_quiet_file_is_counted_and_separated():
    mix, talkers = looped(120, [0, 2, 4], [[(62, 68)]] * 2)
    outputs = fb.load("array-plus").run(mix, RATE).sources
    assert outputs.shape[1] == 2 and gains(outputs, mix, talkers, 62, 68).max(axis=1).min() > 12
