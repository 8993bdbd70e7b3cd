"""Each fault of real equipment, against the same scene without it."""

import re
from functools import cache

import numpy as np
import pytest
from scipy.signal import fftconvolve

import flowbss as fb
from flowbss import registry
from flowbss.audio import as_recording
from flowbss.capture import capture, windows
from flowbss_nodes.metrics import measures
from support.conversations import heard, response, speech
from support.mixtures import scene

RATE = 8000


@cache
def pair(seconds=10):
    return heard(speech(seconds, RATE, 1), RATE, (-40, 35))


def worst(talkers, images, part=slice(None), mics=(0, 0, 0)):
    truths = (image[part, mic] for image, mic in zip(images, mics, strict=False))
    return min(measures.sdr(truth, talkers[part].T).max() for truth in truths)


def separated(mix, **options):
    result = fb.choose(mix, RATE, **options).run()
    return result.sources, " ".join(result.notes), result.reference_mics


def streamed(mix, name="mobile-plus", settings=None, **options):
    stream = fb.load(name, settings).stream(RATE, mix.shape[1], **options)
    talkers = np.concatenate([stream.process(mix), stream.flush()])[stream.delay :]
    return talkers, " ".join(stream.notes), stream.reference_mics


@cache
def faultless(run):
    return run(pair()[0])


def bursts(mix, channels=(1,)):
    rng, broken = np.random.default_rng(0), mix.copy()
    for second in (2.5, 3.1, 4.4, 4.414, 6.2, 8.9):
        for channel in channels:
            broken[int(second * RATE) :][:80, channel] = rng.uniform(-0.9, 0.9, 80)
    return broken


def wrapped(mix):
    gain = 1 / np.quantile(abs(mix), 0.998)
    return (gain * mix + 1) % 2 - 1


def slammed(mix):
    bang = np.random.default_rng(1).standard_normal(800) * np.exp(-np.arange(800) / 150)
    slam = fftconvolve(bang[:, None], response(80, RATE, 0.25), axes=0)
    loud = 0.1 * mix
    loud[int(2.5 * RATE) :][: len(slam)] += 0.95 * slam / abs(slam).max()
    return loud


TIME = np.arange(10 * RATE)[:, None] / RATE
FAULTS = {
    "bursts": (bursts, "Channel 2 had a burst of noise at 2.50 s, 3.10 s"),
    "bursts in both": (lambda mix: bursts(mix, (0, 1)), "Channels 1 and 2 had a burst"),
    "wraps": (wrapped, "Channels 1 and 2 wrapped around"),
    "overshoot": (
        lambda mix: mix + np.exp(-TIME / 0.1) * [0.7, 0.5],
        "Channels 1 and 2 had a DC offset that moved at 0.",
    ),
    "jump": (lambda mix: mix + (TIME > 3.333) * [0, 0.4], "Channel 2 had a "),
    "slam": (slammed, r"heard a bang at 2\.[45]"),
}


@pytest.mark.parametrize("run", [separated, streamed])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_little_and_is_named(fault, run):
    (mix, images), (spoil, note), late = pair(), FAULTS[fault], slice(4 * RATE, None)
    clean, said, _ = faultless(run)
    talkers, notes, _ = run(spoil(mix))
    assert not said
    allowed = 4 if fault == "bursts in both" else 2.5  # no microphone then holds what was said
    assert worst(talkers, images, late) > worst(clean, images, late) - allowed
    assert re.search(note, notes)


def test_a_clean_recording_is_left_as_it_is():
    recording = as_recording(pair()[0], RATE)
    found = capture(recording)
    assert found.recording is recording and not found.notes


@pytest.mark.parametrize("seed", range(4))
def test_unwrapping_is_exact_for_a_voiced_sound(seed):
    rng = np.random.default_rng(seed)
    harmonics = np.arange(1, 12) * rng.uniform(100, 200)
    x = np.cos(2 * np.pi * TIME[: 2 * RATE, :, None] * harmonics + rng.uniform(0, 6, (2, 11))) @ (
        1 / np.arange(1, 12)
    )
    x = 1.6 * x * np.sin(3 * TIME[: 2 * RATE]) ** 2 / abs(x).max() + rng.normal(0, 0.003, x.shape)
    np.testing.assert_allclose(capture(as_recording((x + 1) % 2 - 1, RATE)).recording.read(), x, atol=1e-6)


def test_clipping_is_not_taken_for_wrapping():
    assert not capture(as_recording(np.clip(60 * pair()[0], -1, 1), RATE)).notes


def test_a_slam_stays_in_the_sound():
    mix = slammed(pair()[0])
    assert measures.si_sdr(mix[:, 0], separated(mix)[0].sum(axis=1)) > 12


def test_mending_does_not_depend_on_the_windows(monkeypatch):
    mix = bursts(pair()[0]) + (TIME > 4.0005) * [0.3, 0]
    whole = capture(as_recording(mix, RATE))
    monkeypatch.setattr(windows, "LONGEST", 2.0)
    pieces = capture(as_recording(mix, RATE))
    first, second = (np.concatenate(list(each.recording.blocks(7777))) for each in (whole, pieces))
    assert pieces.notes[1:] == whole.notes[1:] and measures.si_sdr(first.T, second.T).min() > 35


@pytest.mark.parametrize(("run", "seconds"), [(separated, 10), (separated, 50), (streamed, 10)])
@pytest.mark.parametrize("dead", [0, 1])
def test_the_last_of_a_pair_is_passed_through(run, seconds, dead):
    (mix, images), half = pair(seconds), seconds * RATE * 6 // 10
    broken = mix.copy()
    broken[half:, dead] = 0
    talkers, notes, _ = run(broken)
    after = slice(half + RATE // 2, None)
    assert measures.si_sdr(mix[after, 1 - dead], talkers[after, 0]) > 30
    assert talkers[after, 0].std() == pytest.approx(mix[after, 1 - dead].std(), rel=0.02)
    assert abs(talkers[after, 1]).max() < 1e-4 and worst(talkers, images, slice(3 * RATE, half)) > 8
    assert re.search(rf"Channel {2 - dead} was .* from {0.6 * seconds:.0f}\.0", notes)


def test_a_microphone_that_falls_to_hiss_is_dead_too():
    mix = pair()[0].copy()
    mix[6 * RATE :, 1] = np.random.default_rng(0).normal(0, 3e-4, 4 * RATE)
    assert re.search(r"Channel 1 was the only live microphone from 6\.0. to 10", separated(mix)[1])


@pytest.mark.parametrize("run", [separated, streamed])
@pytest.mark.slow
def test_an_array_goes_on_without_its_first_microphone(run, monkeypatch):
    monkeypatch.setattr("flowbss.stream.long.LONGEST_CLIP", 15)
    made = scene("circle", seconds=22 if run is separated else 14, sample_rate=RATE)
    half, broken = len(made.mix) // 2, made.mix.copy()
    broken[half:, 0] = 0
    talkers, notes, mics = (
        run(broken, sources=3) if run is separated else run(broken, "array-plus", {"input.sources": 3})
    )
    before, after = slice(half - 2 * RATE, half), slice(half + RATE, None)
    for image in made.images:
        output = measures.sdr(image[before, 0], talkers[before].T).argmax()
        assert measures.sdr(image[after, mics[output]], talkers[after, output]) > 7
        assert 0.7 < talkers[after, output].std() / image[after, mics[output]].std() < 1.2
    assert f"Channel 1 was dead from {half / RATE:.1f}" in notes


def test_a_stream_finds_an_unused_first_track():
    made = scene("circle", seconds=8, sample_rate=RATE)
    talkers, notes, mics = streamed(np.pad(made.mix, ((0, 0), (1, 0))), "array-plus", {"input.sources": 3})
    assert worst(talkers, made.images, slice(5 * RATE, None)) > 7
    assert mics == [1, 1, 1] and "Channel 1 was dead from 0.00" in notes


def test_a_stream_of_dual_mono_says_so():
    mono = pair()[0][:, [0, 0]]
    talkers, notes, _ = streamed(mono)
    assert "Channel 2 is a copy of channel 1" in notes and measures.si_sdr(mono[:, 0], talkers[:, 0]) > 25


@pytest.mark.parametrize("run", [separated, streamed])
def test_channels_chosen_by_hand_count_in_their_order(run):
    mix = pair()[0]
    junk = np.full((len(mix), 1), np.nan)
    talkers, notes, mics = run(np.hstack([mix[:, 1:], junk, mix[:, :1]]), mics=[2, 0])
    np.testing.assert_allclose(talkers, run(mix)[0], atol=1e-5)
    assert mics == [2, 2] and not notes


@pytest.mark.parametrize(
    ("mics", "message"), [([0], "two or more"), ([1, 1], "different"), ([0, 2], "no channel 3")]
)
def test_a_bad_choice_of_channels_is_refused(mics, message):
    with pytest.raises(fb.FlowbssError, match=message):
        separated(pair()[0], mics=mics)


@pytest.mark.parametrize("talkers", [2, 3])
def test_each_talker_comes_at_their_own_lavalier(talkers):
    rng = np.random.default_rng(0)
    dry = np.concatenate([speech(10, RATE, 3), speech(10, RATE, 5)])[:talkers]
    paths = 0.03 * rng.standard_normal((talkers, 400, talkers)) * np.exp(-np.arange(400) / 80)[:, None]
    paths[np.arange(talkers), 0, np.arange(talkers)] = 1
    images = 0.05 * fftconvolve(dry[:, :, None], paths, axes=1)[:, : dry.shape[1]]
    gains = np.array([1, 0.2, 3])[:talkers]
    found, _, mics = separated(
        (images.sum(axis=0) + rng.normal(0, 1e-4, images.shape[1:])) * gains, sources=talkers
    )
    assert sorted(mics) == list(range(talkers))
    for output, mic in enumerate(mics):
        assert measures.si_sdr(images[mic, :, mic], found[:, output]) > 18
        assert found[:, output].std() == pytest.approx(gains[mic] * images[mic, :, mic].std(), rel=0.1)


def test_a_louder_microphone_is_nobodys_own():
    assert separated(pair()[0] * [0.05, 1])[2] == [0, 0]


def test_failed_passes_are_not_blamed_on_noise(monkeypatch):
    monkeypatch.setattr(registry, "_types", fb.node_types())

    class Failing(fb.Node):
        type = "test.failing"

        def run(self, demixing: fb.Demixing) -> fb.Demixing:
            raise fb.FlowbssError("it cannot cope.")

        def plan(self, demixing):
            return demixing

        def cost(self):
            return fb.Ops()

    graph = fb.load(
        "mobile-plus", {"odd.type": "test.failing", "odd.in.demixing": "counter", "sorter.in.demixing": "odd"}
    )
    stream = graph.stream(RATE)
    stream.process(pair()[0])
    assert "Every learning pass failed: odd: it cannot cope." in " ".join(stream.notes)
