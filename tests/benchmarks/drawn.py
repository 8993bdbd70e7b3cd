"""Conversations drawn at random, to fit weights of evidence on: people who sit, lean, walk and interrupt, in noise."""

import numpy as np
import pyroomacoustics as pra
import soundfile as sf
from pyroomacoustics.directivities import CardioidFamily, DirectionVector
from scipy import ndimage, signal

RATE = 16000
BLOCK = RATE // 2  # samples for which a talker keeps one place
KINDS = {"seated": 0.62, "walker": 0.22, "turned": 0.1, "lavaliers": 0.06}


def without_pauses(file):
    """A file of one reader at 16 kHz, at unit level."""
    dry = sf.read(file)[0]
    power = ndimage.uniform_filter1d(dry**2, RATE // 50)
    dry = dry[ndimage.maximum_filter1d(power > np.quantile(power, 0.9) / 300, RATE // 3)]
    return dry / dry.std()


def draw_turns(rng, talkers, seconds):
    """(talker, start, end). Shares are uneven, turns overlap, and listeners put in a word."""
    eagerness, typical, eager = (
        rng.dirichlet(np.full(talkers, 2.0)),
        rng.uniform(1.8, 4),
        rng.uniform(0.1, 0.45),
    )
    waiting, free, turns = list(rng.permutation(talkers)), np.full(talkers, 0.3), []
    while True:
        talker = waiting.pop() if waiting and rng.random() < 0.7 else rng.choice(talkers, p=eagerness)
        gap = -rng.uniform(0.2, 2) if rng.random() < eager else 0.1 + rng.exponential(0.6)
        start = max(free.max() + gap, free[talker] + 0.3)
        if start > seconds - 1.5:
            return turns
        free[talker] = min(start + np.clip(rng.lognormal(np.log(typical), 0.6), 1, 12), seconds - 0.3)
        turns.append((talker, start, free[talker]))
        listener, at = rng.integers(talkers), rng.uniform(start, free[talker])
        if rng.random() < eager and free[listener] < at < seconds - 1.5:
            free[listener] = at + rng.uniform(0.3, 1)
            turns.append((listener, at, free[listener]))


def said(rng, reader, samples):
    """One turn. People change their pitch and effort from turn to turn, far more than someone who reads aloud."""
    words = reader.take(rng.integers(len(reader)) + np.arange(2 * samples), mode="wrap")
    words = signal.resample_poly(words, 40 + rng.integers(-2, 3), 40)[:samples]
    words = signal.lfilter([1, rng.uniform(-0.5, 0.5)], [1], words)
    return words * signal.windows.tukey(samples, 0.04 * RATE / samples) * 10 ** (rng.normal(0, 2) / 20)


def around(azimuth, metres, height):
    return np.column_stack(np.broadcast_arrays(metres * np.cos(azimuth), metres * np.sin(azimuth), height))


def responses(room, mics, places, facing=None):
    """(place, microphone, tap). Places are in metres from the table's middle."""
    size, rt60 = room
    absorption, order = pra.inverse_sabine(rt60, size) if rt60 else (1.0, 0)
    box = pra.ShoeBox(size, fs=RATE, materials=pra.Material(absorption), max_order=min(order, 20))
    centre = size * [0.48, 0.46, 0.3]
    box.add_microphone_array((centre + mics).T)
    for n, place in enumerate(places):
        mouth = None if facing is None else DirectionVector(facing[n], np.pi / 2, degrees=False)
        box.add_source(centre + place, directivity=mouth and CardioidFamily(mouth, p=0.65))
    box.compute_rir()
    taps = RATE // 3
    return np.array([[np.pad(h, (0, taps))[:taps] for h in mic] for mic in box.rir], np.float32).swapaxes(
        0, 1
    )


def moving(dry, heard, places):
    """(microphone, sample) of a source that fades from each block's place to the next's."""
    wet, fade = (
        np.zeros((heard.shape[1], len(dry) + RATE * 2), np.float32),
        signal.windows.hann(2 * BLOCK, sym=False),
    )
    for start, place in zip(range(0, len(dry), BLOCK), places, strict=True):
        part = dry[start : start + 2 * BLOCK]
        if part.any():
            part = signal.fftconvolve(
                (part * fade[: len(part)]).astype(np.float32)[None], heard[place], axes=1
            )
            wet[:, start : start + part.shape[1]] += part
    return wet[:, : len(dry)]


def disturbances(rng, room, mics, samples):
    """(microphone, sample) at unit level: three fans, knocks, and now and then a tune."""
    dry = signal.lfilter([1], [1, -rng.uniform(0.6, 0.95)], rng.standard_normal((5, samples)))
    dry[3] *= signal.lfilter([1], [1, -0.993], rng.random(samples) < 0.5 / RATE)
    notes = np.repeat(110 * 2 ** (rng.integers(24, size=samples // BLOCK) / 12), BLOCK)
    dry[4] = signal.sawtooth(2 * np.pi * np.cumsum(notes) / RATE) * np.exp(
        -3 * (np.arange(samples) % BLOCK) / BLOCK
    )
    levels = [1, 0.7, 0.7, 1.5 * (rng.random() < 0.6), 4 * (rng.random() < 0.15)]
    dry *= (levels / (dry.std(axis=1) + 1e-9))[:, None]
    heard = responses(room, mics, around(rng.uniform(0, 7, 5), np.array([2.2, 2.2, 2.2, 0.6, 2]), 0.1))
    noise = signal.oaconvolve(dry.astype(np.float32)[:, None], heard, axes=2).sum(axis=0)[:, :samples]
    return noise / noise.std() + 0.1 * rng.standard_normal(noise.shape)


def conversation(seed, readers):
    """The mixture (sample, microphone), its turns and its kind. `readers` are what `without_pauses` gives."""
    rng = np.random.default_rng(seed)
    kind, seconds = rng.choice(list(KINDS), p=list(KINDS.values())), int(rng.choice((20, 30, 40, 60)))
    talkers = (
        2 if kind == "lavaliers" else rng.choice([1, 2, 2, 3, 3, 4, 4, 5][: 8 if kind == "seated" else 4])
    )
    room = rng.uniform((5.5, 5.2, 2.5), (7.5, 6.5, 3.1)), rng.uniform(0.25, 0.65) * (rng.random() > 0.05)
    count = 2 if kind == "lavaliers" else rng.choice((2, 2, 2, 4, 4, 6))
    ring, radius = np.arange(count) * 2 * np.pi / count, rng.uniform(0.02, 0.08)
    steps = (np.arange(talkers) + rng.uniform(0.25, 0.75, talkers)) * np.pi / talkers
    azimuths = rng.permutation(steps * rng.choice((-1, 1), talkers) if count == 2 else 2 * steps)
    seats = around(azimuths, rng.uniform(0.7, 1.8, talkers), 0.4)
    mics = seats - [0.05, 0, 0.25] if kind == "lavaliers" else around(ring, radius, 0)
    turned, turned_at = (
        around(ring + rng.uniform(0.4, 1.2), radius, 0) + np.array([0.1, 0.05, 0]),
        rng.uniform(0.3, 0.7),
    )
    turns, clock = draw_turns(rng, talkers, seconds), np.arange(2 * seconds) / 2
    sway, directional, mix = rng.choice((0.02, 0.05, 0.08)), rng.random() < 0.6, 0
    for talker, reader in enumerate(rng.choice(len(readers), talkers, replace=False)):
        dry = np.zeros(seconds * RATE)
        for start, end in (np.multiply(turn[1:], RATE).astype(int) for turn in turns if turn[0] == talker):
            dry[start:end] = said(rng, readers[reader], end - start)
        if kind == "walker" and talker == 0:
            path = azimuths[0] + np.linspace(-0.7, 0.7, 16)
            places, facing = around(path, rng.uniform(1.3, 2), 0.8), path + np.pi
            pose = np.rint(7.5 - 7.5 * np.cos(clock * rng.uniform(0.08, 0.3))).astype(int)
        else:
            places = seats[talker] + rng.normal(0, sway, (3, 3))
            facing = azimuths[talker] + np.pi + rng.uniform(-1.2, 1.2, 3)
            pose = rng.integers(3, size=len(clock))[np.cumsum(rng.random(len(clock)) < 0.15) % len(clock)]
        heard = responses(room, mics, places, facing if directional else None)
        if kind == "turned":
            heard = np.concatenate([heard, responses(room, turned, places, facing if directional else None)])
            pose = pose + 3 * (clock > turned_at * seconds)
        if dry.any():
            image, decibels = moving(dry, heard, pose), rng.uniform(-4, 4) - 12 * (rng.random() < 0.06)
            mix = mix + image / image[:, dry != 0].std() * 10 ** (decibels / 20)
    mix = mix + disturbances(rng, room, mics, seconds * RATE) * 10 ** (-rng.uniform(13, 35) / 20)
    return (0.03 * mix.T).astype(np.float32), turns, kind
