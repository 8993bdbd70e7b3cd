"""The one STFT of this package, and the phase transform (PHAT), which gives every cell one vote at any level."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from .cells import Floats

Spectra = NDArray[np.complexfloating[Any, Any]]

BAND = 4000.0  # hertz: most of speech, and present at every rate
REACH = 0.02  # seconds: a longer delay than sound takes between microphones 6 m apart
TINY = np.finfo(np.float32).tiny


def frame_size(seconds: float, rate: int) -> int:
    """The nearest power of two."""
    return 1 << round(math.log2(seconds * rate))


@cache
def hann(size: int) -> Floats:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def stft(sound: Floats, size: int, starts: Floats | slice | None = None) -> Spectra:
    """(..., sample) to (..., frame, bin). Frames overlap by half, unless their `starts` are given.

    Each is taken relative to its first sample, so that an offset cannot swamp it, and a constant gives zeros.
    """
    starts = slice(None, None, size // 2) if starts is None else starts
    shape, strides = (
        (*sound.shape[:-1], sound.shape[-1] - size + 1, size),
        (*sound.strides, sound.strides[-1]),
    )
    frames = as_strided(sound, shape, strides)[..., starts, :]
    frames = frames - frames[..., :1]
    frames *= hann(size)
    return np.fft.rfft(frames, norm="forward")


def phat(spectra: Spectra) -> Spectra:
    """At unit magnitude, and without the two bins over which the window spreads a DC offset."""
    phases = spectra * (1 / np.maximum(abs(spectra), TINY))
    phases[..., :2] = 0
    return np.asarray(phases, np.complex64)
