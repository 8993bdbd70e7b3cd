"""The sound of a conversation, given who speaks when."""

import numpy as np
import pytest
from scipy.signal import ShortTimeFFT, butter, fftconvolve, sosfilt, windows

import flowbss as fb
from flowbss.cost.counting import count
from flowbss_nodes.linalg.packed import pack
from flowbss_nodes.meeting import solo
from flowbss_nodes.meeting.activity import Activity
from flowbss_nodes.meeting.cast import Casting
from flowbss_nodes.meeting.solo import SMOOTH, SoloCovariances, powers
from flowbss_nodes.meeting.turnwise import Turnwise, rows, vectors
from flowbss_nodes.metrics import measures
from flowbss_nodes.spatial.powers import fit_powers, fit_powers_cost
from flowbss_nodes.spatial.wiener import extract, extract_cost
from support.conversations import response, speech

RATE, SECONDS = 8000, 14
TIME = np.arange(SECONDS * RATE) / RATE
TURNS = [(0, 1, 4), (1, 5, 8), (0, 9, 12), (1, 10.5, 13)]  # talker, start, end


def marked(turns, times):
    marks = np.zeros((2, len(times)), bool)
    for talker, start, end in turns:
        marks[talker] |= (start <= times) & (times < end)
    return marks


def dry():
    voices = speech(SECONDS, RATE, 1)[:2] * marked(TURNS, TIME)
    return voices / voices.std(axis=1, keepdims=True)


def placed(sound, degrees):
    image = fftconvolve(sound[:, None], response(degrees, RATE, 0.25), axes=0)[: len(sound)]
    return image / image.std()


def separated(mix, turns=TURNS, faint=()):
    """(talker, sample), by the three nodes that follow the diarization, between scipy's transforms."""
    stft = ShortTimeFFT(windows.hann(2560, sym=False), 640, RATE, phase_shift=None)
    x = stft.stft(mix.T).swapaxes(0, 1).astype(np.complex64)
    grid = fb.Grid(fb.Context(RATE, 2), 2560, 640, "hann", len(x), np.arange(len(x)))
    spectra, speaking = fb.Spectra(grid, x, (0, 1)), marked(turns, stft.t(len(mix)))
    seats, levels = np.indices(speaking.shape)[0], (abs(x) ** 2).mean(axis=(0, 1))
    shares = speaking / speaking.sum(axis=0).clip(1) + 0.12 * marked(faint, stft.t(len(mix)))
    activity = Activity(grid, speaking, seats, shares, levels, 2)
    cast, learning = Casting().run(spectra=spectra, activity=activity), SoloCovariances()
    learning.fold(state := learning.start(), spectra, cast)
    frames = spectra.by_frame()
    y = Turnwise().run(learning.learn(state, cast), cast).filter(frames, 0)(frames)
    return stft.istft(y.transpose(1, 2, 0), k1=len(mix))


def sdrs(images, talkers):
    return np.array(
        [measures.sdr(image[:, 0], talker) for image, talker in zip(images, talkers, strict=True)]
    )


def model(size, classes, bins=40, frames=3):
    rng = np.random.default_rng(size)
    roots, x = (
        rng.standard_normal((*shape, 2)).view(complex)[..., 0]
        for shape in ((bins, classes, size, size + 1), (frames, size, bins))
    )
    usual, bounds = rng.uniform(1, 2, (classes, bins)), np.outer([0.01, 0.1], np.ones(bins))
    return roots @ roots.conj().mT, x, usual.astype(np.float32), bounds.astype(np.float32)


@pytest.mark.parametrize("size", [2, 5])
def test_the_filter_is_the_equation_at_each_talkers_own_channel(size):
    r, x, usual, bounds = model(size, 4)
    channels, z = np.array([1, 0, size - 1]), vectors(x, 0, x.shape[2])
    v = fit_powers(pack(r), z, usual, bounds, 3, 2)
    assert (bounds[0] <= v[:, -1]).all() and (v[:, -1] <= bounds[1]).all()
    parts = np.einsum("tnk,knij->tnkij", v, r)
    images = parts @ np.linalg.solve(parts.sum(axis=1), x.mT[..., None])[:, None]
    found = extract(pack(r), rows(pack(r), channels), v, z)
    for n, channel in enumerate(channels):
        np.testing.assert_allclose(found[:, n], images[:, n, :, channel, 0], atol=2e-3)


def test_a_frame_alone_gets_the_powers_that_it_gets_among_others():
    r, x, usual, bounds = model(3, 3)
    together, alone = (
        fit_powers(pack(r), vectors(each, 0, each.shape[2]), usual, bounds, 4, 3) for each in (x, x[2:])
    )
    np.testing.assert_array_equal(together[2:], alone)


def test_an_overlap_costs_what_is_declared():
    r, x, usual, bounds = model(3, 4)
    r, z, points = pack(r), vectors(x, 0, x.shape[2]), x[:, 0].size
    v, heard = fit_powers(r, z, usual, bounds, 2, 3), rows(r, np.zeros(3, int))
    for counted, declared in (
        (count(lambda: fit_powers(r, z, usual, bounds, 2, 3)), fit_powers_cost(3, 4, 2, 3)),
        (count(lambda: extract(r, heard, v, z)), extract_cost(3, 4, 3)),
    ):
        for kind in ("mul", "add"):
            assert points * declared.count(kind).value == pytest.approx(counted[kind], rel=0.1)


@pytest.mark.parametrize(("deviation", "decibels"), [(0, 0), (0.5, 21.7)])
def test_noise_may_swell_by_five_deviations_of_its_level(deviation, decibels):
    rng = np.random.default_rng(0)
    noise = rng.rayleigh(size=(40_000, 5)) * rng.lognormal(0, deviation, (40_000, 5))
    grid = fb.Grid(fb.Context(RATE, 2), round(2 * RATE / SMOOTH), 2, "hann", 5, np.arange(5))
    least, most = powers(np.array([100 + 0 * noise[0], noise.mean(axis=0)]), (noise**2).mean(axis=0), grid)[1]
    np.testing.assert_allclose(10 * np.log10(most / least), decibels, atol=2)


def gain_in_wind(seed):
    rng, images = np.random.default_rng(seed), np.array(list(map(placed, dry(), (-40, 35))))
    gusts = np.exp(np.interp(TIME, np.arange(2 * SECONDS) / 2, rng.standard_normal(2 * SECONDS)))
    wind = gusts * sosfilt(
        butter(2, (30, 150), "bandpass", fs=RATE, output="sos"), rng.normal(size=(2, len(TIME)))
    )
    mix = images.sum(axis=0) + 1.4 * wind.T / wind.std()
    return (sdrs(images, separated(mix)) - sdrs(images, [mix[:, 0]] * 2)).mean()


def test_gusts_go_to_the_background_because_the_noise_may_swell(monkeypatch):
    swelling = np.mean([gain_in_wind(seed) for seed in range(4)])
    monkeypatch.setattr(solo, "SWELL", 0)
    assert swelling > max(10, np.mean([gain_in_wind(seed) for seed in range(4)]) + 1.5)


def test_a_false_turn_costs_the_true_talker_little():
    images = np.array(list(map(placed, dry(), (-40, 35))))
    mix = images.sum(axis=0) + np.random.default_rng(0).normal(0, 0.03, images.shape[1:])
    right, wrong = (sdrs(images, separated(mix, turns)) for turns in (TURNS, [*TURNS, (1, 2.5, 4)]))
    assert right.min() > 15 and (wrong > right - 2).all()


def test_a_side_that_is_alone_on_its_channel_is_whole_even_where_a_turn_was_missed():
    sides = dry() + np.random.default_rng(0).normal(0, 1e-3, (2, len(TIME)))
    np.testing.assert_allclose(separated(sides.T, [(0, 1, 3), *TURNS[1:]]), sides, atol=1e-4)


def test_a_soft_talker_whose_turn_was_missed_is_kept_out_of_the_others_file():
    images = np.array(list(map(placed, dry(), (-40, 35)))) * [[[1]], [[0.18]]]
    mix = images.sum(axis=0) + np.random.default_rng(0).normal(0, 0.003, images.shape[1:])
    turns = [*TURNS[:3], (1, 12, 13)]
    missed, suspected = (separated(mix, turns, faint) for faint in ((), [(1, 10.5, 12)]))
    assert sdrs(images, suspected)[0] > sdrs(images, missed)[0] + 3
    assert abs(suspected[1, int(10.5 * RATE) : int(11.5 * RATE)]).max() == 0


def test_somebody_who_is_never_heard_alone_does_not_spoil_the_other():
    images = np.array(list(map(placed, dry() * [TIME > 0, (TIME > 10.5) & (TIME < 11.7)], (-40, 35))))
    mix = images.sum(axis=0) + np.random.default_rng(0).normal(0, 0.003, images.shape[1:])
    talkers = separated(mix, [TURNS[0], TURNS[2], (1, 10.5, 11.7)])
    assert (sdrs(images, talkers) > sdrs(images, [mix[:, 0]] * 2) + 0.5).all()
