"""Scores of a separated signal against its reference, in decibels but for STOI.

Time is the last axis, and the other axes broadcast: 1-D signals give one number, and rows give one each.
No score changes when both signals are scaled together, and all are finite, even for silence.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

import flowbss as fb

Floats = NDArray[np.float64]
Scores = Any  # a float for 1-D signals, an array for rows

LIMIT_DB = 100.0
FRAME_SECONDS = 0.032
COEFFICIENTS = 20
TAPS = 512
TINY = 1e-300
CLEARANCE = 0.3  # seconds from a near talker's speech, in which their reverberation dies away


def segmental_snr(reference: ArrayLike, estimate: ArrayLike, rate: int) -> Scores:
    """Eq. 3.32: the mean SNR of 32 ms frames within 40 dB of the loudest, each held to -10..35 dB."""

    def score(x: Floats, y: Floats) -> float:
        x, y = _active_frames(x, y, rate, within_db=40)
        return float(np.clip(_decibels(_energy(x), _energy(x - y)), -10, 35).mean())

    return _by_row(score, reference, estimate)


def cepstral_distortion(reference: ArrayLike, estimate: ArrayLike, rate: int) -> Scores:
    """Eq. 3.33: the mean distance of cepstral coefficients 1 to 20, in frames within 30 dB of the loudest."""

    def score(x: Floats, y: Floats) -> float:
        x, y = _active_frames(x, y, rate, within_db=30)
        distance = np.sqrt(2 * _energy(_cepstrum(x) - _cepstrum(y)))
        return float(20 / np.log(10) * distance.mean())

    return _by_row(score, reference, estimate)


def si_sdr(reference: ArrayLike, estimate: ArrayLike) -> Scores:
    """Scale-invariant SDR (Le Roux et al., 2019): the best multiple of the reference against the rest."""
    x, y = np.asarray(reference, np.float64), np.asarray(estimate, np.float64)
    target = (np.vecdot(x, y) / np.maximum(_energy(x), TINY))[..., None] * x
    return _decibels(_energy(target), _energy(y - target))


def sdr(reference: ArrayLike, estimate: ArrayLike) -> Scores:
    """BSS-Eval v3 SDR (Vincent et al., 2006): the best 512-tap filtering of the reference against the rest.

    With R the Toeplitz autocorrelation of the reference and c its correlation with the estimate, the
    filter is h = R⁻¹c and the energy that it explains is c·h. Several estimates of one reference share R.
    """
    from scipy.fft import irfft, next_fast_len, rfft
    from scipy.linalg import solve_toeplitz

    x, y = np.asarray(reference, np.float64), np.asarray(estimate, np.float64)
    size = next_fast_len(x.shape[-1] + TAPS, real=True)
    spectrum = rfft(x / np.sqrt(np.maximum(_energy(x), TINY))[..., None], size)
    auto = irfft(spectrum * spectrum.conj(), size)[..., :TAPS]
    cross = irfft(rfft(y, size) * spectrum.conj(), size)[..., :TAPS]
    auto[..., 0] = 1 + 1e-12  # the loading keeps R positive definite for a narrowband or silent reference
    explained = _by_row(lambda r, c: float(c @ solve_toeplitz(r, c, check_finite=False)), auto, cross)
    return _decibels(explained, _energy(y) - explained)


def sir(parts: ArrayLike, talker: int) -> float:
    """Eq. 4.15 and 4.16: one talker's energy in a signal against the sum of the others' energies.

    `parts` is (talker, sample): each talker's share of that signal.
    """
    energy = _energy(np.asarray(parts, np.float64))
    return float(_decibels(energy[talker], np.delete(energy, talker).sum()))


def far_alone(near: ArrayLike, played: ArrayLike, rate: int) -> NDArray[np.bool_]:
    """The samples in which the loudspeaker plays, and `near`, the talkers' sum, holds no speech within 0.3 s.

    A 32 ms frame is speech if it is within 30 dB of that side's loudest.
    """
    from scipy.ndimage import maximum_filter1d

    voices = np.vstack([near, played], dtype=np.float64)
    size, samples = round(FRAME_SECONDS * rate), voices.shape[1]
    energy = np.add.reduceat(voices**2, np.arange(0, samples, size), axis=1)
    speaks = energy > 1e-3 * energy.max(axis=1, keepdims=True)
    busy = maximum_filter1d(speaks[0], 2 * round(CLEARANCE / FRAME_SECONDS) + 1)
    return np.repeat(speaks[1] & ~busy, size)[:samples]


def level_fall(before: ArrayLike, after: ArrayLike) -> Scores:
    """By how much the energy has fallen. Over the samples of `far_alone`, that is the echo removed."""
    return _decibels(_energy(np.asarray(before, np.float64)), _energy(np.asarray(after, np.float64)))


def stoi(reference: ArrayLike, estimate: ArrayLike, rate: int) -> float:
    """Short-time objective intelligibility (Taal et al., 2011) of a 1-D signal, from about 0 to 1, by pystoi."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")
        try:
            return float(fb.library("pystoi").stoi(reference, estimate, rate))
        except RuntimeWarning:
            raise fb.FlowbssError(
                "STOI needs 0.4 s of each talker's speech.", "Use a longer scene."
            ) from None


fb.metric(stoi, label="STOI", penalty=1)


def match(references: ArrayLike, estimates: ArrayLike) -> list[tuple[int, int]]:
    """The (talker, output) pairs with the highest total SI-SDR, in order of talker.

    `references[t, o]` is talker t's image at the reference microphone of output o, and `estimates` is
    (output, sample). If the numbers differ, the spare talkers or outputs are left out.
    """
    outputs = np.asarray(estimates, np.float64)
    alone = (np.broadcast_to(images, outputs.shape) for images in np.asarray(references))
    scores = np.array([list(map(si_sdr, images, outputs)) for images in alone])
    chosen = fb.assign(-scores).tolist()
    return [(talker, output) for talker, output in enumerate(chosen) if output < len(outputs)]


def _energy(x: Floats) -> Any:
    return np.vecdot(x, x)


def _decibels(wanted: Any, unwanted: Any) -> Any:
    """A ratio of energies, held to ±100 dB. Silence gets the lowest score."""
    ratio = np.maximum(wanted, 0) / np.maximum(unwanted, 10 ** (-LIMIT_DB / 10) * np.abs(wanted) + TINY)
    return 10 * np.log10(np.maximum(ratio, 10 ** (-LIMIT_DB / 10)))


def _by_row(score: Callable[[Floats, Floats], float], first: ArrayLike, second: ArrayLike) -> Scores:
    x, y = np.broadcast_arrays(np.asarray(first, np.float64), np.asarray(second, np.float64))
    return np.reshape([score(x[row], y[row]) for row in np.ndindex(x.shape[:-1])], x.shape[:-1])[()]


def _active_frames(x: Floats, y: Floats, rate: int, within_db: float) -> tuple[Floats, Floats]:
    """Both signals in adjoining frames, keeping those in which x is near its loudest."""
    size = min(round(FRAME_SECONDS * rate), len(x))
    x, y = sliding_window_view(x, size)[::size], sliding_window_view(y, size)[::size]
    energy = _energy(x)
    active = energy >= energy.max() * 10 ** (-within_db / 10)
    return x[active], y[active]


def _cepstrum(frames: Floats) -> Floats:
    """Coefficients 1 to 20 of ln|X|, under a Hann window. A floor 100 dB below the peak keeps it finite."""
    size = frames.shape[1]
    magnitude = np.abs(np.fft.rfft(frames * np.hanning(size + 1)[:-1]))
    relative = magnitude / np.maximum(magnitude.max(axis=1, keepdims=True), TINY)
    return np.fft.irfft(np.log(np.maximum(relative, 10 ** (-LIMIT_DB / 20))), size)[:, 1 : COEFFICIENTS + 1]
