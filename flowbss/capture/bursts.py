"""Impulses: bursts of garbage from a bad contact or a late buffer, and real bangs, such as a slammed door.

Sound reaches every microphone and dies away in the room. A burst stops as abruptly as it starts, and usually
strikes one channel alone. It is silenced, and the gap is then filled like any other outage. A bang stays in the
sound, but is so brief and loud that it would rule learning, which therefore looks away.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .cells import CELL, Cells, Fault, Floats, Speech, in_cells, pooled, runs

LONGEST = in_cells(0.06)
BESIDE = in_cells(0.03)  # on each side, which a burst is compared with
FLIGHT = in_cells(0.008)  # sound takes no longer from one microphone to the next
ABOVE_SPEECH = 16.0  # how much rougher than the channel's loud speech a burst is, at least
ALONE = 16.0  # and than the other channels then, each measured against its own speech
ABRUPT = 20.0  # and than the sound on both sides of it, where the pulses of a voice repeat
EVEN = 8.0  # a burst's cells are within this factor of its roughest
SHARED = 60.0  # in all channels at once, it must beat speech and both sides by this much

POOL = in_cells(0.05)  # over which a bang is measured
LOUD, ROUGH = 32.0, 100.0  # times the power or the roughness of loud speech. A raised voice stays under both
TAIL = 0.05  # of that: a bang lasts until it has sunk to this
LONGEST_BANG = 1.0  # seconds: what lasts longer is part of the scene


def find_bursts(cells: Cells, speech: Floats) -> list[Fault]:
    """`speech` is each channel's roughness in loud speech, (channel, 1)."""
    rough = cells.rough / (speech + 1e-300)
    faults = []
    for channel in np.flatnonzero(rough.max(axis=1) > ABOVE_SPEECH).tolist():
        own, stop = rough[channel], 0
        for first, last in runs(own > ABOVE_SPEECH):
            if first < stop:
                continue
            level = own[first:last].max()
            peak = first + int(own[first:last].argmax())
            start, stop = next(run for run in runs(own > level / EVEN) if peak < run[1])
            if stop - start > LONGEST or start < 2:
                continue
            # Its end cells are partial, and so count for neither side.
            sides = own[max(start - BESIDE, 0) : start - 1], own[stop + 1 : stop + BESIDE]
            # Bursts come in showers, so another one close by does not count as the sound beside this one.
            sound = [
                side[side < ABOVE_SPEECH] if side.min() < min(ABOVE_SPEECH, level / SHARED) else side
                for side in sides
                if len(side)
            ]
            level, beside = own[start:stop].mean(), max(np.quantile(side, 0.85) for side in sound)
            around = rough[:, max(start - FLIGHT, 0) : stop + FLIGHT]
            heard = sliding_window_view(around, stop - start, axis=1).mean(axis=2).max(axis=1)
            alone = level > ALONE * np.median(np.delete(heard, channel))
            if level > SHARED * max(1, beside) or (alone and level > ABRUPT * beside):
                faults.append(Fault("burst", channel, (start - 1) * cells.size, (stop + 1) * cells.size))
    return faults


def find_bangs(cells: Cells, speech: Speech, live: list[int]) -> list[Fault]:
    level, size = bang_level(cells, speech, live, POOL), POOL * cells.size
    return [
        Fault("bang", live[0], first * size, last * size)
        for first, last in runs(level > TAIL)
        if level[first:last].max() > 1 and (last - first) * POOL * CELL <= LONGEST_BANG
    ]


def bang_level(cells: Cells, speech: Speech, live: list[int], pool: int) -> Floats:
    """For each pool of cells: above 1 for a bang."""
    power = cells.power[live].sum(axis=0) / (LOUD * speech.power[live].sum() + 1e-300)
    rough = cells.rough[live].sum(axis=0) / (ROUGH * speech.rough[live].sum() + 1e-300)
    return np.asarray(pooled(np.stack([power, rough]), pool).max(axis=0))
