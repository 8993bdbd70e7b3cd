"""Which channels are off the first microphone's clock, and by how much."""

from collections.abc import Sequence

import numpy as np

from ..audio.recording import Recording
from ..errors import FlowbssError
from .drift import Slide, Span
from .overlap import SEARCHED, Match, find_match
from .proof import relation
from .resampling import SAME, Clock, file_length, resampled
from .slips import find_slips
from .spectra import BAND, REACH, frame_size, phat, stft
from .windows import Tape

FIRST_SPAN = 64  # seconds over which any drift keeps the channels within a frame of each other
GROWTH = 8  # of the span, once the drift over the last is known
SEEN = 8.0  # standard deviations of evidence for a drift, which chance does not reach
PLAIN = 3.0  # standard deviations by which it must beat no drift
LEAST_SLIDE = 7.5e-5  # seconds over a span: talkers who shift in their seats can feign half of this
LATE = 0.05  # of the spread of the talkers' delays: sound that is a little late is harmless, early it is not

CHECK_FRAME = 0.032  # seconds
CHECK_FRAMES = (24, 64)  # in each third, at least and at most; between these, one for each second of it
ALIKE = 0.3  # least correlation between two thirds' cross-spectra; chance gives about 0.1
# A shift between thirds counts as none up to the longer of these, which chance gives when talkers take turns.
SHIFT_SAMPLES, SHIFT_SECONDS = 1 / 3, 2.5e-5


class ClockCheck:
    """A cheap test on a few frames, which clears most channels that share a clock.

    Their cross-spectrum is the same in the first, middle and last third of a recording. An offset leaves the
    thirds uncorrelated, and drift shifts one against another.
    """

    def __init__(self, recording: Recording) -> None:
        size = frame_size(CHECK_FRAME, recording.rate)
        whole, seconds = recording.samples // size, recording.samples // recording.rate
        count = min(max(seconds // 3, CHECK_FRAMES[0]), CHECK_FRAMES[1], whole // 3)
        starts = (2 * np.arange(3 * count) + 1) * whole // max(6 * count, 1) * size
        tape, bins = Tape.of(recording), int(BAND * size / recording.rate)
        frames = np.empty((len(starts), recording.channels, size), np.float32)
        for frame, start in zip(frames, starts.tolist(), strict=True):
            frame[:] = tape.read(start, start + size).T
        self.phases = phat(stft(frames.reshape(3, count, recording.channels, size), size)[..., 0, :bins])
        shift = max(SHIFT_SAMPLES, SHIFT_SECONDS * recording.rate)
        self.shifts = np.exp(2j * np.pi / size * np.outer(np.arange(bins), [-2 * shift, 0, 2 * shift]))

    def same_clock(self, first: int, second: int) -> bool:
        cross = (self.phases[:, :, second] * self.phases[:, :, first].conj()).sum(axis=1)
        one, other = cross[[0, 1, 0]], cross[[1, 2, 2]]
        # The correlation at three shifts: if the middle one is the greatest, it peaks within half a step.
        early, level, late = ((one * other.conj()) @ self.shifts).real.T
        chance = ALIKE * np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
        return bool((level > np.max([chance, early, late], axis=0)).all())


def find_clocks(
    recording: Recording, channels: Sequence[int], check: ClockCheck | None = None
) -> dict[int, Clock]:
    """The clock of each of `channels` that is plainly not on that of the first.

    Channels of one recorder get one clock, which keeps the delays between them.
    """
    check = check or ClockCheck(recording)
    reference, *others = channels
    clocks, leaders = {reference: SAME}, list[int]()

    def adopt(channel: int, clock: Clock) -> None:
        """Also for all that the check puts on one clock with it, directly or through another."""
        clocks[channel] = clock
        for other in others:
            if other not in clocks and check.same_clock(channel, other):
                adopt(other, clock)

    adopt(reference, SAME)
    for channel in (each for each in others if each not in clocks):
        if (clock := _clock(recording, reference, channel)) != SAME:
            leader = next((other for other in leaders if _clock(recording, other, channel) == SAME), None)
            if leader is not None:
                clock = clocks[leader]
            elif clock:
                leaders.append(channel)
        if clock:
            adopt(channel, clock)
        else:
            _refuse_another_take(recording, reference, channel)
            clocks[channel] = SAME
    return {channel: clocks[channel] for channel in channels if clocks[channel] != SAME}


def _clock(recording: Recording, first: int, second: int) -> Clock | None:
    """The second channel's clock by the first's, or None if they share no sound. It is kept only on proof."""
    match = find_match(recording, first, second)
    if match is None:
        return None
    steady = _steady_clock(recording, first, second, match)
    # Files of different lengths are known to be from different recorders.
    candidates = [steady] if recording.lengths or steady == SAME else [SAME, steady]
    late, slips = find_slips(resampled(recording, {second: steady}, recording.samples), first, second)
    if slips:
        offset = steady.offset + late
        on_time = not steady.drift and abs(offset) < REACH * recording.rate
        candidates.append(Clock(0.0 if on_time else offset, steady.drift, tuple(slips)))

    def explained(clock: Clock) -> float:
        return relation(resampled(recording, {second: clock}, recording.samples), first, second).explained

    return max(candidates, key=explained) if len(candidates) > 1 else steady


def _steady_clock(recording: Recording, first: int, second: int, match: Match) -> Clock:
    """The offset and the drift around the match."""
    pair, clock, length = (first, second), Clock(float(match.lag), 0.0), FIRST_SPAN * recording.rate
    differs, whole = abs(match.lag) > REACH * recording.rate, False
    while not whole:
        start, stop, whole = _around(recording, pair, clock, match, length)
        span = Span(recording, pair, clock, start, stop)
        for _ in range(2):  # drift blurs each segment, so a first estimate is taken out for a second
            slide = _slide(span, clock, differs)
            if slide is None:
                break
            clock = Clock(clock.offset - (start + stop) / 2 * slide.drift, clock.drift + slide.drift)
            span = Span(recording, pair, clock, start, stop)
            differs = differs or _is_drift(span, clock.drift)
        length *= GROWTH
    if not differs:
        return SAME
    delays = span.delays() * recording.rate
    middle = (delays.min() + delays.max()) / 2 - LATE * np.ptp(delays) if len(delays) else 0
    return Clock(clock.offset + float(middle), clock.drift)


def _slide(span: Span, clock: Clock, differs: bool) -> Slide | None:
    """The drift that is left, if it shows. The direct sound is heard only once the clocks surely differ."""
    slide = span.slide(span.echoes)
    if slide.evidence > SEEN:
        return slide if (differs and clock.drift) or slide.evidence - slide.against > PLAIN else None
    if differs:
        slide = span.slide(span.cross)
        if slide.evidence > max(SEEN, 2 * slide.against):
            return slide
    return None


def _is_drift(span: Span, drift: float) -> bool:
    """Whether echoes that slide at this rate cannot be those of a talker who moves."""
    seconds = abs(drift) * span.step * len(span.cross)
    return seconds > 2 * REACH or (seconds > LEAST_SLIDE and span.lasts(drift))


def _around(
    recording: Recording, pair: tuple[int, int], clock: Clock, match: Match, length: int
) -> tuple[int, int, bool]:
    """`length` samples near the match that both channels recorded, and whether those are all."""
    first, second = (file_length(recording, channel) for channel in pair)
    low = max(0, int(-clock.offset / (1 + clock.drift)))
    high = min(first, int((second - clock.offset) / (1 + clock.drift)))
    start = max(low, min(match.sample - length // 2, high - length))
    return start, min(start + length, high), length >= high - low


def _refuse_another_take(recording: Recording, first: int, second: int) -> None:
    if not recording.lengths or recording.lengths[first] == recording.lengths[second]:
        return
    one, other = (
        f"{recording.paths[channel]} ({recording.lengths[channel] / recording.rate:.2f} s, "
        f"{recording.lengths[channel]} samples)"
        for channel in (first, second)
    )
    raise FlowbssError(
        f"{one} and {other} differ in length and share no sound, so they are not one take.",
        f"Give the microphones of one take. If they started more than {SEARCHED // 120} minutes apart, "
        "trim the one that started first.",
    )
