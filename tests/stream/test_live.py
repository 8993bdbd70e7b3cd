from functools import cache

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes.memory.tracker import usual_order
from support.conversations import conversation, gain_between, heard, speech, streamed, swaps
from support.mixtures import scene

RATE = 8000
GRAPHS = ["mobile-plus", "mobile-live"]


def either_order(talkers, mics, mix, images, first, last):
    orders = ((talkers, mics), (talkers[:, ::-1], mics[::-1]))
    return max(gain_between(y, mix, images, int(first * RATE), int(last * RATE), m) for y, m in orders)


@pytest.mark.parametrize(
    ("name", "delay", "least"), [("mobile-plus", 0.21, 12), ("mobile-live", 0.13, 9), ("duet", 0.13, 6)]
)
def test_it_separates_at_its_stated_delay(name, delay, least):
    made, graph = scene(), fb.load(name)
    assert graph.stream(RATE).delay / RATE == graph.cost(stream=True).delay.value <= delay
    assert either_order(*streamed(graph, made.mix, RATE), made.mix, made.images, 3, 10) > least


@pytest.mark.parametrize("name", GRAPHS)
def test_chunking_does_not_matter_and_nothing_depends_on_the_future(name):
    graph, mix = fb.load(name), scene().mix[:30000]
    whole = graph.stream(RATE).process(mix)
    stream, cuts = (
        graph.stream(RATE),
        np.sort([0, 0, 1, 2, *np.random.default_rng(0).integers(30000, size=40)]),
    )
    np.testing.assert_array_equal(
        np.concatenate([stream.process(part) for part in np.split(mix, cuts)]), whole
    )
    changed = graph.stream(RATE).process(np.concatenate([mix[:20001], 3 * mix[:9999]]))
    np.testing.assert_array_equal(changed[:20001], whole[:20001])
    assert not np.array_equal(changed, whole)


@pytest.mark.parametrize("name", ["mobile-instant", "mobile-live", "speakerphone-pair"])
def test_faults_are_met_alike_hop_by_hop_and_in_one_chunk(name):
    mix, noise = scene().mix[: 5 * RATE].astype(np.float32), np.random.default_rng(0).uniform(-1, 1, 50)
    mix[18000:18050, 0], mix[20005:20300, 1], mix[24000:27000, 1] = noise, np.nan, 0
    mix[29000:31000], mix[34000:, 0] = 0, mix[34000:, 0] + 0.5

    def run(size):
        stream, events = fb.load(name).stream(RATE), []
        stream.on_event = events.append
        parts = [stream.process(part) for part in np.split(mix, range(size, len(mix), size))]
        return np.concatenate([*parts, stream.flush()]), events, stream.notes

    (whole, *told), (hopwise, *also_told) = run(len(mix)), run(32)
    np.testing.assert_array_equal(whole, hopwise)
    assert told == also_told and len(told[1]) >= 3


def test_hops_at_hand_go_through_the_nodes_together(monkeypatch):
    stream, steps = fb.load("mobile-instant").stream(RATE), []
    step = stream.runner.step
    monkeypatch.setattr(stream.runner, "step", lambda *given: steps.append(1) or step(*given))
    stream.process(scene().mix)
    assert 2 * stream.passes < len(steps) < 0.1 * len(scene().mix) / stream.runner.hop


def test_until_it_has_learned_the_first_microphone_passes_through():
    mix = scene().mix[:3000] + 0.2
    talkers, _ = streamed(fb.load("mobile-plus"), mix, RATE)
    assert talkers.shape == (3000, 2) and not talkers[:, 1].any()
    np.testing.assert_allclose(talkers[:, 0], mix[:, 0] - 0.2, atol=5e-3)


@pytest.mark.parametrize(("name", "seed"), [("mobile-plus", 1), ("mobile-live", 0)])
def test_talkers_keep_their_outputs_through_turns_and_pauses(name, seed):
    mix, images, turns = conversation(70, RATE, seed, angles=(40, -35))
    assert swaps(streamed(fb.load(name), mix, RATE)[0], images, turns, RATE) == 0


@pytest.mark.parametrize("name", ["mobile-instant", "mobile-live"])
def test_with_a_short_store_one_bad_pass_does_not_swap_the_outputs(name):
    tracker = fb.load(name).streamed().pipeline.steps["tracker"].node
    assert tracker.steady
    state, straight, crossed = tracker.start(), np.array([0, 1]), np.array([1, 0])
    assert usual_order(state, crossed).tolist() == [1, 0]  # no order is usual yet
    for _ in range(30):
        usual_order(state, straight)
    assert usual_order(state, crossed).tolist() == [0, 1]


def test_the_filters_follow_a_talker_who_moves():
    dry, graph = speech(15, RATE, 0), fb.load("mobile-plus")
    moved, still = heard(dry, RATE, (-40, 5), move=(8, 35)), heard(dry, RATE, (-40, 35))
    after, usual = (
        either_order(*streamed(graph, mix, RATE), mix, images, 12, 15) for mix, images in (moved, still)
    )
    assert after > usual - 3 > 8


@cache
def undamaged(name):
    mix, images = heard(speech(12, RATE, 1), RATE, (-40, 35))
    return mix, images, streamed(fb.load(name), mix, RATE)[0]


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("damage", [0, np.nan, np.inf, 1e9, [1, 0]])
def test_a_bad_stretch_does_not_spoil_what_follows(name, damage):
    mix, images, clean = undamaged(name)
    broken = mix.copy()
    with np.errstate(invalid="ignore"):
        broken[4 * RATE : 5 * RATE + 77] *= damage
    talkers, mics = streamed(fb.load(name), broken, RATE)
    assert np.isfinite(talkers).all()
    assert (
        either_order(talkers, mics, mix, images, 7, 12) > either_order(clean, mics, mix, images, 7, 12) - 2.5
    )
    assert (
        np.sum(talkers[7 * RATE :] * clean[7 * RATE :], axis=0) > 0.8 * np.sum(clean[7 * RATE :] ** 2, axis=0)
    ).all()


def test_filters_change_without_clicks():
    """A click is broadband, so it would show in a band that the talkers leave empty."""
    mix = np.fft.irfft(np.fft.rfft(scene().mix, axis=0) * (np.arange(40001) < 25000)[:, None], axis=0)
    spectrum = (
        abs(np.fft.rfft(streamed(fb.load("mobile-plus"), mix, RATE)[0] * np.hanning(80000)[:, None], axis=0))
        ** 2
    )
    assert spectrum[28000:].sum() < 1e-6 * spectrum.sum()


def test_an_array_streams_too():
    made = scene("circle", seconds=8)
    talkers, _ = streamed(fb.load("array-plus", {"input.sources": 3}), made.mix, made.rate)
    truth = made.images[:, 80000:, 0]
    likeness = np.corrcoef(truth, talkers[80000:].T)[:3, 3:]
    assert sorted(likeness.argmax(axis=1)) == [0, 1, 2] and likeness.max(axis=1).min() > 0.9


def test_a_setting_given_by_the_caller_beats_the_stream_section():
    assert fb.load("mobile-plus").stream(RATE).delay == 1536
    assert fb.load("mobile-plus", {"stft.size": 512}).stream(RATE).delay == 512
    assert fb.load("mobile-plus", {"stream.set.stft.size": "128ms"}).stream(RATE).delay == 1024


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fb.load("mobile").stream(8), "hertz"),
        (lambda: fb.load("mobile").stream(RATE, 3), "3 channels, but the array has 2"),
        (lambda: fb.load("mobile").stream(RATE).process(np.zeros((2, 100))), "Transpose"),
        (lambda: fb.load("mobile", {"permuter.type": "permuter.oracle"}).stream(RATE), "without an oracle"),
        (
            lambda: fb.load("mobile", {"stream.set.selector.bins": 9999}).stream(RATE),
            "on a stream, selector.bins",
        ),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(fb.FlowbssError, match=message):
        attempt()


def test_mobile_live_fits_internal_memory_and_stores_what_it_says():
    graph = fb.load("mobile-live")
    total = graph.cost("c55x", internal=True, stream=True).totals()
    stream = graph.stream(RATE)
    stream.process(scene().mix)
    stored = stream.runner.run.states["store"].data.nbytes
    assert total["fits"] and stored == total["stream"]["store_bytes"] < total["stream"]["samples_bytes"]
    assert not fb.load("mobile-plus").cost("c55x", internal=True, stream=True).fits


def test_a_childs_setting_beats_its_parents_stream_section():
    child = "version: 1\nextends: mobile-plus\nnodes: {stft: {size: 48ms}}\n"
    assert fb.parse(child).stream(RATE).delay == 384
    assert fb.parse(child + "stream: {set: {stft: {size: 64ms}}}").stream(RATE).delay == 512
    assert fb.parse(fb.parse(child).to_yaml()).stream(RATE).delay == 384


@pytest.mark.parametrize("name", GRAPHS)
def test_the_graph_that_streams_is_an_ordinary_one(name):
    graph, mix = fb.load(name), scene().mix[:24000]
    written = fb.parse(graph.streamed().to_yaml())
    assert {"gate", "store", "tracker"} <= set(written.nodes) == set(written.streamed().nodes)
    np.testing.assert_array_equal(written.stream(RATE).process(mix), graph.stream(RATE).process(mix))
    assert "previous" in graph.draw(stream=True).dot
