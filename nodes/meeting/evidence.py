"""The evidence that two groups of seats are one person's, and its weights."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import flowbss as fb

from ..linalg.packed import metric
from ..linalg.vectors import moving_sum, unit
from .fingerprints import RIPPLE
from .points import Points, near
from .seats import Seats
from .speech import Speech
from .timbre import Timbres, timbres_of
from .timing import frames_in, step

BROAD, LOWEST = 500, 300  # Hz: a direction is smoothed over the first, and shows from the second up
BASS = 500  # Hz: below this the ripple outlasts a lean of 20 cm
ONSET = (0.064, 0.096)  # seconds: an onset is louder than its bin was this long before
SHRINKAGE = 0.064  # seconds added to a bin's weight, so that a few points leave no strong ripple
SYLLABLE = 0.128  # seconds to either side over which shares are averaged
STRAY = 0.1  # the share that a silent seat may get
STRAY_VOICE = 0.05  # the part of a lone talker's speech in which the listener may hear a second voice
HALF_TRUSTED = 2.0  # seconds of a voice at which its cepstra count half
HALF_NUMBERED = 0.7  # seconds of a seat in a window at which its local voice counts half
HANDOVER = 0.5  # seconds: the time constant by which a pause weakens a handover
SCRAP, SURELY = 0.6, 20.0  # fewer seconds alone are the edge of an overlap and no person, by these log-odds
HARDLY = 0.03  # the part of the speech below which a second voice is taken as never heard
MONOLOGUE = 3.0  # log-odds: that holds for 20 of 43 drawn scenes with one talker, and for 5 of 217 with more
RETURNS = 8  # more changes between two groups say no more


class Clues(NamedTuple):
    """What is known of two groups of seats."""

    prior: float
    direction: float  # the cosine between their nearest seats' onsets
    bass: float  # the cosine between those seats' ripples in the bass
    cepstra: float  # the logarithm of their distance, shrunk if either says little
    pitch: float  # the distance between their histograms
    brevity: float  # near 1 if either is hardly heard
    returns: float  # the logarithm of how often the floor passes between them
    handovers: float  # how much of that is without a pause, as when one walks
    other_voice: float  # the part of the listener's windows that number them differently
    lone: float  # near 1 if the listener hardly ever hears a second voice, anywhere
    two_voices: float  # how long both are lit while the listener hears two
    one_voice: float  # and while it hears one


# Log-odds of one person for each unit of a clue. tests/benchmarks/fit_people.py fits them.
WEIGHTS = Clues(4.8, 4.1, 7.5, -7.5, -2.5, -10.0, -1.6, 4.0, -6.4, 3.5, -9.2, 5.5)


class Evidence(NamedTuple):
    """Statistics of each seat and each pair of seats, from which the clues of any two groups follow."""

    seconds: fb.Real  # (seat,): alone
    directions: fb.Real  # (seat, seat): cosines
    basses: fb.Real  # (seat, seat): cosines
    timbres: Timbres
    numbers: (
        fb.Real
    )  # (seat, window, local voice): the seconds for which the seat is alone and has that number
    order: fb.Indices  # the seats as they take the floor
    handovers: fb.Real  # (seat, seat): how often one follows the other, each time weighed by how promptly
    shares: fb.Real  # (seat, frame), smoothed
    speech: Speech
    lone: float
    monologue: bool  # the listener never hears a second voice

    def clues(self, first: list[int], second: list[int]) -> Clues:
        pairs, seconds = np.ix_(first, second), min(self.seconds[first].sum(), self.seconds[second].sum())
        direction = self.directions[pairs].max()
        sides = np.isin(self.order[np.isin(self.order, first + second)], first)
        a, b = self.numbers[first].sum(axis=0), self.numbers[second].sum(axis=0)
        shared = np.minimum(a.sum(axis=1), b.sum(axis=1))
        shared = shared / (shared + HALF_NUMBERED)
        both = np.minimum(self.shares[first].sum(axis=0), self.shares[second].sum(axis=0))
        both = np.maximum(0, both - STRAY) * self.timbres.step / (seconds + 1)
        return Clues(
            prior=1,
            direction=direction,
            bass=max(0, self.basses[pairs].max()),
            cepstra=np.log(self.timbres.distance(first, second) + 0.5) * seconds / (seconds + HALF_TRUSTED),
            pitch=self.timbres.pitch_distance(first, second),
            brevity=1 / (1 + seconds),
            returns=np.log(np.clip(np.count_nonzero(np.diff(sides)), 1, RETURNS)),
            handovers=np.sqrt(self.handovers[pairs].sum() / (1 + seconds)),
            other_voice=shared @ (1 - np.vecdot(unit(a), unit(b))) / (shared.sum() + 0.5),
            lone=self.lone,
            two_voices=np.sqrt(both @ self.speech.two),
            one_voice=np.sqrt(both @ self.speech.one),
        )

    def log_odds(self, first: list[int], second: list[int]) -> float:
        is_scrap = min(self.seconds[first].sum(), self.seconds[second].sum()) < SCRAP
        odds = np.dot(WEIGHTS, self.clues(first, second))
        return float(odds + is_scrap * SURELY + self.monologue * MONOLOGUE)


def evidence_of(seats: Seats, points: Points, spectra: fb.Spectra) -> Evidence:
    alone, speech, grid = seats.alone.astype(np.float32), points.speech, points.grid
    span = frames_in(grid, SYLLABLE)
    return Evidence(
        (alone.sum(axis=1) + 1) * step(grid),
        *place_cosines(points, alone),
        timbres_of(spectra, points, seats.alone),
        local_voices(alone, speech) * step(grid),
        *succession(alone, speech.times),
        moving_sum(seats.shares, span) / (2 * span + 1),
        speech,
        loneness(speech),
        is_monologue(speech),
    )


def local_voices(marked: fb.Real, speech: Speech) -> fb.Real:
    """(row, window, local voice): how many of each row's marked frames hold just that voice."""
    starts, solos = np.flatnonzero(np.diff(speech.windows, prepend=-2)), marked * speech.one
    return np.stack([solos[:, a:b] @ speech.local[a:b] for a, b in pairwise([*starts, None])], axis=1)


def loneness(speech: Speech) -> float:
    """Near 1 if each window holds one local voice, and two never speak at once. It is 0 for no opinion."""
    voices = np.sort(local_voices(np.ones((1, 1)), speech)[0])
    second, first = voices[:, -2].sum() + speech.two.sum(), voices[:, -1].sum()
    return float(speech.weight.max() * np.exp(-second / (STRAY_VOICE * first + 1e-9)))


def is_monologue(speech: Speech) -> bool:
    """Whether no window holds a second voice. Only what is likelier than not counts: doubt is no voice.

    A real walk changes a voice and its place more than the simulated ones that the weights are fitted to.
    """
    starts = np.flatnonzero(np.diff(speech.windows, prepend=-2))
    voices = np.sort(np.add.reduceat(speech.local > 0.5, starts, dtype=int))
    return bool(voices[:, :-1].sum() < HARDLY * voices[:, -1].sum())


def succession(alone: fb.Real, clock: fb.Real) -> tuple[fb.Indices, fb.Real]:
    """The order and the handovers, given each frame's time."""
    solo, count = np.flatnonzero(alone.any(axis=0)), len(alone)
    holders, pauses = alone[:, solo].argmax(axis=0), np.diff(clock[solo])
    changes = np.flatnonzero(np.diff(holders))
    pairs, promptness = count * holders[changes] + holders[changes + 1], np.exp(-pauses[changes] / HANDOVER)
    handovers = np.bincount(pairs, promptness, count**2).reshape(count, count)
    return np.append(holders[:1], holders[changes + 1]), handovers + handovers.T


def place_cosines(points: Points, alone: fb.Real) -> tuple[fb.Real, fb.Real]:
    """(seat, seat): the cosine between their directions, and that between their ripples in the bass."""
    directions, ripples = places(points, alone, onsets(points.power, points.grid))
    directions, basses = flattened(directions), flattened(ripples[:, points.grid.hertz < BASS])
    return directions @ directions.T, basses @ basses.T


def onsets(power: fb.Real, grid: fb.Grid) -> fb.Real:
    """(bin, frame): near 1 where a sound begins, so that its echoes have not come yet."""
    before, earlier = (np.roll(power, frames_in(grid, lag), axis=1) for lag in ONSET)
    return np.asarray(np.square(np.square(power / (power + 2 * before + earlier))))


def places(points: Points, alone: fb.Real, onset: fb.Real) -> tuple[fb.Real, fb.Real]:
    """Each seat's direction and ripple, as (seat, bin, entry of a packed matrix)."""
    grid, n = points.grid, points.whitening.shape[1]
    weights = np.stack([points.weights * onset, points.weights], axis=1)

    def summed(rows: slice, products: fb.Real) -> fb.Real:
        return np.asarray((weights[rows, :, None] * alone) @ products.reshape(len(products), 1, n * n, -1).mT)

    def smoothed(total: fb.Real, weight: fb.Real, width: float) -> fb.Real:
        band = near(grid, width)
        return np.asarray((band @ total) / (band @ weight + np.float32(1e-6)))

    onset_total, total = points.by_band(summed).transpose(1, 2, 0, 3)
    onset_weight, weight = (weights @ alone.T).transpose(1, 2, 0)[..., None]
    widths = np.where(grid.hertz > LOWEST, np.sqrt(np.diff(grid.bins, append=grid.bins[-1] + 1)), 0)
    direction = (smoothed(onset_total, onset_weight, BROAD) - np.eye(n).ravel() / n) * widths[:, None]
    smooth = smoothed(total, weight, RIPPLE)
    return direction, (total - weight * smooth) / (weight + SHRINKAGE / step(grid))


def flattened(features: fb.Real) -> fb.Real:
    """Those of `places` as rows of unit norm, whose products are cosines."""
    return unit((features * metric(math.isqrt(features.shape[2]))).reshape(len(features), -1))
