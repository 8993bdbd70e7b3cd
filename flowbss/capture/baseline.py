"""An offset that does not stay put: an overshoot at start-up, or a jump when something is switched.

Jumps are taken out as steps, and what is left by a smooth average. That average is the same linear filter in every
channel, so it leaves the spatial cue alone.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..audio.recording import Samples
from .cells import Cells, Fault, Floats, in_cells, pooled, runs

SLOW = in_cells(0.05)  # speech averages out over this long
WANDER = 0.4  # an offset that moves by this many times the level of loud speech is a fault
LASTING = 4  # slow stretches for which it stays to one side. A thump or a rumble swings back sooner
JUMP = in_cells(0.01)  # on each side, to measure a jump
SMOOTH = in_cells(0.08)  # an average over this passes nothing above 25 Hz


def usual_offset(cells: Cells) -> Floats:
    """(channel, 1): the median of each channel's mean over slow stretches."""
    slow = pooled(cells.mean, min(SLOW, cells.mean.shape[1]))
    return np.sort(slow, axis=1)[:, [slow.shape[1] // 2]]


def find_wander(cells: Cells, speech: Floats, usual: Floats) -> list[Fault]:
    """Where channels first stray from their `usual` offset. It and `speech`, a power, are (channel, 1)."""
    moved = pooled(cells.mean, SLOW) - usual
    if moved.shape[1] < LASTING:
        return []
    sound = np.maximum(speech, pooled(cells.power, SLOW))
    side = np.sign(moved) * (moved**2 > WANDER**2 * sound + (1e-6 * usual) ** 2)
    strays = abs(sliding_window_view(side, LASTING, axis=1).sum(axis=2)) == LASTING
    block = SLOW * cells.size
    return [
        Fault("offset", channel, start := block * int(strays[channel].argmax()), start + block)
        for channel in np.flatnonzero(strays.any(axis=1)).tolist()
    ]


def levelled(x: Samples, rate: int, speech: Floats) -> tuple[Samples, list[Fault]]:
    """Without its offset, and the jumps that it had, each of which may have left a click."""
    cells = Cells.of(x, rate)
    y, jumps = x.astype(np.float64), _jumps(x, cells, speech)
    for jump, size in jumps:
        y[(jump.start + jump.stop) // 2 :, jump.channel] -= size
    means = Cells.of(y.astype(np.float32), rate).mean
    window = np.hanning(SMOOTH + 3)[1:-1]
    centres = (np.arange(means.shape[1]) + 0.5) * cells.size - 0.5
    for channel, row in enumerate(means):
        smooth = np.convolve(np.pad(row, SMOOTH // 2, "symmetric"), window / window.sum(), "valid")
        y[:, channel] -= np.interp(np.arange(len(y)), centres, smooth)
    return y.astype(np.float32), [jump for jump, _ in jumps]


def _jumps(x: Samples, cells: Cells, speech: Floats) -> list[tuple[Fault, float]]:
    """A jump changes the mean over a short time by as much as over a long one, which speech never does."""
    lasting = LASTING * SLOW
    total = np.cumsum(np.pad(cells.mean, ((0, 0), (lasting + 1, lasting)), "edge"), axis=1)
    at = np.arange(cells.mean.shape[1]) + lasting + 1

    def change(reach: int) -> Floats:
        after, before = total[:, at + reach] - total[:, at], total[:, at - 1] - total[:, at - 1 - reach]
        return np.asarray((after - before) / reach)

    short, long = change(JUMP), change(lasting)
    found = []
    for channel, jumps in enumerate((short * long > speech) & (abs(short) > 0.7 * abs(long))):
        for first, last in runs(jumps):
            cell = first + int(abs(short[channel, first:last]).argmax())
            start = max(cell - JUMP, 0) * cells.size
            steps = np.diff(x[start : (cell + JUMP) * cells.size, channel]) * np.sign(short[channel, cell])
            sample = start + 1 + int(steps.argmax())
            if steps.max() > 0.25 * abs(size := short[channel, sample // cells.size]):
                found.append((Fault("jump", channel, sample - cells.size, sample + cells.size), float(size)))
    return found
