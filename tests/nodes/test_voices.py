"""The nodes that listen for voices: the network, and its fallback."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import butter, resample_poly, sosfilt

import flowbss as fb
from flowbss.cost.counting import count
from flowbss.cost.operations import KINDS
from flowbss.graph.contracts import check_contracts
from flowbss.graph.plan import input_shape
from flowbss_nodes import LevelVoices, NetworkVoices
from flowbss_nodes.activity import voices_network as network
from flowbss_nodes.activity.voices import STEP, WINDOW, Voices
from support.mixtures import scene

RATE = 16_000
needs_model = pytest.mark.model
either = pytest.mark.parametrize(
    "node", [LevelVoices(), pytest.param(NetworkVoices(), marks=needs_model)], ids=lambda node: node.type
)


@cache
def talkers():
    """(talker, channel, sample): two synthetic voices, each alone at a pair of microphones."""
    made = scene(seconds=4, talkers=[{"direction": -50}, {"direction": 50}], sample_rate=RATE)
    return np.array(made.images, np.float32).transpose(0, 2, 1)


def talk():
    """One, the other, and then both, for 4 s each."""
    first, second = talkers()
    return np.hstack([first, second, first + second])


def hiss(seconds, level=1e-3):
    return level * talk().std() * np.random.default_rng(0).standard_normal((2, round(seconds * RATE)))


def heard(node, sound, rate=RATE, cuts=()):
    state, context, edges = node.start(), fb.Context(rate, len(sound)), [0, *cuts, sound.shape[1]]
    for number, (a, b) in enumerate(pairwise(edges), 2):
        chunk = sound[:, a:b].astype(np.float32)
        node.fold(state, fb.Audio(context, chunk, (0, 1), final=number == len(edges)))
        assert len(state.coming) + state.sound.shape[1] <= 2 * WINDOW * STEP * rate
    return node.learn(state)


def share(voices, number, start, end):
    return voices.counts[number, round(start / STEP) : round(end / STEP)].mean()


@either
@pytest.mark.parametrize("rate", [8000, 22_050])
def test_chunks_do_not_matter(node, rate):
    sound = np.hstack([hiss(3), talk(), np.zeros((2, 25 * RATE)), talk(), talk()])
    whole = heard(node, sound, rate)
    cuts = sorted([0, 1, *np.random.default_rng(rate).integers(sound.shape[1], size=30), sound.shape[1]])
    pieces = heard(node, sound, rate, cuts)
    assert np.array_equal(whole.classes, pieces.classes) and np.array_equal(whole.windows, pieces.windows)
    assert len(whole.windows) == round(sound.shape[1] / rate / STEP)
    assert np.allclose(whole.classes.sum(axis=0), 1, atol=1e-4)
    assert np.bincount(whole.windows[whole.windows >= 0]).max() <= WINDOW


@either
def test_any_length_is_heard(node):
    rng = np.random.default_rng(1)
    for rate in (4000, 11_025, 44_100):
        edges = np.round(np.array([1, 4, WINDOW]) * STEP * rate).astype(int)
        for samples in (1, 2, *edges, *(edges + 1), *rng.integers(rate, size=4)):
            voices = heard(
                node,
                rng.standard_normal((2, samples)) * rng.random(samples // 999 + 1).repeat(999)[:samples],
                rate,
            )
            assert np.allclose(voices.classes.sum(axis=0), 1, atol=1e-4), (rate, samples)


@either
@pytest.mark.parametrize("level", [0, 1e-3, 0.3])
def test_silence_and_hiss_at_the_ends_are_passed_over(node, level):
    plain, padded = heard(node, talk()), heard(node, np.hstack([hiss(31, level), talk(), hiss(13, level)]))
    listened = np.flatnonzero(padded.windows >= 0) * STEP
    assert 30.5 < listened[0] < 31.3 and 42.7 < listened[-1] < 43.5
    assert padded.windows.max() == plain.windows.max() == 1
    assert np.allclose(padded.counts[1:].sum(axis=1) * STEP, plain.counts[1:].sum(axis=1) * STEP, atol=1)


@either
def test_level_and_rate_do_not_matter(node):
    plain = heard(node, talk())
    for gain in (1e-6, 3e4):
        assert np.allclose(heard(node, gain * talk()).classes, plain.classes, atol=0.01)
    faster = heard(node, resample_poly(talk(), 441, 160, axis=1), 44_100)
    assert abs(faster.counts - plain.counts).mean() < 0.03


@either
def test_two_at_once_are_heard(node):
    voices = heard(node, talk())
    assert share(voices, 2, 8, 12) > 1.3 * share(voices, 2, 0, 8)
    assert share(voices, 1, 0, 8) > 0.4


@needs_model
def test_the_network_is_fed_as_its_makers_feed_it(model):
    """Frame l of the plain network is centred on sample 495 + 270 l."""
    sound = sosfilt(butter(8, 300, "highpass", fs=RATE, output="sos"), talk()[0, 2 * RATE : 11 * RATE])
    expected = np.exp(fb.Network(model).run(np.pad(sound, (360, 361))[None, None])[0][0].T)
    classes = heard(NetworkVoices(), sound[None]).classes
    assert abs(classes - expected).mean() < 0.003 < abs(np.roll(classes, 3, axis=1) - expected).mean()


@needs_model
def test_rumble_is_not_heard():
    rumble = sosfilt(butter(8, 25, fs=RATE, output="sos"), hiss(12))
    windy = heard(NetworkVoices(), talk() + 10 * talk().std() / rumble.std() * rumble)
    assert abs(windy.counts - heard(NetworkVoices(), talk()).counts).mean() < 0.03


def test_of_a_call_both_sides_are_heard_and_of_an_array_one_microphone():
    first, second = talkers()[:, 0]
    call = np.array([np.zeros(8 * RATE), np.r_[first, 0 * first], 0.1 * np.r_[0 * second, second]])
    assert np.allclose(network.one_channel(call, RATE), call.sum(axis=0))
    assert any(np.array_equal(network.one_channel(talk(), RATE), channel) for channel in talk())


@needs_model
def test_clips_are_questions_to_the_network():
    first, second = talkers()[:, 0]
    alone, both, silent = heard(NetworkVoices(), talk()).hear([first, first + second, 0 * first])
    assert both.counts[2].mean() > 0.3 > 0.1 > alone.counts[2].mean()
    assert silent.counts[0].min() == both.weight == 1


@needs_model
def test_a_clip_is_heard_alike_alone_and_in_a_batch():
    first, second = talkers()[:, 0, : 2 * RATE]
    clips = [first, second[:RATE], 0 * first, second, first + second, first[:RATE]]
    voices = heard(NetworkVoices(), talk()[:, :RATE])
    for clip, together in zip(clips, voices.hear(clips), strict=True):
        np.testing.assert_allclose(together.classes, voices.hear([clip])[0].classes, atol=1e-4)


def test_the_fallback_has_no_opinion_on_clips():
    (clip,) = heard(LevelVoices(), talk()).hear([talk()[0]])
    assert clip.weight == 0 and np.ptp(clip.local, axis=0).max() < 1e-6
    assert np.allclose(clip.counts[1], clip.counts[2]) and clip.windows.max() == 1


@either
@pytest.mark.parametrize("seconds", [0.3, 12])
def test_hearing_costs_what_it_declares(node, seconds):
    shape = node.plan(input_shape(fb.load("meeting").pipeline))
    counted = count(heard(node, talk()).hear, clips=[talk()[0, : round(seconds * RATE)]])
    declared = {kind: Voices.hearing(shape, seconds).count(kind).value for kind in KINDS}
    assert declared == pytest.approx(counted, abs=0.03 * sum(counted.values()))


@needs_model
@pytest.mark.parametrize("frames", [3, 100, WINDOW])
def test_the_declared_counts_are_the_files(model, frames):
    file, shape = fb.Network(model), (1, 1, network.FIELD + (frames - 1) * network.HOP)
    declared = network.EACH_RUN + frames * network.EACH_FRAME
    assert {key: each.value for key, each in declared.counts.items()} == {
        key: each.value for key, each in file.ops(shape).counts.items()
    }
    assert file.weights == network.WEIGHTS
    assert file.activations(shape).value == network.ACTIVATIONS[0] + frames * network.ACTIVATIONS[1]


@needs_model
def test_the_network_passes_the_audit_and_the_contracts():
    graph = fb.load("meeting", {"voices.type": "voices.network"})
    findings = graph.audit(["voices"])
    assert findings and all(finding.holds for finding in findings), findings
    check_contracts(graph.pipeline, ["voices"])
