"""Outages: stretches in which a microphone gives nothing while the others hear sound.

A dead input gives zeros or a steady hiss. In a pause that looks like a live one, so an outage is first proved
where the others are loud, and then lasts for as long as the channel stays at that level.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .bursts import FLIGHT
from .cells import Cells, Fault, Floats, in_cells, pooled, runs

MUTE = 1e-6  # of the others' level, each against its own speech: no room is this far from one microphone
FAINT = 1e-2  # or this much, for `STEADY`, if it is no more than the channel's own hiss
STEADY = in_cells(0.1)
AUDIBLE = 1e-3  # of their speech: the others must be this loud
HISS = 2.0  # by this factor a hiss varies from one stretch of `STEADY` to the next
REVIVED = 8.0  # and a single cell this much above it holds sound
CLOSING, QUIET = in_cells(0.01), 1e-2  # a channel under this share of its speech, for so long, has faded out


def find_outages(cells: Cells, live: list[int], speech: Floats, floors: dict[int, float]) -> list[Fault]:
    """`speech` is each channel's power in loud speech, (channel, 1).

    `floors` carries the level of each channel that is still out from one window to the next. An outage that begins
    in quiet is of the kind "pause", until `Proof` has judged it. A "rest" is as silent, but so are the others.
    """
    # A channel that is nearly always out has no level of speech, so what little it holds stands in.
    levels = cells.power[live] / (
        np.maximum(speech[live], FAINT * cells.power[live].max(axis=1, keepdims=True)) + 1e-300
    )
    loudest, steady = levels.max(axis=0), pooled(levels, STEADY)
    mute = (levels < MUTE * loudest) & (loudest > AUDIBLE)
    faint = (steady < FAINT * steady.max(axis=0)) & (steady.max(axis=0) > AUDIBLE / FAINT)
    outages = []
    for row, channel in enumerate(live):
        level, before = levels[row], floors.pop(channel, None)
        if before is None and not (mute[row].any() or faint[row].any()):
            continue
        clipped = (cells.mean[channel] - np.median(cells.mean[channel])) ** 2 > speech[channel] / 4
        # A clipped stretch is flat too, and a sound that has reached one microphone may not have reached the next.
        nearby = sliding_window_view(np.pad(loudest, FLIGHT, "edge"), len(loudest)).min(axis=0)
        proved = mute[row] & (nearby > AUDIBLE) & ~clipped
        hissing = _hissing(steady[row], faint[row], steady.max(axis=0))
        proved[: STEADY * len(hissing)] |= np.repeat(hissing, STEADY)
        proved[0] |= before is not None
        if not proved.any():
            continue
        floor = max(float(np.quantile(level[proved], 0.5)), before or 0, 1e-3 * MUTE)
        for first, last in runs(level < REVIVED * floor):
            if proved[first:last].any():
                faded = first > 1 and level[max(first - CLOSING, 0) : first].mean() < QUIET
                kind = "pause" if faded else "outage"
                outages.append(Fault(kind, channel, first * cells.size, last * cells.size))
                if last == len(level):
                    floors[channel] = floor
            elif floor < MUTE and first > 0 and last < len(level) and last - first > STEADY:
                outages.append(Fault("rest", channel, first * cells.size, last * cells.size))
    return outages


def _hissing(own: Floats, faint: Floats, loudest: Floats) -> Floats:
    """The faint stretches, if the channel holds one level in all of them, however loud the others get."""
    hiss = faint & (own <= HISS * own.min(initial=np.inf))
    swing = loudest[hiss].max(initial=0) / loudest[hiss].min(initial=np.inf)
    return np.asarray(hiss & (swing > HISS**2) & (4 * hiss.sum() >= 3 * faint.sum()))
