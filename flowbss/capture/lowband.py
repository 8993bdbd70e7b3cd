"""What the channel classifier's tests share: the band below 2 kHz, and grades of evidence.

Speech has most of its power there, and the microphones of one device hear nearly the same.
"""

from enum import IntEnum

import numpy as np

from ..audio.recording import Samples
from .spectra import Spectra, stft

RATE = 4000  # hertz; up to half as much again, as only whole factors divide a recording's rate
LOWEST, HIGHEST = 100, 1700  # hertz: above rumble, and below the worst aliasing
TINY = 1e-300


class Evidence(IntEnum):
    """That a channel is not a microphone. `LIKELY` leaves it out, but to refuse a recording takes `CERTAIN`."""

    AGAINST = -1
    NONE = 0
    LIKELY = 1
    CERTAIN = 2


def aligned_spectra(first: Samples, second: Samples, lag: int, seconds: float) -> Spectra:
    """(2, frame, bin), in frames of `seconds`, with `second` moved `lag` samples earlier."""
    length, size = len(first) - abs(lag), round(seconds * RATE)
    both = np.array([first[max(-lag, 0) :][:length], second[max(lag, 0) :][:length]], np.float64)
    return stft(both, size)[..., LOWEST * size // RATE : HIGHEST * size // RATE]
