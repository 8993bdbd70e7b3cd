"""Filtering in time: the design of the responses, the convolver, and the graph mobile-instant."""

from dataclasses import replace

import numpy as np
import pytest

import flowbss as fb
from flowbss_nodes import Convolver, ResponseDesign
from flowbss_nodes.convolver.design import FAINTEST, LOADING
from flowbss_nodes.convolver.responses import Responses
from support.conversations import gain_between, heard, speech, streamed
from support.mixtures import scene

RATE, SIZE = 8000, 64
CONTEXT = fb.Context(RATE, 2)
GRID = fb.Grid(CONTEXT, SIZE, SIZE // 2, "hann", SIZE // 2 + 1, np.arange(SIZE // 2 + 1))


def sound(data, final=True):
    return fb.Audio(CONTEXT, np.asarray(data, np.float32), (0, 1), final=final)


def responses(taps, ahead):
    return Responses(CONTEXT, np.asarray(taps, np.float32), ahead, (0, 0), 2)


def learned(seed):
    """Matrices and covariances of random real filters and frames."""
    rng = np.random.default_rng(seed)
    w = np.fft.rfft(rng.standard_normal((SIZE, 2, 2)), axis=0)
    x = np.fft.rfft(rng.standard_normal((SIZE, 2, 3)), axis=0)
    valid = np.ones((len(w), 2), bool)
    demixing = fb.Demixing(GRID, w, (0, 0), np.linalg.inv(w), valid, valid * 1.0)
    return demixing, fb.Covariance(GRID, x @ x.conj().transpose(0, 2, 1))


@pytest.mark.parametrize("seed", range(3))
def test_the_design_is_the_weighted_least_squares_solution(seed):
    demixing, covariance = learned(seed)
    made = ResponseDesign(ahead=0.5, length=2, iterations=30).run(demixing, covariance)
    r = covariance.matrices / np.trace(covariance.matrices, axis1=1, axis2=2).real.mean() + FAINTEST * np.eye(
        2
    )
    power = np.trace(r, axis1=1, axis2=2).real[:, None, None]
    root = np.linalg.cholesky((r + LOADING * power * np.eye(2)) / np.sqrt(power))
    root[1:-1] *= np.sqrt(2)  # these bins stand for their mirror images too
    waves = np.exp(-2j * np.pi * np.outer(GRID.bins, np.arange(16) - 4) / SIZE)
    system = np.einsum("kj,kmn->knmj", waves, root).reshape(-1, 32)
    wanted = np.einsum("km,kmn->kn", demixing.matrices[:, 1], root).ravel()
    best = np.linalg.lstsq(np.r_[system.real, system.imag], np.r_[wanted.real, wanted.imag])[0]
    assert made.ahead == 4
    np.testing.assert_allclose(made.taps.ravel(), best, atol=1e-3)


def test_earlier_responses_count_only_with_as_many_talkers():
    design, inputs = ResponseDesign(smoothing=0.25), learned(0)
    fresh = design.run(*inputs)
    earlier = replace(fresh, taps=0 * fresh.taps)
    np.testing.assert_allclose(design.run(*inputs, earlier).taps, 0.75 * fresh.taps, atol=1e-6)
    np.testing.assert_array_equal(design.run(*inputs, replace(earlier, talkers=1)).taps, fresh.taps)


@pytest.mark.parametrize(("length", "taps", "ahead"), [(900, 384, 32), (900, 100, 7), (5, 384, 32)])
def test_it_convolves_and_stays_aligned(length, taps, ahead):
    rng = np.random.default_rng(taps)
    x, h = rng.standard_normal((2, length)), rng.standard_normal((2, taps))
    first, second = Convolver().run(audio=sound(x), responses=responses(h, ahead)).data
    expected = sum(np.convolve(x[m], h[m])[ahead : ahead + length] for m in range(2))
    np.testing.assert_allclose(second, expected, atol=1e-4)
    np.testing.assert_allclose(first + second, x[0], atol=1e-4)


@pytest.mark.parametrize("change", [1000, 1024, 1141])
def test_new_responses_do_not_click(change):
    """A tone whose sign is turned over: switched at once, it would reach every frequency."""
    tone, h = np.cos(2 * np.pi * 250 * np.arange(2400) / RATE) * np.ones((2, 1)), np.eye(2, 8) * [[1], [0]]
    node = Convolver(ahead=0)
    state = node.start()
    parts = (tone[:, :change], h), (tone[:, change:], -h)
    y = np.concatenate([node.step(state, sound(x, False), responses(g, 0)).data[1] for x, g in parts])
    np.testing.assert_allclose(y[:change], tone[0, :change], atol=1e-6)
    np.testing.assert_allclose(y[change + 512 :], -tone[0, change + 512 :], atol=1e-6)
    spectrum = abs(np.fft.rfft(y * np.hanning(2400))) ** 2
    assert spectrum[300:].sum() < 1e-8 * spectrum.sum()


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100, 48000])
def test_the_delay_is_short_at_any_rate_and_the_first_microphone_passes(rate):
    mix, stream = np.zeros((rate // 20, 2)), fb.load("mobile-instant").stream(rate)
    mix[:] = 0.01 * np.random.default_rng(0).standard_normal(mix.shape)
    out = stream.process(mix)
    assert stream.delay <= 0.008 * rate and not out[:, 1].any()
    assert np.corrcoef(out[stream.delay :, 0], mix[: -stream.delay, 0])[0, 1] > 0.98


def test_mobile_instant_separates_a_stream_within_the_memory_of_its_chip():
    graph, (mix, images) = fb.load("mobile-instant"), heard(speech(6, RATE, 0), RATE, (-40, 35))
    talkers, _ = streamed(graph, mix, RATE)
    assert max(gain_between(y, mix, images, 3 * RATE, None) for y in (talkers, talkers[:, ::-1])) > 9
    assert graph.streamed().pipeline.steps["design"].wires["demixing"].node == "tracker"
    assert graph.cost("stm32h7a3", internal=True, stream=True).fits


def test_on_a_clip_a_lone_talker_is_the_first_microphone():
    mix = scene(seconds=4, talkers=[{"direction": 20}]).mix
    talkers = fb.load("mobile-instant").run(mix, RATE).sources
    np.testing.assert_allclose(talkers, mix[:, :1] - mix[:, 0].mean(), atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"design.ahead": 8}, "convolver.ahead is less than the responses' 8 ms"),
        ({"convolver.length": 20}, "convolver.length is less than the responses' 48 ms"),
        ({"scaler.reference": "own"}, "sum to the first microphone"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(fb.FlowbssError, match=message):
        fb.load("mobile-instant", settings)
