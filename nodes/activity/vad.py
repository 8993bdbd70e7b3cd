"""Voice activity detection (VAD) by level: a frame is speech if its power is a margin above the noise floor.

With the whole sound at hand, the floor is a low quantile of its frames. On a stream it is the minimum of the recent
ones, which needs no sorting.
"""

import numpy as np

import flowbss as fb

SPEECH_BAND = (300, 3400)  # Hz
QUIET = 0.1  # of the time: even a fluent talker pauses for so much, which shows their noise
LEVEL_COST = fb.Ops(mul=2, add=2)  # of `levels`, for each sample


def levels(sound: fb.Real, size: int) -> fb.Real:
    """(2, channel, frame): the energy of each whole frame of `size` samples, and that of its first difference.

    In the difference, speech stands above even a louder hum or rumble.
    """
    count = sound.shape[1] // size
    frames = sound[:, : count * size].reshape(len(sound), count, size)
    energy, lagged = np.vecdot(frames, frames), np.vecdot(frames[..., 1:], frames[..., :-1])
    difference = 2 * (energy - lagged) - frames[..., 0] ** 2 - frames[..., -1] ** 2
    return np.array([energy, difference], float)


def quantile(rows: fb.Real, share: float) -> fb.Real:
    """Of each row, as a column. numpy's own takes longer to start than this takes in all."""
    rank = int(share * rows.shape[-1])
    return np.partition(rows, rank)[..., rank, None]


def above_floor(power: fb.Real, margin: fb.Real | float) -> fb.Real:
    """Which frames (..., frame) are speech."""
    return np.asarray(power > margin * quantile(power, QUIET))


@fb.kernel
def above_running_floor(power: float, margin: float, recent: fb.Real) -> bool:
    """Whether one frame is speech, given the powers of the recent ones in any order."""
    floor = power
    for before in recent:
        floor = min(floor, before)
    return power > margin * floor
