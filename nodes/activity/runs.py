"""From a decision or a score in each frame to stretches of speech. Frames lie `step` seconds apart."""

import numpy as np

import flowbss as fb


def runs(active: fb.Real) -> list[tuple[int, int]]:
    """The first frame of each run of true values, and the frame after its last."""
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def bridged(active: fb.Real, step: float, pause: float) -> fb.Real:
    """Hangover: a gap between two runs is filled if it is shorter than `pause` seconds."""
    filled, frames = active.copy(), round(pause / step)
    for first, last in runs(~active):
        if first > 0 and last < len(active) and last - first < frames:
            filled[first:last] = True
    return filled


def hysteresis(score: fb.Real, step: float, low: float, high: float, pause: float, lasting: float) -> fb.Real:
    """The runs above `low`, bridged over pauses, that spend `lasting` seconds above `high`."""
    active, frames = bridged(score > low, step, pause), max(1, round(lasting / step))
    for first, last in runs(active):
        active[first:last] = np.count_nonzero(score[first:last] > high) >= frames
    return active
