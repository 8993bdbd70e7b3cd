"""Voice activity detection (VAD) by level: a frame is speech if its power is a margin above the noise floor."""

import numpy as np

import flowbss as fb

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
    """Which frames (..., frame) are speech. The noise floor is a low quantile of them all."""
    return np.asarray(power > margin * quantile(power, QUIET))
