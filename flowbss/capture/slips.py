"""A delay that jumps: a track that drops samples, or a radio link that changes its buffer.

Another talker also moves the peak of the cross-correlation, but brings other echoes. So the pattern of echoes around
the peak names a seat, and a slip is where a seat that is already known turns up at another delay, and stays there.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

import numpy as np

from ..audio.recording import Recording, Samples
from .cells import Floats
from .overlap import SHARED, whitened
from .spectra import TINY
from .windows import Tape, decimated

RATE = 4000  # hertz
SEGMENT = 2000  # samples at that rate, half a second. No slip that is followed is longer
ECHOES, DIRECT = 256, 12  # lags to either side of a peak: 64 ms that hold echoes, and 3 ms that do not
FINE = 16  # points of a peak for each sample
ALIKE = 0.3  # least correlation of one seat's echoes; chance gives about 0.06
SEATS = 32  # the latest are remembered
LEAST = 0.001 * RATE  # a slip is longer than the 34 cm by which a talker might lean and keep their echoes
STEADY = LEAST / 4  # within which the delays after it agree
SIGHTINGS = 5  # of a seat, whose median is its delay
BLOCK, SEARCHED = 100, 30 * RATE  # a slip is placed to 25 ms, within the 30 s before it showed


@dataclass(frozen=True)
class Slip:
    """From `sample` on, a channel is `by` samples later than before. Dropped samples make it earlier."""

    sample: int
    by: int


@dataclass(frozen=True)
class Sighting:
    """A seat is heard in the segment from `start`, `delay` later in the second channel. Both are at `RATE`."""

    start: int
    seat: int
    delay: float


def find_slips(recording: Recording, first: int, second: int) -> tuple[int, list[Slip]]:
    """How late the second channel is at the start, and its slips. Its best aligned stretch counts as on time."""
    factor = round(recording.rate / RATE)
    sightings = list(_sightings(*_tapes(recording, (first, second), factor)))
    ahead = defaultdict[int, list[float]](list)
    for each in reversed(sightings):
        ahead[each.seat].append(each.delay)
    seats: dict[int, list[Sighting]] = {}  # the latest sightings, less the slips so far
    tapes, slips, late, confirmed = None, list[Slip](), 0.0, 0
    for each in sightings:
        coming = np.array(ahead[each.seat][-SIGHTINGS:])
        ahead[each.seat].pop()
        if each.seat in seats:
            if abs(each.delay - late - _delay(seats[each.seat])) > LEAST:
                agreeing = abs(coming - each.delay) < STEADY
                if len(coming) < 2 or not agreeing[-2]:
                    continue
                by = float(np.median(coming[agreeing])) - late - _delay(seats[each.seat])
                # A seat that is new since the last confirmation may be from either side of the slip.
                seats = {n: own for n, own in seats.items() if n == each.seat or own[0].start <= confirmed}
                tapes = tapes or _tapes(recording, (first, second), factor)
                stop, delays = each.start + SEGMENT, [_delay(own) + late for own in seats.values()]
                sample = _place(*tapes, max(confirmed, stop - SEARCHED), stop, delays, by)
                slips.append(Slip(sample * factor, round(by * factor)))
                late += slips[-1].by / factor
            confirmed = each.start
        latest = seats.get(each.seat, [])[1 - SIGHTINGS :]
        seats[each.seat] = [*latest, replace(each, delay=each.delay - late)]
    if not slips:
        return 0, []
    usual = factor * np.median([_delay(own) for own in seats.values()])
    steps = np.cumsum([0, *(slip.by for slip in slips)])
    return -int(steps[abs(usual + steps).argmin()]), sorted(slips, key=lambda slip: slip.sample)


def _delay(sightings: list[Sighting]) -> float:
    return median(each.delay for each in sightings)


def _tapes(recording: Recording, pair: tuple[int, int], factor: int) -> tuple[Tape, Tape]:
    """Each channel, whitened, has its own reader, since slips add up."""

    def tape(channel: int) -> Tape:
        blocks = (low[0] for low in decimated(recording, [channel], factor, 16 * SEGMENT))
        padded = ((whitened(low), len(low)) for low in blocks)
        return Tape(
            (np.pad(x, (0, size - len(x)))[:, None] for x, size in padded), recording.samples // factor
        )

    return tape(pair[0]), tape(pair[1])


def _sightings(first: Tape, second: Tape) -> Iterator[Sighting]:
    """The peak of each segment's cross-correlation, if it is clear, and whose echoes surround it."""
    patterns, centre, size = np.zeros((SEATS, 2 * ECHOES)), 0, 3 << SEGMENT.bit_length()
    born = 0
    for start in range(0, first.samples - SEGMENT + 1, SEGMENT):
        one = first.read(start, start + SEGMENT)[:, 0]
        other = second.read(start + centre - SEGMENT, start + centre + 2 * SEGMENT)[:, 0]
        # numpy keeps to single precision only when it normalises.
        spectra = [np.fft.rfft(sound, size, norm="ortho") for sound in (one, other)]
        correlation = np.fft.irfft(spectra[1] * spectra[0].conj())
        peak = int(abs(correlation[: 2 * SEGMENT]).argmax())
        if abs(correlation[peak]) <= SHARED * correlation[: 2 * SEGMENT].std():
            continue
        fraction, pattern = _echoes(correlation.take(np.arange(peak - ECHOES, peak + ECHOES), mode="wrap"))
        centre += peak - SEGMENT
        likeness = patterns @ pattern / (np.linalg.norm(patterns, axis=1) + TINY)
        if likeness[row := int(likeness.argmax())] > ALIKE:
            patterns[row] += pattern
        else:
            row, born = born % SEATS, born + 1
            patterns[row] = pattern
        yield Sighting(start, born - 1 - (born - 1 - row) % SEATS, centre + fraction)


def _echoes(correlation: Floats) -> tuple[float, Floats]:
    """How far the peak is from the middle, and the unit pattern around it, without the direct sound."""
    fine = np.fft.irfft(np.fft.rfft(correlation, norm="ortho"), FINE * len(correlation))
    middle = FINE * ECHOES
    shift = int(abs(fine[middle - FINE : middle + FINE + 1]).argmax()) - FINE
    pattern = fine.take(np.arange(shift, len(fine) + shift, FINE), mode="wrap").astype(float)
    pattern[ECHOES - DIRECT : ECHOES + DIRECT + 1] = 0
    # Clipping keeps one strong reflection, or a second talker's peak, from ruling the pattern.
    limit = 3 * np.median(abs(pattern))
    pattern = pattern.clip(-limit, limit)
    return shift / FINE, pattern / (np.linalg.norm(pattern) + TINY)


def _place(first: Tape, second: Tape, start: int, stop: int, delays: list[float], by: float) -> int:
    """The sample up to which the channels correlate best at the seats' `delays`, and after which `by` later."""
    lags = np.round([delays, np.add(delays, by)]).astype(int)
    one = first.read(start, stop)[: (stop - start) // BLOCK * BLOCK, 0]
    other = second.read(start + lags.min(), stop + lags.max())[:, 0]

    def match(lag: int) -> Floats:
        return np.asarray(abs((one * other[lag - lags.min() :][: len(one)]).reshape(-1, BLOCK).sum(axis=1)))

    before, after = (np.max([match(lag) for lag in row], axis=0) for row in lags)
    # Dropped samples match at neither delay, so they lie between the two.
    lost = min(round(max(-by, 0) / BLOCK), len(before) - 1)
    scores = np.cumsum([0, *before])[: len(before) + 1 - lost] - np.cumsum([0, *after])[lost:]
    return start + BLOCK * int(scores.argmax())


def spliced(recording: Recording, slips: Mapping[int, Sequence[Slip]]) -> Recording:
    """The recording with silence for what each channel dropped, and without what made it late."""
    if not slips:
        return recording
    return replace(recording, blocks=partial(_spliced, recording, slips))


def _spliced(recording: Recording, slips: Mapping[int, Sequence[Slip]], size: int) -> Iterator[Samples]:
    pieces = {channel: list(_pieces(own, recording.samples)) for channel, own in slips.items()}
    tapes = {channel: Tape.of(recording) for channel in slips}
    for start, block in zip(range(0, recording.samples, size), recording.blocks(size), strict=True):
        mended = block.copy()
        for channel, tape in tapes.items():
            mended[:, channel] = 0
            for first, last, late in pieces[channel]:
                if (low := max(first, start)) < (high := min(last, start + len(block))):
                    mended[low - start : high - start, channel] = tape.read(low + late, high + late)[
                        :, channel
                    ]
        yield mended


def _pieces(slips: Sequence[Slip], samples: int) -> Iterator[tuple[int, int, int]]:
    """Where each stretch between slips starts and stops, and how late the channel is in it."""
    start = late = 0
    for slip in slips:
        yield start, slip.sample, late
        start, late = max(start, slip.sample) + max(-slip.by, 0), late + slip.by
    yield start, samples, late
