"""A pair's streams leave a lone talker whole, and give the microphone to whoever speaks alone."""

import numpy as np
import pytest

import flowbss as fb
from flowbss.stream.streamed import with_memory
from support.conversations import gain_between, heard, speech, streamed

RATE = 8000
GRAPHS = ["mobile-live", "mobile-plus", pytest.param("mobile-instant", marks=pytest.mark.slow)]


@pytest.mark.parametrize("name", GRAPHS)
def test_it_waits_for_a_second_talker_and_gives_them_their_monologue(name):
    dry = speech(24, RATE, 2)
    dry[0, 12 * RATE : 20 * RATE] = dry[1, : 12 * RATE] = 0
    mix, images = heard(dry, RATE, (35, -40))
    talkers, mics = streamed(fb.load(name), mix, RATE)
    alone, monologue = slice(RATE, 11 * RATE), slice(17 * RATE, 20 * RATE)
    assert not talkers[alone, 1].any()
    np.testing.assert_allclose(talkers[alone, 0], mix[alone, 0], atol=2e-3)
    assert talkers[monologue, 0].std() < 0.1 * talkers[monologue, 1].std()
    assert gain_between(talkers, mix, images, 20 * RATE, None, mics) > 7


def test_with_no_threshold_it_never_waits():
    mix, _ = heard(speech(3, RATE, 2) * [[1], [0]], RATE, (-40, 35))
    eager, usual = (
        fb.load("mobile-live", each).stream(RATE) for each in ({"stream.nodes.second.threshold": 0}, {})
    )
    eager.process(mix), usual.process(mix)
    assert eager.passes and not usual.passes


def test_talkers_who_differ_only_in_level_are_two():
    dry = 0.03 * speech(6, RATE, 2)
    images = dry[:, :, None] * np.array([[1, 0.4], [0.4, 1]], np.float32)[:, None]
    mix = images.sum(axis=0) + 1e-4 * np.random.default_rng(0).standard_normal(images.shape[1:])
    talkers, _ = streamed(fb.load("mobile-plus"), mix, RATE)
    assert talkers[3 * RATE :].std(axis=0).min() > 0.2 * mix.std()


def test_a_file_gets_none_of_this():
    plain = fb.load("mobile-plus").pipeline
    assert "second" in fb.load("mobile-plus").streamed().pipeline.steps
    assert "second" not in with_memory(plain, fb.Relearning(10, 20, 1, 2, live=False)).steps


def test_the_former_detector_still_waits():
    second = {"type": "counter.second", "in": {"demixing": "ica", "selection": "selector"}}
    wired = {"second": second, "permuter.in.demixing": "second", "scaler.reference": None}
    former = {"stream.memory": "store", "stream.window": 4, "stream.set": wired}
    dry = speech(24, RATE, 2)[:, : 8 * RATE]
    dry[1, : 4 * RATE] = 0
    talkers, _ = streamed(fb.load("mobile-live", former), heard(dry, RATE, (-40, 35))[0], RATE)
    assert not talkers[: 3 * RATE, 1].any() and talkers[6 * RATE :, 1].any()


@pytest.mark.parametrize(
    "nodes",
    [
        "{filler: {type: filler.null_beamformer}}",
        "{selector: {bins: 32}, stft: {size: 512}}",
        "{covariance: null, selector: {type: selector.all, in: {spectra: excerpt, covariance: null}},"
        " filler: null, apply: {in: {separator: scaler}}}",
    ],
)
def test_variants_stream(nodes):
    stream = fb.parse(f"version: 1\nextends: mobile-live\nnodes: {nodes}").stream(RATE)
    stream.process(heard(speech(3, RATE, 2), RATE, (-40, 35))[0])
    assert stream.passes
