"""Conversations, from the recording to each person's file."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import fftconvolve, lfilter

import flowbss as fb
from flowbss import cores
from flowbss.signals.diarization import diarization_error
from flowbss.stream import long
from flowbss_nodes.linalg.packed import metric, pack, unpack
from flowbss_nodes.meeting import points
from flowbss_nodes.metrics import measures
from support.conversations import heard, response, speech
from support.mixtures import scene

RATE = 8000


@cache
def table():
    made = scene("meeting", sample_rate=RATE)
    choice = fb.choose(made.mix, RATE)
    return made, choice, choice.run()


def gains(talkers, mix, images):
    return np.array(
        [measures.sdr(x[:, 0], talkers.T).max() - measures.sdr(x[:, 0], mix[:, 0]) for x in images]
    )


def seated(turns, seconds, seed=0):
    """Turns are (voice, degrees, start, end). Gives the mixture and each voice's image."""
    dry, time = (
        np.concatenate([speech(seconds, RATE, seed + n) for n in (1, 3)]),
        np.arange(seconds * RATE) / RATE,
    )
    images = np.zeros((1 + max(turn[0] for turn in turns), len(time), 2), np.float32)
    for voice, degrees, start, end in turns:
        part = slice(int(start * RATE), int(end * RATE))
        wet = fftconvolve(dry[voice, part, None], response(degrees, RATE, 0.25), axes=0)[
            : len(time) - part.start
        ]
        images[voice, part.start :][: len(wet)] += 0.03 * wet
    return images.sum(axis=0) + np.random.default_rng(0).normal(0, 3e-4, images.shape[1:]), images


@pytest.mark.parametrize("order", [2, 3, 8])
def test_packing_keeps_matrices_and_the_traces_of_their_products(order):
    rng = np.random.default_rng(order)
    roots = rng.standard_normal((2, 5, order, order + 1)) + 1j * rng.standard_normal((2, 5, order, order + 1))
    first, second = roots @ roots.conj().mT
    np.testing.assert_allclose(unpack(pack(first)), first, atol=1e-5)
    a, b = (pack(each).reshape(-1, 5).T * metric(order) for each in (first, second))
    np.testing.assert_allclose(np.vecdot(a, b), np.trace(first @ second, 0, 1, 2).real, rtol=1e-5)


def test_four_people_at_a_phone_get_a_file_each():
    made, choice, result = table()
    assert choice.graph.name == "meeting" and "4 people take turns" in choice.reason
    assert result.sources.shape[1] == 4 and gains(result.sources, made.mix, made.images).min() > 13
    np.testing.assert_allclose(result.sources.sum(axis=1) + result.background, made.mix[:, 0], atol=1e-3)


@pytest.mark.parametrize("setting", ["listen.overlap", "stft.overlap"])
def test_the_frame_rate_changes_neither_turns_nor_gains(setting):
    made = table()[0]
    usual, dense = (fb.load("meeting", {setting: overlap}).run(made.mix, RATE) for overlap in (0.75, 0.875))
    assert len(dense.turns) == pytest.approx(len(usual.turns), rel=0.05)
    assert diarization_error(usual.turns, dense.turns)["error"] < 0.05
    before, after = (gains(each.sources, made.mix, made.images).mean() for each in (usual, dense))
    assert after > before - 0.5


def test_a_file_is_silent_outside_its_turns():
    result = table()[2]
    for talker, sound in enumerate(result.sources.T):
        outside = np.ones(len(sound), bool)
        for _, start, end in (turn for turn in result.turns if turn[0] == talker):
            outside[max(0, int((start - 0.3) * RATE)) : int((end + 0.45) * RATE)] = False
        assert outside.mean() > 0.3 and not sound[outside].any()


def test_reading_in_stages_gives_what_a_clip_does(monkeypatch):
    made, _, clip = table()
    monkeypatch.setattr(long, "LONGEST_CLIP", 10)
    monkeypatch.setattr(long, "BLOCK_VALUES", 160_000)
    staged = fb.choose(made.mix, RATE).run()
    assert staged.long and measures.si_sdr(clip.sources.T, staged.sources.T).min() > 25


def test_a_question_from_the_floor_outlasts_a_lecture():
    turns = [(0, -40, 0, 30), (1, 50, 30.5, 34), (0, -40, 34.5, 100)]
    mix, images = seated(turns, 100)
    result = fb.load("meeting", {"excerpt.seconds": 15}).run(mix, RATE)
    assert (
        result.sources.shape[1] == 2
        and min(measures.sdr(x[:, 0], result.sources.T).max() for x in images) > 15
    )


def test_two_who_never_stop_are_not_taken_for_one_when_a_third_has_the_floor():
    turns = [(0, -40, 0, 12), (1, 35, 0, 12), (2, 0, 12.3, 19), (0, -40, 19.3, 44), (1, 35, 19.3, 44)]
    mix, images = seated(turns, 44)
    talkers = fb.separate(mix, RATE, sources=3)
    assert talkers.shape[1] == 3 and gains(talkers, mix, images).min() > 11
    untold = fb.choose(mix, RATE).run()
    assert untold.sources.shape[1] == 3 or "--sources 3" in " ".join(untold.notes)


def test_someone_who_shifts_stays_one_person():
    mix, images = seated([(0, 20 + 4 * (n % 3), 4 * n, 4 * n + 3.5) for n in range(6)], 24)
    talkers = fb.separate(mix, RATE)
    assert talkers.shape[1] == 1 and gains(talkers, mix, images)[0] > -0.1


def test_two_who_face_each_other_across_a_pair_are_two():
    talkers = [{"direction": 40, "voice": "low_1"}, {"direction": 140, "distance": 1.2, "voice": "low_5"}]
    made = scene("meeting", sample_rate=RATE, seconds=20, talkers=talkers)
    assert fb.separate(made.mix, RATE).shape[1] == 2


def test_someone_who_changes_seats_keeps_their_file_or_is_doubted_with_the_time():
    turns = [(n % 2, (-50 if n < 6 else 60, 5)[n % 2], 4 * n, 4 * n + 3.6) for n in range(12)]
    mix, images = seated(turns, 48)
    talkers = fb.load("meeting").run(mix, RATE).sources
    assert talkers.shape[1] == 2 and gains(talkers, mix, images).min() > 20
    notes = " ".join(fb.load("meeting", {"people.threshold": 2}).run(mix, RATE).notes)
    assert "is not heard after 20 s" in notes and "not before 24 s" in notes


def test_someone_who_walks_keeps_one_file():
    walk = [(0, -70 + 20 * n, 2 * n, 2 * n + 2) for n in range(5)]
    mix, images = seated([*walk, (1, 60, 10.3, 15), (0, 10, 15.3, 18), (1, 60, 18.3, 22)], 22)
    result = fb.load("meeting").run(mix, RATE)
    assert len(result["people"].owners) > 3
    assert result.sources.shape[1] == 2 and gains(result.sources, mix, images).min() > 15


@pytest.mark.model
def test_a_machine_that_starts_and_stops_gets_no_file_and_no_turns():
    turns = [(0, -40, 0.5, 4), (1, 50, 7, 11), (0, -40, 14, 17), (1, 50, 17.3, 20)]
    mix, time = seated(turns, 20)[0], np.arange(20 * RATE) / RATE
    running = (abs(time - 5.5) < 1) | (abs(time - 12.5) < 1)
    hum = running * lfilter([1], [1, -0.8], np.random.default_rng(1).standard_normal(len(mix)))
    machine = fftconvolve(hum[:, None], response(5, RATE, 0.25), axes=0)[: len(mix)]
    mix += mix.std() * machine / machine[running].std()
    result = fb.load("meeting", {"voices.type": "voices.network"}).run(mix, RATE)
    truth = [fb.Turn(voice, start, end) for voice, _, start, end in turns]
    assert result.sources.shape[1] == 2 and diarization_error(truth, result.turns)["false"] < 0.1


@pytest.mark.parametrize("sparse", [False, True])
def test_the_excerpt_knows_when_its_frames_were_heard(sparse):
    mix = seated([(0, -40, 0, 20), (1, 50, 20.5, 24), (0, -40, 24.5, 40)], 40)[0]
    result = fb.load("meeting", {"excerpt.seconds": 10, "excerpt.sparse": sparse}).run(mix, RATE)
    excerpt, whole = result["excerpt"], result["listen"]
    frames = np.rint(excerpt.speech.times / 0.032 + 1).astype(int)
    assert len(frames) < whole.data.shape[2] / 3
    np.testing.assert_array_equal(excerpt.data, whole.data[excerpt.grid.bins][..., frames])
    assert (len(excerpt.data) < len(whole.data) / 2) == sparse
    if sparse:
        np.testing.assert_allclose(
            excerpt.power, (abs(whole.data[..., frames]) ** 2).sum(axis=1), 1e-5, 1e-20
        )


def test_a_fan_goes_to_the_background():
    mix, images = seated([(0, -30, n, n + 3.2) for n in (0.5, 4.5, 8.5)], 12)
    hum = lfilter([1], [1, -0.9], np.random.default_rng(1).standard_normal(len(mix)))
    fan = fftconvolve(hum[:, None], response(60, RATE, 0.25), axes=0)[: len(mix)]
    noisy = mix + 0.5 * mix.std() * fan / fan.std()
    talkers = fb.separate(noisy, RATE)
    assert talkers.shape[1] == 1 and gains(talkers, noisy, images)[0] > 6


def test_the_number_of_talkers_may_be_given_and_exceed_the_microphones():
    made = table()[0]
    assert fb.separate(made.mix, RATE, sources=3).shape[1] == 3
    result = fb.choose(made.mix, RATE, sources=5).run()
    assert result.sources.shape[1] == 5 and "4 of the 5 talkers" in " ".join(result.notes)


def test_talkers_at_once_are_left_to_ica_however_long():
    choice = fb.choose(heard(speech(30, RATE, 0), RATE, (-40, 35))[0], RATE)
    assert choice.graph.name == "mobile-plus" and "at once" in choice.reason


def test_a_large_array_is_thinned_to_eight(tmp_path):
    grid = [[0.02 * x, 0.02 * y] for x in range(4) for y in range(3)]
    (tmp_path / "grid.yaml").write_text(f"version: 1\npositions: {grid}\n")
    made = scene("meeting", array=str(tmp_path / "grid.yaml"), sample_rate=RATE, seconds=16)
    result = fb.load("meeting").run(made.mix, RATE)
    assert (
        result["covariance"].covariances.shape[2] == 8
        and gains(result.sources, made.mix, made.images).max() > 15
    )


def test_blocks_on_any_number_of_cores_give_the_same_bytes(monkeypatch):
    """Bands are made small, so that there are several. The mask's frames are counted without the sound."""
    mix = seated([(0, -40, 0.5, 7), (1, 50, 6, 12)], 12.345)[0]
    monkeypatch.setattr(points, "AT_ONCE", 50_000)
    clip = fb.load("meeting").run(mix, RATE)
    monkeypatch.setattr(long, "needs_blocks", lambda job: True)
    monkeypatch.setattr(long, "BLOCK", (4.0, 4.0))
    with fb.one_core():
        alone = fb.load("meeting").run(mix, RATE)
    monkeypatch.setattr(cores, "cores", lambda: 3)
    several = fb.load("meeting").run(mix, RATE)
    np.testing.assert_array_equal(several.sources, alone.sources)
    np.testing.assert_array_equal(alone["cast"].seats, clip["cast"].seats)
    assert clip["points"].vectors.size and not alone["points"].vectors.size


def test_a_stream_is_refused():
    with pytest.raises(fb.FlowbssError, match="must hear the whole recording"):
        fb.load("meeting").stream(RATE)


@pytest.mark.slow
def test_the_graph_passes_its_own_audit():
    findings = fb.load("meeting").audit()
    assert len(findings) > 40
    assert [finding for finding in findings if not finding.holds] == []
