"""What tells a separated output that is a person from one that is an echo, a part of another, or noise."""

import numpy as np

import flowbss as fb

FRAME = 0.064  # seconds that resolve a voice's harmonics
FRAMES = 32  # in a piece: two seconds, in which a talker keeps still
BAND = (200, 3400)  # Hz: where every voice is strong, above wind and engines
ECHO_FALL = 24.0  # dB a second, as in a room of 2.5 s: no ordinary room's echoes stay above this trace
LOUD = 0.85  # frames above this quantile are held to it, so that no slam outweighs the speech
PAUSES = 0.2  # of a talker's frames, the quietest
RANGE = 0.01  # of the mean power: a pause counts as no deeper, so that digital silence is like any other
TINY = 1e-30


def magnitudes(sound: fb.Real, rate: int) -> fb.Real:
    """(output, frame, bin) of the whole frames in `sound`, within the band."""
    size = round(FRAME * rate)
    frames = sound[:, : sound.shape[1] // size * size].reshape(len(sound), -1, size)
    # numpy keeps to single precision only when it normalises, so the window makes up for that.
    spectra = np.fft.rfft(frames * (size * np.hanning(size)).astype(np.float32), norm="forward")
    return np.asarray(abs(spectra[..., round(FRAME * BAND[0]) : round(FRAME * BAND[1])]))


def powers(magnitudes: fb.Real) -> fb.Real:
    """(output, frame)"""
    return np.asarray(np.square(magnitudes, dtype=float).sum(axis=-1) + TINY)


def own_share(pair: fb.Real) -> fb.Real:
    """Of two outputs' powers (2, ..., frame), the lesser share that stands above the other's fading trace.

    An echo only ever trails its cause, while each of two talkers at times leads.
    """
    both = pair.sum(axis=0)
    pair = pair * np.minimum(1, np.quantile(both, LOUD) / both)
    fall = -ECHO_FALL * FRAME * np.log(10) / 10 * np.arange(pair.shape[-1])
    traces = np.exp(np.maximum.accumulate(np.log(pair) - fall, axis=-1) + fall)
    return np.asarray((np.maximum(pair - traces[::-1], 0).sum(axis=-1) / pair.sum(axis=-1)).min(axis=0))


def likeness(one: fb.Real, others: fb.Real) -> fb.Real:
    """How magnitudes (frame, bin) correlate with those of each other output, bin by bin. Near 0 for two sounds."""
    swings = np.array([one, *others], float)
    swings -= swings.mean(axis=1, keepdims=True)
    swings /= np.sqrt(np.square(swings).sum(axis=1, keepdims=True)) + TINY
    return np.asarray((swings[0] * swings[1:]).sum(axis=1).mean(axis=1))


def lasting(power: fb.Real, other: fb.Real) -> float:
    """An output's mean power in another's pauses, over its mean power."""
    return float(power[other <= np.quantile(other, PAUSES)].mean() / power.mean())


def modulation(power: fb.Real) -> float:
    """The mean change of the level in half a syllable, in dB. Engines and fans swell far more slowly than speech."""
    if len(power) < 3:
        return 0
    level = 10 * np.log10(power + RANGE * power.mean())
    weights = sounding(power[2:] + power[:-2])
    return float(abs(level[2:] - level[:-2]) @ weights / weights.sum())


def sounding(power: fb.Real) -> fb.Real:
    """Weights of frames: 1 from the mean power up, and 0 in a pause, so that it does not matter how much is said."""
    return np.asarray(np.minimum(power / power.mean(), 1))


def leading(pair: fb.Real) -> fb.Real:
    """Weights (2, frame): where each of two outputs, whose mean powers are 1, sounds and outweighs the other."""
    return np.asarray(np.minimum(pair, 1) * (pair / pair.sum(axis=0)) ** 2)
