"""Which faint channels hold no sound: only hiss, rounding, or a level that settles.

A smooth curve is taken out of each short frame. In a live channel, what remains either swings over many
samples, as sound in a room does, or follows the loudest channel. The search stops at the first such sign.
"""

from functools import cache

import numpy as np

from ..audio.recording import Recording, Samples
from .cells import Floats

FRAME_SECONDS, BLOCK_FRAMES = 0.032, 32
DEGREE = 5  # of the curve; in a frame it takes out what lies below about 70 Hz
SWING = 0.3  # power over the squared largest step. Hiss, clicks and rounding stay at or below 1/4
SOUND_FRAMES = 5  # a syllable; more than the bends of a settling level
RESIDUE = 1e-3  # power, relative to a frame with its curve: what the curve leaves of a smooth decay
INAUDIBLE = 1e-8  # power, relative to the loudest channel
CHANCE = 8  # standard deviations that noise does not reach, even in days of audio


def soundless(recording: Recording, faint: list[int], loudest: int) -> list[int]:
    """Those of the `faint` channels that hold no sound."""
    if not faint:
        return []
    size = round(FRAME_SECONDS * recording.rate)
    wanted = dict.fromkeys(faint, SOUND_FRAMES)
    for block in recording.blocks(BLOCK_FRAMES * size):
        if len(block) < size:
            break
        _, loud = _frames(block[:, loudest], size)
        for channel in list(wanted):
            whole, rest = _frames(block[:, channel], size)
            power = np.mean(rest**2, axis=1)
            audible = power > RESIDUE * whole.var(axis=1) + INAUDIBLE * np.mean(loud**2)
            wanted[channel] -= int(np.sum(audible & (power > SWING * abs(np.diff(rest)).max(axis=1) ** 2)))
            if wanted[channel] <= 0 or (audible.sum() >= SOUND_FRAMES and _follows(rest, loud)):
                del wanted[channel]
        if not wanted:
            break
    return list(wanted)


def _frames(samples: Samples, size: int) -> tuple[Floats, Floats]:
    """The whole frames (frame, sample), with and without their curves."""
    frames = samples[: len(samples) // size * size].reshape(-1, size).astype(np.float64)
    frames -= frames[:, :1].copy()
    return frames, frames - frames @ _curves(size) @ _curves(size).T


@cache
def _curves(size: int) -> Floats:
    """Orthonormal polynomials, (sample, degree)."""
    return np.asarray(np.linalg.qr(np.vander(np.linspace(-1, 1, size), DEGREE + 1)).Q, np.float64)


def _follows(faint: Floats, loud: Floats) -> bool:
    """Whether the signs of two channels' steps agree at some lag. Signs give a shared click no weight."""
    one, other = (np.sign(np.diff(frames.ravel())) for frames in (faint, loud))
    size = faint.size
    correlation = np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj())
    return bool(abs(correlation).max() > CHANCE * np.sqrt(np.mean(correlation**2)))
