"""What a voice sounds like: its mel cepstra and its pitch."""

from functools import cache
from typing import NamedTuple

import numpy as np

import flowbss as fb

from ..linalg.vectors import unit
from .points import DENSE, LOW, Points, total_power, total_power_cost
from .speech import SPARSE_BINS, Excerpt
from .timing import step

BANDS, CEPSTRA, VOICE_BAND = 32, 19, (60, 3900)
LOADING = 0.05  # of each cepstrum's variance: added, so that a second of speech can be inverted
USUAL, CHANCE = (
    0.03,
    0.08,
)  # two samples of one voice lie the first apart, plus the second over the seconds heard
PITCHES = 70 * 2 ** (np.arange(116) / 48)  # Hz, an eighth of a tone apart
ENVELOPE = 150  # Hz to either side: what varies more slowly over frequency is formants
UNVOICED, VOICED = (
    0.3,
    0.6,
)  # cosines with the best comb of harmonics: that of noise, and that of a clear vowel
SPREAD = 6  # steps of `PITCHES` by which each frame's pitch is blurred


class Timbres(NamedTuple):
    """Sums over each seat's solo frames, so that those of a group of seats add up."""

    frames: fb.Real  # (seat,)
    cepstra: fb.Real  # (seat, cepstrum)
    products: fb.Real  # (seat, cepstrum, cepstrum)
    pitches: fb.Real  # (seat, pitch): a histogram
    step: float  # seconds a frame

    def distance(self, first: list[int], second: list[int]) -> float:
        """The squared Mahalanobis distance between two groups' mean cepstra, over that usual within one voice."""
        counts = [self.frames[group].sum() + 1e-9 for group in (first, second)]
        a, b = (self.cepstra[group].sum(axis=0) / n for group, n in zip((first, second), counts, strict=True))
        scatter = (
            self.products[first + second].sum(axis=0)
            - counts[0] * np.outer(a, a)
            - counts[1] * np.outer(b, b)
        )
        within = (scatter + np.diag(LOADING * scatter.diagonal() + 1e-6)) / sum(counts)
        distance = (a - b) @ np.linalg.solve(within, a - b) / (2 * CEPSTRA)
        return float(distance / (USUAL + CHANCE / ((min(counts) + 1) * self.step)))

    def pitch_distance(self, first: list[int], second: list[int]) -> float:
        """The Hellinger distance between two groups' histograms, from 0 to 1."""
        a, b = (unit(np.sqrt(self.pitches[group].sum(axis=0) + 1e-6)) for group in (first, second))
        return float(np.sqrt(max(0, 1 - a @ b)))


def timbres_of(spectra: fb.Spectra, points: Points, alone: fb.Real) -> Timbres:
    """`alone` is (seat, frame), true or false."""
    kept = spectra.power if isinstance(spectra, Excerpt) else None
    power = total_power(spectra.data) if kept is None else kept
    spacing = spectra.grid.context.rate / spectra.grid.size
    bands, cosines = _mel_cepstrum(len(power), spacing)
    levels = bands @ power
    cepstra = cosines @ np.log(levels + 1e-12 * levels.max() + 1e-37)
    pitch, voiced = pitch_of(points)
    histograms = np.array([np.bincount(pitch[own], voiced[own], len(PITCHES)) for own in alone])
    products = np.array([cepstra[:, own] @ cepstra[:, own].T for own in alone])
    return Timbres(alone.sum(axis=1), alone @ cepstra.T, products, histograms @ _blur(), step(spectra.grid))


def timbres_cost(spectra: fb.Shape, points: fb.Shape, seats: fb.Size) -> fb.Ops:
    frames = spectra.frames
    power = fb.Ops() if SPARSE_BINS in spectra.facts else total_power_cost(spectra)
    cepstra = fb.ops.matmul(BANDS, spectra.band + CEPSTRA, frames, real=True) + frames * fb.Ops(
        add=BANDS, other=BANDS, div=BANDS
    )
    pitch = pitch_cost(points) + fb.ops.matmul(seats, len(PITCHES), len(PITCHES), real=True)
    sums = fb.ops.matmul(
        CEPSTRA / 2 + seats, frames, CEPSTRA, real=True
    )  # about half of the frames are solos
    return power + cepstra + pitch + sums


def pitch_of(points: Points) -> tuple[fb.Indices, fb.Real]:
    """For each frame, which of `PITCHES` fits its low harmonics best, and from 0 to 1 how clearly it is voiced."""
    flatten, combs = _combs(tuple(points.grid.hertz[points.grid.hertz < DENSE]))
    cosines = unit(np.sqrt(np.sqrt(points.power[: len(flatten)])).T @ flatten) @ combs
    return cosines.argmax(axis=1), np.clip((cosines.max(axis=1) - UNVOICED) / (VOICED - UNVOICED), 0, 1)


def pitch_cost(points: fb.Shape) -> fb.Ops:
    rows = fb.minimum(points.bins, (DENSE - LOW) * points.fft / points.rate)
    each_frame = rows * fb.Ops(mul=2, add=2, div=2) + fb.Ops(other=2 * len(PITCHES))
    return fb.ops.matmul(rows + len(PITCHES), rows, points.frames, real=True) + points.frames * each_frame


@cache
def _mel_cepstrum(bins: int, spacing: float) -> tuple[fb.Real, fb.Real]:
    """Triangular mel bands, and the cosine transform of their logarithms."""
    mel, (low, high) = np.log1p(np.arange(bins) * spacing / 700), np.log1p(np.array(VOICE_BAND) / 700)
    centres = np.linspace(low, high, BANDS + 2)
    bands = np.maximum(0, 1 - abs(mel - centres[1:-1, None]) / (centres[1] - centres[0]))
    cosines = np.cos(np.pi * np.arange(1, CEPSTRA + 1)[:, None] * (np.arange(BANDS) + 0.5) / BANDS)
    return bands.astype(np.float32), cosines


@cache
def _combs(frequencies: tuple[float, ...]) -> tuple[fb.Real, fb.Real]:
    """(bin, bin) to take the envelope off a spectrum, and (bin, pitch) with a comb of harmonics for each pitch."""
    hertz = np.array(frequencies)
    around, harmonic = abs(hertz[:, None] - hertz) < ENVELOPE, hertz / PITCHES[:, None]
    combs = unit(np.where(harmonic > 0.5, np.cos(2 * np.pi * harmonic), 0) / np.sqrt(hertz))
    return (np.eye(len(hertz)) - around / around.sum(axis=0)).astype(np.float32), combs.T.astype(np.float32)


@cache
def _blur() -> fb.Real:
    steps = np.arange(len(PITCHES))
    return np.asarray(np.exp(-0.5 * ((steps[:, None] - steps) / SPREAD) ** 2))
