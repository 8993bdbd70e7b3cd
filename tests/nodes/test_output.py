"""Muting, the background, and the talkers at every microphone."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes import AllMics, Background, Mute

RATE = 8000


def audio(data, references=None, final=True):
    return fb.Audio(fb.Context(RATE, 2), np.float32(data), references or tuple(range(len(data))), final=final)


def snr(made, true):
    return 10 * np.log10(np.sum(true**2) / np.sum((made - true) ** 2))


def stepped(node, talkers, homes, mics, seed):
    """The two inputs are cut at different places."""
    rng, state, samples = np.random.default_rng(seed), node.start(), mics.shape[1]
    cuts = [pairwise([0, *np.sort(rng.integers(samples, size=9)), samples]) for _ in range(2)]
    chunks = [
        node.step(state, audio(talkers[:, a:b], homes, b == samples), audio(mics[:, c:d], final=d == samples))
        for (a, b), (c, d) in zip(*cuts, strict=True)
    ]
    return np.hstack([chunk.data for chunk in chunks])


def room(samples):
    """Each of two talkers reaches the other's microphone later and fainter. Images are (talker, microphone, sample)."""
    rng = np.random.default_rng(samples)
    talkers, noise = rng.standard_normal((2, samples), np.float32), np.float32(0.1 * rng.normal(size=samples))
    far = 0.5 * np.roll(talkers, 9, axis=1)
    images = np.array([[talkers[0], far[0]], [far[1], talkers[1]]])
    return talkers, images, images.sum(axis=0) + noise, noise


def test_only_long_pauses_are_muted_and_smoothly():
    node, turns = Mute(), fb.Turns((fb.Turn(0, 3, 4), fb.Turn(0, 6, 7), fb.Turn(0, 12, 14)))
    ones, time = np.ones((2, 17 * RATE), np.float32), np.arange(17 * RATE) / RATE
    gain = node.run(audio=audio(ones), turns=turns).data
    assert (gain[1] == 1).all() and (ones == 1).all()
    assert (gain[0, (abs(time - 5) < 2.6) | (abs(time - 13) < 1.6)] == 1).all()
    assert not gain[0, (time < 2.3) | (abs(time - 9.5) < 1.8) | (time > 14.7)].any()
    assert abs(np.diff(gain)).max() < 1.01 / (0.1 * RATE)
    state = node.start()
    blocks = [node.step(state, audio(ones[:, at : at + 777]), turns).data for at in range(0, 17 * RATE, 777)]
    np.testing.assert_array_equal(np.hstack(blocks), gain)
    assert node.run(audio=audio(ones[:1]), turns=turns).data.all()


def test_at_one_microphone_the_background_is_a_subtraction_without_delay():
    talkers, _, mics, _ = room(1000)
    node = Background()
    rest = node.step(node.start(), audio(talkers, (1, 1), False), audio(mics, final=False))
    np.testing.assert_array_equal(rest.data[0], mics[1] - talkers.sum(axis=0))
    assert rest.references == (1,)


@pytest.mark.parametrize("samples", [200_000, 32_001, 78 * 1024])  # the last is exactly one block
def test_talkers_at_their_own_microphones_are_not_in_the_background(samples):
    talkers, _, mics, noise = room(samples)
    rest = Background().run(talkers=audio(talkers), audio=audio(mics)).data
    assert snr(rest[0], noise) > 9
    np.testing.assert_allclose(stepped(Background(), talkers, (0, 1), mics, samples), rest, atol=1e-5)


@pytest.mark.parametrize("samples", [200_000, 78 * 1024])
def test_the_parts_are_the_images_and_sum_to_each_microphone(samples):
    talkers, images, mics, _ = room(samples)
    whole = AllMics().run(talkers=audio(talkers), audio=audio(mics)).data
    parts = whole.reshape(3, 2, samples)
    np.testing.assert_allclose(parts.sum(axis=0), mics, atol=1e-5)
    np.testing.assert_array_equal(parts[[0, 1], [0, 1]], talkers)
    assert snr(parts[0, 1], images[0, 1]) > 15 and snr(parts[1, 0], images[1, 0]) > 15
    np.testing.assert_allclose(stepped(AllMics(), talkers, (0, 1), mics, samples), whole, atol=1e-5)


@pytest.mark.parametrize("samples", [0, 1, 5000])
def test_silence_stays_silent(samples):
    silence = audio(np.zeros((2, samples)))
    np.testing.assert_array_equal(AllMics().run(talkers=silence, audio=silence).data, np.zeros((6, samples)))


def test_memory_stays_flat():
    talkers, _, mics, _ = room(RATE)
    node, peaks = AllMics(), []
    state = node.start()
    node.run(talkers=audio(talkers), audio=audio(mics))  # loads the kernels
    tracemalloc.start()
    for _ in range(90):
        node.step(state, audio(talkers.copy(), final=False), audio(mics.copy(), final=False))
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[-1] < 1.1 * peaks[30]


def test_a_queue_gives_back_what_was_put_in_order():
    rng, queue, taken = np.random.default_rng(0), fb.Queue(), []
    sound = rng.standard_normal((3, 500), np.float32)
    for block in np.split(sound, np.sort(rng.integers(500, size=60)), axis=1):
        queue.put(block)
        waiting, wanted = len(queue), rng.integers(15)
        taken.append(queue.take(wanted))
        assert taken[-1].shape == (3, min(waiting, wanted)) and len(queue) == max(0, waiting - wanted)
    np.testing.assert_array_equal(np.hstack([*taken, queue.take(500)]), sound)
