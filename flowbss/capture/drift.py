"""Clock drift between two channels, from how their cross-correlation (GCC-PHAT) slides over time.

The channels are correlated in each of many segments, and those correlations are then correlated with each other.
Drift shifts a whole correlation, echoes and all, in proportion to the time between two segments. A new talker or a
walk also shifts the direct sound's peak, but changes the echoes beyond recognition. So that peak is cut out first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Recording
from .resampling import Clock
from .spectra import BAND, REACH, TINY, Spectra, frame_size, phat, stft
from .windows import Tape

FRAME = 0.128  # seconds: long enough to hold echoes
FRAMES = 8  # half overlapping, in a segment
SEGMENTS = (6, 64)  # at least and at most
RUMBLE = 200.0  # hertz: wind and handling lie below
MAX_DRIFT = 5e-4
MAX_SLIDE = 0.032  # seconds over a span, which a frame can still hold
EDGE = 0.1  # of the band, faded at each end, or the direct sound's peak would ring on among the echoes
ENVELOPE = 0.002  # seconds of lag to either side, over which a correlation's power is averaged
DIRECT = 20  # times the median power, above which a lag holds direct sound
APART = 2.0  # seconds between segments that are compared, in which a walker's echoes change
MOVED = 1e-4  # seconds of slide, which take a talker some centimetres
LASTING = 0.65  # least likeness of distant segments over that of neighbours: 1 for a still talker
FINE = 8  # points of a correlation for each sample at twice BAND
CLEAR = 6.0  # standard deviations of a peak that names a talker's delay
SAME_DELAY = 3e-4  # seconds within which two peaks are one talker's
SHARE = 0.05  # of the clear segments, the least that a talker has


@dataclass(frozen=True)
class Slide:
    """The drift that a clock has left over, with the standard deviations that speak for it and for none."""

    drift: float
    evidence: float
    against: float


class Span:
    """Cross-spectra of segments spread evenly from `start` to `stop`, with `clock` taken out of them."""

    def __init__(self, recording: Recording, pair: tuple[int, int], clock: Clock, start: int, stop: int):
        size = frame_size(FRAME, recording.rate)
        hop, bins = size // 2, int(BAND * size / recording.rate)
        hops = (stop - start) // hop - 1
        frames = min(max(hops // SEGMENTS[0], 1), FRAMES)
        count = min(max(hops // frames, 1), SEGMENTS[1])
        step = max(hops // count, 1) * hop
        self.hertz, self.step = recording.rate / size, step / recording.rate
        self.cross = np.empty((count, bins), np.complex64)
        self.power = np.empty((count, 2))  # of each channel, above the rumble
        tapes, lowest = (Tape.of(recording), Tape.of(recording)), int(RUMBLE / self.hertz)

        def phases(segment: int, side: int, starts: NDArray[np.int64]) -> Spectra:
            sound = tapes[side].read(int(starts[0]), int(starts[-1]) + size)[:, pair[side]]
            spectra = stft(sound, size, starts - starts[0])[:, :bins]
            self.power[segment, side] = np.vdot(spectra[:, lowest:], spectra[:, lowest:]).real
            return phat(spectra)

        for segment in range(count):
            starts = start + segment * step + hop * np.arange(frames)
            exact = clock.at(starts + hop) - hop
            whole = np.round(exact).astype(np.int64)
            cross = phases(segment, 1, whole) * phases(segment, 0, starts).conj()
            if (exact != whole).any():
                cross *= np.exp(2j * np.pi / size * np.outer(exact - whole, np.arange(bins)))
            self.cross[segment] = cross.sum(axis=0)

    def slide(self, spectra: Spectra) -> Slide:
        """Each pair of segments votes for the drift that would shift one's correlation onto the other's."""
        count, bins = spectra.shape
        gaps = np.arange(max(min(round(APART / self.step), count // 3), 1), count)
        power = (abs(spectra) ** 2).sum(axis=1)
        chance = np.sqrt(np.correlate(power, power, "full")[count - 1 + gaps].sum() / (2 * bins))
        if not chance:
            return Slide(0.0, 0.0, 0.0)
        products = np.fft.ifft(abs(np.fft.fft(spectra, 2 * count, axis=0)) ** 2, axis=0)[gaps]
        points = 2 * bins * FINE
        correlations = np.fft.irfft(products, points) * (points / 2 / chance)
        tick = 1 / (points * self.hertz)
        most = int(min(MAX_DRIFT * count * self.step, MAX_SLIDE) / tick) + 2
        slides = np.arange(-most, most + 1)  # in ticks over the span
        shifts = np.outer(gaps / count, slides)
        below, rows = np.floor(shifts).astype(np.int64), np.arange(len(gaps))[:, None]
        low, high = correlations[rows, below], correlations[rows, below + 1]
        votes = (low + (shifts - below) * (high - low)).sum(axis=0)
        best = 1 + int(votes[1:-1].argmax())
        drift = (slides[best] + _vertex(*votes[best - 1 : best + 2])) * tick / (count * self.step)
        return Slide(float(drift), float(votes[best]), float(votes[most]))

    def delays(self) -> NDArray[np.float64]:
        """The talkers' delays in seconds: where several segments have their strongest peak."""
        points = 2 * self.cross.shape[1] * FINE
        tick = 1 / (points * self.hertz)
        most = int(2 * REACH / tick)  # the clock may rest on one talker, with another at the far side
        correlations = abs(np.roll(np.fft.irfft(self.cross, points), most, axis=1)[:, : 2 * most + 1])
        clear = correlations.max(axis=1) > CLEAR * np.sqrt((correlations**2).mean(axis=1))
        lags = (correlations[clear].argmax(axis=1) - most) * tick
        support = (abs(lags[:, None] - lags) < SAME_DELAY).sum(axis=1)
        return np.asarray(lags[support >= min(max(SHARE * len(lags), 2), support.max(initial=0))])

    def lasts(self, drift: float) -> bool:
        """Whether the echoes return after a while as they were. Those of a creeping talker never do."""
        count = len(self.echoes)
        lengths = np.maximum(np.linalg.norm(self.echoes, axis=1, keepdims=True), TINY)
        alike = ((self.echoes / lengths) @ (self.echoes / lengths).conj().T).real
        gap = max(min(int(max(APART, MOVED / abs(drift)) / self.step), count // 2), 1)
        best = max(count // 4, 1)  # the others may be pauses or changes of talker
        soon = np.sort(np.diag(alike, 1))[-best:]
        later = np.sort(np.triu(alike, gap).max(axis=1))[-best:]
        return bool(later.sum() > LASTING * soon.sum())

    @cached_property
    def echoes(self) -> Spectra:
        """The cross-spectra of the echoes alone."""
        bins = self.cross.shape[1]
        inward = np.minimum(np.arange(bins), np.arange(bins, 0, -1)) / (EDGE * bins)
        fade = np.sin(np.pi / 2 * np.minimum(inward, 1), dtype=np.float32) ** 2
        correlations = np.fft.ifft(self.cross * fade, 2 * bins)
        power, width = abs(correlations) ** 2, round(ENVELOPE * bins * self.hertz)
        envelope = np.sum([np.roll(power, lag, axis=1) for lag in range(-width, width + 1)], axis=0)
        correlations[envelope > DIRECT * np.median(envelope, axis=1, keepdims=True)] = 0
        return np.asarray(np.fft.fft(correlations / np.sqrt(envelope + TINY))[:, :bins], np.complex64)


def _vertex(before: float, peak: float, after: float) -> float:
    """Where a parabola through three values peaks, from the middle one."""
    bend = 2 * peak - before - after
    return float(np.clip((after - before) / (2 * bend), -1, 1)) if bend > 0 else 0.0
