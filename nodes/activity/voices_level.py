from collections.abc import Sequence
from typing import ClassVar

import numpy as np

import flowbss as fb

from .vad import QUIET, SPEECH_BAND, quantile
from .voices import STEP, frames_in, sample_at
from .voices_windows import BLOCK, Listening

MARGIN = 4.0  # times the noise floor, or 6 dB: speech is as likely as not
RANGE = 1e-4  # of the loudest block: under it lie breaths and echoes, even where the floor is digital silence
SPAN = 4  # blocks, or 270 ms, over which the direction is compared: a syllable and a bit
MICROPHONES = 2  # the first and the middle one
LOADING = 1e-4  # of a bin's power: what is fainter is not raised by whitening
TINY = 1e-60


class LevelVoices(Listening):
    """An energy VAD, with overlap detection by spatial coherence. It needs no model. It cannot tell one voice from another.

    Somebody speaks where the speech band stands above its noise floor. One talker's spectra point the same way from
    moment to moment, so their whitened covariance R has rank one, while two equally loud talkers bring
    its purity down to a half. Echoes and noise lower it too, so this is weak evidence. One channel gives even odds.
    """

    type = "voices.level"
    equation = r"P(\text{speech}) = \frac{p^2}{p^2 + (4 \, \text{floor})^2}, \quad P(\text{two} \mid \text{speech}) = 2 \, \langle 1 - \text{tr} R^2 / \text{tr}^2 R \rangle"
    weight: ClassVar[float] = 0

    def channels(self, sound: fb.Real, rate: int) -> fb.Real:
        return sound[:: max(1, len(sound) // MICROPHONES)][:MICROPHONES]

    def classes(self, windows: Sequence[fb.Real], rate: int) -> list[fb.Real]:
        return list(fb.side_by_side(lambda sound: self._classes(sound, rate), windows))

    def _classes(self, sound: fb.Real, rate: int) -> fb.Real:
        frames, size = frames_in(sound.shape[1], rate), sample_at(BLOCK, rate)
        blocks, fft = -(-frames // BLOCK), 1 << (size - 1).bit_length()
        sound = self.channels(sound, rate)[:, : blocks * size]
        sound = np.pad(sound, ((0, 0), (0, blocks * size - sound.shape[1]))).reshape(len(sound), blocks, size)
        low, high = (hertz * fft // rate for hertz in SPEECH_BAND)
        spectra = np.fft.rfft(sound * np.hanning(size).astype(np.float32), n=fft)[..., low:high].astype(
            complex
        )
        level = power(spectra).sum(axis=(0, 2))
        floor = MARGIN * np.maximum(quantile(level, QUIET), RANGE * level.max()) + TINY
        speech = level**2 / (level**2 + floor**2)
        two = speech * (impurity(spectra) if len(sound) > 1 else 0.5)
        counts = np.array([1 - speech, (speech - two) / 3, two / 3], np.float32)
        return np.repeat(np.repeat(counts, (1, 3, 3), axis=0), BLOCK, axis=1)[:, :frames]

    def window_cost(self, channels: fb.Size, frames: fb.Size, rate: fb.Size) -> fb.Ops:
        size, blocks = fb.nearest(BLOCK * STEP * rate), fb.ceil(frames / BLOCK)
        fft = 1 << (round(size.value) - 1).bit_length()
        bins = (fb.minimum(SPEECH_BAND[1], rate / 2) - SPEECH_BAND[0]) * fft / rate
        heard = fb.minimum(channels, MICROPHONES)
        each = heard * (fb.Ops(mul=size) + fb.ops.fft(fft) + bins * fb.Ops(mul=2, add=2))
        each += (heard - 1) * bins * fb.Ops(mul=31, add=4 * SPAN + 21, div=1)
        once = size * fb.Ops(mul=2, add=1, div=1) + (heard - 1) * bins * fb.Ops(
            div=2
        )  # the window, and whitening
        return blocks * (each + fb.Ops(mul=4, add=3, div=4)) + once


def impurity(spectra: fb.Complex) -> fb.Real:
    """(block,) from (2, block, bin). For a pair, 2 (1 - tr R² / tr² R) is 4 det R / tr² R. Bins weigh by tr R."""

    def local(values: fb.Complex) -> fb.Complex:
        padded = np.pad(values, ((SPAN // 2, SPAN - 1 - SPAN // 2), (0, 0)))
        return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, SPAN, axis=0).sum(axis=-1))

    x, y = whitened(spectra)
    first, second, cross = local(power(x)), local(power(y)), local(x * y.conj())
    trace, determinant = first + second + TINY, first * second - power(cross)
    return np.asarray(np.clip(4 * (determinant / trace).sum(axis=1) / trace.sum(axis=1), 0, 1))


def whitened(spectra: fb.Complex) -> tuple[fb.Complex, fb.Complex]:
    """By Gram-Schmidt in each bin. It sets two talkers at right angles, however close the microphones are."""
    floor = LOADING * power(spectra).sum(axis=(0, 1)) + TINY
    x = spectra[0] * (power(spectra[0]).sum(axis=0) + floor) ** -0.5
    y = spectra[1] - x * np.vecdot(x.T, spectra[1].T)
    return x, y * (power(y).sum(axis=0) + floor) ** -0.5


def power(values: fb.Complex) -> fb.Real:
    return np.asarray(values.real**2 + values.imag**2)
