"""Clocks are found and undone, and nothing that a room or a talker does is taken for one."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from flowbss import FlowbssError
from flowbss.audio.recording import as_recording
from flowbss.capture import clocks
from flowbss.capture.clocks import find_clocks
from flowbss.capture.resampling import Clock, resampled

RATE, OVER = 8000, 16


def voice(rng, samples):
    """Noise in syllables."""
    level = np.repeat(rng.exponential(size=samples // 1000 + 1) ** 2, 1000)[:samples]
    return signal.lfilter([1], [1, -0.7], level * rng.standard_normal(samples))


def heard(rng, dry, delays, echo=0.02):
    """(sample, microphone): the direct sound after `delays` samples, then echoes."""
    responses = echo * rng.standard_normal((1200, len(delays))) * np.exp(-np.arange(1200) / 400)[:, None]
    for response, delay in zip(responses.T, delays, strict=True):
        response[: delay + 20] = 0
        response[delay] = 1
    return signal.fftconvolve(dry[:, None], responses, axes=0)[: len(dry)]


@cache
def room(seed=0, seconds=8, delays=((0, 2), (2, 0)), turns=0, echo=0.02):
    """Talkers who speak at once, or else in so many turns."""
    rng, samples = np.random.default_rng(seed), int(seconds * RATE)
    speaking = np.arange(samples) * turns // samples % len(delays)
    mix = sum(
        heard(rng, voice(rng, samples) * (not turns or speaking == talker), own, echo)
        for talker, own in enumerate(delays)
    )
    return mix / mix.std() + 0.01 * rng.standard_normal(mix.shape)


def sampled(sound, instants):
    fine = signal.resample_poly(sound, OVER, 1)
    return np.interp(instants * OVER, np.arange(len(fine)), fine, 0, 0)


def recorded(mix, truth):
    """The mixture with some channels on other clocks."""
    mix = mix.copy()
    for channel, clock in truth.items():
        mix[:, channel] = sampled(mix[:, channel], (np.arange(len(mix)) - clock.offset) / (1 + clock.drift))
    return mix


def found(mix, rate=RATE):
    return find_clocks(as_recording(mix, rate), range(mix.shape[1]))


def assert_close(clock, truth, samples, within=0.3):
    ends = np.array([0, samples])
    assert abs(clock.at(ends) - truth.at(ends)).max() < within


@pytest.mark.parametrize("clock", [Clock(0.37, 0), Clock(-700.2, 3e-4), Clock(20000.9, -3e-4)])
def test_resampling_gives_a_tone_at_the_other_clocks_instants(clock):
    def tones(instants):
        return np.cos(2 * np.pi * np.outer(instants, [0.2, 0.01, 0.45]))

    source = as_recording(tones(np.arange(40000)), RATE)
    result = resampled(source, {1: clock, 2: clock}, 41000).read()
    instants = clock.at(np.arange(41000))
    inside, outside = (instants > 30) & (instants < 39970), (instants < 0) | (instants > 39999)
    assert abs(result - tones(instants))[inside, 1:].max() < 1e-3
    assert not result[outside, 1:].any()
    assert np.array_equal(result[:, 0], np.pad(source.read()[:, 0], (0, 1000)))


@pytest.mark.parametrize("size", [37, 4096, 20000])
def test_resampling_does_not_depend_on_the_block_size(size):
    source = as_recording(room(delays=((0, 1, 2),)), RATE)
    result = resampled(source, {1: Clock(-300.5, 2e-4), 2: Clock(17000.25, -1e-4)}, 30000)
    blocks = list(result.blocks(size))
    assert {len(block) for block in blocks[:-1]} == {size}
    assert np.array_equal(np.concatenate(blocks), result.read())


@pytest.mark.parametrize("seed", range(6))
def test_any_offset_and_drift_are_found_at_any_level_and_polarity(seed):
    rng = np.random.default_rng(seed)
    offset = seed % 3 and rng.choice((-1, 1)) * rng.uniform(400, 20000)
    truth = Clock(offset, rng.choice((-1, 1)) * rng.uniform(2e-5, 4e-4))
    mix = recorded(room(seed, turns=seed % 2 * 6), {1: truth})
    mix = (mix * [1, rng.choice((-0.1, 0.1))] + [3, -2]) * 10 ** rng.uniform(-6, 4)
    assert_close(found(mix)[1], truth, len(mix), within=0.5)


def test_a_slow_drift_is_found_though_the_microphone_dies():
    mix = recorded(room(seconds=16), {1: Clock(0, 2e-5)})
    mix[10 * RATE :, 1] = 0
    assert found(mix)[1].drift == pytest.approx(2e-5, abs=1e-6)


def test_a_high_rate_gives_the_same_clock():
    mix = signal.resample_poly(recorded(room(), {1: Clock(-3000, 1e-4)}), 441, 80)
    assert_close(found(mix, 44100)[1], Clock(-3000 * 441 / 80, 1e-4), len(mix), within=2)


def test_half_a_second_is_enough_for_an_offset():
    assert_close(
        found(recorded(room(seconds=0.5, delays=((0, 0),)), {1: Clock(600, 0)}))[1], Clock(600, 0), 4000
    )


def test_a_hum_on_both_recorders_does_not_hide_their_offset():
    mix = recorded(room(), {1: Clock(5000, 0)})
    hum = np.cos(2 * np.pi * np.outer(np.arange(len(mix)), 50 * np.arange(1, 16)) / RATE).sum(axis=1)
    assert_close(found(mix + 0.3 * hum[:, None])[1], Clock(5000, 0), len(mix))


def test_a_long_recording_stays_aligned_to_its_end(monkeypatch):
    monkeypatch.setattr(clocks, "FIRST_SPAN", 4)
    truth = Clock(-15 * RATE, 3e-4)
    mix = recorded(room(seconds=60), {1: truth})
    assert found(mix)[1].drift == pytest.approx(truth.drift, abs=0.1 / len(mix))


def test_a_recorders_channels_share_one_clock():
    truth = Clock(4000, 6e-5)
    result = found(recorded(room(delays=((0, 3, 1, 6), (3, 0, 2, 1))), {2: truth, 3: truth}))
    assert result == {2: result[2], 3: result[2]}
    assert_close(result[2], truth, 8 * RATE, within=0.5)


def test_lavaliers_meet_between_their_talkers_and_never_early():
    mix = recorded(room(delays=((0, 32), (32, 0))), {1: Clock(3000, 0)})
    assert 2995 < found(mix)[1].offset < 2999


@pytest.mark.parametrize("echo", [0, 0.02])
@pytest.mark.parametrize("turns", [0, 2, 3, 7])
@pytest.mark.parametrize("delays", [((0, 1), (0, 0), (1, 0)), ((0, 100), (0, 70), (40, 0))])
def test_neither_turns_nor_distance_are_a_clock(delays, turns, echo):
    assert found(room(1, 6, delays, turns, echo)) == {}


@pytest.mark.parametrize("paths", [1, 30])
@pytest.mark.parametrize("speed", [0.01, 0.03, 0.3])
def test_a_walk_is_not_drift(speed, paths):
    """Each path to each microphone grows or shrinks at its own rate, of at most `speed` metres a second."""
    rng, steps = np.random.default_rng(0), np.arange(8 * RATE)
    fine = signal.resample_poly(voice(rng, len(steps)), OVER, 1)
    mix = 0.05 * rng.standard_normal((len(steps), 2))
    for path in range(paths):
        for channel, sign in enumerate((1, -1)):
            delay, slope = (rng.uniform(30, 600), sign * rng.uniform(-0.3, 1)) if path else (0, sign)
            instants = steps * (1 - slope * speed / 340) - delay
            mix[:, channel] += (0.2 if path else 1) * fine[
                (instants * OVER).clip(0, len(fine) - 1).astype(int)
            ]
    assert found(mix) == {}


def test_sound_that_repeats_is_no_offset():
    assert found(np.tile(room(2, 2, ((0, 100), (90, 0)), turns=2), (2, 1))) == {}


def test_the_clock_check_is_enough_for_a_clean_recording(monkeypatch):
    monkeypatch.delattr(clocks, "find_match")
    assert found(room(delays=((0, 3, 1, 6), (3, 0, 2, 1)))) == {}


@pytest.mark.parametrize("samples", [2, 300, 1000, 9000])
def test_too_little_sound_changes_nothing(samples):
    assert found(room()[:samples]) == found(np.zeros((samples, 2))) == {}


def test_files_of_unequal_length_must_share_their_sound():
    def files(second):
        mix = np.c_[room()[:, 0], np.pad(second[: 5 * RATE], (0, 3 * RATE))]
        paths = Path("anna.wav"), Path("ben.wav")
        return replace(as_recording(mix, RATE), paths=paths, lengths=(8 * RATE, 5 * RATE))

    assert find_clocks(files(room()[:, 1]), [0, 1]) == {}
    assert_close(find_clocks(files(room()[9000:, 1]), [0, 1])[1], Clock(-9000, 0), 8 * RATE)
    with pytest.raises(FlowbssError, match=r"anna.wav \(8.00 s.*ben.wav \(5.00 s.*share no sound"):
        find_clocks(files(room(1)[:, 1]), [0, 1])
