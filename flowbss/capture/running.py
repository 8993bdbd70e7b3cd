"""The levels of a stream, tracked hop by hop, and the signs that a hop needs a closer look.

Nearly every hop shows none. So a kernel follows the sound until one does, and `LiveCapture` then examines that hop.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Samples
from ..kernels import kernel
from .bursts import ABOVE_SPEECH, LOUD, ROUGH
from .cells import Cells, Floats, Speech, cell_size, measure

RECENT = 2.0  # seconds over which the DC offset and the level of speech are measured
SPAN = 0.032  # seconds: shorter hops are pooled to this, since a voice's own waves would pass for faults
FADING = 60.0  # seconds in which the remembered level of speech falls by a factor of e
HEARD = 100.0  # times the quietest span's power: only after this is there speech to measure a bang against
PEAKS = 2.0  # the loud cells of speech, over the mean of a loud span
# Times the power of speech: the square of a span's mean stays under this, unless the offset moves.
STRAY = 2.5
RANGE = 10.0  # the loudest recent span over the quietest: with less, a dead input is like a live one
FLAT = 0.01  # seconds: a channel that holds one value for this long, while another moves, is out

MEAN, POWER, ROUGHNESS, OFFSET = range(4)  # the rows of levels. The first three are those of `Cells`
IN_ORDER, RANKED = range(2)  # the two copies of the recent spans
CHOSEN, LIVE = 1, 2  # a channel's role: it may be used, or it is. Any other has 0
HOPS, QUIETEST = range(2)  # the counters


class Signs(NamedTuple):
    """What a hop shows."""

    rough: bool  # enough to hold a burst or a wrap
    bang: float  # its level, which is above 1 for a bang
    judge: bool  # a judgement of the channels is due, and the recent sound varies enough for one


class Latest:
    """The last samples of a sound (sample, channel) that comes in blocks."""

    def __init__(self, samples: int, channels: int) -> None:
        self._blocks: deque[Samples] = deque([np.zeros((0, channels), np.float32)])
        self._most, self._held = samples, 0

    def __len__(self) -> int:
        return min(self._held, self._most)

    def add(self, block: Samples) -> None:
        self._blocks.append(block)
        self._held += len(block)
        while len(self._blocks) > 1 and self._held - len(self._blocks[0]) >= self._most:
            self._held -= len(self._blocks.popleft())

    def sound(self) -> Samples:
        return np.concatenate(self._blocks)[self._held - len(self) :]


class RunningLevels:
    """Each channel's `offset`, the median of the recent spans, and `speech`, the most that a quarter of them reached.

    `held` is the value that each channel holds, or NaN while it moves. Any change in that is a sign too.
    """

    def __init__(self, rate: int, channels: int, hop: int) -> None:
        pooled = max(1, int(SPAN * rate / hop))
        self._rate, self._hop, self._kept = rate, hop, float(np.exp(-hop / (FADING * rate)))
        self._latest = np.zeros((3, channels, pooled))
        self._spans = np.full((2, 3, channels, round(RECENT * rate / (pooled * hop)) + 1), np.inf)
        self._levels, self._counters = np.zeros((4, channels)), np.array([0, np.inf])
        self._roles = np.zeros(channels, np.intp)
        self.held = np.full(channels, np.nan, np.float32)
        self.moved = np.zeros(channels, bool)  # whose offset left its median far behind, in the last hop
        self.offset = self._levels[OFFSET]
        self.speech = Speech(self._levels[POWER, :, None], self._levels[ROUGHNESS, :, None])

    def listen_to(self, chosen: list[int], live: list[int]) -> None:
        self._roles[:], self._roles[chosen], self._roles[live] = 0, CHOSEN, LIVE

    def follow(self, sound: Samples, due: float, wary: bool) -> tuple[Floats, Signs | None]:
        """Take in hops until one shows a sign, or if `wary` only the first. A judgement is `due` so many samples on.

        It gives the offsets (hop, channel) after each hop before that one, and its signs if there is one.
        """
        sizes = self._hop, cell_size(self._rate), round(FLAT * self._rate), int(SPAN * self._rate / 2)
        state = self._latest, self._spans, self._levels, self._counters, self._roles, self.held, self.moved
        offsets, stopped, rough, bang, judge = _follow(sound, *sizes, self._kept, float(due), wary, *state)
        return offsets, Signs(rough, bang, judge) if stopped else None

    def look_again(self, mended: Samples) -> None:
        """Find the offsets that `moved` in the last hop, now that it is mended."""
        cells = Cells.of(mended, self._rate)
        short = len(mended) <= SPAN * self._rate / 2
        means = self._latest[MEAN, :, : int(self._counters[HOPS])] if short else cells.mean
        levels = means.mean(axis=1), cells.power.mean(axis=1), self.offset, self._levels[POWER]
        self.moved[:] = list(map(_strays, *levels))

    def move_offset(self, channel: int, offset: float) -> None:
        """As if it had always been there."""
        spans = self._spans[:, MEAN, channel]
        spans[np.isfinite(spans)] = self.offset[channel] = offset

    def above_noise(self, live: list[int]) -> bool:
        return bool(self.speech.power[live].sum() > HEARD * self._counters[QUIETEST])


@kernel
def _follow(
    sound: Samples,
    hop: int,
    cell: int,
    flat: int,
    short: int,
    kept: float,
    due: float,
    wary: bool,
    latest: Floats,
    spans: Floats,
    levels: Floats,
    counters: Floats,
    roles: NDArray[np.intp],
    held: Floats,
    moved: NDArray[np.bool_],
) -> tuple[Floats, bool, bool, float, bool]:
    """`latest` holds the means of the cells in each of the last hops, which make a span.

    A hop of no more than `short` samples is too short to show its own offset, which is then that of the span.
    """
    channels = sound.shape[1]
    offsets, now = np.empty((-(-len(sound) // hop), channels)), np.empty((3, channels))
    for n in range(len(offsets)):
        x = sound[n * hop : (n + 1) * hop]
        cells, place = measure(x, cell), int(counters[HOPS]) % latest.shape[2]
        count = _track(cells, kept, latest, now, spans, levels, counters)
        rough = changed = False
        for m in range(channels):
            for each in cells[ROUGHNESS, m]:
                rough |= each > min(ABOVE_SPEECH * levels[ROUGHNESS, m], 1 / cell)
            mean = now[MEAN, m] if len(x) <= short else latest[MEAN, m, place]
            moved[m] = _strays(mean, latest[POWER, m, place], levels[OFFSET, m], levels[POWER, m])
            changed |= moved[m] or (roles[m] >= CHOSEN and _starts_or_stops(x[:, m], held[m], flat))
            offsets[n, m] = levels[OFFSET, m]
        bang = _bang_level(latest, place, levels, roles)
        judge = n * hop + len(x) >= due and _varies(spans, count, roles)
        if wary or rough or changed or bang > 1 or judge:
            return offsets[:n], True, rough, bang, judge
    return offsets, False, False, 0.0, False


@kernel
def _track(
    cells: Floats, kept: float, latest: Floats, now: Floats, spans: Floats, levels: Floats, counters: Floats
) -> int:
    """Take in a hop's cells, and give the number of recent spans. `now` becomes the means of the last span."""
    hops, pooled, room = int(counters[HOPS]), latest.shape[2], spans.shape[3]
    span, place = hops // pooled, hops % pooled
    count, power = min(span + 1, room), 0.0
    for m in range(cells.shape[1]):
        for row in range(3):
            latest[row, m, place] = _mean(cells[row, m])
            now[row, m] = _mean(latest[row, m, : hops + 1])
            ranked = spans[RANKED, row, m]
            _replace(ranked, spans[IN_ORDER, row, m, span % room], now[row, m])
            spans[IN_ORDER, row, m, span % room] = now[row, m]
            if row == MEAN:
                levels[OFFSET, m] = (ranked[count // 2] + ranked[(count - 1) // 2]) / 2
            else:
                levels[row, m] = max(kept * levels[row, m], PEAKS * ranked[count * 3 // 4])
        power += now[POWER, m]
    counters[HOPS] = hops + 1
    if hops + 1 >= pooled:
        counters[QUIETEST] = min(counters[QUIETEST] / kept, power if power else np.inf)
    return int(count)


@kernel
def _mean(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


@kernel
def _replace(ranked: Floats, old: float, new: float) -> None:
    """Put a new value in the place of an old one, and keep them ascending."""
    at = 0
    while ranked[at] < old:
        at += 1
    while at > 0 and ranked[at - 1] > new:
        ranked[at], at = ranked[at - 1], at - 1
    while at + 1 < len(ranked) and ranked[at + 1] < new:
        ranked[at], at = ranked[at + 1], at + 1
    ranked[at] = new


@kernel
def _strays(mean: float, power: float, offset: float, speech: float) -> bool:
    """Whether a mean lies farther from the offset than sound of this power, or speech, could take it."""
    return (mean - offset) ** 2 > STRAY * max(speech, power) + (1e-6 * offset) ** 2


@kernel
def _starts_or_stops(x: Samples, held: float, flat: int) -> bool:
    """Whether a channel that moved now holds one value for its last `flat` samples, or one that `held` moves."""
    moving = np.isnan(held)
    for n in range(max(0, len(x) - flat) if moving else 0, len(x)):
        if x[n] != (x[-1] if moving else held):
            return not moving
    return bool(moving)


@kernel
def _bang_level(latest: Floats, place: int, levels: Floats, roles: NDArray[np.intp]) -> float:
    """The power or the roughness of the live channels, over the least that a bang has."""
    level = 0.0
    for row, times in ((POWER, LOUD), (ROUGHNESS, ROUGH)):
        heard = speech = 0.0
        for m in range(len(roles)):
            if roles[m] == LIVE:
                heard, speech = heard + latest[row, m, place], speech + levels[row, m]
        level = max(level, heard / (times * speech + 1e-300))
    return level


@kernel
def _varies(spans: Floats, count: int, roles: NDArray[np.intp]) -> bool:
    least, most = np.inf, 0.0
    for span in range(count):
        power = 0.0
        for m in range(len(roles)):
            if roles[m] >= CHOSEN:
                power += spans[IN_ORDER, POWER, m, span]
        least, most = min(least, power), max(most, power)
    return most > RANGE * least


@kernel
def less_offsets(sound: Samples, hop: int, start: Floats, offsets: Floats) -> Samples:
    """A hop for each of the offsets (hop, channel), less a line that leads to it from the one before."""
    levelled = np.empty((min(len(sound), len(offsets) * hop), sound.shape[1]), np.float32)
    for n in range(len(offsets)):
        x, y = sound[n * hop : (n + 1) * hop], levelled[n * hop :]
        for m in range(sound.shape[1]):
            first = offsets[n - 1, m] if n else start[m]
            slope = (offsets[n, m] - first) / max(1, len(x) - 1)
            for i in range(len(x)):
                y[i, m] = x[i, m] - (first + i * slope)
    return levelled
